"""Rules for dates, times and recurrences in simplified and traditional Chinese."""

import re
from dataclasses import replace
from datetime import date

from memcli.text.dates import fragments
from memcli.text.dates.fragments import DAY, DateFragment, Match, ParseContext, RuleRegistry, make_day, make_period

RULES = RuleRegistry()

_DIGITS = {
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "〇": 0,
    "两": 2,
    "兩": 2,
    "几": 3,
    "幾": 3,
}
NUMBER = r"(?:\d{1,3}|[一二两兩三四五六七八九十零几幾]{1,3})"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_WEEK_TRIGGERS = "周 週 期 拜"
_WEEKDAY = "[一二三四五六日天1-7]"
_MODIFIER = "(上上|下下|上|下|这|這|本)[个個]?"
_MODIFIER_OFFSETS = {"上上": -2, "上": -1, "这": 0, "這": 0, "本": 0, "下": 1, "下下": 2}
_UNIT = f"(分钟|分鐘|小时|小時|钟头|天|{_WEEK}|月|年)"
_UNITS = {"分": "minute", "小": "hour", "钟": "hour", "天": "day", "月": "month", "年": "year"}
_PARTS_OF_DAY = {
    "morning": "凌晨|清晨|早上|早晨|上午|一早|早",
    "afternoon": "中午|下午|午后",
    "evening": "傍晚|晚上|晚间|晚",
    "night": "夜里|夜裡|半夜|深夜",
}


def parse_number(text: str) -> int:
    """Parse a number such as 23, 二十三 or 二〇二三."""
    if text.isascii():
        return int(text)
    tens, ten_marker, ones = text.partition("十")
    if ten_marker:
        return _DIGITS.get(tens, 1) * 10 + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS[digit]) for digit in text))


def _parse_weekday(name: str) -> int:
    return 6 if name in "日天" else parse_number(name) - 1


def _parse_unit(name: str) -> str:
    return _UNITS.get(name[0], "week")


@RULES.register_rule(
    "天 日 晚 早 儿",
    "(大后|大後|大前|今|明|(?<![以之然最])[后後]|昨|(?<![以之目提])前)(天|日|儿|(?<![后後前])[晚早]上?)",
)
def _parse_relative_day(match: Match, context: ParseContext) -> DateFragment:
    offset = {"今": 0, "明": 1, "后": 2, "大后": 3, "昨": -1, "前": -2, "大前": -3}[match[1].replace("後", "后")]
    return replace(
        make_day(context.today + DAY * offset), part_of_day={"晚": "evening", "早": "morning"}.get(match[2][0], "")
    )


@RULES.register_rule(
    _WEEK_TRIGGERS, rf"(?:(?<![晚早马加一]){_MODIFIER})?{_WEEK}(?:({_WEEKDAY})(?![次个]|(?<=\d)[\d点:])|(末))?"
)
def _parse_week(match: Match, context: ParseContext) -> DateFragment | None:
    if match[3]:
        is_previous_weekend = not match[1] and context.infer_direction(match) == "past" and context.today.weekday() < 5
        return make_period(context.today, "weekend", _MODIFIER_OFFSETS.get(match[1], -is_previous_weekend))
    if not match[1]:
        return fragments.resolve_weekday(context, match, _parse_weekday(match[2])) if match[2] else None
    week = make_period(context.today, "week", _MODIFIER_OFFSETS[match[1]])
    return make_day(week.first_day + DAY * _parse_weekday(match[2])) if match[2] and week.first_day else week


@RULES.register_rule("月", f"{_MODIFIER}月")
def _parse_relative_month(match: Match, context: ParseContext) -> DateFragment:
    return make_period(context.today, "month", _MODIFIER_OFFSETS[match[1]])


@RULES.register_rule(
    "年", r"(?:(今|明|去|前|后|後)|(?<!\d)((?:19|20)\d\d|[一二][〇零九][〇零一二三四五六七八九]{2}) ?)年"
)
def _parse_year(match: Match, context: ParseContext) -> DateFragment:
    if match[2]:
        return make_period(date(parse_number(match[2]), 1, 1), "year", relative=False)
    return make_period(context.today, "year", {"今": 0, "明": 1, "去": -1, "前": -2}.get(match[1], 2))


@RULES.register_rule(
    "月",
    rf"(?:((?:19|20)\d\d) ?年 ?)?(?<!\d)({NUMBER}) ?月份?(?: ?({NUMBER}) ?(?:[日号號]|"
    r"(?![\d点點个:一二三四五六七八九十起直定])))?",
)
def _parse_month_day(match: Match, context: ParseContext) -> DateFragment | None:
    year, month = int(match[1]) if match[1] else None, parse_number(match[2])
    if match[2] in "几幾":
        return None
    if match[3] and match[3] not in "几幾":
        return fragments.resolve_calendar_date(context, match, year, month, parse_number(match[3]))
    return fragments.resolve_annual_period(context, match, fragments.make_month_factory(month), year, None)


