"""Cutting out the object of a clause, and telling what kind of thing it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memcli.facts import lexicon
from memcli.facts.english import grammar
from memcli.facts.english.grammar import DETERMINERS, guessed_form, is_name, is_word, retell
from memcli.facts.lexicon import Entry
from memcli.text.word_lists import parse_word_set

_ENDS_PHRASE = (
    grammar.PREPOSITIONS | grammar.PRONOUNS | grammar.AUXILIARIES | grammar.SUBORDINATORS | grammar.QUESTION_WORDS
    | grammar.ADVERBS | grammar.FILLERS | grammar.TIME_WORDS | DETERMINERS | parse_word_set("and or not no more")
)  # fmt: skip
_POINTS_ELSEWHERE = parse_word_set("this that these those your his her their its any such")
_NAMING = ("called", "named")
_LINKS = parse_word_set("of de del la upon am & the")
_LIST_MARKS = parse_word_set(", and or & plus / also")
_NO_NAME = grammar.MONTHS | parse_word_set("god ai ok tv christmas")
# Kinds whose word may stand anywhere in the phrase: "a Honda Civic hatchback", "an iPhone 15".
_ANYWHERE = ("vehicle", "device", "medicine", "condition", "diet", "student")
_SUFFIXES = parse_word_set("lessons classes class practice mix cross team player fluently")
_VAGUE_OPENERS = parse_word_set(
    "something anything everything all both seeing hearing having getting being knowing thinking feeling hear "
    "see know be get have think make ask say keep take thought"
)
_NEEDS_AN_OBJECT = parse_word_set(
    "making holding working doing using trying taking giving finding creating testing going spending sharing "
    "helping looking watching playing exploring experimenting learning building meeting talking coming keeping "
    "putting bringing adding pinning posting showing telling saying leaving starting setting checking buying"
)
_LONGEST = 7


@dataclass(frozen=True)
class Phrase:
    """A noun phrase: where it ends among the tokens that it was cut from, its determiner, and its other words."""

    end: int
    determiner: str
    said: list[str]
    kinds: dict[str, Entry] = field(default_factory=dict)
    name: str = ""

    @property
    def text(self) -> str:
        """Without a determiner."""
        return retell(self.said)

    @property
    def full(self) -> str:
        return retell([self.determiner, *self.said]).strip()

    @property
    def is_proper(self) -> bool:
        return is_name(self.said[0]) and self.determiner in ("", "the") and self.said[0].lower() not in _NO_NAME

    @property
    def is_concrete(self) -> bool:
        """Whether it means something to a reader who has not seen the conversation."""
        if self.determiner in _POINTS_ELSEWHERE or ("vague" in self.kinds and not self.name):
            return False
        first, last = self.said[0].lower(), self.said[-1].lower()
        if first in _VAGUE_OPENERS or "sure" in self.said or last in _NEEDS_AN_OBJECT or last.endswith("ed"):
            return False
        return self.determiner != "the" or any(map(is_name, self.said))


def noun_phrase(said: list[str], start: int = 0) -> Phrase | None:
    """The noun phrase that starts at a token, if one does."""
    start = _after_quantity(said, start)
    determiner = said[start].lower() if start < len(said) and said[start].lower() in DETERMINERS else ""
    start += bool(determiner)
    while start < len(said) and said[start].lower() in grammar.ADVERBS and said[start].lower() != "only":
        start += 1
    end = start
    while end < len(said) and end - start < _LONGEST and _continues(said, start, end):
        end += 1
    while end > start and said[end - 1].lower() in (*_LINKS, *_NAMING):
        end -= 1
    if end == start:
        return None
    kinds, name = _classify(said[start:end])
    return Phrase(end, determiner, said[start:end], kinds, name)


def _after_quantity(said: list[str], start: int) -> int:
    quantity = r"(?:a (?:lot|bit|ton|couple|bunch|little|few)|lots|tons|loads|plenty|all kinds|all sorts)(?: of)? "
    found = re.match(quantity, " ".join(said[start : start + 4]).lower())
    return start + found[0].count(" ") if found and found[0] != "a little " else start


def _continues(said: list[str], start: int, place: int) -> bool:
    token, lower = said[place], said[place].lower()
    if token in ("IT", "US"):
        return True
    following = said[place + 1] if place + 1 < len(said) else "."
    if lower in _LINKS and place > start:
        return (is_name(following) and is_name(said[place - 1]) and lower != "the") or lower == "of"
    if not is_word(token):
        return False
    if place > start and said[place - 1].lower() == "of" and lower in ("the", "my", "a"):
        return True
    if lower in _ENDS_PHRASE:
        is_modifier = lower in ("full-time", "part-time", "only", "daily", "weekly") and place == start
        listed = lower == "back" and (following == "pain" or said[place - 1] in ("bad", "my", "lower"))
        return is_modifier or listed or (token.istitle() and is_name(following) and lower not in grammar.PRONOUNS)
    if place == start or is_name(token):
        return is_name(token) or lower not in ("makes", "gives", "brings", "keeps", "helps", "gets", "takes", "feels")
    if lower.endswith("ly") and not lexicon.lookup(lower) and lower not in ("family", "friendly"):
        return False
    if (lower.isdigit() or lower in grammar.NUMBERS) and re.match(r"(?:time|day|week|month|year|hour)s?$", following):
        return False
    # A verb, as in "a nurse working nights" or "my beagle stepped".
    after_noun = bool(lexicon.lookup(said[place - 1].lower())) or is_name(said[place - 1])
    return lower in _NAMING or not (after_noun and guessed_form(lower) != "plain" and not lexicon.lookup(lower))


def _classify(said: list[str]) -> tuple[dict[str, Entry], str]:
    """The kinds of the phrase's head, and the name that follows the head: "beagle Waffles"."""
    lower = [token.lower().strip('"') for token in said]
    head_end = next((place for place, word in enumerate(lower) if word in (*_NAMING, "of") and place), len(said))
    found = list(lexicon.scan(lower))
    kinds = {kind: entries[kind] for _, _, entries in found for kind in _ANYWHERE if kind in entries}
    if "cold" in lower[:-1]:  # "Cold feet" are no illness.
        kinds.pop("condition", None)
    name = " ".join(said[head_end + 1 :]) if head_end < len(said) and lower[head_end] in _NAMING else ""
    for start, end, entries in reversed(found):
        tail = said[end:head_end]
        is_being = "pet" in entries or "kin" in entries
        if is_being and tail and all(map(is_name, tail)) and not tail[-1].endswith("'s"):
            return kinds | entries, " ".join(tail)
        if start < head_end and all(word.lower() in _SUFFIXES for word in tail):
            return kinds | entries, name
    return kinds, name


