"""Locate the cells of a named column in CSV, TSV or Markdown tables that are embedded in a text."""

import re
from collections.abc import Callable, Iterator

from memcli.text.normalized_view import Span
from memcli.text.placeholders import is_placeholder

_MAX_LINE_LENGTH = 2000
_HEADER_CELL = r"\w[\w .()/-]{0,30}|"


def find_column_cells(text: str, delimiter: str, is_target_header: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the span of each cell below a header cell that `is_target_header` accepts, except placeholders.

    A table is a run of lines with equal cell counts. Its first line is the header, and has short labels only.
    """
    column_indexes: list[int] = []
    column_count = line_end = 0
    for line in text.splitlines(keepends=True):
        line_start, line_end = line_end, line_end + len(line)
        if delimiter not in line or len(line) > _MAX_LINE_LENGTH:
            column_count = 0
            continue
        cells = _split_cells(line, delimiter)
        if len(cells) != column_count:
            column_count = len(cells)
            is_header = all(re.fullmatch(_HEADER_CELL, value) and value.count(" ") < 4 for _, value in cells)
            column_indexes = [index for index, (_, value) in enumerate(cells) if is_header and is_target_header(value)]
            continue
        for index in column_indexes:
            offset, value = cells[index]
            if len(value) >= 4 and not is_placeholder(value):
                yield line_start + offset, line_start + offset + len(value)


def _split_cells(line: str, delimiter: str) -> list[tuple[int, str]]:
    """Return the offset and the unquoted value of each cell. The `csv` module does not report offsets."""
    escaped_delimiter, cells = re.escape(delimiter), []
    for match in re.finditer(rf'(?:^|(?<={escaped_delimiter}))(?:"(?:[^"]|"")*+"|[^{escaped_delimiter}]*+)', line):
        value = match[0].strip()
        value = value.strip("*` ") if delimiter == "|" else value.removeprefix('"').removesuffix('"')
        cells.append((match.start() + match[0].index(value), value))
    return cells
