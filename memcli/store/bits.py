"""An in-memory index of every passage's sign bits: the Hamming-distance stage of vector search.

vec0 stores the bits packed, one chunk of rows per blob. Loading the chunks takes about as long as one vec0 search, and
each later search a fifth of that. A test verifies that both return the same results.
"""

import math

import numpy as np
from numpy.typing import NDArray

from memcli.errors import StoreError
from memcli.store.connection import Store
from memcli.store.vectors import PASSAGE_BITS, VectorIndex, Vectors, encode_sign_bits


class SignBitIndex:
    """The packed sign bits of all passages. `addresses` has each passage's turn address, unordered."""

    def __init__(self, store: Store, index: VectorIndex) -> None:
        byte_count = -(-(index.dimensions or 0) // 8)
        self._word_dtype = np.dtype(f"u{math.gcd(byte_count, 8)}")
        capacity = store.fetch_value(f"select coalesce(sum(size), 0) from {index.bits_table}_chunks")
        # One row per machine word, which numpy scans three times as fast as one row per passage.
        words, ids, end = (
            np.empty((byte_count // self._word_dtype.itemsize, capacity), self._word_dtype),
            np.empty(capacity, np.int64),
            0,
        )
        sql = f"""select size, validity, rowids, vectors from {index.bits_table}_chunks
            cross join {index.bits_table}_vector_chunks00 as packed on packed.rowid = chunk_id"""
        for row_count, validity, rowids, packed_bits in store.stream_rows(sql):
            if (len(validity) * 8, len(rowids), len(packed_bits)) != (row_count, row_count * 8, row_count * byte_count):
                raise StoreError(f"The vector index in {store.path} is corrupt. Run `mem doctor --repair`.")
            valid_mask = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little").view(bool)
            start, end = end, end + int(valid_mask.sum())
            valid_rows = slice(None) if end - start == row_count else valid_mask
            ids[start:end] = np.frombuffer(rowids, np.int64)[valid_rows]
            words[:, start:end] = np.frombuffer(packed_bits, self._word_dtype).reshape(row_count, -1)[valid_rows].T
        self._words, self.addresses = words[:, :end], ids[:end] >> PASSAGE_BITS

    def find_nearest(self, vector: Vectors, count: int, mask: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """Return the addresses of the `count` passages, in `mask` if set, nearest to `vector` by Hamming distance."""
        distances = np.zeros(len(self.addresses), np.uint16)
        for row, word in zip(self._words, np.frombuffer(encode_sign_bits(vector), self._word_dtype), strict=True):
            distances += np.bitwise_count(row ^ word)
        addresses, distances = (self.addresses, distances) if mask is None else (self.addresses[mask], distances[mask])
        return addresses if len(addresses) <= count else addresses[np.argpartition(distances, count)[:count]]
