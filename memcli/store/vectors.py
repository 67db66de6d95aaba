"""Vector storage per embedding model: sign bits for search, int8 for rescoring, and the embedding queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array

PASSAGE_BITS = 20

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class VectorIndex:
    """One model's tables, which exist once `dimensions` is set. A row id is `address << 20 | passage`."""

    id: int
    name: str
    dimensions: int | None
    active: bool

    @property
    def bits_table(self) -> str:
        return f"bits_{self.id}"

    @property
    def vectors_table(self) -> str:
        return f"vectors_{self.id}"


def list_indexes(store: Store) -> list[VectorIndex]:
    """Return the active index, followed by any index that is being built to replace it."""
    rows = store.fetch_rows("select id, name, dimensions, active from encoders order by active desc, id")
    return [VectorIndex(id, name, dimensions, bool(active)) for id, name, dimensions, active in rows]


def get_active_index(store: Store) -> VectorIndex | None:
    """Return the index that recall and the passes use, or None before the journal's first embedding attempt."""
    return next((index for index in list_indexes(store) if index.active), None)


def get_or_create_index(store: Store, name: str) -> VectorIndex:
    """Return the index of model `name`. A new index has every turn queued, and is active only if it is the first."""
    with store.begin_write():
        if not store.fetch_value("select 1 from encoders where name = ?", (name,)):
            id = store.insert_row("encoders", name=name, active=not list_indexes(store))
            store.execute_sql("insert into unembedded (encoder_id, address) select ?, address from turns", (id,))
        return next(index for index in list_indexes(store) if index.name == name)


def drop_index(store: Store, index: VectorIndex) -> None:
    with store.begin_write():
        store.execute_sql(f"drop table if exists {index.bits_table}")
        store.execute_sql(f"drop table if exists {index.vectors_table}")
        store.execute_sql("delete from unembedded where encoder_id = ?", (index.id,))
        store.execute_sql("delete from encoders where id = ?", (index.id,))


def activate_index(store: Store, index: VectorIndex) -> None:
    """Make `index` the active index and drop all others."""
    with store.begin_write():
        for other_index in list_indexes(store):
            if other_index.id != index.id:
                drop_index(store, other_index)
        store.execute_sql("update encoders set active = 1")


def enqueue_turns(store: Store, addresses: Iterable[int]) -> None:
    sql = "insert or replace into unembedded (encoder_id, address) select id, ? from encoders"
    store.execute_many(sql, [(address,) for address in addresses])


def enqueue_if_unembedded(store: Store, address: int) -> None:
    """Enqueue the turn at `address` where it has no vectors: private turns are not sent to hosted embedding models."""
    for index in list_indexes(store):
        if not len(load_passage_vectors(store, index, [address])[0]):
            store.execute_sql(
                "insert or ignore into unembedded (encoder_id, address) values (?, ?)", (index.id, address)
            )


def list_queued_turns(store: Store, index: VectorIndex, limit: int, *, newest: bool = False) -> list[tuple[int, int]]:
    """Return (address, next passage) for the oldest `limit` queued turns, or the newest if `newest` is True."""
    order = "desc" if newest else "asc"
    sql = f"select address, next_passage from unembedded where encoder_id = ? order by address {order} limit ?"
    return store.fetch_rows(sql, (index.id, limit))


def count_queued_turns(store: Store, index: VectorIndex | None) -> int:
    if index is None:
        return store.get_counter("turns")
    return int(store.fetch_value("select count(*) from unembedded where encoder_id = ?", (index.id,)))


def advance_queue_entry(store: Store, index: VectorIndex, address: int, start: int, next_passage: int | None) -> bool:
    """Move the queue entry of `address` from passage `start` to `next_passage`, or delete it if that is None.

    Returns False if another process has already advanced the entry.
    """
    condition = "where encoder_id = ? and address = ? and next_passage = ?"
    if next_passage is None:
        return bool(store.execute_sql(f"delete from unembedded {condition}", (index.id, address, start)))
    return bool(
        store.execute_sql(
            f"update unembedded set next_passage = ? {condition}", (next_passage, index.id, address, start)
        )
    )


def encode_sign_bits(vector: Vectors) -> bytes:
    return np.packbits(vector > 0).tobytes()


