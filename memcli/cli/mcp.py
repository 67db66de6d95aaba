"""`mem mcp`."""

from typing import Annotated

import typer

from memcli.cli.journal_options import selected_journal_path
from memcli.cli.options import add_filter_options
from memcli.cli.output import TerminalReporter
from memcli.paths import resolve_journal_path
from memcli.records import Filter


@add_filter_options
def mcp(
    filters: Filter,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no tool that changes the journal.")] = False,
) -> None:
    """Serve the journal to an MCP client, over stdio.

    The filters limit what the client can read. It never receives private data, and cannot erase.

    \b
    Examples:
      mem mcp
      mem mcp --read-only --tag work
    """
    from memcli.integrations.mcp_server import run_server

    run_server(resolve_journal_path(selected_journal_path.get()), filters, TerminalReporter(), read_only=read_only)
