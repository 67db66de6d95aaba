"""Queries for the timestamps, in Unix seconds, from which a memory's strength is computed."""

from collections import defaultdict
from collections.abc import Iterable

from memcli.store import uses
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array


def get_use_timestamps(store: Store, uids: Iterable[str]) -> dict[str, list[int]]:
    """Return the sorted timestamps of the uses of each of `uids`."""
    timestamps: dict[str, list[int]] = defaultdict(list)
    for use in uses.list_target_uses(store, uids):
        timestamps[use.target].append(use.at // 1_000_000)
    return timestamps


def get_restatement_timestamps(store: Store, turn_ids: Iterable[int]) -> dict[int, list[int]]:
    """Return, by turn id, when later turns restated its facts. Adding a value to a multi-valued fact does not count."""
    sql = f"""select source.turn_id, turns.at from sources as source
        cross join memories on memories.serial = source.serial
        cross join sources as other on other.serial = source.serial and other.position > source.position
        cross join turns on turns.id = other.turn_id
        where source.turn_id in {PARAMETER_LIST} and +kind = 'fact' and json_extract(data, '$.joins') is null"""
    timestamps: dict[int, list[int]] = defaultdict(list)
    for turn_id, timestamp in store.fetch_rows(sql, (encode_json_array(turn_ids),)):
        timestamps[turn_id].append(timestamp)
    return timestamps


def get_turn_timestamps(store: Store, turn_ids: Iterable[int]) -> dict[int, tuple[str, int]]:
    """Return the (uid, timestamp) of each of `turn_ids`."""
    rows = store.fetch_rows(
        f"select id, uid, at from turns where id in {PARAMETER_LIST}", (encode_json_array(turn_ids),)
    )
    return {turn_id: (uid, timestamp) for turn_id, uid, timestamp in rows}
