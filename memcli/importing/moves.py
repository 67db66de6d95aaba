"""Detect that a file was moved or renamed, and record a conversation's current path."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from memcli.importing.alignment import Alignment, IncomingConversation
from memcli.importing.context import PIPE, ImportContext
from memcli.paths import get_file_status
from memcli.store import conversations, fingerprints, source_files, turns
from memcli.store.fingerprints import ImportedTurn
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import split_words

_MIN_SHARED_WORDS = 3
_MIN_SHARED_FRACTION = 0.7


def _contains_conversation(context: ImportContext, path: str, uid: int) -> bool:
    """Return whether the file at `path` exists and, as far as is known, still contains conversation `uid`."""
    try:
        status = get_file_status(Path(path))
    except OSError:  # An inaccessible file may still exist, so its turns must not be revised or moved.
        return True
    return status is not None and not source_files.is_replaced(context.store, path, uid, status.st_mtime_ns)


def _filter_other_paths(context: ImportContext, sources: list[str]) -> list[str]:
    """Return the `sources` that are files other than the input. The list is empty if the input is a pipe."""
    paths = [source for source in sources if "/" in source or "\\" in source]
    return [path for path in paths if context.source not in (path, PIPE)]


def has_other_file(context: ImportContext, uid: int) -> bool:
    """Return whether this journal read conversation `uid` from another file that still contains it.

    A path that only a merged journal has read does not count: that file and this one are copies on two machines.
    """
    return any(
        fingerprints.has_origin(context.store, uid, path) and _contains_conversation(context, path, uid)
        for path in _filter_other_paths(context, conversations.list_conversation_sources(context.store, uid))
    )


def record_source(context: ImportContext, alignment: Alignment, generated_key: str | None, *, is_changed: bool) -> None:
    """Record the input as an origin of the conversation, and reassign to it the turns of deleted files."""
    store, uid = context.store, alignment.uid
    paired_uids = [alignment.stored_turns[index].uid for index in alignment.matches.pairs.values()]
    is_recorded = fingerprints.has_origin(store, uid, context.source)
    sources = (
        conversations.list_conversation_sources(store, uid)
        if generated_key
        else conversations.list_turn_sources(store, paired_uids)
    )
    for path in _filter_other_paths(context, sources) if paired_uids else ():
        # A path with no origin is redacted or belongs to another machine. It is replaced only on the first import.
        is_local = fingerprints.has_origin(store, uid, path)
        if (is_local or not is_recorded) and not _contains_conversation(context, path, uid):
            input_id = conversations.get_or_create_input(store, context.source, context.format)
            conversations.move_turns(store, uid, path, input_id, None if generated_key else paired_uids)
            if path not in conversations.list_conversation_sources(store, uid):
                fingerprints.remove_origin(store, path, uid)
            # Calendars share one conversation, so only a generated key proves that the whole file moved.
            if is_local and (generated_key or path not in conversations.list_conversation_sources(store, uid)):
                context.counts.moved_from.add(path)
    # A copy of a file that still exists is not an origin: editing the copy must not revise the original.
    if is_changed or (context.source != PIPE and paired_uids and not is_recorded and not has_other_file(context, uid)):
        fingerprints.add_origin(store, context.source, uid, generated_key)


class _MissingNote(NamedTuple):
    path: Path
    stored_turn: ImportedTurn
    words: frozenset[str]


class MissingNotes:
    """An inverted index of the single-entry notes whose file no longer exists. Built lazily, once per import."""

    def __init__(self) -> None:
        self._notes: dict[int, _MissingNote] = {}
        self._uids_by_word: defaultdict[str, list[int]] | None = None

    def find_renamed_note(self, context: ImportContext, incoming: IncomingConversation) -> int | None:
        """Return the conversation of the missing note that `incoming` is a renamed and edited version of, if any."""
        if context.source == PIPE or not incoming.has_notes or len({turn.time for turn in incoming.turns}) > 1:
            return None
        uids_by_word = self._uids_by_word = (
            self._build_index(context) if self._uids_by_word is None else self._uids_by_word
        )
        if not self._notes:
            return None
        new_words = {word for turn in incoming.turns for word in split_words(turn.text)}
        shared_counts = Counter(uid for word in new_words for uid in uids_by_word.get(word, ()) if uid in self._notes)
        for uid in sorted(shared_counts, key=lambda uid: len(self._notes[uid].words) - 2 * shared_counts[uid]):
            note = self._notes[uid]
            if _is_renamed(context, incoming, uid, note, new_words) and not has_other_file(context, uid):
                del self._notes[uid]
                return uid
        return None

    def _build_index(self, context: ImportContext) -> defaultdict[str, list[int]]:
        store, uids_by_word = context.store, defaultdict(list)
        for uid, path in conversations.list_note_sources(store):
            if path == PIPE or (Path(path).exists() and fingerprints.has_origin(store, uid, path)):
                continue
            stored_turns = fingerprints.list_imported_turns(store, uid)
            if len({stored_turn.time for stored_turn in stored_turns}) == 1 and (
                turn := turns.get_turn_by_uid(store, UNRESTRICTED, stored_turns[0].uid)
            ):
                self._notes[uid] = _MissingNote(Path(path), stored_turns[0], frozenset(split_words(turn.text)))
                for word in self._notes[uid].words:
                    uids_by_word[word].append(uid)
        return uids_by_word


def _is_renamed(
    context: ImportContext, incoming: IncomingConversation, uid: int, note: _MissingNote, new_words: set[str]
) -> bool:
    """Return whether `incoming` is `note` under a new name, and not another note on the same template."""
    latest_fingerprint, fingerprint, path = (
        note.stored_turn.fingerprints[-1],
        incoming.fingerprints[0],
        Path(context.source),
    )
    if latest_fingerprint.raw_time_digest and latest_fingerprint.raw_time_digest != fingerprint.raw_time_digest:
        # The date in the file's name was corrected. Only a rename preserves the modification time.
        return latest_fingerprint.text_digest == fingerprint.text_digest and source_files.has_modification_time(
            context.store, uid, context.modified_ns
        )
    shared_count = len(note.words & new_words)
    if shared_count < _MIN_SHARED_WORDS or shared_count < _MIN_SHARED_FRACTION * len(note.words):
        return False
    is_nearby = note.path.is_relative_to(context.directory or path.parent) or note.path.name == path.name
    if shared_count == len(note.words):
        return len(new_words) <= (10 if is_nearby else 2) * shared_count
    # Entries on one template, such as measurements, differ in their numbers, and so do their file names.
    names = [
        "".join(character for character in name if not character.isdigit()) for name in (path.name, note.path.name)
    ]
    is_series = path.name != note.path.name and names[0] == names[1]
    return is_nearby and not is_series and len(new_words) <= 3 * shared_count
