"""Three-way merge of a user's correction with a later change to the imported file."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from typing import NamedTuple

# A word, or any one character. Chinese, Japanese and Korean are split into characters.
_TOKEN = re.compile(r"[^\W\u2e80-\U0003ffff]+|.", re.DOTALL)
# `SequenceMatcher` is quadratic at worst, so a longer changed region is treated as one replacement.
_MAX_DIFF_TOKENS = 20_000


class _Change(NamedTuple):
    start: int
    end: int
    text: str


def merge_texts(base: str, corrected: str, imported: str) -> tuple[str, bool]:
    """Apply the changes from `base` to `corrected` and to `imported`. Return the text, and False on a conflict.

    After a conflict the text is `corrected`, followed by the lines that are new in `imported`.
    """
    tokens = _TOKEN.findall(base)
    changes = sorted({change for text in (corrected, imported) for change in _list_changes(tokens, text)})
    if any(second.start < first.end or second[:2] == first[:2] for first, second in pairwise(changes)):
        old_lines = {*base.splitlines(), *corrected.splitlines()}
        new_lines = "\n".join(line for line in imported.splitlines() if line not in old_lines)
        return f"{corrected}\n\n{new_lines}".strip(), False
    parts, offset = [], 0
    for change in changes:
        parts += [*tokens[offset : change.start], change.text]
        offset = change.end
    return "".join([*parts, *tokens[offset:]]).strip() or corrected, True


def _count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _list_changes(base_tokens: list[str], text: str) -> list[_Change]:
    tokens = _TOKEN.findall(text)
    prefix_length = _count_common_prefix(base_tokens, tokens)
    suffix_length = _count_common_prefix(base_tokens[prefix_length:][::-1], tokens[prefix_length:][::-1])
    old_tokens, new_tokens = (
        base_tokens[prefix_length : len(base_tokens) - suffix_length],
        tokens[prefix_length : len(tokens) - suffix_length],
    )
    if max(len(old_tokens), len(new_tokens)) > _MAX_DIFF_TOKENS:
        return [_Change(prefix_length, prefix_length + len(old_tokens), "".join(new_tokens))]
    # Whitespace is passed as `isjunk`, so that rewriting several consecutive words is one change.
    return [
        _Change(prefix_length + old_start, prefix_length + old_end, "".join(new_tokens[new_start:new_end]))
        for opcode, old_start, old_end, new_start, new_end in SequenceMatcher(
            str.isspace, old_tokens, new_tokens
        ).get_opcodes()
        if opcode != "equal"
    ]
