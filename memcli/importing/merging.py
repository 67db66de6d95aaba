"""Merging another journal's export into this one. docs/file-format.md describes the records and the rules."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from memcli.errors import FormatError
from memcli.importing import reconciliation
from memcli.importing.context import ImportCounts, InputOptions
from memcli.importing.deduplication import DuplicateResolver
from memcli.importing.export_validation import (
    OPTIONAL_TEXT,
    Record,
    check_value,
    get_field,
    parse_label,
    parse_setting_change,
    parse_strings,
    parse_time,
)
from memcli.store import (
    conversations,
    edits,
    erased_tags,
    fingerprints,
    labels,
    provenance,
    replies,
    resolution,
    settings,
    tombstones,
    turns,
    uses,
)
from memcli.store.connection import Store
from memcli.store.fingerprints import Fingerprint
from memcli.store.provenance import Provenance
from memcli.store.rows import TurnRow, compute_conversation_uid
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_hex_digest
from memcli.text.legacy_privacy import find_private_scope
from memcli.text.phrases import format_count, format_id_list

_BATCH_SIZE = 500
_JOINED_FIELDS = tuple(name for name in edits.TURN_FIELDS if name != "private")


class ExportMerger:
    """Applies an export's records inside the caller's transaction. Call `finish_merge` after the last one."""

    def __init__(
        self, store: Store, counts: ImportCounts, input_options: InputOptions, now: datetime, operation_id: int
    ) -> None:
        self.store, self.counts, self.input_options, self.now, self.operation_id = (
            store,
            counts,
            input_options,
            now,
            operation_id,
        )
        self._has_records = False
        self._undone_turn_count = 0
        self._duplicates = DuplicateResolver(store, operation_id)
        self._conversation: Record = {}
        self._batch: dict[str, turns.NewTurn] = {}
        self._batch_origin = ("", "")
        self._new_undone_imports: set[str] = set()
        self._exported_marks: set[str] = set()
        self._newly_labelled: list[int] = []
        self._erased_conversations: set[str] = set()
        # These are keyed by this journal's turn uids.
        self._exported_uids: set[str] = set()
        self._added_uids: set[str] = set()
        self._rejected_uids: set[str] = set()
        self._private_imports: dict[str, dict[str, bool]] = {}
        self._legacy_values: dict[str, dict[str, Any]] = {}
        self._legacy_scopes: dict[str, tuple[str, str | None]] = {}
        self._edits: dict[str, list[edits.Edit]] = defaultdict(list)
        self._inherited: list[tuple[str, str, str]] = []
        self._reply_uids: set[str] = set()
        self._labelled_uids: list[str] = []
        self._new_tombstones: list[str] = []
        self._stale_fields: list[tuple[str, str]] = []

    @cached_property
    def _undone_imports(self) -> set[str]:
        return set(provenance.list_undone_imports(self.store))

    def merge_record(self, record: Record) -> None:
        """Apply one record. Raises `FormatError` if it is malformed."""
        kind = record.get("kind")
        handlers: dict[str, Callable[[Record], None]] = {
            "setting": self._merge_setting, "undo": self._merge_undo, "fingerprints": self._merge_fingerprints,
            "label": self._merge_label, "conversation": self._start_conversation, "turn": self._merge_turn,
            "tombstone": self._merge_tombstone, "edit": self._merge_edit, "use": self._merge_use,
        }  # fmt: skip
        if not isinstance(kind, str) or kind not in handlers:
            raise FormatError(f"The export has a record of an unknown kind, {kind!r}. Upgrade memcli to import it.")
        self._has_records = True
        try:
            if kind != "turn":
                self._store_batch()
            if kind != "fingerprints":
                self._duplicates.resolve_pending()
            handlers[kind](record)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise FormatError(
                f"A {kind} record of the export is malformed: {error}. Export the journal again."
            ) from error

    def finish_merge(self) -> None:
        """Store the buffered turns, and resolve every field that the records affect."""
        if not self._has_records:
            return
        store = self.store
        self._duplicates.resolve_pending()
        self._store_batch()
        self._join_legacy_turns()
        undone_uids = provenance.list_imported_turns(store, self._new_undone_imports)
        self._stale_fields += [(uid, "forgotten") for uid in undone_uids]
        edits.refresh_fields(store, self._stale_fields + tombstones.list_affected_fields(store, self._new_tombstones))
        self.counts.edits += edits.apply_changes(store, self._list_local_changes(), self.now, self.operation_id)
        self._label_legacy_turns()
        for reply_uid, flag, source_uid in self._inherited:
            self.counts.edits += replies.link_source(store, reply_uid, flag, source_uid, self.operation_id)
        edits.refresh_replies(store, turns.list_turn_ids(store, self._reply_uids) + replies.list_linked_replies(store))
        missing_uids = set(provenance.delete_orphan_fingerprints(store, self.operation_id)) - self._rejected_uids
        self._add_notices(len(missing_uids), [uid for uid in undone_uids if provenance.is_withdrawn(store, uid)])

    def _add_notices(self, missing_count: int, hidden_uids: list[str]) -> None:
        notices = self.counts.notices
        if missing_count:
            notices.append(
                f"The export is incomplete: it lacks {format_count(missing_count, 'turn')}. Export it again."
            )
        if self._undone_turn_count:
            notices.append(
                f"Skipped {format_count(self._undone_turn_count, 'turn')} that `undo` removed from this journal. "
                "To store those again, add their original source, or the output of `mem export --kind turn`."
            )
        if hidden_ids := [f"t{turn_id}" for turn_id in turns.list_turn_ids(self.store, hidden_uids)]:
            notices.append(
                f"{format_count(len(hidden_ids), 'turn')} removed by `undo` in the other journal: hidden here. "
                f"To keep them: mem restore {format_id_list(hidden_ids, ' ', limit=None)}"
            )

    def _map_uid(self, uid: str) -> str:
        """Return this journal's uid for a turn of the export. Any other uid is returned unchanged."""
        return self._duplicates.turn_uids.get(uid, uid)

    def _map_conversation(self, uid: int) -> int:
        return self._duplicates.conversation_uids.get(uid, uid)

    def _merge_setting(self, record: Record) -> None:
        key = get_field(record, "key", str)
        if key not in settings.MERGED_SETTINGS:
            return
        if "changes" in record:
            items = get_field(record, "changes", list)
        elif key == "me" or settings.get_setting(self.store, key) is None:
            # A 0.1.0 export does not date its settings, so any dated change is more recent.
            uid, value = compute_hex_digest("setting", key, record["value"]), record["value"]
            items = [{"uid": uid, "value": value, "at": 0, "is_addition": True, "is_undone": False}]
        else:
            return
        changes = [parse_setting_change(key, item) for item in items]
        self.counts.edits += settings.merge_changes(self.store, key, changes, self.operation_id)

    def _merge_undo(self, record: Record) -> None:
        uid = get_field(record, "uid", str)
        if provenance.insert_undone_import(self.store, uid, self.operation_id):
            self._undone_imports.add(uid)
            self._new_undone_imports.add(uid)
            self.counts.edits += 1

    def _merge_fingerprints(self, record: Record) -> None:
        turn_fingerprints = []
        for uid, text_digest, raw_time_digest, length, ref, time_digest in get_field(record, "seen", list):
            fingerprint = Fingerprint(
                int(text_digest, 16),
                int(raw_time_digest, 16),
                int(length, 16),
                ref and int(ref, 16),
                int(time_digest, 16),
            )
            turn_fingerprints.append((str(uid), fingerprint))
        uid = int(get_field(record, "conversation", str), 16)
        self._duplicates.add_fingerprints(uid, get_field(record, "key", OPTIONAL_TEXT), turn_fingerprints)

    def _merge_label(self, record: Record) -> None:
        label = parse_label(record, self._map_conversation(int(get_field(record, "conversation", str), 16)))
        local_label = labels.get_label(self.store, label.conversation_uid)
        if label.active_marks - local_label.marks and not local_label.active_marks:
            self._newly_labelled.append(label.conversation_uid)
        self._exported_marks |= label.marks
        self.counts.edits += labels.merge_label(self.store, label, self.operation_id)

    def _start_conversation(self, record: Record) -> None:
        types: dict[str, type | tuple[type, ...]] = {"conversation": str, "keyed": bool, "format": str}
        types |= {"title": OPTIONAL_TEXT, "project": OPTIONAL_TEXT}
        self._conversation = {name: get_field(record, name, expected) for name, expected in types.items()}

    def _merge_turn(self, record: Record) -> None:
        key, source = (get_field(record, name, str) for name in ("conversation", "source"))
        new_turn = _parse_turn(record, self._map_uid(get_field(record, "uid", str)))
        uid, imports, local_turn = (
            new_turn.uid,
            new_turn.imports or {},
            turns.get_turn_by_uid(self.store, UNRESTRICTED, new_turn.uid),
        )
        self.counts.conversations.add(compute_conversation_uid(key))
        if uid in self._batch or (not local_turn and self._reject_turn(new_turn, key)):
            self.counts.skipped += 1
            return
        self._exported_uids.add(uid)
        if "imports" not in record and not new_turn.private and (not local_turn or local_turn.text != new_turn.text):
            format_name = self._conversation["format"] if self._conversation.get("conversation") == key else "native"
            self._legacy_scopes[uid] = key, find_private_scope(new_turn.text, source, format_name)
        if new_turn.private:
            self._private_imports[uid] = imports
        for flag, sources in get_field(record, "inherited", dict, {}).items():
            self._inherited += [(uid, flag, self._map_uid(source_uid)) for source_uid in parse_strings(sources)]
            self._reply_uids.add(uid)
        if not local_turn:
            if (key, source) != self._batch_origin or len(self._batch) >= _BATCH_SIZE:
                self._store_batch()
            self._batch_origin, self._batch[uid] = (key, source), new_turn
            return
        self.counts.skipped += 1
        if "imports" in record:
            self._join_turn(local_turn, Provenance(imports, _get_editable_values(new_turn) | (new_turn.original or {})))
        else:
            self._legacy_values[uid] = _get_editable_values(new_turn)

    def _reject_turn(self, new_turn: turns.NewTurn, key: str) -> bool:
        """Reject `new_turn` if it was erased here or all its imports were undone earlier. Return True if rejected."""
        is_erased = bool(tombstones.filter_erased_uids(self.store, [new_turn.uid]))
        if is_erased:
            self._erased_conversations.add(key)
        if is_erased or all(
            uid in self._undone_imports and uid not in self._new_undone_imports for uid in new_turn.imports or ()
        ):
            self._rejected_uids.add(new_turn.uid)
            self._undone_turn_count += not is_erased and not new_turn.forgotten
        return new_turn.uid in self._rejected_uids

    def _store_batch(self) -> None:
        if not self._batch:
            return
        store, (key, source), batch = self.store, self._batch_origin, list(self._batch.values())
        details = self._conversation if self._conversation.get("conversation") == key else {}
        # The title may contain the text of a turn that this journal has erased.
        title = "" if key in self._erased_conversations else details.get("title")
        if duplicate_uid := self._duplicates.conversation_uids.get(compute_conversation_uid(key)):
            key = fingerprints.get_generated_key(store, duplicate_uid) or key
        input_id = conversations.get_or_create_input(store, source, details.get("format", "native"))
        conversation_id = conversations.get_or_create_conversation(
            store, key, input_id, keyed=details.get("keyed", True), title=title, project=details.get("project")
        )
        turns.insert_turns(store, batch, conversation_id, input_id, self.operation_id)
        # Unrelated inputs share the conversation of notes, and that of calendar events.
        if self.input_options.private and key != "notes" and details.get("format") != "ics":
            labels.set_conversation_label(
                store, compute_conversation_uid(key), private=True, cause="option", now=self.now
            )
        # An exported label was already applied in the other journal, where the user may have overridden it since.
        is_labelled = labels.get_label(store, compute_conversation_uid(key)).active_marks - self._exported_marks
        self._labelled_uids += [
            turn.uid for turn in batch if is_labelled or labels.is_turn_private(store, turn.uid, turn.text)
        ]
        self._added_uids.update(self._batch)
        self.counts.count_new_turns(batch)
        self._batch = {}

    def _join_turn(self, turn: TurnRow, remote: Provenance) -> None:
        """Reconcile the original values of the stored `turn` with the export's `remote` provenance."""
        stored_provenance = provenance.get_provenance(self.store, turn.uid)
        local = replace(
            stored_provenance,
            original={name: turns.get_field_value(turn, name) for name in _JOINED_FIELDS} | stored_provenance.original,
        )
        tags = erased_tags.drop_erased_tags(self.store, turn.uid, remote.original["tags"])
        remote = replace(remote, original=remote.original | {"tags": tags})
        joined_provenance = reconciliation.join_provenance(local, remote, self._undone_imports)
        changed_fields = [name for name in _JOINED_FIELDS if joined_provenance.original[name] != local.original[name]]
        if not changed_fields and joined_provenance.imports == local.imports:
            return
        was_withdrawn = provenance.is_withdrawn(self.store, turn.uid)
        old_provenance, new_provenance = (
            Provenance(
                version.imports, stored_provenance.original | {name: version.original[name] for name in changed_fields}
            )
            for version in (local, joined_provenance)
        )
        provenance.change_provenance(self.store, turn.uid, old_provenance, new_provenance, self.operation_id)
        if "text" in changed_fields and not joined_provenance.original["text"].startswith(local.original["text"]):
            edits.log_replaced_text(
                self.store, turn.uid, local.original["text"], joined_provenance.original["text"], self.now
            )
        changed_fields += ["private"] * (sum(joined_provenance.imports.values()) > sum(local.imports.values()))
        changed_fields += ["forgotten"] * was_withdrawn
        self._stale_fields += [(turn.uid, name) for name in changed_fields]
        self.counts.edits += bool(changed_fields)

    def _join_legacy_turns(self) -> None:
        """Reconcile the turns of a 0.1.0 export, whose original values are inferred from their edits."""
        for uid, values in self._legacy_values.items():
            logged_edits = self._edits.get(uid, [])
            remote = reconciliation.infer_legacy_provenance(values, logged_edits)
            if uid in self._private_imports:
                self._private_imports[uid] = remote.imports
            if uid in self._added_uids:
                original = {edit.field: edit.before for edit in reversed(logged_edits)}
                provenance.save_provenance(self.store, uid, Provenance(remote.imports, original))
            elif turn := turns.get_turn_by_uid(self.store, UNRESTRICTED, uid):
                self._join_turn(turn, remote)

    def _label_legacy_turns(self) -> None:
        """Make the new and changed turns of a 0.1.0 export private where an upgrade of their journal would."""
        private_keys = {key for key, scope in self._legacy_scopes.values() if scope == "conversation"}
        changes = [
            (uid, "private", True)
            for uid, (key, scope) in self._legacy_scopes.items()
            if (scope or key in private_keys) and not edits.get_latest_edit(self.store, uid, "private")
        ]
        if turn_count := edits.apply_changes(self.store, changes, self.now, self.operation_id):
            self.counts.notices.append(
                f"{format_count(turn_count, 'turn')} with a password, a key, a hidden comment or a privacy label: "
                "private, so never sent to a model. To change that: mem edit ID --public"
            )

    def _merge_tombstone(self, record: Record) -> None:
        uid, timestamp = self._map_uid(get_field(record, "uid", str)), get_field(record, "at", int)
        # An imported file may hide a stored turn, but only the user may erase it.
        if tombstones.insert_tombstone(
            self.store, uid, timestamp, self.operation_id, confirmed=not turns.has_turn(self.store, uid)
        ):
            self._new_tombstones.append(uid)
            self.counts.edits += 1

    def _merge_edit(self, record: Record) -> None:
        store, target = self.store, self._map_uid(get_field(record, "target", str))
        if target in self._rejected_uids or tombstones.has_confirmed_tombstone(store, target):
            return
        edit = edits.Edit(
            get_field(record, "uid", str), target, get_field(record, "field", str), record["value"], record["before"],
            get_field(record, "at", int), list(map(self._map_uid, parse_strings(record.get("seen", [])))),
            get_field(record, "reverts", OPTIONAL_TEXT) or None,
        )  # fmt: skip
        turn = turns.get_turn_by_uid(store, UNRESTRICTED, target)
        for value in (edit.value, edit.before):
            check_value(edit.field, value, is_turn=turn is not None)
        if turn and edit.field == "tags" and target not in self._added_uids:
            value, old_value = (erased_tags.drop_erased_tags(store, target, tags) for tags in (edit.value, edit.before))
            edit = replace(edit, value=value, before=old_value)
        if "seen" not in record:
            edit = reconciliation.upgrade_legacy_edit(edit, self._edits[target])
            if turn and target in self._added_uids:
                self._legacy_values.setdefault(
                    target, {name: turns.get_field_value(turn, name) for name in edits.TURN_FIELDS}
                )
            elif not turn and self._erased_conversations and edits.is_anchor_deleted(store, edit):
                return
        self._edits[target].append(edit)
        if not turn and edit.field not in edits.FLAG_FIELDS and not self._rejected_uids.isdisjoint(edit.observed_uids):
            return
        if tombstones.has_confirmed_tombstone(store, edit.uid) or (
            not turn and edits.depends_on_erased(store, edit, confirmed=True)
        ):
            return
        if edits.insert_edit(store, edit, self.operation_id, is_merged=True):
            self.counts.edits += 1
            # An added turn already has its resolved values.
            if target not in self._added_uids:
                self._stale_fields.append((target, edit.field))

    def _merge_use(self, record: Record) -> None:
        target, reply = self._map_uid(get_field(record, "target", str)), get_field(record, "reply", OPTIONAL_TEXT)
        if target in self._rejected_uids or tombstones.has_confirmed_tombstone(self.store, target):
            return
        uid, reason, timestamp = (
            get_field(record, "uid", str),
            get_field(record, "reason", str),
            get_field(record, "at", int),
        )
        use = uses.Use(uid, target, reason, reply and self._map_uid(reply), timestamp)
        if uses.insert_use(self.store, use, self.operation_id):
            self.counts.edits += 1
            self._reply_uids.update(filter(None, [use.reply]))

    def _list_local_changes(self) -> list[tuple[str, str, Any]]:
        """Return the (turn uid, field, value) that this journal's labels and the options of `add` require."""
        private_uids = list(self._labelled_uids)
        for labelled_uid in self._newly_labelled:
            private_uids += set(turns.list_conversation_turn_uids(self.store, labelled_uid)) - self._exported_uids
        # If the export lacks the edit that made a turn private, the turn must still be private.
        for uid, imports in self._private_imports.items():
            logged_edits = [edit for edit in self._edits.get(uid, ()) if edit.field == "private"]
            if not resolution.list_private_causes(imports, resolution.filter_active_edits(logged_edits)):
                private_uids.append(uid)
        changes: list[tuple[str, str, Any]] = [(uid, "private", True) for uid in private_uids]
        for uid in sorted(self._exported_uids):
            # A path's saved options apply only to new turns, so that `add --again` reverts no correction.
            options = self.input_options if uid in self._added_uids else self.input_options.explicit
            changes += [(uid, name, True) for name in ("private", "reference") if getattr(options, name)]
            if options.tags and (turn := turns.get_turn_by_uid(self.store, UNRESTRICTED, uid)):
                changes.append((uid, "tags", [*turn.tags, *options.tags]))
        return changes


