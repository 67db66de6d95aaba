"""Random histories of adds, passes, corrections and undos, checked against a reference model of the journal."""

import tempfile
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from memcli import Journal
from memcli.records import DERIVED_KINDS

pytestmark = pytest.mark.filterwarnings("ignore:Removing the only copy")

TEXTS = st.sampled_from(
    ["I live in Tartu.", "I moved to Ghent last week.", "Dentist on July 4 at 3pm.", "yes", "The dentist is cancelled."]
)


class JournalHistory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.journal = Journal(Path(self.directory.name) / "journal.db")
        self.journal.services.store.fetch_rows("pragma synchronous = off")
        self.turns, self.undo_stack, self.turn_count = {}, [], 0

    def teardown(self):
        assert not [finding for finding in self.journal.doctor() if finding.problem]
        self.journal.close()
        self.directory.cleanup()

    def draw_turn_id(self, data):
        return data.draw(st.sampled_from(sorted(self.turns)))

    def update_model(self, turn_id, **values):
        if self.turns[turn_id] | values != self.turns[turn_id]:
            self.undo_stack.append(deepcopy(self.turns))
            self.turns[turn_id] |= values

    @rule(texts=st.lists(TEXTS, min_size=1, max_size=3), key=st.sampled_from("ab"), defer=st.booleans())
    def add_turns(self, texts, key, defer):
        self.undo_stack.append(deepcopy(self.turns))
        records = []
        for text in texts:
            self.turn_count += 1
            records.append({"conversation": key, "text": text, "time": f"2025-06-01T10:{self.turn_count:02}:00"})
            self.turns[f"t{self.turn_count}"] = {"text": text, "forgotten": False, "private": False}
        self.journal.add(records, defer=defer)

    @rule(rebuild=st.booleans(), undo=st.booleans())
    def run_passes(self, rebuild, undo):
        memories_before = self.list_derived_memories()
        operation = self.journal.consolidate(rebuild=rebuild).operation
        assert not self.journal.status().pending
        if undo and operation:
            self.journal.undo(operation)
            assert self.list_derived_memories() == memories_before

    @precondition(lambda self: self.turns)
    @rule(data=st.data(), text=TEXTS, private=st.booleans())
    def edit_turn(self, data, text, private):
        self.update_model(turn_id := self.draw_turn_id(data), text=text, private=private)
        self.journal.edit(turn_id, text=text, private=private)

    @precondition(lambda self: self.turns)
    @rule(data=st.data(), forgotten=st.booleans())
    def forget_or_restore_turn(self, data, forgotten):
        self.update_model(turn_id := self.draw_turn_id(data), forgotten=forgotten)
        (self.journal.forget if forgotten else self.journal.restore)(turn_id)

    @precondition(lambda self: self.turns)
    @rule(data=st.data())
    def erase_turn(self, data):
        self.journal.erase(turn_id := self.draw_turn_id(data))
        for state in (self.turns, *self.undo_stack):
            state.pop(turn_id, None)

    @precondition(lambda self: self.undo_stack)
    @rule()
    def undo_last_change(self):
        undoable = [
            operation for operation in self.journal.operations(100) if operation.undoable and not operation.undone
        ]
        self.journal.undo([operation for operation in undoable if operation.kind != "pass"][-1].id)
        self.turns = self.undo_stack.pop()

    def list_derived_memories(self):
        return [memory for kind in DERIVED_KINDS for memory in self.journal.export(kind=kind)]

    @invariant()
    def check_turns_match_model(self):
        keys = ("text", "forgotten", "private")
        assert {turn["id"]: {key: turn[key] for key in keys} for turn in self.journal.export(kind="turn")} == self.turns

    @invariant()
    def check_derived_memories_inherit_source_flags(self):
        for memory in self.list_derived_memories():
            sources = [self.turns[turn_id] for turn_id in memory["sources"]]
            assert memory["private"] == any(turn["private"] for turn in sources)
            assert memory["forgotten"] == all(turn["forgotten"] for turn in sources)


TestHistory = JournalHistory.TestCase
TestHistory.settings = settings(max_examples=8, stateful_step_count=16)
