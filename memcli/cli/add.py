"""`mem add`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, Defer, KeepSecrets, Private, Tags
from memcli.errors import UsageError
from memcli.text.cleaning import collapse_whitespace
from memcli.text.phrases import format_count, format_id_list

if TYPE_CHECKING:
    from memcli.records import AddReport, InputReport

_MAX_LISTED_INPUTS = 10


def add(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", show_default=False)] = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Parse the input as this format.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="KEY", help="Store it in this conversation.")] = None,
    me: Annotated[str | None, typer.Option(metavar="NAME", help="Your speaker name. It is saved.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="The date for turns that have none.")] = None,
    tag: Tags = None,
    private: Private = False,
    public: Annotated[bool, typer.Option("--public", help="Clear the label that --private set.")] = False,
    reference: Annotated[bool, typer.Option("--reference", help="Someone else's text: no facts or plans.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Drop the path's saved --tag and --reference.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Re-import the registered paths.")] = False,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Its text encoding, such as gbk.")] = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to parse 01/02/2025.")] = None,
    keep_secrets: KeepSecrets = False,
    defer: Defer = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview the import, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import files, directories, zip archives or stdin.

    The format is detected from the content, and only new turns are added.

    \b
    Examples:
      mem add chatgpt-export.zip notes/
      cat chat.txt | mem add --me Ann
    """
    paths = paths or ([] if again else ["-"])
    _validate_paths(paths)
    with open_journal(create=not dry_run) as journal:
        report = journal.add(
            *(sys.stdin.buffer if path == "-" else path for path in paths),
            conversation=conversation, at=at, tags=tag or (), private=private, reference=reference, me=me,
            format=format, encoding=encoding, date_order=date_order, keep_secrets=keep_secrets, again=again,
            public=public, reset=reset, defer=defer, dry_run=dry_run,
        )  # fmt: skip
    _print_warnings(report)
    if as_json:
        output.write_json(report)
    elif report.inputs or not report.errors:
        _print_report(report, defer, dry_run)
    if report.errors:
        raise typer.Exit(1)


def _validate_paths(paths: list[str]) -> None:
    """Raise `UsageError` if stdin is a terminal, or if `paths` is a sentence intended for `mem note`."""
    if "-" in paths and sys.stdin.isatty():
        raise UsageError("No input: pass a path or pipe text to `mem add`. To store a note, run `mem note`.")
    joined_paths = " ".join(paths)
    has_suffix = "." in joined_paths[-6:-1]
    is_file_path = has_suffix or any(path == "-" or os.sep in path or os.path.lexists(path) for path in paths)
    if " " in joined_paths and not is_file_path:
        raise UsageError(f'No such file. To store the text: mem note "{render.shorten_text(joined_paths, 60)}"')


def _print_warnings(report: AddReport) -> None:
    for line in report.ignored[:_MAX_LISTED_INPUTS]:
        output.print_notice(f"Skipped {line}")
    if len(report.ignored) > _MAX_LISTED_INPUTS:
        output.print_notice(f"Skipped {len(report.ignored) - _MAX_LISTED_INPUTS:,} more. --json lists them all.")
    for line in report.errors:
        output.print_error(line)
    if report.secrets:
        output.print_notice(
            f"Masked {format_count(report.secrets, 'secret')} before storing. --keep-secrets disables masking."
        )
    if report.passwords:
        output.print_notice(
            f"{format_count(report.passwords, 'turn')} with a password: private, so never sent to a model. "
            "To change that: mem edit ID --public"
        )


def _print_report(report: AddReport, defer: bool, dry_run: bool) -> None:
    listed_inputs = [
        input_report for input_report in report.inputs if dry_run or input_report.added or input_report.revised
    ]
    for input_report in listed_inputs if dry_run or len(listed_inputs) <= _MAX_LISTED_INPUTS else ():
        output.write_text(_format_input_report(input_report))
        for speaker, text in input_report.opening if dry_run else ():
            output.write_text(f"  {render.shorten_text(f'{speaker}: {text}', 76)}")
    parts = [f"{'Would add' if dry_run else 'Added'} {format_count(report.added, 'turn')}"]
    if report.added:
        parts[0] += f" from {format_count(report.conversations, 'conversation')}"
    parts += [f"{report.revised:,} revised"] * bool(report.revised)
    parts += [f"{format_count(report.edits, 'edit')} applied"] * bool(report.edits)
    parts += [f"{report.skipped:,} seen before"] * bool(report.skipped)
    output.write_text("; ".join(parts) + ".")
    if report.undated and not dry_run:
        output.print_notice(
            f"{format_count(report.undated, 'turn')} had no date, so today's was used. "
            "To set another, run `mem undo` and import with --at."
        )
    if defer and report.added and not dry_run:
        output.print_notice("The new turns are searchable by keyword only until `mem consolidate` runs.")


def _format_input_report(input_report: InputReport) -> str:
    parts = [
        input_report.format,
        format_count(input_report.added, "new turn")
        + (f" by {format_id_list(input_report.speakers, limit=4)}" if input_report.added else ""),
    ]
    if input_report.start and input_report.end:
        parts.append(render.format_date_range(input_report.start, input_report.end))
    return collapse_whitespace(f"{input_report.source}: {', '.join(parts)}")
