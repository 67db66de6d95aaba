"""What kind of thing a word names: a job, a pet, an illness, a town. The lists are model-labelled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from memcli.text.word_lists import read_word_lists
from memcli.text.words import has_cjk

FOLDER = Path(__file__).parent
_LONGEST = 3
# Endings that mark a kind by themselves, so that the lists need not hold every "-ologist".
_ENDINGS = {
    "job": r"ologist|iatrist|ographer|ician|smith|keeper|maker|therapist",
    "condition": r"itis|emia|algia|opathy|plegia|phobia",
    "medicine": r"cillin|mycin|statin|oxetine|azepam|prazole|sartan|olol|pril|mab|lukast|triptan|dipine|cycline"
    r"|floxacin|gliptin|pramine|tidine|isone|tinib",
}


@dataclass(frozen=True, slots=True)
class Entry:
    """`name` is the usual word for the thing, and `group` what it belongs to: a beagle to "dog", Lyon to "france"."""

    kind: str
    name: str
    group: str = ""


@cache
def _entries() -> dict[str, dict[str, Entry]]:
    entries: dict[str, dict[str, Entry]] = {}
    for file in ("people", "health", "things", "places"):
        for heading, phrases in read_word_lists(FOLDER / f"{file}.txt").items():
            kind, _, group = heading.partition(" ")
            for phrase in phrases:
                said, _, name = phrase.partition("=")
                entries.setdefault(said, {})[kind] = Entry(kind, name or said, group)
    return entries


@lru_cache(maxsize=50_000)
def lookup(phrase: str) -> dict[str, Entry]:
    """By kind, all that a lower-case word or phrase can name, in the singular or the plural."""
    entries = _entries()
    if found := entries.get(phrase) or (phrase.endswith("s") and (entries.get(phrase[:-1]) or _plural(phrase))):
        return found
    if len(phrase) > 7 and " " not in phrase:
        return {kind: Entry(kind, phrase) for kind, endings in _ENDINGS.items() if re.search(f"(?:{endings})$", phrase)}
    return {}


def _plural(phrase: str) -> dict[str, Entry] | None:
    singular = phrase[:-3] + "y" if phrase.endswith("ies") else phrase.removesuffix("es")
    return _entries().get(singular)


def scan(words: Sequence[str]) -> Iterator[tuple[int, int, dict[str, Entry]]]:
    """Start, end and meanings of each listed phrase among lower-case words, taking the longest at each place."""
    reached, openers = 0, _openers()
    for start, word in enumerate(words):
        if start < reached or not (word in openers or lookup(word)):
            continue
        for end in range(min(len(words), start + (_LONGEST if word in openers else 1)), start, -1):
            if found := lookup(" ".join(words[start:end])):
                reached = end
                yield start, end, found
                break


@cache
def _openers() -> frozenset[str]:
    return frozenset(phrase.split()[0] for phrase in _entries() if " " in phrase)


@cache
def unspaced(kind: str) -> dict[str, Entry]:
    """The Chinese and Korean words of a kind, longest first."""
    found = {said: kinds[kind] for said, kinds in _entries().items() if kind in kinds and has_cjk(said)}
    return dict(sorted(found.items(), key=lambda item: -len(item[0])))


def within(text: str, kind: str) -> Entry | None:
    """The longest Chinese or Korean word of a kind that the text holds."""
    return next((entry for said, entry in unspaced(kind).items() if said in text), None)


@cache
def has_towns(region: str) -> bool:
    """Whether any town is listed under a region, as it is under a country and not under a province."""
    return any("place" in kinds and kinds["place"].group == region for kinds in _entries().values())
