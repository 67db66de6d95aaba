"""A plan's schedule: its construction from a date expression, and its rescheduling."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from memcli.text.dates import DateMention, infer_24_hour_time, make_local_datetime
from memcli.text.dates.fragments import DAY, WEEKDAY_CODES, convert_to_integer_units, shift_date

# The valid years of a plan, with a margin on both sides so that date arithmetic cannot overflow.
SUPPORTED_YEARS = range(1000, 9000)


@dataclass(frozen=True)
class Schedule:
    """A day, a time of day, or both. The field names are stored as keys by `to_data`.

    `last` is the last day of a multi-day event, or with `vague` of the period that contains the event. `zone` is an
    IANA name or an offset in seconds. `cycle` is "week" for a bare "Friday" and "month" for "the 22nd".
    """

    day: date | None = None
    clock: time | None = None
    zone: str = "0"
    last: date | None = None
    minutes: int = 0
    vague: bool = False
    repeat: str = ""
    skipped: tuple[date, ...] = ()
    twelve_hour: bool = field(default=False, compare=False)
    cycle: str = field(default="", compare=False)

    @property
    def tzinfo(self) -> tzinfo:
        return timezone(timedelta(seconds=int(self.zone))) if self.zone.lstrip("-").isdigit() else ZoneInfo(self.zone)

    @property
    def start(self) -> datetime:
        return make_local_datetime(self.day or date.min + 2 * DAY, self.clock, self.tzinfo)

    @property
    def end(self) -> datetime:
        """The end time: `start` plus `minutes` if set, or else the end of the last day."""
        if self.clock and self.minutes:
            return self.start + timedelta(minutes=self.minutes)
        return make_local_datetime((self.last or self.start.date()) + DAY, None, self.tzinfo)

    def move_to_day(self, day: date) -> Schedule:
        """Return a copy that starts on `day`, with the same time of day and duration."""
        return replace(self, day=day, last=self.last + (day - self.day) if self.last and self.day else None)

    def skip_occurrences(self, occurrences: list[Schedule]) -> Schedule:
        return replace(
            self, skipped=tuple(sorted({*self.skipped, *(occurrence.start.date() for occurrence in occurrences)}))
        )

    def list_occurrences(self, first_day: date, last_day: date, limit: int = 1000) -> list[Schedule]:
        """Return up to `limit` occurrences that overlap the days from `first_day` to `last_day`, inclusive."""
        if self.day is None:
            return []
        duration = (self.last or self.day) - self.day
        if not self.repeat:
            return [self] if self.day <= last_day and self.day + duration >= first_day else []
        from dateutil.rrule import rrulestr

        occurrences: list[Schedule] = []
        # Expand in naive local time, so that the time of day is constant across daylight-saving changes.
        for timestamp in rrulestr(self.repeat, dtstart=datetime.combine(self.day, self.clock or time()), ignoretz=True):
            if timestamp.date() > last_day or len(occurrences) == limit:
                break
            if timestamp.date() + duration >= first_day and timestamp.date() not in self.skipped:
                occurrences.append(self.move_to_day(timestamp.date()))
        return occurrences

    def to_data(self) -> dict[str, Any]:
        data = {
            name: value.isoformat() if isinstance(value, date | time) else value
            for name, value in asdict(self).items()
            if value
        }
        return data | ({"skipped": [day.isoformat() for day in self.skipped]} if self.skipped else {})

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Schedule:
        parsed_fields: dict[str, Any] = {
            name: date.fromisoformat(data[name]) for name in ("day", "last") if name in data
        }
        parsed_fields["clock"] = time.fromisoformat(data["clock"]) if "clock" in data else None
        parsed_fields["skipped"] = tuple(map(date.fromisoformat, data.get("skipped", ())))
        return cls(**(data | parsed_fields))


def get_zone_name(timestamp: datetime) -> str:
    return getattr(timestamp.tzinfo, "key", None) or str(int((timestamp.utcoffset() or timedelta()).total_seconds()))


def make_schedule(mention: DateMention, reference_time: datetime, *, deadline: bool = False) -> Schedule:
    """Convert `mention` to a schedule. With `deadline`, a period resolves to its last day, or Friday for a week."""
    schedule = Schedule(
        mention.day,
        mention.clock,
        get_zone_name(mention.start),
        repeat=mention.repeat,
        twelve_hour=mention.twelve_hour,
        cycle=mention.cycle,
    )
    if mention.clock and mention.twelve_hour and not mention.dated:
        # The day is unknown, so ignore the AM/PM inference that was based on the current time.
        schedule = replace(schedule, clock=infer_24_hour_time(mention.clock))
    last_day = (mention.end - timedelta(seconds=1)).date()
    if mention.ends and mention.clock and mention.ends[1].clock:
        return replace(schedule, minutes=int((mention.end - mention.start).total_seconds() // 60))
    if not mention.dated or (mention.day and (mention.grain != "day" or last_day == mention.day)):
        return schedule
    first_day = (
        max(mention.start.date(), reference_time.date()) if last_day >= reference_time.date() else mention.start.date()
    )
    if deadline:
        friday = last_day - 2 * DAY
        return replace(
            schedule,
            day=friday if mention.grain == "week" and last_day.weekday() == 6 and friday >= first_day else last_day,
        )
    return replace(schedule, day=first_day, last=last_day, vague=mention.grain != "day")


def reschedule(
    old_schedule: Schedule,
    new_schedule: Schedule,
    today: date,
    direction: int = 0,
    shift: tuple[float, str] | None = None,
) -> Schedule:
    """Apply `new_schedule` or `shift` to `old_schedule`, keeping unspecified fields.

    `direction` is 1 for later, -1 for earlier and 0 if unspecified.
    """
    if shift and old_schedule.day:
        return _shift_schedule(old_schedule, old_schedule.day, *shift)
    schedule = old_schedule
    if new_schedule.vague or (new_schedule.day and (old_schedule.vague or new_schedule.last or new_schedule.repeat)):
        schedule = replace(
            new_schedule, clock=None if new_schedule.vague else old_schedule.clock, minutes=old_schedule.minutes
        )
    elif new_schedule.day:
        day = _resolve_target_day(old_schedule.day or today, new_schedule.day, new_schedule.cycle, direction)
        # A postponement must change the date: a Monday plan postponed to "Monday" moves by one week.
        schedule = old_schedule.move_to_day(
            day + 7 * DAY
            if day == old_schedule.day and new_schedule.cycle == "week" and direction > 0 and not new_schedule.clock
            else day
        )
    if old_schedule.repeat and new_schedule.day and not new_schedule.repeat:
        weekly_rule = f"{old_schedule.repeat.partition(';BY')[0]};BYDAY={WEEKDAY_CODES[new_schedule.day.weekday()]}"
        schedule = replace(
            old_schedule.move_to_day(new_schedule.day),
            repeat=weekly_rule if "WEEKLY" in old_schedule.repeat else old_schedule.repeat.partition(";BY")[0],
        )
    if new_schedule.clock:
        time_of_day = new_schedule.clock
        if new_schedule.twelve_hour and old_schedule.clock:  # Keep AM/PM: 19:00 moved to "8" is 20:00.
            nearby_hours = (
                hour
                for hour in (time_of_day.hour % 12, time_of_day.hour % 12 + 12)
                if abs(hour - old_schedule.clock.hour) <= 3
            )
            time_of_day = time_of_day.replace(hour=next(nearby_hours, time_of_day.hour))
        schedule = replace(
            schedule, clock=time_of_day, zone=new_schedule.zone, minutes=new_schedule.minutes or old_schedule.minutes
        )
    return schedule


def _shift_schedule(old_schedule: Schedule, day: date, count: float, unit: str) -> Schedule:
    """Shift `old_schedule` by `count` units. Ignore sub-day shifts of all-day plans, and out-of-range results."""
    if unit in ("minute", "hour"):
        start = old_schedule.start + timedelta(minutes=count * (60 if unit == "hour" else 1))
        return (
            replace(old_schedule.move_to_day(start.date()), clock=start.time()) if old_schedule.clock else old_schedule
        )
    try:
        day = shift_date(day, *convert_to_integer_units(count, unit))
    except ValueError, OverflowError:
        return old_schedule
    return old_schedule.move_to_day(day) if day.year in SUPPORTED_YEARS else old_schedule


def _resolve_target_day(old_day: date, parsed_day: date, cycle: str, direction: int) -> date:
    """Resolve an ambiguous `parsed_day` ("Friday") to its occurrence nearest to `old_day` in `direction`."""
    if cycle not in ("week", "month"):
        return parsed_day
    candidates = [
        day
        for count in range(60)
        if (day := shift_date(parsed_day, count, cycle)).day == parsed_day.day or cycle == "week"
    ]
    eligible = [day for day in candidates if (day - old_day).days * direction >= 0] or candidates
    same_month_bonus = 12 * DAY if cycle == "month" else timedelta()
    return min(
        eligible,
        key=lambda day: (
            abs(day - old_day) - same_month_bonus * ((day.year, day.month) == (old_day.year, old_day.month))
        ),
    )
