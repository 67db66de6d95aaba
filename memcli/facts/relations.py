"""The relations that facts have, and the claim: what one turn says about one of them."""

from dataclasses import dataclass, replace
from enum import Enum

from memcli.facts import lexicon
from memcli.text.digests import compute_hex_digest
from memcli.text.word_lists import parse_word_set
from memcli.text.words import STOP_WORDS, has_cjk, split_words, stem_word


class Values(Enum):
    """What a new value does to the older ones."""

    ONE = "replaces them, unless it was said with 'also'"
    CHANGING = "replaces them only if it was said as a change"
    MANY = "stands beside them"


@dataclass(frozen=True)
class Relation:
    """`section` is its place in a portrait. `opposite` names its denial.

    With `joined`, its values are listed in one fact. With `bucketed` there can be any number of them, so only values
    that share a hash bucket are compared. Relations of one `family` can restate and contradict each other.
    """

    values: Values
    section: str
    importance: float
    opposite: str = ""
    joined: bool = False
    bucketed: bool = False
    family: str = ""


ONE, CHANGING, MANY = Values
RELATIONS = {
    "is called": Relation(ONE, "Situation", 0.8),
    "is aged": Relation(ONE, "Situation", 0.6),
    "is": Relation(MANY, "Situation", 0.55, "is not"),
    "lives in": Relation(ONE, "Situation", 0.75),
    "has home": Relation(CHANGING, "Situation", 0.5),
    "comes from": Relation(MANY, "Situation", 0.55, "does not come from"),
    "works as": Relation(CHANGING, "Situation", 0.75, joined=True),
    "works at": Relation(ONE, "Situation", 0.7),
    "works in": Relation(CHANGING, "Situation", 0.6),
    "runs": Relation(MANY, "Situation", 0.65),
    "studies": Relation(CHANGING, "Situation", 0.65, joined=True),
    "studies at": Relation(CHANGING, "Situation", 0.6),
    "graduated": Relation(MANY, "Situation", 0.6),
    "speaks": Relation(MANY, "Situation", 0.55, "does not speak", joined=True),
    "drives": Relation(ONE, "Situation", 0.45, "does not drive"),
    "has phone": Relation(ONE, "Situation", 0.35),
    "has computer": Relation(CHANGING, "Situation", 0.35),
    "uses editor": Relation(CHANGING, "Situation", 0.4),
    "uses system": Relation(CHANGING, "Situation", 0.4),
    "uses": Relation(MANY, "Situation", 0.35, bucketed=True),
    "owns": Relation(MANY, "Situation", 0.35, bucketed=True),
    "has partner": Relation(CHANGING, "People", 0.8, "is not with"),
    "has relative": Relation(MANY, "People", 0.7, "has no"),
    "has pet": Relation(MANY, "People", 0.65, joined=True),
    "lives with": Relation(CHANGING, "People", 0.55),
    "belongs to": Relation(MANY, "People", 0.45),
    "has condition": Relation(MANY, "Health", 0.85, "is free of", joined=True),
    "is allergic to": Relation(MANY, "Health", 0.9, "is not allergic to", joined=True),
    "takes": Relation(MANY, "Health", 0.8, joined=True),
    "has diet": Relation(ONE, "Health", 0.7),
    "eats": Relation(MANY, "Health", 0.55, "avoids", family="likes"),
    "has habit": Relation(MANY, "Health", 0.55, "avoids", family="likes"),
    "likes": Relation(MANY, "Likes", 0.4, "dislikes", joined=True, bucketed=True),
    "prefers": Relation(MANY, "Likes", 0.45, family="likes"),
    "has hobby": Relation(MANY, "Likes", 0.5, "does not do", joined=True),
    "plays": Relation(MANY, "Likes", 0.5, "does not play", joined=True),
    "has routine": Relation(MANY, "Likes", 0.35, bucketed=True),
    "is learning": Relation(MANY, "Goals", 0.5, "is no longer learning", joined=True),
    "aims at": Relation(MANY, "Goals", 0.5, bucketed=True),
    "is busy with": Relation(MANY, "Lately", 0.35, bucketed=True),
    "did": Relation(MANY, "Lately", 0.35, bucketed=True),
    "feels": Relation(CHANGING, "Mood", 0.25),
    "seems": Relation(MANY, "Personality", 0.45),
    "shares": Relation(MANY, "People", 0.45, bucketed=True),
    "recommended": Relation(MANY, "", 0.25, bucketed=True),
    "promised": Relation(MANY, "", 0.35, bucketed=True),
}
# Any other relation is a named attribute, such as "favourite colour" or "blood type".
_FAVOURITE = Relation(ONE, "Likes", 0.45)
_ATTRIBUTE = Relation(ONE, "Situation", 0.5)
_DECORATION = parse_word_set(
    "new old little big good great nice lovely cute called named year years really own current favorite favourite "
    "car phone job film films movie movies music food stuff lot bit pretty quite much fluent"
)
_KEYED_KINDS = ("pet", "kin", "activity", "instrument", "substance", "condition", "diet", "job", "place", "region")


