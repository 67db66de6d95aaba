"""Detection of missing, moved and replaced journal files, independent of their connections.

Never open a journal with `open`: closing any descriptor of a file releases this process's SQLite locks on it.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memcli.paths import get_file_status, is_directory, path_exists
from memcli.store.driver import sqlite3

BACKUP_DIRECTORY_SUFFIX = ".backups"


def get_backup_directory(journal_path: Path) -> Path:
    """Return the directory of a journal's automatic backups."""
    return Path(f"{journal_path.resolve()}{BACKUP_DIRECTORY_SUFFIX}")


def get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or 0 if it does not exist."""
    status = get_file_status(path)
    return status.st_size if status else 0


def get_wal_path(journal_path: Path) -> Path:
    """Return the path of a journal's write-ahead log."""
    return Path(f"{journal_path.resolve()}-wal")


def describe_missing_journal(path: Path) -> str | None:
    """Return the evidence that there was a journal at `path`, which is absent or empty, or None if there is none."""
    state = "is empty" if path_exists(path) else "does not exist"
    for link in (path, *path.parents):
        if link.is_symlink() and not path_exists(link):
            return f"{path} {state}: {link} is a symbolic link to {link.readlink()}, which is missing"
    directory = get_backup_directory(path)
    if is_directory(directory) and any(directory.iterdir()):
        return f"{path} {state}, but {directory} has backups of a journal"
    if get_file_size(get_wal_path(path)):
        return f"{path} {state}, but its write-ahead log {get_wal_path(path)} remains"
    return None


@contextmanager
def open_read_only(path: Path, *, ignore_wal: bool = False) -> Iterator[Any]:
    """Open a plain connection that neither migrates `path` nor creates a sidecar file."""
    use_wal = not ignore_wal and get_file_size(get_wal_path(path))
    uri = f"{path.resolve().as_uri()}?mode=ro{'' if use_wal else '&immutable=1'}"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        yield connection


def checkpoint_file(path: Path, *, synchronization_pragmas: str) -> None:
    """Checkpoint and truncate the WAL of the existing file `path`, unless another connection holds a lock."""
    uri = f"{path.as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
        connection.executescript(f"{synchronization_pragmas}; pragma wal_checkpoint(truncate)")


class Revision(NamedTuple):
    """Identifies a state of a journal. Neither `schema_version` nor `last_turn_id` ever decreases.

    0 stands for an unknown value: a partly checkpointed file need not be consistent without its WAL.
    """

    journal_id: int
    schema_version: int
    last_turn_id: int

    def is_ancestor_of(self, other: Revision) -> bool:
        """Return whether writes to a journal in this state can lead to `other`."""
        return (
            self.schema_version <= other.schema_version
            and (self.journal_id == other.journal_id or 0 in (self.journal_id, other.journal_id))
            and (self.last_turn_id <= other.last_turn_id or not other.last_turn_id)
        )


def read_revision(connection: Any) -> Revision:
    """Return the revision visible to `connection`. A journal of format 1 has the `journal_id` 0."""
    sql = """select coalesce((select value from counters where name = 'journal id'), 0), schema_version,
        coalesce((select seq from sqlite_sequence where name = 'turns'), 0) from pragma_schema_version"""
    return Revision(*connection.execute(sql).fetchall()[0])


class FileMonitor:
    """Detects that the file of an open connection is no longer the one at `path`."""

    def __init__(self, path: Path, connection: Any) -> None:
        self.real_path = path.resolve()
        self._connection = connection
        self._path = path.absolute()
        self._status = self.real_path.stat()
        self._revision = self._read_file_revision()

    def is_same_file(self) -> bool:
        """Return whether the path still resolves to the inode that was opened."""
        try:
            return os.path.samestat(self._path.stat(), self._status)
        except OSError:
            return False

    def is_modified(self) -> bool:
        """Return whether the file was written since the last call of `is_overwritten`, such as by a checkpoint."""
        status = self._path.stat()
        return (status.st_size, status.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns)

    def is_overwritten(self) -> bool:
        """Return whether another program has truncated the file or copied another one over it.

        A checkpoint can only advance the file from its previous revision towards the one visible to the connection.
        """
        if not self.is_modified():
            return False
        status = self._path.stat()
        if not status.st_size:
            return True
        if (revision := self._read_file_revision()) is None:
            return False
        if self._revision and not self._revision.is_ancestor_of(revision):
            return True
        with suppress(sqlite3.Error):
            if not revision.is_ancestor_of(read_revision(self._connection)):
                return True
        self._status, self._revision = status, revision
        return False

    def _read_file_revision(self) -> Revision | None:
        """Return the revision of the file without its WAL, or None if a checkpoint makes it temporarily unreadable."""
        try:
            with open_read_only(self.real_path, ignore_wal=True) as connection:
                return read_revision(connection)
        except sqlite3.Error:
            return None
