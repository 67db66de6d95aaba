"""Absolute relevance thresholds. The ranker's scores are relative, so they cannot show that nothing matches.

`python -m benchmarks.recall DATA empty` measures how often each query type returns no results.
"""

import math

import numpy as np
from numpy.typing import NDArray

from memcli.recall.candidates import Search, SimilarityScale
from memcli.recall.features import CandidateFeatures
from memcli.recall.keywords import FloatArray
from memcli.recall.ranker import FeatureScores

# The similarity that an unrelated query reaches by chance grows with the turn count, up to a limit.
_BASELINE, _BASELINE_GROWTH, _BASELINE_MAX_TURNS = 0.14, 0.4, 2000
# A turn's neighbours add chance matches, so its baseline has this minimum in a journal of any size.
_CONVERSATION_BASELINE = 0.3
_SIMILARITY_UNIT = 0.1
# Without a vector, a match needs this fraction of the query's terms, or of their synonyms.
_MIN_TERM_COVERAGE, _MIN_RELATED_COVERAGE = 0.13, 0.5
_EXACT_MATCH_RELEVANCE = 5.0
# The maximum logit gap to the best turn, for a related turn and for one that matches only through its context.
_MAX_RELATED_GAP, _MAX_CONTEXT_GAP = 9.0, 3.0


def _has_neighbours(candidates: CandidateFeatures) -> NDArray[np.bool_]:
    turns_by_address = candidates.turns_by_address
    return np.array(
        [turn.address - 1 in turns_by_address or turn.address + 1 in turns_by_address for turn in candidates.turns]
    )


def compute_relevance(search: Search, candidates: CandidateFeatures) -> FloatArray:
    """Return each candidate's relevance relative to the chance baseline. A direct match has 1 or more."""
    features, query, prior = candidates.features, search.query, SimilarityScale()
    cosines = candidates.cosines if search.scale.calibrated else prior.mean + prior.std * features["meaning"]
    similarity = cosines + 0.5 * features["window_related"] + 0.1 * candidates.window_coverage
    similarity += 0.15 * features["speaker"] * bool(query.speakers)
    log_size = math.log(min(max(search.indexes.turn_count, 1), _BASELINE_MAX_TURNS), _BASELINE_MAX_TURNS)
    baseline = np.maximum(
        _BASELINE + _BASELINE_GROWTH * log_size**1.4, _CONVERSATION_BASELINE * _has_neighbours(candidates)
    )
    keyword_relevance = np.maximum(
        candidates.window_coverage / _MIN_TERM_COVERAGE, features["window_related"] / _MIN_RELATED_COVERAGE
    )
    relevance = np.where(
        np.isnan(candidates.cosines), keyword_relevance, 1 + (similarity - baseline) / _SIMILARITY_UNIT
    )
    if query.is_time_only:
        relevance = _EXACT_MATCH_RELEVANCE * (features["in_period"] + features["event_date"] > 0)
    elif "question" in query.intents:  # A question about a time may share no word with its answer.
        relevance = np.where(
            features["in_period"] + features["after_period"] > 0.7, np.maximum(relevance, 1), relevance
        )
    return np.asarray(
        np.where(features["exact"] + features["fact"] > 0, np.maximum(relevance, _EXACT_MATCH_RELEVANCE), relevance)
    )


def compute_match_mask(
    search: Search, candidates: CandidateFeatures, relevance: FloatArray, scored: FeatureScores
) -> NDArray[np.bool_]:
    """Return a mask of the candidates to list, given that at least one is a direct match."""
    if search.query.is_time_only:
        return relevance >= 1
    features, fitted_logits = candidates.features, scored.logits - scored.contributions["exact"]
    gap = fitted_logits.max() - fitted_logits
    # A turn in a conversation can match through its neighbours. A standalone note must match directly.
    in_context = _has_neighbours(candidates) & (
        (features["wide_words"] > 0) | (gap < _MAX_CONTEXT_GAP) | (features["meaning"] >= 2)
    )
    return np.asarray(
        (((relevance >= 1) | in_context) & (gap < _MAX_RELATED_GAP)) | (features["exact"] + features["fact"] > 0)
    )


def compute_confidence(relevance: FloatArray) -> float:
    """Map the maximum of `relevance` to a confidence: 0.5 at the match threshold, approaching 1 above it."""
    return 1 - 0.5 * math.exp(-(float(relevance.max()) - 1) / 3)
