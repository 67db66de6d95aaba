"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from collections.abc import Iterator

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation
from memcli.formats.source import Source
from memcli.formats.values import (
    JsonObject,
    coerce_list,
    coerce_string,
    get_nested_object,
    list_objects,
    make_conversation_key,
    make_timestamped_turn,
)

_RICH_TEXT_KEYS = ("text", "title", "summary", "caption", "credit", "markdown", "expression")


def matches_format(source: Source) -> bool:
    """Return whether `source` has messages with a date and a sender, or the sections of an account export."""
    return any(
        any("list" in get_nested_object(record, section) for section in ("chats", "left_chats", "contacts"))
        or "personal_information" in record
        or any(
            "date" in message
            and ("text" in message or "rich_message" in message)
            and ("from" in message or "action" in message or "actor" in message)
            for message in list_objects(record.get("messages"))
        )
        for record in source.json.sample
    )


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation per chat in `source`."""
    for chat in source.json.iterate_objects("chats.list", "left_chats.list"):
        messages = [message for message in list_objects(chat.get("messages")) if message.get("type") != "service"]
        source.skipped.add_count(
            "message", "Telegram's service notice", len(coerce_list(chat.get("messages"))) - len(messages)
        )
        turns = [
            make_timestamped_turn(
                _join_text(message.get("text")) or _join_rich_text(message.get("rich_message")),
                _get_author(message),
                # `date` is in the zone of the computer that exported it.
                message.get("date_unixtime") or message.get("date"),
                message.get("id"),
                record=message,
            )
            for message in messages
        ]
        title = coerce_string(chat.get("name")) or ("Saved Messages" if chat.get("type") == "saved_messages" else None)
        conversation = ParsedConversation(turns, make_conversation_key("telegram", chat.get("id")), title)
        yield read_labels(chat).apply_to_conversation(conversation)


def _get_author(message: JsonObject) -> str:
    """Return the original author of a forwarded message, and the sender of any other."""
    if "forwarded_from" in message:
        return coerce_string(message["forwarded_from"]) or "Unknown (forwarded)"
    return coerce_string(message.get("from")) or "Deleted Account"


def _join_text(text: object) -> str:
    """Concatenate a string, a list of strings and entities, or nested entities."""
    if isinstance(text, list):
        return "".join(map(_join_text, text))
    return _join_text(text.get("text") or text.get("texts")) if isinstance(text, dict) else coerce_string(text)


def _join_rich_text(value: object) -> str:
    """Return the text of a `rich_message`, one block per line. Blocks nest in lists, quotes and tables."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(_join_rich_text, value)))
    if not isinstance(value, dict):
        return coerce_string(value)
    parts = (
        _join_text(item) if key == "text" else _join_rich_text(item)
        for key, item in value.items()
        if key in _RICH_TEXT_KEYS or isinstance(item, list | dict)
    )
    return "\n".join(filter(None, parts))
