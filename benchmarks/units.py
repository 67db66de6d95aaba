"""Measure answer coverage within a fixed token budget, by retrieval unit and compressor.

Each unit has the rank of its top turn. Units are concatenated, with date and speaker, up to the budget. The metric
is the mean fraction of the answer's words in that text, counting only words that occur in the evidence turns.
`context` is the output of `mem context`.

    python -m benchmarks.units DATA --keep DIR [--set locomo] [--skip 5] [--llmlingua NAME]
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from statistics import fmean

from benchmarks.datasets import DATASET_LOADERS, History
from benchmarks.journals import Workspace
from benchmarks.scratch import build_argument_parser
from memcli import Filter, Journal
from memcli.models.llmlingua import load_lingua
from memcli.recall.service import rank_turns
from memcli.store import memories, turns
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.compression.deletions import DEFAULT_RATE, compress_by_rules, compress_by_scores
from memcli.text.tokens import count_tokens, truncate_text
from memcli.text.words import STOP_WORDS

TOKEN_BUDGETS = (300, 1000)

Compressor = Callable[[Sequence[TurnRow]], list[str]]


def build_compressors(llmlingua_model: str | None) -> dict[str, Compressor]:
    compressors: dict[str, Compressor] = {"verbatim": lambda segment_turns: [turn.text for turn in segment_turns]}
    score_words = cache(lambda words: load_lingua(llmlingua_model).score_words(words))
    for rate in (DEFAULT_RATE, 0.5):
        compressors[f"local {rate}"] = lambda segment_turns, rate=rate: compress_by_rules(
            [turn.text for turn in segment_turns], rate, {turn.speaker for turn in segment_turns}
        )
        if llmlingua_model:
            compressors[f"llmlingua {rate}"] = lambda segment_turns, rate=rate: compress_by_scores(
                [turn.text for turn in segment_turns], rate, lambda words: score_words(tuple(words))
            )
    return compressors


def build_unit_texts(journal: Journal, compressors: dict[str, Compressor]) -> dict[tuple[str, str], dict[int, str]]:
    """Map each (unit, compressor) pair to the text of the enclosing unit, by turn id."""
    turns_by_id = {turn.row_id: turn for turn in turns.stream_turns(journal.services.store, Filter())}
    segments = [
        [turns_by_id[turn_id] for turn_id in segment.sources]
        for segment in memories.stream_memories(journal.services.store, "segment", Filter())
    ]
    conversations = defaultdict(list)
    for turn in turns_by_id.values():
        conversations[turn.conversation_id].append(turn)
    groups_by_unit = {
        "turn": [[turn] for turn in turns_by_id.values()],
        "segment": segments,
        "conversation": conversations.values(),
    }
    unit_texts = {}
    for method, compress in compressors.items():
        compressed_texts = {
            turn.row_id: text for segment in segments for turn, text in zip(segment, compress(segment), strict=True)
        }
        for unit, turn_groups in groups_by_unit.items():
            unit_texts[unit, method] = {}
            for group in turn_groups:
                lines = "\n".join(
                    f"{turn.speaker}: {compressed_texts[turn.row_id]}"
                    for turn in group
                    if compressed_texts.get(turn.row_id)
                )
                unit_texts[unit, method] |= {turn.row_id: lines and f"{group[0].time.date()} {lines}" for turn in group}
    unit_texts["summary", "verbatim"] = {
        turn.row_id: f"{summary.time.date()} {summary.text}"
        for conversation_id, group in conversations.items()
        for summary in memories.list_memories_by_lookup(
            journal.services.store, UNRESTRICTED, "summary", [f"conversation:{conversation_id}"]
        )
        for turn in group
    }
    return unit_texts


def concatenate_units(units: Iterable[str | None], budget: int) -> str:
    text = ""
    for unit in dict.fromkeys(filter(None, units)):
        if count_tokens(text := f"{text}{unit}\n") > budget:
            break
    return truncate_text(text, budget)


def extract_answer_words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower())) - STOP_WORDS


def measure_coverage(
    journal: Journal, history: History, compressors: dict[str, Compressor]
) -> Iterator[tuple[tuple[str, str], int, float]]:
    """Yield (row key, budget, coverage) for each question, budget and (unit, compressor) pair."""
    units, texts = build_unit_texts(journal, compressors), {turn["ref"]: turn["text"] for turn in history.turns}
    for question in history.questions:
        expected_words = extract_answer_words(question.answer) & extract_answer_words(
            " ".join(texts[ref] for ref in question.evidence)
        )
        if not expected_words:
            continue
        ranked_turn_ids = [
            ranked_turn.turn.row_id
            for ranked_turn in rank_turns(journal.services, question.text).turns
            if ranked_turn.is_match
        ]
        for budget in TOKEN_BUDGETS:
            contexts = {
                row_key: concatenate_units(map(unit.get, ranked_turn_ids), budget) for row_key, unit in units.items()
            }
            contexts["context", "verbatim"] = journal.context(question.text, budget=budget).text
            for row_key, text in contexts.items():
                yield row_key, budget, len(expected_words & extract_answer_words(text)) / len(expected_words)


def main() -> None:
    parser = build_argument_parser(__doc__, require_cache=True)
    parser.add_argument("--set", choices=DATASET_LOADERS, default="locomo")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="skip the first N histories")
    parser.add_argument("--limit", type=int, metavar="N", help="use only N histories")
    parser.add_argument("--llmlingua", metavar="NAME", help="measure this LLMLingua-2 model or directory too")
    options = parser.parse_args()
    workspace, compressors = Workspace(options.keep), build_compressors(options.llmlingua)
    table: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for history in DATASET_LOADERS[options.set](options.data)[options.skip :][: options.limit]:
        with workspace.open_journal(history) as journal:
            journal.consolidate()
            for row_key, budget, coverage in measure_coverage(journal, history, compressors):
                table[row_key][budget].append(coverage)
    print(f"{len(table['context', 'verbatim'][TOKEN_BUDGETS[0]])} questions\n")
    print("| Unit | Text |", " | ".join(f"{budget} tokens" for budget in TOKEN_BUDGETS), "|")
    print("|---" * (2 + len(TOKEN_BUDGETS)) + "|")
    for row_key, columns in sorted(table.items()):
        print("|", " | ".join([*row_key, *(f"{fmean(columns[budget]):.3f}" for budget in TOKEN_BUDGETS)]), "|")


if __name__ == "__main__":
    main()
