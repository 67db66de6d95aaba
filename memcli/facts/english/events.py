"""Clauses whose verb says it all: "I smoke", "we split up", "I got laid off", "I run every morning"."""

import re
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.english import copula, objects
from memcli.facts.english.aspects import habitual
from memcli.facts.english.clauses import Clause, Person
from memcli.facts.english.grammar import PREPOSITIONS, is_name
from memcli.facts.english.phrases import noun_phrase
from memcli.facts.english.stating import detail_end, ending, happened, phrase_after, plain, stated
from memcli.facts.relations import Claim, key_of, shown
from memcli.text.word_lists import parse_word_set
from memcli.text.words import extract_terms

_TRADES = {
    "teach": "teacher", "direct": "director", "tutor": "tutor", "coach": "coach", "act": "actor", "nurse": "nurse",
    "translate": "translator", "produce": "producer", "write": "writer",
}  # fmt: skip
_HABITS = {"smoke": "smoking", "vape": "vaping", "drink": "alcohol", "gamble": "gambling"}
_ROUTINE = (
    r"\b(?:every (?:\w+ )?(?:day|morning|night|evening|week|weekend|month|\w+day)|(?:once|twice|times) (?:a"
    r"|per) (?:day|week|month)"
    r"|daily(?= $| ,| for| at)|on (?:\w+days|weekends)|most (?:days|mornings|nights|evenings|weekends))\b"
)
_REGULARLY = rf"{_ROUTINE}|\b(?:a lot|for fun|hobby|(?:spare|free) time|for (?:\w+ ){{0,2}}years|regularly)\b"
_PURSUITS = ("knit", "crochet", "surf", "ski", "boulder", "kayak", "sail", "skate", "sew", "meditate", "golf", "garden")
_NO_ROUTINE = parse_word_set(
    "be have feel think want need try plan know see get love like hope mean look consider enjoy miss find"
)


def read(clause: Clause) -> list[Claim]:
    """What a clause claims that has no object to go by."""
    if clause.person.kind in ("pet", "named"):
        return _death(clause)
    return (
        _recovery(clause)
        or _living_alone(clause)
        or _parting(clause)
        or _job_ended(clause)
        or _milestone(clause)
        or _practice(clause)
        or _routine(clause)
    )


def _death(clause: Clause) -> list[Claim]:
    person = clause.person
    if not re.match(r"die |pass (?:away |last |in |on |$)|put (?:down|to sleep) ", f"{clause.verb} {clause.tail}"):
        return []
    owner = Person(person.subject.partition("'s ")[0])
    if clause.negated or (clause.tense not in ("past", "perfect") and not clause.passive):
        return []
    text = f"{shown(person.subject if person.kind == 'pet' else person.mention)} died"
    claim = ending(owner, "has pet", person.mention)
    claim = replace(claim, text=text, quiet=person.kind == "named", wording=clause.wording)
    return [claim, ending(owner, "drives", person.mention), ending(owner, "has phone", person.mention)]


def _recovery(clause: Clause) -> list[Claim]:
    """ "Fully recovered" names no illness, and ends whichever passing one is known."""
    better = (
        r"recover (?:$|,|now |and )|(?:be|feel) (?:(?:all|fully|completely|totally|finally) (?:better|recovered"
        r"|healed|well)|back to (?:normal|full health)|recovered) "
    )
    is_unfinished = clause.tense == "ongoing" and clause.verb == "recover"
    if clause.negated or is_unfinished or not re.match(better, f"{clause.verb} {clause.tail}"):
        return []
    text = f"{shown(clause.person.subject)} has recovered"
    return [replace(ending(clause.person, "has condition", "acute"), object="illness", text=text)]


def _living_alone(clause: Clause) -> list[Claim]:
    found = re.match(r"(?:alone|on my own|by myself) ", clause.tail) if clause.verb == "live" else None
    claim = stated(clause, "lives with", "alone", found[0].count(" ")) if found else None
    return _if_any(claim and replace(claim, change=True))


