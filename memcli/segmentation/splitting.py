"""Choose segment boundaries from the boundary model's peaks, long pauses and the segment length limits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memcli.models.encoder import Vectors
from memcli.passes.base import PassContext
from memcli.segmentation.boundaries import Matrix, compute_boundary_scores, find_peaks, split_long_segments
from memcli.store import vectors
from memcli.store.rows import TurnRow

MAX_SEGMENT_TURNS = 40
MAX_SEGMENT_CHARACTERS = 24_000
# A short pause increases the boundary score. A long pause forces a boundary.
SHORT_PAUSE_SECONDS = 20 * 60
LONG_PAUSE_SECONDS = 2 * 3600
# A local boundary above this score is retained even if the language model omits it.
_HIGH_CONFIDENCE_SCORE = 1.5


@dataclass(frozen=True)
class Segmentation:
    """The start index of each segment, the score of each gap, and whether the turns have usable embeddings."""

    starts: list[int]
    scores: Matrix
    has_vectors: bool


def segment_locally(turns: Sequence[TurnRow], pass_context: PassContext) -> Segmentation:
    """Segment `turns` with the local boundary model."""
    turn_vectors, encoder_name = _load_vectors(turns, pass_context)
    scores = compute_boundary_scores([turn.text for turn in turns], turn_vectors, encoder_name)
    for gap, (first, second) in enumerate(pairwise(turns)):
        if first.speaker == "user" and second.speaker == "assistant":
            scores[gap] = -np.inf  # Never split a reply from its request.
        elif _compute_pause_seconds(first, second) >= SHORT_PAUSE_SECONDS and not first.text.endswith(("?", "？")):
            scores[gap] += 1
    pause_boundaries = [0, *_find_pause_boundaries(turns), len(turns)]
    starts = [
        start + peak for start, end in pairwise(pause_boundaries) for peak in (0, *find_peaks(scores[start : end - 1]))
    ]
    return Segmentation(
        _enforce_length_limits(turns, split_long_segments(starts, scores, turn_vectors), scores),
        scores,
        turn_vectors is not None,
    )


def merge_boundaries(
    turns: Sequence[TurnRow], model_starts: Collection[int], local_segmentation: Segmentation
) -> list[int]:
    """Merge `model_starts` with the high-confidence local boundaries, never splitting a reply from its request."""
    valid_starts = {start for start in model_starts if not start or np.isfinite(local_segmentation.scores[start - 1])}
    confident_starts = [
        start
        for start in local_segmentation.starts[1:]
        if local_segmentation.scores[start - 1] > _HIGH_CONFIDENCE_SCORE
    ]
    missing_starts = [start for start in confident_starts if valid_starts.isdisjoint((start - 1, start + 1))]
    return _enforce_length_limits(
        turns, {*valid_starts, *missing_starts, *_find_pause_boundaries(turns)}, local_segmentation.scores
    )


def _find_pause_boundaries(turns: Sequence[TurnRow]) -> list[int]:
    """Return the index of each turn that follows a pause of at least `LONG_PAUSE_SECONDS`."""
    return [
        index for index, pair in enumerate(pairwise(turns), 1) if _compute_pause_seconds(*pair) >= LONG_PAUSE_SECONDS
    ]


def _compute_pause_seconds(first: TurnRow, second: TurnRow) -> float:
    return abs((second.time - first.time).total_seconds())


def _enforce_length_limits(turns: Sequence[TurnRow], starts: Iterable[int], scores: Matrix) -> list[int]:
    """Return `starts` plus boundaries that split each oversized segment at the best gap near its middle."""
    final_starts, pending_spans = [], list(pairwise([*sorted(starts), len(turns)]))
    while pending_spans:
        start, end = pending_spans.pop()
        turn_count = end - start
        if turn_count > MAX_SEGMENT_TURNS or (
            turn_count > 2 and sum(len(turn.text) for turn in turns[start:end]) > MAX_SEGMENT_CHARACTERS
        ):
            search_start = start + turn_count // 4
            boundary = search_start + 1 + int(np.argmax(scores[search_start : end - 1 - turn_count // 4]))
            pending_spans += [(start, boundary), (boundary, end)]
        else:
            final_starts.append(start)
    return sorted(final_starts)


def _load_vectors(turns: Sequence[TurnRow], pass_context: PassContext) -> tuple[Vectors | None, str]:
    """Return the embeddings of `turns` and the encoder name, or (None, "") if under 75% of them are usable."""
    stored_vectors = vectors.load_turn_vectors(pass_context.store, [turn.address for turn in turns])
    if not stored_vectors or not (encoder := pass_context.load_encoder()):
        return None, ""
    usable_vectors = {
        turn.address: stored_vectors[turn.address]
        for turn in turns
        if turn.address in stored_vectors and encoder.can_read(turn.text[:400]) and stored_vectors[turn.address].any()
    }
    if len(usable_vectors) < 0.75 * len(turns):
        return None, ""
    mean_vector = np.mean(list(usable_vectors.values()), axis=0)
    return np.array([usable_vectors.get(turn.address, mean_vector) for turn in turns], np.float32), encoder.name
