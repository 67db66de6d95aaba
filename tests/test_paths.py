"""A path that cannot be examined is an error. A symbolic link loop fails `stat` even for the superuser."""

import pytest


@pytest.fixture
def link_loop(tmp_path):
    path = tmp_path / "loop"
    path.symlink_to(path)
    return path


@pytest.mark.parametrize("command", ["log", "export", "status", "doctor", "facts"])
def test_inaccessible_journal_is_an_error(mem, link_loop, command):
    assert "symbolic links" in mem("--db", link_loop, command, status=1).err


def test_add_again_reports_an_inaccessible_path(mem, tmp_path):
    source = tmp_path / "a.txt"
    source.write_text("Planted leeks.")
    mem("add", "--defer", source)
    source.unlink()
    source.symlink_to(source)
    assert "symbolic links" in mem("add", "--again", status=1).err


def test_inaccessible_backup_target_and_model_directory_are_errors(mem, link_loop):
    mem("note", "--defer", "Planted leeks.")
    assert "symbolic links" in mem("backup", link_loop, status=1).err
    assert "symbolic links" in mem("reindex", "--embedding", link_loop, status=2).err


def test_missing_journal_is_not_exported_as_an_empty_calendar(mem):
    assert "does not exist" in mem("agenda", "--ics", status=1).err
