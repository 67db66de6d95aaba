"""The `compress` pass: store a compressed copy of each segment beside its verbatim text. The unit is a segment id.

Options: `rate` and `method`, if specified, and `lingua`, the loaded model for the `llmlingua` method.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from memcli.models.llm import (
    INTEGER_SCHEMA,
    MAX_REPLY_TOKENS,
    STRING_SCHEMA,
    LanguageModel,
    build_array_schema,
    build_object_schema,
)
from memcli.models.quoting import MAX_QUOTE_TOKENS, batch_memories, compute_support, format_quotes, resolve_citations
from memcli.passes.base import PassContext, PassOutput
from memcli.store import memories, turns
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.store.work_queue import LOCAL_METHOD
from memcli.text.compression.annotation import has_uppercase, list_essential_words
from memcli.text.compression.deletions import DEFAULT_RATE, compress_by_rules, compress_by_scores
from memcli.text.tokens import count_tokens
from memcli.text.words import split_words

_INSTRUCTIONS = """Shorten each numbered turn to about {percent}% of its length, by deleting words and in no other way.
Delete greetings, filler and repetition first. Never add, change or reorder a word.
Keep every negation, number, name, date and identifier. Return each turn under its number, without speaker or date."""
_TURN_SCHEMA = build_object_schema(turn=INTEGER_SCHEMA, text=STRING_SCHEMA)
# A model's output must retain at least this fraction, times `rate`, of the local output's content words.
_MIN_RETAINED_FRACTION = 0.8


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    output = PassOutput()
    for segment in memories.get_memories_by_id(pass_context.store, UNRESTRICTED, units).values():
        is_requested = pass_context.model or pass_context.options.get("rate") or pass_context.options.get("method")
        if segment.data.get("compressed_by_model") and not is_requested:
            continue
        turns_by_id = turns.get_turns_by_id(pass_context.store, UNRESTRICTED, segment.sources)
        segment_turns = [
            turns_by_id[turn_id]
            for turn_id in segment.sources
            if turn_id in turns_by_id and not turns_by_id[turn_id].forgotten
        ]
        compressed_text = _format_transcript(segment_turns, _compress_turns(segment_turns, pass_context))
        output.amendments[segment.id] = {"compressed": compressed_text, "recipe": _format_options(pass_context)}
        if pass_context.model or segment.data.get("compressed_by_model"):
            output.amendments[segment.id]["compressed_by_model"] = bool(pass_context.model)
    return output


def _format_options(pass_context: PassContext) -> str:
    return f"{pass_context.options.get('method') or LOCAL_METHOD} {pass_context.options.get('rate') or DEFAULT_RATE:g}"


def list_triggered_units(pass_context: PassContext) -> list[str]:
    """Return the ids of the segments compressed with other options, if `rate` or `method` is specified."""
    if not pass_context.options.get("rate") and not pass_context.options.get("method"):
        return []
    segments = memories.stream_memories(pass_context.store, "segment", Selector(UNRESTRICTED))
    return [segment.id for segment in segments if segment.data.get("recipe") != _format_options(pass_context)]


def _format_transcript(segment_turns: Sequence[TurnRow], texts: Sequence[str]) -> str:
    """Format one line per non-empty text.

    Every speaker retains at least one line, because compression may have removed a greeting with their name.
    """
    seen_speakers = {turn.speaker for turn, text in zip(segment_turns, texts, strict=True) if text}
    lines = []
    for turn, text in zip(segment_turns, texts, strict=True):
        if text or turn.speaker not in seen_speakers:
            lines.append(f"{turn.speaker}: {text or turn.text}")
            seen_speakers.add(turn.speaker)
    return "\n".join(lines)


def _compress_turns(segment_turns: Sequence[TurnRow], pass_context: PassContext) -> list[str]:
    texts, rate = [turn.text for turn in segment_turns], pass_context.options.get("rate") or DEFAULT_RATE
    if lingua := pass_context.options.get("lingua"):
        return compress_by_scores(texts, rate, lingua.score_words)
    local_texts = compress_by_rules(texts, rate, {turn.speaker for turn in segment_turns})
    model_texts = _compress_with_model(pass_context.model, segment_turns, rate) if pass_context.model else {}
    return [
        _select_compressed_text(model_texts.get(turn.row_id), text, rate)
        for turn, text in zip(segment_turns, local_texts, strict=True)
    ]


def _select_compressed_text(model_text: str | None, local_text: str, rate: float) -> str:
    """Return `model_text`, or `local_text` if `model_text` is missing, longer, or overcompressed for `rate`."""
    if model_text is None or len(model_text) > len(local_text):
        return local_text
    return model_text if compute_support(local_text, [model_text]) >= _MIN_RETAINED_FRACTION * rate else local_text


def _compress_with_model(model: LanguageModel, segment_turns: Sequence[TurnRow], rate: float) -> dict[int, str]:
    """Return the output of `model` by turn id, for turns within the token limit whose names can be validated."""
    eligible_turns = [
        turn for turn in segment_turns if count_tokens(turn.text) <= MAX_QUOTE_TOKENS and has_uppercase(turn.text)
    ]
    instructions = _INSTRUCTIONS.format(percent=round(rate * 100))
    compressed_texts: dict[int, str] = {}
    # The reply repeats most of the input, so the reply token limit bounds the batch size.
    for batch in batch_memories(eligible_turns, MAX_REPLY_TOKENS * 3 // 4):
        schema = build_object_schema(turns=build_array_schema(_TURN_SCHEMA, len(batch)))
        compressed_texts |= (
            model.ask_json(instructions, format_quotes(batch), schema, partial(_parse_reply, batch)) or {}
        )
    return compressed_texts


def _parse_reply(batch: Sequence[TurnRow], reply: Any) -> dict[int, str]:
    pairs = [(resolve_citations([item["turn"]], batch)[0], item["text"].strip()) for item in reply["turns"]]
    valid_texts = {turn.row_id: text for turn, text in pairs if _is_valid_compression(turn.text, text)}
    if 2 * len(valid_texts) < len(batch):
        raise ValueError("it omits or paraphrases turns, or drops a negation, number, name or date")
    return valid_texts


def _is_valid_compression(original: str, compressed_text: str) -> bool:
    """Return whether `compressed_text` is a word subsequence of `original` that retains every required phrase."""
    remaining_words = iter(split_words(original))
    if len(compressed_text) > len(original) or not all(
        word in remaining_words for word in split_words(compressed_text)
    ):
        return False
    normalized_text = compressed_text.lower().replace("’", "'")
    required_phrases = list_essential_words(original)
    required_counts = Counter(word for phrase in required_phrases for word in split_words(phrase))
    return required_counts <= Counter(split_words(compressed_text)) and all(
        phrase in normalized_text for phrase in required_phrases
    )
