"""Ways of saying "I am" without saying it: "being a dentist", "as someone who lives in Phoenix", "single again"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memcli.facts.english import grammar
from memcli.facts.english.clauses import Clause, Reader, clause_end, predicate
from memcli.facts.english.scope import BREAKS, SKIPPED
from memcli.text.word_lists import parse_word_set

_OTHERS = parse_word_set("you your he she his her they their them must sounds seems would could called")
_TELLING = (
    r"(?:(?:single|engaged|married) (?:again|now)|(?:\w+ (?:days|weeks|months|years?) )?(?:sober|[\w]+[ -]free)\b"
    r"|off (?:the )?\w+(?: \w+)? (?:now|for|since|completely|,)|(?:big|huge|massive|lifelong) [\w ]+ fan (?:,|here|$)"
    r"|(?:lactose|gluten) intolerant)"
)


def clauses(reader: Reader, said: list[str], stated: list[int]) -> Iterator[Clause]:
    """The clauses of a sentence whose subject and verb are only implied."""
    lower = [token.lower() for token in said]
    sentence, opening = " ".join(lower), 0
    if not re.search(r"being|as (?:an?|some)|again|now|sober|free|off |fan|intolerant", sentence):
        return
    for place in stated:
        opening = place if place and lower[place - 1] in BREAKS else opening
        opens = SKIPPED.issuperset(lower[opening:place]) and lower[place] not in SKIPPED
        clause = None
        if lower[place] == "as" and lower[place + 1 : place + 3] in (["someone", "who"], ["somebody", "who"]):
            found = predicate(reader.me, said, lower, place + 3) if opens and _is_mine(lower, place) else None
            clause = found if found and found.tense != "past" else None
        elif _is_apposition(lower, place, opens):
            clause = _being(reader, said, lower, place + 1)
        elif (
            opens
            and "is" not in lower[:place]
            and _is_mine(lower, place)
            and re.match(_TELLING, " ".join(lower[place : place + 8]) + " ")
        ):
            clause = replace(_being(reader, said, lower, place), elided=True)
        if clause:
            yield reader.placed(clause, sentence)


def _is_mine(lower: list[str], place: int) -> bool:
    """Whether nobody else is named before the speaker is."""
    speaker = next((n for n in range(place, len(lower)) if lower[n] in ("i", "my", "me")), len(lower))
    return _OTHERS.isdisjoint(lower[max(0, place - 2) : speaker])


def _is_apposition(lower: list[str], place: int, opens: bool) -> bool:
    if lower[place] == "being":
        is_led_in = lower[place - 1] == "that" or lower[max(0, place - 2) : place] in (
            ["joys", "of"],
            ["thing", "about"],
        )
        return (opens or is_led_in) and _OTHERS.isdisjoint(lower[place:])
    if lower[place] != "as" or lower[place + 1 : place + 2] not in (["a"], ["an"]):
        return False
    is_tenure = lower[place - 1] in ("years", "decade", "decades") and "former" not in lower
    return (opens or is_tenure) and _is_mine(lower, place) and not {"i", "my"}.isdisjoint(lower)


def _being(reader: Reader, said: list[str], lower: list[str], start: int) -> Clause:
    end = clause_end(lower, start)
    end = next((n for n in range(start + 1, end) if lower[n] in grammar.AUXILIARIES | {"means", "makes", "my"}), end)
    return Clause(reader.me, "be", "present", ["am"], said[start:end], after=said[end:])