def noun_phrases(said: list[str], start: int = 0) -> Iterator[Phrase]:
    """The items of a list, such as "an actor, a director and a writer"."""
    phrase = noun_phrase(said, start)
    while phrase:
        yield phrase
        start = phrase.end
        while start < len(said) and said[start].lower() in _LIST_MARKS:
            start += 1
        if start == phrase.end:
            return
        is_closed = any(word in ("and", "or", "&") for word in said[phrase.end : phrase.end + 9])
        following = noun_phrase(said, start)
        if not following or not (is_closed or following.kinds.keys() & phrase.kinds.keys()):
            return
        if following.end < len(said) and said[following.end].lower() in grammar.AUXILIARIES:
            return
        phrase = following


def uncapitalised(said: list[str]) -> list[str]:
    """A sentence's tokens without the capital that a common word has only for coming first."""
    first = said[0].lower()
    is_common = lexicon.lookup(first).keys() & {"activity", "instrument", "food"} or grammar.form_of(first) == "ing"
    return [first, *said[1:]] if is_common and not any(map(is_name, said[1:2])) else said


def proper_name(phrase: Phrase) -> str:
    """The capitalised words that open a phrase."""
    length = next((n for n, word in enumerate(phrase.said) if not is_name(word) and word not in _LINKS), None)
    name = phrase.said[:length]
    while name and name[-1] in _LINKS:
        name.pop()
    return " ".join(name)


def place_in(phrase: Phrase, *, careless: bool) -> str:
    """The town or country that a phrase names, or nothing. `careless` says that its writer uses no capitals."""
    lower = [word.lower() for word in phrase.said]
    for start, end, found in lexicon.scan(lower):
        if ("place" in found or "region" in found) and not (phrase.is_proper and len(proper_name(phrase).split()) > 1):
            is_head = end == len(lower) or lower[end] in ("area", "suburbs", "proper")
            name = " ".join(word.title() if word.islower() else word for word in phrase.said[start:end])
            return name if is_head else ""
    if phrase.is_proper and not lexicon.lookup(proper_name(phrase).lower()).keys() - {"place", "region"}:
        return proper_name(phrase)
    return phrase.text.title() if careless and is_unknown_word(phrase) else ""


def is_unknown_word(phrase: Phrase) -> bool:
    """Whether a phrase may be a name typed without its capital."""
    lower = phrase.text.lower()
    is_plain = lower in grammar.verb_forms() or lower.endswith(("ing", "tion", "ness", "ment", "ity")) or phrase.kinds
    return not phrase.determiner and len(phrase.said) == 1 and lower.isalpha() and not is_plain
