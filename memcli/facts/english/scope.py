"""Which parts of a sentence are stated, and which are asked, supposed or put in another's mouth."""

import re
from collections.abc import Iterator

from memcli.facts.english import grammar
from memcli.facts.english.grammar import ADVERBS, DO, is_word, word_at
from memcli.text.sentences import split_sentences
from memcli.text.word_lists import parse_word_set

_SUPPOSING = parse_word_set(
    "if unless suppose supposing imagine imagining pretend pretending wish assuming assume whether"
)
_REPORTING = parse_word_set(
    "think thinks thought say says said claim claims claimed assumes assumed believes believe hope hoping hopefully "
    "maybe perhaps like until before once when whenever dreamt dreamed sure wonder wondering bet heard pretended "
    "lied not prints printed outputs returns shows guessed insists reckons dream nightmare joked joking "
    "tick declare fib accuses suspects suspect rumour rumor"
)
_EMBEDDING = grammar.QUESTION_WORDS - {"when", "where", "why"}
_MAY_UNSTATE = _SUPPOSING | _REPORTING | grammar.QUESTION_WORDS | grammar.MODALS | DO | {"told", "tell", "tells"}
_GIVEN = parse_word_set("since because as given considering but cause cuz bc mention mentioned")
SKIPPED = ADVERBS | grammar.FILLERS | parse_word_set("and then")
BREAKS = parse_word_set(", ; : ( ) - – — . ! ? … *") | grammar.SUBORDINATORS | {"and"}


def stated_places(lower: list[str]) -> Iterator[int]:
    """The places in a sentence that lie outside its questions, suppositions and reported thoughts."""
    if _MAY_UNSTATE.isdisjoint(lower) and not re.search(r"\?|(?:^|, )(?:am|is|are|have|was) ", " ".join(lower)):
        yield from range(len(lower))
        return
    asking = supposing = doubting = False
    opens = True
    for place, word in enumerate(lower):
        previous, following = word_at(lower, place - 1), word_at(lower, place + 1)
        if word in _SUPPOSING and (word != "wish" or previous != "best"):
            supposing, doubting = supposing or following in ("i", "we", "my", "that"), True
        elif word in (",", ";", ":", "-", "—", "–", "(", "but", "because", "since"):
            asking = asking and word == "," and following not in ("i", "we", "my")
            supposing, doubting = supposing and word not in ("but", ";"), False
        elif opens and _opens_question(word, following, lower):
            asking = True
        if word in ("i", "we", "my", "our", "he", "she"):
            before = lower[place - 2] if previous == "that" and place > 1 else previous
            is_told = " ".join(lower[max(0, place - 3) : place]).endswith(("tell you", "told you", "now that"))
            asking = asking and not is_told and before not in _GIVEN
            doubting = doubting or _is_doubted(lower, place, before)
        if not (asking or supposing or doubting or (previous in _EMBEDDING and word in ("i", "we"))):
            yield place
        opens = word in BREAKS or not is_word(word) or (opens and word in SKIPPED)


def stated_words(text: str) -> Iterator[str]:
    """The tokens of a text that lie outside its questions and suppositions."""
    for said in map(grammar.tokens, split_sentences(text)):
        yield from (said[place] for place in stated_places([token.lower() for token in said]))


def _is_doubted(lower: list[str], place: int, before: str) -> bool:
    """Whether the subject at a place opens a thought, a report or a question. `before` is the word that leads to it."""
    word, is_own_word = lower[place], lower[max(0, place - 2) : place] == ["i", "said"]
    if before in _REPORTING and not is_own_word and not _is_preposition(before, word):
        return True
    if word == "i" and _is_hearsay(lower[max(0, place - 4) : place]):
        return True
    is_inverted = word in ("i", "we") and word_at(lower, place - 1) in grammar.AUXILIARIES
    return is_inverted and word_at(lower, place - 2) not in ("i", "thing", "is", "truth", "problem", "news", "catch")


def _is_hearsay(before: list[str]) -> bool:
    """As in "she told her teacher I'm an astronaut"."""
    return not {"told", "tell", "tells", "telling"}.isdisjoint(before) and {"you", ",", "doctor"}.isdisjoint(before)


def _is_preposition(before: str, word: str) -> bool:
    return before in ("like", "before", "until") and word in ("my", "our")


def _opens_question(word: str, following: str, lower: list[str]) -> bool:
    if word in grammar.QUESTION_WORDS:
        return word not in ("when", "which", "who", "where") or (following in grammar.AUXILIARIES and lower[-1] == "?")
    is_inverted = following in ("i", "we", "you", "it", "there", "my", "they", "he", "she", "that", "this")
    return (word in grammar.AUXILIARIES and is_inverted) or (word in ("any", "anyone") and lower[-1] == "?")
