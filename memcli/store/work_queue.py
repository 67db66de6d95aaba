"""The work queue: changed inputs, and each pass's pending and backfill units.

Writers record changes in `input_changes`. The runner dispatches them to the passes that declare those inputs.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.rows import TURN_INDEX_BITS

LOCAL_METHOD = "local"

_MERGE_PENDING = """on conflict do update
    set sequence_number = max(coalesce(sequence_number, 0), excluded.sequence_number),
    pending_since = min(coalesce(pending_since, excluded.pending_since), excluded.pending_since)"""


class InputType(StrEnum):
    """What changed. A change's key is a session id, except for `USER_NAMES`, which applies to every session."""

    SESSION = "session"
    EMBEDDING = "embedding"
    USE = "use"
    USER_NAMES = "user_names"
    CORRECTION = "correction"
    """A user's edit of a derived memory that cites the session."""


def get_sequence_number(store: Store) -> int:
    """Return the sequence number, which increases whenever a change is recorded or a unit is enqueued or saved."""
    return store.get_counter("tick")


def record_changes(store: Store, input_type: InputType, keys: Iterable[int]) -> None:
    """Record that the inputs of `input_type` with these `keys` changed."""
    if unique_keys := sorted(set(keys)):
        sequence_number = store.increment_counter("tick")
        sql = """insert into input_changes values (?1, ?2, ?3, ?3) on conflict do update
            set sequence = ?3, pending_since = coalesce(pending_since, ?3)"""
        store.execute_many(sql, [(input_type.value, key, sequence_number) for key in unique_keys])


def record_session_changes(store: Store, session_ids: Iterable[int]) -> None:
    """Record that turns of the sessions with `session_ids` were added, edited or removed."""
    record_changes(store, InputType.SESSION, session_ids)


def record_uses(store: Store, target_uids: Iterable[str]) -> None:
    """Record that uses of the turns with `target_uids` were added or removed."""
    sql = f"select address >> {TURN_INDEX_BITS} from turns where uid in {PARAMETER_LIST}"
    record_changes(store, InputType.USE, store.fetch_column(sql, (encode_json_array(target_uids),)))


def record_user_names_change(store: Store) -> None:
    """Record that the set of speakers who are the user changed."""
    record_changes(store, InputType.USER_NAMES, [0])


def has_undispatched_changes(store: Store, after: int) -> bool:
    """Return whether a change with a sequence number above `after` awaits `dispatch_changes`."""
    return bool(store.fetch_value("select 1 from input_changes where pending_since and sequence > ? limit 1", (after,)))


def dispatch_changes(store: Store, subscriptions: Iterable[tuple[str, InputType]], after: int) -> None:
    """Enqueue a session unit for each (pass name, input type) and each change with a sequence number above `after`."""
    changes_sql = "(select * from input_changes where pending_since and sequence > ?3 and +input_type = ?2) as change"
    for pass_name, input_type in subscriptions:
        session_column, tables, condition = "change.key", changes_sql, "true"
        if input_type is InputType.USER_NAMES:
            session_column, tables = "sessions.id", f"{changes_sql} cross join sessions"
        elif input_type is InputType.EMBEDDING:
            # New vectors improve the local method only, so they do not invalidate a language model's work.
            condition = f"""exists (select 1 from work_queue where pass = ?1 and unit = cast(change.key as text)
                and (method = '{LOCAL_METHOD}' or sequence_number is not null))"""
        sql = f"""insert into work_queue (pass, unit, sequence_number, pending_since)
            select ?1, {session_column}, change.sequence, change.pending_since from {tables} where {condition}"""
        store.execute_sql(f"{sql} {_MERGE_PENDING}", (pass_name, input_type.value, after))
    store.execute_sql("update input_changes set pending_since = null where pending_since and sequence > ?", (after,))


def enqueue_units(store: Store, units: Iterable[tuple[str, str]]) -> None:
    """Enqueue each (pass name, unit) as pending."""
    if units := list(units):
        sequence_number = store.increment_counter("tick")
        sql = f"""insert into work_queue (pass, unit, sequence_number, pending_since)
            values (?1, ?2, ?3, ?3) {_MERGE_PENDING}"""
        store.execute_many(sql, [(pass_name, unit, sequence_number) for pass_name, unit in units])


def list_pending_units(store: Store, pass_name: str, *, after: int = 0, before: int | None = None) -> list[str]:
    """Return the units enqueued after sequence number `after`, numeric ones in order and only those below `before`."""
    sql = """select unit from work_queue indexed by work_pending
        where pass = ?1 and sequence_number > ?2 and (?3 is null or unit + 0 < ?3)"""
    return store.fetch_column(f"{sql} order by length(unit), unit", (pass_name, after, before))


def list_completed_units(store: Store, pass_name: str, method: str | None = None) -> list[str]:
    """Return the units that are not pending: all of them, or those processed by `method`."""
    sql = "select unit from work_queue where pass = ? and sequence_number is null and (? is null or method = ?)"
    return store.fetch_column(f"{sql} order by length(unit), unit", (pass_name, method, method))


def get_unit_states(store: Store, pass_name: str, units: Iterable[str]) -> dict[str, tuple[int | None, str | None]]:
    """Return each known unit's pending sequence number (or None) and method."""
    sql = f"select unit, sequence_number, method from work_queue where pass = ? and unit in {PARAMETER_LIST}"
    return {
        unit: (sequence_number, method)
        for unit, sequence_number, method in store.fetch_rows(sql, (pass_name, encode_json_array(units)))
    }


def complete_units(store: Store, pass_name: str, units: Iterable[str], method: str | None) -> None:
    """Remove `units` from the pending and backfill queues, and record the `method` that processed them."""
    sequence_number = store.increment_counter("tick")
    sql = "insert or replace into work_queue (pass, unit, method, saved) values (?, ?, ?, ?)"
    store.execute_many(sql, [(pass_name, unit, method, sequence_number) for unit in units])


