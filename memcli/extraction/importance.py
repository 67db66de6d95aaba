"""Score the importance of a text from 0 to 1, by a lexicon, a linear model on its embedding, and emphasis."""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memcli.models.encoder import is_mostly_latin
from memcli.models.weights import WEIGHTS
from memcli.text.prose import normalize_for_matching
from memcli.text.word_lists import read_word_lists
from memcli.text.words import has_cjk, split_words

DEFAULT_IMPORTANCE = 0.35
_MAX_SCORED_CHARACTERS = 600  # A longer text would score high only because it matches more phrases.
_EMPHASIS_PATTERN = (
    r"important|crucial|critical|urgent|(?:can't|cannot|mustn't|must not) (?:miss|be late)|don't (?:let me )?forget"
    r"|remember th|terrified|devastated|heartbroken|scared|nervous|worried|dreading|life.changing|big day|huge for"
    r"|重要|千万|紧急|务必|别忘|紧张|害怕|担心|중요|꼭 |절대|긴급|긴장|걱정|무서"
)
_DEEMPHASIS_PATTERN = (
    r"no big deal|not a big deal|(?:not|nothing) (?:\w+ )?(?:important|urgent|serious|special|major)|no rush|optional"
    r"|just for fun|casual|if i feel like|might skip|low.key|不重要|无所谓|随便|小事|별거 아|별일 아|안 중요|가볍게"
)


def compute_importance(text: str, vector: NDArray[np.float32] | None = None) -> float:
    """Return the importance of `text`, from 0 (small talk) to 1 (surgery, the speaker's wedding).

    `vector` is the embedding of `text` by the default encoder; pass None for any other encoder. It provides a score for
    phrases that the lexicon lacks.
    """
    text = normalize_for_matching(text[:_MAX_SCORED_CHARACTERS])
    lexicon_score = _score_by_lexicon(text)
    embedding_score = _score_by_embedding(vector) if vector is not None and is_mostly_latin(text) else None
    if lexicon_score is None:
        score = (
            embedding_score
            if embedding_score is not None
            else DEFAULT_IMPORTANCE * min(1.0, 0.3 + len(text.encode()) / 40)
        )
    else:
        score = lexicon_score if embedding_score is None else 0.65 * lexicon_score + 0.35 * embedding_score
    if re.search(_DEEMPHASIS_PATTERN, text):
        score *= 0.7
    elif re.search(_EMPHASIS_PATTERN, text):
        score += 0.25 * (1 - score)
    return round(score, 3)


def _score_by_lexicon(text: str) -> float | None:
    """Return the highest score of the lexicon phrases in `text`, or None if it contains none."""
    english_phrases, cjk_phrases = _load_lexicon()
    tokens = _split_singular_words(text)
    scores = []
    for index, first_token in enumerate(tokens):
        for phrase, score in english_phrases.get(first_token, ()):
            if tokens[index : index + len(phrase)] == phrase:
                scores.append(score)
                break
    if has_cjk(text):
        scores += [score for phrase, score in cjk_phrases.items() if phrase in text]
    return max(scores, default=None)


def _split_singular_words(text: str) -> tuple[str, ...]:
    """Return the words of `text` without a final "s". Stemming would conflate "deposit" and "deposition"."""
    return tuple(word.removesuffix("s") for word in split_words(text))


def _score_by_embedding(vector: NDArray[np.float32]) -> float | None:
    weights = _load_weights()
    if len(vector) != len(weights) - 1:
        return None
    return min(0.95, max(0.05, float(vector @ weights[:-1] + weights[-1])))


@cache
def _load_lexicon() -> tuple[dict[str, list[tuple[tuple[str, ...], float]]], dict[str, float]]:
    """Return the scored English phrases, tokenized, keyed by first word and longest first, and the CJK phrases."""
    english_phrases: dict[str, list[tuple[tuple[str, ...], float]]] = {}
    cjk_phrases = {}
    for score, phrases in read_word_lists(WEIGHTS / "stakes.txt").items():
        for phrase in phrases:
            if has_cjk(phrase):
                cjk_phrases[phrase] = float(score)
            else:
                tokens = _split_singular_words(phrase)
                english_phrases.setdefault(tokens[0], []).append((tokens, float(score)))
    for entries in english_phrases.values():
        entries.sort(key=lambda entry: -len(entry[0]))
    return english_phrases, cjk_phrases


@cache
def _load_weights() -> NDArray[np.float32]:
    return np.asarray(np.load(WEIGHTS / "importance.npy"), np.float32)
