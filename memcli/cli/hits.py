"""Search execution and result rendering for `mem recall`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from memcli.cli import output, render
from memcli.cli.journal_options import open_journal
from memcli.records import Filter, Segment, Summary, Topic, Turn
from memcli.text.cleaning import collapse_whitespace
from memcli.text.phrases import format_count

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from memcli.journal import Journal
    from memcli.records import Hit

DEFAULT_LIMIT = 10
MATCH_STYLE = "bold green"
_EXCERPT_LENGTH = 300
_SECONDARY_EXCERPT_LENGTH = 150
_MAX_MATCHING_LINES, _MAX_SUMMARY_LINES = 3, 20
_MIN_LISTED_CONTRIBUTION = 0.25
_CLOSE_MATCH_THRESHOLD = 0.6


@dataclass(frozen=True, kw_only=True)
class Searcher:
    """Runs queries with the options of `mem recall`. Each item of `kind` is a comma-separated list of memory kinds."""

    limit: int = DEFAULT_LIMIT
    kind: Sequence[str] = ()
    filters: Filter = field(default_factory=Filter)
    explain: bool = False
    deep: bool = False
    wander: bool = False

    def run_query(self, query: str, as_json: bool) -> None:
        with open_journal() as journal:
            hits = self._find_hits(journal, query)
            if as_json:
                output.write_json([_serialize_hit(hit, self.explain) for hit in hits])
            elif hits:
                if hits[0].score < _CLOSE_MATCH_THRESHOLD and not (self.wander or self.kind):
                    output.print_notice("Nothing matches closely. The nearest results:")
                output.print_paged(_render_hits(hits, self.explain))
            else:
                output.print_notice(
                    _format_no_match_notice(journal, is_filtered=self.filters.is_filtered or bool(self.kind))
                )

    def run_batch(self) -> None:
        with open_journal() as journal:
            for line in sys.stdin.buffer:
                hits = self._find_hits(journal, line.decode("utf-8-sig", "replace").strip())
                output.write_json([_serialize_hit(hit, self.explain) for hit in hits])

    def _find_hits(self, journal: Journal, query: str) -> Sequence[Hit]:
        if self.wander:
            return journal.wander(query, limit=self.limit, filters=self.filters) if query else []
        kinds = [name.strip().lower() for names in self.kind for name in names.split(",")]
        return journal.recall(query, limit=self.limit, kinds=kinds, filters=self.filters, deep=self.deep)


def _serialize_hit(hit: Hit, explain: bool) -> dict[str, Any]:
    contributions = (
        {name: round(contribution, 3) for name, contribution in _sort_contributions(hit) if abs(contribution) >= 0.0005}
        if explain
        else None
    )
    return hit.to_json() | ({} if contributions is None else {"explain": contributions})


def _sort_contributions(hit: Hit) -> list[tuple[str, float]]:
    return sorted(hit.parts.items(), key=lambda item: -abs(item[1]))


def _format_no_match_notice(journal: Journal, *, is_filtered: bool) -> str:
    if not journal.log(limit=1):
        return "The journal is empty. Add turns with `mem add` or `mem note`."
    if is_filtered:
        return "Nothing matches within these filters."
    return "Nothing matches. Try other words, or browse with `mem log`."


def _render_hits(hits: Sequence[Hit], explain: bool) -> Iterator[RenderableType]:
    from rich.text import Text

    for index, hit in enumerate(hits):
        if index:
            yield Text()
        memory = hit.memory
        flags = [format_count(len(memory.sources), "turn")] if isinstance(memory, Segment | Topic) else []
        yield render.build_heading(memory, flags + ["outdated"] * (hit.outdated and isinstance(memory, Turn)))
        yield from (render.indent_text(_highlight_matches(line, hit, style)) for line, style in _list_styled_lines(hit))
        if explain:
            yield render.indent_text(_format_explanation(hit), "dim", indent=4)


def _list_styled_lines(hit: Hit) -> Iterator[tuple[str, str]]:
    """Yield a (text, style) pair for each line below the heading of `hit`."""
    from memcli.text.excerpt import extract_excerpt, select_best_lines

    memory = hit.memory
    if hit.question:
        question = render.shorten_text(_find_last_question(hit.question.text), _SECONDARY_EXCERPT_LENGTH)
        yield f"{render.format_label(hit.question)} asked: {question}", "dim"
    if isinstance(memory, Summary | Topic):
        # A summary that matched by period has no `hit.turn`, and is printed with the larger line limit.
        line_count = _MAX_MATCHING_LINES if hit.turn else _MAX_SUMMARY_LINES
        yield from (
            (render.shorten_text(line, _EXCERPT_LENGTH), "")
            for line in select_best_lines(memory.text, hit.terms * bool(hit.turn), line_count)
        )
    elif isinstance(memory, Segment) and hit.turn:
        excerpt = extract_excerpt(hit.turn.text, hit.terms, hit.focus, _EXCERPT_LENGTH)
        yield f"{hit.turn.id} {render.format_label(hit.turn)}: {excerpt}", ""
    else:
        yield extract_excerpt(memory.text, hit.terms, "" if hit.turn else hit.focus, _EXCERPT_LENGTH), ""
        if hit.turn:
            excerpt = extract_excerpt(hit.turn.text, hit.terms, hit.focus, _SECONDARY_EXCERPT_LENGTH)
            yield f"{hit.turn.id} {render.format_label(hit.turn)}: {excerpt}", "dim"


def _find_last_question(text: str) -> str:
    from memcli.text.sentences import split_sentences

    trailing_sentences = split_sentences(text[-2000:]) or [text]
    return next(
        (sentence for sentence in reversed(trailing_sentences) if "?" in sentence or "？" in sentence),
        trailing_sentences[-1],
    )


def _highlight_matches(text: str, hit: Hit, style: str = "") -> Text:
    from rich.text import Text

    from memcli.text.excerpt import find_matching_spans

    highlighted_text = Text(collapse_whitespace(text), style)
    for start, end in find_matching_spans(highlighted_text.plain, hit.terms):
        highlighted_text.stylize(MATCH_STYLE, start, end)
    return highlighted_text


def _format_explanation(hit: Hit) -> str:
    """Format the largest feature contributions: log-odds relative to the mean candidate, which sum to the total."""
    contributions = _sort_contributions(hit)
    if not contributions:
        return f"score {hit.score:.2f}, from its own words or dates"
    listed_contributions = [
        (name, contribution) for name, contribution in contributions if abs(contribution) >= _MIN_LISTED_CONTRIBUTION
    ]
    listed_contributions.append(
        ("others", sum(contribution for _, contribution in contributions[len(listed_contributions) :]))
    )
    breakdown = " ".join(f"{name}={contribution:+.1f}" for name, contribution in listed_contributions)
    return f"score {hit.score:.2f}, log-odds {sum(hit.parts.values()):+.1f}: {breakdown}"
