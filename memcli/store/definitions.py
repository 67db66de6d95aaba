"""The definitions of tables and indexes: reading them, and dropping those that are corrupt."""

from contextlib import closing

from memcli.store.connection import Store


def read_definitions(store: Store) -> dict[str, tuple[str, str]]:
    """Return a mapping from the name of each table and index to (table name, SQL definition)."""
    rows = store.fetch_rows("select name, tbl_name, sql from sqlite_master where sql is not null")
    return {name: (table, sql) for name, table, sql in rows}


def build_expected_definitions() -> dict[str, tuple[str, str]]:
    """Return the definitions of a newly created journal, in the format of `read_definitions`."""
    with closing(Store(None)) as empty_store:
        return read_definitions(empty_store)


def drop_virtual_table(store: Store, table: str) -> None:
    """Drop the virtual table `table` and its shadow tables. Unlike `drop table`, this works if it cannot be opened."""
    remove_definition(store, table)
    for shadow_table in store.fetch_column(
        "select name from sqlite_master where type = 'table' and name glob ?", (f"{table}_*",)
    ):
        store.execute_sql(f"drop table {shadow_table}")


def remove_definition(store: Store, table: str) -> None:
    """Delete `table` and its indexes from the schema without reading them. The next `vacuum` frees their pages."""
    store.fetch_rows("pragma writable_schema = on")
    store.execute_sql("delete from sqlite_master where tbl_name = ?", (table,))
    store.fetch_rows("pragma writable_schema = reset")
