"""`mem note`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from memcli.cli import editor, output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, Defer, KeepSecrets, Private, Tags
from memcli.errors import MemError
from memcli.records import Derived, Turn
from memcli.text.cleaning import collapse_whitespace


def note(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORDS]...", show_default=False)] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="When it happened, if not now.")] = None,
    tag: Tags = None,
    private: Private = False,
    keep_secrets: KeepSecrets = False,
    defer: Defer = False,
    as_json: AsJson = False,
) -> None:
    """Store one note, from the arguments, stdin or your editor.

    \b
    Examples:
      mem note "The spare key is under the blue pot"
      mem note --at yesterday --tag health "Knee felt better"
      df -h | mem note "Disk usage before the cleanup" -
      mem note -- "-5 degrees this morning"
    """
    with open_journal(create=True) as journal:
        if at is not None:
            from memcli.text.dates import parse_period

            # Validate `at` before opening the editor, so that an invalid date does not discard the typed text.
            parse_period(at, journal.now())
        uses_editor = not words and sys.stdin.isatty()
        with editor.edit_text() if uses_editor else nullcontext(editor.join_words(words or ["-"])) as text:
            turn = journal.note(text, at=at, tags=tag or (), private=private, keep_secrets=keep_secrets, defer=defer)
        derived_memories = [] if defer else journal.derived_from(turn.id, kinds=("plan", "fact"))
    try:
        _print_note(turn, derived_memories, as_json, show_time=at is not None)
    except OSError as error:
        raise MemError(f"The note is stored as {turn.id}, but printing that failed: {error.strerror}.") from error


def _print_note(turn: Turn, derived_memories: list[Derived], as_json: bool, *, show_time: bool) -> None:
    if as_json:
        output.write_json(turn)
        return
    output.write_text(f"Noted as {turn.id}" + (f", on {render.format_timestamp(turn.time)}." if show_time else "."))
    for memory in derived_memories:
        flags = "".join(f" ({flag})" for flag in render.list_flags(memory))
        output.write_text(f"  {memory.id}  {render.format_label(memory)}: {collapse_whitespace(memory.text)}{flags}")
