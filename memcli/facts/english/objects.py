"""Which relation an object belongs to, and the value that it gives. Each reader returns None for a wrong kind."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from memcli.extraction.importance import compute_importance
from memcli.facts import lexicon
from memcli.facts.english.clauses import Clause
from memcli.facts.english.grammar import is_name
from memcli.facts.english.phrases import Phrase, is_unknown_word, place_in, proper_name
from memcli.facts.english.stating import detail_end
from memcli.text.words import STOP_WORDS

Reading = tuple[str, str] | None
ObjectReader = Callable[[Phrase, Clause], Reading]

_NO_JOB = (
    r"\b(?:terrible|awful|bad|good|great|decent|lousy|amateur|aspiring|wannabe|future|former|ex|retired|hobby"
    r"|home|avid|keen"
    r"|cautious|excellent|amazing|fantastic|wonderful|natural|passionate|confident|big|huge|slow|fast|nervous"
    r"|new|safe|careful|poor|horrible|better|best|worst|hard|beginner|novice|own|only|first-time"
    r"|dog|cat|pet|car|proud|impulse|designated|decision|trouble|problem)\b|^(?:assistant|agent|worker|maker"
    r"|owner|keeper|buyer|creator|planner)$"
)
_EMPTY = (
    r"great|good|nice|amazing|awesome|cool|fun|new|place|together|home|online|several|two|three|four|five|six|seven"
    r"|\d+|topic|subject|episodes?|chapters?|pages?"
)
# Of "I love escaping to that world", "escaping" alone says nothing.
_POINTING_ON = r"(?:to|into|in|on|with|about|through) (?:it|that|this|these|those|them|you|your)\b"
_PRAISE = (
    r"^(?:(?:new|cute|adorable|sweet|lovely|beautiful|amazing|awesome|wonderful|little|dear|poor|silly|own|old"
    r"|current|trusty|other|smaller|bigger|\w+est),? )+"
)


def first_reading(readers: Iterable[ObjectReader], phrase: Phrase, clause: Clause) -> Reading:
    """What the first of these readers that fits makes of a phrase."""
    return next(filter(None, (reader(phrase, clause) for reader in readers)), None)


def of_kind(relation: str, *kinds: str) -> ObjectReader:
    def read(phrase: Phrase, _: Clause) -> Reading:
        fits = phrase.kinds.keys() & kinds and phrase.determiner not in ("your", "his", "her", "their", "those")
        return (relation, phrase.text) if fits else None

    return read


def anything(relation: str) -> ObjectReader:
    def read(phrase: Phrase, _: Clause) -> Reading:
        return (relation, phrase.text) if phrase.is_concrete else None

    return read


def named(relation: str) -> ObjectReader:
    def read(phrase: Phrase, _: Clause) -> Reading:
        return (relation, proper_name(phrase)) if phrase.is_proper else None

    return read


def loosely_named(relation: str) -> ObjectReader:
    """For verbs that take little else but a name, so that it need not have its capital."""

    def read(phrase: Phrase, clause: Clause) -> Reading:
        is_name_in_lower_case = clause.careless and is_unknown_word(phrase) and not phrase.text.endswith("s")
        return (relation, phrase.text.title()) if is_name_in_lower_case else named(relation)(phrase, clause)

    return read


def place(relation: str) -> ObjectReader:
    def read(phrase: Phrase, clause: Clause) -> Reading:
        name = place_in(phrase, careless=clause.careless)
        return (relation, name) if name else None

    return read


def job(phrase: Phrase, clause: Clause) -> Reading:
    """A job by its word or, after "work as", whatever is named."""
    is_announced = clause.verb != "be" and phrase.determiner in ("a", "an") and phrase.is_concrete
    if "student" in phrase.kinds or not ("job" in phrase.kinds or is_announced):
        return None
    if re.search(_NO_JOB, phrase.text.lower()) and not is_announced:
        return None
    return None if phrase.determiner in ("your", "my", "his", "her", "their") else ("works as", phrase.text)


def employer(phrase: Phrase, clause: Clause) -> Reading:
    if phrase.is_proper:
        return None if phrase.kinds.keys() & {"place", "region", "field"} else ("works at", proper_name(phrase))
    if "workplace" in phrase.kinds and phrase.determiner in ("a", "an", "the"):
        return "works at", phrase.name or phrase.full
    is_name_in_lower_case = clause.careless and is_unknown_word(phrase) and phrase.text not in ("home", "scale")
    return ("works at", phrase.text.title()) if is_name_in_lower_case else None


def school(phrase: Phrase, _: Clause) -> Reading:
    is_school = re.search(r"(?i)\b(?:university|college|school|institute|academy|uni)\b", phrase.text)
    return ("studies at", phrase.text) if phrase.is_proper or (is_school and len(phrase.said) > 1) else None


def pet(phrase: Phrase, _: Clause) -> Reading:
    fits = "pet" in phrase.kinds and phrase.determiner in ("", "a", "an", "my", "our", "another")
    is_toy = re.search(r"\b(?:hot|stuffed|toy|plush|robot|rubber)\b", phrase.text)
    return ("has pet", _without_praise(phrase.text)) if fits and not is_toy else None


def relative(phrase: Phrase, _: Clause) -> Reading:
    group = phrase.kinds["kin"].group if "kin" in phrase.kinds else "other"
    if group == "other" or phrase.determiner not in ("", "a", "an"):
        return None
    if group == "partner" and re.search(r"\b(?:business|study|gym|lab|\w+ing|language|exchange|tennis)\b", phrase.text):
        return None
    return "has partner" if group == "partner" else "has relative", _without_praise(phrase.text)


def vehicle(phrase: Phrase, clause: Clause) -> Reading:
    is_driven = clause.verb == "drive" and phrase.determiner in ("a", "an")
    is_driven = is_driven and (any(map(is_name, phrase.said)) or phrase.text in ("golf", "focus", "mini", "beetle"))
    if not is_driven and ("vehicle" not in phrase.kinds or not _is_the_thing_itself(phrase)):
        return None
    if re.search(r"\b(?:of|own|bike|model kit|vans|toy)\b", phrase.text.lower()):
        return None
    value = _without_praise(phrase.text)
    return ("drives", value) if value != "car" and phrase.determiner not in ("your", "his", "her") else None


def device(phrase: Phrase, _: Clause) -> Reading:
    entry = phrase.kinds.get("device")
    value = _without_praise(phrase.text)
    if not entry or not _is_the_thing_itself(phrase) or value in ("phone", "laptop", "smartphone", "pc", "desktop"):
        return None
    if phrase.determiner in ("your", "his", "her", "this", "that"):
        return None
    return {"phone": "has phone", "computer": "has computer", "": "owns"}.get(entry.group, f"uses {entry.group}"), value


def _is_the_thing_itself(phrase: Phrase) -> bool:
    """ "An iPhone 15" is a phone, and "an iPhone case" is not."""
    last = phrase.said[-1]
    is_model = (
        is_name(last) or not last.isalpha() or last in ("pro", "air", "max", "mini", "ultra", "plus", "golf", "leaf")
    )
    listed = lexicon.lookup(last.lower()) or lexicon.lookup(" ".join(phrase.said[-2:]).lower())
    return is_model or bool(listed.keys() & {"vehicle", "device"})


def pastime(phrase: Phrase, _: Clause) -> Reading:
    if phrase.determiner in ("your", "his", "her", "their", "this", "that", "those", "these"):
        return None
    if "instrument" in phrase.kinds:
        return "plays", re.sub(r" (?:lessons|classes|class|practice)$", "", phrase.text)
    is_activity = ("activity" in phrase.kinds and phrase.determiner in ("", "my", "some")) or phrase.text == "gym"
    return ("has hobby", phrase.text) if is_activity else None


def diet(phrase: Phrase, _: Clause) -> Reading:
    entry = phrase.kinds.get("diet")
    last = phrase.said[-1].lower()
    if not entry or not (last in ("diet", "lifestyle") or entry.name.endswith(last) or "diet" in lexicon.lookup(last)):
        return None
    return "has diet" if entry.group else "eats", phrase.text.removesuffix(" diet").removesuffix(" lifestyle")


def _without_praise(value: str) -> str:
    return re.sub(_PRAISE, "", value)


medicine = of_kind("takes", "medicine")
substance = of_kind("has habit", "substance")
language = of_kind("speaks", "language")
language_studied = of_kind("is learning", "language")


def allergy(phrase: Phrase, _: Clause) -> Reading:
    found = re.fullmatch(
        r"(?:(?:severe|bad|mild|serious|nasty|slight) )?(.+) (?:allergy|allergies|intolerance)", phrase.text
    )
    return ("is allergic to", found[1]) if found and found[1] not in ("severe", "bad", "mild") else None


def lessons(phrase: Phrase, clause: Clause) -> Reading:
    found = re.fullmatch(r"(.+) (?:lessons|classes)", phrase.text)
    if not found or found[1] in ("online", "some", "few", "more"):
        return None
    return pastime(phrase, clause) or ("is learning", found[1])


def business(phrase: Phrase, _: Clause) -> Reading:
    is_mine = phrase.determiner in ("a", "an", "my", "our")
    return ("runs", _without_praise(phrase.text)) if is_mine and "workplace" in phrase.kinds else None


def company(phrase: Phrase, clause: Clause) -> Reading:
    """People join all sorts of things, so a name is an employer only where work is spoken of."""
    is_about_work = re.search(
        r"\b(?:as an?|job|gig|hired|career|work\w*|left|quit|office|team|role|company|offer|notice"
        r"|resign\w+|startup)\b",
        clause.turn,
    )
    return employer(phrase, clause) if is_about_work and "tool" not in phrase.kinds else None


def school_by_word(phrase: Phrase, clause: Clause) -> Reading:
    return school(phrase, clause) if re.search(r"(?i)\b(?:university|college)\b", phrase.text) else None


def organisation(phrase: Phrase, _: Clause) -> Reading:
    return ("belongs to", phrase.text) if phrase.is_concrete or "workplace" in phrase.kinds else None


def consumed(phrase: Phrase, clause: Clause) -> Reading:
    """A brand or an amount after "smoke"."""
    return ("has habit", "smoking") if clause.verb == "smoke" and "food" not in phrase.kinds else None


def switched_drink(phrase: Phrase, clause: Clause) -> Reading:
    return substance(phrase, clause) if clause.verb == "switch" else None


def allergen(phrase: Phrase, _: Clause) -> Reading:
    is_listed = re.search(
        r"(?i)\b(?:pollen|dust|latex|bees?|wasps?|stings?|mou?ld|nickel|sulfa|grass|dander)\b", phrase.text
    )
    return ("is allergic to", phrase.text) if is_listed else None


def employer_after_at(phrase: Phrase, clause: Clause) -> Reading:
    return employer(phrase, clause) if re.match(r"(?:\w+ )?(?:at|for) ", clause.sentence) else None


def taste(phrase: Phrase, clause: Clause) -> Reading:
    """Something liked in general: not one's own things, nor what is only being enjoyed just now."""
    if re.match(r"(?:staying|keeping|being|having|getting) ", phrase.text):
        return None
    if phrase.text.endswith("ing") and not phrase.kinds and re.match(_POINTING_ON, " ".join(clause.rest[phrase.end :])):
        return None
    is_listed = bool(phrase.kinds.keys() & {"food", "genre", "substance", "pet"})
    is_particular = (
        phrase.determiner in ("a", "an", "my", "our", "another") or clause.tense == "ongoing" or clause.elided
    )
    if (
        (is_particular and not is_listed)
        or phrase.determiner in ("my", "our")
        or (clause.verb == "enjoy" and "can" in clause.group)
    ):
        return None
    is_food = "food" in phrase.kinds and phrase.determiner in ("", "a")
    return ("likes", phrase.text) if phrase.is_concrete or is_food else None


