"""Incremental Markdown rendering of a streamed reply."""

import re

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner

from memcli.text.cleaning import strip_control_codes


def parse_markdown(text: str) -> Markdown:
    """Parse `text` as Markdown, preserving line breaks, literal `<tags>` and link URLs."""
    markdown_document = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown_document.parsed = (
        MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).parse(strip_control_codes(text))
    )
    for token in (child for block in markdown_document.parsed for child in block.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
    return markdown_document


class MarkdownStream:
    """Prints each completed block and redraws only the incomplete one, so that a long reply scrolls correctly."""

    def __init__(self, console: Console) -> None:
        self._console, self._buffer, self._has_printed = console, "", False
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(self, console=console, transient=True, refresh_per_second=12)

    def __enter__(self) -> MarkdownStream:
        self._live.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._live.stop()
        self.flush()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._buffer.strip():
            yield self._spinner
            return
        lines = self._render_lines(self._buffer)
        for line in lines[2 - console.height :]:
            yield from (*line, Segment.line())
        # Put the cursor on a new line. After a full line, the echoed "^C" would wrap and corrupt the redraw.
        yield Segment(" ")

    def write(self, chunk: str) -> None:
        self._buffer += chunk
        if block_start := _find_last_block_start(self._buffer):
            complete_blocks, self._buffer = self._buffer[:block_start], self._buffer[block_start:]
            self._print_blocks(complete_blocks)

    def flush(self) -> None:
        """Print the buffered text, even if its last block is incomplete."""
        text, self._buffer = self._buffer, ""
        self._print_blocks(text)

    def _print_blocks(self, text: str) -> None:
        if text.strip():
            self._console.print(SegmentLines(self._render_lines(text), new_lines=True))
            self._has_printed = True

    def _render_lines(self, text: str) -> list[list[Segment]]:
        """Render `text`, with exactly one leading blank line after an earlier block. Rich adds its own to a list."""
        lines = self._console.render_lines(parse_markdown(text), pad=False)
        if lines and not "".join(segment.text for segment in lines[0]).strip():
            lines = lines[1:]
        return [[], *lines] if self._has_printed else lines


def _find_last_block_start(text: str) -> int:
    """Return the offset of the last block: after a blank line, outside a code fence and not a list item. 0 if none."""
    offsets = [match.end() for match in re.finditer(r"\n\n(?=[^\s\d*+-])", text)]
    return next(
        (offset for offset in reversed(offsets) if len(re.findall(r"(?m)^ *(?:```|~~~)", text[:offset])) % 2 == 0), 0
    )
