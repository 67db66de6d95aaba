"""Tests that need a subprocess: imports, encodings, pipes, signals and the editor."""

import os
import signal
import subprocess
import sys

import pytest
import typer
from typer.core import TyperOption

from memcli.cli.app import COMMANDS, create_app

MEM_COMMAND = [sys.executable, "-m", "memcli"]
HEAVY_MODULES = {
    "numpy",
    "onnxruntime",
    "tokenizers",
    "llm",
    "openai",
    "httpx",
    "httpx2",
    "huggingface_hub",
    "mcp",
    "sqlite_utils",
}


def list_imported_modules(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *MEM_COMMAND[1:], *arguments], capture_output=True, check=True
    )
    return {line.rpartition("|")[2].strip().split(".")[0] for line in result.stderr.decode().splitlines()}


def test_help_imports_no_heavy_library():
    assert "typer" in (modules := list_imported_modules("--help"))
    assert not modules & HEAVY_MODULES


def test_a_deferred_note_loads_no_model():
    assert list_imported_modules("note", "--defer", "hello") & HEAVY_MODULES == {"numpy", "sqlite_utils"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(mem, command):
    assert f"mem {command}" in mem(command, "--help").out.partition("Example")[2]


def test_missing_or_misspelled_command_prints_a_suggestion(mem):
    assert "mem note" in mem().out
    assert "mem recall" in mem("recal", "x", status=2).err


def test_piped_output_is_utf8_under_a_legacy_code_page(mem):
    mem("note", "--defer", "Zoë's 🌱 计划")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "Zoë's 🌱 计划" in subprocess.check_output([*MEM_COMMAND, "log"], env=environment).decode()


@pytest.mark.parametrize(("command", "expected_status"), [("log >&-", 0), ("note <&-", 2), ("show t9 2>&-", 1)])
def test_closed_stream_causes_no_traceback(mem, command, expected_status):
    mem("note", "--defer", "hello")
    result = subprocess.run(["sh", "-c", f'"$@" {command}', "sh", *MEM_COMMAND], capture_output=True, check=False)
    assert (result.returncode, result.stdout) == (expected_status, b"")
    assert b"Traceback" not in result.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_closes_the_journal(tmp_path, signal_number):
    with subprocess.Popen(
        [*MEM_COMMAND, "chat", "--lines", "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),  # `nohup pytest` ignores SIGHUP.
    ) as process:
        process.stdin.write(b"hello\n")
        process.stdin.flush()
        assert b'"message": "t1"' in process.stdout.readline()
        process.send_signal(signal_number)
        assert process.wait(60) == 128 + signal_number
    assert not (tmp_path / "journal.db-wal").exists()


def test_every_single_valued_option_is_rejected_when_repeated(mem):
    root = typer.main.get_command(create_app())
    commands = {(name,): root.get_command(None, name) for name in COMMANDS}
    commands |= {("agenda", name): command for name, command in commands["agenda",].commands.items()}
    argument_lists = [
        (*path, option.opts[0], "1", option.opts[-1], "2")
        for path, command in commands.items()
        for option in command.params
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
    ]
    assert len(argument_lists) > 100
    for arguments in [*argument_lists, ("edit", "t1", "--private", "--public"), ("--db", "a", "log", "--db=b")]:
        assert "was given 2 times" in mem(*arguments, status=2).err


def test_repeated_flag_and_list_option_are_accepted(mem):
    note = mem("note", "--defer", "--defer", "--json", "--tag", "a", "--tag", "b", "--", "--at", "--at").json
    assert (note["text"], note["tags"]) == ("--at --at", ["a", "b"])


def test_broken_pipe_exits_zero_without_an_error(mem):
    mem("add", "--defer", stdin=[{"text": f"Line {index}"} for index in range(1000)])
    with subprocess.Popen([*MEM_COMMAND, "export"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_terminal_stdin_opens_the_editor_for_note_and_is_rejected_by_add(mem):
    leader, terminal = os.openpty()
    options = {"stdin": terminal, "capture_output": True, "text": True}
    editor = "sh -c 'echo Written in the editor > \"$0\"'"
    subprocess.run([*MEM_COMMAND, "note", "--defer"], env=os.environ | {"VISUAL": editor}, check=True, **options)
    add_result = subprocess.run([*MEM_COMMAND, "add"], check=False, **options)
    os.close(leader), os.close(terminal)
    assert mem("log", "--json").json[0]["text"] == "Written in the editor"
    assert (add_result.returncode, "mem note" in add_result.stderr) == (2, True)


@pytest.mark.parametrize("pager", ['less "', "cat | cat", "false", "no-such-pager | cat"])
def test_output_is_shown_with_any_pager(mem, pager):
    mem("add", "--defer", stdin=[{"text": f"Line {index}"} for index in range(5)])
    leader, terminal = os.openpty()
    environment = os.environ | {"PAGER": pager, "LINES": "2"}
    subprocess.run([*MEM_COMMAND, "log"], stdin=terminal, stdout=terminal, env=environment, check=True)
    assert b"Line 4" in os.read(leader, 10_000)
    os.close(leader), os.close(terminal)


def test_shell_completion_lists_commands():
    completion_variables = {"_MEM_COMPLETE": "complete_bash", "COMP_WORDS": "mem re", "COMP_CWORD": "1"}
    completions = subprocess.run(
        MEM_COMMAND, env=os.environ | completion_variables, capture_output=True, text=True, check=False
    ).stdout
    assert sorted(completions.split()) == ["recall", "reflect", "reindex", "restore"]
