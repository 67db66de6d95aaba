"""The output of `llm logs --json`: a row for each prompt and its response."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC

from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.timestamps import compute_epoch_seconds
from memcli.formats.values import (
    JsonObject,
    coerce_id,
    coerce_string,
    list_objects,
    make_conversation_key,
    make_timestamped_turn,
)
from memcli.text.label_fields import is_private, read_tags

_COLUMNS = ("id", "response", "conversation_id", "conversation_name", "datetime_utc")


def matches_format(source: Source) -> bool:
    """Return whether `source` has rows with `prompt`, `response` and `datetime_utc`."""
    return any({"prompt", "response", "datetime_utc"} <= record.keys() for record in source.json.sample)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Return the rows of `source`, grouped by conversation."""
    return group_conversations(source.json.iterate_objects())


def group_conversations(rows: Iterable[JsonObject]) -> Iterator[ParsedConversation]:
    """Group `rows`, which may be interleaved or ranked by a search, by conversation, and sort each by time."""
    groups: dict[str | None, list[JsonObject]] = {}
    for row in rows:
        fields = {column: row.get(column) for column in _COLUMNS} | {"prompt": _extract_user_prompt(row)}
        fields |= {"private": is_private(row), "tags": list(read_tags(row))}
        groups.setdefault(coerce_id(row.get("conversation_id")) or coerce_id(row.get("id")), []).append(fields)
    for conversation_id, group in groups.items():
        group.sort(
            key=lambda row: (
                compute_epoch_seconds(row["datetime_utc"]),
                coerce_string(row["datetime_utc"]),
                coerce_string(row["id"]),
            )
        )
        turns = [
            turn
            for row in group
            for turn in (_build_turn(row, "prompt", "user"), _build_turn(row, "response", "assistant"))
        ]
        yield ParsedConversation(
            turns, make_conversation_key("llm", conversation_id), coerce_string(group[0]["conversation_name"])
        )


def _extract_user_prompt(row: JsonObject) -> str:
    """Return the prompt of `row` without its leading fragments (`llm -f`), which are identified by their hashes."""
    prompt = coerce_string(row.get("prompt"))
    for fragment in list_objects(row.get("prompt_fragments")):
        lines, digest = prompt.split("\n"), hashlib.sha256()
        for line_count, line in enumerate(lines, 1):
            digest.update(line.encode())
            if digest.hexdigest() == fragment.get("hash"):
                prompt = "\n".join(lines[line_count:])
                break
            digest.update(b"\n")
    return prompt


def _build_turn(row: JsonObject, column: str, speaker: str) -> ParsedTurn:
    ref = f"{row['id']}:{column}" if coerce_id(row["id"]) else None
    turn = make_timestamped_turn(coerce_string(row[column]), speaker, row["datetime_utc"], ref, record=row)
    # Older rows have no offset, but are also in UTC.
    return replace(turn, time=turn.time.replace(tzinfo=UTC)) if turn.time and not turn.time.tzinfo else turn
