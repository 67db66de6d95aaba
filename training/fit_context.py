"""Fit `memcli/models/weights/context.json`: the feature weights with which `mem context` scores sentences.

For each question, a softmax over its candidate sentences is fitted to the number of answer words in each evidence
sentence. Only the first half of LoCoMo's and LongMemEval's histories is used; the rest is held out for evaluation.

    python -m training.fit_context DATA --keep DIR
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.datasets import DATASET_LOADERS, History, Question
from benchmarks.journals import Workspace
from benchmarks.scratch import build_argument_parser
from benchmarks.units import extract_answer_words
from memcli.context.packing import WEIGHTS_PATH, add_similarity_features
from memcli.context.sentences import SentenceCandidate, list_sentence_candidates
from memcli.recall.service import rank_turns

TOKEN_BUDGET = 1200
L2_PENALTY = 0.5
# LongMemEval has one question per history, so it is upweighted.
DATASET_WEIGHTS = {"locomo": 1.0, "longmemeval": 4.0}

FeatureTable = tuple[list[dict[str, float]], np.ndarray]


@dataclass(frozen=True)
class Example:
    question: Question
    vector: np.ndarray | None
    choices: list[SentenceCandidate]
    weight: float

    def build_feature_table(self, sentences: Sequence[SentenceCandidate]) -> FeatureTable:
        """Return the features of `sentences` and their weighted fractions of the answer's words."""
        expected_words, evidence = extract_answer_words(self.question.answer), self.question.evidence
        overlap_counts = [
            len(expected_words & extract_answer_words(sentence.excerpt.text)) * (sentence.excerpt.turn.ref in evidence)
            for sentence in sentences
        ]
        targets = self.weight * np.array(overlap_counts) / max(sum(overlap_counts), 1)
        return [sentence.features for sentence in sentences], targets


def generate_examples(workspace: Workspace, history: History, weight: float) -> Iterator[Example]:
    with workspace.open_journal(history) as journal:
        for question in history.questions:
            ranking = rank_turns(journal.services, question.text)
            sentences = list_sentence_candidates(
                ranking.search, [ranked_turn for ranked_turn in ranking.turns if ranked_turn.is_match], TOKEN_BUDGET
            )
            example = Example(question, ranking.query.vector, sentences, weight)
            if example.build_feature_table(sentences)[1].any():
                yield example


def fit_weights(feature_tables: Sequence[FeatureTable]) -> dict[str, float]:
    feature_names = list(feature_tables[0][0][0])
    tables = [
        (np.array([[row[name] for name in feature_names] for row in rows], float), targets)
        for rows, targets in feature_tables
    ]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = L2_PENALTY * weights @ weights / 2, L2_PENALTY * weights
        for features, targets in tables:
            log_probabilities = log_softmax(features @ weights)
            loss -= targets @ log_probabilities
            gradient += features.T @ (np.exp(log_probabilities) * targets.sum() - targets)
        return loss, gradient

    weights = minimize(compute_loss, np.zeros(len(feature_names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 3) for name, weight in zip(feature_names, weights, strict=True)}


def main() -> None:
    options = build_argument_parser(__doc__, require_cache=True).parse_args()
    workspace, examples = Workspace(options.keep), []
    for name, weight in DATASET_WEIGHTS.items():
        histories = DATASET_LOADERS[name](options.data)
        for history in histories[: len(histories) // 2]:
            examples += generate_examples(workspace, history, weight)
    lexical_weights = fit_weights([example.build_feature_table(example.choices) for example in examples])
    embedded_examples = [example for example in examples if example.vector is not None]
    semantic_weights = fit_weights(
        [
            example.build_feature_table(
                add_similarity_features(example.choices, lexical_weights, example.vector, workspace.encoder)
            )
            for example in embedded_examples
        ]
    )
    WEIGHTS_PATH.write_text(json.dumps({"wording": lexical_weights, "meaning": semantic_weights}, indent=1) + "\n")
    print(f"Fitted on {len(examples)} questions: {WEIGHTS_PATH}")


if __name__ == "__main__":
    main()
