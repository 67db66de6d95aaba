"""The log of uses, which strengthen a memory, and the strengths that the `forget` pass computes from it."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass

from memcli.store import work_queue
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.derived_table import TurnTable
from memcli.store.replies import QUOTED


@dataclass(frozen=True)
class Use:
    """`target` and `reply` are the uids of the memory and of a reply that cited it. `at` is in microseconds."""

    uid: str
    target: str
    reason: str
    reply: str | None
    at: int


@dataclass(frozen=True)
class Strength:
    """The inputs of a memory's retention. `strength` is in days, and `used_at` is a Unix timestamp."""

    importance: float
    strength: float
    used_at: int


def insert_use(store: Store, use: Use, operation_id: int | None) -> bool:
    """Log `use`, and return False if it is a duplicate."""
    inserted_count = store.execute_sql(
        "insert or ignore into uses values (?, ?, ?, ?, ?, ?)", (*astuple(use), operation_id)
    )
    if inserted_count:
        work_queue.record_uses(store, [use.target])
    return bool(inserted_count)


def delete_operation_uses(store: Store, operation_id: int) -> list[str]:
    """Delete an operation's uses, and return the uids of the replies that they belonged to."""
    rows = store.fetch_rows("delete from uses where operation_id = ? returning target, reply", (operation_id,))
    work_queue.record_uses(store, [target for target, _ in rows])
    return [reply for _, reply in rows if reply]


def list_target_uses(store: Store, uids: Iterable[str]) -> list[Use]:
    """Return the uses of the memories with `uids`, oldest first, except those with the reason `QUOTED`."""
    sql = f"""select uid, target, reason, reply, at from uses
        where target in {PARAMETER_LIST} and reason != ? order by at, uid"""
    return [Use(*row) for row in store.fetch_rows(sql, (encode_json_array(uids), QUOTED))]


def stream_uses(store: Store) -> Iterator[Use]:
    return (Use(*row) for row in store.stream_rows("select uid, target, reason, reply, at from uses order by at, uid"))


STRENGTHS = TurnTable("strengths", "strength", ("importance", "strength", "used_at"))


def get_strengths(store: Store, short_ids: Iterable[str]) -> dict[str, Strength]:
    """Return the stored strengths of the turns with `short_ids`."""
    rows = STRENGTHS.read_rows(store, (int(short_id[1:]) for short_id in short_ids))
    return {f"t{turn_id}": Strength(*values) for turn_id, [values] in rows.items()}
