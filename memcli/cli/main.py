"""The entry point: maps exceptions to exit statuses, and configures the process for fast startup."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from memcli.cli.signals import Terminated, raise_on_termination
from memcli.errors import MemError, UsageError

_LONG_RUNNING_ARGUMENTS = ("chat", "mcp", "add", "consolidate", "reindex", "--batch")


def run_command_line(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    from memcli.cli import output
    from memcli.cli.app import create_app

    try:
        try:
            create_app()(args=list(arguments), prog_name="mem")
        except SystemExit:
            sys.stdout.flush()
            raise
    except SystemExit as exit:
        return exit.code if isinstance(exit.code, int) else int(exit.code is not None)
    except output.ClosedPipe, BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except MemError as error:
        output.print_error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        output.print_error(f"{error.filename or 'I/O error'}: {error.strerror or error}.")
        return 1
    return 0


def main() -> None:
    _configure_streams()
    arguments = sys.argv[1:]
    # Each setting cuts a cold `recall` by at least 10%. They are process-wide, so the library does not apply them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not any(argument in _LONG_RUNNING_ARGUMENTS for argument in arguments):
        gc.disable()
    gc.set_threshold(50_000)
    if _find_command_name(arguments) in ("recall", "context", "ask") and "--help" not in arguments:
        from memcli.journal import Journal

        Journal.preload_encoder()
    # The MCP server cannot unwind while its stdin thread blocks, so it keeps the default signal actions.
    termination = nullcontext(list[int]()) if _find_command_name(arguments) == "mcp" else raise_on_termination()
    exit_status = 0
    with suppress(Terminated), termination as received_signals:
        exit_status = run_command_line(arguments)
    with suppress(OSError):
        sys.stderr.flush()
    # The journal is closed and the output is flushed, so skip interpreter finalization.
    os._exit(128 + received_signals[0] if received_signals else exit_status)


def _configure_streams() -> None:
    """Replace each closed standard stream with the null device, and encode redirected output as UTF-8."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # This reserves the lowest free descriptor, which a file opened later could otherwise receive.
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def _find_command_name(arguments: Sequence[str]) -> str | None:
    command_arguments = arguments[2:] if arguments[:1] == ["--db"] else arguments
    return next((argument for argument in command_arguments if not argument.startswith("-")), None)
