"""Tokenize text into sentences and words, and flag the words that compression must preserve."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from memcli.text.sentences import iterate_sentence_spans
from memcli.text.word_lists import read_word_lists
from memcli.text.words import STOP_WORDS, has_cjk

_PUNCTUATION = ".,;:!?…\"'“”‘’()[]*—–-，、。！？；：（）"
_WORD = r"([^\s，、]+)[，、]?[ \t]*"
_CODE_BLOCK = r"(?s)(```|~~~).*?(?:\1|\Z)"
_LITERAL = r'`[^`\n]+`|"[^"\n]{1,200}"|“[^”\n]{1,200}”'
_IDENTIFIER = r"[\d_/\\@#$%&=+<>{}|~^`€£¥]|\w[.:(\[]+\w|[a-z][A-Z]"
_CAPITALIZED_NON_NAMES = frozenset(["i", "i'm", "i've", "i'll", "i'd", "ok"])


@cache
def load_word_list(*headings: str) -> frozenset[str]:
    """Return the words under `headings` in `words.txt`."""
    lists = read_word_lists(Path(__file__).with_name("words.txt"))
    return frozenset(word for heading in headings for word in lists[heading])


@cache
def _load_common_words() -> frozenset[str]:
    """Return the words that are not names when capitalized at the start of a sentence."""
    return (STOP_WORDS - {"will"}) | load_word_list("opener", "filler", "social", "courteous", "glue")


class Word(NamedTuple):
    """A word. `start` and `end` include its punctuation and trailing space; `normalized` is lower case, with neither.

    `is_literal` flags a negation, number, date, identifier or quoted word. `is_name` flags a possible name.
    """

    start: int
    end: int
    normalized: str
    is_literal: bool
    is_name: bool

    @property
    def is_essential(self) -> bool:
        return self.is_literal or self.is_name


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence. The span from `start` to `end` includes its trailing space."""

    start: int
    end: int
    words: list[Word]
    is_question: bool

    @property
    def is_pleasantry(self) -> bool:
        """Whether the sentence is only a greeting, thanks or praise, with at most one name."""
        non_name_words = {word.normalized for word in self.words if not word.is_name} - {""}
        if not non_name_words <= _load_common_words() or sum(word.is_name for word in self.words) > 1:
            return False
        if any(word.is_literal for word in self.words):
            return False
        return not non_name_words.isdisjoint(load_word_list("social")) or (
            self.is_question and "you" in non_name_words and "how" in non_name_words
        )


def is_negation(normalized_word: str) -> bool:
    return normalized_word.endswith("n't") or normalized_word in load_word_list("negation")


@lru_cache(maxsize=50_000)
def _classify_word(token: str, is_first_word: bool) -> tuple[str, bool, bool]:
    """Return the `normalized`, `is_literal` and `is_name` fields of the `Word` for `token`."""
    stripped_token = token.strip(_PUNCTUATION)
    normalized_word = stripped_token.lower().replace("’", "'")
    if (
        normalized_word in _load_common_words()
        and not is_negation(normalized_word)
        and normalized_word not in load_word_list("number", "date")
    ):
        is_capitalized = stripped_token != stripped_token.lower() and normalized_word not in _CAPITALIZED_NON_NAMES
        return (
            normalized_word,
            token.startswith("-"),
            is_capitalized and not (is_first_word and stripped_token.istitle() | ("'" in normalized_word)),
        )
    parts = re.split(r"[-—–,;…]|'s$", normalized_word)
    is_literal = (
        any(is_negation(part) or part in load_word_list("number", "date") for part in parts)
        or re.search(_IDENTIFIER, stripped_token) is not None
        or re.match(r"--?\w|\.\w", token) is not None
        or has_cjk(stripped_token)  # With no spaces and no capitals, any run may hold a name.
    )
    return normalized_word, is_literal, stripped_token != stripped_token.lower()


def annotate_sentences(text: str) -> list[Sentence]:
    """Return the annotated sentences of `text`. A code block is one sentence with a single literal word."""
    sentences: list[Sentence] = []
    start = 0
    for block in re.finditer(_CODE_BLOCK, text):
        sentences += _annotate_prose(text, start, block.start())
        sentences.append(Sentence(*block.span(), [Word(*block.span(), block[0], True, False)], False))
        start = block.end()
    return [*sentences, *_annotate_prose(text, start, len(text))]


def _annotate_prose(text: str, start: int, end: int) -> Iterator[Sentence]:
    prose, pattern = text[start:end], re.compile(_WORD)
    literal_offsets = {start + offset for match in re.finditer(_LITERAL, prose) for offset in range(*match.span())}
    for sentence_start, sentence_end in iterate_sentence_spans(prose):
        words: list[Word] = []
        for match in pattern.finditer(text, start + sentence_start, start + sentence_end):
            normalized_word, is_literal, is_name = _classify_word(match[1], not words)
            words.append(Word(*match.span(), normalized_word, is_literal or match.start() in literal_offsets, is_name))
        if len(words) > 1 and words[1].is_name and words[0].normalized in load_word_list("article", "glue", "filler"):
            words[0] = words[0]._replace(is_name=True)  # "The Hague"
        span_end = start + sentence_end
        while span_end < end and text[span_end] in " \t":
            span_end += 1
        if words:
            yield Sentence(
                start + sentence_start,
                span_end,
                words,
                prose[sentence_start:sentence_end].rstrip('"”)!').endswith(("?", "？")),
            )


def list_essential_words(text: str) -> list[str]:
    """Return the negations, numbers, names, dates and identifiers of `text`, in order and in lower case."""
    return [
        word.normalized
        for sentence in annotate_sentences(text)
        for word in sentence.words
        if word.is_essential and word.normalized
    ]


def has_uppercase(text: str) -> bool:
    """Return whether `text` has an upper-case letter, without which names cannot be detected."""
    return text != text.lower()
