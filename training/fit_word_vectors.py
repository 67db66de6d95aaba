"""Write `word_vectors.npz`: the sign bits of the default encoder's vector for each common English word.

    python -m training.fit_word_vectors DATA

The words are the encoder's own vocabulary and those that several LongMemEval conversations use. No question is read.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.datasets import load_longmemeval
from memcli.models.download import fetch_model_file
from memcli.models.encoder import DEFAULT_ENCODER, load_encoder
from memcli.models.word_vectors import WORD_VECTORS_PATH
from memcli.text.words import STOP_WORDS, split_words, stem_word

MIN_CONVERSATION_COUNT = 3


def select_common_words(data_directory: Path) -> dict[str, str]:
    """Map each term (stem) to its most frequent word."""
    words_by_conversation = defaultdict(set)
    for history in load_longmemeval(data_directory):
        for turn in history.turns:
            words_by_conversation[turn["conversation"]].update(split_words(turn["text"]))
    # Histories share conversations, which must count once.
    document_frequencies = Counter(
        word for conversation in set(map(frozenset, words_by_conversation.values())) for word in conversation
    )
    vocabulary = json.loads(fetch_model_file(DEFAULT_ENCODER, "tokenizer.json").read_bytes())["model"]["vocab"]
    words_by_term: dict[str, str] = {}
    for word, count in sorted(document_frequencies.items(), key=lambda item: (-item[1], item[0])):
        is_content_word = word.isascii() and word.isalpha() and len(word) > 1 and word not in STOP_WORDS
        if is_content_word and (count >= MIN_CONVERSATION_COUNT or word in vocabulary):
            words_by_term.setdefault(stem_word(word), word)
    return dict(sorted(words_by_term.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    words_by_term = select_common_words(parser.parse_args().data)
    vectors = load_encoder().encode(list(words_by_term.values()))
    # Center the vectors: the component that all single words share has no semantic information.
    bits = np.packbits(vectors > vectors.mean(axis=0), axis=1)
    np.savez(WORD_VECTORS_PATH, terms=np.frombuffer(" ".join(words_by_term).encode(), np.uint8), bits=bits)
    print(f"{len(words_by_term)} words in {WORD_VECTORS_PATH}")


if __name__ == "__main__":
    main()
