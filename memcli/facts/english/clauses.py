"""Finding the clauses in which a speaker states something of themselves, or of someone close."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from memcli.facts import lexicon
from memcli.facts.english import grammar
from memcli.facts.english.grammar import (
    ADVERBS,
    BE,
    DO,
    HAVE,
    form_of,
    guessed_form,
    is_name,
    is_word,
    retell,
    verb_forms,
    word_at,
)
from memcli.facts.english.phrases import noun_phrase
from memcli.facts.english.scope import BREAKS, SKIPPED
from memcli.facts.relations import shown
from memcli.text.word_lists import parse_word_set

_CHANGE = (
    r"\b(?:now|nowadays|these days|new|finally|officially|anymore|any more|no longer|instead|again|from now on"
    r"|as of|since (?:last|january|february|march|april|may|june|july|august|september|october|november|december))\b"
)
_ALSO = (
    r"\b(?:also|too(?! \w)|as well|second|side|another|part.time|on top|weekends|evenings|sometimes|occasionally"
    r"|in addition|both)\b"
)
_LONG_AGO = (
    r"\b(?:when (?:i|we) (?:was|were)|as a (?:kid|child|teen\w*|student|boy|girl)|growing up|back then|back in the day"
    r"|in my (?:teens|twenties|20s|youth|childhood)|at the time|years back|in a (?:past|previous|former) life)\b"
)
# Verbs that may open a clause with no subject even in their plain form, which is otherwise an order.
_DIARY_VERBS = parse_word_set("live work love hate have am own")
_ENDING_VERBS = parse_word_set("give quit stop sell put rehome")
_PASSIVES = parse_word_set("promoted hired diagnosed accepted dumped put")
_PREDICATIVE = parse_word_set("allergic based fluent diagnosed obsessed born terrified addicted")
_SUBJECTS = parse_word_set("i we me he she who my our")
_DIARY_ING = parse_word_set("living working learning studying training driving renting dating majoring")


@dataclass(frozen=True)
class Person:
    """Who a clause is about. `role` leaves out the name, and `kind` is `self`, `we`, `kin`, `pet` or `named`."""

    subject: str
    kind: str = "self"
    role: str = ""
    mention: str = ""


# Stands for a subject that is nobody's we know, so that the verbs after it are not taken as the speaker's.
_OTHER = Person("", "other")


@dataclass(frozen=True)
class Clause:
    """A subject, a verb and what follows it.

    `tense` is `present`, `ongoing`, `perfect`, `past` or `former` ("used to"). `phase` is `start`, `stop` or nothing.
    `group` holds the tokens from the subject up to and with the verb, and `rest` those after it.
    """

    person: Person
    verb: str
    tense: str
    group: list[str]
    rest: list[str]
    negated: bool = False
    passive: bool = False
    phase: str = ""
    elided: bool = False
    careless: bool = False
    lead: str = ""
    sentence: str = ""
    turn: str = ""
    after: list[str] = field(default_factory=list)

    @cached_property
    def tail(self) -> str:
        """`rest` in lower case, with a space after each token."""
        return "".join(f"{token.lower()} " for token in self.rest)

    @cached_property
    def wording(self) -> str:
        return f"{self.lead} {retell(self.group)} {' '.join(self.rest)}".strip()

    @property
    def is_change(self) -> bool:
        return bool(self.phase) or re.search(_CHANGE, self.wording.lower()) is not None

    @property
    def is_addition(self) -> bool:
        return re.search(_ALSO, self.wording.lower()) is not None

    @property
    def is_long_ago(self) -> bool:
        return self.tense == "past" and re.search(_LONG_AGO, self.sentence) is not None

    def retold(self, end: int) -> str:
        """The clause as a sentence about its subject, up to a token of `rest`."""
        group = [word.lower() for word in self.group if word.lower() not in _UNSAID]
        if group[0] == "do" and "not" not in group and len(group) > 1:  # "I do enjoy" is only emphasis.
            group = group[1:]
        finite = next(place for place, word in enumerate(group) if word not in ADVERBS | {"never", "no", "longer"})
        form = guessed_form(group[finite])
        if group[finite] in ("been", "gone", "gotten", "taken", "given") or (group[finite] == "not" and self.elided):
            group.insert(finite, "is" if group[finite] == "not" else "has")
        elif form == "ing":
            group.insert(finite, "is")
        elif group[finite] != "can" and (form == "plain" or group[finite] == "were") and self.person.kind != "both":
            group[finite] = grammar.third_person(group[finite])
        return f"{shown(self.person.subject)} {retell([*group, *self.rest[:end]])}"


_UNSAID = (ADVERBS | grammar.FILLERS) - parse_word_set(
    "always usually often sometimes only both mostly occasionally severely"
)


class Reader:
    """Reads the sentences of one turn, and remembers who "she" is from one to the next."""

    def __init__(self, speaker: str, text: str) -> None:
        self.me = Person(speaker)
        has_capitals = any(map(str.isupper, re.sub(r"(?:^|[.!?] )\w|\bI\b", "", text)))
        self.careless = not has_capitals and not (text[:1].isupper() and text.endswith((".", "!", "?")))
        self._turn = text[:600].lower()
        self._last: Person | None = None

    def clauses(self, said: list[str], stated: list[int]) -> Iterator[Clause]:
        """The clauses of one sentence that start at its `stated` places."""
        lower = [token.lower() for token in said]
        sentence, carried, opening = " ".join(lower), None, 0
        for place in stated:
            if place and (lower[place - 1] in BREAKS or not is_word(lower[place - 1])):
                opening = place
            opens = SKIPPED.issuperset(lower[opening:place])
            if not opens and lower[place] not in _SUBJECTS and lower[place - 1] not in ("the", "old", "poor"):
                continue
            person, start = self._subject(said, lower, place, opens)
            if person is None and opens and lower[place] not in SKIPPED:
                clause = self._elided(said, lower, place, opening, carried)
                carried = clause or (carried if lower[place] in verb_forms() or not _has_verb(lower, place) else _OTHER)
            elif person:
                carried = clause = predicate(person, said, lower, start)
                carried = carried or _OTHER
            else:
                continue
            if clause and not _is_asked(clause):
                lead = " ".join(said[max(opening, place - 4) : place]) if person else ""
                yield self.placed(clause, sentence, lead)

    def placed(self, clause: Clause, sentence: str, lead: str = "") -> Clause:
        """A clause with what surrounds it."""
        return replace(clause, careless=self.careless, lead=lead, sentence=sentence, turn=self._turn)

    def _subject(self, said: list[str], lower: list[str], place: int, opens: bool) -> tuple[Person | None, int]:
        word = lower[place]
        if word in ("i", "we"):
            partner = " ".join(said[max(0, place - 3) : place - 1]) if word_at(lower, place - 1) == "and" else ""
            return replace(self.me, kind="self" if word == "i" else "we", mention=partner), place + 1
        if word == "me" and word_at(lower, place + 1) == "and" and (other := noun_phrase(said, place + 2)):
            return replace(self.me, kind="we", mention=other.full), other.end
        if word in ("he", "she", "who") and self._last and (word != "who" or self._last.mention in said[:place][-3:]):
            return self._last, place + 1
        is_relative = opens and word in ("mum", "mom", "dad", "grandma", "grandpa", "wife", "husband", "hubby")
        if word in ("my", "our") or is_relative:
            person, end = relative(self.me.subject, said, place + (not is_relative))
            self._last = person or self._last
            is_object = place and lower[place - 1] in grammar.PREPOSITIONS - {"since", "as", "after"}
            return (None, 0) if is_object else (person, end)
        # "Rex died" may be news of a pet.
        is_unlisted = word not in verb_forms() and not lexicon.lookup(word).keys() & {"kin", "device", "vehicle"}
        is_named = (opens and is_unlisted) or word_at(lower, place - 1) in ("the", "old", "poor")
        if is_named and word_at(lower, place + 1) in ("died", "passed") and word not in grammar.PRONOUNS:
            return Person(self.me.subject, "named", mention=said[place]), place + 1
        return None, 0

    def _adjective(self, said: list[str], lower: list[str], place: int) -> Clause | None:
        """A clause with neither subject nor verb: "allergic to dust", "based in Oslo"."""
        if _has_verb(lower, place + 1):
            return None
        end, verb = clause_end(lower, place + 1), "was" if lower[place] == "born" else "am"
        return Clause(self.me, "be", "present", [verb], said[place:end], elided=True, after=said[end:])

    def _elided(
        self, said: list[str], lower: list[str], place: int, opening: int, carried: Clause | Person | None
    ) -> Clause | None:
        """A clause with no subject: "Moved to Bristol", or the second half of "I cook and play the cello"."""
        word = lower[place]
        form = form_of(word)
        if word in _PREDICATIVE and not (isinstance(carried, Clause) and carried.person.kind == "kin"):
            return None if carried is _OTHER else self._adjective(said, lower, place)
        if opening and lower[opening - 1] in ("who", "which", "where", "when", "if", "unless"):
            return None
        if word == "been":
            carried = None
        if (not form and word not in ("not", "no", "never", "can")) or carried is _OTHER:
            return None
        if word == "like" and (lower[opening - 1] != "and" or not isinstance(carried, Clause)):
            return None
        if isinstance(carried, Clause) and lower[opening - 1] in ("and", "but", ",", "then"):
            person = carried.person
            if form == "ing" and lower[opening - 1] != "," and carried.tense != "ongoing":
                return None
            if form == "plain" and (carried.tense == "former" or carried.negated or "to" in carried.rest):
                return None
            if form == "s" and person.kind in ("self", "we"):
                return None
        else:
            person = self.me
            is_denial = word in ("not", "no", "never") or word_at(lower, place + 1) == "not"
            if form == "ing" and opening and len(self._turn) > 300:  # An item of a pasted list.
                return None
            if form != "past" and word not in _DIARY_VERBS | _DIARY_ING and not is_denial:
                return None
        clause = predicate(person, said, lower, place)
        may_be_subject = form == "ing" or word_at(lower, place + 1) in ("is", "has")
        if clause is None or (may_be_subject and _has_verb(lower, place + 1)):  # "Living in Paris is expensive."
            return None
        adverb = [said[place - 1]] if place > opening and lower[place - 1] in ADVERBS else []
        return replace(clause, elided=True, group=[*adverb, *clause.group])


def _has_verb(lower: list[str], start: int) -> bool:
    """Whether a finite verb comes before the next break, which shows that the words here are a subject."""
    for word in lower[start:]:
        if word in BREAKS or word in ("i", "we"):
            return False
        if word in grammar.AUXILIARIES or form_of(word) == "s":
            return True
    return False


def relative(speaker: str, said: list[str], start: int) -> tuple[Person | None, int]:
    """The relative, friend or pet that the words after "my" name, and where those words end."""
    for first in range(start, min(start + 4, len(said))):
        word = said[first].lower()
        if not is_word(word) or word in grammar.AUXILIARIES | grammar.PREPOSITIONS or word.endswith("'s"):
            break
        pair = lexicon.lookup(" ".join(said[first : first + 2]).lower()) if first + 1 < len(said) else {}
        found = pair or lexicon.lookup(word)
        end = first + (2 if pair else 1)
        if not (entry := found.get("kin") or found.get("pet")) or "ex" in map(str.lower, said[start:first]):
            continue
        if end < len(said) and lexicon.lookup(said[end].lower()).keys() & {"kin", "pet"} and not is_name(said[end]):
            continue
        name, end = _name_after(said, end)
        name = name or _name_before(said, start - 1, end)
        noun = " ".join(said[first : first + (2 if pair else 1)]).lower()
        role = f"{speaker}'s {entry.name}"
        return Person(f"{speaker}'s {noun} {name}".strip(), entry.kind, role, name or noun), end
    return None, 0


def _name_after(said: list[str], end: int) -> tuple[str, int]:
    """The name in "sister Ana", "sister, Ana," or "sister (Ana)"."""
    first, second, third = [*said[end : end + 3], ".", ".", "."][:3]
    if is_name(first) and not first.endswith("'s") and first.lower() not in grammar.TIME_WORDS:
        return first, end + 1
    if first in (",", "(") and second.istitle() and second != "I" and not is_word(third):
        return ("", end) if second.lower() in grammar.FILLERS else (second, min(len(said), end + 3))
    return "", end


def _name_before(said: list[str], my: int, end: int) -> str:
    """The name in "Mochi (my cat)" and "Clover, my rabbit,"."""
    if my < 2 or said[my - 1] not in (",", "(") or (end < len(said) and is_word(said[end])):
        return ""
    name = said[my - 2]
    is_common = name.lower() in grammar.FILLERS | grammar.TIME_WORDS | ADVERBS or name.lower() in verb_forms()
    return name if name.istitle() and name != "I" and not is_common else ""


def _is_asked(clause: Clause) -> bool:
    """Whether the clause itself runs into a question mark: "so I have diabetes?"."""
    return clause.after[:1] == ["?"] and "," not in clause.rest and (clause.elided or len(clause.rest) < 6)


def predicate(person: Person, said: list[str], lower: list[str], start: int) -> Clause | None:
    """Read the auxiliaries and the verb after a subject. None for what is only possible, wanted or yet to come."""
    helpers: list[str] = []
    negated, former, phase, place = False, False, "", start
    while place < len(lower):
        word, following = lower[place], _next_word(lower, place)
        verb, form = verb_forms().get(word, (word, guessed_form(word)))
        had_to = lower[place : place + 2] in (["had", "to"], ["managed", "to"], ["decided", "to"])
        tensed = "past" if helpers == ["did"] and not negated else form
        if lower[place : place + 3] == ["been", "able", "to"] and negated:
            helpers, place = ["can"], place + 2
        elif word in ("not", "never") or (word, following) == ("no", "longer"):
            negated, phase = True, "stop" if word == "no" else phase
        elif (word, following) in (("used", "to"), ("use", "to")) and not set(helpers) & BE:
            former, place = True, place + 1
        elif word in grammar.MODALS - {"can"} or ((word, following) == ("going", "to") and _is_future(lower, place)):
            return None
        elif had_to and word_at(lower, place + 2) in _ENDING_VERBS:
            helpers, place = ["did"], place + 1
        elif word == "can" or _is_helper(word, following):
            helpers.append(word)
        elif skip := _phase_length(verb, tensed, lower[place + 1 : place + 3]):
            phase, place = "start" if verb in ("start", "begin") else "stop", place + skip - 1
        elif word not in SKIPPED - {"and", "then"} and word != "longer":
            break
        place += 1
    else:
        return None
    if not is_word(word) or word in grammar.DETERMINERS | {"and"}:
        return None
    end = clause_end(lower, place + 1)
    tense = "former" if former else "present" if phase else _tense(helpers, form, word)
    passive = form == "past" and verb != "be" and bool(helpers) and helpers[-1] in BE | {"got", "gotten"}
    group, rest = said[start : place + 1], said[place + 1 : end]
    return Clause(person, verb, tense, group, rest, negated, passive, phase, after=said[end:])


def _next_word(lower: list[str], place: int) -> str:
    return next((word for word in lower[place + 1 : place + 5] if word not in ADVERBS), "")


def _is_helper(word: str, following: str) -> bool:
    """Whether "be", "have" or "do" only helps the next verb: "am learning", but not "am a nurse"."""
    form = form_of(following)
    if word in ("got", "gotten"):
        return following in _PASSIVES
    if word in DO:
        return following == "not" or (form == "plain" and not lexicon.lookup(following))
    if word in HAVE and lexicon.lookup(following):
        return False
    if word in HAVE:
        return form == "past" or following in ("not", "never", "become", "run", "come")
    return word in BE and (form == "ing" or following == "no" or following in _PASSIVES)


def _is_future(lower: list[str], place: int) -> bool:
    return form_of(word_at(lower, place + 2)) == "plain"


def _phase_length(verb: str, form: str, following: list[str]) -> int:
    """How many tokens say that the next verb began or ended: one in "quit smoking", two in "gave up smoking"."""
    if form != "past" or not following:
        return 0
    forms = [form_of(word) for word in following]
    if verb in ("start", "begin", "stop", "quit") and forms[0] == "ing":
        return 1
    gave_up = verb == "give" and following[0] == "up" and forms[-1] == "ing"
    started_to = verb in ("start", "begin") and following[0] == "to" and forms[-1] == "plain"
    return 2 if gave_up or started_to else 0


def _tense(helpers: list[str], form: str, verb_word: str) -> str:
    if verb_word == "been" or (helpers == ["been"] and form != "ing"):
        return "perfect"
    if helpers and helpers[0] in ("was", "were", "did", "had", "got"):
        return "past"
    if form == "ing":
        return "ongoing"
    if helpers and helpers[0] in HAVE:
        return "perfect"
    return "past" if form == "past" else "present"


def clause_end(lower: list[str], start: int) -> int:
    """Where the next clause begins. A comma or "and" that only joins the items of a list begins none."""
    for place in range(start, len(lower)):
        word, following = lower[place], _next_word(lower, place)
        if word in (",", "and"):
            is_verb = following in verb_forms() and not lexicon.lookup(following)
            is_subject = following in grammar.DETERMINERS and _has_verb(lower, place + 1)
            if is_verb or is_subject or following in grammar.PRONOUNS | grammar.AUXILIARIES:
                return place
        elif word == "so" and following in ("into", "much", "allergic"):
            continue
        elif word in BREAKS or (not is_word(word) and word not in "&/+") or word in ("i", "we", "he", "she", "they"):
            return place
    return len(lower)
