"""The journal path selected by the global options."""

import os
import sys
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from memcli.cli.output import TerminalReporter, print_notice
from memcli.paths import resolve_journal_path

if TYPE_CHECKING:
    from memcli.journal import Journal

selected_journal_path: ContextVar[Path | None] = ContextVar("chosen_journal", default=None)


def open_journal(*, create: bool = False) -> Journal:
    """Open the journal at `--db` or `MEM_DB`. Only commands that store new data should pass `create=True`."""
    from memcli.journal import Journal

    path = resolve_journal_path(selected_journal_path.get())
    if create and not os.path.lexists(path) and sys.stderr.isatty():
        print_notice(f"Creating a new journal at {path}")
    return Journal(path, create=create, reporter=TerminalReporter())
