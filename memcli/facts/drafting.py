"""Making a unit's resolved claims into facts: their status, their dates, their links, and lists of values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from os.path import commonprefix
from typing import Any

from memcli.extraction.importance import compute_importance
from memcli.facts.relations import MANY, Claim, kind_of_taste, relation_of, shown
from memcli.facts.resolving import Said, Thread, resolve
from memcli.passes.base import NewMemory, PassContext
from memcli.store import edits, memories, settings, turns
from memcli.store.connection import Store
from memcli.store.facts import get_correction_timestamps
from memcli.store.memory_writes import compute_memory_uid
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import has_cjk

_MOST_JOINED = 5


def facts_of(unit: str, bench: PassContext) -> list[NewMemory]:
    """All the facts of a unit."""
    live, hidden = _claims_of(bench.store, unit)
    threads = resolve(live)
    # What the user has hidden stays as a fact of its own, to be restored, and has no effect on the others.
    corrected = get_correction_timestamps(bench.store, map(_uid, threads))
    withdrawn = [thread for thread in threads if "forgotten" in corrected.get(_uid(thread), {})]
    if withdrawn:
        threads = resolve(said for said in live if not any(said in thread.said for thread in withdrawn))
    locally_open = {thread for thread in threads if thread.is_open}
    _restore_model_links([thread for thread in threads if _uid(thread) not in corrected], unit, bench)
    if bench.model:
        from memcli.facts.llm import review

        review([thread for thread in threads if _uid(thread) not in corrected], bench)
    drafts = {thread: _draft(thread, threads, unit, bench.store) for thread in (*threads, *withdrawn, *resolve(hidden))}
    drafts |= {thread: replace(drafts[thread], by_model=True) for thread in locally_open if not thread.is_open}
    free = [thread for thread in threads if _can_join(thread) and _uid(thread) not in corrected]
    lists = []
    for parts in _lists(bench.store, free):
        lists.append(_joined(parts, [drafts[part] for part in parts]))
        link = ["is part of", compute_memory_uid("fact", parts[0].said[0].turn_uid, lists[-1].slot)]
        for part in parts:
            data = drafts[part].data
            drafts[part] = replace(drafts[part], status="merged", data=data | {"links": [*data["links"], link]})
    name = next(iter(settings.get_user_names(bench.store)), "User")
    return [replace(each, text=re.sub(r"^User\b", lambda _: name, each.text)) for each in (*drafts.values(), *lists)]


def _restore_model_links(threads: list[Thread], unit: str, bench: PassContext) -> None:
    """Apply a model's stored decisions that one fact duplicates or supersedes another, if both still exist."""
    threads_by_uid = {_uid(thread): thread for thread in threads if not any(said.private for said in thread.said)}
    for row in bench.list_model_outputs(unit, "fact"):
        for link_type, other_uid in row.data["links"]:
            thread, other = threads_by_uid.get(row.uid), threads_by_uid.get(other_uid)
            if not (thread and other and thread.is_open):
                continue
            if link_type == "is part of":
                thread.folded_into, other.restated = other, other.restated + thread.said + thread.restated
            elif link_type == "is followed by" and other.said[0].time > thread.said[-1].time:
                thread.ended_by, thread.successor = other.said[0], other


def _claims_of(store: Store, unit: str) -> tuple[list[Said], list[Said]]:
    """The claims of turns that are not forgotten, and of those that are."""
    rows = memories.list_memories_by_lookup(store, UNRESTRICTED, "claim", [unit])
    sources = turns.get_turns_by_id(store, UNRESTRICTED, {row.sources[0] for row in rows})
    live: list[Said] = []
    hidden: list[Said] = []
    for row in rows:
        turn = sources[row.sources[0]]
        data: dict[str, Any] = {"object": ""} | row.data | {"key": tuple(row.data.get("key", ()))}
        data.pop("model", None)
        order = (turn.conversation, turn.address, data.pop("place"))
        claim = Claim(text=row.text, **data)
        said = Said(claim, turn.row_id, turn.uid, turn.time, order, turn.private)
        (hidden if turn.forgotten else live).append(said)
    return live, hidden


def _uid(thread: Thread) -> str:
    return compute_memory_uid("fact", thread.said[0].turn_uid, thread.said[0].claim.slot)


