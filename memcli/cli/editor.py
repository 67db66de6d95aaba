"""Text input from the user's editor or from stdin."""

import io
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memcli.cli import output
from memcli.cli.journal_options import selected_journal_path
from memcli.cli.signals import TERMINATION_SIGNALS, handle_signals
from memcli.errors import MemError, UsageError
from memcli.paths import resolve_journal_path

if TYPE_CHECKING:
    from subprocess import Popen

_CHUNK_BYTES = 1_048_576
_MAX_BYTES_PER_CHARACTER = 4
# NUL padding in UTF-16 and UTF-32, and UTF-8 continuation bytes.
_NON_LEADING_BYTES = bytes([0, *range(0x80, 0xC0)])
_EXIT_TIMEOUT_SECONDS = 5
_AUTOSAVE_TIMEOUT_SECONDS = 0.5
_POLL_INTERVAL_SECONDS = 0.05


def read_stdin() -> str:
    """Read and decode stdin. Raises `UsageError` as soon as the input exceeds the size limit of a turn."""
    from memcli.text.limits import MAX_TURN_CHARACTERS

    buffer, character_count = io.BytesIO(), 0
    while chunk := sys.stdin.buffer.read(_CHUNK_BYTES):
        buffer.write(chunk)
        character_count += len(chunk.translate(None, _NON_LEADING_BYTES))
        if max(character_count, buffer.tell() // _MAX_BYTES_PER_CHARACTER) > MAX_TURN_CHARACTERS + _CHUNK_BYTES:
            raise UsageError(
                f"stdin exceeds the limit of {MAX_TURN_CHARACTERS:,} characters per turn. "
                "Nothing was stored. Split the text."
            )
    return _decode_text(buffer)


def _decode_text(buffer: io.BytesIO) -> str:
    from memcli.text.decoding import choose_encoding

    return buffer.getvalue().decode(choose_encoding(buffer, None, output.print_notice), "replace").lstrip("\ufeff")


@contextmanager
def edit_text(initial_text: str = "") -> Iterator[str]:
    """Yield the text that the user writes in `$VISUAL` or `$EDITOR`. The `with` block must store it.

    If the editor fails or the block raises, changed text is printed to stderr, and also written to a file if stderr is
    not a terminal. SIGTERM and SIGHUP stop the editor, and are deferred until the block has stored the text so far.
    """
    import tempfile

    editor = _Editor()
    try:
        # A private directory also contains the editor's swap and backup files.
        with (
            handle_signals(TERMINATION_SIGNALS, editor.received_signals.append),
            tempfile.TemporaryDirectory(prefix="mem-", ignore_cleanup_errors=True) as directory,
        ):
            path, text, is_stored = Path(directory) / "entry.md", initial_text, False
            path.write_text(initial_text, encoding="utf-8")
            try:
                is_successful = editor.edit_file(path)
                text = _read_file(path) if is_successful and not editor.received_signals else editor.recover_text(path)
                if not (is_successful or editor.received_signals):
                    raise MemError(f"The editor {editor.command_line!r} failed, so nothing was stored.")
                yield text
                is_stored = True
                if editor.received_signals:
                    output.print_notice("The editor was terminated. The text written so far was stored.")
            finally:
                if not is_stored and text.strip() not in ("", initial_text.strip()):
                    _preserve_text(text)
    finally:
        if editor.received_signals:
            signal.raise_signal(editor.received_signals[0])


class _Editor:
    """The editor subprocess. A signal number appended to `received_signals` stops it."""

    def __init__(self) -> None:
        default_editor = "notepad" if os.name == "nt" else "vi"
        self.command_line = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default_editor
        self.received_signals: list[int] = []

    def edit_file(self, path: Path) -> bool:
        """Run the editor on `path`, and return whether it exited with status 0."""
        import subprocess

        # Ctrl-C reaches the whole process group, and only the editor should act on it.
        with handle_signals([signal.SIGINT], lambda signal_number: None):
            try:
                process = subprocess.Popen([*split_command(self.command_line), str(path)])
            except (OSError, ValueError) as error:
                raise MemError(f"Cannot start the editor {self.command_line!r}: {error}. Set EDITOR.") from error
            while process.returncode is None and not self.received_signals:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_INTERVAL_SECONDS)
            self._stop_process(process)
        return process.returncode == 0

    def _stop_process(self, process: Popen[bytes]) -> None:
        import subprocess

        # The editor may have received the same signal, and a second one would interrupt its autosave.
        with suppress(subprocess.TimeoutExpired):
            process.wait(_AUTOSAVE_TIMEOUT_SECONDS)
        process.terminate()
        try:
            process.wait(_EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def recover_text(self, path: Path) -> str:
        """Return the edited text, including the unsaved buffer that a terminated vim, nano or Emacs left behind."""
        import subprocess

        if any(path.parent.glob(f".{path.name}.sw?")):
            command = [*split_command(self.command_line), "-e", "-s", "-r", str(path), "-c", "wq!"]
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(command, input=b"", capture_output=True, timeout=_EXIT_TIMEOUT_SECONDS, check=False)
        autosave_paths = (path.with_name(f"{path.name}.save"), path.with_name(f"#{path.name}#"))
        return next(filter(None, map(_read_file, autosave_paths)), None) or _read_file(path)


def _read_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return ""


def split_command(command_line: str, *, is_windows: bool = os.name == "nt") -> list[str]:
    """Split a command line into arguments. An unquoted path of an executable is one argument, even with spaces."""
    import shutil

    if shutil.which(command_line):
        return [command_line]
    lexer = shlex.shlex(command_line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if is_windows:
        lexer.escape = ""  # A backslash is the path separator.
    return list(lexer)


def _preserve_text(text: str) -> None:
    """Print `text` to stderr. Unless that is a terminal, also write it to a file beside the journal."""
    import tempfile

    output.print_notice(f"The command did not complete. This is the text from the editor:\n\n{text.strip()}\n")
    if sys.stderr.isatty():
        return
    for directory in (resolve_journal_path(selected_journal_path.get()).parent, None):
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(".md", "mem-unsaved-", directory)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
            output.print_notice(f"The text is also in {path}")
            return


def join_words(words: list[str]) -> str:
    """Join `words` with spaces. A leading or trailing `-` is replaced by stdin, on its own lines.

    A dash between words is punctuation, so it does not consume the input of an enclosing `while read` loop.
    """
    if words[-1] == "-":
        return "\n".join([" ".join(words[:-1]), read_stdin()])
    if words[0] == "-":
        return "\n".join([read_stdin().rstrip(), " ".join(words[1:])])
    return " ".join(words)
