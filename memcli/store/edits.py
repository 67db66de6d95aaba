"""The edit log: the user's corrections, revisions from imports, and undo records.

A field's stored value is a cache of what `refresh_fields` resolves from its original value and its active edits.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from memcli.store import labels, memory_writes, provenance, replies, resolution, tombstones, turns, vectors
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.resolution import Edit as Edit
from memcli.store.rows import MemoryRow, TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_hex_digest

TURN_FIELDS = ("text", "time", "tags", "private", "forgotten", "pinned", "reference", "details")
FLAG_FIELDS = ("private", "forgotten", "pinned")

# The `reverts` of a row that holds a derived memory's resolved value, where the latest edit does not.
# Queries on derived memories read the latest row of each field. Such a row is neither history nor exported.
_RESOLVED = ""
_SELECT = "select uid, target, field, value, before, at, seen, reverts from edits where reverts is not ''"


def to_microseconds(time: datetime) -> int:
    return round(time.timestamp() * 1_000_000)


def generate_uid() -> str:
    return os.urandom(10).hex()


def _parse_edits(rows: Iterable[Any]) -> Iterator[Edit]:
    for uid, target, field, value, old_value, at, observed_json, reverts in rows:
        yield Edit(uid, target, field, json.loads(value), json.loads(old_value), at, json.loads(observed_json), reverts)


def list_target_edits(store: Store, uid: str) -> list[Edit]:
    """Return a memory's edits and undo records, oldest first."""
    return list(_parse_edits(store.fetch_rows(f"{_SELECT} and target = ? order by at, uid", (uid,))))


def stream_edits(store: Store) -> Iterator[Edit]:
    """Yield all edits and undo records, oldest first."""
    return _parse_edits(store.stream_rows(f"{_SELECT} order by at, uid"))


def list_active_edits(store: Store, target: str, field: str) -> list[Edit]:
    """Return the edits of a field that are not undone, oldest first."""
    rows = store.fetch_rows(f"{_SELECT} and target = ? and field = ? order by at, uid", (target, field))
    return resolution.filter_active_edits(list(_parse_edits(rows)))


def list_local_edit_texts(store: Store, turn_uid: str) -> list[str]:
    """Return the texts that edits made in this journal assigned to a turn, oldest first."""
    sql = "select value ->> '$' from edits where target = ? and field = 'text' and reverts is null and not merged"
    return store.fetch_column(f"{sql} order by at, uid", (turn_uid,))


def list_edited_memories(store: Store, turn_uids: Iterable[str]) -> set[str]:
    """Return the uids of the derived memories that have an edit and cite one of `turn_uids`."""
    sql = f"""select ids.uid from ids where uid in (select target from edits) and exists (
        select 1 from sources cross join turns on turns.id = turn_id
        where serial = ids.serial and turns.uid in {PARAMETER_LIST})"""
    return set(store.fetch_column(sql, (encode_json_array(turn_uids),)))


def get_latest_edit(store: Store, target: str, field: str) -> Edit | None:
    """Return the latest edit of a field that is not undone."""
    return next(reversed(list_active_edits(store, target, field)), None)


def change_memory(store: Store, memory: TurnRow | MemoryRow, now: datetime, operation_id: int, **values: Any) -> bool:
    """Log and apply `values` to the fields of `memory`. Return False if no value changed.

    A turn has `TURN_FIELDS`. On a derived memory, a field is `forgotten`, `private`, `pinned`, a column of `NewMemory`
    (`text`, `time`, `status`, `importance`, `starts`, `ends`) or else a key of its `data`.
    """
    return bool(apply_changes(store, [(memory.uid, *item) for item in values.items()], now, operation_id))


def change_field(store: Store, target: str, field: str, value: Any, now: datetime, operation_id: int) -> bool:
    """Log and apply `value`. Return False if `field` already has that value."""
    return bool(apply_changes(store, [(target, field, value)], now, operation_id))


