import pytest

from memcli.store import memory_writes

CHAT = [
    {"conversation": key, "speaker": "user", "time": f"2025-03-0{day}T10:0{index}:00", "text": text}
    for key, day, texts in (
        ("move", 1, ["I live in Plumwhistle now, by the river.", "The flat needs painting before summer."]),
        ("work", 3, ["I work at Plumwhistle Bakery.", "Dentist in Plumwhistle on July 4 at 3pm.", "I play the oboe."]),
    )
    for index, text in enumerate(texts)
]
KINDS = ("turn", "segment", "topic", "summary", "fact", "plan", "insight")


def list_ids(result):
    return [memory["id"] for memory in result.json]


def export_all_kinds(mem):
    return {kind: mem("export", "--kind", kind).lines for kind in KINDS}


def test_forget_hides_only_selected_conversation_and_restore_reverts_it(mem):
    mem("add", stdin=CHAT)
    initial_export = export_all_kinds(mem)
    assert list_ids(mem("forget", "--conversation", "work", "--json")) == ["t3", "t4", "t5"]
    assert list_ids(mem("log", "--json")) == ["t1", "t2"]
    for command in (["facts"], ["agenda"], ["recall", "oboe dentist"], ["summarize"], ["topics"]):
        assert not {"oboe", "Dentist"} & set(mem(*command, "--json").out.replace(".", " ").replace('"', " ").split())
    mem("restore", "--conversation", "work")
    assert {kind: initial_export[kind] for kind in ("turn", "fact", "plan")} == {
        kind: records for kind, records in export_all_kinds(mem).items() if kind in ("turn", "fact", "plan")
    }


@pytest.mark.parametrize("command", ["forget", "erase", "restore"])
@pytest.mark.parametrize(
    ("selector", "status"),
    [
        (["--matching", ""], 2),
        (["--conversation", ""], 2),
        (["--tag", " "], 2),
        (["--on", ""], 2),
        (["t1", "--tag", "x"], 2),
        (["--conversation", "nowhere"], 0),
        (["--matching", "%"], 0),
        (["t1", "t99"], 1),
    ],
)
def test_empty_or_unmatched_selector_changes_nothing(mem, command, selector, status):
    mem("add", "--defer", stdin=CHAT)
    mem(command, *selector, *["--yes"] * (command == "erase"), status=status)
    assert len(mem("log", "--json").json) == 5


def test_recall_matches_only_edited_text_until_undo(mem):
    mem("note", "The password hint is marigold")
    mem("edit", "t1", "The password hint is juniper", "--tag", "home", "--at", "2024-05-06 07:08")
    assert list_ids(mem("recall", "juniper", "--json", "--tag", "home", "--on", "2024-05-06")) == ["t1"]
    assert "marigold" not in mem("recall", "marigold", "--json").out
    assert "was: The password hint is marigold" in mem("show", "t1").out
    mem("undo")
    [turn] = mem("recall", "marigold", "--json").json
    assert (turn["tags"], turn["time"][:10]) == ([], "2025-06-15")


def test_memories_derived_from_a_private_turn_are_private(mem):
    mem("note", "I am allergic to sesame")
    mem("edit", "t1", "--private")
    memories = [memory for kind, records in export_all_kinds(mem).items() for memory in records]
    assert len(memories) > 1
    assert all(memory["private"] for memory in memories)
    assert "private" in mem("edit", list_ids(mem("facts", "--json"))[0], "--public", status=2).err


def test_rebuild_preserves_pinned_and_forgotten_flags(mem):
    mem("add", stdin=CHAT)
    pinned_id, forgotten_id, *_ = list_ids(mem("facts", "--json"))
    mem("pin", pinned_id)
    mem("forget", forgotten_id)
    mem("consolidate", "--rebuild")
    facts = {fact["id"]: fact for fact in mem("export", "--kind", "fact").lines}
    assert (facts[pinned_id]["pinned"], facts[forgotten_id]["forgotten"]) == (True, True)


@pytest.mark.parametrize("command", ["segment", "compress", "summarize", "merge", "forget", "reflect", "consolidate"])
def test_pass_is_idempotent_and_is_undone_exactly(mem, command):
    mem("add", "--defer", stdin=CHAT)
    initial_export = export_all_kinds(mem)
    mem(command, "--dry-run")
    assert export_all_kinds(mem) == initial_export
    mem(command)
    final_export, operations = export_all_kinds(mem), mem("undo", "--list", "--json").json
    mem(command)
    assert (export_all_kinds(mem), mem("undo", "--list", "--json").json) == (final_export, operations)
    mem("undo", operations[-1]["id"])
    assert operations[-1]["kind"] == "pass"
    assert export_all_kinds(mem) == initial_export
    mem(command)
    assert export_all_kinds(mem) == final_export


def test_undo_reverts_newest_first_and_fails_when_history_is_empty(mem):
    mem("add", stdin=CHAT)
    mem("forget", "t1")
    assert "forget: t1" in mem("undo").out
    assert "add: 5 turns" in mem("undo").out
    assert not any(export_all_kinds(mem).values())
    assert "no import or correction" in mem("undo", status=1).err
    assert "already undone" in mem("undo", "o1", status=1).err
    assert mem("note", "--json", "Ids are never used again").json["id"] == "t6"


