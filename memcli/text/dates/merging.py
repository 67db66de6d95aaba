"""Finds date fragments in a text, and merges adjacent fragments of the same expression."""

import re
from dataclasses import replace
from datetime import date
from functools import cache

from memcli.text.dates import english_calendar, english_relative, english_times
from memcli.text.dates.fragments import (
    DAY,
    WEEKDAY_CODES,
    DateFragment,
    ParseContext,
    Rule,
    make_day,
    make_period,
    shift_date,
)
from memcli.text.words import has_cjk

# A one-to-one character mapping, so that spans in the normalized text are valid in the original.
_NORMALIZATION_TABLE = {
    **{code: code + 32 for code in range(ord("A"), ord("Z") + 1)},
    **str.maketrans("０１２３４５６７８９：／，’–—～\u00a0\u202f", "0123456789:/,'--~  "),
}
_CONNECTOR_PATTERN = (
    r"(?:[ ,(@的에는은]|\.(?= [\d])|^-$|- |\b(?:at|on|of|in|the|from|around|about|by|before|between|starting|sharp|say"
    r"|like)\b)*"
)


def normalize_text(text: str) -> str:
    """Return `text` in lowercase with ASCII digits and punctuation, preserving its length."""
    return text.lower() if text.isascii() else text.translate(_NORMALIZATION_TABLE)


def find_fragments(context: ParseContext, text: str) -> list[DateFragment]:
    """Return the fragments of normalized `text` in order. On overlap, prefer non-weak, then earlier, then longer."""
    candidates = []
    for rule in _select_rules(text):
        for match in rule.pattern.finditer(text):
            try:
                fragment = rule.handler(match, context)
            except ValueError, OverflowError:  # Invalid values, such as 31 February or 25:00.
                continue
            if fragment:
                candidates.append(replace(fragment, span=match.span()))
    selected_fragments: list[DateFragment] = []
    for fragment in sorted(candidates, key=lambda fragment: (fragment.span[0], -fragment.span[1])):
        if not selected_fragments or fragment.span[0] >= selected_fragments[-1].span[1]:
            selected_fragments.append(fragment)
        elif selected_fragments[-1].weak and not fragment.weak:
            selected_fragments[-1] = fragment
    return selected_fragments


def _select_rules(text: str) -> list[Rule]:
    tokens = set(re.findall("[a-z]+", text))
    if re.search("[0-9]", text):
        tokens.add("0")
    if include_cjk := has_cjk(text):
        tokens.update(character for character in text if not character.isascii())
    rules, triggers = _load_rules(include_cjk)
    tokens &= triggers
    return [rule for rule in rules if not tokens.isdisjoint(rule.triggers)] if tokens else []


@cache
def _load_rules(include_cjk: bool) -> tuple[list[Rule], frozenset[str]]:
    rules = [*english_calendar.RULES, *english_relative.RULES, *english_times.RULES]
    if include_cjk:
        from memcli.text.dates import chinese, korean

        rules += [*chinese.RULES, *korean.RULES]
    return rules, frozenset(trigger for rule in rules for trigger in rule.triggers)


def merge_fragments(fragments: list[DateFragment], text: str) -> list[DateFragment]:
    """Merge each sequence of adjacent, compatible `fragments` into one fragment."""
    # Apply transforms in a second pass, once their period is fully merged: "the end of | March | next year".
    for apply_transforms in (False, True):
        merged_fragments: list[DateFragment] = []
        for fragment in fragments:
            while merged_fragments and (apply_transforms or not (merged_fragments[-1].transform or fragment.transform)):
                gap = text[merged_fragments[-1].span[1] : fragment.span[0]]
                combined_fragment = (
                    len(gap) < 20
                    and re.fullmatch(_CONNECTOR_PATTERN, gap)
                    and (_merge_pair(merged_fragments[-1], fragment) or _merge_pair(fragment, merged_fragments[-1]))
                )
                if not combined_fragment:
                    break
                previous = merged_fragments.pop()
                weak = previous.weak and fragment.weak and not (previous.first_day and fragment.first_day)
                fragment = replace(
                    combined_fragment,
                    span=(previous.span[0], fragment.span[1]),
                    weak=weak or _is_weak_recurrence(previous, fragment),
                )
            merged_fragments.append(fragment)
        fragments = merged_fragments
    return fragments


def _is_weak_recurrence(left_fragment: DateFragment, right_fragment: DateFragment) -> bool:
    """Return whether a weak recurrence has no date or time to confirm it, as in "daily morning walks"."""
    return any(
        recurrence.weak and recurrence.repeat and not (neighbour.first_day or neighbour.clock)
        for recurrence, neighbour in ((left_fragment, right_fragment), (right_fragment, left_fragment))
    )


