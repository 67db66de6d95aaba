"""The native format, JSON Lines of `{"conversation", "speaker", "text", "time", "ref"}`, and `mem export`."""

from collections.abc import Iterator
from itertools import chain

from memcli.errors import FormatError
from memcli.formats.parsed import EXPORT_VERSION, ExportRecord, ParsedConversation, ParsedItem, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.timestamps import format_raw_timestamp, is_time_of_day, parse_timestamps
from memcli.formats.values import JsonObject, coerce_id, coerce_string
from memcli.records import DERIVED_KINDS
from memcli.text.label_fields import is_private, read_tags

_OTHER_FORMAT_KEYS = {"role", "ts", "mapping", "chat_messages", "sessionId", "messages", "conversations"}
_SUGGESTED_KEYS = dict.fromkeys(("author", "sender", "from", "name", "user"), "speaker")
_SUGGESTED_KEYS |= dict.fromkeys(("timestamp", "date", "datetime", "created_at"), "time")


def matches_format(source: Source) -> bool:
    """Return whether `source` has an export header, or objects with `text` and no key of another format."""
    sample = source.json.sample
    if sample and _is_header(sample[0]):
        return True
    text_records = [record for record in sample if isinstance(record.get("text"), str)]
    return bool(text_records) and not any(_OTHER_FORMAT_KEYS & record.keys() for record in sample)


def parse_items(source: Source) -> Iterator[ParsedItem]:
    """Yield the records of an export, or else the turns grouped by `conversation`."""
    records = _iterate_objects(source)
    first_record = next(records, None)
    if first_record is None:
        return
    if not _is_header(first_record):
        yield from _parse_conversations(chain([first_record], records), source)
        return
    yield from _read_export(chain([first_record], records))


def _read_export(records: Iterator[JsonObject]) -> Iterator[ExportRecord]:
    """Yield the records of one or more concatenated exports. Raises `FormatError` if one lacks its `end` record."""
    expects_trailer = False
    for record in records:
        if record.get("kind") == "end":
            expects_trailer = False
        elif not _is_header(record):
            yield ExportRecord(record)
        elif type(version := record.get("version")) is not int or version > EXPORT_VERSION:
            raise FormatError(f"This export is of version {version!r:.20}, from a newer mem. Upgrade memcli to add it.")
        elif expects_trailer:
            break
        else:
            expects_trailer = record.get("trailer") is True
    if expects_trailer:
        raise FormatError(
            "The export is truncated: it has no end record. Nothing of it was stored. Export the journal again. "
            'To merge an incomplete export, delete its last line and append the line {"kind": "end"}.'
        )


def _is_header(record: JsonObject) -> bool:
    return record.get("kind") == "header" and record.get("format") == "memcli"


def _iterate_objects(source: Source) -> Iterator[JsonObject]:
    for record in source.json.iterate_records():
        if not isinstance(record, dict):
            raise FormatError(f'{source.json.location} is not an object such as {{"text": "..."}}. Fix or remove it.')
        yield record


def _parse_conversations(records: Iterator[JsonObject], source: Source) -> Iterator[ParsedConversation]:
    # Records of different conversations may be interleaved, so all are buffered until the end of the input.
    located_records = []
    for record in records:
        if validation_error := _get_validation_error(record):
            raise FormatError(f"{source.json.location} {validation_error}. Fix or remove it.")
        for key in sorted(_SUGGESTED_KEYS.keys() & record.keys()):
            if _SUGGESTED_KEYS[key] not in record:
                source.add_notice(f'Ignored the key "{key}". To import it, rename it to "{_SUGGESTED_KEYS[key]}".')
        if record["text"].strip():
            located_records.append((source.json.location, record))
        else:
            source.add_notice("Skipped lines whose text is empty.")
    conversations: dict[str | None, list[ParsedTurn]] = {}
    times = parse_timestamps([record.get("time") for _, record in located_records], source)
    for (location, record), time in zip(located_records, times, strict=True):
        raw_time = format_raw_timestamp(record.get("time"))
        if raw_time and not time and not is_time_of_day(raw_time):
            raise FormatError(
                f"{location} has the time {raw_time[:40]!r}, which is not a date. Use the format 2025-03-14T09:05."
            )
        turn = ParsedTurn(
            record["text"],
            speaker=coerce_id(record.get("speaker")) or "user",
            time=time,
            written_time=raw_time if time else None,
            ref=coerce_id(record.get("ref")),
            tags=read_tags(record),
            private=is_private(record),
            forgotten=record.get("forgotten") is True,
        )
        conversations.setdefault(coerce_id(record.get("conversation")), []).append(turn)
    for conversation_key, turns in conversations.items():
        yield ParsedConversation(turns, key=conversation_key)


def _get_validation_error(record: JsonObject) -> str | None:
    if coerce_string(record.get("kind")) in DERIVED_KINDS and "sources" in record:
        return f"is a {record['kind']}, which is derived from turns and cannot be imported"
    if not isinstance(record.get("text"), str):
        return 'has no "text" string'
    for key in ("conversation", "speaker", "ref"):
        if record.get(key) not in (None, "") and not coerce_id(record[key]):
            return f'has a "{key}" that is not a string'
    if isinstance(record.get("time"), bool | list | dict):
        return 'has a "time" that is not a string or a number'
    return None
