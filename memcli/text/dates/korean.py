"""Rules for dates, times and recurrences in Korean."""

import re
from dataclasses import replace
from datetime import date

from memcli.text.dates import fragments
from memcli.text.dates.fragments import DAY, DateFragment, Match, ParseContext, RuleRegistry, make_day, make_period

RULES = RuleRegistry()

_WEEKDAYS = "월화수목금토일"
_NATIVE_NUMERALS = ["한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉", "열", "열한", "열두"]
_NUMBER = rf"(?<![\d가-힣])(\d{{1,3}}|{'|'.join(reversed(_NATIVE_NUMERALS))}|일(?=주일|년)|몇|며(?=칠))"
_DAY_COUNTS = {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "닷새": 5, "열흘": 10, "보름": 15}
_UNITS = {
    "분": "minute",
    "시간": "hour",
    "일": "day",
    "칠": "day",
    "주일": "week",
    "주": "week",
    "개월": "month",
    "달": "month",
    "년": "year",
}
DURATION = rf"(?:{_NUMBER} ?({'|'.join(_UNITS)})|({'|'.join(_DAY_COUNTS)}))"
_MODIFIER_OFFSETS = {
    "지지난": -2,
    "저저번": -2,
    "지난": -1,
    "저번": -1,
    "이번": 0,
    "이": 0,
    "금": 0,
    "다음": 1,
    "담": 1,
    "차": 1,
    "다다음": 2,
}
_MODIFIER = "(?<![가-힣])(지지난|저저번|지난|저번|이번|다다음|다음|담|이(?= ?달)|[금차](?=주))"
_RELATIVE_DAYS = {
    "그저께": -2,
    "그제": -2,
    "어제": -1,
    "어젯": -1,
    "오늘": 0,
    "내일모레": 2,
    "내일 모레": 2,
    "낼모레": 2,
    "내일": 1,
    "낼": 1,
    "모레": 2,
    "글피": 3,
}
_PARTS_OF_DAY = {
    "새벽": "morning",
    "아침": "morning",
    "오전": "morning",
    "점심": "afternoon",
    "낮": "afternoon",
    "오후": "afternoon",
    "저녁": "evening",
    "밤": "night",
}


def _parse_number(text: str) -> int:
    return (
        int(text)
        if text.isascii()
        else _NATIVE_NUMERALS.index(text) + 1
        if text in _NATIVE_NUMERALS
        else 1
        if text == "일"
        else 3
    )


def parse_duration(number: str | None, unit: str | None, days: str | None) -> tuple[int, str]:
    """Return the (count, unit) for the groups of a `DURATION` match."""
    return (_parse_number(number), _UNITS[unit]) if number and unit else (_DAY_COUNTS[days or ""], "day")


@RULES.register_rule("께 제 젯 늘 내 낼 레 피", rf"(?<![가-힣])(?!낼 (?:수|거|게))({'|'.join(_RELATIVE_DAYS)})")
def _parse_relative_day(match: Match, context: ParseContext) -> DateFragment:
    return make_day(context.today + DAY * _RELATIVE_DAYS[match[1]])


@RULES.register_rule("주 달", f"{_MODIFIER} ?(주말|주|달)(?![문제소식차])")
def _parse_relative_period(match: Match, context: ParseContext) -> DateFragment:
    return make_period(
        context.today, {"주말": "weekend", "주": "week", "달": "month"}[match[2]], _MODIFIER_OFFSETS[match[1]]
    )


@RULES.register_rule("말", "주말")
def _parse_weekend(match: Match, context: ParseContext) -> DateFragment:
    return make_period(
        context.today, "weekend", -(context.infer_direction(match) == "past" and context.today.weekday() < 5)
    )


@RULES.register_rule("요 욜", f"(?:{_MODIFIER} ?)?([{_WEEKDAYS}])(?:요일|욜)(?:날)?")
def _parse_weekday(match: Match, context: ParseContext) -> DateFragment:
    weekday, today = _WEEKDAYS.index(match[2]), context.today
    if not match[1]:
        return fragments.resolve_weekday(context, match, weekday)
    if _MODIFIER_OFFSETS[match[1]] == -1:
        return make_day(today - DAY * ((today.weekday() - weekday) % 7 or 7))
    if match[1] == "이번" and context.infer_direction(match) == "future":
        return make_day(today + DAY * ((weekday - today.weekday()) % 7))
    return make_day(today + DAY * (7 * _MODIFIER_OFFSETS[match[1]] + weekday - today.weekday()))


@RULES.register_rule("년 해", r"(재작년|작년|지난해|올해|금년|내후년|내년)|(?<!\d)((?:19|20)\d\d) ?년")
def _parse_year(match: Match, context: ParseContext) -> DateFragment:
    if match[2]:
        return make_period(date(int(match[2]), 1, 1), "year", relative=False)
    return make_period(
        context.today, "year", {"재작년": -2, "작년": -1, "지난해": -1, "내년": 1, "내후년": 2}.get(match[1], 0)
    )


