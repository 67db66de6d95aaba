"""Parse the timestamps in exports. `text.dates` parses dates in sentences, such as "last March"."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from itertools import pairwise
from pathlib import PurePath

from memcli.errors import FormatError
from memcli.formats.text_source import TextSource

DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
WITHOUT_DIRECTION_MARKS = dict.fromkeys(map(ord, DIRECTION_MARKS))

_AM_MARKER = r"a\.?\s?m\.?|vorm\.|上午|凌晨|清晨|早上|午前|오전|ص"
_PM_MARKER = r"p\.?\s?m\.?|nachm\.|下午|中午|傍晚|晚上|午後|오후|م"
_MERIDIEM = f"(?i:{_AM_MARKER}|{_PM_MARKER})"
# Subpatterns for parsers. They have named groups, so each can occur only once in a pattern.
DATE = r"(?P<a>\d{1,4})\s?(?P<mark>[./\-年년])\s?(?P<b>\d{1,2})\s?[./\-月월]\s?(?P<c>\d{1,4})(?!\d)[.日일]?"
CLOCK = (
    rf"(?:(?P<before>{_MERIDIEM})\s?)?(?P<hour>\d{{1,2}})(?:[:.]|\s?h\s?)(?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?(?:\s?(?P<after>{_MERIDIEM}))?"
)
WEEKDAY = (
    r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?"
    r"|(?:星期|周|週)[一二三四五六日天]|[月火水木金土日]曜日?|[월화수목금토일]요일|(?<=[(（])[月火水木金土日월화수목금토일](?=[)）]))"
)
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_ZONE = r"(?P<zone>[A-Z]{1,4})?\s?(?:(?P<sign>[+-])(?P<hours>\d{1,2}):?(?P<minutes>\d\d)?)?(?:\s[A-Z]{3,4})?"
# Abbreviations with two meanings, such as CST and IST, are treated as local time.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_YEARS = range(1000, 3000)


def format_raw_timestamp(value: object) -> str | None:
    """Return `value` as a raw timestamp with normalized white space, or None if it is not a string or a number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    return " ".join(str(value).translate(WITHOUT_DIRECTION_MARKS).split()) or None


def parse_timestamp(value: object, *, day_first: bool = True) -> datetime | None:
    """Parse `value` as an epoch number or a formatted date, truncated to seconds. Return None if it is neither."""
    text = format_raw_timestamp(value)
    if not text or len(text) > 80:
        return None
    try:
        time = _parse_normalized(_normalize_timestamp(text), day_first)
    except ValueError, OverflowError:
        return None
    return time.replace(microsecond=0) if time and time.year in _YEARS else None


def parse_timestamps(values: Sequence[object], source: TextSource) -> list[datetime | None]:
    """Parse the timestamps `values` of one file with one date order. Adds a notice if the order is guessed."""
    day_first = [parse_timestamp(value) for value in values]
    order_dependent_indexes = [index for index, value in enumerate(values) if _depends_on_date_order(value)]
    if not order_dependent_indexes:
        return day_first
    month_first = day_first.copy()
    for index in order_dependent_indexes:
        month_first[index] = parse_timestamp(values[index], day_first=False)
    dmy_only_value = next(
        (values[index] for index in order_dependent_indexes if day_first[index] and not month_first[index]), None
    )
    mdy_only_value = next(
        (values[index] for index in order_dependent_indexes if month_first[index] and not day_first[index]), None
    )
    if dmy_only_value and mdy_only_value:
        raise FormatError(f"The input mixes two date orders: {dmy_only_value!r} and {mdy_only_value!r}. Use one order.")
    if order := source.options.date_order:
        if conflicting_value := mdy_only_value if order == "dmy" else dmy_only_value:
            raise FormatError(f"The date {conflicting_value!r} contradicts --date-order {order}. Omit the flag.")
        return day_first if order == "dmy" else month_first
    if dmy_only_value or mdy_only_value or day_first == month_first:
        return month_first if mdy_only_value else day_first
    ambiguous_indexes = [index for index in order_dependent_indexes if day_first[index] != month_first[index]]
    if order := source.options.default_date_order:
        return day_first if order == "dmy" else month_first
    order = guess_date_order(values)
    parsed_times, first_field, other_order = (
        (month_first, "month", "dmy") if order == "mdy" else (day_first, "day", "mdy")
    )
    source.ambiguous_times.update(parsed_times[index] for index in ambiguous_indexes)
    source.add_notice(
        f"Read dates {first_field} first, so {format_raw_timestamp(values[ambiguous_indexes[0]])} "
        f"is in {parsed_times[ambiguous_indexes[0]]:%B}. "
        f"If that is wrong, add it again with --date-order {other_order}."
    )
    return parsed_times


