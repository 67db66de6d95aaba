"""Selecting turns by a literal pattern: the query behind `--matching`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memcli.store.connection import Store
from memcli.store.filters import Selector, build_turn_condition
from memcli.text.literal_matching import LiteralPattern, Span

_EXCERPT_CONTEXT_LENGTH = 24


@dataclass
class TextMatches:
    """Excerpts by turn id: of whole-word matches, and of matches inside longer words in the other turns."""

    whole: dict[int, str] = field(default_factory=dict)
    partial: dict[int, str] = field(default_factory=dict)


def iterate_strings(value: Any) -> Iterator[str]:
    """Yield the strings in a decoded JSON value, except the keys of objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_strings(item)


def has_json_match(pattern: LiteralPattern, json_text: str | None) -> bool:
    """Return whether a string in the JSON document matches `pattern`."""
    return json_text is not None and any(map(pattern.has_match, iterate_strings(json.loads(json_text))))


def search_turns(store: Store, selector: Selector, pattern: LiteralPattern) -> TextMatches:
    """Search for `pattern` in all text of the turns that `selector` matches, including forgotten turns."""
    matches = TextMatches()
    for turn_id, label, text in _iterate_texts(store, selector):
        if turn_id in matches.whole:
            continue
        if pattern.has_match(text):
            matches.whole[turn_id] = label + _build_excerpt(text, pattern.find_spans(text)[0])
            matches.partial.pop(turn_id, None)
        elif turn_id not in matches.partial and (spans := pattern.find_spans(text, partial=True)):
            matches.partial[turn_id] = label + _build_excerpt(text, spans[0])
    return matches


def _iterate_texts(store: Store, selector: Selector) -> Iterator[tuple[int, str, str]]:
    """Yield (turn id, label, text) for each turn's text, details, earlier revisions and title."""
    condition, parameters = build_turn_condition(selector, include_forgotten=True)
    for turn_id, text, details in store.stream_rows(
        f"select id, text, details from turns where {condition}", parameters
    ):
        yield turn_id, "", text
        yield from ((turn_id, "(details) ", string) for string in iterate_strings(details and json.loads(details)))
    sql = f"""select turns.id, before, edits.value from edits cross join turns on turns.uid = target
        where field in ('text', 'details') and {condition}"""
    for turn_id, *values in store.stream_rows(sql, parameters):
        yield from ((turn_id, "(revision) ", string) for string in iterate_strings([*map(json.loads, values)]))
    # A title belongs to a turn only if there is no other. One match must not select a whole conversation.
    sql = f"""select turns.id, title from conversations cross join turns on conversation_id = conversations.id
        where title != '' and {condition} and not exists (
            select 1 from turns as other where other.conversation_id = conversations.id and other.id != turns.id)"""
    yield from ((turn_id, "(title) ", title) for turn_id, title in store.stream_rows(sql, parameters))


def _build_excerpt(text: str, span: Span) -> str:
    start, end = max(0, span.start - _EXCERPT_CONTEXT_LENGTH), span.end + _EXCERPT_CONTEXT_LENGTH
    excerpt = f"{text[start : span.start]}«{text[span.start : span.end]}»{text[span.end : end]}"
    return f"{'…' * (start > 0)}{' '.join(excerpt.split())}{'…' * (end < len(text))}"
