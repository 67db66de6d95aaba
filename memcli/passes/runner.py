"""Running passes: read a batch of queued units, process it with no lock held, and save what is still valid."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from time import monotonic

from memcli.passes.base import Pass, PassContext, PassOutput, UnitType
from memcli.passes.scheduling import schedule_work
from memcli.records import PassResult
from memcli.store import memory_writes, operations, work_queue
from memcli.store.connection import Store
from memcli.text.phrases import format_count

# A pass may enqueue its own units: a day's summary enqueues its week. This bounds the loop under concurrent writes.
MAX_ROUNDS = 50
# Small, because a time limit is checked only between batches.
_TIMED_BACKFILL_BATCH_SIZE = 8


@dataclass(frozen=True)
class RunOptions:
    """The options of a run. `passes` are all the declared passes, to which changes are dispatched.

    `get_operation_id` returns the operation that logs changes, if they are undoable. Only units enqueued after
    the sequence number `after` are processed, except `skipped_sessions` and session ids from `before` on. `rebuild`
    enqueues every unit, and `backfill` drains the backfill queue.
    """

    pass_context: PassContext
    passes: Sequence[Pass]
    get_operation_id: Callable[[], int] | None = None
    after: int = 0
    before: int | None = None
    skipped_sessions: frozenset[int] = frozenset()
    rebuild: bool = False
    backfill: bool = False


def run_pass(declaration: Pass, options: RunOptions) -> PassResult:
    """Process a pass's pending units. With a model, also process the units that only the local method processed."""
    store, name = options.pass_context.store, declaration.name
    schedule_work(store, options.passes, options.after)
    runner = _PassRunner(declaration, options)
    runner.enqueue_requested_units()
    if options.backfill:
        runner.process_units(work_queue.list_backfill_units(store, name), None, use_model=False)
    # Newest first, because `max_calls` may be reached before all are processed.
    upgrades = (
        work_queue.list_completed_units(store, name, work_queue.LOCAL_METHOD)[::-1]
        if runner.pass_context.model and not options.after
        else []
    )
    for _ in range(MAX_ROUNDS):
        pending_units = runner.list_pending_units()
        if not pending_units and not upgrades:
            return runner.result
        with options.pass_context.reporter.progress(name, len(pending_units) + len(upgrades)) as advance:
            runner.process_units(pending_units, advance)
            upgrades = runner.upgrade_units(upgrades, advance)
        schedule_work(store, options.passes, options.after)
    if remaining_count := len({*runner.list_pending_units(), *upgrades}):
        options.pass_context.reporter.notice(
            f"The {name} pass stopped after {MAX_ROUNDS} rounds with {format_count(remaining_count, 'unit')} pending, "
            "because its inputs kept changing. Run `mem consolidate` to finish."
        )
    return runner.result


def run_backfill(passes: Sequence[Pass], options: RunOptions, timeout_seconds: float) -> None:
    """Backfill `passes` locally, newest units first, with their dependents, until `timeout_seconds` have elapsed."""
    store, deadline = options.pass_context.store, monotonic() + timeout_seconds
    for declaration in passes:
        while units := work_queue.list_backfill_units(store, declaration.name, _TIMED_BACKFILL_BATCH_SIZE):
            if monotonic() >= deadline:
                return
            dependent_options = replace(options, after=work_queue.get_sequence_number(store))
            _PassRunner(declaration, options).process_units(units, None, use_model=False)
            for dependent in passes:
                run_pass(dependent, dependent_options)


