"""Fact lookups for a query: which turns support a matching fact, which are outdated, and which replace them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memcli.recall.candidates import Search
from memcli.store import memories, settings
from memcli.store.rows import MemoryRow
from memcli.store.search import Addresses
from memcli.text.words import extract_terms

_MATCHED_KINDS = ("fact", "plan", "insight")
_MAX_MATCHING_MEMORIES = 12
_MAX_SOURCES_PER_MEMORY = 3
MIN_COVERAGE = 0.6


@dataclass(frozen=True)
class OutdatedTurns:
    """The result of the fact lookups for one query.

    `matching_memories` are the facts, plans and insights that cover most of the query. `replacements` maps the id of
    each outdated turn to the ids of the turns that state the current value, if any.
    """

    matching_memories: list[MemoryRow]
    replacements: dict[int, tuple[int, ...]]

    @cached_property
    def supporting_turn_ids(self) -> frozenset[int]:
        """The ids of the source turns of the matching facts and plans."""
        return frozenset(_list_newest_sources(memory for memory in self.matching_memories if memory.kind != "insight"))

    @property
    def required_turn_ids(self) -> set[int]:
        """The ids of the turns that must be among the candidates."""
        return {turn_id for turn_ids in self.replacements.values() for turn_id in turn_ids} | self.supporting_turn_ids


def compute_coverage(search: Search, text: str) -> float:
    """Return the IDF-weighted fraction of the query's terms that occur in `text`."""
    text_terms, keywords = set(extract_terms(text)), search.keywords
    return float(keywords.normalized_idf @ [term in text_terms for term in keywords.terms])


def matches_query_subject(search: Search, memory: MemoryRow) -> bool:
    """Return whether the subject of `memory` may be the query's subject. True if either has no subject."""
    query = search.query
    subject = str(memory.data.get("subject", "")).casefold()
    if not query.likely_speakers or not subject:
        return True
    names = settings.get_user_names(search.indexes.store) if subject.partition("'s ")[0] == "user" else []
    aliases = " ".join([subject, *names]).casefold()
    return any(name.casefold() in aliases for name in query.likely_speakers) or (
        not query.speakers and subject == "user"
    )


def _find_matching_memories(search: Search) -> list[MemoryRow]:
    keywords = search.keywords
    by_idf = np.argsort(-keywords.idf)
    # A memory that contains none of these terms cannot reach `MIN_COVERAGE`.
    required_indices = by_idf[
        : np.searchsorted(np.cumsum(keywords.normalized_idf[by_idf]), 1 - MIN_COVERAGE, "right") + 1
    ]
    required_terms = [keywords.terms[index] for index in required_indices]
    matches = search.indexes.search_memories(
        search.query.terms, _MATCHED_KINDS, search.selector, _MAX_MATCHING_MEMORIES, required_terms
    )
    return [
        memory
        for memory in matches
        if compute_coverage(search, memory.text) >= MIN_COVERAGE and matches_query_subject(search, memory)
    ]


def find_outdated_turns(search: Search, addresses: Addresses) -> OutdatedTurns:
    """Find the memories that match the query, and the outdated turns among their sources and `addresses`."""
    indexes, matching_memories = search.indexes, _find_matching_memories(search)
    superseded_facts = {
        fact.id: fact
        for fact in [*indexes.list_superseded_facts(search.selector.visibility, addresses), *matching_memories]
        if fact.status == "superseded"
    }
    related_facts = memories.list_memories_by_lookup(
        indexes.store,
        search.selector.visibility,
        "fact",
        {fact.lookup for fact in superseded_facts.values() if fact.lookup},
    )
    current_facts = [fact for fact in related_facts if fact.status == "current" and not fact.forgotten]
    replacements: dict[int, tuple[int, ...]] = {}
    for fact in superseded_facts.values():
        same_key_facts = [memory for memory in current_facts if memory.lookup == fact.lookup]
        current_source_ids = {turn_id for memory in same_key_facts for turn_id in memory.sources}
        replacement_ids = _list_newest_sources(memory for memory in same_key_facts if _is_replacement(memory, fact))
        replacements |= {turn_id: replacement_ids for turn_id in fact.sources if turn_id not in current_source_ids}
    return OutdatedTurns(matching_memories, replacements)


def _is_replacement(current_fact: MemoryRow, superseded_fact: MemoryRow) -> bool:
    object_terms = [set(extract_terms(str(fact.data.get("object", "")))) for fact in (current_fact, superseded_fact)]
    return bool(superseded_fact.data.get("single") or object_terms[0] & object_terms[1])


def _list_newest_sources(memory_rows: Iterable[MemoryRow]) -> tuple[int, ...]:
    return tuple(turn_id for memory in memory_rows for turn_id in memory.sources[-_MAX_SOURCES_PER_MEMORY:])
