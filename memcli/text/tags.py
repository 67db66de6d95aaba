"""Tag syntax: tags written in text, and the normalized keys by which filters compare tags."""

import re
import unicodedata
from collections.abc import Iterable

_PREFIX = re.compile(r"^[\W_]+")
_CODE = re.compile(r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`")
# The prefix must not follow a word, as in an e-mail address or a URL's fragment. CJK text has no spaces before it.
_INLINE_TAG = re.compile(
    r"(?<![0-9A-Za-z\u00c0-\u052f&/#@])(?P<prefix>[#＃@])"
    r"(?:\[\[(?P<phrase>[^\[\]\n]{1,100})\]\]|(?P<word>[^\s#＃@!-*,.:-?\[-^`{-~，。、！？；：（）「」“”‘’…—]{1,100}+(?:#(?!\w))?))"
)
# Tags that are chained (`#work#health`), or that have spaces and a closing `#`, as in Bear.
_TAG_RUN = re.compile(r"(?<![\w&/#])#(?:\w[^#\n]{0,60}(?<=\S)#)++[\w/-]*")


def strip_tag_prefix(tag: str) -> str:
    """Return `tag` without surrounding whitespace and leading `#` or `@` characters."""
    return tag.strip().lstrip("#＃@").strip()


def normalize_tag(tag: str) -> str:
    """Return the comparison key of `tag`: NFKC, case-folded, and without any prefix character."""
    folded_tag = unicodedata.normalize("NFKC", tag).casefold().replace("i\u0307", "i").replace("ı", "i").strip()
    return " ".join((_PREFIX.sub("", folded_tag).rstrip("/") or folded_tag).split())


def find_inline_tags(text: str, prefixes: str = "#＃") -> list[str]:
    """Return the distinct tags in `text` that start with one of `prefixes`, except in code. `#12` is not a tag."""
    if not any(prefix in text for prefix in prefixes):
        return []
    matches = (match for match in _INLINE_TAG.finditer(_CODE.sub(" ", text)) if match["prefix"] in prefixes)
    tags = (match["phrase"] or match["word"].rstrip("/-_") for match in matches)
    return list(dict.fromkeys(tag for tag in tags if tag and not tag.isdecimal()))


def build_tag_keys(tags: Iterable[str], text: str) -> dict[str, bool]:
    """Map each key of a turn to whether it comes from `tags`, as opposed to a `#tag` or `@tag` in `text`.

    A nested tag such as `health/hip` also has the key `health`.
    """
    text_tags = find_inline_tags(text, "#＃@")
    if "#" in text:
        text_tags += [name for run in _TAG_RUN.findall(_CODE.sub(" ", text)) for name in run.split("#") if name]
    keys: dict[str, bool] = {}
    for names, is_explicit in ((text_tags, False), (tags, True)):
        for name in names:
            parts = normalize_tag(name).split("/")
            keys |= {"/".join(parts[:length]): is_explicit for length in range(1, len(parts) + 1)}
    return keys
