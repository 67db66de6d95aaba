"""Service functions that embed pending turns and change the embedding model."""

from collections.abc import Callable, Sequence

from memcli.errors import StoreError
from memcli.models.encoder import DEFAULT_ENCODER, Encoder, load_encoder, resolve_encoder_name
from memcli.passes.service_context import ServiceContext
from memcli.records import Reindexed
from memcli.store import reindexing, statistics, vectors
from memcli.text.phrases import format_count

_SAMPLE_SIZE = 60
_MULTILINGUAL_SUGGESTION = (
    "This journal is mostly not in English, and its embedding model supports only English.\n"
    "For semantic search in 50 languages, run `mem reindex --embedding multilingual` (a 480 MB download)."
)


def reindex_journal(services: ServiceContext, embedding: str | None = None) -> Reindexed:
    """Implement `Journal.reindex`."""
    from memcli.store import health

    store, previous_name = services.store, services.get_encoder_name()
    name = resolve_encoder_name(embedding) if embedding is not None else reindexing.get_pending_model(store)
    if name is None:
        health.rebuild_keywords(store)
    custom_encoder = services.custom_encoder
    encoder = (
        custom_encoder
        if custom_encoder and custom_encoder.name == (name or previous_name)
        else load_encoder(name or previous_name)
    )
    encoder.encode(["Test input."])  # Raise a model's error before the journal records its name.
    if embedding is not None and name == previous_name:
        reindexing.drop_inactive_indexes(store)
        return Reindexed(embedding=previous_name, previous=previous_name, embedded=embed_pending_turns(services))
    if not encoder.local and (private_count := statistics.count_flagged_turns(store, "private")):
        services.reporter.notice(
            f"Not sent to this remote model, and searchable by keyword only: "
            f"{format_count(private_count, 'private turn')}."
        )
    return Reindexed(embedding=encoder.name, previous=previous_name, embedded=_rebuild_vectors(services, encoder))


def _rebuild_vectors(services: ServiceContext, encoder: Encoder) -> int:
    from memcli.embedding.queue import embed_queued_turns

    index, embedded_count = reindexing.begin_reindex(services.store, encoder.name), 0
    with services.reporter.progress("embed", vectors.count_queued_turns(services.store, index)) as advance:
        while not reindexing.finish_reindex(services.store, index):
            if not reindexing.has_index(services.store, index):
                raise StoreError("A concurrent `mem reindex` replaced this one. Run `mem status` for the active model.")
            batch_count = embed_queued_turns(services.store, index, encoder, advance)
            if not batch_count and vectors.list_queued_turns(services.store, index, 1):
                raise StoreError("Some turns could not be embedded. Run `mem doctor --repair`, then `mem reindex`.")
            embedded_count += batch_count
    return embedded_count


def suggest_multilingual_encoder(services: ServiceContext) -> str | None:
    """Return a notice that suggests the multilingual model, if a mostly non-English journal uses the default one."""
    if services.get_encoder_name() != DEFAULT_ENCODER or reindexing.get_pending_model(services.store):
        return None
    from memcli.models.english import is_non_english

    non_english_flags = [
        is_non_english(turn.text) for turn in reindexing.sample_turns(services.store, services.visibility, _SAMPLE_SIZE)
    ]
    return _MULTILINGUAL_SUGGESTION if non_english_flags.count(True) > non_english_flags.count(False) else None


def embed_pending_turns(
    services: ServiceContext,
    addresses: Sequence[int] | None = None,
    during_encoding: Callable[[int], None] | None = None,
) -> int:
    """Embed the turns queued for the active model, or only those at `addresses`, and return their count."""
    from memcli.embedding.queue import embed_queued_turns

    index = vectors.get_active_index(services.store)
    pending_count = vectors.count_queued_turns(services.store, index) if addresses is None else len(addresses)
    if not pending_count or not (encoder := services.load_encoder()):
        return 0
    index = vectors.get_or_create_index(services.store, encoder.name)
    with services.reporter.progress("embed", pending_count) as advance:
        return embed_queued_turns(services.store, index, encoder, advance, addresses, during_encoding)
