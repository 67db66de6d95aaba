"""Detection of file corruption, and recreation of corrupt tables from their readable rows."""

import re

from memcli.errors import StoreError
from memcli.store import backups, tag_index, work_queue
from memcli.store.connection import Store
from memcli.store.definitions import build_expected_definitions, read_definitions, remove_definition
from memcli.store.derived_tables import DERIVED_TABLES

# Derived and bookkeeping tables may be recreated empty. Any other table is repairable only if every row is readable.
_BOOKKEEPING_TABLES = "work_queue|changes|input_changes|pass_versions|memory_kinds|backup_directories"
_REBUILDABLE_TABLE_PATTERN = re.compile(
    "|".join([*(table.table_pattern for table in DERIVED_TABLES), _BOOKKEEPING_TABLES])
)
# Checking this table also checks the freelist.
_SCHEMA_TABLE = "sqlite_master"


def check_file(store: Store) -> str | None:
    """Return a description of the missing or corrupt tables and indexes, or None."""
    if missing_definitions := _find_missing_definitions(store):
        return f"{', '.join(missing_definitions)} missing"
    corrupt_tables = _list_corrupt_tables(store)
    return f"corruption in {', '.join(corrupt_tables)}" if corrupt_tables else None


def repair_file(store: Store) -> None:
    """Recreate the missing and corrupt tables and indexes.

    Raises `StoreError`, without modifying the file, if primary data would be lost.
    """
    # Diagnose before the transaction: after reading a corrupt page, SQLite rejects further writes in it.
    missing_definitions, corrupt_tables = (
        _find_missing_definitions(store),
        [table for table in _list_corrupt_tables(store) if table != _SCHEMA_TABLE],
    )
    lost_tables = {
        table
        for table in corrupt_tables
        if _REBUILDABLE_TABLE_PATTERN.fullmatch(table) or not _is_fully_readable(store, table)
    }
    lost_tables |= {name for name, (table, _) in missing_definitions.items() if name == table}
    if primary_tables := sorted(table for table in lost_tables if not _REBUILDABLE_TABLE_PATTERN.fullmatch(table)):
        raise StoreError(f"the primary data in {', '.join(primary_tables)} cannot be rebuilt")
    backups.back_up_corrupt_file(store)
    with store.begin_write():
        for table in corrupt_tables:
            _recreate_table(store, table, preserve_rows=table not in lost_tables)
        for _, sql in missing_definitions.values():
            store.execute_sql(sql)
        if "tag_keys" in lost_tables:  # In this transaction: with no keys, `--not-tag` would exclude nothing.
            tag_index.repair_tag_keys(store)
        if {"memories", "sources"} & lost_tables:
            store.execute_sql("delete from memories")
            store.execute_sql("delete from sources")
        if lost_tables:
            work_queue.record_session_changes(store, store.fetch_column("select id from sessions"))
    store.compact_file()


def _find_missing_definitions(store: Store) -> dict[str, tuple[str, str]]:
    """Return the definitions of missing tables and indexes, except keyword indexes, which have a separate check."""
    actual_definitions = read_definitions(store)
    return {
        name: definition
        for name, definition in build_expected_definitions().items()
        if name not in actual_definitions and "keyword" not in name
    }


def _list_corrupt_tables(store: Store) -> list[str]:
    """Return the tables that fail `pragma integrity_check`, which also covers their indexes."""
    tables = [name for name, (_, sql) in read_definitions(store).items() if sql.upper().startswith("CREATE TABLE")]
    return [table for table in (*tables, _SCHEMA_TABLE) if not _passes_integrity_check(store, table)]


def _passes_integrity_check(store: Store, table: str) -> bool:
    try:
        return store.fetch_column(f'pragma integrity_check("{table}")') == ["ok"]
    except StoreError:
        return False


def _build_scan_query(store: Store, table: str) -> str:
    """Return a query that scans `table` without secondary indexes. A `without rowid` table is its primary index."""
    is_without_rowid = "without rowid" in read_definitions(store)[table][1].lower()
    return f'select * from "{table}" ' + (
        f'indexed by "sqlite_autoindex_{table}_1"' if is_without_rowid else "not indexed"
    )


def _is_fully_readable(store: Store, table: str) -> bool:
    """Return whether every row of `table` is readable. For `turns`, also compare the row count with its counter."""
    try:
        row_count = sum(1 for _ in store.stream_rows(_build_scan_query(store, table)))
        return table != "turns" or row_count == store.get_counter("turns")
    except StoreError:
        return False


def _recreate_table(store: Store, table: str, *, preserve_rows: bool) -> None:
    statements = [sql for table_name, sql in read_definitions(store).values() if table_name == table]
    if preserve_rows:
        store.execute_sql(f"create table salvaged as {_build_scan_query(store, table)}")
    remove_definition(store, table)
    for sql in statements:
        store.execute_sql(sql)
    if preserve_rows:
        store.execute_sql(f'insert into "{table}" select * from salvaged')
        store.execute_sql("drop table salvaged")
