"""Forgetting, restoring and pinning memories."""

from collections.abc import Sequence

from memcli.arguments import get_row
from memcli.corrections.selection import select_rows
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import Filter, Memory
from memcli.store import edits, replies, turns, work_queue
from memcli.store.rows import MemoryRow, Row, TurnRow
from memcli.text.phrases import format_id_list


def forget_memories(
    services: ServiceContext,
    *ids: str,
    filters: Filter | None = None,
    matching: str | None = None,
    dry_run: bool = False,
) -> list[Memory]:
    """Implement `Journal.forget`."""
    rows = select_rows(services, ids, filters, matching)
    if dry_run:
        return [row.to_record() for row in rows if not row.forgotten]
    return _set_flag(services, "forget", rows, forgotten=True)


def restore_memories(
    services: ServiceContext, *ids: str, filters: Filter | None = None, matching: str | None = None
) -> list[Memory]:
    """Implement `Journal.restore`."""
    rows: list[Row] = []
    for row in select_rows(services, ids, filters, matching):
        sources = (
            list(turns.get_turns_by_id(services.store, services.visibility, row.sources).values())
            if isinstance(row, MemoryRow)
            else []
        )
        rows += [row, *sources] if all(turn.forgotten for turn in sources) else [row]
    restored_memories = _set_flag(services, "restore", rows, forgotten=False)
    messages = [
        f"{row.id} stays hidden because it answers or cites {source_ids}. To show both: mem restore {source_ids}"
        for row in rows
        if row.forgotten and (source_ids := format_flagged_sources(services, row, "forgotten"))
    ]
    if messages and not restored_memories:
        raise UsageError("\n".join(messages))
    for message in messages:
        services.reporter.notice(message)
    return restored_memories


def pin_memories(services: ServiceContext, *ids: str, off: bool = False) -> list[Memory]:
    """Implement `Journal.pin`."""
    return _set_flag(services, "pin --off" if off else "pin", select_rows(services, ids, None, None), pinned=not off)


def _set_flag(services: ServiceContext, command: str, rows: Sequence[Row], **flag: bool) -> list[Memory]:
    """Set one flag on `rows`, and return the memories whose effective flag changed."""
    [(name, value)] = flag.items()
    # An inherited flag is also set on the reply itself, so that it persists when the source's flag is cleared.
    rows_to_change = {
        row.id: row
        for row in rows
        if getattr(row, name) != value or (value and getattr(row, f"inherited_{name}", False))
    }
    sequence_number = work_queue.get_sequence_number(services.store)
    with services.begin_correction(command, format_id_list(list(rows_to_change))) as operation_id:
        edits.apply_changes(
            services.store,
            [(row.uid, name, value) for row in rows_to_change.values()],
            services.get_current_time(),
            operation_id,
        )
        updated_rows = [get_row(services, row.id) for row in rows_to_change.values() if getattr(row, name) != value]
    services.run_pending_passes(sequence_number, embed=False)
    return [row.to_record() for row in updated_rows if getattr(row, name) == value]


def format_flagged_sources(services: ServiceContext, row: Row, flag: str) -> str:
    """Return the ids of the stored memories from which a reply inherits `flag`, separated by spaces."""
    sources = replies.map_flagged_sources(services.store, row.row_id, flag) if isinstance(row, TurnRow) else {}
    return " ".join(filter(None, sources.values()))
