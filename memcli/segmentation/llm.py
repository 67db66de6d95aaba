"""Segmentation by a language model, which returns the start index, title and entities of each segment."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from memcli.models.llm import INTEGER_SCHEMA, STRING_SCHEMA, LanguageModel, build_array_schema, build_object_schema
from memcli.models.quoting import batch_memories, compute_support, format_quotes
from memcli.passes.citations import find_quoted_inputs
from memcli.segmentation.phrases import collect_name_words, parse_sentences
from memcli.segmentation.splitting import Segmentation, merge_boundaries
from memcli.segmentation.titles import MAX_TITLE_CHARACTERS
from memcli.store.rows import TurnRow
from memcli.text.tokens import truncate_text
from memcli.text.words import split_words

GUIDELINES_SETTING = "segment.guidelines"
MAX_TURN_TOKENS = 100
MAX_WINDOW_TURNS = 60
# Consecutive windows overlap, so that a boundary between them can be detected.
_WINDOW_OVERLAP = 3
_MAX_SEGMENTS = 20

_INSTRUCTIONS = """Divide the numbered turns of a conversation into segments, each of consecutive turns on one topic.
A segment starts where a speaker takes up a different subject or task. An answer stays with its question.
For each segment, in order, give the number of its first turn, a title of two to six words in the conversation's own \
words and language, and the people and places that it names. The first segment starts at turn 1."""
_SEGMENT_SCHEMA = build_object_schema(
    start=INTEGER_SCHEMA,
    title=STRING_SCHEMA,
    people=build_array_schema(STRING_SCHEMA, 4),
    places=build_array_schema(STRING_SCHEMA, 4),
)


@dataclass(frozen=True)
class SegmentLabel:
    """A model's title and entities for a segment. The entities supplement those extracted locally."""

    title: str = ""
    people: tuple[str, ...] = ()
    places: tuple[str, ...] = ()


@dataclass(frozen=True)
class PromptTurn:
    """A turn, with the attributes that prompt formatting requires."""

    speaker: str
    text: str
    time: datetime
    private: bool = False


def segment_with_model(
    model: LanguageModel, turns: Sequence[TurnRow], guidelines: str, local_segmentation: Segmentation
) -> dict[int, SegmentLabel] | None:
    """Return the segment labels by start index, or None if no reply was valid.

    A window with an invalid reply uses the boundaries of `local_segmentation`.
    """
    prompt_turns = [PromptTurn(turn.speaker, turn.text, turn.time, turn.private) for turn in turns]
    failed_windows = model.usage.junk + model.usage.skipped
    labels = request_labels(model, prompt_turns, guidelines, local_segmentation.starts)
    if model.usage.junk + model.usage.skipped - failed_windows == len(list(_iter_windows(prompt_turns))):
        return None
    return {start: labels.get(start, SegmentLabel()) for start in merge_boundaries(turns, labels, local_segmentation)}


def request_labels(
    model: LanguageModel, turns: Sequence[PromptTurn], guidelines: str, fallback_starts: Sequence[int] = ()
) -> dict[int, SegmentLabel]:
    """Return the labels of `model` by start index, with one call per window of `turns`."""
    instructions = f"{_INSTRUCTIONS}\nGuidelines:\n{guidelines}" if guidelines else _INSTRUCTIONS
    labels = {0: SegmentLabel()}
    for window_start, first_new_index, window in _iter_windows(turns):
        schema = build_object_schema(
            segments=build_array_schema(_SEGMENT_SCHEMA, min(_MAX_SEGMENTS, (len(window) + 1) // 2))
        )
        reply = model.ask_json(instructions, format_quotes(window), schema, partial(_parse_reply, window))
        if reply is None:
            reply = {start - window_start: SegmentLabel() for start in fallback_starts}
        labels |= {
            window_start + start: label
            for start, label in reply.items()
            if first_new_index <= window_start + start < window_start + len(window)
        }
    return labels


def _iter_windows(turns: Sequence[PromptTurn]) -> Iterator[tuple[int, int, list[PromptTurn]]]:
    """Yield each window's start index, its first index that no earlier window contains, and its turns."""
    truncated_turns = [
        PromptTurn(turn.speaker, truncate_text(turn.text, MAX_TURN_TOKENS), turn.time, turn.private) for turn in turns
    ]
    first_new_index = 0
    while first_new_index < len(truncated_turns):
        window_start = max(0, first_new_index - _WINDOW_OVERLAP)
        window = next(batch_memories(truncated_turns[window_start : window_start + MAX_WINDOW_TURNS]))
        yield window_start, first_new_index, window
        first_new_index = max(first_new_index + 1, window_start + len(window))


def _parse_reply(window: Sequence[PromptTurn], reply: Any) -> dict[int, SegmentLabel]:
    starts = [segment["start"] - 1 for segment in reply["segments"]]
    spans = list(pairwise([*starts, len(window)]))
    if not starts or starts[0] != 0 or any(start >= end for start, end in spans):
        raise ValueError("its segment starts must begin at turn 1, increase, and be within the window")
    single_turn_count = sum(end - start == 1 for start, end in spans)
    if len(window) > 2 and single_turn_count > 1 and 2 * single_turn_count >= len(spans):
        raise ValueError("at least half of its segments contain a single turn")
    speakers, labels = {turn.speaker for turn in window}, {}
    for (start, end), segment in zip(spans, reply["segments"], strict=True):
        text = "\n".join(turn.text for turn in window[start:end])
        people, place_names = (_filter_names(text, segment[key], speakers) for key in ("people", "places"))
        # A segment cites only its own turns, so its title may not quote another segment's.
        quotes_other_turns = find_quoted_inputs(segment["title"], window[start:end], window)
        title = "" if quotes_other_turns else validate_title(segment["title"], [text], speakers)
        labels[start] = SegmentLabel(title, people, place_names)
    return labels


def validate_title(title: str, evidence: Sequence[str], speakers: Collection[str]) -> str:
    """Return the normalized `title`, or "" unless it is short, has a content word and is supported by `evidence`."""
    title = " ".join(title.split()).strip("\"'.。")
    sentences = parse_sentences(title, collect_name_words(speakers))
    has_subject = len(sentences) == 1 and sentences[0].weights and not title.endswith(("?", "!", "？", "！"))
    return (
        title if has_subject and len(title) <= MAX_TITLE_CHARACTERS and compute_support(title, evidence) >= 0.5 else ""
    )


def _filter_names(text: str, names: Sequence[str], speakers: Collection[str]) -> tuple[str, ...]:
    """Return the `names` that occur in `text`, excluding `speakers`, and lower-case names if `text` has capitals."""
    speaker_words = collect_name_words(speakers)
    mentioned_names = (
        name for name in map(str.strip, names) if 1 < len(name) <= 40 and name.isprintable() and name in text
    )
    non_speaker_names = (
        name
        for name in mentioned_names
        if name not in speaker_words and not speaker_words.issuperset(split_words(name))
    )
    return tuple(dict.fromkeys(name for name in non_speaker_names if not name.islower() or text.islower()))
