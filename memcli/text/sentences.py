"""Split text into sentences, and into passages for embedding."""

import math
import re
from collections.abc import Iterable, Iterator

PASSAGE_BYTES = 400

# The lookbehinds start a match only at the beginning of a run, which keeps the search linear in the run's length.
_SENTENCE_END = r"(?<![.!?…])[.!?…]++[\"'”’)\]]*+\s+|[。！？]+[”」』）]*\s*|(?<!\s)[^\S\n]*+\n\s*"
_ABBREVIATION = r"(?i)(?:\b(?:mr|mrs|ms|dr|prof|st|vs|e\.g|i\.e|approx)|^\W*\d{1,2})\.[ ]+$"


def iterate_sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each sentence of `text`. A newline also ends a sentence."""
    start = 0
    for boundary in re.finditer(_SENTENCE_END, text):
        if re.search(_ABBREVIATION, text[max(start, boundary.end() - 12) : boundary.end()]):
            continue
        sentence = text[start : boundary.end()]
        if sentence.strip():
            yield start, start + len(sentence.rstrip())
        start = boundary.end()
    if text[start:].strip():
        yield start, len(text.rstrip())


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text` without surrounding whitespace."""
    return [text[start:end].strip() for start, end in iterate_sentence_spans(text)]


def split_passages(text: str) -> list[str]:
    """Split `text` into passages of similar size, about `PASSAGE_BYTES`, at sentence boundaries where possible.

    Stored vectors are keyed by passage index: a change here requires a migration that re-embeds every turn.
    """
    byte_count = len(text.encode())
    if byte_count <= PASSAGE_BYTES:
        return [text]
    target_length = len(text) / math.ceil(byte_count / PASSAGE_BYTES)
    chunks, start, end = [], 0, 0
    for _, next_end in _split_long_spans(
        text, iterate_sentence_spans(text), math.ceil(len(text) * PASSAGE_BYTES / byte_count)
    ):
        if end - start > target_length / 3 and next_end - start - target_length > target_length - (end - start):
            chunks.append(text[start:end].strip())
            start = end
        end = next_end
    if chunks and end - start < target_length / 4:
        return [*chunks[:-1], f"{chunks[-1]} {text[start:].strip()}"]
    return [*chunks, text[start:].strip()]


def _split_long_spans(text: str, spans: Iterable[tuple[int, int]], max_length: int) -> Iterator[tuple[int, int]]:
    for start, end in spans:
        while end - start > max_length:
            split_offset = text.rfind(" ", start + max_length // 2, start + max_length)
            split_offset = split_offset if split_offset > 0 else start + max_length
            yield start, split_offset
            start = split_offset
        yield start, end


def strip_speaker_names(text: str, speakers: Iterable[str]) -> str:
    """Remove the names of `speakers` from `text`: they would make all of a conversation's embeddings similar."""
    names = sorted({part for name in speakers if name not in ("user", "assistant") for part in _split_name(name)})
    if not any(name in text for name in names):
        return text
    stripped_text = re.sub(rf"(?:, ?| )?\b(?:{'|'.join(map(re.escape, names))})\b(?:['’]s)?", "", text).lstrip(" ,")
    return stripped_text if re.search(r"\w", stripped_text) else text


def _split_name(name: str) -> list[str]:
    return [part for part in re.findall(r"[^\W\d_]{3,}", name) if part[0].isupper()]


def strip_code_blocks(text: str) -> str:
    """Remove fenced code blocks from `text`, including an unterminated one."""
    return re.sub(r"(?s)(```|~~~).*?(?:\1|\Z)", "\n", text)
