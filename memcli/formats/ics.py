"""Parse and write iCalendar. An event is a turn whose first line is its title, with its time in `details`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from memcli.errors import FormatError
from memcli.formats.labels import Labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.text.cleaning import collapse_whitespace
from memcli.text.label_fields import read_tags

if TYPE_CHECKING:
    from memcli.text.dates.schedule import Schedule

# One conversation for all calendars: a UID names the same event in any file.
CONVERSATION = "calendar"
_DAY = timedelta(days=1)
# The year 9999 stands for "never", and would overflow in another zone.
_LAST_TIME = r"[0-8]\d{7}T\d{6}"
_STATUSES = {"CANCELLED": "cancelled", "COMPLETED": "done", "DONE": "done"}


@dataclass(frozen=True, kw_only=True)
class Event:
    """The calendar representation of a plan. `sequence` is its revision number."""

    title: str
    when: Schedule
    uid: str = ""
    status: str = "planned"
    deadline: bool = False
    importance: float | None = None
    private: bool = False
    declined: bool = False
    sequence: int = 0

    def format_text(self, *notes: str) -> str:
        """Return the text of the event's turn: the title, the schedule and `notes`, one per line."""
        from memcli.text.dates.formatting import format_schedule

        status = "" if self.status == "planned" else f" ({'declined' if self.declined else self.status})"
        start = self.when.start
        is_other_zone = self.when.clock and start.year > 1970 and start.utcoffset() != start.astimezone().utcoffset()
        zone = f" in {self.when.tzinfo}" if is_other_zone else ""
        timing = f"{'Due ' if self.deadline else ''}{format_schedule(self.when, exceptions=True)}{zone}{status}"
        return "\n".join(line for line in (" ".join(self.title.split()), timing, *map(str.strip, notes)) if line)

    def build_details(self) -> dict[str, Any]:
        """Return the `details` of the event's turn. They contain no free text, which masking and editing would miss."""
        names = ("uid", "status", "deadline", "importance")
        return {"event": {"when": self.when.to_data()} | {name: getattr(self, name) for name in names}}


