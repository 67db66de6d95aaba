"""Mapping recorded changes and pass versions to queued units, from the passes' declarations."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcli.passes.base import Pass, UnitType
from memcli.store import memory_writes, vectors, work_queue
from memcli.store.connection import Store

# The most deferred text that a note, chat turn or correction processes because it shares a session with it.
MAX_BACKLOG_BYTES = 16_000


@dataclass(frozen=True)
class ChangeScope:
    """The follow-up work of one change: the addresses of the turns to embed, and the sessions to leave pending."""

    addresses: list[int]
    skipped_sessions: frozenset[int]


def schedule_work(store: Store, passes: Sequence[Pass], after: int = 0) -> None:
    """Enqueue backfill for new pass versions, and pending units for the changes since sequence number `after`."""
    versions = work_queue.get_pass_versions(store)
    upgraded_passes = [declaration for declaration in passes if declaration.version > versions.get(declaration.name, 0)]
    registered_kinds = set(memory_writes.list_memory_kinds(store))
    has_new_kinds = any(
        kind.name not in registered_kinds for declaration in passes for kind in declaration.memory_kinds
    )
    if not (upgraded_passes or has_new_kinds or work_queue.has_undispatched_changes(store, after)):
        return
    with store.begin_write():
        for declaration in passes if upgraded_passes or has_new_kinds else ():
            memory_writes.register_memory_kinds(store, declaration.name, declaration.memory_kinds)
        for declaration in upgraded_passes:
            is_session_pass = declaration.unit_type is UnitType.SESSION
            work_queue.enqueue_backfill(store, declaration.name, declaration.version, include_sessions=is_session_pass)
        subscriptions = [
            (declaration.name, input_type) for declaration in passes for input_type in declaration.input_types
        ]
        work_queue.dispatch_changes(store, subscriptions, after)


def compute_change_scope(store: Store, passes: Sequence[Pass], after: int) -> ChangeScope:
    """Return the work for the changes since sequence number `after`, without another command's large backlog."""
    names = [declaration.name for declaration in passes if declaration.unit_type is UnitType.SESSION]
    index = vectors.get_active_index(store)
    addresses: list[int] = []
    skipped_sessions, remaining_bytes = set(), MAX_BACKLOG_BYTES
    for session_id, has_backlog in work_queue.list_enqueued_sessions(store, names, after).items():
        sizes = work_queue.list_unembedded_turns(store, index.id if index else None, session_id)
        backlog_bytes = sum(sizes.values()) if has_backlog else 0
        if backlog_bytes > remaining_bytes:
            skipped_sessions.add(session_id)
        else:
            remaining_bytes -= backlog_bytes
            addresses += sizes
    return ChangeScope(addresses, frozenset(skipped_sessions))


def count_queued_units(store: Store, passes: Sequence[Pass]) -> dict[str, int]:
    """Return the nonzero counts of pending units by pass name, and of all backfill units under `backfill`."""
    counts = {
        declaration.name: work_queue.count_pending_units(store, declaration.name, declaration.input_types)
        for declaration in passes
    }
    counts["backfill"] = sum(
        work_queue.count_backfill_units(
            store, declaration.name, declaration.version, include_sessions=declaration.unit_type is UnitType.SESSION
        )
        for declaration in passes
    )
    return {name: count for name, count in counts.items() if count}
