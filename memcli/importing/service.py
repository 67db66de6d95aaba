"""Service functions that import and export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from memcli.arguments import clean_tags, parse_time, resolve_filter
from memcli.embedding.service import suggest_multilingual_encoder
from memcli.errors import StoreError, UsageError
from memcli.formats import ParseOptions
from memcli.importing import exporting
from memcli.importing.context import InputOptions
from memcli.importing.diary import render_pages
from memcli.importing.inputs import ImportOptions, ImportRun
from memcli.passes.service_context import ServiceContext
from memcli.paths import expand_user_path
from memcli.records import (
    KINDS,
    AddReport,
    DiaryReport,
    Filter,
    Source,
    to_json,
)
from memcli.store import tombstones, turns
from memcli.store.derived_tables import DERIVED_TABLES
from memcli.store.source_paths import PathOptions
from memcli.text.cleaning import sanitize_text
from memcli.text.phrases import format_count, format_id_list

_PENDING_NOTICE = "The import itself is stored, but not fully indexed. To finish that: mem consolidate"


def import_sources(
    services: ServiceContext,
    *sources: Source,
    conversation: str | None = None,
    at: datetime | str | None = None,
    tags: Sequence[str] = (),
    private: bool = False,
    public: bool = False,
    reference: bool = False,
    reset: bool = False,
    me: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    keep_secrets: bool = False,
    again: bool = False,
    defer: bool = False,
    dry_run: bool = False,
) -> AddReport:
    """Implement `Journal.add`."""
    _validate_arguments(sources, conversation, private=private, public=public, reset=reset)
    explicit = PathOptions(private if private or public else None, reference, tuple(clean_tags(tags)))
    input_options = InputOptions(
        conversation=conversation and sanitize_text(conversation), at=None if at is None else parse_time(services, at),
        tags=explicit.tags, private=private, reference=reference, keep_secrets=keep_secrets, explicit=explicit,
    )  # fmt: skip
    import_run = ImportRun(services.store, services.reporter, services.get_current_time, me and sanitize_text(me))
    with services.store.begin_write(commit=False) if dry_run else _report_progress_on_failure(services, import_run):
        import_run.add_sources(sources, ImportOptions(ParseOptions(format, encoding, date_order), input_options, reset))
        if again:
            import_run.add_registered_paths(PathOptions() if sources else explicit)
    if dry_run:
        return replace(import_run.report, operation=None)
    _finish_import(services, import_run.report, run_passes=not defer and bool(import_run.report.inputs or me))
    return import_run.report


@contextmanager
def _report_progress_on_failure(services: ServiceContext, import_run: ImportRun) -> Iterator[None]:
    """Report which inputs were stored if a `StoreError` or `KeyboardInterrupt` stops `import_run`."""
    try:
        yield
    except StoreError as error:
        raise type(error)(f"{error}\n{_describe_partial_import(import_run)}") from error
    except KeyboardInterrupt:
        services.reporter.notice(_describe_partial_import(import_run))
        raise


def _finish_import(services: ServiceContext, report: AddReport, *, run_passes: bool) -> None:
    if report.edits and (unconfirmed_ids := tombstones.list_turns_awaiting_erasure(services.store)):
        services.reporter.notice(
            f"{format_count(len(unconfirmed_ids), 'turn')} erased in the other journal: hidden here. "
            f"To erase here too: mem erase {format_id_list(unconfirmed_ids, ' ', limit=None)}"
        )
    if run_passes:
        try:
            services.run_pending_passes()
        except StoreError as error:
            services.reporter.notice(f"{error}\n{_PENDING_NOTICE}")
            return
        except KeyboardInterrupt:
            services.reporter.notice(_PENDING_NOTICE)
            raise
        # Require that the import added a quarter of all turns, so that a periodic script does not repeat the notice.
        if 4 * report.added >= services.store.get_counter("turns") and (
            suggestion := suggest_multilingual_encoder(services)
        ):
            services.reporter.notice(suggestion)


def _describe_partial_import(import_run: ImportRun) -> str:
    report = import_run.report
    stored_summary = "Nothing was stored."
    if report.operation:
        stored_summary = (
            (
                f"Stored {format_count(report.added, 'new turn')} and {format_count(report.revised, 'revision')} "
                f"from {format_count(len(report.inputs), 'input')}, up to {report.inputs[-1].source}."
            )
            if report.inputs
            else stored_summary
        )
    remaining_inputs = (
        f"{import_run.current_input} and any later input" if import_run.current_input else "any later input"
    )
    error_lines = "".join(f"{line}\n" for line in report.errors)
    return f"{error_lines}{stored_summary} Not stored: {remaining_inputs}. Run the same command again to continue."


def _validate_arguments(
    sources: Sequence[Source], conversation: str | None, *, private: bool, public: bool, reset: bool
) -> None:
    if conversation is not None and not conversation.strip():
        raise UsageError("--conversation requires a non-empty key, such as --conversation standup.")
    if "" in sources:
        raise UsageError("A source path is empty. For the current directory, pass '.'.")
    if private and public:
        raise UsageError("--private and --public are mutually exclusive. Pass only one.")
    if (public or reset) and not sources:
        raise UsageError("--public and --reset require a path argument and do not apply to --again. Pass a path.")


def export_records(
    services: ServiceContext, *, kind: str | None = None, filters: Filter | None = None
) -> Iterator[dict[str, Any]]:
    """Implement `Journal.export`."""
    if kind is not None and kind not in KINDS:
        raise UsageError(f"Unknown kind {kind!r}. Valid kinds: {', '.join(KINDS)}.")
    services.store.require_file()
    selector = resolve_filter(services, filters)
    with services.store.begin_read():
        if kind is None:
            yield from exporting.export_records(services.store, selector)
        elif kind == "turn":
            yield from (to_json(turn.to_record()) for turn in turns.stream_turns(services.store, selector))
        else:
            for table in DERIVED_TABLES:
                yield from map(to_json, table.stream_records(services.store, kind, selector))


def render_diary(services: ServiceContext, *, filters: Filter | None = None) -> Iterator[tuple[str, str]]:
    """Implement `Journal.diary`."""
    services.store.require_file()
    with services.store.begin_read():
        yield from render_pages(services.store, resolve_filter(services, filters))


def write_diary(
    services: ServiceContext, output_directory: str | Path, *, filters: Filter | None = None
) -> DiaryReport:
    """Implement `Journal.write_diary`."""
    from memcli.importing.diary_directory import DiaryWriter

    services.store.require_file()
    with services.store.begin_read():
        return DiaryWriter(services.store, expand_user_path(output_directory), services.reporter).write_pages(
            resolve_filter(services, filters)
        )
