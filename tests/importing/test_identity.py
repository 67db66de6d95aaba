"""Reimporting an input adds only its new turns."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli import Journal


def build_transcript(first_index, last_index, line_ending="\n"):
    return "".join(
        f"{'Ann' if index % 2 else 'Bob'}: message number {index}{line_ending}"
        for index in range(first_index, last_index + 1)
    )


def test_appended_log_is_one_conversation_and_undo_removes_appended_turns(run_add, mem, list_turn_values):
    assert run_add(stdin=build_transcript(1, 10))["added"] == 10
    report = run_add(stdin=build_transcript(1, 16))
    assert (report["added"], report["skipped"], report["conversations"]) == (6, 10, 1)
    assert run_add(stdin=build_transcript(1, 16, "\r\n"))["operation"] is None
    assert len(list_turn_values()) == 16
    assert len(set(list_turn_values("conversation"))) == 1
    mem("undo")
    assert list_turn_values() == [f"message number {index}" for index in range(1, 11)]
    assert run_add(stdin=build_transcript(1, 16))["added"] == 6


def test_sliding_window_over_a_log_is_one_conversation(run_add, list_turn_values):
    for first_index in (1, 4, 8):
        run_add(stdin=build_transcript(first_index, first_index + 7))
    assert list_turn_values() == [f"message number {index}" for index in range(1, 16)]
    assert len(set(list_turn_values("conversation"))) == 1


def test_renamed_export_adds_only_its_new_conversation(run_add, tmp_path, list_turn_values):
    def write_export(file_name, subjects):
        chats = [
            {"messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": f"About {subject}?"}]}
            for subject in subjects
        ]
        (tmp_path / file_name).write_text("\n".join(map(json.dumps, chats)))
        return tmp_path / file_name

    run_add(write_export("a.jsonl", ["tea", "rain", "maps"]))
    report = run_add(write_export("b.jsonl", ["owls", "tea", "rain", "maps"]))
    assert (report["added"], report["skipped"]) == (2, 6)
    assert len(set(list_turn_values("conversation"))) == 4


def test_conversations_with_a_common_prefix_are_not_merged(run_add, list_turn_values):
    for subject in ("tea", "owls"):
        run_add(stdin=f"User: hi\nAssistant: Hello! How can I help?\nUser: Tell me of {subject}\nAssistant: Gladly.\n")
    assert len(list_turn_values()) == 8
    assert len(set(list_turn_values("conversation"))) == 2


def test_different_keys_are_different_conversations(run_add, list_turn_values):
    for key in ("monday", "tuesday"):
        run_add("--conversation", key, stdin=build_transcript(1, 4))
    assert list_turn_values("conversation") == ["monday"] * 4 + ["tuesday"] * 4


def test_repeated_short_reply_is_not_deduplicated(run_add, list_turn_values):
    def build_records(*texts):
        return [{"conversation": "k", "text": text} for text in texts]

    run_add(stdin=build_records("Tea?", "yes", "Milk?", "yes"))
    run_add(stdin=build_records("Sugar?", "yes"))
    assert run_add(stdin=build_records("Sugar?", "yes"))["added"] == 0
    assert list_turn_values() == ["Tea?", "yes", "Milk?", "yes", "Sugar?", "yes"]


def test_reused_ref_with_different_timestamp_is_a_new_turn(run_add, list_turn_values):
    for day, text in ((1, "Sowed the beans"), (2, "Watered them")):
        run_add(stdin=[{"conversation": "k", "ref": "0", "time": f"2025-03-0{day}T09:00", "text": text}])
    assert list_turn_values() == ["Sowed the beans", "Watered them"]


def test_extended_last_turn_is_a_revision_that_older_copies_do_not_revert(run_add, mem, list_turn_values):
    run_add(stdin=build_transcript(1, 3) + "Bob: The ferry lea")
    report = run_add(stdin=build_transcript(1, 3) + "Bob: The ferry leaves at noon\nAnn: Good")
    assert (report["added"], report["revised"]) == (1, 1)
    for older_text in ("The ferry lea", "The ferry leaves"):
        assert run_add(stdin=build_transcript(1, 3) + f"Bob: {older_text}")["operation"] is None
    assert list_turn_values()[3:] == ["The ferry leaves at noon", "Good"]
    mem("undo")
    assert list_turn_values()[3:] == ["The ferry lea"]


@pytest.mark.parametrize("heading", ["", "# 2025-03-01\n"])
def test_edited_note_is_a_revision(run_add, tmp_path, list_turn_values, mem, heading):
    note_path = tmp_path / "flat.md"
    for rent in (900, 950, 900, 950):
        note_path.write_text(f"{heading}rent {rent}")
        run_add(note_path)
        assert list_turn_values() == [f"rent {rent}"]
    assert mem("recall", "900", "--json").json == []


def test_renamed_note_is_revised_and_edited_copy_is_a_new_note(run_add, tmp_path, list_turn_values):
    (directory := tmp_path / "notes").mkdir()
    (directory / "a.md").write_text("The rent is 900")
    run_add(directory)
    (directory / "a.md").rename(directory / "b.md")
    run_add(directory)
    (directory / "b.md").write_text("The rent is 950")
    run_add(directory)
    assert list_turn_values() == ["The rent is 950"]
    (directory / "a copy.md").write_text("The rent is 950")
    run_add(directory)
    (directory / "a copy.md").write_text("The rent is 700")
    run_add(directory)
    assert sorted(list_turn_values()) == ["The rent is 700", "The rent is 950"]


def test_file_overwritten_with_unrelated_text_is_a_new_entry(run_add, tmp_path, list_turn_values):
    for text in ("Call the plumber about the boiler", "Idea for a story set in a lighthouse"):
        (tmp_path / "scratch.txt").write_text(text)
        run_add(tmp_path / "scratch.txt")
    assert len(list_turn_values()) == 2


def test_undated_pipe_is_new_after_the_retry_interval_but_a_file_is_not(run_add, set_clock, tmp_path, list_turn_values):
    (tmp_path / "a.txt").write_text("A thought in a file")
    for now in ("2025-03-01T09:00", "2025-03-01T09:04", "2025-03-01T21:00"):
        set_clock(now)
        run_add(stdin="Slept badly")
        run_add(tmp_path / "a.txt")
    assert sorted(list_turn_values()) == ["A thought in a file", "Slept badly", "Slept badly"]


def test_time_zone_change_neither_duplicates_nor_redates_turns(run_add, set_zone, list_turn_values):
    chat = "[2021-03-04 09:00] Ann: hello\n[2021-03-04 09:01] Bob: hi\n[2021-03-04 09:02] Ann: bye\n"
    run_add(stdin=chat)
    set_zone("Asia/Seoul")
    assert run_add(stdin=chat)["added"] == 0
    assert list_turn_values("time")[0] == "2021-03-04T09:00:00+00:00"


def test_reimport_preserves_edited_forgotten_and_erased_state(run_add, mem):
    run_add(stdin=build_transcript(1, 6))
    mem("edit", "t1", "corrected")
    mem("forget", "t2")
    mem("erase", "t3", "--yes")
    assert run_add(stdin=build_transcript(1, 7))["added"] == 1
    assert [turn["text"][-1] for turn in mem("log", "--json").json] == list("d4567")


def test_reimport_does_not_restore_an_erased_conversation(run_add, mem, list_turn_values):
    run_add(stdin=build_transcript(1, 4))
    mem("erase", "--matching", "message", "--yes")
    assert run_add(stdin=build_transcript(1, 4))["skipped"] == 4
    assert list_turn_values() == []


def test_reimport_applies_private_flag_and_tags_to_stored_turns(run_add, list_turn_values):
    run_add(stdin=build_transcript(1, 3))
    run_add("--private", "--tag", "family", stdin=build_transcript(1, 3))
    assert (list_turn_values("private"), list_turn_values("tags")) == ([True] * 3, [["family"]] * 3)


def test_turn_only_export_is_deduplicated_on_import(run_add, mem):
    run_add(stdin="[2021-03-04 09:00] Ann: hello\n[2021-03-04 09:01] Bob: hi\n[2021-03-04 09:02] Ann: bye\n")
    run_add(stdin=build_transcript(1, 4))
    mem("note", "--defer", "A note")
    assert run_add(stdin=mem("export", "--kind", "turn").out)["added"] == 0


record_lists = st.lists(
    st.fixed_dictionaries(
        {"text": st.sampled_from(["yes", "no", "yes please", "The train is late again", "好的"])},
        optional={
            "conversation": st.sampled_from("ab"),
            "speaker": st.sampled_from(["Ann", "Bob"]),
            "time": st.sampled_from(["2024-01-01T10:00:00", "2024-02-01T10:00:00+09:00"]),
            "ref": st.sampled_from("123"),
        },
    ),
    min_size=1,
    max_size=10,
)


@settings(max_examples=15)
@given(record_lists, record_lists)
def test_import_is_idempotent_and_export_is_lossless(tmp_path, first_records, second_records):
    directory = Path(tempfile.mkdtemp(dir=tmp_path))
    with Journal(directory / "a.db") as journal, Journal(directory / "b.db") as journal_copy:
        assert journal.add(first_records, defer=True).added == len(first_records)
        assert journal.add(first_records, defer=True).operation is None
        journal.add(second_records, defer=True)
        assert journal.add(second_records, defer=True).added == 0
        journal_copy.add(list(journal.export()), defer=True)
        exports = [
            [record | {"id": None} for record in exported_journal.export()]
            for exported_journal in (journal, journal_copy)
        ]
        assert exports[0] == exports[1]
        assert journal_copy.add(second_records, defer=True).added == 0


@pytest.mark.parametrize("file_name", ["2025-01-01.md", "keys.md"])
def test_editing_source_file_does_not_restore_an_erased_note(run_add, mem, tmp_path, list_turn_values, file_name):
    (tmp_path / file_name).write_text("The password is plumwhistle")
    run_add(tmp_path / file_name)
    mem("erase", "t1", "--yes")
    (tmp_path / file_name).write_text("The password is plumwhistle, still")
    assert "after being erased" in mem("add", "--defer", "--again").err
    assert list_turn_values() == []


def test_turns_appended_to_an_erased_log_are_added_once(run_add, mem, list_turn_values):
    run_add(stdin=build_transcript(1, 4))
    mem("erase", "--matching", "message", "--yes")
    assert [run_add(stdin=build_transcript(1, last_index))["added"] for last_index in (5, 5, 6)] == [1, 0, 1]


def test_different_timestamp_format_restores_no_erased_or_edited_text(run_add, mem, list_turn_values):
    def build_log(zone):
        return [
            {"conversation": "k", "time": f"2025-01-01T10:0{index}:00{zone}", "text": f"turn {index}"}
            for index in range(3)
        ]

    run_add(stdin=build_log("Z"))
    mem("erase", "t2", "--yes")
    mem("edit", "t3", "corrected")
    run_add(stdin=build_log("+00:00"))
    assert list_turn_values() == ["turn 0", "corrected"]


def test_new_entry_is_not_paired_with_a_forgotten_prefix(run_add, mem):
    run_add(stdin="Call Ann")
    mem("forget", "t1")
    assert run_add(stdin="Call Ann about the lease")["added"] == 1


def test_incrementally_piped_log_lists_each_turn_once(run_add, mem):
    for last_index in range(1, 5):
        run_add(stdin=build_transcript(1, last_index))
    assert [turn["text"] for turn in mem("log", "--json").json] == [f"message number {index}" for index in range(1, 5)]


def test_private_option_persists_and_undo_unregisters_the_path(run_add, mem, tmp_path, list_turn_values):
    (tmp_path / "log.txt").write_text(build_transcript(1, 3))
    run_add("--private", tmp_path / "log.txt")
    (tmp_path / "log.txt").write_text(build_transcript(1, 4))
    run_add(tmp_path / "log.txt")
    assert list_turn_values("private") == [True] * 4
    mem("undo"), mem("undo")
    assert run_add("--again")["added"] == 0


@pytest.mark.parametrize(("private_path", "later_path"), [("logs/log.txt", "logs"), ("logs", "logs/log.txt")])
def test_private_option_applies_via_file_or_parent_directory(
    run_add, tmp_path, list_turn_values, private_path, later_path
):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/log.txt").write_text(build_transcript(1, 3))
    run_add("--private", tmp_path / private_path)
    (tmp_path / "logs/log.txt").write_text(build_transcript(1, 4))
    run_add(tmp_path / later_path)
    assert list_turn_values("private") == [True] * 4
