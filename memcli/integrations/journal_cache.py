"""A cached `Journal` for a server's read-only calls, so that they reuse its in-memory indexes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from memcli.journal import Journal

_IDLE_TIMEOUT_SECONDS = 600
_POLL_INTERVAL_SECONDS = 0.2


class JournalCache:
    """Shares one open journal among threads. It is closed when the file changes or after an idle timeout."""

    def __init__(self, path: Path, open_journal: Callable[[], Journal]) -> None:
        self._path, self._open_journal = path, open_journal
        self._lock = threading.Lock()
        self._journal: Journal | None = None
        self._state_at_open: tuple[int, ...] | None = None
        self._last_access_time = 0.0

    @contextmanager
    def acquire_journal(self) -> Iterator[Journal]:
        """Lock and yield the cached journal. Reopen it first if the file was created, replaced or deleted."""
        with self._lock:
            self._last_access_time = time.monotonic()
            if (state := _read_file_state(self._path)) != self._state_at_open:
                self._close_journal()
            if self._journal is None:
                self._journal, self._state_at_open = self._open_journal(), state
                threading.Thread(
                    target=self._watch_file, args=(self._journal,), name="journal watch", daemon=True
                ).start()
            yield self._journal

    def close(self) -> None:
        with self._lock:
            self._close_journal()

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None

    def _watch_file(self, journal: Journal) -> None:
        # Only the last connection to close checkpoints the WAL. If this one stayed open, a copy of the file would
        # lack the latest writes, and the stale WAL would corrupt a backup that was restored to the same path.
        while self._journal is journal:
            time.sleep(_POLL_INTERVAL_SECONDS)
            with self._lock:
                is_idle = time.monotonic() - self._last_access_time > _IDLE_TIMEOUT_SECONDS
                if is_idle or _has_wal(self._path) or _read_file_state(self._path) != self._state_at_open:
                    self._close_journal()


def _read_file_state(path: Path) -> tuple[int, ...] | None:
    try:
        stat_result = path.stat()
    except OSError:
        return None
    return stat_result.st_size, stat_result.st_dev, stat_result.st_ino, stat_result.st_mtime_ns


def _has_wal(path: Path) -> bool:
    state = _read_file_state(Path(f"{path.resolve()}-wal"))
    return state is not None and state[0] > 0
