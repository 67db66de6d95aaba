"""Local models with an on-disk output cache, so that each text of a data set is processed only once."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from memcli.models.encoder import DEFAULT_ENCODER, Vectors, load_encoder
from memcli.models.reranker import load_reranker


class _VectorCache:
    """A float32 vector per text, in an SQLite file that several processes may share."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, timeout=600, check_same_thread=False)
        self._connection.execute("pragma journal_mode = wal")
        self._connection.execute("pragma synchronous = off")
        self._connection.execute("create table if not exists vectors (key blob primary key, vector blob)")

    def get_or_compute(
        self, prefix: str, texts: Sequence[str], compute_vectors: Callable[[list[str]], Vectors]
    ) -> Vectors:
        """Return a row per text, calling `compute_vectors` for cache misses. `prefix` namespaces the keys."""
        keys = {text: hashlib.blake2b(f"{prefix}\n{text}".encode(), digest_size=16).digest() for text in texts}
        vectors = {}
        for text, key in keys.items():
            for (blob,) in self._connection.execute("select vector from vectors where key = ?", [key]):
                vectors[text] = np.frombuffer(blob, np.float32)
        if missing_texts := [text for text in keys if text not in vectors]:
            vectors |= dict(zip(missing_texts, compute_vectors(missing_texts), strict=True))
            with self._connection:
                rows = [(keys[text], vectors[text].tobytes()) for text in missing_texts]
                self._connection.executemany("insert or ignore into vectors values (?, ?)", rows)
        return np.array([vectors[text] for text in texts], np.float32) if texts else np.zeros((0, 0), np.float32)


class CachedEncoder:
    """The encoder `name`, with its vectors cached in the file `path`."""

    def __init__(self, path: Path, name: str = DEFAULT_ENCODER) -> None:
        self._encoder = load_encoder(name)
        self._cache = _VectorCache(path)
        self.name, self.local = name, self._encoder.local

    def can_read(self, text: str) -> bool:
        return self._encoder.can_read(text)

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._cache.get_or_compute(self.name, texts, self._encoder.encode)


class CachedReranker:
    """The cross-encoder of `--deep`, with its scores cached in the file `path`."""

    def __init__(self, path: Path) -> None:
        self._reranker = load_reranker()
        self._cache = _VectorCache(path)

    def can_read(self, text: str) -> bool:
        return self._reranker.can_read(text)

    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        scores = self._cache.get_or_compute(
            f"{self._reranker.name}\n{query}",
            texts,
            lambda missing_texts: self._reranker.score(query, missing_texts)[:, None],
        )
        return scores.reshape(-1)
