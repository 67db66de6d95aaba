"""Patterns and helpers shared by the English date rules."""

import re

from memcli.text.dates.fragments import Match

MONTH = (
    "january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept|sep|oct|nov|dec"
)
WEEKDAY = "monday|tuesday|wednesday|thursday|friday|saturday|sunday|mon|tues|tue|weds|wed|thurs|thur|thu|fri|sat|sun"
NUMBERS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()  # noqa: SIM905
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
_QUANTIFIER_VALUES = {
    "a": 1,
    "an": 1,
    "couple": 2,
    "few": 3,
    "several": 4,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "half": 0.5,
}
COUNT = rf"\d{{1,3}}(?:\.5)?|{'|'.join(NUMBERS)}|twenty|thirty|forty|(?:a )?(?:couple(?: of)?|few)|several|half an?|an?"
UNITS = {"min": "minute", "hr": "hour", "wk": "week", "yr": "year", "night": "day"}
UNIT = "minute|min|hour|hr|day|night|week|wk|fortnight|month|year|yr|decade"
ANY_UNIT = f"{UNIT}|{UNIT.replace('|', 's|')}s"
ORDINAL_INDICES = {
    "first": 0,
    "1st": 0,
    "second": 1,
    "2nd": 1,
    "third": 2,
    "3rd": 2,
    "fourth": 3,
    "4th": 3,
    "last": -1,
    "final": -1,
}
MODIFIER_OFFSETS = {
    "last": -1,
    "past": -1,
    "previous": -1,
    "this": 0,
    "current": 0,
    "next": 1,
    "coming": 1,
    "upcoming": 1,
}
MODIFIER = r"(?:this (?=past|coming|last|next))?(last|past|this|next|coming|upcoming)"
# The text that may follow a number that is a date or a time, rather than a quantity.
DATE_TERMINATOR = (
    r" *(?:$|[^\w %'/$-]|- |(?:at|in|on|and|but|or|so|for|with|to|from|by|i|we|is|it|if|then|instead|now|as|because|cos"
    r"|though|tho|not|sharp|this|next|the|my|which|when|until|till|after|before|around|please|too|works|due)\b)"
)


def parse_count(text: str) -> float:
    """Parse a count such as "3", "three" or "a couple of"."""
    if text[0].isdigit():
        return float(text)
    word = text.removeprefix("a ").split()[0]
    return NUMBERS.index(word) + 1 if word in NUMBERS else _QUANTIFIER_VALUES[word]


def parse_weekday(name: str) -> int:
    return ("mon", "tue", "wed", "thu", "fri", "sat", "sun").index(name[:3])


def is_preceded_by(match: Match, pattern: str) -> bool:
    """Return whether the text immediately before `match` matches `pattern`."""
    return re.search(rf"(?:{pattern})[ -]*$", match.string[max(0, match.start() - 24) : match.start()]) is not None


def is_followed_by(match: Match, pattern: str) -> bool:
    return re.match(pattern, match.string[match.end() : match.end() + 24]) is not None
