"""Formats memories for a language model's prompt, and validates the citations and statements in its response."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Protocol

from memcli.errors import ModelError
from memcli.models.llm import MAX_DATA_TOKENS
from memcli.text.tokens import count_tokens, truncate_text
from memcli.text.words import extract_terms

MAX_QUOTE_TOKENS = 400


class Quotable(Protocol):
    """The attributes of a turn or another memory that quoting requires."""

    @property
    def text(self) -> str: ...
    @property
    def time(self) -> datetime: ...
    @property
    def private(self) -> bool: ...


def format_quotes(memories: Iterable[Quotable]) -> str:
    """Format `memories` as lines numbered from 1, such as `[1] Mon 2024-03-04 Ana: "I moved."`.

    Raises `ModelError` if any of them is private.
    """
    return "\n".join(_format_quote(line_number, memory) for line_number, memory in enumerate(memories, 1))


def _format_quote(line_number: int, memory: Quotable) -> str:
    if memory.private:
        raise ModelError("Cannot send a private memory to a language model. Exclude it from the selection.")
    speaker = truncate_text(" ".join(str(getattr(memory, "speaker", None) or "").split()), 15)
    # JSON encoding escapes newlines, so the text cannot imitate another memory's line.
    text = json.dumps(truncate_text(memory.text, MAX_QUOTE_TOKENS), ensure_ascii=False)
    return f"[{line_number}] {memory.time:%a %Y-%m-%d} {speaker}".rstrip() + f": {text}"


def batch_memories[Q: Quotable](memories: Iterable[Q], budget: int = MAX_DATA_TOKENS - 500) -> Iterator[list[Q]]:
    """Yield the non-private `memories` in batches of at most `budget` tokens.

    The default reserves 500 for other data.
    """
    batch: list[Q] = []
    batch_tokens = 0
    for memory in memories:
        if memory.private:
            continue
        line_tokens = count_tokens(_format_quote(len(batch) + 1, memory)) + 1
        if batch and batch_tokens + line_tokens > budget:
            yield batch
            batch, batch_tokens = [], 0
        batch.append(memory)
        batch_tokens += line_tokens
    if batch:
        yield batch


def resolve_citations[Q: Quotable](line_numbers: Iterable[int], memories: Sequence[Q]) -> list[Q]:
    """Return the `memories` at the 1-based `line_numbers`. Raises `ValueError` if empty or out of range."""
    sorted_numbers = sorted(set(line_numbers))
    if not sorted_numbers or sorted_numbers[0] < 1 or sorted_numbers[-1] > len(memories):
        raise ValueError("it cites nothing that it was shown")
    return [memories[line_number - 1] for line_number in sorted_numbers]


def compute_support(statement: str, evidence: Iterable[str]) -> float:
    """Return the fraction of the terms of `statement` that occur in `evidence`. A low value indicates hallucination."""
    statement_terms = set(extract_terms(statement))
    evidence_terms = {term for text in evidence for term in extract_terms(text)}
    return len(statement_terms & evidence_terms) / len(statement_terms) if statement_terms else 0.0
