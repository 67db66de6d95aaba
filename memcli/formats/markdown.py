"""Parse the subset of Markdown that transcripts and notes need: front matter, headings and code fences."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from memcli.formats.comments import split_comments
from memcli.formats.front_matter import FrontMatter, parse_front_matter, read_property_labels
from memcli.formats.labels import Labels
from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.formats.text_source import TextSource
from memcli.formats.timestamps import find_date_in_name, format_raw_timestamp, parse_timestamps
from memcli.text.comments import list_placeholder_indexes, mask_comments, remove_placeholders
from memcli.text.label_fields import PRIVACY_KEYS, TAG_KEYS, normalize_key
from memcli.text.tags import find_inline_tags

# A fence may open on a speaker's own line, as in "Assistant: ```python".
_FENCE = re.compile(r"(?:[^`~]{1,80}[:：]\**+)?\s*+(`{3,}+(?=[^`]*+$)|~{3,})")
_PROPERTY_LINE = re.compile(r"\s*+(?:$|(?:- )?[\w-]++::|#\+\w++:|:\w++:|(?i:private|confidential|tags) ?[:=])")
_USED_KEYS = {"title", "date", "created"} | PRIVACY_KEYS | TAG_KEYS


@dataclass(frozen=True)
class MarkdownDocument:
    """A text's lines without its front matter and with a placeholder for each of its `comments`."""

    lines: list[str]
    front_matter: FrontMatter
    comments: list[str]
    title: str | None

    def find_date(self, source: TextSource) -> tuple[datetime | None, str | None]:
        """Return the parsed and the raw date from the front matter, or else from the file name of `source`."""
        fields = self.front_matter.fields
        for timestamp in (fields.get("date"), fields.get("created"), find_date_in_name(source.stem or "")):
            if time := parse_timestamps([timestamp], source)[0]:
                return time, format_raw_timestamp(timestamp)
        return None, None

    def report_unused_fields(self, source: TextSource) -> None:
        """Count the fields of the front matter that are stored neither as text nor as metadata."""
        keys = [key for key in self.front_matter.fields if normalize_key(key) not in _USED_KEYS]
        source.skipped.add_count("front matter field", ", ".join(keys)[:100], len(keys))


def parse_document(text: str, file_name: str | None) -> MarkdownDocument:
    """Split the front matter and the comments from `text`."""
    front_matter = parse_front_matter(text)
    comments: list[str] = []
    title = mask_comments(front_matter.fields.get("title", ""), file_name, comments)
    body = mask_comments(text[front_matter.end_index :], file_name, comments)
    return MarkdownDocument(body.split("\n"), front_matter, comments, title or None)


def read_header_labels(text: str, source: TextSource) -> Labels:
    """Return the labels of a whole file: those in its front matter and in the property lines at its top."""
    front_matter = parse_front_matter(text)
    if front_matter.is_assumed_private:
        source.add_notice("Its front matter is malformed and mentions a privacy label, so the file is private.")
    header_lines = takewhile(_PROPERTY_LINE.match, text[front_matter.end_index :].split("\n"))
    return front_matter.labels | read_property_labels("\n".join(header_lines))


def read_text_labels(text: str) -> Labels:
    """Return the labels in a note's properties and `#tags`, except in code."""
    lines = remove_placeholders(text).split("\n")
    code_line_indexes = find_fenced_lines(lines)
    properties = read_property_labels(
        "\n".join(line for index, line in enumerate(lines) if index not in code_line_indexes)
    )
    # `#+title` is an Org keyword.
    return properties | Labels(tags=tuple(tag for tag in find_inline_tags("\n".join(lines)) if tag[0] != "+"))


def read_comment_tags(text: str, comments: list[str]) -> Labels:
    """Return the tags in the `comments` that have a placeholder in `text`."""
    labels = (read_text_labels(comments[index]) for index in list_placeholder_indexes(text))
    return Labels(tags=tuple(dict.fromkeys(tag for label in labels for tag in label.tags)))


def apply_labels_and_comments(conversation: ParsedConversation, comments: list[str]) -> ParsedConversation:
    """Add the labels in each turn's text, and move `comments` to private turns.

    A privacy label inside a comment applies to the whole conversation, and a tag to the turn that has the comment.
    """

    def label_turns(turns: list[ParsedTurn]) -> list[ParsedTurn]:
        return [read_text_labels(turn.text).apply_to_turn(turn) for turn in turns]

    conversation = replace(conversation, turns=label_turns(conversation.turns))
    if not comments:
        return conversation
    turns = [read_comment_tags(turn.text, comments).apply_to_turn(turn) for turn in conversation.turns]
    conversation = split_comments(replace(conversation, turns=turns), comments)
    conversation = replace(conversation, turns=label_turns(conversation.turns))
    has_label = any(read_property_labels(comment).private for comment in comments)
    return Labels(private=has_label).apply_to_conversation(conversation)


def parse_heading(line: str) -> str | None:
    """Return the text of `line` if it is a heading of any level, and None otherwise."""
    match = re.match(r"#{1,6}[ \t]+(?=\S)", line)
    return re.sub(r"\s#++$", "", line[match.end() :].strip()).strip() if match else None


def is_horizontal_rule(line: str) -> bool:
    """Return whether `line` is a horizontal rule or the underline of a title."""
    return re.fullmatch(r"([-*_=])(?: ?\1){2,}+", line.strip()) is not None


def strip_trailing_rules(lines: list[str]) -> list[str]:
    """Return `lines` without trailing blank lines and horizontal rules."""
    end = len(lines)
    while end and (not lines[end - 1].strip() or is_horizontal_rule(lines[end - 1])):
        end -= 1
    return lines[:end]


def find_fenced_lines(lines: list[str]) -> set[int]:
    """Return the indexes of the `lines` inside code fences. An unclosed fence is ignored."""
    code_line_indexes: set[int] = set()
    start_index, fence = 0, ""
    for line_index, line in enumerate(lines):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                code_line_indexes.update(range(start_index + 1, line_index + 1))
                fence = ""
        elif ("```" in line or "~~~" in line) and (match := _FENCE.match(line)):
            start_index, fence = line_index, match[1]
    return code_line_indexes
