"""Select the parser for a stream, and normalize the conversations that it yields."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from memcli.errors import FormatError, UsageError
from memcli.formats import registry
from memcli.formats.normalization import MARKDOWN_EXPORT_NOTICE, normalize_items, parse_source
from memcli.formats.parsed import ParsedItem, ParseOptions, ParseResult
from memcli.formats.skips import SkipCounter
from memcli.formats.source import Source


def parse_stream(stream: BinaryIO, name: str | None, options: ParseOptions) -> ParseResult:
    """See `memcli.formats.parse_input`."""
    _validate_options(options)
    notices: list[str] = []
    stream.seek(0)
    magic_bytes = stream.read(16)
    if magic_bytes.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from memcli.formats.archive import parse_zip

        format_name, items = parse_zip(stream, name, options, notices)
    elif magic_bytes == b"SQLite format 3\0":
        format_name, items = "llm", _parse_database(stream, name, notices)
    else:
        format_name, items = _parse_text(Source(stream, name, options, notices))
    return ParseResult(format_name, _report_empty_result(items, format_name, options, notices), notices)


def _parse_text(source: Source) -> tuple[str, Iterator[ParsedItem]]:
    if not source.head.strip():
        raise FormatError("The input is empty, so there is nothing to add.")
    format_name = registry.detect_format(source)
    return format_name, parse_source(source, format_name)


def _validate_options(options: ParseOptions) -> None:
    if options.format is not None and options.format not in registry.FORMATS:
        raise UsageError(f"Unknown format {options.format!r}. Choose from: {', '.join(sorted(registry.FORMATS))}.")
    if options.date_order not in (None, "dmy", "mdy"):
        raise UsageError(f"--date-order must be dmy or mdy, not {options.date_order!r}.")
    if options.encoding is not None:
        try:
            b"text".decode(options.encoding, errors="replace")
            codecs.getincrementaldecoder(options.encoding)
        except LookupError, ValueError:
            raise UsageError(
                f"Unknown encoding {options.encoding!r}. Examples: utf-8, cp1252, gbk, big5, euc-kr, shift-jis."
            ) from None


def _parse_database(stream: BinaryIO, name: str | None, notices: list[str]) -> Iterator[ParsedItem]:
    from memcli.formats.llm_database import parse_database

    skip_counts = SkipCounter()
    yield from normalize_items(parse_database(stream, name), skip_counts)
    notices.extend(skip_counts.format_notices())


def _report_empty_result(
    items: Iterator[ParsedItem], format_name: str, options: ParseOptions, notices: list[str]
) -> Iterator[ParsedItem]:
    is_empty = True
    for item in items:
        is_empty = False
        yield item
    if not is_empty or format_name == "native" or MARKDOWN_EXPORT_NOTICE in notices:
        return
    if options.format:
        raise FormatError(f"No part of the input parses as {options.format}. Omit --format to detect the format.")
    notices.append("The input contains no messages.")
