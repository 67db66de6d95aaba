"""The official client, against a real `mem mcp` process."""

import os
import sys

import anyio
from mcp import Client, StdioServerParameters


def run_with_server(check_tools, *arguments):
    command = ["-c", "from memcli.cli.main import main; main()", "mcp", *arguments]

    async def run_client():
        async with Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))) as client:

            async def call_tool(tool, expect_error=False, **tool_arguments):
                result = await client.call_tool(tool, tool_arguments)
                assert result.is_error == expect_error, result
                return result.content[0].text

            await check_tools(call_tool, {tool.name: tool for tool in (await client.list_tools()).tools})

    anyio.run(run_client)


def test_every_tool_works_over_mcp(mem):
    async def check_tools(call_tool, tools):
        assert set(tools) == {"recall", "context", "remember", "show", "facts", "agenda", "forget"}
        assert all(tool.description and "scope" not in tool.input_schema["properties"] for tool in tools.values())
        assert "[t1]" in await call_tool("remember", text="I live in Ghent.", tags=["home"])
        mem("note", "Dentist on Friday at 3pm.")
        mem("note", "--private", "The dentist is called Plumwhistle.")
        assert "Ghent" in await call_tool("facts")
        assert "Ghent" in await call_tool("context")
        assert "2025-06-20 15:00" in await call_tool("agenda")
        result_text = await call_tool("recall", query="dentist")
        assert "Dentist" in result_text
        assert "Plumwhistle" not in result_text
        assert "no memory t3" in await call_tool("show", expect_error=True, id="t3")
        assert "blue" in await call_tool("recall", expect_error=True, query="x", since="blue")
        await call_tool("recall", expect_error=True, limit="many")
        assert "no argument not_tag" in await call_tool("recall", expect_error=True, query="Ghent", not_tag="home")
        assert "no argument private" in await call_tool(
            "remember", expect_error=True, text="I owe Ira 40.", private=True
        )
        assert "Ira" not in mem("log").out
        assert "Ghent" in await call_tool("recall", query="Ghent", since=None)
        await call_tool("forget", id="t1")
        assert "Ghent" not in await call_tool("recall", query="Ghent")
        mem("restore", "t1")
        assert "I live in Ghent." in await call_tool("show", id="t1")

    run_with_server(check_tools)


def test_read_only_server_applies_filters_and_writes_nothing(mem, tmp_path):
    async def check_tools(call_tool, tools):
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert await call_tool("recall", query="launch") == "Nothing found."
        assert not (tmp_path / "journal.db").exists()
        mem("note", "The launch slipped a week.", "--tag", "work")
        mem("note", "We launch the canoe at dawn.")
        initial_export = mem("export").lines[1:]
        result_text = await call_tool("recall", query="launch") + await call_tool("show", id="t1")
        assert "slipped" in result_text
        assert "canoe" not in result_text
        await call_tool("remember", expect_error=True, text="x")
        assert mem("export").lines[1:] == initial_export

    run_with_server(check_tools, "--read-only", "--tag", "work")


def test_invalid_filter_fails_at_startup(mem):
    mem("mcp", "--since", "blue", status=2)
