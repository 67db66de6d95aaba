"""The `forget` pass: compute each turn's importance and strength, which determine its retention at any time.

The pass does not read the clock, so it is idempotent. `merge`, which runs before it, sets the end dates of facts.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memcli.extraction.importance import compute_importance
from memcli.models.encoder import DEFAULT_ENCODER, Vectors, is_mostly_latin
from memcli.passes.base import PassContext, PassOutput
from memcli.retention.forgetting_curve import apply_use, compute_initial_strength
from memcli.store import turns, vectors
from memcli.store.connection import Store
from memcli.store.derived_table import Rows
from memcli.store.rows import TurnRow
from memcli.store.strengths import get_use_timestamps
from memcli.store.uses import STRENGTHS, Strength
from memcli.store.visibility import UNRESTRICTED

# Scales the importance of assistant and reference turns, which do not describe the user's own events.
_INDIRECT_SOURCE_FACTOR = 0.7
# Standard deviations of the Gaussian kernels that propagate a use: over embedding distance, and over turn distance.
_EMBEDDING_SIGMA, _POSITION_SIGMA = 0.5, 0.8
_NEIGHBOUR_WEIGHT = 0.5
_MIN_PROPAGATION_WEIGHT = 0.02


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    """Compute the strengths of the turns of each session in `units`."""
    sessions = {unit: turns.list_session_turns(pass_context.store, UNRESTRICTED, int(unit)) for unit in units}
    return PassOutput(
        turn_rows={
            STRENGTHS: {unit: _compute_strengths(pass_context.store, rows) for unit, rows in sessions.items() if rows}
        }
    )


def _compute_strengths(store: Store, rows: list[TurnRow]) -> dict[int, Rows]:
    index = vectors.get_active_index(store)
    is_default_encoder = index is not None and index.name == DEFAULT_ENCODER
    stored_vectors = vectors.load_turn_vectors(store, (turn.address for turn in rows))
    embeddings = [
        stored_vectors.get(turn.address) if not is_default_encoder or is_mostly_latin(turn.text[:200]) else None
        for turn in rows
    ]
    importances = np.array(
        [
            _compute_turn_importance(turn, vector if is_default_encoder else None)
            for turn, vector in zip(rows, embeddings, strict=True)
        ]
    )
    propagation = _compute_propagation_weights(embeddings)
    # An important turn raises the initial strength of its neighbours, so that its answer decays at a similar rate.
    boosted_importances = importances + (propagation * np.maximum(importances[None, :] - importances[:, None], 0)).max(
        axis=1
    )
    strengths = []
    for turn, turn_importance, boosted_importance in zip(
        rows, importances.tolist(), boosted_importances.tolist(), strict=True
    ):
        initial = compute_initial_strength(boosted_importance, int(turn.time.timestamp()))
        strengths.append(Strength(turn_importance, initial.strength, initial.used_at))
    use_timestamps = get_use_timestamps(store, (turn.uid for turn in rows))
    for timestamp, turn_index in sorted(
        (timestamp, turn_index) for turn_index, turn in enumerate(rows) for timestamp in use_timestamps[turn.uid]
    ):
        for neighbour_index in np.flatnonzero(propagation[turn_index] > _MIN_PROPAGATION_WEIGHT).tolist():
            strengths[neighbour_index] = apply_use(
                strengths[neighbour_index], timestamp, float(propagation[turn_index, neighbour_index])
            )
    return {
        turn.row_id: [(strength.importance, strength.strength, strength.used_at)]
        for turn, strength in zip(rows, strengths, strict=True)
    }


def _compute_turn_importance(turn: TurnRow, vector: Vectors | None) -> float:
    is_indirect_source = turn.reference or turn.speaker == "assistant"
    return round(compute_importance(turn.text, vector) * (_INDIRECT_SOURCE_FACTOR if is_indirect_source else 1), 3)


def _compute_propagation_weights(embeddings: Sequence[Vectors | None]) -> NDArray[np.float64]:
    """Return the matrix whose entry (i, j) is the fraction of a use of turn i that applies to turn j.

    Each entry is the larger of two Gaussian kernels: over the distance between `embeddings`, and over turn distance.
    """
    positions = np.arange(len(embeddings))
    weights = np.exp(-((positions[:, None] - positions[None, :]) ** 2) / (2 * _POSITION_SIGMA**2))
    if embedded_indexes := [index for index, vector in enumerate(embeddings) if vector is not None]:
        matrix = np.array([embeddings[index] for index in embedded_indexes])
        squared_distances = np.maximum(2 - 2 * matrix @ matrix.T, 0)
        weights[np.ix_(embedded_indexes, embedded_indexes)] = np.maximum(
            weights[np.ix_(embedded_indexes, embedded_indexes)], np.exp(-squared_distances / (2 * _EMBEDDING_SIGMA**2))
        )
    weights *= _NEIGHBOUR_WEIGHT
    np.fill_diagonal(weights, 1)
    return weights
