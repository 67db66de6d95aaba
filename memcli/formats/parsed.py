"""The records that parsers return. They do not depend on the journal."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

EXPORT_VERSION = 1


@dataclass(frozen=True, slots=True)
class ParsedTurn:
    """One message or entry of an input."""

    text: str
    speaker: str = "user"
    time: datetime | None = None
    """A naive value is local time."""
    written_time: str | None = None
    """The raw timestamp. Fingerprints use it, so they do not depend on the time zone or the date order."""
    ref: str | None = None
    """The format's own stable id for the message."""
    tags: tuple[str, ...] = ()
    private: bool = False
    details: dict[str, Any] | None = None
    """Structured data that came with the text, such as a calendar event."""
    forgotten: bool = False
    ambiguous_date: bool = False
    """True if the order of day and month in `time` was guessed without evidence or an option."""


@dataclass(frozen=True, slots=True)
class ParsedConversation:
    """The turns of one conversation, in source order."""

    turns: list[ParsedTurn]
    key: str | None = None
    """The source's own id, such as `chatgpt:<id>`. None unless it is globally unique."""
    title: str | None = None
    project: str | None = None
    notes: bool = False
    """True for entries that may be edited later, as opposed to messages."""
    private: bool = False
    """True if the file labels the whole conversation as private. `ParsedTurn.private` labels one turn."""


@dataclass(frozen=True, slots=True)
class ExportRecord:
    """One line of `mem export` after its header, not yet validated."""

    fields: dict[str, Any]


ParsedItem = ParsedConversation | ExportRecord


@dataclass(frozen=True, slots=True)
class ParseOptions:
    """Options that override detection: `--format`, `--encoding` and `--date-order` (`dmy` or `mdy`)."""

    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    default_date_order: str | None = None
    """The order to use if `date_order` is None and the input has no evidence of its own."""
    user_names: tuple[str, ...] = ()
    """The speakers who are the user, from `--me` and the setting `me`."""


@dataclass(frozen=True, slots=True)
class ParseResult:
    """The detected format and the items of an input. Its stream must stay open until `items` is exhausted."""

    format: str
    items: Iterator[ParsedItem]
    """Lazy, and may raise `FormatError` midway. Turns are trimmed, and neither they nor conversations are empty."""
    notices: list[str] = field(default_factory=list)
    """Notices of assumptions and skipped parts. Complete once `items` is exhausted."""


class SkippedPath(NamedTuple):
    """A skipped file or directory, and the reason."""

    path: Path
    reason: str
