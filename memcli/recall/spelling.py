"""Spelling correction against the journal's vocabulary."""

from string import ascii_lowercase

from memcli.models.word_vectors import load_word_vectors
from memcli.store.search import Indexes
from memcli.text.words import stem_word

MIN_WORD_LENGTH = 5
_MAX_WORD_LENGTH = 24


def generate_single_edits(word: str) -> set[str]:
    """Return the strings at Damerau-Levenshtein distance 1 from `word` that keep its first letter."""
    variants = set()
    for split_index in range(1, len(word) + 1):
        head, tail = word[:split_index], word[split_index:]
        variants |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        variants.update(head + letter + suffix for letter in ascii_lowercase for suffix in (tail, tail[1:]))
    return variants - {word}


def is_unknown_word(word: str, indexes: Indexes) -> bool:
    """Return whether lowercase `word` is correctable, and is neither common English nor in the keyword index."""
    is_correctable = MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH and word.isascii() and word.isalpha()
    return (
        is_correctable and stem_word(word) not in load_word_vectors() and not len(indexes.get_postings(stem_word(word)))
    )


def correct_spelling(word: str, indexes: Indexes) -> str | None:
    """Return the journal's most frequent word at edit distance 1 from `word`, or None."""
    spellings = {
        stem_word(variant): variant
        for variant in sorted(generate_single_edits(word), key=lambda variant: (-len(variant), variant))
    }
    indexed_terms = indexes.filter_indexed_terms(spellings)
    return (
        spellings[max(indexed_terms, key=lambda term: (len(indexes.get_postings(term)), term))]
        if indexed_terms
        else None
    )
