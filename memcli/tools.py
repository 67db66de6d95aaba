"""The tools that a model may call, defined once for `chat`, `ask`, the MCP server and the `llm` plugin.

A tool is a function of a `Scope` and JSON arguments. Its name, parameters and docstring are sent to the model. Results
are lines that start with an id, bounded in size. No tool returns private data, erases data or reads a path.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal

from memcli.agenda import service as plans
from memcli.agenda.service import list_plans
from memcli.arguments import get_visibility, list_rows
from memcli.context.service import build_context
from memcli.corrections.editing import edit_memory
from memcli.corrections.flags import forget_memories
from memcli.errors import NotFoundError, UsageError
from memcli.facts.service import list_facts
from memcli.passes.service_context import ServiceContext
from memcli.recall.browsing import list_neighbour_ids, list_shareable_memories
from memcli.recall.service import recall_memories
from memcli.records import Derived, Fact, Filter, Memory, Plan, Turn, format_plan_start
from memcli.store.visibility import PUBLIC
from memcli.text.cleaning import collapse_whitespace, sanitize_text
from memcli.text.ids import extract_cited_ids
from memcli.text.tokens import count_tokens, truncate_text

MAX_RESULT_TOKENS = 4000
MAX_NOTE_TOKENS = 5000
# The tag of notes that a model stored, so that `--tag` and `--not-tag` can separate them from the user's notes.
MODEL_TAG = "from-model"
_MAX_LINE_TOKENS = 150
EMPTY_RESULT = "Nothing found."


@dataclass(frozen=True)
class Scope:
    """The part of a journal that a model may read. `on_change` receives each change that a tool makes.

    Tools write through `owner_services`, after resolving ids with `get_memory`, and read only through `services`.
    """

    owner_services: ServiceContext
    filters: Filter
    on_change: Callable[[str], None] | None = None

    @property
    def services(self) -> ServiceContext:
        return self.owner_services.restrict_visibility(get_visibility(self.filters).intersect(PUBLIC))

    def list_visible_memories(self, ids: Iterable[str]) -> list[Memory]:
        return list_shareable_memories(self.services, ids, filters=self.filters)

    def get_memory(self, memory_id: str) -> Memory:
        """Return the memory `memory_id`. Raises the same `NotFoundError` whether it is out of scope or nonexistent."""
        if memories := self.list_visible_memories([memory_id.strip("[] ").lower()]):
            return memories[0]
        raise NotFoundError(f"There is no memory {truncate_text(memory_id, 8)}. Find ids with recall.")

    def format_memories(self, memories: Sequence[Memory]) -> str:
        visible_ids = {memory.id for memory in self.list_visible_memories(memory.id for memory in memories)}
        return _join_bounded(format_memory(memory) for memory in memories if memory.id in visible_ids)

    def build_context_text(self, query: str | None, budget: int, *, deep: bool = False) -> str:
        """Return the context text for `query`, without lines that cite a memory that is partly out of scope."""
        block = build_context(self.services, query, budget=budget, deep=deep, filters=self.filters)
        hidden_ids = set(block.memories) - {memory.id for memory in self.list_visible_memories(block.memories)}
        return "\n".join(
            context_line
            for context_line in block.text.splitlines()
            if hidden_ids.isdisjoint(extract_cited_ids(context_line))
        )

    def report_change(self, action: str, memory: Memory) -> str:
        """Pass the change to `on_change`, and return its description for the model."""
        if self.on_change:
            self.on_change(f"{action} {format_memory(memory, 30)}")
        # A new plan may have been merged with a private one.
        return (
            f"{action} {format_memory(memory)}" if list_rows(self.services, [memory.id]) else f"{action} [{memory.id}]"
        )


def format_memory(memory: Memory, max_tokens: int = _MAX_LINE_TOKENS, text: str = "") -> str:
    """Format `memory` on one line with its id and date. A non-empty `text` replaces the memory's own text."""
    label = f"{memory.time:%Y-%m-%d} {memory.kind}"
    if isinstance(memory, Turn):
        label = f"{memory.time:%Y-%m-%d} {truncate_text(collapse_whitespace(memory.speaker), 12)}"
    elif isinstance(memory, Plan):
        attributes = [
            memory.status,
            f"importance {memory.importance:.1f}",
            *["deadline"] * memory.deadline,
            memory.repeat,
        ]
        label = f"plan for {format_plan_start(memory)} ({', '.join(filter(None, attributes))})"
    elif isinstance(memory, Fact) and memory.valid_to:
        label += f" (until {memory.valid_to[:10]})"
    excerpt = truncate_text(collapse_whitespace((text or memory.text)[: 8 * max_tokens]), max_tokens)
    return f"[{memory.id}] {label}: {excerpt}"


