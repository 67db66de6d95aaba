"""`mem recall`."""

from typing import Annotated

import typer

from memcli.cli.hits import DEFAULT_LIMIT, Searcher
from memcli.cli.options import AsJson, add_filter_options
from memcli.errors import UsageError
from memcli.records import KINDS, Filter
from memcli.text.cleaning import sanitize_text


@add_filter_options
def recall(
    filters: Filter,
    query: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="A question, or some words.")] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, metavar="N", help="At most N memories.")
    ] = DEFAULT_LIMIT,
    kind: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"Only this kind: {', '.join(KINDS)}.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each feature's score contribution.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Rerank the top turns: slower, more accurate.")] = False,
    wander: Annotated[bool, typer.Option("--wander", help="List loose associations, not the best matches.")] = False,
    batch: Annotated[
        bool, typer.Option("--batch", help="Read one query per line, and print a line of JSON for each.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find memories from a question or a few words.

    Names and dates in the question are recognized. Searching changes nothing.

    \b
    Examples:
      mem recall "where did I leave the extra key?"
      mem recall "what did we talk about last Tuesday?"
      mem recall ERR_4012 --since March --json
    """
    query_text = sanitize_text(" ".join(query or ())).strip()
    if batch and query_text:
        raise UsageError("--batch reads queries from stdin. Remove the QUERY argument.")
    if not batch and not query_text:
        raise UsageError('QUERY is required. For example: mem recall "where did I leave the key?"')
    if wander and (kind or deep or explain):
        raise UsageError("--wander cannot be combined with --kind, --deep or --explain.")
    searcher = Searcher(limit=limit, kind=kind or (), filters=filters, explain=explain, deep=deep, wander=wander)
    if batch:
        searcher.run_batch()
    else:
        searcher.run_query(query_text, as_json)
