"""Baselines for recall: plain BM25, vector search, and their reciprocal rank fusion."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from rank_bm25 import BM25Okapi

from benchmarks.journals import MAX_RESULTS, Case, Workspace
from memcli.store import turns
from memcli.store.search import Indexes
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import extract_terms

FUSION_OFFSET = 60


def run_baselines(cases: Sequence[Case], workspace: Workspace) -> dict[str, list[tuple[Case, list[str]]]]:
    """Return each baseline's top refs per case, from an exhaustive search of the terms and vectors that recall uses."""
    results: dict[str, list[tuple[Case, list[str]]]] = {"BM25": [], "vectors": [], "fusion": []}
    for _, (*history_cases,) in groupby(cases, key=lambda case: case.history.name):
        with workspace.open_journal(history_cases[0].history) as journal:
            rows = turns.select_turns(journal.services.store, UNRESTRICTED, "order by address")
            turn_addresses, vectors = Indexes(journal.services.store).load_passages(
                np.array([row.address for row in rows])
            )
        start_indices = np.unique(turn_addresses, return_index=True)[1]
        bm25_index = BM25Okapi([extract_terms(f"{row.speaker} {row.text}") for row in rows])
        for case, query_vector in zip(
            history_cases, workspace.encoder.encode([case.question.text for case in history_cases]), strict=True
        ):
            scores = {
                "BM25": bm25_index.get_scores(extract_terms(case.question.text)),
                "vectors": np.maximum.reduceat(vectors @ query_vector, start_indices),
            }
            scores["fusion"] = sum(
                1 / (FUSION_OFFSET + np.argsort(np.argsort(-method_scores))) for method_scores in scores.values()
            )
            for method, values in scores.items():
                results[method].append((case, [rows[index].ref for index in np.argsort(-values)[:MAX_RESULTS]]))
    return results
