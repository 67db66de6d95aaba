"""Claude.ai's export, and single conversations saved from the browser."""

from collections.abc import Iterator

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation
from memcli.formats.source import Source
from memcli.formats.timestamps import compute_epoch_seconds
from memcli.formats.values import (
    JsonObject,
    coerce_list,
    coerce_string,
    extract_text_blocks,
    join_blocks,
    list_objects,
    make_conversation_key,
    make_timestamped_turn,
    trace_branch,
)

_SPEAKERS = {"human": "user", "user": "user", "assistant": "assistant"}


def matches_format(source: Source) -> bool:
    """Return whether `source` has objects with `chat_messages`."""
    return any(isinstance(record.get("chat_messages"), list) for record in source.json.sample)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield each conversation of `source` incrementally."""
    for record in source.json.iterate_objects():
        messages = _list_current_branch(record)
        turns = [
            make_timestamped_turn(
                _extract_text(message), speaker, message.get("created_at"), message.get("uuid"), record=message
            )
            for message in messages
            if (speaker := _SPEAKERS.get(coerce_string(message.get("sender"))))
        ]
        abandoned_count = len(coerce_list(record.get("chat_messages"))) - len(messages)
        attachment_count = sum(
            len(coerce_list(item.get("attachments")) or coerce_list(item.get("files"))) for item in messages
        )
        source.skipped.add_count("message", "replaced by an edit or a retry", abandoned_count)
        source.skipped.add_count("message", "unknown sender", len(messages) - len(turns))
        source.skipped.add_count("attachment", "not part of a message's text", attachment_count)
        source.skipped.add_count("record", "no `chat_messages` list", "chat_messages" not in record)
        conversation = ParsedConversation(
            turns, make_conversation_key("claude", record.get("uuid")), coerce_string(record.get("name"))
        )
        yield read_labels(record).apply_to_conversation(conversation)


def _list_current_branch(record: JsonObject) -> list[JsonObject]:
    messages = list_objects(record.get("chat_messages"))
    messages_by_id = {coerce_string(message.get("uuid")): message for message in messages}
    parents = {uuid: coerce_string(message.get("parent_message_uuid")) for uuid, message in messages_by_id.items()}
    # Older exports have one branch, and parent ids that are missing or dangling.
    if not any(parent and parent in parents for parent in parents.values()):
        return messages
    leaf = coerce_string(record.get("current_leaf_message_uuid"))
    if leaf not in parents:
        leaf = max(
            reversed(messages_by_id), key=lambda uuid: compute_epoch_seconds(messages_by_id[uuid].get("created_at"))
        )
    return [messages_by_id[uuid] for uuid in trace_branch(parents, leaf)]


def _extract_text(message: JsonObject) -> str:
    # The flat text includes reasoning and tool call placeholders, so it is only a fallback for missing blocks.
    return join_blocks(extract_text_blocks(message.get("content") or message.get("text")))
