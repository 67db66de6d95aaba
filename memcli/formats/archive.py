"""Parse zip archives: an export with a known layout, or any files that a directory could contain."""

import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import BinaryIO, cast

from memcli.errors import FormatError
from memcli.formats import directories, registry, slack
from memcli.formats.normalization import normalize_items, parse_source
from memcli.formats.parsed import ParsedItem, ParseOptions
from memcli.formats.skips import SkipCounter
from memcli.formats.source import Source
from memcli.formats.spooling import spool_pipe
from memcli.formats.timestamps import infer_date_order
from memcli.formats.values import JsonObject
from memcli.text import limits
from memcli.text.phrases import format_count

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
# The exceptions that `zipfile` raises for a corrupt file or an unsupported compression method.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    EOFError,
    NotImplementedError,
    OSError,
    UnicodeDecodeError,
)


@dataclass
class _ExpansionBudget:
    """The bytes that a zip, with all the zips inside it, has declared so far."""

    zip_bytes: int
    expanded_bytes: int = 0

    def reserve_bytes(self, byte_count: int) -> None:
        """Add `byte_count`, and raise `FormatError` over the limit. `zipfile` never exceeds a declared size."""
        self.expanded_bytes += byte_count
        if self.expanded_bytes > max(limits.ZIP_BYTES_ALWAYS_ALLOWED, limits.MAX_ZIP_EXPANSION * self.zip_bytes):
            raise FormatError(
                f"The zip would expand to {self.expanded_bytes // self.zip_bytes:,} times its size, and the limit is "
                f"{limits.MAX_ZIP_EXPANSION}. If you trust it, unzip it and add the directory."
            )


def parse_zip(
    stream: BinaryIO, name: str | None, options: ParseOptions, notices: list[str]
) -> tuple[str, Iterator[ParsedItem]]:
    """Return the format of the first parsed member, and the conversations of all members in name order."""
    zip_bytes = stream.seek(0, 2)
    format_name = _Archive(stream, name, options, [], _ExpansionBudget(zip_bytes)).detect_format()
    if not format_name:
        raise FormatError("The zip contains no file in a supported format.")
    return format_name, _Archive(stream, name, options, notices, _ExpansionBudget(zip_bytes)).parse_members()


