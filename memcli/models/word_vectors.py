"""Semantic similarity of English words, from a small table that needs no encoder at run time."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memcli.models.weights import WEIGHTS

WORD_VECTORS_PATH = WEIGHTS / "word_vectors.npz"


class WordVectors:
    """The sign bits of a vector for each common term. Row 0 represents all out-of-vocabulary terms."""

    def __init__(self) -> None:
        with np.load(WORD_VECTORS_PATH) as file:
            terms, bits = file["terms"].tobytes().decode().split(), file["bits"]
        self._rows = dict(zip(terms, range(1, len(terms) + 1), strict=True))
        self._bits = np.concatenate([bits[:1], bits]).view(np.uint64).T.copy()
        self._cosines = np.cos(np.linspace(0, np.pi, bits.shape[1] * 8 + 1)).astype(np.float32)

    def __contains__(self, term: str) -> bool:
        return term in self._rows

    def get_row(self, term: str) -> int:
        return self._rows.get(term, 0)

    def get_rows(self, terms: Sequence[str]) -> NDArray[np.intp]:
        """Return the row index of each of `terms`, or 0 if it is out of vocabulary."""
        return np.array([self._rows.get(term, 0) for term in terms], np.intp)

    def _estimate_cosines(self, query_rows: NDArray[np.intp], other_rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the estimated cosines of `query_rows` to `other_rows`, with 0 for out-of-vocabulary terms."""
        distances = np.zeros((len(query_rows), len(other_rows)), np.uint16)
        for word in self._bits:
            distances += np.bitwise_count(word[query_rows, None] ^ word[other_rows])
        return np.asarray(self._cosines[distances] * np.outer(query_rows > 0, other_rows > 0), np.float32)

    def compute_max_cosines(
        self, query_rows: NDArray[np.intp], groups: Sequence[NDArray[np.intp]]
    ) -> NDArray[np.float32]:
        """Return the maximum cosine of each of `query_rows` to each of `groups`. No group may be empty."""
        other_rows, indices = np.unique(np.concatenate(groups), return_inverse=True)
        starts = np.cumsum([0, *map(len, groups[:-1])])
        return np.maximum.reduceat(self._estimate_cosines(query_rows, other_rows)[:, indices], starts, axis=1)


@cache
def load_word_vectors() -> WordVectors:
    return WordVectors()
