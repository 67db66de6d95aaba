"""The local boundary model: a small neural network that scores each gap between two turns.

`training/fit_segments.py` fits one set of weights per feature set. `vectors` uses the default encoder's embeddings,
`similarities` uses only the cosine similarities of any encoder, and `words` needs no encoder.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from memcli.models.encoder import DEFAULT_ENCODER, Vectors
from memcli.models.weights import WEIGHTS
from memcli.text.words import extract_terms, has_cjk

FeatureSet = Literal["vectors", "similarities", "words"]
Matrix = NDArray[np.float32]

WINDOW_SIZES = np.array([1, 2, 3, 5, 8])
# Turn pairs whose similarity is a feature, as offsets from the turn after the gap.
PAIR_OFFSETS = np.array([(-2, 0), (-1, 1), (-2, 1), (-2, -1), (0, 1), (0, 2), (-3, -1), (-3, 0), (-4, 0), (-1, 2)])
# Offsets of the turns whose text features and embeddings are inputs.
NEIGHBOUR_OFFSETS = np.array([-2, -1, 0, 1])
CONTEXT_RADIUS = 8
TYPICAL_SEGMENT_TURNS = 12
# The weights were fitted on English and oversegment Chinese. Tuned with `benchmarks.segments --split dev`.
CJK_PENALTY = 0.8
MAX_INPUT_CHARACTERS = 600
# The leading dimensions of `projection` mostly encode style ("Wow, that's great!") rather than topic.
STYLE_DIMENSIONS = 9

# (English, Chinese) patterns. Changing one requires refitting the weights.
_PREFIX_PATTERNS = (
    (r"\W*(?:hi|hello|hey|good (?:morning|afternoon|evening))\b", "你好|您好|嗨|안녕"),
    (
        r"\W*(?:yes|yeah|yep|no|nope|sure|ok|okay|oh|wow|great|cool|nice|right|me too)\b",
        "是的|好的|对|嗯|当然|没|不|哇",
    ),
    (r"\W*(?:and|but|also|so|then|what about|how about)\b", "那|还有|但是|不过"),
    (r"\W*(?:that|it|they|those|he|she|this)\b", "这|它|他|她|听起来"),
    (r"\W*(?:i|my)\b", "我"),
    (r"\W*(?:what|where|why|how|who|which|when)\b", "为什么|什么|怎么"),
)
_SEARCH_PATTERNS = (
    (r"\b(?:thanks?|appreciate|cheers)\b", "谢谢|感谢"),
    (
        r"\b(?:bye|goodbye|welcome|pleasure|take care|see you|have a (?:good|great|nice)|anytime)\b",
        "再见|不客气|不用谢|随时|祝你",
    ),
    (r"\b(?:by the way|anyway|btw|another (?:question|thing)|speaking of|unrelated)\b", "对了|另外|顺便|除此"),
    (r"\b(?:i need|i want|looking for|would like|i'd like|can you|could you|help me|tell me)\b", "我想|请问|帮我|推荐"),
    (r"\b(?:do|are|have|did) you\b", "你有"),
    (r"\b(?:and|about) (?:you|yourself)\b|[.,] ?you ?\?", "你呢"),
    (r"\byour?\b", "你"),
    (r"\b(?:too|also|either|as well|same)\b", "也"),
    (r"\b(?:it|that|them|they|those|there|one|he|she)\b", "这|那|它"),
    (r"\bhow (?:are|is|was) (?:you|it)", "你好吗|最近怎么样"),
    (r"\b(?:for (?:fun|a living|work)|hobb|favou?rite|do you (?:do|live)|are you from)", "爱好|最喜欢"),
    (r"[.!,] .*\b(?:i|my)\b", "[。！，].*我"),
    (r"[.!] .*\?", "[。！].*？"),
)


@dataclass(frozen=True)
class Weights:
    """A network with one hidden layer. `projection` reduces the dimensionality of turn embeddings."""

    projection: Matrix
    hidden: Matrix
    hidden_bias: Matrix
    output: Matrix
    threshold: Matrix

    def compute_scores(self, features: Matrix) -> Matrix:
        """Return the log odds of a boundary minus `threshold`, for each row of `features`."""
        return np.asarray(np.maximum(features @ self.hidden + self.hidden_bias, 0) @ self.output - self.threshold)


@cache
def load_weights(feature_set: FeatureSet) -> Weights:
    """Load the packaged weights for `feature_set`."""
    with np.load(WEIGHTS / "segments.npz") as arrays:
        return Weights(*(arrays[f"{feature_set}.{name}"].astype(np.float32) for name in Weights.__dataclass_fields__))


def compute_boundary_scores(texts: Sequence[str], vectors: Vectors | None, encoder: str = DEFAULT_ENCODER) -> Matrix:
    """Return a score for each gap between adjacent `texts`. A positive score predicts a topic boundary."""
    if len(texts) < 2:
        return np.zeros(0, np.float32)
    feature_set: FeatureSet = (
        "words" if vectors is None else "vectors" if encoder == DEFAULT_ENCODER else "similarities"
    )
    weights = load_weights(feature_set)
    penalty = CJK_PENALTY * (2 * sum(map(has_cjk, texts)) > len(texts))
    return weights.compute_scores(compute_gap_features(texts, vectors, feature_set, weights.projection)) - np.float32(
        penalty
    )


def find_peaks(scores: Matrix) -> list[int]:
    """Return the turn indices at the highest positive `scores`, without creating a single-turn segment."""
    boundaries: set[int] = set()
    for gap in np.argsort(-scores, kind="stable").tolist():
        if scores[gap] <= 0:
            break
        if 0 < gap < len(scores) - 1 and not {gap, gap + 2} & boundaries:
            boundaries.add(gap + 1)
    return sorted(boundaries)


def split_long_segments(starts: Sequence[int], scores: Matrix, vectors: Vectors | None) -> list[int]:
    """Return `starts` plus additional boundaries inside long segments.

    A long message can change topic mid-turn, so that no gap has a high score. The split threshold therefore decreases
    with segment length, and gaps with dissimilar turns on their two sides are preferred.
    """
    final_starts, pending_spans = [], list(pairwise([*sorted(starts), len(scores) + 1]))
    while pending_spans:
        start, end = pending_spans.pop()
        if end - start > TYPICAL_SEGMENT_TURNS:
            candidates = np.arange(start + 4, end - 3)
            split_scores = scores[candidates - 1] - (
                0 if vectors is None else 5 * _compute_continuity(vectors[start:end])
            )
            if split_scores.max() > -0.3 * (end - start - TYPICAL_SEGMENT_TURNS):
                boundary = int(candidates[split_scores.argmax()])
                pending_spans += [(start, boundary), (boundary, end)]
                continue
        final_starts.append(start)
    return sorted(final_starts)


def _compute_continuity(vectors: Vectors) -> Matrix:
    """Return the cosine similarity of the mean-centered four-turn windows before and after each gap."""
    window_sums = np.lib.stride_tricks.sliding_window_view(vectors - vectors.mean(axis=0), 4, axis=0).sum(axis=2)
    window_sums /= np.maximum(np.linalg.norm(window_sums, axis=1, keepdims=True), 1e-6)
    cosines = np.einsum("ij,ij->i", window_sums[:-4], window_sums[4:])
    return np.asarray(cosines - cosines.mean(), np.float32)


def compute_gap_features(
    texts: Sequence[str], vectors: Vectors | None, feature_set: FeatureSet, projection: Matrix
) -> Matrix:
    """Return the feature matrix, with one row per gap between adjacent `texts`."""
    gaps = np.arange(1, len(texts))
    turn_features = np.array([_compute_text_features(text) for text in texts], np.float32)
    similarities = [_compute_term_overlap(texts)]
    if vectors is not None and feature_set == "vectors":
        projected_vectors, cosines = vectors @ projection, vectors @ vectors.T
        turn_features = np.hstack([turn_features, projected_vectors])
        topic_similarity = cosines - projected_vectors[:, :STYLE_DIMENSIONS] @ projected_vectors[:, :STYLE_DIMENSIONS].T
        norms = np.sqrt(np.maximum(topic_similarity.diagonal(), 1e-3))
        similarities += [cosines, topic_similarity / np.outer(norms, norms)]
    elif vectors is not None and feature_set == "similarities":
        similarities.append(_rescale_cosines(vectors @ vectors.T))
    edge_distances = np.log(np.minimum([gaps, len(texts) - gaps], CONTEXT_RADIUS)).T
    # An out-of-range neighbour index selects the appended row of zeros.
    neighbour_features = np.vstack([turn_features, np.zeros_like(turn_features[:1])])[gaps[:, None] + NEIGHBOUR_OFFSETS]
    columns: list[NDArray[np.floating]] = [
        edge_distances,
        _compute_cohesion(np.dstack(similarities)),
        neighbour_features,
    ]
    return np.hstack([block.reshape(len(gaps), -1) for block in columns], dtype=np.float32)


@cache
def _compile_patterns(is_cjk: bool) -> tuple[list[re.Pattern[str]], list[re.Pattern[str]]]:
    return [re.compile(pair[is_cjk]) for pair in _PREFIX_PATTERNS], [
        re.compile(pair[is_cjk]) for pair in _SEARCH_PATTERNS
    ]


def _compute_text_features(text: str) -> list[float]:
    prefix = text[:200].lower()
    prefix_patterns, search_patterns = _compile_patterns(has_cjk(prefix))
    return [
        math.log1p(len(text.encode())) / 4,
        text.endswith(("?", "？")),
        "?" in text or "？" in text,
        *[pattern.match(prefix) is not None for pattern in prefix_patterns],
        *[pattern.search(prefix) is not None for pattern in search_patterns],
    ]


def _compute_term_overlap(texts: Sequence[str]) -> Matrix:
    """Return the pairwise cosine similarities of the term sets of `texts`, ignoring single CJK characters."""
    columns: dict[str, int] = {}
    rows = []
    for text in texts:
        text_terms = extract_terms(text[:MAX_INPUT_CHARACTERS])
        text_terms = [term for term in text_terms if len(term) > 1] if has_cjk(text) else text_terms
        rows.append([columns.setdefault(term, len(columns)) for term in text_terms])
    counts = np.zeros((len(texts), len(columns)), np.float32)
    for row, column_indices in zip(counts, rows, strict=True):
        row[column_indices] = 1
    counts /= np.sqrt(np.maximum(counts.sum(axis=1, keepdims=True), 1))
    shared_counts = counts[:, np.count_nonzero(counts, axis=0) > 1]
    overlap = shared_counts @ shared_counts.T
    np.fill_diagonal(overlap, 1)
    return np.asarray(overlap)


def _rescale_cosines(cosines: Matrix) -> Matrix:
    """Rescale `cosines` so that the 10th percentile is zero, because each encoder has a different baseline."""
    baseline = min(float(np.quantile(cosines, 0.1)), 0.99)
    return np.maximum((cosines - baseline) / (1 - baseline), 0)


def _compute_cohesion(similarity: Matrix) -> Matrix:
    """Return the similarity of the windows on the two sides of each gap, absolute and relative to nearby gaps.

    `similarity` has the shape (turns, turns, similarity measures).
    """
    turn_count, _, measure_count = similarity.shape
    gaps = np.arange(1, turn_count)[:, None]
    sums = np.zeros((turn_count + 1, turn_count + 1, measure_count))
    sums[1:, 1:] = similarity.cumsum(axis=0, dtype=np.float64).cumsum(axis=1)
    # Symmetric windows, then asymmetric windows of one turn and four turns.
    start = np.maximum(gaps - np.append(WINDOW_SIZES, [4, 1]), 0)
    end = np.minimum(gaps + np.append(WINDOW_SIZES, [1, 4]), turn_count)
    cross_sum = sums[gaps, end] - sums[start, end] - sums[gaps, gaps] + sums[start, gaps]
    left_sum = sums[gaps, gaps] - 2 * sums[start, gaps] + sums[start, start]
    right_sum = sums[end, end] - 2 * sums[gaps, end] + sums[gaps, gaps]
    cosines = cross_sum / np.sqrt(np.maximum(left_sum * right_sum, 1e-6))

    neighbour_cosines = cosines[np.clip(gaps - 1 + np.arange(-CONTEXT_RADIUS, CONTEXT_RADIUS + 1), 0, turn_count - 2)]
    differences = [cosines - neighbour_cosines[:, CONTEXT_RADIUS + offset] for offset in (-2, -1, 1, 2)]
    # Negative indices wrap around to the zero padding.
    padded_similarities = np.zeros((turn_count + 4, turn_count + 4, measure_count), np.float32)
    padded_similarities[:turn_count, :turn_count] = similarity
    cross_similarities = padded_similarities[(gaps - np.arange(1, 5))[:, :, None], (gaps + np.arange(4))[:, None, :]]
    maxima = [
        cross_similarities.max(axis=(1, 2)),
        cross_similarities[:, :2, :2].max(axis=(1, 2)),
        cross_similarities[:, :, 0].max(axis=1),
    ]
    pairs = padded_similarities[gaps + PAIR_OFFSETS[:, 0], gaps + PAIR_OFFSETS[:, 1]]
    deviations = [cosines - neighbour_cosines.mean(axis=1), cosines - neighbour_cosines.min(axis=1)]
    return np.hstack([cosines, *differences, *deviations, pairs, np.stack(maxima, axis=1)], dtype=np.float32)
