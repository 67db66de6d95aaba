"""Excerpts of a matching text: its most relevant sentences, and the spans of the query's terms."""

import re
from collections.abc import Collection, Iterator

from memcli.text.sentences import iterate_sentence_spans
from memcli.text.words import extract_terms, has_cjk

# Only this many characters on either side of the focus are scored.
_WINDOW_CHARACTERS = 3000


def extract_excerpt(text: str, query_terms: Collection[str], focus: str, max_length: int) -> str:
    """Return about `max_length` characters of `text`, around the sentence that best matches `query_terms`.

    `focus` is the passage that is most similar to the query. An ellipsis marks omitted text.
    """
    if len(text) <= max_length:
        return text
    focus_start = max(text.find(focus), 0)
    offset = max(0, focus_start - _WINDOW_CHARACTERS)
    spans = [
        (start + offset, end + offset)
        for start, end in iterate_sentence_spans(text[offset : focus_start + len(focus) + _WINDOW_CHARACTERS])
    ]
    if not spans:
        return text[:max_length]
    scores = _score_sentences([text[start:end] for start, end in spans], query_terms)
    in_focus = [bool(focus) and focus_start <= start < focus_start + len(focus) for start, _ in spans]
    first = last = max(range(len(spans)), key=lambda index: scores[index] + 0.4 * in_focus[index])
    while True:
        expansions = [(first, last + 1)] * (last + 1 < len(spans)) + [(first - 1, last)] * (first > 0)
        fitting = [
            (start_index, end_index)
            for start_index, end_index in expansions
            if spans[end_index][1] - spans[start_index][0] <= max_length
        ]
        if not fitting:
            break
        first, last = max(fitting, key=lambda expansion: sum(scores[expansion[0] : expansion[1] + 1]))
    start, end = _truncate_span(text, spans[first][0], spans[last][1], query_terms, max_length)
    return "… " * (start > 0) + text[start:end].strip() + " …" * (end < len(text))


def select_best_lines(text: str, query_terms: Collection[str], count: int) -> list[str]:
    """Return up to `count` lines that best match `query_terms`, in text order, or the first lines if none matches."""
    lines = [line for line in text.splitlines() if line.strip()]
    scores = _score_sentences(lines, query_terms) if lines else []
    matching_indices = sorted(
        (index for index, score in enumerate(scores) if score > 0), key=lambda index: -scores[index]
    )
    return [lines[index] for index in sorted(matching_indices[:count])] or lines[:count]


def _score_sentences(sentences: list[str], query_terms: Collection[str]) -> list[float]:
    """Return each sentence's BM25 score, normalized to the range from 0 (no matching term) to 1."""
    from rank_bm25 import BM25Plus

    # With `delta=0`, a term that is absent from a sentence contributes 0.
    scores = BM25Plus([extract_terms(sentence) or [""] for sentence in sentences], delta=0).get_scores(
        list(query_terms)
    )
    return [float(score) for score in scores / max(scores.max(), 1e-9)]


def _truncate_span(text: str, start: int, end: int, query_terms: Collection[str], max_length: int) -> tuple[int, int]:
    """Truncate a span to `max_length` around its first matching term, at word boundaries if possible."""
    if end - start <= max_length:
        return start, end
    match_start = start + next(find_matching_spans(text[start:end], query_terms), (0, 0))[0]
    window_start = max(start, min(match_start - max_length // 3, end - max_length))
    window_end = window_start + max_length
    if window_start > start:
        window_start = max(window_start, text.find(" ", window_start, min(match_start, window_start + 20)))
    return window_start, window_end if window_end == end or (
        space_index := text.rfind(" ", window_end - 20, window_end)
    ) < 0 else space_index


def find_matching_spans(text: str, query_terms: Collection[str]) -> Iterator[tuple[int, int]]:
    """Yield, in order, the span of each word in `text` whose term is in `query_terms`."""
    # CJK unigrams match too often to highlight, so use them only if the query has no CJK bigram.
    ngram_size = 2 if any(len(term) == 2 and has_cjk(term) for term in query_terms) else 1
    for word in re.finditer(r"[A-Za-z0-9À-ɏ]+(?:['’][A-Za-z]+)*|[^\s\x00-ɏ]+", text):
        if has_cjk(word[0]):
            indices = range(word.start(), word.end() - ngram_size + 1)
            yield from (
                (index, index + ngram_size) for index in indices if text[index : index + ngram_size] in query_terms
            )
        elif any(term in query_terms for term in extract_terms(word[0])):
            yield word.span()
