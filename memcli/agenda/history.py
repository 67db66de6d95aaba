"""The change history of a plan, from extracted statements and manual edits."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from memcli.store.edits import Edit
from memcli.store.rows import MemoryRow, decode_timestamp
from memcli.text.dates.formatting import format_schedule
from memcli.text.dates.schedule import Schedule

# These fields are derived from `when`, so their edits are omitted from the history.
_DERIVED_FIELDS = ("start", "end", "ends", "repeat", "vague")


class _FieldUpdate(NamedTuple):
    time: datetime
    field: str
    value: Any
    is_manual: bool


def list_plan_changes(plan: MemoryRow, edits: Iterable[Edit], now: datetime) -> list[tuple[datetime, str, Any, Any]]:
    """Return the changes of `plan`, oldest first, as (time, field, old value, new value)."""
    updates = [
        _FieldUpdate(datetime.fromisoformat(update["time"]), field_name, update[field_name], is_manual=False)
        for update in plan.data["history"]
        for field_name in ("when", "status")
    ]
    updates += [
        _FieldUpdate(
            decode_timestamp(edit.at // 1_000_000).astimezone(now.tzinfo), edit.field, edit.value, is_manual=True
        )
        for edit in edits
        if edit.field not in _DERIVED_FIELDS
    ]
    current_values: dict[str, Any] = {}
    extracted_values: dict[str, Any] = {}
    changes = []
    for time, field_name, value, is_manual in sorted(updates, key=lambda update: update.time):
        if not is_manual:
            if extracted_values.get(field_name) == value:
                continue
            extracted_values[field_name] = value
        value = extracted_values.get(field_name) if value is None else value  # None marks an undone edit.
        value = format_schedule(Schedule.from_data(value), exceptions=True) if field_name == "when" and value else value
        if value != current_values.get(field_name) and (
            field_name in current_values or field_name not in extracted_values
        ):
            changes.append(
                (time, field_name, current_values.get(field_name) if field_name != "status" else None, value)
            )
        current_values[field_name] = value
    return changes
