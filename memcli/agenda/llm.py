"""The language-model method. The model points at words; the date reader still does the arithmetic."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from memcli.agenda.clauses import daytime
from memcli.agenda.judge import Judge
from memcli.agenda.mention import Mention
from memcli.extraction.importance import compute_importance
from memcli.extraction.speakers import NON_HUMAN_SPEAKERS
from memcli.models.llm import INTEGER_SCHEMA, STRING_SCHEMA, LanguageModel, build_array_schema, build_object_schema
from memcli.models.quoting import batch_memories, compute_support, format_quotes, resolve_citations
from memcli.passes.citations import find_quoted_inputs
from memcli.store.rows import TurnRow
from memcli.text.dates import find_dates
from memcli.text.dates.schedule import Schedule, make_schedule

_INSTRUCTIONS = (
    "List what the people in these turns say of their own calendars: each plan or deadline that they commit to, "
    "and each one that they move, cancel or finish. Leave out past events, vague wishes, other people's plans, "
    "dates in code or quoted text, and suggestions that nobody accepted. An empty list is a good answer. For each "
    "give: `action`; `turns`, the numbers of the turns that say it; `title`, a few words of those turns that name "
    'the plan, or "" if they only point at it; `when`, the words that give its new day and time, copied exactly, '
    'or ""; `was`, the words that give the day that it had before a change, copied exactly, or ""; and whether it '
    "is a `deadline`. "
)
_ITEM = build_object_schema(
    action={**STRING_SCHEMA, "enum": ["plan", "move", "cancel", "done"]},
    turns=build_array_schema(INTEGER_SCHEMA, 4),
    title=STRING_SCHEMA,
    when=STRING_SCHEMA,
    was=STRING_SCHEMA,
    deadline={"type": "boolean"},
)
# To end a plan, a turn must at least hint at it. A weak model picks an action at random.
_SIGNS = {
    "cancel": r"cancel|\b(?:off|not|no|never)\b|n.t\b|scrap|drop|skip|postpon|fell through|取消|不|没|취소|안 |못 ",
    "done": r"\b(?:\w+ed|done|did|had|was|went|sent|paid|got|took|made|saw|met|bought|over|back)\b|[了完]|[았었했]",
}


def ask_model(
    model: LanguageModel, turns: Sequence[TurnRow], is_mine: Callable[[TurnRow], bool], judge: Callable[[], Judge]
) -> dict[int, list[Mention]]:
    """The mentions of each turn in which the model found any. It may have overlooked the rest: read those locally."""
    found: dict[int, list[Mention]] = {}
    for batch in batch_memories(turns):
        if any(map(is_mine, batch)):
            validate = partial(_validated, turns=batch, is_mine=is_mine, judge=judge)
            found |= (
                model.ask_json(
                    _INSTRUCTIONS,
                    format_quotes(batch),
                    build_object_schema(plans=build_array_schema(_ITEM, 12)),
                    validate,
                )
                or {}
            )
    return found


def _validated(
    reply: Any, turns: Sequence[TurnRow], is_mine: Callable[[TurnRow], bool], judge: Callable[[], Judge]
) -> dict[int, list[Mention]]:
    found: dict[int, list[Mention]] = {}
    for item in reply["plans"]:
        sources, title = resolve_citations(item["turns"], turns), " ".join(item["title"].split())[:80]
        people = [turn for turn in sources if turn.speaker not in NON_HUMAN_SPEAKERS]
        if not people:
            raise ValueError("a plan rests on the assistant's words alone")
        if title and compute_support(title, [turn.text for turn in sources]) < 0.6:
            raise ValueError("a plan's title is not in the turns that it cites")
        when, old = (_read(item[name], sources, item["deadline"]) for name in ("when", "was"))
        if item["action"] in ("plan", "move") and not (when and (title or item["action"] == "move")):
            raise ValueError("a plan has no title or no date")
        if (signs := _SIGNS.get(item["action"])) and not any(re.search(signs, turn.text.lower()) for turn in people):
            raise ValueError("it ends a plan that the turns do not")
        turn, mine = people[-1], any(map(is_mine, people))
        if when and when.day and when.end <= turn.time and not when.repeat:
            continue
        quoted_turns = find_quoted_inputs(title, sources, turns)
        mention = Mention(
            action=item["action"],
            title=title[:1].upper() + title[1:],
            when=when and daytime(when, title),
            old=old,
            firm=bool(mine and title and when and when.day and item["action"] in ("plan", "move")),
            restated=item["action"] == "done",
            impersonal=True,
            deadline=item["deadline"],
            people=tuple(each.speaker for each in people),
            bystander=not mine,
            importance=round(compute_importance(title, judge().vector(title)), 2) if when else 0.0,
            sources=tuple(each.row_id for each in (*sources, *quoted_turns) if each is not turn),
        )
        found.setdefault(turn.row_id, []).append(mention)
    return found


def _read(words: str, sources: Sequence[TurnRow], deadline: bool) -> Schedule | None:
    if not words.strip():
        return None
    if compute_support(words, [turn.text for turn in sources]) < 1:
        raise ValueError("a plan's date is not in the turns that it cites")
    said = max(sources, key=lambda turn: compute_support(words, [turn.text])).time
    dates = find_dates(f"at {words}" if words[0].isdigit() else words, said, prefer="future", loose=True)
    return make_schedule(dates[0], said, deadline=deadline) if dates else None
