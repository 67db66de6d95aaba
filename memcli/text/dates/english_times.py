"""Rules for English times of day and recurrences."""

import re
from dataclasses import replace
from zoneinfo import ZoneInfo

from memcli.text.dates import fragments
from memcli.text.dates.english import (
    DATE_TERMINATOR,
    NUMBERS,
    ORDINAL_INDICES,
    WEEKDAY,
    is_followed_by,
    is_preceded_by,
    parse_count,
    parse_weekday,
)
from memcli.text.dates.fragments import DateFragment, Match, ParseContext, RuleRegistry

RULES = RuleRegistry()

_HOUR_WORD = "|".join(NUMBERS[:12])
_HOUR = rf"\d\d?|{_HOUR_WORD}"
_MERIDIEM = r"(?: ?([ap])\.?m\b(?:(?<=\.m)\.)?)"
_MINUTES = {
    "half": 30,
    "quarter": 15,
    "five": 5,
    "ten": 10,
    "fifteen": 15,
    "twenty": 20,
    "twenty five": 25,
    "thirty": 30,
    "forty five": 45,
}
# Users write EST all year, so each abbreviation maps to an IANA zone rather than a fixed offset.
_ZONES = {
    "UTC": "utc gmt",
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt",
    "America/Denver": "mst mdt",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/London": "bst",
    "Europe/Paris": "cet cest",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aest aedt",
}
_ZONE_BY_ABBREVIATION = {name: zone for zone, names in _ZONES.items() for name in names.split()}
_TIME_PREPOSITION = r"\b(?:at|around|by|until|till|til|before|from)(?: about| around| like)?|@"


def _parse_meridiem(letter: str | None, hour: str = "") -> str:
    return f"{letter}m" if letter else "24" if hour.startswith("0") else ""


@RULES.register_rule(
    "0",
    rf"(?<![\w:.$£€/])(\d\d?)(?:([:.h])([0-5]\d)(?::[0-5]\d)?|([0-5]\d)(?= ?[ap]m))?(?:{_MERIDIEM}|( ?o'?clock|-?ish)|"
    r"(?![\w%/]|[:.,]\d))",
)
def _parse_numeric_time(match: Match, context: ParseContext) -> DateFragment | None:
    fragment = fragments.make_time(int(match[1]), int(match[3] or match[4] or 0), _parse_meridiem(match[5], match[1]))
    if match[5] or (match[6] and "clock" in match[6]):
        return fragment
    if match[2] in (":", "h"):
        return None if is_followed_by(match, r" (?:ratio|scale|pace)") else fragment
    if is_followed_by(match, r" ?(?:-|to|until|till|and) ?\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b"):
        return fragment
    if not int(match[1]) or (int(match[1]) > 12 and not (match[2] or is_preceded_by(match, r"\bat"))):
        return None
    is_standalone = is_followed_by(match, DATE_TERMINATOR) or is_followed_by(match, r" ?- ?\d")
    if is_preceded_by(match, _TIME_PREPOSITION):
        is_quantity = is_followed_by(
            match,
            r"[ -](?:years?|months?|weeks?|days?|hours?|min|percent|people|degrees|dollars|miles|km|kg|\w+ (?:st"
            r"|street|road|rd|ave|avenue)\b)",
        )
        return None if is_quantity else replace(fragment, weak=not (is_standalone and is_preceded_by(match, r"\bat|@")))
    if is_preceded_by(match, r"\bbetween") and is_followed_by(match, r" and \d\d?\b"):
        return replace(fragment, weak=True)
    ends_range = is_preceded_by(match, r"(?:\d|[ap]m|noon) ?(?:-|to)|between [\d:]+ and")
    starts_range = is_followed_by(match, r" ?(?:-|to) ?\d\d?\b")
    return (
        replace(fragment, weak=True) if is_standalone and (match[2] or match[6] or ends_range or starts_range) else None
    )


@RULES.register_rule(
    _HOUR_WORD, rf"\b({_HOUR_WORD})(?:[ -](fifteen|thirty|forty[ -]five))?(?:{_MERIDIEM}|( o'?clock)|-?ish|\b)"
)
def _parse_spelled_time(match: Match, context: ParseContext) -> DateFragment | None:
    fragment = fragments.make_time(
        int(parse_count(match[1])), _MINUTES[match[2].replace("-", " ")] if match[2] else 0, _parse_meridiem(match[3])
    )
    if match[3] or match[4]:
        return fragment
    if not is_preceded_by(match, _TIME_PREPOSITION) or is_followed_by(match, r" (?:of|point|time|end|another)\b"):
        return None
    return replace(fragment, weak=not (is_followed_by(match, DATE_TERMINATOR) and is_preceded_by(match, r"\bat")))


@RULES.register_rule(
    "half quarter past five ten twenty 0",
    r"\b(?:(?:a )?(half|quarter|five|ten|twenty(?:[ -]five)?|[12]?[05])(?: minutes)? (past|after|to)|half) "
    rf"({_HOUR})\b{_MERIDIEM}?",
)
def _parse_minutes_past(match: Match, context: ParseContext) -> DateFragment | None:
    minutes_text = (match[1] or "half").replace("-", " ")
    if (
        match[2] != "past"
        and minutes_text != "quarter"
        and not (is_preceded_by(match, r"\bat") or (minutes_text == "half" and is_followed_by(match, DATE_TERMINATOR)))
    ):
        return None  # "Five to ten" is more often a range.
    minutes, hour = _MINUTES.get(minutes_text) or int(minutes_text), int(parse_count(match[3]))
    if match[2] == "to":
        hour, minutes = hour - 1 or 12, 60 - minutes
    return fragments.make_time(hour, minutes, _parse_meridiem(match[4]))


