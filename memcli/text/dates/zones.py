"""Recovers daylight-saving rules for stored timestamps, which have only a UTC offset."""

import os
import time
from datetime import datetime, timezone, tzinfo
from functools import cache


def attach_local_zone(timestamp: datetime) -> datetime:
    """Return `timestamp` in the system time zone if that has the same UTC offset at that time, or else unchanged."""
    if (
        not time.daylight
        or not isinstance(timestamp.tzinfo, timezone)
        or not (zone := _load_local_zone(os.environ.get("TZ")))
    ):
        return timestamp
    local_timestamp = timestamp.astimezone(zone)
    return local_timestamp if local_timestamp.utcoffset() == timestamp.utcoffset() else timestamp


@cache
def _load_local_zone(tz_variable: str | None) -> tzinfo | None:
    import tzlocal

    try:
        zone = tzlocal.reload_localzone()
    except LookupError, ValueError:  # TZ may contain a POSIX rule, which has no zone name.
        return None
    return zone if getattr(zone, "key", None) not in (None, "local") else None
