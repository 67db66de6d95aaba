"""`mem forget`, `restore`, `edit`, `pin` and `undo`."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import editor, output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, Ids, Matching, PassOptions, add_filter_options, add_pass_options
from memcli.errors import UsageError
from memcli.records import Filter, Memory
from memcli.text.phrases import format_count

if TYPE_CHECKING:
    from memcli.records import Operation

_ID_LIST_PATTERN = re.compile(r"(?i)(?:\[?[tshdfpi][0-9]+\]?(?:[-,\s]+|$))+")


def _print_changed_memories(action: str, memories: Sequence[Memory], as_json: bool, hint: str = "") -> None:
    if as_json:
        output.write_json(memories)
    elif memories:
        output.write_text(f"{action} {format_count(len(memories), 'memory')}.{hint}")
        render.print_memories(memories, output.write_text)
    else:
        output.print_notice("Nothing changed: no memory matches, or the matches are already in that state.")


@add_filter_options
@add_pass_options
def forget(
    filters: Filter, options: PassOptions, ids: Ids = None, matching: Matching = None, as_json: AsJson = False
) -> None:
    """Hide memories, or with no selection run the decay pass.

    Memories derived only from the hidden ones are hidden too, and `mem restore` reverses it. With no id, filter or
    --matching, it runs the pass that ends contradicted facts and computes the strength of each memory.

    \b
    Examples:
      mem forget t41 f7
      mem forget --conversation standup
    """
    with open_journal() as journal:
        if not ids and matching is None and not filters.is_filtered:
            render.print_pass_report(journal.fade(**options), as_json)
            return
        if options["model"] or options["rebuild"] or options["max_calls"] is not None:
            raise UsageError("-m, --max-calls and --rebuild cannot be combined with an id, a filter or --matching.")
        hidden_memories = journal.forget(*ids or (), filters=filters, matching=matching, dry_run=options["dry_run"])
    hint = "" if options["dry_run"] else " `mem undo` or `mem restore ID` reverses that."
    _print_changed_memories("Would hide" if options["dry_run"] else "Hid", hidden_memories, as_json, hint)


@add_filter_options
def restore(filters: Filter, ids: Ids = None, matching: Matching = None, as_json: AsJson = False) -> None:
    """Restore forgotten memories.

    `mem log --all` lists forgotten turns.

    \b
    Example:
      mem restore t41
    """
    with open_journal() as journal:
        _print_changed_memories("Restored", journal.restore(*ids or (), filters=filters, matching=matching), as_json)


def edit(
    id: Annotated[str, typer.Argument(metavar="ID")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORDS]...", show_default=False)] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="The new text, instead of WORDS.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="The new date; for a plan, its start.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Add this tag.")] = None,
    untag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove this tag.")] = None,
    private: Annotated[bool | None, typer.Option("--private/--public", help="Hide it from models, or not.")] = None,
    importance: Annotated[float | None, typer.Option(metavar="0..1", help="A fact's or plan's importance.")] = None,
    as_json: AsJson = False,
) -> None:
    """Correct a turn, fact or plan.

    With only the id, the new text comes from your editor, or from stdin.

    \b
    Examples:
      mem edit t41 "The rent is 950"
      mem edit t41 --at yesterday --tag home --private
    """
    if words and text is not None:
        raise UsageError("Pass the new text as WORDS or as --text, not both.")
    if words and _ID_LIST_PATTERN.fullmatch(words[0].strip()):
        raise UsageError(
            f"`mem edit` takes one id, and {words[0]!r} looks like a second. Nothing was changed. "
            "Edit each memory with its own command, or pass text that starts with an id as --text."
        )
    text = editor.join_words(words) if words else text
    with open_journal() as journal:
        if any(value is not None for value in (text, at, tag, untag, private, importance)):
            memory = journal.edit(
                id, text=text, at=at, tags=tag or (), untags=untag or (), private=private, importance=importance
            )
        elif sys.stdin.isatty():
            with editor.edit_text(journal.get(id).text) as edited_text:
                memory = journal.edit(id, text=edited_text)
        else:
            memory = journal.edit(journal.get(id).id, text=editor.read_stdin())
    if as_json:
        output.write_json(memory)
    else:
        output.print_paged([render.build_heading(memory), render.indent_text(render.shorten_text(memory.text, 300))])


def pin(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    off: Annotated[bool, typer.Option("--off", help="Unpin them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Exempt memories from decay, and include them in every chat.

    \b
    Example:
      mem pin f7
    """
    with open_journal() as journal:
        _print_changed_memories("Unpinned" if off else "Pinned", journal.pin(*ids, off=off), as_json)


def undo(
    operation: Annotated[str | None, typer.Argument(metavar="[OPERATION]", show_default=False)] = None,
    list_operations: Annotated[bool, typer.Option("--list", help="List the latest operations.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Undo the last import or correction, or a given operation.

    \b
    Examples:
      mem undo
      mem undo --list
      mem undo o12
    """
    with open_journal() as journal:
        operations = journal.operations(limit) if list_operations else [journal.undo(operation)]
    if as_json:
        output.write_json(operations if list_operations else operations[0])
    elif not list_operations:
        output.write_text(f"Undid {_format_operation(operations[0])}")
    elif not operations:
        output.print_notice("The journal has no operations yet.")
    else:
        for listed_operation in operations:
            output.write_text(
                _format_operation(listed_operation)
                + ("  (undone)" if listed_operation.undone else "" if listed_operation.undoable else "  (final)")
            )


def _format_operation(operation: Operation) -> str:
    return f"{operation.id}  {render.format_timestamp(operation.time)}  {operation.command}: {operation.summary}"
