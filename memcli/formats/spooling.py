"""Copy a pipe to a seekable file, and stop as soon as it exceeds its size limit."""

import re
import tempfile
from contextlib import ExitStack
from typing import BinaryIO, cast

from memcli.errors import FormatError
from memcli.text import limits

_MAX_BYTES_IN_MEMORY = 8_000_000
_CHUNK_BYTES = 1_048_576
# A zip, an SQLite database, or JSON in any Unicode encoding.
_INCREMENTAL_FORMAT = re.compile(rb'PK\x03\x04|SQLite format 3\0|[\s\0\xef\xbb\xbf\xfe\xff\[]*+\{[\s\0]*+"')


def spool_pipe(stream: BinaryIO) -> BinaryIO:
    """See `memcli.formats.spool_stream`."""
    with ExitStack() as stack:
        temporary_file = stack.enter_context(tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY))
        prefix = b""
        while chunk := stream.read(_CHUNK_BYTES):
            prefix += chunk[: 4096 - len(prefix)]
            max_bytes = limits.MAX_PIPE_BYTES if _INCREMENTAL_FORMAT.match(prefix) else limits.MAX_TEXT_CHARACTERS
            if temporary_file.tell() + len(chunk) > max_bytes:
                raise FormatError(f"The piped input exceeds the limit of {max_bytes:,} bytes. Split it.")
            temporary_file.write(chunk)
        temporary_file.seek(0)
        stack.pop_all()
    return cast(BinaryIO, temporary_file)
