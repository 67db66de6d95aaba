"""The options, counts and shared state of the import of one input."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from memcli.formats import ParsedTurn
from memcli.store import turns
from memcli.store.connection import Store
from memcli.store.source_paths import PathOptions

PIPE = "stdin"


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """The user's options for storing an input. `at` is the timestamp for undated turns."""

    conversation: str | None = None
    at: datetime | None = None
    tags: Sequence[str] = ()
    private: bool = False
    reference: bool = False
    keep_secrets: bool = False
    conversation_uid: int | None = None
    """Replaces `conversation` for a registered path whose key was erased."""
    explicit: PathOptions = field(default_factory=PathOptions)
    """The options of this command alone. `tags`, `private` and `reference` also include those saved for the path."""


@dataclass
class ImportCounts:
    """The counters of one input. All except `secrets`, `edits` and `labels` count turns."""

    added: int = 0
    skipped: int = 0
    revised: int = 0
    undated: int = 0
    omitted_count: int = 0
    secrets: int = 0
    edits: int = 0
    passwords: int = 0
    labels: int = 0
    notices: list[str] = field(default_factory=list)
    moved_from: set[str] = field(default_factory=set)
    conversations: set[int] = field(default_factory=set)
    speakers: Counter[str] = field(default_factory=Counter)
    start: datetime | None = None
    end: datetime | None = None
    opening: list[tuple[str, str]] = field(default_factory=list)

    def count_new_turns(self, new_turns: Sequence[turns.NewTurn]) -> None:
        self.added += len(new_turns)
        self.opening += [(turn.speaker, turn.text[:100]) for turn in new_turns[: 2 - len(self.opening)]]
        self.undated += sum(turn.time_guessed for turn in new_turns)
        self.speakers.update(turn.speaker for turn in new_turns)
        if times := [*(turn.time for turn in new_turns), *filter(None, (self.start, self.end))]:
            self.start, self.end = min(times), max(times)


@dataclass(frozen=True, kw_only=True)
class ImportContext:
    """The state of one input within its transaction. `source` is the file's real path, or `PIPE`."""

    store: Store
    source: str
    format: str
    input_options: InputOptions
    now: datetime
    operation_id: int
    modified_ns: int | None = None
    directory: Path | None = None
    """The directory in which the file was found, or None if the file itself was an argument."""
    has_date_order: bool = False
    """True if `--date-order` was given."""
    counts: ImportCounts = field(default_factory=ImportCounts)

    def get_local_time(self, turn: ParsedTurn) -> datetime | None:
        """Return the time to store for `turn`, or None if it has none."""
        # Third-party exports use UTC regardless of the user's time zone, so the local zone better estimates the date.
        if turn.time and (not turn.time.tzinfo or (turn.time.tzinfo == UTC and self.format != "native")):
            return turn.time.astimezone()
        return turn.time
