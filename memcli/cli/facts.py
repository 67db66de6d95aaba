"""`mem facts`, `mem profile` and `mem merge`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.cli.options import AsJson, PassOptions, add_filter_options, add_pass_options
from memcli.records import Fact, Filter
from memcli.text.cleaning import collapse_whitespace, sanitize_text

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.segment import Segment

    from memcli.records import Profile

_MAX_LISTED_SOURCES = 3


@add_filter_options
def facts(
    filters: Filter,
    about: Annotated[str | None, typer.Option(metavar="NAME", help='One person: "me", "Ana", "assistant".')] = None,
    all: Annotated[bool, typer.Option("--all", help="Include superseded and merged facts.")] = False,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="The facts valid on this date.")] = None,
    as_json: AsJson = False,
) -> None:
    """List facts about you and the people you know.

    Each fact cites its source turns. Correct one with `mem edit`, or hide it with `mem forget`.

    \b
    Examples:
      mem facts --about me
      mem facts --as-of "last March"
    """
    with open_journal() as journal:
        matching_facts = journal.facts(about and sanitize_text(about), all=all, as_of=as_of, filters=filters)
    if as_json:
        output.write_json(matching_facts)
    elif matching_facts:
        output.print_paged(_render_groups(_group_by_person(matching_facts)))
    elif about or as_of or filters.is_filtered:
        output.print_notice("No facts match. `mem facts --all` lists every fact.")
    else:
        output.print_notice('No facts yet. They are extracted from statements such as:\n  mem note "I live in Ghent"')


@add_filter_options
def profile(
    filters: Filter,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The person. By default, you.")] = None,
    by_day: Annotated[bool, typer.Option("--by-day", help="Group the facts by day.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show your profile, or another person's.

    It lists the most important current facts that have not decayed. After `mem merge -m MODEL` it also has the
    model's assessment of personality and mood.

    \b
    Examples:
      mem profile
      mem profile Ana --by-day --since "last month"
    """
    with open_journal() as journal:
        person_profile = journal.profile(name and sanitize_text(name), filters=filters)
    if as_json:
        output.write_json(person_profile)
    elif by_day and person_profile.days:
        output.print_paged(
            _render_groups(
                {f"{profile_day.day:%a} {profile_day.day}": profile_day.facts for profile_day in person_profile.days}
            )
        )
    elif person_profile.sections:
        output.print_paged(_render_groups(person_profile.sections))
    else:
        output.print_notice(_format_empty_profile_notice(person_profile, name))


def _format_empty_profile_notice(person_profile: Profile, name: str | None) -> str:
    if person_profile.days:
        return "Every fact has decayed or ended. `mem facts --all` still lists them."
    if name:
        return f"No facts about {collapse_whitespace(name)}. `mem facts` lists the known people."
    return "No facts about you yet.\nIf you have a speaker name in imported chats, set it: `mem config me NAME`."


@add_pass_options
def merge(options: PassOptions, as_json: AsJson = False) -> None:
    """Extract facts, and merge duplicates.

    `mem add` does this automatically with the local method. With -m, a language model looks for the facts that it
    missed, and judges which restate or replace each other.

    \b
    Example:
      mem merge -m MODEL --max-calls 50
    """
    with open_journal() as journal:
        render.print_pass_report(journal.merge(**options), as_json)


def _group_by_person(fact_list: list[Fact]) -> dict[str, list[Fact]]:
    """Group facts by person, the user first. Facts about a person's relatives and pets join that person's group."""
    facts_by_person: dict[str, list[Fact]] = {"user": []}
    for fact in fact_list:
        facts_by_person.setdefault(fact.subject.partition("'s ")[0], []).append(fact)
    return {name: person_facts for name, person_facts in facts_by_person.items() if person_facts}


def _render_groups(groups: dict[str, list[Fact]]) -> Iterator[RenderableType]:
    from rich.segment import Segments
    from rich.text import Text

    console = output.create_console()
    indent = max(len(fact.id) for group_facts in groups.values() for fact in group_facts) + 4
    for index, (title, group_facts) in enumerate(groups.items()):
        yield Text("\n" * bool(index) + collapse_whitespace("You" if title == "user" else title), "bold")
        yield Segments(_render_facts(group_facts, indent, console))


def _render_facts(fact_list: Sequence[Fact], indent: int, console: Console) -> Iterator[Segment]:
    """Yield each fact's id and wrapped text. For thousands of facts, a rich `Table` is several times slower."""
    from rich.cells import cell_len
    from rich.segment import Segment
    from rich.style import Style
    from rich.text import Text

    text_width = max(1, console.width - indent)
    for fact in fact_list:
        yield Segment(f"  {fact.id}".ljust(indent), Style.parse(render.ID_STYLE))
        used_width = 0
        for part, style in _list_styled_parts(fact):
            lines = (
                [part]
                if cell_len(part) <= text_width
                else [line.plain.rstrip() for line in Text(part).wrap(console, text_width)]
            )
            for index, line in enumerate(lines):
                if index or (used_width and used_width + 2 + cell_len(line) > text_width):
                    yield Segment("\n" + " " * indent)
                    used_width = 0
                padded_line = f"  {line}" if used_width else line
                yield Segment(padded_line, Style.parse(style))
                used_width += cell_len(padded_line)
        yield Segment.line()


def _list_styled_parts(fact: Fact) -> list[tuple[str, str]]:
    """Return (text, style) pairs for the text, flags, validity and sources of `fact`."""
    omitted_count = len(fact.sources) - _MAX_LISTED_SOURCES
    sources = " ".join(fact.sources[-_MAX_LISTED_SOURCES:]) + (f" +{omitted_count}" if omitted_count > 0 else "")
    flags = [(flag, "yellow") for flag in render.list_flags(fact)]
    return [(collapse_whitespace(fact.text), "none"), *flags, (f"({_format_validity(fact)}; {sources})", "dim")]


def _format_validity(fact: Fact) -> str:
    if fact.valid_to:
        return f"{fact.valid_from} to {fact.valid_to}" if fact.valid_from else f"before {fact.valid_to}"
    is_event = fact.relation in ("did", "feels", "recommended", "promised")
    return f"{fact.valid_from}" if is_event else f"since {fact.valid_from}"
