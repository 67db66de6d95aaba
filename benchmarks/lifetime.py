"""Build journals of 10,000, 100,000 and 1,000,000 turns for `benchmarks.speed`.

python -m benchmarks.lifetime DATA DIR [--sizes 10000 100000 1000000]

The text is real: LoCoMo, then LongMemEval split into one turn per passage. After that, the conversations
repeat at other dates with perturbed copies of their vectors. Journals over 100,000 turns get no passes.
"""

import argparse
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import cycle, groupby
from pathlib import Path

import numpy as np

from benchmarks.cache import CachedEncoder
from benchmarks.datasets import load_locomo, load_longmemeval
from memcli import Journal
from memcli.models.encoder import Vectors
from memcli.text.sentences import PASSAGE_BYTES, split_passages

END_TIME = datetime(2025, 6, 1)
TURNS_PER_DAY = 60
MAX_TURNS_WITH_PASSES = 100_000

Chat = list[dict[str, str]]


class PerturbingEncoder(CachedEncoder):
    """An encoder that adds noise to the vector of a repeated text, giving a cosine similarity of about 0.9."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._seen_texts: set[str] = set()
        self._rng = np.random.default_rng(0)

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = super().encode(texts)
        is_repeat = np.array([text in self._seen_texts for text in texts], bool)
        self._seen_texts.update(texts)
        vectors[is_repeat] += self._rng.normal(0, 0.025, vectors[is_repeat].shape)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def load_distinct_chats(data_directory: Path) -> list[Chat]:
    """Return the distinct conversations of LoCoMo and LongMemEval, split into one turn per passage."""
    chats = {}
    for history in (*load_locomo(data_directory), *load_longmemeval(data_directory)):
        for _, turns in groupby(history.turns, lambda turn: turn["conversation"]):
            chat = [
                {"speaker": turn["speaker"], "text": text}
                for turn in turns
                for text in split_passages(turn["text"].strip())
                if len(text.encode()) <= PASSAGE_BYTES
            ]
            if chat:
                chats[chat[0]["text"], len(chat)] = chat
    return list(chats.values())


def generate_dated_chats(chats: list[Chat], turn_count: int) -> Iterator[Chat]:
    """Cycle through `chats` up to `turn_count` turns, with timestamps at `TURNS_PER_DAY` that end at `END_TIME`."""
    generated_count = 0
    for index, chat in enumerate(cycle(chats)):
        if generated_count >= turn_count:
            return
        timestamp = END_TIME - timedelta(days=(turn_count - generated_count) / TURNS_PER_DAY)
        yield [
            turn | {"conversation": f"c{index}", "time": timestamp.isoformat()}
            for turn in chat[: turn_count - generated_count]
        ]
        generated_count += len(chat)


def build_journal(path: Path, chats: list[Chat], turn_count: int, encoder: CachedEncoder) -> None:
    with Journal(path, encoder=encoder, clock=lambda: END_TIME) as journal:
        batch: Chat = []
        for chat in generate_dated_chats(chats, turn_count):
            batch += chat
            if len(batch) >= 20_000:
                journal.add(batch, defer=True)
                batch = []
        if batch:
            journal.add(batch, defer=True)
        journal.configure("backups", "0")
        journal.consolidate() if turn_count <= MAX_TURNS_WITH_PASSES else journal.reindex(encoder.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    options.directory.mkdir(parents=True, exist_ok=True)
    chats = load_distinct_chats(options.data)
    print(f"{sum(map(len, chats)):,} distinct real turns", flush=True)
    for turn_count in options.sizes:
        build_journal(
            options.directory / f"{turn_count}.db",
            chats,
            turn_count,
            PerturbingEncoder(options.directory / "vectors.db"),
        )
        print(f"{turn_count:,} turns built", flush=True)


if __name__ == "__main__":
    main()
