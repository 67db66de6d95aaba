"""Rules for English relative dates: tomorrow, next Friday, the end of the month."""

from dataclasses import replace

from memcli.text.dates import fragments
from memcli.text.dates.english import (
    ANY_UNIT,
    COUNT,
    DATE_TERMINATOR,
    MODIFIER,
    MODIFIER_OFFSETS,
    MONTH,
    ORDINAL_INDICES,
    UNIT,
    UNITS,
    WEEKDAY,
    is_followed_by,
    is_preceded_by,
    parse_count,
    parse_weekday,
)
from memcli.text.dates.fragments import DAY, DateFragment, Match, ParseContext, RuleRegistry, make_day, make_period

RULES = RuleRegistry()

_TOMORROW = "tomorrow|tomorow|tommorow|tommorrow|tmrw|tmr|tmw|tomoz|2moro|2morrow"


@RULES.register_rule(
    f"today tonight tonite yesterday yday moro morrow eod {_TOMORROW}",
    rf"\b((?:the )?day (?:after|before) )?(today|eod|tonight|tonite|yesterday|yday|{_TOMORROW})\b",
)
def _parse_relative_day(match: Match, context: ParseContext) -> DateFragment:
    offset = 0 if match[2].startswith(("tod", "ton", "eod")) else -1 if match[2][0] == "y" else 1
    offset += 0 if not match[1] else 1 if "after" in match[1] else -1
    return replace(make_day(context.today + DAY * offset), part_of_day="evening" if match[2].startswith("ton") else "")


@RULES.register_rule(
    "morning afternoon evening night arvo",
    r"\b(?:this (morning|afternoon|arvo|evening)|(?<!the )(?<!my )(?<!our )last night)\b",
)
def _parse_relative_part_of_day(match: Match, context: ParseContext) -> DateFragment:
    part_of_day = (match[1] or "night").replace("arvo", "afternoon")
    return replace(make_day(context.today - DAY * (not match[1])), part_of_day=part_of_day)


@RULES.register_rule(WEEKDAY, rf"\b(?:{MODIFIER} )?({WEEKDAY})\b( after next| before last)?")
def _parse_weekday_expression(match: Match, context: ParseContext) -> DateFragment | None:
    weekday, today = parse_weekday(match[2]), context.today
    if is_preceded_by(match, r"\b(?:black|cyber|good|ash|palm)"):
        return None
    days_until, days_since = (weekday - today.weekday()) % 7, (today.weekday() - weekday) % 7
    if match[3]:
        return make_day(today + DAY * ((days_until or 7) + 7 if "next" in match[3] else -(days_since or 7) - 7))
    if match[1] == "next":
        return make_day(today + DAY * (7 + weekday - today.weekday()))
    if match[1] in ("last", "past"):
        return make_day(today - DAY * (days_since or 7))
    if match[1] == "this" and not days_until:
        return make_day(today)
    if match[1] == "this" and context.prefer == "past":
        return make_day(today + DAY * (weekday - today.weekday()))
    if match[1] in ("coming", "upcoming") or (match[1] == "this" and context.infer_direction(match) != "past"):
        return make_day(today + DAY * (days_until or 7))
    is_ambiguous_word = match[2] in ("sat", "sun", "wed", "mon") and not match[1]
    has_preposition = is_preceded_by(match, r"\b(?:on|by|due|until|till|for)") or (
        context.text[match.start()].isupper()
        and not context.text[match.start() : match.end()].isupper()
        and is_preceded_by(match, r"(?<!\bthe)(?<=[a-z]) ")
        and is_followed_by(match, DATE_TERMINATOR)
    )
    return replace(fragments.resolve_weekday(context, match, weekday), weak=is_ambiguous_word and not has_preposition)


@RULES.register_rule(
    "week weekend wk month quarter year",
    rf"\b(the )?(?:{MODIFIER}|(previous|current)) (weekend|week|wk|month|quarter|year)\b(?! of\b)",
)
def _parse_calendar_period(match: Match, context: ParseContext) -> DateFragment:
    modifier, unit = match[2] or match[3], UNITS.get(match[4], match[4])
    offset = MODIFIER_OFFSETS[modifier]
    if unit == "weekend":
        is_weekday = context.today.weekday() < 5
        if (modifier in ("coming", "upcoming") and is_weekday) or modifier == "this":
            offset = (
                -1
                if modifier == "this" and context.today.weekday() < 4 and context.infer_direction(match) == "past"
                else 0
            )
    elif modifier == "past" or (match[1] and modifier in ("last", "next", "coming")):
        return fragments.make_rolling_period(context, offset, unit)
    return make_period(context.today, unit, offset)


@RULES.register_rule("week weekend month year", r"\b(?:the )?(weekend|week|month|year) (after next|before last)\b")
def _parse_double_offset(match: Match, context: ParseContext) -> DateFragment:
    return make_period(context.today, match[1], 2 if "next" in match[2] else -2)


@RULES.register_rule("weekend", r"\b(?:over|at|on|during|for) the weekend\b")
def _parse_weekend(match: Match, context: ParseContext) -> DateFragment:
    return make_period(
        context.today, "weekend", -(context.infer_direction(match) == "past" and context.today.weekday() < 5)
    )


