"""Automatic backups are preserved after a lost journal, a wrong clock, a rename and an erasure."""

import os
import shutil
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli import Journal
from memcli.store import backups, copying, files


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def read_backup_texts(directory):
    texts = set()
    for backup_path in directory.rglob("*.backups/*.db"):
        with files.open_read_only(backup_path) as connection:
            texts.update(text for (text,) in connection.execute("select text from turns"))
    return texts


def contains_bytes(directory, word):
    return any(word in path.read_bytes().lower() for path in directory.rglob("*") if path.is_file())


@pytest.mark.filterwarnings("ignore:.*Creating a new, empty journal")
@settings(max_examples=6)
@given(st.lists(st.tuples(st.sampled_from([1970, 2025, 2026, 2027, 2090]), st.booleans()), min_size=3, max_size=6))
def test_rotation_never_deletes_the_last_copy_of_a_turn(tmp_path, steps):
    path, expected = tmp_path / uuid4().hex / "journal.db", set()
    for index, (year, is_emptied) in enumerate(steps):
        with Journal(path) as journal:
            journal.note(f"entry {index}", defer=True)
            now = datetime(year, 1, 1 + index, tzinfo=UTC)
            backups.rotate_backups(journal.services.store, now, max_count=2)
        expected.add(f"entry {index}")
        assert read_backup_texts(path.parent) == expected
        assert len(list(path.parent.glob("*.backups/daily-*"))) <= 2
        if is_emptied:
            os.truncate(path, 0)


def test_backups_are_preserved_when_an_older_copy_replaces_the_journal(mem, path, tmp_path):
    mem("note", "--defer", "first")
    mem("backup", tmp_path / "older.db")
    mem("note", "--defer", "second")
    mem("consolidate")
    (tmp_path / "older.db").replace(path)
    mem("note", "--defer", "third")
    mem("consolidate")
    assert read_backup_texts(tmp_path) == {"first", "second", "third"}


def test_a_backup_of_an_undone_note_is_rotated_out(mem, set_clock, tmp_path):
    mem("config", "backups", "1")
    for command in (["note", "first"], ["note", "second"], ["consolidate"], ["undo"]):
        mem(*command)
    set_clock("2025-07-01T03:00")
    mem("consolidate")
    assert read_backup_texts(tmp_path) == {"first"}


@pytest.mark.parametrize("is_in_journal", [True, False])
def test_erase_is_applied_inside_the_backup_of_a_lost_journal(mem, path, tmp_path, is_in_journal):
    for command in (["note", "only copy"], ["note", "Met Dravik"], ["consolidate"]):
        mem(*command)
    path.unlink()
    mem("note", "--defer", "Dravik again" if is_in_journal else "unrelated")
    mem("erase", "--matching", "dravik", "--yes")
    assert "only copy" in read_backup_texts(tmp_path)
    assert not contains_bytes(tmp_path, b"dravik")


@pytest.mark.parametrize("new_name", ["renamed.db", "elsewhere/journal.db"])
def test_erase_purges_the_backups_of_a_renamed_journal(mem, path, tmp_path, new_name):
    for command in (["note", "stays"], ["note", "Met Dravik"], ["consolidate"]):
        mem(*command)
    (tmp_path / "elsewhere").mkdir()
    mem("--db", path.rename(tmp_path / new_name), "erase", "t2", "--yes")
    assert not contains_bytes(tmp_path, b"dravik")
    assert read_backup_texts(tmp_path) == {"stays"}


def test_erase_in_a_copy_does_not_modify_the_backups_of_the_original(mem, path, tmp_path):
    mem("note", "Met Dravik")
    mem("consolidate")
    mem("--db", shutil.copy(path, tmp_path / "copy.db"), "erase", "t1", "--yes")
    assert read_backup_texts(tmp_path) == {"Met Dravik"}


def test_erase_purges_nested_backups_and_partial_files(mem, path, tmp_path):
    for command in (["note", "stays"], ["note", "Met Dravik"], ["consolidate"]):
        mem(*command)
    [backup_path] = tmp_path.glob("*.backups/*")
    mem("--db", backup_path, "consolidate")
    shutil.copy(path, tmp_path / "journal.db.0badf00d.partial")
    mem("erase", "t2", "--yes")
    assert not contains_bytes(tmp_path, b"dravik")
    assert list(tmp_path.glob("*.backups/*")) == [backup_path]


@pytest.mark.parametrize("command", [["consolidate"], ["erase", "t1", "--yes"], ["consolidate", "--dry-run"]])
def test_an_interrupted_copy_leaves_no_partial_file(mem, monkeypatch, tmp_path, command):
    def vacuum_then_interrupt(connection, path):
        vacuum_into(connection, path)
        raise KeyboardInterrupt

    mem("note", "--defer", "first")
    mem("note", "--defer", "second")
    vacuum_into = copying.vacuum_into
    monkeypatch.setattr(copying, "vacuum_into", vacuum_then_interrupt)
    mem(*command, status=130)
    assert not list(tmp_path.rglob("*.partial*"))
