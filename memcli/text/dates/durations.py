"""Parses durations, such as "an hour", 两天 and 일주일."""

import re

from memcli.text.dates import english
from memcli.text.words import has_cjk


def find_duration(text: str) -> tuple[float, str] | None:
    """Return the (count, unit) of the first duration in lowercase `text`, or None."""
    if match := re.search(
        rf"\b({english.COUNT}|another|an extra) (?:more |extra |whole |full )?({english.UNIT})s?\b", text
    ):
        count = 1 if match[1] in ("another", "an extra") else english.parse_count(match[1])
        return count, english.UNITS.get(match[2], match[2])
    if not has_cjk(text):
        return None
    from memcli.text.dates import chinese, korean

    if match := re.search(korean.DURATION, text):
        return korean.parse_duration(*match.groups())
    match = re.search(chinese.DURATION, text)
    return chinese.parse_duration(*match.groups()) if match else None
