"""A sitting's clauses, and how they point back at one another."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcli.agenda.clauses import Clause, clauses_of
from memcli.agenda.subjects import event_span, subject_of
from memcli.agenda.titles import object_of, title_of
from memcli.extraction.speakers import NON_HUMAN_SPEAKERS
from memcli.store.rows import TurnRow
from memcli.text.dates import DateMention

_TURNS_BACK = 4
_CLAUSES_BACK = 4


@dataclass(frozen=True)
class Place:
    """A clause, by its turn's index in the sitting and its own in the turn."""

    turn: int
    clause: int


class Sitting:
    """Turns are cut into clauses when first needed, which most of an assistant's never are."""

    def __init__(self, turns: Sequence[TurnRow]) -> None:
        self.turns = turns
        self._clauses: dict[int, list[Clause]] = {}

    def clauses(self, index: int) -> list[Clause]:
        if index not in self._clauses:
            self._clauses[index] = clauses_of(self.turns[index].text, self.turns[index].time)
        return self._clauses[index]

    def at(self, place: Place) -> Clause:
        return self.clauses(place.turn)[place.clause]

    def before(self, place: Place, count: int) -> list[Clause]:
        return self.clauses(place.turn)[max(0, place.clause - count) : place.clause]

    def after(self, place: Place, count: int) -> list[Clause]:
        return self.clauses(place.turn)[place.clause + 1 : place.clause + 1 + count]

    def asked_when(self, place: Place) -> bool:
        """Whether the turn before asked for a date."""
        closing = self.clauses(place.turn - 1)[-3:] if place.turn else []
        return any(clause.question and clause.shows("asking when") for clause in closing)

    def antecedent(self, place: Place) -> Place | None:
        """The clause that "it" most likely points at: the nearest that names an event, or a thing to be done."""
        earlier = self._earlier(place)
        for each in earlier:
            clause, own_turn = self.at(each), each.turn == place.turn
            if self.turns[each.turn].speaker not in NON_HUMAN_SPEAKERS and (name := name_in(clause)):
                if event_span(name) or clause.shows("obliged", "deadline", "move", "cancel"):
                    return each
                if clause.dates and not own_turn:
                    return each
        if not self.asked_when(place):
            return None
        named = [each for each in earlier if each.turn != place.turn and title_of(self.at(each).text)]
        return min(named, key=lambda each: self.turns[each.turn].speaker in NON_HUMAN_SPEAKERS, default=None)

    def _earlier(self, place: Place) -> list[Place]:
        """The last clauses of this turn and of the few before, nearest first."""
        found = [Place(place.turn, number) for number in reversed(range(place.clause))][:_CLAUSES_BACK]
        for index in reversed(range(max(0, place.turn - _TURNS_BACK), place.turn)):
            turn = self.turns[index]
            if turn.forgotten or (turn.private and not self.turns[place.turn].private):
                break
            if turn.speaker not in NON_HUMAN_SPEAKERS or index == place.turn - 1:
                found += [Place(index, number) for number in reversed(range(len(self.clauses(index))))][:_CLAUSES_BACK]
        return found

    def timed_by(self, place: Place, title: str, found: DateMention) -> Place | None:
        """If a dated clause only gives the time of what was spoken of before, the clause that spoke of it."""
        clause, subject = self.at(place), subject_of(title)
        if (subject.names_a_kind and not clause.shows("opening")) or not (earlier := self.antecedent(place)):
            return None
        if clause.pasted:
            return None
        if earlier.turn != place.turn and self.asked_when(place):
            return earlier
        if earlier.turn != place.turn and clause.wordy:
            return None
        timed_already = any(each.day if found.dated else each.clock for each in self.at(earlier).dates)
        slight = (not subject.specific or clause.shows("timing", "opening")) and len(clause.text.split()) <= 8
        return earlier if not title or (slight and not timed_already) else None


def name_in(clause: Clause) -> str:
    """The name of the plan that a clause speaks of, whether it makes or changes it."""
    action = next((name for name in ("cancel", "move") if clause.shows(name)), None)
    return object_of(clause.text, action) if action else title_of(clause.text)
