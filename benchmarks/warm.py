"""The `warm` part of `benchmarks.speed`: queries to a running process, against an exact search of the same vectors."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.lifetime import END_TIME
from memcli import Journal
from memcli.models.encoder import load_encoder
from memcli.store import search, vectors
from memcli.store.connection import Store

# The query functions are interleaved in blocks of this many queries.
QUERIES_PER_BLOCK = 10

QueryFunction = Callable[[str], object]


def report_warm_latency(
    path: Path, questions: Sequence[str], mem_executable: str, environment: Mapping[str, str]
) -> Iterator[str]:
    with closing(Store(path)) as store:
        passage_ids, matrix = vectors.load_passage_vectors(
            store, vectors.get_active_index(store), store.fetch_column("select address from turns")
        )
    command = [mem_executable, "--db", str(path)]
    with ExitStack() as stack:
        query_functions = {
            "a float32 scan": _prepare_exact_scan(stack, matrix, questions),
            "--batch": _start_batch_process(stack, command, environment),
            "MCP": _start_mcp_client(stack, command, environment),
        }
        durations: dict[str, list[float]] = {name: [] for name in query_functions}
        for start_index in range(0, len(questions), QUERIES_PER_BLOCK):
            for name, run_query in query_functions.items():
                durations[name] += [
                    _time_query(run_query, question)
                    for question in questions[start_index : start_index + QUERIES_PER_BLOCK]
                ]
    medians = {name: median(samples) for name, samples in durations.items()}
    for name, seconds in medians.items():
        yield f"{name}: {1000 * seconds:.1f} ms, {seconds / medians['a float32 scan']:.2f} x a float32 scan"
    agreement = _measure_top_k_agreement(path, questions, passage_ids >> vectors.PASSAGE_BITS, matrix)
    yield f"top 10 the same as with exact search: {agreement:.3f} over {len(questions)} questions"


def _time_query(run_query: QueryFunction, question: str) -> float:
    start_time = time.perf_counter()
    run_query(question)
    return time.perf_counter() - start_time


def _prepare_exact_scan(stack: ExitStack, matrix: np.ndarray, questions: Sequence[str]) -> QueryFunction:
    """Return a query function for sqlite-vec's best case: an in-memory table and precomputed query vectors."""
    store = stack.enter_context(closing(Store(None)))
    store.execute_sql(f"create virtual table floats using vec0 (vector float[{matrix.shape[1]}])")
    with store.begin_write():
        store.execute_many("insert into floats (vector) values (?)", [(row.tobytes(),) for row in matrix])
    vectors_by_question = dict(zip(questions, load_encoder().encode(questions), strict=True))
    sql = "select rowid from floats where vector match ? and k = 50"
    return lambda question: store.fetch_rows(sql, (vectors_by_question[question].tobytes(),))


def _start_batch_process(stack: ExitStack, command: list[str], environment: Mapping[str, str]) -> QueryFunction:
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    process = stack.enter_context(subprocess.Popen([*command, "recall", "--batch"], env=environment, **pipe_options))

    def run_query(question: str) -> None:
        print(" ".join(question.split()), file=process.stdin, flush=True)
        if not process.stdout.readline().startswith("["):
            raise RuntimeError(f"`recall --batch` returned no JSON array for query {question!r}")

    return run_query


def _start_mcp_client(stack: ExitStack, command: list[str], environment: Mapping[str, str]) -> QueryFunction:
    portal = stack.enter_context(start_blocking_portal())
    server = StdioServerParameters(command=command[0], args=[*command[1:], "mcp"], env=dict(environment))
    client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))

    def run_query(question: str) -> None:
        if portal.call(client.call_tool, "recall", {"query": question, "limit": 10}).is_error:
            raise RuntimeError(f"The MCP recall tool returned an error for query {question!r}")

    return run_query


def _measure_top_k_agreement(path: Path, questions: Sequence[str], addresses: np.ndarray, matrix: np.ndarray) -> float:
    """Return the mean overlap between the top 10 of the sign-bit search and that of an exact float32 search."""

    def search_exactly(
        self: search.Indexes, vector: np.ndarray, count: int, within: np.ndarray | None = None
    ) -> np.ndarray:
        similarity = matrix @ vector
        if within is not None:
            similarity[~np.isin(addresses, within)] = -2
        top_indices = np.argsort(-similarity)[: 4 * count]
        return np.array(list(dict.fromkeys(addresses[top_indices[similarity[top_indices] > -2]]))[:count], np.int64)

    with Journal(path, clock=lambda: END_TIME) as journal:

        def list_top_ids() -> list[set[str]]:
            return [{hit.memory.id for hit in journal.recall(question, kinds=["turn"])} for question in questions]

        approximate_results = list_top_ids()
        with patch.object(search.Indexes, "nearest", search_exactly):
            return fmean(
                len(actual_ids & expected_ids) / len(expected_ids)
                for actual_ids, expected_ids in zip(approximate_results, list_top_ids(), strict=True)
                if expected_ids
            )