@pytest.mark.parametrize("change", ["none", "deleted", "rewritten"])
def test_undo_prints_only_text_that_no_file_contains(mem, tmp_path, change):
    (path := tmp_path / "lease.txt").write_text("The deposit is 1200")
    mem("add", "--defer", path)
    mem("edit", "t1", "The deposit is 1300")
    if change == "deleted":
        path.unlink()
    elif change == "rewritten":
        path.write_text("Paid")
    stderr = mem("undo", "o1").err
    assert "1300" in stderr
    assert ("1200" in stderr) == (change != "none")


def test_private_edit_survives_undo_and_an_import_with_other_options(mem):
    text = "The scan showed a small cyst."
    mem("add", "--defer", stdin=text)
    mem("edit", "t1", "--private")
    assert text in mem("undo", "o1").err
    mem("add", "--defer", "--conversation", "clinic", stdin=text)
    mem("note", "--defer", "An unrelated note about gardening.")
    assert [turn["private"] for turn in mem("log", "--json").json] == [True, False]


@pytest.mark.parametrize("arguments", [["t2"], ["T2,", "t3"], ["t2 t3"], ["[f1]"], ["t2", "new text"]])
def test_edit_rejects_an_id_as_text(mem, arguments):
    mem("note", "--defer", "original")
    assert "--text" in mem("edit", "t1", *arguments, "--tag", "x", status=2).err
    assert mem("show", "t1", "--json").json["text"] == "original"


@pytest.mark.parametrize(
    ("at", "expected"),
    [("2025-01-20", "2025-01-20T21:40:00+01:00"), ("2025-01-20 00:00", "2025-01-20T00:00:00+01:00")],
)
def test_edit_keeps_the_time_of_day_unless_one_is_given(mem, set_zone, at, expected):
    set_zone("Europe/Paris")
    mem("note", "--defer", "--at", "2025-06-01 21:40", "Concert")
    assert mem("edit", "t1", "--at", at, "--json").json["time"] == expected


def test_edit_adds_inline_tags_and_makes_text_with_password_private(mem):
    mem("note", "--defer", "--tag", "Straße", "Router")
    result = mem("edit", "t1", "The wifi password is plum4whistle #home", "--untag", "#STRASSE", "--json")
    assert (result.json["tags"], result.json["private"]) == (["home"], True)
    assert "password" in result.err


def test_forget_writes_a_shared_fact_a_constant_number_of_times(journal, monkeypatch):
    journal.add(
        [{"conversation": "c", "text": "I live in Ghent.", "time": f"2025-01-{day:02}"} for day in range(1, 21)]
    )
    written_kinds, write_row = [], memory_writes.write_memory

    def record_write(store, row_id, row_values, *arguments, **options):
        written_kinds.append(row_values and row_values["kind"])
        write_row(store, row_id, row_values, *arguments, **options)

    monkeypatch.setattr(memory_writes, "write_memory", record_write)
    assert len(journal.forget(matching="Ghent")) == 20
    assert 0 < written_kinds.count("fact") <= 3


def test_undoing_a_private_edit_keeps_a_later_private_import(mem):
    mem("add", "--defer", stdin=CHAT[:2])
    mem("edit", "t1", "--private")
    mem("add", "--defer", "--private", stdin=CHAT[:2])
    mem("undo", "o2")
    assert [turn["private"] for turn in mem("log", "--json").json] == [True, True]


def test_dash_in_edit_reads_stdin(mem):
    mem("note", "--defer", "The rent is 900")
    assert mem("edit", "t1", "-", "--json", stdin="The rent is 950").json["text"] == "The rent is 950"


def test_undoing_an_import_keeps_the_private_label_that_it_read(mem, tmp_path):
    path = tmp_path / "a.md"
    path.write_text("The scan showed a tear.")
    mem("add", "--defer", path)
    path.write_text("---\nprivate: true\n---\nThe scan showed a tear.")
    mem("add", "--defer", "--again")
    mem("undo")
    assert [turn["private"] for turn in mem("log", "--json").json] == [True]


def test_private_plan_makes_its_source_turn_private_in_one_operation(mem, journal):
    mem("agenda", "add", "Biopsy tomorrow 9am")
    assert "t1" in mem("edit", "p1", "--private").err
    assert "Biopsy" not in mem("context", "biopsy", status=None).out
    assert "mem edit t1 --public; mem edit p1 --public" in mem("edit", "p1", "--public", status=None).err
    mem("undo")
    assert [journal.get(memory_id).private for memory_id in ("t1", "p1")] == [False, False]
    mem("edit", "p1", "--private")
    mem("edit", "t1", "--public")
    mem("edit", "p1", "--public")
    assert [journal.get(memory_id).private for memory_id in ("t1", "p1")] == [False, False]


def test_inline_tag_in_a_corrected_plan_excludes_the_plan(mem, journal):
    mem("agenda", "add", "Clinic tomorrow 3pm")
    mem("edit", "p1", "Biopsy at the clinic #health")
    assert "Biopsy" in mem("context", "clinic").out
    assert "Biopsy" not in mem("context", "clinic", "--not-tag", "health", status=None).out
    mem("undo")
    assert not journal.get("t1").tags
