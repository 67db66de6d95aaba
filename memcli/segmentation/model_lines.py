"""Model-written lines of summaries and topics, stored as hidden memories so that edits to other turns preserve them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from memcli.passes.base import NewMemory, PassContext
from memcli.segmentation.line_rewriting import ModelSummary
from memcli.segmentation.lines import Line
from memcli.store import turns
from memcli.store.rows import MemoryRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import extract_terms


@dataclass(frozen=True)
class MergedLines:
    """The `lines` and `title` (or "") of a public summary or topic, and the hidden memories to save with it."""

    lines: list[Line]
    title: str
    new_memories: list[NewMemory]


def merge_model_lines(
    pass_context: PassContext,
    unit: str,
    kind: str,
    local_lines: list[Line],
    reply: ModelSummary | None,
    input_turn_ids: Sequence[int],
) -> MergedLines:
    """Return the lines of `reply`, or else the stored model lines plus the `local_lines` for turns that they omit.

    `kind` is the kind of the hidden memories. `input_turn_ids` are the turns that `unit` currently covers.
    """
    if reply:
        return MergedLines(
            reply.lines, reply.title, _build_hidden_memories(pass_context, unit, kind, reply, input_turn_ids)
        )
    stored_rows = pass_context.list_model_outputs(unit, kind)
    new_memories = [_build_hidden_memory(unit, kind, row.text, row.sources, row.data) for row in stored_rows]
    visible_rows = [row for row in stored_rows if _is_public(pass_context, row)]
    title = next((row.text for row in visible_rows if "is_title" in row.data), "")
    rows = sorted((row for row in visible_rows if "is_title" not in row.data), key=lambda row: row.data["index"])
    if not rows:
        return MergedLines(local_lines, title, new_memories)
    model_lines = [Line(date.fromisoformat(row.data["day"]), row.text, row.sources, row.data["worth"]) for row in rows]
    # Add a local line if its turn was not in the model's input, or if the model's line for that turn was dropped.
    uncovered_ids = set(rows[0].data["cited"]).difference(*(line.turn_ids for line in model_lines))
    added_lines = [
        line
        for line in local_lines
        if max(line.turn_ids) > rows[0].data["last_turn"] or uncovered_ids & set(line.turn_ids)
    ]
    return MergedLines(sorted([*model_lines, *added_lines], key=lambda line: line.day), title, new_memories)


def _is_public(pass_context: PassContext, row: MemoryRow) -> bool:
    return not any(
        turn.private or turn.forgotten
        for turn in turns.get_turns_by_id(pass_context.store, UNRESTRICTED, row.sources).values()
    )


def _build_hidden_memories(
    pass_context: PassContext, unit: str, kind: str, reply: ModelSummary, input_turn_ids: Sequence[int]
) -> list[NewMemory]:
    cited_ids = sorted({turn_id for line in reply.lines for turn_id in line.turn_ids})
    common_data = {"last_turn": max(*input_turn_ids, *cited_ids), "cited": cited_ids}
    new_memories = [
        _build_hidden_memory(
            unit,
            kind,
            line.text,
            line.turn_ids,
            common_data | {"index": index, "day": line.day.isoformat(), "worth": line.salience},
        )
        for index, line in enumerate(reply.lines)
    ]
    if title_terms := set(extract_terms(reply.title)):
        rows = turns.get_turns_by_id(pass_context.store, UNRESTRICTED, input_turn_ids).values()
        sources = [turn.row_id for turn in rows if not title_terms.isdisjoint(extract_terms(turn.text))]
        new_memories.append(_build_hidden_memory(unit, kind, reply.title, sources or cited_ids, {"is_title": True}))
    return new_memories


def _build_hidden_memory(unit: str, kind: str, text: str, sources: Sequence[int], data: dict[str, object]) -> NewMemory:
    slot = f"{unit} {data.get('index', 'title')}"
    return NewMemory(kind=kind, text=text, sources=sources, slot=slot, data=data, by_model=True)
