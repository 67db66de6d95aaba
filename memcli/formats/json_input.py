"""Stream JSON and JSON Lines as records, so that a large export is never loaded into memory at once.

`ijson` and `json` parse and build the values. This module adds the detection of JSON Lines, the depth limit, the
replacement of lone surrogates and the error messages.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from typing import Any

from memcli.errors import FormatError
from memcli.formats.text_source import TextSource, rechunk_text
from memcli.text import limits
from memcli.text.label_fields import PRIVACY_KEYS, is_private

# The nesting depth at which a value starts or ends, and the name and the value of an ijson event.
Event = tuple[int, str, Any]

_SAMPLE_RECORDS = 200
_SAMPLE_EVENTS = 20_000
_SAMPLE_CHARACTERS = 4_000_000
_PRIVACY_KEY = re.compile(rf'(?:{"|".join(sorted(PRIVACY_KEYS))})"\s*+:', re.IGNORECASE)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


class JsonInput:
    """A record is a line of JSON Lines, an element of a top-level array, or a top-level object."""

    def __init__(self, source: TextSource) -> None:
        self._source = source
        self._position = 0

    @property
    def location(self) -> str:
        """The location of the latest record, such as `Line 3`, for error messages."""
        return f"{'Line' if self.is_json_lines else 'Record'} {self._position}"

    @cached_property
    def is_json_lines(self) -> bool:
        """True for JSON Lines: in a single document, a comma would separate the first two lines."""
        buffer = ""
        for chunk in self._source.iterate_chunks():
            first_line, newline, remainder = (buffer + chunk).lstrip().partition("\n")
            if remainder := remainder.lstrip():
                return first_line.rstrip().endswith(("}", "]")) and remainder.startswith(("{", "[", "\ufeff"))
            buffer = first_line.rstrip()[-1:] + newline
        return False

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first objects, for format detection. The last one may be truncated."""
        events = islice(self._iterate_events(), _SAMPLE_EVENTS)
        records = islice(self._sample_lines() if self.is_json_lines else _build_records(events), _SAMPLE_RECORDS)
        return [item for record in records for item in _ensure_list(record) if isinstance(item, dict)]

    def iterate_records(self, *array_paths: str, skip_invalid: bool = False) -> Iterator[Any]:
        """Yield each record in file order.

        `array_paths` are dotted keys, such as "chats.list", at which a top-level object may wrap the array of records.
        If `skip_invalid` is True, invalid lines are skipped. A truncated last line is always skipped.
        """
        if self.is_json_lines:
            yield from self._parse_lines(skip_invalid)
            return
        self._source.is_private = bool(array_paths) and self._has_private_wrapper()
        for position, record in enumerate(_build_records(self._iterate_events(), array_paths), 1):
            self._position = position
            yield record

    def iterate_objects(self, *array_paths: str, skip_invalid: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the records that are objects, and the objects in the records that are arrays."""
        for item in chain.from_iterable(
            map(_ensure_list, self.iterate_records(*array_paths, skip_invalid=skip_invalid))
        ):
            if isinstance(item, dict):
                yield item
            else:
                self._source.skipped.add_count("record", "not a JSON object")

    def _has_private_wrapper(self) -> bool:
        """Return whether the top-level object has a privacy label, which may follow its array of records."""
        # Searching the text is much cheaper than parsing it twice.
        chunks = rechunk_text(self._source.iterate_chunks(), ",")
        if not (self._source.head.startswith("{") and any(map(_PRIVACY_KEY.search, chunks))):
            return False
        top_level_events = (event for event in self._iterate_events() if event[0] <= 1)
        return any(isinstance(wrapper, dict) and is_private(wrapper) for wrapper in _build_records(top_level_events))

    def _sample_lines(self) -> Iterator[Any]:
        character_count = 0
        for line in islice(self._source.iterate_lines(), _SAMPLE_RECORDS):
            with suppress(ValueError):  # `_parse_lines` reports an invalid line.
                yield _parse_line(line)
                character_count += len(line)
            if character_count > _SAMPLE_CHARACTERS:
                return

    def _parse_lines(self, skip_invalid: bool) -> Iterator[Any]:
        invalid_line_numbers, reason = [], None
        for line_number, line in enumerate(self._source.iterate_lines(), 1):
            # The error is deferred by one line, because the last line of a live log may be incomplete.
            if reason and not skip_invalid:
                raise FormatError(f"{self.location} is not valid JSON ({reason}). Correct or remove it.")
            self._position = line_number
            try:
                if line.strip():
                    yield _parse_line(line)
            except ValueError as error:
                reason = getattr(error, "msg", "a number is too long").removesuffix(" at").lower()
                invalid_line_numbers.append(line_number)
        if invalid_line_numbers:
            suffix = f" and {len(invalid_line_numbers) - 1} more" if len(invalid_line_numbers) > 1 else ""
            self._source.add_notice(f"Skipped line {invalid_line_numbers[0]}{suffix}: truncated or invalid JSON.")

    def _iterate_events(self) -> Iterator[Event]:
        """Yield the parser's events. `ijson.parse` is not used: its prefixes take memory quadratic in the depth."""
        import ijson

        # The pull interface, `ijson.basic_parse`, can crash the interpreter on an integer with thousands of digits.
        events, depth = ijson.sendable_list(), 0
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        try:
            # No escape sequence continues after a quote, so none is split between chunks.
            for chunk in chain(filter(None, rechunk_text(self._source.iterate_chunks(), '"')), [None]):
                if chunk:
                    parser.send(_replace_surrogates(chunk).encode(errors="replace"))
                else:
                    parser.close()
                for name, value in events:
                    depth -= name in ("end_map", "end_array")
                    yield depth, name, float(value) if type(value) is Decimal else value
                    depth += name in ("start_map", "start_array")
                    if depth > limits.MAX_JSON_DEPTH:
                        raise _make_depth_error()
                events.clear()
        except SystemError, ArithmeticError:  # ijson's C parser raises these on thousands of digits.
            raise FormatError("The JSON contains a number that is too large to parse. Correct or remove it.") from None
        except (ijson.JSONError, ValueError) as error:
            reason = str(error).partition("\n")[0].rpartition("error: ")[2].rstrip(".")[:80]
            raise FormatError(
                f"The JSON is invalid or truncated ({reason}). Export it again, or pass --format prose if it is text."
            ) from None


def _build_records(events: Iterator[Event], array_paths: tuple[str, ...] = (), record_depth: int = 0) -> Iterator[Any]:
    """Yield the values at `record_depth`, or instead the elements of a top-level array or of those at `array_paths`."""
    from ijson import ObjectBuilder

    builder, has_record_array = None, False
    keys: list[str] = []
    for depth, name, value in events:
        if depth < record_depth:
            return
        if name == "map_key" and array_paths:
            keys[depth - 1 :] = [value]
        is_top_level = depth == record_depth == 0
        if name == "start_array" and (is_top_level or (depth == len(keys) and ".".join(keys) in array_paths)):
            has_record_array = True
            yield from _build_records(events, (), depth + 1)
        else:
            builder = builder or ObjectBuilder()
            builder.event(name, value)
        if depth == record_depth and (has_record_array or name not in ("start_map", "start_array")):
            if builder and not has_record_array:
                yield builder.value
            builder, has_record_array = None, False
    if builder:  # The events of a sample may end inside a value.
        yield builder.value


def _parse_line(line: str) -> Any:
    try:
        # Concatenated files keep their byte order marks.
        record = json.loads(_replace_surrogates(line.lstrip("\ufeff")), strict=False)
    except RecursionError:
        raise _make_depth_error() from None
    if line.count("[") + line.count("{") > limits.MAX_JSON_DEPTH:
        level = [record]
        for _ in range(limits.MAX_JSON_DEPTH):
            children = (item.values() if isinstance(item, dict) else _ensure_list(item) for item in level)
            level = [item for item in chain.from_iterable(children) if isinstance(item, dict | list)]
        if level:
            raise _make_depth_error()
    return record


def _ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _replace_surrogates(text: str) -> str:
    """Replace each escaped lone surrogate, which JSON allows and UTF-8 cannot encode, with U+FFFD."""
    return _ESCAPES.sub(lambda match: match[1] or "\ufffd", text) if _SURROGATE.search(text) else text


def _make_depth_error() -> FormatError:
    return FormatError(f"The JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels. Flatten it.")
