"""Detect turns that two journals imported independently, under different uids.

This happens when they first read different versions of a source: a note before and after an edit, or different windows
of a log. The fingerprints, which precede the turns in an export, identify the duplicates.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from memcli.store import fingerprints
from memcli.store.connection import Store
from memcli.store.fingerprints import Fingerprint, ImportedTurn

TurnFingerprints = list[tuple[str, Fingerprint]]

_MAX_PROBES = 50
_MIN_DATED_PAIRS = 3


class DuplicateResolver:
    """Maps another journal's turn and conversation uids to local ones, using that journal's fingerprints."""

    def __init__(self, store: Store, operation_id: int) -> None:
        self.store, self.operation_id = store, operation_id
        self.turn_uids: dict[str, str] = {}
        self.conversation_uids: dict[int, int] = {}
        self._remote_uids: set[int] = set()
        self._current: tuple[int, str | None, TurnFingerprints] | None = None
        self._pending: list[tuple[int, str, TurnFingerprints]] = []

    def add_fingerprints(
        self, conversation_uid: int, generated_key: str | None, turn_fingerprints: TurnFingerprints
    ) -> None:
        if self._current and self._current[0] == conversation_uid:
            self._current[2].extend(turn_fingerprints)
        else:
            self._flush_conversation()
            self._current = conversation_uid, generated_key, turn_fingerprints
            self._remote_uids.add(conversation_uid)

    def resolve_pending(self) -> None:
        """Resolve the pending conversations. This needs all remote uids, so that distinct ones are not merged."""
        self._flush_conversation()
        for conversation_uid, key, turn_fingerprints in self._pending:
            duplicate_uid = next(
                (uid for uid in self._list_candidates(turn_fingerprints) if self._is_duplicate(uid, turn_fingerprints)),
                None,
            )
            if duplicate_uid is not None:
                self.conversation_uids[conversation_uid] = duplicate_uid
                self._remote_uids.add(duplicate_uid)
            self._save_fingerprints(
                duplicate_uid or conversation_uid, None if duplicate_uid else key, turn_fingerprints
            )
        self._pending = []

    def _flush_conversation(self) -> None:
        if not self._current:
            return
        (conversation_uid, key, turn_fingerprints), self._current = self._current, None
        if (
            key
            and not fingerprints.has_fingerprints(self.store, conversation_uid)
            and self._list_candidates(turn_fingerprints)
        ):
            self._pending.append((conversation_uid, key, turn_fingerprints))
        else:
            self._save_fingerprints(conversation_uid, key, turn_fingerprints)

    def _list_candidates(self, turn_fingerprints: TurnFingerprints) -> list[int]:
        probes = [
            fingerprint
            for _, fingerprint in (
                *turn_fingerprints[:: len(turn_fingerprints) // _MAX_PROBES + 1],
                *turn_fingerprints[-1:],
            )
        ]
        match_counts = Counter(
            uid for uids in fingerprints.find_conversations_by_fingerprints(self.store, probes) for uid in set(uids)
        )
        return [uid for uid, _ in match_counts.most_common() if uid not in self._remote_uids][:5]

    def _is_duplicate(self, conversation_uid: int, turn_fingerprints: TurnFingerprints) -> bool:
        stored_turns, turn_count = (
            fingerprints.list_imported_turns(self.store, conversation_uid),
            len({uid for uid, _ in turn_fingerprints}),
        )
        pairs = _pair_turn_uids(stored_turns, turn_fingerprints, allow_undated=min(len(stored_turns), turn_count) > 1)
        dated_uids = {uid for uid, fingerprint in turn_fingerprints if fingerprint.raw_time_digest and uid in pairs}
        return bool(pairs) and (len(pairs) in (len(stored_turns), turn_count) or len(dated_uids) >= _MIN_DATED_PAIRS)

    def _save_fingerprints(
        self, conversation_uid: int, generated_key: str | None, turn_fingerprints: TurnFingerprints
    ) -> None:
        stored_turns = fingerprints.list_imported_turns(self.store, conversation_uid)
        pairs = _pair_turn_uids(
            stored_turns, turn_fingerprints, allow_undated=conversation_uid in self.conversation_uids.values()
        )
        self.turn_uids |= {remote_uid: local_uid for remote_uid, local_uid in pairs.items() if remote_uid != local_uid}
        stored_fingerprints = {
            (stored_turn.uid, fingerprint[:4])
            for stored_turn in stored_turns
            for fingerprint in stored_turn.fingerprints
        }
        remapped_fingerprints = [(pairs.get(uid, uid), fingerprint) for uid, fingerprint in turn_fingerprints]
        new_fingerprints = [
            (uid, fingerprint)
            for uid, fingerprint in remapped_fingerprints
            if (uid, fingerprint[:4]) not in stored_fingerprints
        ]
        fingerprints.insert_fingerprints(self.store, conversation_uid, new_fingerprints, self.operation_id)
        if generated_key:
            fingerprints.add_origin(self.store, "", conversation_uid, generated_key)


def _pair_turn_uids(
    stored_turns: Sequence[ImportedTurn], turn_fingerprints: TurnFingerprints, *, allow_undated: bool
) -> dict[str, str]:
    """Map remote turn uids to local ones: by equal uid, or else by a shared fingerprint.

    Undated text may be a repetition, so it is paired only if `allow_undated` is True or either journal has revised it.
    """
    revision_counts = Counter(uid for uid, _ in turn_fingerprints)
    pairs = {stored_turn.uid: stored_turn.uid for stored_turn in stored_turns if stored_turn.uid in revision_counts}
    paired_uids, turns_by_fingerprint = set(pairs), defaultdict(list)
    for stored_turn in stored_turns:
        for fingerprint in stored_turn.fingerprints:
            turns_by_fingerprint[fingerprint[:4]].append(stored_turn)
    for uid, fingerprint in turn_fingerprints:
        for stored_turn in turns_by_fingerprint[fingerprint[:4]] if uid not in pairs else ():
            if stored_turn.uid not in paired_uids and (
                fingerprint.raw_time_digest
                or allow_undated
                or revision_counts[uid] > 1
                or len(stored_turn.fingerprints) > 1
            ):
                pairs[uid] = stored_turn.uid
                paired_uids.add(stored_turn.uid)
                break
    return pairs
