"""`mem agenda` and its subcommands."""

import io
import sys
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, add_filter_options
from memcli.cli.render import ID_STYLE
from memcli.records import Filter
from memcli.text.cleaning import collapse_whitespace, strip_control_codes

if TYPE_CHECKING:
    from rich.console import RenderableType

    from memcli.journal import Journal
    from memcli.records import AgendaPlan

agenda = typer.Typer(add_completion=False, subcommand_metavar="[add|move|done|cancel ...]")

PlanId = Annotated[str, typer.Argument(metavar="ID", help="The plan, such as p3.", show_default=False)]
Occurrence = Annotated[str | None, typer.Option(metavar="DATE", help="Only this occurrence of a repeating plan.")]

_IMPORTANCE_MARKERS = ((0.8, "!!!", "bold red"), (0.6, "!!", "yellow"), (0.4, "!", ""), (0.0, "", ""))
_IMPORTANCE_TOLERANCE = 0.05


@agenda.callback(invoke_without_command=True)
@add_filter_options
def show_agenda(
    context: typer.Context,
    filters: Filter,
    all: Annotated[bool, typer.Option("--all", help="Include past, done and cancelled plans.")] = False,
    ics: Annotated[bool, typer.Option("--ics", help="Print iCalendar, for a calendar program.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show your plans and deadlines, or change them.

    Plans are extracted from your messages and notes. Here --since, --until and --on match a plan's scheduled date.
    Importance is shown as !, !! or !!!; `mem edit ID --importance` overrides it.

    \b
    Examples:
      mem agenda --on "next week"
      mem agenda add Dentist tomorrow at 3
      mem agenda move p3 Friday 10am
      mem agenda --ics > plans.ics
    """
    if context.invoked_subcommand:
        if all or ics or as_json or filters.is_filtered:
            raise typer.BadParameter(f"Options go after `agenda {context.invoked_subcommand}`, not before it.")
        return
    if ics and as_json:
        raise typer.BadParameter("Pass either --ics or --json, not both.")
    with open_journal() as journal:
        if ics:
            _write_calendar(journal.agenda_ics(filters=filters, all=all))
            return
        plans, today = journal.agenda(filters=filters, all=all), journal.now().date()
        upcoming_plans = journal.agenda() if not as_json and any(plan.clashes for plan in plans) else []
    if as_json:
        output.write_json(plans)
    elif plans:
        output.print_paged(_render_plans_by_day(plans, [*upcoming_plans, *plans], today))
    elif filters.is_filtered:
        output.print_notice("No plans match.")
    else:
        output.print_notice('Nothing is planned. Try: mem note "Dentist tomorrow at 3"')


@agenda.command()
def add(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="Title and date.", show_default=False)],
    at: Annotated[str | None, typer.Option(metavar="DATE", help="The date, if WORDS has none.")] = None,
    importance: Annotated[float | None, typer.Option(metavar="0..1", help="The plan's importance.")] = None,
    private: Annotated[bool, typer.Option("--private", help="Never show it to a language model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a plan or a deadline.

    \b
    Examples:
      mem agenda add Choir every Thursday at 7pm
      mem agenda add "Tax return due" --at "31 January" --importance 0.9
    """
    with open_journal(create=True) as journal:
        plan = journal.add_plan(" ".join(words), at, importance=importance, private=private)
        _print_plan("Added", plan, journal, as_json)


@agenda.command()
def move(
    id: PlanId,
    time_words: Annotated[
        list[str], typer.Argument(metavar="WHEN...", help="A day, a time or both.", show_default=False)
    ],
    as_json: AsJson = False,
) -> None:
    """Reschedule a plan. An omitted day or time is unchanged.

    \b
    Examples:
      mem agenda move p3 next Friday
      mem agenda move p3 an hour later
    """
    with open_journal() as journal:
        plan = journal.move_plan(id, " ".join(time_words))
        _print_plan("Moved", plan, journal, as_json)


@agenda.command()
def done(id: PlanId, on: Occurrence = None, as_json: AsJson = False) -> None:
    """Mark a plan as done; if it repeats, its next occurrence.

    \b
    Example:
      mem agenda done p3
    """
    with open_journal() as journal:
        plan = journal.finish_plan(id, on=on)
        _print_plan("Done" if plan.status == "done" else "Done this time. Next is", plan, journal, as_json)


@agenda.command()
def cancel(id: PlanId, on: Occurrence = None, as_json: AsJson = False) -> None:
    """Cancel a plan. `mem undo` restores it.

    \b
    Examples:
      mem agenda cancel p3
      mem agenda cancel p5 --on "next Thursday"
    """
    with open_journal() as journal:
        plan = journal.cancel_plan(id, on=on)
        _print_plan("Cancelled" if plan.status == "cancelled" else "Skipped. Next is", plan, journal, as_json)


def _write_calendar(text: str) -> None:
    # iCalendar requires UTF-8 and CRLF on every platform, so disable newline translation.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    output.write_text(text, end="")


def _print_plan(action: str, plan: AgendaPlan, journal: Journal, as_json: bool) -> None:
    if as_json:
        output.write_json(plan)
        return
    today = journal.now().date()
    time_text = (
        f"some time {_format_period(plan, today)}"
        if plan.vague
        else f"{_format_date(_get_start_date(plan), today)} {_format_time_range(plan)}"
    )
    labels = ["overdue"] if plan.overdue else []
    parts = [collapse_whitespace(plan.text), time_text.rstrip(), *labels, *_list_labels(plan, today)]
    output.write_text(strip_control_codes(f"{action} {plan.id}: {', '.join(parts)}."))
    for conflict in _describe_conflicts(plan, journal.agenda()) if plan.clashes else ():
        output.write_text(f"It {conflict}.")


def _render_plans_by_day(
    plans: Sequence[AgendaPlan], other_plans: Sequence[AgendaPlan], today: date
) -> Iterator[RenderableType]:
    from rich.table import Table
    from rich.text import Text

    id_width, time_width = max(len(plan.id) for plan in plans), max(len(_format_time_range(plan)) for plan in plans)
    sorted_plans = sorted(plans, key=lambda plan: (not plan.overdue, _get_start_date(plan), plan.vague))
    for index, (heading, group) in enumerate(groupby(sorted_plans, lambda plan: _format_heading(plan, today))):
        yield Text("\n" * bool(index) + heading, "bold red" if heading == "Overdue" else "bold")
        table = Table.grid()
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for plan in group:
            marker, style = next(
                (marker, style) for threshold, marker, style in _IMPORTANCE_MARKERS if plan.importance >= threshold
            )
            text = Text(collapse_whitespace(plan.text), "" if plan.status == "planned" else "strike dim")
            labels = [f"was due {_format_date(_get_start_date(plan), today)}"] if plan.overdue else []
            labels += _list_labels(plan, today) + ([plan.status] if plan.status != "planned" else [])
            text = Text.assemble(text, (f"  ({', '.join(labels)})", "dim") if labels else "")
            for conflict in _describe_conflicts(plan, other_plans):
                text.append(f"\n{conflict}", "yellow")
            time_range = _format_time_range(plan).ljust(time_width)
            table.add_row(
                Text.assemble("  ", (plan.id.ljust(id_width), ID_STYLE), f"  {time_range} ", (f"{marker:>3} ", style)),
                text,
            )
        yield table


def _parse_local_time(iso_timestamp: str) -> datetime:
    """Parse `iso_timestamp` and convert it to the local time zone. A naive value is not converted."""
    timestamp = datetime.fromisoformat(iso_timestamp)
    return timestamp.astimezone() if timestamp.tzinfo else timestamp


def _get_start_date(plan: AgendaPlan) -> date:
    return _parse_local_time(plan.start).date()


def _format_time_range(plan: AgendaPlan) -> str:
    if "T" not in plan.start:
        return ""
    ends_on_start_date = (
        plan.end
        and "T" in plan.end
        and plan.end != plan.start
        and _parse_local_time(plan.end).date() == _get_start_date(plan)
    )
    return f"{_parse_local_time(plan.start):%H:%M}" + (
        f"-{_parse_local_time(plan.end):%H:%M}" if plan.end and ends_on_start_date else ""
    )


def _format_date(day: date, today: date) -> str:
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")


def _get_end_date(plan: AgendaPlan) -> date:
    return _parse_local_time(plan.end or plan.start).date()


def _format_period(plan: AgendaPlan, today: date) -> str:
    return f"from {_format_date(_get_start_date(plan), today)} to {_format_date(_get_end_date(plan), today)}"


def _format_heading(plan: AgendaPlan, today: date) -> str:
    if plan.overdue:
        return "Overdue"
    if plan.vague:
        return f"Some time {_format_period(plan, today)}"
    relative_prefix = {-1: "Yesterday, ", 0: "Today, ", 1: "Tomorrow, "}.get((_get_start_date(plan) - today).days, "")
    return relative_prefix + _format_date(_get_start_date(plan), today)


def _list_labels(plan: AgendaPlan, today: date) -> list[str]:
    from memcli.text.dates.formatting import format_recurrence

    labels = [
        "deadline" if plan.deadline and not plan.overdue else "",
        f"until {_format_date(_get_end_date(plan), today)}"
        if _get_end_date(plan) > _get_start_date(plan) and not plan.vague
        else "",
        format_recurrence(plan.repeat) if plan.repeat else "",
        collapse_whitespace(plan.speaker) if plan.speaker != "user" else "",
        "private" if plan.private else "",
    ]
    return list(filter(None, labels))


def _describe_conflicts(plan: AgendaPlan, other_plans: Sequence[AgendaPlan]) -> Iterator[str]:
    for other_plan in {
        other_plan.id: other_plan for other_plan in other_plans if other_plan.id in plan.clashes
    }.values():
        importance_difference = plan.importance - other_plan.importance
        if abs(importance_difference) < _IMPORTANCE_TOLERANCE:
            comparison = "which matters about as much"
        else:
            comparison = "and matters more" if importance_difference > 0 else "which matters more"
        yield f"clashes with {other_plan.id} {collapse_whitespace(other_plan.text)}, {comparison}"
