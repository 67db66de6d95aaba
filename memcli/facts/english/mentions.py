"""Claims that no verb spells out: "Riga is where I'm based", "ten years at Siemens", "type 1 diabetic here".

Each mention of a place, job, illness and so on is classified by the words around it. The weights come from
`training/facts.py`, and need no encoder.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

from memcli.facts import lexicon
from memcli.facts.english import grammar
from memcli.facts.english.clauses import Person
from memcli.facts.english.grammar import word_at
from memcli.facts.english.respelling import makes_compound
from memcli.facts.english.stating import plain, with_article
from memcli.facts.relations import Claim
from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import parse_word_set
from memcli.text.words import STOP_WORDS, stem_word

THRESHOLD = 0.7
# A doubtful mention makes no fact, but is taken as a further source of one that is known.
_RESTATING = ("has", "home", "work", "likes", "learning", "study", "allergic")
_ENOUGH_IF_KNOWN = 0.3
_REACH = 9
_LONGEST = 36
_FIRST_PERSON = parse_word_set("i me my we our")
# Ending a true fact does more harm than missing one.
_SURER = {"ended": 0.8, "dislikes": 0.85, "left work": 0.8}
_SURE_OF_A_TOWN = 0.9
_HAS = {
    "job": "works as", "field": "works in", "condition": "has condition", "allergy": "is allergic to",
    "diet": "has diet",
    "activity": "has hobby", "instrument": "plays", "substance": "has habit", "language": "speaks", "pet": "has pet",
    "vehicle": "drives", "phone": "has phone", "medicine": "takes", "identity": "is", "editor": "uses editor",
    "system": "uses system",
}  # fmt: skip
_OTHER_LABELS = {
    "home": "lives in", "new home": "lives in", "origin": "comes from", "work": "works at", "new work": "works at",
    "left work": "works at",
    "study": "studies", "likes": "likes", "dislikes": "likes", "allergic": "is allergic to", "learning": "is learning",
}  # fmt: skip
_KINDS = ("place", *_HAS, "food", "genre")
_TOO_GENERAL = parse_word_set(
    "cold car phone pet food book film movie music art history work reading writing drinking injury"
)
_UNREAL = (
    r"\b(?:(?:will(?! not)|would) (?:\w+ ){0,2}(?:be|go|get|try|move|like|love|start)\b(?! good| bad)|might"
    r"|could(?! (?:eat|live|lit))|planning|(?:trying|tried|need|ought) to (?:quit|give|stop|cut)|should|thinking"
    r"|considering|hoping|want|wanna|going to|am moving"
    r"|are moving|next|someday|almost|nearly|used to(?! love)|was an?|when i was|not an?|you are|your)\b"
)
# "I can't do without it" sounds like a dislike or an ending, and is the opposite.
_DOUBLY_DENIED = r"\b(?:not|never) (?:\w+ ){1,3}(?:without|enough)\b"
_DEALT_WITH = r"\b(?:told|tell|asked|ask|called|rang|saw|met|paid|with|from) (?:the|an?)$"
_NO_NAME = (
    grammar.PRONOUNS | grammar.DETERMINERS | grammar.FILLERS | grammar.TIME_WORDS | grammar.PREPOSITIONS
    | grammar.ADVERBS | grammar.MONTHS | grammar.QUESTION_WORDS
)  # fmt: skip
_CLASSES = {
    "a": "a an", "be": "am is are", "my": "my our", "I": "i we", "they": "he she they his her their him them",
    "you": "you your", "number": "one two three four five six seven eight nine ten eleven twelve fifteen twenty",
    "home": "flat apartment house place condo home", "ordinal": "second third fourth fifth final",
    ",": ", ; : - – — ( )",
}  # fmt: skip


@dataclass(frozen=True)
class Mention:
    """A run of tokens, and the kind of thing that it names."""

    start: int
    end: int
    kind: str


def read(me: Person, said: list[str], stated: list[int], taken: str) -> Iterator[Claim]:
    """The claims of one sentence's mentions, apart from those whose words are in `taken`."""
    lower = [token.lower() for token in said]
    if len(said) > _LONGEST or (not _FIRST_PERSON & set(lower) and {"you", "your"} & set(lower)):
        return
    found = [each for each in mentions(said, lower) if lower[each.end - 1].removesuffix("ing") not in taken]
    context = generalised(lower) if found else []
    for mention in found:
        is_asked = said[-1] == "?" and "," not in said[mention.end :]
        is_unreal = re.search(_UNREAL, " ".join(lower[max(0, mention.start - 9) : mention.end + 4]))
        if mention.start in stated and not is_asked and not is_unreal and not _is_about_another(lower, mention):
            label, chance = _classify(features(context, mention), mention.kind)
            neighbours = {word_at(lower, mention.start - 1), word_at(lower, mention.end)}
            if mention.kind == "allergy" and neighbours <= {"", ",", "."}:
                label, chance = "has", 1  # Standing alone, it is a warning.
            if label in _SURER and re.search(_DOUBLY_DENIED, " ".join(lower)):
                continue
            is_unlisted_town = mention.kind == "name" and "home" in label
            if chance >= (_SURE_OF_A_TOWN if is_unlisted_town else _SURER.get(label, THRESHOLD)):
                yield replace(_claim(me, said, mention, label), wording=" ".join(said))
            elif label in _RESTATING and chance >= _ENOUGH_IF_KNOWN:
                yield _claim(me, said, mention, label).as_confirmation()


