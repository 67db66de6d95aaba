"""A memory journal: every conversation and note in one SQLite file.

    from memcli import Journal

    with Journal("journal.db") as journal:
        journal.note("The spare key is under the blue pot")
        hits = journal.recall("where did I leave the extra key?")

The names here are the public API. The modules below are not.
"""

from typing import TYPE_CHECKING

from memcli.errors import FormatError, MemError, ModelError, NotFoundError, StoreError, UsageError

if TYPE_CHECKING:
    from memcli.chat.loop import Chat
    from memcli.journal import Journal
    from memcli.progress import Reporter
    from memcli.records import (
        AddReport,
        AgendaPlan,
        Answer,
        Context,
        Conversation,
        Derived,
        Erasure,
        Fact,
        Feedback,
        Filter,
        Finding,
        Hit,
        InputReport,
        Insight,
        Memory,
        Operation,
        PassReport,
        Plan,
        Profile,
        Reindexed,
        Reply,
        Segment,
        Shown,
        Status,
        Summary,
        Topic,
        Turn,
        to_json,
    )

__all__ = [
    "AddReport", "AgendaPlan", "Answer", "Chat", "Context", "Conversation", "Derived", "Erasure", "Fact",
    "Feedback", "Filter", "Finding", "FormatError", "Hit", "InputReport", "Insight", "Journal", "MemError",
    "Memory", "ModelError", "NotFoundError", "Operation", "PassReport", "Plan", "Profile", "Reindexed", "Reply",
    "Reporter", "Segment", "Shown", "Status", "StoreError", "Summary", "Topic", "Turn", "UsageError", "to_json",
]  # fmt: skip

# The module of each name that is not in `records`.
_MODULES = {"Chat": "chat.loop", "Journal": "journal", "Reporter": "progress"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # On first use, so that `mem --help` and the `llm` plugin do not pay for SQLite and numpy.
        if name not in __all__:
            raise AttributeError(f"module 'memcli' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"memcli.{_MODULES.get(name, 'records')}"), name)
