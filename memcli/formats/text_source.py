"""The input of a parser: decoded text or JSON records, the parse options and a list of notices."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import BinaryIO

from memcli.errors import FormatError
from memcli.formats.parsed import ParseOptions
from memcli.formats.skips import SkipCounter
from memcli.text import limits
from memcli.text.decoding import choose_encoding

_HEAD_CHARACTERS = 65_536
_CHUNK_BYTES = 262_144
# Output captured from a terminal has ANSI colour sequences around its labels and timestamps.
_COLOUR_SEQUENCE = re.compile(r"\x1b\[[\d;]*m")


class TextSource:
    """One text input. Each iterator rewinds the shared stream, so only one may be active at a time."""

    def __init__(self, stream: BinaryIO, name: str | None, options: ParseOptions, notices: list[str]) -> None:
        self.name = name
        self.options = options
        self.ambiguous_times: set[datetime | None] = set()
        """The times whose order of day and month `parse_timestamps` guessed."""
        self.skipped = SkipCounter()
        self.is_private = False
        """True if a privacy label outside the conversations applies to all of them."""
        self._stream = stream
        self._notices = notices
        self._encoding = choose_encoding(stream, options.encoding, self.add_notice)

    def add_notice(self, message: str) -> None:
        """Append `message` to the notices, unless it is already there."""
        if message not in self._notices:
            self._notices.append(message)

    @property
    def stem(self) -> str | None:
        """The file name without its directory or suffix, or None for a pipe."""
        return PurePath(self.name).stem if self.name else None

    @cached_property
    def head(self) -> str:
        """The first `_HEAD_CHARACTERS` of the text after leading white space, for format detection."""
        head = ""
        for chunk in self.iterate_chunks():
            head = (head + _COLOUR_SEQUENCE.sub("", chunk)).lstrip()
            if len(head) >= _HEAD_CHARACTERS:
                break
        return head[:_HEAD_CHARACTERS]

    def has_oversized_turn(self, boundary: re.Pattern[str] | None) -> bool:
        """Return whether over `MAX_TURN_CHARACTERS` pass with no match of `boundary`. Reads in constant memory."""
        length = 0
        for chunk in self.iterate_chunks():
            length = 0 if boundary and boundary.search(chunk) else length + len(chunk)
            if length > limits.MAX_TURN_CHARACTERS:
                return True
        return False

    def iterate_chunks(self) -> Iterator[str]:
        """Yield the decoded text in chunks, with LF line endings and no byte order mark."""
        # A live log may end in an incomplete character. `choose_encoding` has validated the other bytes.
        decoder = codecs.getincrementaldecoder(self._encoding)(errors="replace")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._stream.seek(0)
        yield newlines.decode(self._stream.read(_CHUNK_BYTES)).lstrip("\ufeff")
        while data := self._stream.read(_CHUNK_BYTES):
            yield newlines.decode(data)
        yield newlines.decode(b"", final=True)

    def iterate_lines(self) -> Iterator[str]:
        """Yield each line, split on LF only. As with `str.split`, a trailing LF gives an empty last line."""
        for chunk in rechunk_text(self.iterate_chunks(), "\n"):
            *complete_lines, last_line = chunk.split("\n")
            yield from complete_lines
        yield last_line

    def iterate_plain_lines(self) -> Iterator[str]:
        """Yield each line without ANSI colour sequences."""
        return (_COLOUR_SEQUENCE.sub("", line) for line in self.iterate_lines())

    def get_plain_text(self) -> str:
        """Return the whole text without ANSI colour sequences, for formats that are not streamed."""
        return _COLOUR_SEQUENCE.sub("", self.raw_text)

    @cached_property
    def raw_text(self) -> str:
        """The whole text."""
        chunks, character_count = [], 0
        for chunk in self.iterate_chunks():
            chunks.append(chunk)
            character_count += len(chunk)
            _check_size(character_count)
        return "".join(chunks)


def rechunk_text(chunks: Iterable[str], delimiter: str) -> Iterator[str]:
    """Yield the text of `chunks`, split only after `delimiter`. The last chunk follows the last delimiter."""
    pending_chunks: list[str] = []
    character_count = 0
    for chunk in chunks:
        if split_index := chunk.rfind(delimiter) + 1:
            yield "".join([*pending_chunks, chunk[:split_index]])
            pending_chunks, character_count = [], 0
        pending_chunks.append(chunk[split_index:])
        character_count += len(chunk) - split_index
        _check_size(character_count)
    yield "".join(pending_chunks)


def _check_size(character_count: int) -> None:
    if character_count > limits.MAX_TEXT_CHARACTERS:
        raise FormatError(
            f"An unstreamed text exceeds the limit of {limits.MAX_TEXT_CHARACTERS:,} characters. Split it."
        )
