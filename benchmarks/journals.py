"""Journals built from the public question sets, and the ranker's candidates for their questions."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from benchmarks.cache import CachedReranker
from benchmarks.datasets import History, Question
from benchmarks.scratch import load_cached_encoder
from memcli import Journal
from memcli.recall.ranker import Ranker
from memcli.recall.reranking import RerankerProtocol
from memcli.recall.search import Retrieval, rank_candidates
from memcli.recall.service import retrieve_for_query

MAX_RESULTS = 50


@dataclass(frozen=True)
class Case:
    """A question with its top-k candidates."""

    history: History
    question: Question
    examined: Retrieval

    @cached_property
    def is_evidence(self) -> np.ndarray:
        return np.array([turn.ref in self.question.evidence for turn in self.examined.candidates.turns])

    @property
    def group_id(self) -> int:
        """The cross-validation group: an id of the history that contains the evidence, so no history spans folds.

        A MemoryBank user has the same id in both languages. The notes are one history, and are grouped by question.
        """
        history_name, _, turn_key = min(self.question.evidence).partition("/")
        if history_name.startswith("lme"):
            return zlib.crc32(history_name.encode())
        return int(turn_key if history_name.startswith("notes") else history_name.lstrip(ascii_lowercase + "-"))


def rank_refs(case: Case, ranker: Ranker, reranker: RerankerProtocol | None = None) -> list[str]:
    """Return the refs that `mem recall --kind turn` lists for `case` with the weights of `ranker`."""
    return [
        ranked_turn.turn.ref
        for ranked_turn in rank_candidates(case.examined, ranker, {}, reranker).turns
        if ranked_turn.is_match
    ][:MAX_RESULTS]


def compute_recall(question: Question, refs: Sequence[str]) -> float:
    """Return the fraction of the evidence of `question` that is in `refs`."""
    hit_count = len(question.evidence.intersection(refs))
    return min(hit_count, 1) if question.any_evidence_suffices else hit_count / len(question.evidence)


class Workspace:
    """A directory that caches journals and model outputs between runs."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.encoder = directory, load_cached_encoder(directory)

    @cached_property
    def reranker(self) -> CachedReranker:
        return CachedReranker(self.directory / "readings.db")

    def open_journal(self, history: History) -> Journal:
        """Open the journal of `history`, importing its turns on first use. The clock is fixed at `history.now`."""
        path = self.directory / history.name / "journal.db"
        marker_path = path.with_name("imported")
        journal = Journal(path, clock=lambda: history.now, encoder=self.encoder)
        if not marker_path.exists():
            journal.add(history.turns)
            marker_path.touch()
        return journal

    def iter_cases(
        self, history: History, questions: Iterable[Question] | None = None, *, use_encoder: bool = True
    ) -> Iterator[Case]:
        """Yield a case for each of `questions` (default: `history.questions`), using the production retrieval code."""
        with self.open_journal(history) as journal:
            if not use_encoder:
                journal.services.load_encoder = lambda: None
            for question in history.questions if questions is None else questions:
                yield Case(history, question, retrieve_for_query(journal.services, question.text))
