"""Date fragments ("next week", "Tuesday", "at 3"), parser rules, and calendar arithmetic."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Literal

from memcli.text.dates.tense import detect_tense_at

Prefer = Literal["past", "future", "auto"]
Grain = Literal["minute", "day", "weekend", "week", "month", "season", "year"]
Match = re.Match[str]

DAY = timedelta(days=1)
WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_DAYS_PER_UNIT = {"day": 1, "week": 7, "fortnight": 14}


@dataclass(frozen=True)
class DateFragment:
    """A partial date or time parsed from a few words. Adjacent fragments are merged to fill in missing fields."""

    first_day: date | None = None
    end_day: date | None = None  # Exclusive.
    grain: Grain = "day"
    day: date | None = None
    relative: bool = True
    weekday: int | None = None  # Set for a weekday whose week is unspecified.
    monthday: int | None = None  # Set for a day whose month is unspecified ("the 22nd").
    yearless: bool = False
    clock: time | None = None
    twelve_hour: bool = False  # AM or PM is unspecified.
    zone: tzinfo | None = None
    part_of_day: str = ""
    repeat: str = ""
    transform: Callable[[DateFragment], DateFragment] | None = (
        None  # Applied to the adjacent period: "the end of", "a week after".
    )
    weak: bool = False  # Ambiguous ("3/4", "sat"), so accepted only next to another fragment.
    span: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class ParseContext:
    """The text being parsed, its reference time `now`, and the preferred direction for ambiguous dates."""

    text: str
    now: datetime
    prefer: Prefer

    @property
    def today(self) -> date:
        return self.now.date()

    def infer_direction(self, match: Match) -> str:
        """Return whether the date at `match` is "past" or "future", or "" if that is undetermined."""
        prefix = match.string[max(0, match.start() - 12) : match.start()]
        if prefix.endswith(("since ", "since the ")):
            return "past"
        if self.prefer != "auto":
            return self.prefer
        clause_tense = detect_tense_at(self.text, match.start())
        # In "we moved it to 14 April" the verb is past tense, but the date may be in the future.
        return (
            ""
            if clause_tense == "past" and re.search(r"\b(?:to|for|until|till|by) (?:the )?$", prefix)
            else clause_tense
        )

    def select_nearest(self, match: Match, candidates: list[DateFragment]) -> DateFragment | None:
        """Return the one of `candidates` that is nearest to today in the direction inferred for `match`, or None."""
        direction, today = self.infer_direction(match), self.today
        eligible = [
            candidate
            for candidate in candidates
            if candidate.first_day and candidate.end_day
            if not (direction == "past" and candidate.first_day > today)
            and not (direction == "future" and candidate.end_day <= today)
        ]
        return min(eligible, key=lambda candidate: abs((candidate.first_day or today) - today), default=None)


Handler = Callable[[Match, ParseContext], DateFragment | None]


@dataclass
class Rule:
    """A regular expression and its handler. It is compiled and applied only if the text contains one of `triggers`."""

    triggers: frozenset[str]
    source: str
    handler: Handler

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)


class RuleRegistry(list[Rule]):
    """One language's rules. Triggers are words, CJK characters, or "0" for any digit."""

    def register_rule(self, triggers: str, pattern: str) -> Callable[[Handler], Handler]:
        def register_handler(handler: Handler) -> Handler:
            self.append(Rule(frozenset(re.split(r"[ |]+", triggers)), pattern, handler))
            return handler

        return register_handler


def make_day(day: date, *, relative: bool = True) -> DateFragment:
    return DateFragment(day, day + DAY, "day", day, relative)


def shift_date(day: date, count: int, unit: str) -> date:
    """Add `count` times `unit` to `day`, clamping to the month's last day: 31 January plus a month is in February."""
    if unit in _DAYS_PER_UNIT:
        return day + DAY * count * _DAYS_PER_UNIT[unit]
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_PER_UNIT[unit], 12)
    last_day = date(year + (month == 11), (month + 1) % 12 + 1, 1) - DAY
    return last_day.replace(day=min(day.day, last_day.day))


def convert_to_integer_units(count: float, unit: str) -> tuple[int, str]:
    """Convert a fractional `count` to a smaller unit: 0.5 years to 6 months, or 1.5 weeks to 10 days."""
    if count % 1 == 0:
        return int(count), unit
    if unit in ("year", "decade"):
        return int(count * _MONTHS_PER_UNIT[unit]), "month"
    return int(count * _DAYS_PER_UNIT.get(unit, 30)), "day"


