"""Queries on the search indexes. Results are arrays of turn addresses, so that ranking loads little text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memcli.store import memories, vectors
from memcli.store.bits import SignBitIndex
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_memory_condition, build_turn_condition
from memcli.store.rows import TURN_INDEX_BITS, MemoryRow
from memcli.store.vectors import PASSAGE_BITS, Vectors
from memcli.store.visibility import Visibility

Addresses = NDArray[np.int64]

SAMPLE_SIZE = 256
_SECONDS_PER_DAY = 24 * 3600
_MAX_CACHED_TERMS = 2000
# Up to this many turns, an exact scan of the vectors is faster than a sign-bit search.
_MAX_EXACT_SCAN_TURNS = 1000
# The number of passages to rescore per requested turn.
_RESCORE_FACTOR = 5


def _parse_integers(integer_list_text: str | None) -> Addresses:
    """Parse a `group_concat` result into an array. Fetching one string is many times faster than fetching rows."""
    return np.fromstring(integer_list_text or "", np.int64, sep=",")


def _encode_addresses(addresses: Addresses) -> str:
    """Encode `addresses` as a JSON array parameter, without per-element checks."""
    return str(addresses.tolist())


def deduplicate_sorted(sorted_values: Addresses) -> Addresses:
    """Return `sorted_values` without duplicates."""
    return np.concatenate([sorted_values[:1], sorted_values[1:][sorted_values[1:] != sorted_values[:-1]]])


def compute_union(*arrays: Addresses) -> Addresses:
    """Return the sorted union of `arrays`. `np.unique` is slower, and imports `numpy.ma` on first use."""
    return deduplicate_sorted(np.sort(np.concatenate([np.zeros(0, np.int64), *arrays])))


def is_in_sorted(values: Addresses, sorted_values: Addresses) -> NDArray[np.bool_]:
    """Return a mask of which `values` occur in `sorted_values`."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    return np.asarray(sorted_values.take(sorted_values.searchsorted(values), mode="clip") == values)


@dataclass(frozen=True)
class Selection:
    """The addresses that a selector resolves to. `hidden` turns are ignored entirely.

    `allowed` is None if unrestricted. Turns outside it are not returned, but still contribute neighbour features.
    """

    hidden: Addresses
    allowed: Addresses | None

    def is_allowed(self, addresses: Addresses) -> NDArray[np.bool_]:
        return ~is_in_sorted(addresses, self.hidden) if self.allowed is None else is_in_sorted(addresses, self.allowed)


@dataclass(frozen=True)
class TurnMetadata:
    """Turn metadata without text, sorted by address. `local_times` are wall-clock seconds in each turn's time zone."""

    addresses: Addresses
    local_times: NDArray[np.int64]
    term_counts: NDArray[np.int64]
    speakers: list[str]


