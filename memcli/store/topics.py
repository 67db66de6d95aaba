"""Queries for topics and summaries. They read segments without their text, which is most of their size."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memcli.store import memories
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_memory_condition, build_turn_condition
from memcli.store.rows import TURN_INDEX_BITS, MemoryRow, decode_timestamp
from memcli.store.visibility import Visibility

# An upper bound on a segment's duration, which follows from the gap and length limits of segmentation.
_MAX_SEGMENT_SECONDS = 7 * 86400


@dataclass(frozen=True, slots=True)
class SegmentMetadata:
    """A segment without its text. `digest` changes whenever the segment does."""

    id: str
    uid: str
    session_id: int
    time: datetime
    private: bool
    digest: int
    data: dict[str, Any]
    sources: tuple[int, ...]


def _select_segments(
    store: Store, visibility: Visibility, condition: str, parameters: Sequence[Any], index_hint: str
) -> list[SegmentMetadata]:
    visible_sql, visible_parameters = visibility.build_memory_condition()
    sql = f"""select id, uid, unit, at, utc_offset, private, digest, json_remove(data, '$.compressed'),
        (select json_group_array(turn_id)
            from (select turn_id from sources where serial = memories.serial order by position))
        from memories where serial in (select serial from memories {index_hint} where not forgotten and {condition})
        and {visible_sql}"""
    rows = store.fetch_rows(sql, [*parameters, *visible_parameters])
    segments = []
    for segment_id, uid, unit, at, utc_offset, private, digest, data_json, sources_json in rows:
        time, data, sources = decode_timestamp(at, utc_offset), json.loads(data_json), tuple(json.loads(sources_json))
        segments.append(SegmentMetadata(segment_id, uid, int(unit), time, bool(private), digest, data, sources))
    return sorted(segments, key=lambda segment: (segment.time, segment.sources[0]))


def list_session_segments(store: Store, visibility: Visibility, session_ids: Iterable[int]) -> list[SegmentMetadata]:
    condition = f"producer = (select producer from memory_kinds where name = 'segment') and unit in {PARAMETER_LIST}"
    return _select_segments(
        store, visibility, condition, (encode_json_array(map(str, session_ids)),), "indexed by memories_unit"
    )


def list_topic_segments(store: Store, visibility: Visibility, topic_key: str) -> list[SegmentMetadata]:
    """Return the visible segments that are linked to the topic `topic_key`, oldest first."""
    linked_segments_sql = (
        "select json_extract(data, '$.segment') from memories as link where link.kind = 'link' and link.lookup = ?"
    )
    return _select_segments(store, visibility, f"id in ({linked_segments_sql})", (topic_key,), "")


def get_seed_segment(store: Store, visibility: Visibility, topic_key: str) -> SegmentMetadata | None:
    """Return the segment whose uid is `topic_key`, or None if it is deleted, forgotten or not visible."""
    condition = "serial = (select serial from ids where uid = ?)"
    return next(iter(_select_segments(store, visibility, condition, (topic_key,), "")), None)


def list_top_segments_between(
    store: Store, visibility: Visibility, start: int, end: int, private: bool, limit: int
) -> list[SegmentMetadata]:
    """Return the `limit` most important visible segments that overlap `start` to `end`, in wall-clock seconds."""
    condition = """kind = 'segment' and ends between ? and ? and starts < ? and private = ?
        order by importance desc, at, uid limit ?"""
    parameters = (start, end + _MAX_SEGMENT_SECONDS, end, private, limit)
    return _select_segments(store, visibility, condition, parameters, "indexed by memories_ends")


def list_top_conversation_segments(
    store: Store, visibility: Visibility, conversation_id: int, private: bool, limit: int
) -> list[SegmentMetadata]:
    condition = "kind = 'segment' and lookup = ? and private = ? order by importance desc, at, uid limit ?"
    return _select_segments(
        store, visibility, condition, (str(conversation_id), private, limit), "indexed by memories_lookup"
    )


def map_segments_to_topics(store: Store, session_ids: Iterable[int]) -> dict[str, str]:
    """Map the id of each linked segment of `session_ids` to its topic key."""
    sql = f"""select json_extract(data, '$.segment'), lookup from memories
        where producer = (select producer from memory_kinds where name = 'link') and unit in {PARAMETER_LIST}"""
    return dict(store.fetch_rows(sql, (encode_json_array(map(str, session_ids)),)))


def count_topic_segments(store: Store, topic_key: str, before_session_id: int) -> int:
    """Return the number of segments that the topic `topic_key` has in the sessions before `before_session_id`."""
    sql = "select count(*) from memories where kind = 'link' and lookup = ? and starts < ?"
    return int(store.fetch_value(sql, (topic_key, before_session_id)))


def find_sessions_with_terms(store: Store, terms: Sequence[str], before_session_id: int, turn_limit: int) -> list[int]:
    """Return the session ids of the last `turn_limit` turns before `before_session_id` that contain all `terms`."""
    sql = "select rowid from keywords where keywords match ? and rowid < ? order by rowid desc limit ?"
    match_expression = " ".join('"' + term.replace('"', '""') + '"' for term in terms)
    addresses = store.fetch_column(sql, (match_expression, before_session_id << TURN_INDEX_BITS, turn_limit))
    return list(dict.fromkeys(address >> TURN_INDEX_BITS for address in addresses))


def list_summaries_between(store: Store, visibility: Visibility, level: str, start: int, end: int) -> list[MemoryRow]:
    """Return the visible, unforgotten summaries of `level` that overlap `start` to `end`, in wall-clock seconds."""
    clause = """indexed by memories_ends where kind = 'summary' and ends > ? and ends < ? and starts < ?
        and status = ? and not forgotten order by starts, private"""
    return memories.select_memories(store, visibility, clause, (start, end + 32 * 86400, end, level))


def find_conversation_ids(store: Store, name: str) -> list[int]:
    """Return the id of the conversation whose key is `name`, or else the ids of those whose title is `name`."""
    ids_by_key = store.fetch_column("select id from conversations where key = ?", (name,))
    return ids_by_key or store.fetch_column("select id from conversations where title = ? collate nocase", (name,))


def filter_turn_ids(store: Store, turn_ids: Iterable[int], selector: Selector, *, forgotten: bool = False) -> set[int]:
    """Return those of `turn_ids` that `selector` matches."""
    condition, parameters = build_turn_condition(selector, include_forgotten=forgotten)
    return set(
        store.fetch_column(
            f"select id from turns where id in {PARAMETER_LIST} and {condition}",
            [encode_json_array(turn_ids), *parameters],
        )
    )


def list_top_topics(store: Store, selector: Selector, limit: int | None, *, forgotten: bool) -> list[MemoryRow]:
    """Return the topics that `selector` matches, newest first. `limit` favours recent topics with many segments."""
    condition, parameters = build_memory_condition(selector, include_forgotten=forgotten)
    ranking_sql = f"""select serial from memories where kind = 'topic' and {condition}
        order by at + 30 * 86400 * min(json_array_length(data, '$.segments'), 12) desc, serial desc limit ?"""
    clause = f"where serial in ({ranking_sql}) order by at desc, serial desc"
    return memories.select_memories(store, selector.visibility, clause, [*parameters, -1 if limit is None else limit])
