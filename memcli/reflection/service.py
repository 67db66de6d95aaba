"""The service function that lists insights."""

from typing import cast

from memcli.arguments import resolve_filter
from memcli.passes.service_context import ServiceContext
from memcli.records import Filter, Insight
from memcli.store import memories


def list_insights(
    services: ServiceContext, *, filters: Filter | None = None, limit: int | None = None
) -> list[Insight]:
    """Implement `Journal.insights`."""
    rows = memories.list_latest_memories(services.store, "insight", resolve_filter(services, filters), limit)
    return [cast(Insight, row.to_record()) for row in rows]