def record_save(store: Store, pass_name: str, units: Iterable[str]) -> None:
    """Record that the memories of `units` were rewritten, which invalidates results that are still being computed."""
    sql = f"update work_queue set saved = ? where pass = ? and unit in {PARAMETER_LIST}"
    store.execute_sql(sql, (store.increment_counter("tick"), pass_name, encode_json_array(units)))


def list_invalidated_units(store: Store, pass_name: str, units: Iterable[str], after: int) -> list[str]:
    """Return those of `units` that were enqueued or saved after sequence number `after`."""
    sql = f"""select unit from work_queue
        where pass = ? and unit in {PARAMETER_LIST} and (+sequence_number > ? or saved > ?)"""
    return store.fetch_column(sql, (pass_name, encode_json_array(units), after, after))


def list_unchanged_turns(store: Store, turn_ids: Iterable[int], after: int) -> list[int]:
    """Return those of `turn_ids` that still exist and whose session has not changed since `after`."""
    sql = f"""select id from turns where id in {PARAMETER_LIST} and not exists (select 1 from input_changes
        where input_type in (?, ?) and key = address >> {TURN_INDEX_BITS} and sequence > ?)"""
    return store.fetch_column(
        sql, (encode_json_array(turn_ids), InputType.SESSION.value, InputType.CORRECTION.value, after)
    )


def list_enqueued_sessions(store: Store, pass_names: Sequence[str], after: int) -> dict[int, bool]:
    """Return the sessions enqueued for `pass_names` since `after`, and whether each has an older backlog.

    A session has none only if its turns changed after `after` and it was not pending before.
    """
    sql = f"""select unit + 0, min(pending_since) <= ?1 or not exists
        (select 1 from input_changes where input_type = ?2 and key = unit + 0 and sequence > ?1)
        from work_queue indexed by work_pending where pass in {PARAMETER_LIST} and sequence_number > ?1 group by unit"""
    rows = store.fetch_rows(sql, (after, InputType.SESSION.value, encode_json_array(pass_names)))
    return {session_id: bool(has_backlog) for session_id, has_backlog in rows}


def list_unembedded_turns(store: Store, index_id: int | None, session_id: int) -> dict[int, int]:
    """Return the size in bytes, by address, of a session's turns that the index lacks. With no index, of all turns."""
    sql = f"""select address, size from turns
        where address >= ?1 << {TURN_INDEX_BITS} and address < (?1 + 1) << {TURN_INDEX_BITS}
        and (?2 is null or exists (select 1 from unembedded where encoder_id = ?2 and address = turns.address))"""
    return dict(store.fetch_rows(sql, (session_id, index_id)))


def list_queued_passages(store: Store, index_id: int, addresses: Iterable[int], limit: int) -> list[tuple[int, int]]:
    """Return the address and next passage of up to `limit` turns in `addresses` that the index lacks."""
    sql = f"select address, next_passage from unembedded where encoder_id = ? and address in {PARAMETER_LIST} limit ?"
    return store.fetch_rows(sql, (index_id, encode_json_array(addresses), limit))


def count_pending_units(store: Store, pass_name: str, input_types: Iterable[InputType]) -> int:
    """Return the number of a pass's pending units, including those that undispatched changes will enqueue."""
    sql = f"""select count(*) from (select unit from work_queue indexed by work_pending
        where pass = ? and sequence_number is not null
        union select cast(key as text) from input_changes where pending_since and +input_type in {PARAMETER_LIST})"""
    return int(store.fetch_value(sql, (pass_name, encode_json_array(input_types))))


def get_pass_versions(store: Store) -> dict[str, int]:
    """Return the version of each pass that this journal's backfill queue is up to date with."""
    return dict(store.fetch_rows("select name, version from pass_versions"))


def enqueue_backfill(store: Store, pass_name: str, version: int, *, include_sessions: bool) -> None:
    """Record a pass's new `version` and enqueue all its units for backfill, with their timestamps as priorities.

    With `include_sessions`, the units are the journal's sessions, whether or not the pass has processed them.
    """
    store.execute_sql("insert or replace into pass_versions values (?, ?)", (pass_name, version))
    if include_sessions:
        sql = """insert into work_queue (pass, unit, backfill_priority) select ?, id, last_at from sessions where true
            on conflict do update set backfill_priority = excluded.backfill_priority"""
    else:
        sql = """update work_queue set backfill_priority = coalesce(
            (select max(+at) from memories where producer = work_queue.pass and unit = work_queue.unit), 0)
            where pass = ?"""
    store.execute_sql(sql, (pass_name,))


def list_backfill_units(store: Store, pass_name: str, limit: int = -1) -> list[str]:
    """Return up to `limit` units of a pass's backfill queue that are not also pending, newest first."""
    sql = """select unit from work_queue indexed by work_backfill where pass = ? and backfill_priority is not null
        and sequence_number is null order by backfill_priority desc, unit desc limit ?"""
    return store.fetch_column(sql, (pass_name, limit))


def count_backfill_units(store: Store, pass_name: str, version: int, *, include_sessions: bool) -> int:
    """Return the length that a pass's backfill queue has, or will have once `version` is recorded."""
    if get_pass_versions(store).get(pass_name, 0) >= version:
        sql = (
            "select count(*) from work_queue indexed by work_backfill where pass = ? and backfill_priority is not null"
        )
    elif include_sessions:
        return int(store.fetch_value("select count(*) from sessions"))
    else:
        sql = "select count(*) from work_queue where pass = ?"
    return int(store.fetch_value(sql, (pass_name,)))
