"""Which tenses of a verb make a claim: "I live in" does, "I moved to" does, "I am moving to" does not."""

import re
from collections.abc import Callable
from dataclasses import replace

from memcli.facts.english.clauses import Clause
from memcli.facts.english.stating import happened, sentence, stated
from memcli.facts.relations import Claim

Maker = Callable[[Clause, str, str, int], Claim | None]
# Relations whose sentence is their own wording, so that it holds nothing that could change apart from the value.
_BARE = ("lives in", "works as", "works at", "drives", "has phone", "has computer")
_HAS_A_HISTORY = ("lives in", "works as", "works at", "works in", "studies", "studies at")
_OFTEN = (
    r"\b(?:every|each|daily|weekly|usually|always|often|regularly|most|twice|times a|a (?:day|week)|\w+days|weekends"
    r"|mornings|evenings|for (?:\w+ ){0,3}(?:years?|months)|since)\b"
)


def lasting(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """A state: "I live in", "I've been playing". A simple past tells of a state only if it is a former home or job."""
    if clause.tense == "past" and not clause.passive and (relation not in _HAS_A_HISTORY or clause.negated):
        return None
    goes_on = clause.negated or re.search(r"\b(?:for|since|always|been|got|all)\b", clause.wording)
    if clause.tense == "perfect" and not goes_on:
        return None
    return stated(clause, relation, value, end, own_words=relation not in _BARE)


def habitual(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """As `lasting`, but "I'm drinking coffee" is only about this minute."""
    is_now = clause.tense == "ongoing" and "been" not in clause.group and not clause.is_change
    return None if is_now and not re.search(_OFTEN, clause.tail) else lasting(clause, relation, value, end)


def practised(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """A simple present, which for a verb of making tells of a standing pursuit: "I restore clocks"."""
    is_simple = (
        clause.tense == "present" and clause.person.kind == "self" and not clause.elided and "can" not in clause.group
    )
    return stated(clause, relation, value, end) if is_simple else None


def gained(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """A change that brings a state about: "moved to", "adopted", "took up"."""
    claim = happened(clause, relation, value, end)
    if claim and relation in _BARE and not claim.past:
        return replace(claim, text=sentence(claim.subject, relation, value))
    return claim


def lost(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """A change that ends a state: "quit", "sold"."""
    return happened(clause, relation, value, end, holds=False)


def lost_if_known(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """As `lost`, for wording that means nothing unless the state is known: "I left Acme"."""
    claim = lost(clause, relation, value, end)
    return claim and replace(claim, quiet=True)


def disliked(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """A denial by its verb: "I hate", or "I can't stand"."""
    claim = lasting(clause, relation, value, end)
    needs_a_not = clause.verb in ("stand", "bear", "handle", "stomach", "tolerate")
    return replace(claim, holds=False) if claim and not claim.past and clause.negated == needs_a_not else None


def done(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """An event, which stays true however long ago it was: "graduated", "won"."""
    claim = happened(clause, relation, value, end)
    return claim and replace(claim, past=False) if clause.person.kind != "pet" and not clause.phase else None


def under_way(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """Something begun and not finished: "I'm learning", "I started writing"."""
    return stated(clause, relation, value, end) if clause.tense == "ongoing" or clause.phase == "start" else None


def forbidden(clause: Clause, relation: str, value: str, end: int) -> Claim | None:
    """Only with "can't": "I can't have peanuts"."""
    return lasting(clause, relation, value, end) if clause.negated and "can" in clause.group else None


def either(first: Maker, second: Maker) -> Maker:
    return lambda *said: first(*said) or second(*said)
