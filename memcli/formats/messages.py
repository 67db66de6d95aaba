"""Parse the message format of the OpenAI and Anthropic APIs: `{"role", "content"}`, optionally under `messages`."""

from collections.abc import Iterator, Sequence

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.timestamps import format_raw_timestamp, parse_timestamps, report_invalid_timestamps
from memcli.formats.values import (
    JsonObject,
    coerce_string,
    count_attachments,
    extract_text_blocks,
    join_blocks,
    list_objects,
    make_key_if_unique,
)
from memcli.text.label_fields import is_private, read_tags

_SPEAKERS = dict.fromkeys(("user", "human"), "user")
_SPEAKERS |= dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "ai", "bot", "bard", "bing"), "assistant")
_EXCLUDED_ROLES = {"", "system", "developer", "tool", "function", "ipython"}
_EXCLUDED_ROLES |= {"function_call", "function_response", "observation", "tool_call", "tool_response"}
_CONTENT_KEYS = ("content", "text", "parts")
_TIME_KEYS = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "date", "ts")


def matches_format(source: Source) -> bool:
    """Return whether `source` has objects with a role and content, at the top level or under `messages`."""
    return any(
        isinstance(message.get("role"), str) and any(key in message for key in _CONTENT_KEYS)
        for record in source.json.sample
        for message in [record, *list_objects(record.get("messages"))]
    )


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation per list of messages. Top-level messages are grouped by their conversation id."""
    messages_by_conversation: dict[str, list[JsonObject]] = {}
    for record in source.json.iterate_records():
        if isinstance(record, list):
            yield build_conversation(record, {}, source)
        elif isinstance(record, dict) and "role" in record:
            conversation_id = format_raw_timestamp(
                record.get("conversation_id") or record.get("conversation") or record.get("session_id")
            )
            messages_by_conversation.setdefault(conversation_id or "", []).append(record)
        elif isinstance(record, dict) and isinstance(record.get("messages"), list):
            yield build_conversation(record["messages"], record, source)
        else:
            source.skipped.add_count("record", "neither a message nor a list of messages")
            # A header record may label the messages of the whole file.
            source.is_private |= isinstance(record, dict) and is_private(record)
    for name, messages in messages_by_conversation.items():
        yield build_conversation(messages, {"id": name}, source)


def build_conversation(messages: Sequence[object], container: JsonObject, source: Source) -> ParsedConversation:
    """Build a conversation from `messages`. `container` is their parent object, with any id, title and time."""
    dialogue_messages = [
        item for item in list_objects(list(messages)) if coerce_string(item.get("role")).lower() not in _EXCLUDED_ROLES
    ]
    source.skipped.add_count("message", "system prompt, tool result or no role", len(messages) - len(dialogue_messages))
    source.skipped.add_count(
        "attachment", "not text", sum(count_attachments(item.get("content")) for item in dialogue_messages)
    )
    timestamps = [
        _get_first_value(message, _TIME_KEYS) or _get_first_value(container, _TIME_KEYS)
        for message in dialogue_messages
    ]
    times = parse_timestamps(timestamps, source)
    report_invalid_timestamps(timestamps, times, source)
    turns = [
        ParsedTurn(
            join_blocks(extract_text_blocks(_get_first_value(message, _CONTENT_KEYS))),
            _SPEAKERS.get(message["role"].lower()) or message["role"],
            time,
            format_raw_timestamp(timestamp) if time else None,
            tags=read_tags(message),
            private=is_private(message),
        )
        for message, timestamp, time in zip(dialogue_messages, timestamps, times, strict=True)
    ]
    key = make_key_if_unique("messages", container.get("conversation_id") or container.get("id"))
    return read_labels(container).apply_to_conversation(
        ParsedConversation(turns, key, coerce_string(container.get("title")))
    )


def _get_first_value(record: JsonObject, keys: tuple[str, ...]) -> object:
    return next((record[key] for key in keys if record.get(key)), None)
