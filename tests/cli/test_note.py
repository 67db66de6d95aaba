"""`mem note`: its arguments, stdin and the editor."""

import io
import os
import shlex
import signal
import subprocess
import sys

import pytest

from memcli.cli import editor
from memcli.errors import MemError, StoreError, UsageError
from memcli.text import limits

EDITOR_TEXT = "Draft about the harbour"


@pytest.fixture
def set_editor(tmp_path, monkeypatch):
    """Return a function that installs a shell script as the editor, under a quoted path with a space."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)

    def install_script(script):
        path = tmp_path / "my editor"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        monkeypatch.setenv("VISUAL", shlex.quote(str(path)))

    return install_script


@pytest.mark.parametrize(
    ("words", "expected_text"),
    [
        (["before", "cleanup", "-"], "before cleanup\n91% used"),
        (["-", "after"], "91% used\nafter"),
        (["-"], "91% used"),
        (["no", "dash"], "no dash"),
        (["Bern", "-", "Basel"], "Bern - Basel"),
    ],
)
def test_leading_or_trailing_dash_reads_stdin(mem, words, expected_text):
    assert mem("note", "--defer", "--json", *words, stdin="91% used\n").json["text"] == expected_text


@pytest.mark.parametrize("unit", [b"word ", "語".encode(), b"\0", b"\x80"])
def test_oversized_stdin_is_rejected_before_its_end(monkeypatch, unit):
    monkeypatch.setattr(limits, "MAX_TURN_CHARACTERS", 1000)
    stream = io.BytesIO(unit * 8_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    with pytest.raises(UsageError, match="1,000 characters"):
        editor.read_stdin()
    assert stream.read(1)


@pytest.mark.parametrize("editor_status", [0, 1])
def test_text_survives_a_failed_save_or_editor(set_editor, tmp_path, capsys, editor_status):
    set_editor(f'echo "{EDITOR_TEXT}" > "$1"; exit {editor_status}')
    with pytest.raises(MemError, match="failed" if editor_status else "disk full"), editor.edit_text():
        raise StoreError("disk full")
    stderr = capsys.readouterr().err
    [recovery_path] = tmp_path.glob("mem-unsaved-*.md")
    assert EDITOR_TEXT in stderr
    assert str(recovery_path) in stderr
    assert recovery_path.read_text().strip() == EDITOR_TEXT
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(("signal_number", "suffix"), [(signal.SIGTERM, ""), (signal.SIGHUP, ".save")])
def test_termination_signal_stores_the_editor_text(mem, set_editor, tmp_path, signal_number, suffix):
    set_editor(f'echo "{EDITOR_TEXT}" > "$1{suffix}"; kill -{signal_number.value} $PPID; exec sleep 60')
    leader, terminal = os.openpty()
    command = [sys.executable, "-m", "memcli", "note", "--defer", "--private"]
    result = subprocess.run(
        command,
        stdin=terminal,
        capture_output=True,
        check=False,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),  # `nohup pytest` ignores SIGHUP.
    )
    os.close(leader), os.close(terminal)
    assert result.returncode == 128 + signal_number
    assert [(turn["text"], turn["private"]) for turn in mem("log", "--json").json] == [(EDITOR_TEXT, True)]
    assert not list((tmp_path / "tmp").iterdir())


def test_windows_editor_path_keeps_backslashes_and_loses_quotes():
    arguments = editor.split_command(r'"C:\Program Files\Editor\edit.exe" --wait C:\O#1', is_windows=True)
    assert arguments == [r"C:\Program Files\Editor\edit.exe", "--wait", r"C:\O#1"]
