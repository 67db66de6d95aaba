"""Service functions that list turns by time and look up memories by id."""

from collections.abc import Iterable
from contextlib import suppress

from memcli.arguments import get_row, list_rows, resolve_filter
from memcli.errors import StoreError
from memcli.passes.service_context import ServiceContext
from memcli.records import (
    DERIVED_KINDS,
    Change,
    Conversation,
    Derived,
    Filter,
    Link,
    Memory,
    Shown,
    Turn,
)
from memcli.store import conversations, edits, memories, topics, turns
from memcli.store.rows import MemoryRow, Row, TurnRow, collect_turn_ids, decode_timestamp
from memcli.store.visibility import PUBLIC

_NEIGHBOUR_RADIUS = 3
_KIND_ORDER = ("plan", "fact", "segment", "topic", "insight", "summary")


def list_turns(
    services: ServiceContext, *, filters: Filter | None = None, limit: int | None = 20, all: bool = False
) -> list[Turn]:
    """Implement `Journal.log`."""
    return [
        turn.to_record()
        for turn in turns.list_latest_turns(services.store, resolve_filter(services, filters), limit, forgotten=all)
    ]


def list_conversations(
    services: ServiceContext, *, filters: Filter | None = None, limit: int | None = 20
) -> list[Conversation]:
    """Implement `Journal.conversations`."""
    selector = resolve_filter(services, filters)
    with services.store.begin_read():
        return conversations.list_latest_conversations(services.store, selector, limit)


def list_derived_memories(services: ServiceContext, id: str, *, kinds: Iterable[str] = DERIVED_KINDS) -> list[Derived]:
    """Implement `Journal.derived_from`."""
    row = get_row(services, id)
    citing_rows = (
        memories.list_citing_memories(services.store, services.visibility, [row.row_id], kinds)
        if isinstance(row, TurnRow)
        else []
    )
    citing_rows.sort(
        key=lambda memory: (_KIND_ORDER.index(memory.kind), memory.kind == "summary" and len(memory.sources))
    )
    return [memory.to_record() for memory in citing_rows if not memory.forgotten and memory.status != "merged"]


def show_memory(services: ServiceContext, id: str) -> Shown:
    """Implement `Journal.show`."""
    from memcli.retention.decay import compute_retentions

    store = services.store
    with store.begin_read():
        row = get_row(services, id)
        neighbours = (
            turns.list_surrounding_turns(store, services.visibility, row, _NEIGHBOUR_RADIUS)
            if isinstance(row, TurnRow)
            else []
        )
        data, sources = ({}, ()) if isinstance(row, TurnRow) else (row.data, row.sources)
        evidence = turns.get_turns_by_id(store, services.visibility, sources).values()
        timeline = memories.get_memories_by_id(store, services.visibility, data.get("segments", ())).values()
        details = Shown(
            memory=row.to_record(),
            retention=round(compute_retentions(store, [row.id], services.get_current_time())[row.id], 4),
            history=_list_changes(services, row),
            surroundings=[turn.to_record() for turn in neighbours if turn.id != row.id],
            derived=list_derived_memories(services, row.id),
            evidence=[turn.to_record() for turn in sorted(evidence, key=lambda turn: (turn.time, turn.row_id))],
            timeline=[segment.to_record() for segment in sorted(timeline, key=lambda segment: segment.time)],
            links=_list_links(services, row),
        )
    # Logging the access is best effort: ignore StoreError (a 0.5 s lock timeout or a full disk).
    with suppress(StoreError), store.begin_write(timeout_seconds=0.5):
        services.record_uses([row], "shown")
    return details


def _list_changes(services: ServiceContext, row: Row) -> list[Change]:
    edit_log = edits.list_target_edits(services.store, row.uid)
    if isinstance(row, MemoryRow) and row.kind == "plan":
        from memcli.agenda.history import list_plan_changes

        return [Change(*fields) for fields in list_plan_changes(row, edit_log, services.get_current_time())]
    return [_build_change(services, edit, isinstance(row, TurnRow)) for edit in edit_log]


def _build_change(services: ServiceContext, edit: edits.Edit, is_turn: bool) -> Change:
    values = [value["time"] if is_turn and edit.field == "time" else value for value in (edit.before, edit.value)]
    return Change(
        decode_timestamp(edit.at // 1_000_000).astimezone(services.get_current_time().tzinfo), edit.field, *values
    )


def _list_links(services: ServiceContext, row: Row) -> list[Link]:
    """Return the links in `row.data["links"]`, where a pass stores pairs of a relation and the target's uid."""
    pairs = row.data.get("links", ()) if isinstance(row, MemoryRow) else ()
    targets = [
        (relation, memories.get_memory_by_uid(services.store, services.visibility, uid)) for relation, uid in pairs
    ]
    return [Link(relation, target.to_record()) for relation, target in targets if target and not target.forgotten]


def list_shareable_memories(
    services: ServiceContext, ids: Iterable[str], *, filters: Filter | None = None
) -> list[Memory]:
    """Implement `Journal.shareable`."""
    selector = resolve_filter(services.restrict_visibility(PUBLIC), filters)
    rows = [row for row in list_rows(services.restrict_visibility(selector.visibility), ids) if not row.forgotten]
    if selector.is_filtered:
        matching_turn_ids = topics.filter_turn_ids(services.store, collect_turn_ids(rows), selector, forgotten=True)
        rows = [row for row in rows if collect_turn_ids([row]) <= matching_turn_ids]
    return [row.to_record() for row in rows]


def list_neighbour_ids(services: ServiceContext, id: str, radius: int = 2) -> list[str]:
    """Return the ids of up to `radius` turns on each side of the turn `id`."""
    row = get_row(services, id)
    neighbours = (
        turns.list_surrounding_turns(services.store, services.visibility, row, radius)
        if isinstance(row, TurnRow)
        else []
    )
    return [turn.id for turn in neighbours if turn.id != row.id]
