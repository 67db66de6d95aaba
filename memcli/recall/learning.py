"""Online learning from citations and feedback.

Applies a bounded policy-gradient step to the ranker's weights (as in RMM), and records which turns were rated for which
question, so that paraphrases of the question rank them higher.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memcli.store import settings, uses, vectors
from memcli.store.connection import Store
from memcli.store.rows import TurnRow

# Limits on the Euclidean norm of one step and of the total adjustment. Features are standardised, so no sequence of
# wrong citations can outweigh the fitted weights.
MAX_STEP_NORM = 0.02
MAX_ADJUSTMENT_NORM = 0.5
# Each step first shrinks the adjustment by this fraction, so that old feedback decays.
WEIGHT_DECAY = 0.005
# A gradient with this norm produces a step of the maximum norm.
_GRADIENT_SCALE = 6.0

# The setting that stores recent questions as (sign bits, rated turn ids). Erasing clears all "state." keys.
_QUESTIONS_KEY = "state.questions"
_MAX_QUESTIONS = 300
# Question cosines are rescaled from this range to the range from 0 (different) to 1 (same).
_DIFFERENT_COSINE, _SAME_COSINE = 0.72, 0.92
# The reward of a use for (any question, the same question). A citation is weak evidence for other questions.
_USE_REWARDS = {"cited": (0.1, 0.4), "useful": (1.0, 1.0), "not useful": (-1.0, -1.0)}
_REPEAT_WEIGHT = 5.0


@dataclass(frozen=True)
class RankedExample:
    """A ranked turn's features and logit, and whether selecting it is rewarded."""

    features: Mapping[str, float]
    logit: float
    rewarded: bool


def apply_gradient_step(adjustment: Mapping[str, float], examples: Sequence[RankedExample]) -> dict[str, float]:
    """Return `adjustment` after one REINFORCE step, or unchanged if all or none of `examples` are rewarded.

    The policy is the softmax of the logits. The gradient is averaged over the rewarded examples: the others are
    penalized in proportion to their probability, so it is near zero if the ranker was confident and correct.
    """
    reward_mask = np.array([example.rewarded for example in examples], bool)
    if reward_mask.all() or not reward_mask.any():
        return dict(adjustment)
    names = list(examples[0].features)
    features = np.array([[example.features[name] for name in names] for example in examples])
    logits = np.array([example.logit for example in examples])
    gradient = (features[reward_mask].mean(axis=0) - _compute_softmax(logits) @ features) / _GRADIENT_SCALE
    weights = (1 - WEIGHT_DECAY) * np.array([adjustment.get(name, 0.0) for name in names]) + MAX_STEP_NORM * _clip_norm(
        gradient, 1.0
    )
    # Rounding towards zero keeps the stored weights within the bound.
    rounded_weights = np.trunc(_clip_norm(weights, MAX_ADJUSTMENT_NORM) * 1e6) / 1e6
    return {name: float(weight) for name, weight in zip(names, rounded_weights, strict=True) if weight}


def record_question(store: Store, vector: vectors.Vectors, turn_ids: Iterable[int]) -> None:
    """Record that `turn_ids` were cited or rated for the question with `vector`. The question's text is not stored."""
    entry = [vectors.encode_sign_bits(vector).hex(), list(turn_ids)]
    settings.set_setting(
        store, _QUESTIONS_KEY, [*settings.get_setting(store, _QUESTIONS_KEY, [])[1 - _MAX_QUESTIONS :], entry]
    )


def compute_usefulness(store: Store, vector: vectors.Vectors | None, turns: Sequence[TurnRow]) -> np.ndarray:
    """Compute the ranking feature `used` from the citations and feedback of `turns`, for the query `vector`."""
    rewards: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for use in uses.list_target_uses(store, [turn.uid for turn in turns]):
        rewards[use.target] += _USE_REWARDS.get(use.reason, 0)
    if not rewards:
        return np.zeros(len(turns))
    general_reward, repeat_reward = np.tanh([rewards[turn.uid] for turn in turns]).T
    return np.asarray(
        general_reward
        + _REPEAT_WEIGHT * repeat_reward * _compute_question_similarity(store, vector, [turn.row_id for turn in turns])
    )


def _compute_question_similarity(store: Store, vector: vectors.Vectors | None, turn_ids: Sequence[int]) -> np.ndarray:
    """Return, for each of `turn_ids`, the maximum similarity (0 to 1) of `vector` to a question it was rated for."""
    similarities = dict.fromkeys(turn_ids, 0.0)
    if vector is not None:
        bits = vectors.encode_sign_bits(vector).hex()
        for stored_bits, rated_ids in settings.get_setting(store, _QUESTIONS_KEY, []):
            if len(stored_bits) == len(bits) and (shared_ids := similarities.keys() & rated_ids):
                cosine = math.cos(math.pi * (int(bits, 16) ^ int(stored_bits, 16)).bit_count() / len(vector))
                similarities |= {
                    turn_id: max(
                        similarities[turn_id], (cosine - _DIFFERENT_COSINE) / (_SAME_COSINE - _DIFFERENT_COSINE)
                    )
                    for turn_id in shared_ids
                }
    return np.minimum([similarities[turn_id] for turn_id in turn_ids], 1.0)


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max())
    return np.asarray(exponentials / exponentials.sum())


def _clip_norm(vector: np.ndarray, max_norm: float) -> np.ndarray:
    return np.asarray(vector * max_norm / max(float(np.linalg.norm(vector)), max_norm))
