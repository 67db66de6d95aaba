"""Copying a database through a temporary file."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from memcli.store.driver import sqlite3


@contextmanager
def create_partial_file(path: Path) -> Iterator[Path]:
    """Create an empty, private file named after `path`, and delete it on exit unless it was renamed."""
    partial_path = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial_path.touch(0o600)
        yield partial_path
    finally:
        for suffix in ("", "-journal", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{partial_path}{suffix}").unlink()


def vacuum_into(connection: Any, path: Path) -> None:
    """Write the database, without its free pages, to the empty file `path`."""
    connection.execute("vacuum into ?", (path.resolve().as_uri(),))


def write_copy(connection: Any, path: Path, *, verbatim: bool = False) -> None:
    """Write a consistent copy, which appears at `path` only when it is complete. `verbatim` copies page by page."""
    with create_partial_file(path) as partial_path:
        if verbatim:
            with closing(sqlite3.connect(partial_path)) as copy:
                connection.backup(copy)
        else:
            vacuum_into(connection, partial_path)
        partial_path.replace(path)
