"""Format counts and id lists for messages."""

from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    """Format `count` with `noun`, pluralized if necessary: "1 turn", "1,200 summaries"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") and noun[-2] not in "aeiou" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def format_id_list(ids: Sequence[str], separator: str = ", ", *, limit: int | None = 8) -> str:
    """Join the first `limit` of `ids` with `separator`, and append the count of the omitted ids."""
    suffix = f" and {len(ids) - limit:,} more" if limit and len(ids) > limit else ""
    return separator.join(ids[:limit]) + suffix
