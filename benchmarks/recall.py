"""Measure evidence recall with ranker weights cross-validated by history.

    python -m benchmarks.recall DATA table --keep DIR

table      recall, with and without --deep, beside plain BM25, vectors alone and their fusion
ablation   the same without each group of features, and without the hidden layer
transfer   weights fitted on one kind of chat and measured on the other
empty      how often answerable questions, another journal's questions and unrelated queries return no results
buried     LoCoMo among 100,000 other turns

R@k is the mean fraction of the evidence turns among the first k. all@5 is the fraction of questions whose evidence
conversations are all among the first five distinct conversations of the top 50 turns.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np

from benchmarks import recall_limits
from benchmarks.datasets import DATASET_LOADERS
from benchmarks.journals import Case, Workspace, compute_recall, rank_refs
from benchmarks.ranker_fitting import (
    HIDDEN_UNITS,
    RERANKER_DATASETS,
    Cases,
    build_examples,
    collect_cases,
    filter_cases,
    fit_network,
    fit_ranker,
)
from benchmarks.recall_baselines import run_baselines
from benchmarks.scratch import build_argument_parser
from memcli.recall.ranker import Ranker
from memcli.recall.reranking import RerankerProtocol

FOLD_COUNT = 5

# fmt: off
FEATURE_GROUPS = {
    "neighbours": (
        "coverage_before", "exchange_words", "window_words", "wide_words", "window_related", "meaning_two_before",
        "meaning_before", "meaning_after", "answers_meaning", "answers_words", "answers", "match_before",
    ),
    "session": ("sitting_words", "sitting_coverage", "sitting_meaning", "sitting_related"),
    "speakers": ("speaker", "subject", "strangers", "assistant", "query_assistant"),
    "dates": (
        "in_period", "on_day", "after_period", "before_period", "event_date", "dated_in_period",
    ),
    "related words": ("related_words", "window_related", "sitting_related"),
    "text features": (
        "length", "first_person", "second_person", "question", "time_word", "number", "names", "past_tense",
    ),
    "answer type": ("tells_when", "tells_amount", "tells_name"),
    "novelty and spread": ("new_words", "repeats", "echo", "best_in_sitting", "place", "told_first"),
    "phrases": ("word_pairs", "phrase"),
}
# fmt: on

Results = list[tuple[Case, list[str]]]


def fit_fold_rankers(cases: Cases, fit_weights: Callable[[Cases], Ranker]) -> list[Ranker]:
    """Return a ranker per fold, fitted by `fit_weights` on the cases of the other folds."""
    return [
        fit_weights(filter_cases(cases, lambda case, fold=fold: case.group_id % FOLD_COUNT != fold))
        for fold in range(FOLD_COUNT)
    ]


def rank_cases(cases: Iterable[Case], rankers: Sequence[Ranker], reranker: RerankerProtocol | None = None) -> Results:
    return [(case, rank_refs(case, rankers[case.group_id % len(rankers)], reranker)) for case in cases]


def format_metrics(results: Results, *, by_kind: bool = False) -> str:
    metrics = defaultdict(list)
    for case, refs in results:
        question = case.question
        metrics["R@1"].append(compute_recall(question, refs[:1]))
        metrics["R@5"].append(compute_recall(question, refs[:5]))
        metrics["R@10"].append(compute_recall(question, refs[:10]))
        if not question.any_evidence_suffices:
            conversations_by_ref = case.history.conversations_by_ref
            top_conversations = list(dict.fromkeys(conversations_by_ref[ref] for ref in refs))[:5]
            metrics["all@5"].append(all(conversations_by_ref[ref] in top_conversations for ref in question.evidence))
            metrics[question.kind] += [metrics["R@10"][-1]] * by_kind
    return "  ".join(f"{name} {fmean(values):.3f}" for name, values in metrics.items() if values)


def report_table(cases: Cases, workspace: Workspace) -> Iterator[str]:
    rankers = fit_fold_rankers(cases, lambda case_subset: fit_ranker(case_subset, workspace.reranker))
    for name in DATASET_LOADERS:
        yield f"{name} ({len(cases[name])} questions)"
        for method, results in run_baselines(cases[name], workspace).items():
            yield f"  {method:8} {format_metrics(results)}"
        yield f"  {'recall':8} {format_metrics(rank_cases(cases[name], rankers), by_kind=True)}"
        if name in RERANKER_DATASETS:
            yield f"  {'--deep':8} {format_metrics(rank_cases(cases[name], rankers, workspace.reranker), by_kind=True)}"
    for name in ("locomo", "longmemeval"):
        evidence_refs = {ref for case in cases[name] for ref in case.question.evidence}
        case_subset = [
            case
            for case in cases["keywords"]
            if case.question.evidence <= evidence_refs and case.question.kind != "lookup"
        ]
        results = rank_cases(case_subset, rankers)
        yield f"{name} with no encoder ({len(case_subset)} questions): {format_metrics(results)}"


def report_ablation(cases: Cases) -> Iterator[str]:
    """Yield R@10 without each feature group. Each fit has one restart, so the baseline is slightly below `table`."""
    hidden_units, dataset_names = HIDDEN_UNITS["hybrid"], ("locomo", "locomo-messages", "longmemeval")
    ablations = {"nothing": (hidden_units, ()), "hidden layer": (0, ())} | {
        name: (hidden_units, feature_names) for name, feature_names in FEATURE_GROUPS.items()
    }
    for label, configuration in ablations.items():
        rankers = fit_fold_rankers(
            cases,
            lambda training_cases, configuration=configuration: {
                "hybrid": fit_network(build_examples(training_cases, "hybrid"), *configuration, restart_count=1)
            },
        )
        formatted_means = "  ".join(
            f"{name} {_compute_mean_recall(cases[name], rankers):.3f}" for name in dataset_names
        )
        yield f"R@10 without {label:22} {formatted_means}"


def _compute_mean_recall(cases: Sequence[Case], rankers: Sequence[Ranker]) -> float:
    hybrid_cases = [case for case in cases if case.examined.weights_name == "hybrid"]
    return float(
        np.mean([compute_recall(case.question, refs[:10]) for case, refs in rank_cases(hybrid_cases, rankers)])
    )


def report_transfer(cases: Cases) -> Iterator[str]:
    for held_out_name, prefix in (
        ("locomo", ("locomo", "messages")),
        ("longmemeval", "lme"),
        ("memorybank-en", "memorybank"),
        ("memorybank-zh", "memorybank"),
    ):
        training_cases = filter_cases(
            cases, lambda case, prefix=prefix: not min(case.question.evidence).startswith(prefix)
        )
        results = rank_cases(cases[held_out_name], [fit_ranker(training_cases)])
        yield f"{held_out_name}, fitted only on the other data sets: {format_metrics(results)}"


def main() -> None:
    parser = build_argument_parser(__doc__, require_cache=True)
    parser.add_argument("reports", nargs="+", choices=("table", "ablation", "transfer", "empty", "buried"))
    arguments = parser.parse_args()
    data_directory, workspace = arguments.data, Workspace(arguments.keep)
    cases = collect_cases(data_directory, workspace) if set(arguments.reports) - {"empty", "buried"} else {}
    reports = {
        "table": report_table(cases, workspace),
        "ablation": report_ablation(cases),
        "transfer": report_transfer(cases),
        "empty": recall_limits.report_empty_rates(data_directory, workspace),
        "buried": recall_limits.report_distractor_recall(data_directory, workspace),
    }
    for name in arguments.reports:
        for line in reports[name]:
            print(line, flush=True)


if __name__ == "__main__":
    main()
