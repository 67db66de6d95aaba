"""A frame ties a verb and a kind of object to a relation. Applying one gives a clause's claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memcli.facts import lexicon
from memcli.facts.english import objects as kinds
from memcli.facts.english.aspects import Maker
from memcli.facts.english.clauses import Clause
from memcli.facts.english.objects import ObjectReader
from memcli.facts.english.phrases import Phrase, noun_phrases
from memcli.facts.english.stating import ending, knock_on, phrase_after, plain
from memcli.facts.relations import Claim

_REPLACING = ("switch", "migrate", "move", "trade", "swap", "replace", "ditch")


@dataclass(frozen=True)
class Frame:
    """`before` is a pattern for the words between the verb and its object."""

    before: str
    make: Maker
    readers: tuple[ObjectReader, ...]


def apply(frame: Frame, clause: Clause) -> list[Claim]:
    """A claim for each object of the clause that fits the frame, and what follows from those."""
    before = re.match(frame.before, clause.tail)
    if before is None:
        return []
    claims: list[Claim] = []
    start = before[0].count(" ")
    phrases = list(noun_phrases(clause.rest, start))
    for number, phrase in enumerate(phrases):
        reading = kinds.first_reading(frame.readers, phrase, clause)
        if reading is None:
            break
        if reading[0] in ("did", "is busy with", "prefers"):  # "A wine and cheese evening" is one event.
            return list(filter(None, [frame.make(clause, *reading, phrase.end)]))
        alone = _with_one_object(clause, start, phrases, number)
        end = start + phrase.end - _start_of(clause, phrase) if len(phrases) > 1 else phrase.end
        if claim := frame.make(alone, *reading, end):
            claims += [replace(claim, also=claim.also or number > 0), *_implied(clause, claim, phrase)]
        if reading[0] in ("lives in", "comes from"):  # "Austin, Texas" is one place.
            break
    return claims


def _start_of(clause: Clause, phrase: Phrase) -> int:
    return phrase.end - len(phrase.said) - bool(phrase.determiner)


def _with_one_object(clause: Clause, start: int, phrases: list[Phrase], number: int) -> Clause:
    """The clause as if only one item of its list had been said."""
    if len(phrases) == 1:
        return clause
    phrase = phrases[number]
    item = clause.rest[_start_of(clause, phrase) : phrase.end]
    return replace(clause, rest=[*clause.rest[:start], *item, ",", *clause.rest[phrases[-1].end :]])


def _implied(clause: Clause, claim: Claim, phrase: Phrase) -> Iterator[Claim]:
    """What goes with a claim: the employer after a job, the thing that was switched from."""
    person = clause.person
    if claim.holds and claim.relation in ("works as", "works at", "studies"):
        yield from _rest_of_post(clause, claim, phrase)
    if claim.holds and claim.change and not claim.past and clause.verb in _REPLACING:
        old = phrase_after(clause, "from") or next(noun_phrases(clause.rest), None)
        if old and old.text != phrase.text and claim.relation != "lives in":
            yield ending(person, claim.relation, old.text)
    is_meat = "food" in phrase.kinds and (phrase.kinds["food"].group == "meat")
    if is_meat and claim.relation == "eats" and claim.holds and claim.change:
        yield from (ending(person, "has diet", diet) for diet in ("vegan", "vegetarian", "pescatarian", "plant-based"))
    yield from knock_on(claim)
    if not claim.holds and claim.relation == "works as" and not claim.past:
        yield ending(person, "works at")


def _rest_of_post(clause: Clause, claim: Claim, phrase: Phrase) -> Iterator[Claim]:
    flags = {"change": claim.change, "also": claim.also, "past": claim.past}
    if claim.relation == "works at":
        role = phrase_after(clause, "as", phrase.end)
        reading = role and kinds.job(role, replace(clause, verb="work"))
    else:
        where = phrase_after(clause, "at" if claim.relation == "studies" else "at for with", 0)
        reading = where and (kinds.school if claim.relation == "studies" else kinds.employer)(where, clause)
    if reading and "vague" not in lexicon.lookup(reading[1].lower()):
        yield replace(plain(clause.person, *reading, **flags), wording=clause.wording)
    elif claim.relation == "works as" and re.search(r"\bnew job\b", clause.tail) and not claim.also:
        yield ending(clause.person, "works at")