def occasion(phrase: Phrase, clause: Clause) -> Reading:
    """Something done that is specific enough to be worth recalling: not "a game", or "a few events"."""
    detail = [
        word
        for word in clause.rest[: detail_end(clause, phrase.end)]
        if word.lower() not in STOP_WORDS and not re.fullmatch(_EMPTY, word)
    ]
    is_weighty = compute_importance(phrase.text) >= 0.7 or re.search(
        r"\b(?:house|home|flat|apartment|car)$", phrase.text
    )
    is_specific = len(detail) >= 2 + ("few" in detail) or any(map(is_name, detail)) or is_weighty
    is_own = phrase.determiner in ("my", "our") and not phrase.name
    is_chore = (
        (is_own and clause.verb in ("organize", "organise", "run", "visit", "go"))
        or (phrase.said[-1] in ("store", "shop", "mall", "supermarket") and clause.verb in ("go", "visit"))
        or "food" in phrase.kinds
        or clause.rest[:2] == ["a", "lot"]
    )
    is_trip = re.search(r"\b(?:trip|class|course|project|workshop)\b", phrase.text) and len(detail) > 2
    is_trip = is_trip or (is_weighty and "vague" not in phrase.kinds and phrase.determiner == "the")
    return ("did", phrase.text) if (phrase.is_concrete or is_trip) and is_specific and not is_chore else None


