"""Codex CLI's rollout logs, which write most turns twice: as an event, and as an item sent to the model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.values import (
    JsonObject,
    coerce_string,
    extract_text_blocks,
    get_nested_object,
    get_project_name,
    join_blocks,
    make_conversation_key,
    make_timestamped_turn,
)

_EVENT_SPEAKERS = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_INJECTED_PREFIXES = ("<environment_context>", "# AGENTS.md", "<user_instructions>", "<turn_aborted>")


@dataclass
class _Session:
    meta: JsonObject
    events: list[ParsedTurn] = field(default_factory=list)
    items: list[ParsedTurn] = field(default_factory=list)


def matches_format(source: Source) -> bool:
    """Return whether `source` has records of the form `{timestamp, type, payload}`."""
    kinds = ("session_meta", "event_msg", "response_item")
    return any(record.get("type") in kinds and "payload" in record for record in source.json.sample)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation per session in `source`. Concatenated logs have several."""
    session, previous_kind = _Session({}), None
    for record in source.json.iterate_objects(skip_invalid=True):
        kind, payload = record.get("type"), get_nested_object(record, "payload")
        # A forked session repeats its parent's header directly after its own.
        if kind == "session_meta" and previous_kind != kind and payload.get("id") != session.meta.get("id"):
            yield _build_conversation(session)
            session = _Session(record | payload)
        elif kind == "event_msg":
            event = get_nested_object(payload, "item") if payload.get("type") == "item_completed" else payload
            if event.get("type") == "thread_rolled_back":
                _roll_back_turns(session.events, event.get("num_turns"))
                _roll_back_turns(session.items, event.get("num_turns"))
            elif speaker := _EVENT_SPEAKERS.get(coerce_string(event.get("type"))):
                text = join_blocks(extract_text_blocks(event.get("message") or event.get("content")))
                session.events.append(
                    make_timestamped_turn(text, speaker, record.get("timestamp"), record=record | payload)
                )
        elif kind == "response_item" and payload.get("role") in ("user", "assistant"):
            blocks = extract_text_blocks(payload.get("content"))
            if payload["role"] == "user":
                blocks = [block for block in blocks if not block.lstrip().startswith(_INJECTED_PREFIXES)]
            text = join_blocks(blocks)
            session.items.append(
                make_timestamped_turn(text, payload["role"], record.get("timestamp"), record=record | payload)
            )
        elif kind == "response_item":
            source.skipped.add_count("record", "system prompt, reasoning, tool call or tool result")
        previous_kind = kind
    yield _build_conversation(session)


def _roll_back_turns(turns: list[ParsedTurn], prompt_count: object) -> None:
    """Mark the last `prompt_count` current prompts, and the turns after them, as forgotten."""
    remaining_count = prompt_count if isinstance(prompt_count, int) else 0
    for index in reversed(range(len(turns))):
        if remaining_count <= 0:
            return
        if not (turn := turns[index]).forgotten:
            turns[index] = replace(turn, forgotten=True)
            remaining_count -= turn.speaker == "user" and bool(turn.text)


def _build_conversation(session: _Session) -> ParsedConversation:
    key, project = make_conversation_key("codex", session.meta.get("id")), get_project_name(session.meta.get("cwd"))
    conversation = ParsedConversation(session.events or session.items, key, project=project)
    return read_labels(session.meta).apply_to_conversation(conversation)
