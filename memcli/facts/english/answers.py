"""Bare answers: "Porto these days" says where someone lives only after "Where are you based?"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from memcli.facts import lexicon
from memcli.facts.english import objects as kinds
from memcli.facts.english.clauses import Clause, Person
from memcli.facts.english.grammar import ADVERBS, FILLERS, form_of, is_word, tokens
from memcli.facts.english.objects import ObjectReader, anything, named, place
from memcli.facts.english.phrases import Phrase, noun_phrases
from memcli.facts.english.possessions import FLEETING
from memcli.facts.english.respelling import respelt
from memcli.facts.english.stating import plain
from memcli.facts.relations import Claim, shown
from memcli.text import prose
from memcli.text.sentences import split_sentences
from memcli.text.word_lists import parse_word_set

_QUESTIONS: tuple[tuple[str, tuple[ObjectReader, ...]], ...] = (
    (
        r"where (?:are|were) you (?:originally )?(?:from|born)|where did you grow up|your home ?town",
        (place("comes from"),),
    ),
    (
        r"where(?:abouts)? (?:do|are) you (?:\w+ )?(?:live|living|based|located)|where(?:'s| is) home"
        r"|whereabouts are you|where are you (?:writing|calling|messaging) from|call home"
        r"|wh(?:at|ich) (?:city|town|area|country|part of \w+(?: \w+)?) (?:do you live|are you (?:in|based"
        r"|living))|your location",
        (place("lives in"),),
    ),
    (
        r"what do you do(?: for (?:work|a living))?\W*$|for a living|do for work|your (?:job|occupation"
        r"|profession|role|day job)"
        r"|(?:line|kind|sort|type) of work|what field",
        (kinds.job, kinds.of_kind("works in", "field"), kinds.employer_after_at),
    ),
    (r"where do you work|who do you work for|wh(?:at|ich) company|your employer", (kinds.employer,)),
    (r"what (?:do|are) you (?:study|studying|majoring)|your major|what(?:'s| is) your degree", (anything("studies"),)),
    (r"your name|(?:should|can|do|may) i call you", (named("is called"),)),
    (
        r"allerg",
        (kinds.allergy, kinds.diet, kinds.of_kind("is allergic to", "food", "medicine", "pet"), kinds.allergen),
    ),
    (
        r"dietary|diet\b|(?:don't|do not|can't) eat",
        (kinds.diet, kinds.allergy, kinds.condition, kinds.of_kind("eats", "food")),
    ),
    (r"(?:health|medical) (?:condition|issue|problem)|conditions", (kinds.condition,)),
    (r"medications?|\bmeds\b", (kinds.medicine,)),
    (r"\bpets?\b|breed|(?:kind|type|sort) of (?:dog|cat)", (kinds.pet,)),
    (r"(?:have|got) (?:any )?(?:kids|children|siblings)", (kinds.relative,)),
    (r"(?:what|which|other) languages? (?:do|can) you", (kinds.language,)),
    (r"language are you (?:learning|studying)", (kinds.language_studied,)),
    (
        r"hobb(?:y|ies)|for fun|(?:free|spare) time|instrument|do you play|what sports?|do to (?:relax|unwind)"
        r"|(?:like|enjoy|love) (?:doing|to do)\b(?! (?:next|today|first|now))|outside (?:of )?work",
        (kinds.pastime,),
    ),
    (
        r"what do you drive|(?:what|which) (?:\w+ of )?(?:car|vehicle|phone|laptop|computer)|make and model",
        (kinds.vehicle, kinds.device),
    ),
)
_MAY_ASK = r"\b(?:you|your|any|anything|wh(?:at|ich|ere)\w*)\b[^.!?]*\?"
_CHILDREN = r"(?i:(?:yes|yeah|yep|just)?,? ?(one|two|three|four))(?:[,:!.] ([A-Z]\w+(?: and [A-Z]\w+)?)?|[.!]?$)"
_NOT_ABOUT_THEM = (
    r"\b(?:would|if(?! you don't mind| i may| i can)|could you see|ideal|dream|character)\b"
    r"|\byour (?:\w+ )?(?:sister|brother|friend|mother|mom|mum|dad|father|partner|wife|husband|son|daughter|guests?)\b"
    r"|(?<!dog is )(?<!cat is )(?<!breed is )\b(?:he|she|they)\b"
)
_PREAMBLE = (
    r"(?i)^(?:\w+,? )?(?:nothing (?:fancy|special|exciting|major|much)|good question|boring answer|promise not to laugh"
    r"|(?:don'?t|do not) (?:laugh|judge)|no \w+(?=, (?:coeliac|celiac|vegan|vegetarian)))(?:[,.!:]+| but) (?=\w)"
)
_OPENERS = (
    ADVERBS
    | FILLERS
    | parse_word_set("i am in near at for from it is that would be probably ha ah no outside of up down")
)
_EVASIONS = parse_word_set(
    "none nothing nowhere not no why rather idk dunno guess secret whatever somewhere anywhere good sure"
)


def read(me: Person, question: str, answer: str, careless: bool) -> Iterator[Claim]:
    """What the opening words of `answer` claim, if the turn before it asked about the speaker."""
    asked = _question_to_speaker(question[-400:])
    if not asked or not answer:
        return
    said = respelt(tokens(split_sentences(re.sub(_PREAMBLE, "", answer))[0]), careless=careless)
    yield from _confirmed(me, asked, said[0].lower() if said else "")
    start = next((n for n, word in enumerate(said) if is_word(word) and word.lower() not in _OPENERS), len(said))
    if start == len(said) or said[start].lower() in _EVASIONS or (said[-1] == "?" and "," not in said):
        return
    if said[start - 1 : start] == ["I"]:
        return  # "I play the oboe" is no bare answer, and is read as a clause.
    naming = next((n for n, word in enumerate(said[:6]) if word in ("called", "named") and "pet" not in asked), -1)
    start = max(start, naming + 1)
    clause = Clause(me, "be", "present", [], said, careless=careless, sentence=" ".join(said).lower())
    if "how old are you" in asked and re.fullmatch(r"[1-9]\d", said[start]):
        yield plain(me, "is aged", said[start])
    if re.search(r"(?:have|got) (?:any )?(?:kids|children)", asked) and (children := re.match(_CHILDREN, answer)):
        count, names = children[1].lower(), f" called {children[2]}" if children[2] else ""
        yield plain(me, "has relative", f"{count} {'child' if count == 'one' else 'children'}{names}")
    yield from _listed(clause, start, _readers_for(asked))


def _readers_for(asked: str) -> list[ObjectReader]:
    readers = [reader for pattern, each in _QUESTIONS if re.search(pattern, asked) for reader in each]
    favourite = re.search(r"your favou?rite ([a-z]+(?: (?:team|show|genre|game))?)\W*$", asked)
    if favourite and not re.search(FLEETING, favourite[1]):
        readers.append(anything(f"favourite {favourite[1]}"))
    if owned := re.search(r"your (\w+)(?:'s name| called)", asked):
        readers.append(partial(_namesake, owned[1]))
    return readers


def _listed(answer: Clause, start: int, readers: list[ObjectReader]) -> Iterator[Claim]:
    """A claim for each item of an answer, up to the first that does not fit the question."""
    me, is_change = answer.person, "now" in answer.sentence.split()
    for number, phrase in enumerate(noun_phrases(answer.rest, start)):
        reading = kinds.first_reading(readers, phrase, answer)
        if reading is None or form_of(phrase.said[0].lower()) == "past":
            return
        relation, value = reading
        if number and relation in ("lives in", "comes from"):  # "Austin, Texas" is one place.
            return
        holds = relation != "eats" or "diet" in phrase.kinds  # What is named is what they do not eat.
        claim = plain(me, relation, value, holds=holds, also=number > 0, change=is_change)
        yield claim if claim.text else replace(claim, text=f"{shown(me.subject)}'s {relation} is {phrase.full}")


def _question_to_speaker(text: str) -> str:
    """The last question in a text, in lower case, if it asks how things are for the person addressed."""
    text = prose.normalize_for_matching(text)
    if "?" not in text or not re.search(_MAY_ASK, text):
        return ""
    asked = next((each for each in reversed(split_sentences(text)) if prose.is_question(each)), "")
    return "" if re.search(_NOT_ABOUT_THEM, asked) else asked


def _namesake(noun: str, phrase: Phrase, _: Clause) -> kinds.Reading:
    """The name of a pet. Its kind is given in the lexicon's word, as the question's own words must not be kept."""
    entry = lexicon.lookup(noun).get("pet")
    return (
        ("has pet", f"{entry.group or 'pet'} called {phrase.text.title()}") if entry and len(phrase.said) < 3 else None
    )


def _confirmed(me: Person, asked: str, reply: str) -> Iterator[Claim]:
    """A "yes" to a question on a listed diet or condition. Only the lexicon's word is kept, never the question's."""
    found = re.search(r"(?:are you|do you have) (?:an? )?([a-z -]+)\?$", asked)
    known = lexicon.lookup(found[1]) if found and reply in ("yes", "yep", "yeah", "yup") else {}
    if "diet" in known:
        yield plain(me, "has diet", known["diet"].name)
    elif "condition" in known:
        yield plain(me, "has condition", known["condition"].name)