@RULES.register_rule("noon midday midnight", r"\b(?:12 ?)?(noon|midday|midnight)\b")
def _parse_noon_or_midnight(match: Match, context: ParseContext) -> DateFragment:
    return replace(
        fragments.make_time(24 if match[1] == "midnight" else 12, 0, "24"),
        weak=not is_preceded_by(match, _TIME_PREPOSITION),
    )


@RULES.register_rule(
    "morning afternoon evening night arvo eve lunchtime",
    r"\b(?:in the |at )?(morning|afternoon|arvo|evening|eve|night|lunchtime)s?\b",
)
def _parse_part_of_day(match: Match, context: ParseContext) -> DateFragment:
    return DateFragment(
        part_of_day={"arvo": "afternoon", "eve": "evening", "lunchtime": "afternoon"}.get(match[1], match[1])
    )


@RULES.register_rule(" ".join(_ZONE_BY_ABBREVIATION), rf"(?<=[\dmn] )({'|'.join(_ZONE_BY_ABBREVIATION)})\b(?: time\b)?")
def _parse_time_zone(match: Match, context: ParseContext) -> DateFragment | None:
    return (
        None
        if is_followed_by(match, r" scan| session")
        else DateFragment(zone=ZoneInfo(_ZONE_BY_ABBREVIATION[match[1]]))
    )


_PLURAL_WEEKDAYS = "mondays|tuesdays|wednesdays|thursdays|fridays|saturdays|sundays"
_ADDITIONAL_WEEKDAYS = rf"(?:(?:,? and |, ?| ?[&/] ?)(?:{WEEKDAY})s?\b)*"


@RULES.register_rule(
    f"every each {_PLURAL_WEEKDAYS}",
    rf"\b(?:(?:every|each) (other |second )?(?:{WEEKDAY})s?|{_PLURAL_WEEKDAYS})\b{_ADDITIONAL_WEEKDAYS}",
)
def _parse_weekday_recurrence(match: Match, context: ParseContext) -> DateFragment:
    names = re.findall(rf"\b({WEEKDAY})s?\b", match[0])
    return fragments.make_weekly_recurrence([parse_weekday(name) for name in names], 2 if match[1] else 1)


@RULES.register_rule(
    "every each",
    rf"\b(?:every|each) (?:(other|{_HOUR}) )?(weekday|weekend|day|morning|evening|night|week|fortnight|month|year)s?\b",
)
def _parse_recurrence(match: Match, context: ParseContext) -> DateFragment:
    interval = 1 if not match[1] else 2 if match[1] == "other" else int(parse_count(match[1]))
    if match[2] in ("weekday", "weekend"):
        return fragments.make_weekly_recurrence([0, 1, 2, 3, 4] if match[2] == "weekday" else [5], interval)
    if match[2] in ("morning", "evening", "night"):
        return replace(fragments.make_recurrence("day", interval), part_of_day=match[2])
    return (
        fragments.make_recurrence("week", 2)
        if match[2] == "fortnight"
        else fragments.make_recurrence(match[2], interval)
    )


_FREQUENCY_ADVERBS = {
    "daily": fragments.make_recurrence("day"),
    "weekdays": fragments.make_weekly_recurrence([0, 1, 2, 3, 4]),
    "weekly": fragments.make_recurrence("week"),
    "biweekly": fragments.make_recurrence("week", 2),
    "fortnightly": fragments.make_recurrence("week", 2),
    "monthly": fragments.make_recurrence("month"),
    "yearly": fragments.make_recurrence("year"),
    "annually": fragments.make_recurrence("year"),
}


@RULES.register_rule(" ".join(_FREQUENCY_ADVERBS), rf"\b({'|'.join(_FREQUENCY_ADVERBS)})\b")
def _parse_frequency_adverb(match: Match, context: ParseContext) -> DateFragment:
    return replace(_FREQUENCY_ADVERBS[match[1]], weak=True)


@RULES.register_rule(
    "month", rf"\b(?:(every )|the )?({'|'.join(ORDINAL_INDICES)}) ({WEEKDAY}|day) of (?(1)the|(?:every|each)) month\b"
)
def _parse_monthly_recurrence(match: Match, context: ParseContext) -> DateFragment:
    index = -1 if ORDINAL_INDICES[match[2]] < 0 else ORDINAL_INDICES[match[2]] + 1
    by_rule = (
        f"BYMONTHDAY={index}"
        if match[3] == "day"
        else f"BYDAY={index}{fragments.WEEKDAY_CODES[parse_weekday(match[3])]}"
    )
    return DateFragment(repeat=f"FREQ=MONTHLY;{by_rule}")


@RULES.register_rule(
    "mornings afternoons evenings nights",
    rf"\b(?:{WEEKDAY}){_ADDITIONAL_WEEKDAYS} (morning|afternoon|evening|night)s\b",
)
def _parse_part_of_day_recurrence(match: Match, context: ParseContext) -> DateFragment:
    names = re.findall(rf"\b({WEEKDAY})s?\b", match[0])
    return replace(fragments.make_weekly_recurrence([parse_weekday(name) for name in names]), part_of_day=match[1])
