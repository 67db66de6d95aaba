"""The public dataclasses: memories, the filter that selects them, and the results of `Journal` methods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, BinaryIO


def to_json(value: Any) -> Any:
    """Convert a record, or a collection of records, to the plain data that `--json` prints."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


@dataclass(frozen=True, kw_only=True)
class Memory:
    """The fields of every memory. `time` has the speaker's UTC offset."""

    id: str
    kind: str
    text: str
    time: datetime
    forgotten: bool = False
    private: bool = False
    pinned: bool = False


@dataclass(frozen=True, kw_only=True)
class Turn(Memory):
    """One message or note, verbatim. `reference` marks someone else's text, such as an article."""

    conversation: str
    speaker: str
    ref: str | None = None
    tags: tuple[str, ...] = ()
    source: str
    time_guessed: bool = False
    reference: bool = False


@dataclass(frozen=True, kw_only=True)
class Derived(Memory):
    """A memory that a pass produced. `sources` are the ids of its source turns."""

    sources: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Segment(Derived):
    """Consecutive turns on one subject, with the people, places and dates that they mention."""

    title: str = ""
    compressed: str | None = None
    people: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Topic(Derived):
    """A cluster of segments on one subject. `text` is its summary."""

    title: str = ""
    segments: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Summary(Derived):
    """The summary of a conversation or a period."""

    period: str = ""


@dataclass(frozen=True, kw_only=True)
class Insight(Derived):
    """A theme, trend or lesson that is derived from several memories."""


@dataclass(frozen=True, kw_only=True)
class Fact(Derived):
    """Something that is or was true of a person. `status` is `current`, `superseded` or `merged`."""

    subject: str
    relation: str
    object: str
    status: str
    valid_from: str | None = None
    valid_to: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan(Derived):
    """An event or deadline. `start` is an ISO date or time, and `status` is `planned`, `done` or `cancelled`.

    A `vague` plan has no day yet: it is some time from `start` to `end`. `repeat` is an iCalendar rule.
    """

    start: str
    importance: float
    status: str
    end: str | None = None
    repeat: str | None = None
    deadline: bool = False
    vague: bool = False
    speaker: str = "user"


def format_plan_start(plan: Plan) -> str:
    """Return the plan's start date, with its time in the local zone if it has one."""
    if "T" not in plan.start:
        return plan.start
    return f"{datetime.fromisoformat(plan.start).astimezone():%Y-%m-%d %H:%M}"


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """A conversation's key, source, time range and first words."""

    conversation: str
    title: str | None
    source: str
    format: str
    project: str | None
    speakers: tuple[str, ...]
    turns: int
    start: datetime
    end: datetime
    opening: str


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Selects turns, and the memories that cite them. Dates may be words ("last March"); `until` is inclusive.

    A turn must have one of `speakers`, all of `tags` and none of `not_tags`. `source` is a format's name or a part of
    a path. With `private=False`, nothing private is selected: use that for whatever is bound for a model.
    """

    since: datetime | str | None = None
    until: datetime | str | None = None
    on: str | None = None
    speakers: tuple[str, ...] = ()
    conversation: str | None = None
    tags: tuple[str, ...] = ()
    not_tags: tuple[str, ...] = ()
    source: str | None = None
    project: str | None = None
    private: bool = True

    @property
    def is_filtered(self) -> bool:
        """Whether it selects by anything but privacy."""
        return self != Filter(private=self.private)


DERIVED_KINDS: dict[str, type[Derived]] = {
    "segment": Segment,
    "topic": Topic,
    "summary": Summary,
    "insight": Insight,
    "fact": Fact,
    "plan": Plan,
}
KINDS = ("turn", *DERIVED_KINDS)


@dataclass(frozen=True, kw_only=True)
class Reply:
    """The result of sending one chat message.

    `message` and `id` are the ids of the message and the reply, if they were stored. `cited` are the memories that the
    reply cites, and `recalled` the ids of those retrieved for the message. `changes` describes what the model's tools
    changed. With no model, `text` is empty.
    """

    text: str = ""
    message: str | None = None
    id: str | None = None
    cited: tuple[Memory, ...] = ()
    recalled: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    complete: bool = True


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`cited` are the memories that the text cites, and `recalled` the ids of all that were found.

    `known` is false when the journal does not say. `invented` lists ids that the model cited without having seen
    them, which are left out of the text. With no `model`, the text is the evidence itself.
    """

    text: str
    known: bool
    model: str | None
    cited: tuple[Memory, ...] = ()
    recalled: tuple[str, ...] = ()
    invented: tuple[str, ...] = ()


