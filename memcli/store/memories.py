"""Queries on derived memories."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_memory_condition
from memcli.store.rows import MemoryRow, decode_timestamp
from memcli.store.visibility import Visibility, restrict_clause

# A segment's text is its turns, each with its speaker if the conversation has several.
_TEXT = """iif(kind != 'segment', text, coalesce((select group_concat(line, char(10)) from (
    select iif((select count(*) from speakers where conversation_id = turns.conversation_id) > 1, speaker || ': ', '')
        || turns.text as line
    from sources cross join turns on turns.id = turn_id
    where serial = memories.serial and not turns.forgotten order by position)), ''))"""
_SELECT = f"""select id, uid, kind, producer, unit, {_TEXT}, at, utc_offset, private, forgotten, pinned,
    status, importance, lookup, starts, ends, data,
    (select json_group_array(turn_id)
        from (select turn_id from sources where serial = memories.serial order by position))
    from memories"""


def _parse_row(values: Sequence[Any]) -> MemoryRow:
    memory_id, uid, kind, producer, unit, text, at, utc_offset, *columns, data, sources = values
    private, forgotten, pinned, status, importance, lookup, starts, ends = columns
    return MemoryRow(
        memory_id, uid, kind, producer, unit, text, decode_timestamp(at, utc_offset), bool(private), bool(forgotten),
        bool(pinned), status, importance, lookup, starts, ends, json.loads(data), tuple(json.loads(sources)),
    )  # fmt: skip


def select_memories(
    store: Store, visibility: Visibility, clause: str, parameters: Sequence[Any] = ()
) -> list[MemoryRow]:
    """Return the visible memories that the SQL `clause` (`where ... order by ...`) matches. Internal to `store`."""
    clause, parameters = restrict_clause(clause, parameters, visibility.build_memory_condition())
    return [_parse_row(values) for values in store.fetch_rows(f"{_SELECT} {clause}", parameters)]


def get_memories_by_id(store: Store, visibility: Visibility, memory_ids: Iterable[str]) -> dict[str, MemoryRow]:
    return {
        memory.id: memory
        for memory in select_memories(
            store, visibility, f"where id in {PARAMETER_LIST}", (encode_json_array(memory_ids),)
        )
    }


def get_memory_by_uid(store: Store, visibility: Visibility, uid: str) -> MemoryRow | None:
    return next(
        iter(select_memories(store, visibility, "where serial = (select serial from ids where uid = ?)", (uid,))), None
    )


def list_unit_memories(store: Store, visibility: Visibility, producer: str, unit: str) -> list[MemoryRow]:
    """Return the visible memories that the pass `producer` wrote for `unit`, including forgotten ones, oldest first."""
    return select_memories(store, visibility, "where producer = ? and unit = ? order by at, serial", (producer, unit))


def list_memories_by_lookup(store: Store, visibility: Visibility, kind: str, lookups: Iterable[str]) -> list[MemoryRow]:
    """Return the visible memories of `kind` with a key in `lookups`, including forgotten ones, oldest first."""
    clause = f"indexed by memories_lookup where kind = ? and lookup in {PARAMETER_LIST} and lookup is not null"
    return select_memories(store, visibility, f"{clause} order by at, serial", (kind, encode_json_array(lookups)))


def list_citing_memories(
    store: Store, visibility: Visibility, turn_ids: Iterable[int], kinds: Iterable[str]
) -> list[MemoryRow]:
    """Return the visible memories of `kinds` that cite any of `turn_ids`, including forgotten ones, oldest first."""
    clause = (
        f"where serial in (select serial from sources where turn_id in {PARAMETER_LIST}) and +kind in {PARAMETER_LIST}"
    )
    return select_memories(
        store, visibility, f"{clause} order by +at, serial", (encode_json_array(turn_ids), encode_json_array(kinds))
    )


def list_latest_memories(
    store: Store, kind: str, selector: Selector, limit: int | None = None, *, forgotten: bool = False
) -> list[MemoryRow]:
    """Return the last `limit` memories of `kind` that `selector` matches, oldest first."""
    condition, parameters = build_memory_condition(selector, include_forgotten=forgotten)
    clause = f"where kind = ? and {condition} order by at desc, serial desc limit ?"
    return select_memories(store, selector.visibility, clause, [kind, *parameters, -1 if limit is None else limit])[
        ::-1
    ]


def stream_memories(store: Store, kind: str, selector: Selector) -> Iterator[MemoryRow]:
    """Yield the memories of `kind` that `selector` matches, including forgotten ones, oldest first."""
    condition, parameters = build_memory_condition(selector, include_forgotten=True)
    return map(
        _parse_row,
        store.stream_rows(f"{_SELECT} where kind = ? and {condition} order by at, serial", [kind, *parameters]),
    )
