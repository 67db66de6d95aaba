"""Question answering with a language model, using only the journal as evidence."""

import re
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from memcli import tools
from memcli.errors import ModelError
from memcli.generation import prompts
from memcli.generation.replies import ReplyGenerator, select_toolbox
from memcli.generation.window import Request, Section, Window
from memcli.models.llm import LanguageModel
from memcli.passes.service_context import ServiceContext
from memcli.recall.browsing import list_shareable_memories
from memcli.records import Answer, Filter
from memcli.text.cleaning import sanitize_text
from memcli.text.ids import extract_cited_ids

MAX_SEARCHES = 2
_MAX_EVIDENCE_TOKENS = 2000


def answer_question(
    services: ServiceContext, question: str, model: LanguageModel | None, filters: Filter, window: Window
) -> Answer:
    """Answer `question` from recalled evidence. If `model` is None, return the evidence as the answer.

    The model may search again, with a tool call if it supports tools and otherwise with a `SEARCH:` reply.
    """
    scope, budget = tools.Scope(services, filters), min(window.size // 2, _MAX_EVIDENCE_TOKENS)
    # Rerank only with a model: its reply takes seconds anyway, and the reranker may need a download.
    if not (evidence := scope.build_context_text(question, budget, deep=model is not None)):
        return Answer(text=prompts.UNKNOWN_ANSWER, known=False, model=model.name if model else None)
    if model is None:
        return Answer(text=evidence, known=True, model=None, recalled=tuple(extract_cited_ids(evidence)))
    toolbox = select_toolbox(model, window, tools.bind_tools([tools.recall], lambda: nullcontext(services), filters))
    evidence_blocks = [evidence]
    for search_count in range(MAX_SEARCHES + 1):
        hint = prompts.TOOL_SEARCH_HINT if toolbox else prompts.TEXT_SEARCH_HINT if search_count < MAX_SEARCHES else ""
        generator = ReplyGenerator(model, window)
        generator.generate_reply(
            build_question_request(question, _merge_evidence(evidence_blocks), services.get_current_time(), hint),
            toolbox,
        )
        search_match = re.match(rf"\W*{prompts.SEARCH_PREFIX}\s*(.*)", generator.text)
        if not search_match:
            return _build_answer(services, generator, model, filters)
        evidence_blocks.append(
            scope.build_context_text(sanitize_text(search_match[1]) or question, budget // 3, deep=True)
        )
    return replace(
        _build_answer(services, generator, model, filters), text=prompts.UNKNOWN_ANSWER, known=False, cited=()
    )


def build_question_request(question: str, evidence: str, now: datetime, hint: str = "") -> Request:
    """Build the request for `question` and `evidence`. `hint` is the instruction for requesting more evidence."""
    instructions = f"{prompts.format_current_time(now)} {prompts.ASK_INSTRUCTIONS} {hint}".strip()
    return Request(
        instructions,
        prompts.QUESTION_TEMPLATE.format(question),
        message_sections=[Section(prompts.RECALL_HEADING, evidence)],
    )


def _merge_evidence(blocks: list[str]) -> str:
    """Join the distinct `blocks`, latest first, because truncation removes text from the end."""
    return "\n".join(dict.fromkeys(block for block in blocks[::-1] if block))


def _build_answer(services: ServiceContext, generator: ReplyGenerator, model: LanguageModel, filters: Filter) -> Answer:
    if not (text := generator.text.strip()):
        raise ModelError(f"The model {model.name} sent an empty reply. Retry, or run `mem context` for the evidence.")
    cited_memories = tuple(list_shareable_memories(services, generator.cited_ids, filters=filters))
    is_abstention = re.search(r"(?i)journal (?:does not|doesn.t) (?:say|know)", text) is not None
    return Answer(
        text=text,
        known=bool(cited_memories) or not is_abstention,
        model=model.name,
        cited=cited_memories,
        recalled=tuple(memory.id for memory in list_shareable_memories(services, generator.sent_ids, filters=filters)),
        invented=tuple(generator.invalid_ids),
    )