def _is_about_another(lower: list[str], mention: Mention) -> bool:
    """Whether the last person to be named before a mention is not the speaker."""
    if mention.kind in ("identity", "job") and "my" in lower[max(0, mention.start - 2) : mention.start]:
        return True
    if mention.kind == "job" and re.search(_DEALT_WITH, " ".join(lower[: mention.start])):
        return True
    if mention.kind == "pet" and makes_compound(word_at(lower, mention.end)):
        return True
    for word in reversed(lower[: mention.start - (mention.kind == "pet")]):
        if word in ("i", "we", "me", ","):
            return False
        if word in ("he", "she", "his", "her") or lexicon.lookup(word.removesuffix("'s")).keys() & {"kin", "pet"}:
            return mention.kind != "name" or word not in ("boss", "manager", "colleagues")
    return False


def mentions(said: list[str], lower: list[str]) -> Iterator[Mention]:
    """Each listed word, and each run of capitalised words."""
    listed = set()
    for start, end, found in lexicon.scan(lower):
        listed |= set(range(start, end))
        if said[start] != "us" and (mention := _listed(lower, start, end, found)):
            yield mention
    start = 0
    while start < len(said):
        end = start
        while end < len(said) and said[end][0].isupper() and not _is_common(lower[end]):
            end += 1
        is_opener = start == 0 and word_at(lower, end) not in ("is", "has", ",")
        is_listed = listed >= set(range(start, end)) and "tool" not in lexicon.lookup(lower[start])
        if end > start and not is_opener and not is_listed and not said[end - 1].endswith("'s"):
            yield Mention(start, end, "name")
        start = end + 1


def _listed(lower: list[str], start: int, end: int, found: dict[str, lexicon.Entry]) -> Mention | None:
    """A listed phrase with the words that qualify it, unless it is used as something else."""
    kinds = {*found, found["device"].group if "device" in found else ""}
    kind = next((kind for kind in _KINDS if kind in kinds), "place" if "region" in kinds else "")
    following = word_at(lower, end)
    if kind == "job" and lower[end - 1] == found[kind].name + "s":
        return None
    if kind == "activity" and following in ("out", "up", "low", "late", "my", "a", "both"):
        return None  # A verb: "carving out time".
    if following in ("allergy", "allergies"):
        return Mention(start, end + 1, "allergy")
    if not kind or lower[start] in _TOO_GENERAL or lexicon.lookup(following).keys() & {kind, "job"}:
        return None
    qualifiers = {"job", "field", "workplace"} if kind == "job" else {kind}
    while start and lexicon.lookup(lower[start - 1]).keys() & qualifiers:
        start -= 1
    return Mention(start - 2 if word_at(lower, start - 2) == "type" else start, end, kind)


