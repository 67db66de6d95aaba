"""Print, for each pass, the differences between a language model's output and the local method's.

    python -m benchmarks.model_passes DATA -m MODEL --conversations 3 --turns 8

The journal is the start of one LoCoMo history. There is no score: review the differences manually.
"""

from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, open_temporary_journal
from memcli import Journal
from memcli.maintenance.passes import run_passes
from memcli.records import PassReport


def run_agenda_pass(journal: Journal, **options: Any) -> PassReport:
    """Run the agenda pass, which has no separate command, as `consolidate` does."""
    return run_passes(journal.services, "consolidate", ["mentions", "agenda"], **options)


PASS_FUNCTIONS = {
    "segment": Journal.segment,
    "topics": Journal.join_topics,
    "compress": Journal.compress,
    "merge": Journal.merge,
    "agenda": run_agenda_pass,
    "summarize": Journal.summarize,
    "forget": Journal.fade,
    "reflect": Journal.reflect,
}
# For each kind of memory, the keys that a model may change.
COMPARED_KEYS = {
    "segment": ("sources", "title", "people", "places", "dates", "compressed"),
    "topic": ("title", "text", "segments"),
    "fact": ("text", "status", "sources"),
    "plan": ("text", "start", "status"),
    "summary": ("text",),
    "insight": ("text", "sources"),
}

Snapshot = dict[str, dict[str, object]]


def truncate_history(history: datasets.History, conversation_count: int, turn_count: int) -> datasets.History:
    """Return `history` limited to the first `turn_count` turns of its first `conversation_count` conversations."""
    conversation_groups = islice(groupby(history.turns, key=lambda turn: turn["conversation"]), conversation_count)
    return replace(
        history, turns=[turn for _, turns in conversation_groups for turn in islice(turns, turn_count)], questions=[]
    )


def take_snapshot(journal: Journal) -> Snapshot:
    return {
        memory["id"]: {key: memory[key] for key in keys}
        for kind, keys in COMPARED_KEYS.items()
        for memory in journal.export(kind=kind)
    }


def diff_snapshots(before: Snapshot, after: Snapshot) -> list[str]:
    """Return a diff line for each added (+) or removed (-) memory, and both lines for a modified one."""
    lines = []
    for memory_id in before | after:
        old_values, new_values = before.get(memory_id, {}), after.get(memory_id, {})
        changed_keys = [key for key in old_values | new_values if old_values.get(key) != new_values.get(key)]
        for sign, values in (("-", old_values), ("+", new_values)):
            if values and changed_keys:
                lines.append(f"  {sign} {memory_id} " + "  ".join(f"{key}={values[key]!r}" for key in changed_keys))
    return lines


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("--history", type=int, default=0, choices=range(10))
    parser.add_argument("--conversations", type=int, default=3)
    parser.add_argument("--turns", type=int, default=8, help="turn count per conversation")
    parser.add_argument("--max-calls", type=int, help="maximum model calls per pass")
    options = parser.parse_args()
    history = truncate_history(
        datasets.load_locomo(options.data)[options.history], options.conversations, options.turns
    )
    with open_temporary_journal(history, options.keep) as journal:
        for name, run_pass in PASS_FUNCTIONS.items():
            initial_snapshot = take_snapshot(journal)
            usage = run_pass(journal, model=options.model, max_calls=options.max_calls).usage
            reason = f" (the last: {usage.last_junk})" if usage.junk else ""
            print(f"{name}: {usage.calls} calls, {usage.junk} rejected{reason}")
            print(
                *diff_snapshots(initial_snapshot, take_snapshot(journal)) or ["  no differences"], sep="\n", flush=True
            )


if __name__ == "__main__":
    main()
