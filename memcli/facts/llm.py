"""The language model's part: finding claims that the local method missed, and judging which facts belong together."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from memcli.facts.english.scope import stated_words
from memcli.facts.impressions import MOODS, TRAITS, impression
from memcli.facts.relations import MANY, RELATIONS, Claim, key_of, relation_of, shown
from memcli.facts.resolving import Thread
from memcli.models.llm import INTEGER_SCHEMA, STRING_SCHEMA, LanguageModel, build_array_schema, build_object_schema
from memcli.models.quoting import batch_memories, compute_support, format_quotes
from memcli.passes.base import PassContext
from memcli.store.rows import TurnRow
from memcli.text.cleaning import collapse_whitespace
from memcli.text.sentences import split_sentences
from memcli.text.words import extract_terms, has_cjk

_ADVICE = ("recommended", "promised")
_BATCH_TOKENS = 1000
_MOST_REVIEWED = 30
_SIMILAR = 0.5

_EXTRACT = f"""List the lasting facts that the speakers state about themselves, their family or what they share.
Leave out questions, wishes, suppositions, jokes, quotations, plans for a date, and small talk. From an assistant take
only what it recommended or promised. Most turns hold no fact, and an empty list is a good answer.
turn: the number of the turn that states it. about: "speaker", "both", or the relative or friend as the turn calls them.
relation: one of {", ".join(name for name in RELATIONS if name not in ("feels", "seems"))}.
object: a few words copied from the turn. sentence: the fact in the third person, in the turn's language.
state: "true", "new" if it replaces something, "ended" if it has stopped or is denied, "former" if it was long ago.
Under impressions, note a mood or a trait only where a person's turn plainly shows it."""
_FACT = build_object_schema(
    turn=INTEGER_SCHEMA, about=STRING_SCHEMA, relation=STRING_SCHEMA, object=STRING_SCHEMA, sentence=STRING_SCHEMA,
    state={"type": "string", "enum": ["true", "new", "ended", "former"]},
)  # fmt: skip
_IMPRESSION = build_object_schema(turn=INTEGER_SCHEMA, shows={"type": "string", "enum": [*MOODS, *TRAITS]})
_EXTRACTED = build_object_schema(facts=build_array_schema(_FACT, 12), impressions=build_array_schema(_IMPRESSION, 3))

_REVIEW = """These numbered facts are about one person, oldest first. List the pairs in which the later fact says the
"same" as the earlier in other words, or "replaces" it because both cannot be true at once. People have several hobbies,
pets and roles: when in doubt, leave the pair out."""
_PAIR = build_object_schema(
    earlier=INTEGER_SCHEMA, later=INTEGER_SCHEMA, verdict={"type": "string", "enum": ["same", "replaces"]}
)


def extract(
    turns: Sequence[TurnRow], earnest: Mapping[int, str], names: Mapping[str, str], model: LanguageModel
) -> Iterator[tuple[int, Claim]]:
    """The place and claim of each fact that the model finds and its turn supports."""
    places = {turns[place].row_id: place for place in earnest}
    for batch in batch_memories((turns[place] for place in earnest if not turns[place].forgotten), _BATCH_TOKENS):
        reply = model.ask_json(_EXTRACT, format_quotes(batch), _EXTRACTED, partial(_citing, len(batch)))
        for item in [*reply["facts"], *reply["impressions"]] if reply else ():
            turn = batch[item["turn"] - 1]
            place, speaker = places[turn.row_id], names[turn.speaker]
            if "relation" in item:
                others = [other.text for other in batch if other is not turn]
                claim = _supported(item, speaker, earnest[place], sorted(set(names.values())), others)
            else:
                claim = impression(speaker, item["shows"], turn.text) if earnest[place] else None
            if claim:
                yield place, claim