def matches_format(source: Source) -> bool:
    """Return whether `source` starts with `BEGIN:VCALENDAR`."""
    return source.head.lstrip()[:15].upper() == "BEGIN:VCALENDAR"


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation with a turn for each event or to-do in `source`."""
    from icalendar import Calendar

    try:
        # As bytes, because the library treats a one-line string as a path.
        calendars = Calendar.from_ical(_strip_trailing_whitespace(source.get_plain_text()).encode(), multiple=True)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FormatError(
            f"The input is not valid iCalendar ({str(error)[:80]}). Export the calendar again."
        ) from error
    if not calendars:
        raise FormatError("The calendar is truncated. Export it again.")
    components = [item for calendar in calendars for item in calendar.walk() if item.name in ("VEVENT", "VTODO")]
    source.skipped.add_count("VJOURNAL entry", "not an event", sum(len(item.walk("VJOURNAL")) for item in calendars))
    recurrence_ids, series = defaultdict(list), {}
    for component in components:
        if "RECURRENCE-ID" in component:
            recurrence_ids[str(component.get("UID"))].append(component["RECURRENCE-ID"])
        elif "UID" in component:
            series[str(component["UID"])] = component
    owners = [str(calendar.get("X-WR-CALNAME", "")) for calendar in calendars]
    identities = _collect_user_identities([*source.options.user_names, *owners], components)
    turns = []
    for component in components:
        uid = str(component.get("UID"))
        # A moved occurrence inherits the labels of its series, and the attendees if it lists none.
        parent = series.get(uid, component) if "RECURRENCE-ID" in component else component
        is_declined = _is_declined(component if "ATTENDEE" in component else parent, identities)
        try:
            turn = _parse_component(component, recurrence_ids[uid], source, is_declined=is_declined)
        except ValueError, LookupError, TypeError, AttributeError, OverflowError:
            source.add_notice(f"Skipped {str(component.get('SUMMARY', 'an event'))[:60]!r}: it has no valid date.")
        else:
            turns.append((_read_event_labels(component) | _read_event_labels(parent)).apply_to_turn(turn))
    yield ParsedConversation(turns, key=CONVERSATION, notes=True)


def _read_event_labels(component: Any) -> Labels:
    # RFC 5545 requires an unknown CLASS to be treated as PRIVATE.
    is_private = any(str(value).strip().upper() not in ("PUBLIC", "") for value in _list_values(component.get("CLASS")))
    categories = [
        str(name) for value in _list_values(component.get("CATEGORIES")) for name in getattr(value, "cats", [value])
    ]
    return Labels(is_private, read_tags({"categories": categories}))


def _list_attendee_identities(attendee: Any) -> set[str]:
    """Return the case-folded address and names of `attendee`."""
    parameters = getattr(attendee, "params", {})
    names = (str(attendee), str(parameters.get("CN", "")), str(parameters.get("EMAIL", "")))
    return {_normalize_identity(name) for name in names} - {""}


def _normalize_identity(name: str) -> str:
    """Fold case, and sort the words so that `Maas, Ilse` equals `Ilse Maas`."""
    return " ".join(sorted(name.casefold().removeprefix("mailto:").replace(",", " ").split()))


def _collect_user_identities(names: list[str], components: list[Any]) -> set[str]:
    """Return the normalized `names`, and the addresses of the attendees that have one of them."""
    identities = set(map(_normalize_identity, names))
    attendees = (attendee for component in components for attendee in _list_values(component.get("ATTENDEE")))
    return identities | {
        _normalize_identity(str(item)) for item in attendees if _list_attendee_identities(item) & identities
    }


def _is_declined(component: Any, identities: set[str]) -> bool:
    replies = {
        str(getattr(attendee, "params", {}).get("PARTSTAT", "")).upper()
        for attendee in _list_values(component.get("ATTENDEE"))
        if _list_attendee_identities(attendee) & identities
    }
    return "DECLINED" in replies and "ACCEPTED" not in replies


def _strip_trailing_whitespace(text: str) -> str:
    """Strip trailing white space from each line, except before a folded line, where it is part of the value."""
    return re.sub(r"(?<![ \t])[ \t]+(?=\r?\n(?![ \t])|\Z)", "", text.lstrip())


def _parse_component(component: Any, recurrence_ids: list[Any], source: Source, *, is_declined: bool) -> ParsedTurn:
    title, uid = str(component.get("SUMMARY") or "").strip() or "Untitled", str(component.get("UID", ""))
    when = _parse_schedule(component)
    if "RECURRENCE-ID" in component:
        uid = f"{uid}/{component['RECURRENCE-ID'].dt:%Y%m%d}"
    elif rules := _list_values(component.get("RRULE")):
        if rules[0]["FREQ"][0] in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY"):
            exclusions = [
                *recurrence_ids,
                *(day for date_list in _list_values(component.get("EXDATE")) for day in date_list.dts),
            ]
            excluded_dates = sorted({_convert_to_local_time(item.dt, when.tzinfo).date() for item in exclusions})
            recurrence_rule = _convert_until_to_local(rules[0].to_ical().decode(), when.tzinfo)
            when = replace(when, repeat=recurrence_rule, skipped=tuple(excluded_dates))
        else:
            source.add_notice(
                f"{title[:60]!r} repeats more often than daily. Only its first occurrence is on the agenda."
            )
    if "RDATE" in component:
        source.add_notice(f"{title[:60]!r} lists extra dates, which are not on the agenda.")
    status = _STATUSES.get(str(component.get("X-MEM-STATUS") or component.get("STATUS")).upper(), "planned")
    event = Event(
        title=title,
        when=when,
        uid=uid,
        deadline=component.name == "VTODO" or "X-MEM-DEADLINE" in component,
        status="cancelled" if is_declined else status,
        declined=is_declined,
        importance=_parse_importance(component),
    )
    timestamp = next(
        (component[name].dt for name in ("LAST-MODIFIED", "CREATED", "DTSTAMP") if name in component), None
    )
    return ParsedTurn(
        event.format_text(str(component.get("LOCATION", "")), str(component.get("DESCRIPTION", ""))),
        # Every export has new timestamps, so they must not be part of the turn's fingerprint.
        time=timestamp if isinstance(timestamp, datetime) and timestamp.year > 1970 else None,
        written_time=uid or str(when.start),
        ref=uid or None,
        details=event.build_details(),
    )


def _parse_importance(component: Any) -> float | None:
    """Return `X-MEM-IMPORTANCE`, or else convert `PRIORITY` (1 is highest). Priorities 0 and 5 are defaults."""
    stored_importance, priority = str(component.get("X-MEM-IMPORTANCE", "")), int(component.get("PRIORITY") or 0)
    if re.fullmatch(r"[01](\.\d+)?", stored_importance):
        return float(stored_importance)
    return None if priority in (0, 5) else (10 - priority) / 10


def _parse_schedule(component: Any) -> Schedule:
    from memcli.text.dates.schedule import Schedule, get_zone_name
    from memcli.text.dates.zones import attach_local_zone

    start = component["DUE" if "DUE" in component else "DTSTART"].dt
    duration = timedelta()
    if component.name == "VEVENT" and "DURATION" in component:
        duration = component["DURATION"].dt
    elif component.name == "VEVENT" and "DTEND" in component:
        zone = getattr(start, "tzinfo", None)
        duration = _convert_to_local_time(component["DTEND"].dt, zone) - _convert_to_local_time(start, zone)
    if not isinstance(start, datetime):
        noon = datetime.combine(start, time(12))
        local_zone = get_zone_name(attach_local_zone(noon.astimezone())) if start.year > 1970 else "0"
        last_day = start + duration - _DAY if duration > _DAY else None
        return Schedule(start, zone=local_zone, last=last_day, vague="X-MEM-VAGUE" in component)
    # A time with no zone is local, and calendars write a single event in UTC wherever it is.
    if start.tzinfo is None or (start.tzname() == "UTC" and "RRULE" not in component):
        start = attach_local_zone(start.astimezone())
    return Schedule(start.date(), start.time(), get_zone_name(start), minutes=max(0, duration // timedelta(minutes=1)))


def _convert_to_local_time(value: date, zone: tzinfo | None) -> datetime:
    """Convert `value` to a naive datetime in `zone`."""
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    return (value.astimezone(zone) if value.tzinfo else value).replace(tzinfo=None)


def _convert_until_to_local(rule: str, zone: tzinfo) -> str:
    """Convert the `UNTIL` of `rule` from UTC or a date to local time in `zone`, as plans store it."""

    def convert_match(match: re.Match[str]) -> str:
        return f"UNTIL={datetime.fromisoformat(match[1]).astimezone(zone):%Y%m%dT%H%M%S}"

    return re.sub(rf"UNTIL=({_LAST_TIME}Z)", convert_match, re.sub(r"UNTIL=(\d{8})(?!T)", r"UNTIL=\1T235959", rule))


def _convert_until_to_utc(when: Schedule) -> str:
    """Return the recurrence rule of `when` with `UNTIL` in UTC, or as a date for an all-day plan."""

    def convert_match(match: re.Match[str]) -> str:
        return f"UNTIL={datetime.fromisoformat(match[1]).replace(tzinfo=when.tzinfo).astimezone(UTC):%Y%m%dT%H%M%SZ}"

    if not when.clock:
        return re.sub(r"(UNTIL=\d{8})T\d+", r"\1", when.repeat)
    return re.sub(rf"UNTIL=({_LAST_TIME})", convert_match, when.repeat)


def _list_values(value: Any) -> list[Any]:
    """Return the values of a repeatable property as a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def serialize_calendar(events: Iterable[Event], current_time: datetime) -> str:
    """Return an iCalendar file with `events` and the definitions of their time zones."""
    from icalendar import Calendar

    calendar = Calendar()
    calendar.add("prodid", "-//memcli//mem agenda//EN")
    calendar.add("version", "2.0")
    for event in events:
        calendar.add_component(_build_component(event, current_time))
    calendar.add_missing_timezones()
    return str(calendar.to_ical().decode())


