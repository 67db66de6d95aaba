"""The `cues` pass: extract reported states and the user's corrections (after Reflexion). The unit is a session id.

It writes lessons and hidden `cue` memories. A `cue` memory is a state that a turn reports, or a self-description of the
assistant.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from memcli.extraction.speakers import get_user_names
from memcli.passes.base import NewMemory, PassContext, PassOutput
from memcli.reflection.units import list_dependent_units
from memcli.store import turns
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text import speaker_patterns
from memcli.text.cleaning import collapse_whitespace
from memcli.text.tokens import truncate_text

if TYPE_CHECKING:
    from memcli.models.llm import LanguageModel

_INSTRUCTIONS = (
    "A user corrects an assistant. If the correction will matter in later conversations, state it as one short rule for"
    " the assistant, in the user's own words where you can. If it only matters now, give an empty lesson."
)
_MIN_SUPPORT = 0.6


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    output, user_names = PassOutput(), {"user", *get_user_names(pass_context.store)}
    days = set()
    for unit in units:
        session_turns = turns.list_session_turns(pass_context.store, UNRESTRICTED, int(unit))
        days |= {turn.time.date() for turn in session_turns}
        visible_turns = [turn for turn in session_turns if not turn.forgotten and not turn.reference]
        model_lessons = pass_context.list_model_outputs(unit, "insight")
        lessons = {row.sources[0]: _build_lesson(row.text, row.sources[0], by_model=True) for row in model_lessons}
        lessons |= {
            lesson.sources[0]: lesson for lesson in _extract_lessons(visible_turns, user_names, pass_context.model)
        }
        output.memories[unit] = [
            *(memory for turn in visible_turns for memory in _extract_cue_memories(turn)),
            *lessons.values(),
        ]
    output.pending_units = sorted({("reflect", name) for day in days for name in list_dependent_units(day)})
    return output


def _extract_cue_memories(turn: TurnRow) -> Iterator[NewMemory]:
    if turn.speaker != "assistant":
        dependents = [("reflect", name) for name in list_dependent_units(turn.time.date())]
        for name in speaker_patterns.detect_state_names(turn.text):
            data = {"speaker": turn.speaker}
            yield NewMemory(
                kind="cue",
                text=name,
                sources=[turn.row_id],
                slot=name,
                lookup="state",
                data=data,
                dependents=dependents,
            )
    elif turn.source == "chat":  # Self-descriptions of other products' assistants do not apply.
        for slot, sentence in enumerate(speaker_patterns.extract_self_descriptions(turn.text)[:3]):
            yield NewMemory(kind="cue", text=sentence, sources=[turn.row_id], slot=str(slot), lookup="itself")


def _extract_lessons(
    visible_turns: Sequence[TurnRow], user_names: set[str], model: LanguageModel | None
) -> Iterator[NewMemory]:
    if not any(turn.speaker == "assistant" or turn.source == "chat" for turn in visible_turns):
        return
    for previous_turn, turn in pairwise([None, *visible_turns]):
        follows_assistant = previous_turn is not None and previous_turn.speaker == "assistant"
        if (
            turn is None
            or turn.speaker.casefold() not in user_names
            or not (follows_assistant or turn.source == "chat")
        ):
            continue
        lesson = " ".join(speaker_patterns.extract_corrections(turn.text)[:2])
        by_model = not lesson
        if (
            not lesson
            and model
            and follows_assistant
            and not turn.private
            and speaker_patterns.starts_with_objection(turn.text)
        ):
            lesson = _request_lesson(model, turn)
        if lesson:
            yield _build_lesson(
                f"Lesson: {truncate_text(collapse_whitespace(lesson), 60)}", turn.row_id, by_model=by_model
            )


def _build_lesson(text: str, turn_id: int, *, by_model: bool) -> NewMemory:
    return NewMemory(
        kind="insight",
        text=text,
        sources=[turn_id],
        slot="lesson",
        lookup="lesson",
        importance=0.8,
        by_model=by_model,
    )


def _request_lesson(model: LanguageModel, turn: TurnRow) -> str:
    from memcli.models.llm import STRING_SCHEMA, build_object_schema
    from memcli.models.quoting import compute_support, format_quotes

    def parse_reply(reply: dict[str, Any]) -> str:
        lesson = str(reply["lesson"]).strip()
        if lesson and compute_support(lesson, [turn.text, "user user's assistant remember use"]) < _MIN_SUPPORT:
            raise ValueError("the lesson is not supported by the user's turn")
        return lesson

    return (
        model.ask_json(_INSTRUCTIONS, format_quotes([turn]), build_object_schema(lesson=STRING_SCHEMA), parse_reply)
        or ""
    )
