"""The `ServiceContext` of a `Journal`, connected to the functions that lower layers cannot import."""

from typing import Any

from memcli.passes.service_context import ServiceContext
from memcli.records import Turn


class JournalServices(ServiceContext):
    """Imports the passes and the importer on first use."""

    def run_pending_passes(self, after: int | None = None, **options: Any) -> None:
        from memcli.maintenance.passes import run_pending_passes

        run_pending_passes(self, after, **options)

    def append_turn(self, text: str, **options: Any) -> Turn:
        from memcli.importing.notes import append_turn

        return append_turn(self, text, **options)
