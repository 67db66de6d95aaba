"""Kill commands at random points, and run many concurrently, to check for corruption and data loss.

python -m benchmarks.durability [--kills 200] [--seconds 60]
"""

import argparse
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from memcli import Journal
from memcli.records import KINDS
from memcli.store import connection, schema

NOW = datetime(2025, 6, 15, 12, tzinfo=UTC)
TURN_TEMPLATES = [
    "I live in {city}.", "I work at the {city} library.", "Dentist on July {day} at 3pm.", "How was your week?",
    "We walked along the river in {city} and the dog fell in.", "I have been sleeping badly since the move.",
    "My sister is visiting from {city} next month.", "Sounds good!", "The safe word is plumwhistle {day}.",
]  # fmt: skip
CITIES = ["Tartu", "Ghent", "Porto", "Leeds", "Kyoto"]
COMMANDS = ("add", "consolidate", "erase", "reindex", "migrate")

_process_context = multiprocessing.get_context("forkserver")
_process_context.set_forkserver_preload(["memcli.services"])


def make_chat(conversation_key: str, day_offset: int, turn_count: int) -> list[dict[str, str]]:
    rng, start_time = random.Random(conversation_key), NOW - timedelta(days=100 - day_offset)
    return [
        {
            "conversation": conversation_key,
            "speaker": ("Ann", "Bob")[index % 2],
            "time": (start_time + timedelta(minutes=index)).isoformat(),
            "text": rng.choice(TURN_TEMPLATES).format(city=rng.choice(CITIES), day=rng.randint(1, 28)),
        }
        for index in range(turn_count)
    ]


def _open_journal(path: Path) -> Journal:
    return Journal(path, clock=lambda: NOW)


def _add_trial_migration() -> None:
    """Append a migration that rewrites every turn, so that opening a current journal has work to interrupt."""
    module = ModuleType("memcli.store.migrations.m999_trial")
    module.apply_migration = lambda db: db.executescript("alter table turns add mood text; update turns set mood = 'a'")
    sys.modules[module.__name__] = module
    schema.MIGRATIONS.append("m999_trial")


