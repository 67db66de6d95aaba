"""Count the parts of an input that a parser skips, so that each omission is reported."""

from collections import Counter

from memcli.text.phrases import format_count


class SkipCounter:
    """Counts of skipped parts, by noun and reason."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, str]]()

    def add_count(self, noun: str, reason: str, count: int = 1) -> None:
        """Record `count` skipped parts. `noun` is singular."""
        if count:
            self._counts[noun, reason] += count

    def format_notices(self) -> list[str]:
        """Return one notice for each noun and reason."""
        return [f"Skipped {format_count(count, noun)}: {reason}." for (noun, reason), count in self._counts.items()]
