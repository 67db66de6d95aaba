"""Measure the facts and the forgetting.

    python -m benchmarks.facts scenarios benchmarks/data/facts-fresh.txt
    python -m benchmarks.facts sample DATA
    python -m benchmarks.facts decade DATA --keep DIR

`scenarios` plays invented chats into fresh journals. A scenario is one line: turns separated by " || ", then "=>" and
what should hold, by turn number: `+0 word` (a current fact cites the turn and has the word), `-0 word` (such a fact is
known, and none is current), `!0 1` (no fact cites these) and `=0 1` (one current fact cites both). Each turn is the
user's and opens a conversation two months after the last, unless it or the one before opens with "A: ", the assistant.
A scenario is harmful if a fact is invented or wrongly superseded.

`sample` prints 100 facts with their sources, to be read: 50 from LoCoMo's last five histories and 50 from
LongMemEval's 41st to 56th. `decade` compares LoCoMo's recall after every pass, then and ten years on.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

from benchmarks import datasets
from benchmarks.journals import compute_recall
from benchmarks.scratch import open_temporary_journal
from memcli import Journal
from memcli.records import Fact


def facts_from(turns: list[dict]) -> list[tuple[Fact, list[int]]]:
    """Every fact of these turns, with the places of its sources. They need no vectors, so none are made."""
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder, "journal.db")) as journal:
        journal.add([turn | {"ref": str(place)} for place, turn in enumerate(turns)], defer=True)
        journal.services.load_encoder = lambda: None
        journal.merge()
        return [(fact, [int(journal.get(id).ref) for id in fact.sources]) for fact in journal.facts(all=True)]


def turns_of(chat: str) -> list[dict]:
    turns: list[dict] = []
    for place, said in enumerate(map(str.strip, chat.split(" || "))):
        speaker = "assistant" if said.startswith("A: ") else "user"
        is_new = bool(turns) and speaker == turns[-1]["speaker"] == "user"
        conversation = int(turns[-1]["conversation"]) + is_new if turns else 0
        time = datetime(2025, 1, 10, 10, place, tzinfo=UTC) + timedelta(days=60 * conversation)
        turns.append(
            {"conversation": str(conversation), "speaker": speaker, "text": said.removeprefix("A: "), "time": time}
        )
    return turns


def faults(scenario: str) -> Iterator[str]:
    chat, _, expected = scenario.rpartition("=>")
    facts = facts_from(turns_of(chat))
    for mark, rest in ((each[0], each[1:]) for each in map(str.strip, expected.split(","))):
        if mark in "+-":
            turn, word = rest.lower().split(" ", 1)
            seen = {fact.status for fact, places in facts if int(turn) in places and word in fact.text.lower()}
            if mark == "+" and "current" not in seen:
                yield f"{'wrongly superseded' if 'superseded' in seen else 'missed'}: {word}"
            if mark == "-" and ("current" in seen or not seen):
                yield f"{'still current' if seen else 'missed'}: {word}"
            continue
        turns = set(map(int, rest.split()))
        if mark == "!":
            yield from (f"invented: {fact.text}" for fact, places in facts if turns & set(places))
        elif not any(fact.status == "current" and turns <= set(places) for fact, places in facts):
            yield "not merged"


def read_scenarios(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if "=>" in line and line[0] != "#"]


def scenarios(path: Path) -> None:
    results = {line: list(faults(line)) for line in read_scenarios(path)}
    for line, wrong in results.items():
        if wrong:
            print(f"{line}\n    {'; '.join(wrong)}")
    harmful = fmean(any(fault.startswith(("invented", "wrongly")) for fault in each) for each in results.values())
    print(f"scenarios={len(results)} right={fmean(not each for each in results.values()):.3f} harmful={harmful:.3f}")


def sample(data: Path, seed: int) -> None:
    for histories in (datasets.load_locomo(data)[-5:], datasets.load_longmemeval(data)[40:56]):
        facts = [
            (fact, [history.turns[place] for place in places])
            for history in histories
            for fact, places in facts_from(history.turns)
            if fact.status != "merged"
        ]
        print(f"{len(facts)} facts from {sum(len(history.turns) for history in histories)} turns")
        for fact, turns in random.Random(seed).sample(facts, 50):
            print(f"[{fact.status}] {fact.text}")
            for turn in turns[: 1 + fact.object.count(",")]:
                print(f"    {turn['speaker']}: {' '.join(turn['text'].split())[:600]}")


def decade(data: Path, keep: Path | None) -> None:
    shares: dict[int, list[float]] = {0: [], 10: []}
    for history in datasets.load_locomo(data):
        with open_temporary_journal(history, keep) as journal:
            for years, found_then in shares.items():
                journal.services._clock = lambda now=history.now + timedelta(days=365.25 * years): now
                journal.consolidate()
                for question in history.questions:
                    hits = journal.recall(question.text, limit=10, kinds=["turn"])
                    found_then.append(compute_recall(question, [hit.memory.ref for hit in hits]))
    print(f"questions={len(shares[0])} R@10={fmean(shares[0]):.4f} ten_years_on={fmean(shares[10]):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["scenarios", "sample", "decade"])
    parser.add_argument(
        "path", type=Path, help="a file of scenarios, or the folder that holds locomo/ and longmemeval/"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where vectors are cached")
    parser.add_argument("--seed", type=int, default=2)
    given = parser.parse_args()
    if given.what == "scenarios":
        scenarios(given.path)
    elif given.what == "sample":
        sample(given.path, given.seed)
    else:
        decade(given.path, given.keep)


if __name__ == "__main__":
    main()
