"""Formats a context within its budget: titled lists of memories, then quoted turns under date headings."""

import re
from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache

from memcli.records import Context
from memcli.store.rows import TurnRow
from memcli.text.cleaning import collapse_whitespace, strip_control_codes
from memcli.text.dates import DateMention, find_dates
from memcli.text.tokens import BYTES_PER_TOKEN, truncate_text

# A sentence truncated to fewer tokens would be misleading.
_MIN_TRUNCATED_TOKENS = 8
_MAX_SPEAKER_TOKENS = 10
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Excerpt:
    """A span of a turn, usually one sentence, and the `text` to quote for it."""

    turn: TurnRow
    start: int
    end: int
    text: str
    outdated: bool = False


@dataclass
class _Quotation:
    turn: TurnRow
    label: str
    parts: list[tuple[int, int, str]] = field(default_factory=list)

    def format_line(self, parts: Iterable[tuple[int, int, str]]) -> str:
        line, previous_end = self.label, None
        for start, end, text in parts:
            omitted_text = "" if previous_end is None else self.turn.text[previous_end:start]
            line += f"{' …' * bool(omitted_text.strip())} {text}"
            previous_end = end
        return line


def count_line_bytes(text: str) -> int:
    """Return the UTF-8 length of `text` plus one byte for its newline."""
    return len(text.encode()) + 1


class ContextBuilder:
    """Accumulates lines within a token budget. `excluded_ids` are the omitted and already listed memories."""

    def __init__(self, budget: int, excluded: Iterable[str] = ()) -> None:
        self.excluded_ids = set(excluded)
        self.remaining_bytes = budget * BYTES_PER_TOKEN + 1  # The last line has no newline.
        self._lists: dict[str, list[tuple[str, str]]] = {}
        self._quotations: dict[int, _Quotation] = {}
        self._heading_keys: set[tuple[date, int]] = set()

    def add_list(self, title: str, lines: Iterable[tuple[str, str]], budget_fraction: float = 1.0) -> None:
        """Add the (text, id) `lines` that fit in `budget_fraction` of the free bytes, truncating only the first."""
        reserved_bytes = self.remaining_bytes * (1 - budget_fraction)
        skipped_ids = self.excluded_ids - {""}
        for text, id in lines:
            if id in skipped_ids:
                continue
            label = f"[{id}] " if id else ""
            overhead = len(label) + (0 if title in self._lists else count_line_bytes(title))
            text = collapse_whitespace(text)
            max_tokens = int(self.remaining_bytes - reserved_bytes - overhead - 1) // BYTES_PER_TOKEN
            if title not in self._lists and max_tokens >= _MIN_TRUNCATED_TOKENS:
                text = truncate_text(text, max_tokens)
            if self.remaining_bytes - overhead - count_line_bytes(text) >= reserved_bytes:
                self._lists.setdefault(title, []).append((label + text, id))
                self.remaining_bytes -= overhead + count_line_bytes(text)
                self.excluded_ids.add(id)

    def compute_overhead(self, excerpt: Excerpt) -> int:
        """Return the bytes of the heading and label that quoting `excerpt` would add."""
        turn = excerpt.turn
        heading_bytes = 0 if _get_heading_key(turn) in self._heading_keys else count_line_bytes(_format_heading(turn))
        return heading_bytes + (0 if turn.row_id in self._quotations else count_line_bytes(_format_label(excerpt)))

    def add_excerpts(self, *excerpts: Excerpt, truncate: bool = False) -> bool:
        """Add all `excerpts`, each from a different turn, or none and return False. `truncate` shortens them to fit."""
        changes, cost, heading_keys = [], 0, set(self._heading_keys)
        for excerpt in excerpts:
            turn = excerpt.turn
            quotation = self._quotations.get(turn.row_id) or _Quotation(turn, _format_label(excerpt))
            if any(start < excerpt.end and excerpt.start < end for start, end, _ in quotation.parts):
                continue
            text, max_tokens = (
                _format_excerpt(excerpt),
                (self.remaining_bytes - cost - self.compute_overhead(excerpt) - 1) // BYTES_PER_TOKEN,
            )
            parts = list(quotation.parts)
            insort(
                parts,
                (
                    excerpt.start,
                    excerpt.end,
                    truncate_text(text, max(max_tokens, _MIN_TRUNCATED_TOKENS)) if truncate else text,
                ),
            )
            cost += count_line_bytes(quotation.format_line(parts)) - (
                count_line_bytes(quotation.format_line(quotation.parts)) if quotation.parts else 0
            )
            cost += 0 if _get_heading_key(turn) in heading_keys else count_line_bytes(_format_heading(turn))
            heading_keys.add(_get_heading_key(turn))
            changes.append((quotation, parts))
        if cost > self.remaining_bytes:
            return False
        self.remaining_bytes, self._heading_keys = self.remaining_bytes - cost, heading_keys
        for quotation, parts in changes:
            quotation.parts = parts
            self._quotations[quotation.turn.row_id] = quotation
        return True

    def build_context(self) -> Context:
        """Return the lists in insertion order, followed by the quoted turns in chronological order."""
        lines = [line for title, entries in self._lists.items() for line in [(title, ""), *entries]]
        quotations_by_heading: dict[tuple[date, int], list[_Quotation]] = {}
        for quotation in sorted(
            self._quotations.values(), key=lambda quotation: (quotation.turn.time, quotation.turn.address)
        ):
            quotations_by_heading.setdefault(_get_heading_key(quotation.turn), []).append(quotation)
        for quotations in quotations_by_heading.values():
            lines.append((_format_heading(quotations[0].turn), ""))
            lines += [(quotation.format_line(quotation.parts), quotation.turn.id) for quotation in quotations]
        return Context("\n".join(text for text, _ in lines), tuple(dict.fromkeys(id for _, id in lines if id)))


