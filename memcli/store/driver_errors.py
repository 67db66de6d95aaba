"""Conversion of SQLite driver errors to `StoreError`."""

from pathlib import Path

from memcli.errors import StoreError
from memcli.store.files import get_backup_directory


class BusyError(StoreError):
    """Another connection held the write lock for longer than the timeout."""


def convert_driver_error(
    error: Exception, journal_path: Path | None, *, output_path: Path | None = None, closed_message: str | None = None
) -> StoreError:
    """Return the `StoreError` for `error`. Its message describes only the failed statement, not earlier commits.

    `journal_path` is None for a temporary journal. `output_path` is the file that the statement wrote, if it is not
    the journal. `closed_message` replaces the default message for a closed connection.
    """
    cause, path = str(error), journal_path or "the temporary journal"
    if "closed database" in cause:
        return StoreError(closed_message or "This journal has been closed. Open it again.")
    if "locked" in cause:
        return BusyError(f"Another command holds the write lock on {path}. Retry when it has finished.")
    if "not a database" in cause:
        return StoreError(
            f"{path} is not a mem journal, or its header is corrupt. It was not modified. "
            "Choose another file with --db, or restore a backup."
        )
    if "readonly" in cause:
        return StoreError(f"{path} is read-only, so this change was not saved. Check its permissions.")
    if "disk is full" in cause:
        return StoreError(
            f"Cannot write to {output_path or path} ({cause}). Earlier commits are intact; free some space and retry."
        )
    if "disk I/O" in cause:
        return StoreError(
            f"Cannot read or write {output_path or path} ({cause}). "
            "Check that its drive is connected, free some space if it is full, and run `mem doctor`."
        )
    if "unable to open" in cause:
        return StoreError(f"Cannot open {output_path or path}. Check the permissions of the file and of its directory.")
    if "too big" in cause or "interrupted" in cause:
        return StoreError(f"SQLite did not complete a statement on {path} ({cause}).")
    backup_directory = journal_path and get_backup_directory(journal_path)
    location = f" from {backup_directory}" if backup_directory and backup_directory.is_dir() else ""
    return StoreError(
        f"{path} may be corrupt ({cause}). Run `mem doctor --repair`; if that fails, restore a backup{location}."
    )
