"""The last step of an erasure."""

from memcli.progress import Reporter
from memcli.store import backups, erasure
from memcli.store.connection import Store


def purge_erased_text(store: Store, reporter: Reporter) -> None:
    """Complete an erasure: purge the erased text from the automatic backups and from the journal file."""
    backups.purge_backups(store)
    if not erasure.purge_file(store):
        reporter.notice(
            "Another program is reading the journal, so erased text may remain in its -wal file. "
            "Close that program and run `mem consolidate`."
        )
