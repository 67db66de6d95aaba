"""The journal file: rejection of other files, read-only and full disks, and backups."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from memcli import Journal, StoreError
from memcli.store.connection import Store
from memcli.store.driver import sqlite3

MEM_COMMAND = [sys.executable, "-m", "memcli"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def execute_statements(path, *statements):
    with closing(Store(path)) as store:
        for statement in statements:
            store.execute_sql(statement)


def test_new_journal_is_private_and_in_wal_mode(mem, path):
    mem("note", "--defer", "hello")
    assert path.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("pragma journal_mode").fetchone() == ("wal",)
        assert connection.execute("pragma application_id").fetchone() == (int.from_bytes(b"memj"),)


@pytest.mark.parametrize("command", [["note", "x"], ["log"], ["doctor", "--repair"]])
@pytest.mark.parametrize("kind", ["text", "one byte", "database", "newer", "unknown migration"])
def test_unsupported_file_is_rejected_and_not_modified(mem, path, kind, command):
    if kind in ("text", "one byte"):
        path.write_text("my thesis\n" * 200 if kind == "text" else "x")
    elif kind == "database":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("create table turns (x)")
    elif kind == "newer":
        execute_statements(path, "pragma user_version = 99")
    else:
        execute_statements(
            path, "insert into _sqlite_migrations (migration_set, name) values ('memcli', 'm099_future')"
        )
    original_bytes = path.read_bytes()
    message = mem(*command, status=1).err
    assert ("newer release" if kind in ("newer", "unknown migration") else "not a mem journal") in message
    assert (path.read_bytes(), [entry.name for entry in path.parent.glob("journal*")]) == (
        original_bytes,
        ["journal.db"],
    )


def test_read_only_journal_allows_reads_and_rejects_writes(mem, path, monkeypatch):
    mem("note", "The spare key is under the blue pot")
    path.chmod(0o400)
    if os.geteuid() == 0:  # Root bypasses permission checks.
        monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)
    assert mem("recall", "key", "--json").json[0]["id"] == "t1"
    assert "blue pot" in mem("show", "t1").out
    assert "read-only" in mem("note", "more", status=1).err
    assert [entry.name for entry in path.parent.glob("journal*")] == ["journal.db"]


def run_with_file_size_limit(max_bytes, *arguments):
    """Run `mem` with the file size limit `max_bytes`, which simulates a full disk."""

    def set_file_size_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    return subprocess.run(
        [*MEM_COMMAND, *arguments], preexec_fn=set_file_size_limit, capture_output=True, text=True, check=False
    )


def test_full_disk_is_reported_without_data_loss(mem, tmp_path):
    mem("note", "Written before")
    (tmp_path / "big.txt").write_text("many words " * 200_000)
    process = run_with_file_size_limit(600_000, "add", tmp_path / "big.txt")
    assert (process.returncode, "free some space" in process.stderr) == (1, True)
    assert [turn["text"] for turn in mem("log", "--json").json] == ["Written before"]
    mem("doctor")


def test_backup_to_a_full_disk_reports_its_path_and_leaves_no_file(mem, tmp_path):
    mem("note", "--defer", "Written before")
    process = run_with_file_size_limit(100_000, "backup", tmp_path / "out/copy.db")
    assert (process.returncode, "copy.db" in process.stderr) == (1, True)
    assert not list((tmp_path / "out").iterdir())


def test_erasure_on_a_full_disk_is_reported_and_completed_by_the_next_erasure(mem, path):
    mem("note", "--defer", "many words " * 100_000)
    mem("note", "--defer", "plumwhistle")
    process = run_with_file_size_limit(1_000_000, "erase", "t2", "--yes")
    assert (process.returncode, "text may remain" in process.stderr) == (1, True)
    assert "interrupted" in mem("doctor", status=1).out
    mem("erase", "t1", "--yes")
    assert b"plumwhistl" not in path.read_bytes()


def test_closed_journal_is_reported_as_closed():
    with Journal() as journal:
        pass
    with pytest.raises(StoreError, match="has been closed"):
        journal.log()


def test_backup_is_consistent_during_a_write_and_never_overwrites_a_file(mem, path, tmp_path):
    mem("note", "Committed")
    with closing(Store(path)) as writer, writer.begin_write(commit=False):
        writer.execute_sql("delete from turns")
        mem("backup", tmp_path / "copy.db")
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600
    assert mem("--db", tmp_path / "copy.db", "recall", "committed", "--json").json[0]["text"] == "Committed"
    assert "exists" in mem("backup", path, status=2).err


def test_consolidate_retains_the_configured_number_of_daily_backups(mem, set_clock, tmp_path):
    mem("note", "hello")
    (tmp_path / "journal.db.backups").mkdir()
    (tmp_path / "journal.db.backups/daily-2025-06-30.db.77.partial").touch()
    for day in range(1, 6):
        set_clock(f"2025-07-0{day}T03:00")
        mem("consolidate")
    assert sorted(entry.name[-4] for entry in (tmp_path / "journal.db.backups").iterdir()) == ["3", "4", "5"]
    mem("config", "backups", "0")
    mem("consolidate")
    assert not list((tmp_path / "journal.db.backups").iterdir())