def _parse_turn(record: Record, uid: str) -> turns.NewTurn:
    """Parse a `turn` record, clearing the flags that it only inherits."""
    flags = {
        name: get_field(record, name, bool) for name in ("time_guessed", "private", "forgotten", "pinned", "reference")
    }
    for flag in get_field(record, "inherited", dict, {}):
        if flag not in replies.INHERITED_FLAGS or not record["inherited"][flag]:
            raise ValueError(f"field 'inherited' has the invalid entry {flag!r}")
        flags[flag] = False
    imports = get_field(record, "imports", dict, {provenance.LEGACY_IMPORT: flags["private"]})
    if not imports or not all(isinstance(is_private, bool) for is_private in imports.values()):
        raise ValueError("field 'imports' must map at least one id to true or false")
    original = get_field(record, "original", dict, {})
    for name, value in original.items():
        check_value(name, value, is_turn=True)
    return turns.NewTurn(
        uid=uid, speaker=get_field(record, "speaker", str), text=get_field(record, "text", str),
        time=parse_time(record.get("time")), ref=get_field(record, "ref", OPTIONAL_TEXT),
        tags=parse_strings(record.get("tags")), starts_session=get_field(record, "opens", bool) or None,
        details=get_field(record, "details", (dict, type(None))), imports=imports, original=original, **flags,
    )  # fmt: skip


def _get_editable_values(turn: turns.NewTurn) -> dict[str, Any]:
    """Return the editable fields of `turn` in the format of the edit log."""
    time = {"time": turn.time.isoformat(), "guessed": turn.time_guessed}
    return {name: getattr(turn, name) for name in edits.TURN_FIELDS} | {"time": time, "tags": sorted(turn.tags)}
