"""What follows "I am": a job, an age, a diet, a condition, a liking."""

import re
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.english import objects as kinds
from memcli.facts.english.aspects import disliked, lasting
from memcli.facts.english.clauses import Clause
from memcli.facts.english.frames import Frame, apply
from memcli.facts.english.grammar import ADVERBS
from memcli.facts.english.objects import Reading, anything, named, of_kind, place
from memcli.facts.english.phrases import Phrase
from memcli.facts.english.stating import ending, plain, stated
from memcli.facts.relations import Claim, shown
from memcli.text.word_lists import parse_word_set

_QUALIFIERS = (
    rf"(?:(?:{'|'.join(sorted(ADVERBS))}|not|no longer|so|kind of|sort of|a bit|a little|way|big|back to being) )*"
)
_SCHOOL_SUBJECTS = parse_word_set("history math maths chemistry biology physics art music business fashion")
_TRAVEL = r"trip|holiday|vacation|visit|hotel|week|days|conference|flight|landed|tonight|today|until|right now|stay"
_FOR_GOOD = r"\b(?:these days|nowadays|for good|permanently|year.round|full.time|living|moved)\b"


def _title(phrase: Phrase, clause: Clause) -> Reading:
    """ "I'm the driver" tells of tonight, and "I'm the head chef at Noma" of a job."""
    if {"basically", "practically"} & set(clause.group):  # A figure of speech.
        return None
    is_placed = re.search(r"\b(?:at|for|of)\b", clause.tail) or len(phrase.said) > 1
    if phrase.determiner not in ("a", "an") and not is_placed and not clause.is_change:
        return None
    return kinds.job(phrase, clause)


def _student(phrase: Phrase, _: Clause) -> Reading:
    if "student" not in phrase.kinds or phrase.kinds["student"].name.split()[-1] != phrase.said[-1].lower():
        return None
    return "studies", phrase.text


def _enthusiast(phrase: Phrase, clause: Clause) -> Reading:
    found = re.fullmatch(
        r"(?:(?:big|huge|massive|total|avid|lifelong|die-?hard|real|bit of a) )*(.+) "
        r"(?:fan|lover|enthusiast|nerd|buff|addict|junkie|geek|supporter|fanatic|person)",
        phrase.text,
    )
    is_trait = phrase.text.endswith("person") and "food" not in phrase.kinds  # "A morning person"
    if found and found[1] not in ("big", "huge", "massive") and not is_trait:
        return "likes", found[1]
    if drink := re.search(r"(coffee|tea|wine|beer) drinker$", phrase.text):
        return "has habit", drink[1]
    entry = phrase.kinds.get("activity") or phrase.kinds.get("instrument") or phrase.kinds.get("substance")
    if entry is None or phrase.determiner not in ("a", "an") or entry.name == phrase.said[-1].lower() != "player":
        return None
    return {"activity": "has hobby", "instrument": "plays"}.get(entry.kind, "has habit"), entry.name


def _identity(phrase: Phrase, _: Clause) -> Reading:
    is_nationality = "language" in phrase.kinds and len(phrase.said) == 1 and not phrase.determiner
    is_former = re.match(r"(?:retired|former) ", phrase.text) and "job" in phrase.kinds
    fits = "identity" in phrase.kinds or is_nationality or is_former
    return ("is", phrase.text) if fits and phrase.determiner in ("", "a", "an") else None


def _intolerant(phrase: Phrase, _: Clause) -> Reading:
    found = re.fullmatch(r"(\w+)[ -](?:intolerant|sensitive)", phrase.text)
    return ("is allergic to", found[1]) if found else None


def _settled(phrase: Phrase, clause: Clause) -> Reading:
    """ "I'm in Oslo" may be a trip. It takes a word such as "these days" to make it home."""
    if re.search(r"\bfor (?:a|an|the|work|two|three)\b|until|visiting", clause.tail):
        return None
    has_moved = re.search(r"moved|(?:no longer|don't) live|left [a-z]+ (?:for good|behind)", clause.turn)
    return place("lives in")(phrase, clause) if has_moved or re.search(_FOR_GOOD, clause.sentence) else None


def _employed(phrase: Phrase, clause: Clause) -> Reading:
    is_lasting = re.search(r"\b(?:now|these days|years?|months)\b", clause.tail) and "right now" not in clause.tail
    is_work = re.search(r"\b(?:job|work\w*|left|quit|role|company|years?|team|commute|happier|pay\w*)\b", clause.turn)
    if clause.tail.startswith("with") and re.search(
        r"insur|bank|provider|policy|premium|customer|contract|plan\b", clause.turn
    ):
        return None
    return kinds.employer(phrase, clause) if is_lasting and is_work and phrase.is_proper else None


