"""The cross-encoder of `--deep`, which scores (query, text) pairs."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memcli.models.encoder import is_mostly_latin
from memcli.models.network import CHECKPOINT_FILE, Transformer, map_batches

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_TOKENS = 192


class Reranker:
    """A BERT checkpoint with one logit per pair of texts. The default model supports only English."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._network = Transformer(name, CHECKPOINT_FILE)

    def can_read(self, text: str) -> bool:
        """Return whether the model supports the script of `text`."""
        return is_mostly_latin(text)

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return the relevance of each of `texts` to `query`, as a logit from about -11 (unrelated) to 10."""
        # Activations are quantized per batch, so use a batch size of 1 to make the scores independent.
        return np.array(
            map_batches(lambda text: self._network.run_batch([(query, text)], MAX_TOKENS)[0][0, 0], texts), np.float32
        )


@cache
def load_reranker(name: str = DEFAULT_RERANKER) -> Reranker:
    """Return the reranker `name`, cached per process. The default downloads 91 MB on first use. Raises `ModelError`."""
    return Reranker(name)
