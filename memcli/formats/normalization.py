"""Run a parser, and apply the rules that hold for the conversations of every format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from memcli.errors import FormatError
from memcli.formats import markdown, registry
from memcli.formats.labels import Labels
from memcli.formats.parsed import ExportRecord, ParsedConversation, ParsedItem, ParsedTurn
from memcli.formats.skips import SkipCounter
from memcli.formats.source import Source
from memcli.formats.text_source import rechunk_text
from memcli.text import limits
from memcli.text.inline_data import strip_inline_data

MARKDOWN_EXPORT_NOTICE = (
    "Skipped the file: `mem export --format markdown` wrote it, and it may contain private or erased turns. "
    "To add text that you wrote in it, move that text to another file."
)
_EXPORT_MARKER = re.compile(r"^[ \t]*+<!-- Written by mem export", re.MULTILINE)
# Release 0.1.0 wrote no marker to stdout.
_UNMARKED_EXPORT = re.compile(r"# \d{4}-\d\d-\d\d \w+\n\n## .*\n\n\*\*.*\*\* · \d\d:\d\d · t\d+\b")


def parse_source(source: Source, format_name: str) -> Iterator[ParsedItem]:
    """Yield the normalized items of `source`, parsed as `format_name`."""
    header_labels = Labels()
    if format_name in registry.TURN_BOUNDARIES:
        boundary = registry.TURN_BOUNDARIES[format_name]
        if source.has_oversized_turn(re.compile(boundary, re.MULTILINE) if boundary else None):
            raise _make_turn_limit_error()
        if _is_markdown_export(source):
            source.add_notice(MARKDOWN_EXPORT_NOTICE)
            return
        is_markdown = format_name in ("notes", "transcript", "prose")
        header_labels = markdown.read_header_labels(
            source.get_plain_text().lstrip() if is_markdown else source.head, source
        )
    for item in normalize_items(registry.load_parser(format_name).parse_items(source), source.skipped):
        if isinstance(item, ParsedConversation):
            item = (header_labels | Labels(source.is_private)).apply_to_conversation(item)
            if source.ambiguous_times:
                turns = [replace(turn, ambiguous_date=turn.time in source.ambiguous_times) for turn in item.turns]
                item = replace(item, turns=turns)
        yield item
    for notice in source.skipped.format_notices():
        source.add_notice(notice)


def normalize_items(items: Iterable[ParsedItem], skipped: SkipCounter) -> Iterator[ParsedItem]:
    """Trim the turns of `items`, and omit the turns and conversations that have no text."""
    for item in items:
        if isinstance(item, ExportRecord):
            yield item
        elif turns := list(_trim_turns(item.turns, skipped)):
            # A title may come from a file name, which need not be valid Unicode.
            title = " ".join(strip_inline_data(item.title or "")[0].encode(errors="replace").decode().split())
            yield replace(item, turns=_resolve_repeated_hour(turns), title=title or None)


def _is_markdown_export(source: Source) -> bool:
    if _UNMARKED_EXPORT.search(source.head):
        return True
    if not any(_EXPORT_MARKER.search(chunk) for chunk in rechunk_text(source.iterate_chunks(), "\n")):
        return False
    lines = source.get_plain_text().split("\n")
    code_line_indexes = markdown.find_fenced_lines(lines)
    return any(index not in code_line_indexes and _EXPORT_MARKER.match(line) for index, line in enumerate(lines))


def _trim_turns(turns: list[ParsedTurn], skip_counts: SkipCounter) -> Iterator[ParsedTurn]:
    for turn in turns:
        text, data_count = strip_inline_data(turn.text.strip())
        skip_counts.add_count("data URI", "an inline image or file is not text", data_count)
        speaker = " ".join(turn.speaker.split()) or "user"
        if len(text) > limits.MAX_TURN_CHARACTERS:
            raise _make_turn_limit_error()
        if not text:
            skip_counts.add_count("message", "no text (empty, or only an attachment or a tool call)")
        elif (text, speaker) == (turn.text, turn.speaker):
            yield turn
        else:
            yield replace(turn, text=text, speaker=speaker)


def _make_turn_limit_error() -> FormatError:
    return FormatError(f"One turn has too many characters: the limit is {limits.MAX_TURN_CHARACTERS:,}. Split it.")


def _resolve_repeated_hour(turns: list[ParsedTurn]) -> list[ParsedTurn]:
    """Set `fold=1` on the local times that, by their order, are in the second pass of an hour repeated by DST."""
    times = [(index, turn.time) for index, turn in enumerate(turns) if turn.time and not turn.time.tzinfo]
    if times and times[0][1] - times[-1][1] > timedelta(hours=1):  # The input is sorted newest first.
        times.reverse()
    previous: datetime | None = None
    for index, time in times:
        if previous and time.year > 1970 and (previous.fold or timedelta() < previous - time <= timedelta(hours=2)):
            second_pass = time.replace(fold=1)
            if time.timestamp() < previous.timestamp() <= second_pass.timestamp():
                time = second_pass
                turns[index] = replace(turns[index], time=time)
        previous = time
    return turns
