"""Privacy labels, tags and `--reference` persist per path and per conversation."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli import Journal


def build_chat(turn_count):
    return "".join(
        f"[2024-05-20 09:{index:02}] {'Ann' if index % 2 else 'Bob'}: line {index}\n" for index in range(turn_count)
    )


def build_calendar(*summaries):
    events = "".join(
        f"BEGIN:VEVENT\nUID:{summary}\nDTSTART:20250701T090000Z\nSUMMARY:{summary}\nEND:VEVENT\n"
        for summary in summaries
    )
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n"


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=20)
@given(st.lists(st.sampled_from(["grow", "rename", "copy", "pipe", "add", "again", "undo"]), min_size=2, max_size=7))
def test_private_conversation_never_has_a_public_turn(tmp_path, steps):
    directory = Path(tempfile.mkdtemp(dir=tmp_path))
    path, turn_count = directory / "chat.txt", 3
    path.write_text(build_chat(turn_count))
    with Journal(directory / "journal.db") as journal:
        operations = [journal.add(path, private=True, defer=True).operation]
        for index, step in enumerate(steps):
            turn_count += step == "grow"
            if step == "rename":
                path.unlink()
            if step in ("rename", "copy"):
                path = directory / f"chat-{index}.txt"
            path.write_text(build_chat(turn_count))
            if step == "undo" and operations:
                journal.undo(operations.pop())
            elif step in ("pipe", "add", "again"):
                sources = {"pipe": [path.read_bytes()], "add": [path], "again": []}[step]
                operations += filter(None, [journal.add(*sources, again=not sources, defer=True).operation])
        journal.add(path, defer=True)
        assert [record["private"] for record in journal.export() if record["kind"] == "turn"] == [True] * turn_count


@pytest.mark.parametrize("argument", ["vault", "vault/inner", "vault/inner/a.md", "link", "link/a.md"])
def test_options_of_empty_directory_apply_via_parent_child_or_symlink(
    run_add, list_turn_values, write_file, tmp_path, argument
):
    (tmp_path / "vault/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "vault/inner")
    run_add("--private", "--reference", "--tag", "legal", tmp_path / "vault/inner")
    write_file("vault/inner/a.md", "Draft of the will")
    run_add(tmp_path / argument)
    assert (list_turn_values("private"), list_turn_values("reference"), list_turn_values("tags")) == (
        [True],
        [True],
        [["legal"]],
    )


def test_link_inside_private_directory_is_private(run_add, list_turn_values, write_file, tmp_path):
    (tmp_path / "vault").mkdir()
    run_add("--private", tmp_path / "vault")
    (tmp_path / "vault/a.md").symlink_to(write_file("elsewhere/a.md", "Draft of the will"))
    run_add("--again")
    assert list_turn_values("private") == [True]


def test_options_survive_undo_until_reset(run_add, mem, list_turn_values, write_file):
    path = write_file("a.md", "Draft of the will")
    run_add("--private", "--tag", "legal", path)
    mem("undo")
    run_add(path)
    assert (list_turn_values("private"), list_turn_values("tags")) == ([True], [["legal"]])
    mem("undo")
    run_add("--reset", path)
    assert (list_turn_values("private"), list_turn_values("tags")) == ([True], [[]])


def test_options_are_copied_to_a_renamed_directory(run_add, list_turn_values, write_file, tmp_path):
    write_file("old/m.md", "Draft of the will")
    run_add("--private", "--tag", "legal", tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    write_file("new/a.md", "Call the notary")
    run_add(tmp_path / "new")
    assert (list_turn_values("private"), list_turn_values("tags")) == ([True] * 2, [["legal"]] * 2)


def test_extended_export_with_new_file_name_inherits_tags(run_add, list_turn_values, write_file):
    run_add("--tag", "legal", write_file("chat.txt", build_chat(3)))
    run_add(write_file("chat (1).txt", build_chat(4)))
    assert list_turn_values("tags") == [["legal"]] * 4


def test_public_clears_conversation_label_but_not_turn_flag(run_add, mem, list_turn_values, write_file):
    path = write_file("chat.txt", build_chat(3))
    run_add(path)
    mem("edit", "t1", "--private")
    run_add("--private", path)
    run_add("--public", path)
    run_add(write_file("chat.txt", build_chat(4)))
    assert list_turn_values("private") == [True, False, False, False]


def test_undo_of_public_restores_the_label(run_add, mem, list_turn_values, write_file):
    path = write_file("chat.txt", build_chat(3))
    run_add("--private", path)
    run_add("--public", path)
    mem("undo")
    run_add(stdin=build_chat(4))
    assert list_turn_values("private") == [True] * 4


def test_public_parent_keeps_a_private_subdirectory(run_add, list_turn_values, write_file, tmp_path):
    run_add("--private", write_file("vault/inner/a.md", "Draft of the will").parent)
    run_add("--public", tmp_path / "vault")
    assert list_turn_values("private") == [True]


def test_edited_copy_of_private_note_is_private(run_add, list_turn_values, write_file):
    run_add("--private", write_file("a.md", "# 2025-02-20\nDraft of the will, first version"))
    run_add(write_file("b.md", "# 2025-02-20\nDraft of the will, first version, signed"))
    assert list_turn_values("private") == [True, True]


def test_private_calendar_makes_no_other_calendar_private(run_add, list_turn_values, write_file):
    run_add("--private", write_file("a.ics", build_calendar("Notary")))
    run_add(write_file("b.ics", build_calendar("Football")))
    run_add(write_file("a (1).ics", build_calendar("Notary", "Court")))
    assert list_turn_values("private") == [True, False, True]


def test_private_record_does_not_label_its_conversation(run_add, list_turn_values):
    run_add(stdin=[{"conversation": "k", "text": "Draft of the will", "private": True}])
    run_add(stdin=[{"conversation": "k", "text": "Buy stamps"}])
    assert list_turn_values("private") == [True, False]


def test_again_keeps_manual_removals_and_explicit_options_override_them(run_add, mem, list_turn_values, write_file):
    path = write_file("a.md", "Draft of the will")
    run_add("--private", "--tag", "legal", path)
    mem("edit", "t1", "--public", "--untag", "legal")
    run_add("--again")
    assert (list_turn_values("private"), list_turn_values("tags")) == ([False], [[]])
    run_add("--private", "--tag", "legal", path)
    assert (list_turn_values("private"), list_turn_values("tags")) == ([True], [["legal"]])


def test_front_matter_tag_applies_after_an_undone_edit(run_add, mem, list_turn_values, write_file):
    run_add(write_file("a.md", "---\ndate: 2025-02-20\n---\nDraft of the will"))
    mem("edit", "t1", "--tag", "legal")
    mem("undo")
    run_add(write_file("a.md", "---\ndate: 2025-02-20\ntags: [legal]\n---\nDraft of the will"))
    assert list_turn_values("tags") == [["legal"]]


def test_turn_with_password_is_private_and_reported(mem, list_turn_values):
    chat = "Ann: how do I get online?\nBob: the wifi password is Tr0mbone!42\nAnn: thanks\n"
    assert "1 turn with a password" in mem("add", "--defer", stdin=chat).err
    mem("add", "--defer", "--public", stdin=chat)
    assert list_turn_values("private") == [False, True, False]


def test_erased_path_stays_registered_and_private(run_add, mem, list_turn_values, write_file, tmp_path):
    run_add("--private", "--conversation", "Hartley", write_file("Hartley/a.md", "Letter to Hartley").parent)
    mem("erase", "--matching", "Hartley", "--yes")
    assert b"hartley" not in (tmp_path / "journal.db").read_bytes().lower()
    write_file("Hartley/b.md", "Call the notary")
    run_add("--again")
    assert (list_turn_values(), list_turn_values("private")) == (["Call the notary"], [True])


def test_me_is_saved_only_by_a_stored_import_and_undone_with_it(run_add, mem, tmp_path):
    mem("add", "--me", "Bob", tmp_path / "missing.txt", status=1)
    run_add(stdin=build_chat(3))
    assert mem("log", "--speaker", "me", "--json").json == []
    run_add("--me", "Ann", stdin=build_chat(3))
    assert len(mem("log", "--speaker", "me", "--json").json) == 1
    mem("undo")
    assert mem("log", "--speaker", "me", "--json").json == []
