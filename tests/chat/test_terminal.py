"""The terminal loop, in a real process on a pseudo-terminal."""

import io
import os
import select
import subprocess
import sys
import threading

import pytest
from rich.console import Console

from memcli.cli.streaming import MarkdownStream, parse_markdown

REPLY = (
    "Use a `<div>` or <span>.\nNext line.\n\n1. one\n\n2. two\n\n```\na\n\nb\n```\n\nSee [it](http://x.test) :smile:"
)


def test_streamed_markdown_matches_unstreamed_output():
    streamed_console, unstreamed_console = (Console(file=io.StringIO(), width=60) for _ in range(2))
    with MarkdownStream(streamed_console) as stream:
        for character in REPLY:
            stream.write(character)
    unstreamed_console.print(parse_markdown(REPLY))
    text = streamed_console.file.getvalue()
    assert text.split() == unstreamed_console.file.getvalue().split()
    for expected in ("<div> or <span>.", "\nNext line.", "2 two", "http://x.test", ":smile:"):
        assert expected in text


def test_partial_block_reserves_columns_for_the_ctrl_c_echo():
    console = Console(file=io.StringIO(), width=60)
    stream = MarkdownStream(console)
    stream.write("A paragraph that has not ended")
    *_, last_line = console.render_lines(stream, pad=False)
    assert sum(len(part.text) for part in last_line) + len("^C") < console.width


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_terminal_chat_handles_typing_pasting_and_interrupts(server, journal):
    unblock_event = threading.Event()
    server.replies += ["First **reply**.", ("Endless", unblock_event), "Third reply."]
    master, slave = os.openpty()
    # A test run that was started in the background ignores Ctrl-C, and its children would too.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    script += "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); from memcli.cli.main import main; main()"
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen([sys.executable, "-c", script, "chat"], **streams, env=env, start_new_session=True)
    output = b""

    def send_keys_after(expected, keys):
        nonlocal output
        while expected not in output:
            assert select.select([master], [], [], 60)[0], output
            output += os.read(master, 4096)
        output = output.split(expected, 1)[1]
        os.write(master, keys)

    prompt = b"\x1b[?2004h"  # The line editor enables bracketed paste mode at each prompt.
    try:
        send_keys_after(prompt, b"\x1b[200~pasted\nlines\x1b[201~\\\rtyped\r")
        send_keys_after(b"First \x1b[1mreply", b"")
        send_keys_after(prompt, b"a story\r")
        send_keys_after(b"Endless", b"\x03")
        send_keys_after(b"Stopped.", b"")
        send_keys_after(prompt, b"\x1b[A\r")
        send_keys_after(b"Third reply.", b"")
        send_keys_after(prompt, b"\x04")
        assert process.wait(60) == 0
    finally:
        unblock_event.set()
        process.kill()
        os.close(master)
        os.close(slave)
    expected = ["pasted\nlines\ntyped", "First **reply**.", "a story", "Endless […]", "a story", "Third reply."]
    assert [turn.text for turn in journal.log()] == expected
