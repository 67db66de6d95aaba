"""`mem segment`, `mem compress`, `mem topics` and `mem summarize`."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, PassOptions, add_filter_options, add_pass_options
from memcli.errors import UsageError
from memcli.records import Filter, Summary, Topic
from memcli.text.cleaning import collapse_whitespace, sanitize_text, strip_control_codes
from memcli.text.diary_lines import DiaryLine, parse_diary_lines
from memcli.text.phrases import format_count

if TYPE_CHECKING:
    from rich.console import RenderableType

    from memcli.records import Lesson

_DEFAULT_LIMIT = 20


@add_pass_options
def segment(
    options: PassOptions,
    learn: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Improve the model's guidelines from labelled dialogues.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Split conversations into titled segments.

    `mem add` does this locally. With a model, the local segments are recomputed.

    \b
    Examples:
      mem segment -m MODEL --max-calls 50
      mem segment -m MODEL --learn labelled.jsonl
    """
    if learn and options["rebuild"]:
        raise UsageError("--learn changes no segment. Run `mem segment --rebuild` after it.")
    with open_journal(create=learn is not None and not options["dry_run"]) as journal:
        if learn is None:
            render.print_pass_report(journal.segment(**options), as_json)
            return
        learning_report = journal.learn_segmenting(
            learn, model=options["model"], max_calls=options["max_calls"], dry_run=options["dry_run"]
        )
    if as_json:
        output.write_json(learning_report)
    else:
        output.write_text(strip_control_codes("\n".join(_format_learning_report(learning_report))))


def _format_learning_report(report: Lesson) -> Iterator[str]:
    usage = report.usage
    if report.before is None:
        yield (
            f"Learning from {format_count(report.dialogues, 'dialogue')} "
            f"would take about {format_count(usage.calls, 'call')}"
        )
        yield f"and {usage.input_tokens:,} tokens in. This was a dry run: nothing was sent."
        return
    if report.after is None:
        yield f"The model scores {report.before:.3f}, and no new guidelines could be tried. Nothing changed."
    elif report.kept:
        yield f"The score rose from {report.before:.3f} to {report.after:.3f}, so these guidelines are kept:"
        yield report.guidelines
    else:
        yield f"The score went from {report.before:.3f} to {report.after:.3f}, so the new guidelines are not kept."
    yield f"{format_count(usage.calls, 'call')}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out."
    if usage.junk:
        yield f"{format_count(usage.junk, 'reply')} unusable ({usage.last_junk})."


@add_pass_options
def compress(
    options: PassOptions,
    rate: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The fraction of the text to keep. [default: 0.75]")
    ] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="local, or llmlingua (a 710 MB download).")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a denoised copy of each segment.

    It only removes words, and never a negation, number, name, date or identifier. The turns are unchanged.
    `mem show` prints a segment's copy.

    \b
    Examples:
      mem compress --rate 0.6
      mem compress --method llmlingua
    """
    with open_journal() as journal:
        render.print_pass_report(journal.compress(rate=rate, method=method, **options), as_json)


@add_filter_options
@add_pass_options
def topics(
    filters: Filter,
    options: PassOptions,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, metavar="N", help="The top N; 0 for all. [default: 20]")
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="List every topic, forgotten ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the recurring topics of your conversations.

    `mem show ID` prints a topic's summary and timeline. With a model, the topics are merged and summarised again.

    \b
    Examples:
      mem topics --since "last March"
      mem topics -m MODEL --max-calls 20
    """
    _reject_restricted_model_pass(filters, options)
    effective_limit = (None if all or as_json else _DEFAULT_LIMIT) if limit is None else limit or None
    with open_journal() as journal:
        if any(options.values()) or journal.has_pending_topics():
            report = journal.join_topics(**options)
            render.print_pass_report(report, as_json and report.dry_run, as_notice=not report.dry_run)
        if options["dry_run"]:
            return
        matching_topics = journal.topics(filters=filters, limit=effective_limit, all=all)
    if as_json:
        output.write_json(matching_topics)
    elif matching_topics:
        output.print_paged(_render_topics(matching_topics))
    else:
        output.print_notice(
            "No topics match the filters." if filters.is_filtered else "No subject recurs often enough to form a topic."
        )


