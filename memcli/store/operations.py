"""The operation log and undo."""

import json
import os
from collections.abc import Iterable
from datetime import datetime

from memcli.records import Operation
from memcli.store import (
    edits,
    fingerprints,
    labels,
    provenance,
    removal,
    settings,
    source_paths,
    tombstones,
    uses,
    work_queue,
)
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.derived_tables import DERIVED_TABLES
from memcli.store.rows import decode_timestamp, encode_timestamp

IMPORT, CORRECTION, PASS, CHAT, UNDO = "import", "correction", "pass", "chat", "undo"


def begin_operation(store: Store, kind: str, command: str, now: datetime, summary: str = "") -> int:
    """Insert an operation of `kind`, and return its id."""
    values = {"kind": kind, "command": command, "summary": summary, "undoable": command not in ("undo", "erase")}
    uid = f"{max(0, edits.to_microseconds(now)):015x}{os.urandom(4).hex()}"
    return store.insert_row("operations", at=encode_timestamp(now)[0], uid=uid, **values)


def set_summary(store: Store, operation_id: int, summary: str) -> None:
    store.execute_sql("update operations set summary = ? where id = ?", (summary, operation_id))


def discard_operation(store: Store, operation_id: int) -> None:
    """Delete an operation that changed nothing, together with its undo log."""
    store.execute_sql("delete from changes where operation_id = ?", (operation_id,))
    store.execute_sql("delete from merge_changes where operation_id = ?", (operation_id,))
    store.execute_sql("delete from operations where id = ?", (operation_id,))


def _select_operations(store: Store, clause: str, *parameters: object) -> list[Operation]:
    rows = store.fetch_rows(
        f"select id, kind, command, at, summary, undoable, undone from operations {clause}", parameters
    )
    return [
        Operation(
            f"o{operation_id}", kind, command, decode_timestamp(at).astimezone(), summary, bool(undoable), bool(undone)
        )
        for operation_id, kind, command, at, summary, undoable, undone in rows
    ]


def get_operation(store: Store, operation_id: int) -> Operation | None:
    return next(iter(_select_operations(store, "where id = ?", operation_id)), None)


def list_latest_operations(store: Store, limit: int) -> list[Operation]:
    """Return the last `limit` operations other than undos, oldest first."""
    return _select_operations(store, "where kind != ? order by id desc limit ?", UNDO, limit)[::-1]


def get_last_manual_operation(store: Store) -> Operation | None:
    """Return the last import or correction that is not undone, or None."""
    clause = "where kind in (?, ?) and not undone order by id desc limit 1"
    return next(iter(_select_operations(store, clause, IMPORT, CORRECTION)), None)


def get_chat_operation_id(store: Store, conversation_id: int) -> int | None:
    """Return the id of the chat operation that stored a conversation's last turn. A whole chat is one operation."""
    last_operation_sql = "(select operation_id from turns where conversation_id = ? order by id desc limit 1)"
    operation_id: int | None = store.fetch_value(
        f"select id from operations where id = {last_operation_sql} and kind = ?", (conversation_id, CHAT)
    )
    return operation_id


def log_unit_states(
    store: Store, operation_id: int, pass_name: str, previous_states: Iterable[tuple[str, bool, str | None]]
) -> None:
    """Log each (unit, was pending, method) in `previous_states`, so that undo can restore the work queue."""
    rows = [
        (operation_id, json.dumps([pass_name, unit]), json.dumps([was_pending, method]))
        for unit, was_pending, method in previous_states
    ]
    store.execute_many("insert into changes (operation_id, kind, key, before) values (?, 'work', ?, ?)", rows)


def undo_operation(store: Store, operation: Operation, now: datetime) -> None:
    """Revert `operation`, regardless of the operations that were applied or undone after it."""
    operation_id = int(operation.id[1:])
    if operation.kind == PASS:
        _undo_pass(store, operation_id)
    else:
        _undo_changes(store, operation, now)
    store.execute_sql("update operations set undone = 1 where id = ?", (operation_id,))


