"""Associative retrieval for `--wander`: turns that are similar to the top matches, diversified over time."""

import math
from collections.abc import Callable, Mapping

from memcli.recall.search import Ranking, ScoredTurn
from memcli.records import Hit
from memcli.text.tokens import truncate_text
from memcli.text.words import extract_terms

_MAX_SEEDS = 3
# Turns below this cosine range are unrelated, and turns above it are near-duplicates.
_MIN_COSINE, _MAX_COSINE = 0.2, 0.8
_MIN_TERM_COUNT = 3


def find_associations(
    query: str,
    search: Callable[[str], Ranking],
    compute_retentions: Callable[[list[str]], Mapping[str, float]],
    limit: int,
) -> list[Hit]:
    """Use the top matches of `query` as further queries, and weight their results by similarity and retention."""
    ranking = search(query)
    seeds = [
        scored_turn
        for scored_turn in ranking.turns[:_MAX_SEEDS]
        if scored_turn.is_match and scored_turn.score >= ranking.turns[0].score * 0.7
    ]
    if not seeds:
        return []
    candidates: dict[str, tuple[float, ScoredTurn]] = {}
    for seed_ranking in (ranking, *(search(truncate_text(seed.focus, 80)) for seed in seeds)):
        for scored_turn in seed_ranking.turns:
            similarity = (
                scored_turn.similarity or 0.5 * scored_turn.score * scored_turn.is_direct_match
            )  # Fall back to keywords.
            if similarity > candidates.get(scored_turn.turn.id, (_MIN_COSINE,))[0]:
                candidates[scored_turn.turn.id] = similarity, scored_turn
    seed_sessions = {seed.turn.session_id for seed in seeds}
    associations = [
        (similarity, scored_turn)
        for similarity, scored_turn in candidates.values()
        if similarity < _MAX_COSINE
        and scored_turn.turn.session_id not in seed_sessions
        and len(extract_terms(scored_turn.focus)) >= _MIN_TERM_COUNT
    ]
    retention_by_id = compute_retentions([scored_turn.turn.id for _, scored_turn in associations])
    weighted_turns = [
        (similarity * (0.75 + 0.25 * retention_by_id[scored_turn.turn.id]), scored_turn)
        for similarity, scored_turn in associations
    ]
    return _diversify_by_time(weighted_turns, [seed.turn.time.timestamp() for seed in seeds], limit)


def _diversify_by_time(
    weighted_turns: list[tuple[float, ScoredTurn]], timestamps: list[float], limit: int
) -> list[Hit]:
    """Greedily select up to `limit` turns, one per session, penalizing those close in time to a selected turn."""
    all_timestamps = [*timestamps, *(scored_turn.turn.time.timestamp() for _, scored_turn in weighted_turns)]
    time_scale = max((max(all_timestamps) - min(all_timestamps)) / (limit + 1), 1.0)

    def compute_score(weight: float, scored_turn: ScoredTurn) -> float:
        gap = min(abs(scored_turn.turn.time.timestamp() - timestamp) for timestamp in timestamps)
        return weight * (1 - 0.7 * math.exp(-gap / time_scale))

    hits: list[Hit] = []
    while weighted_turns and len(hits) < limit:
        weight, best_turn = max(weighted_turns, key=lambda pair: compute_score(*pair))
        hits.append(
            Hit(
                memory=best_turn.turn.to_record(),
                score=compute_score(weight, best_turn),
                outdated=best_turn.outdated,
                focus=best_turn.focus,
            )
        )
        timestamps.append(best_turn.turn.time.timestamp())
        weighted_turns = [pair for pair in weighted_turns if pair[1].turn.session_id != best_turn.turn.session_id]
    return hits
