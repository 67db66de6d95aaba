"""Sanitize text for storage, for the terminal and for prompts."""

import re


def sanitize_text(text: str) -> str:
    """Remove NULs from `text` and replace lone surrogates with U+FFFD: SQLite and the tokenizers reject both."""
    return (text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)).replace("\0", "")


def strip_control_codes(text: str) -> str:
    """Remove ANSI escape sequences, control characters and bidirectional overrides from `text`."""
    text = re.sub(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]", "", text)
    return re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "", text)


def collapse_whitespace(text: str) -> str:
    """Strip control codes from `text` and replace each run of whitespace with one space."""
    return " ".join(strip_control_codes(text).split())


def wrap_in_data_tags(data: str) -> str:
    """Wrap `data` in `<data>` tags, escaping any such tag inside it so that it cannot close the block."""
    return "<data>\n" + re.sub(r"(?i)<(?=\s*/?\s*data\b)", "‹", data) + "\n</data>"
