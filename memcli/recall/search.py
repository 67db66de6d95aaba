"""Ranks turns for a query. `hits` builds the result list from the ranking, and `context` builds prompt text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from memcli.recall import outdated, ranker, reranking, threshold
from memcli.recall.candidates import Search
from memcli.recall.features import CandidateFeatures, extract_features
from memcli.recall.keywords import FloatArray
from memcli.recall.learning import compute_usefulness
from memcli.recall.query import Query
from memcli.store import uses
from memcli.store.rows import MemoryRow, TurnRow
from memcli.store.search import compute_union

_DEFAULT_IMPORTANCE = 0.3
# A logit difference of this size divides the score by e.
_SCORE_TEMPERATURE = 4.0
_WEAK_LOGIT_GAP = 3.0


@dataclass(frozen=True)
class ScoredTurn:
    """A ranked turn. `logit` is comparable only within one query; `score`, from 0 to 1, is for display.

    `is_match` means that it is listed, and `is_direct_match` that it matches independently of its neighbours. `is_weak`
    marks an indirect match far below the best logit, which is omitted once it has decayed. `focus` is its passage most
    similar to the query. `previous_turn` is None if that turn is hidden.
    """

    turn: TurnRow
    logit: float
    score: float
    similarity: float
    is_match: bool
    is_direct_match: bool
    is_weak: bool
    outdated: bool
    focus: str
    previous_turn: TurnRow | None
    _scores: ranker.FeatureScores = field(repr=False, compare=False)
    _index: int = field(repr=False, compare=False)

    @property
    def features(self) -> dict[str, float]:
        """Each feature's standardised value, which `ranking.adjustment` multiplies."""
        return {name: float(values[self._index]) for name, values in self._scores.values.items()}

    @property
    def parts(self) -> dict[str, float]:
        """Each feature's contribution to `logit`."""
        return {name: float(values[self._index]) for name, values in self._scores.contributions.items()}


@dataclass(frozen=True)
class Ranking:
    """The top turns for a query, best first; empty if nothing matches.

    `matching_memories` are the facts, plans and insights that cover most of the query.
    """

    search: Search
    turns: list[ScoredTurn]
    matching_memories: list[MemoryRow]

    @property
    def query(self) -> Query:
        return self.search.query


@dataclass(frozen=True)
class Retrieval:
    """A query's candidates with all their features, before any weights are applied."""

    search: Search
    candidates: CandidateFeatures
    outdated_turns: outdated.OutdatedTurns

    @property
    def weights_name(self) -> str:
        """The name of the ranker network to use for these candidates."""
        if self.search.query.is_time_only:
            return "browsing"
        return "keywords" if np.isnan(self.candidates.cosines).all() else "hybrid"


def run_retrieval(search: Search, supports_text: Callable[[str], bool], count: int) -> Retrieval:
    """Retrieve about `count` candidates and compute their features."""
    addresses = search.retrieve_candidates(count)
    outdated_turns = outdated.find_outdated_turns(search, addresses)
    addresses = compute_union(
        addresses, search.filter_allowed(search.indexes.get_addresses(outdated_turns.required_turn_ids))
    )
    if not len(addresses):
        return Retrieval(search, CandidateFeatures([], [], {}, np.zeros(0), np.zeros(0), {}), outdated_turns)
    candidates = extract_features(search, addresses, supports_text)
    supports_fact = np.array([turn.row_id in outdated_turns.supporting_turn_ids for turn in candidates.turns], float)
    features = candidates.features | _compute_usage_features(search, candidates.turns) | {"fact": supports_fact}
    return Retrieval(search, replace(candidates, features=features), outdated_turns)


def _compute_usage_features(search: Search, turns: Sequence[TurnRow]) -> dict[str, FloatArray]:
    """Compute the `used` and `importance` features of `turns` from their feedback, pins and stored strengths."""
    store = search.indexes.store
    strengths = uses.get_strengths(store, [turn.id for turn in turns])
    importance = [strengths[turn.id].importance if turn.id in strengths else _DEFAULT_IMPORTANCE for turn in turns]
    return {
        "used": compute_usefulness(store, search.query.vector, turns),
        "importance": np.where([turn.pinned for turn in turns], 1.0, importance) - _DEFAULT_IMPORTANCE,
    }


