"""The ranking features of a query's candidates, shared by training and recall."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memcli.models.word_vectors import load_word_vectors
from memcli.recall import text_features
from memcli.recall.candidates import SECONDS_PER_DAY, CandidateSet, Search, compute_first_stage_scores, to_local_seconds
from memcli.recall.keywords import FloatArray
from memcli.recall.query import Query
from memcli.store import turns
from memcli.store.rows import TURN_INDEX_BITS, TurnRow
from memcli.store.search import Addresses, is_in_sorted
from memcli.text.dates import find_dates
from memcli.text.sentences import PASSAGE_BYTES
from memcli.text.words import has_cjk

# Word cosines are rescaled from this range to the range from 0 (unrelated) to 1 (synonyms).
_UNRELATED_COSINE, _SYNONYM_COSINE = 0.2, 0.8
_TOP_CANDIDATE_COUNT = 8


@dataclass(frozen=True)
class CandidateFeatures:
    """The candidate turns that the ranker scores, and parallel arrays, sorted by address.

    `focus` is each turn's passage that is most similar to the query. `window_coverage` is the fraction of the query's
    terms, unindexed ones included, in a turn or its neighbours. `turns_by_address` includes those neighbours.
    """

    turns: list[TurnRow]
    focus: list[str]
    features: dict[str, FloatArray]
    cosines: FloatArray
    window_coverage: FloatArray
    turns_by_address: dict[int, TurnRow]


def extract_features(search: Search, addresses: Addresses, supports_text: Callable[[str], bool]) -> CandidateFeatures:
    """Load the turns at `addresses` and their neighbours, and compute their features for the query."""
    candidates = search.load_candidates(search.add_neighbours(addresses, (-2, -1, 1)))
    turns_by_address = turns.get_turns_by_address(
        search.indexes.store, search.selector.visibility, candidates.addresses.tolist()
    )
    rows = [turns_by_address[address] for address in candidates.addresses.tolist()]
    focus = [
        _select_focus(row.text, passage_index, passage_count, search.query)
        for row, passage_index, passage_count in zip(
            rows, candidates.passage_indices, candidates.passage_counts, strict=True
        )
    ]
    cosines = np.where([supports_text(text) for text in focus], candidates.cosines, np.nan)
    is_candidate = is_in_sorted(candidates.addresses, addresses)
    turn_features = [
        text_features.extract_text_features(text) if is_selected else text_features.extract_neighbour_features(text)
        for text, is_selected in zip(focus, is_candidate, strict=True)
    ]
    features = search.compute_features(candidates, cosines)
    features |= dict(
        zip(text_features.FEATURE_NAMES, np.array([item.values for item in turn_features], float).T, strict=True)
    )
    features |= _compute_lexical_features(search, candidates, rows, turn_features)
    features |= _compute_conversation_features(candidates, features, is_candidate)
    features |= _compute_temporal_features(search.query, candidates, rows, focus, features, is_candidate)
    features["side"] = _compute_anchor_side(search, candidates, features)
    features |= _compute_intent_features(search.query, features)
    term_matches = search.keywords.match_terms(candidates.addresses).astype(float)
    window_matches = np.max(
        [term_matches, *(candidates.get_neighbour_values(term_matches, offset) for offset in (-2, -1, 1))], axis=0
    )
    window_coverage = search.keywords.normalized_idf @ window_matches
    indices = np.flatnonzero(is_candidate)
    return CandidateFeatures(
        [rows[index] for index in indices],
        [focus[index] for index in indices],
        {name: values[indices] for name, values in features.items()},
        cosines[indices],
        window_coverage[indices],
        turns_by_address,
    )


def _select_focus(text: str, passage_index: int, passage_count: int, query: Query) -> str:
    """Return approximately passage `passage_index` of `text`, or without vectors the text at the first query term."""
    if len(text) <= PASSAGE_BYTES * 1.5:
        return text
    if passage_count:
        # Passages have similar sizes, so proportional offsets approximate the encoder's split.
        return text[
            max(0, len(text) * passage_index // passage_count - 60) : len(text) * (passage_index + 1) // passage_count
            + 60
        ]
    lowercase_text = text.lower()
    first_match = min((position for term in query.terms if (position := lowercase_text.find(term)) >= 0), default=0)
    return text[max(0, first_match - PASSAGE_BYTES // 4) : first_match + PASSAGE_BYTES]


def _score_phrase_match(text: str, phrase: str) -> float:
    """Return 1 if `text` contains `phrase` at word boundaries, 0.6 if its capitalization differs, and otherwise 0."""
    if phrase.lower() not in text.lower():
        return 0.0
    needs_left_boundary, needs_right_boundary = (
        character.isalnum() and not has_cjk(character) for character in (phrase[0], phrase[-1])
    )
    pattern = "(?<![a-z0-9])" * needs_left_boundary + re.escape(phrase.lower()) + "(?![a-z0-9])" * needs_right_boundary
    return 0.0 if not re.search(pattern, text.lower()) else 1.0 if phrase in text or phrase[1:].islower() else 0.6


def _compute_lexical_features(
    search: Search,
    candidates: CandidateSet,
    rows: Sequence[TurnRow],
    turn_features: Sequence[text_features.TextFeatures],
) -> dict[str, FloatArray]:
    """Compute the features for exact phrases, bigrams and synonyms of the query's terms."""
    query, keywords, word_vectors = search.query, search.keywords, load_word_vectors()
    max_cosines = word_vectors.compute_max_cosines(
        word_vectors.get_rows(keywords.terms), [item.vector_rows for item in turn_features]
    )
    similarity = np.clip((max_cosines - _UNRELATED_COSINE) / (_SYNONYM_COSINE - _UNRELATED_COSINE), 0, 1)
    term_relatedness: FloatArray = np.asarray(np.maximum(similarity, keywords.match_terms(candidates.addresses)))
    window_related = np.max(
        [term_relatedness, *(candidates.get_neighbour_values(term_relatedness, offset) for offset in (-2, -1, 1))],
        axis=0,
    )
    term_weights = keywords.normalized_idf
    bigrams = [f" {first_term} {second_term} " for first_term, second_term in pairwise(query.terms)]

    def score_phrases(phrases: Sequence[str]) -> FloatArray:
        scores = [[_score_phrase_match(row.text, phrase) for row in rows] for phrase in phrases]
        return np.asarray(np.mean(scores, axis=0)) if scores else np.zeros(len(rows))

    return {
        "related_words": term_weights @ term_relatedness,
        "window_related": term_weights @ window_related,
        "sitting_related": term_weights @ candidates.compute_session_max(term_relatedness),
        "word_pairs": np.array([sum(map(item.stems.__contains__, bigrams)) for item in turn_features])
        / (len(bigrams) + 1),
        "phrase": score_phrases(query.phrases),
        "exact": score_phrases(query.literals),
    }


