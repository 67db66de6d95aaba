"""Literal matching for `--matching`: whole words, folded but never stemmed.

Folding ignores case, accents, the form of apostrophes, quotes and hyphens, runs of white space and the Unicode form.
A change of script ends a word, and in a script that is written without spaces any substring is a word.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

REDACTED = "[erased]"

_EQUIVALENTS = {
    **dict.fromkeys("\u2018\u2019\u201b\u02bc\u02bb\u2032\u00b4`", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    **dict(zip("ıøłđħ", "ioldh", strict=True)),
}
# Accents, Hebrew and Arabic vowel points, variation selectors and invisible format characters.
_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u1ab0-\u1aff\u1dc0-\u1dff"
    "\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
# In decomposed text, a Hangul vowel or final consonant and a kana voicing mark belong to the preceding character.
_SYLLABLE_CONTINUATION = re.compile("[\u1160-\u11ff\u3099\u309a]")
_UNSPACED_SCRIPTS = frozenset(
    {"CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"}
)
_ANY_SCRIPT = "any"
_NEGATION = re.compile(r"(?<=n)'t\b")


class _FoldingTable(dict[int, str]):
    """A `str.translate` table that computes each entry on first use."""

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        character = _EQUIVALENTS.get(character, character)
        # Decomposing a trademark sign or a superscript would append it to the preceding word.
        if unicodedata.category(character) not in ("So", "No"):
            character = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        folded_character = self[code_point] = "".join(
            _EQUIVALENTS.get(part, part) for part in _IGNORED.sub("", character)
        )
        return folded_character


_FOLDING_TABLE = _FoldingTable()


def fold_text(text: str) -> str:
    """Return the form of `text` that patterns compare. Each character is folded independently of its neighbours."""
    return text.translate(_FOLDING_TABLE)


@cache
def _get_script(character: str) -> str | None:
    """Return the script of a word character, or None if a word boundary always adjoins `character`."""
    category = unicodedata.category(character)
    script = re.split("[ -]", unicodedata.name(character, ""))[0]
    if script in _UNSPACED_SCRIPTS or _SYLLABLE_CONTINUATION.match(character):
        return None
    if category == "Nd":
        return _ANY_SCRIPT
    return script if category[0] == "L" or category in ("Mn", "Mc") else None


def _is_word_boundary(folded_text: str, index: int) -> bool:
    if index in (0, len(folded_text)):
        return True
    if _NEGATION.match(folded_text, index):  # The name Don is not a word of "don't".
        return False
    left_script, right_script = _get_script(folded_text[index - 1]), _get_script(folded_text[index])
    return (
        left_script is None
        or right_script is None
        or (left_script != right_script and _ANY_SCRIPT not in (left_script, right_script))
    )


@dataclass(frozen=True)
class Span:
    """The range of a match in the original text."""

    start: int
    end: int


class LiteralPattern:
    """Finds `text` as whole words. Raises `ValueError` if `text` has no visible character.

    With `is_identifier`, a space also matches the separators of file names and tags, or none: `elm_street`.
    """

    def __init__(self, text: str, *, is_identifier: bool = False) -> None:
        if not (words := fold_text(text).split()):
            raise ValueError(f"{text!r} has no visible character")
        self.text = text
        separator = r"(?:[\s_.+-]|%20)*" if is_identifier else r"\s+"
        self._regex = re.compile(separator.join(map(re.escape, words)))

    def has_match(self, text: str) -> bool:
        """Return whether `text` contains the pattern as whole words."""
        return any(is_whole for _, is_whole in self._iterate_occurrences(fold_text(text)))

    def has_partial_match(self, text: str) -> bool:
        """Return whether `text` contains the pattern inside a longer word."""
        return not all(is_whole for _, is_whole in self._iterate_occurrences(fold_text(text)))

    def find_spans(self, text: str, *, partial: bool = False) -> list[Span]:
        """Return the whole-word matches in `text`, or with `partial` the matches inside longer words."""
        spans = [span for span, is_whole in self._iterate_occurrences(fold_text(text)) if is_whole != partial]
        if not spans or text.isascii():
            return spans
        offsets = list(accumulate(len(_FOLDING_TABLE[ord(character)]) for character in text))
        # `end` includes the accents that follow the last matched character.
        return [
            Span(bisect_right(offsets, span.start), bisect_right(offsets, offsets[bisect_right(offsets, span.end - 1)]))
            for span in spans
        ]

    def redact_text(self, text: str) -> str:
        """Return `text` with each whole-word match replaced by `REDACTED`."""
        parts, index = [], 0
        for span in self.find_spans(text):
            parts += [text[index : span.start], REDACTED]
            index = span.end
        return "".join(parts) + text[index:]

    def _iterate_occurrences(self, folded_text: str) -> Iterator[tuple[Span, bool]]:
        """Yield each occurrence in `folded_text`, and whether it starts and ends at a word boundary."""
        index = 0
        while match := self._regex.search(folded_text, index):
            start, end = match.span()
            is_whole = False
            if not _SYLLABLE_CONTINUATION.match(folded_text, end):
                is_whole = _is_word_boundary(folded_text, start) and _is_word_boundary(folded_text, end)
                yield Span(start, end), is_whole
            index = end if is_whole else start + 1
