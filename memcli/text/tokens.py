"""Token estimates. One token is four bytes of UTF-8, for every model."""

BYTES_PER_TOKEN = 4
_ELLIPSIS = "…"


def count_tokens(text: str) -> int:
    """Return the estimated token count of `text`, rounded up."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def truncate_text(text: str, max_tokens: int) -> str:
    """Truncate `text` to `max_tokens`, including the ellipsis that marks a truncation."""
    if count_tokens(text) <= max_tokens:
        return text
    if max_tokens < 1:
        return ""
    max_bytes = max_tokens * BYTES_PER_TOKEN - len(_ELLIPSIS.encode())
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore").rstrip() + _ELLIPSIS


DEFAULT_BUDGET = 1000
