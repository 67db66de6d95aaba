"""The English lexicon: each word's part of speech and topic weight, and lists of names."""

from dataclasses import dataclass
from functools import cache, lru_cache

from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import read_word_lists

_FILES = ("lexicon.txt", "topic_words.txt")
# The weight of each level in `lexicon.txt`. An unlisted word is either rare and specific, or misspelt.
_LEVEL_WEIGHTS = (0.0, 0.1, 0.4, 0.7, 0.85, 1.0, 1.1, 1.2, 1.25, 1.3)
_UNKNOWN_WORD_WEIGHT = 0.85
_ABSTRACT_SUFFIXES = ("ness", "ivity", "ility", "icity", "ance", "ship", "usion")
_CLASS_BY_SUFFIX = {
    "ly": "other",
    "ed": "past",
    "ing": "gerund",
    "ous": "adjective",
    "ful": "adjective",
    "able": "adjective",
}


@dataclass(frozen=True)
class Lexicon:
    """`words` maps a lower-case word to its class and weight. `lists` has the named word sets of both files."""

    words: dict[str, tuple[str, float]]
    lists: dict[str, frozenset[str]]


@cache
def load_lexicon() -> Lexicon:
    """Load the corpus-derived `lexicon.txt` and apply the manual overrides in `topic_words.txt`."""
    words: dict[str, tuple[str, float]] = {}
    lists = {}
    for heading, entries in (item for file_name in _FILES for item in read_word_lists(WEIGHTS / file_name).items()):
        if heading[-1].isdigit():
            words |= dict.fromkeys(entries, (heading[:-2], _LEVEL_WEIGHTS[int(heading[-1])]))
        else:
            lists[heading] = frozenset(entries)
    words |= dict.fromkeys(lists["empty"], ("other", 0.0))
    words |= dict.fromkeys(lists["vague"] | {f"{word}s" for word in lists["vague"]}, ("noun", 0.0))
    return Lexicon(words, lists)


@lru_cache(maxsize=20_000)
def look_up_word(word: str) -> tuple[str, float]:
    """Return the class and weight of the lower-case `word`, inferred from its form if it is not in the lexicon."""
    if len(word) == 1:
        return "other", 0.0
    if entry := load_lexicon().words.get(word):
        # Abstract nouns are frequent but are rarely the topic.
        return (entry[0], entry[1] * 0.7) if len(word) > 7 and word.endswith(_ABSTRACT_SUFFIXES) else entry
    if "'" in word or not word[0].isalnum() or len(word) > 30:
        return "other", 0.0
    if word[0].isdigit():
        return ("noun", 0.7) if word[-1] == "k" else ("other", 0.0)
    if "-" in word:
        first, last = look_up_word(word.split("-")[0]), look_up_word(word.split("-")[-1])
        if last[0] in ("noun", "either", "name"):
            return "noun", max(first[1], last[1])
        return "adjective", min(0.7, first[1], last[1] + 0.3)
    word_class = next(
        (word_class for suffix, word_class in _CLASS_BY_SUFFIX.items() if word.endswith(suffix) and len(word) > 5),
        "noun",
    )
    return word_class, 0.0 if word_class == "other" else _UNKNOWN_WORD_WEIGHT
