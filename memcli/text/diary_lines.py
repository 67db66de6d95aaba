"""The line format of summaries and topics: `2025-03-14 · Ana: I moved to Ghent. [t41]`."""

import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

_LINE_PATTERN = r"(?:(\d{4}-\d\d-\d\d) · )?(.*) \[(t\d+(?:, t\d+)*)\]"


class DiaryLine(NamedTuple):
    """A statement and the ids of the turns that it cites. `day` is None in the summary of a single day."""

    day: date | None
    text: str
    turn_ids: tuple[int, ...]


def format_diary_lines(lines: Iterable[DiaryLine]) -> str:
    return "\n".join(
        (f"{day} · " if day else "")
        + f"{text.replace(' · ', ' ')} [{', '.join(f't{turn_id}' for turn_id in turn_ids)}]"
        for day, text, turn_ids in lines
    )


def parse_diary_lines(text: str) -> list[DiaryLine]:
    """Parse `text` as the output of `format_diary_lines`, skipping lines in any other format."""
    matches = filter(None, (re.fullmatch(_LINE_PATTERN, line) for line in text.split("\n")))
    return [
        DiaryLine(
            date.fromisoformat(day) if day else None, statement, tuple(int(id[1:]) for id in citations.split(", "))
        )
        for day, statement, citations in (match.groups() for match in matches)
    ]


MARKER_PREFIX = "<!-- Written by mem export"
