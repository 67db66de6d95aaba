"""Digests of imported turns, with which a repeated import adds only new turns."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.rows import decode_timestamp
from memcli.store.source_paths import compute_path_digest

_MAX_CANDIDATES = 40


class Fingerprint(NamedTuple):
    """Digests of a turn's speaker and text, its raw timestamp, its id in the source file and its parsed timestamp.

    Both time digests are 0 for an undated turn. Only `raw_time_digest` is stable, so `time_digest` is a fallback.
    """

    text_digest: int
    raw_time_digest: int
    length: int
    ref: int | None
    time_digest: int


class ImportedTurn(NamedTuple):
    """An imported turn with the fingerprint of each of its imported versions, oldest first."""

    uid: str
    fingerprints: list[Fingerprint]
    time: datetime | None
    """None for an erased turn."""
    time_guessed: bool = False
    private: bool = False
    forgotten: bool = False


def insert_fingerprints(
    store: Store, conversation_uid: int, turn_fingerprints: Iterable[tuple[str, Fingerprint]], operation_id: int
) -> None:
    columns = "conversation, turn, text_digest, raw_time_digest, length, ref, time_digest, operation_id"
    sql = f"insert into fingerprints ({columns}) values (?, ?, ?, ?, ?, ?, ?, ?)"
    store.execute_many(
        sql, [(conversation_uid, uid, *fingerprint, operation_id) for uid, fingerprint in turn_fingerprints]
    )


def list_imported_turns(store: Store, conversation_uid: int) -> list[ImportedTurn]:
    """Return the imported turns of `conversation_uid` in import order, including erased ones."""
    sql = """select turn, text_digest, raw_time_digest, length, fingerprints.ref, time_digest, at, utc_offset,
        time_guessed, private, forgotten
        from fingerprints left join turns on turns.uid = turn where conversation = ? order by fingerprints.id"""
    turns_by_uid: dict[str, ImportedTurn] = {}
    for uid, *digests, at, utc_offset, time_guessed, private, forgotten in store.fetch_rows(sql, (conversation_uid,)):
        if uid not in turns_by_uid:
            time = None if at is None else decode_timestamp(at, utc_offset)
            turns_by_uid[uid] = ImportedTurn(uid, [], time, bool(time_guessed), bool(private), bool(forgotten))
        turns_by_uid[uid].fingerprints.append(Fingerprint(*digests))
    return list(turns_by_uid.values())


def find_conversations_by_fingerprints(store: Store, fingerprints: Sequence[Fingerprint]) -> list[list[int]]:
    """Return, for each of `fingerprints`, the latest conversations with a generated key that contain it."""
    sql = """select conversation from fingerprints where text_digest = ? and raw_time_digest = ? and exists (
        select 1 from origins where origins.conversation = fingerprints.conversation and generated_key is not null)
        order by id desc limit ?"""
    return [
        store.fetch_column(sql, (fingerprint.text_digest, fingerprint.raw_time_digest, _MAX_CANDIDATES))
        for fingerprint in fingerprints
    ]


def find_conversations_by_text(store: Store, text_digest: int) -> set[int]:
    """Return the latest conversations with a generated key that contain `text_digest`, at any timestamp."""
    sql = """select conversation from (
            select conversation from fingerprints where text_digest = ? order by id desc limit ?) as latest
        where exists (
            select 1 from origins where origins.conversation = latest.conversation and generated_key is not null)"""
    return set(store.fetch_column(sql, (text_digest, _MAX_CANDIDATES)))


def list_erased_fingerprints(store: Store) -> list[tuple[int, Fingerprint]]:
    """Return the (conversation uid, fingerprint) of each version of each erased turn."""
    if not store.fetch_value("select 1 from tombstones limit 1"):
        return []
    sql = """select conversation, text_digest, raw_time_digest, length, ref, time_digest from fingerprints
        where turn in (select uid from tombstones where confirmed)"""
    return [(conversation_uid, Fingerprint(*digests)) for conversation_uid, *digests in store.fetch_rows(sql)]


def get_erasure_time(store: Store, turn_uid: str) -> int:
    """Return the Unix time in seconds at which `turn_uid` was erased, or 0."""
    return int(store.fetch_value("select at from tombstones where uid = ?", (turn_uid,)) or 0)


def filter_private_digests(store: Store, text_digests: Iterable[int]) -> list[int]:
    """Return those of `text_digests` that belong to a version of a private turn."""
    sql = """select value from json_each(?) where exists (
        select 1 from fingerprints cross join turns on turns.uid = turn where text_digest = value and private)"""
    return store.fetch_column(sql, (encode_json_array(text_digests),))


def load_private_source_digests(store: Store, source: str) -> set[tuple[int, int]]:
    """Return the text and raw time digests of the private turns in the conversations imported from `source`."""
    sql = """select text_digest, raw_time_digest from fingerprints cross join turns on turns.uid = turn
        where private and conversation in (
            select conversation from origins where source = ?1 and generated_key is not null
            union select conversation from source_files where source = ?1)"""
    return set(store.fetch_rows(sql, (compute_path_digest(source),)))


def list_source_conversations(store: Store, source: str, limit: int) -> list[int]:
    """Return the last `limit` conversations with a generated key that were imported from `source`."""
    sql = "select conversation from origins where source = ? and generated_key is not null order by id desc limit ?"
    return store.fetch_column(sql, (compute_path_digest(source), limit))


def add_origin(store: Store, source: str, conversation_uid: int, generated_key: str | None) -> None:
    row = (compute_path_digest(source), conversation_uid, generated_key)
    store.execute_sql("insert or ignore into origins (source, conversation, generated_key) values (?, ?, ?)", row)


def remove_origin(store: Store, source: str, conversation_uid: int) -> None:
    """Record that `source` no longer contains `conversation_uid`, so that a new file there cannot revise it."""
    store.execute_sql(
        "delete from origins where conversation = ? and source = ?", (conversation_uid, compute_path_digest(source))
    )


def has_origin(store: Store, conversation_uid: int, source: str) -> bool:
    sql = "select 1 from origins where conversation = ? and source = ?"
    return bool(store.fetch_value(sql, (conversation_uid, compute_path_digest(source))))


def get_generated_key(store: Store, conversation_uid: int) -> str | None:
    """Return the key that was generated for `conversation_uid`, even if the conversation has since been erased."""
    key: str | None = store.fetch_value(
        "select max(generated_key) from origins where conversation = ?", (conversation_uid,)
    )
    return key


def has_fingerprints(store: Store, conversation_uid: int) -> bool:
    return bool(store.fetch_value("select 1 from fingerprints where conversation = ? limit 1", (conversation_uid,)))


def delete_operation_fingerprints(store: Store, operation_id: int, deleted_turn_uids: Iterable[str]) -> None:
    """Delete an import's fingerprints and all those of `deleted_turn_uids`, except those of erased turns."""
    conversations_sql = "select conversation from fingerprints where operation_id = ?1"
    store.execute_sql(f"delete from source_files where conversation in ({conversations_sql})", (operation_id,))
    sql = f"""delete from fingerprints where conversation in ({conversations_sql})
        and (operation_id = ?1 or turn in (select value from json_each(?2)))
        and turn not in (select uid from tombstones) returning conversation"""
    empty_conversation_uids = [
        uid
        for uid in set(store.fetch_column(sql, (operation_id, encode_json_array(deleted_turn_uids))))
        if not has_fingerprints(store, uid)
    ]
    store.execute_sql(
        f"delete from origins where conversation in {PARAMETER_LIST}", (encode_json_array(empty_conversation_uids),)
    )


def find_conversations_at_times(store: Store, timestamps: Iterable[int]) -> list[int]:
    """Return the uids of the conversations with a generated key that have a turn at one of `timestamps`."""
    sql = f"""select distinct conversations.uid from turns
        cross join conversations on conversations.id = conversation_id
        where at in {PARAMETER_LIST} and not keyed limit ?"""
    return store.fetch_column(sql, (encode_json_array(timestamps), _MAX_CANDIDATES))


def stream_fingerprints(store: Store) -> Iterator[tuple[int, str, Fingerprint]]:
    """Yield each (conversation uid, turn uid, fingerprint), grouped by conversation."""
    sql = """select conversation, turn, text_digest, raw_time_digest, length, ref, time_digest
        from fingerprints order by conversation, id"""
    return (
        (conversation_uid, uid, Fingerprint(*digests)) for conversation_uid, uid, *digests in store.stream_rows(sql)
    )
