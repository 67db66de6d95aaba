"""Labelled dialogues and the metrics for evaluating a segmenter on them."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from memcli.errors import FormatError


@dataclass(frozen=True)
class Example:
    """A labelled dialogue. `boundaries` has the start index of every segment except the first."""

    speakers: tuple[str, ...]
    texts: tuple[str, ...]
    boundaries: frozenset[int]


def read_examples(path: Path) -> list[Example]:
    """Read `path` as JSON Lines of `{"turns": [{"speaker", "text"}, ...], "segments": [turn count, ...]}`."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise FormatError(f"Cannot read {path}: {error}. Specify a UTF-8 file of labelled dialogues.") from error
    examples = []
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                examples.append(_parse_example(line))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(
                f"Line {line_number} of {path} is not a labelled dialogue. Expected "
                '{"turns": [{"speaker", "text"}, ...], "segments": [4, 2, ...]}, '
                "with lengths summing to the turn count."
            ) from error
    return examples


def _parse_example(line: str) -> Example:
    row = json.loads(line)
    turns, lengths = row["turns"], row["segments"]
    if not turns or sum(lengths) != len(turns) or any(type(length) is not int or length < 1 for length in lengths):
        raise ValueError("segment lengths must be positive integers that sum to the turn count")
    speakers = tuple(str(turn.get("speaker") or "AB"[index % 2]) for index, turn in enumerate(turns))
    return Example(
        speakers, tuple(turn["text"].strip() or "..." for turn in turns), frozenset(accumulate(lengths[:-1]))
    )


def compute_window_errors(example: Example, prediction: Collection[int]) -> tuple[float, float]:
    """Return the Pk and WindowDiff of `prediction`, with a window of half the mean segment length."""
    turn_count = len(example.texts)
    window_size = max(2, round(turn_count / (len(example.boundaries) + 1) / 2))
    counts = [
        tuple(
            sum(start < boundary <= start + window_size for boundary in boundaries)
            for boundaries in (example.boundaries, prediction)
        )
        for start in range(max(1, turn_count - window_size + 1))
    ]
    return (
        fmean(bool(expected) != bool(actual) for expected, actual in counts),
        fmean(expected != actual for expected, actual in counts),
    )


def compute_score(examples: Sequence[Example], predictions: Sequence[Collection[int]]) -> float:
    """Return (2 F1 + (1 - Pk) + (1 - WindowDiff)) / 4, the metric of SuperDialSeg and SeCom. The maximum is 1."""
    pairs = list(zip(examples, predictions, strict=True))
    boundary_count = sum(len(example.boundaries) + len(prediction) for example, prediction in pairs)
    true_positives = sum(len(example.boundaries.intersection(prediction)) for example, prediction in pairs)
    f1 = 2 * true_positives / boundary_count if boundary_count else 1.0
    return (2 * f1 + 2 - fmean(sum(compute_window_errors(*pair)) for pair in pairs)) / 4
