"""Mask access tokens, private keys and the passwords in settings before a text is stored.

A secret is identified by its issuer's format or by its context, never by entropy alone: commit hashes and ids are kept.
Passwords that are stated in a sentence are not masked; see `passwords.py`.
"""

import re
from collections.abc import Iterator
from itertools import count, pairwise

from memcli.text.normalized_view import NormalizedView, Span, merge_spans
from memcli.text.secret_formats import TOKEN_FORMATS
from memcli.text.secret_settings import find_named_secrets

MASK = "[secret]"

# A mask can expose the start of an adjacent token, so masking repeats. After this many rounds it extends each span
# to the next white space, so that a chain of adjacent tokens does not need one round per token.
_EXACT_ROUND_COUNT = 3
_PEM_BOUNDARY = r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_MAX_PEM_GAP_LENGTH = 200
_TOKEN_SUBSTRINGS = tuple({substring for substrings, _ in TOKEN_FORMATS for substring in substrings})


def mask_secrets(text: str) -> tuple[str, int]:
    """Return `text` with each secret replaced by `[secret]`, and the number of replacements. Idempotent."""
    masker = _Masker(text)
    for round_index in count():
        previous_count = masker.secret_count
        masker.mask_all(extend_spans=round_index >= _EXACT_ROUND_COUNT)
        if masker.secret_count == previous_count:
            break
    return masker.view.original, masker.secret_count


class _Masker:
    """The text being masked. `view.text` is that text without ANSI colour sequences."""

    def __init__(self, text: str) -> None:
        self.view, self.secret_count = NormalizedView(text), 0

    def mask_all(self, *, extend_spans: bool) -> None:
        """Apply every detector once. Token formats precede names, so a token keeps its exact extent in a setting."""
        if any(map(self.view.text.__contains__, _TOKEN_SUBSTRINGS)):
            self._mask_view_spans(list(_find_pem_blocks(self.view.text)))
            for substrings, pattern in TOKEN_FORMATS:
                if any(substring in self.view.text for substring in substrings):
                    self._mask_pattern(pattern, extend_spans)
        self._mask_view_spans(find_named_secrets(self.view.text))

    def _mask_pattern(self, pattern: str, extend_spans: bool) -> None:
        # A colour sequence either delimits a token, or splits it as `grep --color` does. Both cases are tried.
        if self.view.text != self.view.original and "PRIVATE KEY" not in pattern:
            self._mask_spans(list(_find_pattern(pattern, self.view.original, extend_spans)))
        self._mask_view_spans(list(_find_pattern(pattern, self.view.text, extend_spans)))

    def _mask_view_spans(self, spans: list[Span]) -> None:
        self._mask_spans([self.view.get_original_span(span) for span in spans])

    def _mask_spans(self, spans: list[Span]) -> None:
        if not spans:
            return
        text, merged_spans = self.view.original, merge_spans(spans)
        boundaries = pairwise([(0, 0), *merged_spans, (len(text), len(text))])
        self.view = NormalizedView(MASK.join(text[end:start] for (_, end), (start, _) in boundaries))
        self.secret_count += len(merged_spans)


def _find_pattern(pattern: str, text: str, extend_spans: bool) -> Iterator[Span]:
    compiled_pattern, position = re.compile(pattern, re.ASCII), 0
    while match := compiled_pattern.search(text, position):
        start, position = match.span("value" if "value" in compiled_pattern.groupindex else 0)
        if extend_spans and (remainder := re.compile(r"\S+").match(text, position)):
            position = remainder.end()
        yield start, position


def _find_pem_blocks(text: str) -> Iterator[Span]:
    """Yield each private key block whose lines have any prefix or suffix, such as a diff marker or a log timestamp."""
    if "PRIVATE KEY" not in text:
        return
    for begin, end in pairwise(re.finditer(_PEM_BOUNDARY, text)):
        if (begin[1], end[1]) == ("BEGIN", "END"):
            gaps = re.split(r"[A-Za-z0-9+/=]{40,}", text[begin.end() : end.start()])
            if len(gaps) > 1 and max(map(len, gaps)) <= _MAX_PEM_GAP_LENGTH:
                yield begin.start(), end.end()
