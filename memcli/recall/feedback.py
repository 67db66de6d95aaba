"""Feedback on memories, and the resulting updates of the ranker's weights."""

from memcli.arguments import get_row, list_rows
from memcli.passes.service_context import ServiceContext
from memcli.recall.learning import RankedExample, apply_gradient_step, record_question
from memcli.recall.service import rank_turns
from memcli.records import Feedback, Filter
from memcli.store import chat as queries
from memcli.store import settings, turns
from memcli.store.rows import Row, TurnRow, collect_turn_ids
from memcli.text.cleaning import sanitize_text

# The number of top-ranked turns that feedback contrasts a memory with.
_CONTRAST_COUNT = 20


def record_feedback(services: ServiceContext, id: str, *, useful: bool = True, query: str | None = None) -> Feedback:
    """Implement `Journal.feedback`."""
    row = get_row(services, id)
    cited_rows = list_rows(services, queries.list_cited_ids(services.store, row.uid))
    reply = (
        row
        if cited_rows and isinstance(row, TurnRow)
        else queries.get_last_citing_reply(services.store, services.visibility, row.uid)
    )
    if query is None and reply:
        query = next(
            (
                turn.text
                for turn in turns.list_surrounding_turns(services.store, services.visibility, reply, 1)
                if turn.address < reply.address
            ),
            None,
        )
    rows = cited_rows or [row]
    has_updated_weights = bool(query) and update_ranking_weights(
        services, sanitize_text(query or ""), rows, None, useful
    )
    with services.begin_correction("feedback", row.id) as operation_id:
        services.record_uses(rows, "useful" if useful else "not useful", operation_id=operation_id)
    return Feedback([judged_row.to_record() for judged_row in rows], useful, has_updated_weights)


def update_ranking_weights(
    services: ServiceContext,
    query: str,
    judged_rows: list[Row],
    contrast_rows: list[Row] | None,
    useful: bool,
    filters: Filter | None = None,
) -> bool:
    """Apply one gradient step that ranks `judged_rows` above `contrast_rows` if `useful`, and below them otherwise.

    If `contrast_rows` is None, the top-ranked turns for `query` are used. Returns whether the weights changed.
    """
    if not (services.store.writable and services.get_setting("ranking.learning")):
        return False
    ranking, judged_ids = rank_turns(services, query, filters=filters), collect_turn_ids(judged_rows)
    ranked_turns = ranking.turns
    contrast_ids = (
        {candidate.turn.row_id for candidate in ranked_turns[:_CONTRAST_COUNT] if candidate.turn.text != query}
        if contrast_rows is None
        else collect_turn_ids(contrast_rows)
    )
    examples = [
        RankedExample(candidate.features, candidate.logit, (candidate.turn.row_id in judged_ids) == useful)
        for candidate in ranked_turns
        if candidate.turn.row_id in judged_ids or candidate.turn.row_id in contrast_ids
    ]
    with services.store.begin_write():
        old_adjustment = services.get_setting("ranking.adjustment")
        new_adjustment = apply_gradient_step(old_adjustment, examples)
        settings.set_setting(services.store, "ranking.adjustment", new_adjustment or None)
        if ranking.query.vector is not None:
            record_question(services.store, ranking.query.vector, sorted(judged_ids)[:_CONTRAST_COUNT])
    return bool(new_adjustment != old_adjustment)
