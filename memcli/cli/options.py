"""Option definitions shared by several commands."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypedDict

import typer

from memcli.records import Filter
from memcli.text.cleaning import sanitize_text

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="NAME", help="Tag it. May be repeated.")]
Private = Annotated[bool, typer.Option("--private", help="Never send it to a language model.")]
Defer = Annotated[bool, typer.Option("--defer", help="Store it now; `mem consolidate` processes it later.")]
KeepSecrets = Annotated[bool, typer.Option("--keep-secrets", help="Do not mask tokens, keys and passwords.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)]
Matching = Annotated[str | None, typer.Option(metavar="TEXT", help="Turns that contain this text, ignoring case.")]


def _build_filter(
    since: Annotated[str | None, typer.Option(metavar="DATE", help='From this date: 2025-03-14, "last March".')] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this date.")] = None,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="On this day, or in this period.")] = None,
    speaker: Annotated[list[str] | None, typer.Option(metavar="NAME", help="From this speaker.")] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="KEY", help="In this conversation (key or title).")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="With this tag.")] = None,
    not_tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Without this tag.")] = None,
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="From this format, or part of a path.")] = None,
    project: Annotated[str | None, typer.Option(metavar="TEXT", help="From a coding log of this project.")] = None,
) -> Filter:
    return Filter(
        since=since,
        until=until,
        on=on,
        speakers=tuple(map(sanitize_text, speaker or ())),
        conversation=conversation and sanitize_text(conversation),
        tags=tuple(sanitize_text(name).lstrip("#") for name in tag or ()),
        not_tags=tuple(sanitize_text(name).lstrip("#") for name in not_tag or ()),
        source=source and sanitize_text(source),
        project=project and sanitize_text(project),
    )


class PassOptions(TypedDict):
    """The keyword arguments of every `Journal` method that runs a pass."""

    model: str | None
    max_calls: int | None
    dry_run: bool
    rebuild: bool


def _build_pass_options(
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="MODEL", help="Use this language model, through llm.")
    ] = None,
    max_calls: Annotated[int | None, typer.Option(min=0, metavar="N", help="Call the model at most N times.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview the changes, and save nothing.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Reprocess everything, not only pending work.")] = False,
) -> PassOptions:
    return PassOptions(model=model, max_calls=max_calls, dry_run=dry_run, rebuild=rebuild)


def _make_option_decorator(parameter_name: str, build_value: Callable[..., Any]) -> Callable[[Command], Command]:
    """Return a decorator that replaces a command's `parameter_name` with the parameters of `build_value`.

    Typer parses those as options, and the command receives the result of `build_value` as `parameter_name`.
    """

    def decorate_command(command: Command) -> Command:
        shared_parameters = inspect.signature(build_value).parameters
        command_parameters = [
            parameter
            for parameter in inspect.signature(command).parameters.values()
            if parameter.name != parameter_name
        ]
        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for parameter in (*command_parameters, *shared_parameters.values())
        ]

        @wraps(command)
        def invoke_command(**arguments: Any) -> None:
            value = build_value(**{key: arguments.pop(key) for key in shared_parameters if key in arguments})
            command(**arguments, **{parameter_name: value})

        invoke_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return invoke_command

    return decorate_command


add_filter_options = _make_option_decorator("filters", _build_filter)
add_pass_options = _make_option_decorator("options", _build_pass_options)