def _compute_conversation_features(
    candidates: CandidateSet, features: dict[str, FloatArray], is_candidate: np.ndarray
) -> dict[str, FloatArray]:
    """Compute the features that relate a turn to others: preceding questions, repetition and relative scores."""
    is_question, scores = (features["question"] > 0).astype(float), compute_first_stage_scores(features)
    session_ids, top_indices = (
        candidates.addresses >> TURN_INDEX_BITS,
        np.argsort(np.where(is_candidate, -scores, np.inf))[:_TOP_CANDIDATE_COUNT],
    )
    centred_vectors = candidates.vectors - candidates.vectors.mean(axis=0)
    centred_vectors /= np.maximum(np.linalg.norm(centred_vectors, axis=1, keepdims=True), 1e-6)
    has_previous = np.diff(candidates.addresses, prepend=-1) == 1
    return {
        "answers_meaning": candidates.get_neighbour_values(features["meaning"] * is_question, -1),
        "answers_words": candidates.get_neighbour_values(features["coverage"] * is_question, -1),
        "answers": candidates.get_neighbour_values(is_question, -1),
        "repeats": has_previous * np.einsum("td,td->t", candidates.vectors, np.roll(candidates.vectors, 1, axis=0)),
        "echo": (
            (centred_vectors @ centred_vectors[top_indices].T) * (session_ids[:, None] != session_ids[top_indices])
        ).max(axis=1),
        "best_in_sitting": scores - candidates.compute_session_max(scores),
        "match_before": np.maximum(candidates.get_neighbour_values(scores - scores.max(), -1, -8), -8),
    }