def undertaking(phrase: Phrase, clause: Clause) -> Reading:
    """A piece of work in hand, or a book being read."""
    if clause.verb == "take" and not re.search(r"\b(?:class|course|lesson)", phrase.text):
        return None
    is_one = phrase.determiner in ("a", "an", "my", "our", "another") or any(map(is_name, phrase.said))
    is_specific = occasion(phrase, replace(clause, verb="")) or (phrase.is_concrete and clause.verb == "write")
    return ("is busy with", phrase.text) if is_specific and (is_one or clause.verb == "take") else None


def membership(phrase: Phrase, _: Clause) -> Reading:
    found = re.fullmatch(r"(.+) (?:membership|lessons|classes)", phrase.text)
    return ("has hobby", found[1]) if found else None


def handiwork(phrase: Phrase, clause: Clause) -> Reading:
    """What someone makes or keeps as a rule: "bees", "my own bread"."""
    is_general = not phrase.determiner or (phrase.determiner == "my" and phrase.said[0] == "own")
    is_plural = (
        phrase.said[-1].endswith("s")
        or phrase.kinds.keys() & {"food", "substance"}
        or clause.verb not in ("keep", "make")
    )
    is_idiom = re.search(
        r"\b(?:sure|mistakes?|notes|tabs|excuses|friends|decisions|plans|lists|ends|errors|typos|records)\b|ing\b",
        phrase.text,
    )
    return ("has hobby", phrase.text) if is_general and is_plural and phrase.is_concrete and not is_idiom else None


