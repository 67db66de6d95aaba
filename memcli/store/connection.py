"""The connection to a journal file: opening, queries and transactions."""

import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlite_vec

from memcli.errors import StoreError, UsageError
from memcli.paths import is_directory, path_exists
from memcli.store import copying, files
from memcli.store.driver import sqlite3
from memcli.store.driver_errors import BusyError, convert_driver_error
from memcli.store.schema import APPLICATION_ID, FORMAT_VERSION, MIGRATIONS, apply_migrations

LOCK_TIMEOUT_SECONDS = 3600
_READ_BUSY_TIMEOUT_MS = 60_000
_WRITE_BUSY_TIMEOUT_MS = 250
_WAIT_NOTICE_DELAY_SECONDS = 10
_IDLE_CHECKPOINT_SECONDS = 0.25
# On macOS, fsync does not flush the drive's cache. Other systems ignore `fullfsync`.
_SYNCHRONIZATION_PRAGMAS = "pragma synchronous = full; pragma fullfsync = on; pragma checkpoint_fullfsync = on"

# The SQL placeholder for a list, as in f"where id in {PARAMETER_LIST}". Bind `encode_json_array(values)` to it.
PARAMETER_LIST = "(select value from json_each(?))"


def encode_json_array(values: Iterable[int | str]) -> str:
    """Encode `values` as the JSON array that is bound to `PARAMETER_LIST`."""
    return json.dumps([value if isinstance(value, str) else int(value) for value in values])


