"""Parse ChatGPT's export, in which a conversation is a tree of edits and retries. Only the current branch is used."""

import re
from collections.abc import Iterator

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation
from memcli.formats.source import Source
from memcli.formats.timestamps import compute_epoch_seconds
from memcli.formats.values import (
    JsonObject,
    coerce_list,
    coerce_string,
    get_nested_object,
    join_blocks,
    list_objects,
    make_conversation_key,
    make_timestamped_turn,
    trace_branch,
)

# Citations and other widgets are delimited by private-use characters.
_WIDGET = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_ENTITY = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')


def matches_format(source: Source) -> bool:
    """Return whether `source` has objects with a `mapping` of message nodes, optionally under `conversations`."""
    return any(
        any(isinstance(node, dict) and {"message", "parent", "children"} & node.keys() for node in nodes.values())
        or (not nodes and "mapping" in conversation and "create_time" in conversation)
        for record in source.json.sample
        for conversation in [record, *list_objects(record.get("conversations"))]
        for nodes in [get_nested_object(conversation, "mapping")]
    )


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield each conversation of `source` incrementally."""
    for record in source.json.iterate_objects("conversations"):
        turns, timestamp = [], record.get("create_time")
        current_branch = _list_current_branch(record)
        for node_id, message in current_branch:
            role = get_nested_object(message, "author").get("role")
            if role in ("user", "assistant") and (text := _extract_text(message)).strip():
                timestamp = message.get("create_time") or timestamp
                turns.append(make_timestamped_turn(text, role, timestamp, message.get("id") or node_id, record=message))
                source.skipped.add_count(
                    "attachment",
                    "not text",
                    len(coerce_list(get_nested_object(message, "metadata").get("attachments"))),
                )
            elif message:
                source.skipped.add_count("message", "system prompt, reasoning, tool call or attachment")
        abandoned_count = len(get_nested_object(record, "mapping")) - len(current_branch)
        source.skipped.add_count("message", "replaced by an edit or a retry", abandoned_count)
        source.skipped.add_count("record", "no `mapping` of messages", "mapping" not in record)
        key = make_conversation_key("chatgpt", record.get("conversation_id") or record.get("id"))
        yield read_labels(record).apply_to_conversation(
            ParsedConversation(turns, key, coerce_string(record.get("title")))
        )


def _list_current_branch(record: JsonObject) -> list[tuple[str, JsonObject]]:
    mapping = get_nested_object(record, "mapping")
    parents = {node_id: coerce_string(get_nested_object(node).get("parent")) for node_id, node in mapping.items()}
    leaf = coerce_string(record.get("current_node"))
    if leaf not in parents:
        parent_ids = set(parents.values())
        leaves = [node_id for node_id in reversed(parents) if node_id not in parent_ids]
        leaf = max(
            leaves,
            key=lambda node_id: compute_epoch_seconds(
                get_nested_object(mapping, node_id, "message").get("create_time")
            ),
            default="",
        )
    return [(node_id, get_nested_object(mapping, node_id, "message")) for node_id in trace_branch(parents, leaf)]


def _extract_text(message: JsonObject) -> str:
    content = get_nested_object(message, "content")
    if (
        content.get("content_type", "text") not in ("text", "multimodal_text")
        or get_nested_object(message, "metadata").get("is_visually_hidden_from_conversation")
        or (
            get_nested_object(message, "author").get("role") == "assistant"
            and message.get("recipient") not in ("all", None)
        )
    ):
        return ""
    parts = (
        get_nested_object(part).get("text")
        if get_nested_object(part).get("content_type") == "audio_transcription"
        else part
        for part in coerce_list(content.get("parts"))
    )
    return _WIDGET.sub(_replace_widget, join_blocks(map(coerce_string, parts)))


def _replace_widget(match: re.Match[str]) -> str:
    """Return the name in an entity widget, which is part of its sentence, or "" for any other widget."""
    entity = _ENTITY.match(match[2])
    return match[1] + entity[1] if entity else ""