def rank_candidates(
    retrieval: Retrieval,
    weights: ranker.Ranker,
    adjustment: Mapping[str, float],
    reranker: reranking.RerankerProtocol | None = None,
) -> Ranking:
    """Score and sort the candidates of `retrieval`. If `reranker` is not None, it rescores the top candidates."""
    search, candidates = retrieval.search, retrieval.candidates
    if not candidates.turns or (relevance := threshold.compute_relevance(search, candidates)).max() < 1:
        return Ranking(search, [], retrieval.outdated_turns.matching_memories)
    scores = ranker.score_turns(weights[retrieval.weights_name], candidates.features, adjustment)
    if reranker and search.query.terms and reranker.can_read(search.query.text):
        _apply_reranker(retrieval, scores, weights["deep"], reranker)
    scores.contributions["validity"] = _compute_validity_boost(retrieval, scores.logits)
    logits = scores.logits
    match_mask = threshold.compute_match_mask(search, candidates, relevance, scores) | (
        scores.contributions["validity"] > 0
    )
    display_scores = threshold.compute_confidence(relevance) * np.exp((logits - logits.max()) / _SCORE_TEMPERATURE)
    weak_mask = (relevance < 1) & (logits < logits.max() - _WEAK_LOGIT_GAP)
    similarities = np.nan_to_num(candidates.cosines)
    turns = [
        ScoredTurn(
            turn=turn,
            logit=float(logits[index]),
            score=float(display_scores[index]),
            similarity=float(similarities[index]),
            is_match=bool(match_mask[index]),
            is_direct_match=bool(relevance[index] >= 1),
            is_weak=bool(weak_mask[index]),
            outdated=turn.row_id in retrieval.outdated_turns.replacements,
            focus=candidates.focus[index],
            previous_turn=candidates.turns_by_address.get(turn.address - 1),
            _scores=scores,
            _index=index,
        )
        for index, turn in enumerate(candidates.turns)
    ]
    turns.sort(
        key=lambda scored_turn: (scored_turn.logit, scored_turn.turn.time, scored_turn.turn.row_id), reverse=True
    )
    return Ranking(search, turns, retrieval.outdated_turns.matching_memories)


def _apply_reranker(
    retrieval: Retrieval,
    scores: ranker.FeatureScores,
    network: ranker.RankerNetwork,
    reranker: reranking.RerankerProtocol,
) -> None:
    """Add the reranker's contributions to `scores`. Turns that were not reranked get the minimum adjustment."""
    indices, features = reranking.compute_reranker_features(
        reranker, retrieval.search.query, retrieval.candidates, scores.logits
    )
    if not len(indices):
        return
    contributions = network.compute_contributions(features)
    candidate_count = len(retrieval.candidates.turns)
    scores.contributions["unread"] = np.full(candidate_count, np.sum(list(contributions.values()), axis=0).min())
    scores.contributions["unread"][indices] = 0
    for name, values in contributions.items():
        scores.contributions.setdefault(name, np.zeros(candidate_count))[indices] += values


def _compute_validity_boost(retrieval: Retrieval, logits: FloatArray) -> FloatArray:
    """Return logit boosts that rank a replacement just above its outdated turn, or the reverse for a past query."""
    boost, turns, query = np.zeros(len(logits)), retrieval.candidates.turns, retrieval.search.query
    if query.period:
        return boost
    index_by_turn_id = {turn.row_id: index for index, turn in enumerate(turns)}
    exact = retrieval.candidates.features["exact"]
    for outdated_id, replacement_ids in retrieval.outdated_turns.replacements.items():
        replacement_indices = [index_by_turn_id[turn_id] for turn_id in replacement_ids if turn_id in index_by_turn_id]
        if outdated_id not in index_by_turn_id or not replacement_indices:
            continue
        replacement_index = max(replacement_indices, key=lambda index: logits[index])
        preferred_index, competing_index = (
            (index_by_turn_id[outdated_id], replacement_index)
            if query.is_about_past
            else (replacement_index, index_by_turn_id[outdated_id])
        )
        # Reorder only near the best logit, and never above an exact match.
        if logits[competing_index] > logits.max() - 2 and not exact[competing_index]:
            boost[preferred_index] = max(
                boost[preferred_index], logits[competing_index] - logits[preferred_index] + 0.1
            )
    return boost
