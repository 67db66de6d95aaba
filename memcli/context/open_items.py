"""Selection of the open item that a new chat asks about (after CareCall): an illness, a concern or a past event."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memcli.extraction.importance import compute_importance
from memcli.models.quoting import compute_support
from memcli.records import Plan
from memcli.store.rows import TurnRow
from memcli.text import speaker_patterns
from memcli.text.tokens import truncate_text
from memcli.text.words import extract_terms, has_cjk

LOOKBACK_PERIOD = timedelta(days=14)
# Items that are more recent than `_MIN_AGE`, and plans below `_MIN_IMPORTANCE`, get no follow-up question.
_MIN_AGE = timedelta(hours=1)
_MIN_IMPORTANCE = 0.4
_EPISODE_DURATION = timedelta(days=7)


@dataclass(frozen=True)
class OpenItem:
    """A follow-up `question`, ready to display, that cites the memory `memory_id`."""

    memory_id: str
    question: str
    priority: float


def select_open_item(
    turns: Sequence[TurnRow], plans: Sequence[Plan], asked_ids: Collection[str], now: datetime
) -> OpenItem | None:
    """Return the highest-priority open item that is not in `asked_ids`, or None.

    `turns` are the user's recent turns in chronological order.
    """
    items = [*_find_open_concerns(turns, asked_ids, now), *_find_past_plans(plans, turns, asked_ids, now)]
    return max(items, key=lambda item: item.priority, default=None)


def _find_open_concerns(turns: Sequence[TurnRow], asked_ids: Collection[str], now: datetime) -> Iterator[OpenItem]:
    """Yield an item for each health state or problem in `turns` that is unresolved and has not been asked about."""
    open_concerns: dict[str, tuple[TurnRow, str, str]] = {}
    asked_times: dict[str, datetime] = {}
    for turn in turns:
        for sentence in speaker_patterns.iterate_candidate_sentences(turn.text):
            states = {state.name: state.question for state in speaker_patterns.detect_sentence_states(sentence)}
            if speaker_patterns.mentions_concern(sentence):
                states["trouble"] = "Is there any news?"
            if "good sleep" in states:
                open_concerns.pop("poor sleep", None)
            if speaker_patterns.mentions_recovery(sentence):
                open_concerns = {
                    name: concern
                    for name, concern in open_concerns.items()
                    if not _is_concern_resolved(sentence, name, concern[1])
                }
                continue
            for name, question in states.items():
                if question:
                    open_concerns[name] = turn, sentence, question
                if turn.id in asked_ids:
                    asked_times[name] = turn.time
    for name, (turn, sentence, question) in open_concerns.items():
        age = now - turn.time
        if age >= _MIN_AGE and not (name in asked_times and turn.time - asked_times[name] < _EPISODE_DURATION):
            priority = max(compute_importance(sentence), 0.6) * (1 - age / LOOKBACK_PERIOD / 2)
            yield OpenItem(
                turn.id, _format_concern_question(turn, truncate_text(sentence, 40), question, now), priority
            )


def _is_concern_resolved(recovery_sentence: str, state_name: str, concern_sentence: str) -> bool:
    """Return whether `recovery_sentence` resolves the concern `state_name`, which `concern_sentence` reported.

    It does if the two share a term, or if it has no specific terms and the concern is a health state.
    """
    specific_terms = set(extract_terms(recovery_sentence)) - set(
        extract_terms("feeling feels better much today lot fine recovered thanks okay ok yes")
    )
    if has_cjk(recovery_sentence) and len(recovery_sentence) < 10:
        specific_terms = set()
    return bool(specific_terms & set(extract_terms(concern_sentence))) or (
        not specific_terms and state_name != "trouble"
    )


def _format_concern_question(turn: TurnRow, sentence: str, question: str, now: datetime) -> str:
    if re.search("[가-힣]", sentence):
        return f"지난번에 “{sentence}”라고 하셨죠 [{turn.id}]. 지금은 좀 어떠세요?"
    if has_cjk(sentence):
        return f"你之前说过：“{sentence}” [{turn.id}] 现在怎么样了？"
    day = _format_relative_day(turn.time, now)
    return f"{day[0].upper()}{day[1:]} you said, “{sentence}” [{turn.id}] {question}"


def _find_past_plans(
    plans: Sequence[Plan], turns: Sequence[TurnRow], asked_ids: Collection[str], now: datetime
) -> Iterator[OpenItem]:
    """Yield an item for each important plan that ended within `LOOKBACK_PERIOD` and that no later turn mentions."""
    for plan in plans:
        if plan.status != "planned" or plan.repeat or plan.id in asked_ids or plan.importance < _MIN_IMPORTANCE:
            continue
        start, planned_end = (_parse_timestamp(text, now) for text in (plan.start, plan.end or plan.start))
        end = planned_end + (_MIN_AGE if "T" in (plan.end or plan.start) else timedelta(days=1))
        is_mentioned = any(
            compute_support(plan.text, [turn.text[:2000]]) >= 0.5 for turn in turns if turn.time > start + _MIN_AGE
        )
        if timedelta() <= now - end <= LOOKBACK_PERIOD and not is_mentioned:
            priority = plan.importance * (1 - (now - end) / LOOKBACK_PERIOD / 2)
            yield OpenItem(plan.id, _format_plan_question(plan, _format_relative_day(start, now)), priority)


def _format_plan_question(plan: Plan, day: str) -> str:
    quoted_plan = f"“{truncate_text(plan.text, 30)}” [{plan.id}]"
    if re.search("[가-힣]", plan.text):
        return f"{quoted_plan} 어떻게 됐어요?"
    if has_cjk(plan.text):
        return f"{quoted_plan} 怎么样了？"
    return (
        f"{quoted_plan} was due {day}. Did you get it done?"
        if plan.deadline
        else f"{quoted_plan} was {day}. How did it go?"
    )


def _parse_timestamp(iso_timestamp: str, now: datetime) -> datetime:
    """Parse `iso_timestamp`. A naive timestamp gets the time zone of `now`."""
    timestamp = datetime.fromisoformat(iso_timestamp)
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=now.tzinfo)


def _format_relative_day(timestamp: datetime, now: datetime) -> str:
    days_ago = (now.date() - timestamp.date()).days
    if days_ago < 2:
        return "yesterday" if days_ago == 1 else "earlier today"
    return f"on {timestamp:%A}" if days_ago < 7 else f"on {timestamp.day} {timestamp:%B}"
