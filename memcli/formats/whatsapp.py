"""Parse WhatsApp's text export, whose timestamps and service notices depend on the phone's locale."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.preamble import extract_preamble_title, is_preamble
from memcli.formats.source import Source
from memcli.formats.timestamps import (
    CLOCK,
    DATE,
    WITHOUT_DIRECTION_MARKS,
    format_raw_timestamp,
    parse_timestamp,
    parse_timestamps,
    report_invalid_timestamps,
)

_TIMESTAMP = rf"(?P<timestamp>{DATE}(?:[,،]\s?|\s){CLOCK})"
_ANDROID = re.compile(rf"{_TIMESTAMP}\s[-–]\s")
# A bracketed timestamp without a comma is from jrnl or a transcript, unless it has seconds and a non-ISO date.
_IOS = re.compile(rf"\[(?=[^\]]*[,،]|(?!\d{{4}}-)\S+\s[^\]]*[:.]\d\d[:.]\d\d|[^\]]*오[전후]){_TIMESTAMP}\]\s")
_SENDER = re.compile(r"([^\"“”„«»]{1,100}?):(?: |$)")
# iOS prefixes generated text with a left-to-right mark.
_MARK = "\u200e"
# On iOS a caption may come before its placeholder, and the mark of an edit has the same form in every language.
_ATTACHMENT = re.compile(rf"{_MARK}(?:<[^<>\n]{{1,200}}>|\w+ omitted)(?=\s*(?:{_MARK}|$))")
_EDITED = re.compile(r"<This message was edited>$")
_DELETED = re.compile(r"(?:This message was deleted|You deleted this message)\.?", re.IGNORECASE)
_MEDIA = re.compile(
    r"<(?!\w+>$)[^\W\d][^<>=\"/]{2,40}>|<[^\x00-\x7f]{2,20}>"
    r"|.{1,200}\.\w{2,5} \(file attached\)|[A-Z]{3}-\d{8}-WA\d+\.\w* \([^()]{2,30}\)",
    re.IGNORECASE,
)
_UNORDERED_NOTICE = re.compile(
    r"end-to-end|security code|ende-zu-ende|sicherheitsnummer|de extremo a extremo|código de segur|de bout en bout"
    r"|code de sécurité|de ponta a ponta|codice di sicurezza|beveiligingscode|код безопасности"
    r"|端到端|安全代码|보안 코드",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r"^(?:\+\d|~|You(?:'re| \w+(?:ed|ft))\b|Du (?:hast|bist|wurdest)\b|Vous (?:avez|êtes)\b|Você |Hai |Je hebt |Вы )"
    r"|\b(?:added|removed|joined|left$|created (?:this )?group|changed (?:the|this|their|to)|pinned a|now an admin"
    r"|[Dd]isappearing messages|Tap to|business account|hinzugefügt|entfernt|verlassen|beigetreten|geändert"
    r"|[Aa]ñad|salió|unió|[Cc]ambi|ajouté|retiré|est parti|rejoint|adicion|saiu|entrou|aggiunto|abbandonato"
    r"|toegevoegd|verlaten)|добав|покину|加入|退出|添加|님이"
)
# In a diary or a server's log with the same timestamps, few lines have anything like a sender.
_MIN_SENDER_RATIO = 0.25


class _Message(NamedTuple):
    timestamp: str
    sender: str | None
    lines: list[str]
    first_line: str
    """The first line as written, with its timestamp."""


def matches_format(source: Source) -> bool:
    """Return whether `source` starts with a timestamp, and enough of its timestamps are followed by a sender."""
    leading_lines, messages, header_pattern = _split_messages(source.head)
    if not messages or not is_preamble(leading_lines) or re.search(r":\d\d[.,]\d", messages[0].timestamp):
        return False
    sender_ratio = sum(message.sender is not None for message in messages) / len(messages)
    if header_pattern is _IOS and _MARK not in source.head:
        return sender_ratio > 1 - _MIN_SENDER_RATIO
    return sender_ratio >= _MIN_SENDER_RATIO or "end-to-end" in messages[0].lines[0]


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation, without service notices and media placeholders."""
    leading_lines, messages, header_pattern = _split_messages(source.get_plain_text())
    messages = _join_continuation_lines(messages)
    timestamps = [message.timestamp for message in messages]
    times = parse_timestamps(timestamps, source)
    report_invalid_timestamps(timestamps, times, source)
    turns = [
        ParsedTurn(text, message.sender, time, format_raw_timestamp(message.timestamp) if time else None)
        for message, time in zip(messages, times, strict=True)
        if message.sender and (text := _extract_text(message.lines, header_pattern))
    ]
    source.skipped.add_count(
        "message", "WhatsApp's service notice or placeholder for media", len(messages) - len(turns)
    )
    title = PurePath(source.name or "").parent.stem if source.stem == "_chat" else source.stem
    if is_preamble(leading_lines):
        title = extract_preamble_title(leading_lines, source) or title
    elif turns:
        turns.insert(0, ParsedTurn("\n".join(leading_lines)))
    yield ParsedConversation(turns, title=title)


