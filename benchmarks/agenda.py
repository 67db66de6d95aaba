"""Play short invented chats into fresh journals, and compare the agenda with what it should be.

    python -m benchmarks.agenda benchmarks/data/agenda-fresh.txt

A scenario is one line: turns separated by " / ", then "=>" and the start of each plan that should be left, as
`MM-DD` or `MM-DD HH:MM`. With ">" between two starts, the first must be the more important. A turn is the user's, on
Tuesday 4 March 2025, unless it opens with a speaker ("assistant: ") or with "+N ", which starts a new conversation
N days later. A scenario is right if nothing is missed, left over or outranked, and harmful if a plan is left over.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

from memcli import Journal
from memcli.text.word_lists import read_word_lists

FIRST_DAY = datetime(2025, 3, 4, 9, 15, tzinfo=UTC)


def turns_of(chat: str) -> list[dict]:
    turns, days, conversation = [], 0, 0
    for number, said in enumerate(chat.split(" / ")):
        later, speaker, text = re.fullmatch(r"(?:\+(\d+) )?(?:(assistant|Ana|Ben): )?(.*)", said.strip()).groups()
        days, conversation = (int(later), conversation + 1) if later else (days, conversation)
        time = FIRST_DAY + timedelta(days=days, minutes=number)
        turns.append(
            {
                "conversation": str(conversation),
                "speaker": speaker or "user",
                "text": text.replace("\\n", "\n"),
                "time": time,
            }
        )
    return turns


def faults(scenario: str) -> list[str]:
    chat, _, expected = scenario.rpartition("=>")
    turns = turns_of(chat)
    with (
        tempfile.TemporaryDirectory() as folder,
        Journal(Path(folder, "journal.db"), clock=lambda: turns[-1]["time"]) as journal,
    ):
        journal.add(turns)
        left = journal.agenda()
    found, ranks = [], []
    for start in re.findall(r"\d\d-\d\d(?: \d\d:\d\d)?", expected):
        if plan := next((plan for plan in left if plan.start[5:].startswith(start.replace(" ", "T"))), None):
            left.remove(plan)
            ranks.append(plan.importance)
        else:
            found.append(f"missed {start}")
    if ">" in expected and len(ranks) == 2 and ranks[0] <= ranks[1]:
        found.append(f"outranked: {ranks}")
    return found + [f"left over: {plan.start[5:16]} {plan.text!r}" for plan in left]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    results = defaultdict(list)
    for kind, scenarios in read_word_lists(parser.parse_args().file, "\n").items():
        for scenario in scenarios:
            if found := faults(scenario):
                print(f"{scenario}\n    {'; '.join(found)}")
            results[kind].append(found)
    everything = [found for each in results.values() for found in each]
    harmful = fmean(any(fault.startswith("left over") for fault in found) for found in everything)
    print(f"scenarios={len(everything)} right={fmean(not found for found in everything):.3f} harmful={harmful:.3f}")
    print(" ".join(f"{kind}={sum(not found for found in each)}/{len(each)}" for kind, each in results.items()))


if __name__ == "__main__":
    main()
