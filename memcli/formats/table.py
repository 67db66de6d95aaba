"""CSV and TSV: a header, then one turn per row. With no text column, a turn lists the cells of its row."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile
from typing import NamedTuple

from memcli.errors import FormatError
from memcli.formats.labels import read_labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.formats.speakers import classify_role, map_labels_to_speakers
from memcli.formats.timestamps import format_raw_timestamp, is_timestamp, parse_timestamps, report_invalid_timestamps
from memcli.formats.values import make_key_if_unique
from memcli.text import limits
from memcli.text.label_fields import PRIVACY_KEYS, TAG_KEYS, normalize_key

Row = dict[str, str]

# Names as `normalize_key` spells them, in order of preference.
_TEXT = ("text", "message", "content", "body")
_ALTERNATIVE_TEXT = ("subject", "title", "note", "notes", "entry", "comment", "description", "summary")
_SPEAKER = ("speaker", "author", "sender", "from", "name", "role", "user", "username", "sendername")
_TIME = ("timestamp", "datetime", "createdat", "date", "time")
_CONVERSATION = ("conversationid", "conversation")
_LABELS = (*sorted(PRIVACY_KEYS), *sorted(TAG_KEYS))
_METADATA = _SPEAKER + _TIME + _CONVERSATION + _LABELS
_LINES_ABOVE_HEADER = 10
_SAMPLE_ROWS = 20
_MAX_HEADER_CHARACTERS = 10_000
_COLUMN_NAME = re.compile(r"\s?(?:[^\W\d][^\n.!:]{0,39})?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class _Header(NamedTuple):
    line_index: int
    delimiter: str
    columns: list[str]
    is_padded: bool
    names: list[str]
    """The column names as written."""

    @property
    def text_column(self) -> str | None:
        return next((name for name in _TEXT if name in self.columns), None)


def matches_format(source: Source) -> bool:
    """Return whether one of the first lines of `source` is a header row."""
    return _find_header(source, is_required=False) is not None


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation, or one per value of the conversation column."""
    header = _find_header(source, is_required=True)
    if header is None:
        raise FormatError(f"No header names a text column. Rename a column to one of: {', '.join(_TEXT)}.")
    rows = [(row, text) for row in _read_rows(source, header) if (text := _get_text(row, header, source))]
    timestamps = [_get_timestamp(row) for row, _ in rows]
    times = parse_timestamps(timestamps, source)
    report_invalid_timestamps(timestamps, times, source)
    speakers = _map_speakers({_get_speaker(row, header) for row, _ in rows}, header)
    conversations: dict[str, list[ParsedTurn]] = {}
    for (row, text), timestamp, time in zip(rows, timestamps, times, strict=True):
        if (speaker := speakers[_get_speaker(row, header)]) is None:
            source.skipped.add_count("row", "system prompt or tool result")
            continue
        turn = ParsedTurn(text, speaker, time, format_raw_timestamp(timestamp) if time else None)
        conversations.setdefault(_get_first_cell(row, _CONVERSATION), []).append(read_labels(row).apply_to_turn(turn))
    for name, turns in conversations.items():
        yield ParsedConversation(turns, make_key_if_unique("csv", name), name or source.stem)


