"""The declaration of a pass, and the input and output of its `process_units` function."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from importlib import import_module
from typing import TYPE_CHECKING, Any

from memcli.progress import Reporter
from memcli.store import memory_writes
from memcli.store.connection import Store
from memcli.store.derived_table import Rows, TurnTable
from memcli.store.memory_writes import MemoryKind, NewMemory
from memcli.store.rows import MemoryRow
from memcli.store.visibility import UNRESTRICTED
from memcli.store.work_queue import InputType

if TYPE_CHECKING:
    from memcli.models.encoder import Encoder
    from memcli.models.llm import LanguageModel

__all__ = ["InputType", "MemoryKind", "NewMemory", "Pass", "PassContext", "PassOutput", "UnitType"]


class UnitType(Enum):
    """What identifies a pass's unit of work, and what enqueues it."""

    SESSION = auto()
    """A session id, enqueued when a turn of the session is added, edited, embedded or removed."""
    DERIVED = auto()
    """A key that the pass defines, enqueued through `NewMemory.dependents` or `PassOutput.pending_units`."""


@dataclass(frozen=True)
class PassContext:
    """The context of a pass, which only reads the store.

    `model` is None for the local method. `load_encoder` returns the model of the stored vectors, or None if it is
    unavailable. `options` are the pass's own flags, such as a compression rate. The runner sets `pass_name`.
    """

    store: Store
    now: datetime
    reporter: Reporter
    load_encoder: Callable[[], Encoder | None]
    model: LanguageModel | None = None
    options: dict[str, Any] = field(default_factory=dict)
    pass_name: str = ""

    def list_model_outputs(self, unit: str, kind: str) -> list[MemoryRow]:
        """Return the memories of `unit` that a language model produced and whose source turns are unchanged.

        A pass must output them again, with `NewMemory.by_model` set, unless a model replaces them. The list is empty
        in a rebuild with a model.
        """
        if self.model and self.options.get("rebuild"):
            return []
        return memory_writes.list_model_outputs(self.store, UNRESTRICTED, self.pass_name, unit, kind)


@dataclass
class PassOutput:
    """The output of a batch, by unit.

    `memories` has all the memories of a unit, which may be any unit of this pass; an omitted unit keeps its memories.
    `amendments` adds data to the memory of another pass whose id is the unit. `turn_rows` has, for each table, each
    unit's rows by turn id. `pending_units` lists further (pass, unit) pairs to enqueue.
    """

    memories: dict[str, list[NewMemory]] = field(default_factory=dict)
    amendments: dict[str, dict[str, Any]] = field(default_factory=dict)
    turn_rows: dict[TurnTable, dict[str, dict[int, Rows]]] = field(default_factory=dict)
    pending_units: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Pass:
    """The declaration of a pass. Increasing `version` backfills the units that an older version processed.

    `module` defines `process_units(units, pass_context)`. It receives up to `batch_size` units, or one with a language
    model, and reads what earlier batches saved; a unit's turns or memories may no longer exist. The module may also
    define `list_triggered_units(pass_context)`, which returns units to enqueue on every run and must be cheap.

    `dependencies` names earlier passes. `extra_inputs` are further changes that enqueue a session pass's units.
    An `on_demand` pass runs only by its own command.
    """

    name: str
    version: int
    module: str
    unit_type: UnitType
    memory_kinds: tuple[MemoryKind, ...] = ()
    dependencies: tuple[str, ...] = ()
    extra_inputs: tuple[InputType, ...] = ()
    batch_size: int = 64
    uses_model: bool = True
    on_demand: bool = False

    @property
    def input_types(self) -> tuple[InputType, ...]:
        """The types of change that enqueue units of this pass."""
        is_session_pass = self.unit_type is UnitType.SESSION
        return (InputType.SESSION, InputType.EMBEDDING, *self.extra_inputs) if is_session_pass else ()

    def process_units(self, units: Sequence[str], pass_context: PassContext) -> PassOutput:
        """Import the pass's module and compute the output of `units`."""
        output: PassOutput = import_module(self.module).process_units(units, pass_context)
        return output

    def list_triggered_units(self, pass_context: PassContext) -> Iterable[str]:
        """Return the units that the options or model of `pass_context` make pending, although no input changed."""
        list_units = getattr(import_module(self.module), "list_triggered_units", None)
        return list_units(pass_context) if list_units else ()
