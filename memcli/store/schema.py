"""The format version and the list of migrations. Never modify a committed migration: append another."""

from importlib import import_module
from typing import Any

APPLICATION_ID = int.from_bytes(b"memj")
FORMAT_VERSION = 2

# Modules of `memcli.store.migrations`, in order. A journal records the applied ones by these names.
MIGRATIONS = [
    "m001_journal",
    "m002_tag_keys",
    "m003_privacy_labels",
    "m004_reply_inheritance",
    "m005_sources",
    "m006_merging",
    "m007_erasure",
    "m008_pass_versions",
    "m009_standard_names",
]


def apply_migrations(connection: Any) -> None:
    """Apply the pending migrations inside the caller's transaction, and set the format version."""
    from sqlite_utils import Database, Migrations

    migrations = Migrations("memcli")
    for name in MIGRATIONS:
        migrations(name=name)(import_module(f"memcli.store.migrations.{name}").apply_migration)
    migrations.apply(Database(connection, execute_plugins=False))
    connection.execute(f"pragma user_version = {FORMAT_VERSION}")
