"""SIGTERM and SIGHUP handling: both unwind the stack as Ctrl-C does."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

TERMINATION_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SIGNAL_POLL_SECONDS = 1.0


class Terminated(KeyboardInterrupt):
    """Raised for SIGTERM or SIGHUP. Code that resumes after Ctrl-C must re-raise it."""


@contextmanager
def handle_signals(signal_numbers: list[signal.Signals], callback: Callable[[int], None]) -> Iterator[None]:
    """Call `callback` for each signal while the context is open. An ignored signal (as under `nohup`) stays ignored."""

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        _detach_closed_terminal()
        callback(signal_number)

    with ExitStack() as stack:
        for signal_number in signal_numbers:
            if signal.getsignal(signal_number) != signal.SIG_IGN:
                stack.callback(signal.signal, signal_number, signal.signal(signal_number, handle_signal))
        yield


@contextmanager
def raise_on_termination() -> Iterator[list[int]]:
    """Raise `Terminated` on the first termination signal. Yields the list of received signal numbers."""
    received_signals: list[int] = []

    def raise_once(signal_number: int) -> None:
        received_signals.append(signal_number)
        # Both the kernel and the shell send SIGHUP, and the second one must not interrupt the cleanup.
        if len(received_signals) == 1:
            raise Terminated

    with handle_signals(TERMINATION_SIGNALS, raise_once), _interrupt_blocking_reads():
        yield received_signals


@contextmanager
def _interrupt_blocking_reads() -> Iterator[None]:
    """Interrupt system calls periodically, so that Python runs its pending signal handlers.

    A signal that arrives between two system calls of one buffered read is otherwise not handled until the pipe fills
    the buffer or closes.
    """
    with ExitStack() as stack:
        if hasattr(signal, "setitimer"):
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, lambda number, frame: None))
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _SIGNAL_POLL_SECONDS, _SIGNAL_POLL_SECONDS)
        yield


def _detach_closed_terminal() -> None:
    """Redirect stdout and stderr to the null device if their terminal is closed, so that cleanup code can print."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            null_descriptor = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null_descriptor, descriptor)
            os.close(null_descriptor)
