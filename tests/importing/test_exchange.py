"""Two journals merge through `export` and `add`."""

import json

import pytest


@pytest.fixture
def journals(mem, tmp_path):
    def make_runner(name):
        return lambda *arguments, **options: mem("--db", tmp_path / name, *arguments, **options)

    return make_runner("laptop.db"), make_runner("desk.db")


def merge_journal(source, target):
    return target("add", "--json", stdin=source("export").out)


def list_turn_states(run_mem):
    keys = ("text", "time", "tags", "private", "forgotten", "pinned")
    return sorted([turn[key] for key in keys] for turn in run_mem("export", "--kind", "turn").lines)


def test_bidirectional_merge_converges_and_is_idempotent(journals):
    laptop, desktop = journals
    for run_mem, text in ((laptop, "Bought a kettle"), (desktop, "Fixed the gate")):
        run_mem("add", stdin="Ann: same chat\nBob: on both\nAnn: machines\n")
        run_mem("note", "--tag", "home", text)
    laptop("pin", "t1")
    desktop("edit", "t2", "--private")
    merge_journal(laptop, desktop), merge_journal(desktop, laptop)
    assert list_turn_states(laptop) == list_turn_states(desktop)
    assert len(list_turn_states(desktop)) == 5
    assert merge_journal(laptop, desktop).json["operation"] is None


def test_latest_edit_or_undo_takes_precedence(journals, set_clock):
    laptop, desktop = journals
    laptop("note", "rent 900")
    merge_journal(laptop, desktop)
    for run_mem, now, text in ((desktop, "2025-07-02T09:00", "rent 980"), (laptop, "2025-07-01T09:00", "rent 950")):
        set_clock(now)
        run_mem("edit", "t1", text)
    merge_journal(laptop, desktop), merge_journal(desktop, laptop)
    assert list_turn_states(laptop)[0][0] == list_turn_states(desktop)[0][0] == "rent 980"
    desktop("forget", "t1")
    merge_journal(desktop, laptop)
    desktop("undo")
    merge_journal(laptop, desktop), merge_journal(desktop, laptop)
    assert len(laptop("log", "--json").json) == len(desktop("log", "--json").json) == 1


def test_merged_tombstone_hides_turn_until_confirmed_and_blocks_reimport(journals):
    laptop, desktop = journals
    laptop("note", "The code is plumwhistle")
    laptop("edit", "t1", "The code is plumwhistle, really")
    merge_journal(laptop, desktop)
    laptop("erase", "t1", "--yes")
    merge_journal(desktop, laptop)
    assert "plumwhistle" not in laptop("export").out
    assert "mem erase t1" in merge_journal(laptop, desktop).err
    assert desktop("log", "--json").json == []
    assert desktop("status", "--json").json["awaiting_erasure"] == ["t1"]
    desktop("erase", "t1", "--yes")
    assert "plumwhistle" not in desktop("export").out


def test_undoing_a_merge_restores_the_journal(journals):
    laptop, desktop = journals
    laptop("note", "first")
    laptop("note", "second")
    merge_journal(laptop, desktop)
    initial_states = list_turn_states(desktop)
    laptop("edit", "t1", "changed")
    laptop("erase", "t2", "--yes")
    laptop("note", "third")
    merge_journal(laptop, desktop)
    assert list_turn_states(desktop) != initial_states
    desktop("undo")
    assert list_turn_states(desktop) == initial_states


def test_corrected_fact_is_corrected_in_the_other_journal(journals):
    laptop, desktop = journals
    laptop("note", "I live in Ghent")
    [fact] = laptop("facts", "--json").json
    laptop("edit", fact["id"], fact["text"].replace("Ghent", "Bruges"))
    merge_journal(laptop, desktop)
    desktop("consolidate", "--rebuild")
    assert [fact["object"] for fact in desktop("facts", "--json").json] == ["Bruges"]


def test_merge_imports_me_setting_but_not_model_setting(journals):
    laptop, desktop = journals
    laptop("config", "me", "Ann")
    injected_setting = json.dumps({"kind": "setting", "key": "passes.model", "value": "scripted"})
    desktop("add", stdin=f"{laptop('export').out}{injected_setting}\n")
    settings = desktop("config", "--json").json
    assert (settings["me"], settings["passes.model"]) == (["Ann"], None)


@pytest.mark.parametrize(
    "invalid_fields", [{"text": 7}, {"time": "soon"}, {"tags": [1]}, {"kind": "dream"}, {"uid": None}]
)
def test_malformed_export_is_rejected_atomically(journals, invalid_fields):
    laptop, desktop = journals
    laptop("add", "--defer", stdin="Ann: one\nBob: two\nAnn: three\n")
    lines = laptop("export").lines
    lines[-2] |= invalid_fields
    assert "export" in desktop("add", stdin=lines, status=1).err
    assert list_turn_states(desktop) == []


