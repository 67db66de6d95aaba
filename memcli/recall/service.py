"""Service functions that search. None of them writes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from memcli.arguments import resolve_filter
from memcli.errors import ModelError, UsageError
from memcli.passes.service_context import ServiceContext
from memcli.recall.candidates import Search
from memcli.recall.hits import select_hits
from memcli.recall.query import Query, parse_query
from memcli.recall.ranker import load_ranker
from memcli.recall.reranking import RerankerProtocol
from memcli.recall.search import Ranking, Retrieval, rank_candidates, run_retrieval
from memcli.records import KINDS, Filter, Hit
from memcli.retention.decay import compute_retentions, find_decayed_ids
from memcli.store import settings
from memcli.store.search import Indexes

# The number of turns to rank. The minimum gives nearly the same top ten hits in much less time.
DEFAULT_TOP_K, _MIN_TOP_K = 100, 64


def wander_memories(
    services: ServiceContext, query: str, *, limit: int = 5, filters: Filter | None = None
) -> list[Hit]:
    """Implement `Journal.wander`."""
    from memcli.recall.wander import find_associations

    with services.store.begin_read():
        return find_associations(
            query,
            lambda query_text: rank_turns(services, query_text, filters=filters),
            lambda ids: compute_retentions(services.store, ids, services.get_current_time()),
            limit,
        )


def recall_memories(
    services: ServiceContext,
    query: str,
    *,
    limit: int = 10,
    kinds: Iterable[str] | None = None,
    filters: Filter | None = None,
    deep: bool = False,
) -> list[Hit]:
    """Implement `Journal.recall`."""
    requested_kinds = [kinds] if isinstance(kinds, str) else list(kinds or KINDS)
    if unknown_kinds := [kind for kind in requested_kinds if kind not in KINDS]:
        raise UsageError(f"Unknown memory kind {unknown_kinds[0]!r}. Choose from: {', '.join(KINDS)}.")
    if limit < 1:
        raise UsageError(f"limit must be at least 1, not {limit}.")
    with services.store.begin_read():
        ranking = rank_turns(services, query, filters=filters, deep=deep, top_k=max(_MIN_TOP_K, limit + limit // 2))
        return select_hits(ranking, requested_kinds, limit, partial(list_decayed_ids, services))


def rank_turns(
    services: ServiceContext,
    query: str,
    *,
    filters: Filter | None = None,
    deep: bool = False,
    top_k: int = DEFAULT_TOP_K,
) -> Ranking:
    """Return about `top_k` scored turns for `query`, from which `recall` and `context` select their results."""
    with services.store.begin_read():
        retrieval = retrieve_for_query(services, query, filters, top_k)
        adjustment = services.get_setting("ranking.adjustment") if services.get_setting("ranking.learning") else {}
        return rank_candidates(retrieval, load_ranker(), adjustment, _get_reranker(services) if deep else None)


def retrieve_for_query(
    services: ServiceContext, text: str, filters: Filter | None = None, top_k: int = DEFAULT_TOP_K
) -> Retrieval:
    """Parse and embed the query `text`, and retrieve about `top_k` candidates with their features."""
    if services.cache.indexes is None or not services.cache.indexes.is_current():
        services.cache.indexes = Indexes(services.store)
    indexes, selector = services.cache.indexes, resolve_filter(services, filters)
    query, is_supported_text = _embed_query(
        services,
        parse_query(text, services.get_current_time(), indexes, settings.get_user_names(services.store)),
        indexes,
    )
    return run_retrieval(Search(query, indexes, selector), is_supported_text, top_k)


def _embed_query(services: ServiceContext, query: Query, indexes: Indexes) -> tuple[Query, Callable[[str], bool]]:
    """Return `query` with its vector, if available, and a predicate for the texts that the encoder supports."""
    if not indexes.turn_count or not query.embedding_text or not (encoder := services.load_encoder()):
        return query, lambda text: False
    if not indexes.vector_index or not indexes.vector_index.dimensions:
        services.notify_once("No turns are embedded yet, so recall uses keywords only. Run `mem consolidate`.")
    elif encoder.name == indexes.vector_index.name and encoder.can_read(query.embedding_text):
        try:
            query = replace(query, vector=encoder.encode([query.embedding_text])[0])
        except ModelError as error:
            services.notify_once(f"{error}\nRecall uses keywords only.")
    return query, encoder.can_read


def _get_reranker(services: ServiceContext) -> RerankerProtocol | None:
    from memcli.models.reranker import DEFAULT_RERANKER, load_reranker

    if DEFAULT_RERANKER not in services.failed_models:
        try:
            return load_reranker()
        except ModelError as error:
            services.failed_models.add(DEFAULT_RERANKER)
            services.reporter.notice(f"{error}\nTurns are ranked without the reranker.")
    return None


def list_decayed_ids(services: ServiceContext, ids: list[str]) -> Collection[str]:
    return find_decayed_ids(services.store, ids, services.get_current_time())
