"""A normalized copy of a text for pattern matching, with a mapping back to the original offsets."""

import re
import unicodedata
from bisect import bisect_right

type Span = tuple[int, int]

# An ANSI colour or erase-line sequence. The ESC is raw, or escaped as in JSON, a shell or `cat -v`.
_ANSI_SEQUENCE = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e)|\^\[)\[[0-9;:]{0,40}[mK]"
# Decomposed letters, conjoining Hangul jamo, full-width ASCII and non-breaking spaces.
_COMPATIBILITY_FORM = (
    r"\w[\u0300-\u036f\u3099\u309a]{1,4}|[\u1100-\u115f][\u1160-\u11ff]{1,2}|[\uff01-\uff5e\xa0\u202f\u3000]"
)


class NormalizedView:
    """`text` is the original without ANSI colour sequences and, if `fold_unicode` is True, in NFKC form."""

    def __init__(self, original: str, *, fold_unicode: bool = False) -> None:
        # Parallel lists: after view offset `_view_offsets[i]`, the original is `_shifts[i]` characters ahead.
        self._view_offsets, self._shifts = [-1], [0]
        self._end_offsets = [-1]
        self.original = self.text = original
        if fold_unicode and not unicodedata.is_normalized("NFKC", original):
            self.text = re.sub(f"{_ANSI_SEQUENCE}|{_COMPATIBILITY_FORM}", self._replace_match, original)
        elif "[" in original:
            self.text = re.sub(_ANSI_SEQUENCE, self._replace_match, original)

    def _replace_match(self, match: re.Match[str]) -> str:
        is_ansi = len(match[0]) > 1 and "[" in match[0]
        replacement = "" if is_ansi else unicodedata.normalize("NFKC", match[0])
        if removed_count := len(match[0]) - len(replacement):
            self._shifts.append(self._shifts[-1] + removed_count)
            self._view_offsets.append(match.end() - self._shifts[-1])
            # A span that ends at this offset includes a composed character, but excludes an ANSI sequence.
            self._end_offsets.append(self._view_offsets[-1] + is_ansi)
        return replacement

    def get_original_span(self, span: Span) -> Span:
        """Map `span` from the view to the original. ANSI sequences adjacent to `span` stay outside the result."""
        start, end = span
        return (
            start + self._shifts[bisect_right(self._view_offsets, start) - 1],
            end + self._shifts[bisect_right(self._end_offsets, end) - 1],
        )


def merge_spans(spans: list[Span]) -> list[Span]:
    """Return `spans` sorted, with overlapping spans joined."""
    merged_spans: list[Span] = []
    for start, end in sorted(spans):
        if merged_spans and start < merged_spans[-1][1]:
            merged_spans[-1] = (merged_spans[-1][0], max(end, merged_spans[-1][1]))
        else:
            merged_spans.append((start, end))
    return merged_spans
