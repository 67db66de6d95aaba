"""Candidate retrieval from the keyword and vector indexes, without loading turn text."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from memcli.models.encoder import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from memcli.recall.keywords import FloatArray, KeywordScorer
from memcli.recall.query import ROLES, Query
from memcli.store.filters import Selector
from memcli.store.rows import TURN_INDEX_BITS, encode_timestamp
from memcli.store.search import Addresses, Indexes, compute_union, is_in_sorted
from memcli.store.vectors import Vectors
from memcli.text.words import extract_terms

SECONDS_PER_DAY = 24 * 3600
_MAX_LITERAL_MATCHES = 60
_MIN_SEED_COUNT = 60
# The weight, in turns, of the prior that a small journal's similarity statistics are shrunk towards.
_PRIOR_TURN_COUNT = 8


def to_local_seconds(timestamp: datetime) -> int:
    """Return `timestamp` as local wall-clock seconds, so that calendar days compare equal across time zones."""
    return sum(encode_timestamp(timestamp))


def select_top_k(addresses: Addresses, scores: FloatArray, count: int) -> Addresses:
    """Return the `count` addresses with the highest `scores`. Ties go to the later address."""
    if len(addresses) <= count:
        return addresses
    return addresses[np.argpartition(scores + np.linspace(0, 1e-6, len(scores)), -count)[-count:]]


@dataclass(frozen=True)
class CandidateSet:
    """Per-turn arrays, sorted by address. A turn without a vector has a NaN cosine.

    `vectors` and `cosines` describe each turn's best passage, whose index is in `passage_indices`.
    """

    addresses: Addresses
    local_times: NDArray[np.int64]
    lengths: NDArray[np.int64]
    speakers: list[str]
    cosines: FloatArray
    vectors: Vectors
    passage_indices: NDArray[np.int64]
    passage_counts: NDArray[np.int64]

    def get_neighbour_values(self, values: FloatArray, offset: int, default: float = 0.0) -> FloatArray:
        """Return, for each turn, the value of the turn `offset` positions later in its session, or `default`."""
        indices = np.minimum(np.searchsorted(self.addresses, self.addresses + offset), len(self.addresses) - 1)
        return np.where(self.addresses[indices] == self.addresses + offset, values[..., indices], default)

    def compute_session_max(self, values: FloatArray) -> FloatArray:
        """Return, for each turn, the maximum of `values` in its session."""
        _, starts, session_indices = np.unique(
            self.addresses >> TURN_INDEX_BITS, return_index=True, return_inverse=True
        )
        return np.asarray(np.maximum.reduceat(values, starts, axis=-1)[..., session_indices])


@dataclass(frozen=True)
class SimilarityScale:
    """The distribution of a query's cosines to the journal. `calibrated` means that raw cosines are meaningful too."""

    mean: float = 0.1
    std: float = 0.1
    calibrated: bool = True


def _estimate_similarity_scale(query: Query, indexes: Indexes) -> SimilarityScale:
    prior = SimilarityScale()
    if query.vector is None or indexes.vector_index is None or not len(indexes.sample):
        return prior
    cosines, is_calibrated = (
        indexes.sample @ query.vector,
        indexes.vector_index.name in (DEFAULT_ENCODER, MULTILINGUAL_ENCODER),
    )
    if not is_calibrated and len(cosines) >= _PRIOR_TURN_COUNT:
        # Some embedding models give uniformly high cosines, so use the sample statistics without the prior.
        return SimilarityScale(float(cosines.mean()), max(float(cosines.std()), 1e-3), calibrated=False)
    sample_weight = len(cosines) / (len(cosines) + _PRIOR_TURN_COUNT)
    mean = prior.mean + sample_weight * (float(cosines.mean()) - prior.mean)
    return SimilarityScale(mean, prior.std + sample_weight * (float(cosines.std()) - prior.std))


