"""The `reflect` pass. Its units:

- `trends:MONTH`, `themes:MONTH` (the quarter that starts then) and a fact's id, which are computed locally;
- `turns:FIRST-LAST`, a range of turns whose total importance is high enough for reflection by a language model;
- `selection:DIGEST` and `questions:DIGEST`, the local and the model's reflection on the turns that a filter selects.

A model's units are never reprocessed locally, so adding a note does not remove a model's insights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from memcli.extraction.importance import compute_importance
from memcli.passes.base import NewMemory, PassContext, PassOutput
from memcli.reflection import themes, trends
from memcli.store import chat as queries
from memcli.store import memories, turns, work_queue
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow
from memcli.store.visibility import PUBLIC, UNRESTRICTED
from memcli.text.digests import compute_hex_digest
from memcli.text.periods import get_month_period

# The range of total importance for one reflection. An ordinary turn has an importance of 0.35.
MIN_BATCH_IMPORTANCE, MAX_BATCH_IMPORTANCE = 3.0, 60.0
MAX_RECENT_TURNS = 600
_MAX_SEGMENTS = 600
_MAX_SELECTED_TURNS = 3000


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    insights_by_unit = {unit: _compute_insights(unit, pass_context) for unit in units}
    return PassOutput(
        {unit: new_memories for unit, new_memories in insights_by_unit.items() if new_memories is not None}
    )


def _compute_insights(unit: str, pass_context: PassContext) -> list[NewMemory] | None:
    """Return the insights of `unit`, or None to leave its stored insights unchanged."""
    store, (kind, _, argument) = pass_context.store, unit.partition(":")
    if kind == "trends":
        return list(trends.find_trends(store, get_month_period(date.fromisoformat(f"{argument}-01"))))
    if kind == "themes":
        first_day = date.fromisoformat(f"{argument}-01")
        span = get_month_period(first_day).start, get_month_period(first_day.replace(month=first_day.month + 2)).end
        return list(
            themes.find_themes(store, queries.list_segment_keywords_between(store, UNRESTRICTED, *span, _MAX_SEGMENTS))
        )
    if kind == "turns":
        first_turn_id, last_turn_id = map(int, argument.split("-"))
        earlier_turns = queries.list_human_turns_between(
            store, PUBLIC, first_turn_id - MAX_RECENT_TURNS, first_turn_id - 1
        )
        return _reflect_with_model(
            unit,
            pass_context,
            queries.list_human_turns_between(store, PUBLIC, first_turn_id, last_turn_id),
            earlier_turns,
        )
    if kind not in ("selection", "questions"):
        return list(themes.describe_fact_change(store, unit))
    selected_turns = _load_selected_turns(pass_context)
    if argument != _compute_selection_digest(selected_turns):
        return None
    if kind == "questions":
        return _reflect_with_model(unit, pass_context, [turn for turn in selected_turns if not turn.private], None)
    outlines = queries.list_segment_keywords_for_turns(
        store, UNRESTRICTED, [turn.row_id for turn in selected_turns], _MAX_SEGMENTS
    )
    return list(themes.find_themes(store, outlines, is_selection=True))


def _reflect_with_model(
    unit: str, pass_context: PassContext, recent_turns: list[TurnRow], earlier_turns: list[TurnRow] | None
) -> list[NewMemory] | None:
    from memcli.reflection.llm import generate_insights

    if pass_context.model is None:
        return None
    selector: Selector = pass_context.options["filter"] if earlier_turns is None else Selector(PUBLIC)
    selector = replace(selector, visibility=selector.visibility.intersect(PUBLIC))
    insights = [
        insight
        for insight in memories.list_latest_memories(pass_context.store, "insight", selector, 40)
        if insight.unit != unit
    ]
    prior_insights = [insight for insight in insights if insight.lookup in ("conclusion", "trend")]
    return generate_insights(pass_context.model, recent_turns, [*(earlier_turns or ()), *prior_insights])


def _load_selected_turns(pass_context: PassContext) -> list[TurnRow]:
    selector = pass_context.options.get("filter")
    return turns.list_latest_turns(pass_context.store, selector, _MAX_SELECTED_TURNS) if selector else []


def _compute_selection_digest(selected_turns: Sequence[TurnRow]) -> str:
    return compute_hex_digest(*(turn.uid for turn in selected_turns))


def list_triggered_units(pass_context: PassContext) -> Iterator[str]:
    if "filter" not in pass_context.options:
        yield from _iter_turn_range_units(pass_context) if pass_context.model else ()
    elif selected_turns := _load_selected_turns(pass_context):
        kinds = ("selection", "questions") if pass_context.model else ("selection",)
        units = [f"{kind}:{_compute_selection_digest(selected_turns)}" for kind in kinds]
        yield from (
            unit
            for unit in units
            if not memories.list_unit_memories(pass_context.store, UNRESTRICTED, pass_context.pass_name, unit)
        )


def _iter_turn_range_units(pass_context: PassContext) -> Iterator[str]:
    """Yield a `turns:` unit for each range of unprocessed recent turns with sufficient total importance."""
    existing_units = [
        *work_queue.list_completed_units(pass_context.store, pass_context.pass_name),
        *work_queue.list_pending_units(pass_context.store, pass_context.pass_name),
    ]
    last_turn_id = max((int(unit.split("-")[1]) for unit in existing_units if unit.startswith("turns:")), default=0)
    new_turns = queries.list_human_turns_after(pass_context.store, PUBLIC, last_turn_id, MAX_RECENT_TURNS)
    first_turn_id, total_importance = None, 0.0
    for turn in new_turns:
        first_turn_id, total_importance = first_turn_id or turn.row_id, total_importance + compute_importance(turn.text)
        if total_importance >= (MIN_BATCH_IMPORTANCE if turn is new_turns[-1] else MAX_BATCH_IMPORTANCE):
            yield f"turns:{first_turn_id}-{turn.row_id}"
            first_turn_id, total_importance = None, 0.0