def test_diary_escapes_markdown_and_does_not_overwrite_user_files(mem, tmp_path):
    mem("note", "--defer", "--at", "2025-03-01 09:30", "# not a heading\n<img src=x> ![a](b)")
    mem("note", "--defer", "--at", "2025-03-02", "Second day")
    (tmp_path / "2025-03-02.md").write_text("user text")
    assert "not overwritten" in mem("export", "--format", "markdown", tmp_path).err
    page_text = (tmp_path / "2025-03-01.md").read_text()
    assert page_text.startswith("# 2025-03-01 Saturday")
    assert "> \\# not a heading  \n> \\<img src=x> !\\[a](b)" in page_text
    assert (tmp_path / "2025-03-02.md").read_text() == "user text"


def test_turn_in_both_journals_gets_private_flag_and_longer_text(journals):
    laptop, desktop = journals
    turn = {"conversation": "c", "ref": "1", "time": "2025-01-01T10:00:00"}
    laptop("add", "--defer", "--private", stdin=[turn | {"text": "The ferry"}])
    desktop("add", "--defer", "--tag", "trip", stdin=[turn | {"text": "The ferry leaves at noon"}])
    laptop("add", "--defer", stdin="Ann: a\nBob: b\nAnn: c\n")
    desktop("add", "--defer", "--at", "2020-01-01", stdin="Ann: a\nBob: b\nAnn: c\n")
    merge_journal(laptop, desktop), merge_journal(desktop, laptop)
    assert list_turn_states(laptop) == list_turn_states(desktop)
    assert list_turn_states(desktop)[0][:4] == ["The ferry leaves at noon", "2025-01-01T10:00:00+00:00", ["trip"], True]
    assert list_turn_states(laptop)[1][1].startswith("2020-01-01")


@pytest.mark.parametrize("key_option", [[], ["--conversation", "pills"]])
def test_equal_entries_on_different_days_are_not_deduplicated(journals, set_clock, key_option):
    for run_mem, now in zip(journals, ("2025-03-01T09:00", "2025-03-05T09:00"), strict=True):
        set_clock(now)
        run_mem("add", "--defer", *key_option, stdin="Took my pills")
    merge_journal(*journals)
    assert len(list_turn_states(journals[1])) == 2


@pytest.mark.parametrize("file_name", ["2025-03-01.md", "flat.md"])
def test_note_first_imported_at_different_revisions_is_deduplicated(journals, tmp_path, file_name):
    laptop, desktop = journals
    for rent, importers in ((900, [laptop]), (950, journals)):
        (tmp_path / file_name).write_text(f"rent {rent}")
        for run_mem in importers:
            run_mem("add", "--defer", tmp_path / file_name)
    merge_journal(laptop, desktop), merge_journal(desktop, laptop), merge_journal(laptop, desktop)
    assert (
        [turn[0] for turn in list_turn_states(laptop)]
        == [turn[0] for turn in list_turn_states(desktop)]
        == ["rent 950"]
    )
    laptop("erase", "t1", "--yes")
    merge_journal(desktop, laptop), merge_journal(laptop, desktop)
    assert list_turn_states(laptop) == desktop("log", "--json").json == []


def test_overlapping_log_windows_merge_into_one_conversation(journals):
    lines = [f"[2025-03-01 10:{index:02}] {'Ann' if index % 2 else 'Bob'}: message {index}\n" for index in range(12)]
    for run_mem, window in zip(journals, (lines[:8], lines[4:]), strict=True):
        run_mem("add", "--defer", stdin="".join(window))
    merge_journal(*journals), merge_journal(*journals[::-1])
    for run_mem in journals:
        assert [conversation["turns"] for conversation in run_mem("log", "--conversations", "--json").json] == [12]


def test_erase_removes_text_of_a_superseded_edit(journals, set_clock):
    laptop, desktop = journals
    laptop("note", "--defer", "pin")
    merge_journal(laptop, desktop)
    laptop("edit", "t1", "pin is plumwhistle")
    set_clock("2025-07-01T09:00")
    desktop("edit", "t1", "pin changed")
    merge_journal(desktop, laptop)
    laptop("erase", "--matching", "plumwhistle", "--yes")
    assert "plumwhistle" not in laptop("export").out


def convert_to_format_1(records):
    """Return an export as release 0.1.0 wrote it."""
    new_keys = ("trailer", "imports", "original", "inherited", "seen", "reverts", "changes")
    return [
        record if record["kind"] == "fingerprints" else {key: record[key] for key in record if key not in new_keys}
        for record in records
        if record["kind"] not in ("end", "undo", "label")
    ]


def make_records(record_count):
    return [
        {"conversation": "c", "text": f"Entry {index}", "time": f"2025-03-01T10:0{index}:00"}
        for index in range(record_count)
    ]


@pytest.mark.parametrize("truncated_byte_count", [16, 30, 700])
def test_truncated_export_is_rejected_and_blocks_no_import(journals, truncated_byte_count):
    laptop, desktop = journals
    laptop("add", "--defer", stdin=make_records(4))
    desktop("add", "--defer", stdin=laptop("export").out[:-truncated_byte_count], status=1)
    assert desktop("add", "--defer", "--json", stdin=make_records(4)).json["added"] == 4