class Search:
    """The candidate retrieval state of one query."""

    def __init__(self, query: Query, indexes: Indexes, selector: Selector) -> None:
        self.query, self.indexes, self.selector = query, indexes, selector
        self.selection = indexes.resolve_selector(selector)
        self.speaker_addresses = indexes.list_conversation_addresses(query.speakers)
        self.keywords = KeywordScorer(query, indexes, self.selection, self.speaker_addresses)
        # In a speaker's own conversations their name is mostly a greeting; elsewhere it is the turn's subject.
        name_mentions = compute_union(*map(indexes.get_postings, query.name_terms))
        self.name_mentions = name_mentions[~is_in_sorted(name_mentions, self.speaker_addresses)]
        self.scale = _estimate_similarity_scale(query, indexes)

    def retrieve_candidates(self, count: int) -> Addresses:
        """Return the sorted addresses of the top `count` turns that match the selector, plus all exact matches."""
        literal_matches = [
            self.indexes.find_substring_matches(text, extract_terms(text), self.selector, _MAX_LITERAL_MATCHES)
            for text in self.query.literals
        ]
        exact_matches = self.filter_allowed(compute_union(*literal_matches))
        seeds = self._retrieve_seeds(max(_MIN_SEED_COUNT, count // 2))
        candidates = self.load_candidates(self.add_neighbours(np.concatenate([exact_matches, seeds]), (-1, 1, 2)))
        if not len(candidates.addresses):
            return candidates.addresses
        allowed_mask = self.selection.is_allowed(candidates.addresses)
        scores = compute_first_stage_scores(self.compute_features(candidates, candidates.cosines))
        return compute_union(
            exact_matches, select_top_k(candidates.addresses[allowed_mask], scores[allowed_mask], count)
        )

    def add_neighbours(self, addresses: Addresses, offsets: tuple[int, ...]) -> Addresses:
        expanded_addresses = compute_union(*(addresses + offset for offset in (0, *offsets)))
        return expanded_addresses[~is_in_sorted(expanded_addresses, self.selection.hidden)]

    def filter_allowed(self, addresses: Addresses) -> Addresses:
        """Return the subset of `addresses` that the selector matches."""
        return addresses[self.selection.is_allowed(addresses)]

    def _retrieve_seeds(self, count: int) -> Addresses:
        """Return the top keyword and vector matches among all turns, the named speakers and the named period."""
        scopes: list[Addresses | None] = [self.selection.allowed]
        if 0 < len(self.speaker_addresses) < 0.7 * self.indexes.turn_count:
            scopes.append(self.filter_allowed(compute_union(self.speaker_addresses, self.name_mentions)))
        if period := self.query.period:
            for delay_seconds in (0, 14 * SECONDS_PER_DAY):  # Events are often reported days later.
                in_period = self.filter_allowed(
                    self.indexes.list_addresses_between(
                        to_local_seconds(period.start), to_local_seconds(period.end) + delay_seconds
                    )
                )
                scopes.append(
                    in_period[is_in_sorted(in_period, self.speaker_addresses)]
                    if len(self.speaker_addresses)
                    else in_period
                )
        keyword_matches, scores = self.keywords.compute_approximate_scores()
        seeds = []
        for index, scope in enumerate(scopes):
            # The last scope is the narrowest and most probable. The others cover a wrong name or date in the query.
            quota = count if index == len(scopes) - 1 else count // 2
            if scope is not None and (len(scope) <= quota or (index and self.query.vector is None)):
                seeds.append(scope[np.linspace(0, len(scope) - 1, min(len(scope), quota), dtype=np.intp)])
            # An answer may match the selector although the preceding question, which contains the terms, does not.
            in_scope = (
                slice(None)
                if scope is None
                else is_in_sorted(keyword_matches, scope) | is_in_sorted(keyword_matches + 1, scope)
            )
            seeds += [
                select_top_k(keyword_matches[in_scope], scores[in_scope], quota),
                self._find_nearest(scope, quota),
            ]
        return np.concatenate(seeds)

    def _find_nearest(self, scope: Addresses | None, count: int) -> Addresses:
        vector = self.query.vector
        if vector is None:
            return np.zeros(0, np.int64)
        nearest_addresses = self.indexes.find_nearest(vector, count, scope)
        if scope is None and is_in_sorted(nearest_addresses, self.selection.hidden).sum() > len(nearest_addresses) / 4:
            return self.indexes.find_nearest(
                vector, count, self.filter_allowed(self.indexes.list_addresses_between(-(2**40), 2**40))
            )
        return nearest_addresses

    def load_candidates(self, addresses: Addresses) -> CandidateSet:
        """Load metadata and best-passage vectors for `addresses`, skipping addresses without a turn."""
        turns, vector = self.indexes.load_metadata(addresses), self.query.vector
        size = len(turns.addresses)
        cosines, best_vectors = (
            np.full(size, np.nan),
            np.zeros((size, 0 if vector is None else len(vector)), np.float32),
        )
        passage_indices, passage_counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
        passage_addresses, vectors = self.indexes.load_passages(
            turns.addresses if vector is not None else addresses[:0]
        )
        if vector is not None and len(passage_addresses):
            similarities = vectors @ vector
            embedded_addresses, starts, counts = np.unique(passage_addresses, return_index=True, return_counts=True)
            best_rows, indices = (
                np.lexsort((-similarities, passage_addresses))[starts],
                np.searchsorted(turns.addresses, embedded_addresses),
            )
            best_vectors[indices], passage_indices[indices], passage_counts[indices] = (
                vectors[best_rows],
                best_rows - starts,
                counts,
            )
            cosines[indices] = np.where(vectors[best_rows].any(axis=1), similarities[best_rows], np.nan)
        return CandidateSet(
            turns.addresses,
            turns.local_times,
            turns.term_counts,
            turns.speakers,
            cosines,
            best_vectors,
            passage_indices,
            passage_counts,
        )

    def compute_features(self, candidates: CandidateSet, cosines: FloatArray) -> dict[str, FloatArray]:
        """Compute the ranking features that do not require turn text."""
        keyword_features = self.keywords.compute_features(candidates.addresses, candidates.lengths)
        # For a turn without a usable vector, estimate the similarity from its keyword coverage.
        similarity = np.where(
            np.isnan(cosines), 3.5 * keyword_features["coverage"], (cosines - self.scale.mean) / self.scale.std
        )
        return {
            **keyword_features,
            **self._compute_speaker_features(candidates),
            **self._compute_period_features(candidates),
            "meaning": similarity,
            "meaning_gap": similarity - similarity.max(),
            "meaning_two_before": candidates.get_neighbour_values(similarity, -2),
            "meaning_before": candidates.get_neighbour_values(similarity, -1),
            "meaning_after": candidates.get_neighbour_values(similarity, 1),
            "sitting_meaning": candidates.compute_session_max(similarity) - similarity.max(),
            "length": np.log(np.minimum(candidates.lengths, 150) + 2.0),
            "place": np.log1p(candidates.addresses % (1 << TURN_INDEX_BITS)),
        }

    def _compute_speaker_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        query, mentions_name = self.query, is_in_sorted(candidates.addresses, self.name_mentions)

        def match_speakers(names: Collection[str]) -> NDArray[np.bool_]:
            return np.array([speaker in names for speaker in candidates.speakers], bool)

        speaker_match = (
            (match_speakers(query.likely_speakers) | mentions_name).astype(float)
            if query.likely_speakers
            else np.full(len(mentions_name), 0.5)
        )
        if query.likely_speakers == ("user",):  # In a chat between named people, the user may be any of them.
            speaker_match = np.where(match_speakers(ROLES), speaker_match, 0.5)
        subject_names = [name for name in query.speakers if name.split()[0] == query.speakers[0].split()[0]]
        return {
            "speaker": speaker_match,
            "subject": (match_speakers(subject_names) | mentions_name).astype(float)
            if subject_names
            else speaker_match,
            "strangers": (
                ~is_in_sorted(candidates.addresses, self.speaker_addresses) & ~mentions_name & bool(query.speakers)
            ).astype(float),
            "assistant": match_speakers(("assistant",)) * float("assistant" not in query.intents),
        }

    def _compute_period_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        period, zeros = self.query.period, np.zeros(len(candidates.addresses))
        if period is None:
            return {"in_period": zeros, "on_day": zeros, "after_period": zeros, "before_period": zeros}
        start, end = to_local_seconds(period.start), to_local_seconds(period.end)
        if period.grain == "minute":
            start, end = start // SECONDS_PER_DAY * SECONDS_PER_DAY, (end // SECONDS_PER_DAY + 1) * SECONDS_PER_DAY
        weeks_before, weeks_after = (
            (start - candidates.local_times) / (7 * SECONDS_PER_DAY),
            (candidates.local_times - end) / (7 * SECONDS_PER_DAY),
        )
        in_period = ((weeks_before <= 0) & (weeks_after < 0)).astype(float)
        return {
            "in_period": in_period,
            "on_day": in_period * (end - start <= 2 * SECONDS_PER_DAY),
            "after_period": (weeks_after >= 0) * np.exp(-np.abs(weeks_after)),
            "before_period": (weeks_before > 0) * np.exp(-np.abs(weeks_before)),
        }


def compute_first_stage_scores(features: dict[str, FloatArray]) -> FloatArray:
    """Return a linear score per turn, which is used only to select the top-k candidates for the ranker."""
    weights = {
        "meaning": 0.55, "meaning_before": 0.2, "meaning_after": 0.1, "words": 1.0, "window_words": 1.6,
        "sitting_words": 1.0, "speaker": 2.0, "strangers": -2.0, "in_period": 3.0, "after_period": 2.0,
    }  # fmt: skip
    return np.asarray(
        sum(weight * features[name] for name, weight in weights.items()) + 0.5 * np.minimum(features["length"], 3)
    )
