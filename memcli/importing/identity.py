"""Find the stored conversation that an input belongs to, and pair their turns."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import PurePath

from memcli.formats import ParsedTurn
from memcli.importing.alignment import (
    Alignment,
    IncomingConversation,
    TurnMatches,
    compute_text_digest,
    compute_time_digest,
    is_same_conversation,
    match_turns,
)
from memcli.importing.context import PIPE, ImportContext
from memcli.importing.moves import MissingNotes, has_other_file
from memcli.store import conversations, fingerprints, source_files, turns
from memcli.store.fingerprints import ImportedTurn
from memcli.store.rows import encode_timestamp
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_int_digest
from memcli.text.words import extract_terms

# The same undated text through a pipe is a duplicate within this interval, and a new entry after it.
RETRY_INTERVAL = timedelta(minutes=10)
# Undated text of at least this length is not written twice by coincidence.
_DISTINCTIVE_LENGTH = 200
# On a later day, a revision loses at most this fraction of the terms in its changed lines, unless so many terms are
# unchanged that the file is a document and not a template.
_MAX_LOST_FRACTION, _MIN_DOCUMENT_TERMS = 0.3, 40
_TEMPLATE_LINE = re.compile(r"^[ \t]*+(?:#{1,6} .*|[-*+] \[.\].*|.*:)$", re.MULTILINE)
_ZONE_OFFSETS = [timedelta(minutes=minutes) for minutes in range(-20 * 60, 20 * 60 + 1, 15) if minutes]
_MAX_PROBES = 12
_MAX_DELIMITER_LENGTH = 40


def is_single_undated(incoming: IncomingConversation) -> bool:
    """Return whether the input is one text with neither a time nor an id."""
    return (
        len(incoming.fingerprints) == 1
        and not incoming.fingerprints[0].raw_time_digest
        and incoming.fingerprints[0].ref is None
    )


def compute_content_digest(incoming: IncomingConversation) -> int:
    """Return a digest that changes with the text or written time of any turn."""
    return compute_int_digest("content", *(fingerprint[:2] for fingerprint in incoming.fingerprints))


class ConversationFinder:
    """Aligns the conversations of one input with the stored ones."""

    def __init__(self, context: ImportContext, missing_notes: MissingNotes) -> None:
        self._context, self._store, self._missing_notes = context, context.store, missing_notes

    def align_conversation(self, uid: int, incoming: IncomingConversation, *, is_renamed: bool = False) -> Alignment:
        """Pair `incoming` with the turns of conversation `uid`. `is_renamed` treats the file as its source."""
        store, source = self._store, self._context.source
        is_same_file = is_renamed or (source != PIPE and fingerprints.has_origin(store, uid, source))
        version = source_files.get_version(store, source, uid)
        is_unchanged = version is not None and version.content == compute_content_digest(incoming)
        stored_turns, duplicated_uids = fingerprints.list_imported_turns(store, uid), frozenset[int]()
        remasked_uids = _translate_format_1_fingerprints(stored_turns, incoming)
        if is_single_undated(incoming):
            if any(
                stored_turn.fingerprints[-1].text_digest == incoming.fingerprints[0].text_digest
                for stored_turn in stored_turns
            ):
                duplicated_uids = frozenset([uid])
            stored_turns = [
                stored_turn
                for stored_turn in stored_turns
                if self._can_be_same_entry(uid, stored_turn, incoming.turns[0], is_renamed)
            ]
        is_reparsed = is_same_file and self._is_reparsed(uid, stored_turns, incoming)
        incoming = replace(incoming, is_same_file=is_same_file, is_unchanged=is_unchanged, is_reparsed=is_reparsed)
        matches = match_turns(stored_turns, incoming, self._get_text)
        self._pair_by_stored_time(uid, incoming, stored_turns, matches)
        _pair_reexported_turns(stored_turns, incoming, matches, self._get_text)
        matches.revised.update(
            index
            for index, stored_index in matches.pairs.items()
            if stored_turns[stored_index].uid in remasked_uids
            and stored_turns[stored_index].fingerprints[-1][:2] == incoming.fingerprints[index][:2]
        )
        return Alignment(uid, stored_turns, matches, is_same_file, duplicated_uids)

    def find_conversation(self, incoming: IncomingConversation) -> Alignment:
        """Return the best alignment of input that has no key."""
        best_alignment, best_score, duplicated_uids = None, -1.0, set[int]()
        for uid in self._list_candidates(incoming):
            alignment = self.align_conversation(uid, incoming)
            stored_turns, matches = alignment.stored_turns, alignment.matches
            duplicated_uids |= alignment.duplicated_uids
            if not stored_turns or not is_same_conversation(
                stored_turns, replace(incoming, is_same_file=alignment.is_same_file), matches
            ):
                continue
            duplicated_uids.add(uid)
            is_edited = any(index not in incoming.format_1_fingerprints for index in matches.revised)
            if is_edited and not alignment.is_same_file and has_other_file(self._context, uid):
                continue
            union_size = len(stored_turns) + len(incoming.fingerprints) - len(matches.pairs)
            score = (len(matches.pairs) - len(matches.revised) / 2) / union_size
            if score > best_score:
                best_alignment, best_score = alignment, score
        if best_alignment is None and (renamed_uid := self._missing_notes.find_renamed_note(self._context, incoming)):
            alignment = self.align_conversation(renamed_uid, incoming, is_renamed=True)
            best_alignment = alignment if alignment.matches.pairs else None
            duplicated_uids.add(renamed_uid)
        return (
            replace(best_alignment, duplicated_uids=frozenset())
            if best_alignment
            else Alignment(duplicated_uids=frozenset(duplicated_uids))
        )

    def _list_candidates(self, incoming: IncomingConversation) -> list[int]:
        store, turn_fingerprints = self._store, incoming.fingerprints
        indexes = sorted(
            {0, 1, 2, len(turn_fingerprints) // 2, len(turn_fingerprints) - 2, len(turn_fingerprints) - 1}
            & set(range(len(turn_fingerprints)))
        )
        probes = [turn_fingerprints[index] for index in indexes]
        probes += [
            incoming.format_1_fingerprints[index] for index in indexes if index in incoming.format_1_fingerprints
        ]
        match_counts = Counter(
            uid
            for uids in fingerprints.find_conversations_by_fingerprints(store, probes)
            for uid in dict.fromkeys(uids)
        )
        candidates = source_files.list_conversations(store, self._context.source, compute_content_digest(incoming))
        candidates += fingerprints.list_source_conversations(store, self._context.source, 3)
        candidates += [uid for uid, _ in match_counts.most_common(10)]
        if times := [encode_timestamp(time)[0] for index in indexes if (time := incoming.turns[index].time)]:
            candidates += fingerprints.find_conversations_at_times(store, times)
            if not incoming.has_notes:
                text_digests = {fingerprint.text_digest for fingerprint in (*turn_fingerprints[:_MAX_PROBES], *probes)}
                text_counts = Counter(
                    uid for digest in text_digests for uid in fingerprints.find_conversations_by_text(store, digest)
                )
                candidates += [uid for uid, count in text_counts.most_common(3) if count > 1]
        # Two conversations of one input are distinct, even if their text is equal.
        return [uid for uid in dict.fromkeys(candidates) if uid not in self._context.counts.conversations]

    def _can_be_same_entry(self, uid: int, stored_turn: ImportedTurn, turn: ParsedTurn, is_renamed: bool) -> bool:
        """Return whether the undated `turn` may duplicate or revise `stored_turn`. Ambiguous cases return False."""
        context, store, explicit_time = self._context, self._store, self._context.input_options.at
        digest = compute_text_digest(turn.speaker, turn.text)
        is_equal = any(fingerprint.text_digest == digest for fingerprint in stored_turn.fingerprints)
        if stored_turn.time is None:
            return is_equal or context.source != PIPE
        if context.source == PIPE:
            return self._is_retry_time(stored_turn, stored_turn.time) and (
                is_equal or _has_appended_lines(stored_turn, turn)
            )
        is_same_file = fingerprints.has_origin(store, uid, context.source)
        was_read = is_same_file or source_files.get_version(store, context.source, uid) is not None
        if (explicit_time or context.now).date() == stored_turn.time.date():
            return True
        if was_read and not explicit_time:
            text = self._get_text(stored_turn.uid) or ""
            is_corrected = compute_text_digest(turn.speaker, text) != stored_turn.fingerprints[-1].text_digest
            return is_equal or is_corrected or _is_later_revision(text, turn.text)
        if not is_equal:
            return not explicit_time and (is_renamed or not has_other_file(context, uid))
        if len(turn.text) >= _DISTINCTIVE_LENGTH or (was_read and (context.directory or stored_turn.time_guessed)):
            return True
        if source_files.has_modification_time(store, uid, context.modified_ns):
            return was_read or not has_other_file(context, uid)
        return not explicit_time and not has_other_file(context, uid) and self._may_be_moved(uid)

    def _is_reparsed(self, uid: int, stored_turns: list[ImportedTurn], incoming: IncomingConversation) -> bool:
        """Return whether the file may still have the text of an erased note, although their digests differ."""
        if len(stored_turns) != 1 or stored_turns[0].time:
            return False
        # Release 0.1.0 stored a note together with its hidden comments and their delimiters.
        public_length = sum(len(turn.text) for turn in incoming.turns if not turn.private)
        comment_length = sum(len(turn.text) + _MAX_DELIMITER_LENGTH for turn in incoming.turns if turn.private)
        if 0 < public_length < stored_turns[0].fingerprints[-1].length <= public_length + comment_length:
            return True
        store, modified_ns = self._store, self._context.modified_ns
        if source_files.has_version(store, uid) or modified_ns is None:
            return source_files.has_modification_time(store, uid, modified_ns)
        return modified_ns // 10**9 <= fingerprints.get_erasure_time(store, stored_turns[0].uid)

    def _is_retry_time(self, stored_turn: ImportedTurn, stored_time: datetime) -> bool:
        explicit_time, is_recent = (
            self._context.input_options.at,
            abs(self._context.now - stored_time) <= RETRY_INTERVAL,
        )
        return (
            explicit_time.replace(microsecond=0) == stored_time or (is_recent and stored_turn.time_guessed)
            if explicit_time
            else is_recent
        )

    def _may_be_moved(self, uid: int) -> bool:
        """Return whether the file has the name of the conversation's source, or no modification time is recorded."""
        names = {PurePath(source).name for source in conversations.list_conversation_sources(self._store, uid)}
        return PurePath(self._context.source).name in names or not source_files.has_version(self._store, uid)

    def _get_text(self, turn_uid: str) -> str | None:
        turn = turns.get_turn_by_uid(self._store, UNRESTRICTED, turn_uid)
        return turn.text if turn else None

    def _pair_by_stored_time(
        self, uid: int, incoming: IncomingConversation, stored_turns: list[ImportedTurn], matches: TurnMatches
    ) -> None:
        """Pair the remaining turns with stored turns of equal timestamp and text, in any timestamp format."""
        unpaired_turns = {
            index: (encode_timestamp(turn.time)[0], turn.speaker, turn.text, turn.ref)
            for index, turn in enumerate(incoming.turns)
            if turn.time and index not in matches.pairs and stored_turns
        }
        paired_indexes = set(matches.pairs.values())
        indexes = {
            stored_turn.uid: index for index, stored_turn in enumerate(stored_turns) if index not in paired_indexes
        }
        indexes_by_values: dict[tuple[object, ...], list[int]] = {}
        for turn in (
            turns.list_turns_at_times(self._store, UNRESTRICTED, uid, {time for time, *_ in unpaired_turns.values()})
            if unpaired_turns
            else ()
        ):
            if turn.uid in indexes:
                values = (encode_timestamp(turn.time)[0], turn.speaker, turn.text, turn.ref)
                indexes_by_values.setdefault(values, []).append(indexes[turn.uid])
        matches.pairs.update(
            {
                index: indexes_by_values[values].pop(0)
                for index, values in unpaired_turns.items()
                if indexes_by_values.get(values)
            }
        )


