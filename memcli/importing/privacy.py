"""Decide the privacy label of an imported conversation, and detect copies of private and erased turns."""

from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from memcli.formats import ParsedConversation, ParsedTurn
from memcli.importing.alignment import Alignment, IncomingConversation, compute_text_digest
from memcli.importing.context import PIPE, ImportContext
from memcli.importing.identity import strip_template_lines
from memcli.store import conversations, edits, fingerprints, labels, source_files, source_paths, turns
from memcli.store.connection import Store
from memcli.store.fingerprints import Fingerprint
from memcli.store.rows import compute_conversation_uid
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import extract_terms

_NOTES_KEY = "notes"
# People repeat shorter texts. The lower limit only makes a note private, and omits nothing.
_MIN_PRIVATE_NOTE_LENGTH, _MIN_COPY_LENGTH = 20, 40
# A copy shares this fraction of the shingles of the original, or of its own if it is a long excerpt.
_MIN_SHARED_FRACTION, _MIN_SHARED_SHINGLES, _MIN_EXCERPT_SHINGLES = 0.6, 3, 12
# Candidates are found by this many characters at each end of a private note.
_INDEXED_LENGTH = 150
_MAX_POSTINGS, _MAX_CANDIDATES = 20, 5


class Label(NamedTuple):
    """Whether the conversation's turns are private, and whether this import sets that label."""

    private: bool
    is_new: bool


def label_conversation(context: ImportContext, parsed: ParsedConversation, key: str, alignment: Alignment) -> Label:
    """Set the label for `--private`, the file's own label or a private original. Clear it for `--public`."""
    store, input_options = context.store, context.input_options
    input_uids, related_uids = [alignment.uid], set(alignment.duplicated_uids)
    if key == _NOTES_KEY or (context.format == "ics" and input_options.conversation is None):
        # Unrelated inputs share this conversation, so the label is kept per file.
        paired_uids = [alignment.stored_turns[index].uid for index in alignment.matches.pairs.values()]
        sources = set(conversations.list_turn_sources(store, paired_uids))
        input_uids = [] if context.source == PIPE else [compute_conversation_uid(f"{key}\n{context.source}")]
        related_uids = {compute_conversation_uid(f"{key}\n{source}") for source in sources}
    labelled_uids = [uid for uid in input_uids if labels.is_conversation_private(store, uid)]
    if input_options.explicit.private is False and not input_options.private and not parsed.private:
        for uid in labelled_uids:
            labels.set_conversation_label(store, uid, private=False, cause="option", now=context.now)
            source_paths.record_cleared_label(store, "conversation", uid, context.operation_id)
            context.counts.labels += 1
        return Label(private=False, is_new=False)
    if labelled_uids:
        return Label(private=True, is_new=False)
    if (
        input_options.private
        or parsed.private
        or any(labels.is_conversation_private(store, uid) for uid in related_uids)
    ):
        cause = "file" if parsed.private and not input_options.private else "option"
        for uid in input_uids:
            labels.set_conversation_label(store, uid, private=True, cause=cause, now=context.now)
        return Label(private=True, is_new=True)
    return Label(private=False, is_new=False)


def apply_label(context: ImportContext, alignment: Alignment, label: Label) -> None:
    """Apply a new label or `--private` to the conversation's stored turns that the input no longer contains."""
    if label.is_new or context.input_options.explicit.private:
        paired_indexes = set(alignment.matches.pairs.values())
        for index, stored_turn in enumerate(alignment.stored_turns):
            if index not in paired_indexes and (
                turn := turns.get_turn_by_uid(context.store, UNRESTRICTED, stored_turn.uid)
            ):
                context.counts.edits += edits.change_memory(
                    context.store, turn, context.now, context.operation_id, private=True
                )