def guess_date_order(timestamps: Sequence[object]) -> str:
    """See `memcli.formats.guess_date_order`."""
    if any(_depends_on_date_order(value) and re.search(r"\d\.\s?\d{1,2}\.\s?\d", str(value)) for value in timestamps):
        return "dmy"
    day_first, month_first = (
        [parse_timestamp(value, day_first=is_day_first) for value in timestamps] for is_day_first in (True, False)
    )
    return "mdy" if _count_order_inversions(month_first) < _count_order_inversions(day_first) else "dmy"


def infer_date_order(paths: Iterable[PurePath | str]) -> str | None:
    """See `memcli.formats.infer_date_order`."""
    orders = set()
    for path in paths:
        if _depends_on_date_order(timestamp := find_date_in_name(PurePath(path).stem)):
            day_first, month_first = parse_timestamp(timestamp), parse_timestamp(timestamp, day_first=False)
            if bool(day_first) != bool(month_first):
                orders.add("dmy" if day_first else "mdy")
    return orders.pop() if len(orders) == 1 else None


def find_date_in_name(stem: str) -> str | None:
    """Return the date in a file name. It needs a four-digit year, because `1.2.10` is a version."""
    match = re.search(rf"(?<!\d)(?:{DATE}|(?:19|20)\d{{6}}(?!\d))", stem.replace("_", "-"))
    return match[0] if match and re.search(r"\d{4}", match[0]) else None


def compute_epoch_seconds(value: object) -> float:
    """Return the timestamp `value` as epoch seconds for sorting, or negative infinity if it is invalid."""
    time = parse_timestamp(value)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else float("-inf")


def report_invalid_timestamps(values: Sequence[object], times: Sequence[datetime | None], source: TextSource) -> None:
    """Add a notice to `source` for the `values` whose entry in `times` is None, because parsing failed."""
    pairs = zip(map(format_raw_timestamp, values), times, strict=True)
    if invalid_timestamps := [
        timestamp for timestamp, time in pairs if timestamp and not time and not is_time_of_day(timestamp)
    ]:
        suffix = f" and {len(invalid_timestamps) - 1} more" if len(invalid_timestamps) > 1 else ""
        source.add_notice(
            f"Could not parse the timestamp {invalid_timestamps[0][:40]!r}{suffix}. Those turns are undated."
        )


def is_timestamp(text: str) -> bool:
    """Return whether `text` is a valid date in either date order."""
    return bool(parse_timestamp(text) or parse_timestamp(text, day_first=False))


def is_time_of_day(text: str) -> bool:
    """Return whether `text` is a time of day or an offset in a recording, without a date."""
    return re.fullmatch(CLOCK, text.strip()) is not None


@cache
def _compile_numeric_pattern() -> re.Pattern[str]:
    weekday = rf"(?:\(?{WEEKDAY}\)?)"
    return re.compile(
        rf"(?:{weekday},?\s?)?{DATE}(?:,?\s?{weekday})?(?:(?:[,،]?\s?(?:at\s|-\s)?|[Tt_]){CLOCK}\s?{_ZONE})?"
    )


