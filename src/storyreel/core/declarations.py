"""How an option is declared once, for every interface.

A group of options is a TypedDict, so type checkers and editors know its keys. Each key is annotated with an `Option`.
The command line's flags and the service's requests are made from these, and each of the two has one table,
`SPELLINGS`, that says how it writes the types that it cannot take as they are.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

from storyreel.core.arguments import check_choice, check_count
from storyreel.core.errors import UsageError

Seconds = Annotated[float, "seconds"]
"""A float with a name of its own, so that an interface can spell it in its own way."""


@dataclass(frozen=True)
class Option:
    """What there is to say about an option besides its name and type, which `options_of` fills in."""

    help: str
    default: Any = None
    least: int | None = None  # Give a number both limits, or neither.
    most: int | None = None
    flag: str = ""  # On the command line, if it is not made from the name.
    served: bool = True  # Whether a request to the service may give it.
    most_served: int | None = None  # A tighter limit for requests.

    name: str = ""
    type: Any = None

    @property
    def is_choice(self) -> bool:
        return get_origin(self.type) is Literal

    def check(self, value: Any) -> None:
        if self.is_choice:
            check_choice(self.name, value, self.type)
        if self.least is not None and self.most is not None:
            check_count(self.name, value, self.least, self.most)


def options_of(group: Any) -> Mapping[str, Option]:
    """By name, with those that the group inherits."""
    return _options_of(group)


@cache
def _options_of(group: Any) -> Mapping[str, Option]:
    options = {}
    for name, annotation in group.__annotations__.items():
        option = annotation.__metadata__[-1]
        options[name] = replace(option, name=name, type=_bare_type(annotation))
    return options


def checked[Group](group: type[Group], given: Mapping[str, Any]) -> Group:
    """Every option of the group, within its limits. One that is left out, or None, has its default."""
    options = options_of(group)
    if unknown := given.keys() - options.keys():
        raise UsageError(f"there is no option {min(unknown)!r} here; there are {', '.join(sorted(options))}")
    values = {name: option.default for name, option in options.items()}
    for name, value in given.items():
        if value is not None:
            options[name].check(value)
            values[name] = value
    return cast(Group, values)


def part_of[Group](given: Mapping[str, Any], group: type[Group]) -> Group:
    """Those of the given options that are in this group."""
    return cast(Group, {name: given[name] for name in options_of(group) if name in given})


def _bare_type(annotation: Any) -> Any:
    """The T of Annotated[T | None, Option(...)]."""
    declared, *names, _option = get_args(annotation)
    if names:  # Python merges an annotated type, such as `Seconds`, with the annotation around it.
        return Annotated[declared, *names]
    if get_origin(declared) in (Union, UnionType):
        return reduce(operator.or_, (each for each in get_args(declared) if each is not NoneType))
    return declared
