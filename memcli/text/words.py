"""Tokenization into words, stemming, and the terms of the keyword index."""

import re
import threading
import unicodedata
from functools import cache, lru_cache

import Stemmer

from memcli.text.word_lists import parse_word_set

_CJK = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
# `\w` excludes the vowel signs of Indic scripts, and would split words at each one.
_INDIC_CHARACTERS = "\u0900-\u0963\u0966-\u0dff"

STOP_WORDS = parse_word_set(
    """a about after again all also am an and any are as at be because been before being both but by can could did
    do does doing don't down during each for from had has have having he her here hers herself him himself his how
    i i'd i'll i'm i've if in into is it it's its itself just me more most my myself no nor not of off on once only or
    other our ours out over own she should so some such than that that's the their theirs them then there these they
    this those through to too under until up very was we we're we've were what what's when where which while who
    whom whose why will with would you you're you've your yours yourself"""
)

_NON_WORD_TO_SPACE = bytes(code if code in b"abcdefghijklmnopqrstuvwxyz0123456789'" else 32 for code in range(256))

_stemmers = threading.local()


@cache
def _compile_word_pattern() -> re.Pattern[str]:
    letter = rf"(?:[^\W_{_CJK}]|[{_INDIC_CHARACTERS}])"
    return re.compile(rf"[{_CJK}]+|{letter}+(?:'{letter}+)*")


def has_cjk(text: str) -> bool:
    """Return whether `text` contains Chinese, Japanese, Korean or Thai characters."""
    return not text.isascii() and re.search(f"[{_CJK}]", text) is not None


def has_chinese_or_korean(text: str) -> bool:
    """Return whether `text` contains Han or Hangul. Unlike `has_cjk`, ignore Thai and kana (the ツ of an emoticon)."""
    return not text.isascii() and re.search("[\u3400-\ud7af]", text) is not None


def split_words(text: str) -> list[str]:
    """Return the lower-case words of `text`. A run of CJK characters is one word."""
    folded_text = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    # Most text that is not ASCII only has a dash or an emoji, and the full pattern is three times as slow.
    if folded_text.isascii() or not re.search(r"[^\W\x00-\x7f]", folded_text):
        return _split_ascii_words(folded_text)
    return _compile_word_pattern().findall(folded_text)


def _split_ascii_words(folded_text: str) -> list[str]:
    delimited_text = f" {folded_text} ".encode("ascii", "replace").translate(_NON_WORD_TO_SPACE).decode()
    # Splitting is several times as fast as the pattern, and differs only where an apostrophe is not inside a word.
    if " '" in delimited_text or "' " in delimited_text or "''" in delimited_text:
        return re.findall(r"[a-z0-9]+(?:'[a-z0-9]+)*", delimited_text)
    return delimited_text.split()


@lru_cache(maxsize=100_000)
def stem_word(word: str) -> str:
    """Return the English stem of the lower-case `word`, without Latin accents."""
    if not hasattr(_stemmers, "english"):  # A stemmer is not thread-safe.
        _stemmers.english = Stemmer.Stemmer("english", 0)
    if not word.isascii():
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))
    return str(_stemmers.english.stemWord(word)).replace("'", "")


def extract_terms(text: str) -> list[str]:
    """Return the keyword index terms of `text`: stems except stop words, and CJK unigrams and bigrams.

    A term's only ASCII characters are letters and digits, so the index's tokenizer does not split it.
    """
    index_terms: list[str] = []
    for word in split_words(text):
        if has_cjk(word):
            index_terms += word
            index_terms += [word[index : index + 2] for index in range(len(word) - 1)]
        elif word not in STOP_WORDS:
            index_terms.append(stem_word(word))
    return index_terms
