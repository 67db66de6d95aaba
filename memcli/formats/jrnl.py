"""Parse jrnl's text format, in which each entry starts with `[2025-03-14 09:05] `."""

import re
from collections import Counter
from collections.abc import Iterator

from memcli.formats.markdown import apply_labels_and_comments, read_text_labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.preamble import extract_preamble_title, is_preamble
from memcli.formats.source import Source
from memcli.formats.speakers import is_name, split_label
from memcli.formats.timestamps import format_raw_timestamp, is_timestamp, parse_timestamps, report_invalid_timestamps
from memcli.text.comments import mask_comments
from memcli.text.tags import find_inline_tags

_ENTRY_HEADER = re.compile(r"\[([^\[\]]{0,40}\d[:.]\d\d[^\[\]]{0,20})\](?: |$)")
# A long chat log has occasional lines without a speaker, such as "Ann joined".
_MIN_CHAT_LABEL_RATIO = 0.9


def matches_format(source: Source) -> bool:
    """Return whether `source` starts with a timestamp, and its timestamps are not followed by speaker labels."""
    lines = source.head.split("\n")
    headers = _find_entry_headers(lines)
    if not headers or not is_preamble(lines[: headers[0][0]]):
        return False
    label_matches = (split_label(remainder.replace("**", "")) for _, _, remainder in headers)
    labels = Counter(label_match[0] for label_match in label_matches if label_match)
    speaker_line_count = sum(count for label, count in labels.items() if count > 1 or is_name(label))
    return speaker_line_count < _MIN_CHAT_LABEL_RATIO * len(headers)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation with a turn for each entry."""
    comments: list[str] = []
    lines = mask_comments(source.get_plain_text(), source.name, comments).split("\n")
    headers = _find_entry_headers(lines)
    if not headers:
        return
    end_indexes = [index for index, _, _ in headers[1:]] + [len(lines)]
    timestamps = [timestamp for _, timestamp, _ in headers]
    texts = [
        "\n".join([remainder.rstrip().removesuffix(" *"), *lines[index + 1 : end]])
        for (index, _, remainder), end in zip(headers, end_indexes, strict=True)
    ]
    leading_lines = lines[: headers[0][0]]
    if is_preamble(leading_lines):
        conversation = build_conversation(timestamps, texts, source, extract_preamble_title(leading_lines, source))
    else:
        conversation = build_conversation(["", *timestamps], ["\n".join(leading_lines), *texts], source)
    yield apply_labels_and_comments(
        read_text_labels("\n".join(leading_lines)).apply_to_conversation(conversation), comments
    )


def build_conversation(
    timestamps: list[str], texts: list[str], source: Source, title: str | None = None
) -> ParsedConversation:
    """Build a conversation from `timestamps` and `texts`. Inline `@tags` stay in the text and become tags."""
    times = parse_timestamps(timestamps, source)
    report_invalid_timestamps(timestamps, times, source)
    turns = [
        ParsedTurn(
            text,
            "user",
            time,
            format_raw_timestamp(timestamp) if time else None,
            tags=tuple(find_inline_tags(text, "@")),
        )
        for timestamp, text, time in zip(timestamps, texts, times, strict=True)
    ]
    return ParsedConversation(turns, title=title or source.stem, notes=True)


def _find_entry_headers(lines: list[str]) -> list[tuple[int, str, str]]:
    """Return the index, the timestamp and the remaining text of each line that starts an entry."""
    matches = ((index, _ENTRY_HEADER.match(line)) for index, line in enumerate(lines))
    return [
        (index, match[1], lines[index][match.end() :]) for index, match in matches if match and is_timestamp(match[1])
    ]