class _Archive:
    def __init__(
        self,
        stream: BinaryIO,
        name: str | None,
        options: ParseOptions,
        notices: list[str],
        budget: _ExpansionBudget,
        depth: int = 1,
    ) -> None:
        try:
            self._file = file = zipfile.ZipFile(stream)
        except (*_CORRUPTION_ERRORS, ValueError, OverflowError) as error:
            raise _make_corruption_error(error) from None
        self._name, self._options, self._notices, self._budget, self._depth = name, options, notices, budget, depth
        info_by_path = {
            PurePosixPath(info.filename.replace("\\", "/")): info for info in file.infolist() if info.file_size
        }
        self.members = {
            path: info_by_path[path]
            for path in sorted(info_by_path)
            if path.name and "__MACOSX" not in path.parts and not path.name.startswith("._")
        }
        self.names_by_directory: dict[PurePosixPath, set[str]] = {}
        for path in self.members:
            for entry in (path, *path.parents[:-1]):
                self.names_by_directory.setdefault(entry.parent, set()).add(entry.name)

    def detect_format(self) -> str | None:
        """Return the format of the first readable member, or None if there is none. Nested zips come first."""
        if self.list_slack_day_files():
            return "slack"
        for path in sorted(self.select_importable_members(), key=lambda path: not _is_zip(path)):
            if not _is_zip(path):
                with self.open_source(path) as source:
                    return registry.detect_format(source)
            with self._open_nested_zip(path) as nested_archive:
                if format_name := nested_archive.detect_format():
                    return format_name
        return None

    def parse_members(self) -> Iterator[ParsedItem]:
        """Yield the conversations of the members, each parsed in its own format."""
        if day_paths := self.list_slack_day_files():
            yield from self._parse_slack_export(day_paths)
            return
        paths = self.select_importable_members()
        if order := infer_date_order(paths):
            self._options = replace(self._options, default_date_order=order)
        for path in paths:
            if _is_zip(path):
                with self._open_nested_zip(path) as nested_archive:
                    yield from nested_archive.parse_members()
                continue
            with self.open_source(path) as source:
                if source.head.strip():
                    yield from parse_source(source, registry.detect_format(source))

    def list_slack_day_files(self) -> list[PurePosixPath]:
        """Return the members that contain one day of a Slack channel."""
        return [
            path
            for path in self.members
            if _DAY_FILE.fullmatch(path.name)
            and {"users.json", "channels.json"} & self.names_by_directory[path.parent.parent]
        ]

    def select_importable_members(self) -> list[PurePosixPath]:
        """Return the members that a directory walk would import, and add notices for the skipped ones."""
        message_files = {
            directory: directories.find_message_files(names, is_zipped=True)
            for directory, names in self.names_by_directory.items()
        }
        paths, skip_counts = [], Counter[str]()
        for path in self.members:
            reasons = (
                directories.get_skip_reason(
                    entry.name, entry != path, self.names_by_directory[entry.parent], message_files[entry.parent]
                )
                for entry in reversed((path, *path.parents[:-1]))
            )
            reason = next(filter(None, reasons), None)
            if not reason and (path.suffix.lower() == ".db" or (_is_zip(path) and self._depth >= limits.MAX_ZIP_DEPTH)):
                reason = f"{path.name} can be read once it is unzipped"
            if reason:
                skip_counts[reason] += 1
            else:
                paths.append(path)
        for reason, count in skip_counts.items():
            self._notices.append(f"Skipped {format_count(count, 'file')} in the zip: {reason}.")
        self._reserve_members(paths)
        return paths

    def _reserve_members(self, paths: list[PurePosixPath]) -> None:
        self._budget.reserve_bytes(sum(self.members[path].file_size for path in paths))

    @contextmanager
    def open_source(self, path: PurePosixPath) -> Iterator[Source]:
        """Yield the member `path` as a `Source`. Its errors and notices get `path` as a prefix."""
        with self._open_named_member(path) as (member, notices):
            yield Source(member, f"{self._name or 'zip'}/{path}", self._options, notices)

    @contextmanager
    def _open_nested_zip(self, path: PurePosixPath) -> Iterator[_Archive]:
        # Seeking backwards in a member decompresses it again, so it is copied to a temporary file.
        with self._open_named_member(path) as (member, notices), spool_pipe(member) as temporary_file:
            name = f"{self._name or 'zip'}/{path}"
            yield _Archive(temporary_file, name, self._options, notices, self._budget, self._depth + 1)

    @contextmanager
    def _open_named_member(self, path: PurePosixPath) -> Iterator[tuple[BinaryIO, list[str]]]:
        """Yield a member's stream and a list for its notices. Errors and notices get `path` as a prefix."""
        if self.members[path].flag_bits & 1:
            raise FormatError("The zip is encrypted. Unzip it and add the directory.")
        notices: list[str] = []
        try:
            with self._open_member(path) as member:
                yield member, notices
        except FormatError as error:
            raise FormatError(f"{path}: {error}") from None
        except _CORRUPTION_ERRORS as error:
            raise _make_corruption_error(error) from None
        self._notices.extend(line for notice in notices if (line := f"{path}: {notice}") not in self._notices)

    def _open_member(self, path: PurePosixPath) -> BinaryIO:
        try:
            return cast(BinaryIO, self._file.open(self.members[path]))
        except (ValueError, OverflowError) as error:  # Its offset lies outside the file.
            raise _make_corruption_error(error) from None

    def _parse_slack_export(self, day_paths: list[PurePosixPath]) -> Iterator[ParsedItem]:
        """Yield one conversation per channel from the daily files `day_paths`."""
        export_root = day_paths[0].parent.parent
        if any(path.parent.parent != export_root for path in day_paths):
            raise FormatError("The zip contains several Slack exports. Unzip it and add the directory.")
        metadata_paths = [path for path in self.members if path.parent == export_root and path.suffix == ".json"]
        self._reserve_members([*day_paths, *metadata_paths])
        skip_counts = SkipCounter()
        skip_counts.add_count(
            "file", "not a channel's messages", len(self.members) - len(day_paths) - len(metadata_paths)
        )
        workspace = slack.Workspace.load_export(lambda name: self._load_objects(export_root / name))
        channels: dict[str, list[PurePosixPath]] = {}
        for path in day_paths:
            channels.setdefault(self._decode_directory_name(path), []).append(path)
        for name, paths in channels.items():
            messages = (message for path in paths for message in self._load_objects(path))
            yield from normalize_items([slack.build_conversation(messages, workspace, name, skip_counts)], skip_counts)
        self._notices.extend(skip_counts.format_notices())

    def _decode_directory_name(self, path: PurePosixPath) -> str:
        """Return the parent directory's name. Slack omits the UTF-8 flag, so `zipfile` decodes names as cp437."""
        try:
            return path.parent.name.encode("cp437").decode()
        except UnicodeError:
            return path.parent.name

    def _load_objects(self, path: PurePosixPath) -> list[JsonObject]:
        if path not in self.members:
            return []
        with self.open_source(path) as source:
            records = list(source.json.iterate_objects())
            for notice in source.skipped.format_notices():
                source.add_notice(notice)
            return records


def _is_zip(path: PurePosixPath) -> bool:
    return path.suffix.lower() == ".zip"


def _make_corruption_error(error: Exception) -> FormatError:
    return FormatError(f"The zip is corrupt or truncated ({error}). Download it again.")
