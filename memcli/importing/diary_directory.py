"""Updating a directory of Markdown pages without overwriting text that exists only there.

A page ends with a marker that records its checksum, the journal's latest operation and the uids of its turns.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from memcli.importing.diary import group_turns_by_day, render_page
from memcli.progress import Reporter
from memcli.records import DiaryReport, Operation
from memcli.store import operations, tombstones, turns
from memcli.store.connection import Store
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.diary_lines import MARKER_PREFIX

_PAGE_GLOB = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].md"
_MARKER = re.compile(
    rf"^{MARKER_PREFIX}\. checksum=(?P<checksum>\w+) "
    r"operation=(?P<operation>o[0-9]{1,18}@-?[0-9]+) turns=(?P<uids>\S+) -->$",
    re.MULTILINE,
)
_NO_MARKER = "was not written by mem"
_NO_CHECKSUM = "has no checksum, so it may have been edited"


@dataclass(frozen=True)
class _ExistingPage:
    """`checksum` is None without a current marker. `skip_reason` is None if the page may be replaced."""

    checksum: str | None = None
    uids: Sequence[str] = ()
    skip_reason: str | None = None


class DiaryWriter:
    """Writes the pages of one export into `output_directory`."""

    def __init__(self, store: Store, output_directory: Path, reporter: Reporter) -> None:
        self._store, self._directory, self._reporter = store, output_directory, reporter
        self._report = DiaryReport()

    def write_pages(self, selector: Selector) -> DiaryReport:
        """Write the days that `selector` matches, then update the other pages whose turns have changed."""
        self._directory.mkdir(0o700, parents=True, exist_ok=True)
        unselected_paths = set(self._directory.glob(_PAGE_GLOB))
        for day, day_turns in group_turns_by_day(self._store, selector):
            path = self._directory / f"{day}.md"
            unselected_paths.discard(path)
            self._update_page(path, self._read_page(path), day_turns)
        for path in sorted(unselected_paths):
            self._refresh_page(path)
        return self._report

    def _refresh_page(self, path: Path) -> None:
        existing_page = self._read_page(path)
        stored_turns = [
            turn for uid in existing_page.uids if (turn := turns.get_turn_by_uid(self._store, UNRESTRICTED, uid))
        ]
        remaining_turns = [turn for turn in stored_turns if not turn.forgotten and f"{turn.time.date()}" == path.stem]
        if existing_page.checksum is None:
            if existing_page.skip_reason == _NO_CHECKSUM:
                self._report_skipped_page(path, existing_page)
        elif (
            not remaining_turns
            or _compute_checksum(render_page(self._store, remaining_turns)) != existing_page.checksum
        ):
            self._update_page(path, existing_page, remaining_turns)

    def _update_page(self, path: Path, existing_page: _ExistingPage, day_turns: Sequence[TurnRow]) -> None:
        if existing_page.skip_reason:
            self._report_skipped_page(path, existing_page)
        elif not day_turns:
            path.unlink()
            self._report.removed_count += 1
        else:
            body = render_page(self._store, day_turns)
            if (checksum := _compute_checksum(body)) != existing_page.checksum:
                uids = ",".join(quote(turn.uid, safe="") for turn in day_turns)
                operation = _format_operation_key(next(iter(operations.list_latest_operations(self._store, 1)), None))
                marker = f"{MARKER_PREFIX}. checksum={checksum} operation={operation} turns={uids} -->"
                _replace_file(path, f"{body}\n{marker}\n")
            self._report.written_count += 1

    def _report_skipped_page(self, path: Path, existing_page: _ExistingPage) -> None:
        hint = " It may contain erased or forgotten turns. To regenerate it, move it elsewhere and export again."
        suffix = "" if existing_page.skip_reason == _NO_MARKER else hint
        self._reporter.notice(f"{path} {existing_page.skip_reason}, and was not overwritten.{suffix}")

    def _read_page(self, path: Path) -> _ExistingPage:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except FileNotFoundError:
            return _ExistingPage()
        except IsADirectoryError:
            return _ExistingPage(skip_reason=_NO_MARKER)
        if not (marker := _MARKER.search(text)):
            return _ExistingPage(skip_reason=_NO_CHECKSUM if MARKER_PREFIX in text else _NO_MARKER)
        uids, skip_reason = [unquote(uid) for uid in marker["uids"].split(",")], None
        if text[marker.end() :].strip() or _compute_checksum(text[: marker.start()]) != marker["checksum"]:
            skip_reason = "was edited after it was exported"
        elif not self._has_stored_or_removed_turns(marker["operation"], uids):
            skip_reason = "contains turns from another journal"
        return _ExistingPage(marker["checksum"], uids, skip_reason)

    def _has_stored_or_removed_turns(self, operation_key: str, uids: Sequence[str]) -> bool:
        """Return whether each of `uids` is in this journal or was removed from it.

        `undo` leaves no tombstone, but a journal that has the exporting journal's operation once had all its turns.
        """
        operation = operations.get_operation(self._store, int(operation_key[1:].partition("@")[0]))
        return _format_operation_key(operation) == operation_key or all(
            turns.has_turn(self._store, uid) or tombstones.has_confirmed_tombstone(self._store, uid) for uid in uids
        )


def _format_operation_key(operation: Operation | None) -> str:
    return f"{operation.id}@{operation.time.timestamp():.0f}" if operation else "o0@0"


def _compute_checksum(body: str) -> str:
    return hashlib.sha256(body.rstrip("\n").encode()).hexdigest()[:16]


def _replace_file(path: Path, text: str) -> None:
    """Replace `path`, or the target of that symbolic link, atomically. A new file has mode 0600."""
    target = path.resolve()
    descriptor, temporary_name = tempfile.mkstemp(".partial", f".{target.name}.", target.parent)
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)
