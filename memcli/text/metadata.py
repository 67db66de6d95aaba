"""Parse a note's metadata: YAML and TOML front matter, and Logseq, Dataview and Org properties."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from memcli.text.label_fields import is_private

if TYPE_CHECKING:
    import yaml

_LEADING_COMMENTS = re.compile(r"(?:\s*+(?:<!--.*?-->|%%.*?%%))*+", re.DOTALL)
_OPENING = re.compile(r"\s*+(?:(?P<toml>\+\+\+)|---++(?:yaml|(?P<named_toml>toml))?)[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---++|\.\.\.|\+\+\+)[ \t]*+(?:\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"^[\"']?(\w[\w -]{0,60}+)[\"']?[ \t]*+[:=](.*(?:\n[ \t]*+- .*)*)", re.MULTILINE)
_PRIVACY_MENTION = re.compile(
    r"(?:private|confidential)[\"'*]{0,2}[ \t]*+(?:[:=：]|$|true|yes)|[:=][ \t\"']{0,3}(?:private|confidential)\b",
    re.IGNORECASE | re.MULTILINE,
)
_PROPERTY = re.compile(
    r"""
    ^[ \t>]*+(?:[-*][ \t])?(?P<key>[\w*-]{1,40}+)[ ]?::(?P<value>.*)             # Logseq and Dataview
    | [\[(](?P<inline_key>[\w-]{1,40}+)::(?P<inline_value>[^\])\n]{0,200})[\])]   # Dataview, inside a line
    | ^[ \t]*+(?:\#\+(?:property:[ ](?=\w+[ ]))?|:)(?P<org_key>\w{1,40}+)[: ](?P<org_value>.*)
    | ^(?P<flag_key>private|confidential)[ ]?[:=][ \t]*+(?P<flag_value>true|yes|on|y|1)[ \t]*+$
    | ^(?P<tags_key>tags):(?P<tags_value>.*)
    | ^\*++[ ].*[ \t](?P<heading_tags>:(?:[\w@\#%/-]++:)++)[ \t]*+$                 # An Org heading
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_MAX_BLOCK_CHARACTERS = 200_000
_MAX_YAML_DEPTH = 4

Fields = list[tuple[str, object]]


class FrontMatterBlock(NamedTuple):
    """One block of front matter. `end_index` is 0 if the block is unclosed or is not metadata."""

    fields: Fields
    line_fields: Fields
    """The `key: value` lines as written, without YAML or TOML parsing."""
    is_assumed_private: bool
    """True if the block is malformed and mentions a privacy label."""
    start_index: int
    end_index: int

    @property
    def is_private(self) -> bool:
        return self.is_assumed_private or any(is_private({key: value}) for key, value in self.fields)


def iterate_blocks(text: str) -> Iterator[FrontMatterBlock]:
    """Yield the consecutive blocks of front matter at the start of `text`, or after its leading comments."""
    comments = _LEADING_COMMENTS.match(text)
    position = comments.end() if comments else 0
    while opening := _OPENING.match(text, position):
        closing = _CLOSING.search(text, opening.end())
        block = text[opening.end() : closing.start()] if closing else text[opening.end() :].partition("\n\n")[0]
        line_fields: Fields = [(key, value.strip().strip("\"'")) for key, value in _FIELD.findall(block)]
        fields = _parse_toml(block) if opening["toml"] or opening["named_toml"] else _parse_yaml(block)
        is_metadata = bool(fields) or _has_metadata_shape(block)
        is_assumed_private = fields is None and bool(_PRIVACY_MENTION.search(block))
        if fields is None:
            fields = line_fields if is_metadata else []
        end_index = closing.end() if closing and is_metadata else 0
        yield FrontMatterBlock(fields, line_fields, is_assumed_private, position, end_index)
        if not end_index:
            return
        position = end_index


def iterate_properties(text: str) -> Iterator[dict[str, str]]:
    """Yield each property, such as `private:: true` or `#+FILETAGS: :health:`, as a dict with one key."""
    for match in _PROPERTY.finditer(text):
        *key, value = (group for group in match.groups() if group is not None)
        yield {key[0] if key else "tags": value}


def _has_metadata_shape(block: str) -> bool:
    """Return whether `block` has a field, and no line that is neither a field nor a continuation of one."""
    lines = (line for line in block.split("\n") if line and not line.startswith((" ", "\t", "#", "- ")))
    return bool(_FIELD.search(block)) and all(_FIELD.match(line) or ":" in line[:62] for line in lines)


def _parse_toml(block: str) -> Fields | None:
    import tomllib

    try:
        return list(tomllib.loads(block).items()) if len(block) <= _MAX_BLOCK_CHARACTERS else None
    except ValueError, RecursionError:
        return None


def _parse_yaml(block: str) -> Fields | None:
    """Return the top-level fields, duplicate keys included, or None if `block` is not a YAML mapping."""
    import yaml

    try:
        # Nodes keep each scalar as written, which the fingerprint of a dated note depends on.
        root = yaml.compose(block, yaml.BaseLoader) if len(block) <= _MAX_BLOCK_CHARACTERS else None
    except yaml.YAMLError, ValueError, OverflowError, RecursionError:
        return None
    if not isinstance(root, yaml.MappingNode):
        return None
    converted: dict[int, object] = {}
    return [(key.value, _convert_node(value, converted)) for key, value in root.value if isinstance(key.value, str)]


def _convert_node(node: yaml.Node, converted: dict[int, object], depth: int = 0) -> object:
    """Convert `node` to strings, lists and dicts. `converted` caches aliased nodes by id."""
    if isinstance(node.value, str):
        return node.value.encode(errors="replace").decode()  # An escape may be a lone surrogate.
    if depth and id(node) in converted:  # Nested aliases would multiply the size of the value.
        return None
    if depth < _MAX_YAML_DEPTH and id(node) not in converted:
        if node.value and isinstance(node.value[0], tuple):
            pairs = ((key.value, value) for key, value in node.value if isinstance(key.value, str))
            converted[id(node)] = {key: _convert_node(value, converted, depth + 1) for key, value in pairs}
        else:
            converted[id(node)] = [_convert_node(item, converted, depth + 1) for item in node.value]
    return converted.get(id(node))