def _mood(phrase: Phrase, clause: Clause) -> Reading:
    is_lasting = "been" in clause.group or re.search(r"lately|these days|recently", clause.sentence)
    is_felt = "mood" in phrase.kinds and "by" not in clause.rest and not clause.negated
    return ("feels", phrase.text) if is_felt and is_lasting else None


def _trade(phrase: Phrase, clause: Clause) -> Reading:
    """ "I'm in insurance" is a job, and "I'm in history" a lesson."""
    is_bare = not phrase.determiner and clause.rest[phrase.end : phrase.end + 1] in ([], [","])
    return of_kind("works in", "field")(phrase, clause) if is_bare and phrase.text not in _SCHOOL_SUBJECTS else None


def _new_tool(phrase: Phrase, clause: Clause) -> Reading:
    return of_kind("uses", "tool")(phrase, clause) if clause.is_change else None


def _fear(phrase: Phrase, _: Clause) -> Reading:
    is_worry = phrase.said[0].endswith("ing") and phrase.text not in ("flying", "driving")
    return ("is", f"afraid of {phrase.text}") if phrase.is_concrete and not phrase.determiner and not is_worry else None


def _native_tongue(phrase: Phrase, _: Clause) -> Reading:
    return ("speaks", phrase.said[0]) if phrase.said[-1] == "speaker" else None


_TASTE = (kinds.pastime, kinds.taste)
_WAYS = (
    (r"(?:based|located|settled|living) (?:\w+ )?(?:in|out of|near) ", (place("lives in"),)),
    (r"(?:(?:up|down|over|out|here|back) )?in ", (_settled,)),
    ("in ", (_trade,)),
    (r"(?:from|born and raised in|born in|raised in|a native of) ", (place("comes from"),)),
    (r"(?:employed )?(?:over )?(?:at|with|by) ", (_employed,)),
    (r"employed (?:at|by|as) ", (kinds.job, kinds.employer)),
    (r"(?:allergic|intolerant) to ", (anything("is allergic to"),)),
    (r"diagnosed (?:with|as) ", (kinds.condition, anything("has condition"))),
    (r"(?:fluent|conversational|bilingual) in ", (kinds.language, named("speaks"))),
    (r"a native ", (_native_tongue,)),
    (r"(?:back )?on ", (kinds.medicine, kinds.diet, kinds.device, _new_tool)),
    (
        r"(?:into|obsessed with|passionate about|addicted to|hooked on|fond of|keen on|(?:crazy|mad) (?:about|for)) ",
        _TASTE,
    ),
    (r"(?:much of )?an? (?:\w+ )?(?:fan|lover) of ", _TASTE),
    (r"a sucker for ", _TASTE),
    (r"(?:a member of|part of|in) ", (of_kind("belongs to", "club"),)),
    (r"(?:afraid|scared|terrified) of ", (_fear,)),
    (r"(?:married|engaged) to ", (named("has partner"),)),
    (r"(?:all in|big) on ", (kinds.device,)),
    (r"called ", (named("is called"),)),
    (r"(?:in my \w+ year (?:of|studying)|doing a \w+ in) ", (anything("studies"),)),
    ("", (_student, _title, kinds.diet, _intolerant, kinds.condition, _identity, _enthusiast, _mood)),
)
# Adjectives of standing: the relation, and whether they affirm it.
_STANDING = {
    "married": ("has partner", True), "engaged": ("has partner", True), "in a relationship": ("has partner", True),
    "single": ("has partner", False), "divorced": ("has partner", False), "separated": ("has partner", False),
    "widowed": ("has partner", False), "unemployed": ("works at", False), "between jobs": ("works at", False),
    "out of work": ("works at", False), "retired": ("works at", False), "self-employed": ("works at", True),
    "freelance": ("works at", True), "pregnant": ("has condition", True), "sober": ("has habit", False),
    "teetotal": ("has habit", False),
}  # fmt: skip