def apply_changes(store: Store, changes: Iterable[tuple[str, str, Any]], now: datetime, operation_id: int) -> int:
    """Log and apply each (target uid, field, value) that differs from the current value, and return their count."""
    fields = [
        (target, field)
        for target, field, value in changes
        if _log_change(store, target, field, value, now, operation_id)
    ]
    refresh_fields(store, fields)
    return len(fields)


def _log_change(store: Store, target: str, field: str, value: Any, now: datetime, operation_id: int) -> bool:
    turn = turns.get_turn_by_uid(store, UNRESTRICTED, target)
    old_value = turns.get_field_value(turn, field) if turn else _resolve_derived_field(store, target, field)
    clears_flag = turn is not None and field in replies.INHERITED_FLAGS and not value
    removed_sources = replies.list_removed_sources(store, target, field) if clears_flag else []
    if field == "tags":
        old_value, value = resolution.merge_tags(old_value), resolution.merge_tags(value)
    if value == old_value and not removed_sources:
        return False
    observed_uids = removed_sources
    if field in ("private", "tags"):
        observed_uids += [edit.uid for edit in list_active_edits(store, target, field)]
    if turn and clears_flag:
        observed_uids += _clear_original_flag(store, turn, field, operation_id)
    elif not turn and field not in FLAG_FIELDS:
        # A correction may repeat the text of the memory's source turns, so their erasure must invalidate it.
        sql = "select turns.uid from ids cross join sources using (serial) cross join turns on turns.id = turn_id"
        observed_uids += store.fetch_column(f"{sql} where ids.uid = ?", (target,))
        observed_uids += [
            edit.uid for edit in list_active_edits(store, target, field) if not depends_on_erased(store, edit)
        ]
    at = _get_next_timestamp(store, target, field, now)
    return insert_edit(store, Edit(generate_uid(), target, field, value, old_value, at, observed_uids), operation_id)


def _clear_original_flag(store: Store, turn: TurnRow, flag: str, operation_id: int) -> list[str]:
    """Override the causes of `flag` that are not edits, and return the uids for the edit's `observed_uids`."""
    turn_provenance = provenance.get_provenance(store, turn.uid)
    if flag == "private":
        labels.delete_turn_labels(store, turn.uid, [turn.text, turn_provenance.original.get("text", turn.text)])
        return [uid for uid, is_private in turn_provenance.imports.items() if is_private]
    if provenance.is_withdrawn(store, turn.uid):
        imports = turn_provenance.imports | {provenance.get_import_uid(store, operation_id): False}
        provenance.save_provenance(store, turn.uid, replace(turn_provenance, imports=imports))
    return tombstones.filter_erased_uids(store, [turn.uid])


def _get_next_timestamp(store: Store, target: str, field: str, now: datetime) -> int:
    """Return `now` in microseconds, or a later value if the field has an edit from a clock that ran ahead."""
    last_timestamp = store.fetch_value("select max(at) from edits where target = ? and field = ?", (target, field))
    return max(to_microseconds(now), 0 if last_timestamp is None else last_timestamp + 1)