@RULES.register_rule("end start beginning middle", r"(?<=of )(?:the )?(day|week|month|quarter|year)\b")
def _parse_current_period(match: Match, context: ParseContext) -> DateFragment | None:
    has_preposition = is_preceded_by(
        match,
        r"\b(?:by|before|until|due)(?: the)? end of" if match[1] == "day" else r"\b(?:end|start|beginning|middle) of",
    )
    return make_period(context.today, match[1]) if has_preposition else None


@RULES.register_rule("other", r"\bthe other (?:day|night)\b")
def _parse_the_other_day(match: Match, context: ParseContext) -> DateFragment:
    return DateFragment(context.today - 7 * DAY, context.today, "week")


@RULES.register_rule(
    "ago back",
    rf"\b({COUNT})(?: or (?:two|three|so))? ?({UNIT}|weekend)s?( and a half)?(?: or (?:two|so))? (?:ago|back)\b",
)
def _parse_past_offset(match: Match, context: ParseContext) -> DateFragment:
    if match[2] == "weekend":
        return make_period(context.today, "weekend", -int(parse_count(match[1])))
    return fragments.make_offset(context, -parse_count(match[1]) - 0.5 * bool(match[3]), UNITS.get(match[2], match[2]))


@RULES.register_rule(
    ANY_UNIT,
    rf"\b(?:in (?:about |exactly |just |another )?({COUNT}) ?({UNIT})s?\b(?:'?s? time\b)?|({COUNT}) ({UNIT})s? "
    r"(?:from now|away)\b)",
)
def _parse_future_offset(match: Match, context: ParseContext) -> DateFragment | None:
    if is_followed_by(match, r" (?:ago|back)\b"):
        return None  # "Moved in two weeks ago"
    if match[1] and (context.infer_direction(match) == "past" or is_preceded_by(match, r"\b(?:times?|once|twice)")):
        return None  # In "read it in two days", this is a duration.
    unit = match[2] or match[4]
    return fragments.make_offset(context, parse_count(match[1] or match[3]), UNITS.get(unit, unit))


@RULES.register_rule(ANY_UNIT, rf"\b(?:the |these )?(last|past|previous|next|coming) ({COUNT}) ({UNIT})s?\b(?! of\b)")
def _parse_rolling_period(match: Match, context: ParseContext) -> DateFragment:
    return fragments.make_rolling_period(
        context, MODIFIER_OFFSETS[match[1]] * int(parse_count(match[2])), UNITS.get(match[3], match[3])
    )


@RULES.register_rule(
    "day days week weeks fortnight",
    rf"\b({COUNT}|the) (day|week|fortnight)s?(?: (from|after|before|on)\b|(?= today| tomorrow))",
)
def _parse_offset_modifier(match: Match, context: ParseContext) -> DateFragment | None:
    if match[3] == "on" and (match[2] == "day" or is_preceded_by(match, r"\b(?:for|once|twice|times|days|in)")):
        return None
    if (match[1] == "the" and match[3] in ("on", "from", None)) or is_preceded_by(match, r"\bfor"):
        return None
    count = (1 if match[1] == "the" else int(parse_count(match[1]))) * (-1 if match[3] == "before" else 1)

    def apply_offset(base: DateFragment) -> DateFragment:
        if not base.day:
            return base
        day = fragments.shift_date(base.day, count, match[2])
        if match[1] == "the" and match[2] == "week":
            return DateFragment(min(day, base.day + DAY), max(day + DAY, base.day), "week", relative=base.relative)
        return make_day(day, relative=base.relative)

    return DateFragment(transform=apply_offset)


@RULES.register_rule(
    "early late later earlier mid middle end start beginning half",
    r"\b(?:the )?(?:(early|late|mid)(?: in)?|(beginning|start|middle|end|first half|second half) of)\b",
)
def _parse_subperiod(match: Match, context: ParseContext) -> DateFragment:
    word = match[1] or match[2]
    return fragments.make_subperiod_modifier(
        {"beginning": "early", "start": "early", "mid": "middle", "end": "late"}.get(word, word)
    )


@RULES.register_rule(
    f"day week weekend {WEEKDAY}",
    rf"\b(?:the )?({'|'.join(ORDINAL_INDICES)}) (day|weekend|week|{WEEKDAY}) (?:of|in)\b"
    rf"(?= (?:{MONTH}|next|last|this|the month|\d{{4}})\b)( the month)?",
)
def _parse_nth_of_period(match: Match, context: ParseContext) -> DateFragment:
    fragment = fragments.make_nth_modifier(
        ORDINAL_INDICES[match[1]], match[2] if match[2] in ("day", "week", "weekend") else parse_weekday(match[2])
    )
    return fragment.transform(make_period(context.today, "month")) if match[3] and fragment.transform else fragment


@RULES.register_rule("week weekend", r"\bthe (week|weekend) of\b")
def _parse_week_of_date(match: Match, context: ParseContext) -> DateFragment:
    return DateFragment(
        transform=lambda base: make_period(base.day, match[1], relative=base.relative) if base.day else base
    )
