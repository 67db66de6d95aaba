"""The list of derived tables. Writes, undo, erasure, export and repair reach them only through this list."""

from collections.abc import Sequence

from memcli.store import health, keywords, memories, memory_writes, tag_index, tags, uses, vectors
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.derived_table import DerivedTable, TurnContent


def _list_addresses(store: Store, turn_ids: Sequence[int]) -> list[int]:
    return store.fetch_column(f"select address from turns where id in {PARAMETER_LIST}", (encode_json_array(turn_ids),))


DERIVED_TABLES = (
    DerivedTable(
        name="keywords",
        table_pattern="(memory_)?keyword.*",
        index_turns=lambda store, turns: keywords.index_turns(store, [(turn.address, turn.terms) for turn in turns]),
        remove_turns=lambda store, turn_ids: keywords.unindex_turns(store, _list_addresses(store, turn_ids)),
        check=health.check_keywords,
        repair=health.rebuild_keywords,
    ),
    DerivedTable(
        name="tags",
        table_pattern="tag_keys",
        index_turns=tags.insert_tag_keys,
        remove_turns=tags.delete_tag_keys,
        check=tag_index.check_tag_keys,
        repair=tag_index.repair_tag_keys,
    ),
    DerivedTable(
        name="vectors",
        table_pattern=r"(bits|vectors)_\d.*|unembedded",
        index_turns=lambda store, turns: vectors.enqueue_turns(store, [turn.address for turn in turns]),
        remove_turns=lambda store, turn_ids: vectors.delete_vectors(store, _list_addresses(store, turn_ids)),
        check=health.check_vectors,
        repair=health.repair_vectors,
    ),
    DerivedTable(
        name="sources",
        table_pattern="memories|sources",
        remove_turns=lambda store, turn_ids: memory_writes.retract_memories(
            store, memory_writes.list_citing_serials(store, turn_ids)
        ),
        check=health.check_memories,
        repair=health.repair_memories,
        change_kind="memory",
        revert_change=memory_writes.revert_change,
        stream_records=lambda store, kind, selector: (
            row.to_record() for row in memories.stream_memories(store, kind, selector)
        ),
    ),
    uses.STRENGTHS.build_declaration(),
)


def index_turns(store: Store, turns: Sequence[TurnContent]) -> None:
    """Add `turns`, which are already stored, to every index."""
    for table in DERIVED_TABLES:
        table.index_turns(store, turns)


def remove_turns(store: Store, turn_ids: Sequence[int]) -> None:
    """Delete the data derived from the text of `turn_ids`. Call this before deleting or changing their rows."""
    for table in DERIVED_TABLES:
        table.remove_turns(store, turn_ids)
