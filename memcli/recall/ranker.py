"""Scores turns from their features, with the weights in `models/weights/ranker.json`.

A score is a weighted sum of the features plus one small hidden layer, which models interactions with the query. There
are three weight sets: `hybrid`, `keywords` for candidates without usable vectors, and `deep`, which adjusts either
after the cross-encoder has scored the top turns.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from memcli.models.weights import WEIGHTS
from memcli.recall.keywords import FloatArray

RANKER_WEIGHTS_PATH = WEIGHTS / "ranker.json"

# The training sets have too few examples to fit these weights, so they are set manually. `exact` outweighs the rest.
FIXED_WEIGHTS = {
    "exact": 12.0,
    "addressed": 1.0,
    "fact": 1.0,
    "order": 1.0,
    "side": 0.8,
    "used": 0.8,
    "importance": 0.3,
    "recency": 0.15,
}
# A time-only query has no terms to match, so these weights rank the most informative turns first.
BROWSING_WEIGHTS = {
    "in_period": 2.0,
    "length": 1.0,
    "past_tense": 0.4,
    "names": 0.3,
    "question": -1.0,
    "second_person": -6.0,
    "assistant": -1.5,
}
_MAX_Z_SCORE = 3.0

Features = Mapping[str, FloatArray]


@dataclass(frozen=True)
class RankerNetwork:
    """One weight set. `hidden` has a row per feature, and `output` has a weight per hidden unit."""

    names: tuple[str, ...]
    mean: FloatArray
    scale: FloatArray
    linear: FloatArray
    hidden: FloatArray
    bias: FloatArray
    output: FloatArray

    def standardise_features(self, features: Features) -> FloatArray:
        """Return the z-scores of `features`, with a row per turn and a column per entry of `names`."""
        return (np.stack([features[name] for name in self.names], axis=-1) - self.mean) / self.scale

    def compute_scores(self, features: Features) -> FloatArray:
        inputs = self.standardise_features(features)
        return np.asarray(inputs @ self.linear + np.maximum(inputs @ self.hidden + self.bias, 0) @ self.output)

    def compute_contributions(self, features: Features) -> dict[str, FloatArray]:
        """Return each feature's contribution to each turn's score, relative to a turn with the mean of `features`.

        A hidden unit's change is attributed to its inputs proportionally, so the contributions sum exactly.
        """
        inputs = self.standardise_features(features)
        mean_inputs = inputs.mean(axis=0)
        activations, mean_activations = inputs @ self.hidden + self.bias, mean_inputs @ self.hidden + self.bias
        delta = activations - mean_activations
        slopes = (np.maximum(activations, 0) - np.maximum(mean_activations, 0)) / np.where(delta == 0, 1, delta)
        contributions = (inputs - mean_inputs) * (self.linear + (slopes * self.output) @ self.hidden.T)
        return dict(zip(self.names, contributions.T, strict=True))


Ranker = Mapping[str, RankerNetwork]


def build_linear_network(weights: Mapping[str, float]) -> RankerNetwork:
    """Build a network that applies `weights` to unstandardised features, without a hidden layer."""
    feature_count, empty_array = len(weights), np.zeros(0)
    return RankerNetwork(
        tuple(weights),
        np.zeros(feature_count),
        np.ones(feature_count),
        np.array([*weights.values()]),
        np.zeros((feature_count, 0)),
        empty_array,
        empty_array,
    )


@dataclass(frozen=True)
class FeatureScores:
    """Each feature's standardised value and its contribution to the score, as arrays with an element per turn."""

    values: dict[str, FloatArray]
    contributions: dict[str, FloatArray]

    @property
    def logits(self) -> FloatArray:
        return np.asarray(np.sum(list(self.contributions.values()), axis=0))


def score_turns(network: RankerNetwork, features: Features, adjustment: Mapping[str, float]) -> FeatureScores:
    """Score turns with the weights of `network`, `FIXED_WEIGHTS` and the journal's learned `adjustment`."""
    contributions = network.compute_contributions(features)
    values = dict(
        zip(network.names, np.clip(network.standardise_features(features), -_MAX_Z_SCORE, _MAX_Z_SCORE).T, strict=True)
    )
    for name, weight in FIXED_WEIGHTS.items():
        values[name], contributions[name] = features[name], weight * features[name]
    for name in adjustment.keys() & values.keys():
        contributions[name] = contributions[name] + adjustment[name] * values[name]
    return FeatureScores(values, contributions)


@cache
def load_ranker(path: Path = RANKER_WEIGHTS_PATH) -> Ranker:
    networks = {"browsing": build_linear_network(BROWSING_WEIGHTS)}
    for name, serialized_network in json.loads(path.read_bytes()).items():
        rows = serialized_network["features"].values()
        mean, scale, linear, hidden_weights = (
            np.array([row[key] for row in rows]) for key in ("mean", "scale", "weight", "hidden")
        )
        networks[name] = RankerNetwork(
            tuple(serialized_network["features"]),
            mean,
            scale,
            linear,
            hidden_weights,
            np.array(serialized_network["bias"]),
            np.array(serialized_network["output"]),
        )
    return networks