def _compute_temporal_features(
    query: Query,
    candidates: CandidateSet,
    rows: Sequence[TurnRow],
    focus: Sequence[str],
    features: dict[str, FloatArray],
    is_candidate: np.ndarray,
) -> dict[str, FloatArray]:
    """Compute the overlap of mentioned dates with the query's period, and each turn's chronological order."""
    event_overlap = np.zeros(len(rows))
    if period := query.period:
        start, end = to_local_seconds(period.start), to_local_seconds(period.end)
        for index in np.flatnonzero(is_candidate & (features["time_word"] + features["number"] > 0)).tolist():
            for mention in find_dates(focus[index], rows[index].time):
                mention_start, mention_end = to_local_seconds(mention.start), to_local_seconds(mention.end)
                if mention_start < end and start < mention_end:  # A long range is weak evidence for one day in it.
                    event_overlap[index] = max(
                        event_overlap[index],
                        min(1, max(end - start, 7 * SECONDS_PER_DAY) / max(mention_end - mention_start, 1)),
                    )
    weights = np.exp(compute_first_stage_scores(features)) * is_candidate
    signed_weight = (candidates.local_times[:, None] > candidates.local_times) @ weights - (
        candidates.local_times[:, None] < candidates.local_times
    ) @ weights
    relative_order = signed_weight / weights.sum()
    # For list queries, prefer the first mention of each item, which is the most explicit. Otherwise prefer the latest.
    is_list_query = "several" in query.intents and "latest" not in query.intents
    return {
        "event_date": event_overlap,
        "dated_in_period": (features["in_period"] + features["after_period"]) * features["time_word"],
        "order": relative_order * (("latest" in query.intents) - ("first" in query.intents)),
        "told_first": -relative_order * is_list_query,
        "recency": relative_order * (not is_list_query),
    }


def _compute_anchor_side(search: Search, candidates: CandidateSet, features: dict[str, FloatArray]) -> FloatArray:
    """Return 1 for turns on the requested side of the anchor event, -1 on the other side, and 0 within a day of it."""
    anchor, keywords = search.query.anchor, search.keywords
    if anchor is None:
        return np.zeros(len(candidates.addresses))
    weights = keywords.idf * [term in anchor.terms for term in keywords.terms]
    anchor_coverage = weights @ keywords.match_terms(candidates.addresses) / weights.sum()
    event_index = np.argmax(anchor_coverage + 0.1 * features["speaker"] + 0.02 * features["meaning"])
    seconds_after = candidates.local_times - candidates.local_times[event_index]
    return np.asarray(
        anchor.side
        * np.sign(seconds_after)
        * (np.abs(seconds_after) > SECONDS_PER_DAY)
        * (anchor_coverage[event_index] > 0.6),
        float,
    )


def _compute_intent_features(query: Query, features: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """Compute whether each turn contains the requested answer type, and the features of the query itself.

    The `query_` features are constant across turns: they only interact with other features in the hidden layer.
    """
    ones = np.ones_like(features["meaning"])
    return {
        "tells_when": ("when" in query.intents) * features["time_word"],
        "tells_amount": ("amount" in query.intents) * features["number"],
        "tells_name": ("name" in query.intents) * features["names"],
        "addressed": (query.likely_speakers == ("assistant",)) * features["speaker"],
        "query_when": ones * ("when" in query.intents),
        "query_several": ones * ("several" in query.intents),
        "query_question": ones * ("question" in query.intents),
        "query_advice": ones * ("advice" in query.intents),
        "query_assistant": ones * (query.likely_speakers == ("assistant",)),
        "query_terms": ones * np.log1p(min(len(query.terms), 12)),
        "query_coverage": ones * features["coverage"].max(),
    }
