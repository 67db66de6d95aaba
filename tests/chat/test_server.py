"""Tests that use `llm`'s OpenAI client and a loopback server."""

import json

import pytest

from memcli.text.tokens import count_tokens
from tests.chat.server import DISCONNECT
from tests.scripted import ToolCall


def test_reply_streams_across_a_tool_call(mem, server):
    mem("note", "The boiler was serviced by Okafor Heating.")
    server.replies += [("Looking.", ToolCall("recall", query="boiler")), ("Oka", "for [t1]", ".")]
    assert mem("chat", "--window", 3000, stdin="thanks").out == "Looking.\n\nOkafor [t1].\n"
    last_request = server.requests[-1]
    assert [message["role"] for message in last_request["messages"]] == ["system", "user", "assistant", "tool"]
    assert "Okafor Heating" in last_request["messages"][-1]["content"]
    assert count_tokens(json.dumps([last_request["messages"], last_request["tools"]])) <= 3000


@pytest.mark.parametrize("failure", [401, 500, ("Half", DISCONNECT), b"data: {not json\n\n", b"data: [1]\n\n", ""])
def test_provider_failure_affects_one_reply_and_loses_no_message(mem, server, journal, failure):
    server.replies += [failure, "Better."]
    result = mem("chat", "--lines", stdin="first\nsecond", status=1)
    assert result.out.endswith("Better.\n")
    assert result.err.startswith("Error: The model loopback")
    assert [turn.text for turn in journal.log() if turn.speaker == "user"] == ["first", "second"]


def test_pass_completes_after_invalid_replies(mem, server):
    for day in range(1, 13):
        mem("note", f"Rehearsed the wedding speech, take {day}.", "--defer")
    assert "unusable" in mem("reflect", "-m", "loopback").err
    assert server.background_requests[0]["response_format"]["type"] == "json_schema"
