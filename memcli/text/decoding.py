"""Choose the encoding of a stream. chardet detects it, and input that it does not decode is refused."""

import codecs
from collections.abc import Callable
from typing import BinaryIO

from memcli.errors import FormatError

_CHUNK_BYTES = 262_144
_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
_LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp850", "cp866", "mac-roman", "koi8-r", "gb18030", "big5hkscs", "cp949", "cp932", "euc_jis_2004"),
)
# chardet classifies text with 1% of control codes as binary, and a terminal's log may have more.
_CONTROL_CODES_TO_SPACES = bytes.maketrans(bytes([*range(1, 9), *range(14, 32)]), b" " * 26)
# Files in these encodings usually contain the characters that Windows added to them.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "big5": "cp950"}
_SUPERSETS |= {"ascii": "utf-8"}  # A live log may gain other characters while it is read.


def choose_encoding(stream: BinaryIO, requested_encoding: str | None, add_notice: Callable[[str], None]) -> str:
    """Return `requested_encoding`, or else the detected one. Raises `FormatError` unless it decodes all of `stream`."""
    encoding = requested_encoding or _detect_encoding(stream)
    encoding = _SUPERSETS.get(codecs.lookup(encoding).name, encoding)
    _validate_text(stream, encoding)
    if not requested_encoding and encoding not in _UNICODE_ENCODINGS:
        add_notice(f"Not UTF-8: decoded as {encoding}. If the text is wrong, undo the import and pass --encoding.")
    return encoding


def _detect_encoding(stream: BinaryIO) -> str:
    import chardet

    # An export may not fit in memory, so the sample starts at the first chunk with a non-ASCII byte.
    stream.seek(0)
    sample = stream.read(_CHUNK_BYTES)
    while (chunk := stream.read(_CHUNK_BYTES)) and sample.isascii():
        sample = chunk
    sample += chunk
    result = chardet.detect(
        sample.translate(_CONTROL_CODES_TO_SPACES),
        max_bytes=len(sample) or 1,
        include_encodings=_UNICODE_ENCODINGS + _LEGACY_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )
    if result["mime_type"] == "application/pdf":
        raise FormatError("This is a PDF. Convert it to text first, for example with pdftotext.")
    if not result["encoding"]:
        raise _make_binary_error()
    return result["encoding"]


def _validate_text(stream: BinaryIO, encoding: str) -> None:
    decoder = codecs.getincrementaldecoder(encoding)()
    stream.seek(0)
    line_number, is_json = 1, None
    try:
        while data := stream.read(_CHUNK_BYTES):
            if b"\0" in data and not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
                raise _make_binary_error()
            text = decoder.decode(data)
            if "\0" in text:
                raise _make_binary_error()
            if is_json is None:
                is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "[{"))
            line_number += text.count("\n")
        # A JSON log that is still being written may end in the middle of a character.
        decoder.decode(b"", final=not is_json)
    except UnicodeError as error:
        line_number += data.count(b"\n", 0, getattr(error, "start", 0))
        raise FormatError(
            f"Line {line_number} is not valid {encoding}. Specify the encoding with --encoding."
        ) from None


def _make_binary_error() -> FormatError:
    return FormatError(
        "This is binary data, or text in an unknown encoding. If it is text, specify the encoding, "
        "for example --encoding utf-16-le."
    )