def _parting(clause: Clause) -> list[Claim]:
    said = f"{clause.verb} {clause.tail}"
    parts = (
        r"(?:break|split) up (?:$|,|with |last |in |a |after |over |about |\w+ (?:weeks|months|days))|(?:divorce"
        r"|separate) (?:$|,|last |in )|(?:get|finalize|finalise) (?:divorced|a divorce|my divorce|the divorce) |end "
        r"(?:things |it (?:$|,|last |with ))"
    )
    is_dumped = clause.verb == "dump" and (
        clause.passive or (clause.person.kind == "kin" and clause.tail.startswith("me "))
    )
    if not re.match(parts, said) and not is_dumped:
        return []
    other = phrase_after(clause, "with")
    who = other.text if other else clause.person.mention
    if clause.person.kind == "kin" and re.search(r"\bme\b", clause.tail):
        clause = replace(clause, person=Person(clause.person.subject.partition("'s ")[0]))
    claim = happened(clause, "has partner", who, 0, holds=False)
    if claim is None:
        return []
    verb = "got divorced" if "divorce" in said else "split up" if clause.verb == "split" else "broke up"
    partner = re.sub(r"(?i)^(?:.* )?my ", "their ", other.full if other else who)
    partner = partner if partner.startswith("their") else " ".join(filter(is_name, partner.split()[-1:]))
    text = f"{shown(claim.subject)} {verb}" + (
        f" {'from' if 'divorce' in said else 'with'} {partner}" if partner else ""
    )
    return [replace(claim, key=(), text=text, object=partner)]


def _job_ended(clause: Clause) -> list[Claim]:
    said = f"{clause.verb} {clause.tail}"
    ended = re.match(r"(?:quit|leave|lose|resign from) (?:my|the|that) (?:\w+ )?job |retire |resign (?!myself)", said)
    if clause.passive or clause.verb in ("get", "be"):
        ended = ended or re.match(
            r"(?:get |be )?(?:la(?:y|id) off|fired?|sacked|let go|ma[kd]e redundant) (?!up )", said
        )
    claim = happened(clause, "works at", "job", ended[0].count(" ") - 1, holds=False) if ended else None
    if not claim or claim.past:
        return []
    where = phrase_after(clause, "at from")
    key = key_of(where.text) if where and where.is_proper else ()
    others = ["works as", "works in"] if clause.verb == "retire" else [] if key else ["works as"]
    return [
        replace(claim, key=key, object=where.text if where and key else "job"),
        *(ending(clause.person, each) for each in others),
    ]


def _milestone(clause: Clause) -> list[Claim]:
    said = f"{clause.verb} {clause.tail}"
    if re.match(r"get (?:married|engaged) ", said) and clause.tense in ("past", "perfect"):
        return copula.standing(clause)
    if age := re.match(r"turn ([1-9]\d) (?!degrees|%|percent|minutes)", said):
        return [plain(clause.person, "is aged", age[1])] if clause.tense in ("past", "perfect") else []
    if re.match(r"give birth |have (?:the|our) baby ", said) and (
        birth := happened(clause, "did", "birth", 1 + (clause.verb == "have"))
    ):
        return [birth, ending(clause.person, "has condition", "pregnant")]
    if re.match(r"expect (?:a baby|twins|(?:our|my) \w+ (?:child|baby))", said) and not clause.negated:
        return _if_any(stated(clause, "has condition", "pregnant", 2))
    if re.match(r"graduate |promote |get promoted |die |pass away ", said) and (
        clause.verb != "promote" or clause.passive
    ):
        is_death = clause.verb in ("die", "pass")
        claim = happened(clause, "did", "died" if is_death else "graduated" if "grad" in said else "promoted", 0)
        if claim and (not is_death or clause.person.kind == "kin"):
            ended = [ending(clause.person, each) for each in ("studies", "studies at") if clause.verb == "graduate"]
            return [claim, *ended]
    return []


