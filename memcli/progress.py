"""Reporting notices and progress to the caller."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Receives notices and progress. This base class emits notices as warnings and ignores progress."""

    def notice(self, message: str) -> None:
        """Report a `message` that is not an error, such as a fallback that was used."""
        warnings.warn(message, stacklevel=2)

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Track one task of `total` steps. The caller passes the yielded function each increment."""
        yield lambda steps: None


class NoticeOnlyReporter(Reporter):
    """Forwards notices and ignores progress, for work that runs under another task's progress bar."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def notice(self, message: str) -> None:
        self._reporter.notice(message)
