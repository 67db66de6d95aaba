"""Random histories on three journals that merge, checked against a reference model of each journal.

The model is a set of events per journal. Each event records the events that its journal contained at its creation.
"""

import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from memcli import Filter, Journal, Reporter

JOURNAL_INDEXES = st.integers(0, 2)
TAGS = st.sampled_from(["health", "work"])


@dataclass(frozen=True, eq=False)
class Event:
    """`kind` is note, text, private, tag, untag, forgotten, erase or undo. An undo's `value` is the undone event."""

    sequence: int
    key: str
    kind: str
    value: object
    observed_events: frozenset = field(repr=False)


def compute_turn_state(events, key):
    """Return the (text, private, tags) that a journal with these events shows for a turn, or None if it is hidden."""
    undone = {event.value for event in events if event.kind == "undo"}
    active = sorted(
        (event for event in events if event.key == key and event not in undone), key=lambda event: event.sequence
    )

    def select_events(*kinds):
        return [event for event in active if event.kind in kinds]

    if (
        not select_events("note")
        or select_events("erase")
        or any(event.value for event in select_events("forgotten")[-1:])
    ):
        return None
    cleared_events = {
        observed_event
        for event in select_events("private")
        if not event.value
        for observed_event in event.observed_events
    }
    is_private = any(event.value["private"] for event in select_events("note") if event not in cleared_events) or any(
        event.value for event in select_events("private") if event not in cleared_events
    )
    tags = {
        tag_event.value
        for tag_event in select_events("tag")
        if not any(
            untag_event.value == tag_event.value and tag_event in untag_event.observed_events
            for untag_event in select_events("untag")
        )
    }
    texts = [event.value for event in select_events("text")] or [select_events("note")[0].value["text"]]
    return texts[-1], is_private, sorted(tags)


class SilentReporter(Reporter):
    def notice(self, message):
        """Discard `message`. The default reporter raises a warning, which fails the test."""


