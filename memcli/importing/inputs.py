"""Run one `add`: walk its paths, and store each file or pipe in a separate transaction."""

import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Self

from memcli import formats
from memcli.errors import FormatError
from memcli.importing.context import PIPE, ImportContext, ImportCounts, InputOptions
from memcli.importing.importer import ConversationImporter
from memcli.importing.merging import ExportMerger
from memcli.importing.moves import MissingNotes
from memcli.importing.path_options import SavedOptions, locate_registered_path, resolve_path
from memcli.importing.privacy import ProtectedTurns
from memcli.paths import expand_user_path
from memcli.progress import Reporter
from memcli.records import AddReport, InputReport, Source
from memcli.store import operations, settings, source_files, source_paths
from memcli.store.connection import Store
from memcli.store.source_paths import PathOptions, compute_path_digest
from memcli.text.cleaning import sanitize_text
from memcli.text.phrases import format_count


@dataclass(frozen=True)
class ImportOptions:
    """The options of an input. With `reset`, a path's saved tags and `reference` are dropped first."""

    parse_options: formats.ParseOptions
    input_options: InputOptions
    reset: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the options that `add --again` reuses. `at` is omitted: it dates only the files read with it."""
        parse_options = {name: getattr(self.parse_options, name) for name in ("format", "encoding", "date_order")}
        return parse_options | {name: getattr(self.input_options, name) for name in ("conversation", "keep_secrets")}

    @classmethod
    def from_json(cls, stored_options: dict[str, Any]) -> Self:
        values = dict(stored_options)
        parse_options = formats.ParseOptions(values.pop("format"), values.pop("encoding"), values.pop("date_order"))
        return cls(parse_options, InputOptions(**values))


class ImportRun:
    """Stores inputs as one operation and totals them in `report`. `me` is saved with the first stored input."""

    def __init__(self, store: Store, reporter: Reporter, now: Callable[[], datetime], me: str | None) -> None:
        self.report = AddReport()
        self.current_input: str | None = None
        self._store, self._reporter, self._now = store, reporter, now
        self._operation: int | None = None
        self._conversations: set[int] = set()
        self._new_names = [me] if me and me not in settings.get_user_names(store) else []
        self._user_names = (*settings.get_user_names(store), *self._new_names)
        self._date_order = settings.get_setting(store, "date.order")
        self._registered = {
            registered_path.digest: registered_path for registered_path in source_paths.list_registered_paths(store)
        }
        self._saved_options, self._missing_notes = SavedOptions(store), MissingNotes()
        self._protected_turns = ProtectedTurns(store)
        self._infer_date_order = cache(_infer_date_order)
        self._reported_flags: set[str] = set()
        self._is_rereading = False
        self._other_changes: set[str] = set()
        # These are written in the transaction of the next stored input.
        self._pending_registration: tuple[str, dict[str, Any]] | None = None
        self._unassigned_paths: list[str] = []
        self._public_paths: list[int] = []

    def add_sources(self, sources: Sequence[Source], options: ImportOptions) -> None:
        """Save the options of every path, and then store each source."""
        explicit = options.input_options.explicit
        for path in (expand_user_path(source) for source in sources if isinstance(source, str | Path)):
            if path.is_file() or path.is_dir():
                if explicit.private is False and self._saved_options.resolve_options(path).private:
                    self._public_paths.append(compute_path_digest(resolve_path(path)))
                self._saved_options.save_options(path, explicit, reset=options.reset)
        for source in sources:
            if isinstance(source, str | Path):
                self._add_named_path(expand_user_path(source), options)
            else:
                self._add_input(source, options)
        if (self._new_names and not self.report.errors) or self._public_paths:
            with self._begin_operation(ImportCounts()):
                pass

    def add_registered_paths(self, explicit: PathOptions) -> None:
        """Read each path that was registered before this import. `explicit` is added to its options."""
        self._is_rereading = True
        if not self._registered:
            self._reporter.notice("No path is registered for --again. Import one first: mem add PATH")
        paths = [
            (locate_registered_path(registered_path), registered_path.options)
            for registered_path in self._registered.values()
        ]
        for path, _ in paths:
            self._saved_options.save_options(path, explicit)
        for path, stored_options in paths:
            try:
                path.stat()
            except FileNotFoundError, NotADirectoryError:
                self._reporter.notice(f"{path} no longer exists. The turns imported from it remain stored.")
            except OSError as error:
                self.report.errors.append(f"{path}: {error.strerror}.")
            else:
                options = ImportOptions.from_json(stored_options)
                self._add_path(path, replace(options, input_options=replace(options.input_options, explicit=explicit)))

    def _add_named_path(self, path: Path, options: ImportOptions) -> None:
        real_path, stored_options, error_count = resolve_path(path), options.to_json(), len(self.report.errors)
        if registered_path := self._registered.get(compute_path_digest(real_path)):
            stored_options["date_order"] = stored_options["date_order"] or registered_path.options["date_order"]
        self._pending_registration = (str(real_path), stored_options) if path.is_file() or path.is_dir() else None
        self._add_path(path, options)
        if self._pending_registration and len(self.report.errors) == error_count:  # An empty directory.
            with self._store.begin_write():
                source_paths.register_path(self._store, *self._pending_registration)
        self._pending_registration = None

    def _add_path(self, path: Path, options: ImportOptions) -> None:
        # `is_dir` is False on an error, which opening the path then reports.
        directory = resolve_path(path) if path.is_dir() else None
        files = []
        for entry in formats.walk_directory(path) if directory else [path]:
            if isinstance(entry, formats.SkippedPath):
                self.report.ignored.append(f"{entry.path}: {entry.reason}")
            else:
                files.append(entry)
        if len(files) > 1 and (recorded_times := source_files.load_modification_times(self._store)):
            # Unmodified files come first, so that a renamed note is paired before a similar new file is.
            files.sort(key=lambda file: _get_modification_time(file) not in recorded_times)
        applied_options: dict[Path, PathOptions] = {}
        has_moved_options = False
        for file in files:
            applied_options[file] = self._saved_options.resolve_options(file)
            counts = self._add_input(file, self._get_file_options(file, options, applied_options[file]), directory)
            for old_path in counts.moved_from if counts else ():
                has_moved_options |= self._saved_options.copy_moved_options(Path(old_path), resolve_path(file))
        for file in files if has_moved_options else ():
            if (saved_options := self._saved_options.resolve_options(file)) != applied_options[file]:
                self._add_input(file, self._get_file_options(file, options, saved_options), directory, is_repeat=True)

    def _get_file_options(self, path: Path, options: ImportOptions, saved_options: PathOptions) -> ImportOptions:
        """Return `options` combined with the `saved_options` of `path` and its default date order."""
        input_options, explicit = options.input_options, options.input_options.explicit
        flags = ["--private"] * bool(saved_options.private and not explicit.private)
        flags += ["--reference"] * (saved_options.reference and not explicit.reference)
        flags += [f"--tag {tag}" for tag in saved_options.tags if tag not in explicit.tags]
        if flags and not self._is_rereading and (flag_text := " ".join(flags)) not in self._reported_flags:
            self._reported_flags.add(flag_text)
            self._reporter.notice(f"Using the options saved for {sanitize_text(str(path))}: {flag_text}")
        input_options = replace(
            input_options, private=bool(saved_options.private or explicit.private),
            reference=saved_options.reference or explicit.reference, tags=sorted({*saved_options.tags, *explicit.tags}),
        )  # fmt: skip
        real_path = resolve_path(path)
        registered_ancestors = (
            self._registered.get(compute_path_digest(parent)) for parent in (real_path, *real_path.parents)
        )
        date_order = next(
            (
                ancestor.options["date_order"]
                for ancestor in registered_ancestors
                if ancestor and ancestor.options["date_order"]
            ),
            None,
        )
        date_order = date_order or self._infer_date_order(real_path.parent)
        return replace(
            options,
            parse_options=replace(options.parse_options, default_date_order=date_order),
            input_options=input_options,
        )

    def _add_input(
        self, source: Source, options: ImportOptions, directory: Path | None = None, *, is_repeat: bool = False
    ) -> ImportCounts | None:
        """Store one file or pipe. Return None on an input error. `is_repeat` marks a second read in this import."""
        name = self.current_input = sanitize_text(str(source)) if isinstance(source, Path) else PIPE
        date_order = options.parse_options.default_date_order or self._date_order
        parse_options = replace(options.parse_options, default_date_order=date_order, user_names=self._user_names)
        counts, errors = ImportCounts(), []
        try:
            with _open_source(source) as (stream, path):
                modified_ns = os.fstat(stream.fileno()).st_mtime_ns if path else None
                parse_result = formats.parse_input(stream, path, parse_options)
                with self._begin_operation(counts) as operation_id:
                    context = ImportContext(
                        store=self._store, source=path or PIPE, format=parse_result.format,
                        input_options=options.input_options, now=self._now(), operation_id=operation_id,
                        modified_ns=modified_ns, directory=directory,
                        has_date_order=parse_options.date_order is not None, counts=counts,
                    )  # fmt: skip
                    self._store_items(parse_result.items, context)
        except FormatError as error:
            errors.append(f"{name}: {error}")
        except OSError as error:
            errors.append(f"{name}: {error.strerror or error}.")
        self.current_input = None
        if is_repeat:
            self.report.edits += 0 if errors else counts.edits
        elif errors:
            self.report.errors += errors
        else:
            if counts.omitted_count:
                counts.notices.append(
                    f"omitted {format_count(counts.omitted_count, 'entry')} read again after being erased."
                )
            for notice in (*parse_result.notices, *counts.notices):
                self._reporter.notice(f"{name}: {notice}")
            self._update_report(name, parse_result.format, counts)
        return None if errors else counts

    def _store_items(self, items: Iterator[formats.ParsedItem], context: ImportContext) -> None:
        importer = ConversationImporter(context, self._missing_notes, self._saved_options, self._protected_turns)
        merger = ExportMerger(context.store, context.counts, context.input_options, context.now, context.operation_id)
        with self._reporter.progress(f"read {Path(context.source).name}", None) as advance:
            for item in items:
                if isinstance(item, formats.ExportRecord):
                    merger.merge_record(item.fields)
                    advance(item.fields["kind"] == "turn")
                else:
                    importer.import_conversation(item)
                    advance(len(item.turns))
            merger.finish_merge()

    @contextmanager
    def _begin_operation(self, counts: ImportCounts) -> Iterator[int]:
        """Open a transaction of this import's operation. The operation is discarded while it has changed nothing."""
        store, changes, paths = self._store, set(self._other_changes), list(self._unassigned_paths)
        with store.begin_write():
            operation_id = self._operation or operations.begin_operation(store, operations.IMPORT, "add", self._now())
            yield operation_id
            if self._new_names:
                settings.add_user_names(store, self._new_names, self._now(), operation_id)
                changes.add("--me")
            for digest in self._public_paths:
                source_paths.record_cleared_label(store, "path", digest, operation_id)
            if self._public_paths or counts.labels:
                changes.add("--public")
            if self._pending_registration and source_paths.register_path(store, *self._pending_registration):
                paths.append(self._pending_registration[0])
            if summary := _summarize_changes(self.report, counts, changes):
                operations.set_summary(store, operation_id, summary)
                source_paths.assign_operation(store, paths, operation_id)
            else:
                operations.discard_operation(store, operation_id)
        self._operation, self._unassigned_paths = (operation_id, []) if summary else (None, paths)
        self._other_changes, self._new_names, self._public_paths, self._pending_registration = changes, [], [], None
        self.report.operation = f"o{operation_id}" if summary else None

    def _update_report(self, name: str, format: str, counts: ImportCounts) -> None:
        report = self.report
        for counter in ("added", "skipped", "revised", "undated", "secrets", "edits", "passwords"):
            setattr(report, counter, getattr(report, counter) + getattr(counts, counter))
        self._conversations |= counts.conversations
        report.conversations = len(self._conversations)
        report.inputs.append(
            InputReport(
                source=name, format=format, added=counts.added, skipped=counts.skipped, revised=counts.revised,
                speakers=tuple(speaker for speaker, _ in counts.speakers.most_common()), start=counts.start,
                end=counts.end, opening=counts.opening,
            )
        )  # fmt: skip


