"""`mem erase`."""

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, Ids, Matching, add_filter_options
from memcli.errors import MemError
from memcli.records import Filter
from memcli.text.cleaning import collapse_whitespace
from memcli.text.phrases import format_count, format_id_list

if TYPE_CHECKING:
    from memcli.records import Erasure

_PREVIEW_TURN_COUNT = 20
_PREVIEW_PARTIAL_MATCH_COUNT = 5


@add_filter_options
def erase(
    filters: Filter,
    ids: Ids = None,
    matching: Matching = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Skip the confirmation.")] = False,
    replies: Annotated[bool, typer.Option("--replies", help="Also erase the replies that depend on them.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview, and erase nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Permanently delete turns and all data derived from them.

    It shows a preview and asks for confirmation. A fact, plan, segment or topic selects its source turns.

    \b
    Examples:
      mem erase t41
      mem erase --matching "4 Elm Street"
    """
    with open_journal() as journal:
        run_erase = partial(journal.erase, *ids or (), filters=filters, matching=matching)
        if not yes and not dry_run:
            preview = run_erase(dry_run=True, replies=replies)
            if preview.turns or preview.remains:
                _confirm_erasure(preview)
            if preview.replies and sys.stdin.isatty():
                preview_with_replies = run_erase(dry_run=True, replies=True)
                if replies := _confirm_replies(preview, preview_with_replies):
                    preview = preview_with_replies
            if run_erase(dry_run=True, replies=replies).turns != preview.turns:
                raise MemError("The journal changed after the preview, so nothing was erased. Run the command again.")
        erasure = run_erase(dry_run=dry_run, replies=replies)
    if as_json:
        output.write_json(erasure)
    elif not erasure.turns and not erasure.remains:
        output.print_notice("No turn matches, so nothing was erased.")
    elif dry_run:
        _print_preview(erasure, output.write_text)
        return
    else:
        _print_result(erasure)
    _print_partial_matches(erasure, output.print_notice)
    if erasure.replies and not dry_run:
        output.print_notice(
            f"Hid {format_count(len(erasure.replies), 'reply')} that may repeat the erased text. "
            f"To erase too: mem erase {' '.join(erasure.replies)}"
        )


def _print_result(erasure: Erasure) -> None:
    if erasure.turns:
        output.write_text(
            f"Erased {format_count(len(erasure.turns), 'turn')}: {format_id_list([turn.id for turn in erasure.turns])}."
        )
    else:
        output.write_text("No turn matches. Cleared the text from metadata, corrections, undone imports and backups.")
    if erasure.metadata:
        output.print_notice(f"Removed the text from {_format_counts(erasure.metadata)}.")
    if erasure.made_private:
        output.print_notice(f"Made private, as they lost a tag or flag: {format_id_list(erasure.made_private)}.")
    for path in erasure.paths:
        output.print_notice(
            f"The path {collapse_whitespace(path)} stays registered for `mem add --again` under this redacted name."
        )
    for path in erasure.backups:
        output.print_notice(
            f"Erased in a backup too, and kept it, as it has turns that this journal lacks: {collapse_whitespace(path)}"
        )


def _print_preview(erasure: Erasure, print_line: Callable[[str], None]) -> None:
    print_line(f"This erases {format_count(len(erasure.turns), 'turn')} for good, and replaces the automatic backups:")
    for turn in erasure.turns[:_PREVIEW_TURN_COUNT]:
        excerpt = erasure.matches.get(turn.id)
        heading = f"{turn.id}  {turn.time.date()}  {render.format_label(turn)}"
        print_line(
            f"  {heading}: {collapse_whitespace(excerpt)}" if excerpt else f"  {render.format_memory_line(turn)}"
        )
    if len(erasure.turns) > _PREVIEW_TURN_COUNT:
        print_line(f"  and {len(erasure.turns) - _PREVIEW_TURN_COUNT:,} more")
    if erasure.metadata:
        print_line(f"It also removes the text from {_format_counts(erasure.metadata)}.")
    elif erasure.remains:
        print_line("It also clears corrections that hold the text, and whatever undone imports left in the file.")
    if erasure.made_private:
        print_line(f"These become private, as they lose a tag or flag: {format_id_list(erasure.made_private)}.")
    if kind_counts := Counter(memory.kind for memory in erasure.derived):
        print_line(f"Removed or rebuilt as a result: {_format_counts(kind_counts)}.")
    if erasure.replies:
        print_line(
            f"Replies that depend on them are hidden, or erased with --replies: {format_id_list(erasure.replies)}."
        )
    for path in erasure.backups:
        print_line(
            f"It also erases in this backup, which has turns that the journal lacks: {collapse_whitespace(path)}"
        )
    _print_partial_matches(erasure, print_line)


def _print_partial_matches(erasure: Erasure, print_line: Callable[[str], None]) -> None:
    if erasure.partial_matches:
        print_line(
            f"Not erased: {format_count(len(erasure.partial_matches), 'turn')} with the text inside a longer word:"
        )
    for id, excerpt in list(erasure.partial_matches.items())[:_PREVIEW_PARTIAL_MATCH_COUNT]:
        print_line(f"  {id}  {collapse_whitespace(excerpt)}")


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(format_count(count, kind) for kind, count in counts.items())


def _confirm_erasure(erasure: Erasure) -> None:
    _print_preview(erasure, output.print_notice)
    if not (is_confirmed := _prompt_yes_no("Erase?")):
        output.print_notice("Nothing was erased." + (" In a script, pass --yes." if is_confirmed is None else ""))
        raise typer.Exit(1)


def _confirm_replies(erasure: Erasure, erasure_with_replies: Erasure) -> bool:
    selected_ids = {turn.id for turn in erasure.turns}
    output.print_notice("These replies depend on the erased turns, and may repeat them:")
    render.print_memories(
        [turn for turn in erasure_with_replies.turns if turn.id not in selected_ids], output.print_notice
    )
    return bool(_prompt_yes_no("Erase them too?"))


def _prompt_yes_no(question: str) -> bool | None:
    """Return whether the answer is yes, or None at the end of input."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline()
    if not (answer and sys.stdin.isatty()):
        output.print_notice("")
    return answer.strip().lower() in (b"y", b"yes") if answer else None
