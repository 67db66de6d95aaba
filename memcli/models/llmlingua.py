"""LLMLingua-2: a BERT token classifier that predicts the probability of keeping each word."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from memcli.errors import ModelError
from memcli.models.network import CHECKPOINT_FILE, Transformer, get_thread_count
from memcli.text.cleaning import sanitize_text

DEFAULT_LINGUA = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
# The model's input limit is 512 tokens, including [CLS] and [SEP].
_WINDOW_TOKENS = 510


class Lingua:
    """A checkpoint with two logits per token: drop and keep."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._network = Transformer(name, CHECKPOINT_FILE, thread_count=get_thread_count())

    def score_words(self, words: Sequence[str]) -> list[float]:
        """Return, for each of the whitespace-separated `words`, the mean keep probability of its tokens."""
        # The tokenizer returns no offsets, but WordPiece tokenizes a word identically alone and in a sentence.
        batch_encodings = self._network.tokenizer.encode_batch(
            [sanitize_text(word) for word in words],
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        lengths = [len(encoding.ids) for encoding in batch_encodings]
        return [
            probability
            for window in _split_windows(lengths)
            for probability in self._score_window(words[window], lengths[window])
        ]

    def _score_window(self, words: Sequence[str], lengths: Sequence[int]) -> list[float]:
        logits, _ = self._network.run_batch([" ".join(words)], _WINDOW_TOKENS + 2)
        if logits.shape[2:] != (2,):
            raise ModelError(f"{self._name} is not an LLMLingua-2 model: it does not label tokens as drop or keep.")
        keep_probabilities = 1 / (1 + np.exp(logits[0, 1:-1, 0] - logits[0, 1:-1, 1]))
        return [
            float(part.mean()) if part.size else 1.0 for part in np.split(keep_probabilities, np.cumsum(lengths)[:-1])
        ]


def _split_windows(lengths: Sequence[int]) -> Iterator[slice]:
    """Yield slices of consecutive words whose token `lengths` fit in one window."""
    start = token_count = 0
    for index, length in enumerate(lengths):
        if token_count + length > _WINDOW_TOKENS and index > start:
            yield slice(start, index)
            start, token_count = index, 0
        token_count += length
    if start < len(lengths):
        yield slice(start, len(lengths))


@cache
def load_lingua(name: str = DEFAULT_LINGUA) -> Lingua:
    """Return the model with hub name or directory `name`, cached per process. Raises `ModelError`."""
    return Lingua(name)