Source = str | Path | bytes | BinaryIO | Sequence[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class InputReport:
    """The result of importing one file or pipe. `speakers`, `start`, `end` and `opening` describe its new turns."""

    source: str
    format: str
    added: int
    skipped: int
    revised: int
    speakers: tuple[str, ...]
    start: datetime | None
    end: datetime | None
    opening: list[tuple[str, str]]


@dataclass(kw_only=True)
class AddReport:
    """The result of `add`. `added`, `skipped`, `revised` and `undated` count turns.

    `errors` has a line for each rejected input, and `ignored` one for each file that was skipped in a directory.
    `edits` counts those that came from another journal or from this import's flags. `passwords` counts the turns that
    were made private because they state a password.
    """

    added: int = 0
    skipped: int = 0
    conversations: int = 0
    errors: list[str] = field(default_factory=list)
    operation: str | None = None
    revised: int = 0
    undated: int = 0
    secrets: int = 0
    edits: int = 0
    passwords: int = 0
    ignored: list[str] = field(default_factory=list)
    inputs: list[InputReport] = field(default_factory=list)


@dataclass
class DiaryReport:
    """The numbers of pages that are now current, and that were deleted because none of their turns remains."""

    written_count: int = 0
    removed_count: int = 0


@dataclass(frozen=True)
class Change:
    """One entry of a memory's history."""

    time: datetime
    field: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Link:
    """Another memory and its relation to this one, such as `replaced by`."""

    relation: str
    memory: Memory


@dataclass(frozen=True, kw_only=True)
class Shown:
    """A memory with its retention, history and related memories.

    A turn has its neighbours in `surroundings`, and the memories `derived` from it. Any other memory has its source
    turns in `evidence`, and a topic has its segments in `timeline`.
    """

    memory: Memory
    retention: float
    history: list[Change]
    surroundings: list[Turn]
    derived: list[Derived]
    evidence: list[Turn]
    timeline: list[Derived]
    links: list[Link]

    def to_json(self) -> dict[str, Any]:
        field_values = {field.name: to_json(getattr(self, field.name)) for field in fields(self)}
        return {**field_values.pop("memory"), **field_values}


@dataclass(frozen=True)
class Feedback:
    """The memories that feedback applied to, and whether it also adjusted the ranking's weights."""

    memories: list[Memory]
    useful: bool
    learned: bool


@dataclass(frozen=True)
class Erasure:
    """The result of `erase`: `turns` are deleted permanently, and the `derived` memories are rebuilt without them.

    `replies` are the ids of the stored replies that depend on these. They stay, hidden, and may repeat erased text.
    `remains` says that the text may also be in metadata, corrections, backups or what an undone import left.
    `matches` has an excerpt for each matched turn, and `partial_matches` one for each turn that stays because it has
    the text only inside a longer word. `metadata` counts the redacted values of each kind, and `made_private` lists
    the turns that their removal would otherwise expose. `paths` are the registered paths whose names were redacted.
    `backups` are those that have turns which the journal lacks: they are kept, and the erasure is applied in them.
    """

    turns: list[Turn]
    derived: list[Derived]
    replies: list[str]
    remains: bool
    matches: dict[str, str] = field(default_factory=dict)
    partial_matches: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, int] = field(default_factory=dict)
    made_private: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    """The result of one check. `problem` is None if it passed, and `repaired` means that it is now fixed."""

    check: str
    problem: str | None
    repaired: bool = False


@dataclass(frozen=True)
class Day:
    """The facts about a person that were stated or restated on one day."""

    day: date
    facts: list[Fact]


