"""Concurrent access to one journal."""

import subprocess
import sys
from contextlib import closing

import pytest

from memcli import Journal
from memcli.models.encoder import OnnxEncoder
from memcli.store.connection import Store
from memcli.store.driver_errors import BusyError

TRANSCRIPT = "Ann: I live in Plumwhistle\nBob: How is the weather?\nAnn: Rainy. Dentist on July 4 at 3pm.\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def is_write_lock_available(path):
    try:
        with closing(Store(path)) as store, store.begin_write(timeout_seconds=0):
            return True
    except BusyError:
        return False


def test_eight_concurrent_commands_initialize_a_new_journal(mem):
    command = [sys.executable, "-m", "memcli", "note", "--defer"]
    processes = [subprocess.Popen([*command, f"note {index}"], stdout=subprocess.DEVNULL) for index in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    assert sorted(turn["text"] for turn in mem("log", "--json").json) == [f"note {index}" for index in range(8)]


def test_reading_does_not_wait_for_a_writer(mem, path):
    mem("note", "The spare key is under the blue pot")
    with closing(Store(path)) as writer, writer.begin_write():
        assert not is_write_lock_available(path)
        assert mem("recall", "key", "--json").json[0]["id"] == "t1"
        assert mem("show", "t1", "--json").json["id"] == "t1"
        assert mem("segment", "--rebuild", "--dry-run", "--json").json["passes"][0]["units"] == 1


@pytest.mark.parametrize(
    "command",
    [
        ["note", "I moved to Ghent"],
        ["consolidate", "--dry-run"],
        ["consolidate", "-m", "scripted"],
        ["reindex"],
        ["ask", "-m", "scripted", "Where does Ann live?"],
    ],
    ids=" ".join,
)
def test_no_write_lock_is_held_across_a_model_call(mem, path, scripted, monkeypatch, command):
    lock_availability, encode = [], OnnxEncoder.encode
    mem("add", "--defer", "--me", "Ann", stdin=TRANSCRIPT)
    scripted.default = lambda prompt: lock_availability.append(is_write_lock_available(path)) or "junk"
    monkeypatch.setattr(
        OnnxEncoder, "encode", lambda *args: lock_availability.append(is_write_lock_available(path)) or encode(*args)
    )
    mem(*command)
    assert lock_availability
    assert all(lock_availability)


def test_another_process_adds_a_note_while_a_chat_awaits_its_reply(mem, scripted):
    def add_note_then_reply(prompt):
        subprocess.run([sys.executable, "-m", "memcli", "note", "--defer", "From elsewhere"], check=True, timeout=120)
        return "Hello!"

    scripted.queue_replies(add_note_then_reply)
    mem("chat", "-m", "scripted", stdin="Hi there")
    assert [turn["text"] for turn in mem("log", "--json").json] == ["Hi there", "From elsewhere", "Hello!"]


def test_in_flight_batch_is_discarded_when_its_turn_is_erased(mem, path, scripted):
    def erase_then_reply(prompt):
        scripted.default = "junk"
        with Journal() as other_journal:
            other_journal.erase("t1")
        return "junk"

    mem("add", "--defer", stdin="Ann: I live in Plumwhistle\nBob: How is the weather?\nAnn: Rainy\n")
    scripted.default = erase_then_reply
    mem("segment", "-m", "scripted")
    assert [segment["sources"] for segment in mem("export", "--kind", "segment").lines] == [["t2", "t3"]]
    assert b"plumwhistl" not in path.read_bytes().lower()