def _join_bounded(lines: Iterable[str]) -> str:
    """Join `lines`, truncated to `MAX_RESULT_TOKENS`."""
    selected_lines, remaining_tokens = [], MAX_RESULT_TOKENS - 20
    for result_line in lines:
        if (remaining_tokens := remaining_tokens - count_tokens(result_line) - 1) < 0:
            selected_lines.append("There is more: ask for something narrower.")
            break
        selected_lines.append(result_line)
    return "\n".join(selected_lines) or EMPTY_RESULT


def _replace_date_range(scope: Scope, since: str, until: str) -> Filter:
    """Return `scope.filters` with the range `since` to `until`.

    The range may exceed the scope's, because each result is also checked against the scope.
    """
    if not (since or until):
        return scope.filters
    return replace(scope.filters, since=since or None, until=until or None, on=None)


def recall(scope: Scope, query: str, since: str = "", until: str = "", limit: int = 8) -> str:
    """Search the user's past conversations and notes by meaning and keywords. Dates may be words, as "last March"."""
    hits = recall_memories(
        scope.services, query, limit=min(max(limit, 1), 25), filters=_replace_date_range(scope, since, until)
    )
    # A derived memory that is partly out of scope is replaced by its best-matching turn.
    candidates = [memory for hit in hits for memory in (hit.memory, hit.turn, hit.question) if memory]
    visible_ids = {memory.id for memory in scope.list_visible_memories(memory.id for memory in candidates)}
    lines_by_id: dict[str, str] = {}
    for hit in hits:
        memory = hit.memory if hit.memory.id in visible_ids else hit.turn
        if hit.question and hit.question.id in visible_ids:
            lines_by_id.setdefault(hit.question.id, format_memory(hit.question, 40))
        if memory and memory.id in visible_ids:
            excerpt = hit.focus if memory.kind == "turn" and count_tokens(memory.text) > _MAX_LINE_TOKENS else ""
            lines_by_id[memory.id] = format_memory(memory, text=excerpt) + " (outdated)" * hit.outdated
    return _join_bounded(lines_by_id.values())


def context(scope: Scope, query: str = "", budget: int = 1000) -> str:
    """What the journal knows that bears on a query, within `budget` tokens. With no query: who the user is, their
    pinned notes and what is coming up."""
    return scope.build_context_text(query or None, min(max(budget, 50), MAX_RESULT_TOKENS)) or EMPTY_RESULT


