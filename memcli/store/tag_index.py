"""Checking and repairing `tag_keys`, the derived index that tag filters query."""

import json

from memcli.store.connection import Store
from memcli.text.phrases import format_count
from memcli.text.tags import build_tag_keys


def _find_mismatched_tag_keys(store: Store) -> dict[int, dict[str, bool]]:
    """Return the expected keys of each turn whose rows in `tag_keys` differ from them, or that no longer exists."""
    sql = """select id, text, (select json_group_array(tag) from tags where turn_id = turns.id),
        (select json_group_object(key, explicit) from tag_keys where turn_id = turns.id) from turns"""
    mismatches = {
        turn_id: expected
        for turn_id, text, tags, stored_keys in store.stream_rows(sql)
        if (expected := build_tag_keys(json.loads(tags), text)) != json.loads(stored_keys)
    }
    orphaned_ids = store.fetch_column("select turn_id from tag_keys where turn_id not in (select id from turns)")
    return mismatches | {turn_id: {} for turn_id in orphaned_ids}


def check_tag_keys(store: Store) -> str | None:
    with store.begin_read():
        mismatches = _find_mismatched_tag_keys(store)
    return f"{format_count(len(mismatches), 'turn')} with incorrect tag keys" if mismatches else None


def repair_tag_keys(store: Store) -> None:
    with store.begin_write():
        for turn_id, keys in _find_mismatched_tag_keys(store).items():
            store.execute_sql("delete from tag_keys where turn_id = ?", (turn_id,))
            store.execute_many("insert into tag_keys values (?, ?, ?)", [(key, turn_id, keys[key]) for key in keys])
