"""Remove the payloads of data URIs, such as images pasted into Markdown, which are not text."""

import re

# A shorter payload is more likely an example in a discussion of code than an embedded file.
_MIN_PAYLOAD_CHARACTERS = 100
_BASE64 = r"[A-Za-z0-9+/_%-]"
_DATA_URI = re.compile(
    rf"""
    \bdata:(?P<media_type>[\w.+-]{{1,40}}/[\w.+-]{{1,100}})?(?:;(?!base64,)[\w.+=-]{{1,100}}){{0,5}}
    (?P<payload>
        ;base64,\s?{_BASE64}*+
        (?:(?:\r?\n[ \t]*+{_BASE64}{{60,}}+)++(?:\r?\n[ \t]*+{_BASE64}++(?=[=)"'>]))?)?  # Wrapped lines, as in MIME.
        ={{0,2}}
      | ,<svg(?:(?!data:|</svg>).)*+</svg>
      | ,(?=%)[^\s"<>)]++
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def strip_inline_data(text: str) -> tuple[str, int]:
    """Return `text` with each long data URI replaced by a placeholder such as `[image/png]`, and their count."""
    removed_count = 0

    def replace_uri(match: re.Match[str]) -> str:
        nonlocal removed_count
        if len(match["payload"]) < _MIN_PAYLOAD_CHARACTERS:
            return match[0]
        removed_count += 1
        return f"[{match['media_type'] or 'data'}]"

    return _DATA_URI.sub(replace_uri, text), removed_count
