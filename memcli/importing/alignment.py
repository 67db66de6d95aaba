"""Pure functions that align incoming turns with the stored turns of a conversation, by fingerprint."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher

from memcli.formats import ParsedTurn
from memcli.store.fingerprints import Fingerprint, ImportedTurn
from memcli.text.digests import compute_int_digest
from memcli.text.words import extract_terms, split_words

# Minimum size of a matching run of undated turns in the middle of an input. Short exchanges ("ok?", "yes") recur.
_MIN_RUN_TURNS, _MIN_RUN_CHARACTERS = 3, 80


def compute_text_digest(speaker: str, text: str) -> int:
    return compute_int_digest("words", speaker, text)


def compute_time_digest(time: datetime) -> int:
    """Return the digest of the parsed timestamp `time`, as a `Fingerprint` stores it."""
    return compute_int_digest("moment", time.timestamp())


def compute_fingerprint(turn: ParsedTurn) -> Fingerprint:
    raw_time = turn.written_time or (turn.time and turn.time.isoformat())
    raw_time_digest = compute_int_digest("stamp", turn.speaker, raw_time) if raw_time else 0
    ref_digest = None if turn.ref is None else compute_int_digest("ref", turn.ref)
    return Fingerprint(
        compute_text_digest(turn.speaker, turn.text),
        raw_time_digest,
        len(turn.text),
        ref_digest,
        compute_time_digest(turn.time) if turn.time else 0,
    )


@dataclass(frozen=True)
class IncomingConversation:
    """A conversation parsed from an input. `is_same_file` is True if the stored turns came from the same path."""

    turns: Sequence[ParsedTurn]
    fingerprints: Sequence[Fingerprint]
    has_notes: bool
    is_same_file: bool = False
    is_unchanged: bool = False
    """True if the file has the same content as when it was last read."""
    is_reparsed: bool = False
    """True if the file may have the text of an erased note, which an earlier release parsed differently."""
    format_1_fingerprints: dict[int, Fingerprint] = field(default_factory=dict)
    """By index, the fingerprints that release 0.1.0 computed differently because it masked fewer secrets."""


@dataclass
class TurnMatches:
    """`pairs` maps incoming turn indexes to stored turn indexes. `revised` has the incoming indexes that changed."""

    pairs: dict[int, int] = field(default_factory=dict)
    revised: set[int] = field(default_factory=set)


def match_turns(
    stored_turns: Sequence[ImportedTurn], incoming: IncomingConversation, get_text: Callable[[str], str | None]
) -> TurnMatches:
    """Pair incoming turns with `stored_turns`. `get_text` returns a turn's text by uid, or None if it is erased."""
    matches = TurnMatches()
    if stored_turns:
        _pair_by_ref(stored_turns, incoming, matches, get_text)
        _pair_by_content(stored_turns, incoming, matches)
        _pair_by_timestamp(stored_turns, incoming, matches)
        _pair_truncated_turn(stored_turns, incoming, matches, get_text)
        if incoming.has_notes:
            _pair_edited_notes(stored_turns, incoming, matches, get_text)
        elif incoming.is_same_file:
            _pair_corrected_turns(stored_turns, incoming, matches, get_text)
        if incoming.is_same_file:
            _pair_redated_turns(stored_turns, incoming, matches, get_text)
    return matches