def relation_of(name: str) -> Relation:
    """The rules of any relation."""
    return RELATIONS.get(name) or (_FAVOURITE if name.startswith("favourite") else _ATTRIBUTE)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What one turn says. `text` is a sentence in the third person.

    A claim that does not `hold` denies its value; with an empty `key`, every value. A `quiet` one only ends what it
    denies and is no fact itself. `change`, `also` and `past` record how it was put: "now", "too", "as a child".
    A `passing` one was only implied ("my dog"). `because` holds the unit and slot of the claim given as its reason.
    `role` is the subject without a name ("user's sister" for "user's sister Ana"). `wording` is the clause as said.
    """

    subject: str
    relation: str
    object: str
    text: str
    key: tuple[str, ...]
    holds: bool = True
    quiet: bool = False
    change: bool = False
    also: bool = False
    past: bool = False
    passing: bool = False
    role: str = ""
    since: str = ""
    because: str = ""
    wording: str = ""

    @property
    def slot(self) -> str:
        """Tells it from the other claims of its turn."""
        return compute_hex_digest(self.subject, self.relation, " ".join(self.key), str(self.holds))

    def as_confirmation(self) -> Claim:
        """A claim that can bear out a known fact, but neither makes one nor ends one."""
        return replace(self, quiet=True, text="", also=True, passing=True, change=False)

    def repeats(self, other: Claim) -> bool:
        """Whether another claim of the same turn is about the same thing, under whichever relation."""
        return (self.role or self.subject) == (other.role or other.subject) and same_value(self.key, other.key)

    @property
    def unit(self) -> str:
        """Names the claims that this one must be compared with. A digest, so that an erased word is not left in it."""
        family = relation_of(self.relation).family or self.relation
        bucket = _bucket(self) if relation_of(family).bucketed else ""
        return compute_hex_digest((self.role or self.subject).casefold(), family, bucket)


def _bucket(claim: Claim) -> str:
    """The kind of a liked thing, since those are listed together, and otherwise the object's last word."""
    return kind_of_taste(claim) or (claim.key[-1] if claim.key else "")


def kind_of_taste(claim: Claim) -> str:
    """Whether a like or a habit is about "food" or a "genre", if either."""
    if "likes" not in (claim.relation, relation_of(claim.relation).family):
        return ""
    kinds = {kind for _, _, found in lexicon.scan(split_words(claim.object)) for kind in found}
    if has_cjk(claim.object):
        kinds |= {kind for kind in ("food", "substance") if lexicon.within(claim.object, kind)}
    return "food" if kinds & {"food", "substance", "diet"} else "genre" if "genre" in kinds else ""


def key_of(phrase: str) -> tuple[str, ...]:
    """The terms by which two wordings of one value are matched: they are the same if one's terms hold the other's."""
    said = split_words(phrase)
    key: list[str] = []
    known = {start: (end, found) for start, end, found in lexicon.scan(said)}
    place = 0
    while place < len(said):
        end, found = known.get(place, (place + 1, {}))
        if entry := next((found[kind] for kind in _KEYED_KINDS if kind in found), None):
            if entry.group and entry.kind in ("pet", "substance", "condition"):
                key.append(entry.group)
            key += entry.name.split()
        else:
            key += [word for word in said[place:end] if word not in STOP_WORDS and word not in _DECORATION]
        place = end
    return tuple(dict.fromkeys(map(stem_word, key or said)))


def same_value(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether two keys name one value. Chinese and Korean terms match by containment, having no spaces to go by."""
    if not one or not other:
        return False
    return covers(one, other) or covers(other, one)


def covers(longer: tuple[str, ...], shorter: tuple[str, ...]) -> bool:
    """Whether the first key holds every term of the second."""
    return all(term in longer or (has_cjk(term) and any(term in each for each in longer)) for term in shorter)


def shown(subject: str) -> str:
    """A subject as it opens a sentence."""
    return subject[:1].upper() + subject[1:]
