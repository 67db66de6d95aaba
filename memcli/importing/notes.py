"""Appending one turn: a note, or a chat message."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memcli.arguments import clean_tags, clean_text, parse_time
from memcli.passes.service_context import ServiceContext
from memcli.records import Turn
from memcli.store import conversations, edits, fingerprints, operations, turns, work_queue
from memcli.store.rows import compute_conversation_uid
from memcli.store.visibility import UNRESTRICTED
from memcli.text.comments import has_closed_comment
from memcli.text.passwords import find_passwords
from memcli.text.secrets import mask_secrets
from memcli.text.tags import find_inline_tags

NOTES_KEY = "notes"


def append_turn(
    services: ServiceContext,
    text: str,
    *,
    conversation: str | None = None,
    speaker: str = "user",
    at: datetime | str | None = None,
    tags: Sequence[str] = (),
    private: bool = False,
    keep_secrets: bool = False,
    details: dict[str, Any] | None = None,
    defer: bool = False,
) -> Turn:
    """Store `text` as a note, or as a chat turn if `conversation` is given."""
    # Imported here to keep the parsers out of commands that only read.
    from memcli.formats import ParsedTurn
    from memcli.importing.alignment import compute_fingerprint

    store, key, source = services.store, conversation or NOTES_KEY, "chat" if conversation else "note"
    time = services.get_current_time() if at is None else parse_time(services, at)
    text = clean_text(services, text, keep_secrets)
    private_reason = None if private else _find_private_reason(text, is_note=not conversation)
    new_turn = turns.NewTurn(
        uid=edits.generate_uid(), speaker=speaker, text=text, time=time, private=private or bool(private_reason),
        tags=clean_tags([*clean_tags(tags), *(() if conversation else find_inline_tags(text))]),
        details=details, starts_session=None if conversation else True,
    )  # fmt: skip
    fingerprint = compute_fingerprint(ParsedTurn(mask_secrets(new_turn.text)[0], speaker, time.replace(microsecond=0)))
    with store.begin_write():
        sequence_number, input_id = (
            work_queue.get_sequence_number(store),
            conversations.get_or_create_input(store, source, source),
        )
        conversation_id = conversations.get_or_create_conversation(store, key, input_id)
        operation_id = operations.get_chat_operation_id(store, conversation_id) if conversation else None
        kind = operations.CHAT if conversation else operations.IMPORT
        operation_id = operation_id or operations.begin_operation(store, kind, source, services.get_current_time())
        [turn_id] = turns.insert_turns(store, [new_turn], conversation_id, input_id, operation_id)
        fingerprints.insert_fingerprints(
            store, compute_conversation_uid(key), [(new_turn.uid, fingerprint)], operation_id
        )
        operations.set_summary(store, operation_id, f"up to t{turn_id}" if conversation else f"t{turn_id}")
        turn = turns.get_turns_by_id(store, UNRESTRICTED, [turn_id])[turn_id].to_record()
    if private_reason:
        services.reporter.notice(
            f"{turn.id} {private_reason}, so it is private and is never sent to a model. "
            f"To change that: mem edit {turn.id} --public"
        )
    if not defer:
        services.run_pending_passes(sequence_number)
    return turn


def _find_private_reason(text: str, *, is_note: bool) -> str | None:
    """Return the phrase that reports why `text` must be private, or None."""
    if find_passwords(text):
        return "states a password"
    return "has a %% comment" if is_note and has_closed_comment(text) else None
