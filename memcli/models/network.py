"""A local transformer: its tokenizer and ONNX session, run on batches of text."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memcli.models.download import fetch_model_file, make_corruption_error, read_config
from memcli.models.graphs import open_session
from memcli.text.cleaning import sanitize_text

QUANTIZED_ONNX_FILE = "onnx/model_quantized.onnx"
CHECKPOINT_FILE = "model.safetensors"
# Each thread keeps one batch in memory.
_MAX_THREADS = 8


class Transformer:
    """The model with hub name or directory `name`, loaded from the first of `files` that it has.

    One run uses `thread_count` threads. For several batches, `map_batches` is faster.
    """

    def __init__(self, name: str, *files: str, thread_count: int = 1) -> None:
        weights_path, tokenizer_path = fetch_model_file(name, *files), fetch_model_file(name, "tokenizer.json")
        with ThreadPoolExecutor(1) as executor:
            tokenizer_future = executor.submit(_load_tokenizer, name, tokenizer_path)
            self._session = open_session(name, weights_path, thread_count)
        self.tokenizer = tokenizer_future.result()
        self._input_names = [graph_input.name for graph_input in self._session.get_inputs()]

    def run_batch(
        self, texts: Sequence[str | tuple[str, str]], max_tokens: int
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Return the output and attention mask for a batch of `texts` or pairs, truncated to `max_tokens`."""
        from tokenizers import Padding, Truncation

        batch_encodings = self.tokenizer.encode_batch(
            [sanitize_text(text) if isinstance(text, str) else tuple(map(sanitize_text, text)) for text in texts],
            encode_special_tokens=True,  # Tokenize a literal "[SEP]" as ordinary text.
            padding=Padding(),
            truncation=Truncation(max_length=max_tokens),
        )
        mask = np.array([encoding.attention_mask for encoding in batch_encodings], np.int64)
        inputs = {
            "input_ids": np.array([encoding.ids for encoding in batch_encodings], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.array([encoding.type_ids for encoding in batch_encodings], np.int64),
        }
        return self._session.run(None, {name: inputs[name] for name in self._input_names})[0], mask


def get_thread_count() -> int:
    """Return `MEM_THREADS` if it is a positive integer, or else the CPU count, capped at `_MAX_THREADS`."""
    configured_count = os.environ.get("MEM_THREADS", "")
    return (
        int(configured_count)
        if configured_count.isdecimal() and int(configured_count)
        else min(os.process_cpu_count() or 1, _MAX_THREADS)
    )


def map_batches[Batch, Result](process_batch: Callable[[Batch], Result], batches: Sequence[Batch]) -> list[Result]:
    """Apply `process_batch` to each of `batches` in a thread pool, and return the results in order.

    One thread per batch is faster than intra-op parallelism, where each operator waits for the slowest thread.
    """
    thread_count = get_thread_count()
    if min(thread_count, len(batches)) <= 1:
        return [process_batch(batch) for batch in batches]
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(process_batch, batches))


def batch_by_length(texts: Sequence[str], batch_size: int) -> Iterator[list[int]]:
    """Yield batches of indices into `texts`, grouped by similar length to minimize padding."""
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    return map(list, batched(order, batch_size, strict=False))


def is_convertible(name: str) -> bool:
    """Return whether the checkpoint of model `name` has the architecture that `bert.convert_checkpoint` supports."""
    config = read_config(name, fetch_model_file(name, "config.json"))
    architecture = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute")
    return architecture == ("bert", "gelu", "absolute")


def _load_tokenizer(name: str, path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_file(str(path)).compile()
    except Exception as error:  # `tokenizers` raises plain `Exception`.
        raise make_corruption_error(name, path) from error
