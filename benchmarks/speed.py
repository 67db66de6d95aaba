"""Measure command latency on the journals that `benchmarks.lifetime` builds. Ratios compare timings within one run.

    python -m benchmarks.speed DATA DIR [--only cold start deep warm add growth] [--peer 'COMMAND {}']

The import baseline is a process that only imports recall's dependencies. The commands of a comparison are
interleaved, and each is reported by its median.
"""

import argparse
import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from statistics import median

import memcli
from benchmarks import warm
from benchmarks.datasets import History, load_locomo, load_longmemeval, merge_histories
from benchmarks.lifetime import END_TIME
from memcli import Journal

MEM_EXECUTABLE = str(Path(sys.executable).with_name("mem"))
IMPORT_BASELINE_COMMAND = [
    sys.executable,
    "-c",
    "import typer, rich.console, sqlite_utils, sqlite_vec, onnxruntime, tokenizers",
]
ENVIRONMENT = os.environ | {
    "MEM_NOW": END_TIME.isoformat(),
    "ORT_DISABLE_TELEMETRY": "1",
    "PYTHONDONTWRITEBYTECODE": "",
}
ROUND_COUNT = 11
EMBEDDING_BASELINE_SCRIPT = """
import json, sys
from memcli.models.encoder import load_encoder
from memcli.text.sentences import split_passages
load_encoder().encode([text for line in open(sys.argv[1]) for text in split_passages(json.loads(line)["text"])])
"""

CommandFactory = Callable[[int], Sequence[object]]


def time_command(command: Sequence[object]) -> float:
    start_time = time.perf_counter()
    subprocess.run(list(map(str, command)), env=ENVIRONMENT, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start_time


def measure_peak_megabytes(command: Sequence[object]) -> float:
    # Use a small wrapper process, because a child's peak RSS starts at its parent's RSS.
    wrapper_script = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=-3); print(r.getrusage(-1)[2])"
    )
    return int(subprocess.check_output([sys.executable, "-c", wrapper_script, *map(str, command)])) / 1024


def measure_median_seconds(commands: dict[str, CommandFactory], round_count: int = ROUND_COUNT) -> dict[str, float]:
    """Return the median duration of each of `commands` over `round_count` rounds, after one warm-up round."""
    durations = [
        {name: time_command(command(round_index)) for name, command in commands.items()}
        for round_index in range(round_count + 1)
    ]
    return {name: median(round_durations[name] for round_durations in durations[1:]) for name in commands}


def format_ratios(durations: dict[str, float], baseline_name: str) -> Iterator[str]:
    return (
        f"{name}: {seconds:.3f} s, {seconds / durations[baseline_name]:.2f} x {baseline_name}"
        for name, seconds in durations.items()
    )


def write_json_lines(turns: Sequence[dict[str, str]], path: Path) -> Path:
    path.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
    return path