def _normalize_timestamp(text: str) -> str:
    """Apply NFKC to `text`, and move a leading time of day after the date."""
    text = unicodedata.normalize("NFKC", text)
    clock, comma, date = text.partition(", ")
    return f"{date} {clock}" if comma and ":" in clock and is_time_of_day(clock) else text


def _depends_on_date_order(value: object) -> bool:
    if not isinstance(value, str) or value[:4].isdigit():
        return False
    match = _compile_numeric_pattern().fullmatch(_normalize_timestamp(format_raw_timestamp(value) or ""))
    return match is not None and not _is_year_first(match)


def _is_year_first(match: re.Match[str]) -> bool:
    return (
        len(match["a"]) > 2 or match["mark"] in "年년" or (match["before"] in ("오전", "오후") and len(match["c"]) < 3)
    )


def _count_order_inversions(times: Sequence[datetime | None]) -> int:
    days = [time.date() for time in times if time]
    return sum(next_day < previous_day for previous_day, next_day in pairwise(days))


def _parse_normalized(text: str, day_first: bool) -> datetime | None:
    if re.fullmatch(r"\d{9,19}(\.\d*)?", text) and not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d\d{4}(\d\d)?", text):
        epoch_seconds = int(text.partition(".")[0])
        while epoch_seconds >= 10**11:  # Milliseconds, microseconds or nanoseconds.
            epoch_seconds //= 1000
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch_seconds)
    if re.fullmatch(r"\d{12}|\d{14}", text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
    if match := _compile_numeric_pattern().fullmatch(text):
        return _parse_numeric_fields(match, day_first)
    if re.match(r"\d{8}(T|$)|\d{4}-\d\d-\d\d[T ]", text):
        return datetime.fromisoformat(text)
    return _parse_with_month_name(text) if re.search(MONTH, text) else None


def _parse_numeric_fields(match: re.Match[str], day_first: bool) -> datetime | None:
    first, middle, last = match["a"], match["b"], match["c"]
    year, month, day = (
        (first, middle, last)
        if _is_year_first(match)
        else (last, middle, first)
        if day_first
        else (last, first, middle)
    )
    if len(year) not in (2, 4):
        return None
    hour = int(match["hour"] or 0)
    if (meridiem := match["before"] or match["after"]) and hour <= 12:
        is_pm = re.fullmatch(_PM_MARKER, meridiem, re.IGNORECASE) and (meridiem, hour) not in (
            ("中午", 11),
            ("晚上", 12),
        )
        hour = hour % 12 + (12 if is_pm else 0)
    zone = None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    elif match["zone"] in _ZONE_HOURS:
        zone = timezone(timedelta(hours=_ZONE_HOURS[match["zone"]]))
    century = 2000 if len(year) == 2 else 0
    minute, second = int(match["minute"] or 0), min(int(match["second"] or 0), 59)
    return datetime(century + int(year), int(month), int(day), hour, minute, second, tzinfo=zone)


def _parse_with_month_name(text: str) -> datetime | None:
    from dateutil import parser, tz

    def resolve_zone(name: str | None, offset: int | None) -> tz.tzoffset | None:
        offset = _ZONE_HOURS[name] * 3600 if offset is None and name in _ZONE_HOURS else offset
        return None if offset is None else tz.tzoffset(None, offset)

    # dateutil parses GMT+1 as in POSIX, one hour behind UTC. In JavaScript's output, it is one hour ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$", "", text)
    # dateutil fills missing fields from `default`, so a date is complete only if two defaults give one result.
    first_result, second_result = (
        parser.parse(text, default=datetime(2000 + default_value, default_value, default_value), tzinfos=resolve_zone)
        for default_value in (1, 3)
    )
    if first_result != second_result:
        return None
    offset = first_result.utcoffset()
    return first_result.replace(tzinfo=None if offset is None else timezone(offset))
