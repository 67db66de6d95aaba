"""Fit the boundary model's three sets of weights, and write `memcli/models/weights/segments.npz`.

    python -m training.fit_segments DATA --keep DIR

DATA is as for `benchmarks.segments`, plus `longmemeval/`. The weights are fitted on TIAGE train, most of
SuperDialSeg dev, and concatenations of unrelated dialogues. The threshold is tuned on the held-out dev dialogues,
and the weights are then refitted with those included. MemoryBank and LoCoMo are used only to tune the threshold.
"""

import warnings
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, load_cached_encoder
from benchmarks.segments import build_concatenated_datasets, concatenate_dialogues, embed_turns, extract_dialogues
from memcli.models.encoder import Vectors
from memcli.models.weights import WEIGHTS
from memcli.segmentation.boundaries import FeatureSet, Matrix, Weights, compute_gap_features, find_peaks
from memcli.segmentation.evaluation import Example, compute_score, read_examples

TRAINING_DIRECTORY = Path(__file__).parent
COMPONENT_COUNT = 16
ENSEMBLE_SIZE = 4
HIDDEN_UNITS = 48
EPOCHS = 10
L2_PENALTY = 1.0
CHAT_REPEATS = 4  # Oversample open-domain chat, the hardest and smallest data set.
HELD_OUT_COUNT = 250  # SuperDialSeg dev dialogues reserved for threshold tuning.

EmbeddedDialogues = list[tuple[Example, Vectors | None]]


def split_into_segments(examples: list[Example]) -> list[Example]:
    """Return each segment of three or more turns as a separate dialogue."""
    return [
        Example(example.speakers[start:end], example.texts[start:end], frozenset())
        for example in examples
        for start, end in pairwise([0, *sorted(example.boundaries), len(example.texts)])
        if end - start >= 3
    ]


def load_errand_dialogues() -> list[Example]:
    lines = (TRAINING_DIRECTORY / "data" / "errands.txt").read_text(encoding="utf-8").splitlines()
    dialogues = [tuple(line.split(" | ")) for line in lines if not line.startswith("#")]
    return [Example(("",) * len(texts), texts, frozenset()) for texts in dialogues]


def load_assistant_chats(data_directory: Path) -> list[Example]:
    chats = extract_dialogues(datasets.load_longmemeval(data_directory)[-6:], slice(8))
    return [Example(chat.speakers, tuple(text[:2000].strip() for text in chat.texts), frozenset()) for chat in chats]


def build_training_mixture(
    chat_dialogues: list[Example],
    service_dialogues: list[Example],
    short_dialogues: list[Example],
    long_dialogues: list[Example],
) -> list[Example]:
    """Return `service_dialogues` plus synthetic dialogues that concatenate single-topic segments of every kind."""
    return [
        *service_dialogues,
        *concatenate_dialogues(split_into_segments(chat_dialogues), 120),
        *concatenate_dialogues(split_into_segments(service_dialogues), 150),
        *concatenate_dialogues(long_dialogues, 200),
        *concatenate_dialogues(short_dialogues, 120),
        *concatenate_dialogues(
            short_dialogues * 6
            + long_dialogues
            + split_into_segments(service_dialogues)[::6]
            + split_into_segments(chat_dialogues)[::3],
            200,
        ),
    ]


def build_boundary_labels(dialogues: EmbeddedDialogues) -> np.ndarray:
    return np.array([gap in example.boundaries for example, _ in dialogues for gap in range(1, len(example.texts))])


def fit_projection(chat_dialogues: EmbeddedDialogues, other_dialogues: EmbeddedDialogues) -> Matrix:
    """Return the principal components of the turn vectors, plus directions that predict boundary turns."""
    turn_vectors = np.unique(np.vstack([vectors for _, vectors in chat_dialogues + other_dialogues]), axis=0)
    components = np.linalg.eigh(turn_vectors.T @ turn_vectors)[1][:, : -COMPONENT_COUNT - 1 : -1]
    directions = [
        LogisticRegression(C=0.5)
        .fit(np.vstack([vectors[turn_slice] for _, vectors in dialogues]), build_boundary_labels(dialogues))
        .coef_
        for dialogues in (chat_dialogues, chat_dialogues + other_dialogues[::2])
        for turn_slice in (slice(1, None), slice(-1))
    ]
    return np.hstack([components, np.vstack(directions).T], dtype=np.float32)


