"""Detect the turns that release 0.1.0 stored as public, and that an import would now withhold from models.

The upgrade of a journal and the merge of an export both use `find_private_scope`.
"""

from pathlib import PurePath
from typing import Literal

from memcli.text.comments import has_closed_comment, mask_comments
from memcli.text.label_fields import is_private
from memcli.text.metadata import iterate_blocks, iterate_properties
from memcli.text.passwords import find_passwords
from memcli.text.secrets import mask_secrets

# In these formats, a conversation is one file.
_DOCUMENT_FORMATS = ("notes", "prose", "transcript")


def find_private_scope(text: str, source: str, format_name: str) -> Literal["conversation", "turn"] | None:
    """Return what must be private because of a turn's `text`, or None. `source` and `format_name` are its input's."""
    is_document = format_name in _DOCUMENT_FORMATS
    if any(block.is_private for block in iterate_blocks(text)):
        return "conversation" if is_document else "turn"
    comments: list[str] = []
    if is_document and PurePath(source).suffix.lower() in (".md", ".markdown", ".org"):
        mask_comments(text, source, comments)
    has_property = is_document and any(map(is_private, iterate_properties(text)))
    # Release 0.1.0 stored the properties above a file's first date heading as a turn of their own.
    if has_property and all(line[:1] in ("", "#") or any(iterate_properties(line)) for line in text.split("\n")):
        return "conversation"
    if comments or has_property or has_closed_comment(text) or find_passwords(text) or mask_secrets(text)[1]:
        return "turn"
    return None
