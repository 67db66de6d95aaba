"""Selecting the memories that a correction applies to: by id, filter or text."""

from collections.abc import Sequence
from functools import partial

from memcli.arguments import get_row, resolve_filter
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import Filter
from memcli.store import text_search, turns
from memcli.store.filters import Selector
from memcli.store.rows import Row
from memcli.store.text_search import TextMatches
from memcli.text.cleaning import sanitize_text
from memcli.text.literal_matching import LiteralPattern
from memcli.text.phrases import format_count, format_id_list

_EMPTY_SELECTOR = "An empty selector would select everything, so nothing was changed."


def compile_pattern(matching: str | None) -> LiteralPattern | None:
    try:
        return None if matching is None else LiteralPattern(sanitize_text(matching))
    except ValueError as error:
        raise UsageError(_EMPTY_SELECTOR) from error


def validate_selectors(ids: Sequence[str], selector: Selector, pattern: LiteralPattern | None) -> None:
    visibility = selector.visibility
    texts = [
        selector.conversation,
        selector.source,
        *selector.speakers,
        *visibility.projects,
        *visibility.tags,
        *visibility.not_tags,
    ]
    if any(text is not None and not text.strip() for text in texts):
        raise UsageError(_EMPTY_SELECTOR)
    if ids and (selector.is_filtered or pattern):
        raise UsageError("Ids cannot be combined with filters or --matching. Pass one or the other.")
    if not ids and not selector.is_filtered and not pattern:
        raise UsageError("No memories are selected. Pass ids, a filter such as --conversation, or --matching TEXT.")


def select_rows(
    services: ServiceContext, ids: Sequence[str], filters: Filter | None, matching: str | None
) -> list[Row]:
    """Return the selected rows, and report the turns skipped because they match only inside a longer word."""
    selector, pattern = resolve_filter(services, filters), compile_pattern(matching)
    validate_selectors(ids, selector, pattern)
    rows, matches = find_rows(services, ids, selector, pattern)
    if partial_ids := [f"t{turn_id}" for turn_id in sorted(matches.partial)]:
        count_text = format_count(len(partial_ids), "turn")
        services.reporter.notice(
            f"Skipped {count_text} with the text only inside a longer word: {format_id_list(partial_ids)}."
        )
    return rows


def find_rows(
    services: ServiceContext, ids: Sequence[str], selector: Selector, pattern: LiteralPattern | None
) -> tuple[list[Row], TextMatches]:
    if ids:
        return list({row.id: row for row in map(partial(get_row, services), ids)}.values()), TextMatches()
    if pattern is None:
        return [*sorted(turns.stream_turns(services.store, selector), key=lambda turn: turn.row_id)], TextMatches()
    matches = text_search.search_turns(services.store, selector, pattern)
    return [
        turn for _, turn in sorted(turns.get_turns_by_id(services.store, services.visibility, matches.whole).items())
    ], matches
