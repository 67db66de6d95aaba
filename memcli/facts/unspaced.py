"""What the Chinese and the Korean readers share: a table of patterns, each tried on each clause."""

import re
from dataclasses import dataclass
from functools import cached_property

from memcli.facts import lexicon
from memcli.facts.relations import Claim, key_of

QUESTION_LENGTH = 60  # How much of the end of the turn before can be its question, in characters.


@dataclass(frozen=True)
class Rule:
    """`pattern` captures the object as its first group; `<kind>` in it stands for any listed word of that kind.

    `wording` is the fact's predicate, with `{}` for the object. `flags` names the claim's fields that are set, and
    `denies` and `all` (every value) for a denial.
    """

    pattern: str
    relation: str
    wording: str
    flags: str = ""


def expand(pattern: str) -> str:
    """A pattern with its `<kind>`s written out."""

    def choices(kinds: re.Match[str]) -> str:
        listed = [said for kind in kinds[1].split("|") for said in lexicon.unspaced(kind)]
        return f"(?:{'|'.join(sorted(listed, key=len, reverse=True))})"

    return re.sub(r"<([a-z|]+)>", choices, pattern)


@dataclass(frozen=True)
class Setting:
    """Whom a clause is about, how its sentence opens, and how it was put."""

    subject: str
    opening: str
    role: str = ""
    change: bool = False
    also: bool = False
    past: bool = False


@dataclass(frozen=True)
class Patterns:
    """One language's rules. Each of `answers` is a question's pattern and the rule for a bare answer to it.

    `separators` is a pattern for what stands between the items of a list.
    """

    rules: tuple[Rule, ...]
    answers: tuple[tuple[str, Rule], ...]
    separators: str

    @cached_property
    def _compiled(self) -> list[tuple[re.Pattern[str], Rule]]:
        return [(re.compile(expand(rule.pattern)), rule) for rule in self.rules]

    def stated(self, clause: str, setting: Setting) -> list[Claim]:
        """The claims of each rule that fits a clause. Of two rules that find the same value, the first counts."""
        claims: list[Claim] = []
        for pattern, rule in self._compiled:
            if not (found := pattern.search(clause)):
                continue
            for value in filter(None, map(str.strip, re.split(self.separators, found[1]))):
                if "quiet" in rule.flags or not any(value in each.object or each.object in value for each in claims):
                    claims.append(claim(rule, value, setting, clause, also=not found[1].startswith(value)))
        return claims

    def answered(self, question: str, opening: str, setting: Setting) -> list[Claim]:
        """What the opening words of a turn claim as the answer to a question."""
        return [
            claim(rule, found[1], setting, opening)
            for asked, rule in self.answers
            if re.search(asked, question) and (found := re.search(expand(rule.pattern), opening))
        ]


def claim(rule: Rule, value: str, setting: Setting, clause: str, *, also: bool = False) -> Claim:
    """A rule's claim of one value."""
    flags = rule.flags.split()
    return Claim(
        subject=setting.subject, role=setting.role, relation=rule.relation, object=value,
        text=rule.wording and setting.opening + rule.wording.format(value), key=() if "all" in flags else _key(value),
        holds="denies" not in flags, quiet="quiet" in flags, passing="passing" in flags, past=setting.past,
        change=setting.change or "change" in flags, also=setting.also or also, wording=clause,
    )  # fmt: skip


def _key(value: str) -> tuple[str, ...]:
    """A listed word stands for the whole phrase, so that "爬山" and "登山" are one hobby."""
    named = re.fullmatch(r"(.+?)(?:，?它?(?:名字)?叫| 이름은 | )(\w+)", value)
    if named and (lexicon.within(named[1], "pet") or lexicon.within(named[1], "kin")):
        return (*_key(named[1]), named[2])
    for kind in ("pet", "activity", "instrument", "language", "substance"):
        if entry := lexicon.within(value, kind):
            if kind == "pet" and entry.group:
                is_breed = entry.name not in (entry.group, "狗", "猫", "강아지", "고양이")
                return (entry.group, entry.name) if is_breed else (entry.group,)
            return (entry.name,)
    return key_of(value)
