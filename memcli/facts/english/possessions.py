"""What "my" gives away: a beagle, a wife, an allergy, a favourite, a birthday."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from memcli.facts import lexicon
from memcli.facts.english import objects as kinds
from memcli.facts.english.clauses import Clause, Person, relative
from memcli.facts.english.grammar import ADVERBS, FILLERS, SUBORDINATORS, TIME_WORDS, is_name, is_word, retell, word_at
from memcli.facts.english.phrases import Phrase, noun_phrase, noun_phrases, place_in, uncapitalised
from memcli.facts.english.respelling import makes_compound
from memcli.facts.english.stating import plain
from memcli.facts.relations import Claim, key_of, shown
from memcli.text.dates.english import MONTH
from memcli.text.word_lists import parse_word_set

_GONE = r"\b(?:ex|late|old|former|first|future|dream|next|imaginary|childhood|previous|last)\b"
_NO_LONGER = (
    r"\b(?:died|passed|sold|broke up|split|dumped|divorce\w*|put down|rehomed|used to|gone|rid of|traded|cleared"
    r"|outgr\w+)\b"
)
FLEETING = r"\b(?:part|thing|moment|way|memory|memories|one|ones|bit|aspect|feature|time|pic|picture|photo)\b"
_PASTIME = r"(?:\w+ ){0,2}(?:hobby|hobbies|pastimes?|passions?|obsession|sport)"
_JOB = r"(?:\w+ )?(?:job|profession|occupation|role|title|job title)"
_EQUIPMENT = r"car|ride|daily driver|phone|laptop|computer|(?:text |code )?editor|ide|os"
_GOAL = r"(?:\w+ )?(?:goal|dream|aim|ambition)(?: this year| in life)?"
# "My thesis is due in May" and "my dentist is at 3" are for the agenda, which keeps up when they change.
_SCHEDULED = rf"due\b|(?:on |at )(?:the )?\d|(?:on )?(?:{MONTH})\b \d"
_OWN = parse_word_set("I me my My we We")
_DATED = ("birthday", "anniversary", "bedtime")
_PADDING = (
    r"\b(?:new|current|absolute|all.time|main|biggest|big|monthly|maximum|real|full) "
    r"| (?:now|these days|right now|of all time|ever)$"
)


def read(me: Person, said: list[str], stated: list[int], careless: bool) -> Iterator[Claim]:
    """The claims of each "my" and "our" in a sentence."""
    lower = [token.lower() for token in said]
    if "my" not in lower and "our" not in lower:
        return
    sentence = " ".join(lower)
    clause = Clause(me, "have", "present", [], [], careless=careless, sentence=sentence)
    for place in stated:
        if lower[place] in ("my", "our") and (phrase := noun_phrase(said, place)):
            claims = list(_defined(clause, said, place))
            if not claims and not re.search(_NO_LONGER, sentence) and not re.search(_GONE, phrase.text.lower()):
                claims = list(_possessed(clause, said, place, phrase))
            yield from (replace(claim, wording=claim.wording or " ".join(said)) for claim in claims)


def _possessed(clause: Clause, said: list[str], place: int, phrase: Phrase) -> Iterator[Claim]:
    me = clause.person
    person, end = relative(me.subject, said, place + 1)
    following = noun_phrase(said, end) if person and end < phrase.end else None
    if person and not (following and following.kinds and not following.determiner):  # Not "my dog walker".
        yield from _companion(me, person, said, place, end)
        return
    whose = re.fullmatch(r"(.+)'s?", phrase.said[0].lower())
    owner = lexicon.lookup(whose[1]) if whose else {}
    if whose and "kin" in owner and owner["kin"].group in ("partner", "child"):  # "My daughter's school".
        yield plain(me, _relation_to(owner), whose[1], passing=True)
    if reading := _belonging(clause, phrase) or _post(clause, said, place):
        # A passing mention is no reason to end what was stated outright.
        is_new = phrase.said[0].lower() == "new"
        yield plain(me, *reading, change=is_new, also=not is_new, passing=not is_new)


def _relation_to(being: dict[str, lexicon.Entry]) -> str:
    if "pet" in being:
        return "has pet"
    return "has partner" if being["kin"].group == "partner" else "has relative"


def _belonging(clause: Clause, phrase: Phrase) -> kinds.Reading:
    """As in "my nut allergy" or "my Civic", but not "my son's asthma"."""
    if re.search(r"(?<!crohn)'s\b|s' ", phrase.text.lower()):
        return None
    readers = (kinds.allergy, kinds.condition, kinds.lessons, kinds.vehicle, kinds.device)
    reading = kinds.first_reading(readers, phrase, clause)
    return reading if reading and not reading[0].startswith(("owns", "uses")) else None


def _post(clause: Clause, said: list[str], place: int) -> kinds.Reading:
    """As in "my job as a nurse" or "my new role at Acme"."""
    post = re.match(r"(?:new |day |current )?(?:job|role|work) (as|at) ", " ".join(said[place + 1 : place + 5]).lower())
    if not post or re.search(r"\b(?:quit|left|lost|leaving)\b", clause.sentence):
        return None
    what = noun_phrase(said, place + 1 + post[0].count(" "))
    return (kinds.job if post[1] == "as" else kinds.employer)(what, clause) if what else None


def _companion(me: Person, person: Person, said: list[str], place: int, end: int) -> Iterator[Claim]:
    noun = person.subject.removeprefix(f"{me.subject}'s ")
    named = re.match(r"(?:is )?(?:called|named) (\S+)", " ".join(said[end : end + 3]))
    noun += f" {named[1].title()}" if named and is_word(named[1]) else ""
    before = [
        word
        for word in said[place + 1 : end]
        if re.fullmatch(r"\d+-\w+-old|two|three|four|older|younger|golden|border|german|twin", word.lower())
    ]
    value = " ".join([*(word for word in before if word.lower() not in noun), noun])
    if noun in ("pet", "pets", "baby", "youngest", "eldest"):
        return
    if person.kind == "pet":
        if not (end < len(said) and makes_compound(said[end])):
            yield plain(me, "has pet", value, passing=True)
        return
    entry = lexicon.lookup(person.role.rpartition("'s ")[2])["kin"]
    has_name = is_name(noun.split()[-1])
    if entry.group == "partner":
        yield plain(me, "has partner", value, change="new" in said[place:end])
    elif (entry.group != "other" and entry.name != "baby") or (
        has_name and entry.name not in ("friend", "colleague", "coworker")
    ):
        # "Our children deserve better" may be everyone's.
        is_general = said[place].lower() == "our" and value in ("kids", "children") and not _OWN.intersection(said)
        yield plain(me, "has relative", value, passing=True, quiet=is_general)


def _defined(clause: Clause, said: list[str], place: int) -> Iterator[Claim]:
    """ "My hobby is pottery", and the same turned round: "pottery is my hobby"."""
    lower = [token.lower() for token in said]
    verb = next((n for n in range(place + 2, min(place + 7, len(said))) if lower[n] in ("is", "are")), 0)
    owned = next(
        (n for n in range(place + 1, len(said)) if not is_word(lower[n]) or lower[n] in SUBORDINATORS), len(said)
    )
    if verb and verb < owned and not set(lower[verb + 1 : verb + 3]) & {"not", "going", "no"}:
        start = verb + 1
        while start < len(said) and lower[start] in ADVERBS | {"probably", "definitely"}:
            start += 1
        topic = (
            "favourite" if lower[max(0, place - 2) : place] == ["one", "of"] and lower[place + 1][:3] == "fav" else ""
        )
        yield from _equation(clause, topic or " ".join(lower[place + 1 : verb]), said, start)
    before = [word for word in lower[:place] if word not in ADVERBS]
    if before[-1:] in (["is"], ["are"], ["been"], ["become"]) and (owned_thing := noun_phrase(said, place)):
        opening = max(
            (n + 1 for n in range(place) if not is_word(lower[n]) or lower[n] in SUBORDINATORS | FILLERS), default=0
        )
        value = noun_phrase(said, opening)
        if value and value.is_concrete and value.end < place and lower[value.end] in ("is", "are", "has", "have"):
            # "That one is my favourite" picks among things at hand, and so may a lone word of no known kind.
            topic = owned_thing.text.lower()
            if value.kinds or len(value.said) > 1 or topic not in ("favourite", "favorite"):
                yield from _equation(clause, topic, uncapitalised(said[: value.end]), opening)


def _equation(clause: Clause, topic: str, said: list[str], start: int) -> Iterator[Claim]:
    me, values = clause.person, list(noun_phrases(said, start))
    is_new = re.search(r"\b(?:new|now)\b", f"{topic} {' '.join(said[start:])}") is not None
    topic = re.sub(_PADDING, "", topic).replace("favorite", "favourite").replace("go-to ", "favourite ")
    if re.search(_GONE, topic.replace("first name", "").replace("last name", "")):
        return
    if re.fullmatch(_GOAL, topic) and word_at(said, start) == "to":
        yield from _attribute(me, "aims at", topic, said, start)
    elif "attribute" in lexicon.lookup(topic) and topic not in ("name", "first name"):
        yield from _attribute(me, topic, topic, said, start)
    for value in values:
        if reading := _meaning(clause, topic, value):
            relation, text = reading
            claim = plain(me, relation, text, change=is_new, also=value is not values[0])
            if relation.startswith("favourite "):
                yield replace(plain(me, "likes", text, quiet=True), text="")
            yield claim if claim.text else replace(claim, text=f"{shown(me.subject)}'s {topic} is {value.full}")


def _meaning(clause: Clause, topic: str, value: Phrase) -> kinds.Reading:
    if topic in ("name", "first name"):
        return (
            ("is called", value.text.title()) if value.is_proper or (clause.careless and len(value.said) == 1) else None
        )
    if topic.endswith("'s name"):
        whose = topic.removesuffix("'s name")
        if (being := lexicon.lookup(whose.rpartition(" ")[2])).keys() & {"pet", "kin"}:
            return _relation_to(being), f"{whose} {value.text.title()}"
    if not value.is_concrete:
        return None
    if re.fullmatch(_PASTIME, topic) or (
        topic in ("thing", "jam", "therapy", "happy place", "escape", "go-to") and kinds.pastime(value, clause)
    ):
        return kinds.pastime(value, clause) or (("has hobby", value.text) if "passion" not in topic else None)
    if re.fullmatch(r"favourite(?: [\w-]+){0,3}|favourites", topic) and not re.search(FLEETING, topic):
        return ("likes" if " " not in topic else topic), value.text
    if re.fullmatch(_JOB, topic) and "job" in value.kinds:
        return "works as", value.text
    if topic in ("home", "base", "home base", "hometown", "home town", "city") and (
        name := place_in(value, careless=clause.careless)
    ):
        return "comes from" if "town" in topic else "lives in", name
    if re.fullmatch(r"(?:native|first|mother) (?:language|tongue)", topic):
        return kinds.language(value, clause)
    if re.fullmatch(_EQUIPMENT, topic):
        return kinds.vehicle(value, clause) or kinds.device(value, clause)
    return {"major": ("studies", value.text), "employer": kinds.employer(value, clause)}.get(topic)


def _attribute(me: Person, relation: str, topic: str, said: list[str], start: int) -> Iterator[Claim]:
    """A value that is a name, a figure or a date, or else for a goal whatever follows."""
    stops = SUBORDINATORS | FILLERS | ({"i", "now"} if relation == "aims at" else {"i", "now", "and"})
    value = list(takewhile(lambda word: is_word(word) and word.lower() not in stops, said[start : start + 14]))
    value = value[:-1] if value[-1:] == ["and"] else value
    if relation != "aims at":
        is_definite = any(is_name(word) or re.search(r"\d|/", word) for word in value[:3])
        goes_stale = {word.lower() for word in value} & (TIME_WORDS | {"this", "in", "coming"})
        is_a_plan = relation not in _DATED and re.match(_SCHEDULED, " ".join(value).lower())
        if not is_definite or goes_stale or is_a_plan or len(value) > 7:
            return
    elif len(value) < 3 or {"it", "this", "that", "you", "them"} & set(value):
        return
    text = retell(value)
    yield Claim(
        subject=me.subject,
        relation=relation,
        object=text,
        key=key_of(text),
        text=f"{shown(me.subject)}'s {topic} is {text}",
    )
