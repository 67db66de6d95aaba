"""`mem chat`, `mem ask`, `mem feedback` and `mem reflect`."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, PassOptions, add_filter_options, add_pass_options
from memcli.errors import MODEL_SELECTION_HINT
from memcli.records import Filter, Insight
from memcli.text.cleaning import strip_control_codes
from memcli.text.phrases import format_id_list

if TYPE_CHECKING:
    from rich.console import RenderableType

    from memcli.records import Answer

_DEFAULT_INSIGHT_LIMIT = 20

Model = Annotated[
    str | None,
    typer.Option("--model", "-m", metavar="MODEL", help="The language model. [default: chat.model]"),
]
WindowSize = Annotated[
    int | None, typer.Option(metavar="TOKENS", help="The token limit of one request. [default: 6000]")
]


def chat(
    model: Model = None,
    resume: Annotated[bool, typer.Option("--continue", "-c", help="Continue the last chat.")] = False,
    conversation: Annotated[
        str | None, typer.Option(metavar="KEY", help="Start or continue this conversation.")
    ] = None,
    persona: Annotated[
        str | None, typer.Option(metavar="NAME", help="companion, or the path of a persona file.")
    ] = None,
    window: WindowSize = None,
    lines: Annotated[bool, typer.Option("--lines", help="Send each line of piped input as a message.")] = False,
    as_json: AsJson = False,
) -> None:
    """Talk with a language model that remembers.

    Everything is saved. Type /help in the chat for its commands. Piped input is one message.

    \b
    Examples:
      mem chat -m MODEL --persona companion
      echo "What did I decide about the flat?" | mem chat -c
    """
    from memcli.cli.repl import ChatRepl

    with (
        open_journal(create=True) as journal,
        journal.chat(
            model=model, conversation=conversation, resume=resume, persona=persona, window=window
        ) as chat_loop,
    ):
        repl = ChatRepl(journal, chat_loop, as_json)
        is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not (lines or as_json)
        if not (repl.run_interactive() if is_interactive else repl.run_piped(lines or sys.stdin.isatty())):
            raise typer.Exit(1)


@add_filter_options
def ask(
    filters: Filter,
    question: Annotated[list[str] | None, typer.Argument(metavar="QUESTION", show_default=False)] = None,
    model: Model = None,
    window: WindowSize = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model answer from the journal.

    The answer cites its memories. With no model, it prints the evidence.

    \b
    Examples:
      mem ask "where does Mara's brother work?"
      mem ask "what sample size did they use?" --tag paper --window 2000
    """
    spinner = output.create_console(stderr=True).status("") if sys.stderr.isatty() else nullcontext()
    with open_journal() as journal:
        with spinner:
            answer = journal.ask(" ".join(question or ()), model=model, filters=filters, window=window)
        if as_json:
            output.write_json(answer)
        else:
            _print_answer(answer)
    if answer.invented:
        output.print_notice(
            f"The model cited {format_id_list(answer.invented)} without having seen it. The citation was removed."
        )
    if answer.model is None:
        fallback_notice = ", so only the evidence is shown" if answer.known else ""
        output.print_notice(f"No language model is available{fallback_notice}.\n{MODEL_SELECTION_HINT}")
    elif answer.known and not answer.cited:
        output.print_notice(
            f"The answer cites nothing, so verify it. The model received {format_id_list(answer.recalled, limit=5)}."
        )


def _print_answer(answer: Answer) -> None:
    from memcli.cli.streaming import parse_markdown

    if answer.model and sys.stdout.isatty():
        output.create_console().print(parse_markdown(answer.text))
    else:
        output.write_text(strip_control_codes(answer.text))
    for memory in answer.cited:
        output.create_console(stderr=True).print(render.format_memory_line(memory), style="dim", soft_wrap=True)


def feedback(
    id: Annotated[str, typer.Argument(metavar="ID", help="A memory, or a chat reply (rates its citations).")],
    useful: Annotated[bool, typer.Option("--useful/--not-useful", help="Whether it helped.")] = True,
    query: Annotated[str | None, typer.Option(metavar="TEXT", help="The query that retrieved it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Mark a memory as useful or not useful.

    It ranks higher or lower from then on. If the query is known, the ranking weights are updated too.

    \b
    Examples:
      mem feedback t41
      mem feedback t7 --not-useful --query "where did I park?"
    """
    with open_journal() as journal:
        result = journal.feedback(id, useful=useful, query=query)
    if as_json:
        output.write_json(result)
    else:
        ids = format_id_list([memory.id for memory in result.memories])
        ranking_notice = " The ranking has learned from it." if result.learned else ""
        output.write_text(f"Marked {ids} as {'useful' if useful else 'not useful'}.{ranking_notice}")


@add_filter_options
@add_pass_options
def reflect(
    filters: Filter,
    options: PassOptions,
    all: Annotated[bool, typer.Option("--all", help="List every insight, not only the latest.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find themes, trends, changes and lessons.

    With a model, it also asks questions of recent memories, or of those that a filter selects, and stores the answers.

    \b
    Examples:
      mem reflect
      mem reflect -m MODEL --tag papers
    """
    with open_journal() as journal:
        report = journal.reflect(filters=filters, **options)
        render.print_pass_report(report, as_json and report.dry_run, as_notice=not report.dry_run)
        if report.dry_run:
            return
        insights = journal.insights(filters=filters, limit=None if all or as_json else _DEFAULT_INSIGHT_LIMIT)
    if report.usage and not report.usage.calls and options["max_calls"] != 0:
        output.print_notice("Too little is new for the model to reflect on.")
    if as_json:
        output.write_json(insights)
    elif insights:
        output.print_paged(_render_insights(insights))
    else:
        output.print_notice("No insights yet. They are derived from recurring topics, changes and chat corrections.")


def _render_insights(insights: list[Insight]) -> Iterator[RenderableType]:
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    table.add_column(style=render.ID_STYLE, no_wrap=True)
    table.add_column(overflow="fold")
    for insight in insights:
        flags = "".join(f"  {flag}" for flag in render.list_flags(insight))
        citations = f" [{format_id_list(insight.sources, limit=3)}]"
        table.add_row(
            insight.id, Text.assemble(strip_control_codes(insight.text), (citations, "dim"), (flags, "yellow"))
        )
    yield table
