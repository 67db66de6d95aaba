"""Prompt optimization, as in SeCom: the language model revises its segmentation guidelines from its worst errors."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memcli.errors import UsageError
from memcli.models.llm import MAX_DATA_TOKENS, STRING_SCHEMA, LanguageModel, build_array_schema, build_object_schema
from memcli.progress import Reporter
from memcli.records import Lesson
from memcli.segmentation.evaluation import Example, compute_score
from memcli.segmentation.llm import PromptTurn, request_labels
from memcli.text.tokens import truncate_text

MAX_EXAMPLES = 40
MAX_ERROR_EXAMPLES = 3
MAX_GUIDELINES = 8

_INSTRUCTIONS = f"""A segmenter divides conversations into topics. You are shown its guidelines and the dialogues \
that it got most wrong, with the turns at which topics truly start and those that it chose.
Work out what it misunderstands, and write up to {MAX_GUIDELINES} short guidelines to replace the present ones. \
Keep any that still help. They must hold for other dialogues, so name no person, subject or turn from these."""
_SCHEMA = build_object_schema(guidelines=build_array_schema(STRING_SCHEMA, MAX_GUIDELINES))


def optimize_guidelines(
    model: LanguageModel, examples: Sequence[Example], guidelines: str, now: datetime, reporter: Reporter
) -> Lesson:
    """Revise `guidelines` on half of `examples`, and compare the old and new guidelines on the other half."""
    if len(examples) < 2:
        raise UsageError(
            "--learn requires at least 2 labelled dialogues, one for training and one for validation. Add more."
        )
    # Each training/validation pair costs three calls, and the revision costs one.
    pair_count = MAX_EXAMPLES // 2 if model.max_calls is None else min(MAX_EXAMPLES // 2, (model.max_calls - 1) // 3)
    if pair_count < 1:
        raise UsageError(f"--learn requires at least 4 model calls, but --max-calls is {model.max_calls}. Increase it.")
    training_set, validation_set = examples[: 2 * pair_count : 2], examples[1 : 2 * pair_count : 2]

    def predict_boundaries(dialogues: Sequence[Example], rules: str) -> list[set[int]]:
        predictions = []
        for example in dialogues:
            prompt_turns = [
                PromptTurn(speaker, text, now) for speaker, text in zip(example.speakers, example.texts, strict=True)
            ]
            predictions.append(set(request_labels(model, prompt_turns, rules)) - {0})
            advance(1)
        return predictions

    with reporter.progress("learn", len(training_set) + 2 * len(validation_set)) as advance:
        baseline_score = compute_score(validation_set, predict_boundaries(validation_set, guidelines))
        revised_guidelines = _revise_guidelines(
            model, training_set, predict_boundaries(training_set, guidelines), guidelines
        )
        revised_score = (
            compute_score(validation_set, predict_boundaries(validation_set, revised_guidelines))
            if revised_guidelines or model.dry_run
            else None
        )
    dialogue_count = len(training_set) + len(validation_set)
    if model.dry_run:
        return Lesson(dialogues=dialogue_count, before=None, after=None, guidelines="", kept=False, usage=model.usage)
    revised_score = None if model.usage.skipped else revised_score  # The score is invalid if any dialogue was skipped.
    is_improved = revised_score is not None and revised_score > baseline_score
    return Lesson(
        dialogues=dialogue_count,
        before=baseline_score,
        after=revised_score,
        guidelines=revised_guidelines,
        kept=is_improved,
        usage=model.usage,
    )


def _revise_guidelines(
    model: LanguageModel, examples: Sequence[Example], predictions: Sequence[set[int]], guidelines: str
) -> str:
    errors = [pair for pair in zip(examples, predictions, strict=True) if pair[0].boundaries != pair[1]]
    worst_errors = sorted(errors, key=lambda pair: compute_score([pair[0]], [pair[1]]))[:MAX_ERROR_EXAMPLES]
    if not worst_errors:
        return ""
    token_budget = (MAX_DATA_TOKENS - 600) // len(worst_errors)
    parts = [
        f"Present guidelines:\n{guidelines or 'None.'}",
        *(truncate_text(_format_error_example(*pair, token_budget), token_budget) for pair in worst_errors),
    ]
    return model.ask_json(_INSTRUCTIONS, "\n\n".join(parts), _SCHEMA, _parse_reply) or ""


def _format_error_example(example: Example, prediction: set[int], token_budget: int) -> str:
    expected, predicted_starts = (
        [start + 1 for start in sorted({0, *starts})] for starts in (example.boundaries, prediction)
    )
    tokens_per_turn = max(12, token_budget // len(example.texts) - 4)
    lines = (
        f"[{position}] {json.dumps(truncate_text(text, tokens_per_turn), ensure_ascii=False)}"
        for position, text in enumerate(example.texts, 1)
    )
    return "\n".join([f"Topics truly start at {expected}. The segmenter chose {predicted_starts}.", *lines])


def _parse_reply(reply: Any) -> str:
    rules = [" ".join(rule.split()) for rule in reply["guidelines"]]
    valid_rules = list(dict.fromkeys(rule for rule in rules if 10 <= len(rule) <= 240 and rule.isprintable()))
    if not valid_rules:
        raise ValueError("it contains no printable guideline of 10 to 240 characters")
    return "\n".join(f"- {rule}" for rule in valid_rules[:MAX_GUIDELINES])
