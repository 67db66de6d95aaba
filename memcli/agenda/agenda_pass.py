"""The `agenda` pass: play the mentions in the order in which they were said, and store the plans that result.

A unit is a mention's key, and holds the plan that the mention began. What a mention is about depends only on earlier
ones, so the play starts at the first that is due, from the stored plans as they stood then. It stops once nothing
has turned out differently for as long as a plan can be spoken of.
"""

from collections.abc import Callable, Sequence
from functools import cache

from memcli.agenda.judge import Judge
from memcli.agenda.matching import thread_for
from memcli.agenda.mention import Mention, plan_uid, said_at
from memcli.agenda.threads import REACH, Thread
from memcli.agenda.timing import compute_expiry_timestamp
from memcli.passes.base import PassContext, PassOutput
from memcli.store import edits, memories, plans
from memcli.store.connection import Store
from memcli.store.visibility import UNRESTRICTED
from memcli.text.dates.schedule import Schedule

_REACH = int(REACH.total_seconds())


def process_units(units: Sequence[str], bench: PassContext) -> PassOutput:
    store, judge, due = bench.store, cache(lambda: Judge(bench.load_encoder())), set(units)
    first, last = min(map(said_at, due)), max(map(said_at, due)) + _REACH
    while True:
        rows = plans.list_overlapping_plans(store, UNRESTRICTED, first, last)
        stored = {row.unit: row.data["mentions"] for row in rows}
        outside = _load(store, [key for keys in stored.values() for key in keys if not first <= said_at(key) <= last])
        threads = []
        for row in rows:
            if earlier := [outside[key] for key in stored[row.unit] if key in outside and said_at(key) < first]:
                threads.append(
                    _thread_of(earlier, store, row.data.get("usual") and Schedule.from_data(row.data["usual"]))
                )
        _play(
            list(map(Mention.of, plans.list_mentions_between(store, UNRESTRICTED, first, last))), threads, store, judge
        )
        disturbed = _last_disturbed(threads, stored, due, last)
        if disturbed + _REACH <= last or not plans.has_mention_after(store, last):
            break
        last = disturbed + 2 * _REACH
    # New plans get their ids in this order, so it must not be that of a set.
    outcome = PassOutput({unit: [] for unit in (*(thread.mentions[0].key for thread in threads), *units, *stored)})
    for thread in threads:
        unit = thread.mentions[0].key
        for key in stored.get(unit, ()):
            if key in outside and said_at(key) > last:
                thread.apply(outside[key])
        outcome.memories[unit] = [thread.draft()]
    return outcome


def _load(store: Store, keys: list[str]) -> dict[str, Mention]:
    return {
        mention.key: mention
        for mention in map(Mention.of, memories.list_memories_by_lookup(store, UNRESTRICTED, "mention", keys))
    }


def _thread_of(mentions: list[Mention], store: Store, usual: Schedule | None) -> Thread:
    thread = Thread.starting_with(mentions[0], usual)
    moves = (
        edit
        for edit in edits.list_target_edits(store, plan_uid(mentions[0].key))
        if edit.field == "when" and edit.value
    )
    thread.by_hand = [(edit.at, Schedule.from_data(edit.value)) for edit in moves]
    for mention in mentions[1:]:
        thread.apply(mention)
    return thread


def _play(mentions: list[Mention], threads: list[Thread], store: Store, judge: Callable[[], Judge]) -> None:
    """Add each mention to the thread that it is about, or to a new one."""
    # A forgotten turn changes nothing. Its own plan stays, hidden like it.
    live, swept = [each for each in threads if not each.mentions[0].forgotten], None
    for mention in sorted(mentions, key=lambda each: each.order):
        if mention.said != swept:  # A calendar brings thousands of events with one time.
            for each in live:
                each.catch_up(mention.said)
            live, swept = [each for each in live if each.by_hand or each.is_open(mention.said)], mention.said
        thread = None if mention.forgotten else thread_for(mention, live, judge)
        if thread:
            thread.apply(mention)
        # When one occurrence moves, its series skips it and it becomes a plan of its own.
        if mention.firm and (not thread or thread.splits(mention)):
            usual = (
                Schedule(clock=thread.when.clock, minutes=thread.when.minutes) if thread and thread.when.clock else None
            )
            threads.append(_thread_of([mention], store, usual))
            if not mention.forgotten and compute_expiry_timestamp(threads[-1].when) >= mention.said.timestamp():
                live.append(threads[-1])


def _last_disturbed(threads: list[Thread], stored: dict[str, list[str]], due: set[str], last: int) -> int:
    """When a plan that has turned out differently was last mentioned."""
    played = {thread.mentions[0].key: [mention.key for mention in thread.mentions] for thread in threads}
    times = list(map(said_at, due))
    for unit in played.keys() | stored.keys():
        now, before = played.get(unit, []), [key for key in stored.get(unit, ()) if said_at(key) <= last]
        if now != before or not due.isdisjoint(now):
            times += map(said_at, now + before)
    return max(times)
