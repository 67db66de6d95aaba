"""The pass framework: declarations, backfill, invalidation, and the scope of a note's follow-up work."""

import itertools
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from memcli import Journal, ModelError, StoreError, pass_registry
from memcli.arguments import get_row
from memcli.corrections import erasing
from memcli.passes import runner
from memcli.passes.base import MemoryKind, NewMemory, Pass, PassOutput, UnitType
from memcli.store import memories, turns, work_queue
from memcli.store.visibility import UNRESTRICTED
from tests.conversations import DOG, TAX, export_records, make_chat_records


@pytest.fixture
def declare_pass(monkeypatch):
    """Register a session pass that copies each turn's text, and return the list of the sessions that it processes."""
    builtin_passes = pass_registry.PASSES

    def register_pass(version=1, during_batch=lambda: None):
        processed_units = []

        def process_units(units, pass_context):
            processed_units.extend(map(int, units))
            sessions = {unit: turns.list_session_turns(pass_context.store, UNRESTRICTED, int(unit)) for unit in units}
            during_batch()
            return PassOutput(
                {
                    unit: [
                        NewMemory(kind="copy", text=f"v{version} {turn.text}", sources=[turn.row_id]) for turn in rows
                    ]
                    for unit, rows in sessions.items()
                }
            )

        monkeypatch.setitem(sys.modules, "copy_pass", SimpleNamespace(process_units=process_units))
        declaration = Pass(
            name="copy",
            version=version,
            module="copy_pass",
            unit_type=UnitType.SESSION,
            memory_kinds=(MemoryKind("copy", "z"),),
        )
        monkeypatch.setattr(pass_registry, "PASSES", (*builtin_passes, declaration))
        return processed_units

    return register_pass


def list_copies(journal):
    return [
        row.text
        for row in memories.select_memories(
            journal.services.store, UNRESTRICTED, "where kind = 'copy' order by at, serial"
        )
    ]


def test_declarations_have_unique_prefixes_and_earlier_dependencies():
    prefixes = [kind.id_prefix for declaration in pass_registry.PASSES for kind in declaration.memory_kinds]
    assert len({"t", "o", *prefixes}) == len(prefixes) + 2
    for index, declaration in enumerate(pass_registry.PASSES):
        assert set(declaration.dependencies) <= {earlier_pass.name for earlier_pass in pass_registry.PASSES[:index]}


def test_new_pass_is_backfilled_by_consolidate_and_not_by_a_note(journal, declare_pass):
    journal.note("Oiled the gate", at="2025-03-02")
    journal.note("Painted the shed", at="2025-03-01")
    processed_units = declare_pass()
    assert journal.status().pending == {"backfill": 2}
    journal.note("Swept the yard")
    assert (processed_units, journal.status().pending) == ([3], {"backfill": 2})
    journal.consolidate()
    assert (processed_units, journal.status().pending) == ([3, 1, 2], {})


def test_add_backfills_newest_units_until_timeout_and_old_memories_remain(journal, declare_pass, monkeypatch):
    declare_pass()
    journal.add([{"conversation": str(day), "text": f"Day {day}", "time": f"2025-03-{day:02}"} for day in range(1, 13)])
    declare_pass(version=2)
    monkeypatch.setattr(runner, "monotonic", itertools.count(step=1.5).__next__)
    journal.add([{"text": "Day 13", "time": "2025-03-13"}])
    assert [text[:2] for text in list_copies(journal)] == ["v1"] * 4 + ["v2"] * 9
    assert journal.status().pending == {"backfill": 4}


def test_backfill_of_unchanged_passes_changes_no_memory(journal, monkeypatch):
    journal.add(make_chat_records([*DOG, *TAX, "I live in Turku.", "I have the dentist on Friday at 3pm."]))
    original_export = list(journal.export())
    monkeypatch.setattr(
        pass_registry, "PASSES", tuple(replace(declaration, version=99) for declaration in pass_registry.PASSES)
    )
    assert journal.status().pending["backfill"] > 5
    journal.consolidate()
    assert (list(journal.export()), journal.status().pending) == (original_export, {})


