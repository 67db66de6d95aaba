"""Ranker fitting, shared by `benchmarks.recall` (cross-validation) and `training.fit_ranker` (the shipped weights)."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import DATASET_LOADERS, History, Question
from benchmarks.journals import Case, Workspace
from memcli.recall import reranking
from memcli.recall.ranker import (
    BROWSING_WEIGHTS,
    FIXED_WEIGHTS,
    Features,
    RankerNetwork,
    build_linear_network,
    score_turns,
)
from memcli.text.words import STOP_WORDS, has_cjk, split_words

# The total loss weight of each data set, independent of its question count.
DATASET_WEIGHTS = {
    "locomo": 1.0,
    "locomo-pooled": 0.2,
    "locomo-messages": 0.5,
    "longmemeval": 0.6,
    "memorybank-en": 0.1,
    "memorybank-zh": 0.1,
    "notes": 0.08,
    "lookups": 0.15,
}
# These data sets repeat LoCoMo's questions, so they are subsampled.
QUESTION_STRIDES = {"locomo-pooled": 4, "locomo-messages": 2}
RERANKER_DATASETS = ("locomo", "longmemeval")
HIDDEN_UNITS = {"hybrid": 16, "keywords": 8, "deep": 0}
LINEAR_DECAY, HIDDEN_DECAY = 4e-3, 1e-2
VECTOR_FEATURES = (
    "meaning",
    "meaning_gap",
    "meaning_two_before",
    "meaning_before",
    "meaning_after",
    "sitting_meaning",
    "answers_meaning",
    "repeats",
    "echo",
)
RESTART_COUNT, MAX_ITERATIONS = 3, 80
# The loss divides the odds of non-evidence turns by this, because recall returns the top 10, not the top 1.
NEGATIVE_ODDS_DIVISOR = 3.0
LOOKUPS_PER_HISTORY = {"locomo": 24, "longmemeval": 2}


@dataclass(frozen=True)
class Example:
    """One question's candidates. `offset` is the base score to which the network's output is added."""

    features: Features
    is_evidence: np.ndarray
    weight: float
    offset: np.ndarray | None = None


Cases = dict[str, list[Case]]


def collect_cases(data_directory: Path, workspace: Workspace) -> Cases:
    """Return the cases of each data set. `keywords` repeats a subset of the English ones without an encoder."""
    cases: Cases = {name: [] for name in (*DATASET_WEIGHTS, "keywords")}
    for name, load_dataset in DATASET_LOADERS.items():
        for history_index, history in enumerate(load_dataset(data_directory)):
            cases[name] += workspace.iter_cases(history, history.questions[:: QUESTION_STRIDES.get(name, 1)])
            if name in LOOKUPS_PER_HISTORY:
                lookup_queries = list(generate_lookup_queries(history, LOOKUPS_PER_HISTORY[name]))
                cases["lookups"] += workspace.iter_cases(history, lookup_queries)
            if name in ("locomo", "longmemeval", "memorybank-en"):
                question_subset = (
                    history.questions[history_index % 3 :: 3] + lookup_queries[::3]
                    if name == "locomo"
                    else history.questions
                )
                cases["keywords"] += workspace.iter_cases(history, question_subset, use_encoder=False)
    return cases


def generate_lookup_queries(history: History, query_count: int) -> Iterator[Question]:
    """Yield `query_count` keyword queries, each of two or three rare words of a random turn."""
    rng = random.Random(history.name)
    word_sets = [
        {word for word in split_words(turn["text"]) if word not in STOP_WORDS and not has_cjk(word)}
        for turn in history.turns
    ]
    document_frequencies = Counter(word for word_set in word_sets for word in word_set)
    for index in rng.sample([index for index, word_set in enumerate(word_sets) if len(word_set) > 5], query_count):
        rarest_words = sorted(word_sets[index], key=lambda word: (document_frequencies[word], word))[:6]
        query_words = rng.sample(rarest_words, rng.choice((2, 2, 3)))
        matching_refs = [
            turn["ref"]
            for turn, word_set in zip(history.turns, word_sets, strict=True)
            if word_set.issuperset(query_words)
        ]
        yield Question(" ".join(query_words), frozenset(matching_refs), "lookup", any_evidence_suffices=True)


def fit_network(
    examples: Sequence[Example],
    hidden_units: int,
    excluded_features: Sequence[str] = (),
    restart_count: int = RESTART_COUNT,
) -> RankerNetwork:
    """Fit a network that maximizes the likelihood that each evidence turn outranks its question's other candidates.

    A hidden layer's solution depends on its initialization, so `restart_count` fits are averaged by concatenating
    their hidden units.
    """
    examples = [example for example in examples if example.is_evidence.any() and not example.is_evidence.all()]
    feature_names = tuple(name for name in examples[0].features if name not in (*FIXED_WEIGHTS, *excluded_features))
    inputs = np.stack(
        [np.concatenate([example.features[name] for example in examples]) for name in feature_names], axis=1
    )
    mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.1)
    loss = _Loss(((inputs - mean) / scale).astype(np.float32), examples, hidden_units)
    shape = (restart_count if hidden_units else 1, len(feature_names) * (hidden_units + 1) + 2 * hidden_units)
    solutions = [
        loss.unpack_parameters(
            minimize(loss, initial_parameters, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS}).x
        )
        for initial_parameters in np.random.default_rng(0).normal(0, 0.1, shape)
    ]
    linear, hidden_weights, bias, output = (np.array(arrays, float) for arrays in zip(*solutions, strict=True))
    return RankerNetwork(
        feature_names,
        mean,
        scale,
        linear.mean(axis=0),
        np.hstack(hidden_weights),
        bias.ravel(),
        output.ravel() / len(solutions),
    )


class _Loss:
    """The loss and its gradient over the concatenated candidates of all examples."""

    def __init__(self, inputs: np.ndarray, examples: Sequence[Example], hidden_units: int) -> None:
        self._inputs, self._hidden_units = inputs, hidden_units
        candidate_counts = [len(example.is_evidence) for example in examples]
        self._start_indices = np.cumsum([0, *candidate_counts[:-1]])
        self._example_indices = np.repeat(np.arange(len(candidate_counts)), candidate_counts)
        target_weights = np.concatenate(
            [example.is_evidence * example.weight / example.is_evidence.sum() for example in examples]
        )
        self._target_weights = target_weights / target_weights.sum()
        self._offsets = np.concatenate(
            [np.zeros(len(example.is_evidence)) if example.offset is None else example.offset for example in examples]
        )

    def unpack_parameters(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        feature_count, hidden_units = self._inputs.shape[1], self._hidden_units
        linear, hidden_weights, bias, output = np.split(
            parameters.astype(np.float32), np.cumsum([feature_count, feature_count * hidden_units, hidden_units])
        )
        return linear, hidden_weights.reshape(feature_count, hidden_units), bias, output

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        linear, hidden_weights, bias, output = self.unpack_parameters(parameters)
        activations = np.maximum(self._inputs @ hidden_weights + bias, 0)
        scores = self._offsets + self._inputs @ linear + activations @ output
        scores -= np.maximum.reduceat(scores, self._start_indices)[self._example_indices]
        odds = np.exp(np.maximum(scores, -60))
        negative_odds = odds * (self._target_weights == 0) / NEGATIVE_ODDS_DIVISOR
        negative_odds_sums = np.add.reduceat(negative_odds, self._start_indices)[self._example_indices]
        weighted_errors = self._target_weights * negative_odds_sums / (negative_odds_sums + odds)
        score_gradient = (
            negative_odds
            / negative_odds_sums
            * np.add.reduceat(weighted_errors, self._start_indices)[self._example_indices]
            - weighted_errors
        ).astype(np.float32)
        masked_gradient = (activations > 0) * score_gradient[:, None]
        l2_penalty = LINEAR_DECAY * linear @ linear + HIDDEN_DECAY * ((hidden_weights**2).sum() + output @ output)
        gradient = [
            score_gradient @ self._inputs + 2 * LINEAR_DECAY * linear,
            (self._inputs.T @ masked_gradient * output + 2 * HIDDEN_DECAY * hidden_weights).ravel(),
            masked_gradient.sum(axis=0) * output,
            score_gradient @ activations + 2 * HIDDEN_DECAY * output,
        ]
        loss = float(self._target_weights @ np.log1p(negative_odds_sums / odds) + l2_penalty)
        return loss, np.concatenate(gradient).astype(float)


def _compute_case_weight(case: Case, dataset_name: str, case_count: int) -> float:
    """Return the weight of `case`. It grows with the evidence count, because the evidence turns divide it."""
    evidence_count = 1 if case.question.any_evidence_suffices else len(case.question.evidence)
    return DATASET_WEIGHTS.get(dataset_name, 1.0) / case_count * math.sqrt(evidence_count)


def build_examples(cases: Cases, network_name: str) -> list[Example]:
    """Return examples for the cases that the first-stage network `network_name` scores."""
    return [
        Example(
            case.examined.candidates.features, case.is_evidence, _compute_case_weight(case, name, len(dataset_cases))
        )
        for name, dataset_cases in cases.items()
        for case in dataset_cases
        if case.examined.candidates.turns and case.examined.weights_name == network_name
    ]


def filter_cases(cases: Cases, predicate: Callable[[Case], bool]) -> Cases:
    return {name: list(filter(predicate, dataset_cases)) for name, dataset_cases in cases.items()}


def generate_reranker_examples(cases: Cases, reranker: reranking.RerankerProtocol) -> Iterator[Example]:
    """Yield each of two folds' top candidates, as ranked by weights fitted on the other fold.

    Weights fitted on the same fold would make the first-stage scores overconfident.
    """
    for fold in (0, 1):
        training_cases = filter_cases(cases, lambda case, fold=fold: case.group_id % 2 != fold)
        first_stage_network = fit_network(
            build_examples(training_cases, "hybrid"), HIDDEN_UNITS["hybrid"], restart_count=1
        )
        for name in RERANKER_DATASETS:
            for case in cases[name]:
                scored_search = case.examined
                if (
                    case.group_id % 2 == fold
                    and scored_search.weights_name == "hybrid"
                    and scored_search.search.query.terms
                ):
                    logits = score_turns(first_stage_network, scored_search.candidates.features, {}).logits
                    indices, features = reranking.compute_reranker_features(
                        reranker, scored_search.search.query, scored_search.candidates, logits
                    )
                    weight = _compute_case_weight(case, name, len(cases[name]))
                    yield Example(features, case.is_evidence[indices], weight, logits[indices])


def fit_ranker(cases: Cases, reranker: reranking.RerankerProtocol | None = None) -> dict[str, RankerNetwork]:
    """Fit all networks, omitting `deep` if `reranker` is None."""
    networks = {"browsing": build_linear_network(BROWSING_WEIGHTS)}
    networks["hybrid"] = fit_network(build_examples(cases, "hybrid"), HIDDEN_UNITS["hybrid"])
    networks["keywords"] = fit_network(build_examples(cases, "keywords"), HIDDEN_UNITS["keywords"], VECTOR_FEATURES)
    if reranker:
        networks["deep"] = fit_network(list(generate_reranker_examples(cases, reranker)), HIDDEN_UNITS["deep"])
    return networks
