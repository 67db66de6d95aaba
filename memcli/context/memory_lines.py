"""Formats derived and pinned memories as (text, id) lines of a context."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from memcli.context.block import annotate_dates
from memcli.recall.hits import select_hits
from memcli.recall.search import Ranking
from memcli.records import Fact, Hit, Memory, Plan, Summary, Turn, format_plan_start
from memcli.text.diary_lines import parse_diary_lines
from memcli.text.tokens import truncate_text
from memcli.text.words import extract_terms

Line = tuple[str, str]
DecayedIdFinder = Callable[[list[str]], Collection[str]]

_MAX_FACT_COUNT = 6
_MIN_SCORE = 0.5
_MAX_TURN_TOKENS = 2000


def format_memory_line(memory: Memory) -> Line:
    """Return the (text, id) line of `memory`, with its date and status."""
    day = memory.time.date()
    if isinstance(memory, Turn):
        truncated_text = truncate_text(memory.text, _MAX_TURN_TOKENS)
        turn_text = truncated_text if memory.time_guessed else annotate_dates(truncated_text, memory.time)
        text = f"{day} {memory.speaker}: {turn_text}"
    elif isinstance(memory, Plan):
        status = "" if memory.status == "planned" else f" ({memory.status})"
        text = f"{format_plan_start(memory)}: {memory.text}{status}"
    elif isinstance(memory, Fact) and memory.status == "superseded":
        text = f"{memory.text} (outdated since {(memory.valid_to or 'later')[:10]})"
    else:
        text = f"{memory.text} ({day})"
    return text, memory.id


def list_fact_lines(ranking: Ranking, find_decayed_ids: DecayedIdFinder, *, omit_redundant: bool) -> list[Line]:
    """Return the lines of relevant facts, plus insights for an overview. Outdated facts require a past query.

    With `omit_redundant`, facts that only repeat their turn are omitted, unless a top result is outdated.
    """
    is_about_past = ranking.query.is_about_past
    kinds = ("fact", "insight") if "overview" in ranking.query.intents else ("fact",)
    fact_hits = [
        hit for hit in select_hits(ranking, kinds, _MAX_FACT_COUNT, find_decayed_ids) if hit.score >= _MIN_SCORE
    ]
    has_outdated = any(hit.outdated for hit in fact_hits) or any(
        scored_turn.outdated for scored_turn in ranking.turns[:_MAX_FACT_COUNT]
    )
    if omit_redundant and not has_outdated:
        fact_hits = [hit for hit in fact_hits if not _is_redundant_fact(hit)]
    return [format_memory_line(hit.memory) for hit in fact_hits if is_about_past or not hit.outdated]


def _is_redundant_fact(hit: Hit) -> bool:
    fact = hit.memory
    if not isinstance(fact, Fact) or not hit.turn:
        return False
    return set(extract_terms(fact.text)) <= set(extract_terms(f"{fact.subject} {fact.relation} {hit.turn.text}"))


def format_period_summary(ranking: Ranking, find_decayed_ids: DecayedIdFinder) -> tuple[str, list[Line]]:
    """Return the title and lines of the summary of a time-only query's day, week or month, or empty values."""
    # A summary matches a selector if any source turn does, so it would expose turns that the selector excludes.
    if ranking.query.is_time_only and not ranking.search.selector.is_filtered:
        for hit in select_hits(ranking, ("summary", "turn"), 1, find_decayed_ids):
            if isinstance(hit.memory, Summary):
                return f"Summary of {hit.memory.period}:", list(_format_summary_lines(hit.memory))
    return "", []


def _format_summary_lines(summary: Summary) -> Iterator[Line]:
    for day, text, turn_ids in parse_diary_lines(summary.text):
        reference_time = datetime.combine(day, summary.time.timetz()) if day else summary.time
        yield f"{day or ''} {annotate_dates(text, reference_time)}", f"t{turn_ids[0]}"