def fit_weights(chat_dialogues: EmbeddedDialogues, other_dialogues: EmbeddedDialogues, evidence: FeatureSet) -> Weights:
    """Fit `ENSEMBLE_SIZE` small networks, and concatenate them into one that outputs their mean log odds."""
    projection = (
        fit_projection(chat_dialogues, other_dialogues) if evidence == "vectors" else np.zeros((0, 0), np.float32)
    )
    dialogues = chat_dialogues * CHAT_REPEATS + other_dialogues
    features = np.vstack(
        [compute_gap_features(example.texts, vectors, evidence, projection) for example, vectors in dialogues]
    )
    mean, scale = features.mean(axis=0), features.std(axis=0) + 0.05
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Early stopping is intended.
        networks = [
            MLPClassifier((HIDDEN_UNITS,), alpha=L2_PENALTY, max_iter=EPOCHS, random_state=seed).fit(
                (features - mean) / scale, build_boundary_labels(dialogues)
            )
            for seed in range(ENSEMBLE_SIZE)
        ]
    hidden_weights = np.hstack([network.coefs_[0] for network in networks]) / scale[:, None]
    return Weights(
        projection,
        hidden_weights,
        np.hstack([network.intercepts_[0] for network in networks]) - mean @ hidden_weights,
        np.hstack([network.coefs_[1][:, 0] for network in networks]) / ENSEMBLE_SIZE,
        np.array(-fmean(network.intercepts_[1][0] for network in networks)),
    )


def tune_threshold_shift(
    weights: Weights, evidence: FeatureSet, validation_sets: dict[str, EmbeddedDialogues]
) -> float:
    """Return the best threshold shift in log odds. TIAGE, the most sensitive, has the weight of all other sets."""
    gap_scores = {
        name: [
            weights.compute_scores(compute_gap_features(example.texts, vectors, evidence, weights.projection))
            for example, vectors in dialogues
        ]
        for name, dialogues in validation_sets.items()
        if evidence == "words" or dialogues[0][1] is not None
    }
    mean_scores = {}
    print(evidence, *gap_scores, sep=" | ")
    for shift in np.arange(-1.4, 0.1, 0.2):
        dataset_scores = [
            compute_score(
                [example for example, _ in validation_sets[name]],
                [find_peaks(logits - shift) for logits in gap_scores[name]],
            )
            for name in gap_scores
        ]
        mean_scores[shift] = fmean(
            dataset_scores, [len(gap_scores) - 1 if name == "tiage" else 1 for name in gap_scores]
        )
        print(f"{shift:5.1f}", *(f"{dataset_score:.3f}" for dataset_score in dataset_scores), flush=True)
    return max(mean_scores, key=mean_scores.__getitem__)


def main() -> None:
    options = build_argument_parser(__doc__).parse_args()
    encoder = load_cached_encoder(options.keep)

    def embed_examples(examples: list[Example]) -> EmbeddedDialogues:
        return [
            (example, embed_turns(example, encoder) if encoder.can_read(" ".join(example.texts)) else None)
            for example in examples
        ]

    def embed_supported_examples(examples: list[Example]) -> EmbeddedDialogues:
        return [pair for pair in embed_examples(examples) if pair[1] is not None]

    chat_train, chat_dev = (read_examples(options.data / "tiage" / f"{split}.jsonl") for split in ("train", "dev"))
    service_dialogues = read_examples(options.data / "superdialseg" / "dev.jsonl")
    short_dialogues, long_dialogues = load_errand_dialogues(), load_assistant_chats(options.data)
    tuning_data = (
        embed_supported_examples(chat_train),
        embed_supported_examples(
            build_training_mixture(
                chat_train,
                service_dialogues[:-HELD_OUT_COUNT],
                short_dialogues[: -len(short_dialogues) // 4],
                long_dialogues,
            )
        ),
    )
    final_data = (
        embed_supported_examples(chat_train + chat_dev),
        embed_supported_examples(
            build_training_mixture(chat_train + chat_dev, service_dialogues, short_dialogues, long_dialogues)
        ),
    )
    validation_sets = {
        "tiage": chat_dev,
        "superdialseg": service_dialogues[-HELD_OUT_COUNT:],
        **build_concatenated_datasets(options.data, "dev"),
    }
    validation_sets["joined errands"] = concatenate_dialogues(short_dialogues[-len(short_dialogues) // 4 :], 100)
    held_out = {name: embed_examples(examples) for name, examples in validation_sets.items()}
    arrays = {}
    for evidence in ("vectors", "similarities", "words"):
        shift = tune_threshold_shift(fit_weights(*tuning_data, evidence), evidence, held_out)
        weights = fit_weights(*final_data, evidence)
        arrays_by_name = asdict(weights) | {"threshold": weights.threshold + shift}
        arrays |= {f"{evidence}.{name}": np.asarray(array, np.float16) for name, array in arrays_by_name.items()}
    np.savez(WEIGHTS / "segments.npz", **arrays)


if __name__ == "__main__":
    main()
