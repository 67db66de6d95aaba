"""Running the registered passes: on request, or after a change."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from memcli.embedding.service import embed_pending_turns
from memcli.errors import ModelError, StoreError
from memcli.models.llm import LanguageModel
from memcli.passes.llm import load_pass_model
from memcli.passes.service_context import ServiceContext
from memcli.progress import NoticeOnlyReporter
from memcli.records import PassReport
from memcli.store import backups, erasure, operations, vectors, work_queue
from memcli.store.purging import purge_erased_text

# The time limit for the backfill during one `add`.
BACKFILL_TIMEOUT_SECONDS = 2.0


def consolidate_journal(
    services: ServiceContext,
    *,
    model: str | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
    rebuild: bool = False,
) -> PassReport:
    """Implement `Journal.consolidate`."""
    from memcli.pass_registry import list_automatic_passes

    names = [declaration.name for declaration in list_automatic_passes()]
    options: dict[str, Any] = {"max_calls": max_calls, "dry_run": dry_run, "rebuild": rebuild}
    try:
        report = run_passes(services, "consolidate", names, model=model, **options)
    except ModelError as error:
        if dry_run:
            raise
        run_passes(services, "consolidate", names, local_only=True, **options)
        _run_maintenance(services)
        raise type(error)(f"{error}\nThe remaining work was done with the local method.") from error
    if not dry_run:
        _run_maintenance(services)
    return report


def _run_maintenance(services: ServiceContext) -> None:
    """Complete an interrupted erasure, and create the daily backup."""
    if erasure.has_pending_purge(services.store):
        purge_erased_text(services.store, services.reporter)
    backups.rotate_backups(services.store, services.get_current_time(), max_count=services.get_setting("backups"))


def run_passes(
    services: ServiceContext,
    command: str,
    names: Sequence[str],
    *,
    model: str | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
    rebuild: bool = False,
    local_only: bool = False,
    options: dict[str, Any] | None = None,
) -> PassReport:
    """Run the passes `names` as one undoable operation, after running their dependencies with the local method."""
    from memcli.pass_registry import PASSES, resolve_dependencies
    from memcli.passes.base import PassContext
    from memcli.passes.runner import RunOptions, run_pass

    language_model = None if local_only else load_pass_model(services, model, max_calls, dry_run)
    embedded_count = (
        vectors.count_queued_turns(services.store, vectors.get_active_index(services.store))
        if dry_run
        else embed_pending_turns(services)
    )
    with services.store.open_temporary_copy() if dry_run else nullcontext(services.store) as store:
        # Created lazily by the first saved batch, so that a run with no pending work writes nothing.
        get_operation_id = cache(
            lambda: operations.begin_operation(store, operations.PASS, command, services.get_current_time())
        )
        local_run_options = RunOptions(
            PassContext(store, services.get_current_time(), services.reporter, cache(services.load_encoder)),
            PASSES,
            get_operation_id,
            backfill=True,
        )
        pass_context = replace(
            local_run_options.pass_context, model=language_model, options={"rebuild": rebuild, **(options or {})}
        )
        requested_run_options = replace(local_run_options, pass_context=pass_context, rebuild=rebuild)
        results = [
            run_pass(declaration, requested_run_options if declaration.name in names else local_run_options)
            for declaration in resolve_dependencies(names)
        ]
        changed_names = [result.name for result in results if result.has_changes]
        if changed_names:
            with store.begin_write():
                operations.set_summary(store, get_operation_id(), ", ".join(changed_names))
        elif get_operation_id.cache_info().currsize:
            with store.begin_write():
                operations.discard_operation(store, get_operation_id())
    return PassReport(
        passes=results,
        embedded=embedded_count,
        model=language_model.name if language_model else None,
        usage=language_model.usage if language_model else None,
        dry_run=dry_run,
        operation=f"o{get_operation_id()}" if changed_names and not dry_run else None,
    )


def run_pending_passes(
    services: ServiceContext,
    start_sequence_number: int | None = None,
    *,
    embed: bool = True,
    model: LanguageModel | None = None,
    model_pass_names: Sequence[str] = (),
    raise_errors: bool = False,
) -> None:
    """Embed turns and process pending work after a change. Undoing that change recomputes the output.

    `start_sequence_number` is the work queue's sequence number before the change. If it is not None, only the units
    that the change enqueued are processed, and the change is already committed, so a `StoreError` is reported as a
    notice unless `raise_errors` is True. The passes in `model_pass_names` use `model`.
    """
    try:
        _run_pending_work(services, start_sequence_number, embed, model, model_pass_names)
    except StoreError as error:
        if start_sequence_number is None or raise_errors:
            raise
        services.reporter.notice(
            f"The change is stored, but indexing it failed: {error}\nRun `mem consolidate` to finish indexing."
        )


def count_pending_work(services: ServiceContext) -> dict[str, int]:
    """Return the number of pending units by pass name, and of backfill units under `backfill`."""
    from memcli.pass_registry import list_automatic_passes
    from memcli.passes.scheduling import count_queued_units

    return count_queued_units(services.store, list_automatic_passes())


def _run_pending_work(
    services: ServiceContext,
    start_sequence_number: int | None,
    embed: bool,
    model: LanguageModel | None,
    model_pass_names: Sequence[str],
) -> None:
    from memcli.pass_registry import PASSES, list_automatic_passes
    from memcli.passes.base import PassContext, UnitType
    from memcli.passes.runner import RunOptions, run_backfill, run_pass
    from memcli.passes.scheduling import compute_change_scope, schedule_work

    if start_sequence_number == work_queue.get_sequence_number(services.store):
        return
    passes = list_automatic_passes()
    run_options = RunOptions(
        PassContext(services.store, services.get_current_time(), services.reporter, cache(services.load_encoder)),
        PASSES,
        after=start_sequence_number or 0,
    )
    quiet_options = replace(
        run_options, pass_context=replace(run_options.pass_context, reporter=NoticeOnlyReporter(services.reporter))
    )

    def process_embedded_sessions(next_session_id: int) -> None:
        # These passes read one session only, so they can run while the encoder processes later sessions.
        for declaration in passes:
            if declaration.unit_type is UnitType.SESSION and not declaration.dependencies:
                run_pass(declaration, replace(quiet_options, before=next_session_id))

    if start_sequence_number is not None:
        schedule_work(services.store, PASSES, start_sequence_number)
        scope = compute_change_scope(services.store, passes, start_sequence_number)
        run_options = replace(run_options, skipped_sessions=scope.skipped_sessions)
        if embed:
            embed_pending_turns(services, scope.addresses)
    elif embed:
        embed_pending_turns(services, during_encoding=process_embedded_sessions)
    model_options = replace(run_options, pass_context=replace(run_options.pass_context, model=model))
    for declaration in passes:
        run_pass(declaration, model_options if declaration.name in model_pass_names else run_options)
    if start_sequence_number is None:
        run_backfill(passes, quiet_options, BACKFILL_TIMEOUT_SECONDS)


def has_pending_topics(services: ServiceContext) -> bool:
    """Implement `Journal.has_pending_topics`."""
    return services.store.writable and not {"segment", "topics"}.isdisjoint(count_pending_work(services))