def read(clause: Clause) -> list[Claim]:
    """What a clause with "be" or "feel" claims."""
    qualifiers = re.match(_QUALIFIERS, clause.tail)
    skipped = qualifiers[0] if qualifiers else ""
    count = skipped.count(" ")
    clause = replace(
        clause, group=[*clause.group, *clause.rest[:count]], rest=clause.rest[count:],
        negated=clause.negated or re.search(r"\b(?:not|no longer) ", skipped) is not None,
        phase="stop" if "no longer" in skipped else clause.phase,
    )  # fmt: skip
    if clause.verb == "feel":
        return apply(Frame("", lasting, (_mood,)), clause)
    is_lifelong = re.match("born|raised|diagnosed", clause.tail) is not None
    if is_lifelong:
        clause = replace(clause, passive=True)
    if claims := standing(clause) or _age(clause) or _whereabouts(clause) or _free_of(clause):
        return claims
    for before, readers in _WAYS:
        if claims := apply(Frame(before, lasting, readers), clause):
            return claims + (_age(clause) if not before else [])
    given_up = Frame("(?:off|done with) ", disliked, (kinds.substance, kinds.medicine, of_kind("eats", "food")))
    return apply(given_up, clause) or _name(clause)


def _free_of(clause: Clause) -> list[Claim]:
    found = re.match(r"(?:\w+ (?:days|weeks|months|years?) )?(\w+)[ -]free ", clause.tail)
    entry = lexicon.lookup(found[1]).get("substance") if found and not clause.negated else None
    if not found or not entry or (clause.elided and not re.search(r"day|week|month|year|since|now", clause.tail)):
        return []
    claim = plain(clause.person, "has habit", entry.name, holds=False, change=True)
    return [replace(claim, text=claim.text + f" (is {found[1]}-free)" * (found[1] != entry.name))]


def _whereabouts(clause: Clause) -> list[Claim]:
    """ "We're in Wellington, so it's winter" is offered as background. It is kept as said, and ends no other home."""
    is_background = re.search(r"\b(?:so|btw|fyi|for context|if that (?:helps|matters))\b", clause.sentence)
    if not is_background or re.search(f"{_TRAVEL}|{_FOR_GOOD}", clause.turn) or clause.is_change or clause.person.role:
        return []
    claims = apply(Frame("(?:up |down |over |out )?in ", lasting, (place("lives in"),)), clause)
    text = f"{shown(clause.person.subject)} is in "
    return [
        replace(claim, text=text + claim.object, also=True, passing=True)
        for claim in claims
        if claim.holds and not claim.past
    ]


def standing(clause: Clause) -> list[Claim]:
    """Being married, single, retired or sober."""
    found = re.match(
        rf"(?:\w+ (?:days|weeks|months|years?) )?({'|'.join(_STANDING)}) (?!to |in |with |from |by )", clause.tail
    )
    following = clause.tail[found.end() :].split()[:1] if found else []
    if not found or (clause.tense == "past" and clause.verb == "be") or following in (["mom"], ["dad"], ["parent"]):
        return []
    word = found[1]
    relation, holds = _STANDING[word]
    claim = stated(replace(clause, passive=True), relation, word, found[0].count(" "))
    if claim is None or (clause.negated and not holds):
        return []
    if holds and not clause.negated:
        return [replace(claim, change=False) if relation == "has partner" else claim]
    key = ("alcohol",) if relation == "has habit" else claim.key if holds else ()
    also_ended = [ending(clause.person, each) for each in ("works as", "works in") if relation == "works at"]
    return [replace(claim, holds=False, key=key), *also_ended]


def _age(clause: Clause) -> list[Claim]:
    found = re.match(
        r"(?:an? )?([1-9]\d?)(?:[ -]years?[ -]old | ?yo |[mf] | (?=,|and |now |btw |fyi |lol |tho |$))", clause.tail
    )
    if not found or clause.tense != "present" or clause.negated:
        return []
    return [plain(clause.person, "is aged", found[1])]


def _name(clause: Clause) -> list[Claim]:
    """ "Hi, I'm Sam." Without a greeting, a capital after "I'm" is too often a nationality or a mood."""
    is_greeting = re.match(r"(?:hi|hello|hey|good \w+)\b", clause.sentence) or re.search(
        r"by the way|btw|to meet you", clause.sentence
    )
    if not is_greeting or clause.person.kind != "self" or clause.tense != "present" or clause.negated:
        return []
    return apply(Frame("", lasting, (_given_name,)), clause)


def _given_name(phrase: Phrase, clause: Clause) -> Reading:
    return named("is called")(phrase, clause) if phrase.text.istitle() and not phrase.kinds else None
