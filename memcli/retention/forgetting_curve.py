"""The forgetting curve, as pure functions of time. Timestamps are Unix seconds, and strengths are in days."""

import math

from memcli.store.uses import Strength

SECONDS_PER_DAY = 86_400
DECAY_THRESHOLD = 0.1
# Importance 0.1 (small talk) decays to the threshold in six weeks, and 0.75 (a home address) in 4.5 years.
_MIN_STRENGTH_DAYS, _IMPORTANCE_BASE = 10.0, 300.0
_USE_GAIN = 2.5
_MAX_STRENGTH_DAYS = 36_500.0


def compute_initial_strength(importance: float, created_at: int) -> Strength:
    """Return the strength of a new memory with `importance`."""
    return Strength(importance, round(_MIN_STRENGTH_DAYS * _IMPORTANCE_BASE**importance, 3), created_at)


def compute_retention(strength: Strength, current_time: float) -> float:
    """Return R = exp(-t/S), where t is the time from the last use to `current_time`, clamped to at least 0."""
    return math.exp(-max(0.0, current_time - strength.used_at) / SECONDS_PER_DAY / strength.strength)


def is_decayed(retention_value: float) -> bool:
    """Return whether `retention_value` is below `DECAY_THRESHOLD`."""
    return retention_value < DECAY_THRESHOLD


def apply_use(strength: Strength, timestamp: int, weight: float = 1.0) -> Strength:
    """Return `strength` after a use at `timestamp`. `weight` is below 1 for a use of a neighbouring turn.

    The gain is proportional to the retention lost, so spaced uses increase the strength more.
    """
    strength_days = strength.strength * (1 + _USE_GAIN * weight * (1 - compute_retention(strength, timestamp)))
    used_at = strength.used_at + round(weight * max(0, timestamp - strength.used_at))
    return Strength(strength.importance, round(min(strength_days, _MAX_STRENGTH_DAYS), 3), used_at)
