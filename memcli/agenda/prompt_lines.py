"""Select agenda entries for a language model's prompt, and format them as lines."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from memcli.agenda.schedule import AgendaEntry
from memcli.agenda.subjects import subject_of
from memcli.text.cleaning import collapse_whitespace
from memcli.text.dates import find_dates
from memcli.text.dates.formatting import format_recurrence, format_schedule
from memcli.text.dates.schedule import Schedule
from memcli.text.dates.tense import detect_tense
from memcli.text.dates.zones import attach_local_zone

_LOOKAHEAD = timedelta(days=14)
_IMPORTANCE_THRESHOLD = 0.65
_CALENDAR_QUERY_PATTERN = (
    r"\b(?:agenda|calendar|my (?:schedule|diary|plans|week|day|appointments|priorities)|deadlines?|overdue"
    r"|coming up|upcoming"
    r"|(?:am i|are we|i'm) (?:free|busy|available|doing)|(?:any|what|which) (?:plans|appointments|meetings)|"
    r"(?:what's|is|anything) (?:due|planned|on)\b"
    r"|(?:do|have) i (?:have|got) (?:anything|on\b|time)|what do i have|double.booked|clash\w*|prioriti[sz]e)"
    r"|日程|安排|有空|有时间|截止|일정|스케줄|약속|마감|시간 있"
)

EntryLookup = Callable[[datetime | None, datetime | None], list[AgendaEntry]]


def build_prompt_lines(
    query: str | None, now: datetime, limit: int, list_entries: EntryLookup
) -> list[tuple[str, str]]:
    """Return up to `limit` (line, plan id) pairs for `query`. `list_entries` returns the entries between two times."""
    upcoming = list_entries(None, None)
    if query is None:
        return _select_lines(
            [
                entry
                for entry in upcoming
                if entry.schedule.start < now + _LOOKAHEAD or _get_importance(entry) >= _IMPORTANCE_THRESHOLD
            ],
            limit,
            now,
        )
    query = query[:1000].replace("’", "'")
    is_calendar_query, is_past = (
        re.search(_CALENDAR_QUERY_PATTERN, query.lower()) is not None,
        detect_tense(query) == "past",
    )
    periods = [] if is_past else [period for period in find_dates(query, now, prefer="future") if period.end > now]
    if is_calendar_query and not periods and not is_past:
        return _select_lines(upcoming, limit, now)
    matching_entries, empty_period_lines = [], []
    for period in periods[:3]:
        range_start = period.start.replace(hour=0, minute=0)
        range_end = max(period.end, range_start + timedelta(days=1)) - timedelta(seconds=1)
        period_entries = (
            list_entries(max(range_start, now), range_end)
            if is_calendar_query or range_end - range_start < _LOOKAHEAD
            else []
        )
        matching_entries += period_entries
        if is_calendar_query and not period_entries:
            date_range = " to ".join(dict.fromkeys(f"{day:%a %Y-%m-%d}" for day in (range_start, range_end)))
            empty_period_lines.append((f"Nothing is on the agenda for {date_range}.", ""))
    matched_ids = {entry.row.id for entry in matching_entries}
    matching_entries += [entry for entry in upcoming if entry.row.id not in matched_ids and _is_mentioned(query, entry)]
    return (empty_period_lines + _select_lines(matching_entries, limit, now))[:limit]


def _is_mentioned(query: str, entry: AgendaEntry) -> bool:
    """Return whether `query` refers to `entry`, by the plan's kind or by at least half of its specific words."""
    query_subject, plan_subject = subject_of(query), subject_of(entry.row.text)
    shared_words = query_subject.specific & plan_subject.specific
    matches_words = bool(shared_words) and (
        bool(query_subject.kinds & plan_subject.kinds) or 2 * len(shared_words) >= len(plan_subject.specific)
    )
    return matches_words or query_subject.shares_kind(plan_subject)


def _get_importance(entry: AgendaEntry) -> float:
    return entry.row.importance or 0


def _select_lines(entries: list[AgendaEntry], limit: int, now: datetime) -> list[tuple[str, str]]:
    """Format up to `limit` of `entries`: the earliest fill half of `limit`, and the most important the remainder."""
    important_indexes = sorted(range(limit // 2, len(entries)), key=lambda index: -_get_importance(entries[index]))[
        : limit - limit // 2
    ]
    return [
        (_format_line(entry, now), entry.row.id)
        for index, entry in enumerate(entries)
        if index < limit // 2 or index in important_indexes
    ]


def _format_line(entry: AgendaEntry, now: datetime) -> str:
    labels = []
    if entry.row.data["deadline"]:
        labels.append("overdue" if entry.overdue else "deadline")
    if _get_importance(entry) >= _IMPORTANCE_THRESHOLD:
        labels.append("important")
    labels += [f"clashes with {collapse_whitespace(other.text)}" for other in entry.clashes[:2]]
    return f"{format_local_time(entry.schedule, now)}: {collapse_whitespace(entry.row.text)}" + (
        f" ({'; '.join(labels)})" if labels else ""
    )


def format_local_time(schedule: Schedule, now: datetime) -> str:
    """Format `schedule` in the time zone of `now`. A recurrence rule of another zone is followed by its name."""
    if not schedule.clock or not schedule.day:
        return format_schedule(schedule)
    start = schedule.start.astimezone(attach_local_zone(now).tzinfo)
    if start.utcoffset() == schedule.start.utcoffset():
        return format_schedule(schedule)
    text = format_schedule(replace(schedule, day=start.date(), clock=start.time(), last=None, repeat=""))
    return f"{text}, {format_recurrence(schedule.repeat)} in {schedule.tzinfo}" if schedule.repeat else text