def _pair_by_ref(
    stored_turns: Sequence[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair the turns that have an equal `ref`, those with equal text first."""
    indexes_by_ref = defaultdict(list)
    for index, stored_turn in enumerate(stored_turns):
        indexes_by_ref[stored_turn.fingerprints[-1].ref].append(index)
    edited_indexes = []
    for index, fingerprint in enumerate(incoming.fingerprints):
        if fingerprint.ref is not None:
            candidates = indexes_by_ref[fingerprint.ref]
            equal_index = next(
                (
                    stored_index
                    for stored_index in candidates
                    if any(
                        revision.text_digest == fingerprint.text_digest
                        for revision in stored_turns[stored_index].fingerprints
                    )
                ),
                None,
            )
            if equal_index is None:
                edited_indexes.append(index)
            else:
                candidates.remove(matches.pairs.setdefault(index, equal_index))
    for index in edited_indexes:
        # A script may number every batch from 0, so an equal ref with a different text needs an equal timestamp.
        fingerprint, turn = incoming.fingerprints[index], incoming.turns[index]
        for stored_index in indexes_by_ref[fingerprint.ref]:
            latest_fingerprint = stored_turns[stored_index].fingerprints[-1]
            if (
                incoming.has_notes
                or latest_fingerprint.raw_time_digest == fingerprint.raw_time_digest
                or 0 != latest_fingerprint.time_digest == fingerprint.time_digest
            ):
                indexes_by_ref[fingerprint.ref].remove(matches.pairs.setdefault(index, stored_index))
                if incoming.has_notes or not (get_text(stored_turns[stored_index].uid) or "").startswith(turn.text):
                    matches.revised.add(index)
                break


def _pair_by_content(
    stored_turns: Sequence[ImportedTurn], incoming: IncomingConversation, matches: TurnMatches
) -> None:
    """Pair the turns that have equal text and raw timestamp digests, matching runs first."""
    paired_indexes = set(matches.pairs.values())
    has_refs = any(fingerprint.ref is not None for fingerprint in incoming.fingerprints)
    stored_indexes = [
        stored_index
        for stored_index, stored_turn in enumerate(stored_turns)
        if stored_index not in paired_indexes and not (has_refs and stored_turn.fingerprints[-1].ref)
    ]
    incoming_indexes = [index for index in range(len(incoming.fingerprints)) if index not in matches.pairs]
    # Map each earlier revision to the latest one, so that an older export still aligns.
    latest_keys = {
        fingerprint[:2]: stored_turns[stored_index].fingerprints[-1][:2]
        for stored_index in stored_indexes
        for fingerprint in stored_turns[stored_index].fingerprints[:-1]
    }
    stored_keys = [stored_turns[stored_index].fingerprints[-1][:2] for stored_index in stored_indexes]
    current_keys = set(stored_keys)
    incoming_keys = [
        key if key in current_keys else latest_keys.get(key, key)
        for key in (incoming.fingerprints[index][:2] for index in incoming_indexes)
    ]
    pairs = _find_matching_runs(
        stored_keys, incoming_keys, [incoming.fingerprints[index].length for index in incoming_indexes]
    )
    are_all_stored = not Counter(incoming_keys) - Counter(stored_keys)
    unpaired_indexes: dict[tuple[int, int], deque[int]] = defaultdict(deque)
    for offset in sorted(set(range(len(stored_indexes))) - set(pairs.values())):
        unpaired_indexes[stored_keys[offset]].append(offset)
    for offset, key in enumerate(incoming_keys):
        if (
            offset not in pairs
            and unpaired_indexes[key]
            and (key[1] or are_all_stored or incoming.has_notes or incoming.is_same_file)
        ):
            pairs[offset] = unpaired_indexes[key].popleft()
    for offset, stored_offset in pairs.items():
        index = incoming_indexes[offset]
        matches.pairs[index] = stored_indexes[stored_offset]
        # An earlier revision in an unchanged file is a stale copy. In a changed file, the note was reverted.
        if (
            incoming.has_notes
            and incoming.is_same_file
            and not incoming.is_unchanged
            and incoming.fingerprints[index][:2] != incoming_keys[offset]
        ):
            matches.revised.add(index)


def _pair_by_timestamp(
    stored_turns: Sequence[ImportedTurn], incoming: IncomingConversation, matches: TurnMatches
) -> None:
    """Pair the turns that have equal text and parsed timestamp, but a different timestamp format."""
    paired_indexes, unpaired_indexes = set(matches.pairs.values()), defaultdict(list)
    for stored_index, stored_turn in enumerate(stored_turns):
        for fingerprint in stored_turn.fingerprints if stored_index not in paired_indexes else ():
            unpaired_indexes[fingerprint.text_digest, fingerprint.ref, fingerprint.time_digest].append(stored_index)
    for index, fingerprint in enumerate(incoming.fingerprints):
        candidates = (
            unpaired_indexes[fingerprint.text_digest, fingerprint.ref, fingerprint.time_digest]
            if fingerprint.time_digest and index not in matches.pairs
            else []
        )
        if (
            matched_index := next(
                (stored_index for stored_index in candidates if stored_index not in paired_indexes), None
            )
        ) is not None:
            paired_indexes.add(matches.pairs.setdefault(index, matched_index))


def _find_matching_runs(
    stored_keys: list[tuple[int, int]], incoming_keys: list[tuple[int, int]], lengths: list[int]
) -> dict[int, int]:
    """Map indexes of `incoming_keys` to indexes of `stored_keys` within matching runs.

    A run is the common prefix of an appended log, the overlap of a sliding window, or any long matching block.
    """
    prefix_length = next(
        (
            index
            for index, (stored_key, incoming_key) in enumerate(zip(stored_keys, incoming_keys, strict=False))
            if stored_key != incoming_key
        ),
        min(len(stored_keys), len(incoming_keys)),
    )
    if prefix_length and prefix_length >= len(stored_keys) - 1:
        return {index: index for index in range(prefix_length)}
    if all(raw_time_digest for _, raw_time_digest in incoming_keys):
        return {}
    starts = (
        stored_index
        for stored_index in range(max(0, len(stored_keys) - len(incoming_keys)), len(stored_keys))
        if stored_keys[stored_index] == incoming_keys[0]
    )
    if (
        start := next(
            (
                stored_index
                for stored_index in starts
                if stored_keys[stored_index:] == incoming_keys[: len(stored_keys) - stored_index]
            ),
            None,
        )
    ) is not None:
        return {index: start + index for index in range(len(stored_keys) - start)}
    return {
        run.b + offset: run.a + offset
        for run in SequenceMatcher(None, stored_keys, incoming_keys).get_matching_blocks()
        if run.size >= _MIN_RUN_TURNS
        or (run.size > 1 and (run.a == run.b == 0 or sum(lengths[run.b : run.b + run.size]) >= _MIN_RUN_CHARACTERS))
        for offset in range(run.size)
    }


def _pair_truncated_turn(
    stored_turns: Sequence[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair a turn that was truncated because its log was still being written. Either copy may be the longer one."""
    if len(stored_turns) - 1 not in matches.pairs.values():
        predecessors = [index for index, stored_index in matches.pairs.items() if stored_index == len(stored_turns) - 2]
        index = predecessors[0] + 1 if predecessors else 0
        latest_fingerprint = stored_turns[-1].fingerprints[-1]
        if (
            index < len(incoming.turns)
            and index not in matches.pairs
            and (predecessors or latest_fingerprint.raw_time_digest or len(stored_turns) == 1)
        ):
            turn, fingerprint = incoming.turns[index], incoming.fingerprints[index]
            # Without a paired predecessor, require a word boundary: "ran 55" does not extend "ran 5".
            is_word_boundary = (
                bool(predecessors) or not turn.text[latest_fingerprint.length : latest_fingerprint.length + 1].isalnum()
            )
            is_extended = (
                compute_text_digest(turn.speaker, turn.text[: latest_fingerprint.length])
                == latest_fingerprint.text_digest
            )
            if (
                is_extended
                and is_word_boundary
                and (fingerprint.raw_time_digest, fingerprint.ref)
                == (latest_fingerprint.raw_time_digest, latest_fingerprint.ref)
            ):
                matches.pairs[index] = len(stored_turns) - 1
                matches.revised.add(index)
    index = len(incoming.turns) - 1
    stored_index = matches.pairs.get(index - 1, len(stored_turns)) + 1
    if (
        not incoming.has_notes
        and index not in matches.pairs
        and stored_index < len(stored_turns)
        and stored_index not in matches.pairs.values()
    ):
        turn, fingerprint = incoming.turns[index], stored_turns[stored_index].fingerprints[-1]
        text = get_text(stored_turns[stored_index].uid) or ""
        is_truncated = text.startswith(turn.text) and compute_text_digest(turn.speaker, text) == fingerprint.text_digest
        if is_truncated and fingerprint.raw_time_digest == incoming.fingerprints[index].raw_time_digest:
            matches.pairs[index] = stored_index


def _pair_edited_notes(
    stored_turns: Sequence[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair each remaining note with the most similar stored note that has the same raw timestamp."""
    unpaired_indexes = defaultdict(list)
    for stored_index in sorted(set(range(len(stored_turns))) - set(matches.pairs.values())):
        if stored_turns[stored_index].fingerprints[-1].ref is None:
            unpaired_indexes[stored_turns[stored_index].fingerprints[-1].raw_time_digest].append(stored_index)
    for index, (turn, fingerprint) in enumerate(zip(incoming.turns, incoming.fingerprints, strict=True)):
        if (
            index in matches.pairs
            or fingerprint.ref is not None
            or not (fingerprint.raw_time_digest or incoming.is_same_file)
        ):
            continue
        similarities = {
            stored_index: _compute_similarity(text, turn.text)
            if (text := get_text(stored_turns[stored_index].uid)) is not None
            else _compute_erased_similarity(stored_turns[stored_index], incoming, turn)
            for stored_index in unpaired_indexes[fingerprint.raw_time_digest]
        }
        best_index = max(similarities, key=similarities.__getitem__, default=None)
        # A file overwritten with unrelated text is a new note, unless it has the same date.
        if best_index is not None and similarities[best_index] >= (
            0.7 if not incoming.is_same_file else 0 if turn.time else 0.5
        ):
            unpaired_indexes[fingerprint.raw_time_digest].remove(matches.pairs.setdefault(index, best_index))
            matches.revised.add(index)


def _pair_corrected_turns(
    stored_turns: Sequence[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair a turn of the same file with the stored turn between the same neighbors, if their texts are similar."""
    paired_indexes, padded_pairs = (
        set(matches.pairs.values()),
        matches.pairs | {-1: -1, len(incoming.turns): len(stored_turns)},
    )
    for index in sorted(set(range(len(incoming.turns))) - matches.pairs.keys()):
        stored_index = padded_pairs.get(index - 1, len(stored_turns)) + 1
        if (
            padded_pairs.get(index + 1) == stored_index + 1
            and stored_index not in paired_indexes
            and stored_turns[stored_index].fingerprints[-1].raw_time_digest
            == incoming.fingerprints[index].raw_time_digest
        ):
            stored_text = get_text(stored_turns[stored_index].uid)
            if (
                stored_text is None
                or SequenceMatcher(None, stored_text[:2000], incoming.turns[index].text[:2000]).ratio() >= 0.7
            ):
                matches.pairs[index] = stored_index
                matches.revised.add(index)


def _pair_redated_turns(
    stored_turns: Sequence[ImportedTurn],
    incoming: IncomingConversation,
    matches: TurnMatches,
    get_text: Callable[[str], str | None],
) -> None:
    """Pair the turns of the same file whose date was corrected, added or removed."""
    stored_indexes = sorted(set(range(len(stored_turns))) - set(matches.pairs.values()))
    indexes = [index for index in range(len(incoming.turns)) if index not in matches.pairs]
    if not stored_indexes or not (
        incoming.has_notes or matches.pairs or len(indexes) == len(stored_turns) >= _MIN_RUN_TURNS
    ):
        return
    indexes_by_digest = defaultdict(list)
    for stored_index in stored_indexes:
        indexes_by_digest[stored_turns[stored_index].fingerprints[-1].text_digest].append(stored_index)
    digest_counts, unpaired_indexes = (
        Counter(fingerprint.text_digest for fingerprint in incoming.fingerprints),
        set(stored_indexes),
    )
    for index in indexes:
        turn, fingerprint = incoming.turns[index], incoming.fingerprints[index]
        next_index = matches.pairs.get(index - 1, len(stored_turns)) + 1 if index else 0
        candidates = [next_index]
        if (
            incoming.has_notes
            and digest_counts[fingerprint.text_digest] == len(indexes_by_digest[fingerprint.text_digest]) == 1
        ):
            # A rolling file drops its first entry and appends another, which may have the same text.
            is_rolling = indexes_by_digest[fingerprint.text_digest] == [0] and 0 < index == len(incoming.turns) - 1
            candidates += [] if is_rolling else indexes_by_digest[fingerprint.text_digest]
        for stored_index in (candidate for candidate in candidates if candidate in unpaired_indexes):
            stored_turn = stored_turns[stored_index]
            latest_fingerprint = stored_turn.fingerprints[-1]
            if (
                latest_fingerprint.raw_time_digest == fingerprint.raw_time_digest
                or latest_fingerprint.ref != fingerprint.ref
            ):
                continue
            is_certain = (
                latest_fingerprint.time_digest in (0, fingerprint.time_digest)
                or matches.pairs.get(index + 1) == stored_index + 1
            )
            if stored_turn.time is None and not latest_fingerprint.time_digest:
                is_certain = _compute_erased_similarity(stored_turn, incoming, turn) > 0
            if latest_fingerprint.text_digest == fingerprint.text_digest or (
                incoming.has_notes
                and (stored_turn.private >= turn.private or stored_turn.time is None)
                and _is_redated_edit(get_text(stored_turn.uid), turn.text, is_certain=is_certain)
            ):
                unpaired_indexes.remove(matches.pairs.setdefault(index, stored_index))
                matches.revised.add(index)
                break


def _is_redated_edit(old_text: str | None, new_text: str, *, is_certain: bool) -> bool:
    """Return whether a note with a new date and text is a revision, not a new note from the same template."""
    if old_text is None:
        return is_certain
    if is_certain:
        return _compute_similarity(old_text, new_text) >= 0.8
    old_words = set(split_words(old_text))
    return len(old_words) >= _MIN_RUN_TURNS and old_words <= set(split_words(new_text))


def _compute_erased_similarity(erased_turn: ImportedTurn, incoming: IncomingConversation, turn: ParsedTurn) -> float:
    """Return 1 if `turn` starts with a version of `erased_turn`. Otherwise 0.5 if it is dated or reparsed, or 0."""
    if any(
        compute_text_digest(turn.speaker, turn.text[: version.length]) == version.text_digest
        for version in erased_turn.fingerprints
    ):
        return 1
    return 0.5 if erased_turn.fingerprints[-1].time_digest or incoming.is_reparsed else 0


def _compute_similarity(old_text: str, new_text: str) -> float:
    """Return the overlap coefficient of the texts' non-numeric terms."""
    old_terms, new_terms = (
        {term for term in extract_terms(text) if not term.isdigit()} for text in (old_text, new_text)
    )
    return len(old_terms & new_terms) / max(1, min(len(old_terms), len(new_terms)))


def is_same_conversation(
    stored_turns: Sequence[ImportedTurn], incoming: IncomingConversation, matches: TurnMatches
) -> bool:
    """Return whether keyless `incoming` is `stored_turns` extended, truncated, edited or in a sliding window."""
    pair_count, dated_count = (
        len(matches.pairs),
        sum(bool(incoming.fingerprints[index].raw_time_digest) for index in matches.pairs),
    )
    if incoming.has_notes and incoming.is_same_file and any(turn.time for turn in incoming.turns):
        return True
    if not pair_count:
        return False
    has_overlap = 0 in matches.pairs and matches.pairs.get(pair_count - 1) == len(stored_turns) - 1
    return (
        pair_count in (len(stored_turns), len(incoming.turns))
        or dated_count >= _MIN_RUN_TURNS
        or (has_overlap and (dated_count > 0 or pair_count > 1))
        or (incoming.is_same_file and 2 * pair_count > max(len(stored_turns), len(incoming.turns)))
        or (pair_count >= 2 * _MIN_RUN_TURNS and 5 * pair_count >= 4 * min(len(stored_turns), len(incoming.turns)))
    )


@dataclass(frozen=True)
class Alignment:
    """The stored turns of conversation `uid` (0 for a new one), and how the incoming turns pair with them."""

    uid: int = 0
    stored_turns: list[ImportedTurn] = field(default_factory=list)
    matches: TurnMatches = field(default_factory=TurnMatches)
    is_same_file: bool = False
    duplicated_uids: frozenset[int] = frozenset()
    """The conversations that the input duplicates but is stored separately from. It inherits their privacy label."""
