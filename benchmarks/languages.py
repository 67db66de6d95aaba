"""Recall within and across English and Chinese, with the default embedding model and with the multilingual one.

MemoryBank has each history in both languages. Those whose turns align one to one are used, so that a question in
one language has known evidence in the other. The metric is the fraction of questions with evidence in the top 5.

    python -m benchmarks.languages DATA
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import DATASET_LOADERS, History
from memcli import Journal

LANGUAGES = {"English": "memorybank-en", "Chinese": "memorybank-zh"}
MODELS = ("default", "multilingual")


def strip_history_name(ref: str | None) -> str:
    """Return `ref` without its history name prefix."""
    return (ref or "").partition("/")[2]


def evaluate_language_pairs(histories_by_language: dict[str, History]) -> Iterator[tuple[tuple[str, str], str, bool]]:
    """Yield ((query language, journal language), model, whether the top 5 contain evidence) for each question."""
    for journal_language, history in histories_by_language.items():
        with tempfile.TemporaryDirectory() as directory:
            journal = Journal(Path(directory) / "journal.db", clock=lambda history=history: history.now)
            journal.add(history.turns, defer=True)
            for model in MODELS:
                journal.reindex(model)
                for query_language, query_history in histories_by_language.items():
                    for question in query_history.questions:
                        top_refs = {
                            strip_history_name(hit.memory.ref)
                            for hit in journal.recall(question.text, limit=5, kinds=["turn"])
                        }
                        yield (
                            (query_language, journal_language),
                            model,
                            not top_refs.isdisjoint(map(strip_history_name, question.evidence)),
                        )
            journal.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory that contains memorybank/")
    data_directory = parser.parse_args().data
    table: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for pair in zip(*(DATASET_LOADERS[name](data_directory) for name in LANGUAGES.values()), strict=True):
        if len({tuple(strip_history_name(turn["ref"]) for turn in history.turns) for history in pair}) == 1:
            for languages, model, is_hit in evaluate_language_pairs(dict(zip(LANGUAGES, pair, strict=True))):
                table[languages][model].append(is_hit)
    print("| Question | Journal | Questions |", " | ".join(MODELS), "|")
    print("|---" * (3 + len(MODELS)) + "|")
    for languages, columns in table.items():
        hit_rates = [f"{fmean(columns[model]):.2f}" for model in MODELS]
        print("|", " | ".join([*languages, str(len(columns[MODELS[0]])), *hit_rates]), "|")


if __name__ == "__main__":
    main()
