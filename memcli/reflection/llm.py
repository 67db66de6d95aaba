"""Reflection by a language model (after Generative Agents): generate questions about memories, then answer them."""

import re
from collections.abc import Sequence
from typing import Any

from rank_bm25 import BM25Plus

from memcli.extraction.importance import compute_importance
from memcli.models.llm import INTEGER_SCHEMA, STRING_SCHEMA, LanguageModel, build_array_schema, build_object_schema
from memcli.models.quoting import batch_memories, compute_support, format_quotes, resolve_citations
from memcli.passes.base import NewMemory
from memcli.store.rows import MemoryRow, TurnRow
from memcli.text.cleaning import collapse_whitespace
from memcli.text.digests import compute_hex_digest
from memcli.text.words import extract_terms

Evidence = TurnRow | MemoryRow

MAX_QUESTIONS, MAX_INSIGHTS = 3, 5
_MAX_PROMPT_TOKENS = 1800
_MIN_SUPPORT = 0.6
_QUESTION_INSTRUCTIONS = (
    f"Read these memories. Give the {MAX_QUESTIONS} most telling high-level questions that they could answer."
)
_INSIGHT_INSTRUCTIONS = (
    f"With the questions in mind, draw up to {MAX_INSIGHTS} insights from the numbered memories. An insight is"
    " one sentence about a pattern, cause or change that no single memory states. Keep to the memories' own words"
    " where you can, name whom it is about, and list the numbers of the memories that show it."
    " Give none rather than guess."
)
_DEFAULT_QUESTION = "What recurs, and what has changed?"


def generate_insights(
    model: LanguageModel, recent_turns: Sequence[TurnRow], earlier_memories: Sequence[Evidence]
) -> list[NewMemory] | None:
    """Return insights about `recent_turns`, or None if no reply was valid. `earlier_memories` may be cited too."""
    salient_turns = _select_prompt_memories(sorted(recent_turns, key=lambda turn: -compute_importance(turn.text)))
    if len(salient_turns) < 2:
        return []
    questions = model.ask_json(
        _QUESTION_INSTRUCTIONS,
        format_quotes(salient_turns),
        build_object_schema(questions=build_array_schema(STRING_SCHEMA, MAX_QUESTIONS)),
        _parse_questions,
    )
    prompt_memories = _select_prompt_memories(
        [*_retrieve_evidence(questions or [], [*recent_turns, *earlier_memories]), *salient_turns]
    )
    existing_insights = [memory.text for memory in earlier_memories if isinstance(memory, MemoryRow)]

    def parse_reply(reply: dict[str, Any]) -> list[NewMemory]:
        new_memories: list[NewMemory] = []
        last_error = None
        for item in reply["insights"][:MAX_INSIGHTS]:
            try:
                new_memories.append(
                    _build_insight(
                        collapse_whitespace(item["text"]),
                        resolve_citations(item["memories"], prompt_memories),
                        prompt_memories,
                        existing_insights,
                    )
                )
                existing_insights.append(new_memories[-1].text)
            except ValueError as error:
                last_error = error
        if last_error and not new_memories:
            raise last_error
        return new_memories

    schema = build_object_schema(
        insights=build_array_schema(
            build_object_schema(text=STRING_SCHEMA, memories=build_array_schema(INTEGER_SCHEMA, 6)), MAX_INSIGHTS
        )
    )
    return model.ask_json(
        _INSIGHT_INSTRUCTIONS,
        "\n".join([format_quotes(prompt_memories), "Questions:", *(questions or [_DEFAULT_QUESTION])]),
        schema,
        parse_reply,
    )


def _parse_questions(reply: dict[str, Any]) -> list[str]:
    questions = [collapse_whitespace(text)[:200] for text in reply["questions"][:MAX_QUESTIONS] if extract_terms(text)]
    if not questions:
        raise ValueError("it contains no question")
    return questions


def _select_prompt_memories(ranked_memories: Sequence[Evidence]) -> list[Evidence]:
    """Return the deduplicated prefix of `ranked_memories` that fits in one prompt, in chronological order."""
    memories_by_id = {memory.id: memory for memory in ranked_memories}
    return sorted(
        next(batch_memories(memories_by_id.values(), _MAX_PROMPT_TOKENS), []),
        key=lambda memory: (memory.time, memory.uid),
    )


def _retrieve_evidence(questions: Sequence[str], candidates: Sequence[Evidence]) -> list[Evidence]:
    """Return the top BM25 matches in `candidates` for each of `questions`, interleaved by rank."""
    documents = [extract_terms(memory.text[:2000]) or [""] for memory in candidates]
    index, ranked_documents = BM25Plus(documents), []
    for query_terms in map(extract_terms, questions):
        top_indices = (-index.get_scores(query_terms)).argsort(kind="stable")[:8]
        ranked_documents += [
            (rank, document_index)
            for rank, document_index in enumerate(top_indices)
            if set(query_terms) & set(documents[document_index])
        ]
    return [candidates[document_index] for _, document_index in sorted(ranked_documents)]


def _build_insight(
    text: str, evidence: list[Evidence], prompt_memories: Sequence[Evidence], existing_insights: Sequence[str]
) -> NewMemory:
    """Build an insight from `text`. Raises `ValueError` if `evidence` does not support it or it is a duplicate."""
    # Speaker names do not count as supporting terms.
    insight_terms = set(extract_terms(text)) - {
        term for memory in prompt_memories for term in extract_terms(_get_speaker(memory))
    }
    evidence = [memory for memory in evidence if insight_terms & set(extract_terms(memory.text))]
    evidence_texts = [f"{_get_speaker(memory)} {memory.time:%B %Y} {memory.text}" for memory in evidence]
    if len(evidence) < 2 or not 3 <= len(insight_terms) <= 80 or text.endswith(("?", "？")):
        raise ValueError("an insight must be a statement supported by at least two memories")
    names_and_numbers = " ".join(re.findall(r"(?<=\w )[A-Z]\w+|\d{2,}", text))
    uncited_terms = insight_terms - {term for evidence_text in evidence_texts for term in extract_terms(evidence_text)}
    if 1 - len(uncited_terms) / len(insight_terms) < _MIN_SUPPORT or (
        extract_terms(names_and_numbers) and compute_support(names_and_numbers, evidence_texts) < 1
    ):
        raise ValueError("an insight is not supported by the memories that it cites")
    if any(
        compute_support(text, [other_text]) > 0.8
        for other_text in [*existing_insights, *(f"{_get_speaker(source)} {source.text}" for source in prompt_memories)]
    ):
        raise ValueError("an insight duplicates an existing memory")
    # Erasing a turn must remove its words, so an uncited memory that contributed terms is also a source.
    for memory in prompt_memories:
        if matched_terms := uncited_terms & set(extract_terms(memory.text)):
            evidence, uncited_terms = [*evidence, memory], uncited_terms - matched_terms
    return NewMemory(
        kind="insight",
        text=text,
        sources=[
            turn_id
            for source in evidence
            for turn_id in (source.sources if isinstance(source, MemoryRow) else [source.row_id])
        ],
        slot=compute_hex_digest(text),
        time=max(memory.time for memory in evidence),
        data={"links": [["builds on", source.uid] for source in evidence if isinstance(source, MemoryRow)]},
        lookup="conclusion",
        importance=0.7,
    )


def _get_speaker(memory: Evidence) -> str:
    return memory.speaker if isinstance(memory, TurnRow) else ""
