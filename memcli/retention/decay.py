"""The current retention of memories. These functions are read-only and do not require any pass to have run."""

from collections.abc import Iterable
from datetime import datetime

from memcli import settings
from memcli.extraction.importance import compute_importance
from memcli.retention.forgetting_curve import apply_use, compute_initial_strength, compute_retention, is_decayed
from memcli.store import memories, turns, uses
from memcli.store.connection import Store
from memcli.store.rows import MemoryRow, TurnRow
from memcli.store.strengths import get_restatement_timestamps, get_turn_timestamps, get_use_timestamps
from memcli.store.uses import Strength
from memcli.store.visibility import UNRESTRICTED


def compute_retentions(store: Store, ids: Iterable[str], current_time: datetime) -> dict[str, float]:
    """Return the retention (0 to 1) by memory id. It is 1 if the memory is pinned or `forgetting` is off."""
    ids = list(ids)
    full_retentions = dict.fromkeys(ids, 1.0)
    if not settings.get_value(store, "forgetting"):
        return full_retentions
    turn_rows = turns.get_turns_by_id(store, UNRESTRICTED, (int(id[1:]) for id in ids if id[0] == "t")).values()
    memory_rows = memories.get_memories_by_id(store, UNRESTRICTED, (id for id in ids if id[0] != "t")).values()
    strengths = _compute_turn_strengths(store, [turn for turn in turn_rows if not turn.pinned])
    strengths |= _compute_derived_strengths(store, [memory for memory in memory_rows if not memory.pinned])
    return full_retentions | {
        id: compute_retention(strength, current_time.timestamp()) for id, strength in strengths.items()
    }


def find_decayed_ids(store: Store, ids: Iterable[str], current_time: datetime) -> set[str]:
    """Return the subset of `ids` whose retention is below the decay threshold."""
    return {id for id, value in compute_retentions(store, ids, current_time).items() if is_decayed(value)}


def _replay_uses(strength: Strength, timestamps: Iterable[int]) -> Strength:
    for timestamp in sorted(timestamps):
        strength = apply_use(strength, timestamp)
    return strength


def _compute_turn_strengths(store: Store, rows: list[TurnRow]) -> dict[str, Strength]:
    """Return each turn's strength as the `forget` pass stored it, updated with later uses and restatements."""
    stored_strengths = uses.get_strengths(store, (turn.id for turn in rows))
    uses_by_uid = get_use_timestamps(store, (turn.uid for turn in rows))
    restatements = get_restatement_timestamps(store, (turn.row_id for turn in rows))
    strengths = {}
    for turn in rows:
        initial = stored_strengths.get(turn.id) or compute_initial_strength(
            compute_importance(turn.text), int(turn.time.timestamp())
        )
        strengths[turn.id] = _replay_uses(initial, uses_by_uid[turn.uid] + restatements[turn.row_id])
    return strengths


def _compute_derived_strengths(store: Store, rows: list[MemoryRow]) -> dict[str, Strength]:
    """Return the strengths of `rows`, counting each source turn's creation and uses, and a plan's end, as uses."""
    sources = get_turn_timestamps(store, {turn_id for memory in rows for turn_id in memory.sources})
    use_timestamps = get_use_timestamps(
        store, [*(memory.uid for memory in rows), *(uid for uid, _ in sources.values())]
    )
    strengths = {}
    for memory in rows:
        times = set(use_timestamps[memory.uid])
        for uid, said_at in (sources[turn_id] for turn_id in memory.sources):
            times.update([said_at, *use_timestamps[uid]])
        if memory.kind == "plan" and memory.ends:
            times.add(memory.ends)
        weight = compute_importance(memory.text) if memory.importance is None else memory.importance
        strengths[memory.id] = _replay_uses(compute_initial_strength(weight, min(times)), times)
    return strengths