def _merge_pair(base: DateFragment, modifier: DateFragment) -> DateFragment | None:
    """Return `base` merged with `modifier`, or None if they are incompatible."""
    if base.transform:
        return None
    if modifier.transform:
        return _copy_time(modifier.transform(base), base) if base.first_day else None
    if modifier.first_day is None and not modifier.repeat:
        return _merge_time(base, modifier)
    if base.clock and modifier.clock:
        return None
    date_fragment = (
        _merge_recurrence(base, modifier) if base.repeat else None if modifier.repeat else _merge_dates(base, modifier)
    )
    return date_fragment and _copy_time(_copy_time(date_fragment, base), modifier)


def _merge_time(base: DateFragment, modifier: DateFragment) -> DateFragment | None:
    if (base.clock and modifier.clock) or (modifier.zone and not modifier.clock and not base.clock):
        return None
    if base.first_day and not base.day and (modifier.weak or base.grain not in ("week", "weekend", "month")):
        return None
    return _copy_time(base, modifier)


def _copy_time(fragment: DateFragment, source: DateFragment) -> DateFragment:
    time_source = source if source.clock else fragment
    return replace(
        fragment,
        clock=time_source.clock,
        twelve_hour=time_source.twelve_hour,
        zone=fragment.zone or source.zone,
        part_of_day=fragment.part_of_day or source.part_of_day,
    )


def _merge_recurrence(recurrence: DateFragment, start: DateFragment) -> DateFragment | None:
    if start.repeat:
        is_more_specific = "BY" in start.repeat and "BY" not in recurrence.repeat and "WEEKLY" in recurrence.repeat
        return (
            replace(recurrence, repeat=f"{recurrence.repeat};{start.repeat.rpartition(';')[2]}")
            if is_more_specific
            else None
        )
    if recurrence.first_day or not start.first_day:
        return None
    if "BY" not in recurrence.repeat and start.weekday is not None and "WEEKLY" in recurrence.repeat:
        return replace(recurrence, repeat=f"{recurrence.repeat};BYDAY={WEEKDAY_CODES[start.weekday]}")
    if "BY" not in recurrence.repeat and start.monthday and "MONTHLY" in recurrence.repeat:
        return replace(recurrence, repeat=f"{recurrence.repeat};BYMONTHDAY={start.monthday}")
    return replace(start, repeat=recurrence.repeat)


def _merge_dates(outer_fragment: DateFragment, inner_fragment: DateFragment) -> DateFragment | None:
    if not (
        outer_fragment.first_day and outer_fragment.end_day and inner_fragment.first_day and inner_fragment.end_day
    ):
        return None
    if inner_fragment.weekday is not None and outer_fragment.grain in ("week", "weekend"):
        monday = (
            make_period(outer_fragment.day or outer_fragment.first_day + DAY, "week").first_day
            or outer_fragment.first_day
        )
        return make_day(monday + DAY * inner_fragment.weekday)
    if inner_fragment.grain == outer_fragment.grain == "day" and outer_fragment.weekday is None:
        if (
            inner_fragment.first_day == outer_fragment.first_day
            or inner_fragment.weekday == outer_fragment.first_day.weekday()
        ):
            return outer_fragment
        # In "next Friday, the 14th", the day of the month takes precedence.
        return (
            outer_fragment
            if (outer_fragment.monthday or not outer_fragment.relative)
            and inner_fragment.relative
            and not inner_fragment.monthday
            else None
        )
    if inner_fragment.monthday and outer_fragment.grain == "month":
        last_day = outer_fragment.end_day - DAY
        return (
            make_day(last_day.replace(day=inner_fragment.monthday), relative=outer_fragment.relative)
            if inner_fragment.monthday <= last_day.day
            else None
        )
    if inner_fragment.yearless and outer_fragment.grain == "year":
        years = outer_fragment.first_day.year - inner_fragment.first_day.year
        day: date | None = inner_fragment.day and shift_date(inner_fragment.day, years, "year")
        first_day = shift_date(inner_fragment.first_day, years, "year")
        end_day = (
            first_day + (inner_fragment.end_day - inner_fragment.first_day)
            if day
            else shift_date(inner_fragment.end_day, years, "year")
        )
        return replace(
            inner_fragment,
            first_day=first_day,
            end_day=end_day,
            day=day,
            yearless=False,
            relative=outer_fragment.relative,
        )
    return None
