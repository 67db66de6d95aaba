"""Insights about recurring phrases in segments and about superseded facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from memcli.passes.base import NewMemory
from memcli.reflection.units import format_day
from memcli.store import memories, turns
from memcli.store.chat import SegmentKeywords
from memcli.store.connection import Store
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.digests import compute_hex_digest
from memcli.text.words import extract_terms

MAX_THEMES = 5
MIN_OCCURRENCES = 3
_MAX_CITATIONS = 12
# Mood changes are not reported.
_TRANSIENT_RELATIONS = ("feels", "seems")


def find_themes(store: Store, outlines: Sequence[SegmentKeywords], is_selection: bool = False) -> Iterator[NewMemory]:
    """Yield the phrases that occur on the most days. If `is_selection`, each conversation counts separately."""
    min_occurrences = (
        2 if is_selection and len({_get_occurrence_key(outline, True) for outline in outlines}) < 6 else MIN_OCCURRENCES
    )
    used_terms: set[str] = set()
    theme_segment_ids: list[set[str]] = []
    ranked_phrases = _rank_recurring_phrases(outlines, is_selection, min_occurrences)
    for phrase_terms, phrase, occurrences in ranked_phrases[: 4 * MAX_THEMES]:
        segment_ids = {outline.id for outline in occurrences}
        # Phrases that share a term or always co-occur are one theme.
        if (
            len(theme_segment_ids) == MAX_THEMES
            or not used_terms.isdisjoint(phrase_terms)
            or any(segment_ids <= other_ids for other_ids in theme_segment_ids)
        ):
            continue
        # Count every occurrence, but cite only the first and the most recent ones.
        cited_turns = _find_matching_turns(
            store, phrase_terms, [occurrences[0], *occurrences[1:][-(_MAX_CITATIONS - 1) :]]
        )
        if len(cited_turns) >= min_occurrences and any(phrase.lower() in turn.text.lower() for turn in cited_turns):
            used_terms, theme_segment_ids = used_terms | phrase_terms, [*theme_segment_ids, segment_ids]
            span = (
                f"on {len(occurrences)} days from {format_day(occurrences[0].day)} to {format_day(occurrences[-1].day)}"
            )
            yield NewMemory(
                kind="insight",
                text=f"“{phrase}” keeps coming up: {f'in {len(occurrences)} places' if is_selection else span}.",
                sources=[turn.row_id for turn in cited_turns],
                slot=compute_hex_digest("theme", str(is_selection), *sorted(phrase_terms)),
                time=cited_turns[-1].time,
                lookup="theme",
                importance=0.4,
            )


def _get_occurrence_key(outline: SegmentKeywords, is_selection: bool) -> object:
    return (outline.day, outline.conversation) if is_selection else outline.day


def _rank_recurring_phrases(
    outlines: Sequence[SegmentKeywords], is_selection: bool, min_occurrences: int
) -> list[tuple[frozenset[str], str, list[SegmentKeywords]]]:
    """Return (terms, text, one segment per occurrence) for each recurring phrase, highest weight first."""
    inverted_index: dict[str, set[int]] = defaultdict(set)
    phrase_by_terms: dict[frozenset[str], str] = {}
    for index, outline in enumerate(outlines):
        phrases = {frozenset(extract_terms(phrase)): phrase for phrase in outline.phrases}
        phrase_by_terms |= phrases
        for term in {term for key in phrases for term in key}.union(outline.keywords):
            inverted_index[term].add(index)
    ranked_phrases = []
    for key, phrase in phrase_by_terms.items():
        indices = sorted(set.intersection(*(inverted_index[term] for term in key))) if key else []
        occurrences = list(
            {_get_occurrence_key(outlines[index], is_selection): outlines[index] for index in indices}.values()
        )
        if len(occurrences) >= min_occurrences:
            weight = sum(max(outline.keywords.get(term, 1.0) for term in key) for outline in occurrences)
            ranked_phrases.append((weight * min(len(phrase.split()), 2), key, phrase, occurrences))
    ranked_phrases.sort(key=lambda entry: (-entry[0], entry[2]))
    return [entry[1:] for entry in ranked_phrases]


def _find_matching_turns(
    store: Store, phrase_terms: frozenset[str], outlines: Sequence[SegmentKeywords]
) -> list[TurnRow]:
    """Return the first turn of each segment that contains all of `phrase_terms`."""
    segments = memories.get_memories_by_id(store, UNRESTRICTED, [outline.id for outline in outlines])
    matching_turns: list[TurnRow] = []
    for outline in outlines:
        segment_turns = turns.get_turns_by_id(store, UNRESTRICTED, segments[outline.id].sources).values()
        matches = (
            turn
            for turn in segment_turns
            if not turn.forgotten and phrase_terms <= set(extract_terms(turn.text[:4000]))
        )
        matching_turns += filter(None, [next(matches, None)])
    return matching_turns


def describe_fact_change(store: Store, fact_id: str) -> Iterator[NewMemory]:
    """Yield an insight with the old and new text if the fact `fact_id` has been superseded."""
    old_fact = memories.get_memories_by_id(store, UNRESTRICTED, [fact_id]).get(fact_id)
    if old_fact is None or old_fact.status != "superseded" or old_fact.forgotten or not old_fact.data.get("valid_to"):
        return
    if old_fact.data.get("relation") in _TRANSIENT_RELATIONS:
        return
    for new_fact in memories.list_unit_memories(store, UNRESTRICTED, old_fact.producer, old_fact.unit):
        is_successor = (
            new_fact.id != fact_id
            and new_fact.status != "merged"
            and new_fact.data.get("valid_from") == old_fact.data.get("valid_to")
        )
        if is_successor and not new_fact.forgotten and not (new_fact.private or old_fact.private):
            new_text, old_text = new_fact.text.rstrip(".。"), old_fact.text.rstrip(".。")
            text = f"A change in {new_fact.time:%B %Y}: {new_text} (before: {old_text})."
            yield NewMemory(
                kind="insight",
                text=text,
                sources=[*new_fact.sources, *old_fact.sources],
                slot=f"change {old_fact.uid}",
                time=new_fact.time,
                lookup="change",
                importance=0.5,
            )
            return
