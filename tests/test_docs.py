"""The manual describes the product: its commands exist and run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from memcli.cli.app import COMMANDS, create_app
from memcli.settings import SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_in_the_manual(name):
    manual = (ROOT / "docs/commands.md").read_text()
    [row] = re.findall(rf"^\| `mem {name}[ `].*", manual, re.MULTILINE)
    shared_sections = {"filters": "Filters", "pass options": "Passes"}
    row += "".join(
        manual.split(f"## {title}")[1].split("\n## ")[0] for words, title in shared_sections.items() if words in row
    )
    command = typer.main.get_command(create_app()).get_command(None, name)
    options = {option for parameter in command.params for option in parameter.opts if option.startswith("--")}
    assert options - {"--json"} <= set(re.findall(r"--[a-z-]+", row))


def test_every_setting_is_in_the_manual():
    assert [key for key in SETTINGS if f"`{key}`" not in (ROOT / "docs/commands.md").read_text()] == []


def test_the_tour_runs_and_each_step_prints_something(mem, monkeypatch):
    monkeypatch.chdir(ROOT)
    steps = re.findall(r"^\$ mem (.*)", (ROOT / "docs/tour.md").read_text(), re.MULTILINE)
    step_outputs = [mem(*shlex.split(step)).out for step in steps]
    assert len(step_outputs) > 10
    assert all(step_outputs)
    assert "Piranesi" in step_outputs[4]
    assert "sesame" in step_outputs[-1]


def test_readme_setup_command_recalls_the_answer(tmp_path):
    """Skip the installation steps, which `.ci/run` extracts from the README's test command."""
    command = re.search(
        r"^python3 -m venv.*?(\.tools/bin/uv run -q mem .*)", (ROOT / "README.md").read_text(), re.MULTILINE
    )[1]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    command = command.replace(".tools/bin/uv run -q mem", shlex.join([sys.executable, "-m", "memcli"]))
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=os.environ, capture_output=True, text=True, check=True)
    assert "Piranesi" in done.stdout


def test_readme_examples_run(mem, monkeypatch):
    monkeypatch.chdir(ROOT)
    steps = re.findall(r"^mem (.*?)(?: +#.*)?$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert steps
    for step in steps:
        # A chat would reach for the hosted default model.
        assert mem(*shlex.split(step), *["--help"] * step.startswith("chat")).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{file}#{anchor}")
    assert broken == []
