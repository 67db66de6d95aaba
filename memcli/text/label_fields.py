"""Read the privacy label and the tags from the fields of any format: front matter, JSON keys or CSV columns."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

# Keys are spelled as `normalize_key` returns them.
_FLAG_KEYS = {"private", "isprivate", "confidential", "isconfidential", "privat", "privé", "privado", "私密", "비공개"}
_LEVEL_KEYS = {"visibility", "privacy", "access", "class", "classification", "sensitivity"}
PRIVACY_KEYS = _FLAG_KEYS | _LEVEL_KEYS
TAG_KEYS = {"tags", "tag", "hashtags", "filetags", "keywords", "categories", "category", "labels"}
_CONTAINER_KEYS = {"metadata", "meta", "extra", "params", "properties", "taxonomies", "<<"}
_PRIVATE_LEVELS = {"private", "confidential", "secret", "true", "yes"}
# A flag fails closed: every value but these is true. Spreadsheets translate FALSE.
_FALSE_VALUES = {"", "false", "no", "n", "f", "off", "0", "0.0", "none", "null", "nil", "~", "-", "public"}
_FALSE_VALUES |= {"nein", "falsch", "non", "faux", "falso", "não", "nee", "onwaar", "нет", "ложь", "否", "아니요"}
_MAX_DEPTH = 3
_WIKI_LINK = re.compile(r"\[\[([^\[\]]+)\]\]")


def is_private(fields: Mapping[str, object]) -> bool:
    """Return whether `fields` has a privacy label, such as `Private: yes` or `visibility: private`."""
    return any(
        scalar not in _FALSE_VALUES if key in _FLAG_KEYS else scalar in _PRIVATE_LEVELS
        for key, value in _iterate_fields(fields)
        if key in PRIVACY_KEYS
        for scalar in (text.strip(" \t\n\"'").casefold() for text in _iterate_scalars(value))
    )


def read_tags(fields: Mapping[str, object]) -> tuple[str, ...]:
    """Return the distinct tags in `fields`. Each tag field is a list, or a string with any usual separator."""
    tags = (
        tag
        for key, value in _iterate_fields(fields)
        if key in TAG_KEYS and not isinstance(value, bool)
        for text in _iterate_scalars(value)
        for tag in _split_tags(text, is_list_item=isinstance(value, list))
    )
    return tuple(dict.fromkeys(tags))


@lru_cache(maxsize=1024)
def normalize_key(key: str) -> str:
    """Return `key` case-folded, and without spaces, separators and quotes."""
    return re.sub(r"[\s_\-\"'?*\ufeff]", "", unicodedata.normalize("NFKC", key)).casefold()


def _iterate_fields(fields: Mapping[str, object], depth: int = 0) -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        key = normalize_key(name)
        if key in _CONTAINER_KEYS and isinstance(value, dict) and depth < _MAX_DEPTH:
            yield from _iterate_fields(value, depth + 1)
        else:
            yield key, value


def _iterate_scalars(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _iterate_scalars(value.get("name") or list(value), depth + 1) if depth < _MAX_DEPTH else ()
    elif isinstance(value, list):
        for item in value if depth < _MAX_DEPTH else ():
            yield from _iterate_scalars(item, depth + 1)
    elif value is not None:
        yield str(value)


def _split_tags(text: str, *, is_list_item: bool) -> list[str]:
    """Split at commas and similar separators. A string that has none and is not a list item is split at spaces."""
    text = _WIKI_LINK.sub(r",\1,", text.strip())
    if text.startswith(":") and text.endswith(":"):  # Org syntax.
        text = text.replace(":", ",")
    parts = re.split(r"[,;|，、；\n]|\s(?=[#＃@])", text)
    if len(parts) == 1 and not is_list_item:
        parts = text.split()
    tags = (part.strip(" \t\"'[]").lstrip("#＃@") for part in parts)
    return [tag for tag in tags if tag and tag not in ("~", "null")]
