"""Service functions that list plans and edit them."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from memcli.agenda.schedule import AgendaEntry, build_agenda_entries
from memcli.agenda.timing import build_time_fields, format_calendar_uid
from memcli.arguments import (
    apply_date_order,
    check_importance,
    clean_text,
    get_row,
    parse_date_argument,
    resolve_filter,
)
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import AgendaPlan, Filter
from memcli.store import edits, memories, plans
from memcli.store.filters import Selector
from memcli.store.rows import MemoryRow
from memcli.store.visibility import Visibility
from memcli.text.dates.schedule import Schedule

_MIN_TIMESTAMP = -(2**40)
_RECENT_PAST_WINDOW = timedelta(days=45)


def list_plans(services: ServiceContext, *, filters: Filter | None = None, all: bool = False) -> list[AgendaPlan]:
    """Implement `Journal.agenda`."""
    return [
        entry.to_record()
        for entry in _list_entries(services, _resolve_agenda_filter(services, filters), include_inactive=all)
    ]


def list_agenda_lines(
    services: ServiceContext, query: str | None = None, *, filters: Filter | None = None, limit: int = 8
) -> list[tuple[str, str]]:
    """Return up to `limit` (line, plan id) pairs for a prompt. The id is "" for a line without a plan.

    If `query` is None, selects overdue, imminent and important plans; otherwise the plans that `query` refers to. The
    dates of `filters` are ignored.
    """
    if not services.store.get_counter("plan count"):
        return []
    from memcli.agenda import prompt_lines

    selector = resolve_filter(services, filters)

    def list_entries_between(since: datetime | None, until: datetime | None) -> list[AgendaEntry]:
        return _list_entries(services, replace(selector, since=since, until=until))

    return prompt_lines.build_prompt_lines(query, services.get_current_time(), limit, list_entries_between)


def export_calendar(services: ServiceContext, *, filters: Filter | None = None, all: bool = False) -> str:
    """Implement `Journal.agenda_ics`."""
    from memcli.formats import ics

    services.store.require_file()
    selector, now = _resolve_agenda_filter(services, filters), services.get_current_time()
    rows_by_id = {
        entry.row.id: entry.row
        for entry in _list_entries(services, selector, include_inactive=True)
        if all or selector.since or entry.overdue or (entry.end_time > now and entry.row.status != "done")
    }
    events = [
        ics.Event(
            title=row.text,
            when=_get_schedule(row),
            uid=row.data["calendar_uid"] or format_calendar_uid(row.uid),
            status=row.status or "planned",
            deadline=row.data["deadline"],
            importance=row.importance,
            private=row.private,
            sequence=len(row.data["history"]) - 1 + len(edits.list_target_edits(services.store, row.uid)),
        )
        for row in rows_by_id.values()
    ]
    return ics.serialize_calendar(events, now)


def add_plan(
    services: ServiceContext,
    text: str,
    when: str | None = None,
    *,
    importance: float | None = None,
    private: bool = False,
) -> AgendaPlan:
    """Implement `Journal.add_plan`."""
    from memcli.agenda.events import parse_plan
    from memcli.formats.ics import Event

    check_importance(importance)
    title, schedule, is_deadline = parse_plan(
        apply_date_order(services, clean_text(services, text)) if when is None else clean_text(services, text),
        when and apply_date_order(services, when),
        services.get_current_time(),
    )
    event = Event(title=title, when=schedule, deadline=is_deadline, importance=importance)
    turn = services.append_turn(event.format_text(), details=event.build_details(), private=private)
    [row, *_] = memories.list_citing_memories(services.store, services.visibility, [int(turn.id[1:])], ["plan"])
    return _get_agenda_plan(services, row.id)


def move_plan(services: ServiceContext, id: str, when: str) -> AgendaPlan:
    """Implement `Journal.move_plan`."""
    row = _get_plan_row(services, id)
    return _edit_plan(services, "agenda move", row, build_move_edits(services, row, when) | {"status": "planned"})


def finish_plan(services: ServiceContext, id: str, *, on: str | None = None) -> AgendaPlan:
    """Implement `Journal.finish_plan`."""
    row = _get_plan_row(services, id)
    is_single_occurrence = row.data["repeat"] or on is not None
    return _edit_plan(
        services,
        "agenda done",
        row,
        _build_skip_edits(services, row, on) if is_single_occurrence else {"status": "done"},
    )


def cancel_plan(services: ServiceContext, id: str, *, on: str | None = None) -> AgendaPlan:
    """Implement `Journal.cancel_plan`."""
    row = _get_plan_row(services, id)
    values = {"status": "cancelled"} if on is None else _build_skip_edits(services, row, on)
    return _edit_plan(services, "agenda cancel", row, values)


def _resolve_agenda_filter(services: ServiceContext, filters: Filter | None) -> Selector:
    """Resolve `filters`, preferring future dates for "Friday" or "December". `since` resolves to the nearer date."""
    filters = filters or Filter()
    if not isinstance(filters.since, str) and not isinstance(filters.on, str):
        return resolve_filter(services, filters, prefer="future")
    now = services.get_current_time()
    date_text = str(filters.since or filters.on)
    past_period, future_period = (
        parse_date_argument(services, date_text, "past"),
        parse_date_argument(services, date_text, "future"),
    )
    is_past_nearer = now - past_period.start < future_period.start - now
    if filters.on is not None:
        # In March, "February" resolves to the previous month.
        is_past = is_past_nearer and future_period.cycle == "year" and now - past_period.end < _RECENT_PAST_WINDOW
        return resolve_filter(services, filters, prefer="past" if is_past else "future")
    since = (past_period if is_past_nearer else future_period).start
    # The end of "--since 1 Feb --until 28 Feb" also resolves to the past, instead of to next year.
    has_past_end = isinstance(filters.until, str) and since < parse_date_argument(services, filters.until).start
    is_past = is_past_nearer and has_past_end and past_period.cycle != "week"
    return resolve_filter(services, replace(filters, since=since), prefer="past" if is_past else "future")


def _list_entries(services: ServiceContext, selector: Selector, *, include_inactive: bool = False) -> list[AgendaEntry]:
    since, until = (bound if isinstance(bound, datetime) else None for bound in (selector.since, selector.until))
    min_end_timestamp = (
        int(since.timestamp())
        if since
        else _MIN_TIMESTAMP
        if include_inactive
        else int(services.get_current_time().timestamp())
    )
    return build_agenda_entries(
        plans.list_plans_ending_after(services.store, min_end_timestamp, selector),
        services.get_current_time(),
        since,
        until,
        include_inactive,
    )


def _get_plan_row(services: ServiceContext, id: str) -> MemoryRow:
    row = get_row(services, id)
    if not isinstance(row, MemoryRow) or row.kind != "plan":
        raise UsageError(f"{row.id} is not a plan. Run `mem agenda` to list plan ids, which start with p.")
    return row


def _get_agenda_plan(services: ServiceContext, id: str) -> AgendaPlan:
    row = _get_plan_row(services, id)
    # A reply to a model must not name private plans as clashes.
    matching_entries = (
        entry
        for entry in _list_entries(services, Selector(Visibility(include_private=row.private)))
        if entry.row.id == row.id
    )
    return next(matching_entries, AgendaEntry(row, _get_schedule(row))).to_record()


def _edit_plan(services: ServiceContext, command: str, row: MemoryRow, values: dict[str, Any]) -> AgendaPlan:
    with services.begin_correction(command, row.id) as operation_id:
        for name, value in values.items():
            if value != getattr(row, name, row.data.get(name)):
                edits.change_field(services.store, row.uid, name, value, services.get_current_time(), operation_id)
    return _get_agenda_plan(services, row.id)


def build_move_edits(services: ServiceContext, row: MemoryRow, when: str) -> dict[str, Any]:
    """Return the field edits that reschedule the plan `row` to the date expression `when`."""
    from memcli.agenda.events import parse_move

    return _build_schedule_edits(
        row,
        parse_move(
            _get_schedule(row),
            apply_date_order(services, when),
            services.get_current_time(),
            deadline=row.data["deadline"],
        ),
    )


def _build_skip_edits(services: ServiceContext, row: MemoryRow, on: str | None) -> dict[str, Any]:
    from memcli.agenda.events import parse_skip

    if not row.data["repeat"]:
        raise UsageError(f"{row.id} does not repeat, and --on applies only to repeating plans. Omit --on.")
    return _build_schedule_edits(
        row, parse_skip(_get_schedule(row), on and apply_date_order(services, on), services.get_current_time())
    )


def _build_schedule_edits(row: MemoryRow, schedule: Schedule) -> dict[str, Any]:
    """Return the field edits that assign `schedule` to the plan `row`."""
    time_fields = build_time_fields(schedule)
    # An edit cannot clear a field, and `ends` must not decrease, because the pass selects plans by it.
    return time_fields | {
        "end": time_fields["end"] or (row.data["end"] and time_fields["start"]),
        "ends": max(row.ends or 0, time_fields["ends"]),
    }


def _get_schedule(row: MemoryRow) -> Schedule:
    return Schedule.from_data(row.data["when"])
