"""Input size limits. Each is far above normal use, so that an abnormal file fails early with a clear error."""

MAX_TURN_CHARACTERS = 32_000_000
MAX_JSON_DEPTH = 200
# Formats that are read whole, and one line of JSON Lines, which may carry images beside its text.
MAX_TEXT_CHARACTERS = 500_000_000
# JSON, zips and databases are parsed incrementally, but a pipe is copied to a temporary file first.
MAX_PIPE_BYTES = 10_000_000_000
MAX_ZIP_DEPTH = 3
# Text compresses to about a tenth of its size. Only a zip that exceeds both limits is refused.
MAX_ZIP_EXPANSION = 200
ZIP_BYTES_ALWAYS_ALLOWED = 100_000_000
