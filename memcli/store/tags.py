"""Turns' tags, and the index of normalized keys that tag filters query."""

from collections.abc import Iterable, Sequence

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.derived_table import TurnContent
from memcli.text.tags import build_tag_keys, normalize_tag


def replace_tags(store: Store, turn_id: int, tags: Sequence[str]) -> None:
    """Replace the tags of the turn `turn_id` with `tags`."""
    store.execute_sql("delete from tags where turn_id = ?", (turn_id,))
    store.execute_many("insert or ignore into tags values (?, ?)", [(turn_id, tag) for tag in tags])


def insert_tag_keys(store: Store, turns: Sequence[TurnContent]) -> None:
    """Index each turn by its tags and by the tags written in its text."""
    rows = [
        (key, turn.id, explicit) for turn in turns for key, explicit in build_tag_keys(turn.tags, turn.text).items()
    ]
    store.execute_many("insert into tag_keys values (?, ?, ?)", rows)


def delete_tag_keys(store: Store, turn_ids: Sequence[int]) -> None:
    store.execute_sql(f"delete from tag_keys where turn_id in {PARAMETER_LIST}", (encode_json_array(turn_ids),))


def list_unknown_tags(store: Store, tags: Iterable[str]) -> list[str]:
    """Return those of `tags` that no turn has."""
    return [
        tag
        for tag in tags
        if not store.fetch_value("select 1 from tag_keys where key = ? limit 1", (normalize_tag(tag),))
    ]
