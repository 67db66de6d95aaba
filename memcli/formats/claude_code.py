"""Parse Claude Code's session logs: user prompts and assistant replies, without tool calls and results."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from memcli.formats.labels import Labels, read_labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.rewinds import MessageTree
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
from memcli.text.phrases import format_count

_NON_MESSAGE_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_GENERATED_PREFIXES = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<task-notification>",
    "<bash-input>",
    "<bash-stdout>",
    "[Request interrupted",
)
_INJECTED_CONTEXT = re.compile(
    r"^(?:[ \t]*+<(system-reminder|ide_opened_file|ide_selection)>(?:(?!</?\1>).)*+</\1>)+\n?", re.MULTILINE | re.DOTALL
)


def matches_format(source: Source) -> bool:
    """Return whether `source` has records with a `sessionId`, or the metadata records that precede them."""
    return any(
        (
            "sessionId" in record
            and "type" in record
            and ("uuid" in record or "content" in get_nested_object(record, "message"))
        )
        or (record.get("type") == "summary" and "leafUuid" in record)
        or record.get("type") in ("file-history-snapshot", "queue-operation")
        for record in source.json.sample
    )


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation per session in `source`."""
    sessions: dict[str, list[ParsedTurn]] = {}
    projects: dict[str, str | None] = {}
    titles: dict[str, str] = {}
    trees = defaultdict[str, MessageTree](MessageTree)
    session_labels = defaultdict[str, Labels](Labels)
    seen_turns = set()
    # A session that was killed and resumed leaves a truncated line in the middle of the log.
    for record in source.json.iterate_objects(skip_invalid=True):
        session_id = coerce_string(record.get("sessionId"))
        trees[session_id].add_record(record)
        if title := coerce_string(record.get("customTitle") or record.get("aiTitle") or record.get("summary")):
            titles[session_id] = title
        speaker, text = _extract_speaker_and_text(record)
        if not text:
            if "message" in record:
                source.skipped.add_count("record", "tool call, tool result, command, sub-agent or summary")
            elif "uuid" not in record:
                session_labels[session_id] |= read_labels(record)
            continue
        turn = make_timestamped_turn(text, speaker, record.get("timestamp"), record.get("uuid"), record=record)
        turn = read_labels(get_nested_object(record, "message")).apply_to_turn(turn)
        if not (turn.ref and (session_id, turn) in seen_turns):
            seen_turns.add((session_id, turn))
            sessions.setdefault(session_id, []).append(turn)
            projects[session_id] = projects.get(session_id) or get_project_name(record.get("cwd"))
    for session_id, turns in sessions.items():
        # A summary line does not name its session.
        name = titles.get(session_id) or (titles.get("") if len(sessions) == 1 else None)
        abandoned_ids = trees[session_id].find_abandoned_ids({turn.ref for turn in turns})
        turns = [replace(turn, forgotten=True) if turn.ref in abandoned_ids else turn for turn in turns]
        if forgotten_count := sum(turn.forgotten for turn in turns):
            source.add_notice(f"A rewind abandoned {format_count(forgotten_count, 'turn')}, stored as forgotten.")
        conversation = ParsedConversation(
            turns, make_conversation_key("claude-code", session_id), name, projects[session_id]
        )
        yield (session_labels[session_id] | session_labels[""]).apply_to_conversation(conversation)


def _extract_speaker_and_text(record: JsonObject) -> tuple[str, str]:
    message, attachment = get_nested_object(record, "message"), get_nested_object(record, "attachment")
    if any(record.get(flag) for flag in _NON_MESSAGE_FLAGS) or message.get("model") == "<synthetic>":
        return "", ""
    if record.get("type") == "assistant":
        return "assistant", join_blocks(extract_text_blocks(message.get("content")))
    if record.get("type") == "user":
        return "user", _extract_user_text(message.get("content"))
    # A prompt that is submitted while a tool runs is logged only here.
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        return "user", _extract_user_text(attachment.get("prompt"))
    return "", ""


def _extract_user_text(content: object) -> str:
    blocks = (_INJECTED_CONTEXT.sub("", block).strip() for block in extract_text_blocks(content))
    return join_blocks(block for block in blocks if not block.startswith(_GENERATED_PREFIXES))
