"""The real `llm` command, with a model on loopback."""

import json
import subprocess
import sys

import pytest

from tests.chat.server import run_model_server
from tests.scripted import ToolCall


@pytest.fixture
def server(tmp_path, mem):
    mem("note", "The spare key is under the blue flowerpot.")
    mem("note", "--private", "The safe key is in Plumwhistle.")
    with run_model_server(tmp_path / "llm") as running_server:
        yield running_server


def run_llm(*arguments):
    result = subprocess.run([sys.executable, "-m", "llm", *arguments], capture_output=True, text=True, input="")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_fragment_and_tools_send_only_public_memories(server, journal):
    server.replies += [(ToolCall("Mem_recall", query="key"), ToolCall("Mem_remember", text="Buy figs")), "Done."]
    assert "Done." in run_llm("-m", "loopback", "-f", "mem:where is the key?", "-T", "Mem", "Where?")
    first, second = (request["messages"] for request in server.requests)
    assert "blue flowerpot" in first[-1]["content"]
    assert "[t1]" in second[-2]["content"]
    assert "Plumwhistle" not in json.dumps(server.requests)
    assert journal.log(limit=1)[0].text == "Buy figs"


def test_continued_conversation_preserves_the_read_only_tool_set(server):
    server.replies += ["Hello.", (ToolCall("Mem_recall", query="key"),), "Done."]
    run_llm("-m", "loopback", "-T", "Mem(read_only=true)", "Hello")
    run_llm("-c", "Where is the key?")
    first, second, third = server.requests
    tool_names = {tool["function"]["name"] for tool in first["tools"]}
    assert tool_names == {"Mem_recall", "Mem_context", "Mem_show", "Mem_facts", "Mem_agenda"}
    assert second["tools"] == first["tools"]
    assert "blue flowerpot" in third["messages"][-1]["content"]


def test_plugin_import_does_not_load_the_journal_modules():
    script = (
        "import sys, llm; old = set(sys.modules); import memcli.integrations.llm_plugin; print(*set(sys.modules) - old)"
    )
    loaded_modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set(loaded_modules) == {"memcli", "memcli.errors", "memcli.integrations", "memcli.integrations.llm_plugin"}
