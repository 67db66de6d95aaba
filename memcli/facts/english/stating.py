"""Turning a clause and its object into a claim: whether it holds, whether it still does, and its sentence."""

import re
from dataclasses import replace
from typing import Any

from memcli.facts import lexicon
from memcli.facts.english.clauses import Clause, Person
from memcli.facts.english.grammar import ADVERBS, ARTICLES, FILLERS, PREPOSITIONS, is_word
from memcli.facts.english.phrases import Phrase, noun_phrase
from memcli.facts.relations import Claim, key_of, shown
from memcli.text.word_lists import parse_word_set

# How each relation reads when the speaker's own verb is missing, or would not stay true ("moved to", "started at").
_SENTENCES = {
    "is called": "is called {}", "is aged": "is {} years old", "lives in": "lives in {}", "comes from": "is from {}",
    "works as": "works as {a}", "works at": "works at {}", "works in": "works in {}", "studies": "studies {}",
    "studies at": "studies at {}", "speaks": "speaks {}", "drives": "drives {a}", "has phone": "has {a}",
    "has computer": "has {a}", "has pet": "has {a}", "has partner": "has {a}", "has relative": "has {a}",
    "has condition": "has {}", "is allergic to": "is allergic to {}", "takes": "takes {}", "has diet": "is {}",
    "has hobby": "is into {}", "plays": "plays the {}", "likes": "likes {}", "is learning": "is learning {}",
    "uses": "uses {}", "uses editor": "uses {}", "uses system": "uses {}", "lives with": "lives with {}",
    "owns": "has {a}", "has habit": "has a {} habit", "eats": "eats {}", "is": "is {}",
}  # fmt: skip
_DENIALS = {
    "eats": "does not eat {}",
    "has diet": "is no longer {}",
    "has hobby": "has given up {}",
    "has habit": "has given up {}",
}
_PASSING = (
    r"\b(?:today|tonight|tomorrow|this (?:morning|afternoon|evening|week|weekend)|for (?:the|a|a few|two|three) "
    r"(?:day|night|week|weekend|summer)s?|temporarily|all (?:week|month)|courtesy|rental|loaner|on (?:holiday"
    r"|vacation)|next (?:week|month|year)|in (?:my|this|the) (?:dream|story|game)s?"
    r"|in minecraft|at heart|in spirit|in my head|on paper)\b"
)
_NOTHING_MORE = (
    r"(?:(?:any ?more|any longer|at all|these days|now|much|that much|though|either|really|myself) )*(?:$|,|and |or )"
)
_GOES_STALE = (
    r"(?:(?:just|about|around|back|only|earlier|since|from|over|on|for|in) )*(?:yesterday|today|tonight|tomorrow"
    r"|recently|lately"
    r"|right now|now|these days|the other (?:day|night)|(?:last|this|next|the past|the last) (?:past |few "
    r"|couple of |\w+ )??"
    r"(?:night|week|weekend|month|year|morning|evening|afternoon|summer|winter|spring|fall|autumn|\w+day|mon"
    r"|tues|wed|thurs|fri|sat|sun)s?|on (?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:\w+ ){1,4}?(?:ago|back)(?! to| in))\b"
)
_AMOUNT = r"(?:just|about|around|over|an?|some|few|\d+|two|three|four|five|six|ten|years|months|weeks)\b"
_PARTICLES = parse_word_set("up out off down away back outside inside")
_DANGLING = (
    (PREPOSITIONS - _PARTICLES)
    | ARTICLES
    | ADVERBS
    | FILLERS
    | parse_word_set("and or my our that of is was not new something")
)
_NEEDS_CONTEXT = parse_word_set(
    "you your yours it this these those that them what how is was are were has have had will"
)
_WORTH_DENYING = ("has habit", "eats", "likes", "drives", "has relative", "has hobby")
_DETAIL = 12


def sentence(subject: str, relation: str, value: str, *, holds: bool = True) -> str:
    """A relation's own wording of a value."""
    pattern = _SENTENCES[relation]
    if not holds:
        pattern = _DENIALS.get(relation) or f"no longer {pattern}".replace("no longer is", "is no longer")
    return f"{shown(subject)} {pattern.format(value, a=with_article(value))}"


def with_article(value: str) -> str:
    first = value.split()[0].lower()
    last = next((word for word in reversed(value.split()) if word.islower()), "")
    is_plural = last in ("children", "kids", "twins") or (last.endswith("s") and bool(lexicon.lookup(last[:-1])))
    if first in ARTICLES or first == "their" or is_plural or re.fullmatch(r"\d\d?|two|three|four|five|six", first):
        return value
    vowel = re.match(r"[aeio]|u(?!ni|x|s[ae])|hour", first) or re.match(r"[FHLMNRSX][A-Z]\b|SRE", value)
    return f"{'an' if vowel else 'a'} {value}"


def plain(person: Person, relation: str, value: str, /, **flags: Any) -> Claim:
    """A claim in its relation's own wording. `flags` are further fields of the claim."""
    holds = flags.get("holds", True)
    text = sentence(person.subject, relation, value, holds=holds) if value and relation in _SENTENCES else ""
    claim = Claim(
        subject=person.subject, role=person.role, relation=relation, object=value, text=text, key=key_of(value)
    )
    return replace(claim, **flags)


def ending(person: Person, relation: str, value: str = "") -> Claim:
    """A claim that only ends a value, or with no value all of them."""
    return replace(plain(person, relation, value, holds=False, quiet=True, change=True), text="")


