"""Detect the preamble before the first message: a title, followed by header fields such as `Date: Friday`."""

from memcli.formats import markdown
from memcli.formats.source import Source
from memcli.formats.speakers import is_header

_MAX_TITLE_WORDS = 12
_MAX_TITLE_CHARACTERS = 100


def is_preamble(lines: list[str]) -> bool:
    """Return whether `lines` are only a title and header fields. Any other text is content and must be stored."""
    content_lines = _list_content_lines(lines)
    if not content_lines:
        return True
    first_line = content_lines[0]
    is_short = len(first_line.split()) <= _MAX_TITLE_WORDS and len(first_line) <= _MAX_TITLE_CHARACTERS
    is_title = markdown.parse_heading(first_line) or (
        is_short and first_line[-1] not in ".,!?:;。！？：" and first_line[0] not in "[>"
    )
    is_mail = any(line.casefold().startswith("from:") for line in content_lines)
    return bool(is_title) and not is_mail and all(map(is_header, content_lines[1:]))


def extract_preamble_title(lines: list[str], source: Source) -> str | None:
    """Return the title in the preamble `lines`, and count the other lines as skipped."""
    content_lines = _list_content_lines(lines)
    source.skipped.add_count("header line", "between the title and the first message", len(content_lines[1:]))
    return markdown.parse_heading(content_lines[0]) or content_lines[0] if content_lines else None


def _list_content_lines(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip() and not markdown.is_horizontal_rule(line)]
