"""`mem log` and `mem show`."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, add_filter_options
from memcli.records import Conversation, Fact, Filter, Segment, Turn
from memcli.text.cleaning import collapse_whitespace, strip_control_codes
from memcli.text.phrases import format_count, format_id_list

if TYPE_CHECKING:
    from rich.console import RenderableType

    from memcli.records import Change, Shown

_DEFAULT_LIMIT = 20
_PREVIEW_LENGTH = 300


@add_filter_options
def log(
    filters: Filter,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, metavar="N", help="The last N; 0 for all. [default: 20]")
    ] = None,
    conversations: Annotated[bool, typer.Option("--conversations", help="List conversations, not turns.")] = False,
    all: Annotated[bool, typer.Option("--all", help="Include forgotten turns.")] = False,
    as_json: AsJson = False,
) -> None:
    """Browse turns or conversations by time.

    With a filter, every match is listed.

    \b
    Examples:
      mem log --on "last Tuesday"
      mem log --conversations
    """
    effective_limit = (None if filters.is_filtered else _DEFAULT_LIMIT) if limit is None else limit or None
    with open_journal() as journal:
        conversation_records = journal.conversations(filters=filters, limit=effective_limit) if conversations else []
        turns = [] if conversations else journal.log(filters=filters, limit=effective_limit, all=all)
    if as_json:
        output.write_json(conversation_records or turns)
    elif conversation_records or turns:
        output.print_paged(
            _render_conversations(conversation_records) if conversation_records else _render_turns_by_day(turns)
        )
    else:
        output.print_notice(
            "No turns match the filters." if filters.is_filtered else "The journal is empty. Try `mem note`."
        )


def _render_turns_by_day(turns: list[Turn]) -> Iterator[RenderableType]:
    from rich.text import Text

    id_width = max(len(turn.id) for turn in turns)
    for index, ((day, conversation_key), group) in enumerate(
        groupby(turns, lambda turn: (turn.time.date(), turn.conversation))
    ):
        yield Text.assemble(
            "\n" * bool(index), (f"{day:%a} {day}", "bold"), "  ", (collapse_whitespace(conversation_key), "dim")
        )
        yield _render_transcript(list(group), id_width)


def _render_transcript(
    turns: list[Turn], id_width: int = 0, *, show_dates: bool = False, max_length: int = _PREVIEW_LENGTH
) -> RenderableType:
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 1))
    table.add_column(style=render.ID_STYLE, min_width=id_width, no_wrap=True)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for turn in turns:
        speaker = "" if turn.source == "note" else f"{render.format_label(turn)}: "
        flags = "".join(f"  {flag}" for flag in render.list_flags(turn))
        text = Text.assemble((speaker, "bold"), render.shorten_text(turn.text, max_length), (flags, "yellow"))
        table.add_row(turn.id, str(turn.time.date()) if show_dates else f"{turn.time:%H:%M}", text)
    return table


def _render_conversations(conversations: list[Conversation]) -> Iterator[RenderableType]:
    from rich.text import Text

    for conversation in conversations:
        date_range = render.format_date_range(conversation.start, conversation.end)
        yield Text.assemble(
            (date_range, "dim"),
            "  ",
            (render.shorten_text(conversation.title or conversation.opening, 76 - len(date_range)), "bold"),
        )
        details = [
            f"{format_count(conversation.turns, 'turn')} by {format_id_list(conversation.speakers, limit=4)}",
            conversation.format,
            conversation.project,
        ]
        yield render.indent_text(
            " · ".join(filter(None, [*details, collapse_whitespace(conversation.conversation)])), "dim"
        )


def show(id: Annotated[str, typer.Argument(metavar="ID")], as_json: AsJson = False) -> None:
    """Show a memory with its adjacent turns, sources and history.

    \b
    Example:
      mem show t41
    """
    with open_journal() as journal:
        details = journal.show(id)
    if as_json:
        output.write_json(details)
    else:
        output.print_paged(_render_details(details))


def _render_details(details: Shown) -> Iterator[RenderableType]:
    from rich.padding import Padding
    from rich.text import Text

    memory = details.memory
    yield render.build_heading(memory)
    if not isinstance(memory, Segment):
        yield render.indent_text(memory.text)
    yield render.indent_text(" · ".join([*_list_attributes(details), f"retention {details.retention:.0%}"]), "dim")
    row_id = int(memory.id[1:])
    sections: dict[str, list[RenderableType]] = {
        "Timeline": [
            Text(f"{related_memory.time.date()}  {render.format_memory_line(related_memory, 64)}")
            for related_memory in details.timeline
        ],
        "Compressed": [Text(strip_control_codes(compressed_text))]
        if (compressed_text := getattr(memory, "compressed", None))
        else [],
        "Links": [
            Text(f"{collapse_whitespace(link.relation)} {render.format_memory_line(link.memory, 60)}")
            for link in details.links
        ],
        "Derived from it": [Text(render.format_memory_line(related_memory, 76)) for related_memory in details.derived],
        "History": [
            Text(_format_change(change))
            for change in details.history
            if change.field not in ("starts", "ends", "details")
        ],
    }
    turns_by_section = {
        "Before": [turn for turn in details.surroundings if int(turn.id[1:]) < row_id],
        "After": [turn for turn in details.surroundings if int(turn.id[1:]) > row_id],
        "Sources": [] if details.timeline else details.evidence,
    }
    is_segment = isinstance(memory, Segment)
    tables = {
        title: [
            _render_transcript(
                section_turns,
                show_dates=title == "Sources" and not is_segment,
                max_length=100_000 if is_segment else _PREVIEW_LENGTH,
            )
        ]
        for title, section_turns in turns_by_section.items()
        if section_turns
    }
    for title, lines in (tables | sections).items():
        if lines:
            yield Text(f"\n{title}", "bold")
            yield from (Padding(line, (0, 0, 0, 2), expand=False) for line in lines)


def _list_attributes(details: Shown) -> list[str]:
    memory = details.memory
    if isinstance(memory, Turn):
        origin = [] if memory.source == "note" else [f"in {memory.conversation}", f"from {memory.source}"]
        return origin + ["date guessed"] * memory.time_guessed
    if isinstance(memory, Segment):
        entities = {"people": memory.people, "places": memory.places, "dates": memory.dates}
        return [f"{name}: {', '.join(values)}" for name, values in entities.items() if values]
    if isinstance(memory, Fact):
        validity_bounds = {"from": memory.valid_from, "until": memory.valid_to}
        return [f"{name} {timestamp[:10]}" for name, timestamp in validity_bounds.items() if timestamp]
    return [f"{name} {value}" for name in ("importance", "repeat") if (value := getattr(memory, name, None))]


def _format_change(change: Change) -> str:
    if isinstance(change.after, bool) or isinstance(change.before, bool):
        return f"{render.format_timestamp(change.time)}  {'' if change.after else 'no longer '}{change.field}"
    old_value, new_value = (
        ", ".join(map(str, value)) if isinstance(value, list) else value for value in (change.before, change.after)
    )
    description = f"was: {old_value}" if old_value else f"set to: {new_value}" if new_value else "reset"
    return f"{render.format_timestamp(change.time)}  {change.field} {render.shorten_text(description, _PREVIEW_LENGTH)}"
