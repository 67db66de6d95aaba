"""Plain and Markdown transcripts: `Name: text`, `[time] Name: text`, `**User:** text` and `## User`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memcli.formats import markdown
from memcli.formats.comments import split_comments
from memcli.formats.front_matter import read_property_labels
from memcli.formats.labels import Labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.preamble import extract_preamble_title, is_preamble
from memcli.formats.source import Source
from memcli.formats.speakers import classify_role, is_name, map_labels_to_speakers, split_label
from memcli.formats.timestamps import (
    format_raw_timestamp,
    is_time_of_day,
    is_timestamp,
    parse_timestamp,
    parse_timestamps,
    report_invalid_timestamps,
)

_TIMESTAMP = re.compile(r"\[([^\[\]]{4,60})\]\s*")
_BOLD = re.compile(r"\*\*([^*:：]{1,60})(?:[:：]\*\*|\*\*[:：]|(\*\*\s*$))")


class _TurnHeader(NamedTuple):
    """A line that may start a turn."""

    line_index: int
    style: str
    label: str
    timestamp: str | None
    remainder: str


def matches_format(source: Source) -> bool:
    """Return whether `source` starts with a speaker label, after an optional title, and its labels form a dialogue."""
    lines = source.detection_document.lines
    headers = _find_turn_headers(lines)
    if not headers or not is_preamble(lines[: headers[0].line_index]):
        return False
    labels = [header.label.casefold() for header in headers]
    return (
        len(set(labels)) < len(labels)
        or {"user", "assistant"} <= set(map(classify_role, labels))
        # A log with one turn must be detected as the same format as after more turns are appended.
        or labels in (["user"], ["human"], ["system", "user"])
        or all(header.timestamp for header in headers)
    )


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation. Each turn extends from its speaker label to the next label."""
    document = source.document
    headers = _find_turn_headers(document.lines)
    if not headers:
        return
    leading_lines = document.lines[: headers[0].line_index]
    if is_preamble(leading_lines):
        title, turns = document.title or extract_preamble_title(leading_lines, source), []
    else:
        title, turns = document.title, [ParsedTurn("\n".join(leading_lines))]
    timestamps = [header.timestamp for header in headers]
    times = parse_timestamps(timestamps, source)
    report_invalid_timestamps(timestamps, times, source)
    # The transcript's date applies to its turns, but is not in their fingerprints, because a file can be renamed.
    default_time = None if any(times) else parse_timestamp(title) or document.find_date(source)[0]
    speakers = map_labels_to_speakers({header.label for header in headers})
    end_indexes = [header.line_index for header in headers[1:]] + [len(document.lines)]
    for header, end, time in zip(headers, end_indexes, times, strict=True):
        body = [header.remainder, *markdown.strip_trailing_rules(document.lines[header.line_index + 1 : end])]
        if speaker := speakers[header.label]:
            timestamp = format_raw_timestamp(header.timestamp) if time else None
            turns.append(ParsedTurn("\n".join(body), speaker, time or default_time, timestamp))
        else:
            source.skipped.add_count("message", "system prompt")
    document.report_unused_fields(source)
    conversation = ParsedConversation(turns, title=title or source.stem)
    is_private = any(read_property_labels(comment).private for comment in document.comments)
    labels = markdown.read_text_labels("\n".join(leading_lines)) | Labels(is_private)
    yield split_comments(labels.apply_to_conversation(conversation), document.comments)


def has_two_speakers(source: Source) -> bool:
    """Return whether the turns of `source` have more than one distinct speaker label."""
    return len({header.label for header in _find_turn_headers(source.detection_document.lines)}) > 1


def _find_turn_headers(lines: list[str]) -> list[_TurnHeader]:
    """Return the headers of the turns in `lines`. The first label sets the style, because replies contain markup."""
    code_line_indexes = markdown.find_fenced_lines(lines)
    candidates = [
        header
        for line_index, line in enumerate(lines)
        if line_index not in code_line_indexes and (header := _parse_turn_header(line_index, line))
    ]
    if not candidates:
        return []
    for style in dict.fromkeys(header.style for header in candidates):
        role_headers = [header for header in candidates if header.style == style and classify_role(header.label)]
        # A title such as "# Claude" may come first, and look like a label of another style.
        starts_with_role = role_headers and (
            role_headers[0] is candidates[0]
            or (style != candidates[0].style and is_preamble(lines[: role_headers[0].line_index]))
        )
        if starts_with_role and {"user", "assistant"} <= {classify_role(header.label) for header in role_headers}:
            return role_headers
    candidates = [header for header in candidates if header.style == candidates[0].style]
    counts = Counter(header.label for header in candidates if header.remainder.strip())
    timestamped_labels = {header.label for header in candidates if header.timestamp}

    def is_speaker(header: _TurnHeader) -> bool:
        if candidates[0].timestamp:
            return header.label in timestamped_labels
        label_count = counts[header.label]
        return bool(classify_role(header.label)) or label_count > 1 or (label_count == 1 and is_name(header.label))

    return [header for header in candidates if is_speaker(header)]


def _parse_turn_header(line_index: int, line: str) -> _TurnHeader | None:
    if title := markdown.parse_heading(line):
        # Exporters decorate role headings with emoji, bold and colons.
        word = re.fullmatch(r"\W*+(\w[\w ]*+)\W*+", title)
        label = word[1].strip() if word else ""
        return _TurnHeader(line_index, "heading", label, None, "") if classify_role(label) else None
    timestamp = None
    if match := _TIMESTAMP.match(line):
        timestamp, line = match[1], line[match.end() :]
        if not (is_time_of_day(timestamp) or is_timestamp(timestamp) or re.search(r"\d:\d\d", timestamp)):
            return None
    if match := _BOLD.match(line):
        label = match[1].strip()
        is_label = classify_role(label) if match[2] else split_label(f"{label}: ")
        return _TurnHeader(line_index, "bold", label, timestamp, line[match.end() :]) if is_label else None
    label_match = split_label(line)
    return _TurnHeader(line_index, "plain", label_match[0], timestamp, label_match[1]) if label_match else None
