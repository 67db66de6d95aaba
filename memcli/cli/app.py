"""The command registry. Only the invoked command's module is imported, and only its options are built."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from memcli.cli import output
from memcli.cli.journal_options import selected_journal_path

# Help section -> command name -> module. The module defines a function or a `typer.Typer` with the command's name.
COMMAND_GROUPS = {
    "Input": {"add": "add", "note": "note", "chat": "chat"},
    "Retrieval": {
        "recall": "recall", "context": "context", "ask": "chat", "log": "log", "show": "log",
        "topics": "topics", "facts": "facts", "profile": "facts", "agenda": "agenda",
    },
    "Passes": {
        "segment": "topics", "compress": "topics", "summarize": "topics", "merge": "facts", "reflect": "chat",
        "consolidate": "maintenance",
    },
    "Corrections": {
        "forget": "corrections", "restore": "corrections", "erase": "erase", "edit": "corrections",
        "pin": "corrections", "feedback": "chat", "undo": "corrections",
    },
    "Maintenance": {
        "export": "export", "backup": "maintenance", "status": "maintenance", "doctor": "maintenance",
        "reindex": "maintenance",
        "config": "maintenance", "mcp": "mcp",
    },
}  # fmt: skip
COMMANDS = {name: module for group in COMMAND_GROUPS.values() for name, module in group.items()}

# Disable rich help formatting, whose import would dominate the startup time.
_PLAIN_HELP_OPTIONS: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}

_QUICK_START_TEXT = """mem keeps your conversations and notes, and finds them again.

  mem note "The spare key is under the blue pot"    keep a thought
  mem add chat.txt export.zip notes/                import what you have
  mem recall "where did I leave the extra key?"     find it again
  mem chat                                          talk, with memory

`mem --help` lists every command."""


def _load_command(name: str) -> Callable[..., None] | typer.Typer:
    definition: Callable[..., None] | typer.Typer = getattr(import_module(f"memcli.cli.{COMMANDS[name]}"), name)
    return definition


def _get_help_summary(name: str) -> str:
    definition = _load_command(name)
    if isinstance(definition, typer.Typer):
        callback = definition.registered_callback
        help_text = (
            definition.info.help if isinstance(definition.info.help, str) else callback and callback.callback.__doc__
        )
    else:
        help_text = definition.__doc__
    return (help_text or "").strip().split("\n")[0]


def _reject_repeated_options(command: TyperCommand | TyperGroup, context: Any, arguments: list[str]) -> None:
    """Fail if a single-valued option occurs twice in `arguments`. The parser would silently keep the last value."""
    if context.resilient_parsing:
        return
    _, _, parameters = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(parameters).items():
        if count > 1 and isinstance(option, TyperOption) and not option.multiple:
            names = "/".join([*option.opts, *option.secondary_opts])
            if option.secondary_opts or not option.is_flag:
                context.fail(f"Option {names} takes one value, but was given {count} times.")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _reject_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _reject_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)


class _RootGroup(_Group):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        definition = _load_command(cmd_name)
        if isinstance(definition, typer.Typer):
            definition.rich_markup_mode, definition.info.cls = None, _Group
            for subcommand in definition.registered_commands:
                subcommand.cls = _Command
            command: Any = typer.main.get_group(definition)
            command.name = cmd_name
            return command
        command_app = typer.Typer(add_completion=False, **_PLAIN_HELP_OPTIONS)
        context_settings = getattr(definition, "context_settings", None)
        command_app.command(cmd_name, cls=_Command, context_settings=context_settings)(definition)
        return typer.main.get_command(command_app)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close_matches = get_close_matches(args[0], COMMANDS, 1)
            hint = (
                f"Did you mean `mem {close_matches[0]}`?"
                if close_matches
                else "To search, use `mem recall`; to save, `mem note`."
            )
            ctx.fail(f"No such command {args[0]!r}. {hint}")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # `--db` is a global option. Move it to the front so that it is also accepted after the command name.
        db_arguments: list[str] = []
        other_arguments: list[str] = []
        remaining_arguments = iter(args)
        for argument in remaining_arguments:
            if argument == "--":
                other_arguments += [argument, *remaining_arguments]
            elif argument == "--db" and (value := next(remaining_arguments, None)) is not None:
                db_arguments += [argument, value]
            else:
                (db_arguments if argument.startswith("--db=") else other_arguments).append(argument)
        return super().parse_args(ctx, [*db_arguments, *other_arguments])

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for group_title, names in COMMAND_GROUPS.items():
            with formatter.section(group_title):
                formatter.write_dl([(name.ljust(width), _get_help_summary(name)) for name in names])


def _handle_global_options(
    context: typer.Context,
    db: Annotated[Path | None, typer.Option(metavar="PATH", help="The journal file. Also read from MEM_DB.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A memory journal for the terminal. `mem COMMAND --help` shows a command's options and an example."""
    selected_journal_path.set(db)
    if version:
        from importlib import metadata

        output.write_text(f"mem {metadata.version('memcli')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        output.write_text(_QUICK_START_TEXT)


def create_app() -> typer.Typer:
    app = typer.Typer(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"]}, **_PLAIN_HELP_OPTIONS)
    app.callback(invoke_without_command=True)(_handle_global_options)
    return app
