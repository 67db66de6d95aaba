"""Embed queued turns in batches, holding no lock during inference."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from memcli.models.encoder import Encoder, Vectors
from memcli.store import conversations, turns, vectors, work_queue
from memcli.store.connection import Store
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.sentences import split_passages, strip_speaker_names

# Large enough that sorting by length minimizes padding; small enough that an interruption loses only seconds of work.
BATCH_PASSAGES = 1024


@dataclass(frozen=True)
class _PassageRange:
    """A turn's passages from index `start`. `next_start` is the index for the next batch, or None if none remain."""

    turn: TurnRow
    start: int
    texts: list[str]
    next_start: int | None


def embed_queued_turns(
    store: Store,
    index: vectors.VectorIndex,
    encoder: Encoder,
    advance: Callable[[int], None],
    addresses: Sequence[int] | None = None,
    during_encoding: Callable[[int], None] | None = None,
) -> int:
    """Embed the turns in the queue of `index`, or only those at `addresses`, and return their count.

    While `encoder` processes any batch but the first, `during_encoding` is called with the first incomplete session id.
    """
    embedded_count = 0
    while batch := _read_next_batch(store, index, encoder, addresses):
        texts = list(dict.fromkeys(text for passage_range in batch for text in passage_range.texts))
        if during_encoding and embedded_count:
            with ThreadPoolExecutor(1) as executor:
                future = executor.submit(encoder.encode, texts)
                during_encoding(batch[0].turn.session_id)
            embeddings = future.result()
        else:
            embeddings = encoder.encode(texts)
        completed_count = _save_vectors(store, index, batch, {text: row for row, text in enumerate(texts)}, embeddings)
        embedded_count += completed_count
        advance(completed_count)
    return embedded_count


def _save_vectors(
    store: Store,
    index: vectors.VectorIndex,
    batch: list[_PassageRange],
    row_by_text: dict[str, int],
    embeddings: Vectors,
) -> int:
    """Store `embeddings` for the turns of `batch` that are unchanged, and return the count of completed turns."""
    with store.begin_write():
        current_turns = turns.get_turns_by_address(
            store, UNRESTRICTED, [passage_range.turn.address for passage_range in batch]
        )
        valid_ranges = [
            passage_range
            for passage_range in batch
            if (turn := current_turns.get(passage_range.turn.address))
            and turn.text == passage_range.turn.text
            and vectors.advance_queue_entry(store, index, turn.address, passage_range.start, passage_range.next_start)
        ]
        vector_keys = [
            (passage_range.turn.address, passage_range.start + offset)
            for passage_range in valid_ranges
            for offset in range(len(passage_range.texts))
        ]
        vectors.insert_vectors(
            store,
            index,
            vector_keys,
            embeddings[[row_by_text[text] for passage_range in valid_ranges for text in passage_range.texts]],
        )
        if index.active:
            work_queue.record_changes(
                store, work_queue.InputType.EMBEDDING, [passage_range.turn.session_id for passage_range in valid_ranges]
            )
    return sum(passage_range.next_start is None for passage_range in valid_ranges)


def _read_next_batch(
    store: Store, index: vectors.VectorIndex, encoder: Encoder, addresses: Sequence[int] | None
) -> list[_PassageRange]:
    with store.begin_read():
        if addresses is None:
            queued_turns = vectors.list_queued_turns(store, index, BATCH_PASSAGES)
        else:
            queued_turns = work_queue.list_queued_passages(store, index.id, addresses, BATCH_PASSAGES)
        turns_by_address = turns.get_turns_by_address(store, UNRESTRICTED, [address for address, _ in queued_turns])
        speakers = conversations.get_speakers(store, {turn.conversation_id for turn in turns_by_address.values()})
    batch, remaining_capacity = [], BATCH_PASSAGES
    for address, start in queued_turns:
        if address not in turns_by_address:
            continue
        turn = turns_by_address[address]
        remaining_passages = split_passages(turn.text)[start:] if encoder.local or not turn.private else []
        texts = [
            strip_speaker_names(text, speakers.get(turn.conversation_id, ()))
            for text in remaining_passages[:BATCH_PASSAGES]
        ]
        batch.append(
            _PassageRange(turn, start, texts, start + len(texts) if len(remaining_passages) > len(texts) else None)
        )
        if (remaining_capacity := remaining_capacity - len(texts)) <= 0:
            break
    return batch