class Indexes:
    """A caching reader of a journal's indexes. Its cache is valid while `is_current` returns True."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._state = self._read_state()
        self.turn_count = store.get_counter("turns")
        self.mean_term_count = max(store.get_counter("terms") / max(self.turn_count, 1), 1.0)
        self.vector_index = vectors.get_active_index(store)
        self._postings: dict[str, Addresses] = {}
        self._selection: tuple[Selector, Selection] | None = None

    def _read_state(self) -> tuple[int, int]:
        return self.store.fetch_value("pragma data_version"), self.store.fetch_value("select total_changes()")

    def is_current(self) -> bool:
        """Return whether no connection has written to the database since this object was created."""
        return self._state == self._read_state()

    def _fetch_addresses(self, sql: str, parameters: Sequence[object] = ()) -> Addresses:
        return np.sort(
            _parse_integers(self.store.fetch_value(f"select group_concat(address) from ({sql})", parameters))
        )

    def resolve_selector(self, selector: Selector) -> Selection:
        if self._selection is None or self._selection[0] != selector:
            sql = "select address from turns indexed by turns_forgotten where forgotten"
            visible_sql, visible_parameters = selector.visibility.build_turn_condition()
            if selector.visibility.is_scoped:
                sql += f" union select address from turns where not ({visible_sql})"
            elif not selector.visibility.include_private:
                sql += " union select address from turns indexed by turns_private where private"
            condition, parameters = build_turn_condition(selector)
            allowed_addresses = (
                self._fetch_addresses(f"select address from turns where {condition}", parameters)
                if selector.is_filtered
                else None
            )
            self._selection = selector, Selection(self._fetch_addresses(sql, visible_parameters), allowed_addresses)
        return self._selection[1]

    @cached_property
    def speakers(self) -> list[str]:
        return self.store.fetch_column("select distinct name from speakers")

    @cached_property
    def session_count(self) -> int:
        """The approximate number of sessions."""
        return int(self.store.fetch_value("select max(id) from sessions") or 0)

    def list_conversation_addresses(self, speakers: Iterable[str]) -> Addresses:
        """Return the addresses of all turns in the conversations that include any of `speakers`."""
        conversations_sql = f"select conversation_id from speakers where name in {PARAMETER_LIST}"
        sql = f"select id, next_position from sessions where conversation_id in ({conversations_sql}) order by id"
        session_ids, sizes = (
            np.array(self.store.fetch_rows(sql, (encode_json_array(speakers),)), np.int64).reshape(-1, 2).T
        )
        base_offsets = np.repeat((session_ids << TURN_INDEX_BITS) - (np.cumsum(sizes) - sizes), sizes)
        return np.asarray(base_offsets + np.arange(sizes.sum()), np.int64)

    def get_postings(self, term: str) -> Addresses:
        """Return the sorted addresses of the occurrences of `term`, one per occurrence."""
        if term not in self._postings:
            if len(self._postings) >= _MAX_CACHED_TERMS:
                self._postings.clear()
            sql = "select group_concat(doc) from keyword_instances where term = ?"
            self._postings[term] = _parse_integers(self.store.fetch_value(sql, (term,)))
        return self._postings[term]

    def filter_indexed_terms(self, terms: Iterable[str]) -> list[str]:
        """Return the subset of `terms` that occur in at least one turn."""
        sql = "select value from json_each(?) where exists (select 1 from keyword_instances where term = value)"
        return self.store.fetch_column(sql, (encode_json_array(terms),))

    def find_substring_matches(self, text: str, terms: Sequence[str], selector: Selector, limit: int) -> Addresses:
        """Return the addresses of the last `limit` turns that match `selector` and contain `text`, ignoring case.

        `terms` restricts the search through the keyword index. If it is empty, this may scan the whole table.
        """
        condition, parameters = build_turn_condition(selector)
        predicate = f"instr(lower(turns.text), lower(?)) and {condition}"
        if not terms:
            return self._fetch_addresses(
                f"select address from turns where {predicate} order by id desc limit ?", [text, *parameters, limit]
            )
        sql = f"""select address from keywords cross join turns on address = keywords.rowid
            where keywords match ? and {predicate} order by keywords.rowid desc limit ?"""
        return self._fetch_addresses(sql, [_build_fts_query(terms, "AND"), text, *parameters, limit])

    def list_addresses_between(self, start: int, end: int) -> Addresses:
        """Return the addresses of the turns whose local wall-clock time, in seconds, is in [`start`, `end`)."""
        sql = "select address from turns where at between ? and ? and at + utc_offset between ? and ?"
        return self._fetch_addresses(sql, (start - _SECONDS_PER_DAY, end + _SECONDS_PER_DAY, start, end - 1))

    def load_metadata(self, addresses: Addresses) -> TurnMetadata:
        """Load the metadata of the turns at `addresses`, skipping addresses without a turn."""
        sql = f"""select address, at + utc_offset, terms, speaker from turns
            where address in {PARAMETER_LIST} order by address"""
        rows = self.store.fetch_rows(sql, (_encode_addresses(addresses),))
        turn_addresses, local_times, term_counts = np.array([row[:3] for row in rows], np.int64).reshape(-1, 3).T
        return TurnMetadata(turn_addresses, local_times, term_counts, [row[3] for row in rows])

    def load_passages(self, addresses: Addresses) -> tuple[Addresses, Vectors]:
        """Return the turn address and the vector of each passage of the turns at `addresses`, in order."""
        ids, passage_vectors = vectors.load_passage_vectors(self.store, self.vector_index, addresses.tolist())
        return ids >> PASSAGE_BITS, passage_vectors

    @cached_property
    def sample(self) -> Vectors:
        """One vector per turn of a deterministic sample, for estimating the distribution of a query's cosines."""
        if not (index := self.vector_index) or not index.dimensions:
            return np.zeros((0, 0), np.float32)
        min_id, max_id = (
            self.store.fetch_value(f"select {aggregate}(id) from turns") or 0 for aggregate in ("min", "max")
        )
        # A golden-ratio sequence spreads the sample evenly, without aliasing with alternating speakers.
        sample_ids = min_id + (np.arange(SAMPLE_SIZE) * 0.6180339887 % 1 * (max_id - min_id + 1)).astype(np.int64)
        sql = f"""select vector from {index.vectors_table}
            where id in (select address << {PASSAGE_BITS} from turns where id in {PARAMETER_LIST})"""
        return vectors.decode_int8(
            self.store.fetch_column(sql, (encode_json_array(sample_ids.tolist()),)), index.dimensions
        )

    @cached_property
    def _bits(self) -> SignBitIndex:
        assert self.vector_index
        return SignBitIndex(self.store, self.vector_index)

    def find_nearest(self, vector: Vectors, count: int, within: Addresses | None = None) -> Addresses:
        """Return up to `count` addresses (from `within`, if set) whose passages are nearest to `vector`, best first."""
        if not (index := self.vector_index) or not index.dimensions:
            return np.zeros(0, np.int64)
        if within is None:
            within = compute_union(self._bits.find_nearest(vector, _RESCORE_FACTOR * count))
        elif len(within) > _MAX_EXACT_SCAN_TURNS:
            mask = is_in_sorted(self._bits.addresses, within)
            within = compute_union(
                self._bits.find_nearest(vector, max(_RESCORE_FACTOR * count, _MAX_EXACT_SCAN_TURNS), mask)
            )
        sql = f"""select a.value, min(vec_distance_cosine(vec_int8(vector), vec_int8(?))) as distance
            {vectors.build_address_join(index)} where length(vector) = ?
            group by a.value having distance is not null order by distance limit ?"""
        parameters = (vectors.encode_int8(vector), _encode_addresses(within), index.dimensions, count)
        return np.array(self.store.fetch_column(sql, parameters), np.int64)

    def search_memories(
        self,
        terms: Sequence[str],
        kinds: Iterable[str],
        selector: Selector,
        limit: int,
        required_terms: Sequence[str] = (),
    ) -> list[MemoryRow]:
        """Return, unordered, the top `limit` memories of `kinds` by BM25 for any of `terms`.

        If `required_terms` is not empty, only memories with at least one of them are ranked, which is much faster.
        """
        if not terms:
            return []
        query = " AND ".join(
            f"({_build_fts_query(term_group, 'OR')})" for term_group in (required_terms, terms) if term_group
        )
        condition, parameters = build_memory_condition(selector)
        top_k_sql = f"""select serial from memory_keywords cross join memories on serial = memory_keywords.rowid
            where memory_keywords match ? and kind in {PARAMETER_LIST} and status is not 'merged' and {condition}
            order by rank limit ?"""
        return memories.select_memories(
            self.store,
            selector.visibility,
            f"where serial in ({top_k_sql})",
            [query, encode_json_array(kinds), *parameters, limit],
        )

    def list_summaries(self, period: str, selector: Selector) -> list[MemoryRow]:
        """Return the summaries that match `selector` and have the day, week or month key `period`."""
        condition, parameters = build_memory_condition(selector)
        clause = f"indexed by memories_lookup where kind = 'summary' and lookup = ? and {condition}"
        return memories.select_memories(self.store, selector.visibility, clause, [period, *parameters])

    def list_superseded_facts(self, visibility: Visibility, addresses: Addresses) -> list[MemoryRow]:
        """Return the superseded facts that cite the turns at `addresses`."""
        citing_sql = (
            f"select serial from turns cross join sources on turn_id = turns.id where address in {PARAMETER_LIST}"
        )
        clause = f"where serial in ({citing_sql}) and +kind = 'fact' and status = 'superseded' and not forgotten"
        return memories.select_memories(self.store, visibility, clause, (_encode_addresses(addresses),))

    def get_addresses(self, turn_ids: Iterable[int]) -> Addresses:
        return self._fetch_addresses(
            f"select address from turns where id in {PARAMETER_LIST}", (encode_json_array(turn_ids),)
        )

    def list_citing_memories(
        self, turn_ids: Iterable[int], kinds: Iterable[str], selector: Selector
    ) -> list[MemoryRow]:
        """Return the memories of `kinds` that cite any of `turn_ids` and match `selector`."""
        condition, parameters = build_memory_condition(selector)
        clause = f"""where serial in (select serial from sources where turn_id in {PARAMETER_LIST})
            and +kind in {PARAMETER_LIST}
            and status is not 'merged' and {condition}"""
        return memories.select_memories(
            self.store,
            selector.visibility,
            clause,
            [encode_json_array(turn_ids), encode_json_array(kinds), *parameters],
        )


def _build_fts_query(terms: Iterable[str], operator: str) -> str:
    """Join `terms` with `operator` into an FTS5 query. Terms never contain quotation marks."""
    return f" {operator} ".join(f'"{term}"' for term in terms)
