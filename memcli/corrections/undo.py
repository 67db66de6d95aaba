"""Listing and reverting operations."""

import re

from memcli.errors import NotFoundError
from memcli.passes.service_context import ServiceContext
from memcli.records import Operation
from memcli.store import operations, work_queue


def undo_operation(services: ServiceContext, operation: str | None = None) -> Operation:
    """Implement `Journal.undo`."""
    from memcli.corrections.only_copies import list_only_copies

    store = services.store
    with store.begin_write():
        target_operation, sequence_number = (
            _get_undoable_operation(services, operation),
            work_queue.get_sequence_number(store),
        )
        for turn, text in list_only_copies(store, int(target_operation.id[1:])):
            speaker = "" if turn.speaker == "user" else f", {turn.speaker}"
            services.reporter.notice(
                f"Removing the only copy of {turn.id} ({turn.time:%Y-%m-%d %H:%M}{speaker}): {text}"
            )
        operations.undo_operation(store, target_operation, services.get_current_time())
    if target_operation.kind != operations.PASS:
        services.run_pending_passes(sequence_number, embed=target_operation.kind == operations.CORRECTION)
    return target_operation


def list_operations(services: ServiceContext, limit: int = 20) -> list[Operation]:
    """Implement `Journal.operations`."""
    return operations.list_latest_operations(services.store, limit)


def _get_undoable_operation(services: ServiceContext, operation_id: str | None) -> Operation:
    if operation_id is None:
        operation = operations.get_last_manual_operation(services.store)
        error_message = "There is no import or correction to undo. `mem undo --list` shows the passes."
    else:
        id_match = re.fullmatch(r"o?([0-9]{1,18})", operation_id.strip().lower())
        operation = operations.get_operation(services.store, int(id_match[1])) if id_match else None
        error_message = f"There is no operation {operation_id!r}. `mem undo --list` shows them."
    if not operation:
        raise NotFoundError(error_message)
    if operation.command == "erase":
        raise NotFoundError(
            "Erasing cannot be undone. To undo an earlier operation, pass its id from `mem undo --list`."
        )
    if operation.undone:
        raise NotFoundError(f"{operation.id} is already undone.")
    if not operation.undoable:
        raise NotFoundError(f"{operation.id} can no longer be undone. To redo a pass, run it with --rebuild.")
    return operation
