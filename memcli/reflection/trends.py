"""Trends in reported states (after CareCall): a high or sharply decreased frequency within a 14-day window."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from memcli.extraction.speakers import get_user_names
from memcli.passes.base import NewMemory
from memcli.reflection.units import TREND_WINDOW, format_day
from memcli.store import chat as queries
from memcli.store import turns
from memcli.store.connection import Store
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_hex_digest
from memcli.text.periods import Period, to_wall_clock_seconds

MIN_DAYS = 3
_MAX_STATE_MEMORIES = 2000
_SECONDS_PER_DAY = 86400

# Maps each day to the id of one turn on that day.
TurnIdsByDay = Mapping[date, int]


def find_trends(store: Store, month: Period) -> Iterator[NewMemory]:
    """Yield, for each speaker and state, the window in `month` with the highest frequency, and any decline."""
    start, end = month.start - (2 * TREND_WINDOW.days + 1) * _SECONDS_PER_DAY, month.end + _SECONDS_PER_DAY
    days_by_state: dict[tuple[str, str], dict[date, int]] = defaultdict(dict)
    for memory in queries.list_memories_between(store, UNRESTRICTED, "cue", start, end, _MAX_STATE_MEMORIES):
        if memory.lookup == "state":
            days_by_state[memory.data["speaker"], memory.text].setdefault(memory.time.date(), memory.sources[0])
    user_names = {"user", *get_user_names(store)}
    for (speaker, state), state_days in days_by_state.items():
        if len(state_days) < MIN_DAYS:
            continue
        active_days = queries.map_days_to_turn_ids(store, speaker, start, end)
        end_days = sorted(
            (day for day in active_days if month.start <= to_wall_clock_seconds(day) < month.end), reverse=True
        )
        subject = state.capitalize() if speaker.casefold() in user_names else f"{speaker}: {state}"
        for slot, trend in (
            ("run", _find_peak(state_days, active_days, end_days)),
            ("easing", _find_decline(state_days, active_days, end_days)),
        ):
            if trend:
                text, end_day, sources = trend
                time = turns.get_turns_by_id(store, UNRESTRICTED, [active_days[end_day]])[active_days[end_day]].time
                yield NewMemory(
                    kind="insight",
                    text=f"{subject} {text}.",
                    sources=sources,
                    lookup="trend",
                    importance=0.6,
                    anchored=False,
                    slot=compute_hex_digest(slot, month.name, speaker, state),
                    time=time,
                )


def _list_current_window(turn_ids_by_day: TurnIdsByDay, end_day: date) -> list[int]:
    return [
        turn_id for day, turn_id in sorted(turn_ids_by_day.items()) if 0 <= (end_day - day).days < TREND_WINDOW.days
    ]


def _list_previous_window(turn_ids_by_day: TurnIdsByDay, end_day: date) -> list[int]:
    return [
        turn_id
        for day, turn_id in sorted(turn_ids_by_day.items())
        if TREND_WINDOW.days <= (end_day - day).days < 2 * TREND_WINDOW.days
    ]


def _find_peak(
    state_days: TurnIdsByDay, active_days: TurnIdsByDay, end_days: list[date]
) -> tuple[str, date, list[int]] | None:
    end_day = max(end_days, key=lambda day: len(_list_current_window(state_days, day)), default=None)
    # A trend that ended in the previous month belongs to that month's unit.
    if (
        end_day is None
        or len(current_ids := _list_current_window(state_days, end_day)) < MIN_DAYS
        or not any(day in state_days for day in end_days)
    ):
        return None
    text = f"on {len(current_ids)} of the {TREND_WINDOW.days} days to {format_day(end_day)}"
    previous_ids = _list_previous_window(state_days, end_day)
    if len(_list_previous_window(active_days, end_day)) >= MIN_DAYS and len(current_ids) >= 2 * len(previous_ids) + 1:
        return (
            f"{text}, up from {len(previous_ids) or 'none'} in the {TREND_WINDOW.days} before",
            end_day,
            current_ids + previous_ids,
        )
    return text, end_day, current_ids


def _find_decline(
    state_days: TurnIdsByDay, active_days: TurnIdsByDay, end_days: list[date]
) -> tuple[str, date, list[int]] | None:
    """Return the text, end day and sources of a decline, or None.

    Missing entries are not a decline: the speaker must have enough `active_days` in the window, and the last is cited.
    """
    for end_day in end_days:
        current_ids = _list_current_window(state_days, end_day)
        previous_ids = _list_previous_window(state_days, end_day)
        active_ids = _list_current_window(active_days, end_day)
        if (
            len(previous_ids) > MIN_DAYS
            and len(current_ids) <= len(previous_ids) // 4
            and len(active_ids) >= len(previous_ids)
        ):
            text = f"on {len(current_ids) or 'none'} of the {TREND_WINDOW.days} days to {format_day(end_day)}"
            text += f", down from {len(previous_ids)}"
            return f"{text} in the {TREND_WINDOW.days} before", end_day, [*previous_ids, *current_ids, active_ids[-1]]
        if len(current_ids) >= MIN_DAYS:
            break
    return None
