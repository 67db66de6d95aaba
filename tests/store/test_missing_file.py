"""A journal that is missing, that is moved or replaced while open, or whose path has an unexpanded variable."""

import os
import shutil

import pytest

from memcli import Journal, StoreError, UsageError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def list_texts(path):
    with Journal(path, create=False) as journal:
        return [turn.text for turn in journal.log()]


@pytest.mark.parametrize("command", [["doctor"], ["doctor", "--repair"], ["erase", "--matching", "x", "--yes"]])
def test_maintenance_commands_fail_without_a_journal(mem, path, command):
    assert str(path) in mem(*command, status=1).err
    assert not path.exists()


@pytest.mark.parametrize("command", [["log"], ["status"], ["export"], ["consolidate"], ["note", "x"]])
def test_a_link_to_a_disconnected_drive_is_an_error(mem, path, tmp_path, command):
    path.symlink_to(tmp_path / "drive/real.db")
    assert "drive/real.db" in mem(*command, status=1).err
    assert not (tmp_path / "drive").exists()


@pytest.mark.parametrize("lose_file", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_lost_journal_with_backups_is_reported_by_reads_and_by_its_recreation(mem, path, lose_file):
    mem("note", "--defer", "first")
    mem("consolidate")
    lose_file(path)
    assert "has backups" in mem("log", status=1).err
    assert "has backups" in mem("note", "--defer", "second").err


def test_a_moved_journal_refuses_writes_and_has_every_earlier_commit(path, tmp_path):
    with Journal() as journal:
        journal.note("before", defer=True)
        path.rename(tmp_path / "moved.db")
        for _ in range(2):
            with pytest.raises(StoreError, match="moved, deleted or replaced"):
                journal.note("after", defer=True)
    assert list_texts(tmp_path / "moved.db") == ["before"]
    assert not path.exists()


@pytest.mark.parametrize("final_operation", [Journal.close, lambda journal: journal.note("after", defer=True)])
@pytest.mark.parametrize("replace_file", [os.replace, shutil.copyfile])
@pytest.mark.parametrize("is_backup", [True, False])
def test_a_replacement_is_detected_and_left_intact(path, tmp_path, replace_file, final_operation, is_backup):
    other_path = tmp_path / "other.db"
    with Journal() as journal:
        if is_backup:
            journal.backup(other_path)
        with Journal(other_path) as other_journal:
            other_journal.note("from the laptop", defer=True)
        journal.note("before", defer=True)
        replace_file(other_path, path)
        with pytest.raises(StoreError, match="while it was open"):
            final_operation(journal)
    assert list_texts(path) == ["from the laptop"]
    if replace_file is os.replace:
        [copy_path] = tmp_path.glob("journal.db.backups/detached-*.db")
        assert list_texts(copy_path) == ["before"]


def test_writes_and_an_erasure_by_another_connection_are_not_a_replacement(mem, journal, path):
    journal.note("first", defer=True)
    mem("note", "--defer", "second")
    mem("erase", "t1", "--yes")
    os.utime(path)
    journal.note("third", defer=True)
    assert list_texts(path) == ["second", "third"]


@pytest.mark.parametrize("text", ["$DATA/j.db", "${DATA}/j.db", "%DATA%\\j.db", "$env:DATA/j.db", "~/data/j.db"])
def test_variables_in_the_journal_path_are_expanded(mem, monkeypatch, tmp_path, text):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DATA", str(tmp_path / "data"))
    mem("--db", text, "note", "--defer", "first")
    monkeypatch.setenv("MEM_DB", text)
    mem("note", "--defer", "second")
    assert list_texts(text) == list_texts(tmp_path / "data/j.db") == ["first", "second"]


@pytest.mark.parametrize("text", ["$UNSET/j.db", "a/${UNSET}.db", "%UNSET%/j.db", "~no-such-user/j.db", "${A:-b}/j.db"])
def test_a_variable_with_no_value_creates_no_journal(mem, monkeypatch, tmp_path, text):
    monkeypatch.chdir(tmp_path)
    assert text in mem("--db", text, "note", "x", status=2).err
    with pytest.raises(UsageError, match="cannot be expanded"):
        Journal(text)
    assert not list(tmp_path.rglob("*.db"))


def test_an_existing_absolute_directory_may_have_a_dollar_sign(mem, tmp_path):
    (tmp_path / "$money").mkdir()
    mem("--db", tmp_path / "$money/j.db", "note", "--defer", "first")
    assert list_texts(tmp_path / "$money/j.db") == ["first"]
