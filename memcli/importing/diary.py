"""Render the journal as a Markdown diary, one page per day."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby

from memcli.store import conversations, turns
from memcli.store.connection import Store
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow
from memcli.text.cleaning import collapse_whitespace, strip_control_codes

_INLINE_SYNTAX = re.compile(r"[\\`*\[<~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
# The last character of a match is the one that would start a heading, a quotation, a list or a thematic break.
_BLOCK_SYNTAX = re.compile(r"\A(?:[#>+=-]|[0-9]{1,9}[.)](?!\S))")
_EDGE_WHITESPACE = re.compile(r"\A\s|\s\Z")
_PARAGRAPH_BREAK = re.compile(r"(?<=[^\n])\n\n")
_INDENTED_LINE = re.compile(r"(?m)^[ \t]")


def render_pages(store: Store, selector: Selector) -> Iterator[tuple[str, str]]:
    """Yield the ISO date and the Markdown page of each day."""
    for day, day_turns in group_turns_by_day(store, selector):
        yield day.isoformat(), render_page(store, day_turns)


def group_turns_by_day(store: Store, selector: Selector) -> Iterator[tuple[date, list[TurnRow]]]:
    """Yield each day with its turns that match `selector` and are not forgotten."""
    visible_turns = (turn for turn in turns.stream_turns(store, selector, by_time=True) if not turn.forgotten)
    return ((day, list(day_turns)) for day, day_turns in groupby(visible_turns, lambda turn: turn.time.date()))


def render_page(store: Store, day_turns: Sequence[TurnRow]) -> str:
    """Render the turns of one day, grouped by conversation."""
    by_conversation: dict[int, list[TurnRow]] = {}
    for turn in day_turns:
        by_conversation.setdefault(turn.conversation_id, []).append(turn)
    day = day_turns[0].time.date()
    blocks = [f"# {day} {day:%A}"]
    for conversation_id, rows in by_conversation.items():
        details = conversations.get_export_fields(store, conversation_id)
        speakers = ", ".join(dict.fromkeys(turn.speaker for turn in rows))
        title = details["title"] or (details["conversation"] if details["keyed"] else speakers)
        # A heading's trailing `#` would be read as its closing sequence.
        blocks += [
            "## " + re.sub(r"#\Z", r"\\#", _escape_inline(collapse_whitespace(title))),
            *map(_render_entry, rows),
        ]
    return "\n\n".join(blocks) + "\n"


def _render_entry(turn: TurnRow) -> str:
    header_fields = [f"{turn.time:%H:%M}", turn.id, *(f"#{tag}" for tag in turn.tags), *["private"] * turn.private]
    speaker = _escape_inline(collapse_whitespace(turn.speaker))
    header = f"**{speaker}** · {_escape_inline(collapse_whitespace(' · '.join(header_fields)))}"
    return f"{header}\n{quote_text(strip_control_codes(turn.text))}"


def quote_text(text: str) -> str:
    """Return a CommonMark block quote that renders as `text`. Paragraphs with indented lines become code blocks."""
    blocks: list[str] = []
    paragraphs = _PARAGRAPH_BREAK.split(text.strip("\n"))
    for is_indented, group in groupby(paragraphs, lambda paragraph: bool(_INDENTED_LINE.search(paragraph))):
        run = list(group)
        blocks += [_render_code_block("\n\n".join(run))] if is_indented else map(_render_paragraph, run)
    return "\n".join(f"> {line}" if line else ">" for line in "\n\n".join(blocks).split("\n"))


def _render_code_block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _render_paragraph(text: str) -> str:
    """Join the escaped lines with hard line breaks: two spaces, or a backslash after an empty line."""
    *lines, last_line = map(_escape_line, text.split("\n"))
    return "".join(f"{line}  \n" if line else "\\\n" for line in lines) + last_line


def _escape_line(line: str) -> str:
    line = _BLOCK_SYNTAX.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", _escape_inline(line))
    return _EDGE_WHITESPACE.sub(lambda match: f"&#{ord(match[0])};", line)


def _escape_inline(text: str) -> str:
    return _INLINE_SYNTAX.sub(r"\\\g<0>", text)
