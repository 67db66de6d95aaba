"""Discovery and read-only inspection of a journal's automatic backups."""

import os
import re
from itertools import batched
from pathlib import Path
from typing import Any

from memcli.paths import is_directory
from memcli.store import files
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.driver import sqlite3
from memcli.text.literal_matching import LiteralPattern

_BACKUP_NAME = re.compile(r"(?:(?:daily|format|lost|detached)-.*|damaged)\.db")
_BATCH_SIZE = 2000


def list_backups(directory: Path) -> list[Path]:
    """Return the automatic backups in `directory`, recursively, the most deeply nested first."""
    paths: list[Path] = []
    for path in sorted(directory.iterdir()) if is_directory(directory) else ():
        if _BACKUP_NAME.fullmatch(path.name.removesuffix(files.BACKUP_DIRECTORY_SUFFIX)) and path.is_dir():
            paths[:0] = list_backups(path)
        elif _BACKUP_NAME.fullmatch(path.name):
            paths.append(path)
    return paths


def list_reachable_backups(store: Store, path: Path) -> list[Path]:
    """Return the backups of the journal at `path`, including those written under its previous paths."""
    backup_directory = files.get_backup_directory(path)
    candidates = {Path(os.fsdecode(name)) for name in store.fetch_column("select path from backup_directories")}
    candidates.update(backup_directory.parent.glob(f"*{files.BACKUP_DIRECTORY_SUFFIX}"))
    paths, journal_id = list_backups(backup_directory), store.get_counter("journal id")
    for directory in sorted(candidates - {backup_directory}):
        owner_path = directory.with_name(directory.name.removesuffix(files.BACKUP_DIRECTORY_SUFFIX))
        if not os.access(directory, os.R_OK | os.X_OK):
            continue
        # If `owner_path` still exists and is related, this journal is a copy of it and does not own those backups.
        if not (files.get_file_size(owner_path) and _is_related(store, owner_path, journal_id, if_unreadable=True)):
            paths += [backup for backup in list_backups(directory) if _is_related(store, backup, journal_id)]
    return paths


def read_counter(path: Path, name: str) -> int:
    """Return the counter `name` of the journal at `path`, or 0 if it is missing or the file is unreadable."""
    try:
        with files.open_read_only(path) as backup:
            return _get_counter(backup, name)
    except sqlite3.Error:
        return 0


def has_lost_turns(store: Store, path: Path, *, limit: int = -1) -> bool:
    """Return whether one of the last `limit` turns in `path` is missing from `store`, but not erased or undone."""
    try:
        with files.open_read_only(path) as backup:
            undone_operations = set(store.fetch_rows("select id, at from operations where undone"))
            if _get_counter(backup, "journal id") not in (0, store.get_counter("journal id")):
                undone_operations.clear()
            sql = """select uid, operation_id, (select at from operations where id = operation_id) from turns
                order by id desc limit ?"""
            uids = (
                uid for uid, *operation in backup.execute(sql, (limit,)) if tuple(operation) not in undone_operations
            )
            batches = batched(uids, _BATCH_SIZE, strict=False)
            return any(_count_known_turns(store, batch) < len(batch) for batch in batches)
    except sqlite3.Error:
        return False


def has_matching_turn(path: Path, pattern: LiteralPattern) -> bool:
    """Return whether the text of a turn in the backup matches `pattern`."""
    try:
        with files.open_read_only(path) as backup:
            return any(pattern.has_match(text) for (text,) in backup.execute("select text from turns"))
    except sqlite3.Error:
        return False


def _is_related(store: Store, path: Path, journal_id: int, *, if_unreadable: bool = False) -> bool:
    """Return whether `path` is a copy of this journal. Format 1 has no journal id, so compare the first turn's uid."""
    try:
        with files.open_read_only(path) as connection:
            if other_id := _get_counter(connection, "journal id"):
                return other_id == journal_id
            uids = [uid for (uid,) in connection.execute("select uid from turns order by id limit 1")]
            return _count_known_turns(store, tuple(uids)) > 0
    except sqlite3.Error:
        return if_unreadable


def _get_counter(connection: Any, name: str) -> int:
    return int(connection.execute("select coalesce(max(value), 0) from counters where name = ?", (name,)).fetchone()[0])


def _count_known_turns(store: Store, uids: tuple[str, ...]) -> int:
    sql = f"""select count(*) from {PARAMETER_LIST} where exists (select 1 from turns where uid = value)
        or exists (select 1 from tombstones where uid = value)"""
    return int(store.fetch_value(sql, (encode_json_array(uids),)))
