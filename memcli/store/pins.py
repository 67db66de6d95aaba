"""The query for pinned memories."""

from memcli.store import memories, turns
from memcli.store.connection import Store
from memcli.store.filters import Selector, build_memory_condition, build_turn_condition
from memcli.store.rows import MemoryRow, TurnRow


def list_pinned_memories(store: Store, selector: Selector) -> list[TurnRow | MemoryRow]:
    """Return the pinned turns and derived memories that `selector` matches, newest first."""
    condition, parameters = build_turn_condition(selector)
    pinned_turns = turns.select_turns(
        store,
        selector.visibility,
        f"where address in (select address from turns where pinned) and {condition}",
        parameters,
    )
    condition, parameters = build_memory_condition(selector)
    pinned_memories = memories.select_memories(
        store, selector.visibility, f"indexed by memories_pinned where pinned and {condition}", parameters
    )
    rows: list[TurnRow | MemoryRow] = [*pinned_memories, *pinned_turns]
    return sorted(rows, key=lambda row: row.time)[::-1]
