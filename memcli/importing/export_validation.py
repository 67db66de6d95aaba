"""Type checks of an export's records. Each function raises `ValueError` for a malformed record."""

from datetime import datetime
from typing import Any

from memcli.store import edits, settings
from memcli.store.labels import Label

Record = dict[str, Any]

OPTIONAL_TEXT = (str, type(None))
_FIELD_TYPES: dict[str, type] = {
    "text": str, "tags": list, "private": bool, "forgotten": bool, "pinned": bool, "reference": bool,
}  # fmt: skip


def get_field(record: Record, name: str, expected_type: type | tuple[type, ...], default: Any = None) -> Any:
    """Return `record[name]`, or `default` if it is missing. The result must have `expected_type`."""
    value = record.get(name, default)
    if not isinstance(value, expected_type):
        raise ValueError(f"field {name!r} is missing or has the wrong type")
    return value


def parse_strings(values: Any) -> list[str]:
    """Return `values`, which must be a list of strings."""
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError("expected a list of strings")
    return values


def parse_time(text: Any) -> datetime:
    """Parse an ISO 8601 timestamp. One without an offset is local."""
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.astimezone()


def check_value(name: str, value: Any, *, is_turn: bool) -> None:
    """Reject a value that would give the field `name` of a turn or derived memory the wrong type."""
    if value is None and (not is_turn or name == "details"):
        return
    if is_turn and name not in edits.TURN_FIELDS:
        raise ValueError(f"a turn has no field {name!r}")
    if name == "time" and is_turn:
        parse_time(value["time"])
        get_field(value, "guessed", bool)
    elif name == "time":
        parse_time(value)
    elif name == "tags":
        parse_strings(value)
    elif not isinstance(value, _FIELD_TYPES.get(name, dict if is_turn else object)):
        raise ValueError(f"the value of field {name!r} has the wrong type")


def parse_label(record: Record, conversation_uid: int) -> Label:
    """Return a `label` record as the label of `conversation_uid`."""
    marks, cleared_marks = (frozenset(parse_strings(record.get(name))) for name in ("marks", "cleared"))
    return Label(conversation_uid, get_field(record, "cause", str), get_field(record, "at", int), marks, cleared_marks)


def parse_setting_change(key: str, record: Any) -> settings.SettingChange:
    """Return one item of the `changes` of a `setting` record."""
    if not isinstance(record, dict):
        raise ValueError("field 'changes' must contain only objects")
    is_addition = get_field(record, "is_addition", bool) and key == "me"
    value = get_field(record, "value", list if is_addition else (settings.MERGED_SETTINGS[key], type(None)))
    if value and key == "ranking.adjustment":
        value = {name: float(delta) for name, delta in value.items()}
    elif value and key == "me":
        parse_strings(value)
    uid, timestamp = get_field(record, "uid", str), get_field(record, "at", int)
    return settings.SettingChange(uid, value, timestamp, is_addition, get_field(record, "is_undone", bool))
