"""Deleting turns together with the rows that refer to them."""

from collections.abc import Sequence

from memcli.store import edits, replies, turns
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array


def delete_turns_cascading(store: Store, turn_ids: Sequence[int]) -> None:
    """Delete turns with their edits and uses, and every memory that cites them. Their replies retain their flags."""
    uids = set(
        store.fetch_column(f"select uid from turns where id in {PARAMETER_LIST}", (encode_json_array(turn_ids),))
    )
    reply_ids = replies.preserve_inherited_flags(store, uids)
    encoded_uids = (encode_json_array(uids),)
    store.execute_sql(f"delete from edits where target in {PARAMETER_LIST}", encoded_uids)
    store.execute_sql(f"delete from uses where target in {PARAMETER_LIST}", encoded_uids)
    store.execute_sql(f"delete from merge_changes where key in {PARAMETER_LIST}", encoded_uids)
    store.execute_sql(f"update tombstones set confirmed = 1 where uid in {PARAMETER_LIST}", encoded_uids)
    turns.delete_turns(store, turn_ids)
    edits.refresh_replies(store, reply_ids)
    store.increment_counter("remains", len(turn_ids))
