"""Read the fields and the labels in a note's front matter and properties."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from memcli.formats.labels import Labels, read_labels
from memcli.text.label_fields import read_tags
from memcli.text.metadata import Fields, iterate_blocks, iterate_properties


@dataclass
class FrontMatter:
    """`fields` and `end_index` describe the first block. `labels` come from all consecutive blocks."""

    fields: dict[str, str] = field(default_factory=dict)
    end_index: int = 0
    labels: Labels = field(default_factory=Labels)
    is_assumed_private: bool = False
    """True if a block is malformed and mentions a privacy label."""


def parse_front_matter(text: str) -> FrontMatter:
    """Parse the front matter at the start of `text`."""
    result = FrontMatter()
    for block in iterate_blocks(text):
        result.is_assumed_private |= block.is_assumed_private
        result.labels |= _merge_labels(_read_field_labels(block.fields)) | Labels(block.is_private)
        # YAML reads the `#health` in `tags: #health` as a comment.
        hashtags = ((key, re.findall(r"(?<![^\s\[,])#[^\s,\]]+", str(value))) for key, value in block.line_fields)
        result.labels |= _merge_labels(Labels(tags=read_tags({key: tags})) for key, tags in hashtags)
        if block.start_index == 0 and block.end_index:
            result.fields = {
                key.lower(): "" if isinstance(value, list | dict) else str(value) for key, value in block.fields
            }
            result.end_index = block.end_index
    return result


def read_property_labels(text: str) -> Labels:
    """Return the labels in properties such as `private:: true` and `#+FILETAGS: :health:`. `text` has no code."""
    return _merge_labels(map(read_labels, iterate_properties(text)))


def _merge_labels(labels: Iterable[Labels]) -> Labels:
    items = list(labels)
    return Labels(any(item.private for item in items), tuple(dict.fromkeys(tag for item in items for tag in item.tags)))


def _read_field_labels(fields: Fields) -> Iterable[Labels]:
    """Read the labels of each field. In a malformed block, a list is still one string of `- item` lines."""
    for key, value in fields:
        is_list = isinstance(value, str) and value.startswith("- ")
        yield read_labels({key: re.split(r"(?m)^[ \t]*+- ", str(value)) if is_list else value})
