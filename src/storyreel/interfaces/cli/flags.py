"""Declared options as flags: how each type is typed, and read back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from storyreel.core.clock import parse_range, parse_time
from storyreel.core.declarations import Option, Seconds, options_of
from storyreel.core.errors import UsageError
from storyreel.core.filters import ClusterQuery, Date, FieldValues, FilterOptions, Folders, Names
from storyreel.core.options import CutOptions, Exclusions, PinOptions, Pins, Place, Remap, SummaryShape, Videos
from storyreel.core.paths import PathLike, canonical


@dataclass(frozen=True)
class Spelling:
    """Typer takes a `typed`, and `read` makes the option's value from it."""

    typed: Any
    metavar: str | None = None
    read: Callable[[Any], Any] = lambda value: value


def parse_place(text: str) -> Place:
    """A file's name may hold an @ too, but does not end in a time."""
    video, at, time = text.rpartition("@")
    return (video, parse_range(time)) if at and re.fullmatch(r"[\d:.,\s–-]+", time) else text


def parse_places(texts: list[str]) -> list[Place]:
    return [parse_place(text) for text in texts]


def parse_fields(pairs: list[str]) -> FieldValues:
    fields: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--field {pair}: write it as NAME=VALUE")
        fields.setdefault(name, []).append(value)
    return fields


def parse_remap(text: str) -> Remap | None:
    if not text:
        return None
    here, _, there = text.partition("=")
    if not (here and there):
        raise UsageError(f"--remap {text}: write it as HERE=THERE, such as /mnt/share=/Volumes/Share")
    return canonical(here), there


# Typer takes any other type as it is.
SPELLINGS: dict[Any, Spelling] = {
    Seconds: Spelling(str, "TIME", parse_time),
    Date: Spelling(str),
    PathLike: Spelling(Path),
    Folders: Spelling(list[str]),
    Names: Spelling(list[str]),
    Videos: Spelling(list[str]),
    FieldValues: Spelling(list[str], "NAME=VALUE", parse_fields),
    ClusterQuery: Spelling(str, "JSON"),
    Pins: Spelling(list[str], "VIDEO@TIME", parse_places),
    Exclusions: Spelling(list[str], "VIDEO[@TIME]", parse_places),
    Remap: Spelling(str, "HERE=THERE", parse_remap),
}
PANELS = {SummaryShape: "Summary", PinOptions: "Summary", FilterOptions: "Filters", CutOptions: "Export"}
PANEL_OF = {option: title for group, title in PANELS.items() for option in options_of(group).values()}


def spelling_of(option: Option) -> Spelling:
    return SPELLINGS.get(option.type) or Spelling(option.type)


def flag_for(option: Option) -> Parameter:
    """The parameter from which Typer makes the flag."""
    spelling = spelling_of(option)
    names = [option.flag] if option.flag else []
    panel = PANEL_OF.get(option)
    flag = typer.Option(
        *names,
        help=f"{option.help} Repeat for more." if spelling.typed == list[str] else option.help,
        metavar=spelling.metavar,
        rich_help_panel=panel,
        show_default=panel is None,
    )
    # A default is a value already, and must not be read as if it had been typed.
    default = None if option.type in SPELLINGS else option.default
    annotation = Annotated[spelling.typed | None, flag]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def value_of(option: Option, typed: Any) -> Any:
    return None if typed is None else spelling_of(option).read(typed)
