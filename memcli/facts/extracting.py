"""Reading a sitting for claims: whose words count, which language's reader takes them, and what day they name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from memcli.extraction.speakers import NON_HUMAN_SPEAKERS, get_user_names
from memcli.facts import advice, testimony
from memcli.facts.english import reading
from memcli.facts.relations import Claim, shown
from memcli.passes.base import NewMemory, PassContext
from memcli.store.rows import MemoryRow, TurnRow

_MAY_HOLD_A_DATE = (
    r"(?i)\d|yesterday|ago|last |since|this (?:past )?(?:week|month|year)|day\b|\bin (?:jan|feb|mar|apr|may|ju"
    r"|aug|sep|oct|nov|dec)"
    r"|[昨前上去]|어제|지난|작년|전에"
)


def claims_of(turns: Sequence[TurnRow], bench: PassContext, model_outputs: Sequence[MemoryRow] = ()) -> list[NewMemory]:
    """Return a session's claims: the local ones, plus those of `bench.model` and the stored `model_outputs`."""
    mine = get_user_names(bench.store)
    names = {turn.speaker: "user" if turn.speaker.casefold() in mine else turn.speaker or "user" for turn in turns}
    earnest = dict(_earnest_words(turns))
    people = set(names.values()) - set(NON_HUMAN_SPEAKERS)
    found: dict[int, list[Claim]] = {}
    for place, text in earnest.items():
        turn, before = turns[place], turns[place - 1]
        question = before.text if place and before.speaker != turn.speaker and not before.reference else ""
        if before.private and not turn.private:
            question = ""
        listener = min(people - {names[turn.speaker]}, default="") if len(people) == 2 else ""
        if question and turn.speaker != "assistant" and _is_echo(text, question):
            text = ""
        found[place] = read(names[turn.speaker], text, question=question, listener=listener)
    indexes = {turns[index].row_id: index for index in earnest}
    model_claims = [
        (index, _restore_claim(row, turns[index].speaker, names[turns[index].speaker]))
        for row in sorted(model_outputs, key=lambda row: row.data["place"])
        if (index := indexes.get(row.sources[0])) is not None
    ]
    if bench.model:
        from memcli.facts.llm import extract

        model_claims += extract(turns, earnest, names, bench.model)
    model_slots = set()
    for index, claim in model_claims:
        if not any(claim.repeats(other) or claim.slot == other.slot for other in found[index]):
            found[index].append(claim)
            model_slots.add((index, claim.slot))
    return [
        replace(_draft(_dated(claim, turns[index]), turns[index], number), by_model=(index, claim.slot) in model_slots)
        for index, claims in found.items()
        for number, claim in enumerate({claim.slot: claim for claim in claims}.values())
    ]


def _restore_claim(row: MemoryRow, speaker: str, subject_name: str) -> Claim:
    """Return a stored claim with its speaker named `subject_name`, which changes with the setting `me`."""
    fields: dict[str, Any] = {"object": ""} | row.data | {"key": tuple(row.data.get("key", ()))}
    del fields["place"]
    claim = Claim(text=row.text, **fields)
    old_name = "user" if re.match(r"user(?:$|'s )", claim.subject) else speaker
    if old_name == subject_name or not re.match(rf"{re.escape(old_name)}(?:$|'s )", claim.subject):
        return claim
    subject = subject_name + claim.subject.removeprefix(old_name)
    text = re.sub(rf"(?i)^{re.escape(old_name)}\b", lambda _: shown(subject_name), claim.text)
    return replace(claim, subject=subject, role=claim.role.replace(old_name, subject_name, 1), text=text)


def _is_echo(text: str, before: str) -> bool:
    """Whether a turn opens by repeating an "I" sentence that it was given, as someone learning a phrase does."""
    opening = re.split(r"[,.!?]", text, maxsplit=1)[0].lower()
    return (
        opening.startswith("i")
        and len(opening) > 11
        and any(f"{cue}{opening}" in before.lower() for cue in ("means ", "say ", '"'))
    )


def _earnest_words(turns: Sequence[TurnRow]) -> Iterator[tuple[int, str]]:
    """The place of each turn that can hold a claim, and the part of it that can."""
    pretending = False
    for place, turn in enumerate(turns):
        if turn.reference or (turn.speaker in NON_HUMAN_SPEAKERS and turn.speaker != "assistant"):
            continue
        if turn.speaker != "assistant":
            pretending = not testimony.closes_fiction(turn.text) if pretending else testimony.opens_fiction(turn.text)
        if not pretending:
            yield place, turn.text if turn.speaker == "assistant" else testimony.own_words(turn.text)


def read(speaker: str, text: str, *, question: str = "", listener: str = "") -> list[Claim]:
    """What the local method finds in one turn's earnest words."""
    if speaker == "assistant":
        return advice.read(text, question)
    if not text.isascii() and re.search("[\uac00-\ud7af]", text):
        from memcli.facts import korean

        return korean.read(speaker, text, question)
    if not text.isascii() and len(re.findall("[\u4e00-\u9fff]", text)) * 8 > len(text):
        from memcli.facts import chinese

        return chinese.read(speaker, text, question)
    return reading.read(speaker, text, question=question, listener=listener)


def _dated(claim: Claim, turn: TurnRow) -> Claim:
    """The claim with the past day that its clause names, reckoned from when it was said."""
    if not (claim.change or "since" in claim.wording) or not re.search(_MAY_HOLD_A_DATE, claim.wording):
        return claim
    from memcli.text.dates import find_dates

    for mention in find_dates(claim.wording, turn.time, prefer="past"):
        if mention.start <= turn.time:
            return replace(claim, since=(mention.day or mention.start.date()).isoformat())
    return claim


def _draft(claim: Claim, turn: TurnRow, place: int) -> NewMemory:
    data = {name: value for name, value in vars(claim).items() if value and name not in ("text", "wording")}
    unit = claim.unit
    return NewMemory(
        kind="claim",
        text=claim.text,
        sources=[turn.row_id],
        slot=claim.slot,
        data=data | {"holds": claim.holds, "place": place},
        lookup=unit,
        dependents=[("merge", unit)],
    )
