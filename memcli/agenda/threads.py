"""A plan as the run of mentions that made and changed it."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from memcli.agenda.mention import Mention
from memcli.agenda.subjects import Subject, subject_of
from memcli.agenda.timing import build_time_fields, compute_expiry_timestamp
from memcli.store.edits import to_microseconds
from memcli.store.memory_writes import NewMemory
from memcli.text.dates.schedule import Schedule, reschedule

# How long after its last mention a plan can be spoken of again. It bounds the work that one mention causes.
REACH = timedelta(days=400)


@dataclass
class Thread:
    """A plan's state after the mentions so far."""

    title: str
    when: Schedule
    deadline: bool
    importance: float
    status: str = "planned"
    mentions: list[Mention] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    changed: dict[str, datetime] = field(default_factory=dict)
    ends: int = 0
    by_hand: list[tuple[int, Schedule]] = field(
        default_factory=list
    )  # The user's moves, with their times in microseconds.
    as_said: Schedule = field(
        default_factory=Schedule
    )  # `when` after the last mention. The store lays later edits over it.
    ends_as_said: int = 0
    usual: Schedule | None = None  # The time of day of the repeating plan that this is a moved occurrence of.

    @classmethod
    def starting_with(cls, mention: Mention, usual: Schedule | None = None) -> Thread:
        when = mention.when or Schedule()
        if usual and not when.clock:
            when = replace(when, clock=usual.clock, minutes=usual.minutes)
        thread = cls(mention.title, when, mention.deadline, mention.importance, usual=usual)
        thread.status = (mention.event or {}).get("status", "planned")
        thread._record(mention)
        return thread

    @property
    def subject(self) -> Subject:
        return subject_of(self.title)

    def catch_up(self, at: datetime) -> None:
        """Take in the moves that the user had made by hand by this time, as that is what they speak of."""
        while self.by_hand and self.by_hand[0][0] < to_microseconds(at):
            self.when = self.by_hand.pop(0)[1]
            self.ends = max(self.ends, compute_expiry_timestamp(self.when))

    def is_open(self, at: datetime) -> bool:
        """Whether something said at this time can still be about it."""
        return at.timestamp() <= self.ends and at - self.mentions[-1].said <= REACH

    def splits(self, mention: Mention) -> bool:
        """Whether a mention moves one occurrence of this repeating plan."""
        return bool(self.when.repeat and mention.once and mention.when and mention.when.day and not mention.when.repeat)

    def apply(self, mention: Mention) -> None:
        self.catch_up(mention.said)
        when, status = self.when, self.status
        if mention.action in ("cancel", "done"):
            self._end(mention)
        else:
            self._reschedule(mention)
        if self.when != when:
            self.changed["when"] = mention.said
        if self.status != status or mention.action == "move":
            self.changed["status"] = mention.said
        self.importance = max(self.importance, mention.importance)
        self.deadline = self.deadline or mention.deadline
        self._record(mention)

    def _end(self, mention: Mention) -> None:
        if self.when.repeat and (mention.old or mention.action == "done"):
            self._skip(mention.old or Schedule(mention.said.date()), mention)
        else:
            self.status = "done" if mention.action == "done" else "cancelled"

    def _skip(self, which: Schedule, mention: Mention) -> None:
        """Leave out the occurrences of a repeating plan in a period, or the next one."""
        first = which.day or mention.said.date()
        within = self.when.list_occurrences(first, which.last or first)
        self.when = self.when.skip_occurrences(
            within or self.when.list_occurrences(first, first + timedelta(days=7), 1)
        )

    def _reschedule(self, mention: Mention) -> None:
        new = mention.when or Schedule()
        if mention.event:
            self.importance = mention.importance
            self.title, self.when, self.status = mention.title, new, mention.event.get("status", "planned")
            return
        if self.when.repeat and not new.repeat and (mention.action != "move" or mention.once):
            if new.day and self.splits(mention):
                monday = new.day - timedelta(days=new.day.weekday())
                self._skip(mention.old or Schedule(monday), mention)
            return
        if mention.action != "move" and new.vague and self.status == "planned" and not mention.restated:
            return  # "Next week" adds nothing to a day that is known.
        if new.vague and mention.action == "move" and mention.restated and self.when.day and new.last:
            # "Same time next week"
            new = Schedule(new.last - timedelta(days=(new.last.weekday() - self.when.day.weekday()) % 7))
        elif mention.action != "move" and self.when.day != new.day and not (self.when.vague or mention.restated):
            new = replace(new, cycle="")
        self.when, self.status = (
            reschedule(self.when, new, mention.said.date(), mention.direction, mention.shift),
            "planned",
        )

    def _record(self, mention: Mention) -> None:
        if not self.mentions or mention.said in self.changed.values():
            self.history.append({"time": mention.said.isoformat(), "when": self.when.to_data(), "status": self.status})
        self.mentions.append(mention)
        self.ends = max(self.ends, compute_expiry_timestamp(self.when), int(mention.said.timestamp()))
        self.as_said, self.ends_as_said = self.when, self.ends

    def draft(self) -> NewMemory:
        root = self.mentions[0]
        uids = (mention.event["uid"] for mention in self.mentions if mention.event)
        # An edit by hand gives way to what is said later.
        overruled = {name: to_microseconds(at) for name, at in self.changed.items()}
        overruled |= {name: overruled["when"] for name in build_time_fields(self.when) if "when" in overruled}
        timing = build_time_fields(self.as_said)
        del timing["ends"]
        data = timing | {
            "deadline": self.deadline,
            "history": self.history,
            "mentions": [mention.key for mention in self.mentions],
            "speaker": root.people[-1],
            "calendar_uid": next(filter(None, uids), None),
            "overrules": overruled,
            "usual": self.usual and self.usual.to_data(),
        }
        return NewMemory(
            kind="plan",
            text=self.title,
            slot=str(root.slot),
            status=self.status,
            importance=self.importance,
            sources=[source for mention in self.mentions for source in mention.sources],
            ends=self.ends_as_said,
            data=data,
        )