def _schedule_kill(kill_step: int | None, delay_seconds: float, step_counter: count) -> None:
    """Send SIGKILL to this process `delay_seconds` after SQLite's progress callback number `kill_step`.

    The delay allows the signal to arrive during a commit.
    """
    connect = connection.Store._open_database

    def handle_progress() -> None:
        if next(step_counter) == kill_step:
            threading.Timer(delay_seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()
            time.sleep(0 if delay_seconds else 1)

    def connect_with_handler(store: connection.Store) -> Any:
        database = connect(store)
        database.set_progress_handler(handle_progress, 20)
        return database

    connection.Store._open_database = connect_with_handler


def _run_command(
    command: str, path: Path, kill_step: int | None, delay_seconds: float, result_pipe: Connection
) -> None:
    step_counter = count()
    _schedule_kill(kill_step, delay_seconds, step_counter)
    if command == "migrate":
        _add_trial_migration()
    with _open_journal(path) as journal:
        if command == "add":
            journal.add(*(make_chat(f"new{index}", 50 + index, 12) for index in range(3)))
        elif command == "erase":
            journal.erase(matching="plumwhistle")
        elif command != "migrate":
            getattr(journal, command)()
    result_pipe.send(next(step_counter))


def _inspect_journal(command: str, path: Path, result_pipe: Connection) -> None:
    if command == "migrate":
        _add_trial_migration()
    with _open_journal(path) as journal:
        # An interrupted erasure is a separate finding, not corruption.
        problems = [finding for finding in journal.doctor() if finding.problem and finding.check != "erasure"]
        result_pipe.send(
            (problems, {kind: list(journal.export(kind=kind)) for kind in KINDS}, journal.status().pending)
        )


def _run_in_subprocess(function: FunctionType, *arguments: object) -> Any:
    """Run `function` in a child process, and return the value that it sends, or None if it was killed."""
    receiver, sender = _process_context.Pipe(duplex=False)
    process = _process_context.Process(target=function, args=(*arguments, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        process.join()
        if process.exitcode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"{function.__name__}{arguments} exited with {process.exitcode}")


def run_kill_trials(command: str, trial_count: int, directory: Path, seed: int = 0) -> Counter[str]:
    """Kill `command` in `trial_count` runs, and return counts of the killed runs and of each failure type."""
    base_path, rng, counts = directory / f"{command}.db", random.Random(seed), Counter()
    with _open_journal(base_path) as journal:
        journal.add(*(make_chat(f"old{index}", index * 9, 12) for index in range(4)), defer=command == "consolidate")
        expected_turns = [
            turn for turn in journal.export(kind="turn") if command != "erase" or "plumwhistle" not in turn["text"]
        ]
    reference_path = shutil.copy(base_path, directory / f"{command}-reference.db")
    step_count = _run_in_subprocess(_run_command, command, reference_path, None, 0)
    expected = _run_in_subprocess(_inspect_journal, command, reference_path)
    for trial in range(trial_count):
        path = shutil.copy(base_path, directory / f"{command}-{trial}.db")
        delay_seconds = rng.choice([0, rng.uniform(0, 0.004)]) if trial else 0
        counts["killed"] += (
            _run_in_subprocess(_run_command, command, path, rng.randrange(step_count), delay_seconds) is None
        )
        problems, state, _ = _run_in_subprocess(_inspect_journal, command, path)
        counts["corrupt"] += bool(problems)
        counts["lost turns"] += any(turn not in state["turn"] for turn in expected_turns)
        _run_in_subprocess(_run_command, command, path, None, 0)
        counts["rerun differs"] += _run_in_subprocess(_inspect_journal, command, path) != expected
        counts["bytes left"] += command == "erase" and b"plumwhistl" in path.read_bytes()
    return counts


def _run_worker(worker_id: int, path: Path, max_rounds: int | None, duration_seconds: float) -> tuple[list[str], int]:
    rng, acknowledged_texts, deadline = random.Random(worker_id), [], time.monotonic() + duration_seconds
    for round_index in count():
        if round_index == max_rounds or time.monotonic() > deadline:
            break
        with _open_journal(path) as journal:
            action = rng.randrange(4)
            if action == 0:
                acknowledged_texts.append(
                    journal.note(f"Note {round_index} of worker {worker_id}: I like {rng.choice(CITIES)}.").text
                )
            elif action == 1:
                turns = [
                    turn | {"text": f"{turn['text']} {worker_id}-{round_index}-{index}"}
                    for index, turn in enumerate(make_chat(f"{worker_id}-{round_index}", round_index % 90, 6))
                ]
                journal.add(turns)
                acknowledged_texts += [turn["text"] for turn in turns]
            elif action == 2:
                journal.recall("where does she live?")
            else:
                journal.consolidate()
    return acknowledged_texts, round_index


def run_concurrent_workers(
    path: Path, worker_count: int, *, duration_seconds: float = 600, max_rounds: int | None = None
) -> dict[str, int]:
    """Write, recall and consolidate from `worker_count` processes. Propagates any worker's lock error."""
    with _process_context.Pool(worker_count) as pool:
        results = pool.starmap(
            _run_worker,
            [(worker_id, path, max_rounds, duration_seconds) for worker_id in range(worker_count)],
            chunksize=1,
        )
    acknowledged_texts = Counter(text for texts, _ in results for text in texts)
    with _open_journal(path) as journal:
        stored_texts = Counter(turn["text"] for turn in journal.export(kind="turn"))
        problem_count = sum(bool(finding.problem) for finding in journal.doctor())
    mismatch_count = (acknowledged_texts - stored_texts).total() + (stored_texts - acknowledged_texts).total()
    return {
        "commands": sum(command_count for _, command_count in results),
        "turns": stored_texts.total(),
        "mismatches": mismatch_count,
        "problems": problem_count,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for command in COMMANDS:
            print(command, dict(run_kill_trials(command, options.kills // len(COMMANDS), Path(directory))), flush=True)
        print(
            "8 processes",
            run_concurrent_workers(Path(directory) / "concurrent.db", 8, duration_seconds=options.seconds),
        )


if __name__ == "__main__":
    main()