def make_period(day: date, unit: str, offset: int = 0, *, relative: bool = True) -> DateFragment:
    """Return the calendar `unit` that contains `day`, shifted by `offset` units. Weeks start on Monday."""
    if unit == "day":
        return make_day(day + DAY * offset)
    if unit in ("week", "weekend"):
        monday = day + DAY * (7 * offset - day.weekday())
        if unit == "week":
            return DateFragment(monday, monday + 7 * DAY, "week", relative=relative)
        return DateFragment(monday + 5 * DAY, monday + 7 * DAY, "weekend", relative=relative)
    month_count = _MONTHS_PER_UNIT[unit]
    first_day = shift_date(date(day.year, (day.month - 1) // month_count * month_count + 1, 1), offset, unit)
    grain: Grain = "month" if unit == "month" else "season" if unit == "quarter" else "year"
    return DateFragment(first_day, shift_date(first_day, 1, unit), grain, relative=relative)


def make_offset(context: ParseContext, count: float, unit: str) -> DateFragment:
    """Return the time `count` units from now. Units above a day are approximate, so they cover the surrounding days."""
    if unit in ("minute", "hour"):
        seconds = count * (60 if unit == "minute" else 3600)
        timestamp = datetime.fromtimestamp(context.now.timestamp() + seconds, context.now.tzinfo)
        return replace(make_day(timestamp.date()), clock=timestamp.time().replace(second=0, microsecond=0))
    count, unit = convert_to_integer_units(count, unit)
    day = shift_date(context.today, count, unit)
    if unit == "day":
        return make_day(day)
    if unit in _DAYS_PER_UNIT:
        return DateFragment(day - 3 * DAY, day + 4 * DAY, "week", day)
    return replace(make_period(day, "year" if unit == "decade" else unit), day=day)


def make_rolling_period(context: ParseContext, count: int, unit: str) -> DateFragment:
    """Return the days from today to `count` units later, or earlier if `count` is negative."""
    if unit in ("minute", "hour"):
        boundary_day = make_offset(context, count, unit).day or context.today
    else:
        boundary_day = shift_date(context.today, count, unit)
    first_day, last_day = sorted((context.today, boundary_day))
    return DateFragment(first_day, last_day + DAY, _infer_grain((last_day - first_day).days))


def _infer_grain(day_count: int) -> Grain:
    return "day" if day_count < 5 else "week" if day_count < 25 else "month" if day_count < 300 else "year"


def resolve_weekday(context: ParseContext, match: Match, weekday: int) -> DateFragment:
    """Resolve a `weekday` without a week. If it is today's weekday, it means next week unless the direction is past."""
    today = context.today
    if context.infer_direction(match) == "past":
        day = today - DAY * ((today.weekday() - weekday) % 7)
    else:
        day = today + DAY * ((weekday - today.weekday()) % 7 or 7)
    return replace(make_day(day), weekday=weekday)


def resolve_day_of_month(context: ParseContext, match: Match, monthday: int) -> DateFragment | None:
    """Resolve `monthday` ("the 22nd") to the nearest month in the inferred direction."""
    months = [shift_date(context.today.replace(day=1), offset, "month") for offset in range(-2, 3)]
    fragment = context.select_nearest(
        match,
        [
            make_day(day)
            for month_start in months
            if (day := _make_date_or_none(month_start.year, month_start.month, monthday))
        ],
    )
    return fragment and replace(fragment, monthday=monthday)


def resolve_calendar_date(
    context: ParseContext, match: Match, year: int | None, month: int, monthday: int
) -> DateFragment | None:
    """Resolve `month` and `monthday` in `year`, or if that is None, in the nearest year in the inferred direction."""
    if year:
        return make_day(date(year, month, monthday), relative=False)
    years = range(context.today.year - 4, context.today.year + 5)  # Always includes a leap year.
    days = [
        make_day(day, relative=False)
        for candidate_year in years
        if (day := _make_date_or_none(candidate_year, month, monthday))
    ]
    fragment = context.select_nearest(match, days)
    return fragment and replace(fragment, yearless=True)


def resolve_annual_period(
    context: ParseContext,
    match: Match,
    make_for_year: Callable[[int], DateFragment],
    year: int | None,
    year_offset: int | None,
) -> DateFragment | None:
    """Resolve a month, season or holiday in `year`, by `year_offset` (-1 last, 0 this, 1 next), or to the nearest."""
    if year:
        return replace(make_for_year(year), relative=False)
    today = context.today
    candidates = [make_for_year(today.year + offset) for offset in range(-2, 3)]
    if year_offset == -1:
        return [candidate for candidate in candidates if candidate.end_day and candidate.end_day <= today][-1]
    if year_offset == 1:
        return next(candidate for candidate in candidates if candidate.first_day and candidate.first_day > today)
    if year_offset == 0:
        current = [
            candidate
            for candidate in candidates
            if candidate.first_day and candidate.end_day and candidate.first_day <= today < candidate.end_day
        ]
        use_next_year = context.infer_direction(match) == "future" and (candidates[2].end_day or today) <= today
        return current[0] if current else candidates[3 if use_next_year else 2]
    fragment = context.select_nearest(match, candidates)
    return fragment and replace(fragment, yearless=True, relative=False)


def make_month_factory(month: int) -> Callable[[int], DateFragment]:
    return lambda year: make_period(date(year, month, 1), "month")


def make_season_factory(season: int) -> Callable[[int], DateFragment]:
    """Return a function from a year to its northern `season`, 0 (spring) to 3 (winter, which starts in December)."""
    return lambda year: DateFragment(
        first_day := date(year, 3 + 3 * season, 1), shift_date(first_day, 3, "month"), "season"
    )


def make_subperiod_modifier(part: str) -> DateFragment:
    """Return a modifier that selects `part` of a period: "early", "middle", "late", "first half" or "second half"."""
    start_sixth, end_sixth = {
        "early": (0, 2),
        "middle": (2, 4),
        "late": (4, 6),
        "first half": (0, 3),
        "second half": (3, 6),
    }[part]

    def select_subperiod(base: DateFragment) -> DateFragment:
        if not (base.first_day and base.end_day) or base.grain == "day":
            return base
        day_count = (base.end_day - base.first_day).days
        first_day, end_day = (
            base.first_day + DAY * round(day_count * sixths / 6) for sixths in (start_sixth, end_sixth)
        )
        grain = base.grain if day_count < 25 else _infer_grain((end_day - first_day).days)
        return replace(base, first_day=first_day, end_day=max(end_day, first_day + DAY), grain=grain, day=None)

    return DateFragment(transform=select_subperiod)


def make_nth_modifier(index: int, unit: str | int) -> DateFragment:
    """Return a modifier that selects the `unit` ("day", "week", "weekend" or a weekday) at `index` (-1 is the last)."""

    def select_nth(base: DateFragment) -> DateFragment:
        if not (base.first_day and base.end_day):
            return base
        days = [base.first_day + DAY * offset for offset in range((base.end_day - base.first_day).days)]
        if unit == "week":
            days = days[-7:] if index < 0 else days[7 * index : 7 * index + 7] or days[-7:]
            return DateFragment(days[0], days[-1] + DAY, "week", relative=base.relative)
        days = [day for day in days if unit == "day" or day.weekday() == (5 if unit == "weekend" else unit)] or days
        day = days[min(index, len(days) - 1)]
        return make_period(day, "weekend") if unit == "weekend" else make_day(day, relative=base.relative)

    return DateFragment(transform=select_nth)


def make_time(hour: int, minute: int = 0, meridiem: str = "") -> DateFragment:
    """Return a time-of-day fragment. `meridiem` is "am", "pm", "24" for 24-hour time, or "" if unspecified."""
    hour, minute = divmod(hour * 60 + minute, 60)
    if meridiem in ("am", "pm") and hour <= 12:
        hour = hour % 12 + 12 * (meridiem == "pm")
    if hour == 24 and not minute:
        return DateFragment(clock=time(23, 59))  # Represent 24:00 as 23:59, so that it stays on the same day.
    return DateFragment(clock=time(hour, minute), twelve_hour=not meridiem and 1 <= hour <= 12)


def make_weekly_recurrence(weekdays: list[int], interval: int = 1) -> DateFragment:
    by_day = ";BYDAY=" + ",".join(WEEKDAY_CODES[day] for day in sorted(set(weekdays))) if weekdays else ""
    return DateFragment(repeat=make_recurrence("week", interval).repeat + by_day)


def make_recurrence(unit: str, interval: int = 1) -> DateFragment:
    frequency = "DAILY" if unit == "day" else f"{unit.upper()}LY"
    return DateFragment(repeat=f"FREQ={frequency}" + (f";INTERVAL={interval}" if interval > 1 else ""))


def _make_date_or_none(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
