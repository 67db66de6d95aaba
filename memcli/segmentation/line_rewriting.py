"""Abstractive summaries: a language model condenses numbered turns or lines into lines that cite them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from math import fsum
from typing import Any, NamedTuple

from memcli.models.llm import (
    INTEGER_SCHEMA,
    MAX_DATA_TOKENS,
    STRING_SCHEMA,
    LanguageModel,
    build_array_schema,
    build_object_schema,
)
from memcli.models.quoting import batch_memories, compute_support, format_quotes, resolve_citations
from memcli.passes.citations import find_quoted_inputs
from memcli.segmentation.highlights import MAX_LINE_CHARACTERS, SALIENCE_THRESHOLD
from memcli.segmentation.lines import DOCUMENT_LABEL, Line, add_speaker_prefix, has_shared_term, parse_speaker
from memcli.segmentation.llm import validate_title
from memcli.store import turns
from memcli.store.connection import Store
from memcli.store.topics import SegmentMetadata
from memcli.store.visibility import UNRESTRICTED
from memcli.text.tokens import count_tokens, truncate_text

_MAX_TURN_TOKENS = 120
_MAX_CITATIONS = 4
_MIN_SUPPORT = 0.6
# The minimum salience of the entries that a reply cites, relative to that of the locally selected entries.
_MIN_SALIENCE_RATIO = 0.5

_INSTRUCTIONS = """Write up to {most} lines of a diary from the numbered entries, in their language, oldest first.
Say what happened and what was decided. Leave out greetings, compliments and repeats, and add nothing of your own.
A line is one short sentence that names whom it is about; an entry with no name is the user's.
With each line, give the numbers of the entries that show it."""
_TITLE_INSTRUCTIONS = "\nThe entries are all on one subject. Give that subject as a title of two to five words."


@dataclass(frozen=True)
class _PromptEntry:
    """A line, with the attributes that prompt formatting requires."""

    line: Line
    private: bool = False

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def time(self) -> datetime:
        return datetime.combine(self.line.day, time())


def load_turn_lines(store: Store, segments: Sequence[SegmentMetadata]) -> list[Line]:
    """Return one line per public turn of `segments`, with the salience of its best highlight or 0."""
    salience_by_turn: dict[int, float] = {}
    for turn_id, _, _, salience in (
        highlight for segment in segments for highlight in segment.data.get("highlights", ())
    ):
        salience_by_turn[turn_id] = max(salience, salience_by_turn.get(turn_id, 0))
    turn_ids = [turn_id for segment in segments if not segment.private for turn_id in segment.sources]
    turns_by_id = turns.get_turns_by_id(store, UNRESTRICTED, turn_ids)
    return [
        Line(
            turn.time.date(),
            add_speaker_prefix(turn, truncate_text(turn.text, _MAX_TURN_TOKENS)),
            (turn_id,),
            salience_by_turn.get(turn_id, 0.0),
        )
        for turn_id in turn_ids
        if (turn := turns_by_id.get(turn_id)) and not turn.private and not turn.forgotten
    ]


class ModelSummary(NamedTuple):
    """A model's lines and title. `title` is empty if it was not requested or is invalid."""

    title: str
    lines: list[Line]


def summarize_with_model(
    model: LanguageModel,
    lines: Sequence[Line],
    local_lines: Sequence[Line],
    max_lines: int,
    *,
    with_title: bool = False,
) -> ModelSummary | None:
    """Summarize `lines` in one call to `model`, or return None if the caller should use `local_lines`.

    `lines` must not contain private text.
    """
    entries = _select_prompt_entries(lines)
    if not entries:
        return None
    properties = {
        "lines": build_array_schema(
            build_object_schema(text=STRING_SCHEMA, entries=build_array_schema(INTEGER_SCHEMA, _MAX_CITATIONS)),
            max_lines,
        )
    }
    instructions = _INSTRUCTIONS.format(most=max_lines) + (_TITLE_INSTRUCTIONS if with_title else "")
    schema = build_object_schema(title=STRING_SCHEMA, **properties) if with_title else build_object_schema(**properties)
    return model.ask_json(
        instructions, format_quotes(entries), schema, partial(_parse_reply, entries, local_lines, max_lines)
    )


