"""Render the README's picture from the actual output of `mem`: python docs/make_picture.py"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

REPOSITORY_ROOT = Path(__file__).parent.parent
COMMAND_LINES = [
    "add examples/chat.txt --me Ann",
    'note "Dentist on Thursday at 3pm"',
    'recall "which novel did Bob like?" -n 1',
    'recall "how do I pay the animal doctor?" -n 1',
    "facts",
]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, (Path(directory) / "screen").open("w") as console_file:
        console = Console(record=True, width=84, file=console_file)
        environment = {
            "MEM_DB": f"{directory}/journal.db",
            "MEM_NOW": "2025-06-02T09:00",
            "FORCE_COLOR": "1",
            "COLUMNS": "84",
        }
        for index, command_line in enumerate(COMMAND_LINES):
            command = [sys.executable, "-m", "memcli", *shlex.split(command_line)]
            output = subprocess.check_output(command, cwd=REPOSITORY_ROOT, env=os.environ | environment, text=True)
            console.print(Text.assemble("\n" * bool(index), ("$ ", "green"), (f"mem {command_line}", "bold")))
            console.print(Text.from_ansi(output.rstrip()))
        # Rich's template loads its font from the web. Remove that rule to use the viewer's monospace font.
        svg = console.export_svg(title="mem", unique_id="mem")
    start, end = svg.index("@font-face"), svg.index(".mem-matrix")
    (REPOSITORY_ROOT / "docs/picture.svg").write_text(svg[:start] + svg[end:], encoding="utf-8")


if __name__ == "__main__":
    main()
