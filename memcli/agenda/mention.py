"""What one turn said of one plan."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

from memcli.store.memory_writes import NewMemory, compute_memory_uid
from memcli.store.rows import MemoryRow, TurnRow
from memcli.text.dates.schedule import Schedule
from memcli.text.digests import compute_int_digest

# "time" gives the time of something that was spoken of just before: "it's at 3".
Action = Literal["plan", "time", "move", "cancel", "done"]


@dataclass(frozen=True, kw_only=True)
class Mention:
    """A plan that was made, or a change to one.

    `title` is "" if the plan was only pointed at, and `context` has the words around that may tell which it is.
    `old` is when the plan was said to be before the change. `firm` says that it is a plan in its own right, should it
    match no earlier one.
    """

    action: Action
    title: str = ""
    context: str = ""
    when: Schedule | None = None
    old: Schedule | None = None
    shift: tuple[float, str] | None = None
    direction: int = 0
    firm: bool = False
    borrowed: bool = False  # The title is that of an earlier clause, which "it" seems to point at.
    impersonal: bool = False  # "It's off", as opposed to "I cancelled it", which fits subscriptions and orders too.
    verb: str = ""  # How it was done, if that finishes only some plans: "booked" finishes "book flights".
    in_passing: bool = False  # Said amid much else, so that it must name its plan plainly.
    implied: bool = False  # No word says that anything changed, so it must share a word with its plan.
    once: bool = False  # Of a repeating plan, only one occurrence moves.
    restated: bool = False  # "The exam is on the 12th" corrects an exam on the 10th; "an exam on the 12th" does not.
    deadline: bool = False
    importance: float = 0.0
    people: tuple[str, ...] = ()  # Whoever proposed it, and last its speaker.
    bystander: bool = False  # Not the user, so they can change only the plans of their own conversation.
    event: dict[str, Any] | None = None  # The `uid` and `status` of a calendar's event, or of one added by hand.
    sources: tuple[int, ...] = ()

    # Set when it is stored.
    key: str = ""
    said: datetime = datetime.min
    conversation: int = 0
    place: int = 0
    slot: int = 0
    forgotten: bool = False
    known: bool = False  # Whether the journal knew who the user is. Until it does, each speaker has their own plans.

    @property
    def order(self) -> tuple[datetime, bool, int, int, int]:
        """The order in which things were said, which is the same whatever the order of import."""
        return self.said, bool(self.event and self.event["uid"]), self.conversation, self.place, self.slot

    def draft(self, turn: TurnRow, slot: int, *, known: bool) -> NewMemory:
        key = f"{int(turn.time.timestamp())}:{compute_memory_uid('plan', turn.uid, str(slot))}"
        stored = ("title", "sources", "key", "said", "forgotten")
        data = {
            each.name: value for each in fields(self) if each.name not in stored and (value := getattr(self, each.name))
        }
        data |= {name: when.to_data() for name in ("when", "old") if (when := getattr(self, name))}
        data |= {
            "conversation": compute_int_digest(turn.conversation),
            "place": turn.address,
            "slot": slot,
            "hidden": turn.forgotten,
            "known": known,
        }
        return NewMemory(
            kind="mention", text=self.title, sources=[turn.row_id, *self.sources], slot=str(slot), data=data,
            lookup=key, dependents=[("agenda", key)],
        )  # fmt: skip

    @classmethod
    def of(cls, row: MemoryRow) -> Mention:
        data: dict[str, Any] = dict(row.data)
        data |= {name: Schedule.from_data(data[name]) for name in ("when", "old") if name in data}
        data.pop("model", None)
        data["forgotten"] = data.pop("hidden")
        return cls(**data, title=row.text, sources=row.sources, key=row.lookup or "", said=row.time)


def plan_uid(key: str) -> str:
    """The portable id of the plan that the mention with this key begins, if it begins one."""
    return key.partition(":")[2]


def said_at(key: str) -> int:
    """The second at which the mention with this key was said."""
    return int(key.partition(":")[0])
