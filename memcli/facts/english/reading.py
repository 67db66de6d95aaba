"""All that one English turn claims."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.english import answers, copula, events, fragments, hints, mentions, possessions, verbs
from memcli.facts.english.clauses import Clause, Person, Reader
from memcli.facts.english.grammar import FILLERS, tokens
from memcli.facts.english.respelling import respelt
from memcli.facts.english.rewording import reworded
from memcli.facts.english.scope import stated_places
from memcli.facts.relations import Claim, key_of, same_value
from memcli.text.sentences import split_sentences
from memcli.text.words import split_words

# Of other people, only what is plainly about their lives is kept.
_ABOUT_OTHERS = (
    "lives in", "works as", "works at", "works in", "studies", "studies at", "is aged", "has condition", "takes",
    "is allergic to", "has diet", "likes", "has hobby", "plays", "speaks", "has partner", "has pet", "runs",
)  # fmt: skip
_ABOUT_PETS = ("is aged", "has condition", "takes", "is allergic to")
_LOOSE = ("did", "is busy with", "has routine")
# Anyone may say "being a parent is hard". It can only bear out what is known.
_MAXIM = r"(?!.*\b(?:i|me|my|we|our)\b)being [^,]+ is .*"
_LONGEST_SENTENCE = 90


def read(speaker: str, text: str, *, question: str = "", listener: str = "") -> list[Claim]:
    """`question` is the turn before, if someone else said it. `listener` is the other person, if there is just one."""
    reader = Reader(speaker, text)
    claims: list[Claim] = []
    for sentence in split_sentences(text):
        said = respelt(tokens(reworded(sentence)), careless=reader.careless)
        stated = list(stated_places([token.lower() for token in said])) if len(said) <= _LONGEST_SENTENCE else []
        if not stated:
            continue
        clauses = (*reader.clauses(said, stated), *fragments.clauses(reader, said, stated))
        found = [claim for clause in clauses for claim in _of_clause(_without_it(clause), listener)]
        found += possessions.read(reader.me, said, stated, reader.careless)
        taken = " ".join(f"{claim.object} {claim.text}" for claim in found if claim.relation not in _LOOSE).lower()
        if any(claim.relation == "is allergic to" for claim in found):  # "Skip the milk, I'm lactose intolerant."
            taken += sentence.lower()
        found += mentions.read(reader.me, said, stated, taken)
        if re.fullmatch(_MAXIM, " ".join(said).lower()):
            found = [claim.as_confirmation() for claim in found]
        claims += _with_causes(found, sentence)
    claims += list(hints.read(reader.me, text, claims))
    claims += answers.read(reader.me, question, text, reader.careless)
    return [_with_names(claim, text) for claim in _distinct(claims)]


def _without_it(clause: Clause) -> Clause:
    """In "I gave it up", "I loathe them" and "I've lived there for years", put in the one thing that the turn named."""
    pronoun = re.match(r"(?:all of )?(it|them|the stuff|there|here) ", clause.tail)
    if pronoun is None:
        return clause
    if pronoun[1] in ("there", "here"):
        kinds = {"place", "region"} if clause.verb == "live" else set()
    elif clause.verb in ("quit", "give", "sell") or (clause.is_change and clause.verb in ("love", "play", "eat")):
        kinds = {"activity", "instrument", "substance", "food", "vehicle"}
    else:
        kinds = {"food", "substance"} if clause.verb in ("hate", "loathe", "detest", "despise", "stand") else set()
    said = split_words(clause.turn) if kinds else []
    said = said[: max((place for place, word in enumerate(said) if word == pronoun[1].split()[-1]), default=0)]
    named = {tuple(said[start:end]) for start, end, found in lexicon.scan(said) if found.keys() & kinds} - {("food",)}
    if len(named) != 1:
        return clause
    rest = clause.rest[pronoun[0].count(" ") :]
    if "place" in kinds:
        return replace(clause, rest=["in", *named.pop(), *rest])
    return replace(clause, rest=["up", *named.pop(), *rest[1:]] if rest[:1] == ["up"] else [*named.pop(), *rest])


def _of_clause(clause: Clause, listener: str) -> Iterator[Claim]:
    is_shared = re.search(r"\bboth\b", " ".join(clause.group)) or clause.person.mention.lower().endswith("you")
    if listener and clause.person.kind == "we" and is_shared:
        clause = replace(clause, person=Person(" and ".join(sorted([clause.person.subject, listener])), "both"))
    if clause.elided and re.search(r"apparently|supposedly|i hear", clause.sentence):  # News of someone else.
        return
    if clause.verb in ("be", "feel"):
        claims = copula.read(clause) or events.read(clause)
    elif clause.person.kind == "named":
        claims = events.read(clause)
    else:
        claims = verbs.read(clause)
        if all(claim.relation == "did" or claim.quiet for claim in claims):
            claims = events.read(clause) or claims
    for claim in claims:
        if (
            clause.person.kind not in ("kin", "pet")
            or claim.subject != clause.person.subject
            or claim.object == "died"
            or claim.relation in (_ABOUT_OTHERS if clause.person.kind == "kin" else _ABOUT_PETS)
        ):
            yield claim


def _with_names(claim: Claim, text: str) -> Claim:
    """Add the names that come after a pet or a child: "two cats, Miso and Tofu", "a kitten. Her name is Olive"."""
    is_a_being = claim.relation in ("has pet", "has relative", "has partner")
    if not (is_a_being and claim.holds and claim.object.islower()):
        return claim
    name = r"(?!(?:I|We|My|He|She|They|It|The|So|And|But)\b)[A-Z][a-z]+"
    told = (
        r"[^.!?]{0,40}[,.!]+ *(?i:(?:(?:his|her|their) names?(?: is|'s| are)|(?:he's|she's|they're) (?:called|named)"
        r"|(?:we |i )?(?:named|called) (?:him|her|them)|meet|an? (?:\w+ ){1,3}(?:called|named)) )"
    )
    found = re.search(
        rf"{re.escape(claim.object)}(?:(?: ?[,:(-] ?)(?={name}(?:[,.!)]|$| and [A-Z]))|{told})({name}(?:(?:, "
        rf"| and ){name})*)",
        text,
    )
    if found is None or found[1].lower() in FILLERS:
        return claim
    value = f"{claim.object} called {found[1]}"
    return replace(claim, object=value, key=key_of(value), text=claim.text.replace(claim.object, value, 1))


def _with_causes(claims: list[Claim], sentence: str) -> list[Claim]:
    """Tie a claim to the one that its sentence gives as the reason: "I quit running because of my asthma"."""
    if len(claims) < 2:
        return claims
    link = re.search(r"(?i)\b(?:because|due to|thanks to|(?P<so>so|which is why|that's why))\b", sentence)
    if link is None:
        return claims
    before, after = sentence[: link.start()].lower(), sentence[link.end() :].lower()
    cause, effect = (before, after) if link["so"] else (after, before)
    reason = next((each for each in claims if each.text and each.object.lower()[:4] in cause), None)
    return [
        replace(claim, because=f"{reason.unit} {reason.slot}")
        if reason and claim is not reason and claim.object.lower()[:4] in effect
        else claim
        for claim in claims
    ]


def _distinct(claims: list[Claim]) -> list[Claim]:
    """One claim for each value: the first, unless a later one says more of the same thing."""
    kept: list[Claim] = []
    for claim in claims:
        twin = next((place for place, other in enumerate(kept) if _are_twins(claim, other)), None)
        if twin is None or (kept[twin].past and not claim.past) or (kept[twin].holds and not claim.holds):
            kept.append(claim)
        elif _says_more(claim, kept[twin]):
            kept[twin] = replace(claim, change=kept[twin].change, also=kept[twin].also)
    return kept


def _are_twins(one: Claim, other: Claim) -> bool:
    same_key = one.key == other.key or same_value(one.key, other.key)
    return same_key and (one.subject, one.relation) == (other.subject, other.relation)


def _says_more(claim: Claim, twin: Claim) -> bool:
    if claim.holds != twin.holds:
        return False
    return twin.quiet if claim.quiet != twin.quiet else len(claim.key) > len(twin.key)
