"""Reranking for `--deep`: a cross-encoder scores the query with each of the top candidates."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memcli.recall.features import CandidateFeatures
from memcli.recall.keywords import FloatArray
from memcli.recall.query import Query
from memcli.store.rows import TurnRow
from memcli.text.sentences import split_sentences

# Reranking more turns barely changes the top ten.
MAX_RERANKED_TURNS = 28
_MAX_QUERY_CHARACTERS = 300
_MAX_PREFIX_CHARACTERS = 140


class RerankerProtocol(Protocol):
    """The interface of a cross-encoder."""

    def can_read(self, text: str) -> bool: ...

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]: ...


def format_reranker_input(turn: TurnRow, focus: str, previous_turn: TurnRow | None) -> str:
    """Return `focus` prefixed with the questions at the end of `previous_turn` and the speaker of `turn`."""
    questions = (
        [
            sentence
            for sentence in split_sentences(previous_turn.text[-2 * _MAX_PREFIX_CHARACTERS :])
            if sentence.endswith("?")
        ]
        if previous_turn
        else []
    )
    prefix = " ".join(questions)[-_MAX_PREFIX_CHARACTERS:]
    return f"{prefix} {turn.speaker}: {focus}".lstrip()


def compute_reranker_features(
    reranker: RerankerProtocol, query: Query, candidates: CandidateFeatures, logits: FloatArray
) -> tuple[NDArray[np.intp], dict[str, FloatArray]]:
    """Return the indices of the reranked candidates, and the features that adjust their `logits`."""
    ranked_indices = np.array(
        [index for index in np.argsort(-logits) if reranker.can_read(candidates.focus[index])], np.intp
    )
    indices = np.sort(ranked_indices[:MAX_RERANKED_TURNS])
    if not len(indices):
        return indices, {}
    turns = [candidates.turns[index] for index in indices]
    texts = [
        format_reranker_input(turn, candidates.focus[index], candidates.turns_by_address.get(turn.address - 1))
        for turn, index in zip(turns, indices, strict=True)
    ]
    scores = reranker.score(query.text[-_MAX_QUERY_CHARACTERS:], texts).astype(float)
    return indices, {"first_look": logits[indices] - logits.max(), "reading": scores - scores.max()}
