"""Export a journal as JSON Lines. docs/file-format.md describes the records."""

from collections.abc import Iterator
from itertools import batched, groupby
from typing import Any

from memcli.formats.parsed import EXPORT_VERSION
from memcli.records import to_json
from memcli.store import (
    conversations,
    edits,
    fingerprints,
    labels,
    provenance,
    replies,
    settings,
    tombstones,
    turns,
    uses,
)
from memcli.store.connection import Store
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow, compute_conversation_uid, get_address_range
from memcli.store.visibility import UNRESTRICTED

Record = dict[str, Any]

# `trailer` announces the final `end` record, whose absence shows that an export was truncated.
HEADER = {"kind": "header", "format": "memcli", "version": EXPORT_VERSION, "trailer": True}
_BATCH_SIZE = 500


def export_records(store: Store, selector: Selector) -> Iterator[Record]:
    """Yield all primary data. If `selector` has filters, yield only the matching turns and their related records."""
    selected_uids = (
        None if selector == Selector(UNRESTRICTED) else {turn.uid for turn in turns.stream_turns(store, selector)}
    )
    yield HEADER
    if selected_uids is None:
        yield from _stream_setting_records(store)
    yield from ({"kind": "undo", "uid": uid} for uid in provenance.list_undone_imports(store))
    yield from _stream_fingerprint_records(store, selected_uids)
    yield from _stream_label_records(store, selector)
    for conversation_id, rows in groupby(turns.stream_turns(store, selector), lambda turn: turn.conversation_id):
        yield {"kind": "conversation", **conversations.get_export_fields(store, conversation_id)}
        yield from (_build_turn_record(store, turn) for turn in rows)
    for uid, timestamp in tombstones.list_tombstones(store):
        if selected_uids is None or uid in selected_uids:
            yield {"kind": "tombstone", "uid": uid, "at": timestamp}
    # A fact that was made private or forgotten must keep that flag when it is derived again from the selected turns.
    memory_uids = set() if selected_uids is None else edits.list_edited_memories(store, selected_uids)
    for edit in edits.stream_edits(store):
        if (
            selected_uids is None
            or edit.target in selected_uids
            or (edit.target in memory_uids and edit.field in edits.FLAG_FIELDS)
        ):
            record = {"kind": "edit", **to_json(edit)}
            record["seen"] = record.pop("observed_uids")
            yield record
    yield from (
        {"kind": "use", **to_json(use)}
        for use in uses.stream_uses(store)
        if selected_uids is None or use.target in selected_uids
    )
    yield {"kind": "end"}


def _stream_setting_records(store: Store) -> Iterator[Record]:
    for key in sorted(settings.MERGED_SETTINGS):
        if changes := settings.list_changes(store, key):
            yield {
                "kind": "setting",
                "key": key,
                "value": settings.get_setting(store, key),
                "changes": to_json(changes),
            }


def _stream_label_records(store: Store, selector: Selector) -> Iterator[Record]:
    is_filtered = selector != Selector(UNRESTRICTED)
    inputs = (
        {(turn.conversation, turn.source) for turn in turns.stream_turns(store, selector)} if is_filtered else set()
    )
    # In a conversation that unrelated files share, each file has a label of its own.
    uids = {compute_conversation_uid(name) for key, source in inputs for name in (key, f"{key}\n{source}")}
    for label in labels.stream_labels(store):
        if not is_filtered or label.conversation_uid in uids:
            yield {
                "kind": "label", "conversation": f"{label.conversation_uid:x}", "cause": label.cause, "at": label.at,
                "marks": sorted(label.marks), "cleared": sorted(label.cleared),
            }  # fmt: skip


def _build_turn_record(store: Store, turn: TurnRow) -> Record:
    turn_provenance = provenance.get_provenance(store, turn.uid)
    record: Record = to_json(turn.to_record())
    record |= {"uid": turn.uid, "opens": turn.address == get_address_range(turn.session_id)[0], "details": turn.details}
    inherited_fields = {
        flag: sources
        for flag in replies.INHERITED_FLAGS
        if getattr(turn, f"inherited_{flag}")
        and (sources := replies.list_flagged_source_uids(store, turn.row_id, flag))
    }
    optional_fields = {"original": turn_provenance.original, "inherited": inherited_fields}
    return (
        record
        | {"imports": turn_provenance.imports}
        | {name: value for name, value in optional_fields.items() if value}
    )


def _stream_fingerprint_records(store: Store, selected_uids: set[str] | None) -> Iterator[Record]:
    for conversation, group in groupby(fingerprints.stream_fingerprints(store), lambda row: row[0]):
        # Hexadecimal strings, because tools such as jq round large integers.
        rows = (
            [uid, *(None if component is None else f"{component:x}" for component in fingerprint)]
            for _, uid, fingerprint in group
        )
        rows = (row for row in rows if selected_uids is None or row[0] in selected_uids)
        key = fingerprints.get_generated_key(store, conversation)
        for batch in batched(rows, _BATCH_SIZE, strict=False):
            yield {"kind": "fingerprints", "conversation": f"{conversation:x}", "key": key, "seen": list(batch)}
