"""`mem consolidate`, `status`, `config`, `backup`, `doctor` and `reindex`."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, PassOptions, add_pass_options
from memcli.errors import UsageError
from memcli.journal import Journal
from memcli.text.cleaning import collapse_whitespace, strip_control_codes
from memcli.text.phrases import format_count

if TYPE_CHECKING:
    from memcli.records import Status

_PASS_COMMANDS = ("segment", "topics", "compress", "summarize", "merge", "agenda", "forget", "reflect", "erase")


@add_pass_options
def consolidate(options: PassOptions, as_json: AsJson = False) -> None:
    """Run every pass with pending work. Safe for cron.

    It also embeds the turns stored with `--defer`, and creates the daily backup.

    \b
    Examples:
      mem consolidate
      mem consolidate -m MODEL --max-calls 50 --dry-run
    """
    with open_journal() as journal:
        render.print_pass_report(journal.consolidate(**options), as_json)


def status(as_json: AsJson = False) -> None:
    """Show journal statistics and pending work.

    \b
    Example:
      mem status
    """
    with open_journal() as journal:
        journal_status = journal.status()
    if as_json:
        output.write_json(journal_status)
        return
    for name, value in _list_status_rows(journal_status):
        output.write_text(f"{name:<10} {strip_control_codes(value)}")
    if journal_status.advice:
        output.print_notice(journal_status.advice)


def _list_status_rows(report: Status) -> Iterator[tuple[str, str]]:
    size = f"{report.bytes / 1e6:,.1f} MB" if report.bytes else "not made yet"
    yield "Journal", f"{report.path} ({size})"
    if not report.first or not report.last:
        yield "Turns", "none yet: start with `mem note` or `mem add`"
        return
    date_range = render.format_date_range(report.first, report.last)
    yield "Turns", f"{report.turns:,} in {format_count(report.conversations, 'conversation')}, {date_range}"
    flag_counts = {flag: getattr(report, flag) for flag in ("private", "forgotten", "pinned")}
    if flags := [f"{count:,} {flag}" for flag, count in flag_counts.items() if count]:
        yield "", ", ".join(flags)
    if derived_counts := [format_count(count, kind) for kind, count in report.memories.items() if count]:
        yield "Derived", ", ".join(derived_counts)
    yield "Activity", f"{_format_sparkline(report.activity)}  {len(report.activity)} weeks to {report.last.date()}"
    yield "Embedding", report.embedding
    if report.learned:
        yield (
            "Ranking",
            f"{format_count(len(report.learned), 'weight')} adjusted by use (`mem config ranking.adjustment`)",
        )
    pending_counts = report.pending
    pending_work = [f"{format_count(pending_counts['embed'], 'turn')} to embed"] if "embed" in pending_counts else []
    pending_work += [name for name in pending_counts if name in _PASS_COMMANDS]
    if not pending_work and pending_counts.keys() - {"reindex", "backfill"}:
        pending_work = ["passes"]
    yield "Pending", f"{', '.join(pending_work)}: run `mem consolidate`" if pending_work else "nothing"
    if "reindex" in pending_counts:
        yield "", f"{format_count(pending_counts['reindex'], 'turn')} left of a change of model: run `mem reindex`"
    if "backfill" in pending_counts:
        yield (
            "",
            f"{format_count(pending_counts['backfill'], 'unit')} from an older version of a pass: "
            "run `mem consolidate`",
        )
    if report.awaiting_erasure:
        yield "To erase", f"erased in another journal, hidden here: mem erase {' '.join(report.awaiting_erasure)}"


def _format_sparkline(counts: Sequence[int]) -> str:
    max_count = max(counts, default=0) or 1
    return "".join("·▁▂▃▄▅▆▇█"[ceil(8 * count / max_count)] for count in counts)


def config(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", show_default=False)] = None,
    value: Annotated[str | None, typer.Argument(metavar="[VALUE]", show_default=False)] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Restore the default.")] = False,
    as_json: AsJson = False,
) -> None:
    """List, read or change the journal's settings.

    \b
    Examples:
      mem config
      mem config forgetting off
      mem config --unset chat.model
    """
    if unset and (key is None or value is not None):
        raise UsageError("--unset takes one key and no value: mem config --unset chat.model")
    descriptions = Journal.describe_settings(key)
    is_update = unset or value is not None
    with open_journal(create=value is not None) as journal:
        if key is not None and is_update:
            journal.configure(key, value)
        values = journal.config()
    if as_json:
        output.write_json(values if key is None else {key: values[key]})
    elif key is not None and is_update:
        output.write_text(f"{key} = {_format_setting_value(values[key]) or '(unset)'}")
    elif key is not None:
        output.write_text(_format_setting_value(values[key]))
    else:
        for name, setting_value in values.items():
            value_text = render.shorten_text(_format_setting_value(setting_value), 56) or "(unset)"
            output.write_text(f"{name} = {value_text}\n    {descriptions[name]}")


def _format_setting_value(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        value = [f"{name} {delta:+.3f}" for name, delta in value.items()]
    return strip_control_codes(", ".join(value) if isinstance(value, list) else "" if value is None else str(value))


def backup(path: Annotated[str, typer.Argument(metavar="PATH")], as_json: AsJson = False) -> None:
    """Write a consistent copy of the journal file.

    PATH is a new file, or a directory for a dated file. Other commands may write during the backup.

    \b
    Example:
      mem backup ~/backups/
    """
    with open_journal() as journal:
        backup_path = str(journal.backup(path))
    if as_json:
        output.write_json({"path": backup_path})
    else:
        output.write_text(f"Copied to {collapse_whitespace(backup_path)}.")


def doctor(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild corrupt derived data.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the file, its indexes, the model and the permissions.

    The exit status is 1 if a problem remains.

    \b
    Example:
      mem doctor --repair
    """
    with open_journal() as journal:
        findings = journal.doctor(repair=repair)
    if as_json:
        output.write_json(findings)
    else:
        for finding in findings:
            result = f"{'repaired' if finding.repaired else 'PROBLEM'}: {finding.problem}" if finding.problem else "ok"
            output.write_text(f"{finding.check:<12} {collapse_whitespace(result)}")
    failed_checks = [finding.check for finding in findings if finding.problem and not finding.repaired]
    # The message of a failed model check already includes its remedy.
    if set(failed_checks) - {"model"}:
        backup_directory = f"{journal.path.resolve()}.backups"
        recovery_hint = (
            f"Restore a backup (automatic ones go to {backup_directory}), and save what `mem export` can still read."
        )
        output.print_notice(recovery_hint if repair else "`mem doctor --repair` rebuilds the derived data.")
    if failed_checks:
        raise typer.Exit(1)


def reindex(
    embedding: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Switch to this model: multilingual (a 480 MB download), default, a Hugging Face name, a directory, "
            "or llm:ID for an embedding model of llm, which then receives all non-private text.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild the indexes, or change the embedding model.

    Recall uses the old index until the new one is complete. If it is interrupted, run it again to resume.

    \b
    Examples:
      mem reindex
      mem reindex --embedding multilingual
    """
    with open_journal(create=embedding is not None) as journal:
        report = journal.reindex(embedding)
    model_name, turn_count_text = collapse_whitespace(report.embedding), format_count(report.embedded, "turn")
    if as_json:
        output.write_json(report)
    elif report.embedding != report.previous:
        output.write_text(f"Switched to {model_name}, and embedded {turn_count_text}.")
    elif embedding is None:
        output.write_text(f"Indexed {turn_count_text} with {model_name}.")
    else:
        output.write_text(f"The journal already uses {model_name}. `mem reindex` alone rebuilds its indexes.")
