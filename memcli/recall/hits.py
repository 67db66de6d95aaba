"""The result list of `recall`: turns and derived memories, deduplicated by their source turns."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from memcli.recall.outdated import MIN_COVERAGE, compute_coverage, matches_query_subject
from memcli.recall.search import Ranking, ScoredTurn
from memcli.records import Hit
from memcli.store.rows import MemoryRow
from memcli.text.words import extract_terms

# Between entries with equal scores, the kind that comes first here is listed.
_KIND_PRECEDENCE = ("plan", "fact", "summary", "topic", "insight", "segment", "turn")
_INDEXED_KINDS = ("fact", "plan", "topic", "insight")
_MAX_SHORT_ANSWER_CHARACTERS = 160
_FULL_COVERAGE = 0.99
_MIN_SEGMENT_MATCHES = 3
# When a summary is listed, turns with fewer terms are omitted as small talk.
_MIN_TERMS_WITH_SUMMARY = 8


@dataclass(frozen=True)
class _ResultEntry:
    """A result list entry: a derived memory, or `best_turn` itself if `memory` is None."""

    score: float
    best_turn: ScoredTurn | None
    memory: MemoryRow | None = None

    @property
    def id(self) -> str:
        return self.memory.id if self.memory else self.best_turn.turn.id if self.best_turn else ""

    @property
    def turn_ids(self) -> Collection[int]:
        return self.memory.sources if self.memory else [self.best_turn.turn.row_id] if self.best_turn else []


def select_hits(
    ranking: Ranking, kinds: Collection[str], limit: int, find_decayed_ids: Callable[[list[str]], Collection[str]]
) -> list[Hit]:
    """Return up to `limit` best memories of `kinds`, omitting weak matches that `find_decayed_ids` returns."""
    matches = [match for match in ranking.turns if match.is_match]
    derived_kinds = [kind for kind in kinds if kind != "turn"]
    if "turn" in kinds:
        entries = list(_find_substitutes(ranking, matches[: 3 * limit], derived_kinds))
        if any(entry.memory and entry.memory.kind == "summary" for entry in entries):
            matches = [match for match in matches if len(extract_terms(match.focus)) >= _MIN_TERMS_WITH_SUMMARY]
        entries += [_ResultEntry(match.score, match) for match in matches]
    else:
        entries = list(_score_derived_memories(ranking, matches, derived_kinds, limit))
    entries.sort(
        key=lambda entry: (-entry.score, _KIND_PRECEDENCE.index(entry.memory.kind if entry.memory else "turn"))
    )
    weak_ids = [entry.id for entry in entries[: 3 * limit] if entry.best_turn and entry.best_turn.is_weak]
    decayed_ids, seen_turn_ids = set(find_decayed_ids(weak_ids) if weak_ids else ()), set[int]()
    selected_hits: list[Hit] = []
    for entry in entries:
        # If turns are not requested, two memories are duplicates only if they have the same best turn.
        turn_ids = entry.turn_ids if "turn" in kinds else [entry.best_turn.turn.row_id] if entry.best_turn else []
        allow_overlap = "turn" not in kinds and entry.memory and entry.memory.kind in ("fact", "plan")
        if (
            len(selected_hits) < limit
            and entry.id not in decayed_ids
            and (allow_overlap or seen_turn_ids.isdisjoint(turn_ids))
        ):
            selected_hits.append(_build_hit(entry, ranking))
            seen_turn_ids.update(turn_ids)
    return selected_hits


def _find_citing_memories(
    ranking: Ranking, matches: list[ScoredTurn], kinds: Iterable[str]
) -> Iterator[tuple[MemoryRow, list[ScoredTurn]]]:
    """Yield each memory of `kinds` that cites any of `matches`, with the matches that it cites, best first."""
    search = ranking.search
    for memory in search.indexes.list_citing_memories([match.turn.row_id for match in matches], kinds, search.selector):
        sources = set(memory.sources)
        yield memory, [match for match in matches if match.turn.row_id in sources]


def _score_derived_memories(
    ranking: Ranking, matches: list[ScoredTurn], kinds: list[str], limit: int
) -> Iterator[_ResultEntry]:
    """Yield derived memories of `kinds`, scored by their best source turns and their coverage of the query."""
    search, query = ranking.search, ranking.query
    candidates = {
        memory.id: (memory, cited_turns[:3]) for memory, cited_turns in _find_citing_memories(ranking, matches, kinds)
    }
    for memory in search.indexes.search_memories(
        query.terms, set(kinds) & set(_INDEXED_KINDS), search.selector, 2 * limit
    ):
        candidates.setdefault(memory.id, (memory, []))
    period_summaries = _find_period_summaries(ranking) if "summary" in kinds else []
    candidates |= {memory.id: (memory, []) for memory in period_summaries if query.is_time_only}
    for memory, cited_turns in candidates.values():
        query_coverage = compute_coverage(search, f"{memory.data.get('title', '')} {memory.text}")
        query_coverage = 2 if memory in period_summaries else query_coverage
        if query_coverage >= 0.5 or (
            cited_turns and (cited_turns[0].is_direct_match or memory.kind not in ("fact", "plan"))
        ):
            support = sum(match.score * weight for match, weight in zip(cited_turns, (0.8, 0.15, 0.05), strict=False))
            is_outdated = memory.status == "superseded" and not query.is_about_past
            score = (
                min(0.5 * support + 0.5 * query_coverage, 1)
                * (0.5 if is_outdated else 1)
                * (1 if matches_query_subject(search, memory) else 0.3)
            )
            yield _ResultEntry(score, cited_turns[0] if cited_turns else None, memory)


def _find_substitutes(ranking: Ranking, matches: list[ScoredTurn], kinds: list[str]) -> Iterator[_ResultEntry]:
    """Yield the derived memories that are listed instead of their source turns. By default the turn is listed."""
    search, query = ranking.search, ranking.query
    if query.is_time_only and matches and "summary" in kinds:
        yield from (_ResultEntry(matches[0].score, None, summary) for summary in _find_period_summaries(ranking))
    is_overview = "overview" in query.intents
    eligible_kinds = {
        "summary": False,
        "topic": is_overview,
        "segment": is_overview or query.is_time_only or "question" not in query.intents,
    }
    kinds = [kind for kind in kinds if eligible_kinds.get(kind, True)]
    if not kinds:
        return
    seen_ids = set()
    for memory, cited_turns in _find_citing_memories(ranking, matches, kinds):
        seen_ids.add(memory.id)
        if _should_replace_turn(ranking, memory, cited_turns):
            yield _ResultEntry(cited_turns[0].score, cited_turns[0], memory)
    # An edited fact or an insight may match where none of its turns does.
    for memory in ranking.matching_memories:
        if (
            memory.kind in kinds
            and memory.id not in seen_ids
            and compute_coverage(search, memory.text) >= _FULL_COVERAGE
        ):
            yield _ResultEntry(matches[-1].score if matches else 0.5, None, memory)


def _should_replace_turn(ranking: Ranking, memory: MemoryRow, cited_turns: list[ScoredTurn]) -> bool:
    search, query = ranking.search, ranking.query
    if memory.kind in ("segment", "topic"):
        if query.is_time_only:
            return memory.kind == "segment" and len(cited_turns) >= _MIN_SEGMENT_MATCHES
        title_matches = compute_coverage(search, memory.data.get("title", "")) >= _FULL_COVERAGE
        return title_matches and len(cited_turns) >= _MIN_SEGMENT_MATCHES
    memory_coverage, turn_coverage = (
        compute_coverage(search, memory.text),
        compute_coverage(search, cited_turns[0].focus),
    )
    if (
        memory_coverage < max(MIN_COVERAGE, turn_coverage)
        or cited_turns[0].parts["exact"] > 0
        or not matches_query_subject(search, memory)
    ):
        return False
    # A plan adds its date. A fact must cover more query terms than its turn to justify losing the turn's details.
    return memory.kind == "plan" or memory_coverage > turn_coverage


def _find_period_summaries(ranking: Ranking) -> list[MemoryRow]:
    """Return the summaries of exactly the query's day, week or month. Private turns have a separate summary."""
    period, search = ranking.query.period, ranking.search
    if period is None:
        return []
    first_day, last_day = period.start.date(), (period.end - timedelta(seconds=1)).date()
    day_count = (last_day - first_day).days + 1
    middle = first_day + (last_day - first_day) / 2
    period_key = str(first_day) if day_count == 1 else f"{middle:%G-W%V}" if 5 <= day_count <= 8 else f"{middle:%Y-%m}"
    return (
        search.indexes.list_summaries(period_key, search.selector)
        if day_count == 1 or 5 <= day_count <= 8 or 28 <= day_count <= 31
        else []
    )


def _build_hit(entry: _ResultEntry, ranking: Ranking) -> Hit:
    best_turn, memory, query = entry.best_turn, entry.memory, ranking.query
    query_terms = (*query.weights, *(() if query.terms else query.name_terms))
    details: dict[str, Any] = (
        {"focus": best_turn.focus, "features": best_turn.features, "parts": best_turn.parts} if best_turn else {}
    )
    if memory:
        turn = best_turn.turn.to_record() if best_turn else None
        is_outdated = memory.status == "superseded"
        return Hit(
            memory=memory.to_record(), score=entry.score, outdated=is_outdated, turn=turn, terms=query_terms, **details
        )
    assert best_turn
    previous_turn = best_turn.previous_turn
    is_short_reply = (
        previous_turn
        and previous_turn.speaker != best_turn.turn.speaker
        and len(best_turn.turn.text) <= _MAX_SHORT_ANSWER_CHARACTERS
    )
    question = (
        previous_turn.to_record()
        if previous_turn and is_short_reply and ("?" in previous_turn.text or "？" in previous_turn.text)
        else None
    )
    return Hit(
        memory=best_turn.turn.to_record(),
        score=entry.score,
        outdated=best_turn.outdated,
        question=question,
        terms=query_terms,
        **details,
    )
