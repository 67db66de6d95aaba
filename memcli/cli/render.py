"""Formatting of memories and reports. Stored text is stripped of control codes and wrapped in `Text`."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from memcli.cli import output
from memcli.records import DERIVED_KINDS, Fact, Memory, Plan, Segment, Summary, Topic, Turn
from memcli.text.cleaning import collapse_whitespace, strip_control_codes
from memcli.text.phrases import format_count

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from memcli.records import PassReport

ID_STYLE = "cyan"
_PERIOD_LABELS = {"all": "the whole journal", "conversation": "a conversation"}


def format_timestamp(timestamp: datetime) -> str:
    """Format `timestamp` as weekday, date and time. Midnight denotes a date-only value, so its time is omitted."""
    return f"{timestamp:%a} {timestamp.date()}" + (
        f" {timestamp:%H:%M}" if (timestamp.hour, timestamp.minute) != (0, 0) else ""
    )


def format_date_range(start: datetime, end: datetime) -> str:
    """Format the dates of `start` and `end` as a range, or as one date if they are equal."""
    return str(start.date()) if start.date() == end.date() else f"{start.date()} to {end.date()}"


def shorten_text(text: str, max_length: int) -> str:
    """Collapse `text` to one line, and truncate it to `max_length` characters, at a word boundary if possible."""
    line = collapse_whitespace(text[: 4 * max_length + 100])
    if len(line) <= max_length:
        return line
    break_index = line.rfind(" ", max_length * 2 // 3, max_length)
    return line[: break_index if break_index > 0 else max_length - 1].rstrip(",;:") + "…"


def format_label(memory: Memory) -> str:
    """Return the speaker of a turn, or the kind and title, period or date of a derived memory."""
    if isinstance(memory, Turn):
        return "note" if memory.source == "note" else collapse_whitespace(memory.speaker)
    if isinstance(memory, Segment | Topic) and memory.title:
        return f"{memory.kind}: {collapse_whitespace(memory.title)}"
    if isinstance(memory, Summary):
        return f"summary of {_PERIOD_LABELS.get(memory.period) or collapse_whitespace(memory.period)}"
    if isinstance(memory, Plan):
        start = f"some time {memory.start} to {memory.end}" if memory.vague else memory.start[:16].replace("T", " ")
        return f"{'deadline' if memory.deadline else 'plan for'} {start}{', repeating' if memory.repeat else ''}"
    return memory.kind


def list_flags(memory: Memory) -> list[str]:
    """Return the flags that are set on `memory`, its non-default status and its tags."""
    flags = [flag for flag in ("private", "pinned", "forgotten") if getattr(memory, flag)]
    if isinstance(memory, Fact | Plan) and memory.status not in ("current", "planned"):
        flags.append(memory.status)
    if isinstance(memory, Turn):
        flags += ["reference"] * memory.reference + [f"#{collapse_whitespace(tag)}" for tag in memory.tags]
    return flags


def build_heading(memory: Memory, extra_flags: Iterable[str] = ()) -> Text:
    """Return a styled line with the id, timestamp, label and flags of `memory`, followed by `extra_flags`."""
    from rich.text import Text

    parts = [(memory.id, ID_STYLE), (format_timestamp(memory.time), "dim"), (format_label(memory), "bold")]
    parts += [(flag, "yellow") for flag in (*list_flags(memory), *extra_flags)]
    return Text("  ").join(Text(text, style) for text, style in parts)


def indent_text(text: str | Text, style: str = "", indent: int = 2) -> RenderableType:
    """Return a renderable that indents every wrapped line of `text` by `indent` columns."""
    from rich.padding import Padding
    from rich.text import Text

    return Padding(
        Text(strip_control_codes(text), style) if isinstance(text, str) else text, (0, 0, 0, indent), expand=False
    )


def format_memory_line(memory: Memory, width: int = 78) -> str:
    """Format `memory` as one line of about `width` characters, for lists and confirmations."""
    if isinstance(memory, Segment | Topic | Summary):
        return shorten_text(f"{memory.id} {format_label(memory)}", width).replace(" ", "  ", 1)
    prefix = f"{memory.id}  {memory.time.date()}  {format_label(memory)}: "
    return prefix + shorten_text(memory.text, max(30, width - len(prefix)))


def print_pass_report(report: PassReport, as_json: bool = False, *, as_notice: bool = False) -> None:
    """Print the changes and model usage in `report`. With `as_notice`, print to stderr and leave stdout for results."""
    if as_json:
        output.write_json(report)
        return
    lines = [f"embed: {format_count(report.embedded, 'turn')}"] * bool(report.embedded)
    for result in report.passes:
        changes = [
            f"{format_count(count, kind)} {change_type}"
            for change_type in ("added", "changed", "removed")
            for kind, count in getattr(result, change_type).items()
            if kind in DERIVED_KINDS or kind == "strength"
        ]
        lines += [f"{result.name}: {', '.join(changes)}"] * bool(changes)
    if usage := report.usage:
        tokens = f"{usage.input_tokens:,} tokens in"
        tokens = f"about {tokens}" if report.dry_run else f"{tokens} and {usage.output_tokens:,} out"
        lines.append(f"{report.model}: {format_count(usage.calls, 'call')}, {tokens}")
        if usage.junk:
            output.print_notice(
                f"{format_count(usage.junk, 'reply')} unusable ({usage.last_junk}): used the local method instead."
            )
    if report.dry_run:
        lines.append("This was a dry run: nothing was saved." if lines else "Nothing would change.")
    elif not lines and not as_notice:
        lines.append("Nothing changed." if any(result.units for result in report.passes) else "Nothing is due.")
    for line in lines:
        (output.print_notice if as_notice else output.write_text)(strip_control_codes(line))


def print_memories(memories: Sequence[Memory], print_line: Callable[[str], None], limit: int = 20) -> None:
    """Print one line for each of the first `limit` memories, and the count of the rest."""
    for memory in memories[:limit]:
        print_line(f"  {format_memory_line(memory)}")
    if len(memories) > limit:
        print_line(f"  and {len(memories) - limit:,} more")
