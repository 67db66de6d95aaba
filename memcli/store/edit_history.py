"""Queries that distinguish the user's edits of a turn from those of an import."""

from collections.abc import Callable
from typing import Any

from memcli.store import edits
from memcli.store.connection import Store
from memcli.store.operations import CORRECTION


def _list_changes(store: Store, turn_uid: str, field: str) -> list[tuple[Any, Any, str | None]]:
    """Return the (value before, value, operation kind) of each active edit of `field`, oldest first."""
    sql = "select kind from edits join operations on operations.id = edits.operation_id where edits.uid = ?"
    active_edits = edits.list_active_edits(store, turn_uid, field)
    return [(edit.before, edit.value, store.fetch_value(sql, (edit.uid,))) for edit in active_edits]


def is_removed_by_user(store: Store, turn_uid: str, field: str, is_present: Callable[[Any], bool] = bool) -> bool:
    """Return whether the user removed a flag or tag that an import had set. Undone edits are ignored.

    `is_present` returns whether a value of `field` has the flag or tag.
    """
    is_imported, is_removed = True, False
    for old_value, value, kind in _list_changes(store, turn_uid, field):
        if is_present(value) and not is_present(old_value):
            is_imported, is_removed = is_removed or kind != CORRECTION, False
        elif is_present(old_value) and not is_present(value):
            is_removed = is_imported
    return is_removed


def is_set_by_user(store: Store, turn_uid: str, field: str) -> bool:
    """Return whether the last edit of `field` that is not undone is a correction made in this journal."""
    return any(kind == CORRECTION for _, _, kind in _list_changes(store, turn_uid, field)[-1:])
