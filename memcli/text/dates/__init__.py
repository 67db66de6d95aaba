"""Parses natural-language dates, times, periods and recurrences in English, Chinese and Korean."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from memcli.errors import UsageError
from memcli.text.dates.fragments import DAY, DateFragment, Grain, ParseContext, Prefer, shift_date
from memcli.text.dates.merging import find_fragments, merge_fragments, normalize_text
from memcli.text.dates.zones import attach_local_zone

__all__ = ["DateMention", "Grain", "Prefer", "at", "find_dates", "hour_meant", "read_period"]

_MINUTE = timedelta(minutes=1)
_RANGE_SEPARATOR = r" ?(?:-|~|to|until|till|til|through|thru|and|到|至|부터|에서) ?(?:the )?"


@dataclass(frozen=True)
class DateMention:
    """A time expression in a text, resolved to the half-open interval from `start` to `end`."""

    start: datetime
    end: datetime
    span: tuple[int, int]
    grain: Grain
    relative: bool
    """Whether it is relative to the reference time ("yesterday"), unlike "8 May"."""
    day: date | None = None
    """The single day that it refers to, if any. For "two weeks ago" this is the middle of the interval."""
    clock: time | None = None
    twelve_hour: bool = False
    """Whether AM or PM was inferred."""
    part_of_day: str = ""
    repeat: str = ""
    """An iCalendar recurrence rule. `start` is then the first occurrence."""
    ends: tuple[DateMention, ...] = ()
    """The two endpoints of a range."""
    dated: bool = True
    """False for a time of day without a date, which resolves to the nearest day."""
    cycle: str = ""
    """The unit that the expression leaves ambiguous: "week" ("Friday"), "month" ("the 22nd"), "year" or ""."""


def find_dates(text: str, now: datetime, *, prefer: Prefer = "auto", loose: bool = False) -> list[DateMention]:
    """Return the date expressions in `text`, in order, resolved relative to `now` and in its time zone.

    `prefer` resolves ambiguous dates such as "Friday"; "auto" uses the tense of the clause. If `loose` is True,
    recurrences and times of day without a date are included.
    """
    mentions = _parse_mentions(ParseContext(text, now, prefer), keep_weak=False)
    return mentions if loose else [mention for mention in mentions if mention.dated and not mention.repeat]


def parse_period(text: str, now: datetime, *, prefer: Prefer = "past") -> DateMention:
    """Parse all of `text` as one period, as for a flag value. "Two weeks ago" resolves to a single day here."""
    text = " ".join(text.split())
    if text.lower() == "now":
        return DateMention(now, now + _MINUTE, (0, len(text)), "minute", True, now.date(), now.time())
    if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d\S*", text):
        text = text.replace(" ", "T")
    # "In two weeks" is always in the future, regardless of `prefer`.
    context = ParseContext(
        text, now, "future" if re.match(r"(?i)in .*(?:minute|hour|day|week|month|year)", text) else prefer
    )
    mentions = _parse_mentions(context, keep_weak=True)
    remainder = (
        normalize_text(text[: mentions[0].span[0]] + " " + text[mentions[0].span[1] :]) if len(mentions) == 1 else "?"
    )
    if not re.fullmatch(
        r"(?:[ .,在从에]|까지|\b(?:on|in|at|the|from|between|during|over|by|to|for|since|until)\b)*", remainder
    ):
        raise UsageError(f'Cannot read "{text}" as a date. Try 2025-03-14, "yesterday", "last March" or "Friday 3pm".')
    mention = mentions[0]
    if mention.day and mention.grain not in ("minute", "day") and not mention.ends:
        return replace(
            mention,
            start=make_local_datetime(mention.day, None, mention.start.tzinfo),
            end=make_local_datetime(mention.day + DAY, None, mention.start.tzinfo),
            grain="day",
        )
    return mention


def make_local_datetime(day: date, time_of_day: time | None, zone: tzinfo | None) -> datetime:
    """Combine `day` and `time_of_day` in `zone`. A time in a daylight-saving gap is normalized to a valid time."""
    timestamp = datetime.combine(day, time_of_day or time(), zone)
    return timestamp.astimezone(UTC).astimezone(zone) if zone else timestamp


def infer_24_hour_time(time_of_day: time, part_of_day: str = "") -> time:
    """Convert a 12-hour `time_of_day` to 24-hour time. Without `part_of_day`, hours before 7 are assumed to be PM."""
    hour = time_of_day.hour % 12
    if part_of_day in ("evening", "night") and not hour:
        return time_of_day.replace(hour=0) if time_of_day.minute else time(23, 59)
    if part_of_day == "morning" or (part_of_day == "night" and hour < 5) or (part_of_day == "afternoon" and hour > 9):
        return time_of_day.replace(hour=hour)
    return time_of_day.replace(hour=hour + 12 * (bool(part_of_day) or hour < 7))


def _parse_mentions(context: ParseContext, keep_weak: bool) -> list[DateMention]:
    text = normalize_text(context.text)
    fragments = [
        fragment
        for fragment in merge_fragments(find_fragments(context, text), text)
        if fragment.first_day or fragment.clock or fragment.repeat
    ]
    context = replace(context, now=attach_local_zone(context.now)) if fragments else context
    mentions: list[DateMention] = []
    while fragments:
        fragment = fragments.pop(0)
        date_range = _parse_range(fragment, fragments[0], context, text) if fragments else None
        if date_range and (keep_weak or not (fragment.weak and fragments[0].weak) or date_range.grain == "month"):
            mentions.append(date_range)
            fragments.pop(0)
        elif keep_weak or not fragment.weak:
            mention = _resolve_fragment(fragment, context)
            extends_to_now = (
                not keep_weak and text.endswith("since ", 0, fragment.span[0]) and mention.end < context.now
            )
            mentions.append(replace(mention, end=context.now) if extends_to_now else mention)
    return mentions


def _resolve_fragment(fragment: DateFragment, context: ParseContext) -> DateMention:
    zone, time_of_day = context.now.tzinfo, fragment.clock
    if time_of_day and fragment.twelve_hour:
        time_of_day = infer_24_hour_time(time_of_day, fragment.part_of_day)
    meridiem_inferred = fragment.twelve_hour and not fragment.part_of_day
    first_day, day = fragment.first_day or context.today, fragment.day
    if (
        time_of_day
        and meridiem_inferred
        and (day or first_day) == context.today
        and context.prefer == "future"
        and not fragment.repeat
    ):
        pm_time = time_of_day.replace(hour=time_of_day.hour % 12 + 12)
        time_of_day = pm_time if time_of_day < context.now.time() < pm_time else time_of_day
    if fragment.repeat:
        first_day = day = _find_first_occurrence(fragment, time_of_day, context)
    elif time_of_day and not fragment.first_day and context.prefer != "auto":
        is_future = time_of_day > context.now.time()
        first_day += DAY * (-is_future if context.prefer == "past" else not is_future)
    elif day and fragment.part_of_day == "night" and time_of_day and time_of_day.hour < 5:
        day += DAY  # "Friday night at 1" is on Saturday.
    end_day = first_day + DAY if fragment.repeat else fragment.end_day or first_day + DAY
    start, end, grain = (
        make_local_datetime(first_day, None, zone),
        make_local_datetime(end_day, None, zone),
        "day" if fragment.repeat else fragment.grain,
    )
    if time_of_day and (day or not fragment.first_day):
        start = make_local_datetime(day or first_day, time_of_day, fragment.zone or zone)
        end, grain = start + _MINUTE, "minute"
    cycle = (
        "week"
        if fragment.weekday is not None
        else "month"
        if fragment.monthday
        else "year"
        if fragment.yearless
        else ""
    )
    return DateMention(
        start, end, fragment.span, grain, fragment.relative, day, time_of_day, meridiem_inferred,
        fragment.part_of_day, fragment.repeat, dated=bool(fragment.first_day or fragment.repeat), cycle=cycle,
    )  # fmt: skip


def _find_first_occurrence(fragment: DateFragment, time_of_day: time | None, context: ParseContext) -> date:
    from dateutil.rrule import rrulestr

    first_day = fragment.first_day or context.today + DAY * bool(time_of_day and time_of_day < context.now.time())
    # INTERVAL counts from the first occurrence, so it is ignored when searching for that occurrence.
    rule = rrulestr(re.sub(r";INTERVAL=\d+", "", fragment.repeat), dtstart=datetime.combine(first_day, time()))
    return next(iter(rule)).date()


def _parse_range(
    start_fragment: DateFragment, end_fragment: DateFragment, context: ParseContext, text: str
) -> DateMention | None:
    """Return the range from `start_fragment` to `end_fragment`, or None if no range separator joins them."""
    separator, prefix = (
        text[start_fragment.span[1] : end_fragment.span[0]],
        text[max(0, start_fragment.span[0] - 16) : start_fragment.span[1]],
    )
    if (
        not re.fullmatch(_RANGE_SEPARATOR, separator)
        or end_fragment.repeat
        or ("and" in separator and "between " not in prefix)
    ):
        return None
    if (not end_fragment.first_day and not start_fragment.clock) or (start_fragment.repeat and end_fragment.first_day):
        return None
    if start_fragment.clock and end_fragment.clock and not (start_fragment.first_day and end_fragment.first_day):
        return _resolve_time_range(start_fragment, end_fragment, context)
    if not (start_fragment.first_day and end_fragment.first_day):
        return None
    endpoints, is_reversed = (
        (_resolve_fragment(start_fragment, context), _resolve_fragment(end_fragment, context)),
        end_fragment.first_day < start_fragment.first_day,
    )
    if start_fragment.yearless and not end_fragment.yearless and not end_fragment.relative:
        years = end_fragment.first_day.year - start_fragment.first_day.year
        start_fragment = _shift_fragment(
            start_fragment,
            years - (shift_date(start_fragment.first_day, years, "year") > end_fragment.first_day),
            "year",
        )
    elif is_reversed:
        to_shift = start_fragment if context.prefer == "past" else end_fragment
        unit = endpoints[to_shift is end_fragment].cycle
        if not unit:
            return None
        start_fragment, end_fragment = (
            (_shift_fragment(start_fragment, -1, unit), end_fragment)
            if to_shift is start_fragment
            else (start_fragment, _shift_fragment(end_fragment, 1, unit))
        )
    start, end = _resolve_fragment(start_fragment, context), _resolve_fragment(end_fragment, context)
    return (
        replace(start, end=end.end, span=(start_fragment.span[0], end_fragment.span[1]), ends=endpoints)
        if start.start < end.end
        else None
    )


def _resolve_time_range(
    start_fragment: DateFragment, end_fragment: DateFragment, context: ParseContext
) -> DateMention | None:
    dated_fragment = start_fragment if start_fragment.first_day or start_fragment.repeat else end_fragment
    part_of_day = start_fragment.part_of_day or end_fragment.part_of_day
    start_fragment = replace(
        dated_fragment,
        clock=start_fragment.clock,
        twelve_hour=start_fragment.twelve_hour,
        part_of_day=part_of_day,
        span=start_fragment.span,
        zone=end_fragment.zone,
    )
    last = _resolve_fragment(
        replace(start_fragment, clock=end_fragment.clock, twelve_hour=end_fragment.twelve_hour, span=end_fragment.span),
        context,
    )
    if start_fragment.clock and last.clock and start_fragment.twelve_hour and not end_fragment.twelve_hour:  # "3-5pm"
        hour = start_fragment.clock.hour % 12
        start_fragment = replace(
            start_fragment,
            clock=start_fragment.clock.replace(hour=hour + 12 * (hour + 12 <= last.clock.hour)),
            twelve_hour=False,
        )
    first = _resolve_fragment(start_fragment, context)
    end = make_local_datetime(first.start.date(), last.clock, first.start.tzinfo)
    while end <= first.start:
        end += DAY / 2 if last.twelve_hour else DAY
    return replace(first, end=end, span=(start_fragment.span[0], end_fragment.span[1]), ends=(first, last))


def _shift_fragment(fragment: DateFragment, count: int, unit: str) -> DateFragment:
    first_day, end_day, day = (
        value and shift_date(value, count, unit) for value in (fragment.first_day, fragment.end_day, fragment.day)
    )
    return replace(fragment, first_day=first_day, end_day=day + DAY if day else end_day, day=day)
