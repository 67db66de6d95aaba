"""Erasing turns permanently."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memcli.arguments import resolve_filter
from memcli.corrections.selection import compile_pattern, find_rows, validate_selectors
from memcli.errors import StoreError, UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import DERIVED_KINDS, Erasure, Filter
from memcli.store import backup_files, backups, erasure, memories, redaction, turns, work_queue
from memcli.store.filters import Selector
from memcli.store.purging import purge_erased_text
from memcli.store.rows import MemoryRow, Row
from memcli.store.text_search import TextMatches
from memcli.text.literal_matching import LiteralPattern


def erase_turns(
    services: ServiceContext,
    *ids: str,
    filters: Filter | None = None,
    matching: str | None = None,
    dry_run: bool = False,
    replies: bool = False,
) -> Erasure:
    """Implement `Journal.erase`."""
    store, selector, pattern = services.store, resolve_filter(services, filters), compile_pattern(matching)
    validate_selectors(ids, selector, pattern)
    store.require_file()
    with _append_outcome("Nothing was erased."):
        preserved_paths = backups.list_preserved_backups(store)
        with store.begin_read() if dry_run else store.begin_write():
            rows, matches = find_rows(services, ids, selector, pattern)
            turn_ids = _list_turn_ids(rows)
            while replies and (reply_ids := erasure.list_remaining_replies(store, turn_ids)):
                turn_ids = sorted([*turn_ids, *reply_ids])
            plan = erasure.build_plan(store, turn_ids, selector, pattern)
            result = _describe_plan(services, plan, pattern, matches, preserved_paths)
            sequence_number = work_queue.get_sequence_number(store)
            if not dry_run and (result.turns or result.remains):
                result.paths.extend(erasure.apply_erasure(store, plan, services.get_current_time()))
    if not dry_run and erasure.has_pending_purge(store):
        _finish_erasure(services, sequence_number, selector, pattern, preserved_paths)
    return result


def _describe_plan(
    services: ServiceContext,
    plan: erasure.ErasurePlan,
    pattern: LiteralPattern | None,
    matches: TextMatches,
    backup_paths: list[Path],
) -> Erasure:
    store, erased_ids = services.store, set(plan.turn_ids)
    metadata = plan.metadata.count_values() if plan.metadata else {}
    protected_ids = redaction.list_turns_to_protect(store, plan.metadata, erased_ids) if plan.metadata else []
    has_residual_text = pattern is not None and (
        bool(metadata or plan.edit_uids)
        or erasure.has_residual_text(store)
        or any(backup_files.has_matching_turn(path, pattern) for path in backup_paths)
    )
    return Erasure(
        turns=[
            turn.to_record()
            for _, turn in sorted(turns.get_turns_by_id(store, services.visibility, erased_ids).items())
        ],
        derived=[
            row.to_record()
            for row in memories.list_citing_memories(store, services.visibility, plan.turn_ids, DERIVED_KINDS)
        ],
        replies=[f"t{turn_id}" for turn_id in erasure.list_remaining_replies(store, plan.turn_ids)],
        remains=has_residual_text,
        matches={f"t{turn_id}": excerpt for turn_id, excerpt in matches.whole.items()},
        partial_matches={
            f"t{turn_id}": excerpt for turn_id, excerpt in matches.partial.items() if turn_id not in erased_ids
        },
        metadata=metadata,
        made_private=[f"t{turn_id}" for turn_id in protected_ids],
        backups=[str(path) for path in backup_paths],
    )


def _finish_erasure(
    services: ServiceContext,
    sequence_number: int,
    selector: Selector,
    pattern: LiteralPattern | None,
    preserved_paths: Sequence[Path],
) -> None:
    """Rebuild the derived memories, purge the bytes and take a new backup. An error names the failed step."""
    unpurged_message = (
        "The turns are erased, but their text may remain in the file and its backups until `mem consolidate` runs."
    )
    try:
        with _append_outcome("The turns are erased. `mem consolidate` rebuilds the memories that cited them."):
            services.run_pending_passes(sequence_number, embed=False, raise_errors=True)
    finally:
        for path in preserved_paths if pattern else ():
            with _append_outcome(f"{unpurged_message} To erase it from {path}, run this command again."):
                backups.erase_in_backup(services.store, path, services.get_current_time(), selector, pattern)
        with _append_outcome(unpurged_message):
            purge_erased_text(services.store, services.reporter)
    with _append_outcome("The turns are erased, but no new backup was taken. Run `mem consolidate`."):
        backups.rotate_backups(services.store, services.get_current_time(), max_count=services.get_setting("backups"))


def _list_turn_ids(rows: Sequence[Row]) -> list[int]:
    for row in rows:
        if isinstance(row, MemoryRow) and row.kind in ("summary", "insight"):
            raise UsageError(f"{row.id} only quotes other turns. `mem show {row.id}` lists them: erase those.")
    return sorted(
        {turn_id for row in rows for turn_id in (row.sources if isinstance(row, MemoryRow) else [row.row_id])}
    )


@contextmanager
def _append_outcome(outcome: str) -> Iterator[None]:
    """Append `outcome` to the message of a `StoreError`."""
    try:
        yield
    except StoreError as error:
        raise type(error)(f"{error}\n{outcome}") from error