class _PassRunner:
    def __init__(self, declaration: Pass, options: RunOptions) -> None:
        self.result = PassResult(declaration.name)
        model = options.pass_context.model if declaration.uses_model else None
        self.pass_context = replace(options.pass_context, model=model, pass_name=declaration.name)
        self._declaration, self._name = declaration, declaration.name
        self._options, self._store = options, options.pass_context.store
        # By unit, the sequence number at which a rebuild enqueued it although its inputs had not changed.
        self._rebuilt: dict[str, int] = {}

    def enqueue_requested_units(self) -> None:
        triggered_units = list(self._declaration.list_triggered_units(self.pass_context))
        if triggered_units or self._options.rebuild:
            with self._store.begin_write():
                rebuilt = work_queue.list_completed_units(self._store, self._name) if self._options.rebuild else []
                work_queue.enqueue_units(self._store, [(self._name, unit) for unit in (*rebuilt, *triggered_units)])
                self._rebuilt = dict.fromkeys(rebuilt, work_queue.get_sequence_number(self._store))

    def list_pending_units(self) -> list[str]:
        units = work_queue.list_pending_units(
            self._store, self._name, after=self._options.after, before=self._options.before
        )
        if self._declaration.unit_type is UnitType.SESSION:
            skipped_units = set(map(str, self._options.skipped_sessions))
            return [unit for unit in units if unit not in skipped_units]
        return units

    def process_units(self, units: list[str], advance: Callable[[int], None] | None, *, use_model: bool = True) -> None:
        start = 0
        while start < len(units):
            model = self.pass_context.model
            pass_context = (
                self.pass_context
                if use_model and model and not model.exhausted
                else replace(self.pass_context, model=None)
            )
            batch = units[start : start + (1 if pass_context.model else self._declaration.batch_size)]
            self._process_batch(batch, pass_context, only_pending=use_model)
            start += len(batch)
            if advance:
                advance(len(batch))

    def upgrade_units(self, units: list[str], advance: Callable[[int], None]) -> list[str]:
        """Process `units` with the model until `max_calls` is reached, and return those to retry."""
        invalidated_units: list[str] = []
        for unit in units:
            if not self.pass_context.model or self.pass_context.model.exhausted:
                return []
            if work_queue.get_unit_states(self._store, self._name, [unit]).get(unit) == (None, work_queue.LOCAL_METHOD):
                invalidated_units += self._process_batch([unit], self.pass_context, only_pending=False)
            advance(1)
        return invalidated_units

    def _process_batch(self, units: list[str], pass_context: PassContext, *, only_pending: bool) -> set[str]:
        """Process and save `units`, and return those whose output was discarded because their inputs changed."""
        store, model = self._store, pass_context.model
        skipped_calls = model.usage.skipped if model else 0
        # A snapshot held across a model's call would keep `erase` from emptying the WAL.
        with nullcontext() if model else store.begin_read():
            sequence_number, states = (
                work_queue.get_sequence_number(store),
                work_queue.get_unit_states(store, self._name, units),
            )
            units = [unit for unit in units if unit in states and (states[unit][0] or not only_pending)]
            if not units:
                return set()
            output = self._declaration.process_units(units, pass_context)
        model_name = model.name if model and model.usage.skipped == skipped_calls else None
        with store.begin_write():
            stale_units = _find_stale_units(store, self._name, units, output, sequence_number)
            if valid_states := {unit: states[unit] for unit in units if unit not in stale_units}:
                operation_id = self._options.get_operation_id() if self._options.get_operation_id else None
                self._finish_units(valid_states, model_name, operation_id)
                self._save_output(output, stale_units, operation_id)
                work_queue.enqueue_units(store, [(self._name, unit) for unit in sorted(stale_units.difference(units))])
        self.result.units += len(valid_states)
        return stale_units

    def _finish_units(
        self, states: dict[str, tuple[int | None, str | None]], model_name: str | None, operation_id: int | None
    ) -> None:
        previous_states = [
            (unit, enqueued_at not in (None, self._rebuilt.get(unit)), method)
            for unit, (enqueued_at, method) in states.items()
        ]
        units_by_method: dict[str, list[str]] = {}
        for unit, was_pending, method in previous_states:
            # With unchanged inputs the local method keeps a model's output, so the model need not be called again.
            previous_method = None if was_pending or (self._options.rebuild and self.pass_context.model) else method
            units_by_method.setdefault(model_name or previous_method or work_queue.LOCAL_METHOD, []).append(unit)
        for method, units in units_by_method.items():
            work_queue.complete_units(self._store, self._name, units, method)
        if operation_id is not None:
            operations.log_unit_states(self._store, operation_id, self._name, previous_states)

    def _save_output(self, output: PassOutput, stale_units: set[str], operation_id: int | None) -> None:
        store, result = self._store, self.result
        valid_memories = {
            unit: unit_memories for unit, unit_memories in output.memories.items() if unit not in stale_units
        }
        work_queue.record_save(store, self._name, valid_memories)
        for unit, unit_memories in valid_memories.items():
            for (kind, change), count in memory_writes.replace_unit_memories(
                store, self._name, unit, unit_memories, operation_id
            ).items():
                getattr(result, change)[kind] += count
        for unit, data in output.amendments.items():
            if unit not in stale_units and (
                amended_kind := memory_writes.amend_memory(store, unit, data, operation_id)
            ):
                result.changed[amended_kind] += 1
        for table, rows_by_unit in output.turn_rows.items():
            rows = {id: rows for unit in rows_by_unit.keys() - stale_units for id, rows in rows_by_unit[unit].items()}
            if count := table.write_rows(store, rows, operation_id):
                result.changed[table.kind] += count
        work_queue.enqueue_units(store, output.pending_units)


def _find_stale_units(
    store: Store, pass_name: str, units: list[str], output: PassOutput, sequence_number: int
) -> set[str]:
    """Return the units enqueued or saved after `sequence_number`, or whose `output` cites a turn changed since."""
    if work_queue.get_sequence_number(store) == sequence_number:
        return set()
    stale_units = set(work_queue.list_invalidated_units(store, pass_name, {*units, *output.memories}, sequence_number))
    sources = {
        unit: {turn_id for memory in unit_memories for turn_id in memory.sources}
        for unit, unit_memories in output.memories.items()
    }
    for rows_by_unit in output.turn_rows.values():
        for unit, rows in rows_by_unit.items():
            sources.setdefault(unit, set()).update(rows)
    unchanged_ids = set(work_queue.list_unchanged_turns(store, set().union(*sources.values()), sequence_number))
    return stale_units | {unit for unit, turn_ids in sources.items() if not turn_ids <= unchanged_ids}
