"""Importing a file again after it was moved, edited or re-dated."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.importing.format_1_masking import mask_as_format_1
from memcli.importing.text_merge import merge_texts

RECIPE = "Soak the lentils overnight, then simmer them with cumin and two bay leaves."


@pytest.fixture
def list_dates(list_turn_values):
    return lambda: [time[:10] for time in list_turn_values("time")]


@pytest.mark.parametrize(
    "text", [RECIPE, "Ann: one\nBob: two\nAnn: three\n", '{"conversation": "k", "text": "one", "time": "2025-01-20"}']
)
def test_moved_file_is_selected_by_its_new_path_only(run_add, mem, write_file, tmp_path, text):
    run_add(write_file("root/before/a.txt", text).parents[1])
    for old_name, new_name in (("before", "after"), ("after", "before")):
        (tmp_path / "root" / old_name).rename(tmp_path / "root" / new_name)
        run_add("--again")
        assert mem("log", "--source", f"root/{new_name}", "--json").json == mem("log", "--json").json
        assert mem("log", "--source", f"root/{old_name}", "--json").json == []


@pytest.mark.parametrize("edited_text", [f"{RECIPE}\nAdd lemon.", RECIPE.replace("two", "three")])
def test_renamed_and_edited_note_is_stored_once(run_add, list_turn_values, write_file, edited_text):
    path = write_file("notes/untitled.md", RECIPE)
    run_add(path.parent)
    path.unlink()
    write_file("notes/food/lentils.md", edited_text)
    run_add("--again")
    assert list_turn_values() == [edited_text]


def test_next_file_of_a_series_does_not_replace_a_deleted_one(run_add, list_turn_values, write_file):
    for file_number in (1, 2):
        path = write_file(f"inbox/run-{file_number}.txt", f"Ran along the river for {file_number}0 minutes before work")
        run_add(path.parent)
        path.unlink()
    assert len(list_turn_values()) == 2


@pytest.mark.parametrize(
    "template",
    [
        "---\ndate: 2025-02-{}\n---\nRenewed the passport",
        "# 2025-02-13\nGym\n# 2025-02-{}\nGym\n# 2025-02-25\nSwim",
        "[2025-02-13 09:00] Ann: one\n[2025-02-{} 09:01] Bob: two\n[2025-02-25 09:02] Ann: three",
    ],
)
def test_date_corrected_in_the_file_redates_the_turn(run_add, mem, list_dates, write_file, template):
    run_add(write_file("a.md", template.format(20)))
    original_dates = list_dates()
    run_add(write_file("a.md", template.format(21)))
    assert list_dates() == [date.replace("02-20", "02-21") for date in original_dates]
    assert run_add("--again")["operation"] is None
    mem("undo")
    assert list_dates() == original_dates


def test_date_corrected_in_the_file_name_redates_the_turn(run_add, list_dates, write_file):
    path = write_file("notes/2025-02-20.md", "Renewed the passport")
    run_add(path.parent)
    path.rename(path.with_name("2025-02-21.md"))
    run_add("--again")
    assert list_dates() == ["2025-02-21"]


def test_at_option_applies_only_to_files_of_the_same_import(run_add, list_dates, write_file):
    run_add("--at", "2025-02-20", write_file("notes/a.txt", "Renewed the passport").parent)
    run_add("--at", "2025-02-21", write_file("notes/b.txt", "Bought stamps").parent)
    write_file("notes/c.txt", "Posted the letter")
    run_add("--again")
    assert list_dates() == ["2025-02-20", "2025-02-21", "2025-06-15"]


def test_rewritten_file_with_different_at_option_is_a_new_entry(run_add, list_dates, write_file):
    for date in ("2025-02-20", "2025-03-20"):
        run_add("--at", date, write_file("log.txt", "Watered the ferns"))
    assert list_dates() == ["2025-02-20", "2025-03-20"]
    assert run_add("--again")["operation"] is None


@pytest.mark.parametrize("is_deleted", [False, True])
def test_short_text_in_another_file_on_another_day_is_a_new_entry(
    run_add, list_turn_values, set_clock, write_file, is_deleted
):
    for name, now in (("first.txt", "2025-02-20T09:00"), ("second.txt", "2025-02-21T09:00")):
        set_clock(now)
        path = write_file(name, "Watered the ferns")
        run_add(path)
        if is_deleted:
            path.unlink()
    assert len(list_turn_values()) == 2


def test_unmodified_file_with_different_at_option_is_redated(run_add, list_dates, write_file):
    path = write_file("log.txt", "Watered the ferns")
    run_add(path)
    for date in ("2025-02-20", "2025-03-20"):
        run_add("--at", date, path)
        assert list_dates() == [date]


def test_piped_line_does_not_revise_a_stored_prefix(run_add, list_turn_values):
    for text in ("Email Jo", "Email Jo Baker"):
        run_add(stdin=text)
    assert list_turn_values() == ["Email Jo", "Email Jo Baker"]


def test_unambiguous_date_corrects_guessed_date_order_but_not_an_edited_time(run_add, mem, list_dates):
    chat = "05/06/2024, 09:00 - Ann: one\n05/07/2024, 09:01 - Bob: two\n"
    run_add(stdin=chat)
    mem("edit", "t2", "--at", "2024-01-01")
    run_add(stdin=f"{chat}05/20/2024, 09:02 - Ann: three\n")
    run_add(stdin=chat)
    assert list_dates() == ["2024-05-06", "2024-01-01", "2024-05-20"]


def test_date_order_option_redates_and_applies_to_later_turns(run_add, list_dates):
    chat = "05/06/2024, 09:00 - Ann: one\n05/07/2024, 09:01 - Bob: two\n"
    run_add("--date-order", "dmy", stdin=chat)
    run_add("--date-order", "mdy", stdin=chat)
    run_add(stdin=f"{chat}05/08/2024, 09:02 - Ann: three\n")
    assert list_dates() == ["2024-05-06", "2024-05-07", "2024-05-08"]


def test_later_sibling_file_corrects_guessed_date_order(run_add, list_dates, write_file):
    run_add(write_file("notes/05-06-2024.md", "Renewed the passport").parent)
    write_file("notes/05-20-2024.md", "Bought stamps")
    run_add("--again")
    assert list_dates() == ["2024-05-06", "2024-05-20"]


def test_correction_survives_successive_file_changes(run_add, mem, list_turn_values, write_file):
    run_add(write_file("a.md", RECIPE))
    mem("edit", "t1", RECIPE.replace("two", "four"))
    for suffix in ("\nAdd lemon.", "\nAdd lime.\nServe hot."):
        path = write_file("a.md", RECIPE + suffix)
        assert "Kept your correction of t1" in mem("add", "--defer", path).err
        assert list_turn_values() == [RECIPE.replace("two", "four") + suffix]
    assert run_add(path)["operation"] is None


def test_conflicting_file_change_is_appended_to_the_correction(run_add, mem, list_turn_values, write_file):
    run_add(write_file("a.md", RECIPE))
    mem("edit", "t1", RECIPE.replace("two", "four"))
    run_add(write_file("a.md", RECIPE.replace("two", "six")))
    assert list_turn_values() == [f"{RECIPE.replace('two', 'four')}\n\n{RECIPE.replace('two', 'six')}"]


token_lists = st.lists(st.sampled_from(["a", "b", "c", "\n", "好"]), max_size=8)


@given(token_lists, token_lists, token_lists, st.integers(0, 8), st.integers(0, 8))
def test_merge_preserves_insertions_of_both_sides(base, corrected, imported, first_index, second_index):
    corrected.insert(first_index, "corrected")
    imported.insert(second_index, "imported")
    merged_text, _ = merge_texts(*(" ".join(tokens) for tokens in (base, corrected, imported)))
    assert "corrected" in merged_text
    assert "imported" in merged_text


def test_stale_copy_on_another_machine_reverts_no_merged_revision(run_add, mem, write_file, tmp_path):
    def run_in_other_journal(*arguments, **options):
        return mem("--db", tmp_path / "other.db", *arguments, **options)

    run_add(write_file("one/a.md", RECIPE))
    run_in_other_journal("add", "--defer", stdin=mem("export").out)
    run_in_other_journal("add", "--defer", write_file("two/a.md", RECIPE))
    run_add(write_file("one/a.md", f"{RECIPE}\nAdd lemon."))
    run_in_other_journal("add", "--defer", stdin=mem("export").out)
    run_in_other_journal("add", "--defer", "--again")
    assert [turn["text"] for turn in run_in_other_journal("log", "--json").json] == [f"{RECIPE}\nAdd lemon."]
    run_in_other_journal("add", "--defer", write_file("two/a.md", f"{RECIPE}\nAdd lime."))
    assert [turn["text"] for turn in run_in_other_journal("log", "--json").json] == [f"{RECIPE}\nAdd lime."]


def test_import_restores_a_turn_undone_in_another_journal(run_add, mem, write_file, tmp_path):
    path, other_db_option = write_file("a.md", RECIPE), ("--db", tmp_path / "other.db")
    mem(*other_db_option, "add", "--defer", path)
    run_add(stdin=mem(*other_db_option, "export").out)
    mem(*other_db_option, "undo")
    run_add(stdin=mem(*other_db_option, "export").out)
    run_add(path)
    assert [turn["text"] for turn in mem("log", "--json").json] == [RECIPE]


def test_new_masking_patterns_revise_stored_turns_but_restore_no_erased_turn(
    run_add, mem, list_turn_values, monkeypatch
):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    chat = f"Ann: DB_PASSWORD=x9Fq2LmZ7pT\nBob: {token} and API_SECRET=k3Vb8NwQ1sYd0\nAnn: thanks\n"
    with monkeypatch.context() as patch:
        patch.setattr("memcli.importing.importer.mask_secrets", lambda text: (mask_as_format_1(text), 1))
        run_add(stdin=chat)
    mem("erase", "t2", "--yes")
    assert run_add(stdin=chat)["added"] == 0
    assert list_turn_values() == ["DB_PASSWORD=[secret]", "thanks"]
    assert run_add(stdin=chat)["operation"] is None


def test_hidden_comment_is_not_aligned_with_the_public_note(run_add, list_turn_values, write_file):
    run_add(write_file("a.md", RECIPE))
    run_add(write_file("a.md", f"{RECIPE} %% too salty for Jo %%"))
    assert dict(zip(list_turn_values(), list_turn_values("private"), strict=True)) == {
        RECIPE: False,
        "too salty for Jo": True,
    }


def test_entry_commented_out_with_its_heading_becomes_private(run_add, list_turn_values, write_file):
    hidden_entry, public_entry = "# 2025-03-01\nThe biopsy came back\n", "# 2025-03-02\nBought stamps\n"
    run_add(write_file("a.md", hidden_entry + public_entry))
    run_add(write_file("a.md", f"%%\n{hidden_entry}%%\n{public_entry}"))
    flagged_texts = zip(list_turn_values(), list_turn_values("private"), strict=True)
    assert [text for text, is_private in flagged_texts if not is_private] == ["Bought stamps"]


def test_hidden_comment_of_an_erased_note_is_not_stored(run_add, mem, list_turn_values, write_file):
    run_add(write_file("a.md", f"{RECIPE} too salty for Jo"))
    mem("erase", "t1", "--yes")
    run_add(write_file("a.md", f"{RECIPE} %% too salty for Jo %%"))
    assert list_turn_values() == []


def test_table_stored_as_prose_is_replaced_by_its_rows(run_add, mem, write_file):
    path = write_file("a.csv", "speaker,text\nAnn,Bought stamps\nBob,Posted the letter\n")
    run_add("--format", "prose", path)
    run_add(path)
    assert [turn["text"] for turn in mem("log", "--json").json] == ["Bought stamps", "Posted the letter"]


def test_turn_marked_forgotten_by_its_source_is_hidden_unless_restored(run_add, mem):
    records = [{"conversation": "k", "ref": text, "text": text} for text in ("one", "two")]
    run_add(stdin=records)
    forgotten_record = json.dumps(records[0] | {"forgotten": True})
    run_add(stdin=forgotten_record)
    assert [turn["text"] for turn in mem("log", "--json").json] == ["two"]
    mem("restore", "t1")
    run_add(stdin=forgotten_record)
    assert len(mem("log", "--json").json) == 2


@pytest.mark.parametrize("prefix", ["", "# 2025-06-02\n"])
def test_file_of_an_erased_note_accepts_other_text(run_add, mem, list_turn_values, write_file, prefix):
    run_add(write_file("inbox.md", RECIPE))
    mem("erase", "t1", "--yes")
    run_add(write_file("inbox.md", f"{prefix}Repaired the bicycle."))
    assert list_turn_values() == ["Repaired the bicycle."]


@pytest.mark.parametrize(
    ("old_text", "new_text", "turn_count"),
    [
        ("Place: city pool\nCoach: Mira\nStroke: crawl", "Place: city pool\nCoach: Mira\nStroke: butterfly", 2),
        ("Weight 81 kg", "Weight 79 kg", 2),
        (RECIPE, RECIPE.replace("two", "three"), 1),
        (RECIPE, f"{RECIPE}\nServe warm.", 1),
        (f"{RECIPE}\nServe warm.", RECIPE, 1),
    ],
)
def test_file_changed_on_a_later_day_is_a_revision_unless_its_values_are_replaced(
    run_add, set_clock, list_turn_values, write_file, old_text, new_text, turn_count
):
    for day, text in ((1, old_text), (2, new_text), (3, new_text)):
        set_clock(f"2026-05-0{day}T20:00")
        run_add(write_file("current.md", text))
    assert list_turn_values() == [old_text, new_text][-turn_count:]


@pytest.mark.parametrize(
    ("file_name", "suffix", "options"),
    [("2025-04-11.md", "", ()), ("soup.md", " Serve warm.", ()), ("2025-04-10.md", "", ("--conversation", "food"))],
)
def test_erased_note_is_omitted_in_any_conversation(
    run_add, mem, list_turn_values, write_file, file_name, suffix, options
):
    run_add(write_file("2025-04-10.md", RECIPE))
    mem("erase", "t1", "--yes")
    assert "after being erased" in mem("add", "--defer", *options, write_file(file_name, RECIPE + suffix)).err
    assert list_turn_values() == []


def test_short_erased_text_is_omitted_only_from_its_own_file(run_add, mem, list_turn_values, write_file):
    path = write_file("a.md", "# 2025-04-10\nWatered the ferns")
    run_add(path)
    mem("erase", "t1", "--yes")
    assert run_add(path, "--conversation", "plants")["added"] == 0
    run_add(stdin="# 2025-04-17\nWatered the ferns")
    assert list_turn_values() == ["Watered the ferns"]


@pytest.mark.parametrize(
    ("command", "field"), [(("edit", "t1", "--private"), "private"), (("forget", "t1"), "forgotten")]
)
def test_rows_inherit_the_flags_of_the_table_stored_as_prose(
    run_add, mem, list_turn_values, write_file, command, field
):
    path = write_file("a.csv", "speaker,text\nAnn,Bought stamps\nBob,Posted the letter\n")
    run_add("--format", "prose", path)
    mem(*command)
    run_add(path)
    assert list_turn_values(field) == [True] * 3


@pytest.mark.parametrize(("name", "hour"), [("Noor Aziz", 14), ("Noor", 15), ("Noor Aziz", 6)])
def test_chat_exported_with_other_names_or_zone_keeps_label_and_tombstones(
    run_add, mem, list_turn_values, write_file, name, hour
):
    texts = ["The lease ends in June", "Shall we renew?", "Not at that rent", "Agreed", "I found a flat"]

    def build_chat(name, hour, turn_count):
        return "".join(
            f"19/02/25, {hour:02}:1{index} - {'Teo' if index % 2 else name}: {text}\n"
            for index, text in enumerate(texts[:turn_count])
        )

    run_add("--private", write_file("old.txt", build_chat("Noor", 14, 4)))
    mem("erase", "t1", "--yes")
    assert run_add(write_file("new.txt", build_chat(name, hour, 5)))["added"] == 1
    assert sorted(list_turn_values()) == sorted(texts[1:])
    assert list_turn_values("private") == [True] * 4


@pytest.mark.parametrize(
    ("text", "is_private"),
    [
        (f"{RECIPE}\nServe warm.", True),
        (f"From my aunt. {RECIPE.replace('cumin', 'fennel')}", True),
        ("Soak the beans overnight, and bake them with molasses.", False),
    ],
)
@pytest.mark.parametrize("options", [(), ("--conversation", "food")])
def test_only_a_copy_of_a_private_note_is_private(
    run_add, mem, list_turn_values, write_file, text, is_private, options
):
    template = "## Dinner plans\n- [x] buy fresh bread\n- [x] clean kitchen table\n"
    run_add(write_file("a.md", template + RECIPE))
    mem("edit", "t1", "--private")
    run_add(*options, stdin=template + text)
    assert list_turn_values("private") == [True, is_private]
