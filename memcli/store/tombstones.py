"""Tombstones: the uids of erased turns and edits. One is unconfirmed while its turn is still in this journal."""

from collections.abc import Iterable

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array


def has_confirmed_tombstone(store: Store, uid: str) -> bool:
    """Return whether the turn or edit with `uid` has a confirmed tombstone."""
    return bool(store.fetch_value("select 1 from tombstones where uid = ? and confirmed", (uid,)))


def filter_erased_uids(store: Store, uids: Iterable[str]) -> list[str]:
    """Return those of `uids` that were erased, in this journal or in a merged one."""
    return store.fetch_column(f"select uid from tombstones where uid in {PARAMETER_LIST}", (encode_json_array(uids),))


def insert_tombstone(store: Store, uid: str, at: int, operation_id: int, *, confirmed: bool) -> bool:
    """Insert another journal's tombstone, and return False if it is a duplicate."""
    return bool(
        store.execute_sql("insert or ignore into tombstones values (?, ?, ?, ?)", (uid, at, confirmed, operation_id))
    )


def list_tombstones(store: Store) -> list[tuple[str, int]]:
    """Return the uid and time of every tombstone, confirmed or not."""
    return store.fetch_rows("select uid, at from tombstones order by at, uid")


def list_affected_fields(store: Store, uids: Iterable[str]) -> list[tuple[str, str]]:
    """Return each (target, field) whose resolved value depends on whether one of `uids` has a tombstone."""
    sql = f"""select uid, 'forgotten' from turns where uid in {PARAMETER_LIST}
        union select target, field from edits where target not in (select uid from turns)
        and (uid in {PARAMETER_LIST}
        or exists (select 1 from json_each(seen) as seen_uid where seen_uid.value in {PARAMETER_LIST}))"""
    uid_list = list(uids)
    return store.fetch_rows(sql, [encode_json_array(uid_list)] * 3) if uid_list else []


def list_turns_awaiting_erasure(store: Store) -> list[str]:
    """Return the short ids of the turns that another journal erased, which are hidden until the user confirms."""
    sql = "select id from tombstones cross join turns using (uid) where not confirmed and forgotten order by id"
    return [f"t{turn_id}" for turn_id in store.fetch_column(sql)]