def show(scope: Scope, id: str) -> str:
    """One memory in full by its id, such as t41, with the turns around it or those that it rests on."""
    memory = scope.get_memory(id)
    related_ids = memory.sources[:20] if isinstance(memory, Derived) else list_neighbour_ids(scope.services, memory.id)
    return _join_bounded(
        [format_memory(memory, MAX_RESULT_TOKENS // 2), *map(format_memory, scope.list_visible_memories(related_ids))]
    )


def facts(scope: Scope, about: str = "", history: bool = False) -> str:
    """What is true of the user, or of the person or thing in `about`. `history` adds what no longer is."""
    return scope.format_memories(list_facts(scope.services, about or None, all=history, filters=scope.filters))


def agenda(scope: Scope, since: str = "", until: str = "") -> str:
    """The user's coming plans and overdue deadlines, or those between two dates. Dates may be words, as "Friday"."""
    # These dates filter by the plan's start. `format_memories` then checks its source turns against the scope.
    filters = replace(scope.filters, since=since or None, until=until or None, on=None)
    return scope.format_memories(list_plans(scope.services, filters=filters))


def remember(scope: Scope, text: str, tags: list[str] | None = None) -> str:
    """Save a note in the user's journal. Write it to stand alone, in the user's voice, with nothing that they did
    not say."""
    all_tags = [MODEL_TAG, *scope.filters.tags, *(truncate_text(tag, 12) for tag in (tags or ())[:10])]
    return scope.report_change("Remembered", scope.owner_services.append_turn(_validate_length(text), tags=all_tags))


def forget(scope: Scope, id: str) -> str:
    """Hide one memory by its id, when the user asks for that. The user can restore it."""
    memory = scope.get_memory(id)
    forget_memories(scope.owner_services, memory.id)
    return scope.report_change("Hid", memory)


def correct(scope: Scope, id: str, text: str) -> str:
    """Replace the text of a fact, plan or turn that the user says is wrong."""
    return scope.report_change(
        "Corrected", edit_memory(scope.owner_services, scope.get_memory(id).id, text=_validate_length(text))
    )


def add_plan(scope: Scope, text: str, when: str) -> str:
    """Put something on the agenda. `when` may be words, as "Friday 3pm"."""
    return scope.report_change("Planned", plans.add_plan(scope.owner_services, _validate_length(text), when))


def change_plan(scope: Scope, id: str, action: Literal["move", "done", "cancel"], when: str = "") -> str:
    """Move a plan to `when`, mark it done, or cancel it."""
    plan_id = scope.get_memory(id).id
    if action == "move":
        return scope.report_change("Moved", plans.move_plan(scope.owner_services, plan_id, when))
    if action == "done":
        return scope.report_change("Finished", plans.finish_plan(scope.owner_services, plan_id))
    return scope.report_change("Cancelled", plans.cancel_plan(scope.owner_services, plan_id))


def _validate_length(text: str) -> str:
    if count_tokens(text) > MAX_NOTE_TOKENS:
        raise UsageError(f"`text` exceeds {MAX_NOTE_TOKENS:,} tokens, so nothing was saved. Shorten it.")
    return text


ToolDefinition = Callable[..., str]

READ_TOOLS: tuple[ToolDefinition, ...] = (recall, context, show, facts, agenda)
WRITE_TOOLS: tuple[ToolDefinition, ...] = (remember, forget)
# These modify existing memories, so only `chat` offers them: it shows the user each change as it is made.
CORRECTION_TOOLS: tuple[ToolDefinition, ...] = (correct, add_plan, change_plan)


def bind_tools(
    definitions: Iterable[ToolDefinition],
    open_services: Callable[[], AbstractContextManager[ServiceContext]],
    filters: Filter | None = None,
    on_change: Callable[[str], None] | None = None,
) -> list[Callable[..., str]]:
    """Return `definitions` as functions without the `scope` parameter.

    Each call runs `open_services` on the calling thread.
    """
    scope_filters = filters or Filter()

    def bind_tool(definition: ToolDefinition) -> Callable[..., str]:
        signature = inspect.signature(definition)
        model_parameters = list(signature.parameters.values())[1:]

        @wraps(definition)
        def call_tool(**arguments: Any) -> str:
            sanitized_arguments = {
                name: sanitize_text(value) if isinstance(value, str) else value for name, value in arguments.items()
            }
            with open_services() as services:
                return definition(Scope(services, scope_filters, on_change), **sanitized_arguments)

        call_tool.__doc__ = " ".join((definition.__doc__ or "").split())
        call_tool.__signature__ = signature.replace(parameters=model_parameters)  # type: ignore[attr-defined]
        call_tool.__annotations__ = {
            name: annotation for name, annotation in definition.__annotations__.items() if name != "scope"
        }
        return call_tool

    return [bind_tool(definition) for definition in definitions]
