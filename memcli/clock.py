"""The default clock."""

import os
from datetime import datetime

from memcli.errors import UsageError


def read_system_clock() -> datetime:
    """Return the time in `MEM_NOW` if it is set, else the local time."""
    time_override = os.environ.get("MEM_NOW")
    try:
        now = datetime.fromisoformat(time_override) if time_override else datetime.now()
        return now if now.tzinfo else now.astimezone()
    except ValueError as error:
        raise UsageError(f"MEM_NOW is {time_override!r}. Set it to an ISO time such as 2025-03-14T09:00.") from error