def stated(clause: Clause, relation: str, value: str, end: int, *, own_words: bool = True) -> Claim | None:
    """What a clause about a lasting state claims. Its object ends at token `end` of the rest."""
    after = " ".join(clause.rest[end:]).lower() + " "
    if re.search(_PASSING, after.split(",")[0]) and not clause.phase:
        return None
    denied = clause.negated or clause.phase == "stop"
    if clause.negated and not _denies_outright(clause, relation, after):
        return None
    is_past = clause.tense in ("past", "former") and not (clause.passive or denied)
    holds = not denied and clause.tense != "former"
    own_words = own_words or not holds or is_past
    text = clause.retold(detail_end(clause, end)) if own_words else sentence(clause.person.subject, relation, value)
    # "I'm not a doctor" is no news, unless the speaker was known to be one.
    is_idle = clause.negated and not clause.is_change and relation not in _WORTH_DENYING
    return Claim(
        subject=clause.person.subject, role=clause.person.role, relation=relation, object=value, text=text,
        quiet=is_idle, key=key_of(value), holds=holds, past=is_past or clause.is_long_ago, change=clause.is_change,
        also=clause.is_addition, wording=clause.wording,
    )  # fmt: skip


def happened(clause: Clause, relation: str, value: str, end: int, *, holds: bool = True) -> Claim | None:
    """What a clause about a change claims, such as a move or a sale."""
    is_over = clause.tense in ("past", "perfect") or clause.passive or (clause.tense == "present" and clause.phase)
    is_coming = re.search(r"\b(?:tomorrow|next \w+)\b", clause.tail) and clause.passive
    is_borrowed = relation == "drives" and re.search(
        r"courtesy|rental|loaner|hire car|\bfor (?:my|the|a) ", clause.tail
    )
    if clause.negated or not is_over or is_coming or is_borrowed:
        return None
    return Claim(
        subject=clause.person.subject, role=clause.person.role, relation=relation, object=value,
        text=clause.retold(detail_end(clause, end)), key=key_of(value), holds=holds, change=True,
        past=clause.is_long_ago, also=clause.is_addition, wording=clause.wording,
    )  # fmt: skip


def _denies_outright(clause: Clause, relation: str, after: str) -> bool:
    """ "I don't drink coffee" does; "I don't drink coffee after six" and "I didn't run" do not."""
    if clause.tense == "perfect" and relation in ("has hobby", "plays"):
        return re.match(r"(?:in|for) (?:\w+ )?years", after) is not None
    if clause.tense == "perfect":
        return (
            relation in ("has habit", "eats") and re.match(r"(?:since|(?:in|for) .*(?:year|month))", after) is not None
        )
    is_lasting = clause.tense == "present" or (clause.tense == "ongoing" and clause.is_change)
    return is_lasting and re.match(rf"(?:ever )?since |{_NOTHING_MORE}", after.lstrip()) is not None


def detail_end(clause: Clause, end: int) -> int:
    """How far a fact's sentence runs past its object: over detail that stands alone and will not go stale."""
    rest, stop = [word.lower() for word in clause.rest], end
    while stop < min(len(rest), end + _DETAIL):
        if (
            rest[stop] in _NEEDS_CONTEXT | FILLERS | {"here", "there"}
            or not is_word(rest[stop])
            or _is_stale(clause, stop)
        ):
            break
        stop += 1
    is_cut_short = (
        stop < len(rest) and (stop == end + _DETAIL or rest[stop] in _NEEDS_CONTEXT) and not _is_stale(clause, stop)
    )
    if is_cut_short:  # Better no detail than half of it.
        stop = max((place for place in range(end, stop) if rest[place] in PREPOSITIONS | {"and"}), default=end)
    while stop > end and rest[stop - 1] in _DANGLING:
        stop -= 1
    return stop + (clause.negated and rest[stop : stop + 1] == ["anymore"])


def _is_stale(clause: Clause, place: int) -> bool:
    found = re.match(_GOES_STALE, " ".join(clause.rest[place : place + 8]).lower())
    # "three weeks ago" starts at its number, not at the words before it.
    is_counted = found and found[0].endswith(("ago", "back"))
    return found is not None and (not is_counted or re.match(_AMOUNT, found[0]) is not None)


def phrase_after(clause: Clause, prepositions: str, start: int = 0) -> Phrase | None:
    """The noun phrase after the first of these prepositions, at or after a token of the rest."""
    for place in range(start, len(clause.rest)):
        if clause.rest[place].lower() in prepositions.split():
            return noun_phrase(clause.rest, place + 1)
        if clause.rest[place] == ",":
            break
    return None


def knock_on(claim: Claim) -> list[Claim]:
    """The endings, under other relations, that a claim brings with it."""
    person = Person(claim.subject, role=claim.role)
    if claim.past or claim.quiet:
        return []
    is_new = claim.holds and claim.change
    if claim.relation == "has diet" and is_new and re.search("vegan|vegetarian|veggie|pescatarian|plant", claim.object):
        return [ending(person, "eats", "meat")]
    if claim.relation == "works as" and is_new and not claim.also:
        return [ending(person, "studies", "student"), ending(person, "works in"), _employed(person)]
    if claim.relation == "graduated" and claim.change and not re.search(r"\bago\b|\b(?:19|20)\d\d", claim.wording):
        return [ending(person, "studies"), ending(person, "studies at")]
    if claim.relation == "has hobby" and not claim.holds and claim.change:
        return [ending(person, "has routine", claim.object)]
    return [_employed(person)] if claim.relation == "works as" and claim.holds else []


def _employed(person: Person) -> Claim:
    """A claim that only ends being out of work."""
    return replace(plain(person, "works at", "", quiet=True, also=True), text="")
