"""Query-independent text features: grammatical person, questions, time words, numbers, names and tense."""

import math
import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memcli.models.word_vectors import load_word_vectors
from memcli.text.word_lists import parse_word_set
from memcli.text.words import STOP_WORDS, has_cjk, split_words, stem_word

_FIRST_PERSON_WORDS = parse_word_set("i my me i'm i've i'd i'll we our we're we've")
_SECOND_PERSON_WORDS = parse_word_set("you your you're you've you'll")
_NUMBER_WORDS = parse_word_set(
    "two three four five six seven eight nine ten twelve twenty hundred dozen twice half second third"
)
_PAST_TENSE_WORDS = parse_word_set(
    "went got had was took made bought saw met won lost found did began came gave ran wrote"
)
_TIME_WORDS = parse_word_set(
    """yesterday today tonight tomorrow ago last next recently since weekend week weeks month months year years monday
    tuesday wednesday thursday friday saturday sunday january february march april june july august september october
    november december"""
)
_CJK_FIRST_PERSON = "我|私|僕|나[는도를]|내가?|저는|제가"
_CJK_SECOND_PERSON = "[你您]|あなた|너[는도]|당신"
_CJK_PAST_TENSE = "[了过]|ました|[었았했]"
_CJK_TIME = r"[昨今明前后去][天年晚日]|[上下这本]个?(?:周|星期|月)|最近|\d[月号日월일]|어제|오늘|내일|지난|다음|작년"

FEATURE_NAMES = ("first_person", "second_person", "question", "time_word", "number", "names", "past_tense")


class TextFeatures(NamedTuple):
    """`values` follows `FEATURE_NAMES`. `stems` is space-delimited, and `vector_rows` indexes the word vectors."""

    values: tuple[float, ...]
    stems: str
    vector_rows: NDArray[np.intp]


@lru_cache(maxsize=50_000)
def _analyse_word(word: str) -> tuple[str, int, bool]:
    """Return the stem of `word` plus a space (empty for a stop word), its vector row, and whether it is past tense."""
    term = "" if word in STOP_WORDS else stem_word(word)
    return term and f"{term} ", load_word_vectors().get_row(term), word in _PAST_TENSE_WORDS or word.endswith("ed")


@lru_cache(maxsize=50_000)
def _get_vector_row(word: str) -> int:
    return _analyse_word(word)[1]


@lru_cache(maxsize=4096)
def extract_text_features(text: str) -> TextFeatures:
    tokens = split_words(text)
    stems, rows, past_flags = zip(*map(_analyse_word, ["", *tokens]), strict=True)
    token_count, past_count = len(tokens) + 1, len(set(compress(tokens, past_flags[1:])))
    first_person_count, second_person_count = (
        sum(map(_FIRST_PERSON_WORDS.__contains__, tokens)),
        sum(map(_SECOND_PERSON_WORDS.__contains__, tokens)),
    )
    has_time_word = not _TIME_WORDS.isdisjoint(tokens)
    name_count = len(re.findall(r' (?<=[a-z] )["“A-Z]', text)) - text.count(" I ") - text.count(" I'")
    if has_cjk(text):
        token_count += len(text) * 2 // 3
        first_person_count, second_person_count, past_count = (
            len(re.findall(pattern, text)) for pattern in (_CJK_FIRST_PERSON, _CJK_SECOND_PERSON, _CJK_PAST_TENSE)
        )
        has_time_word, name_count = (
            has_time_word or bool(re.search(_CJK_TIME, text)),
            name_count + len(re.findall("[《「“]", text)),
        )
    has_number = not _NUMBER_WORDS.isdisjoint(tokens) or re.search(r"\d", text) is not None
    values = (
        first_person_count / token_count,
        second_person_count / token_count,
        _compute_question_fraction(text),
        has_time_word,
        has_number,
        math.log1p(max(name_count, 0)),
        math.log1p(past_count),
    )
    return TextFeatures(values, " " + "".join(stems), np.array([*set(rows)], np.intp))


@lru_cache(maxsize=4096)
def extract_neighbour_features(text: str) -> TextFeatures:
    """Return only the features that a candidate's neighbour needs: the question fraction and the vector rows."""
    rows = np.fromiter(map(_get_vector_row, ["", *split_words(text)]), np.intp)
    return TextFeatures((0, 0, _compute_question_fraction(text), 0, 0, 0, 0), "", rows)


def _compute_question_fraction(text: str) -> float:
    """Return the fraction of the characters of `text` that are in questions."""
    if "?" not in text and "？" not in text:
        return 0.0
    parts = re.split("([.!?。！？\n])", text)
    return sum(
        len(sentence) + 1 for sentence, terminator in zip(parts[::2], parts[1::2], strict=False) if terminator in "?？"
    ) / len(text)