def _citing(count: int, reply: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The reply without the items that cite no turn. If that is all of them, it is junk."""
    kept = {name: [item for item in reply[name] if 1 <= item["turn"] <= count] for name in ("facts", "impressions")}
    if reply["facts"] and not kept["facts"]:
        raise ValueError("it cites nothing that it was shown")
    return kept


def _supported(item: dict[str, Any], speaker: str, text: str, people: list[str], others: list[str]) -> Claim | None:
    relation, value, about = (collapse_whitespace(item[name]).strip() for name in ("relation", "object", "about"))
    is_advice = relation in _ADVICE
    if relation not in RELATIONS or relation in ("feels", "seems") or is_advice != (speaker == "assistant"):
        return None
    if len(value) > 80 or compute_support(value, [text if is_advice else _stated(text)]) < 1:
        return None
    subject = _subject(about, speaker, text, people)
    if subject is None:
        return None
    state, sentence = item["state"], collapse_whitespace(item["sentence"]).strip()
    # A sentence may hold no word of another turn, which erasing that turn would leave behind.
    foreign = set(extract_terms(sentence)) - set(extract_terms(f"{text} {subject} {relation} user 用户 사용자"))
    is_loose = len(foreign) > 2 or any(foreign & set(extract_terms(other)) for other in others)
    if (
        is_loose
        or len(sentence) > 200
        or compute_support(value, [sentence]) < 1
        or re.search(r"\b(?:I|[Mm]y)\b", sentence)
    ):
        wording = {"ended": f"no longer {relation}", "former": f"formerly {relation}"}.get(state, relation)
        sentence = f"{shown(subject)} {wording}{':' * relation.startswith(('has ', 'did'))} {value}"
    return Claim(
        subject=subject, role=subject if "'s " in subject else "", relation=relation, object=value, text=sentence,
        key=key_of(value), holds=state != "ended", change=state in ("new", "ended"), past=state == "former",
        # Only a change that the model vouches for may end another fact.
        also=state == "true",
        wording=next((each for each in split_sentences(text) if compute_support(value, [each]) == 1), ""),
    )  # fmt: skip


def _stated(text: str) -> str:
    """A turn without its questions and suppositions."""
    if has_cjk(text):
        return " ".join(
            each for each in split_sentences(text) if not re.search(r"[?？]$|如果|假如|假设|要是|만약", each)
        )
    return " ".join(stated_words(text))


def _subject(about: str, speaker: str, text: str, people: list[str]) -> str | None:
    about = re.sub(r"(?i)^(?:the )?(?:my|their|his|her|\w+'s) ", "", about)
    if speaker == "assistant" or about.casefold() in ("speaker", "user", "the user", "i", "me", speaker.casefold()):
        return speaker
    if about == "both":
        return " and ".join(people) if len(people) == 2 and "assistant" not in people else speaker
    is_named = len(about) < 40 and about not in people and compute_support(about, [text]) == 1
    return f"{speaker}'s {about}" if is_named else None


def review(threads: list[Thread], bench: PassContext) -> None:
    """Fold together, or end, the current facts that the model finds to restate or to contradict each other."""
    shown_threads = [each for each in threads if each.is_open and not any(said.private for said in each.said)]
    shown_threads = shown_threads[-_MOST_REVIEWED:]
    if bench.model is None or len(shown_threads) < 2 or shown_threads[0].claim.relation in ("seems", "did", *_ADVICE):
        return
    lines = (
        f"[{number}] {thread.said[0].day} {json.dumps(thread.claim.text, ensure_ascii=False)}"
        for number, thread in enumerate(shown_threads, 1)
    )
    check = partial(_ordered_pairs, len(shown_threads))
    schema = build_object_schema(pairs=build_array_schema(_PAIR, len(shown_threads) - 1))
    for pair in bench.model.ask_json(_REVIEW, "\n".join(lines), schema, check) or ():
        earlier, later = shown_threads[pair["earlier"] - 1], shown_threads[pair["later"] - 1]
        if not (earlier.is_open and later.is_open):
            continue
        if pair["verdict"] == "same" and _may_be_same(earlier.claim, later.claim, bench):
            later.folded_into, earlier.restated = earlier, earlier.restated + later.said + later.restated
        elif pair["verdict"] == "replaces" and _may_replace(earlier, later):
            earlier.ended_by, earlier.successor = later.said[0], later


def _ordered_pairs(count: int, reply: dict[str, list[Any]]) -> list[Any]:
    if not all(1 <= pair["earlier"] < pair["later"] <= count for pair in reply["pairs"]):
        raise ValueError("it pairs facts that it was not shown")
    return reply["pairs"]


def _may_be_same(one: Claim, other: Claim, bench: PassContext) -> bool:
    if one.holds != other.holds or one.subject != other.subject:
        return False
    if set(one.key) & set(other.key):
        return True
    encoder = bench.load_encoder()
    if encoder is None or not encoder.can_read(one.object + other.object):
        return False
    first, second = encoder.encode([one.object, other.object])
    return float(first @ second) >= _SIMILAR and one.relation not in ("speaks", "plays", "is allergic to", "takes")


def _may_replace(earlier: Thread, later: Thread) -> bool:
    """One of many values is ended only by a denial or a change, whatever a model thinks."""
    new = later.claim
    is_exclusive = relation_of(new.relation).values is not MANY or new.change or new.holds != earlier.claim.holds
    return is_exclusive and later.said[0].time > earlier.said[-1].time
