"""Parse bytes into conversations. This package does not depend on the journal.

A format is one module, listed in `registry.py`, with two functions: `matches_format(source) -> bool` and
`parse_items(source) -> Iterator[ParsedItem]`, where `source` is a `source.Source`. Modules are imported on first use.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import BinaryIO

from memcli.formats.parsed import (
    ExportRecord,
    ParsedConversation,
    ParsedItem,
    ParsedTurn,
    ParseOptions,
    ParseResult,
    SkippedPath,
)

__all__ = [
    "ExportRecord",
    "ParseOptions",
    "ParseResult",
    "ParsedConversation",
    "ParsedItem",
    "ParsedTurn",
    "SkippedPath",
    "guess_date_order",
    "infer_date_order",
    "parse_input",
    "spool_stream",
    "walk_directory",
]


def parse_input(stream: BinaryIO, name: str | None = None, options: ParseOptions | None = None) -> ParseResult:
    """Detect the format of the seekable `stream` and return a lazy parse result.

    `name` is the file's path, or None for a pipe. Raises `UsageError` for an invalid option and `FormatError` for
    invalid input. Error messages omit `name`: the caller adds it.
    """
    from memcli.formats.parsing import parse_stream

    return parse_stream(stream, name, options or ParseOptions())


def walk_directory(directory: Path) -> Iterator[Path | SkippedPath]:
    """Yield the importable files under `directory` in name order, and a record for each skipped path."""
    from memcli.formats.directories import walk_directory_tree

    return walk_directory_tree(directory)


def infer_date_order(paths: Iterable[PurePath | str]) -> str | None:
    """Return `dmy` or `mdy` if the dates in the file names of `paths` prove that order, and None if not."""
    from memcli.formats import timestamps

    return timestamps.infer_date_order(paths)


def guess_date_order(timestamps: Sequence[object] = ()) -> str:
    """Return the order of day and month to use when no option, setting or field over 12 decides it.

    The result is `dmy`, unless `timestamps` have no dots and are closer to chronological order as `mdy`.
    """
    from memcli.formats.timestamps import guess_date_order

    return guess_date_order(timestamps)


def spool_stream(stream: BinaryIO) -> BinaryIO:
    """Return a seekable copy of the rest of a pipe, which the caller closes. Raises `FormatError` if it is too long."""
    from memcli.formats.spooling import spool_pipe

    return spool_pipe(stream)
