"""Terminal and pipe output. Results go to stdout; notices, progress and errors go to stderr."""

import json
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from memcli.cli.signals import handle_signals
from memcli.progress import Reporter
from memcli.records import to_json
from memcli.text.cleaning import strip_control_codes

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

# Quitting early ends a pager with SIGINT (2), or an earlier command of its pipeline with SIGPIPE (13).
_PAGER_SUCCESS_STATUSES = (0, -2, 128 + 2, 128 + 13)
_PROGRESS_DELAY_SECONDS = 0.4
_PROGRESS_LOG_INTERVAL_SECONDS = 15


class ClosedPipe(BaseException):
    """Raised when the reader of stdout closes the pipe, as `head` does. The exit status is 0."""


def write_text(text: str, end: str = "\n") -> None:
    """Write `text` to stdout and flush. The caller must strip control codes from stored text."""
    try:
        sys.stdout.write(text + end)
        sys.stdout.flush()
    except BrokenPipeError as error:
        raise ClosedPipe from error


def encode_json(value: Any) -> str:
    """Encode `value` as one line of JSON. Escapes control codes, and all non-ASCII text unless stdout is UTF-8."""
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    text = json.dumps(to_json(value), ensure_ascii=not is_utf8)
    unsafe_pattern = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    return (
        text
        if text.isascii() and "\x7f" not in text
        else re.sub(unsafe_pattern, lambda match: f"\\u{ord(match[0]):04x}", text)
    )


def write_json(value: Any) -> None:
    """Write `value`, a record or plain data, to stdout as one line of JSON."""
    write_text(encode_json(value))


def create_console(*, stderr: bool = False) -> Console:
    """Return a rich console with markup, emoji codes and highlighting disabled. It styles only terminal output."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_paged(renderables: Iterable[RenderableType]) -> None:
    """Print `renderables`, through a pager if they exceed the terminal height."""
    console = create_console()
    with console.capture() as capture:
        for renderable in renderables:
            console.print(renderable)
    text = re.sub(r"(?m) +$", "", capture.get())
    if not (sys.stdout.isatty() and text.count("\n") >= console.height and _run_pager(text)):
        write_text(text, end="")


def _run_pager(text: str) -> bool:
    """Run `$PAGER` in a shell with `text` as its input. Returns False if the caller must print the text itself."""
    import shutil
    import subprocess

    if not (command_line := os.environ.get("PAGER", "less").strip()) or not sys.stdin.isatty():
        return False
    # Without pipefail, a pipeline whose first command fails exits with status 0.
    bash = shutil.which("bash") if os.name != "nt" else None
    command = [bash, "-o", "pipefail", "-c", command_line] if bash else command_line
    try:
        pager = subprocess.Popen(command, shell=not bash, stdin=subprocess.PIPE, env={"LESS": "FRX", **os.environ})
    except OSError:
        return False
    # Ctrl-C is meant for the pager, which keeps the terminal until it exits.
    with pager, handle_signals([signal.SIGINT], lambda signal_number: None):
        try:
            pager.communicate(text.encode(sys.stdout.encoding, "replace"))
        finally:
            pager.terminate()
    return pager.returncode in _PAGER_SUCCESS_STATUSES


def print_notice(message: str) -> None:
    """Print `message` to stderr without control codes, ignoring write errors."""
    with suppress(OSError):
        print(strip_control_codes(message), file=sys.stderr, flush=True)


def print_error(message: str) -> None:
    print_notice(f"Error: {message}")


class TerminalReporter(Reporter):
    """Prints notices to stderr. Long operations show a progress bar, or periodic lines if stderr is redirected."""

    def notice(self, message: str) -> None:
        print_notice(message)

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        is_terminal, completed_count = sys.stderr.isatty(), 0
        next_report_time = time.monotonic() + (
            _PROGRESS_DELAY_SECONDS if is_terminal else _PROGRESS_LOG_INTERVAL_SECONDS
        )
        update_bar: Callable[[int], None] | None = None

        def advance_progress(step_count: int) -> None:
            nonlocal completed_count, next_report_time, update_bar
            completed_count += step_count
            if is_terminal and not update_bar and (time.monotonic() > next_report_time or (total or 0) > 200):
                update_bar = stack.enter_context(_show_progress_bar(strip_control_codes(label), total))
            if update_bar:
                update_bar(completed_count)
            elif time.monotonic() > next_report_time:
                print_notice(f"{label}: {completed_count:,}" + (f" of {total:,}" if total else ""))
                next_report_time = time.monotonic() + _PROGRESS_LOG_INTERVAL_SECONDS

        with ExitStack() as stack:
            advance_progress(0)
            yield advance_progress


@contextmanager
def _show_progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=create_console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total)
        yield lambda completed_count: progress.update(task, completed=completed_count)
