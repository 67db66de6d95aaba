"""Tokens, closed word classes and verb forms."""

import re
from functools import cache

from memcli.facts.lexicon import FOLDER, lookup
from memcli.text.word_lists import parse_word_set, read_word_lists

BE = parse_word_set("am is are was were be been being")
HAVE = parse_word_set("have has had")
DO = parse_word_set("do does did")
MODALS = parse_word_set("will would could might should may must shall can gonna wanna ought")
AUXILIARIES = BE | HAVE | DO | MODALS
ARTICLES = parse_word_set("a an the")
DETERMINERS = ARTICLES | parse_word_set("my our some this that these those your his her their its any another")
PRONOUNS = parse_word_set("i we you he she it they me us him them myself ourselves mine yours there here")
PREPOSITIONS = parse_word_set(
    "in on at to for from with by about as into near over under after before during since until through around "
    "without like than across between per via off out up down back away outside inside towards along behind"
)
QUESTION_WORDS = parse_word_set("what where when why how who which whether whats")
SUBORDINATORS = parse_word_set(
    "but so because cuz bc coz though although while whereas if unless which who where when whenever then"
)
ADVERBS = parse_word_set(
    "just really also still now finally actually already currently recently always usually often sometimes even only "
    "absolutely totally officially basically literally honestly definitely mostly mainly kinda sorta quite very super "
    "both all ever once too again pretty rather normally generally typically seriously completely fully truly simply "
    "originally apparently technically personally severely deathly mildly highly slightly happily newly properly "
    "regularly lately genuinely strictly successfully eventually permanently primarily especially particularly "
    "hard sadly unfortunately luckily obviously extremely badly occasionally somehow def fucking freaking bloody"
)
FILLERS = parse_word_set(
    "remember dude mate bruh hehe xd smh idk lolol cheers ty thx atm rn lol lmao haha hahaha tbh btw fyi fwiw "
    "imo ngl pls plz please ok okay oh well yeah yes yep yup nope anyway anyways "
    "ugh omg hey hi hello thanks though tho um uh hmm sorry nah wow yay so plus update news anymore instead either"
)
TIME_WORDS = parse_word_set(
    "today yesterday tomorrow tonight last next every each daily weekly nowadays ago earlier later soon twice most "
    "overnight nightly someday forever year-round full-time part-time monday tuesday wednesday thursday friday "
    "saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays weekends right together alone yet"
)
MONTHS = parse_word_set("january february march april june july august september october november december")
NUMBERS = parse_word_set("one two three four five six seven eight nine ten twelve")

_TOKEN = r"\"[^\"]+\"|[$£€]?\d+(?:[.,:/]\d+)+\w*|(?:St|Dr|Mr|Mrs|Ms|Mt)\.|[$£€]?\w+(?:['&+#@./-]\w+)*[+#%]*|[^\w\s]"
_SHORT_FORMS = {
    "i": "I", "im": "I am", "ive": "I have", "can't": "can not", "cannot": "can not", "won't": "will not",
    "ain't": "am not", "weve": "we have", "shes": "she is", "hes": "he is", "gotta": "must", "fav": "favourite",
    "fave": "favourite", "w": "with", "yr": "year", "yrs": "years", "u": "you", "ur": "your",
}  # fmt: skip
_ENDINGS = {"m": "am", "ve": "have", "re": "are", "ll": "will", "d": "would"}
_AFTER_IS = (
    ARTICLES | ADVERBS | parse_word_set("my our in at from on not called named allergic where into been got gone")
)
_NO_POSSESSIVE = parse_word_set("he she it that there here what who name home")


