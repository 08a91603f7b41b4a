"""Declared options as a request's fields: how each type is sent, and read back.

A video is always named by its id, so no request can name a file.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from storyreel.archive import Archive
from storyreel.core import limits
from storyreel.core.declarations import Option, Seconds
from storyreel.core.errors import UsageError
from storyreel.core.filters import ClusterQuery, Date, FieldValues, Folders, Names
from storyreel.core.options import Exclusions, Pins, Remap, Videos
from storyreel.core.records import Moment

FAULTS_NAMED = 5
VIDEO_ID = r"^[0-9a-f]{32}$"
VideoId = Annotated[str, Field(pattern=VIDEO_ID)]
Time = Annotated[float, Field(ge=0, le=limits.DURATION_SECONDS)]
Text = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]
Value = Annotated[str, Field(max_length=4096)]
Values = Annotated[list[Value], Field(max_length=100_000)]
Few = Annotated[list[Value], Field(max_length=100)]
BinName = Annotated[str, Field(max_length=limits.BIN_NAME_CHARACTERS)]
ClipId = Annotated[str, Field(max_length=100)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS)]
# With these a filter would read other indices, or run code, under the service's credentials.
REACHING_OUT = {"index", "_index", "indexed_shape", "script", "script_score", "wrapper", "more_like_this", "percolate"}


class Strict(BaseModel):
    """A mistyped filter must not be ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class Position(Strict):
    video_id: VideoId
    start: Time
    end: Time | None = None
    time: Time | None = None

    @property
    def at(self) -> tuple[float, float]:
        return self.start, self.start if self.end is None else self.end


class Place(Position):
    """A range, or without `end` the shot or sentence at `start`. `time` chooses the thumbnail."""

    weak: bool = Field(False, description="As in the result that it comes from. Exports mark a weak moment.")


Places = Annotated[list[Place], Field(max_length=limits.REQUEST_RESULTS)]


def moments_at(archive: Archive, places: list[Place]) -> list[Moment]:
    return [replace(archive.moment(place.video_id, place.at, time=place.time), weak=place.weak) for place in places]


def times_at(_: Archive, places: list[Place]) -> Exclusions:
    return [(place.video_id, place.at) for place in places]


def harmless_query(_: Archive, query: dict[str, Any]) -> ClusterQuery:
    if barred := REACHING_OUT.intersection(keys_in(query)):
        raise UsageError(f"over HTTP, a dsl filter may not use {min(barred)!r}")
    return query


def keys_in(query: Any) -> Iterator[str]:
    waiting = [query]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            yield from value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


@dataclass(frozen=True)
class Spelling:
    """A request holds a `sent`, and `read` makes the option's value from it."""

    sent: Any
    read: Callable[[Archive, Any], Any] = lambda _, value: value
    hint: str = ""
    fits_url: bool = True


# An option of a type that is not here, such as a path, cannot be served.
SPELLINGS: dict[Any, Spelling] = {
    bool: Spelling(bool),
    int: Spelling(int),
    float: Spelling(float),
    str: Spelling(Text),
    Seconds: Spelling(Time, hint="In seconds."),
    Date: Spelling(Value),
    Folders: Spelling(Few),
    Names: Spelling(Few),
    Videos: Spelling(Annotated[list[VideoId], Field(max_length=limits.HITS)]),
    FieldValues: Spelling(Annotated[dict[Value, Value | Values], Field(max_length=100)], fits_url=False),
    ClusterQuery: Spelling(dict[str, Any], harmless_query, hint="It runs on the videos index.", fits_url=False),
    Pins: Spelling(Places, moments_at, fits_url=False),
    Exclusions: Spelling(Places, times_at, fits_url=False),
    Remap: Spelling(
        Annotated[tuple[Value, Value], Field(strict=False)], hint="The start of the paths here, and on your machine."
    ),
}


def spelling_of(option: Option) -> Spelling:
    if option.is_choice:
        return Spelling(option.type)
    if option.type not in SPELLINGS:
        raise TypeError(f"HTTP has no spelling for the type of {option.name}: add one, or declare served=False")
    return SPELLINGS[option.type]


def field_for(option: Option) -> Any:
    """The type and the default, as pydantic's `create_model` takes them."""
    spelling = spelling_of(option)
    sent = spelling.sent | None if option.default is None else spelling.sent
    description = f"{option.help} {spelling.hint}".strip()
    return sent, Field(option.default, description=description, ge=option.least, le=option.most_served or option.most)


def value_of(option: Option, sent: Any, archive: Archive) -> Any:
    return None if sent is None else spelling_of(option).read(archive, sent)


def place_of(fault: Mapping[str, Any]) -> str:
    return ".".join(map(str, fault["loc"]))


def misfits_in_words(faults: Sequence[Mapping[str, Any]]) -> str:
    """From pydantic's errors. Only a video's id has a pattern."""
    plainer = {"string_pattern_mismatch": "that is not a video's id; it may be cut off"}
    return "; ".join(f"{place_of(each)}: {plainer.get(each['type'], each['msg'])}" for each in faults[:FAULTS_NAMED])
