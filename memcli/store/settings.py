"""The journal's settings, as JSON values. Those that `mem config` offers are declared in `memcli.settings`.

The value of a setting in `MERGED_SETTINGS` is resolved from a change log. A merge stores the union of two logs.
"""

import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from memcli.store import work_queue
from memcli.store.connection import Store

# The type of each setting that exports include. Models are excluded: an imported file must not choose a model provider.
MERGED_SETTINGS: dict[str, type] = {
    "me": list, "forgetting": bool, "ranking.learning": bool, "ranking.adjustment": dict, "segment.guidelines": str,
}  # fmt: skip


@dataclass(frozen=True)
class SettingChange:
    """An assignment of `value`, or with `is_addition` the items to append to a list. `at` is in microseconds."""

    uid: str
    value: Any
    at: int
    is_addition: bool = False
    is_undone: bool = False


def get_setting(store: Store, key: str, default: Any = None) -> Any:
    value_json = store.fetch_value("select value from settings where key = ?", (key,))
    return default if value_json is None else json.loads(value_json)


def set_setting(store: Store, key: str, value: Any, now: datetime | None = None) -> None:
    """Set `key` to `value`, or delete it if `value` is None. `now`, the change's timestamp, defaults to system time."""
    with store.begin_write():
        if key in MERGED_SETTINGS:
            change = SettingChange(os.urandom(10).hex(), value, _get_next_timestamp(store, key, now))
            # An assignment is not undoable, so earlier changes can never take effect again.
            store.execute_sql("delete from setting_changes where key = ?", (key,))
            _insert_change(store, key, change, None)
        _store_value(store, key, value)


def _store_value(store: Store, key: str, value: Any) -> None:
    if value == get_setting(store, key):
        return
    store.execute_sql("delete from settings where key = ?", (key,))
    if value is not None:
        store.insert_row("settings", key=key, value=json.dumps(value, ensure_ascii=False))
    if key == "me":
        work_queue.record_user_names_change(store)


def get_user_names(store: Store) -> list[str]:
    """Return the speaker names that `--me` assigned to the user. The speaker `user` is always the user."""
    return list(get_setting(store, "me", []))


def set_user_names(store: Store, names: list[str], now: datetime | None = None) -> None:
    """Replace the user's speaker names, which decide whose facts and plans are the user's."""
    set_setting(store, "me", names or None, now)


def add_user_names(
    store: Store, names: list[str], now: datetime | None = None, operation_id: int | None = None
) -> bool:
    """Add speaker names of the user as part of an operation, and return whether any was new."""
    with store.begin_write():
        new_names = [name for name in names if name not in get_user_names(store)]
        if new_names:
            at = _get_next_timestamp(store, "me", now)
            _insert_change(store, "me", SettingChange(os.urandom(10).hex(), new_names, at, True), operation_id)
            _resolve_setting(store, "me")
    return bool(new_names)


def list_changes(store: Store, key: str) -> list[SettingChange]:
    """Return the changes of a setting, oldest first."""
    sql = """select uid, value, at, is_addition, undone_by is not null from setting_changes
        where key = ? order by at, uid"""
    return [
        SettingChange(uid, json.loads(value), at, bool(is_addition), bool(is_undone))
        for uid, value, at, is_addition, is_undone in store.fetch_rows(sql, (key,))
    ]


def merge_changes(store: Store, key: str, changes: list[SettingChange], operation_id: int) -> bool:
    """Add another journal's `changes` that are newer than the last local assignment. Return whether any was new."""
    sql = "select at, uid from setting_changes where key = ? and operation_id is null and not is_addition"
    last_assignment = max(map(tuple, store.fetch_rows(sql, (key,))), default=(-1, ""))
    change_count = 0
    for change in changes:
        if (change.at, change.uid) > last_assignment:
            change_count += _insert_change(store, key, change, operation_id, is_merged=True)
        if change.is_undone:
            sql = "update setting_changes set undone_by = ? where uid = ? and undone_by is null"
            change_count += store.execute_sql(sql, (operation_id, change.uid))
    _resolve_setting(store, key)
    return bool(change_count)


def revert_operation(store: Store, operation_id: int) -> None:
    """Delete the changes that an operation merged, and mark those that it made as undone."""
    sql = "select distinct key from setting_changes where ? in (operation_id, undone_by)"
    keys = store.fetch_column(sql, (operation_id,))
    store.execute_sql("update setting_changes set undone_by = null where undone_by = ?", (operation_id,))
    store.execute_sql("delete from setting_changes where operation_id = ? and merged", (operation_id,))
    store.execute_sql("update setting_changes set undone_by = operation_id where operation_id = ?", (operation_id,))
    for key in keys:
        _resolve_setting(store, key)


def _get_next_timestamp(store: Store, key: str, now: datetime | None) -> int:
    last_timestamp = store.fetch_value("select max(at) from setting_changes where key = ?", (key,)) or 0
    return max(round((now or datetime.now(UTC)).timestamp() * 1_000_000), last_timestamp + 1)


def _insert_change(
    store: Store, key: str, change: SettingChange, operation_id: int | None, *, is_merged: bool = False
) -> int:
    value = json.dumps(change.value, ensure_ascii=False)
    row = (change.uid, key, value, change.at, change.is_addition, operation_id, is_merged)
    return store.execute_sql("insert or ignore into setting_changes values (?, ?, ?, ?, ?, ?, ?, null)", row)


def _resolve_setting(store: Store, key: str) -> None:
    value: Any = None
    for change in list_changes(store, key):
        if not change.is_undone:
            value = list(dict.fromkeys([*(value or ()), *change.value])) if change.is_addition else change.value
    _store_value(store, key, value)
