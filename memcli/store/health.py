"""Integrity checks and repairs of derived data. A check returns a description of the problem, or None."""

import json
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from memcli.errors import StoreError
from memcli.store import keywords, memory_writes, vectors, work_queue
from memcli.store.connection import Store
from memcli.store.definitions import build_expected_definitions, drop_virtual_table, read_definitions
from memcli.store.rows import TURN_INDEX_BITS
from memcli.text.phrases import format_count
from memcli.text.sentences import split_passages
from memcli.text.words import extract_terms

_KEYWORD_INDEXES = ("keywords", "memory_keywords")
_KEYWORD_TABLES = (*_KEYWORD_INDEXES, "keyword_instances")
_BATCH_SIZE = 2000


def check_keywords(store: Store) -> str | None:
    if any("keyword" in name for name in build_expected_definitions().keys() - read_definitions(store).keys()):
        return "the index is missing"
    sql = "select text, keywords.terms from turns left join keywords on keywords.rowid = address"
    if mismatch_count := sum(
        " ".join(extract_terms(text)) != indexed_terms for text, indexed_terms in store.stream_rows(sql)
    ):
        return f"{format_count(mismatch_count, 'turn')} with an incorrect index entry"
    if store.fetch_value("select (select count(*) from keywords) != (select count(*) from turns)"):
        return "the index has entries for deleted turns"
    if store.fetch_value("select 1 from memory_keywords where rowid not in (select serial from memories)"):
        return "the index has entries for deleted memories"
    integrity_results = [
        line for table in _KEYWORD_INDEXES for line in store.fetch_column(f"pragma integrity_check({table})")
    ]
    return next((line for line in integrity_results if line != "ok"), None)


def rebuild_keywords(store: Store) -> None:
    """Recreate both keyword indexes from the text of the turns and memories."""
    expected = build_expected_definitions()
    with store.begin_write():
        for table in _KEYWORD_TABLES:
            drop_virtual_table(store, table)
            store.execute_sql(expected[table][1])
        store.execute_sql("update sessions set terms = 0")
        store.execute_sql("delete from counters where name = 'terms'")
        last_address = -1
        sql = "select address, text from turns where address > ? order by address limit ?"
        while rows := store.fetch_rows(sql, (last_address, _BATCH_SIZE)):
            entries = [(address, extract_terms(text)) for address, text in rows]
            keywords.index_turns(store, entries)
            term_counts = [(len(turn_terms), address) for address, turn_terms in entries]
            store.execute_many("update turns set terms = ?1 where address = ?2 and terms != ?1", term_counts)
            last_address = rows[-1][0]
        for serial, kind, text, data in store.fetch_rows("select serial, kind, text, data from memories"):
            memory_writes.index_memory(store, serial, kind, text, json.loads(data))


def _find_invalid_addresses(store: Store, index: vectors.VectorIndex) -> Iterator[int]:
    """Yield the addresses whose vectors in `index` are missing, orphaned or corrupt."""
    queued_addresses = set(store.fetch_column("select address from unembedded where encoder_id = ?", (index.id,)))
    vector_counts: dict[int, int] = {}
    if index.dimensions:
        sql = f"""select id, vector, bits from {index.vectors_table}
            left join {index.bits_table} as b on b.rowid = id order by id"""
        for address, rows in groupby(store.stream_rows(sql), lambda row: row[0] >> vectors.PASSAGE_BITS):
            validity = [_is_valid_vector(vector, bits, index.dimensions) for _, vector, bits in rows]
            vector_counts[address] = len(validity) if all(validity) else -1
    for address, text, private in store.stream_rows("select address, text, private from turns"):
        vector_count = vector_counts.pop(address, 0)
        # A private turn has no vectors from a hosted model.
        if vector_count != len(split_passages(text)) and (
            vector_count < 0 or not (address in queued_addresses or (private and not vector_count))
        ):
            yield address
    yield from vector_counts


def _is_valid_vector(vector: object, bits: bytes | None, dimensions: int) -> bool:
    """Return whether `vector` has `dimensions` values, is scaled to the int8 range, and matches the sign `bits`."""
    if not isinstance(vector, bytes) or len(vector) != dimensions or bits is None:
        return False
    values, positive = np.frombuffer(vector, np.int8), np.unpackbits(np.frombuffer(bits, np.uint8))[:dimensions] > 0
    return bool(np.abs(values).max() == 127 and not ((values > 0) & ~positive | (values < 0) & positive).any())


def _has_orphaned_bits(store: Store, index: vectors.VectorIndex) -> bool:
    sql = f"select (select count(*) from {index.bits_table}) != (select count(*) from {index.vectors_table})"
    return bool(index.dimensions and store.fetch_value(sql))


def check_vectors(store: Store) -> str | None:
    with store.begin_read():
        for index in vectors.list_indexes(store):
            if invalid_count := sum(1 for _ in _find_invalid_addresses(store, index)):
                return f"missing or corrupt for {format_count(invalid_count, 'turn')}"
            if _has_orphaned_bits(store, index):
                return "the sign bits do not match the vectors"
    return None


def repair_vectors(store: Store) -> None:
    """Enqueue the turns with invalid vectors for embedding, or every turn if an index's tables are corrupt."""
    for index in vectors.list_indexes(store):
        try:
            with store.begin_write():
                invalid_addresses = list(_find_invalid_addresses(store, index))
                vectors.delete_vectors(store, invalid_addresses)
                vectors.enqueue_turns(store, invalid_addresses)
                store.execute_sql("delete from unembedded where address not in (select address from turns)")
            is_consistent = not _has_orphaned_bits(store, index)
        except StoreError:
            is_consistent = False
        if not is_consistent:
            _reset_vector_index(store, index)


def _reset_vector_index(store: Store, index: vectors.VectorIndex) -> None:
    with store.begin_write():
        drop_virtual_table(store, index.bits_table)
        store.execute_sql(f"drop table if exists {index.vectors_table}")
        store.execute_sql("update encoders set dimensions = null where id = ?", (index.id,))
        store.execute_sql(
            "insert or replace into unembedded (encoder_id, address) select ?, address from turns", (index.id,)
        )


def _list_orphaned_memories(store: Store) -> list[int]:
    """Return the serials of the memories that cite a deleted turn or have no sources."""
    return store.fetch_column(
        """select serial from sources where turn_id not in (select id from turns)
        union select serial from memories where serial not in (select serial from sources)"""
    )


def _compute_expected_counts(store: Store) -> dict[str, int]:
    counts_by_kind = dict(store.fetch_rows("select kind, count(*) from memories group by kind"))
    counts = {f"{kind} count": counts_by_kind.get(kind, 0) for kind in memory_writes.list_memory_kinds(store)}
    return counts | {"turns": store.fetch_value("select count(*) from turns")}


def check_memories(store: Store) -> str | None:
    with store.begin_read():
        if orphaned_serials := _list_orphaned_memories(store):
            return f"{format_count(len(orphaned_serials), 'memory')} with missing source turns"
        has_count_mismatch = any(
            store.get_counter(name) != count for name, count in _compute_expected_counts(store).items()
        )
    return "the stored row counts are incorrect" if has_count_mismatch else None


def repair_memories(store: Store) -> None:
    with store.begin_write():
        memory_writes.retract_memories(store, _list_orphaned_memories(store))
        store.execute_sql("delete from sources where serial not in (select serial from memories)")
        store.execute_many("insert or replace into counters values (?, ?)", _compute_expected_counts(store).items())
        work_queue.record_session_changes(
            store, store.fetch_column(f"select distinct address >> {TURN_INDEX_BITS} from turns")
        )
