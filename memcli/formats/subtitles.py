"""WebVTT and SRT, as Zoom, Teams and subtitle editors write them. A speaker's consecutive cues make one turn."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.skips import SkipCounter
from memcli.formats.source import Source
from memcli.formats.speakers import is_name, split_label

_OFFSET = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"\s*{_OFFSET}\s*-->\s*{_OFFSET}")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(r"</?(?i:[bciuv]|font|lang|ruby|rt|span)(?:[.\s][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}")
_WORD_TIMING = re.compile(r"<\d[\d:.]+><c>")


def matches_format(source: Source) -> bool:
    """Return whether `source` starts with the WebVTT header or a timing line."""
    first_lines = [line for line in source.head.split("\n", 20)[:20] if line.strip()][:2]
    return source.head.lstrip()[:6].upper() == "WEBVTT" or any(map(_TIMING.match, first_lines))


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation. It is undated, because cue times are offsets from the start of the recording."""
    cues = _parse_cues(source.get_plain_text(), source.skipped)
    fragments = _attribute_by_voice_tag(cues) if _VOICE.search(source.get_plain_text()) else _attribute_by_label(cues)
    if _WORD_TIMING.search(source.head):
        # YouTube's automatic captions scroll: each cue repeats the line before.
        fragments = (fragment for fragment, _ in groupby(fragment for fragment in fragments if fragment[1]))
    turns = [
        ParsedTurn(" ".join(text for _, text in group), speaker)
        for speaker, group in groupby(
            (fragment for fragment in fragments if fragment[1]), key=lambda fragment: fragment[0]
        )
    ]
    yield ParsedConversation(turns, title=source.stem)


def _parse_cues(text: str, skip_counts: SkipCounter) -> list[list[str]]:
    """Return the text lines of each subtitle cue in `text`."""
    cues: list[list[str]] = []
    is_vtt = text.lstrip()[:6].upper() == "WEBVTT"
    for is_block, group in groupby(text.split("\n"), key=lambda line: bool(line.strip())):
        block = list(group)
        if not is_block or (is_vtt and re.match(r"(NOTE|STYLE|REGION)(\s|$)", block[0])):
            skip_counts.add_count("NOTE block", "not speech", block[0].startswith("NOTE"))
            continue
        for index, (line, next_line) in enumerate(zip(block, [*block[1:], ""], strict=True)):
            is_id = _TIMING.match(next_line) and (index == 0 or line.strip().isdigit())
            if _TIMING.match(line):
                cues.append([])
            elif cues and not is_id:
                cues[-1].append(line)
            elif not is_id and not (is_vtt and block[0].lstrip()[:6].upper() == "WEBVTT"):
                skip_counts.add_count("line", "above the first cue")
    return cues


def _attribute_by_voice_tag(cues: list[list[str]]) -> Iterator[tuple[str, str]]:
    speaker = "user"
    for line in (line for cue in cues for line in cue):
        for index, part in enumerate(_VOICE.split(line)):
            if index % 2:
                speaker = _strip_markup(part) or speaker
            else:
                yield speaker, _strip_markup(part)


def _attribute_by_label(cues: list[list[str]]) -> Iterator[tuple[str, str]]:
    lines = [(index == 0, _strip_markup(line)) for cue in cues for index, line in enumerate(cue)]
    labels = [split_label(re.sub(r"^(?:-|>>)\s*", "", line)) for _, line in lines]
    # A speaker label must start a cue. On a later line, a colon may be part of a sentence.
    label_counts = Counter(
        label[0]
        for (is_first_line, line), label in zip(lines, labels, strict=True)
        if label and (is_first_line or line[0] in "->")
    )
    speaker = "user"
    for (_, line), label in zip(lines, labels, strict=True):
        if label and (label_counts[label[0]] > 1 or (label_counts[label[0]] and is_name(label[0]))):
            speaker, line = label
        yield speaker, line.strip()


def _strip_markup(text: str) -> str:
    # Python refuses to parse an integer with thousands of digits, which is never a valid code point.
    return html.unescape(re.sub(r"&#(?=\d{20})", "&amp;#", _TAG.sub("", text))).strip()
