"""Expand stored plans into agenda entries, and detect overdue deadlines and time conflicts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime, timedelta

from memcli.agenda.timing import GRACE_PERIOD, build_time_fields
from memcli.records import AgendaPlan
from memcli.store.rows import MemoryRow
from memcli.text.dates.fragments import DAY
from memcli.text.dates.schedule import Schedule

_DEFAULT_DURATION = timedelta(hours=1)


@dataclass
class AgendaEntry:
    """One occurrence of a stored plan."""

    row: MemoryRow
    schedule: Schedule
    overdue: bool = False
    clashes: list[MemoryRow] = field(default_factory=list)

    @property
    def end_time(self) -> datetime:
        if self.schedule.clock and not self.schedule.minutes:
            return self.schedule.start if self.row.data["deadline"] else self.schedule.start + _DEFAULT_DURATION
        return self.schedule.end

    @property
    def blocks_time(self) -> bool:
        """Whether an overlap with another entry is a conflict."""
        return bool(self.schedule.clock) and self.row.status == "planned" and not self.row.data["deadline"]

    def to_record(self) -> AgendaPlan:
        plan, time_fields = self.row.to_record(), build_time_fields(self.schedule)
        values = {plan_field.name: getattr(plan, plan_field.name) for plan_field in fields(plan)}
        values |= {"start": time_fields["start"], "end": time_fields["end"]}
        return AgendaPlan(**values, overdue=self.overdue, clashes=tuple(row.id for row in self.clashes))


def build_agenda_entries(
    rows: Sequence[MemoryRow], now: datetime, since: datetime | None, until: datetime | None, include_inactive: bool
) -> list[AgendaEntry]:
    """Return the entries of `rows` between `since` and `until`, overdue ones first, then by start time.

    If `since` is None, selects future plans and overdue deadlines. A repeating plan yields every occurrence if `until`
    is set, and otherwise its next one. `include_inactive` adds past, done and cancelled plans.
    """
    agenda_entries = []
    for row in rows:
        if include_inactive or row.status == "planned":
            agenda_entries += _expand_plan(row, now, since, until, include_inactive)
    _assign_conflicts(agenda_entries, rows)
    return sorted(
        agenda_entries,
        key=lambda entry: (not entry.overdue, entry.schedule.start, -(entry.row.importance or 0), entry.row.uid),
    )


def _expand_plan(
    row: MemoryRow, now: datetime, since: datetime | None, until: datetime | None, include_inactive: bool
) -> list[AgendaEntry]:
    schedule, range_start = Schedule.from_data(row.data["when"]), since or now
    if schedule.repeat:
        occurrences = schedule.list_occurrences(
            range_start.date() - DAY, until.date() + DAY if until else date.max, 1000 if until else 4
        )
        plan_entries = [
            entry
            for occurrence in occurrences
            if (entry := AgendaEntry(row, occurrence)).end_time > range_start
            and (not until or occurrence.start <= until)
        ]
        return plan_entries[: None if until else 1] or (
            [AgendaEntry(row, schedule)] if include_inactive and not (since or until) else []
        )
    entry = AgendaEntry(row, schedule)
    entry.overdue = row.data["deadline"] and row.status == "planned" and now - GRACE_PERIOD < entry.end_time <= now
    is_selected = entry.end_time > range_start or (not since and (include_inactive or entry.overdue))
    return [entry] if is_selected and (not until or schedule.start <= until) else []


def _assign_conflicts(agenda_entries: list[AgendaEntry], rows: Sequence[MemoryRow]) -> None:
    blocking_entries = [entry for entry in agenda_entries if entry.blocks_time]
    if not blocking_entries:
        return
    # A plan can overlap one that is not in `agenda_entries`, such as a later occurrence of a weekly plan.
    first_day, last_day = (
        min(entry.schedule.start for entry in blocking_entries).date(),
        max(entry.end_time for entry in blocking_entries).date(),
    )
    entries_by_day: dict[int, list[AgendaEntry]] = defaultdict(list)
    for row in rows:
        for occurrence in Schedule.from_data(row.data["when"]).list_occurrences(first_day - DAY, last_day + DAY):
            if (other_entry := AgendaEntry(row, occurrence)).blocks_time:
                for day in _iterate_epoch_days(other_entry):
                    entries_by_day[day].append(other_entry)
    for entry in blocking_entries:
        same_day_entries = (
            other_entry
            for day in _iterate_epoch_days(entry)
            for other_entry in entries_by_day[day]
            if other_entry.row is not entry.row
        )
        overlapping = (
            other_entry.row
            for other_entry in same_day_entries
            if other_entry.schedule.start < entry.end_time and entry.schedule.start < other_entry.end_time
        )
        entry.clashes = list({row.id: row for row in overlapping}.values())


def _iterate_epoch_days(entry: AgendaEntry) -> Iterator[int]:
    """Yield the UTC days since 1970 that `entry` spans, at most 32, so that plans in different zones compare."""
    first_day, last_day = (int(time.timestamp() // 86400) for time in (entry.schedule.start, entry.end_time))
    yield from range(first_day, min(last_day, first_day + 31) + 1)
