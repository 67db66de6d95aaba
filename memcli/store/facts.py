"""Queries that are specific to facts."""

import json
from collections.abc import Iterable

from memcli.store import memories
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_memory_condition
from memcli.store.rows import MemoryRow
from memcli.store.visibility import Visibility

_SUBJECT = "json_extract(data, '$.subject')"


def get_correction_timestamps(store: Store, uids: Iterable[str]) -> dict[str, dict[str, int]]:
    """Map each of `uids` to the fields that the user has set and not unset, with their edit times in microseconds."""
    sql = f"select target, field, value, at from edits where target in {PARAMETER_LIST} order by at, uid"
    latest_edits = {
        (target, field): (value, at) for target, field, value, at in store.fetch_rows(sql, (encode_json_array(uids),))
    }
    timestamps: dict[str, dict[str, int]] = {}
    for (target, field), (value, at) in latest_edits.items():
        if json.loads(value):
            timestamps.setdefault(target, {})[field] = at
    return timestamps


def list_subjects(store: Store, visibility: Visibility) -> list[str]:
    """Return the subjects of the visible facts, in descending order of fact count."""
    condition, parameters = visibility.build_memory_condition()
    sql = f"select {_SUBJECT} from memories where kind = 'fact' and not forgotten and {condition}"
    return store.fetch_column(f"{sql} group by 1 order by count(*) desc, 1", parameters)


def list_facts_about(
    store: Store, subject_names: Iterable[str] | None, selector: Selector, *, only_current: bool = False
) -> list[MemoryRow]:
    """Return the facts that `selector` matches, oldest first.

    A fact's subject must be in `subject_names` or, if that is None, must not be the assistant.
    """
    condition, parameters = build_memory_condition(selector)
    if only_current:
        condition += " and status = 'current'"
    subject_condition = f"not in {PARAMETER_LIST}" if subject_names is None else f"in {PARAMETER_LIST}"
    clause = f"where kind = 'fact' and {condition} and {_SUBJECT} {subject_condition} order by at, serial"
    return memories.select_memories(
        store,
        selector.visibility,
        clause,
        [*parameters, encode_json_array(["assistant"] if subject_names is None else subject_names)],
    )