def insert_edit(store: Store, edit: Edit, operation_id: int, *, is_merged: bool = False) -> bool:
    """Insert `edit` into the log, and return False if it is a duplicate. The caller must then call `refresh_fields`."""
    value, old_value, observed_json = (
        json.dumps(item, ensure_ascii=False) for item in (edit.value, edit.before, edit.observed_uids)
    )
    row = (
        edit.uid,
        edit.target,
        edit.field,
        value,
        old_value,
        edit.at,
        operation_id,
        observed_json,
        edit.reverts,
        is_merged,
    )
    return bool(store.execute_sql("insert or ignore into edits values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row))


def log_replaced_text(store: Store, turn_uid: str, before: str, value: str, now: datetime) -> None:
    """Keep an original text that a merge replaced in the turn's history, as an undo record that reverts no edit."""
    uid = compute_hex_digest("replaced", turn_uid, before, value)
    insert_edit(store, Edit(uid, turn_uid, "text", value, before, to_microseconds(now), reverts=uid), 0)


def delete_merged_edits(store: Store, operation_id: int) -> list[tuple[str, str]]:
    """Delete the edits that an operation copied from another journal, and return each (target, field) to refresh."""
    return store.fetch_rows(
        "delete from edits where operation_id = ? and merged returning target, field", (operation_id,)
    )


def revert_operation(store: Store, operation_id: int, now: datetime, undo_operation_id: int) -> list[tuple[str, str]]:
    """Log an undo record for each edit of an operation, and return each (target, field) to refresh."""
    fields = []
    sql = f"{_SELECT} and operation_id = ? and reverts is null order by at desc, uid desc"
    for edit in list(_parse_edits(store.fetch_rows(sql, (operation_id,)))):
        target, field, turn = edit.target, edit.field, turns.get_turn_by_uid(store, UNRESTRICTED, edit.target)
        old_value, value = (
            _resolve_turn_field(store, turn, field, uid) if turn else _resolve_derived_field(store, target, field, uid)
            for uid in (None, edit.uid)
        )
        at = _get_next_timestamp(store, target, field, now)
        observed_uids = () if turn else edit.observed_uids
        insert_edit(
            store, Edit(generate_uid(), target, field, value, old_value, at, observed_uids, edit.uid), undo_operation_id
        )
        fields.append((target, field))
    return fields


def _resolve_turn_field(store: Store, turn: TurnRow, field: str, excluded_uid: str | None = None) -> Any:
    """Return the turn's value of `field`, ignoring inheritance. The first call for a field saves its original value."""
    turn_provenance = provenance.get_provenance(store, turn.uid)
    if field not in turn_provenance.original:
        turn_provenance.original[field] = turns.get_field_value(turn, field)
        provenance.save_provenance(store, turn.uid, turn_provenance)
    active_edits = [edit for edit in list_active_edits(store, turn.uid, field) if edit.uid != excluded_uid]
    if field == "private":
        return bool(resolution.list_private_causes(turn_provenance.imports, active_edits))
    if field == "tags":
        return resolution.resolve_tags(turn_provenance.original[field], active_edits)
    if field == "forgotten":
        is_restored = turn.uid in resolution.list_overridden_uids(active_edits)
        is_erased = not is_restored and tombstones.filter_erased_uids(store, [turn.uid])
        if is_erased or provenance.is_withdrawn(store, turn.uid):
            return True
    return active_edits[-1].value if active_edits else turn_provenance.original[field]


def _resolve_derived_field(store: Store, target: str, field: str, excluded_uid: str | None = None) -> Any:
    active_edits = [
        edit
        for edit in list_active_edits(store, target, field)
        if edit.uid != excluded_uid and not depends_on_erased(store, edit)
    ]
    if field == "private" and resolution.list_private_causes({}, active_edits):
        return True
    return active_edits[-1].value if active_edits else None


def depends_on_erased(store: Store, edit: Edit, *, confirmed: bool = False) -> bool:
    """Return whether a derived memory's `edit`, or a turn or edit whose text it may repeat, is erased.

    A hidden turn that awaits erasure counts too, unless `confirmed` is True.
    """
    sql = f"""select 1 from tombstones where uid in {PARAMETER_LIST}
        and (confirmed or (? and (select forgotten from turns where turns.uid = tombstones.uid)))"""
    uids = [edit.uid, *edit.observed_uids, *filter(None, [edit.reverts])]
    return edit.field not in FLAG_FIELDS and bool(store.fetch_value(sql, (encode_json_array(uids), not confirmed)))


def is_anchor_deleted(store: Store, edit: Edit) -> bool:
    """Return whether `edit` changes the content of a derived memory that was deleted with its first source turn."""
    sql = """select 1 from ids where uid = ? and anchor not in (select id from turns)
        and serial not in (select serial from memories)"""
    return edit.field not in FLAG_FIELDS and bool(store.fetch_value(sql, (edit.target,)))


def refresh_fields(store: Store, fields: Iterable[tuple[str, str]]) -> int:
    """Resolve and store each (target uid, field), and return the number of turn fields that changed.

    Each dependent memory is updated once, however many of its source turns changed.
    """
    changed_turns_by_field: dict[str, list[TurnRow]] = defaultdict(list)
    derived_uids, flagged_uids = set(), set()
    for target, field in dict.fromkeys(fields):
        if not (turn := turns.get_turn_by_uid(store, UNRESTRICTED, target)):
            _store_derived_field(store, target, field)
            derived_uids.add(target)
        elif (value := _resolve_turn_field(store, turn, field)) != turns.get_field_value(turn, field):
            turns.set_field(store, turn, field, value)
            changed_turns_by_field[field].append(turn)
        if field in replies.INHERITED_FLAGS:
            flagged_uids.add(target)
    if derived_uids:
        serials = store.fetch_column(
            f"select serial from ids where uid in {PARAMETER_LIST}", (encode_json_array(derived_uids),)
        )
        memory_writes.refresh_memories(store, serials)
        # Passes read corrections: a forgotten fact must stop superseding an older one.
        memory_writes.enqueue_producer_units(store, serials)
    _update_dependents(store, changed_turns_by_field)
    if flagged_uids:
        assistant_turn_ids = store.fetch_column(
            f"select id from turns where uid in {PARAMETER_LIST} and speaker = 'assistant'",
            (encode_json_array(flagged_uids),),
        )
        refresh_replies(store, [*assistant_turn_ids, *replies.list_direct_replies(store, flagged_uids)])
    return sum(map(len, changed_turns_by_field.values()))


def _store_derived_field(store: Store, target: str, field: str) -> None:
    uid, value = compute_hex_digest("resolved", target, field), _resolve_derived_field(store, target, field)
    store.execute_sql("delete from edits where uid = ?", (uid,))
    sql = "select value, at from edits where target = ? and field = ? order by at desc, uid desc limit 1"
    for latest_value, at in store.fetch_rows(sql, (target, field)):
        if json.loads(latest_value) != value:
            insert_edit(store, Edit(uid, target, field, value, None, at + 1, reverts=_RESOLVED), 0)


def refresh_replies(store: Store, reply_ids: Iterable[int]) -> None:
    """Recompute the inherited flags of `reply_ids`, and of the replies that depend on them."""
    changed_turns_by_field: dict[str, list[TurnRow]] = defaultdict(list)
    pending_ids = set(reply_ids)
    while pending_ids:
        changed_uids = []
        for reply_id, reply in sorted(turns.get_turns_by_id(store, UNRESTRICTED, pending_ids).items()):
            for flag in replies.INHERITED_FLAGS:
                explicit_value = turns.get_field_value(reply, flag)
                if getattr(reply, flag) != (explicit_value or replies.inherits_flag(store, reply_id, flag)):
                    turns.set_field(store, reply, flag, explicit_value)
                    changed_turns_by_field[flag].append(reply)
                    changed_uids.append(reply.uid)
        pending_ids = set(replies.list_direct_replies(store, changed_uids))
    _update_dependents(store, changed_turns_by_field)


def _update_dependents(store: Store, changed_turns_by_field: dict[str, list[TurnRow]]) -> None:
    """Update the memories that cite the turns in `changed_turns_by_field`."""
    for field, changed_turns in changed_turns_by_field.items():
        citing_serials = memory_writes.list_citing_serials(store, [turn.row_id for turn in changed_turns])
        if field in replies.INHERITED_FLAGS:
            memory_writes.refresh_memories(store, citing_serials)
        for turn in changed_turns if field == "private" else ():
            vectors.enqueue_if_unembedded(store, turn.address)
        if field not in ("pinned", "tags"):
            memory_writes.enqueue_producer_units(store, citing_serials)
