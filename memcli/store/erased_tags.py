"""Tombstones for tags erased from a remaining turn, which prevent an import or merge from adding them again."""

from collections.abc import Iterable

from memcli.store import tombstones
from memcli.store.connection import Store
from memcli.text.digests import compute_hex_digest
from memcli.text.tags import normalize_tag


def insert_tag_tombstones(store: Store, turn_uid: str, tags: Iterable[str], timestamp: int) -> None:
    """Record that `tags` were erased from the turn `turn_uid`. `timestamp` is in Unix seconds."""
    sql = "insert or ignore into tombstones (uid, at, confirmed, operation_id) values (?, ?, 1, null)"
    store.execute_many(sql, [(_compute_tag_uid(turn_uid, tag), timestamp) for tag in tags])


def drop_erased_tags(store: Store, turn_uid: str, tags: Iterable[str]) -> list[str]:
    """Return `tags` without those that were erased from the turn `turn_uid`."""
    return [tag for tag in tags if not tombstones.has_confirmed_tombstone(store, _compute_tag_uid(turn_uid, tag))]


def _compute_tag_uid(turn_uid: str, tag: str) -> str:
    return compute_hex_digest("tag", turn_uid, normalize_tag(tag))
