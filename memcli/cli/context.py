"""`mem context`."""

import sys
from typing import Annotated

import typer

from memcli.cli import output
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, add_filter_options
from memcli.errors import UsageError
from memcli.records import Filter


@add_filter_options
def context(
    filters: Filter,
    query: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]", show_default=False)] = None,
    budget: Annotated[int, typer.Option(min=0, metavar="TOKENS", help="The output limit. A token is 4 bytes.")] = 1000,
    deep: Annotated[bool, typer.Option("--deep", help="Rank with a cross-encoder too, as recall does.")] = False,
    batch: Annotated[bool, typer.Option("--batch", help="Answer each line of stdin with a line of JSON.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print memories as a block to paste into a prompt.

    It prints the sentences relevant to QUERY, if any, with dates and speakers, in time order. With no QUERY, it prints
    the startup context: your pinned memories, agenda and profile. Private memories are always excluded.

    \b
    Examples:
      mem context "what did the vet say?" --budget 300
      mem context | llm "Help me plan my week"
    """
    if batch and query:
        raise UsageError("--batch reads queries from stdin. Remove the QUERY argument.")
    with open_journal() as journal:
        if batch:
            for line in sys.stdin.buffer:
                batch_query = line.decode(errors="replace")
                output.write_json(journal.context(batch_query, budget=budget, deep=deep, filters=filters))
            return
        result = journal.context(" ".join(query) if query else None, budget=budget, deep=deep, filters=filters)
    if as_json:
        output.write_json(result)
    elif result.text:
        # The trailing newline counts towards `budget`.
        output.write_text(result.text, end="\n" * (len(result.text.encode()) < 4 * budget))
    elif sys.stdout.isatty():
        output.print_notice(
            "No relevant memories." if query else "No pins, plans or facts yet. Pass a QUERY to search."
        )
