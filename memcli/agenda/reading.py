"""The local method: find what each turn of a sitting says of plans."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from memcli.agenda import cues
from memcli.agenda.changes import action_of, read_change
from memcli.agenda.clauses import Clause, coming_dates, daytime
from memcli.agenda.judge import Judge, embedded
from memcli.agenda.mention import Mention
from memcli.agenda.moves import with_implied_move
from memcli.agenda.ruling_out import in_past_tense, just_gone_by, names_no_one_day
from memcli.agenda.sitting import Place, Sitting, name_in
from memcli.agenda.subjects import event_span, subject_of
from memcli.agenda.titles import title_of
from memcli.extraction.importance import compute_importance
from memcli.extraction.speakers import NON_HUMAN_SPEAKERS
from memcli.store.rows import TurnRow
from memcli.text.dates import DateMention
from memcli.text.dates.schedule import Schedule, make_schedule
from memcli.text.prose import normalize_for_matching

# Below a half, since the classifier's examples hold far more near misses than people's words do.
_LIKELY = 0.4
_POSSIBLE = 0.13
_LONG_ADVICE = 700  # characters
_CONTEXT = 200  # characters
_UPSETTING = ("cancel", "negated", "free", "trouble")


class Reader:
    """Reads one sitting. `is_mine` tells the user's turns from those of other people."""

    def __init__(
        self, turns: Sequence[TurnRow], is_mine: Callable[[TurnRow], bool], judge: Callable[[], Judge]
    ) -> None:
        self._sitting, self._turns, self._is_mine, self._judge = Sitting(turns), turns, is_mine, judge

    def mentions(self, index: int) -> list[Mention]:
        """What the turn at this index says of plans, in order."""
        turn = self._turns[index]
        if turn.speaker in NON_HUMAN_SPEAKERS:
            return []
        found = list(self._accepted(index))
        for number in range(len(self._sitting.clauses(index))):
            for mention in self._read(Place(index, number)):
                if self._is_mine(turn):
                    found.append(mention)
                elif mention.action != "plan":
                    found.append(replace(mention, bystander=True, firm=False))
        if self._is_mine(turn):
            found = with_implied_move(found, self._sitting.clauses(index), turn.time, self._judge)
        return [replace(mention, people=(*mention.people, turn.speaker)) for mention in found]

    def _read(self, place: Place, *, agreed: bool = False) -> Iterator[Mention]:
        """The mentions in a clause. With `agreed`, it is a proposal that has been accepted."""
        clause, said = self._sitting.at(place), self._turns[place.turn].time
        if agreed:
            clause = replace(clause, question=False, lead="", text=cues.without("proposing", clause.text))
        if not clause.dates and not clause.changes:
            return
        to_do = clause.shows("obliged") and re.search(r"\b(?:by|before) §", clause.plain)  # "Must cancel it by §"
        if not to_do and (action := action_of(clause)):
            yield from self._change(place, *read_change(clause, action, said), agreed)
        elif clause.dates and self._after_a_change(place):
            mention, found = read_change(clause, "move", said)
            mention = replace(mention, borrowed=not subject_of(mention.title).names_a_kind)
            yield from self._change(place, mention, found, agreed)
        elif to_do or clause.shows("possessive") or not _only_floated(clause):
            for date in coming_dates(clause, said):
                yield from self._plan(place, clause, date, agreed)

    def _after_a_change(self, place: Place) -> bool:
        """Whether a clause gives the new date after one like "they changed it" or "I was double booked"."""
        clause = self._sitting.at(place)
        if clause.question or clause.shows("hedged", "conditional", "negated", "another"):
            return False
        changed = any(each.shows("changed") and not each.dates for each in self._sitting.before(place, 2))
        return changed and len(clause.text.split()) <= 12

    def _change(self, place: Place, mention: Mention, found: DateMention | None, agreed: bool) -> Iterator[Mention]:
        clause, said = self._sitting.at(place), self._turns[place.turn].time
        if mention.action == "move" and not (mention.when or mention.shift or mention.restated):
            if clause.plain.startswith("instead of") and mention.title:
                yield replace(mention, action="cancel")
            return  # "Had to move the dentist": the clause with the new date will look back to this one.
        if (found and found.end <= said) or (clause.wordy and mention.action == "done" and not mention.title):
            return
        outright = mention.action != "move" or clause.has_shown("changed", "instead", "later", "earlier")
        faint = clause.wordy and not outright
        if (clause.pasted or faint) and not subject_of(mention.title).names_a_kind:
            return
        around = [each.text for each in (*self._sitting.before(place, 3), *self._sitting.after(place, 1))]
        context = " ".join([*around, mention.context]).replace("§", "").strip()[-_CONTEXT:]
        mention = replace(mention, context=context, in_passing=clause.wordy)
        if not mention.title and (earlier := self._sitting.antecedent(place)):
            mention = self._titled(mention, place, earlier)
        if not (found and found.dated and mention.when and mention.title):
            yield mention
            return
        whole = replace(clause, text=f"{mention.title} {clause.text}") if mention.borrowed else clause
        chance = 1.0 if agreed else self._judge().chance(whole, found, said)
        if chance or not clause.wordy or clause.has_shown("changed", "instead"):
            firm = chance >= _LIKELY and (not clause.wordy or event_span(mention.title) is not None)
            rated, when = self._importance(place, mention.title, whole), daytime(mention.when, mention.title)
            yield replace(mention, firm=firm, when=when, importance=rated)

    def _plan(self, place: Place, clause: Clause, found: DateMention, agreed: bool) -> Iterator[Mention]:
        said, title = self._turns[place.turn].time, title_of(clause.text)
        earlier = self._sitting.timed_by(place, title, found)
        if earlier and _gives_a_time(clause, found, said):
            before = self._sitting.at(earlier)
            # A clause with a verb of its own has its own tense, and takes only the name from the other.
            opening = name_in(before) if title else before.text.replace("§", "").rstrip(".!?。")
            whole = replace(clause, text=f"{opening} {clause.text}", lead=before.lead)
            moves = before.changes and action_of(before) in ("move", "cancel")
            mention = Mention(action="move") if moves else Mention(action="time", restated=not title)
            mention = self._titled(mention, place, earlier)
        elif not earlier and title and not self._is_obstacle(place, title):
            whole, mention = clause, Mention(action="plan", title=title, restated=self._restates(place, clause, found))
        else:
            return
        deadline = whole.shows("deadline") and not (found.ends or clause.shows("until"))
        when = self._dated(place, make_schedule(found, said, deadline=deadline), found, earlier is not None)
        if not found.dated and when.day and when.day > said.date():
            found = replace(found, day=when.day, dated=True, cycle="week")
        chance = 1.0 if agreed else self._judge().chance(whole, found, said)
        needed = _POSSIBLE if earlier and self._sitting.asked_when(place) else _LIKELY
        firm = when.day is not None and chance >= needed
        if firm or earlier or (mention.restated and chance >= _POSSIBLE):
            yield replace(
                mention, when=daytime(when, f"{mention.title} {whole.plain}"), firm=firm, deadline=deadline,
                importance=self._importance(place, mention.title, whole),
                context=whole.text.replace("§", "")[:_CONTEXT],
            )  # fmt: skip

    def _restates(self, place: Place, clause: Clause, found: DateMention) -> bool:
        """Whether a known plan of the same name would be moved by this clause, rather than joined by a second."""
        # After "everyone's busy" or "the van fell through", the same plan on another day is that plan moved.
        upset = any(each.shows(*_UPSETTING) for each in self._sitting.before(place, 2))
        definite = clause.shows("definite") or (found.dated and not clause.wordy and clause.shows("redating"))
        return (upset or definite or clause.has_shown("correcting")) and not clause.has_shown("another")

    def _is_obstacle(self, place: Place, title: str) -> bool:
        """Whether a dated clause is only why a plan changes: "strike on Friday, so I'm going on Thursday instead"."""
        clause = self._sitting.at(place)
        is_own_plan = subject_of(title).names_a_kind and not clause.shows("hindering")
        if not clause.tail or clause.shows("first person") or is_own_plan:
            return False
        return any(action_of(each) in ("move", "cancel") for each in self._sitting.after(place, 1))

    def _dated(self, place: Place, when: Schedule, found: DateMention, follows_up: bool) -> Schedule:
        """A time of day alone is on the day last named in its turn, or else today."""
        if found.dated:
            return when
        clauses, today = self._sitting.clauses(place.turn)[: place.clause + 1], self._turns[place.turn].time.date()
        if named := [each.day for clause in clauses for each in clause.dates if each.day]:
            return replace(when, day=named[-1]) if named[-1] >= today else when
        return when if follows_up or found.start.date() != today else replace(when, day=today, clock=found.clock)

    def _titled(self, mention: Mention, place: Place, earlier: Place) -> Mention:
        before, turn = self._sitting.at(earlier), self._turns[earlier.turn]
        if mention.action == "cancel" and before.dates and not mention.old:
            mention = replace(mention, old=make_schedule(before.dates[-1], turn.time))
        sources = (turn.row_id,) if earlier.turn != place.turn else ()
        return replace(mention, title=name_in(before), borrowed=True, sources=sources)

    def _accepted(self, index: int) -> Iterator[Mention]:
        """The plan that another speaker has just proposed, if this turn agrees to it."""
        turn, before = self._turns[index], self._turns[index - 1]
        is_reply = index > 0 and before.speaker != turn.speaker and not before.forgotten
        if not is_reply or not (self._is_mine(turn) or self._is_mine(before)):
            return
        reply, machine = normalize_for_matching(turn.text[:120]), before.speaker in NON_HUMAN_SPEAKERS
        if not cues.has("agreeing", reply) or cues.has("refusing", re.split(r"(?<=.{12})[.!。！]", reply)[0]):
            return
        if (machine and len(before.text) > _LONG_ADVICE) or not (clauses := self._sitting.clauses(index - 1)):
            return  # Which of an assistant's many suggestions would be meant?
        asked = clauses[-1].question
        if machine and not asked and not cues.has("committing", reply):
            return  # "Great, thanks" is politeness.
        offered = [number for number, clause in enumerate(clauses) if clause.dates and _proposes(clause, clauses[-1])]
        found = [mention for number in offered for mention in self._read(Place(index - 1, number), agreed=True)]
        if chosen := {each.day for clause in self._sitting.clauses(index) for each in clause.dates if each.day}:
            found = [mention for mention in found if mention.when and mention.when.day in chosen]
        # "Let's make some memories tomorrow!" arranges nothing.
        to_the_point = asked and not (machine and clauses[-1].wordy and not cues.has("committing", reply))
        if len(found) == 1 and (to_the_point or event_span(found[0].title) or (found[0].when and found[0].when.clock)):
            yield replace(found[0], sources=(before.row_id, *found[0].sources), people=(before.speaker,))

    def _importance(self, place: Place, title: str, whole: Clause) -> float:
        """Mostly what the plan is, and partly what is said of it up to the next plan."""
        spoken = [whole.text] if "§" in whole.lead else [whole.lead, whole.text]
        for clause in self._sitting.after(place, 3):
            if clause.dates:
                break
            spoken.append(clause.text)
        vector = self._judge().vector(embedded(whole))
        return round(0.55 * compute_importance(title, vector) + 0.45 * compute_importance(" ".join(spoken), vector), 2)


def _only_floated(clause: Clause) -> bool:
    """Whether the date is that of a change that was not made, or of a proposal that awaits its answer."""
    bare = not clause.lead and not clause.shows("asking", "first person")  # "Karaoke on Friday?"
    proposed = clause.question and (bare or clause.shows("proposing")) and not clause.shows("obliged")
    return proposed or clause.shows("cancel", "move")


def _proposes(clause: Clause, closing: Clause) -> bool:
    asked = clause.question and not clause.shows("asking")
    return asked or clause.has_shown("proposing") or (closing.question and closing.shows("proposing"))


def _gives_a_time(clause: Clause, found: DateMention, said: datetime) -> bool:
    if clause.question or clause.shows("hedged", "negated", "free", "conditional", "musing", "habit", "aside"):
        return False
    if names_no_one_day(clause, found) or (clause.wordy and not clause.shows("arranged") and just_gone_by(found, said)):
        return False
    return (clause.shows("timing") or not in_past_tense(clause.plain)) and not (found.repeat and clause.wordy)
