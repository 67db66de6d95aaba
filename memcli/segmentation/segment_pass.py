"""The `segment` pass: split each session at topic boundaries and build its segments. The unit is a session id."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from memcli.passes.base import NewMemory, PassContext, PassOutput
from memcli.segmentation import llm
from memcli.segmentation.description import build_segment
from memcli.segmentation.splitting import segment_locally
from memcli.store import conversations, settings, turns
from memcli.store.rows import MemoryRow, TurnRow
from memcli.store.visibility import UNRESTRICTED


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    output = PassOutput()
    for unit in units:
        session_turns = turns.list_session_turns(pass_context.store, UNRESTRICTED, int(unit))
        # Segment private and forgotten turns separately, so that they neither hide public turns nor leak into public
        # segments.
        turn_groups = groupby(session_turns, lambda turn: (turn.forgotten, turn.private))
        model_segments = pass_context.list_model_outputs(unit, "segment")
        output.memories[unit] = [
            new_memory
            for _, turn_group in turn_groups
            for new_memory in _build_segments(list(turn_group), model_segments, pass_context)
        ]
    return output


def _build_segments(
    turn_group: list[TurnRow], model_segments: list[MemoryRow], pass_context: PassContext
) -> list[NewMemory]:
    first_turn = turn_group[0]
    if first_turn.forgotten:
        return [
            NewMemory(
                kind="segment", text="", sources=[turn.row_id for turn in turn_group], data={"title": "Forgotten"}
            )
        ]
    local_segmentation = segment_locally(turn_group, pass_context)
    model_labels = None
    if pass_context.model and not first_turn.private:
        guidelines = settings.get_setting(pass_context.store, llm.GUIDELINES_SETTING, "")
        model_labels = llm.segment_with_model(pass_context.model, turn_group, guidelines, local_segmentation)
    starts = set(model_labels or ())
    if model_labels is None:
        starts, model_labels = _restore_model_segments(turn_group, model_segments, local_segmentation.starts)
    speakers = conversations.get_speakers(pass_context.store, [first_turn.conversation_id])[first_turn.conversation_id]
    return [
        replace(
            build_segment(
                turn_group[start:end],
                speakers,
                model_labels.get(start, llm.SegmentLabel()),
                local_segmentation.has_vectors,
            ),
            by_model=start in model_labels,
        )
        for start, end in pairwise([*sorted(starts), len(turn_group)])
    ]


def _restore_model_segments(
    turn_group: list[TurnRow], model_segments: list[MemoryRow], local_starts: list[int]
) -> tuple[set[int], dict[int, llm.SegmentLabel]]:
    """Return all start indices and the labels of the intact `model_segments`. Other turns use `local_starts`."""
    turn_ids = tuple(turn.row_id for turn in turn_group)
    starts, labels = set(local_starts), {}
    for segment in model_segments:
        if segment.sources[0] not in turn_ids:
            continue
        start = turn_ids.index(segment.sources[0])
        end = start + len(segment.sources)
        if turn_ids[start:end] == segment.sources:
            starts = starts.difference(range(start, end)) | {start, end}
            people, place_names = (tuple(segment.data.get(key, ())) for key in ("people", "places"))
            labels[start] = llm.SegmentLabel(segment.data.get("title", ""), people, place_names)
    return starts - {len(turn_group)}, labels
