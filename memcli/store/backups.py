"""Creation, rotation and purging of automatic backups.

A backup is deleted only if the journal contains, or has deliberately removed, each of its turns. Any other backup is
preserved, and erasures are applied to it in place.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from memcli.errors import StoreError
from memcli.paths import path_exists
from memcli.store import backup_files, erasure, files, text_search
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector
from memcli.store.rows import decode_timestamp
from memcli.store.visibility import UNRESTRICTED
from memcli.text.literal_matching import LiteralPattern

# Each backup stores its sequence number in this counter, so their order does not depend on the clock.
_SEQUENCE_COUNTER = "backup sequence"
_SIDECAR_SUFFIXES = ("-wal", "-shm", "-journal")


def rotate_backups(store: Store, now: datetime, *, max_count: int) -> None:
    """Create the daily backup for `now` unless it is current, and retire all but the last `max_count` backups."""
    if not store.path or not store.writable or not store.get_counter("turns"):
        return
    directory = files.get_backup_directory(store.path)
    today_path = _get_daily_path(store.path, now)
    with _convert_os_errors():
        if max_count and not _is_current(store, today_path):
            _create_backup(store, today_path)
        paths = sorted(directory.glob("daily-*.db"), key=lambda path: (path == today_path, _read_sequence(path), path))
        for path in paths[: max(0, len(paths) - max_count)]:
            _retire_backup(store, path)
        # A running process may still be writing today's partial file. The others are from killed processes.
        for path in directory.glob("daily-*.partial*"):
            if not path.name.startswith(today_path.name):
                path.unlink(missing_ok=True)


def back_up_corrupt_file(store: Store) -> None:
    """Copy the corrupt journal page by page to its backup directory, before a repair modifies it."""
    if store.path:
        store.write_copy(files.get_backup_directory(store.path) / "damaged.db", verbatim=True)


def list_preserved_backups(store: Store) -> list[Path]:
    """Return the backups with turns that are missing from the journal, for example after it was replaced."""
    with _convert_os_errors():
        paths = backup_files.list_reachable_backups(store, store.path) if store.path else []
        return [path for path in paths if backup_files.has_lost_turns(store, path)]


def purge_backups(store: Store) -> None:
    """Remove erased text from every automatic backup. A new backup is complete before the old ones are deleted."""
    if not store.path:
        return
    with _convert_os_errors():
        _delete_partial_files(store.path)
        preserved_paths = list_preserved_backups(store)
        old_paths = backup_files.list_reachable_backups(store, store.path)
        # Use the erasure's timestamp: a caller that resumes an interrupted erasure does not pass the current time.
        erased_at = store.fetch_value("select at from operations where command = 'erase' order by id desc limit 1")
        now = decode_timestamp(erased_at or 0).astimezone()
        for path in preserved_paths:
            erase_in_backup(store, path, now)
        new_path = None
        if old_paths and store.get_counter("turns"):
            erasure.purge_indexes(store)
            _create_backup(store, new_path := _get_daily_path(store.path, now))
        for path in old_paths:
            if path != new_path and path not in preserved_paths:
                _delete_backup(path)
        for directory in {path.parent for path in old_paths}:
            for path in directory.glob("*.partial*"):
                path.unlink(missing_ok=True)


def erase_in_backup(
    store: Store, path: Path, now: datetime, selector: Selector | None = None, pattern: LiteralPattern | None = None
) -> None:
    """In the preserved backup `path`, erase the journal's erased turns and the turns that match `pattern`."""
    selector = selector or Selector(UNRESTRICTED)
    erased_uids = store.fetch_column("select uid from tombstones where confirmed")
    with closing(Store(path, create=False)) as backup:
        with backup.begin_write():
            turn_ids = set(
                backup.fetch_column(
                    f"select id from turns where uid in {PARAMETER_LIST}", (encode_json_array(erased_uids),)
                )
            )
            turn_ids.update(text_search.search_turns(backup, selector, pattern).whole if pattern else ())
            if turn_ids or pattern:
                erasure.apply_erasure(backup, erasure.build_plan(backup, sorted(turn_ids), selector, pattern), now)
        if erasure.has_pending_purge(backup) and not erasure.purge_file(backup):
            raise StoreError(f"Another program is reading the backup {path}. Close that program.")
    # Migrating a backup of an older format creates a `format-*.db` copy, which contains the erased text.
    for copy_path in files.get_backup_directory(path).glob("format-*.db"):
        _delete_backup(copy_path)


def _get_daily_path(journal_path: Path, now: datetime) -> Path:
    return files.get_backup_directory(journal_path) / f"daily-{now:%Y-%m-%d}.db"


def _read_sequence(path: Path) -> int:
    return backup_files.read_counter(path, _SEQUENCE_COUNTER)


def _is_current(store: Store, path: Path) -> bool:
    """Return whether `path` is the most recent backup of this journal."""
    return (
        path_exists(path)
        and backup_files.read_counter(path, "journal id") == store.get_counter("journal id")
        and _read_sequence(path) == store.get_counter(_SEQUENCE_COUNTER)
        and not backup_files.has_lost_turns(store, path, limit=1)
    )


def _create_backup(store: Store, path: Path) -> None:
    if path_exists(path) and backup_files.has_lost_turns(store, path):
        _retire_backup(store, path)
    last_sequence = max(map(_read_sequence, path.parent.glob("daily-*.db")), default=0)
    with store.begin_write():
        store.increment_counter(_SEQUENCE_COUNTER, 1 + max(0, last_sequence - store.get_counter(_SEQUENCE_COUNTER)))
        store.execute_sql("insert or ignore into backup_directories values (?)", (os.fsencode(path.parent),))
    _delete_sidecars(path)
    erasure_count = erasure.get_erasure_count(store)
    store.write_copy(path)
    if erasure.get_erasure_count(store) != erasure_count:
        path.unlink(missing_ok=True)  # The copy may contain text that was erased concurrently.


def _retire_backup(store: Store, path: Path) -> None:
    """Delete the daily backup `path` and its nested backups, or rename it to `lost-*` if it must be preserved."""
    if backup_files.has_lost_turns(store, path):
        new_path = path.with_name(f"lost-{path.stem.removeprefix('daily-')}-{os.urandom(4).hex()}.db")
        for suffix in ("", *_SIDECAR_SUFFIXES, files.BACKUP_DIRECTORY_SUFFIX):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{new_path}{suffix}")
        return
    for nested_path in backup_files.list_backups(files.get_backup_directory(path)):
        if not backup_files.has_lost_turns(store, nested_path):
            _delete_backup(nested_path)
    _delete_backup(path)


def _delete_backup(path: Path) -> None:
    path.unlink(missing_ok=True)
    _delete_sidecars(path)
    for directory in (files.get_backup_directory(path), path.parent):
        if directory.parent.name.endswith(files.BACKUP_DIRECTORY_SUFFIX):
            with suppress(OSError):  # The directory does not exist or is not empty.
                directory.rmdir()


def _delete_sidecars(path: Path) -> None:
    for suffix in _SIDECAR_SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _delete_partial_files(journal_path: Path) -> None:
    """Delete the partial files of killed processes, in the journal's directory and in its backup directory."""
    real_path = journal_path.resolve()
    sibling_paths = [path for path in real_path.parent.glob("*.partial*") if path.name.startswith(f"{real_path.name}.")]
    for path in (*sibling_paths, *files.get_backup_directory(real_path).rglob("*.partial*")):
        path.unlink(missing_ok=True)


@contextmanager
def _convert_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot update the backup {error.filename}: {error.strerror}.") from error
