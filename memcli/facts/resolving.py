"""From claims to the facts that they add up to. Only when things were said counts, never when they were imported."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from memcli.facts import lexicon
from memcli.facts.relations import CHANGING, ONE, Claim, covers, relation_of, same_value
from memcli.text.word_lists import parse_word_set
from memcli.text.words import split_words

# A later stage of a relationship ends the earlier one. The English words are stems.
_STAGES = (
    parse_word_set("girlfriend boyfriend 女朋友 男朋友 여자친구 남자친구"),
    parse_word_set("fianc fiance engag"),
    parse_word_set("wife husband marri 老婆 老公 结婚 아내 남편 결혼"),
)


@dataclass(frozen=True)
class Said:
    """A claim and its turn. `order` breaks ties in time, and is the same in every journal."""

    claim: Claim
    turn: int
    turn_uid: str
    time: datetime
    order: tuple[str, int, int]
    private: bool = False

    @property
    def day(self) -> str:
        """The day from which it holds: the one that it names, or else the day that it was said."""
        return self.claim.since or self.time.date().isoformat()


@dataclass(eq=False)
class Thread:
    """One value, from when it was first said until something ended it. A `former` one was history from the start."""

    said: list[Said]
    former: bool = False
    ended_by: Said | None = None
    successor: Thread | None = None
    folded_into: Thread | None = None
    restated: list[Said] = field(default_factory=list)

    @property
    def claim(self) -> Claim:
        """The fullest wording, and of equally full ones the one that was stated outright and first."""
        return max(
            self.said, key=lambda each: (bool(each.claim.text), len(each.claim.key), not each.claim.passing)
        ).claim

    @property
    def is_open(self) -> bool:
        return not (self.former or self.ended_by or self.folded_into)


def resolve(claims: Iterable[Said]) -> list[Thread]:
    """Play one unit's claims in order."""
    ordered = sorted(claims, key=lambda each: (each.time, each.order))
    names = {each.claim.subject for each in ordered if each.claim.subject.split()[-1].istitle()}
    threads: list[Thread] = []
    for said in ordered:
        # "My sister" is the sister who was named, as long as only one was.
        about = [
            each for each in threads if len(names) < 2 or each.claim.subject.casefold() == said.claim.subject.casefold()
        ]
        if new := _play(said, about):
            threads.append(new)
    return threads


def _play(said: Said, threads: list[Thread]) -> Thread | None:
    """Apply a claim to the threads so far, and return the thread that it starts, if any."""
    claim = said.claim
    live = [each for each in threads if each.is_open]
    same = next((each for each in reversed(live) if _restates(claim, each.claim)), None)
    rivals = [each for each in live if each is not same and _contradicts(said, each)]
    if claim.holds and not claim.quiet and (claim.past or (not same and any(_predates(said, each) for each in rivals))):
        known = same or next((each for each in threads if each.former and _restates(claim, each.claim)), None)
        if known and known.former:
            known.said.append(said)
        return None if known else Thread([said], former=True)
    if claim.quiet and claim.holds and claim.key:
        rivals = []
    if claim.passing and any(not each.claim.holds and same_value(claim.key, each.claim.key) for each in live):
        return None  # "I miss my dog" does not bring the dog back.
    if claim.relation == "has pet" and len(rivals) > 1:
        rivals = []  # There is no telling which one is meant.
    is_fact = not claim.quiet or bool(rivals and claim.text)
    new = Thread([said], former=claim.past) if is_fact and not same else None
    if same and (claim.holds or not claim.quiet) and same.said[-1].turn != said.turn:
        same.said.append(said)
    for rival in rivals:
        rival.ended_by, rival.successor = said, new or same
    return new


def _restates(claim: Claim, other: Claim) -> bool:
    if claim.holds != other.holds or _commitment(claim) > _commitment(other) > 0:
        return False
    if claim.relation in ("did", "promised"):
        return claim.text == other.text and claim.since == other.since
    if relation_of(claim.relation).values is ONE and claim.relation not in ("lives in", "works at", "drives"):
        # "32" is not "32 kg", nor an iPhone 15 the iPhone 12 of before.
        return claim.key == other.key or (same_value(claim.key, other.key) and not claim.change)
    return claim.key == other.key or same_value(claim.key, other.key)


def _predates(said: Said, rival: Thread) -> bool:
    """Whether a change is dated before the rival was last said to hold: "I moved to Paris in 2010"."""
    return (
        bool(said.claim.since)
        and rival.claim.holds
        and said.claim.since[:4] < rival.said[-1].day[:4]
        and said.claim.since[:4] < str(said.time.year - 1)
    )


def _contradicts(said: Said, thread: Thread) -> bool:
    new, old = said.claim, thread.claim
    if said.turn == thread.said[-1].turn and not (new.change and new.key and not old.change):
        return False
    if new.holds != old.holds:
        denial, affirmed = (old, new) if new.holds else (new, old)
        comparable = new.relation == old.relation or new.change or (not new.holds and new.relation == "likes")
        return comparable and _denies(denial, affirmed)
    if not new.holds or new.relation != old.relation or (new.also and not (new.relation == "lives in" and new.change)):
        return False
    if new.relation == "has partner" and _commitment(new) > _commitment(old) > 0:
        return True
    values = relation_of(new.relation).values
    # People have several friends and cousins, so it takes a change to show that the same one is meant.
    if values is CHANGING or (new.role and not new.role.endswith(("mother", "father", "wife", "husband", "parent"))):
        return values in (ONE, CHANGING) and new.change
    if values is not ONE or (old.also and not old.passing and new.relation == "works at"):
        return False
    if new.relation == "lives in":
        return _is_elsewhere(new, old)
    is_vaguer = new.relation == "works at" and new.object[:1].islower() != old.object[:1].islower()
    return new.change or not is_vaguer


def _denies(denial: Claim, affirmed: Claim) -> bool:
    """Hating black coffee leaves a love of coffee alone; hating coffee ends a love of black coffee."""
    if not denial.key:
        return denial.relation == affirmed.relation
    is_taste = "likes" in (denial.relation, relation_of(denial.relation).family)
    groups = [found["food"].group for _, _, found in lexicon.scan(split_words(affirmed.object)) if "food" in found]
    if "shellfish" in groups or "fish" in groups:
        groups.append("seafood")
    return covers((*affirmed.key, *groups), denial.key) if is_taste else same_value(denial.key, affirmed.key)


def _commitment(claim: Claim) -> int:
    """The stage of the relationship that a claim names, from 1, or 0 if it names none."""
    if claim.relation != "has partner":
        return 0
    return max((stage for stage, terms in enumerate(_STAGES, 1) if not terms.isdisjoint(claim.key)), default=0)


def _is_elsewhere(new: Claim, old: Claim) -> bool:
    """Whether two homes exclude each other. A town does not exclude its country, nor a district its town."""
    one, other = (lexicon.lookup(claim.object.lower()) for claim in (new, old))
    here, there = (found.get("place") or found.get("region") for found in (one, other))
    if here is None or there is None:
        known = here or there
        return known is None or (new.change and (known.kind == "place" or known is here))
    if here.name == there.group or there.name == here.group:
        return False
    if here.kind == there.kind:
        return True
    town, region = (here, there) if here.kind == "place" else (there, here)
    may_hold_it = not town.group or (town.group == region.group or not lexicon.has_towns(region.name))
    return not may_hold_it or (new.change and region is here)