class SpeedBenchmark:
    """The measurements that `--only` selects. Each returns lines of the report."""

    def __init__(
        self, data_directory: Path, journal_directory: Path, temporary_directory: Path, peer_command: str | None
    ) -> None:
        self.data_directory = data_directory
        self.journal_directory = journal_directory
        self.temporary_directory = temporary_directory
        self.peer_command = peer_command
        self.histories = load_locomo(data_directory)
        self.questions = [question.text for question in merge_histories(self.histories).questions][::15]

    def _build_journal(self, history: History) -> Path:
        path = self.journal_directory / f"{history.name}.db"
        time_command(
            [MEM_EXECUTABLE, "--db", path, "add", write_json_lines(history.turns, self.temporary_directory / "turns")]
        )
        return path

    def measure_cold_recall(self) -> Iterator[str]:
        """Time one `recall` in a new process, and report its peak memory."""
        journals = {f"{int(path.stem):,} turns": path for path in sorted(self.journal_directory.glob("1*0.db"))}
        for name, history in (
            ("all of LoCoMo", merge_histories(self.histories)),
            ("its first history", self.histories[0]),
        ):
            journals[name] = self._build_journal(history)
        commands: dict[str, CommandFactory] = {"the import baseline": lambda round_index: IMPORT_BASELINE_COMMAND}
        for name, path in journals.items():
            commands[name] = lambda round_index, path=path: [
                MEM_EXECUTABLE,
                "--db",
                path,
                "recall",
                self.questions[round_index * 7],
            ]
        commands["100,000 turns, with --since"] = lambda round_index: [
            *commands["100,000 turns"](round_index),
            "--since",
            "2024",
        ]
        if self.peer_command:
            peer_arguments = shlex.split(self.peer_command)
            commands["the peer"] = lambda round_index: [
                argument.replace("{}", self.questions[round_index * 7]) for argument in peer_arguments
            ]
        yield from format_ratios(measure_median_seconds(commands), "the import baseline")
        for name, path in journals.items():
            with Journal(path) as journal:
                bytes_per_turn = journal.status().bytes / journal.status().turns
            peak_megabytes = measure_peak_megabytes(commands[name](0))
            yield f"{name}: peak memory {peak_megabytes:.0f} MB, {bytes_per_turn:.0f} bytes per turn"

    def measure_startup(self) -> Iterator[str]:
        note_command = [MEM_EXECUTABLE, "--db", self.temporary_directory / "notes.db", "note"]
        commands = {
            "the import baseline": lambda round_index: IMPORT_BASELINE_COMMAND,
            "--help": lambda round_index: [MEM_EXECUTABLE, "--help"],
            "note --defer": lambda round_index: [*note_command, "--defer", self.questions[round_index]],
            "note": lambda round_index: [*note_command, self.questions[round_index]],
        }
        return format_ratios(measure_median_seconds(commands), "the import baseline")

    def measure_deep_recall(self) -> Iterator[str]:
        """Time the overhead of `--deep` in a cold recall, on short turns and on long turns."""
        for name, history in (("LoCoMo", self.histories[0]), ("LongMemEval", load_longmemeval(self.data_directory)[0])):
            recall_command = [MEM_EXECUTABLE, "--db", self._build_journal(history), "recall"]
            questions = [question.text for question in history.questions] * (ROUND_COUNT + 1)
            plain_seconds, deep_seconds = measure_median_seconds(
                {
                    "plain": lambda round_index, recall_command=recall_command, questions=questions: [
                        *recall_command,
                        questions[round_index],
                    ],
                    "deep": lambda round_index, recall_command=recall_command, questions=questions: [
                        *recall_command,
                        questions[round_index],
                        "--deep",
                    ],
                }
            ).values()
            yield f"{name}: {plain_seconds:.2f} s, and {deep_seconds - plain_seconds:.2f} s more with --deep"

    def measure_warm_recall(self) -> Iterator[str]:
        return warm.report_warm_latency(
            self.journal_directory / "100000.db", self.questions, MEM_EXECUTABLE, ENVIRONMENT
        )

    def measure_import(self) -> Iterator[str]:
        input_path = write_json_lines(merge_histories(self.histories).turns, self.temporary_directory / "all")
        commands = {
            "bare embedding": lambda round_index: [sys.executable, "-c", EMBEDDING_BASELINE_SCRIPT, input_path],
            "add": lambda round_index: [
                MEM_EXECUTABLE,
                "--db",
                self.temporary_directory / f"add{round_index}.db",
                "add",
                input_path,
            ],
        }
        return format_ratios(measure_median_seconds(commands, round_count=3), "bare embedding")

    def measure_scaling(self) -> Iterator[str]:
        """Time common commands at 10,000 and at 100,000 turns."""
        journal_copies = {
            f"{turn_count:,}": shutil.copy(self.journal_directory / f"{turn_count}.db", self.temporary_directory)
            for turn_count in (10_000, 100_000)
        }

        def write_new_chat(round_index: int) -> Path:
            turns = self.histories[round_index % 10].turns[round_index * 20 :][:20]
            overrides = {
                "conversation": f"new{round_index}",
                "time": (END_TIME - timedelta(hours=round_index)).isoformat(),
            }
            return write_json_lines([turn | overrides for turn in turns], self.temporary_directory / "chat")

        for subcommand in ("add", "consolidate", "status", "log", "facts", "agenda"):
            commands = {
                name: lambda round_index, path=path, subcommand=subcommand: [
                    MEM_EXECUTABLE,
                    "--db",
                    path,
                    subcommand,
                    *[write_new_chat(round_index)] * (subcommand == "add"),
                ]
                for name, path in journal_copies.items()
            }
            small_seconds, large_seconds = measure_median_seconds(commands, round_count=7).values()
            ratio = large_seconds / small_seconds
            yield f"{subcommand}: {small_seconds:.3f} s at 10,000, {large_seconds:.3f} s at 100,000, {ratio:.2f} x"


def main() -> None:
    measurements = {
        "cold": SpeedBenchmark.measure_cold_recall,
        "start": SpeedBenchmark.measure_startup,
        "deep": SpeedBenchmark.measure_deep_recall,
        "warm": SpeedBenchmark.measure_warm_recall,
        "add": SpeedBenchmark.measure_import,
        "growth": SpeedBenchmark.measure_scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", nargs="+", choices=measurements, default=list(measurements))
    parser.add_argument("--peer", help="another tool's search over LoCoMo's first history, with {} for the question")
    options = parser.parse_args()
    compileall.compile_dir(Path(memcli.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark = SpeedBenchmark(options.data, options.directory, Path(temporary_directory), options.peer)
        for name in options.only:
            for line in measurements[name](benchmark):
                print(f"{name:<7} {line}", flush=True)


if __name__ == "__main__":
    main()