def _select_prompt_entries(lines: Sequence[Line]) -> list[_PromptEntry]:
    """Return the most salient `lines` that fit in one prompt, in their original order."""
    remaining_tokens, selected_indices = MAX_DATA_TOKENS - 600, set()
    for index in sorted(range(len(lines)), key=lambda index: -lines[index].salience):
        remaining_tokens -= count_tokens(lines[index].text) + 9
        if remaining_tokens < 0:
            break
        selected_indices.add(index)
    return next(batch_memories(_PromptEntry(lines[index]) for index in sorted(selected_indices)), [])


def _parse_reply(
    entries: Sequence[_PromptEntry], local_lines: Sequence[Line], max_lines: int, reply: Any
) -> ModelSummary:
    lines: dict[str, Line] = {}
    covered_lines: set[Line] = set()
    for item in reply["lines"][:max_lines]:
        text = " ".join(item["text"].split())
        cited_entries = [
            entry for entry in resolve_citations(item["entries"], entries) if has_shared_term(text, entry.text)
        ][:_MAX_CITATIONS]
        if _is_statement(text) and _is_supported_by(text, cited_entries) and _has_attribution(text, cited_entries):
            sources = [*cited_entries, *find_quoted_inputs(text, cited_entries, entries)]
            turn_ids = tuple(dict.fromkeys(turn_id for entry in sources for turn_id in entry.line.turn_ids))
            salience = max(SALIENCE_THRESHOLD, *(entry.line.salience for entry in cited_entries))
            lines[text] = Line(cited_entries[0].line.day, text, turn_ids, salience)
            covered_lines.update(entry.line for entry in cited_entries)
    if not lines or 2 * len(lines) < len(reply["lines"][:max_lines]):
        raise ValueError("its lines are not statements, or are not supported by the entries that they cite")
    locally_covered_lines = [
        entry.line for entry in entries if any(entry.line.turn_ids == line.turn_ids for line in local_lines)
    ]
    if fsum(line.salience for line in covered_lines) < _MIN_SALIENCE_RATIO * fsum(
        line.salience for line in locally_covered_lines
    ):
        raise ValueError("it omits most of the salient entries")
    texts = [entry.text for entry in entries]
    title = validate_title(str(reply.get("title", "")), texts, set(filter(None, map(parse_speaker, texts))))
    return ModelSummary(title, sorted(lines.values(), key=lambda line: line.day))


def _is_statement(text: str) -> bool:
    """Return whether `text` is within the length limit, is not a question, and has no entry number or date prefix."""
    return len(text) <= MAX_LINE_CHARACTERS and not re.search(r"[?？]$|^\[\d+\]|^(?:\w+ )?\d{4}-\d\d-\d\d", text)


def _is_supported_by(text: str, entries: Sequence[_PromptEntry]) -> bool:
    """Return whether `entries` contain most of the words and all of the numbers in `text`."""
    evidence = [f"{entry.time:%A %d %B %Y %m} user {entry.text}" for entry in entries]
    text_numbers = {digits.lstrip("0") for digits in re.findall(r"\d+", text)}
    evidence_numbers = {digits.lstrip("0") for digits in re.findall(r"\d+", " ".join(evidence))}
    return text_numbers <= evidence_numbers and compute_support(text, evidence) >= _MIN_SUPPORT


def _has_attribution(text: str, entries: Sequence[_PromptEntry]) -> bool:
    """Return whether `text` names a speaker of `entries`, if required: an unattributed line refers to the user."""
    speakers = {parse_speaker(entry.text) for entry in entries}
    return not speakers.isdisjoint(("", DOCUMENT_LABEL, "assistant")) or any(
        name.split()[0].casefold() in text.casefold() for name in speakers
    )
