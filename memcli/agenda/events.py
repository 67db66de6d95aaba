"""Parse explicit plans: calendar events, and the arguments of `agenda add`, `move` and `cancel`."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from memcli.agenda import cues
from memcli.agenda.clauses import coming_dates, daytime, masked
from memcli.agenda.judge import Judge
from memcli.agenda.mention import Mention
from memcli.agenda.titles import without_dates
from memcli.errors import UsageError
from memcli.extraction.importance import compute_importance
from memcli.store.rows import TurnRow
from memcli.text.dates import parse_period
from memcli.text.dates.durations import find_duration
from memcli.text.dates.schedule import SUPPORTED_YEARS, Schedule, make_schedule, reschedule

_STATUSES = ("planned", "done", "cancelled")
_RELATIVE_SHIFT_PATTERN = r"\b(?:later|earlier|sooner|back|forward)\b|^by (?:an?|\d+) "


def parse_event_mention(turn: TurnRow, load_judge: Callable[[], Judge]) -> Mention | None:
    """Return the plan in `turn.details`, titled with the turn's first line, or None if it is missing or invalid."""
    event: Any = (turn.details or {}).get("event")
    if event is None:
        return None
    title = turn.text.partition("\n")[0][:200]
    try:  # `details` is untrusted input, so validate the time zone and the recurrence rule here.
        schedule = Schedule.from_data(event["when"])
        schedule.list_occurrences(date.min, schedule.end.date(), 1)
        event_importance = None if event.get("importance") is None else min(1.0, max(0.0, float(event["importance"])))
    except TypeError, ValueError, LookupError, AttributeError, OverflowError, OSError:
        return None
    if schedule.day is None or schedule.day.year not in SUPPORTED_YEARS or schedule.end.year not in SUPPORTED_YEARS:
        return None
    if event_importance is None:
        # Skip the embedding for past events: a calendar has many, and their importance is rarely read.
        is_upcoming = schedule.repeat or schedule.end >= turn.time
        event_importance = round(compute_importance(title, load_judge().vector(title) if is_upcoming else None), 2)
    status = event.get("status") if event.get("status") in _STATUSES else "planned"
    return Mention(
        action="plan", title=title, when=schedule, firm=True, deadline=bool(event.get("deadline")),
        importance=event_importance, people=(turn.speaker,),
        event={"uid": str(event.get("uid") or ""), "status": status},
    )  # fmt: skip


def parse_plan(text: str, when: str | None, now: datetime) -> tuple[str, Schedule, bool]:
    """Return a plan's title, schedule and deadline flag. If `when` is None, extract the date from `text`."""
    text = " ".join(text.split())
    if when is not None:
        period, title = parse_period(when, now, prefer="future"), text.removesuffix(" due")
        normalized_text = f"{text} {masked(when, now).plain}".lower()
    else:
        clause = masked(text.replace("§", ""), now)
        if not (dates := coming_dates(clause, now) or list(clause.dates)):
            raise UsageError(f'"{text}" contains no date. Add a date, such as "tomorrow at 3" or "on 14 March".')
        period, title, normalized_text = dates[0], without_dates(clause.text), clause.plain
    if not title:
        raise UsageError(f'"{text}" contains no title. Give a title and a date, such as "Dentist tomorrow at 3".')
    is_deadline = cues.has("deadline", normalized_text) and not period.ends
    schedule = make_schedule(period, now, deadline=is_deadline)
    if period.dated:
        return title, daytime(schedule, text), is_deadline
    # "At 8" without a date resolves to the next 8:00 or 20:00, unless the plan's kind implies a.m. or p.m.
    schedule = daytime(replace(schedule, day=now.date(), clock=period.clock), text)
    return (
        title,
        schedule.move_to_day(now.date() + timedelta(days=1)) if schedule.start < now else schedule,
        is_deadline,
    )


def parse_move(schedule: Schedule, date_text: str, now: datetime, *, deadline: bool) -> Schedule:
    """Return `schedule` moved by `date_text`, which is a date or an offset such as "an hour later"."""
    normalized_text = date_text.lower().strip()
    if re.search(_RELATIVE_SHIFT_PATTERN, normalized_text) and (duration := find_duration(normalized_text)):
        count, unit = duration
        shifted_schedule = reschedule(
            schedule, Schedule(), now.date(), shift=(-count if cues.has("earlier", normalized_text) else count, unit)
        )
        if shifted_schedule == schedule:
            raise UsageError(
                f'This plan cannot be moved "{date_text}". Give its new day or time, such as "Friday 3pm".'
            )
        return shifted_schedule
    period = parse_period(re.sub(r"^(?:to )?(\d\d?)$", r"at \1", date_text.strip()), now, prefer="future")
    # In a command argument, "Friday" is relative to `now`, not to the plan's current date.
    return reschedule(schedule, replace(make_schedule(period, now, deadline=deadline), cycle=""), now.date())


def parse_skip(schedule: Schedule, on: str | None, now: datetime) -> Schedule:
    """Return the repeating `schedule` without its occurrences in the period `on`, or by default its next one."""
    if on is None:
        skipped_occurrences = schedule.list_occurrences(now.date(), date.max, 1)
    else:
        period = parse_period(on, now, prefer="future")
        skipped_occurrences = schedule.list_occurrences(period.start.date(), (period.end - timedelta(seconds=1)).date())
    if not skipped_occurrences:
        raise UsageError(
            f'The plan has no occurrence on "{on or "a future day"}". Run `mem agenda --until DATE` to list them.'
        )
    return schedule.skip_occurrences(skipped_occurrences)
