"""Extract values from unvalidated JSON. A value of the wrong type is treated as missing."""

import re
from collections.abc import Iterable
from typing import Any

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedTurn
from memcli.formats.timestamps import format_raw_timestamp, parse_timestamp

JsonObject = dict[str, Any]

_TEXT_BLOCKS = ("text", "input_text", "output_text", "Text")
_ATTACHMENT_BLOCKS = ("image", "image_url", "input_image", "input_audio", "document", "file", "input_file")


def coerce_string(value: object) -> str:
    """Return `value` if it is a string, and an empty string otherwise."""
    return value if isinstance(value, str) else ""


def coerce_id(value: object) -> str | None:
    """Return `value` as a string if it is an integer or a non-empty string, and None otherwise."""
    return str(value) if type(value) in (str, int) and value != "" else None


def make_conversation_key(product: str, value: object) -> str | None:
    """Return the conversation key `product:value`, or None if `value` is not an id."""
    return f"{product}:{value}" if coerce_id(value) else None


def make_key_if_unique(product: str, value: object) -> str | None:
    """Return a conversation key only if `value` is globally unique, such as a UUID, unlike "0" or "chat-1"."""
    random_id_match = re.search(
        r"[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}|(?=[A-Za-z]{0,19}\d)(?=\d{0,19}[A-Za-z])[A-Za-z0-9]{20}", coerce_string(value)
    )
    return make_conversation_key(product, value) if random_id_match else None


def make_timestamped_turn(
    text: str, speaker: str, timestamp: object, ref: object = None, *, record: JsonObject
) -> ParsedTurn:
    """Return a turn with a machine-written timestamp, and with the privacy label and the tags in `record`."""
    time, labels = parse_timestamp(timestamp), read_labels(record)
    return ParsedTurn(
        text,
        speaker,
        time,
        format_raw_timestamp(timestamp) if time else None,
        coerce_id(ref),
        labels.tags,
        labels.private,
    )


def trace_branch(parents: dict[str, str], leaf: str) -> list[str]:
    """Return the ids on the path from the root to `leaf`. `parents` maps each message id to its parent id."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def get_project_name(working_directory: object) -> str | None:
    """Return the last component of `working_directory`, which is a POSIX or Windows path."""
    return re.split(r"[/\\]", coerce_string(working_directory).rstrip("/\\"))[-1] or None


def get_nested_object(value: object, *keys: str) -> JsonObject:
    """Return the object at the path `keys` in `value`, or an empty object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def coerce_list(value: object) -> list[Any]:
    """Return `value` if it is a list, and an empty list otherwise."""
    return value if isinstance(value, list) else []


def list_objects(value: object) -> list[JsonObject]:
    """Return the elements of the array `value` that are objects."""
    return [item for item in coerce_list(value) if isinstance(item, dict)]


def extract_text_blocks(content: object) -> list[str]:
    """Return the text blocks of `content`, excluding images, reasoning, tool calls and tool results."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type", "text") in _TEXT_BLOCKS and not block.get("thought"):
            block = block.get("text")
        if isinstance(block, str):
            texts.append(block)
    return texts


def count_attachments(content: object) -> int:
    """Return the number of image, audio and file blocks in a message's content."""
    return sum(coerce_string(block.get("type")) in _ATTACHMENT_BLOCKS for block in list_objects(content))


def join_blocks(blocks: Iterable[str]) -> str:
    """Join the non-blank `blocks` with blank lines."""
    return "\n\n".join(block for block in blocks if block.strip())
