"""Builds a replacement vector index while the active index stays in use."""

from memcli.store import turns, vectors
from memcli.store.connection import Store
from memcli.store.rows import TurnRow
from memcli.store.visibility import Visibility

# Index names are unique, so a second index of the active model has this suffix until it is activated.
_REBUILD_SUFFIX = " (again)"


def get_pending_model(store: Store) -> str | None:
    """Return the name of the model whose replacement index is incomplete, or None."""
    return next(
        (index.name.removesuffix(_REBUILD_SUFFIX) for index in vectors.list_indexes(store) if not index.active), None
    )


def drop_inactive_indexes(store: Store, *, except_model: str | None = None) -> None:
    """Drop every inactive index, except that of `except_model`."""
    for index in vectors.list_indexes(store):
        if not index.active and index.name.removesuffix(_REBUILD_SUFFIX) != except_model:
            vectors.drop_index(store, index)


def begin_reindex(store: Store, model: str) -> vectors.VectorIndex:
    """Return the replacement index for `model`, creating it unless an earlier run did."""
    with store.begin_write():
        drop_inactive_indexes(store, except_model=model)
        active_index = vectors.get_active_index(store)
        return vectors.get_or_create_index(
            store, model + _REBUILD_SUFFIX if active_index and active_index.name == model else model
        )


def has_index(store: Store, index: vectors.VectorIndex) -> bool:
    """Return whether `index` still exists. Another process may have dropped it."""
    return any(other_index.id == index.id for other_index in vectors.list_indexes(store))


def finish_reindex(store: Store, index: vectors.VectorIndex) -> bool:
    """Activate `index` and drop the others. Return False if it was dropped or still has queued turns."""
    with store.begin_write():
        if not has_index(store, index) or vectors.count_queued_turns(store, index):
            return False
        vectors.activate_index(store, index)
        store.execute_sql("update encoders set name = ?", (index.name.removesuffix(_REBUILD_SUFFIX),))
        return True


def sample_turns(store: Store, visibility: Visibility, count: int) -> list[TurnRow]:
    """Return about `count` turns, evenly spaced by id."""
    min_id, max_id = (store.fetch_value(f"select {aggregate}(id) from turns") or 0 for aggregate in ("min", "max"))
    # An odd step avoids sampling only one of two alternating speakers.
    return list(
        turns.get_turns_by_id(store, visibility, range(min_id, max_id + 1, (max_id - min_id) // count | 1)).values()
    )