def test_truncated_format_1_export_is_reported_and_blocks_no_import(journals):
    laptop, desktop = journals
    laptop("add", "--defer", stdin=make_records(4))
    assert "lacks 2 turns" in desktop("add", "--defer", stdin=convert_to_format_1(laptop("export").lines)[:-2]).err
    assert desktop("add", "--defer", "--json", stdin=make_records(4)).json["added"] == 2


@pytest.mark.parametrize("convert_export", [list, convert_to_format_1])
def test_public_edit_does_not_clear_a_concurrent_private_label(journals, convert_export):
    laptop, desktop = journals
    laptop("add", "--defer", stdin=make_records(1))
    desktop("add", "--defer", "--private", stdin=make_records(1))
    laptop("edit", "t1", "--private"), laptop("edit", "t1", "--public")
    desktop("add", "--defer", stdin=convert_export(laptop("export").lines))
    assert list_turn_states(desktop)[0][3] is True


def test_conversation_label_is_merged_cleared_and_restored_by_undo(journals):
    laptop, desktop = journals
    laptop("add", "--defer", "--private", stdin=make_records(1))
    desktop("add", "--defer", stdin=make_records(2))
    desktop("add", "--defer", stdin=laptop("export", "--conversation", "c").out)
    desktop("add", "--defer", stdin=make_records(3))
    assert [turn[3] for turn in list_turn_states(desktop)] == [True] * 3
    laptop("add", "--defer", "--public", stdin=make_records(1))
    desktop("add", "--defer", stdin=laptop("export").out)
    assert [turn[3] for turn in list_turn_states(desktop)] == [False, True, True]
    desktop("undo")
    desktop("add", "--defer", stdin=make_records(4))
    assert [turn[3] for turn in list_turn_states(desktop)] == [True] * 4


def test_undone_import_is_hidden_in_other_journal_until_restored(journals):
    laptop, desktop = journals
    laptop("add", "--defer", stdin=make_records(1))
    desktop("add", "--defer", stdin=(old_export := laptop("export").out))
    laptop("undo")
    assert "Skipped 1 turn" in laptop("add", "--defer", stdin=old_export).err
    assert list_turn_states(laptop) == []
    assert "mem restore t1" in desktop("add", "--defer", stdin=laptop("export").out).err
    assert desktop("log", "--json").json == []
    desktop("restore", "t1")
    laptop("add", "--defer", stdin=desktop("export").out)
    assert list_turn_states(laptop) == list_turn_states(desktop) != []


def test_repeated_import_replaces_undone_import_in_other_journal(journals):
    laptop, desktop = journals
    for day in ("2025-05-05", "2021-01-01"):
        laptop("add", "--defer", "--at", day, "--tag", f"y{day[:4]}", stdin="Ann: a\nBob: b\nAnn: c\n")
        desktop("add", "--defer", stdin=laptop("export").out)
        assert list_turn_states(laptop) == list_turn_states(desktop)
        laptop("undo")


@pytest.mark.parametrize("convert_export", [list, convert_to_format_1])
def test_merged_fact_edit_does_not_restore_erased_text(journals, convert_export):
    laptop, desktop = journals
    laptop("note", "I live in Plumwhistle")
    merge_journal(laptop, desktop)
    desktop("edit", "f1", "Lives near Plumwhistle")
    laptop("erase", "t1", "--yes")
    laptop("add", "--defer", stdin=convert_export(desktop("export").lines))
    assert "Plumwhistle" not in laptop("export").out


def test_private_fact_edit_overrides_a_concurrent_public_edit(journals, set_clock):
    laptop, desktop = journals
    laptop("note", "I live in Ghent")
    merge_journal(laptop, desktop)
    laptop("edit", "f1", "--private")
    set_clock("2025-07-01T09:00")
    desktop("edit", "f1", "--private"), desktop("edit", "t1", "--public"), desktop("edit", "f1", "--public")
    merge_journal(laptop, desktop), merge_journal(desktop, laptop)
    assert [fact["private"] for run_mem in journals for fact in run_mem("facts", "--json").json] == [True, True]


def test_settings_merge_by_recency_and_are_undone_with_their_import(journals, set_clock):
    laptop, desktop = journals
    desktop("config", "me", "Cy")
    set_clock("2025-07-01T09:00")
    laptop("add", "--defer", "--me", "Bob", stdin="Ann: a\nBob: b\nAnn: c\n")
    desktop("add", "--defer", stdin=laptop("export").out)
    assert desktop("config", "--json").json["me"] == ["Cy", "Bob"]
    laptop("undo")
    desktop("add", "--defer", stdin=laptop("export").out)
    assert desktop("config", "--json").json["me"] == ["Cy"]
    desktop("undo")
    assert desktop("config", "--json").json["me"] == ["Cy", "Bob"]
    laptop("config", "me", "Ann")
    laptop("add", "--defer", stdin=desktop("export").out)
    assert laptop("config", "--json").json["me"] == ["Ann"]