def _build_component(event: Event, current_time: datetime) -> Any:
    import icalendar

    when, start, component = event.when, _convert_start(event.when), icalendar.Event()
    component.add("uid", event.uid)
    component.add("dtstamp", current_time.astimezone(UTC))
    component.add("sequence", event.sequence)
    component.add("summary", collapse_whitespace(event.title))
    component.add("dtstart", start)
    if not when.clock:
        component.add("dtend", (when.last or start) + _DAY)
    elif when.minutes:
        component.add("dtend", start + timedelta(minutes=when.minutes))
    if when.repeat:
        component.add("rrule", icalendar.vRecur.from_ical(_convert_until_to_utc(when)))
    if when.skipped:
        component.add("exdate", [_convert_start(when.move_to_day(day)) for day in when.skipped])
    component.add("status", "CANCELLED" if event.status == "cancelled" else "TENTATIVE" if when.vague else "CONFIRMED")
    if event.importance is not None:
        component.add("priority", min(9, max(1, round(10 - 10 * event.importance))))
        component.add("x-mem-importance", f"{event.importance:.3f}")
    for is_set, name, value in (
        (event.deadline, "x-mem-deadline", "TRUE"),
        (when.vague, "x-mem-vague", "TRUE"),
        (event.private, "class", "PRIVATE"),
        (event.status == "done", "x-mem-status", "DONE"),
    ):
        if is_set:
            component.add(name, value)
    return component


def _convert_start(when: Schedule) -> date:
    """Return the start of `when` in a form that iCalendar supports, which excludes a bare UTC offset."""
    from zoneinfo import ZoneInfo

    if not when.clock:
        return when.start.date()
    if isinstance(when.tzinfo, ZoneInfo):
        return when.start
    hours, remainder_seconds = divmod(int(when.zone), 3600)
    if not when.repeat or not int(when.zone):
        return when.start.astimezone(UTC)
    # In UTC a weekly plan could fall on another weekday.
    return when.start.replace(tzinfo=None if remainder_seconds else ZoneInfo(f"Etc/GMT{-hours:+}"))