class ProtectedTurns:
    """Detects copies of private and erased turns in any conversation. Its indexes are built lazily, once per import."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._uids_by_shingle: defaultdict[tuple[str, str], list[str]] | None = None
        self._source_digests: tuple[str, set[tuple[int, int]]] = (PIPE, set())
        self._checked_digests: set[int] = set()
        self._private_digests: set[int] = set()

    def is_erased(self, context: ImportContext, uid: int, incoming: IncomingConversation, index: int) -> bool:
        """Return whether the turn at `index`, new in conversation `uid`, equals an erased turn or extends one."""
        if not self._erased_by_digest:
            return False
        turn, fingerprint = incoming.turns[index], incoming.fingerprints[index]
        digests = [fingerprint.text_digest]
        if index in incoming.format_1_fingerprints:
            digests.append(incoming.format_1_fingerprints[index].text_digest)
        if incoming.has_notes:
            digests += [
                compute_text_digest(turn.speaker, turn.text[:length])
                for length in self._erased_lengths[: bisect_left(self._erased_lengths, len(turn.text))]
                if not turn.text[length - 1 : length + 1].isalnum()
            ]
        return any(
            erased.length >= _MIN_COPY_LENGTH
            or (erased_uid != uid and _is_same_record(context, erased_uid, erased, fingerprint))
            for digest in digests
            for erased_uid, erased in self._erased_by_digest.get(digest, ())
        )

    def find_private_copies(
        self, context: ImportContext, uid: int, incoming: IncomingConversation, indexes: list[int]
    ) -> set[int]:
        """Return those of `indexes`, new in conversation `uid`, that equal a private turn or edit a private note."""
        if not indexes or not conversations.has_private_turns(self._store):
            return set()
        if self._source_digests[0] != context.source != PIPE:
            self._source_digests = context.source, fingerprints.load_private_source_digests(self._store, context.source)
        # In a conversation that is already stored, a new turn with a short text is a repetition.
        is_reread = context.source != PIPE and not fingerprints.has_fingerprints(self._store, uid)
        new_fingerprints = {index: incoming.fingerprints[index] for index in indexes}
        digests = {
            fingerprint.text_digest
            for fingerprint in new_fingerprints.values()
            if fingerprint.length >= (_MIN_PRIVATE_NOTE_LENGTH if incoming.has_notes else _MIN_COPY_LENGTH)
        } - self._checked_digests
        self._checked_digests |= digests
        self._private_digests.update(fingerprints.filter_private_digests(self._store, digests))
        return {
            index
            for index, fingerprint in new_fingerprints.items()
            if fingerprint.text_digest in self._private_digests
            or (is_reread and fingerprint[:2] in self._source_digests[1])
            or (incoming.has_notes and self._is_edited_copy(incoming.turns[index]))
        }

    def add_private_note(self, turn_uid: str, text: str) -> None:
        """Index a stored private note, unless the index is not built yet."""
        if self._uids_by_shingle is not None:
            for shingle in _compute_shingles(text[:_INDEXED_LENGTH]) | _compute_shingles(text[-_INDEXED_LENGTH:]):
                if len(postings := self._uids_by_shingle[shingle]) < _MAX_POSTINGS:
                    postings.append(turn_uid)

    def _is_edited_copy(self, turn: ParsedTurn) -> bool:
        if self._uids_by_shingle is None:
            self._uids_by_shingle = defaultdict(list)
            for uid, text in conversations.stream_private_notes(self._store, UNRESTRICTED):
                self.add_private_note(uid, text)
        shingles = _compute_shingles(turn.text) if self._uids_by_shingle else set()
        hit_counts = Counter(uid for shingle in sorted(shingles) for uid in self._uids_by_shingle.get(shingle, ()))
        for uid, hit_count in hit_counts.most_common(_MAX_CANDIDATES):
            if hit_count >= _MIN_SHARED_SHINGLES and (
                original := turns.get_turn_by_uid(self._store, UNRESTRICTED, uid)
            ):
                original_shingles = _compute_shingles(original.text)
                size = min(len(original_shingles), max(len(shingles), _MIN_EXCERPT_SHINGLES))
                if len(shingles & original_shingles) >= _MIN_SHARED_FRACTION * size:
                    return True
        return False

    @cached_property
    def _erased_by_digest(self) -> dict[int, list[tuple[int, Fingerprint]]]:
        erased_by_digest = defaultdict(list)
        for uid, fingerprint in fingerprints.list_erased_fingerprints(self._store):
            erased_by_digest[fingerprint.text_digest].append((uid, fingerprint))
        return erased_by_digest

    @cached_property
    def _erased_lengths(self) -> list[int]:
        return sorted({erased.length for versions in self._erased_by_digest.values() for _, erased in versions})


def _is_same_record(context: ImportContext, erased_uid: int, erased: Fingerprint, fingerprint: Fingerprint) -> bool:
    """Return whether a short erased text is read again from its file, and was not written a second time."""
    if context.source == PIPE or erased.text_digest != fingerprint.text_digest:
        return False
    if source_files.has_modification_time(context.store, erased_uid, context.modified_ns):
        return True
    return 0 != erased.raw_time_digest == fingerprint.raw_time_digest and fingerprints.has_origin(
        context.store, erased_uid, context.source
    )


def _compute_shingles(text: str) -> set[tuple[str, str]]:
    """Return the pairs of consecutive terms in `text`, without its template lines."""
    return set(pairwise(extract_terms(strip_template_lines(text))))
