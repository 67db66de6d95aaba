"""`mem export --format markdown`."""

import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memcli.importing.diary import quote_text
from memcli.text.diary_lines import MARKER_PREFIX

FRAGMENTS = [
    *"\\`*_[]()<>~|&#;!+-=.: \t\n\xa0\u3000a1é語",
    "\n\n",
    "    ",
    "```",
    "12. ",
    "3) ",
    "&amp;",
    "__",
    "---",
    "<b>",
]


def render_as_text(markdown):
    """Return the text that CommonMark displays for a block quote. Fails on any other markup."""
    blocks = []
    for token in MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)[1:-1]:
        assert token.type in ("paragraph_open", "paragraph_close", "inline", "fence")
        if token.type == "fence":
            blocks.append(token.content.removesuffix("\n"))
        elif token.type == "inline":
            assert {child.type for child in token.children} <= {"text", "hardbreak"}
            blocks.append("".join("\n" if child.type == "hardbreak" else child.content for child in token.children))
    return "\n\n".join(blocks)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join).map(str.strip))
@example("__init__ and a_b\n\n\n\n7. July\n21. July\n\ndef f():\n\treturn '```'\n\n    pass")
def test_quoted_text_renders_unchanged(text):
    assert render_as_text(quote_text(text)) == text


@pytest.fixture
def export_diary(mem, tmp_path):
    """Store three notes on two days and export them. Return a function that exports again."""
    for day, text in (("01", "Repotted the fig"), ("01", "Called the plumber"), ("02", "Bought stamps")):
        mem("note", "--defer", "--at", f"2025-04-{day}", text)

    def run_export(*arguments, status=0):
        return mem("export", "--format", "markdown", tmp_path / "diary", *arguments, status=status)

    run_export()
    return run_export


@pytest.fixture
def first_page(tmp_path):
    return tmp_path / "diary" / "2025-04-01.md"


@pytest.mark.parametrize(
    "edit_page",
    [
        lambda text: text.replace("fig", "fig tree"),
        lambda text: text + "An afterthought\n",
        lambda text: text.partition(MARKER_PREFIX)[0],
        lambda text: text.partition(MARKER_PREFIX)[0] + "<!-- Written by mem export. -->\n",
    ],
)
def test_edited_page_is_neither_replaced_nor_deleted(mem, export_diary, first_page, edit_page):
    first_page.write_text(expected_text := edit_page(first_page.read_text()))
    mem("forget", "t1")
    assert "not overwritten" in export_diary().err
    mem("forget", "t2")
    export_diary()
    assert first_page.read_text() == expected_text


@pytest.mark.parametrize("filters", [(), ("--on", "2020-01-01")])
@pytest.mark.parametrize("command", [("forget", "t2", "t3"), ("erase", "t2", "t3", "--yes")])
def test_export_deletes_removed_turns_from_existing_pages(mem, export_diary, first_page, command, filters):
    mem(*command)
    assert "Removed 1 outdated page" in export_diary(*filters).out
    assert list(first_page.parent.iterdir()) == [first_page]
    assert "fig" in first_page.read_text()
    assert "plumber" not in first_page.read_text()


def test_export_deletes_undone_and_redated_turns_from_their_old_pages(mem, export_diary, first_page):
    mem("undo")
    mem("edit", "t2", "--at", "2025-04-03")
    export_diary()
    assert sorted(path.stem for path in first_page.parent.iterdir()) == ["2025-04-01", "2025-04-03"]
    assert "plumber" not in first_page.read_text()


def test_pages_of_another_journal_are_kept(mem, export_diary, first_page, tmp_path):
    expected_pages = {path: path.read_text() for path in first_page.parent.iterdir()}
    mem("--db", tmp_path / "new.db", "note", "--defer", "--at", "2025-04-01", "A new journal")
    assert "another journal" in export_diary("--db", tmp_path / "new.db").err
    assert {path: path.read_text() for path in first_page.parent.iterdir()} == expected_pages


def test_failed_write_keeps_the_previous_page(mem, export_diary, first_page, monkeypatch):
    def fail_sync(descriptor):
        raise OSError(28, "No space left on device")

    expected_text = first_page.read_text()
    mem("forget", "t1")
    monkeypatch.setattr(os, "fsync", fail_sync)
    assert f"{first_page}: No space" in export_diary(status=1).err
    assert first_page.read_text() == expected_text
    assert len(list(first_page.parent.iterdir())) == 2


def test_stdout_export_has_the_marker(mem, export_diary):
    assert mem("export", "--format", "markdown").out.count(f"\n{MARKER_PREFIX}") == 2


def test_missing_journal_creates_no_directory(mem, tmp_path):
    mem("export", "--format", "markdown", tmp_path / "diary", status=1)
    assert not list(tmp_path.iterdir())
