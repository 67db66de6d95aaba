"""Load, select and format the lines of summaries and topics."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from memcli.segmentation.highlights import SALIENCE_THRESHOLD, clean_sentence
from memcli.segmentation.lexicon import look_up_word
from memcli.store import turns
from memcli.store.connection import Store
from memcli.store.rows import MemoryRow, TurnRow
from memcli.store.topics import SegmentMetadata
from memcli.store.visibility import UNRESTRICTED
from memcli.text.diary_lines import DiaryLine, format_diary_lines, parse_diary_lines
from memcli.text.words import extract_terms, has_cjk, split_words, stem_word

# Replaces the speaker name in a line from a document.
DOCUMENT_LABEL = "Read"
# A line with at least this weighted term overlap with a selected line is a duplicate.
_DUPLICATE_OVERLAP = 0.6
_SPEAKER_PREFIX = r"^([^:\s][^:]{0,29}): "
_MIN_SALIENCE_BY_COUNT = (0.0, 1.6, 1.8, SALIENCE_THRESHOLD, 2.2)


@dataclass(frozen=True, slots=True)
class Line:
    """One statement, the ids of the turns that it cites, and its salience."""

    day: date
    text: str
    turn_ids: tuple[int, ...]
    salience: float
    conversation_id: int = 0


def load_highlight_lines(store: Store, segments: Iterable[SegmentMetadata]) -> list[Line]:
    """Return the highlights of `segments` in order, excluding turns hidden since segmentation.

    Salience is discounted by rank within a segment, so that one topic does not dominate a summary.
    """
    highlights = [
        (segment.private, *highlight)
        for segment in segments
        for highlight in sorted(
            (turn_id, start, end, round(salience * 0.9**rank, 1))
            for rank, (turn_id, start, end, salience) in enumerate(segment.data.get("highlights", ()))
        )
    ]
    turns_by_id = turns.get_turns_by_id(store, UNRESTRICTED, {highlight[1] for highlight in highlights})
    return [
        Line(
            turn.time.date(),
            add_speaker_prefix(turn, clean_sentence(turn.text[start:end])),
            (turn_id,),
            salience,
            turn.conversation_id,
        )
        for private, turn_id, start, end, salience in highlights
        if (turn := turns_by_id.get(turn_id)) and not turn.forgotten and (private or not turn.private)
    ]


def add_speaker_prefix(turn: TurnRow, text: str) -> str:
    """Prefix `text` with the speaker of `turn`, unless the speaker is the user."""
    if turn.reference:
        return f"{DOCUMENT_LABEL}: {text}"
    return text if turn.speaker == "user" else f"{' '.join(turn.speaker.split())}: {text}"


def parse_speaker(text: str) -> str:
    """Return the name that `add_speaker_prefix` added to `text`, or an empty string."""
    return match[1] if (match := re.match(_SPEAKER_PREFIX, text)) else ""


def parse_summary_lines(summary: MemoryRow) -> list[Line]:
    """Return the lines of the stored `summary`."""
    return [
        Line(day or summary.time.date(), text, turn_ids, salience)
        for (day, text, turn_ids), salience in zip(
            parse_diary_lines(summary.text), summary.data["worths"], strict=False
        )
    ]


def format_lines(lines: Sequence[Line], *, dated: bool) -> str:
    return format_diary_lines(DiaryLine(line.day if dated else None, line.text, line.turn_ids) for line in lines)


def select_lines(lines: Sequence[Line], max_lines: int) -> list[Line]:
    """Select up to `max_lines` salient, non-duplicate lines across days and conversations, in chronological order.

    The salience threshold increases with the number of lines already selected from a conversation or period.
    """
    candidates = dict(sorted(enumerate(lines), key=lambda pair: -pair[1].salience)[: 8 * max_lines])
    max_overlap = dict.fromkeys(candidates, 0.0)
    selected_indices: list[int] = []
    selection_counts: Counter[tuple[date, int]] = Counter()
    while candidates and len(selected_indices) < max_lines:
        best_index = max(
            candidates,
            key=lambda i: (
                candidates[i].salience
                * (1 - max_overlap[i])
                * 0.85 ** selection_counts[candidates[i].day, candidates[i].conversation_id]
            ),
        )
        line = candidates.pop(best_index)
        selected_count = (
            selection_counts[line.day, line.conversation_id] if line.conversation_id else len(selected_indices)
        )
        if line.salience < _MIN_SALIENCE_BY_COUNT[min(selected_count, len(_MIN_SALIENCE_BY_COUNT) - 1)]:
            continue
        selected_indices.append(best_index)
        selection_counts[line.day, line.conversation_id] += 1
        for index, candidate in list(candidates.items()):
            max_overlap[index] = max(max_overlap[index], _compute_overlap(line.text, candidate.text))
            if max_overlap[index] >= _DUPLICATE_OVERLAP:
                del candidates[index]
    return [lines[index] for index in sorted(selected_indices, key=lambda index: (lines[index].day, index))]


def has_shared_term(first: str, second: str) -> bool:
    """Return whether `first` and `second` share a content word."""
    return not _compute_term_weights(first).keys().isdisjoint(_compute_term_weights(second))


def _compute_overlap(selected_text: str, candidate: str) -> float:
    """Return the fraction of the term weight of `candidate` that also occurs in `selected_text`."""
    selected_weights, candidate_weights = _compute_term_weights(selected_text), _compute_term_weights(candidate)
    total = sum(candidate_weights.values())
    return (
        sum(weight for key, weight in candidate_weights.items() if key in selected_weights) / total
        if total
        else float(selected_text == candidate)
    )


@lru_cache(maxsize=4096)
def _compute_term_weights(text: str) -> dict[str, float]:
    text = re.sub(_SPEAKER_PREFIX, "", text)
    if has_cjk(text):
        return {term: 1.0 for term in extract_terms(text) if len(term) > 1}
    return {
        stem_word(word): weight
        for word in split_words(text)
        if (weight := 0.7 if word.isdigit() else look_up_word(word)[1]) > 0.1
    }