def _is_common(word: str) -> bool:
    return word in _NO_NAME or word in grammar.verb_forms()


def generalised(lower: list[str]) -> list[str]:
    """Stems, with one word standing for each class of interchangeable ones."""
    classes = _classes()
    return [classes.get(word) or ("number" if word[0].isdigit() else stem_word(word)) for word in lower]


@cache
def _classes() -> dict[str, str]:
    return {word: name for name, members in _CLASSES.items() for word in members.split()} | dict.fromkeys(".!…", ",")


@cache
def _closed() -> frozenset[str]:
    closed = grammar.AUXILIARIES | grammar.ADVERBS | grammar.FILLERS | grammar.TIME_WORDS | grammar.SUBORDINATORS
    return frozenset(generalised(sorted(closed | STOP_WORDS | grammar.PREPOSITIONS)))


def features(context: list[str], mention: Mention) -> list[str]:
    """The words and pairs of words on each side of a mention. Those next to it count apart from the rest."""
    left = [",", *context[: mention.start]][-_REACH:]
    right = [*context[mention.end :], ","][:_REACH]
    found = [f"{' '.join(left[-n:])} X" for n in (1, 2, 3)] + [f"X {' '.join(right[:n])}" for n in (1, 2, 3)]
    found.append(f"{left[-1]} X {right[0]}")
    # A mention that only qualifies the next word, as in "a snake plant", seldom claims anything.
    found.append(
        f"before a {'word of substance' if right[0].isalpha() and right[0] not in _closed() else 'small word'}"
    )
    for mark, side in (("<", left[::-1]), (">", right)):
        near = side[: side.index(",")] if "," in side else side
        found += [f"{mark}{word}" for word in near] + [word for word in side if word != ","]
        found += [f"{mark}{one} {other}" for one, other in pairwise(side)]
    return [f"kind {mention.kind}", *dict.fromkeys(found)]


def _classify(found: list[str], kind: str) -> tuple[str, float]:
    """The likeliest of the claims that a mention of this kind can make, and its probability."""
    model = _model()
    scores = {label: model["bias"][label] for label in model["labels"][kind]}
    for feature in found:
        for label, weight in model["weights"].get(feature, {}).items():
            if label in scores:
                scores[label] += weight
    best = max(scores.keys() - {"none"}, key=lambda label: (scores[label], label))
    return best, 1 / sum(math.exp(score - scores[best]) for score in scores.values())


@cache
def _model() -> dict[str, Any]:
    return dict(json.loads((WEIGHTS / "facts.json").read_text(encoding="utf-8")))


def _claim(me: Person, said: list[str], mention: Mention, label: str) -> Claim:
    value = " ".join(said[mention.start : mention.end])
    relation = _OTHER_LABELS.get(label) or _HAS[mention.kind]
    entry = lexicon.lookup(value.lower()).get(mention.kind)
    if mention.kind == "place" and value.islower():
        value = value.title()
    elif mention.kind not in ("place", "name", "language", "vehicle", "phone") and value.istitle():
        value = value.lower()
    if mention.kind == "allergy":
        value = value.rpartition(" ")[0]
    if mention.kind == "identity" and said[mention.start - 1].lower() in ("a", "an"):
        value = with_article(value)
    if mention.kind == "activity":
        relation, value = "has hobby", entry.name if entry else value
    if mention.kind == "diet" and entry and not entry.group:
        return replace(plain(me, "has diet", value, holds=label != "ended"), relation="eats")
    is_change = label.startswith("new") or label in ("ended", "left work")
    holds = label not in ("ended", "left work", "dislikes")
    claim = plain(me, relation, value, holds=holds, change=is_change, also=not is_change and relation != "lives in")
    if label == "dislikes":
        return replace(claim, text=re.sub(r" (?:no longer likes|has given up) ", " dislikes ", claim.text))
    return claim