def strip_template_lines(text: str) -> str:
    """Return `text` without headings, check boxes and empty fields, which all entries on one template share."""
    return _TEMPLATE_LINE.sub("", text)


def _is_later_revision(old_text: str, new_text: str) -> bool:
    """Return whether `new_text`, read on a later day, edits `old_text` and is not the next entry on its template."""
    old_lines, new_lines = Counter(old_text.splitlines()), Counter(new_text.splitlines())
    removed_text, added_text, common_text = (
        "\n".join(lines.elements()) for lines in (old_lines - new_lines, new_lines - old_lines, old_lines & new_lines)
    )
    removed_terms = Counter(extract_terms(removed_text))
    lost_count = (removed_terms - Counter(extract_terms(added_text))).total()
    common_count = len(extract_terms(strip_template_lines(common_text)))
    return (
        not added_text.strip()
        or lost_count <= _MAX_LOST_FRACTION * removed_terms.total()
        or common_count >= max(_MIN_DOCUMENT_TERMS, 2 * lost_count)
    )


def _pair_reexported_turns(
    stored_turns: list[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair the turns of a chat that was exported again with renamed speakers, or in another time zone."""
    stored_indexes = sorted(set(range(len(stored_turns))) - set(matches.pairs.values()))
    times = {
        index: turn.time
        for index, turn in enumerate(incoming.turns)
        if turn.time and turn.ref is None and index not in matches.pairs
    }
    if incoming.has_notes or not stored_indexes or not times:
        return
    unpaired: defaultdict[tuple[int, int], deque[int]] = defaultdict(deque)
    for stored_index in stored_indexes:
        latest = stored_turns[stored_index].fingerprints[-1]
        unpaired[latest.time_digest, latest.length].append(stored_index)
    pairs: dict[int, int] = {}
    for offset in _infer_zone_offsets([stored_turns[index] for index in stored_indexes], incoming, times):
        for index, time in times.items():
            fingerprint = incoming.fingerprints[index]
            if index not in pairs and (queue := unpaired.get((compute_time_digest(time + offset), fingerprint.length))):
                stored_turn = stored_turns[queue[0]]
                # Only the timestamp and the length identify an erased turn of a renamed speaker.
                is_equal = stored_turn.fingerprints[-1].text_digest == fingerprint.text_digest
                if is_equal or get_text(stored_turn.uid) in (None, incoming.turns[index].text):
                    pairs[index] = queue.popleft()
    pair_count = len(pairs) + len(matches.pairs)
    text_count = len({incoming.turns[index].text for index in (*pairs, *matches.pairs)})
    if text_count >= (2 if pair_count == len(stored_turns) else 3) and (
        2 * pair_count > min(len(stored_turns), len(incoming.turns))
    ):
        matches.pairs.update(pairs)


def _infer_zone_offsets(
    stored_turns: list[ImportedTurn], incoming: IncomingConversation, times: dict[int, datetime]
) -> list[timedelta]:
    """Return zero, and the most frequent offsets from incoming `times` to those of stored turns with equal text."""
    latest = [stored_turn.fingerprints[-1] for stored_turn in stored_turns]
    stored_counts = Counter(fingerprint.text_digest for fingerprint in latest)
    incoming_counts = Counter(fingerprint.text_digest for fingerprint in incoming.fingerprints)
    time_digests = {fingerprint.text_digest: fingerprint.time_digest for fingerprint in latest}
    probes = [
        (time, time_digests[digest])
        for index, time in times.items()
        if stored_counts[digest := incoming.fingerprints[index].text_digest] == incoming_counts[digest] == 1
    ]
    offset_counts = Counter(
        offset
        for time, time_digest in probes[:: len(probes) // _MAX_PROBES + 1]
        for offset in _ZONE_OFFSETS
        if compute_time_digest(time + offset) == time_digest
    )
    return [timedelta(), *(offset for offset, _ in offset_counts.most_common(3))]


def _has_appended_lines(stored_turn: ImportedTurn, turn: ParsedTurn) -> bool:
    """Return whether `turn` is `stored_turn` plus whole lines: "Call Jo Baker" does not extend "Call Jo"."""
    latest_fingerprint = stored_turn.fingerprints[-1]
    is_line_end = turn.text[latest_fingerprint.length : latest_fingerprint.length + 1] == "\n"
    return (
        is_line_end
        and not stored_turn.forgotten
        and compute_text_digest(turn.speaker, turn.text[: latest_fingerprint.length]) == latest_fingerprint.text_digest
    )


def _translate_format_1_fingerprints(stored_turns: list[ImportedTurn], incoming: IncomingConversation) -> set[str]:
    """Replace, in `stored_turns`, each format 1 fingerprint of an incoming turn with its current one.

    Return the uids of the stored turns whose latest fingerprint was replaced.
    """
    current_by_digest = {
        fingerprint.text_digest: incoming.fingerprints[index]
        for index, fingerprint in incoming.format_1_fingerprints.items()
    }
    remasked_uids = set()
    for stored_turn in stored_turns if current_by_digest else ():
        if stored_turn.time and stored_turn.fingerprints[-1].text_digest in current_by_digest:
            remasked_uids.add(stored_turn.uid)
        stored_turn.fingerprints[:] = [
            fingerprint._replace(text_digest=replacement.text_digest, length=replacement.length)
            if (replacement := current_by_digest.get(fingerprint.text_digest))
            else fingerprint
            for fingerprint in stored_turn.fingerprints
        ]
    return remasked_uids
