"""The `mentions` pass: what each turn of a sitting said of plans."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from memcli.agenda.events import parse_event_mention
from memcli.agenda.judge import Judge
from memcli.agenda.mention import Mention
from memcli.agenda.reading import Reader
from memcli.extraction.speakers import NON_HUMAN_SPEAKERS, get_user_names
from memcli.passes.base import NewMemory, PassContext, PassOutput
from memcli.store import turns
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED


def process_units(units: Sequence[str], bench: PassContext) -> PassOutput:
    names = get_user_names(bench.store)
    judge = cache(lambda: Judge(bench.load_encoder()))

    def is_mine(turn: TurnRow) -> bool:
        is_user = turn.speaker == "user" or turn.speaker.casefold() in names
        return turn.speaker not in NON_HUMAN_SPEAKERS and (is_user or not names)

    return PassOutput({unit: _of_sitting(int(unit), bench, is_mine, judge, known=bool(names)) for unit in units})


def _of_sitting(
    sitting: int, bench: PassContext, is_mine: Callable[[TurnRow], bool], judge: Callable[[], Judge], *, known: bool
) -> list[NewMemory]:
    said = [turn for turn in turns.list_session_turns(bench.store, UNRESTRICTED, sitting) if not turn.reference]
    events = {turn.row_id: [event] for turn in said if (event := parse_event_mention(turn, judge))}
    found = _restore_model_mentions(str(sitting), said, bench, is_mine)
    if bench.model:
        from memcli.agenda.llm import ask_model

        shown = [turn for turn in said if not turn.forgotten and turn.row_id not in events]
        found |= ask_model(bench.model, shown, is_mine, judge)
    model_turns = found.keys() - events.keys()
    found |= events
    reader = Reader(said, is_mine, judge)
    return [
        replace(mention.draft(turn, slot, known=known), by_model=turn.row_id in model_turns)
        for index, turn in enumerate(said)
        for slot, mention in enumerate(found[turn.row_id] if turn.row_id in found else reader.mentions(index))
    ]


def _restore_model_mentions(
    unit: str, session_turns: list[TurnRow], bench: PassContext, is_mine: Callable[[TurnRow], bool]
) -> dict[int, list[Mention]]:
    """Return a model's stored mentions by turn number, except those that also cite a forgotten turn."""
    turns_by_number = {turn.row_id: turn for turn in session_turns}
    restored: dict[int, list[Mention]] = {}
    for row in sorted(bench.list_model_outputs(unit, "mention"), key=lambda row: row.data["slot"]):
        sources = [turns_by_number[number] for number in row.sources if number in turns_by_number]
        if len(sources) == len(row.sources) and not any(turn.forgotten for turn in sources[1:]):
            mention = replace(Mention.of(row), sources=row.sources[1:], bystander=not any(map(is_mine, sources)))
            restored.setdefault(row.sources[0], []).append(mention)
    return restored