def encode_int8(vector: Vectors) -> bytes:
    """Quantize `vector` to the full int8 range. The scale is discarded, because cosines depend only on direction."""
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes())


def decode_int8(blobs: Sequence[bytes], dimensions: int) -> Vectors:
    """Decode `blobs` into unit vectors, one per row.

    A blob of the wrong length decodes as zeros until it is repaired.
    """
    buffer = b"".join([blob if len(blob) == dimensions else bytes(dimensions) for blob in blobs])
    return _normalize_rows(np.frombuffer(buffer, np.int8).reshape(-1, dimensions).astype(np.float32))


def _normalize_rows(rows: Vectors) -> Vectors:
    norms = np.sqrt(np.einsum("rd,rd->r", rows, rows))
    return np.asarray(rows / np.maximum(norms, 1e-9)[:, None], np.float32)


def insert_vectors(store: Store, index: VectorIndex, passage_keys: Sequence[tuple[int, int]], vectors: Vectors) -> None:
    """Store one of `vectors` for each (address, passage) in `passage_keys`."""
    if not passage_keys:
        return
    dimensions = vectors.shape[1]
    if store.execute_sql(
        "update encoders set dimensions = ? where id = ? and dimensions is null", (dimensions, index.id)
    ):
        store.execute_sql(f"create virtual table {index.bits_table} using vec0 (bits bit[{-(-dimensions // 8) * 8}])")
        store.execute_sql(f"create table {index.vectors_table} (id integer primary key, vector blob not null)")
    rows = [
        (address << PASSAGE_BITS | passage, vector)
        for (address, passage), vector in zip(passage_keys, vectors, strict=True)
    ]
    rows.sort(key=lambda row: row[0])
    sql = f"insert into {index.bits_table} (rowid, bits) values (?, vec_bit(?))"
    store.execute_many(sql, [(id, encode_sign_bits(vector)) for id, vector in rows])
    store.execute_many(
        f"insert into {index.vectors_table} values (?, ?)", [(id, encode_int8(vector)) for id, vector in rows]
    )


def delete_vectors(store: Store, addresses: Iterable[int]) -> None:
    """Delete the vectors and queue entries of the turns at `addresses` from every index."""
    addresses_json = encode_json_array(addresses)
    for index in list_indexes(store):
        store.execute_sql(
            f"delete from unembedded where encoder_id = ? and address in {PARAMETER_LIST}", (index.id, addresses_json)
        )
        if index.dimensions:
            ids = store.fetch_rows(f"select v.id {build_address_join(index)}", (addresses_json,))
            store.execute_many(f"delete from {index.bits_table} where rowid = ?", ids)
            store.execute_many(f"delete from {index.vectors_table} where id = ?", ids)


def build_address_join(index: VectorIndex) -> str:
    range_condition = f"v.id >= a.value << {PASSAGE_BITS} and v.id < (a.value + 1) << {PASSAGE_BITS}"
    return f"from json_each(?) as a cross join {index.vectors_table} as v on {range_condition}"


def load_passage_vectors(
    store: Store, index: VectorIndex | None, addresses: Iterable[int]
) -> tuple[NDArray[np.int64], Vectors]:
    """Return the row ids and vectors of the passages of the turns at `addresses`, sorted by row id."""
    if index is None or not index.dimensions:
        return np.zeros(0, np.int64), np.zeros((0, 0), np.float32)
    rows = store.fetch_rows(
        f"select v.id, v.vector {build_address_join(index)}", (encode_json_array(sorted(set(addresses))),)
    )
    return np.array([id for id, _ in rows], np.int64), decode_int8([blob for _, blob in rows], index.dimensions)


def load_turn_vectors(store: Store, addresses: Iterable[int]) -> dict[int, Vectors]:
    """Return each turn's normalized mean passage vector in the active index, by address. Omit turns without vectors."""
    ids, vectors = load_passage_vectors(store, get_active_index(store), addresses)
    if not len(ids):
        return {}
    embedded_addresses, starts = np.unique(ids >> PASSAGE_BITS, return_index=True)
    return dict(zip(embedded_addresses.tolist(), _normalize_rows(np.add.reduceat(vectors, starts)), strict=True))
