"""Store a parsed conversation: identify it, label it, update its stored turns and append its new ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from memcli.formats import ParsedConversation, ParsedTurn
from memcli.importing.alignment import Alignment, IncomingConversation, compute_fingerprint, compute_text_digest
from memcli.importing.context import PIPE, ImportContext
from memcli.importing.format_1_masking import mask_as_format_1
from memcli.importing.identity import ConversationFinder, compute_content_digest, is_single_undated
from memcli.importing.moves import MissingNotes, record_source
from memcli.importing.path_options import SavedOptions
from memcli.importing.privacy import ProtectedTurns, apply_label, label_conversation
from memcli.importing.updating import TurnUpdater, swap_day_and_month
from memcli.store import conversations, edit_history, edits, fingerprints, source_files, turns
from memcli.store.fingerprints import Fingerprint
from memcli.store.rows import compute_conversation_uid
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_hex_digest
from memcli.text.passwords import find_passwords
from memcli.text.secrets import mask_secrets
from memcli.text.words import split_words

_MAX_PREFIX_TURNS = 8


class ConversationImporter:
    """Stores the conversations of one input, inside the caller's transaction."""

    def __init__(
        self,
        context: ImportContext,
        missing_notes: MissingNotes,
        saved_options: SavedOptions,
        protected_turns: ProtectedTurns,
    ) -> None:
        self._saved_options, self._protected_turns = saved_options, protected_turns
        self._context, self._finder = context, ConversationFinder(context, missing_notes)

    def import_conversation(self, parsed: ParsedConversation) -> None:
        """Store the new and changed turns of `parsed`."""
        context, store, input_options = self._context, self._context.store, self._context.input_options
        incoming, secret_counts = _build_incoming(parsed)
        key, alignment = self._identify_conversation(parsed, incoming)
        turns_to_store = list(parsed.turns if input_options.keep_secrets else incoming.turns)
        if context.format == "csv" and not alignment.matches.pairs:
            if (replaced_uids := self._hide_unparsed_table(incoming, turns_to_store)) is None:
                context.counts.omitted_count += len(incoming.turns)
                return
            alignment = replace(alignment, duplicated_uids=alignment.duplicated_uids | replaced_uids)
        uid, has_key = alignment.uid, key is not None
        new_indexes = self._omit_erased_turns(uid, incoming, self._select_new_indexes(alignment, turns_to_store))
        if key is None:
            key = fingerprints.get_generated_key(store, uid) or self._generate_key(incoming)
            uid = uid or compute_conversation_uid(key)
            alignment = replace(alignment, uid=uid)
        label = label_conversation(context, parsed, key, alignment)
        updater = TurnUpdater(context, alignment, incoming, label)
        updater.update_turns(turns_to_store)
        self._inherit_flags(alignment, incoming, turns_to_store, new_indexes, label.private)
        if not has_key:
            apply_label(context, alignment, label)
        if new_indexes or conversations.get_conversation_key(store, uid) is not None:
            conversation_id = self._ensure_conversation(uid, key, has_key, parsed)
            new_turns = self._build_turns(
                uid, key, incoming, turns_to_store, new_indexes, label.private, updater.has_swapped_guess()
            )
            if new_turns:
                turn_fingerprints = [incoming.fingerprints[index] for index in new_indexes]
                self._append_turns(conversation_id, alignment, new_turns, turn_fingerprints)
            for turn in new_turns:
                if turn.private and incoming.has_notes:
                    self._protected_turns.add_private_note(turn.uid, turn.text)
        record_source(
            context, alignment, None if has_key else key, is_changed=bool(new_indexes or alignment.matches.revised)
        )
        if context.source != PIPE:
            version = source_files.FileVersion(compute_content_digest(incoming), context.modified_ns)
            source_files.save_version(store, context.source, uid, version)
        if context.format == "transcript" and len(new_indexes) == len(turns_to_store):
            self._hide_misparsed_prefix(uid, incoming.turns)
        context.counts.conversations.add(uid)
        if not input_options.keep_secrets:
            context.counts.secrets += sum(secret_counts[index] for index in (*new_indexes, *alignment.matches.revised))

    def _append_turns(
        self,
        conversation_id: int,
        alignment: Alignment,
        new_turns: list[turns.NewTurn],
        turn_fingerprints: list[Fingerprint],
    ) -> None:
        """Store `new_turns`, adding the tags and `reference` saved for the other sources of the paired turns."""
        context, store = self._context, self._context.store
        paired_uids = [alignment.stored_turns[index].uid for index in alignment.matches.pairs.values()]
        for path in map(Path, conversations.list_turn_sources(store, paired_uids)):
            if path.is_absolute() and str(path) != context.source:
                saved_options = self._saved_options.resolve_options(path)
                new_turns = [
                    replace(
                        turn,
                        tags=(*turn.tags, *saved_options.tags),
                        reference=turn.reference or saved_options.reference,
                    )
                    for turn in new_turns
                ]
        input_id = conversations.get_or_create_input(store, context.source, context.format)
        turns.insert_turns(store, new_turns, conversation_id, input_id, context.operation_id)
        turn_uids = (turn.uid for turn in new_turns)
        fingerprints.insert_fingerprints(
            store, alignment.uid, zip(turn_uids, turn_fingerprints, strict=True), context.operation_id
        )
        context.counts.count_new_turns(new_turns)

    def _identify_conversation(
        self, parsed_conversation: ParsedConversation, incoming: IncomingConversation
    ) -> tuple[str | None, Alignment]:
        """Return the conversation's own key, or None if it has none, and its alignment with the stored turns."""
        input_options = self._context.input_options
        if (uid := input_options.conversation_uid) is not None:
            return conversations.get_conversation_key(
                self._context.store, uid
            ) or f"{uid:x}", self._finder.align_conversation(uid, incoming)
        key = parsed_conversation.key if input_options.conversation is None else input_options.conversation
        return key, self._finder.find_conversation(incoming) if key is None else self._finder.align_conversation(
            compute_conversation_uid(key), incoming
        )

    def _select_new_indexes(self, alignment: Alignment, turns_to_store: list[ParsedTurn]) -> list[int]:
        """Return the indexes of the turns to append.

        A private comment that is split from a stored entry inherits its state: it is omitted if the entry is erased,
        and marked as forgotten in `turns_to_store` if the entry is forgotten.
        """
        pairs, indexes = alignment.matches.pairs, []
        for index, turn in enumerate(turns_to_store):
            if index in pairs:
                continue
            is_split = (
                turn.private and index - 1 in alignment.matches.revised and turns_to_store[index - 1].time == turn.time
            )
            entry = (
                alignment.stored_turns[pairs[index - 1]] if is_split and not turns_to_store[index - 1].private else None
            )
            if entry and entry.forgotten:
                turns_to_store[index] = replace(turn, forgotten=True)
            if not entry or entry.time:
                indexes.append(index)
        return indexes

    def _omit_erased_turns(self, uid: int, incoming: IncomingConversation, indexes: list[int]) -> list[int]:
        """Return `indexes` without the copies of erased turns, which are counted as omitted."""
        remaining = [
            index for index in indexes if not self._protected_turns.is_erased(self._context, uid, incoming, index)
        ]
        self._context.counts.omitted_count += len(indexes) - len(remaining)
        return remaining

    def _inherit_flags(
        self,
        alignment: Alignment,
        incoming: IncomingConversation,
        turns_to_store: list[ParsedTurn],
        indexes: list[int],
        is_private: bool,
    ) -> None:
        """Flag the new turns that copy a private turn, or are part of a forgotten undated note of the same file."""
        context = self._context
        if not is_private and context.input_options.explicit.private is not False:
            for index in self._protected_turns.find_private_copies(context, alignment.uid, incoming, indexes):
                turns_to_store[index] = replace(turns_to_store[index], private=True)
        if incoming.has_notes and alignment.is_same_file and len(alignment.stored_turns) == 1:
            stored_turn = alignment.stored_turns[0]
            if (
                stored_turn.forgotten and not alignment.matches.pairs and not stored_turn.fingerprints[-1].time_digest
            ) and (turn := turns.get_turn_by_uid(context.store, UNRESTRICTED, stored_turn.uid)):
                for index in indexes:
                    if turns_to_store[index].text in turn.text:
                        turns_to_store[index] = replace(turns_to_store[index], forgotten=True)

    def _hide_unparsed_table(self, incoming: IncomingConversation, turns_to_store: list[ParsedTurn]) -> set[int] | None:
        """Hide the prose turn that contains this table, and copy its flags to the rows in `turns_to_store`.

        Return its conversation uids, or None if it is erased.
        """
        context, store, hidden_uids = self._context, self._context.store, set[int]()
        for uid in fingerprints.list_source_conversations(store, context.source, 1) if context.source != PIPE else ():
            stored_turns = fingerprints.list_imported_turns(store, uid)
            if len(stored_turns) == 1 and (fingerprints.get_generated_key(store, uid) or "").startswith("prose-"):
                if (turn := turns.get_turn_by_uid(store, UNRESTRICTED, stored_turns[0].uid)) is None:
                    return None
                words = set(split_words(turn.text))
                if indexes := {
                    index for index, row in enumerate(incoming.turns) if words.issuperset(split_words(row.text))
                }:
                    is_forgotten = turn.forgotten and edit_history.is_set_by_user(store, turn.uid, "forgotten")
                    is_private = turn.private and (
                        context.input_options.explicit.private is not False
                        or edit_history.is_set_by_user(store, turn.uid, "private")
                    )
                    turns_to_store[:] = [
                        replace(
                            row,
                            private=row.private or is_private,
                            forgotten=row.forgotten or (is_forgotten and index in indexes),
                        )
                        for index, row in enumerate(turns_to_store)
                    ]
                    edits.change_memory(store, turn, context.now, context.operation_id, forgotten=True)
                    hidden_uids.add(uid)
        return hidden_uids

    def _hide_misparsed_prefix(self, uid: int, parsed_turns: Sequence[ParsedTurn]) -> None:
        """Hide the prose turn that an earlier import parsed from the first lines of `parsed_turns`.

        A transcript is parsed as prose until a speaker recurs.
        """
        context, store = self._context, self._context.store
        lines = [f"{turn.speaker}: {turn.text}" for turn in parsed_turns[:_MAX_PREFIX_TURNS]]
        prefix_digests = {
            compute_text_digest("user", separator.join(lines[:line_count]))
            for line_count in range(1, len(lines) + 1)
            for separator in ("\n", "\n\n")
        }
        for conversation in {uid, *fingerprints.list_source_conversations(store, context.source, 3)}:
            for stored_turn in fingerprints.list_imported_turns(store, conversation)[:1]:
                if stored_turn.fingerprints[-1].text_digest in prefix_digests and (
                    turn := turns.get_turn_by_uid(store, UNRESTRICTED, stored_turn.uid)
                ):
                    edits.change_memory(store, turn, context.now, context.operation_id, forgotten=True)

    def _get_entry_time(self, incoming: IncomingConversation) -> str:
        """Return the time that distinguishes one undated text in a pipe from its repetitions, or "" for other input."""
        context = self._context
        is_entry = context.source == PIPE and is_single_undated(incoming)
        return (context.input_options.at or context.now).isoformat(timespec="minutes") if is_entry else ""

    def _generate_key(self, incoming: IncomingConversation) -> str:
        """Derive a key from the first turns, so that every journal generates the same key for the conversation."""
        context, entry_time = self._context, self._get_entry_time(incoming)
        prefix_digests, all_digests = (
            [fingerprint[:2] for fingerprint in turn_fingerprints]
            for turn_fingerprints in (incoming.fingerprints[:3], incoming.fingerprints)
        )
        for attempt in count():
            digest = compute_hex_digest(entry_time, all_digests if attempt else prefix_digests, attempt)
            key = f"{context.format}-{digest[:10]}"
            if not fingerprints.has_fingerprints(context.store, compute_conversation_uid(key)):
                break
        return key

    def _ensure_conversation(self, uid: int, key: str, has_key: bool, parsed_conversation: ParsedConversation) -> int:
        context, store = self._context, self._context.store
        title, exists = (
            parsed_conversation.title and mask_secrets(parsed_conversation.title)[0],
            conversations.get_conversation_key(store, uid) is not None,
        )
        if not exists and fingerprints.has_fingerprints(store, uid):
            title = ""  # The title was erased together with all of the conversation's turns.
        input_id = 0 if exists else conversations.get_or_create_input(store, context.source, context.format)
        return conversations.get_or_create_conversation(
            store, key, input_id, keyed=has_key, title=title, project=parsed_conversation.project, uid=uid
        )

    def _build_turns(
        self,
        uid: int,
        key: str,
        incoming: IncomingConversation,
        turns_to_store: Sequence[ParsedTurn],
        indexes: list[int],
        is_private: bool,
        swap_ambiguous_dates: bool,
    ) -> list[turns.NewTurn]:
        """Build the turns at `indexes`. `swap_ambiguous_dates` swaps day and month where their order was guessed."""
        context, input_options = self._context, self._context.input_options
        last_time, new_turns = None, []
        for turn_uid, index in zip(self._generate_uids(uid, key, incoming, indexes), indexes, strict=True):
            turn = turns_to_store[index]
            if swap_ambiguous_dates and turn.ambiguous_date and turn.time:
                turn = replace(turn, time=swap_day_and_month(turn.time) or turn.time)
            last_time = context.get_local_time(turn) or last_time
            has_password = not (is_private or turn.private) and bool(find_passwords(turn.text))
            context.counts.passwords += has_password
            new_turns.append(
                turns.NewTurn(
                    uid=turn_uid, speaker=turn.speaker, text=turn.text,
                    time=last_time or input_options.at or context.now,
                    time_guessed=not turn.time and bool(last_time or not input_options.at), ref=turn.ref,
                    tags=(*turn.tags, *input_options.tags), private=is_private or turn.private or has_password,
                    reference=input_options.reference, forgotten=turn.forgotten, details=turn.details,
                    starts_session=incoming.has_notes or None,
                )
            )  # fmt: skip
        return new_turns

    def _generate_uids(self, uid: int, key: str, incoming: IncomingConversation, indexes: list[int]) -> Iterable[str]:
        """Yield uids for the turns at `indexes` that are equal in every journal. Repetitions are numbered."""
        if not indexes:
            return
        used_uids = {stored_turn.uid for stored_turn in fingerprints.list_imported_turns(self._context.store, uid)}
        entry_time = self._get_entry_time(incoming)
        repeat_counts: Counter[tuple[object, ...]] = Counter()
        for fingerprint in (incoming.fingerprints[index] for index in indexes):
            digest_input = (
                key,
                fingerprint.ref,
                fingerprint.raw_time_digest or entry_time,
                None if fingerprint.ref and fingerprint.raw_time_digest else fingerprint.text_digest,
            )
            while (turn_uid := compute_hex_digest("turn", *digest_input, repeat_counts[digest_input])) in used_uids:
                repeat_counts[digest_input] += 1
            used_uids.add(turn_uid)
            yield turn_uid


def _build_incoming(parsed_conversation: ParsedConversation) -> tuple[IncomingConversation, list[int]]:
    """Return the masked turns with their fingerprints, and the number of secrets in each turn."""
    # Fingerprint the masked text even with `keep_secrets`, so that a secret cannot be brute-forced from a digest.
    masked_turns, secret_counts, format_1_fingerprints = [], [], {}
    for index, turn in enumerate(parsed_conversation.turns):
        text, secret_count = mask_secrets(turn.text)
        masked_turns.append(replace(turn, text=text) if secret_count else turn)
        secret_counts.append(secret_count)
        if (format_1_text := mask_as_format_1(turn.text)) != text:
            format_1_fingerprints[index] = compute_fingerprint(replace(turn, text=format_1_text))
    turn_fingerprints = [compute_fingerprint(turn) for turn in masked_turns]
    return IncomingConversation(
        masked_turns, turn_fingerprints, parsed_conversation.notes, format_1_fingerprints=format_1_fingerprints
    ), secret_counts
