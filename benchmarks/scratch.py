"""Temporary journals for benchmarks that modify them, and the shared command-line options."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cache import CachedEncoder
from benchmarks.datasets import History
from memcli import Journal
from memcli.models.encoder import Encoder, load_encoder


def build_argument_parser(
    description: str | None, *, with_split: bool = False, require_cache: bool = False
) -> argparse.ArgumentParser:
    """Return a parser for the data directory, `--keep` and, if `with_split` is True, `--split`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory that contains the public data sets")
    parser.add_argument(
        "--keep", type=Path, required=require_cache, metavar="DIR", help="a cache directory reused between runs"
    )
    if with_split:
        parser.add_argument("--split", choices=["dev", "test"], default="test", help="use dev for tuning")
    return parser


def select_split(histories: list[History], split: str) -> list[History]:
    """Return the first half of `histories` if `split` is `dev`, otherwise the second half."""
    midpoint = len(histories) // 2
    return histories[:midpoint] if split == "dev" else histories[midpoint:]


def load_cached_encoder(cache_directory: Path | None) -> Encoder:
    """Load the default encoder, with a cache in `cache_directory` unless that is None."""
    if cache_directory is None:
        return load_encoder()
    cache_directory.mkdir(parents=True, exist_ok=True)
    return CachedEncoder(cache_directory / "vectors.db")


@contextmanager
def open_temporary_journal(history: History, cache_directory: Path | None) -> Iterator[Journal]:
    """Import `history` into a temporary journal, run the local passes, and yield the journal."""
    with (
        tempfile.TemporaryDirectory() as directory,
        Journal(
            Path(directory, "journal.db"), clock=lambda: history.now, encoder=load_cached_encoder(cache_directory)
        ) as journal,
    ):
        journal.add(history.turns)
        yield journal