def _reject_restricted_model_pass(filters: Filter, options: PassOptions) -> None:
    """Raise `UsageError` for `-m` with a tag or project filter, which limits the listing but not the pass."""
    if options["model"] and (filters.tags or filters.not_tags or filters.project is not None):
        raise UsageError(
            "--tag, --not-tag and --project limit what is listed, but -m sends every public turn, so nothing was sent. "
            "Run the command with -m or with the filter."
        )


def _render_topics(topic_list: list[Topic]) -> Iterator[RenderableType]:
    from rich.text import Text

    for topic in topic_list:
        parts = [(topic.id, render.ID_STYLE), (collapse_whitespace(topic.title), "bold")]
        parts += [(f"{format_count(len(topic.segments), 'segment')}, last on {topic.time.date()}", "dim")]
        parts += [(flag, "yellow") for flag in render.list_flags(topic)]
        yield Text("  ").join(Text(text, style) for text, style in parts)
        for last_line in parse_diary_lines(topic.text)[-1:]:
            yield render.indent_text(render.shorten_text(last_line.text, 150))


@add_filter_options
@add_pass_options
def summarize(
    filters: Filter,
    options: PassOptions,
    period: Annotated[list[str] | None, typer.Argument(metavar="[PERIOD]", show_default=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a conversation, a period or the whole journal.

    PERIOD is a date in words, or one of days, weeks and months for all of those. Each line cites its turns.

    \b
    Examples:
      mem summarize last week
      mem summarize months --since 2024
      mem summarize --conversation standup
    """
    _reject_restricted_model_pass(filters, options)
    period_text = sanitize_text(" ".join(period or ()))
    with open_journal() as journal:
        journal.summaries(period_text, filters=filters)  # Validate the period before any model call.
        report = journal.summarize(**options)
        render.print_pass_report(report, as_json and report.dry_run, as_notice=not report.dry_run)
        if report.dry_run:
            return
        summaries = journal.summaries(period_text, filters=filters)
    if as_json:
        output.write_json(summaries)
    elif summaries:
        output.print_paged(
            part
            for index, summary in enumerate(summaries)
            for part in _render_summary(summary, add_blank_line=index > 0)
        )
    else:
        output.print_notice(
            "No turns match the period or filters."
            if period_text or filters.is_filtered
            else "No turns to summarise yet."
        )


def _render_summary(summary: Summary, add_blank_line: bool) -> Iterator[RenderableType]:
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    flags = "".join(f"  {flag}" for flag in render.list_flags(summary))
    yield Text.assemble(
        "\n" * add_blank_line, (summary.id, render.ID_STYLE), "  ", (_format_period(summary), "bold"), (flags, "yellow")
    )
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for line in parse_diary_lines(summary.text) or [DiaryLine(None, summary.text, ())]:
        citations = ", ".join(f"t{turn_id}" for turn_id in line.turn_ids)
        table.add_row(
            str(line.day or "-"),
            Text.assemble(strip_control_codes(line.text), " ", (f"[{citations}]", render.ID_STYLE)),
        )
    yield Padding(table, (0, 0, 0, 2), expand=False)


def _format_period(summary: Summary) -> str:
    if re.fullmatch(r"\d{4}-W\d\d", summary.period):
        monday = date.fromisoformat(summary.period)
        return f"The week of {monday} to {monday + timedelta(days=6)}"
    titles = {"all": "The whole journal", "conversation": f"A conversation, from {summary.time.date()}"}
    is_day = summary.period == summary.time.date().isoformat()
    return titles.get(summary.period) or (f"{summary.time:%A} {summary.period}" if is_day else f"{summary.time:%B %Y}")
