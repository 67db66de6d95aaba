"""BM25 over turns, windows and sessions. Adjacent turns have consecutive addresses, so counts are range queries."""

import numpy as np
from numpy.typing import NDArray

from memcli.recall.query import Query
from memcli.store.rows import TURN_INDEX_BITS
from memcli.store.search import Addresses, Indexes, Selection, deduplicate_sorted, is_in_sorted

FloatArray = NDArray[np.float64]

# IDF is computed from the named speakers' conversations only if they have at least this many turns.
_MIN_TURNS_FOR_IDF = 200


def normalize_by_max(values: FloatArray) -> FloatArray:
    """Divide `values` by their maximum."""
    return values / max(float(values.max(initial=0)), 1e-9)


def _compute_idf(document_frequencies: FloatArray, document_count: int) -> FloatArray:
    return np.log1p((np.maximum(document_count - document_frequencies, 0) + 0.5) / (document_frequencies + 0.5))


class KeywordScorer:
    """The postings and IDF of a query's terms. `speaker_addresses` covers the named speakers' conversations.

    `normalized_idf` sums to 1. `weights` equals `idf`, but is 0 for terms that occur in no turn.
    """

    def __init__(self, query: Query, indexes: Indexes, selection: Selection, speaker_addresses: Addresses) -> None:
        self.terms = list(query.weights)
        self._mean_terms = indexes.mean_term_count
        self._postings = [indexes.get_postings(term) for term in self.terms]
        if len(selection.hidden):
            self._postings = [postings[~is_in_sorted(postings, selection.hidden)] for postings in self._postings]
        self.matching_addresses = [deduplicate_sorted(postings) for postings in self._postings]
        idf_postings, turn_count, session_count = self.matching_addresses, indexes.turn_count, indexes.session_count
        if len(speaker_addresses) >= _MIN_TURNS_FOR_IDF:
            idf_postings = [postings[is_in_sorted(postings, speaker_addresses)] for postings in idf_postings]
            turn_count, session_count = (
                len(speaker_addresses),
                len(deduplicate_sorted(speaker_addresses >> TURN_INDEX_BITS)),
            )
        weights = np.array(list(query.weights.values()))
        self.idf = weights * _compute_idf(np.array([len(postings) for postings in idf_postings], float), turn_count)
        self.normalized_idf = self.idf / max(self.idf.sum(), 1e-9)
        self.weights = self.idf * np.array([len(postings) > 0 for postings in self.matching_addresses])
        session_frequencies = np.array(
            [len(deduplicate_sorted(postings >> TURN_INDEX_BITS)) for postings in idf_postings], float
        )
        self._session_weights = weights * _compute_idf(session_frequencies, session_count)

    def _count_occurrences_before(self, boundaries: Addresses) -> FloatArray:
        """Return, for each term, the number of its occurrences at addresses below each of `boundaries`."""
        counts = [np.searchsorted(postings, boundaries) for postings in self._postings]
        return np.array(counts, float).reshape(len(self.terms), *boundaries.shape)

    def match_terms(self, addresses: Addresses) -> NDArray[np.bool_]:
        """Return a boolean matrix of which terms (rows) occur in the turns at `addresses` (columns)."""
        return np.asarray(self._count_occurrences_before(addresses + 1) > self._count_occurrences_before(addresses))

    def compute_approximate_scores(self) -> tuple[Addresses, FloatArray]:
        """Return the addresses of the turns that contain a term, and cheap IDF scores of each turn and its session."""
        if not self.terms:
            return np.zeros(0, np.int64), np.zeros(0)
        addresses, indices = np.unique(np.concatenate(self.matching_addresses), return_inverse=True)
        scores = np.bincount(
            indices, np.repeat(self.weights, [len(postings) for postings in self.matching_addresses]), len(addresses)
        )
        session_ids = deduplicate_sorted(addresses >> TURN_INDEX_BITS)
        session_scores = np.zeros(len(session_ids))
        for weight, term_addresses in zip(self.weights, self.matching_addresses, strict=True):
            session_scores[np.searchsorted(session_ids, deduplicate_sorted(term_addresses >> TURN_INDEX_BITS))] += (
                weight
            )
        return addresses, scores + 0.5 * session_scores[np.searchsorted(session_ids, addresses >> TURN_INDEX_BITS)]

    def compute_features(self, addresses: Addresses, lengths: NDArray[np.int64]) -> dict[str, FloatArray]:
        """Compute the keyword features of the turns at `addresses`, whose `lengths` are term counts."""
        session_starts = addresses >> TURN_INDEX_BITS << TURN_INDEX_BITS
        boundaries = [
            session_starts,
            *(addresses + offset for offset in (-4, -2, -1, 0, 1, 2, 5)),
            session_starts + (1 << TURN_INDEX_BITS),
        ]
        start, minus_4, minus_2, minus_1, at_turn, plus_1, plus_2, plus_5, end = self._count_occurrences_before(
            np.array(boundaries)
        ).swapaxes(0, 1)
        turn_counts, previous_counts, session_counts = plus_1 - at_turn, at_turn - minus_1, end - start
        window_counts = turn_counts + previous_counts + 0.7 * (minus_1 - minus_2 + plus_2 - plus_1)
        term_weights = self.weights / max(self.idf.sum(), 1e-9)
        # Scale the scores down by the fraction of the query's terms that occur in no turn.
        indexed_fraction = term_weights.sum()

        def compute_bm25(
            counts: FloatArray, saturation: FloatArray | float, weights: FloatArray = self.weights
        ) -> FloatArray:
            return np.asarray(indexed_fraction * normalize_by_max(weights @ (counts / (counts + saturation))))

        return {
            "words": compute_bm25(turn_counts, 0.5 + 0.7 * (lengths + 1) / (self._mean_terms + 1)),
            "coverage": term_weights @ (turn_counts > 0),
            "coverage_before": term_weights @ (previous_counts > 0),
            "new_words": term_weights @ ((turn_counts > 0) & (at_turn == start)),
            "exchange_words": indexed_fraction * normalize_by_max(term_weights @ (turn_counts + previous_counts > 0)),
            "window_words": compute_bm25(window_counts, 0.8),
            "wide_words": compute_bm25(plus_5 - minus_4, 1.0),
            "sitting_words": compute_bm25(session_counts, 1.2, self._session_weights),
            "sitting_coverage": compute_bm25(session_counts, 1.2),
        }