def _split_messages(text: str) -> tuple[list[str], list[_Message], re.Pattern[str] | None]:
    """Return the lines before the first timestamp, the messages, and the pattern that the first timestamp matches."""
    leading_lines: list[str] = []
    messages: list[_Message] = []
    header_pattern = None
    for line in text.split("\n"):
        prefix = line[:200].translate(WITHOUT_DIRECTION_MARKS)
        match = header_pattern.match(prefix) if header_pattern else _ANDROID.match(prefix) or _IOS.match(prefix)
        if not match:
            (messages[-1].lines if messages else leading_lines).append(line)
            continue
        header_pattern = match.re
        remainder = line[_find_end_index(line, match.end()) :]
        sender = _SENDER.match(remainder)
        name = sender[1].translate(WITHOUT_DIRECTION_MARKS).strip() if sender else None
        messages.append(_Message(match["timestamp"], name, [remainder[sender.end() :] if sender else remainder], line))
    return leading_lines, messages, header_pattern


def _join_continuation_lines(messages: list[_Message]) -> list[_Message]:
    """Append each line that has a timestamp but no sender to the message above, unless it is a service notice."""
    senders = tuple({message.sender for message in messages if message.sender})
    next_timestamps: list[str | None] = [None]
    for message in reversed(messages):
        next_timestamps.append(message.timestamp if message.sender else next_timestamps[-1])
    joined_messages: list[_Message] = []
    for message, next_timestamp in zip(messages, reversed(next_timestamps[:-1]), strict=True):
        follows_message = bool(joined_messages and joined_messages[-1].sender)
        if (
            message.sender
            or not follows_message
            or _is_service_notice(message, senders, joined_messages[-1].timestamp, next_timestamp)
        ):
            joined_messages.append(message)
        else:
            joined_messages[-1].lines.extend([message.first_line, *message.lines[1:]])
    return joined_messages


def _is_service_notice(
    message: _Message, senders: tuple[str, ...], previous_timestamp: str, next_timestamp: str | None
) -> bool:
    """Return whether `message` is a service notice.

    A notice is one line in chronological order that starts with one of `senders` or has one of WhatsApp's phrases.
    """
    text = message.lines[0]
    if text.startswith(_MARK) or _UNORDERED_NOTICE.search(text):
        return True
    if any(line.strip() for line in message.lines[1:]) or not (text.startswith(senders) or _NOTICE.search(text)):
        return False
    for day_first in (True, False):
        times = [
            parse_timestamp(timestamp, day_first=day_first)
            for timestamp in (previous_timestamp, message.timestamp, next_timestamp)
            if timestamp
        ]
        if all(
            previous_time and next_time and previous_time <= next_time for previous_time, next_time in pairwise(times)
        ):
            return True
    return False


def _find_end_index(line: str, character_count: int) -> int:
    """Return the index in `line` after `character_count` characters, excluding direction marks."""
    index = 0
    while character_count:
        character_count -= ord(line[index]) not in WITHOUT_DIRECTION_MARKS
        index += 1
    return index


def _extract_text(lines: list[str], header_pattern: re.Pattern[str] | None) -> str:
    first_line = lines[0].strip()
    is_generated = header_pattern is _IOS and (first_line.startswith(_MARK) or f" • {_MARK}" in first_line)
    if is_generated or _MEDIA.fullmatch(first_line.lstrip(_MARK)):
        lines = lines[1:]  # The lines after a placeholder are its caption.
    text = "\n".join(lines).strip()
    text = _EDITED.sub("", _ATTACHMENT.sub("", text).rstrip()).rstrip()
    return "" if _DELETED.fullmatch(text.lstrip(_MARK)) else text
