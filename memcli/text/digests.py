"""BLAKE2b digests. Journals store them, so the algorithm must not change."""

from hashlib import blake2b


def _compute_digest(parts: tuple[object, ...], digest_size: int) -> bytes:
    return blake2b("\x1f".join(map(str, parts)).encode(errors="replace"), digest_size=digest_size).digest()


def compute_hex_digest(*parts: object) -> str:
    """Return a digest of `parts` as 20 hex digits, for portable ids and for unit keys that must not reveal text."""
    return _compute_digest(parts, 10).hex()


def compute_int_digest(*parts: object) -> int:
    """Return a 63-bit digest of `parts`, which fits an SQLite integer."""
    return int.from_bytes(_compute_digest(parts, 8)) >> 1