def _practice(clause: Clause) -> list[Claim]:
    """A verb that is itself the habit, the hobby or the trade."""
    first = noun_phrase(clause.rest)
    is_amount = clause.tail.startswith("a lot ") or (first and first.text in ("lot", "bit"))
    object_end = first.end if first and clause.rest[0].lower() not in PREPOSITIONS and not is_amount else 0
    if clause.verb in _HABITS and not object_end and not clause.tail.startswith(("it ", "to ", "the")):
        return _if_any(habitual(clause, "has habit", _HABITS[clause.verb], 0))
    if clause.verb == "drive" and clause.negated and not first:
        return _if_any(stated(clause, "drives", "", 0))
    if clause.verb in _TRADES and (claims := _trade(clause)):
        return claims
    gerunds = (clause.verb + "ing", clause.verb[:-1] + "ing", clause.verb + clause.verb[-1] + "ing")
    entry = next((found["activity"] for word in gerunds if "activity" in (found := lexicon.lookup(word))), None)
    if entry and (re.search(_REGULARLY, clause.wording) or (not object_end and _is_pursuit(clause))):
        return _if_any(habitual(clause, "has hobby", entry.name, object_end))
    return []


def _is_pursuit(clause: Clause) -> bool:
    """Whether a verb with no object names a pastime: "I knit" and "I started running", but not "I'm running late"."""
    if re.match(r"(?:out|into|late|low|up|down|off|on about|through|over|to|it|this|that|the|errands) ", clause.tail):
        return False
    begins_or_ends = bool(clause.phase) or (clause.negated and clause.is_change)
    stands_alone = not clause.rest and clause.person.kind == "self" and not clause.lead
    has_one_sense = clause.verb in _PURSUITS and clause.tense == "present" and "can" not in clause.group
    return begins_or_ends or stands_alone or has_one_sense or clause.is_addition


def _if_any(claim: Claim | None) -> list[Claim]:
    return [claim] if claim else []


def _trade(clause: Clause) -> list[Claim]:
    is_paid = re.search(r"for a living|professionally|for work|full.time|part.time", clause.tail)
    is_craft = clause.verb in ("teach", "direct", "tutor", "coach") or re.match(
        r"act (?:$|,)|(?:act|produce) (?:too |as well |in (?:films|plays|theat))|write (?:screenplays|scripts"
        r"|novels|plays) ",
        f"{clause.verb} {clause.tail}",
    )
    is_plain = is_craft and not re.match(r"(?:my|him|her|them|it|you|myself) ", clause.tail)
    is_offer = "can" in clause.group or re.search(r"\b(?:how to|people|others|someone)\b", clause.tail)
    if not (is_paid or is_plain) or is_offer or clause.tense == "past":
        return []
    claim = habitual(clause, "works as", _TRADES[clause.verb], 0)
    if claim is None:
        return []
    where = phrase_after(clause, "at")
    reading = where and objects.employer(where, clause)
    end = clause.rest.index("at") if reading and "at" in clause.rest else detail_end(clause, 0)
    employer = [plain(clause.person, *reading, change=claim.change, also=claim.also)] if reading and claim.holds else []
    if clause.rest[:1] == [","] and (subject := noun_phrase(clause.rest, 1)) and "field" in subject.kinds:
        clause, end = replace(clause, rest=subject.said), len(subject.said)
    return [replace(claim, text=clause.retold(end)), *employer]


def _routine(clause: Clause) -> list[Claim]:
    is_idea = re.search(r"\b(?:thinking|considering|planning|idea|goal)\b", clause.sentence)
    found = None if is_idea else re.search(_ROUTINE, clause.tail)
    if not found or clause.verb in _NO_ROUTINE or clause.negated or clause.elided or clause.person.kind == "kin":
        return []
    if clause.verb in ("practice", "practise", "play", "do", "go", "use") and re.match(r"for |at |\w+ly ", clause.tail):
        return []  # It does not say what is done.
    end = clause.tail[: found.end()].count(" ") + 1
    is_whole = (
        bool(set(extract_terms(clause.tail[: found.start()])) - {"few", "coupl", "two", "three"})
        and end <= 10
        and detail_end(clause, 0) >= end
        and "," not in clause.rest[:end]
    )
    value = f"{clause.verb} {clause.tail[: found.start()]}".strip()
    return _if_any(habitual(clause, "has routine", value, end)) if is_whole else []
