"""Putting hasty typing into the spelling that the readers know: slips mended, and names given their capitals."""

from functools import cache

from memcli.facts import lexicon
from memcli.facts.english import grammar
from memcli.text.word_lists import read_word_lists
from memcli.text.words import STOP_WORDS

_CLOSED = (
    STOP_WORDS | grammar.AUXILIARIES | grammar.PREPOSITIONS | grammar.ADVERBS | grammar.FILLERS | grammar.TIME_WORDS
    | grammar.SUBORDINATORS | grammar.NUMBERS | grammar.PRONOUNS | grammar.DETERMINERS | {"never", "no", "not"}
)  # fmt: skip
_NAMELESS = ("baby", "family", "parent", "child", "kid", "pet", "fish", "chicken", "mouse", "python")
_SHORTEST_WITH_A_GAP = 7


def respelt(said: list[str], *, careless: bool) -> list[str]:
    """The same number of tokens. `careless` says that their writer uses no capitals."""
    slips = _slips()
    said = [slips.get(token, token) for token in said]
    for place, token in enumerate(said if careless or "name" in said else ()):
        if token == "name" and place and said[place - 1].endswith("s") and _is_being(said[place - 1][:-1]):
            said[place - 1] = said[place - 1][:-1] + "'s"
        elif careless and token in _words("company"):
            said[place] = token.upper() if len(token) < 4 else token.title()
        elif careless and said[max(0, place - 2) : place] == ["me", "and"] and _is_unknown(token):
            said[place] = token.title()
        elif careless and place > 1 and not {"my", "our"}.isdisjoint(said[max(0, place - 3) : place - 1]):
            said[place] = token.title() if _is_given_name(said, place) else token
    return said


def makes_compound(word: str) -> bool:
    """Whether the noun before this word only qualifies it: a "dog walker" is no dog."""
    return word in _words("compound")


def _is_unknown(word: str) -> bool:
    is_common = word in _CLOSED or word in grammar.verb_forms() or word in _words("past")
    is_common = is_common or word.endswith(("ed", "ing"))
    return word.isalpha() and not is_common and not lexicon.lookup(word).keys() - {"food", "place"}


def _is_being(word: str) -> bool:
    """Whether it is the singular word for a relative or a pet."""
    found = lexicon.lookup(word)
    return bool(found.keys() & {"kin", "pet"}) and not word.endswith("s") and word not in _NAMELESS


def _is_given_name(said: list[str], place: int) -> bool:
    """An unknown word between a relative and their verb is a name: "my son theo just started school"."""
    word = said[place]
    if not _is_being(said[place - 1]) or not _is_unknown(word) or makes_compound(word):
        return False
    verb = next((each for each in said[place + 1 :] if each not in grammar.ADVERBS), "")
    if verb in grammar.AUXILIARIES or grammar.form_of(verb) in ("s", "past"):
        return not word.endswith("s") or word.endswith(("us", "as", "is", "os"))  # Not "my dog eats treats".
    return not word.endswith("s") and verb not in _CLOSED and verb.endswith(("s", "ed"))


@cache
def _words(heading: str) -> frozenset[str]:
    return frozenset(read_word_lists(lexicon.FOLDER / "spelling.txt")[heading])


@cache
def _slips() -> dict[str, str]:
    """Each cue word with two letters swapped or, if it is long, with one left out."""
    slips = {}
    for word in sorted(_words("cue")):
        for place in range(1, len(word) - 1):
            slips[word[:place] + word[place + 1] + word[place] + word[place + 2 :]] = word
            if len(word) >= _SHORTEST_WITH_A_GAP:
                slips[word[:place] + word[place + 1 :]] = word
    listed = dict(each.split("=") for each in sorted(_words("slip")))
    return {slip: word for slip, word in slips.items() if slip not in _words("real")} | listed
