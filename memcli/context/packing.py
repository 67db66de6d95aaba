"""Fills a context with the sentences of the highest utility per byte.

A sentence's utility is the expected fraction of the answer that it contains: a log-linear function of its features,
fitted by `training/fit_context.py`.
"""

import heapq
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from memcli.context.block import ContextBuilder, count_line_bytes
from memcli.context.sentences import SentenceCandidate
from memcli.models.encoder import DEFAULT_ENCODER, Encoder, Vectors
from memcli.models.weights import WEIGHTS

WEIGHTS_PATH = WEIGHTS / "context.json"
# Embedding sentences is slower than the search, and improves the selection only for small budgets.
SMALL_BUDGET_BYTES = 1700
MAX_EMBEDDED_SENTENCES = 56
_TYPICAL_OVERHEAD_BYTES = 20
# The weights are fitted on data where the ranker is most accurate. A temperature above 1 favours lower-ranked turns.
_TEMPERATURE = 1.4

Weights = Mapping[str, float]


@cache
def load_weights() -> dict[str, Weights]:
    """Load the weight sets `wording` (lexical features only) and `meaning` (with embedding similarity)."""
    return dict(json.loads(WEIGHTS_PATH.read_bytes()))


def compute_utilities(candidates: Sequence[SentenceCandidate], weights: Weights) -> list[float]:
    logits = [sum(weights[name] * value for name, value in candidate.features.items()) for candidate in candidates]
    return [math.exp(logit / _TEMPERATURE) for logit in logits]


def add_similarity_features(
    candidates: Sequence[SentenceCandidate], lexical_weights: Weights, query_vector: Vectors, encoder: Encoder
) -> list[SentenceCandidate]:
    """Return the top `candidates`, in their original order, with their cosine to `query_vector` as a feature."""
    utility_per_byte = np.array(compute_utilities(candidates, lexical_weights)) / [
        count_line_bytes(candidate.excerpt.text) + _TYPICAL_OVERHEAD_BYTES for candidate in candidates
    ]
    top_candidates = [candidates[index] for index in np.sort(np.argsort(-utility_per_byte)[:MAX_EMBEDDED_SENTENCES])]
    cosines = encoder.encode([candidate.excerpt.text for candidate in top_candidates]) @ query_vector
    return [
        replace(
            candidate, features=candidate.features | {"meaning": float(cosine), "turn_meaning": candidate.similarity}
        )
        for candidate, cosine in zip(top_candidates, cosines, strict=True)
    ]


def pack_sentences(
    builder: ContextBuilder,
    candidates: Sequence[SentenceCandidate],
    query_vector: Vectors | None,
    encoder: Encoder | None,
) -> None:
    """Add the top turn's best sentence to `builder`, truncated if necessary, then others by utility per byte."""
    if not candidates:
        return
    weights = load_weights()["wording"]
    is_small_budget = (
        builder.remaining_bytes <= SMALL_BUDGET_BYTES
        and sum(count_line_bytes(candidate.excerpt.text) + _TYPICAL_OVERHEAD_BYTES for candidate in candidates)
        > builder.remaining_bytes
    )
    # The `meaning` weights are valid only for the default encoder's cosines.
    if is_small_budget and query_vector is not None and encoder and encoder.name == DEFAULT_ENCODER:
        candidates, weights = (
            add_similarity_features(candidates, weights, query_vector, encoder),
            load_weights()["meaning"],
        )
    utilities = compute_utilities(candidates, weights)
    top_turn_indices = [
        index for index, candidate in enumerate(candidates) if candidate.excerpt.turn is candidates[0].excerpt.turn
    ]
    best_candidate = candidates[max(top_turn_indices, key=utilities.__getitem__)]
    if not builder.add_excerpts(*best_candidate.excerpts):
        builder.add_excerpts(best_candidate.excerpt, truncate=True)
    _pack_greedily(builder, candidates, utilities)


def _pack_greedily(
    builder: ContextBuilder, candidates: Sequence[SentenceCandidate], utilities: Sequence[float]
) -> None:
    """Add `candidates` by lazy greedy selection.

    Shared headings and labels reduce cost; covered terms reduce utility.
    """
    lengths = [sum(count_line_bytes(excerpt.text) for excerpt in candidate.excerpts) for candidate in candidates]
    covered_terms: set[str] = set()

    def build_heap_entry(index: int) -> tuple[float, int, int]:
        candidate = candidates[index]
        cost = lengths[index] + sum(map(builder.compute_overhead, candidate.excerpts))
        novelty = (len(candidate.terms - covered_terms) + 0.5) / (len(candidate.terms) + 0.5)
        return -utilities[index] * novelty / cost, index, cost

    by_session, by_turn = defaultdict(list), defaultdict(list)
    for index, candidate in enumerate(candidates):
        by_session[candidate.excerpt.turn.session_id].append(index)
        by_turn[candidate.excerpt.turn.row_id].append(index)
    queue, attempted_keys = sorted(map(build_heap_entry, range(len(candidates)))), set()
    while queue:
        _, index, cost = entry_key = heapq.heappop(queue)
        excerpts, turn = candidates[index].excerpts, candidates[index].excerpt.turn
        content_key = (turn.speaker, turn.time.date(), *(excerpt.text for excerpt in excerpts))
        if cost > builder.remaining_bytes or content_key in attempted_keys:
            continue
        if (current_key := build_heap_entry(index)) > entry_key:
            heapq.heappush(queue, current_key)
            continue
        attempted_keys.add(content_key)
        if builder.add_excerpts(*excerpts):
            covered_terms |= candidates[index].terms
            for other_index in {*by_session.pop(turn.session_id, ()), *by_turn.pop(turn.row_id, ())}:
                heapq.heappush(queue, build_heap_entry(other_index))