def _get_modification_time(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # Opening the file reports the error.
        return None


def _infer_date_order(directory: Path) -> str | None:
    """Return the order of day and month that the file names in `directory` prove, if any."""
    try:
        return formats.infer_date_order(directory.iterdir())
    except OSError:  # A readable file may be in a directory that cannot be listed.
        return None


def _summarize_changes(report: AddReport, counts: ImportCounts, other_changes: set[str]) -> str:
    """Return the summary of the operation's changes for `undo --list`, or "" if there are none."""
    added_count, revised_count, edit_count = (
        report.added + counts.added,
        report.revised + counts.revised,
        report.edits + counts.edits,
    )
    parts = [
        (added_count, format_count(added_count, "turn")),
        (revised_count, f"{revised_count:,} revised"),
        (edit_count, format_count(edit_count, "edit")),
    ]
    return ", ".join([*(text for count, text in parts if count), *sorted(other_changes)])


@contextmanager
def _open_source(source: Source) -> Iterator[tuple[BinaryIO, str | None]]:
    """Yield a seekable stream for `source`, and its path if it is a regular file.

    A pipe is spooled first, so that a slow writer does not hold the database's write lock.
    """
    if isinstance(source, str | Path):
        with Path(source).open("rb") as stream:
            if Path(source).is_file():
                yield stream, str(resolve_path(Path(source)))
            else:
                with formats.spool_stream(stream) as spooled_stream:
                    yield spooled_stream, None
    elif isinstance(source, bytes):
        yield io.BytesIO(source), None
    elif isinstance(source, Sequence):
        lines = (json.dumps(record, default=datetime.isoformat) for record in source)
        yield io.BytesIO("\n".join(lines).encode()), None
    else:
        with formats.spool_stream(source) as spooled_stream:
            yield spooled_stream, None
