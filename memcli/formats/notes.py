"""Dated Markdown notes. The date is in a heading, else in the front matter, else in the file's name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memcli.formats import markdown, transcript
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.timestamps import CLOCK, DATE, MONTH, WEEKDAY, format_raw_timestamp, is_timestamp, parse_timestamps

_DAY = r"\d{1,2}(?i:st|nd|rd|th|\.)?"
_DATE_HEADING = re.compile(
    rf"[\[*]{{0,2}}(?:{WEEKDAY},?\s(?:[-–]\s)?)?"
    rf"(?P<timestamp>(?:{DATE}|{MONTH}\.?\s{_DAY},?\s\d{{4}}|{_DAY}[\s-]{MONTH}\.?,?[\s-]\d{{4}})(?:,?[\sT]{CLOCK})?)(?![\d:])"
    rf"[\]*]{{0,2}}(?:[\s,\-–—]{{0,3}}[(（]?{WEEKDAY}[)）]?(?![^\s,:]))?[\s,:\-–—|]*(?P<rest>.*)"
)


class _DateHeading(NamedTuple):
    line_index: int
    timestamp: str
    remainder: str


def matches_format(source: Source) -> bool:
    """Return whether `source` has a date and is not a dated transcript."""
    document = source.detection_document
    headings = _find_date_headings(document.lines)
    if not headings and not document.find_date(source)[0]:
        return False
    # "Mood: good" under each day's heading looks like a speaker, but leading date headings take precedence.
    if len(headings) > 1 and not _has_body_text(document.lines[: headings[0].line_index]):
        return True
    return not (transcript.matches_format(source) and transcript.has_two_speakers(source))


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation with a turn per date heading, or with a single turn if there is none."""
    document = source.document
    headings = _find_date_headings(document.lines)
    title, turns = document.title, []
    leading_lines = document.lines[: headings[0].line_index] if headings else document.lines
    if not headings or _has_body_text(leading_lines):
        time, timestamp = document.find_date(source)
        turns.append(ParsedTurn("\n".join(leading_lines), "user", time, timestamp))
    else:
        title = title or markdown.parse_heading("".join(leading_lines).strip())
    end_indexes = [date_heading.line_index for date_heading in headings[1:]] + [len(document.lines)]
    for date_heading, end, time in zip(
        headings,
        end_indexes,
        parse_timestamps([date_heading.timestamp for date_heading in headings], source),
        strict=False,
    ):
        text = "\n".join(
            [date_heading.remainder, *markdown.strip_trailing_rules(document.lines[date_heading.line_index + 1 : end])]
        )
        turns.append(ParsedTurn(text, "user", time, format_raw_timestamp(date_heading.timestamp)))
    document.report_unused_fields(source)
    conversation = ParsedConversation(turns, title=title or source.stem, notes=True)
    # Labels above the first date heading apply to every entry.
    leading_text = "\n".join(leading_lines)
    labels = markdown.read_text_labels(leading_text) | markdown.read_comment_tags(leading_text, document.comments)
    conversation = labels.apply_to_conversation(conversation)
    yield markdown.apply_labels_and_comments(conversation, document.comments)


def _find_date_headings(lines: list[str]) -> list[_DateHeading]:
    code_line_indexes, headings = markdown.find_fenced_lines(lines), []
    for line_index, line in enumerate(lines):
        match = _DATE_HEADING.fullmatch(markdown.parse_heading(line) or "") if line.startswith("#") else None
        # Without a four-digit year, "1.2.10" is a version or a section's number.
        if (
            match
            and line_index not in code_line_indexes
            and re.search(r"\d{4}|\d/\d+/\d", match["timestamp"])
            and is_timestamp(match["timestamp"])
        ):
            headings.append(_DateHeading(line_index, match["timestamp"], match["rest"]))
    return headings


def _has_body_text(lines: list[str]) -> bool:
    """Return whether `lines` contain more than a single heading."""
    nonblank_lines = [line for line in lines if line.strip()]
    return len(nonblank_lines) > 1 or (len(nonblank_lines) == 1 and not markdown.parse_heading(nonblank_lines[0]))