def tokens(sentence: str) -> list[str]:
    """Words and punctuation, with contractions spelt out. A quoted title is one token."""
    said = re.findall(_TOKEN, sentence.replace("part time", "part-time").replace("full time", "full-time"))
    found: list[str] = []
    for place, token in enumerate(said):
        lower = token.lower()
        if token == "'" and _ends_a_possessive(sentence, found):
            found[-1] += token
            continue
        if "'" not in token and lower not in _SHORT_FORMS:
            found.append(token)
            continue
        stem, _, ending = token.rpartition("'")
        if lower in _SHORT_FORMS:
            found += _SHORT_FORMS[lower].split()
        elif not stem or token[0] == '"':
            found.append(token)
        elif lower.endswith("n't"):
            found += f"{lower[:-3]} not".split()
        elif ending.lower() in _ENDINGS:
            found += ["I" if stem == "i" else stem, _ENDINGS[ending.lower()]]
        elif verb := _short_s(stem.lower(), word_at(said, place + 1).lower()):
            found += [stem, verb]
        else:
            found.append(token)
    return found


def _ends_a_possessive(sentence: str, before: list[str]) -> bool:
    """Whether an apostrophe after these tokens is that of "kids' books", and closes no quotation."""
    return bool(before) and before[-1].endswith("s") and not re.search(r"(?<!\w)'", sentence)


def _short_s(owner: str, following: str) -> str:
    """What the "'s" after a word stands for; nothing if it is a possessive."""
    if following in ("been", "got") or (
        following.endswith("ed") and following in verb_forms() and following != "called"
    ):
        return "has"
    if following.endswith("ing") and following in verb_forms() and not lookup(following):
        return "is"
    return "is" if owner in _NO_POSSESSIVE or (following in _AFTER_IS and owner not in ("master", "bachelor")) else ""


def is_word(token: str) -> bool:
    return token[0].isalnum() or len(token) > 1


def is_name(token: str) -> bool:
    """Whether it is written as a name: with a capital, or in quotes."""
    return (
        token != "I" and (token[0] == '"' or not token.islower()) and token[0] not in "0123456789$" and is_word(token)
    )


@cache
def verb_forms() -> dict[str, tuple[str, str]]:
    """For each form of each listed verb, its plain form and which form it is: `plain`, `s`, `ing` or `past`."""
    lists = read_word_lists(FOLDER / "verbs.txt")
    forms = {}
    for verb, *pasts in map(str.split, lists["regular"] + lists["irregular"]):
        stem = verb.removesuffix("e")
        for past in (stem + "ed", verb + verb[-1] + "ed", verb[:-1] + "ied", *pasts):
            forms[past] = (verb, "past")
        for ing in (stem + "ing", verb + "ing", verb + verb[-1] + "ing"):
            forms[ing] = (verb, "ing")
        forms[third_person(verb)] = (verb, "s")
        # "Quit" and "hurt" are far more often news than habits.
        forms[verb] = (verb, "past" if verb in pasts[:1] and verb != "read" else "plain")
    return forms | {"founded": ("found", "past"), "am": ("be", "plain"), "are": ("be", "plain"), "were": ("be", "past")}


def form_of(word: str) -> str:
    """Which form of a listed verb a lower-case word is, or "" if it is none."""
    return verb_forms().get(word, ("", ""))[1]


def guessed_form(word: str) -> str:
    """As `form_of`, for a word that stands where a verb would, listed or not."""
    return form_of(word) or ("past" if word.endswith("ed") else "plain")


def word_at(lower: list[str], place: int) -> str:
    """The token at a place, or "" beyond either end."""
    return lower[place] if 0 <= place < len(lower) else ""


def third_person(verb: str) -> str:
    """The form that goes with "she"."""
    if special := {"am": "is", "are": "is", "be": "is", "were": "was", "have": "has"}.get(verb):
        return special
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


_THEIRS = {"my": "their", "our": "their", "me": "them", "us": "them", "myself": "themselves", "mine": "theirs"}


def retell(said: list[str]) -> str:
    """Tokens as text, with the speaker in the third person."""
    text = " ".join(_THEIRS.get(token.lower(), token) for token in said)
    return re.sub(r" (?=[,.!?)])|(?<=\() ", "", text).replace("can not", "cannot")
