"""`ServiceContext`: the state that every service function receives as its first argument."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memcli import settings
from memcli.errors import ModelError
from memcli.models.encoder import DEFAULT_ENCODER, Encoder, load_encoder
from memcli.progress import Reporter
from memcli.records import Turn
from memcli.store import edits, operations, replies, turns, uses, vectors
from memcli.store.connection import Store
from memcli.store.rows import MemoryRow, Row, TurnRow
from memcli.store.visibility import UNRESTRICTED, Visibility

if TYPE_CHECKING:
    from memcli.store.search import Indexes

_LOCK_NOTICE = "Waiting for another command to finish writing to the journal."


@dataclass
class ReadCache:
    """The search indexes that the last query loaded."""

    indexes: Indexes | None = None


class ServiceContext(ABC):
    """An open journal: its store, clock, reporter and encoder.

    The abstract methods are implemented in a higher layer, so that any service function can call them without
    importing the passes or the importer.
    """

    def __init__(
        self, path: Path, create: bool, clock: Callable[[], datetime], reporter: Reporter, encoder: Encoder | None
    ) -> None:
        self.path, self.reporter, self.custom_encoder, self._clock = path, reporter, encoder, clock
        self.failed_models: set[str] = set()
        self.cache = ReadCache()
        self.visibility = UNRESTRICTED
        self._reported_messages: set[str] = set()
        self.store = Store(path, create=create, on_wait=lambda: reporter.notice(_LOCK_NOTICE))
        if self.store.creation_notice:
            reporter.notice(self.store.creation_notice)

    @abstractmethod
    def run_pending_passes(self, after: int | None = None, **options: Any) -> None:
        """Call `maintenance.passes.run_pending_passes`."""

    @abstractmethod
    def append_turn(self, text: str, **options: Any) -> Turn:
        """Call `importing.notes.append_turn`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.store.close()

    def restrict_visibility(self, visibility: Visibility) -> Self:
        """Return a view of this context, on the same connection, that reads only what `visibility` also admits.

        All text that is bound for a model is read through a view that is restricted to `PUBLIC`.
        """
        view = copy(self)
        view.visibility = self.visibility.intersect(visibility)
        return view

    def reopen_journal(self, reporter: Reporter) -> Self:
        """Return a context with its own connection to the same file. The caller closes its store."""
        return type(self)(self.path, False, self._clock, reporter, self.custom_encoder).restrict_visibility(
            self.visibility
        )

    def get_current_time(self) -> datetime:
        """Return the clock's time, with a time zone."""
        current_time = self._clock()
        return current_time if current_time.tzinfo else current_time.astimezone()

    def get_setting(self, key: str) -> Any:
        """Return the value of the setting `key`, or its default."""
        return settings.get_value(self.store, key)

    def notify_once(self, message: str) -> None:
        """Report `message`, unless this context already has."""
        if message not in self._reported_messages:
            self._reported_messages.add(message)
            self.reporter.notice(message)

    def get_encoder_name(self) -> str:
        """Return the name of the model that produced the stored vectors, or that will produce the first ones."""
        if index := vectors.get_active_index(self.store):
            return index.name
        return self.custom_encoder.name if self.custom_encoder else DEFAULT_ENCODER

    def load_encoder(self) -> Encoder | None:
        """Return the journal's embedding model. If it cannot be loaded, report that once and return None."""
        name = self.get_encoder_name()
        if self.custom_encoder and self.custom_encoder.name == name:
            return self.custom_encoder
        if name not in self.failed_models:
            try:
                return load_encoder(name)
            except ModelError as error:
                self.failed_models.add(name)
                self.reporter.notice(f"{error}\nNo data is lost, but until then recall uses keywords only.")
        return None

    @contextmanager
    def begin_correction(self, command: str, summary: str) -> Iterator[int]:
        """Open a write transaction and yield the id of an undoable operation, which is discarded if it logs nothing.

        `summary` may contain ids and counts, never a memory's text.
        """
        with self.store.begin_write():
            operation_id = operations.begin_operation(
                self.store, operations.CORRECTION, command, self.get_current_time(), summary
            )
            yield operation_id
            if not operations.has_logged_changes(self.store, operation_id):
                operations.discard_operation(self.store, operation_id)

    def record_uses(
        self, rows: Iterable[Row], reason: str, *, reply: TurnRow | None = None, operation_id: int | None = None
    ) -> None:
        """Log a use of each row. `reason` is `shown`, `cited`, `useful` or `not useful`."""
        if not self.store.writable:
            return
        timestamp = edits.to_microseconds(self.get_current_time())
        with self.store.begin_write():
            for row in rows:
                use = uses.Use(edits.generate_uid(), row.uid, reason, reply.uid if reply else None, timestamp)
                uses.insert_use(self.store, use, operation_id)
                if reply and isinstance(row, MemoryRow):
                    for source in turns.get_turns_by_id(self.store, UNRESTRICTED, row.sources).values():
                        source_use = uses.Use(
                            f"{use.uid}:{source.uid}", source.uid, replies.QUOTED, reply.uid, timestamp
                        )
                        uses.insert_use(self.store, source_use, operation_id)
            if reply:
                edits.refresh_replies(self.store, [reply.row_id])