@pytest.mark.parametrize("change", ["edit", "erase"])
def test_concurrent_change_discards_only_the_changed_unit(journal, declare_pass, monkeypatch, change):
    for text in ("Oiled the gate", "Painted the shed", "Swept the yard"):
        journal.note(text, defer=True)

    def change_second_turn():
        if len(processed_units) == 3:
            with Journal() as other_journal:
                monkeypatch.setattr(other_journal.services, "run_pending_passes", lambda *arguments, **options: None)
                # Purging would wait for the runner's read snapshot, which this thread holds.
                monkeypatch.setattr(erasing, "purge_erased_text", lambda *arguments: None)
                other_journal.edit("t2", text="Painted the porch") if change == "edit" else other_journal.erase("t2")

    processed_units = declare_pass(during_batch=change_second_turn)
    journal.consolidate()
    assert sorted(processed_units) == [1, 2, 2, 3]
    expected = {"v1 Oiled the gate", "v1 Swept the yard"} | ({"v1 Painted the porch"} if change == "edit" else set())
    assert set(list_copies(journal)) == expected


def test_edit_of_another_session_keeps_the_last_allowed_model_call(journal, scripted):
    journal.add(make_chat_records(TAX, key="tax") + make_chat_records(DOG, key="dog"))

    def edit_then_reply(request):
        with Journal() as other_journal:
            other_journal.edit("t1", text="Have you filed the tax return?")
        return {"segments": [{"start": 1, "title": "Sprained paw painkillers", "people": [], "places": []}]}

    scripted.queue_replies(edit_then_reply)
    journal.segment(model="scripted", max_calls=1)
    assert "Sprained paw painkillers" in [segment["title"] for segment in export_records(journal, "segment")]


def test_runner_reports_that_it_stopped_with_pending_units(mem, declare_pass, monkeypatch):
    mem("note", "Oiled the gate", "--defer")
    monkeypatch.setattr(runner, "MAX_ROUNDS", 3)

    def append_note():
        with Journal() as other_journal:
            other_journal.note("Swept the yard", defer=True)

    declare_pass(during_batch=append_note)
    assert "1 unit pending" in " ".join(mem("consolidate").err.split())


@pytest.mark.parametrize("command", ["note", "say", "edit", "use"])
def test_small_change_leaves_a_large_deferred_import_pending(journal, command):
    journal.note("Oiled the gate")
    journal.add(
        make_chat_records(["I live in Turku.", "The tide came in again. " * 2000], time="2025-06-15T11:00"), defer=True
    )
    if command == "note":
        journal.note("Swept the yard")
    elif command == "say":
        journal.say("Swept the yard", conversation="chat")
    elif command == "edit":
        journal.edit("t2", text="I live in Oulu.")
    else:
        sequence_number = work_queue.get_sequence_number(journal.services.store)
        journal.services.record_uses([get_row(journal.services, "t2")], "cited")
        journal.services.run_pending_passes(sequence_number)
    assert journal.status().pending["embed"] == (3 if command == "say" else 2)
    assert journal.status().pending["segment"] == 1
    assert not export_records(journal, "fact")


def test_chat_turn_processes_a_small_backlog_in_its_session(journal):
    journal.say("I live in Turku.", conversation="chat", defer=True)
    journal.say("Swept the yard", conversation="chat")
    assert journal.status().pending == {}


def test_note_succeeds_if_its_follow_up_work_cannot_be_stored(mem, declare_pass):
    def fail_write():
        raise StoreError("The disk is full.")

    declare_pass(during_batch=fail_write)
    assert "mem consolidate" in " ".join(mem("note", "Oiled the gate").err.split())
    assert "Oiled the gate" in mem("log").out


@pytest.mark.parametrize("model", ["scripted", "unknown-model"])
def test_consolidate_runs_local_passes_and_backup_if_the_model_fails(journal, scripted, tmp_path, model):
    journal.add(make_chat_records([*DOG, "I live in Turku."]), defer=True)
    scripted.default = ConnectionError("refused")
    with pytest.raises(ModelError, match="local method"):
        journal.consolidate(model=model)
    assert journal.status().pending == {}
    assert "Turku" in [fact["object"] for fact in export_records(journal, "fact")]
    assert list(tmp_path.glob("journal.db.backups/*"))


def test_compress_runs_only_on_demand(journal):
    journal.add(make_chat_records(DOG))
    journal.consolidate()
    assert not export_records(journal, "segment")[0].get("compressed")
    journal.compress()
    assert export_records(journal, "segment")[0]["compressed"]