def _find_header(source: Source, *, is_required: bool) -> _Header | None:
    """Prefer a header with a text column and a metadata column. Any other must have the width of its rows."""
    lines = source.head.split("\n")
    candidates = []
    for line_index, line in enumerate(lines[: _LINES_ABOVE_HEADER + 1]):
        # A line that starts with `|` belongs to a Markdown table in a note.
        for delimiter in ",;\t" if line.startswith("|") else ",;\t|":
            names = next(csv.reader([line[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter), [])
            candidates.append(
                _Header(line_index, delimiter, list(map(normalize_key, names)), f"{delimiter} " in line, names)
            )
    headers_with_text = [header for header in candidates if header.text_column]
    is_table_file = is_required or (source.name or "").lower().endswith((".csv", ".tsv"))
    headers = chain(
        (header for header in headers_with_text if any(name in header.columns for name in _SPEAKER + _TIME)),
        (header for header in headers_with_text if is_required or not PRIVACY_KEYS.isdisjoint(header.columns)),
        (
            header
            for header in candidates
            if (
                is_table_file
                or (header.line_index == 0 and not header.is_padded and set(header.columns) & set(_METADATA))
            )
            and _is_generic_header(header, lines)
        ),
    )
    return next(headers, None)


def _is_generic_header(header: _Header, lines: list[str]) -> bool:
    """Return whether `header` consists of distinct short names, and the following rows have as many cells."""
    columns = header.columns
    if len(set(columns)) < max(2, len(columns)) or not all(map(_COLUMN_NAME.fullmatch, header.names)):
        return False
    if header.line_index and set(columns).isdisjoint(_METADATA + _TEXT):
        return False
    try:
        reader = csv.reader(
            lines[header.line_index + 1 :], delimiter=header.delimiter, skipinitialspace=header.is_padded
        )
        widths = {len(cells) for cells in islice(reader, _SAMPLE_ROWS) if cells}
    except csv.Error:
        return False
    return widths == {len(columns)}


def _get_speaker(row: Row, header: _Header) -> str:
    # In a table of arbitrary records, `name` is a field of the record.
    return _get_first_cell(row, _SPEAKER if header.text_column else ("speaker", "author", "sender"))


def _get_text(row: Row, header: _Header, source: Source) -> str:
    """Return the text of `row`, and count the cells that it omits."""
    cells = {name: cell for name, cell in row.items() if cell.strip()}
    if not header.text_column:
        names = dict(zip(header.columns, header.names, strict=True))
        omitted_columns = (
            *_LABELS,
            *_CONVERSATION,
            "speaker",
            "author",
            "sender",
            *(_TIME if is_timestamp(_get_timestamp(row)) else ()),
        )
        content = [name for name in header.columns if name in cells and name not in omitted_columns]
        if len(content) == 1 and content[0] in _ALTERNATIVE_TEXT:
            return cells[content[0]]
        text = "\n".join(f"{names[name].strip()}: {cells[name].strip()}" for name in content)
    else:
        text_columns = [name for name in (header.text_column,) if name in cells]
        text_columns = text_columns or [name for name in _ALTERNATIVE_TEXT + _TEXT if name in cells]
        text = "\n\n".join(cells[name] for name in text_columns)
        for name in cells if text else ():
            if name not in text_columns and name not in _METADATA:
                source.skipped.add_count("cell", f"the column {name[:40]!r} is not the text column")
    source.skipped.add_count("row", "no text", bool(cells) and not text)
    return text


def _read_rows(source: Source, header: _Header) -> Iterator[Row]:
    width = len(header.columns)
    for line_number, cells in _read_cells(source, header):
        if len(cells) == width and all(
            _is_column_name(cell, name) for cell, name in zip(cells, header.columns, strict=True)
        ):
            continue  # Concatenated files repeat the header.
        if any(cell.strip() for cell in cells[width:]):
            if header.columns[-1] != header.text_column:
                raise FormatError(f"Line {line_number} has more cells than the header. Put quotes around its text.")
            cells[width - 1 :] = [(header.delimiter + " " * header.is_padded).join(cells[width - 1 :])]
        # Of two columns with one name, the first is used.
        row = dict(reversed(list(zip(header.columns, cells, strict=False))))
        if header.text_column and header.text_column not in row and not _get_first_cell(row, _ALTERNATIVE_TEXT):
            reason = "it ends before the text column. A line break in a cell needs quotes around it"
            source.skipped.add_count("row", reason, any(cell.strip() for cell in cells))
        else:
            yield row


def _is_column_name(cell: str, column: str) -> bool:
    return len(cell) <= _MAX_HEADER_CHARACTERS and normalize_key(cell) == column


def _read_cells(source: Source, header: _Header) -> list[tuple[int, list[str]]]:
    """Return each row below the header, with the number of its first line."""
    # Blank lines at the top count towards line numbers, but `header.line_index` starts at the first visible line.
    blank_count = sum(1 for _ in takewhile(lambda line: not line.strip(), source.iterate_plain_lines()))
    leading_lines = list(islice(source.iterate_plain_lines(), blank_count, blank_count + header.line_index))
    source.skipped.add_count("line", "above the header", sum(bool(line.strip(" \t,;")) for line in leading_lines))
    first_line_number = blank_count + header.line_index + 2
    lines = (f"{line}\n" for line in islice(source.iterate_plain_lines(), first_line_number - 1, None))
    # Without strict mode, one unmatched quote would merge all the following rows into one cell.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.is_padded, strict=True)
    rows, line = [], first_line_number
    previous_limit = csv.field_size_limit(limits.MAX_TURN_CHARACTERS)
    try:
        for cells in reader:
            rows.append((line, cells))
            line = first_line_number + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise FormatError(
                f"A cell on line {line} has too many characters: the limit is {limits.MAX_TURN_CHARACTERS:,}. "
                "Split it, or close its quote."
            ) from None
        if header.delimiter != "\t":
            raise FormatError(
                f"Line {line} has an unmatched quote. Close it, or double it if it is part of the text."
            ) from None
        # Many programs write tab-separated text with no quoting at all.
        return list(
            enumerate(
                (row.split("\t") for row in islice(source.iterate_plain_lines(), first_line_number - 1, None)),
                first_line_number,
            )
        )
    finally:
        csv.field_size_limit(previous_limit)
    return rows


def _get_first_cell(row: Row, names: tuple[str, ...]) -> str:
    return next((cell for name in names if (cell := row.get(name, "").strip())), "")


def _get_timestamp(row: Row) -> str:
    cells = {name: _convert_serial_date(row.get(name, "").strip()) for name in _TIME}
    # A spreadsheet may append 0:00 to a date.
    combined_timestamp = re.sub(r"[ T]0?0:00(:00)?$", "", cells["date"]) + " " + cells["time"]
    if cells["date"] and cells["time"] and is_timestamp(combined_timestamp):
        return combined_timestamp
    # Prefer a timestamp with a date, and then one with a time of day.
    timestamps = [timestamp for timestamp in cells.values() if timestamp]
    if len(timestamps) < 2:
        return "".join(timestamps)
    return max(timestamps, key=lambda timestamp: (is_timestamp(timestamp), ":" in timestamp or timestamp.isdigit()))


def _convert_serial_date(cell: str) -> str:
    """Convert `cell` to a formatted timestamp if it is a spreadsheet serial date, which is a count of days."""
    if not re.fullmatch(r"[34]\d{4}([.,]\d+)?|0[.,]\d{3,}", cell):
        return cell
    days = float(cell.replace(",", "."))
    time = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    return f"{time:%H:%M:%S}" if days < 1 else f"{time:%Y-%m-%d %H:%M:%S}"


def _map_speakers(labels: set[str], header: _Header) -> dict[str, str | None]:
    """Map each of `labels` to its speaker, or to None for a system or tool role in a chat with an assistant."""
    if "role" not in header.columns and not {"user", "assistant"} <= set(map(classify_role, labels)):
        return {label: label for label in labels}
    excluded_roles = ("tool", "function", "developer")
    return {
        label: None if label.lower() in excluded_roles else name
        for label, name in map_labels_to_speakers(labels).items()
    }