@dataclass(frozen=True)
class Profile:
    """A person's current facts by section, most important first, and the days on which they were stated."""

    name: str
    sections: dict[str, list[Fact]]
    days: list[Day]

    def format_lines(self) -> list[tuple[str, str]]:
        """Return each fact's text and id for a prompt. Sections are interleaved, so any prefix covers all."""
        ranked_facts = [(rank, fact) for item in self.sections.values() for rank, fact in enumerate(item)]
        return [(_format_dated_fact(fact), fact.id) for _, fact in sorted(ranked_facts, key=lambda pair: pair[0] // 3)]


def _format_dated_fact(fact: Fact) -> str:
    is_transient = fact.relation in ("did", "feels", "is busy with", "is aged")
    return f"{fact.text} ({fact.valid_from})" if is_transient and fact.valid_from else fact.text


@dataclass(frozen=True, kw_only=True)
class Reindexed:
    """The current and the previous embedding model, and the number of turns that this run embedded."""

    embedding: str
    previous: str
    embedded: int


@dataclass(frozen=True, kw_only=True)
class Status:
    """The journal's counts and pending work.

    `activity` counts the turns in each of the 26 weeks up to the last turn. `pending` counts the turns to `embed` and
    each pass's pending units. `learned` is what citations and feedback have added to the ranker's weights.
    """

    path: str
    bytes: int
    turns: int
    conversations: int
    private: int
    forgotten: int
    pinned: int
    memories: dict[str, int]
    first: datetime | None
    last: datetime | None
    activity: list[int]
    embedding: str
    pending: dict[str, int]
    awaiting_erasure: list[str]
    learned: dict[str, float]
    advice: str | None


@dataclass
class Usage:
    """The requests sent to a model so far. In a dry run, those that would be sent."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    junk: int = 0
    """The number of replies that could not be parsed or failed validation."""
    skipped: int = 0
    """Requests not sent because `max_calls` was reached, the window was too small, or the model was paused."""
    last_junk: str = ""
    """Why the last invalid reply was rejected."""


@dataclass
class PassResult:
    """The number of units that one pass processed, and its changed memories by kind."""

    name: str
    units: int = 0
    added: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.changed or self.removed)


@dataclass(frozen=True, kw_only=True)
class PassReport:
    """The results of passes, or of a dry run. `operation` is the id for `undo`, or None if nothing changed."""

    passes: list[PassResult]
    embedded: int = 0
    model: str | None = None
    usage: Usage | None = None
    dry_run: bool = False
    operation: str | None = None


@dataclass(frozen=True, kw_only=True)
class AgendaPlan(Plan):
    """A plan on the agenda. If it repeats, `start` and `end` are those of one occurrence.

    `clashes` are the ids of plans at the same time.
    """

    overdue: bool = False
    clashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Context:
    """Text to insert into a prompt, and the ids of its memories in order of appearance."""

    text: str = ""
    memories: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A memory that matches a query. `score` ranges from 0 to 1, and `outdated` means that it was superseded.

    `turn` is a derived memory's best source, and `question` is the turn that a short turn answers. `focus` is the
    passage most similar to the query, and `terms` are the query's. `features` and `parts` are as in `ScoredTurn`.
    """

    memory: Memory
    score: float
    outdated: bool = False
    turn: Turn | None = None
    question: Turn | None = None
    focus: str = ""
    terms: tuple[str, ...] = ()
    features: dict[str, float] = field(default_factory=dict, repr=False)
    parts: dict[str, float] = field(default_factory=dict, repr=False)

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self.memory), score=round(self.score, 4), outdated=self.outdated)


@dataclass(frozen=True)
class Operation:
    """A logged command. `summary` contains counts and ids, never a memory's text."""

    id: str
    kind: str
    command: str
    time: datetime
    summary: str
    undoable: bool
    undone: bool


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """The result of `learn_segmenting`. Both scores are measured on held-out dialogues.

    `guidelines` are those that the model proposed, and `after` is None if it proposed no valid ones.
    """

    dialogues: int
    before: float | None
    after: float | None
    guidelines: str
    kept: bool
    usage: Usage


NO_MODEL = "none"
