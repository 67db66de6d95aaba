"""The stored time fields and the calendar UID of a plan. It depends on no language rule."""

from datetime import timedelta
from typing import Any

from memcli.text.dates.schedule import Schedule

# The time after its end during which a plan can be moved or finished, and a deadline is listed as overdue.
GRACE_PERIOD = timedelta(days=30)
_MAX_TIMESTAMP = 2**40


def format_calendar_uid(uid: str) -> str:
    """Return the iCalendar UID of the plan whose portable id is `uid`."""
    return f"{uid}@memcli"


def compute_expiry_timestamp(schedule: Schedule) -> int:
    return _MAX_TIMESTAMP if schedule.repeat else int((schedule.end + GRACE_PERIOD).timestamp())


def build_time_fields(schedule: Schedule) -> dict[str, Any]:
    """Return the stored fields of a plan that are derived from `schedule`."""
    end = (
        schedule.end.isoformat() if schedule.clock and schedule.minutes else schedule.last and schedule.last.isoformat()
    )
    return {
        "when": schedule.to_data(),
        "start": (schedule.start if schedule.clock else schedule.start.date()).isoformat(),
        "end": end,
        "repeat": schedule.repeat or None,
        "vague": schedule.vague,
        "ends": compute_expiry_timestamp(schedule),
    }
