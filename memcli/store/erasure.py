"""Erasing turns, and purging their bytes from the file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memcli.store import (
    edits,
    keywords,
    memory_writes,
    operations,
    redaction,
    removal,
    replies,
    source_paths,
    text_search,
    turns,
)
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector
from memcli.store.rows import encode_timestamp
from memcli.store.visibility import UNRESTRICTED
from memcli.text.literal_matching import LiteralPattern
from memcli.text.phrases import format_id_list
from memcli.text.words import extract_terms

_FLAG_FIELDS = "('pinned', 'forgotten', 'private')"


@dataclass
class ErasurePlan:
    """The turns to erase, the uids of further edits to erase, and the metadata to redact."""

    turn_ids: list[int]
    edit_uids: list[str] = field(default_factory=list)
    metadata: redaction.Redaction | None = None


def build_plan(
    store: Store, turn_ids: Sequence[int], selector: Selector, pattern: LiteralPattern | None
) -> ErasurePlan:
    """Return the plan that erases `turn_ids` and the matches of `pattern` in corrections and metadata."""
    if pattern is None:
        return ErasurePlan(list(turn_ids))
    metadata = redaction.find_metadata(store, selector, pattern.text)
    return ErasurePlan(list(turn_ids), _list_matching_corrections(store, pattern), metadata)


def _list_matching_corrections(store: Store, pattern: LiteralPattern) -> list[str]:
    """Return the uids of all edits to each derived memory whose edit history matches `pattern`."""
    derived_edits_sql = "select uid, target, value, before from edits where target not in (select uid from turns)"
    edit_rows = store.fetch_rows(f"{derived_edits_sql} and field not in {_FLAG_FIELDS}")
    targets = {
        target for _, target, *values in edit_rows if text_search.has_json_match(pattern, f"[{','.join(values)}]")
    }
    return [uid for uid, target, *_ in edit_rows if target in targets]


def has_residual_text(store: Store) -> bool:
    """Return whether an import was undone since the last erasure, so its text may remain in the file and backups."""
    return store.get_counter("remains") > 0


def list_remaining_replies(store: Store, turn_ids: Sequence[int]) -> list[int]:
    """Return the ids of the other replies that depend on `turn_ids` or on a memory that cites them."""
    sql = f"""select uid from turns where id in {PARAMETER_LIST}
        union select uid from ids where serial in (select serial from sources where turn_id in {PARAMETER_LIST})"""
    return sorted(
        set(replies.list_dependent_replies(store, store.fetch_column(sql, [encode_json_array(turn_ids)] * 2)))
        - set(turn_ids)
    )


def apply_erasure(store: Store, plan: ErasurePlan, now: datetime) -> list[str]:
    """Apply `plan` in the caller's transaction, and return the registered paths that were redacted.

    Call `purge_file` afterwards to remove the bytes.
    """
    # Log the operation, so that `undo` without an id fails on it instead of reverting an earlier operation.
    summary = format_id_list([f"t{turn_id}" for turn_id in plan.turn_ids])
    operation_id = operations.begin_operation(store, operations.CORRECTION, "erase", now, summary)
    _hide_replies(store, plan.turn_ids, now, operation_id)
    _insert_tombstones(store, plan, encode_timestamp(now)[0])
    _clear_titles(store, plan.turn_ids)
    sources = set(store.fetch_column("select source from inputs"))
    removal.delete_turns_cascading(store, plan.turn_ids)
    # The path and options of a file with no remaining turns describe only erased content.
    paths = source_paths.redact_file_paths(store, sources - set(store.fetch_column("select source from inputs")))
    if plan.metadata and plan.metadata.is_global:
        paths += source_paths.redact_paths(store, plan.metadata.pattern.has_match)
    if plan.metadata:
        redaction.redact_metadata(store, plan.metadata, now, operation_id)
    store.execute_sql("delete from changes")
    store.execute_sql("update operations set undoable = 0 where kind = 'pass'")
    store.execute_sql("delete from settings where key like 'state.%'")
    store.execute_sql("delete from counters where name = 'remains'")
    store.increment_counter("erasures")
    return [path for path in store.fetch_column("select path from paths") if path in paths]


def _hide_replies(store: Store, turn_ids: Sequence[int], now: datetime, operation_id: int) -> None:
    """Set explicit flags on the replies that depend on `turn_ids`, because deletion ends flag inheritance."""
    for reply in turns.get_turns_by_id(store, UNRESTRICTED, list_remaining_replies(store, turn_ids)).values():
        edits.change_memory(
            store, reply, now, operation_id, forgotten=True, **({"private": True} if reply.private else {})
        )


def _insert_tombstones(store: Store, plan: ErasurePlan, timestamp: int) -> None:
    """Insert tombstones for the turns of `plan`, and delete the corrections of the memories derived from them."""
    corrections_sql = f"""select uid from edits where target in (
        select uid from ids where anchor in {PARAMETER_LIST}
        or serial in (select serial from sources where turn_id in {PARAMETER_LIST}))
        and field not in {_FLAG_FIELDS}"""
    uids = store.fetch_column(
        f"select uid from turns where id in {PARAMETER_LIST} union {corrections_sql}",
        [encode_json_array(plan.turn_ids)] * 3,
    )
    uids += plan.edit_uids
    sql = "insert or replace into tombstones (uid, at, confirmed, operation_id) values (?, ?, 1, null)"
    store.execute_many(sql, [(uid, timestamp) for uid in uids])
    corrected_uids = store.fetch_column(
        f"delete from edits where uid in {PARAMETER_LIST} returning target", (encode_json_array(uids),)
    )
    memory_writes.retract_memories(
        store,
        store.fetch_column(
            f"select serial from ids where uid in {PARAMETER_LIST}", (encode_json_array(corrected_uids),)
        ),
    )


def _clear_titles(store: Store, turn_ids: Sequence[int]) -> None:
    """Clear each title with a term that occurs only in `turn_ids`: imported titles are generated from the turns."""
    erased_ids = set(turn_ids)
    affected_sql = f"select conversation_id from turns where id in {PARAMETER_LIST}"
    sql = f"select id, title from conversations where title != '' and id in ({affected_sql})"
    for conversation_id, title in store.fetch_rows(sql, (encode_json_array(erased_ids),)):
        title_terms, erased_terms, remaining_terms = set(extract_terms(title)), set[str](), set[str]()
        for turn_id, text in store.stream_rows(
            "select id, text from turns where conversation_id = ?", (conversation_id,)
        ):
            (erased_terms if turn_id in erased_ids else remaining_terms).update(
                title_terms.intersection(extract_terms(text))
            )
        if erased_terms - remaining_terms:
            store.execute_sql("update conversations set title = '' where id = ?", (conversation_id,))


def purge_indexes(store: Store) -> None:
    """Rebuild the keyword indexes, once per erasure, so that a later copy contains no erased text."""
    with store.begin_write():
        if store.get_counter("erasures unindexed") < get_erasure_count(store):
            keywords.rebuild_indexes(store)
            store.execute_sql(
                "insert or replace into counters values ('erasures unindexed', ?)", (get_erasure_count(store),)
            )


def purge_file(store: Store) -> bool:
    """Purge erased text from the indexes, free pages and WAL. Return False if a reader blocked WAL truncation."""
    erasure_count = get_erasure_count(store)
    purge_indexes(store)
    if not store.compact_file():
        return False
    with store.begin_write():
        store.execute_sql("insert or replace into counters values ('erasures swept', ?)", (erasure_count,))
    return True


def get_erasure_count(store: Store) -> int:
    return store.get_counter("erasures")


def has_pending_purge(store: Store) -> bool:
    """Return whether an erasure was interrupted before its bytes were purged."""
    return get_erasure_count(store) > store.get_counter("erasures swept")
