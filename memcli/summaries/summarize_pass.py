"""The `summarize` pass. The unit is a conversation or a period, and each level is built from the level below.

Conversations and days are built from segments, weeks and months from days, and the overall summary from months. Private
turns have a separate summary at each level, so that the public summary can be sent to a model.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memcli.passes.base import NewMemory, PassContext, PassOutput
from memcli.segmentation import line_rewriting, lines
from memcli.segmentation.lines import Line
from memcli.segmentation.model_lines import merge_model_lines
from memcli.store import topics, turns
from memcli.store.filters import Selector
from memcli.store.visibility import UNRESTRICTED, Visibility
from memcli.text import periods
from memcli.text.periods import ALL, CONVERSATION, Period

MAX_LINES = {CONVERSATION: 6, "day": 10, "week": 10, "month": 12, ALL: 12}
# The maximum number of input segments per summary, in descending order of importance.
_MAX_SEGMENTS = 80


class _Candidates(NamedTuple):
    """A summary's locally selected lines, the model's reply if valid, and the ids of the input turns."""

    local_lines: list[Line]
    reply: line_rewriting.ModelSummary | None = None
    input_turn_ids: Sequence[int] = ()


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    return PassOutput(
        {unit: [*_summarize(unit, False, pass_context), *_summarize(unit, True, pass_context)] for unit in units}
    )


def _summarize(unit: str, private: bool, pass_context: PassContext) -> list[NewMemory]:
    """Return a unit's public or private summary, and the hidden memories for a model's lines in it."""
    period = periods.ALL_TIME if unit == ALL else periods.parse_period_name(unit)
    if period is None or period.level == "day":
        local_lines, reply, input_turn_ids = _summarize_segments(unit, period, private, pass_context)
    else:
        local_lines, reply, input_turn_ids = _summarize_children(period, private, pass_context)
    if private:
        return [_build_summary(unit, period, local_lines, private, pass_context)] if local_lines else []
    merge_result = merge_model_lines(pass_context, unit, "summary_line", local_lines, reply, input_turn_ids)
    return (
        [_build_summary(unit, period, merge_result.lines, private, pass_context), *merge_result.new_memories]
        if merge_result.lines
        else merge_result.new_memories
    )


def _build_summary(
    unit: str, period: Period | None, selected_lines: list[Line], private: bool, pass_context: PassContext
) -> NewMemory:
    level = period.level if period else CONVERSATION
    day, turn_id = selected_lines[0].day, selected_lines[0].turn_ids[0]
    name = (
        period.name
        if period
        else turns.get_turns_by_id(pass_context.store, UNRESTRICTED, [turn_id])[turn_id].conversation
    )
    parent_units = {"day": [periods.get_week_period(day).name, periods.get_month_period(day).name], "month": [ALL]}.get(
        level, []
    )
    data = {"period": period.name if period else CONVERSATION, "worths": [line.salience for line in selected_lines]}
    return NewMemory(
        kind="summary",
        text=lines.format_lines(
            selected_lines, dated=level not in ("day", CONVERSATION) or selected_lines[-1].day != day
        ),
        sources=[turn_id for line in selected_lines for turn_id in line.turn_ids],
        slot=f"{level} {name} {'private' if private else ''}",
        anchored=False,
        data=data | ({"private": True} if private else {}),
        status=level,
        lookup=unit,
        starts=period.start if period and unit != ALL else None,
        ends=period.end if period and unit != ALL else None,
        dependents=[("summarize", name) for name in parent_units],
    )


def _summarize_segments(unit: str, day: Period | None, private: bool, pass_context: PassContext) -> _Candidates:
    if day:
        segments = topics.list_top_segments_between(
            pass_context.store, UNRESTRICTED, day.start, day.end, private, _MAX_SEGMENTS
        )
    else:
        segments = topics.list_top_conversation_segments(
            pass_context.store, UNRESTRICTED, int(unit.partition(":")[2]), private, _MAX_SEGMENTS
        )
        if sum(len(segment.sources) for segment in segments) < 2:  # A single turn needs no summary.
            return _Candidates([])

    def filter_by_day(candidate_lines: list[Line]) -> list[Line]:
        return [line for line in candidate_lines if line.day == date.fromisoformat(unit)] if day else candidate_lines

    max_lines = MAX_LINES["day" if day else CONVERSATION]
    max_lines = min(max_lines, MAX_LINES[CONVERSATION] - 1 + len({segment.session_id for segment in segments}))
    local_lines = (
        lines.select_lines(filter_by_day(lines.load_highlight_lines(pass_context.store, segments)), max_lines)
        if segments
        else []
    )
    if pass_context.model and local_lines and not private:
        reply = line_rewriting.summarize_with_model(
            pass_context.model,
            filter_by_day(line_rewriting.load_turn_lines(pass_context.store, segments)),
            local_lines,
            max_lines,
        )
        return _Candidates(local_lines, reply, [turn_id for segment in segments for turn_id in segment.sources])
    return _Candidates(local_lines)


def _summarize_children(period: Period, private: bool, pass_context: PassContext) -> _Candidates:
    child_summaries = topics.list_summaries_between(
        pass_context.store, UNRESTRICTED, "month" if period.level == ALL else "day", period.start, period.end
    )
    child_summaries = [summary for summary in child_summaries if summary.private == private]
    candidate_lines, max_lines = (
        [line for summary in child_summaries for line in lines.parse_summary_lines(summary)],
        MAX_LINES[period.level],
    )
    # The lower-level summaries may still cite a turn that was just hidden.
    visible_ids = topics.filter_turn_ids(
        pass_context.store,
        {turn_id for line in candidate_lines for turn_id in line.turn_ids},
        Selector(Visibility(include_private=private)),
    )
    candidate_lines = [line for line in candidate_lines if visible_ids.issuperset(line.turn_ids)]
    local_lines = lines.select_lines(candidate_lines, max_lines)
    # A single lower-level summary needs no model call.
    if (
        pass_context.model
        and len(child_summaries) > 1
        and not private
        and (reply := line_rewriting.summarize_with_model(pass_context.model, candidate_lines, local_lines, max_lines))
    ):
        return _Candidates(local_lines, reply, sorted(visible_ids))
    return _Candidates(local_lines)
