"""The service function that lists summaries."""

from dataclasses import replace
from datetime import datetime, timedelta

from memcli.arguments import resolve_filter
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import Filter, Summary
from memcli.store import memories, topics
from memcli.store.filters import Selector
from memcli.store.rows import MemoryRow
from memcli.store.visibility import Visibility
from memcli.text import periods
from memcli.text.diary_lines import format_diary_lines, parse_diary_lines

_LEVELS = ("day", "week", "month")
# A time range without a stored summary uses daily summaries, or monthly ones if it is longer than this.
_MAX_DAILY_SPAN = timedelta(days=45)


def list_summaries(
    services: ServiceContext, period: str | None = None, *, filters: Filter | None = None
) -> list[Summary]:
    """Implement `Journal.summaries`."""
    selector, name = resolve_filter(services, filters), (period or "").strip()
    with services.store.begin_read():
        if name.lower().removesuffix("s") in _LEVELS:
            rows = topics.list_summaries_between(
                services.store,
                _get_privacy(selector),
                name.lower().removesuffix("s"),
                *_compute_wall_clock_range(selector),
            )
        elif name and name.lower() != periods.ALL:
            selector, rows = _find_named_summaries(services, name, selector)
        else:
            rows = _find_covering_summaries(services, selector)
        summaries = (_filter_lines(services, row, selector) for row in rows if not row.forgotten)
        return [summary for summary in summaries if summary]


def _find_named_summaries(services: ServiceContext, name: str, selector: Selector) -> tuple[Selector, list[MemoryRow]]:
    if period := periods.parse_period_name(name):
        return selector, memories.list_memories_by_lookup(
            services.store, _get_privacy(selector), "summary", [period.name]
        )
    try:
        span = resolve_filter(services, Filter(on=name))
    except UsageError:
        if not topics.find_conversation_ids(services.store, name):
            raise
        selector = replace(selector, conversation=name)
    else:
        if selector.since or selector.until:
            raise UsageError("A period cannot be combined with --on, --since or --until. Specify only one of them.")
        selector = replace(selector, since=span.since, until=span.until)
    return selector, _find_covering_summaries(services, selector)


def _find_covering_summaries(services: ServiceContext, selector: Selector) -> list[MemoryRow]:
    """Return the smallest set of summaries that covers the turns that `selector` matches."""
    store, (start, end) = services.store, _compute_wall_clock_range(selector)
    if not selector.is_filtered:
        return memories.list_memories_by_lookup(store, _get_privacy(selector), "summary", [periods.ALL])
    if selector.conversation is not None and not (selector.since or selector.until):
        units = map(periods.format_conversation_unit, topics.find_conversation_ids(store, selector.conversation))
        if rows := memories.list_memories_by_lookup(store, _get_privacy(selector), "summary", units):
            return rows
    # At a higher level, few lines would match the filter.
    if replace(selector, since=None, until=None).is_filtered:
        return topics.list_summaries_between(store, _get_privacy(selector), "day", start, end)
    if isinstance(selector.since, datetime):
        for period in (periods.get_week_period(selector.since.date()), periods.get_month_period(selector.since.date())):
            if (period.start, period.end) == (start, end):
                return memories.list_memories_by_lookup(store, _get_privacy(selector), "summary", [period.name])
    use_months = (
        min(end, periods.to_wall_clock_seconds(services.get_current_time())) - start > _MAX_DAILY_SPAN.total_seconds()
    )
    return topics.list_summaries_between(store, _get_privacy(selector), "month" if use_months else "day", start, end)


def _filter_lines(services: ServiceContext, row: MemoryRow, selector: Selector) -> Summary | None:
    """Return the summary in `row` without the lines that cite a turn excluded by `selector`, or None if none remain."""
    summary = row.to_record()
    if not isinstance(summary, Summary):
        return None
    matching_ids = topics.filter_turn_ids(services.store, row.sources, selector)
    if len(matching_ids) == len(summary.sources):
        return summary
    lines = [line for line in parse_diary_lines(summary.text) if matching_ids.issuperset(line.turn_ids)]
    sources = tuple(dict.fromkeys(f"t{turn_id}" for line in lines for turn_id in line.turn_ids))
    return replace(summary, text=format_diary_lines(lines), sources=sources) if lines else None


def _get_privacy(selector: Selector) -> Visibility:
    """Return the visibility for loading summaries. Tag and project restrictions apply to each of their lines."""
    return Visibility(include_private=selector.visibility.include_private)


def _compute_wall_clock_range(selector: Selector) -> tuple[int, int]:
    start = (
        periods.to_wall_clock_seconds(selector.since)
        if isinstance(selector.since, datetime)
        else periods.ALL_TIME.start
    )
    return start, periods.to_wall_clock_seconds(selector.until) + 1 if isinstance(
        selector.until, datetime
    ) else periods.ALL_TIME.end