def _get_heading_key(turn: TurnRow) -> tuple[date, int]:
    """Return the (date, conversation id) of `turn`. Turns with equal keys share a heading."""
    return turn.time.date(), turn.conversation_id


def _format_heading(turn: TurnRow) -> str:
    return str(turn.time.date())


def _format_label(excerpt: Excerpt) -> str:
    turn = excerpt.turn
    return f"[{turn.id}] {_format_attribution(turn.speaker, excerpt.outdated, turn.reference, turn.time_guessed)}:"


@lru_cache(maxsize=256)
def _format_attribution(speaker: str, is_outdated: bool, reference: bool, time_guessed: bool) -> str:
    flags = {"outdated": is_outdated, "someone else's text": reference, "date guessed": time_guessed}
    annotations = ", ".join(annotation for annotation, applies in flags.items() if applies)
    return truncate_text(collapse_whitespace(speaker), _MAX_SPEAKER_TOKENS) + (
        f" ({annotations})" if annotations else ""
    )


def _format_excerpt(excerpt: Excerpt) -> str:
    """Return the text of `excerpt` with relative dates resolved, and no unindented line that could imitate a label."""
    text, turn = excerpt.text, excerpt.turn
    if text.startswith(("```", "~~~")):
        return "\n  ".join(strip_control_codes(text).splitlines())
    text = collapse_whitespace(text)
    return text if turn.time_guessed or turn.reference else annotate_dates(text, turn.time)


def annotate_dates(text: str, reference_time: datetime) -> str:
    """Insert the absolute date after each relative date in `text` ("yesterday"), resolved from `reference_time`."""
    for mention in reversed(find_dates(text, reference_time)):
        end = mention.span[1]
        if mention.relative and (resolved_date := _format_date_range(mention)) != str(reference_time.date()):
            end += len(possessive[0]) if (possessive := re.match(r"['’]s\b", text[end:])) else 0
            text = f"{text[:end]} ({resolved_date}){text[end:]}"
    return text


def _format_date_range(mention: DateMention) -> str:
    first_day, last_day = mention.start.date(), (mention.end - timedelta(seconds=1)).date()
    if first_day == last_day:
        return str(first_day)
    if mention.day:
        return f"about {mention.day}"
    if first_day.day == 1 and (last_day + _DAY).day == 1 and first_day.year == last_day.year:
        if (first_day.month, last_day.month) == (1, 12):
            return str(first_day.year)
        return (
            str(first_day)[:7] if first_day.month == last_day.month else f"{str(first_day)[:7]} to {str(last_day)[:7]}"
        )
    if first_day.year != last_day.year:
        return f"{first_day} to {last_day}"
    return f"{first_day} to {last_day:%d}" if first_day.month == last_day.month else f"{first_day} to {last_day:%m-%d}"
