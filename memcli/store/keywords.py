"""Writes to the keyword indexes. They store terms rather than text, so stemming and CJK tokenization are not in SQL."""

from collections.abc import Sequence

from memcli.store.connection import Store
from memcli.store.rows import TURN_INDEX_BITS


def index_turns(store: Store, turns: Sequence[tuple[int, Sequence[str]]]) -> None:
    """Index each (address, terms) of `turns`, and update the term counts that BM25 uses."""
    store.execute_many(
        "insert into keywords (rowid, terms) values (?, ?)", [(address, " ".join(terms)) for address, terms in turns]
    )
    lengths = [(len(terms), address >> TURN_INDEX_BITS) for address, terms in turns]
    store.execute_many("update sessions set terms = terms + ? where id = ?", lengths)
    store.increment_counter("terms", sum(length for length, _ in lengths))


def unindex_turns(store: Store, addresses: Sequence[int]) -> None:
    """Remove the turns at `addresses` from the index. Call this before updating or deleting their rows."""
    for address in addresses:
        term_count = store.fetch_value("select terms from turns where address = ?", (address,))
        store.execute_sql("delete from keywords where rowid = ?", (address,))
        store.execute_sql(
            "update sessions set terms = terms - ? where id = ?", (term_count, address >> TURN_INDEX_BITS)
        )
        store.increment_counter("terms", -term_count)


def index_memory(store: Store, serial: int, terms: Sequence[str]) -> None:
    """Replace the indexed terms of the memory `serial`. If `terms` is empty, remove it from the index."""
    store.execute_sql("delete from memory_keywords where rowid = ?", (serial,))
    if terms:
        store.execute_sql("insert into memory_keywords (rowid, terms) values (?, ?)", (serial, " ".join(terms)))


def rebuild_indexes(store: Store) -> None:
    """Rebuild the FTS5 indexes, which otherwise retain the terms of deleted rows.

    FTS5's `secure-delete` option would avoid this, but SQLite before 3.42 cannot read the resulting index.
    """
    for table in ("keywords", "memory_keywords"):
        store.execute_sql(f"insert into {table} ({table}) values ('rebuild')")
