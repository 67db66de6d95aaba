"""The service function that builds context text for a prompt."""

from collections.abc import Collection
from functools import partial

from memcli.agenda.service import list_agenda_lines
from memcli.arguments import resolve_filter
from memcli.context import memory_lines
from memcli.context.block import ContextBuilder
from memcli.context.packing import SMALL_BUDGET_BYTES, pack_sentences
from memcli.context.query_types import is_profile_query, is_small_talk
from memcli.context.sentences import list_sentence_candidates
from memcli.errors import UsageError
from memcli.facts.service import build_profile
from memcli.passes.service_context import ServiceContext
from memcli.recall.service import list_decayed_ids, rank_turns
from memcli.records import Context, Filter
from memcli.store import pins
from memcli.store.visibility import PUBLIC
from memcli.text.cleaning import sanitize_text
from memcli.text.tokens import DEFAULT_BUDGET


def build_context(
    services: ServiceContext,
    query: str | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
    deep: bool = False,
    filters: Filter | None = None,
    exclude: Collection[str] = (),
) -> Context:
    """Implement `Journal.context`."""
    if budget < 0:
        raise UsageError(f"budget must be at least 0, not {budget}.")
    services = services.restrict_visibility(resolve_filter(services, filters).visibility.intersect(PUBLIC))
    builder = ContextBuilder(budget, exclude)
    with services.store.begin_read():
        if query is None or is_profile_query(query):
            _add_startup_sections(services, builder, filters)
        elif budget and query.strip() and not is_small_talk(query):
            _add_query_sections(services, builder, sanitize_text(query), filters, deep)
    return builder.build_context()


def _add_startup_sections(services: ServiceContext, builder: ContextBuilder, filters: Filter | None) -> None:
    pinned_rows = pins.list_pinned_memories(services.store, resolve_filter(services, filters))
    pinned_lines = [memory_lines.format_memory_line(row.to_record()) for row in pinned_rows]
    profile_lines, agenda_lines = (
        build_profile(services, filters=filters).format_lines(),
        list_agenda_lines(services, filters=filters),
    )
    builder.add_list("Pinned:", pinned_lines, budget_fraction=0.7 if profile_lines or agenda_lines else 1)
    builder.add_list(_format_agenda_title(services), agenda_lines, budget_fraction=0.4 if profile_lines else 1)
    builder.add_list("Known:", profile_lines)
    # Distribute the unused budget to the lists that were truncated.
    builder.add_list("Pinned:", pinned_lines)
    builder.add_list(_format_agenda_title(services), agenda_lines)


def _add_query_sections(
    services: ServiceContext, builder: ContextBuilder, query: str, filters: Filter | None, deep: bool
) -> None:
    ranking = rank_turns(services, query, filters=filters, deep=deep)
    matches = [match for match in ranking.turns if match.is_match and match.turn.id not in builder.excluded_ids]
    decayed_ids = list_decayed_ids(services, [match.turn.id for match in matches if match.is_weak])
    matches = [match for match in matches if match.turn.id not in decayed_ids]
    omit_redundant = (
        builder.remaining_bytes <= SMALL_BUDGET_BYTES
        and sum(len(match.turn.text) for match in matches) > builder.remaining_bytes
    )
    builder.add_list(
        "Known:",
        memory_lines.list_fact_lines(ranking, partial(list_decayed_ids, services), omit_redundant=omit_redundant),
        budget_fraction=0.3 if matches else 1,
    )
    builder.add_list(
        _format_agenda_title(services),
        list_agenda_lines(services, query, filters=filters),
        budget_fraction=0.6 if matches else 1,
    )
    builder.add_list(
        *memory_lines.format_period_summary(ranking, partial(list_decayed_ids, services)), budget_fraction=0.6
    )
    matches = [match for match in matches if match.turn.id not in builder.excluded_ids]
    sentences = list_sentence_candidates(ranking.search, matches, builder.remaining_bytes, builder.excluded_ids)
    query_vector = ranking.query.vector
    pack_sentences(builder, sentences, query_vector, None if query_vector is None else services.load_encoder())


def _format_agenda_title(services: ServiceContext) -> str:
    return f"Agenda (today is {services.get_current_time():%a %Y-%m-%d}):"
