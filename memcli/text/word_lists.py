"""Word lists. The file format is `[heading]` lines, each followed by its entries."""

from pathlib import Path


def read_word_lists(path: Path, separator: str = ",") -> dict[str, list[str]]:
    """Return the entries in `path` by heading. `separator` or a newline ends an entry; `#` starts a comment."""
    lists: dict[str, list[str]] = {}
    entries: list[str] = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("[") and line.endswith("]"):
            entries = lists.setdefault(line[1:-1], [])
        elif not line.startswith("#"):
            entries += filter(None, map(str.strip, line.split(separator)))
    return lists


def parse_word_set(text: str) -> frozenset[str]:
    """Return the set of the whitespace-separated words of `text`."""
    return frozenset(text.split())
