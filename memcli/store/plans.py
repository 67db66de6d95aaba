"""Queries on plans and their mentions by time. A plan's `ends` is the timestamp at which it expires."""

from dataclasses import replace

from memcli.store import memories
from memcli.store.connection import Store
from memcli.store.filters import Selector, build_memory_condition
from memcli.store.rows import MemoryRow
from memcli.store.visibility import Visibility

_ENDING_AFTER = "indexed by memories_ends where kind = 'plan' and ends is not null and ends >= ?"


def list_plans_ending_after(store: Store, timestamp: int, selector: Selector) -> list[MemoryRow]:
    """Return the plans that `selector` matches and that expire at or after `timestamp`.

    `selector.since` and `selector.until` are ignored, because they apply to the time of a source turn.
    """
    condition, parameters = build_memory_condition(replace(selector, since=None, until=None))
    return memories.select_memories(
        store, selector.visibility, f"{_ENDING_AFTER} and {condition}", [timestamp, *parameters]
    )


def list_overlapping_plans(store: Store, visibility: Visibility, start: int, end: int) -> list[MemoryRow]:
    """Return the visible plans, including forgotten ones, created by `end` and not expired before `start`."""
    return memories.select_memories(store, visibility, f"{_ENDING_AFTER} and at <= ? order by unit", (start, end))


def list_mentions_between(store: Store, visibility: Visibility, start: int, end: int) -> list[MemoryRow]:
    return memories.select_memories(store, visibility, "where kind = 'mention' and at between ? and ?", (start, end))


def has_mention_after(store: Store, timestamp: int) -> bool:
    return bool(
        store.fetch_value("select exists (select 1 from memories where kind = 'mention' and at > ?)", (timestamp,))
    )
