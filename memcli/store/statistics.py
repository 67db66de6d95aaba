"""Aggregate queries for `mem status`. None of them scans the whole `turns` table."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from memcli.store.connection import Store
from memcli.store.rows import decode_timestamp, encode_timestamp


def count_flagged_turns(store: Store, flag: str) -> int:
    """Count the turns that have `flag` set: `private`, `forgotten` or `pinned`."""
    return int(store.fetch_value(f"select count(*) from turns indexed by turns_{flag} where {flag}"))


def count_conversations(store: Store) -> int:
    return int(store.fetch_value("select count(*) from conversations"))


def get_time_range(store: Store) -> tuple[datetime | None, datetime | None]:
    """Return the timestamps of the earliest and latest turns, or None for both if there are no turns."""
    boundary_rows = [
        store.fetch_rows(f"select at, utc_offset from turns order by at {order} limit 1") for order in ("asc", "desc")
    ]
    first, last = (decode_timestamp(*rows[0]) if rows else None for rows in boundary_rows)
    return first, last


def count_turns_by_interval(store: Store, bounds: Sequence[datetime]) -> list[int]:
    """Count the turns in each interval between consecutive `bounds`."""
    seconds = [encode_timestamp(bound)[0] for bound in bounds]
    return [
        store.fetch_value("select count(*) from turns where at > ? and at <= ?", pair) for pair in pairwise(seconds)
    ]


def get_database_bytes(store: Store) -> int:
    return int(store.fetch_value("pragma page_count") * store.fetch_value("pragma page_size"))
