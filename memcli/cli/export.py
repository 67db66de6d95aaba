"""`mem export`."""

from pathlib import Path
from typing import Annotated

import typer

from memcli.cli import output
from memcli.cli.journal_options import open_journal
from memcli.cli.options import add_filter_options
from memcli.errors import UsageError
from memcli.records import Filter
from memcli.text.cleaning import collapse_whitespace
from memcli.text.diary_lines import MARKER_PREFIX
from memcli.text.phrases import format_count


@add_filter_options
def export(
    filters: Filter,
    output_directory: Annotated[Path | None, typer.Argument(metavar="[DIRECTORY]", show_default=False)] = None,
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="Only this kind: turn, fact, plan...")] = None,
    format: Annotated[str, typer.Option(metavar="jsonl|markdown", help="JSON Lines, or a diary.")] = "jsonl",
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Print the journal as JSON Lines, or write it as a diary.

    A diary goes to stdout, or into DIRECTORY as one file per day. Private turns are included.

    \b
    Examples:
      mem export | mem --db other.db add
      mem export --format markdown diary/
    """
    if format not in ("jsonl", "markdown"):
        raise UsageError(f"--format must be jsonl or markdown, not {format!r}.")
    if format == "markdown" and (kind or as_json):
        raise UsageError("--format markdown exports only turns. Remove --kind and --json.")
    if format == "jsonl" and output_directory:
        raise UsageError(f"--format jsonl writes to stdout. Redirect it: mem export > {output_directory}")
    with open_journal() as journal:
        if output_directory:
            report = journal.write_diary(output_directory, filters=filters)
            removal_summary = (
                f" Removed {format_count(report.removed_count, 'outdated page')}." if report.removed_count else ""
            )
            output.write_text(
                f"Wrote {format_count(report.written_count, 'day')} to "
                f"{collapse_whitespace(str(output_directory))}.{removal_summary}"
            )
        elif format == "markdown":
            for _, page_text in journal.diary(filters=filters):
                output.write_text(f"{page_text}\n{MARKER_PREFIX}. -->\n")
        else:
            for record in journal.export(kind=kind, filters=filters):
                output.write_text(output.encode_json(record))
