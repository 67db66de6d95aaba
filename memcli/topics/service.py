"""The service function that lists topics."""

from memcli.arguments import resolve_filter
from memcli.passes.service_context import ServiceContext
from memcli.records import Filter, Topic
from memcli.store import topics


def list_topics(
    services: ServiceContext, *, filters: Filter | None = None, limit: int | None = 20, all: bool = False
) -> list[Topic]:
    """Implement `Journal.topics`."""
    rows = topics.list_top_topics(services.store, resolve_filter(services, filters), limit, forgotten=all)
    return [record for row in rows if isinstance(record := row.to_record(), Topic)]