class Store:
    """A connection to one journal.

    If `path` is None, or `create` is False and the file does not exist, the journal is empty and temporary. If there is
    evidence that a missing journal existed, raises `StoreError` when `create` is False, and otherwise sets
    `creation_notice`. `on_wait` is called once per long wait for the write lock.
    """

    def __init__(self, path: Path | None, *, create: bool = True, on_wait: Callable[[], None] = lambda: None) -> None:
        self._on_wait = on_wait
        self._requested_path = self.path = path
        self.writable = True
        self.creation_notice: str | None = None
        self._monitor: files.FileMonitor | None = None
        self._detachment_message: str | None = None
        # The `data_version` at this connection's last commit, or None if it has not committed a change.
        self._committed_data_version: int | None = None
        self._checkpoint_timer: threading.Timer | None = None
        self._checkpoint_lock = threading.Lock()
        with self._convert_errors():
            if path and not is_directory(path) and not files.get_file_size(path):
                self._handle_missing_file(path, create=create)
            self._connection = self._open_database()
        try:
            with self._convert_errors():
                self._configure_connection()
                if self.path and self.writable:
                    self._monitor = files.FileMonitor(self.path, self._connection)
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        """Close the connection. Raises `StoreError` if its commits are not in the file that is now at `path`."""
        self._cancel_checkpoint()
        try:
            self._check_attached()
            if self._monitor and self._committed_data_version is not None:
                self._checkpoint_wal()
        except StoreError:
            if self._committed_data_version is not None:
                raise
        finally:
            self._monitor = None
            self._connection.close()

    def require_file(self) -> None:
        """Raise `StoreError` if this is a temporary store for a journal that does not exist."""
        if self._requested_path and not self.path:
            raise StoreError(
                f"Journal {self._requested_path} does not exist. Check that its drive is connected, or pass the "
                "correct path to --db. `mem note` or `mem add` creates a new journal."
            )
        self._check_attached()

    def fetch_rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Execute `sql` and return its rows as tuples."""
        try:
            return list(self._connection.execute(sql, parameters).fetchall())
        except OverflowError as error:
            raise UsageError("An integer argument exceeds the 64-bit range of SQLite. Use a smaller value.") from error
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def fetch_column(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Execute `sql` and return the first column of each row."""
        return [row[0] for row in self.fetch_rows(sql, parameters)]

    def fetch_value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """Execute `sql` and return the first column of the first row, or None if there are no rows."""
        return next(iter(self.fetch_column(sql, parameters)), None)

    def stream_rows(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Execute `sql` and yield its rows, without loading the whole result into memory."""
        with self._convert_errors():
            cursor = self._connection.execute(sql, parameters)
            while rows := cursor.fetchmany(256):
                yield from rows

    def execute_sql(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Execute `sql` and return the number of modified rows."""
        self._check_autocommit()
        try:
            return int(self._connection.execute(sql, parameters).rowcount)
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._check_autocommit()
        with self._convert_errors():
            self._connection.executemany(sql, rows)

    def insert_row(self, table: str, **values: Any) -> int:
        """Insert `values` into `table` as one row, and return its rowid."""
        self._check_autocommit()
        sql = f"insert into {table} ({', '.join(values)}) values ({', '.join('?' * len(values))})"
        try:
            return int(self._connection.execute(sql, list(values.values())).lastrowid or 0)
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def increment_counter(self, name: str, amount: int = 1) -> int:
        """Add `amount` to the counter `name`, and return its new value."""
        sql = "insert into counters values (?, ?) on conflict do update set value = value + excluded.value"
        return int(self.fetch_value(f"{sql} returning value", (name, amount)))

    def get_counter(self, name: str) -> int:
        """Return the value of the counter `name`, or 0 if it does not exist."""
        return int(self.fetch_value("select value from counters where name = ?", (name,)) or 0)

    @contextmanager
    def begin_read(self) -> Iterator[None]:
        """Open a read transaction, unless a transaction is already open, so that all queries see one snapshot."""
        if self._is_in_transaction():
            yield
            return
        self.execute_sql("begin")
        try:
            yield
        finally:
            if self._is_in_transaction():
                self.execute_sql("commit")

    @contextmanager
    def begin_write(self, *, commit: bool = True, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
        """Open a write transaction, or a savepoint if a transaction is already open.

        Rolls back on an exception or if `commit` is False. Raises `BusyError` if the write lock is not acquired
        within `timeout_seconds`.
        """
        is_nested = self._is_in_transaction()
        if is_nested:
            self.execute_sql("savepoint nested")
        else:
            self._execute_with_retry("begin immediate", timeout_seconds)
        is_committed, change_count = False, self._connection.total_changes
        try:
            yield
            if commit and is_nested:
                self.execute_sql("release nested")
            elif commit:
                self._commit_transaction(has_changes=self._connection.total_changes != change_count)
            is_committed = commit
        finally:
            if not is_committed and self._is_in_transaction():
                self.execute_sql("rollback to nested" if is_nested else "rollback")
                if is_nested:
                    self.execute_sql("release nested")

    def compact_file(self) -> bool:
        """Vacuum the file and truncate the WAL. Return False if a reader blocked the truncation."""
        self._check_attached()
        self._execute_with_retry("vacuum", LOCK_TIMEOUT_SECONDS)
        return not self.fetch_value("pragma wal_checkpoint(truncate)")

    def write_copy(self, path: Path, *, verbatim: bool = False) -> None:
        """Write a consistent copy to `path` atomically.

        The copy has no free pages. With `verbatim` it is a page-by-page copy, which also works for a corrupt file.
        """
        self._check_attached()
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            copying.write_copy(self._connection, path, verbatim=verbatim)
        except sqlite3.Error as error:
            raise self._convert_error(error, output_path=path) from error
        except OSError as error:
            raise StoreError(f"Cannot write to {path}: {error.strerror}.") from error

    @contextmanager
    def open_temporary_copy(self) -> Iterator[Store]:
        """Yield a temporary copy of the journal, so that a dry run does not hold the write lock. Delete it on exit."""
        base_path = self.path.resolve() if self.path and self.writable else Path(tempfile.gettempdir(), "mem")
        with ExitStack() as stack:
            with self._convert_errors():
                partial_path = stack.enter_context(copying.create_partial_file(base_path))
                copying.vacuum_into(self._connection, partial_path)
                copy = stack.enter_context(closing(Store(None)))
                copy._connection.close()
                copy._connection = _open_connection(partial_path.as_uri())
                copy._configure_connection()
                copy._connection.executescript("pragma journal_mode = memory; pragma synchronous = off")
            with suppress(PermissionError):  # Windows cannot delete an open file.
                partial_path.unlink(missing_ok=True)
            yield copy

    def _is_in_transaction(self) -> bool:
        try:
            return self._detachment_message is None and bool(self._connection.in_transaction)
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def _commit_transaction(self, *, has_changes: bool) -> None:
        self._check_attached()
        self.execute_sql("commit")
        if has_changes and self._monitor:
            self._committed_data_version = self.fetch_value("pragma data_version")
            self._check_attached()
            # While this connection stays open, a move or a copy of the file alone would lack what is in the WAL.
            self._cancel_checkpoint()
            self._checkpoint_timer = threading.Timer(_IDLE_CHECKPOINT_SECONDS, self._checkpoint_when_idle)
            self._checkpoint_timer.daemon = True
            self._checkpoint_timer.start()

    def _checkpoint_when_idle(self) -> None:
        """Checkpoint the WAL from the timer thread, through a separate connection."""
        with self._checkpoint_lock, suppress(OSError):
            monitor, is_current = self._monitor, self._checkpoint_timer is threading.current_thread()
            if is_current and monitor and monitor.is_same_file() and not monitor.is_modified():
                files.checkpoint_file(monitor.real_path, synchronization_pragmas=_SYNCHRONIZATION_PRAGMAS)

    def _cancel_checkpoint(self) -> None:
        with self._checkpoint_lock:
            if self._checkpoint_timer:
                self._checkpoint_timer.cancel()
            self._checkpoint_timer = None

    def _checkpoint_wal(self) -> None:
        """Checkpoint and truncate the WAL, unless another connection holds a lock."""
        with suppress(sqlite3.Error):
            self._connection.executescript("pragma busy_timeout = 0; pragma wal_checkpoint(truncate)")

    def _check_autocommit(self) -> None:
        if not self._is_in_transaction():
            self._check_attached()

    def _check_attached(self) -> None:
        """Close the connection and raise `StoreError` if the opened file was moved, deleted or replaced."""
        if not (monitor := self._monitor):
            return
        with self._convert_errors():
            is_same_file = monitor.is_same_file()
            if is_same_file and not monitor.is_overwritten():
                return
        self._cancel_checkpoint()
        self._monitor = None
        try:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            if is_same_file:
                # SQLite checkpoints on close, and would write the old journal's pages into the new content.
                with suppress(OSError):
                    os.truncate(files.get_wal_path(monitor.real_path), 0)
                event, recovery_message = "overwritten", "The new content does not include the earlier commits."
            else:
                event, recovery_message = "moved, deleted or replaced", self._preserve_detached_file(monitor.real_path)
        finally:
            self._connection.close()
        self._detachment_message = (
            f"{self.path} was {event} while it was open, and nothing has been saved since. {recovery_message} "
            "Open the journal again."
        )
        raise StoreError(self._detachment_message)

    def _preserve_detached_file(self, path: Path) -> str:
        """Preserve the commits to a file that is no longer at `path`, and return a message with their location."""
        recovery_message = "The earlier commits are in the original file, if it still exists."
        with suppress(sqlite3.Error, OSError, StoreError):
            # The WAL is found by name: another connection's commits in it may belong to a replacement.
            if not path_exists(path) or self.fetch_value("pragma data_version") == self._committed_data_version:
                self._checkpoint_wal()
            if self._committed_data_version is not None:
                copy_path = files.get_backup_directory(path) / f"detached-{os.urandom(4).hex()}.db"
                copy_path.parent.mkdir(0o700, exist_ok=True)
                copying.write_copy(self._connection, copy_path)
                recovery_message = f"The earlier commits have been copied to {copy_path}."
        return recovery_message

    def _handle_missing_file(self, path: Path, *, create: bool) -> None:
        evidence = files.describe_missing_journal(path)
        if files.get_file_size(path):  # Another process has just created it.
            return
        if create and not path_exists(path) and files.get_file_size(files.get_wal_path(path)) and not path_exists(path):
            raise StoreError(
                f"{path} does not exist, and a new journal would discard the writes in {files.get_wal_path(path)}. "
                "Restore the journal, or move that file to the journal's new location, or delete it."
            )
        if evidence and not (create and is_directory(path.resolve().parent)):
            raise StoreError(
                f"{evidence}. Connect its drive, pass its new path to --db, or restore a backup. Nothing was changed."
            )
        if not create:
            self.path = None
        elif evidence:
            self.creation_notice = f"{evidence}. Creating a new, empty journal there."
        elif not path_exists(path.parent.parent):
            self.creation_notice = f"Directory {path.parent} does not exist. Creating it for a new, empty journal."

    def _open_database(self) -> Any:
        uri = ""  # A temporary database: in memory until it exceeds the page cache, then in an unnamed file.
        if self.path:
            if is_directory(self.path):
                raise StoreError(f"{self.path} is a directory. Pass the path of a journal file to --db.")
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.resolve().touch(0o600, exist_ok=False)
            if self.path.stat().st_size == 1:  # SQLite would treat it as empty and overwrite it.
                raise self._build_format_error()
            uri = self.path.resolve().as_uri()
            self.writable = os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)
            if not self.writable:
                # If there is no WAL, `immutable` prevents SQLite from creating one without write permission.
                uri += "?mode=ro" if path_exists(Path(f"{self.path.resolve()}-wal")) else "?immutable=1"
        return _open_connection(uri)

    def _configure_connection(self) -> None:
        version, is_current = self._check_format()
        self._connection.enable_load_extension(True)
        sqlite_vec.load(self._connection)
        self._connection.enable_load_extension(False)
        self.fetch_rows("pragma secure_delete = on")
        self.fetch_rows(
            "pragma temp_store = file"
        )  # The driver's default would build a vacuum's temporary copy in memory.
        self._connection.executescript(_SYNCHRONIZATION_PRAGMAS)
        self.fetch_rows("pragma cache_size = -65536")  # In KB, as an upper bound.
        self.fetch_rows("pragma journal_size_limit = 67108864")
        if not is_current:
            self._migrate_schema(version)
        if self.path and self.writable and self.fetch_value("pragma journal_mode") != "wal":
            self._execute_with_retry("pragma journal_mode = wal", LOCK_TIMEOUT_SECONDS)

    def _check_format(self) -> tuple[int, bool]:
        """Return the format version (0 for an empty file), and whether every migration is applied. Read-only."""
        with self.begin_read():
            application_id, version = (
                self.fetch_value("pragma application_id"),
                int(self.fetch_value("pragma user_version")),
            )
            if not application_id and not self.fetch_value("select count(*) from sqlite_master"):
                return 0, False
            if application_id != APPLICATION_ID:
                raise self._build_format_error()
            applied_migrations = set(self.fetch_column("select name from _sqlite_migrations"))
            if version > FORMAT_VERSION or not applied_migrations <= set(MIGRATIONS):
                raise StoreError(f"{self.path} was written by a newer release of mem. Upgrade mem to open it.")
        return version, len(applied_migrations) == len(MIGRATIONS)

    def _migrate_schema(self, version: int) -> None:
        if self.path and version:
            self.write_copy(files.get_backup_directory(self.path) / f"format-{version}.db")
        elif self.path and self.writable:
            self.path.chmod(0o600)
        with self.begin_write():
            apply_migrations(self._connection)

    def _execute_with_retry(self, sql: str, timeout_seconds: float) -> None:
        """Execute `sql`, retrying while the database is locked. Raises `BusyError` after `timeout_seconds`."""
        # Poll with a short `busy_timeout`, because Ctrl-C cannot interrupt SQLite's busy handler.
        start_time, is_notified = time.monotonic(), False
        self.fetch_rows(f"pragma busy_timeout = {_WRITE_BUSY_TIMEOUT_MS}")
        try:
            while True:
                self._check_attached()
                try:
                    self.fetch_rows(sql)
                    return
                except BusyError:
                    if (elapsed_seconds := time.monotonic() - start_time) > timeout_seconds:
                        raise
                    if elapsed_seconds > _WAIT_NOTICE_DELAY_SECONDS and not is_notified:
                        self._on_wait()
                        is_notified = True
                    time.sleep(0.01)
        finally:
            if self._detachment_message is None:
                self.fetch_rows(f"pragma busy_timeout = {_READ_BUSY_TIMEOUT_MS}")

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._convert_error(error) from error
        except OSError as error:
            raise StoreError(f"Cannot use {error.filename or self.path}: {error.strerror}.") from error

    def _build_format_error(self) -> StoreError:
        return StoreError(f"{self.path} is not a mem journal, and was not modified. Choose another file with --db.")

    def _convert_error(self, error: Exception, output_path: Path | None = None) -> StoreError:
        return convert_driver_error(error, self.path, output_path=output_path, closed_message=self._detachment_message)


def _open_connection(uri: str) -> Any:
    return sqlite3.connect(
        uri, uri=True, isolation_level=None, timeout=_READ_BUSY_TIMEOUT_MS / 1000, check_same_thread=False
    )
