"""Claims that are spread over a turn, with no one clause to hold them: "new car day! It's a Kona"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.english.clauses import Person
from memcli.facts.english.grammar import TIME_WORDS
from memcli.facts.english.scope import stated_words
from memcli.facts.english.stating import ending, plain
from memcli.facts.relations import Claim, shown
from memcli.text.word_lists import parse_word_set
from memcli.text.words import split_words

_CUES = (
    r"call me|name's|divorce|called off|dumped|broke up|allerg|epipen|anaphyla|new (?:car|phone|laptop|ride)"
    r"|had to (?:put|have)|baby|heal|gone|cleared"
    r"|better|good as new|mended|fear of|makes? m|gives me|brings me out"
)
_MENDED = (
    r"(?:^|[.,!] |\b(?:the|my|and) )(\w+)(?:'s| is| has| feels)? (?:(?:all|fully|finally|completely|totally|now) )*"
    r"(?:healed|gone|cleared up|mended|good as new|all better)\b"
)
_SOMEONE_ELSE = parse_word_set("he she his her their your you guest guests people someone")
_REACTION = (
    r"(?i)allergic(?! to)|my allergy|epipen|anaphyla|makes? my (?:face|throat|lips|tongue) (?:swell|close|itch)"
    r"|gives me hives|brings me out in"
)
_FAMILY_NEWS = r"(?i)divorce|called off|baby (?:\w+ )?(?:arrived|was born|is here)"
_SHORT_TURN = 300


def read(me: Person, text: str, known: list[Claim]) -> Iterator[Claim]:
    """`known` are the claims that the turn has already given."""
    if len(text) > _SHORT_TURN or not re.search(_CUES, text.lower()):
        return
    name = re.search(r"(?:^|[.,!] |\bcan |\bjust )(?i:call me|(?:the )?name's) ([A-Z][a-z]+)\b(?! \w+ \w)", text)
    if name and name[1].lower() not in TIME_WORDS:
        yield plain(me, "is called", name[1])
    stated = " ".join(stated_words(text)).replace(" ,", ",").replace(" .", ".").replace(" !", "!")
    said = split_words(stated)
    found = [(" ".join(said[start:end]), kinds) for start, end, kinds in lexicon.scan(said)]
    named = {kind for _, kinds in found for kind in kinds}
    if "kin" in named and not re.search(_FAMILY_NEWS, stated):
        return
    yield from _endings(me, stated)
    relations, is_mine = {claim.relation for claim in known}, _SOMEONE_ELSE.isdisjoint(said)
    if is_mine and "is allergic to" not in relations and "pet" not in named and _tells_of_a_reaction(stated):
        allergens = {word for word, kinds in found if kinds.keys() & {"food", "medicine"}} - {"food"}
        if len(allergens) == 1:
            yield plain(me, "is allergic to", allergens.pop())
    if fear := re.search(r"(?i)\bmy fear of (\w+)(?=[,.!]|$| is| has)", stated):
        yield plain(me, "is", f"afraid of {fear[1]}")
    if is_mine and not relations & {"drives", "has phone", "has computer"} and {"no", "not"}.isdisjoint(said):
        yield from _purchase(me, stated)


def _tells_of_a_reaction(stated: str) -> bool:
    return "not allerg" not in stated and bool(
        re.search(_REACTION, stated) and re.search(r"(?i)\b(?:i|me|my)\b", stated)
    )


def _endings(me: Person, stated: str) -> Iterator[Claim]:
    name = shown(me.subject)
    if re.search(
        r"(?i)(?:^|[,.!] |\b(?:the|my|our) )divorce (?:\w+ ){0,2}(?:came through|went through|final\w*)", stated
    ):
        yield replace(ending(me, "has partner"), quiet=False, object="divorced", text=f"{name} is divorced")
    if off := re.search(r"(?i)\b(?:i|we) (?:have )?called off (?:the|our) (engagement|wedding)", stated):
        yield replace(ending(me, "has partner"), quiet=False, object=off[1], text=f"{name} called off their {off[1]}")
    if re.match(r"(?i)(?:\w+, )?(?:all|completely|totally) better\b", stated):
        yield replace(ending(me, "has condition", "acute"), object="illness", text=f"{name} has recovered")
    if dumped := re.search(r"\b(\w+) (?:dumped|broke up with) me\b", stated):
        yield replace(ending(me, "has partner"), quiet=False, object=dumped[1], text=f"{name} went through a break-up")
    if re.search(r"(?i)(?:^|[,.!] |\b(?:our|my) )baby (?:\w+ )?(?:arrived|was born|is here)\b", stated):
        yield ending(me, "has condition", "pregnant")
    if pet := re.search(r"(?i)\bhad to (?:put|have) (\w+) (?:put )?(?:down|to sleep)\b", stated):
        yield ending(me, "has pet", pet[1])
    for part in re.findall(_MENDED, stated.lower()):
        if part in ("cold", "cough", "fever") or lexicon.lookup(part).keys() & {"body", "condition"}:
            claim = ending(me, "has condition", "acute" if part in ("cold", "cough", "fever") else part)
            yield replace(claim, object=part, text=f"{name}'s {part} is better")


def _purchase(me: Person, stated: str) -> Iterator[Claim]:
    pattern = (
        r"(?i:(?<!a )\bnew (car|ride|phone|laptop)\b.{0,30}?(?:it is|is|,|:) an? )((?:\w[\w-]* ?){1,3}?)(?=[,.!]|$"
        r"| and| in| with)"
    )
    if found := re.search(pattern, stated):
        relation = {"phone": "has phone", "laptop": "has computer"}.get(found[1].lower(), "drives")
        if any(kinds.keys() & {"vehicle", "device"} for _, _, kinds in lexicon.scan(split_words(found[2]))):
            yield plain(me, relation, found[2].strip(), change=True)
