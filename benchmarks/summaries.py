"""Measure the local summaries' coverage of LoCoMo's event annotations, against extractive baselines.

    python -m benchmarks.summaries DATA --keep DIR [--split dev]

An event is covered if the text contains half of its terms, excluding speaker names. Each baseline is truncated to
the summary's byte length. The settings were tuned on the first five histories (`dev`); the default is the other
five.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from statistics import fmean

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, open_temporary_journal, select_split
from memcli import Filter, Journal
from memcli.text.diary_lines import parse_diary_lines
from memcli.text.sentences import split_sentences
from memcli.text.words import extract_terms


def extract_event_terms(sample: dict, history_name: str) -> dict[str, list[set[str]]]:
    """Return the terms of each annotated event in `sample`, by conversation key."""
    speaker_terms = set(extract_terms(f"{sample['conversation']['speaker_a']} {sample['conversation']['speaker_b']}"))
    return {
        f"{history_name}/{key.removeprefix('events_')}": [
            event_terms
            for speaker_events in annotation.values()
            if isinstance(speaker_events, list)
            for event in speaker_events
            if (event_terms := set(extract_terms(event)) - speaker_terms)
        ]
        for key, annotation in sample["event_summary"].items()
    }


def join_and_truncate(texts: Iterable[str], max_bytes: int) -> str:
    return " ".join(texts).encode()[:max_bytes].decode(errors="ignore")


def build_summary_variants(summary: str, turns: list[dict[str, str]]) -> dict[str, str]:
    """Return the text of `summary` and baselines of the same byte length from `turns`, by method name."""
    text = " ".join(line.text.partition(": ")[2] for line in parse_diary_lines(summary))
    sentences_by_conversation = [
        [sentence for turn in group for sentence in split_sentences(turn["text"])]
        for _, group in groupby(turns, lambda turn: turn["conversation"])
    ]
    interleaved_sentences = [
        sentence for row in zip_longest(*sentences_by_conversation, fillvalue="") for sentence in row if sentence
    ]
    max_bytes = len(text.encode())
    longest_sentences = sorted(interleaved_sentences, key=len, reverse=True)
    return {
        "summary": text,
        "first sentences": join_and_truncate(interleaved_sentences, max_bytes),
        "longest sentences": join_and_truncate(longest_sentences, max_bytes),
    }


def iter_summaries(journal: Journal, history: datasets.History) -> Iterator[tuple[str, str, list[dict[str, str]]]]:
    """Yield the level, text and source turns of each summary."""
    for conversation_key, turns in groupby(history.turns, lambda turn: turn["conversation"]):
        yield (
            "conversation",
            "\n".join(
                conversation_summary.text
                for conversation_summary in journal.summaries(filters=Filter(conversation=conversation_key))
            ),
            list(turns),
        )
    for month, turns in groupby(history.turns, lambda turn: turn["time"][:7]):
        yield "month", "\n".join(summary.text for summary in journal.summaries(month)), list(turns)


def main() -> None:
    options = build_argument_parser(__doc__, with_split=True).parse_args()
    samples = json.loads((options.data / "locomo" / "locomo10.json").read_bytes())
    histories = datasets.load_locomo(options.data)
    annotations = {
        loaded_history.name: extract_event_terms(sample, loaded_history.name)
        for loaded_history, sample in zip(histories, samples, strict=True)
    }
    coverage_flags, length_ratios = defaultdict(list), defaultdict(list)
    for history in select_split(histories, options.split):
        events_by_conversation = annotations[history.name]
        with open_temporary_journal(history, options.keep) as journal:
            for level, summary, turns in iter_summaries(journal, history):
                expected_events = [
                    event
                    for key in {turn["conversation"] for turn in turns}
                    for event in events_by_conversation.get(key, ())
                ]
                for method, text in build_summary_variants(summary, turns).items():
                    text_terms = set(extract_terms(text))
                    coverage_flags[level, method] += [
                        2 * len(event & text_terms) >= len(event) for event in expected_events
                    ]
                    length_ratios[level, method].append(len(text) / sum(len(turn["text"]) for turn in turns))
    for (level, method), hits in coverage_flags.items():
        print(
            f"{level:13} {method:18} covers {fmean(hits):.3f} of {len(hits)} events, "
            f"in {fmean(length_ratios[level, method]):.0%} of the text"
        )


if __name__ == "__main__":
    main()
