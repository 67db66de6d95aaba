"""Summary periods. Their names are the `summarize` pass's unit keys: `2025-03-14`, `2025-W11`, `2025-03`, `all`."""

import re
from dataclasses import dataclass
from datetime import date, datetime

ALL = "all"
CONVERSATION = "conversation"
_SECONDS_PER_DAY = 86400
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Period:
    """A `day`, `week` or `month`: the half-open range from `start` to `end`, in wall-clock seconds."""

    name: str
    level: str
    start: int
    end: int


ALL_TIME = Period(ALL, ALL, -(1 << 40), 1 << 40)


def to_wall_clock_seconds(time: date) -> int:
    """Return `time` in seconds since 1970, ignoring its UTC offset, so that a turn is grouped by its local date."""
    seconds_since_midnight = time.hour * 3600 + time.minute * 60 + time.second if isinstance(time, datetime) else 0
    return (time.toordinal() - _EPOCH_ORDINAL) * _SECONDS_PER_DAY + seconds_since_midnight


def format_conversation_unit(conversation_id: int) -> str:
    return f"{CONVERSATION}:{conversation_id}"


def get_day_period(day: date) -> Period:
    return Period(day.isoformat(), "day", to_wall_clock_seconds(day), to_wall_clock_seconds(day) + _SECONDS_PER_DAY)


def get_week_period(day: date) -> Period:
    year, week, weekday = day.isocalendar()
    start = to_wall_clock_seconds(day) - (weekday - 1) * _SECONDS_PER_DAY
    return Period(f"{year:04}-W{week:02}", "week", start, start + 7 * _SECONDS_PER_DAY)


def get_month_period(day: date) -> Period:
    start = to_wall_clock_seconds(day.replace(day=1))
    day_count = 31 if day.month == 12 else (day.replace(month=day.month + 1, day=1) - day.replace(day=1)).days
    return Period(day.isoformat()[:7], "month", start, start + day_count * _SECONDS_PER_DAY)


def parse_period_name(name: str) -> Period | None:
    """Return the period that `name` identifies, or None if `name` is not a valid day, week or month."""
    try:
        if re.fullmatch(r"\d{4}-W\d\d", name):
            return get_week_period(date.fromisoformat(name))
        if re.fullmatch(r"\d{4}-\d\d", name):
            return get_month_period(date.fromisoformat(f"{name}-01"))
        return get_day_period(date.fromisoformat(name)) if re.fullmatch(r"\d{4}-\d\d-\d\d", name) else None
    except ValueError:
        return None
