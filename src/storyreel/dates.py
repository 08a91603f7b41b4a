"""Dates as catalogues spell them, to ISO text that may be partial: 1969, 1969-07 or 1969-07-20."""

import re
from calendar import monthrange
from datetime import date
from typing import Literal

Order = Literal["day first", "month first"]

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
TIME_OF_DAY = re.compile(r"(t|,?\s+)\d{1,2}:\d\d.*")
YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. :]+(\d\d?)(?:[-/. :]+(\d\d?))?)?\.?|(\d{4})(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(?:(\d\d?)[-/. ]+)?(\d\d?)[-/. ]+(\d{4})\.?")
ADVICE = "write it as 1969-07-20, 1969-07 or 1969"


def order_shown_by(text: str) -> Order | None:
    """The order that a date such as 20/07/1969 proves."""
    match = YEAR_LAST.fullmatch(_without_time(text))
    if not match or not match[1]:
        return None
    return "day first" if int(match[1]) > 12 else "month first" if int(match[2]) > 12 else None


def parse_date(text: str, order: Order | None = None) -> str:
    """Raises ValueError, with the cause, for what is no date or could be more than one."""
    year, month, day = _parts(text, order)
    try:
        whole = date(year, month or 1, day or 1)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date: {error}") from None
    return whole.isoformat()[: 10 if month and day else 7 if month else 4]


def first_and_last_day(partial: str) -> tuple[str, str]:
    """Of an ISO date that may be partial."""
    first, month = (partial + "-01-01")[:10], (partial + "-12")[:7]
    return first, partial if len(partial) == 10 else f"{month}-{monthrange(int(month[:4]), int(month[5:]))[1]}"


def _without_time(text: str) -> str:
    return TIME_OF_DAY.sub("", text.strip().lower())


def _parts(text: str, order: Order | None) -> tuple[int, int, int]:
    """Year, month and day, with 0 for what is not given."""
    plain = _without_time(text)
    if match := YEAR_FIRST.fullmatch(plain):
        year, month, day = (int(part or 0) for part in (match.groups()[:3] if match[1] else match.groups()[3:]))
        return year, month, day
    if match := YEAR_LAST.fullmatch(plain):
        first, second, year = (int(part or 0) for part in match.groups())
        order = order_shown_by(text) or order
        if first and first != second and not order:
            raise ValueError(f"the date {text!r} could have the day or the month first: {ADVICE}")
        return (year, first, second) if first and order == "month first" else (year, second, first)
    words, numbers = re.findall(r"[^\W\d]{3,}", plain), sorted(re.findall(r"\d+", plain), key=len, reverse=True)
    months = [number for word in words for number, name in enumerate(MONTHS, 1) if name.startswith(word)]
    if len(months) == 1 and 1 <= len(numbers) <= 2 and len(numbers[0]) == 4:
        return int(numbers[0]), months[0], int(numbers[1]) if numbers[1:] else 0
    cause = "is not a date" if not numbers or len(numbers[0]) > 2 else "has no four-digit year"
    raise ValueError(f"{text!r} {cause}: {ADVICE}")