@RULES.register_rule("号 號 日", rf"(?<![\d第])(?![几幾])({NUMBER}) ?[号號日](?![线線楼樓房门院馆厅床位码游元])")
def _parse_day_of_month(match: Match, context: ParseContext) -> DateFragment | None:
    return fragments.resolve_day_of_month(context, match, parse_number(match[1]))


@RULES.register_rule("春 夏 秋 冬", "([春夏秋冬])[天季]")
def _parse_season(match: Match, context: ParseContext) -> DateFragment | None:
    fragment = fragments.resolve_annual_period(
        context, match, fragments.make_season_factory("春夏秋冬".index(match[1])), None, None
    )
    return fragment and replace(fragment, weak=True)


_SUBPERIODS = {"初": "early", "上旬": "early", "中旬": "middle", "下旬": "late", "底": "late", "末": "late"}


@RULES.register_rule(
    "初 旬 底 末", "(?:(?<![\\d一二三四五六七八九十个個上下本今明去前])([月年]))?(初|[上中下]旬|底|末)"
)
def _parse_subperiod(match: Match, context: ParseContext) -> DateFragment:
    fragment = fragments.make_subperiod_modifier(_SUBPERIODS[match[2]])
    return (
        fragment.transform(make_period(context.today, _parse_unit(match[1])))
        if match[1] and fragment.transform
        else fragment
    )


DURATION = rf"({NUMBER}|半) ?[个個]?(半)?{_UNIT}"


def parse_duration(number: str, half: str | None, unit: str) -> tuple[float, str]:
    """Return the (count, unit) for the groups of a `DURATION` match."""
    return 0.5 if number == "半" else parse_number(number) + 0.5 * bool(half), _parse_unit(unit)


@RULES.register_rule("前 后 後", rf"{DURATION}[以之]?([前后後])")
def _parse_offset(match: Match, context: ParseContext) -> DateFragment | None:
    if match[3] == "月" and not re.search("[个個]", match[0]):
        return None  # 三月前 is "before March".
    count, unit = parse_duration(match[1], match[2], match[3])
    return fragments.make_offset(context, -count if match[4] == "前" else count, unit)


@RULES.register_rule("近 过 過 前 未 接", rf"(最近|过去|過去|近|前|未来|未來|接下来)的?({NUMBER})[个個]?{_UNIT}")
def _parse_rolling_period(match: Match, context: ParseContext) -> DateFragment:
    return fragments.make_rolling_period(
        context, parse_number(match[2]) * (1 if match[1][0] in "未接" else -1), _parse_unit(match[3])
    )


@RULES.register_rule("晨 早 午 晚 夜", "|".join(_PARTS_OF_DAY.values()))
def _parse_part_of_day(match: Match, context: ParseContext) -> DateFragment:
    return DateFragment(part_of_day=next(part for part, names in _PARTS_OF_DAY.items() if match[0] in names.split("|")))


@RULES.register_rule(
    "点 點 时",
    rf"(?<![\d第])(?![几幾])({NUMBER}) ?(?:[点點]|(?<=\d)时)(?![点點儿])[钟鐘整]?(?:(半)|([一三])刻|({NUMBER})分|"
    r"(\d\d|[二三四五]?十五?))?",
)
def _parse_time(match: Match, context: ParseContext) -> DateFragment:
    minute = 30 if match[2] else 15 * parse_number(match[3]) if match[3] else parse_number(match[4] or match[5] or "0")
    return replace(
        fragments.make_time(parse_number(match[1]), minute), weak=match[0] in ("一点", "一點")
    )  # Also "a little".


@RULES.register_rule(
    "每", rf"每(隔一?|两)?[个個逢]?(?:{_WEEK}((?:{_WEEKDAY}(?![次点\d])(?:[、和,]{_WEEK}?)?)*)|(天|日|晚|月|年|工作日))"
)
def _parse_recurrence(match: Match, context: ParseContext) -> DateFragment:
    interval = 2 if match[1] else 1
    if match[3] == "工作日":
        return fragments.make_weekly_recurrence([0, 1, 2, 3, 4])
    if match[3]:
        recurrence = fragments.make_recurrence(_UNITS.get(match[3], "day"), interval)
        return replace(recurrence, part_of_day="evening" if match[3] == "晚" else "")
    return fragments.make_weekly_recurrence([_parse_weekday(name) for name in re.findall(_WEEKDAY, match[2])], interval)