def _undo_changes(store: Store, operation: Operation, now: datetime) -> None:
    """Revert an import, a merge, a chat or a correction."""
    operation_id = int(operation.id[1:])
    _record_undone_import(store, operation_id)
    added_turns = dict(store.fetch_rows("select id, uid from turns where operation_id = ?", (operation_id,)))
    _label_private_turns(store, operation_id)
    if added_turns:
        removal.delete_turns_cascading(store, list(added_turns))
    erased_uids = store.fetch_column("delete from tombstones where operation_id = ? returning uid", (operation_id,))
    fields = tombstones.list_affected_fields(store, erased_uids)
    import_uids = store.fetch_column("delete from undone_imports where operation_id = ? returning uid", (operation_id,))
    fields += [(uid, "forgotten") for uid in provenance.list_imported_turns(store, import_uids)]
    fields += provenance.restore_provenance(store, operation_id)
    fields += edits.delete_merged_edits(store, operation_id)
    if store.fetch_value("select 1 from edits where operation_id = ? limit 1", (operation_id,)):
        retained_changes = _list_labelled_changes(store, operation_id)
        undo_id = begin_operation(store, UNDO, "undo", now, operation.id)
        edits.refresh_fields(store, edits.revert_operation(store, operation_id, now, undo_id))
        edits.apply_changes(store, retained_changes, now, undo_id)
    reply_uids = uses.delete_operation_uses(store, operation_id)
    reply_uids += store.fetch_column(
        "delete from removed_sources where operation_id = ? returning reply", (operation_id,)
    )
    edits.refresh_fields(store, fields)
    edits.refresh_replies(
        store,
        store.fetch_column(f"select id from turns where uid in {PARAMETER_LIST}", (encode_json_array(reply_uids),)),
    )
    labels.restore_merged_labels(store, operation_id)
    source_paths.restore_cleared_labels(store, operation_id, now)
    settings.revert_operation(store, operation_id)
    store.execute_sql("delete from merge_changes where operation_id = ?", (operation_id,))
    store.execute_sql("delete from paths where operation_id = ?", (operation_id,))
    fingerprints.delete_operation_fingerprints(store, operation_id, added_turns.values())


def _record_undone_import(store: Store, operation_id: int) -> None:
    """Write an undo record if the operation stored or restored turns itself.

    A merge gets none: its turns belong to the other journal's imports, which remain active.
    """
    import_uid = provenance.get_import_uid(store, operation_id)
    sql = """select uid from turns
        where (operation_id = ?1 or uid in (select target from edits where operation_id = ?1))
        and exists (select 1 from json_each(imports) where key = ?2) limit 1"""
    if store.fetch_value(sql, (operation_id, import_uid)):
        provenance.insert_undone_import(store, import_uid, None)


def _list_labelled_changes(store: Store, operation_id: int) -> list[tuple[str, str, bool]]:
    """Return the changes that keep private the turns whose conversation was labelled after this operation's edit.

    `add --private` logs no edit for a turn that is already private.
    """
    sql = """select target from edits cross join turns on turns.uid = target
        cross join conversations on conversations.id = conversation_id
        cross join privacy_labels as label on scope = 'conversation' and label.uid = printf('%x', conversations.uid)
        where edits.operation_id = ? and field = 'private' and value = 'true'
        and turns.private and label.private and label.at >= edits.at"""
    return [(uid, "private", True) for uid in store.fetch_column(sql, (operation_id,))]


def _label_private_turns(store: Store, operation_id: int) -> None:
    """Label the operation's turns that a later edit made private, so that they are private if imported again."""
    sql = """select turns.uid, text, coalesce(original ->> 'text', text), max(edits.at)
        from turns cross join edits on target = turns.uid and field = 'private' and value = 'true'
        where turns.operation_id = ?1 and edits.operation_id != ?1 and private and not inherited_private
        group by turns.id"""
    for uid, text, original_text, at in store.fetch_rows(sql, (operation_id,)):
        labels.insert_turn_labels(store, uid, [text, original_text], at)


def _undo_pass(store: Store, operation_id: int) -> None:
    tables = {table.change_kind: table for table in DERIVED_TABLES}
    sql = "select kind, key, before, after from changes where operation_id = ? order by kind, id desc"
    for kind, key, before_json, after_value in store.fetch_rows(sql, (operation_id,)):
        before_image = before_json and json.loads(before_json)
        if kind in tables:
            tables[kind].revert_change(store, key, before_image, after_value)
        else:
            (pass_name, unit), (was_pending, method) = json.loads(key), before_image
            work_queue.complete_units(store, pass_name, [unit], method)
            if was_pending:
                work_queue.enqueue_units(store, [(pass_name, unit)])
    store.execute_sql("delete from changes where operation_id = ?", (operation_id,))


def has_logged_changes(store: Store, operation_id: int) -> bool:
    """Return whether the operation logged an edit or a use."""
    sql = "select 1 from edits where operation_id = ?1 union all select 1 from uses where operation_id = ?1 limit 1"
    return bool(store.fetch_value(sql, (operation_id,)))
