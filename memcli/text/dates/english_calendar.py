"""Rules for English and numeric calendar dates: 8 May, 2023-05-08, last March, summer 2022, Christmas."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime

from memcli.text.dates import fragments
from memcli.text.dates.english import (
    ANY_UNIT,
    DATE_TERMINATOR,
    MODIFIER,
    MODIFIER_OFFSETS,
    MONTH,
    ORDINALS,
    is_followed_by,
    is_preceded_by,
)
from memcli.text.dates.fragments import DAY, DateFragment, Match, ParseContext, RuleRegistry, make_day, make_period

RULES = RuleRegistry()

_YEAR = r"((?:19|20)\d\d(?![\d:]| ?(?:hrs|h\b))|'\d\d\b)"
_DAY_OF_MONTH = (
    rf"\d{{1,2}}(?:st|nd|rd|th)?|(?:twenty|thirty)[- ](?:{'|'.join(ORDINALS[:9])})|{'|'.join(ORDINALS)}|thirtieth"
)
_RANGE_SEPARATOR = r" ?(?:-|to|through|thru|until|till|and|&) ?(?:the )?"
_NOT_A_TIME = r"(?![:.]\d| ?(?:[ap]\.?m\b|o'?clock|%))"
_PREPOSITION = (
    r"\b(?:in|on|of|by|for|from|to|until|till|since|during|through|between|and|before|after|around|over|due"
    r"|early|late|mid)"
)


def _parse_month_name(name: str) -> int:
    return [month_name[:3] for month_name in MONTH.split("|")].index(name[:3]) + 1


def _parse_year_digits(digits: str | None) -> int | None:
    if not digits:
        return None
    year = int(digits.lstrip("'"))
    return year if year > 99 else year + (1900 if year > 60 else 2000)


def _parse_ordinal(text: str) -> int:
    if text[0].isdigit():
        return int(text.rstrip("stndrh"))
    tens = 30 if text.startswith(("thirty", "thirtieth")) else 20 if text.startswith("twenty") else 0
    last_word = re.split("[- ]", text)[-1]
    return tens + (ORDINALS.index(last_word) + 1 if last_word in ORDINALS else 0)


@RULES.register_rule(
    "0",
    r"(?<![\w./-])(\d{4})([-/.])(\d\d?)\2(\d\d?)"
    r"(?:t(\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?))?(?!\w"
    r"|[./-]\d)",
)
def _parse_iso_date(match: Match, context: ParseContext) -> DateFragment | None:
    if not 1000 <= int(match[1]) < 3000 or is_preceded_by(match, r"\b(?:v|version|release|build)"):
        return None
    day = make_day(date(int(match[1]), int(match[3]), int(match[4])), relative=False)
    if not match[5]:
        return day
    timestamp = datetime.fromisoformat(f"{day.first_day}T{match[5].upper()}")
    return replace(day, clock=timestamp.time(), zone=timestamp.tzinfo)


@RULES.register_rule("0", r"(?<![\w./-])((?:19|20)\d\d)-(0[1-9]|1[0-2])(?![\w-])")
def _parse_iso_month(match: Match, context: ParseContext) -> DateFragment:
    return make_period(date(int(match[1]), int(match[2]), 1), "month", relative=False)


@RULES.register_rule("0", r"(?<![\w./-])(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d)(?!\w|[./-]\d)")
def _parse_numeric_date_with_year(match: Match, context: ParseContext) -> DateFragment:
    first, second = int(match[1]), int(match[3])
    day, month = (first, second) if first > 12 or (match[2] == "." and second <= 12) else (second, first)
    return make_day(date(_parse_year_digits(match[4]) or 0, month, day), relative=False)


@RULES.register_rule("0", r"(?<![\w./-])(\d\d?)/(\d\d?)(?![\w/]|\.\d)")
def _parse_numeric_date(match: Match, context: ParseContext) -> DateFragment | None:
    first, second = int(match[1]), int(match[2])
    interpretations = [
        fragments.resolve_calendar_date(context, match, None, *month_and_day)
        for month_and_day in ((first, second), (second, first))
    ]
    fragment = context.select_nearest(match, [interpretation for interpretation in interpretations if interpretation])
    if not fragment or match[0] == "24/7":
        return None
    may_be_fraction = first < second <= 10
    has_preposition = is_preceded_by(
        match, r"\b(?:on|due|until)" if may_be_fraction else r"\b(?:on|due|until|till|by|since|for|to|from|is)"
    )
    return replace(fragment, weak=not (has_preposition and is_followed_by(match, DATE_TERMINATOR)))


def _resolve_day_range(
    match: Match, context: ParseContext, month: str, day: str, last_day: str | None, year: str | None
) -> DateFragment | None:
    fragment = fragments.resolve_calendar_date(
        context, match, _parse_year_digits(year), _parse_month_name(month), _parse_ordinal(day)
    )
    if fragment and fragment.first_day and last_day and _parse_ordinal(last_day) > fragment.first_day.day:
        return replace(fragment, end_day=fragment.first_day.replace(day=_parse_ordinal(last_day)) + DAY)
    return fragment


@RULES.register_rule(
    MONTH,
    rf"\b({MONTH})\.? ?(?:the )?({_DAY_OF_MONTH})\b{_NOT_A_TIME}(?:{_RANGE_SEPARATOR}(\d\d?(?:st|nd|rd"
    rf"|th)?)\b{_NOT_A_TIME}(?! (?:{MONTH})\b))?(?:,? ?(?:of )?{_YEAR})?",
)
def _parse_month_day(match: Match, context: ParseContext) -> DateFragment | None:
    is_verb = match[1] in ("may", "march", "mar") and context.text[match.start()].islower()
    if is_verb and is_preceded_by(match, r"\b(?:i|we|you|they|he|she|it|will)"):
        return None
    is_count = is_followed_by(match, rf" (?:{ANY_UNIT}|miles|km|people)\b")
    if is_count or (match[2].isalpha() and not is_followed_by(match, DATE_TERMINATOR)):
        return None
    return _resolve_day_range(match, context, match[1], match[2], match[3], match[4])


@RULES.register_rule(
    MONTH,
    rf"(?<![\w:.])(?:the )?({_DAY_OF_MONTH})(?:{_RANGE_SEPARATOR}(\d\d?(?:st|nd|rd|th)?))?(?: of |[ -]?)({MONTH})\b"
    rf"(?:\.?,?[ -]{_YEAR})?",
)
def _parse_day_month(match: Match, context: ParseContext) -> DateFragment | None:
    verb_follows = is_followed_by(match, r" (?:be|have|not|also|need|seem|want|well|still|work|help|take|come|go)\b")
    is_hour = is_preceded_by(match, r"\bat") and is_followed_by(match, r" \d\d?(?:\b|[snrt])")  # "At 3 May 5th"
    if (match[3] == "may" and verb_follows) or is_hour or (match[1].isalpha() and " of " not in match[0]):
        return None
    return _resolve_day_range(match, context, match[3], match[1], match[2], match[4])


@RULES.register_rule(MONTH, rf"\b(?:{MODIFIER} )?({MONTH})\b(?:\.?,? (?:of )?{_YEAR})?(?!'s)")
def _parse_month(match: Match, context: ParseContext) -> DateFragment | None:
    name, is_capitalized = match[2], context.text[match.start(2)].isupper()
    fragment = fragments.resolve_annual_period(
        context,
        match,
        fragments.make_month_factory(_parse_month_name(name)),
        _parse_year_digits(match[3]),
        MODIFIER_OFFSETS.get(match[1]),
    )
    if match[3] or not fragment:
        return fragment
    if name in ("may", "march", "mar", "august") and not is_capitalized:
        has_prefix = match[1] or is_preceded_by(match, r"\b(?:in|of|since|until|during|early|late|mid)")
        is_unambiguous = has_prefix and is_followed_by(match, DATE_TERMINATOR)
        return replace(fragment, weak=not is_unambiguous) if is_unambiguous or not match[1] else None
    # April, May, June and Jan are also personal names.
    is_name = name in ("april", "may", "june", "jan", "august", "mar")
    has_preposition = is_preceded_by(
        match,
        r"\b(?:in|of|since|until|till|by|during|through|between|before|early|late|mid)" if is_name else _PREPOSITION,
    )
    return replace(fragment, weak=not (match[1] or has_preposition))


@RULES.register_rule(
    "st nd rd th " + " ".join(ORDINALS) + " thirtieth", rf"\b(the )?(?=\d+[snrt]|[a-z])({_DAY_OF_MONTH})\b"
)
def _parse_day_of_month(match: Match, context: ParseContext) -> DateFragment | None:
    is_spelled_out = not match[2][0].isdigit()
    if is_spelled_out and not match[1]:
        return None
    fragment = fragments.resolve_day_of_month(context, match, _parse_ordinal(match[2]))
    has_preposition = is_preceded_by(match, r"\b(?:on|by|due|until|till)") or (match[1] and not is_spelled_out)
    is_standalone = is_followed_by(match, DATE_TERMINATOR) or (
        match[1] and not is_spelled_out and _parse_ordinal(match[2]) > 12
    )
    if is_followed_by(
        match,
        r"[ -](?:century|floor|time|grade|birthday|anniversary|place|edition|street|avenue|amendment|hole|percentile)",
    ):
        return None
    return fragment and replace(fragment, weak=not (has_preposition and is_standalone))


@RULES.register_rule("0", r"(?<![\w$£€#.,/-])(?:the year )?((?:19|20)\d\d)(?![\w%]|[.,/:-]\d)")
def _parse_year(match: Match, context: ParseContext) -> DateFragment:
    has_preposition = is_preceded_by(match, r"\b(?:in|since|during|throughout|early|late|mid|before|between|until)")
    is_plausible = is_preceded_by(match, _PREPOSITION) and is_followed_by(match, DATE_TERMINATOR)
    is_quantity = is_followed_by(match, r" (?:words|steps|pieces|dollars|calories|miles|people|characters|years)\b")
    return replace(
        make_period(date(int(match[1]), 1, 1), "year", relative=False),
        weak=is_quantity or not (has_preposition or is_plausible),
    )


@RULES.register_rule("q", rf"\bq([1-4])(?: (?:of )?{_YEAR})?\b")
def _parse_quarter(match: Match, context: ParseContext) -> DateFragment | None:
    month = 3 * int(match[1]) - 2
    fragment = fragments.resolve_annual_period(
        context, match, lambda year: make_period(date(year, month, 1), "quarter"), _parse_year_digits(match[2]), None
    )
    return fragment and replace(fragment, weak=not (match[2] or is_preceded_by(match, r"\b(?:in|during|by)")))


@RULES.register_rule(
    "spring summer autumn fall winter",
    rf"\b(?:{MODIFIER} |(the ))?(spring|summer|autumn|fall|winter)\b(?:,? (?:of )?{_YEAR})?",
)
def _parse_season(match: Match, context: ParseContext) -> DateFragment | None:
    make_season = fragments.make_season_factory(
        ("spring", "summer", "autumn", "winter").index(match[3].replace("fall", "autumn"))
    )
    fragment = fragments.resolve_annual_period(
        context, match, make_season, _parse_year_digits(match[4]), MODIFIER_OFFSETS.get(match[1])
    )
    has_preposition = is_preceded_by(match, r"\b(?:over|during|since|until|by)") and is_followed_by(
        match, DATE_TERMINATOR
    )
    return fragment and replace(fragment, weak=not (match[1] or match[4] or has_preposition))


def _compute_easter(year: int) -> date:
    from dateutil.easter import easter

    return easter(year)


_HOLIDAYS: dict[str, Callable[[int], date]] = {
    "christmas eve": lambda year: date(year, 12, 24),
    "christmas": lambda year: date(year, 12, 25),
    "xmas": lambda year: date(year, 12, 25),
    "boxing": lambda year: date(year, 12, 26),
    "new years eve": lambda year: date(year, 12, 31),
    "new years": lambda year: date(year, 1, 1),
    "valentines": lambda year: date(year, 2, 14),
    "halloween": lambda year: date(year, 10, 31),
    "thanksgiving": lambda year: date(year, 11, 22) + DAY * ((3 - date(year, 11, 22).weekday()) % 7),
    "easter": _compute_easter,
}


@RULES.register_rule(
    "christmas xmas boxing eve year years valentine valentines halloween thanksgiving easter",
    rf"\b(?:{MODIFIER} )?(christmas eve|christmas|xmas|boxing(?= day)|new year'?s(?: eve)?|valentine'?s|halloween"
    r"|thanksgiving|easter)"
    rf"(?: day)?\b(?: {_YEAR})?",
)
def _parse_holiday(match: Match, context: ParseContext) -> DateFragment | None:
    compute_date = _HOLIDAYS[match[2].replace("'", "")]
    fragment = fragments.resolve_annual_period(
        context,
        match,
        lambda year: make_day(compute_date(year)),
        _parse_year_digits(match[3]),
        MODIFIER_OFFSETS.get(match[1]),
    )
    has_preposition = is_preceded_by(match, r"\b(?:on|at|by|over|since|until|before)") and is_followed_by(
        match, DATE_TERMINATOR
    )
    return fragment and replace(fragment, weak=not (match[1] or match[3] or has_preposition))
