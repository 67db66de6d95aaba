"""Two reports of `benchmarks.recall`: the rate of empty results, and the loss of recall in a large journal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import DATASET_LOADERS, History, Question, load_locomo, merge_histories
from benchmarks.journals import Case, Workspace, compute_recall, rank_refs
from benchmarks.lifetime import generate_dated_chats, load_distinct_chats
from memcli.recall.query import ROLES
from memcli.recall.ranker import load_ranker

UNRELATED_QUERIES_PATH = Path(__file__).parent / "data" / "unrelated-queries.txt"
DISTRACTOR_TURN_COUNT = 100_000
# The number of journals per data set that receive unanswerable queries.
NEGATIVE_JOURNAL_COUNT = 5
NEGATIVE_QUESTION_COUNT = 40


def sample_negative_questions(histories: list[History], history_index: int) -> list[Question]:
    """Return questions of the histories that follow `history_index`, wrapping around."""
    other_histories = histories[history_index + 1 :] + histories[:history_index]
    return [question for history in other_histories for question in history.questions[::7]][:NEGATIVE_QUESTION_COUNT]


def report_empty_rates(data_directory: Path, workspace: Workspace) -> Iterator[str]:
    lines = UNRELATED_QUERIES_PATH.read_text(encoding="utf-8").splitlines()
    unrelated_questions = [Question(line, frozenset(), "unrelated") for line in lines if not line.startswith("#")]
    for name in ("locomo", "longmemeval", "memorybank-en", "memorybank-zh"):
        histories = DATASET_LOADERS[name](data_directory)
        indexed_histories = list(enumerate(histories[:NEGATIVE_JOURNAL_COUNT]))
        cases_by_kind = {
            "true": (case for history in histories for case in workspace.iter_cases(history)),
            "wrong journal": (
                case
                for index, queried_history in indexed_histories
                for case in workspace.iter_cases(queried_history, sample_negative_questions(histories, index))
            ),
            "unrelated": (
                case for _, history in indexed_histories for case in workspace.iter_cases(history, unrelated_questions)
            ),
        }
        yield f"{name}, empty result rate: " + "  ".join(
            f"{kind} {_format_empty_rate(cases)}" for kind, cases in cases_by_kind.items()
        )


def _format_empty_rate(cases: Iterable[Case]) -> str:
    empty_flags = [not rank_refs(case, load_ranker()) for case in cases]
    return f"{fmean(empty_flags):.3f} of {len(empty_flags)}"


def report_distractor_recall(data_directory: Path, workspace: Workspace) -> Iterator[str]:
    """Yield LoCoMo's R@10 without and with distractor turns.

    Both runs use the shipped weights, which were fitted on LoCoMo, so only the difference is meaningful.
    """
    histories = load_locomo(data_directory)
    assistant_chats = [chat for chat in load_distinct_chats(data_directory) if chat[0]["speaker"] in ROLES]
    merged_history = merge_histories(histories)
    # Distractors reuse LoCoMo's timestamps, so that date features cannot distinguish them.
    timestamps = [timestamp for timestamp, _ in groupby(turn["time"] for turn in merged_history.turns)]
    distractor_turns = [
        turn | {"time": timestamps[index % len(timestamps)]}
        for index, chat in enumerate(generate_dated_chats(assistant_chats, DISTRACTOR_TURN_COUNT))
        for turn in chat
    ]
    for label, queried_histories in (
        ("plain", histories),
        ("buried", [replace(merged_history, name="buried", turns=merged_history.turns + distractor_turns)]),
    ):
        cases = (case for history in queried_histories for case in workspace.iter_cases(history))
        recall = fmean(compute_recall(case.question, rank_refs(case, load_ranker())[:10]) for case in cases)
        yield f"locomo, {label}: R@10 {recall:.3f}"