def condition(phrase: Phrase, _: Clause) -> Reading:
    value = re.sub(
        r"^(?:recent|usual|stupid|damn) | (?:diagnosis|symptoms|meds|medication|treatment)$", "", phrase.text
    )
    last = value.split()[-1].lower()
    is_head = "condition" in phrase.kinds and (
        last.rstrip("s") in phrase.kinds["condition"].name
        or "condition" in lexicon.lookup(last)
        or last.rstrip("s") in ("issue", "problem", "attack", "flare-up")
    )
    return ("has condition", value) if is_head and phrase.determiner not in ("your", "his", "her", "their") else None


def workplace(phrase: Phrase, clause: Clause) -> Reading:
    """After "work in", a name is a town and not an employer."""
    return None if phrase.is_proper else employer(phrase, clause)


def new_post(phrase: Phrase, clause: Clause) -> Reading:
    """After "became" or "was made", only a listed job is one."""
    return job(phrase, replace(clause, verb="be")) if clause.verb != "make" or clause.passive else None


def aid(phrase: Phrase, _: Clause) -> Reading:
    """What someone wears or carries for their health."""
    return ("uses", phrase.text) if "aid" in phrase.kinds and phrase.determiner in ("", "a", "an") else None


def transport(phrase: Phrase, _: Clause) -> Reading:
    is_listed = phrase.text in ("bike", "bicycle", "train", "bus", "tram", "ferry", "subway", "metro", "car", "foot")
    return ("has routine", f"commute by {phrase.text}") if is_listed else None


def preference(phrase: Phrase, _: Clause) -> Reading:
    is_general = len(phrase.said) > 1 and not phrase.determiner
    return ("prefers", phrase.text) if phrase.is_concrete or is_general else None
