"""Turns a command's parameters into flags, and the flags' values back into its arguments."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, is_typeddict

import typer

from storyreel.archive import Archive
from storyreel.core.declarations import Option, checked, options_of
from storyreel.core.settings import DEFAULT_ARCHIVE
from storyreel.interfaces.cli.flags import flag_for, value_of
from storyreel.interfaces.cli.output import Output


def setting(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Settings", show_default=False)


def open_archive(
    archive: Annotated[Path, typer.Option(envvar="STORYREEL_ARCHIVE", help="The archive folder.")] = Path(
        DEFAULT_ARCHIVE
    ),
    picture_model: Annotated[str | None, setting("A SigLIP 2 model, by name or folder.")] = None,
    sentence_model: Annotated[str | None, setting("A sentence-transformers model, by name or folder.")] = None,
    speech_model: Annotated[str | None, setting("One Whisper or Parakeet for every language.")] = None,
    screen_model: Annotated[str | None, setting("A folder with a PaddleOCR detector and recogniser.")] = None,
    language: Annotated[list[str] | None, setting("The spoken language, such as de. Detected if not given.")] = None,
    workers: Annotated[int | None, setting("How many cores to use.")] = None,
    device: Annotated[str | None, setting("auto, cpu or cuda.")] = None,
    elasticsearch: Annotated[str | None, setting("The URL of an Elasticsearch or OpenSearch cluster.")] = None,
) -> Archive:
    models = {"picture_model": picture_model, "sentence_model": sentence_model, "speech_model": speech_model}
    models["screen_model"] = screen_model
    spoken = language[-1] if language else None
    return Archive(archive, **models, language=spoken, workers=workers, device=device, elasticsearch=elasticsearch)


# A parameter of one of these types stands for the parameters of what makes it.
MAKERS: dict[Any, Callable[..., Any]] = {Output: Output, Archive: open_archive}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it. It may take an `Archive`, an `Output`, and groups of declared options."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        arguments = arguments_for(command, values)
        with arguments["archive"]:
            command(**arguments)

    parameters = flags_of(command)
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def flags_of(function: Callable[..., Any]) -> list[Parameter]:
    """Its own come first, then those of its groups, then those that most commands share."""
    parameters = signature(function).parameters.values()
    own, declared = [], []
    for parameter in parameters:
        if is_typeddict(parameter.annotation):
            declared += [flag_for(option) for option in offered(parameter.annotation, function)]
        elif parameter.annotation not in MAKERS:
            own.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))
    types = [parameter.annotation for parameter in parameters]
    shared = [flag for made, maker in MAKERS.items() if made in types for flag in flags_of(maker)]
    # `--language` is both a filter and a setting, and a command that has the two gives its value to each.
    return own + declared + [flag for flag in shared if flag.name not in {each.name for each in declared}]


def arguments_for(function: Callable[..., Any], values: dict[str, Any]) -> dict[str, Any]:
    arguments = {}
    for name, parameter in signature(function).parameters.items():
        if is_typeddict(group := parameter.annotation):
            given = {option.name: value_of(option, values[option.name]) for option in offered(group, function)}
            arguments[name] = checked(group, given)
        elif maker := MAKERS.get(parameter.annotation):
            arguments[name] = maker(**arguments_for(maker, values))
        else:
            arguments[name] = values[name]
    return arguments


def offered(group: Any, function: Callable[..., Any]) -> list[Option]:
    """A function's own parameter hides an option of the same name."""
    own = signature(function).parameters
    return [option for name, option in options_of(group).items() if name not in own]