def _draft(thread: Thread, threads: list[Thread], unit: str, store: Store) -> NewMemory:
    claim, first, rules = thread.claim, thread.said[0], relation_of(thread.claim.relation)
    status = "current" if thread.is_open else "merged" if thread.folded_into else "superseded"
    valid_from = first.claim.since or None if thread.former else first.day
    valid_to = max(thread.ended_by.day, thread.said[-1].day) if thread.ended_by else None
    relation = claim.relation if claim.holds or claim.past else rules.opposite or f"no longer {claim.relation}"
    links = [["follows", _uid(other)] for other in threads if other.successor is thread]
    links += [["is followed by", _uid(thread.successor)]] if thread.successor else []
    links += [["is part of", _uid(thread.folded_into)]] if thread.folded_into else []
    links += [["is because", uid] for uid in _causes(store, thread)]
    data = {
        "subject": claim.subject, "relation": relation, "object": claim.object, "valid_from": valid_from,
        "valid_to": first.time.date().isoformat() if thread.former else valid_to,
        "section": rules.section, "single": rules.values is not MANY, "links": links,
    }  # fmt: skip
    return NewMemory(
        kind="fact",
        text=_sentence(claim.text),
        sources=[said.turn for said in (*thread.said, *thread.restated)],
        slot=first.claim.slot,
        data=data,
        status=status,
        importance=max(rules.importance, compute_importance(claim.text) if claim.subject != "assistant" else 0),
        lookup=unit,
        dependents=[("reflect", None)] if thread.ended_by else [],
    )


def _sentence(text: str) -> str:
    is_chinese = re.search("[\u4e00-\u9fff]$", text)
    return text if text.endswith((".", "。", "!")) else text + ("。" if is_chinese else ".")


def _causes(store: Store, thread: Thread) -> Iterator[str]:
    """The facts that were given, in the same breath, as the reason for this one."""
    for said in thread.said:
        if said.claim.because:
            unit, _, slot = said.claim.because.partition(" ")
            for other in resolve(_claims_of(store, unit)[0]):
                if any(each.turn == said.turn and each.claim.slot == slot for each in other.said):
                    yield _uid(other)


def _can_join(thread: Thread) -> bool:
    claim = thread.claim
    is_listed = relation_of(claim.relation).joined and (claim.relation != "likes" or bool(kind_of_taste(claim)))
    return is_listed and thread.is_open and claim.holds


def _lists(store: Store, threads: list[Thread]) -> Iterator[list[Thread]]:
    """The values to be listed together. Private ones are kept apart, so that they do not hide the rest from a model."""

    def kind(thread: Thread) -> tuple[str, str, bool, bool]:
        claim = thread.claim
        return claim.subject, claim.relation, has_cjk(claim.text), any(said.private for said in thread.said)

    for _, group in groupby(sorted(threads, key=kind), kind):
        left = list(group)
        while len(left) > 1:
            uid = compute_memory_uid("fact", left[0].said[0].turn_uid, _joined_slot(left[0]))
            # A list that the user has corrected takes no later value, which the correction would hide.
            closed = [
                at for name, at in get_correction_timestamps(store, [uid]).get(uid, {}).items() if name != "pinned"
            ]
            parts = [each for each in left if all(edits.to_microseconds(each.said[0].time) <= at for at in closed)]
            parts = parts[:_MOST_JOINED] or left[:_MOST_JOINED]
            left = [each for each in left if each not in parts]
            if len(parts) > 1:
                yield parts


def _joined_slot(first: Thread) -> str:
    return f"list of {first.said[0].claim.slot}"


def _joined(parts: list[Thread], drafts: list[NewMemory]) -> NewMemory:
    claims = [part.claim for part in parts]
    data = drafts[0].data | {
        "object": ", ".join(claim.object for claim in claims),
        "valid_from": max(draft.data["valid_from"] for draft in drafts),
        "links": [["joins", _uid(part)] for part in parts],
        "joins": len(parts),
    }
    return replace(
        drafts[0],
        text=_sentence(_joined_text(claims)),
        sources=[number for draft in drafts for number in draft.sources],
        slot=_joined_slot(parts[0]),
        data=data,
        importance=max(draft.importance or 0 for draft in drafts),
    )


def _joined_text(claims: list[Claim]) -> str:
    """One sentence for several: what they open with is said once, and every detail is kept."""
    texts = [claim.text.rstrip(".。") for claim in claims]
    leads = [text.partition(claim.object)[0] for text, claim in zip(texts, claims, strict=True)]
    if has_cjk(texts[0]):
        shared = commonprefix(leads)  # noqa: RUF071
        return shared + (", " if " " in texts[0] else "、").join(text[len(shared) :] for text in texts)
    openings = {re.sub(r" (?:an?|the) $", " ", lead) for lead in leads}
    is_bare = all(text.endswith(claim.object) for text, claim in zip(texts[:-1], claims, strict=False))
    is_parallel = len(openings) == 1 and is_bare and claims[-1].object in texts[-1]
    shared = openings.pop() if is_parallel else f"{shown(claims[0].subject)} "
    if not all(text.startswith(shared) for text in texts):
        return ". ".join(texts)
    *others, last = (text[len(shared) :] for text in texts)
    return f"{shared}{', '.join(others)}{',' * any(' and ' in each for each in (*others, last))} and {last}"