class MergingJournals(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.sequence, self.now = count(), datetime(2025, 6, 1, tzinfo=UTC)
        self.journals = [self.open_journal(self.make_path()) for _ in range(3)]
        self.events = [set() for _ in self.journals]
        self.undoable = [{} for _ in self.journals]

    def make_path(self):
        return Path(self.directory.name) / f"{next(self.sequence)}.db"

    def open_journal(self, path):
        journal = Journal(path, clock=lambda: self.now, reporter=SilentReporter())
        journal.services.store.fetch_rows("pragma synchronous = off")
        return journal

    def make_text(self, key):
        return f"Entry {key} mentions quill{next(self.sequence)}x."

    def record_event(self, index, key, kind, value):
        event = Event(next(self.sequence), key, kind, value, frozenset(self.events[index]))
        self.events[index].add(event)
        self.now += timedelta(seconds=1)
        if kind not in ("erase", "undo"):
            self.undoable[index][self.journals[index].operations(1)[0].id] = event

    def list_turns(self, journal):
        return {turn.text.split()[1]: turn for turn in journal.log(limit=None, all=True)}

    def draw_turn(self, data, index):
        """Return a turn that is neither erased nor undone in this journal's events, with its key."""
        events = {event for event in self.events[index] if event.kind != "forgotten"}
        live_turns = [
            item for item in self.list_turns(self.journals[index]).items() if compute_turn_state(events, item[0])
        ]
        return live_turns[data.draw(st.integers(0, len(live_turns) - 1))] if live_turns else (None, None)

    @initialize(private=st.booleans())
    def share_first_note(self, private):
        self.add_note(0, private)
        self.merge_export(0, 1)
        self.merge_export(1, 1)

    @rule(index=JOURNAL_INDEXES, private=st.booleans())
    def add_note(self, index, private):
        key = f"k{next(self.sequence)}"
        self.journals[index].note(text := self.make_text(key), private=private, defer=True)
        self.record_event(index, key, "note", {"text": text, "private": private})

    @rule(
        data=st.data(),
        index=JOURNAL_INDEXES,
        kinds=st.lists(
            st.sampled_from(["text", "private", "private", "tag", "tag", "forgotten"]), min_size=1, max_size=3
        ),
        tag=TAGS,
    )
    def correct_turn(self, data, index, kinds, tag):
        journal = self.journals[index]
        for kind in kinds:
            key, turn = self.draw_turn(data, index)
            if turn is None:
                return
            if kind == "text":
                journal.edit(turn.id, text=(value := self.make_text(key)))
            elif kind == "private":
                journal.edit(turn.id, private=(value := not turn.private))
            elif kind == "forgotten":
                (journal.forget if (value := not turn.forgotten) else journal.restore)(turn.id)
            else:
                kind, value = "untag" if tag in turn.tags else "tag", tag
                journal.edit(turn.id, **{f"{kind}s": [tag]})
            self.record_event(index, key, kind, value)

    @rule(data=st.data(), index=JOURNAL_INDEXES)
    def erase_turn(self, data, index):
        key, turn = self.draw_turn(data, index)
        if turn:
            self.journals[index].erase(turn.id)
            self.record_event(index, key, "erase", None)

    @precondition(lambda self: any(self.undoable))
    @rule(data=st.data())
    def undo_any_operation(self, data):
        choices = [
            (index, operation_id) for index, operations in enumerate(self.undoable) for operation_id in operations
        ]
        index, operation_id = data.draw(st.sampled_from(choices))
        event = self.undoable[index].pop(operation_id)
        self.journals[index].undo(operation_id)
        self.record_event(index, event.key, "undo", event)

    @rule(source=JOURNAL_INDEXES, offset=st.integers(1, 2))
    def merge_export(self, source, offset):
        target = (source + offset) % 3
        assert not self.journals[target].add(list(self.journals[source].export()), defer=True).errors
        self.events[target] |= self.events[source]

    @rule(source=JOURNAL_INDEXES, offset=st.integers(1, 2))
    def merge_and_undo(self, source, offset):
        journal = self.journals[(source + offset) % 3]
        if operation := journal.add(list(self.journals[source].export()), defer=True).operation:
            journal.undo(operation)

    @rule(index=JOURNAL_INDEXES, through_export=st.booleans())
    def replace_journal_with_copy(self, index, through_export):
        old_journal, path = self.journals[index], self.make_path()
        if not through_export:
            old_journal.backup(path)
        self.journals[index] = self.open_journal(path)
        if through_export:
            self.journals[index].add(list(old_journal.export()), defer=True)
            self.undoable[index] = {}
        old_journal.close()

    @invariant()
    def check_journals_match_model(self):
        for journal, events in zip(self.journals, self.events, strict=True):
            states = {key: compute_turn_state(events, key) for key in {event.key for event in events}}
            actual_states = {
                key: (turn.text, turn.private, sorted(turn.tags))
                for key, turn in self.list_turns(journal).items()
                if not turn.forgotten
            }
            assert actual_states == {key: state for key, state in states.items() if state}

    @rule(index=JOURNAL_INDEXES)
    def check_context_has_no_hidden_word(self, index):
        journal = self.journals[index]
        turns = self.list_turns(journal).values()
        words = [turn.text.split()[-1].rstrip(".") for turn in turns]
        filters = Filter(not_tags=["health"] if any("health" in turn.tags for turn in turns) else [])
        context = journal.context(f"Which entry mentions {' '.join(words)}?", filters=filters).text
        for turn, word in zip(turns, words, strict=True):
            assert word not in context or not (turn.private or turn.forgotten or "health" in turn.tags)

    def teardown(self):
        try:
            for source, offset in ((1, 2), (2, 1), (0, 1), (0, 2)):
                self.merge_export(source, offset)
            assert self.events[0] == self.events[1] == self.events[2]
            self.check_journals_match_model()
            self.check_context_has_no_hidden_word(0)
        finally:
            for journal in self.journals:
                journal.close()
            self.directory.cleanup()


TestMergingJournals = MergingJournals.TestCase
TestMergingJournals.settings = settings(max_examples=8, stateful_step_count=25)
