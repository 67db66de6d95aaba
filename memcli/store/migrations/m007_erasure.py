"""A random id that identifies a journal's backups, and the directories in which they were written."""

import os

from sqlite_utils import Database


def apply_migration(db: Database) -> None:
    db.execute("insert into counters values ('journal id', abs(random() >> 1) | 1)")
    db.execute("create table backup_directories (path blob primary key) without rowid")
    # An existing journal was copied to this directory before the migration.
    file_name = db.execute("select cast(file as blob) from pragma_database_list where name = 'main'").fetchone()[0]
    if file_name and db.execute("select 1 from turns limit 1").fetchone():
        db.execute("insert into backup_directories values (?)", [file_name + os.fsencode(".backups")])
