"""Encodes text as unit vectors, with a local model or an embedding model registered with `llm`."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memcli.errors import ModelError, UsageError
from memcli.models.download import MissingFileError, fetch_model_file, find_cached_file, read_config
from memcli.models.network import (
    CHECKPOINT_FILE,
    QUANTIZED_ONNX_FILE,
    Transformer,
    batch_by_length,
    is_convertible,
    map_batches,
)
from memcli.paths import is_directory
from memcli.text.cleaning import sanitize_text

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LLM_PREFIX = "llm:"
MAX_TOKENS = 256
BATCH_SIZE = 16

_ENCODER_ALIASES = {"default": DEFAULT_ENCODER, "multilingual": MULTILINGUAL_ENCODER}
_POOLING_CONFIG_FILE = "1_Pooling/config.json"

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    """An embedding model. If `local` is False it may send text to a remote host, so never pass it private text."""

    name: str
    local: bool

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each of `texts`."""

    def can_read(self, text: str) -> bool:
        """Return whether the model supports the script of `text`. English models return noise for other scripts."""


def is_mostly_latin(text: str) -> bool:
    """Return whether at least half of the letters of `text` are Latin. A CJK character counts as three letters."""
    if text.isascii() or not re.search(r"[^\W\d\x00-\u024f]", text):
        return True
    latin_count = sum(letter < "\u0250" for letter in text if letter.isalpha())
    non_latin_count = sum(3 if letter >= "\u3040" else 1 for letter in text if letter.isalpha() and letter >= "\u0250")
    return latin_count >= non_latin_count


def _normalize_rows(vectors: NDArray[np.floating]) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), np.float32)


class OnnxEncoder:
    """An encoder from the hub or a directory: an ONNX export or a BERT checkpoint."""

    local = True

    def __init__(self, name: str) -> None:
        self.name = name
        if name == DEFAULT_ENCODER:
            self._uses_cls_pooling, self._network = False, Transformer(name, QUANTIZED_ONNX_FILE)
        else:
            self._uses_cls_pooling, self._network = (
                _detect_cls_pooling(name),
                Transformer(name, *_list_weights_files(name)),
            )
        # An English vocabulary has a few hundred Chinese characters, but not these.
        self._latin_only = "[UNK]" in self._network.tokenizer.tokenize("咖啡", padding=None)

    def can_read(self, text: str) -> bool:
        return not self._latin_only or is_mostly_latin(text)

    def encode(self, texts: Sequence[str]) -> Vectors:
        batches = list(batch_by_length(texts, BATCH_SIZE))
        if not batches:
            return np.zeros((0, 0), np.float32)
        pooled_vectors = np.concatenate(
            map_batches(self._encode_batch, [[texts[index] for index in batch] for batch in batches])
        )
        return _normalize_rows(pooled_vectors[np.argsort(np.concatenate(batches))])

    def _encode_batch(self, texts: list[str]) -> Vectors:
        token_vectors, mask = self._network.run_batch(texts, MAX_TOKENS)
        if token_vectors.ndim != 3:
            raise ModelError(f"{self.name} is not an embedding model. Choose another with `mem reindex --embedding`.")
        return np.asarray(
            token_vectors[:, 0] if self._uses_cls_pooling else np.einsum("btd,bt->bd", token_vectors, mask.astype("f4"))
        )


def _list_weights_files(name: str) -> list[str]:
    if name == MULTILINGUAL_ENCODER:
        return [CHECKPOINT_FILE]
    with suppress(MissingFileError):  # An ONNX export needs no config.json.
        if is_convertible(name):
            return [QUANTIZED_ONNX_FILE, CHECKPOINT_FILE, "onnx/model.onnx", "model.onnx"]
    return [QUANTIZED_ONNX_FILE, "onnx/model.onnx", "model.onnx"]


def _detect_cls_pooling(name: str) -> bool:
    # Query the hub only before the first download, so that a model without this file also loads offline.
    if not find_cached_file(name, "tokenizer.json"):
        with suppress(MissingFileError):
            fetch_model_file(name, _POOLING_CONFIG_FILE)
    path = find_cached_file(name, _POOLING_CONFIG_FILE)
    return path is not None and bool(read_config(name, path).get("pooling_mode_cls_token"))


class LlmEncoder:
    """An embedding model provided by `llm` or one of its plugins."""

    local = False

    def __init__(self, name: str) -> None:
        import llm

        self.name = name
        try:
            self._model = llm.get_embedding_model(name.removeprefix(LLM_PREFIX))  # type: ignore[no-untyped-call]
        except llm.UnknownModelError as error:
            raise ModelError(
                f"`llm` has no embedding model {name.removeprefix(LLM_PREFIX)!r}. `llm embed-models` lists its "
                "models; `default`, `multilingual`, a Hugging Face name or a directory are also valid."
            ) from error

    def can_read(self, text: str) -> bool:
        return True

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), np.float32)
        try:
            vectors = np.array(list(self._model.embed_multi(sanitize_text(text) or " " for text in texts)), np.float32)
        except Exception as error:  # Plugins raise arbitrary exception types.
            raise ModelError(f"The embedding model {self.name} failed: {str(error).strip()[:200]}") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError(f"The embedding model {self.name} did not return one finite vector per text.")
        # Pad to a multiple of 8 dimensions for sign-bit packing. Zero padding does not change cosines.
        return _normalize_rows(np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % 8))))


def resolve_encoder_name(specifier: str) -> str:
    """Resolve the user's `specifier` to the stored name: a hub name, an absolute directory, or `llm:ID`."""
    if not (specifier := specifier.strip()):
        raise UsageError("Name an embedding model: default, multilingual, a Hugging Face name, a directory or llm:ID.")
    if specifier in _ENCODER_ALIASES or specifier.startswith(LLM_PREFIX):
        return _ENCODER_ALIASES.get(specifier, specifier)
    if specifier == MULTILINGUAL_ENCODER.partition("/")[2]:
        return MULTILINGUAL_ENCODER
    directory = Path(specifier).expanduser()
    try:
        if is_directory(directory):
            return str(directory.resolve())
    except OSError as error:
        raise UsageError(f"Cannot access model directory {directory}: {error.strerror}.") from error
    if directory.is_absolute() or specifier.startswith("."):
        raise UsageError(f"Model directory {directory} does not exist.")
    return specifier if "/" in specifier else LLM_PREFIX + specifier


_encoder_cache: dict[str, Encoder] = {}
_cache_lock = threading.Lock()


def load_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """Return the encoder `name`, cached per process. Raises `ModelError` if it cannot be loaded."""
    with _cache_lock:
        if name not in _encoder_cache:
            _encoder_cache[name] = LlmEncoder(name) if name.startswith(LLM_PREFIX) else OnnxEncoder(name)
        return _encoder_cache[name]
