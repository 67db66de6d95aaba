"""Formats a plan's schedule for display."""

import calendar

from memcli.text.dates.fragments import WEEKDAY_CODES
from memcli.text.dates.schedule import Schedule

_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}


def format_schedule(schedule: Schedule, *, exceptions: bool = False) -> str:
    """Format `schedule`, as in "Fri 2025-03-07 15:00-16:30, every Friday". `exceptions` appends the skipped dates."""
    text = f"{schedule.start:%a %Y-%m-%d}" + (f" {schedule.start:%H:%M}" if schedule.clock else "")
    if schedule.clock and schedule.minutes:
        text += (
            f"-{schedule.end:%H:%M}" if schedule.end.date() == schedule.day else f" to {schedule.end:%a %Y-%m-%d %H:%M}"
        )
    elif schedule.last and schedule.last != schedule.day:
        text = f"{'Some time from ' if schedule.vague else ''}{text} to {schedule.last:%a %Y-%m-%d}"
    text += f", {format_recurrence(schedule.repeat)}" if schedule.repeat else ""
    return f"{text}, except {', '.join(map(str, schedule.skipped))}" if exceptions and schedule.skipped else text


def format_recurrence(rule: str) -> str:
    """Format the frequency, interval and weekdays of the iCalendar `rule`, as in "every 2 weeks on Tuesday"."""
    parts = dict(part.partition("=")[::2] for part in rule.split(";"))
    unit, interval = _UNITS.get(parts.get("FREQ", ""), "so often"), parts.get("INTERVAL", "1")
    codes = parts.get("BYDAY", "").split(",")
    days = ", ".join(calendar.day_name[weekday] for weekday, code in enumerate(WEEKDAY_CODES) if code in codes)
    days = "weekday" if set(codes) == set(WEEKDAY_CODES[:5]) else days
    if interval == "1":
        return f"every {days if days and unit in ('day', 'week') else unit}"
    return f"every {interval} {unit}s" + (f" on {days}" if days and unit == "week" else "")
