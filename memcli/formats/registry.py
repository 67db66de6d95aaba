"""The registry of formats, and format detection."""

import json
import re
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from memcli.errors import FormatError
from memcli.formats.parsed import ParsedItem

if TYPE_CHECKING:
    from memcli.formats.source import Source

# Each maps a name for `--format` to its module. They are tried in this order, the most specific first.
_JSON_FORMATS = {
    "native": "native",
    "chatgpt": "chatgpt",
    "claude": "claude",
    "claude-code": "claude_code",
    "codex": "codex",
    "llm": "llm_logs",
    "telegram": "telegram",
    "slack": "slack",
    "jrnl-json": "jrnl_json",
    "sharegpt": "sharegpt",
    "messages": "messages",
}
_TEXT_FORMATS = {
    "ics": "ics",
    "subtitles": "subtitles",
    "whatsapp": "whatsapp",
    "csv": "table",
    "jrnl": "jrnl",
    "notes": "notes",
    "transcript": "transcript",
    "prose": "prose",
}
FORMATS = _JSON_FORMATS | _TEXT_FORMATS
# For each text format, a pattern that matches at least wherever a turn starts. Prose is a single turn.
TURN_BOUNDARIES = {
    "ics": r"(?i)\nBEGIN:",
    "subtitles": r"-->",
    "whatsapp": r"\n.{0,4}\d",
    "csv": r"\n",
    "jrnl": r"\n\[",
    "notes": r"\n#.{0,80}\d",
    "transcript": r"\n(?:[#*]|.{1,130}[:：])",
    "prose": None,
}


class ParserModule(Protocol):
    """The interface of a parser module."""

    def matches_format(self, source: Source) -> bool:
        """Return whether `source` is in this format."""

    def parse_items(self, source: Source) -> Iterator[ParsedItem]:
        """Yield the items of `source`. `--format` bypasses detection, so `source` may be in any format."""


def load_parser(name: str) -> ParserModule:
    """Import and return the parser module of the format `name`."""
    return cast(ParserModule, import_module(f"memcli.formats.{FORMATS[name]}"))


def detect_format(source: Source) -> str:
    """Return the name of the format of `source`. JSON never falls back to prose, which would hide a failure."""
    if source.options.format:
        return source.options.format
    if _is_wrapped_json(source.head.strip()):
        raise FormatError("This is JSON in a code fence or under a comment. Remove that, or pass --format prose.")
    for name in _JSON_FORMATS if _is_json(source) else _TEXT_FORMATS:
        if load_parser(name).matches_format(source):
            return name
    if not _is_json(source):
        raise FormatError("This is a web page. Convert it to text, or pass --format prose to keep it as it is.")
    if next(source.json.iterate_records(), None) is None:
        raise FormatError("The JSON is empty, so there is nothing to add.")
    raise FormatError(
        'The JSON has an unknown format. Convert it to lines of {"text": ..., "speaker": ..., "time": ...}, '
        "or pass --format prose to keep it as text."
    )


def _is_wrapped_json(head: str) -> bool:
    is_fenced = head.startswith("```") and "\n```" not in head.removesuffix("```")
    return (is_fenced or head.startswith("//")) and re.match(r'.*\n[\s\[]*\{\s*"', head) is not None


def _is_json(source: Source) -> bool:
    """Return whether `source` starts like JSON, valid or not. `[09:15] Ann: hello` and `[[a link]]` do not."""
    head = source.head.strip()
    if re.match(r'\{|(\[\s*){1,3}\{|(\[\s*){4}|\[\s*"[^"\n]*"\s*,', head):
        return True
    if not (head.startswith("[") and head.endswith("]")):
        # JSON Lines truncated by `tail -c` starts with the end of a record.
        return re.match(r'[^\n]*\}\n\{"', head) is not None
    try:
        json.loads(head)
    except ValueError, RecursionError:
        return False
    return True
