"""Queries for chat, its tools and reflection."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from memcli.store import memories, turns
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.rows import MemoryRow, TurnRow, compute_conversation_uid, decode_timestamp
from memcli.store.visibility import Visibility

_HUMAN_TURN_CONDITION = "not forgotten and not reference and speaker != 'assistant'"


@dataclass(frozen=True)
class SegmentKeywords:
    """A segment's key phrases and weighted keywords, without its text."""

    id: str
    day: date
    conversation: str
    phrases: list[str]
    keywords: dict[str, float]


def get_last_chat_key(store: Store) -> str | None:
    """Return the key of the conversation to which `chat` last added a turn, or None."""
    sql = """select key from turns cross join conversations on conversations.id = conversation_id
        where operation_id in (select id from operations where kind = 'chat' and not undone) and not forgotten
        order by turns.id desc limit 1"""
    key: str | None = store.fetch_value(sql)
    return key


def list_last_conversation_turns(store: Store, visibility: Visibility, conversation: str, limit: int) -> list[TurnRow]:
    """Return the last `limit` visible, unforgotten turns of `conversation`, in order."""
    clause = """where conversation_id = (select id from conversations where uid = ?) and not forgotten
        order by turns.id desc limit ?"""
    return turns.select_turns(store, visibility, clause, (compute_conversation_uid(conversation), limit))[::-1]


def get_correction_counts(store: Store) -> tuple[int, ...]:
    """Return row counts that change whenever a stored turn may have been edited, hidden or removed."""
    sql = """select (select count(*) from edits), (select count(*) from tombstones),
        (select count(*) from operations where undone)"""
    return tuple(store.fetch_rows(sql)[0])


def list_manual_operations_after(store: Store, operation_id: int) -> list[str]:
    """Return the short ids of the imports and corrections after `operation_id`."""
    return store.fetch_column(
        "select 'o' || id from operations where id > ? and kind in ('import', 'correction')", (operation_id,)
    )


def list_cited_ids(store: Store, reply_uid: str) -> list[str]:
    """Return the short ids of the memories that the reply with `reply_uid` cited."""
    sql = """select coalesce((select 't' || id from turns where uid = target), (select id from ids where uid = target))
        from uses where reply = ? and reason = 'cited' order by at, uid"""
    return [memory_id for memory_id in store.fetch_column(sql, (reply_uid,)) if memory_id]


def get_last_citing_reply(store: Store, visibility: Visibility, uid: str) -> TurnRow | None:
    """Return the latest visible reply that cited the memory with `uid`, or None."""
    clause = "where turns.uid in (select reply from uses where target = ?) order by turns.id desc limit 1"
    return next(iter(turns.select_turns(store, visibility, clause, (uid,))), None)


def list_latest_by_lookup(store: Store, visibility: Visibility, kind: str, lookup: str, limit: int) -> list[MemoryRow]:
    """Return the last `limit` visible, unforgotten memories of `kind` with the key `lookup`, newest first."""
    clause = """indexed by memories_lookup where kind = ? and lookup = ? and lookup is not null
        and not forgotten order by at desc, serial desc limit ?"""
    return memories.select_memories(store, visibility, clause, (kind, lookup, limit))


def list_memories_between(
    store: Store, visibility: Visibility, kind: str, start: int, end: int, limit: int
) -> list[MemoryRow]:
    """Return the last `limit` visible, unforgotten memories of `kind` between two Unix timestamps, oldest first."""
    clause = "where kind = ? and at between ? and ? and not forgotten order by at desc, serial desc limit ?"
    return memories.select_memories(store, visibility, clause, (kind, start, end, limit))[::-1]


def map_days_to_turn_ids(store: Store, speaker: str, start: int, end: int) -> dict[date, int]:
    """Map each day on which `speaker` has a turn between Unix timestamps `start` and `end` to its lowest turn id."""
    sql = """select date(at + utc_offset, 'unixepoch') as day, min(id) from turns
        where at between ? and ? and speaker = ? and not forgotten and not reference group by day"""
    return {date.fromisoformat(day): turn_id for day, turn_id in store.fetch_rows(sql, (start, end, speaker))}


def list_human_turns_after(store: Store, visibility: Visibility, turn_id: int, limit: int) -> list[TurnRow]:
    """Return the last `limit` visible turns after `turn_id`, except forgotten, reference and assistant turns."""
    clause = f"where turns.id > ? and {_HUMAN_TURN_CONDITION} order by turns.id desc limit ?"
    return turns.select_turns(store, visibility, clause, (turn_id, limit))[::-1]


def list_human_turns_between(store: Store, visibility: Visibility, first_id: int, last_id: int) -> list[TurnRow]:
    """Return the visible turns from `first_id` to `last_id`, except forgotten, reference and assistant turns."""
    return turns.select_turns(
        store,
        visibility,
        f"where turns.id between ? and ? and {_HUMAN_TURN_CONDITION} order by turns.id",
        (first_id, last_id),
    )


def list_segment_keywords_between(
    store: Store, visibility: Visibility, start: int, end: int, limit: int
) -> list[SegmentKeywords]:
    """Return the last `limit` visible segments that begin in [`start`, `end`), in wall-clock seconds, oldest first."""
    condition = "at between ?1 - 86400 and ?2 + 86400 and starts >= ?1 and starts < ?2"
    return _select_segment_keywords(store, visibility, condition, [start, end], limit)


def list_segment_keywords_for_turns(
    store: Store, visibility: Visibility, turn_ids: Iterable[int], limit: int
) -> list[SegmentKeywords]:
    """Return the last `limit` visible segments that contain any of `turn_ids`, oldest first."""
    return _select_segment_keywords(
        store,
        visibility,
        f"serial in (select serial from sources where turn_id in {PARAMETER_LIST})",
        [encode_json_array(turn_ids)],
        limit,
    )


def _select_segment_keywords(
    store: Store, visibility: Visibility, condition: str, parameters: Sequence[Any], limit: int
) -> list[SegmentKeywords]:
    visible_sql, visible_parameters = visibility.build_memory_condition()
    sql = f"""select id, at, utc_offset, lookup, json_extract(data, '$.phrases', '$.keywords') from memories
        where kind = 'segment' and not forgotten and {condition} and {visible_sql}
        order by at desc, uid limit {limit:d}"""
    segments = []
    for segment_id, at, utc_offset, conversation, data in store.fetch_rows(sql, [*parameters, *visible_parameters])[
        ::-1
    ]:
        phrases, keywords = json.loads(data)
        segments.append(
            SegmentKeywords(
                segment_id, decode_timestamp(at, utc_offset).date(), conversation, phrases or [], keywords or {}
            )
        )
    return segments
