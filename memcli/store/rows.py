"""Row types for stored turns and derived memories, including the fields that public records omit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from typing import Any, NamedTuple

from memcli.records import DERIVED_KINDS, Derived, Turn
from memcli.text.digests import compute_int_digest

TURN_INDEX_BITS = 10
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@cache
def _get_timezone(utc_offset: int) -> timezone:
    return timezone(timedelta(seconds=utc_offset))


def decode_timestamp(timestamp: float, utc_offset: int = 0) -> datetime:
    """Convert the Unix `timestamp` to a datetime whose time zone is `utc_offset` seconds from UTC."""
    return (_EPOCH + timedelta(seconds=timestamp + utc_offset)).replace(tzinfo=_get_timezone(utc_offset))


def encode_timestamp(time: datetime) -> tuple[int, int]:
    """Return the Unix timestamp and the UTC offset of `time`, in seconds. A naive `time` is local time."""
    time = time if time.tzinfo else time.astimezone()
    return (time - _EPOCH) // timedelta(seconds=1), int((time.utcoffset() or timedelta()).total_seconds())


def compute_conversation_uid(key: str) -> int:
    """Return a conversation's portable id. A key that `erase` has redacted contains it."""
    if (match := re.fullmatch(r"erased:([0-7]?[0-9a-f]{1,15})", key)) is not None:
        return int(match[1], 16)
    return compute_int_digest("conversation", key)


def get_address_range(session_id: int) -> tuple[int, int]:
    """Return the first and last turn address of the session `session_id`, inclusive."""
    return session_id << TURN_INDEX_BITS, ((session_id + 1) << TURN_INDEX_BITS) - 1


class TurnRow(NamedTuple):
    """A stored turn. `row_id` is its short id without the `t` prefix, and `conversation` is the conversation key."""

    row_id: int
    uid: str
    address: int
    conversation_id: int
    conversation: str
    speaker: str
    text: str
    time: datetime
    time_guessed: bool
    private: bool
    forgotten: bool
    pinned: bool
    reference: bool
    ref: str | None
    source: str
    tags: tuple[str, ...]
    details: dict[str, Any] | None
    inherited_private: bool = False
    inherited_forgotten: bool = False

    @property
    def id(self) -> str:
        return f"t{self.row_id}"

    @property
    def session_id(self) -> int:
        return self.address >> TURN_INDEX_BITS

    def to_record(self) -> Turn:
        names = (field.name for field in fields(Turn) if field.name != "kind")
        return Turn(kind="turn", **{name: getattr(self, name) for name in names})


@dataclass(frozen=True, slots=True)
class MemoryRow:
    """A derived memory with the user's edits applied. `sources` are turn ids, in the producer's order."""

    id: str
    uid: str
    kind: str
    producer: str
    unit: str
    text: str
    time: datetime
    private: bool
    forgotten: bool
    pinned: bool
    status: str | None
    importance: float | None
    lookup: str | None
    starts: int | None
    ends: int | None
    data: dict[str, Any]
    sources: tuple[int, ...]

    def to_record(self) -> Derived:
        """Return the public record. Each field is read from the column of the same name, or else from `data`."""
        record_type = DERIVED_KINDS[self.kind]
        values = {}
        for name in (field.name for field in fields(record_type)):
            if hasattr(self, name):
                values[name] = getattr(self, name)
            elif name in self.data:
                values[name] = tuple(self.data[name]) if isinstance(self.data[name], list) else self.data[name]
        values["sources"] = tuple(f"t{turn_id}" for turn_id in self.sources)
        return record_type(**values)


Row = TurnRow | MemoryRow


def collect_turn_ids(rows: Iterable[Row]) -> set[int]:
    """Return the ids of the turns in `rows` and of the source turns of the memories in `rows`."""
    return {turn_id for row in rows for turn_id in (row.sources if isinstance(row, MemoryRow) else [row.row_id])}