@RULES.register_rule("월", r"(?:((?:19|20)\d\d) ?년 ?|(지난) ?)?(?<!\d)(\d\d?) ?월(?: ?(\d\d?) ?일)?")
def _parse_month_day(match: Match, context: ParseContext) -> DateFragment | None:
    year = int(match[1]) if match[1] else None
    context = replace(context, prefer="past") if match[2] else context
    if match[4]:
        return fragments.resolve_calendar_date(context, match, year, int(match[3]), int(match[4]))
    return fragments.resolve_annual_period(context, match, fragments.make_month_factory(int(match[3])), year, None)


@RULES.register_rule("일", r"(?<!\d)(?<!박 )(?<!박)(\d\d?) ?일(?! ?(?:동안|간|째|차|만에|정도|치|연속|내내|남))(?:날)?")
def _parse_day_of_month(match: Match, context: ParseContext) -> DateFragment | None:
    return fragments.resolve_day_of_month(context, match, int(match[1]))


@RULES.register_rule("봄 름 을 울", "(?:(지난|이번|올|다음) ?)?(봄|여름|가을|겨울)")
def _parse_season(match: Match, context: ParseContext) -> DateFragment | None:
    make_season = fragments.make_season_factory(["봄", "여름", "가을", "겨울"].index(match[2]))
    fragment = fragments.resolve_annual_period(
        context, match, make_season, None, _MODIFIER_OFFSETS.get(match[1], 0) if match[1] else None
    )
    return fragment and replace(fragment, weak=not match[1])


@RULES.register_rule("초 순 말", "(월말|연말)|(초|중순|말)(?:(?![가-힣])|(?=에|까지|부터|쯤|로|이))")
def _parse_subperiod(match: Match, context: ParseContext) -> DateFragment:
    fragment = fragments.make_subperiod_modifier({"초": "early", "중순": "middle"}.get(match[2], "late"))
    return (
        fragment.transform(make_period(context.today, "month" if match[1] == "월말" else "year"))
        if match[1] and fragment.transform
        else fragment
    )


@RULES.register_rule("째 막", "(첫째|둘째|셋째|넷째|마지막) ?주")
def _parse_nth_week(match: Match, context: ParseContext) -> DateFragment:
    return fragments.make_nth_modifier({"첫째": 0, "둘째": 1, "셋째": 2, "넷째": 3}.get(match[1], -1), "week")


@RULES.register_rule("전 후 뒤", rf"{DURATION} ?(전(?!까지)|후|뒤)")
def _parse_offset(match: Match, context: ParseContext) -> DateFragment:
    count, unit = parse_duration(match[1], match[2], match[3])
    return fragments.make_offset(context, -count if match[4] == "전" else count, unit)


@RULES.register_rule("난 근 앞", rf"(지난|최근|앞으로) {DURATION}")
def _parse_rolling_period(match: Match, context: ParseContext) -> DateFragment:
    count, unit = parse_duration(match[2], match[3], match[4])
    return fragments.make_rolling_period(context, count if match[1] == "앞으로" else -count, unit)


@RULES.register_rule("벽 침 전 심 낮 후 녁 밤", "|".join(_PARTS_OF_DAY))
def _parse_part_of_day(match: Match, context: ParseContext) -> DateFragment:
    return DateFragment(part_of_day=_PARTS_OF_DAY[match[0]])


@RULES.register_rule(
    "시 정",
    rf"(?<!\d)(\d\d?|{'|'.join(reversed(_NATIVE_NUMERALS))}) ?시(?![간작험즌리장])"
    r"(?: ?(반)| ?(\d\d?) ?분)?|(정오|자정)",
)
def _parse_time(match: Match, context: ParseContext) -> DateFragment:
    if match[4]:
        return fragments.make_time(12 if match[4] == "정오" else 24, 0, "24")
    return fragments.make_time(_parse_number(match[1]), 30 if match[2] else int(match[3] or 0))


_WEEKDAY_LIST = rf"(?:[{_WEEKDAYS}](?:요일)?(?:[,·/]|과|이랑|하고)? ?)*[{_WEEKDAYS}]요일|[{_WEEKDAYS}]{{2,5}}"


@RULES.register_rule("매 격 마", rf"(매주|격주로?)(?: ?({_WEEKDAY_LIST}))?|({_WEEKDAY_LIST})마다|(매일|매달|매월|매년)")
def _parse_recurrence(match: Match, context: ParseContext) -> DateFragment:
    if match[4]:
        return fragments.make_recurrence({"매일": "day", "매년": "year"}.get(match[4], "month"))
    names = re.findall(f"[{_WEEKDAYS}]", (match[2] or match[3] or "").replace("요일", ""))
    return fragments.make_weekly_recurrence(
        [_WEEKDAYS.index(name) for name in names], 2 if match[0].startswith("격") else 1
    )
