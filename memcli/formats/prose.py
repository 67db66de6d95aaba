"""Parse any other text as a single entry."""

import re
from collections.abc import Iterator

from memcli.formats import markdown
from memcli.formats.labels import Labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.source import Source
from memcli.text.comments import mask_comments, remove_placeholders
from memcli.text.label_fields import PRIVACY_KEYS, normalize_key


def matches_format(source: Source) -> bool:
    """Return whether `source` is not an HTML page, which would be mostly markup."""
    return not re.match(r"\s*<(!doctype html|html)[\s>]", source.head, re.IGNORECASE)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield the whole text as one user turn. The title is from the front matter, first heading or file name."""
    is_private = False
    if (source.name or "").lower().endswith((".csv", ".tsv")):
        is_private = not PRIVACY_KEYS.isdisjoint(map(normalize_key, re.split(r"[,;\t|]", source.head.split("\n")[0])))
        if not source.options.format:
            source.add_notice("Imported as one entry: the file has no header row that matches its other rows.")
    document = source.document
    first_line = next((line for line in document.lines if remove_placeholders(line).strip()), "")
    title = remove_placeholders(document.title or markdown.parse_heading(first_line) or "").strip() or source.stem
    # Unlike a dated note, prose keeps its front matter and its terminal colours.
    comments: list[str] = []
    text = mask_comments(source.raw_text, source.name, comments)
    conversation = ParsedConversation([ParsedTurn(text)], title=title, notes=True)
    labels = markdown.read_text_labels(text) | Labels(is_private)
    yield markdown.apply_labels_and_comments(labels.apply_to_conversation(conversation), comments)
