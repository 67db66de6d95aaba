"""Time `mem add --defer` on generated ChatGPT exports of two sizes, and measure its peak memory.

    python -m benchmarks.big_export [--megabytes 50 500] [--output-directory DIR]

It needs free disk space of about three times the larger export, and runs on Linux and macOS.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from itertools import accumulate
from pathlib import Path
from typing import Any

MAX_MEMORY_MEGABYTES = 400
# Ten times the input may take twelve times as long.
MAX_SLOWDOWN_PER_BYTE = 1.2


class ChatGenerator:
    """A generator of conversations in ChatGPT's export schema, with synthetic Zipf-distributed words."""

    def __init__(self) -> None:
        self.rng = random.Random(0)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        self.vocabulary = ["".join(self.rng.choices(syllables, k=self.rng.randint(1, 4))) for _ in range(50_000)]
        self.cumulative_weights = list(accumulate(1 / rank for rank in range(1, len(self.vocabulary) + 1)))
        self.timestamp = 1_680_000_000.0

    def generate_conversation(self) -> dict[str, Any]:
        self.timestamp += self.rng.uniform(600, 7200)
        start_time, parent_id = self.timestamp, self._generate_id()
        mapping: dict[str, Any] = {parent_id: {"id": parent_id, "message": None, "parent": None, "children": []}}
        for role in ("user", "assistant") * self.rng.randint(1, 12):
            node_id = self._generate_id()
            mapping[parent_id]["children"].append(node_id)
            mapping[node_id] = {
                "id": node_id,
                "message": self._generate_message(node_id, role),
                "parent": parent_id,
                "children": [],
            }
            parent_id = node_id
        metadata = {"title": self._generate_text(4), "create_time": start_time, "update_time": self.timestamp}
        return metadata | {"mapping": mapping, "current_node": parent_id, "conversation_id": self._generate_id()}

    def _generate_message(self, node_id: str, role: str) -> dict[str, Any]:
        self.timestamp += self.rng.uniform(2, 90)
        word_count = self.rng.randint(5, 60) if role == "user" else self.rng.randint(50, 450)
        return {
            "id": node_id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": self.timestamp,
            "content": {"content_type": "text", "parts": [self._generate_text(word_count)]},
            "status": "finished_successfully",
            "weight": 1.0,
            "metadata": {"request_id": self._generate_id(), "citations": [], "finish_details": {"type": "stop"}},
            "recipient": "all",
        }

    def _generate_text(self, word_count: int) -> str:
        words = self.rng.choices(self.vocabulary, cum_weights=self.cumulative_weights, k=word_count)
        return " ".join(" ".join(words[start : start + 14]).capitalize() + "." for start in range(0, word_count, 14))

    def _generate_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128)))


def write_export(path: Path, min_bytes: int) -> int:
    """Write an export of at least `min_bytes` to `path`, on one line as ChatGPT does. Return its turn count."""
    generator, bytes_written, turn_count = ChatGenerator(), 0, 0
    with path.open("w", encoding="ascii") as file:
        while bytes_written < min_bytes:
            conversation = generator.generate_conversation()
            turn_count += len(conversation["mapping"]) - 1
            bytes_written += file.write((", " if bytes_written else "[") + json.dumps(conversation))
        file.write("]")
    return turn_count


def measure_import(megabytes: int, parent_directory: Path | None) -> dict[str, float]:
    """Import an export of `megabytes` into a new journal in a subprocess, and return its time and memory usage."""
    with tempfile.TemporaryDirectory(dir=parent_directory) as directory:
        export_path, journal_path, report_path = (
            Path(directory, name) for name in ("conversations.json", "journal.db", "report.json")
        )
        turn_count = write_export(export_path, megabytes * 1_000_000)
        command = [
            sys.executable,
            "-m",
            "memcli",
            "--db",
            str(journal_path),
            "add",
            "--defer",
            "--json",
            str(export_path),
        ]
        start_time = time.perf_counter()
        with report_path.open("wb") as output:
            _, wait_status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        seconds = time.perf_counter() - start_time
        if wait_status or json.loads(report_path.read_bytes())["added"] != turn_count:
            sys.exit(f"mem add did not store the {turn_count:,} turns of the {megabytes} MB export.")
        return {
            "export_mb": megabytes,
            "turns": turn_count,
            "seconds": round(seconds, 1),
            "processor_seconds": round(usage.ru_utime + usage.ru_stime, 1),
            "peak_memory_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
            "journal_mb": round(journal_path.stat().st_size / 1e6),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs=2, default=[50, 500], metavar=("SMALL", "LARGE"))
    parser.add_argument(
        "--output-directory", type=Path, help="output directory (default: the system's temporary directory)"
    )
    arguments = parser.parse_args()
    small_run, large_run = (measure_import(megabytes, arguments.output_directory) for megabytes in arguments.megabytes)
    time_ratio = large_run["seconds"] / small_run["seconds"]
    targets_met = (
        large_run["peak_memory_mb"] < MAX_MEMORY_MEGABYTES
        and time_ratio <= MAX_SLOWDOWN_PER_BYTE * large_run["export_mb"] / small_run["export_mb"]
    )
    print(
        json.dumps(
            {"runs": [small_run, large_run], "time_ratio": round(time_ratio, 1), "targets_met": targets_met}, indent=2
        )
    )
    sys.exit(0 if targets_met else 1)


if __name__ == "__main__":
    main()
