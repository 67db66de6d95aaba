"""`mem erase`, and the `--matching` selector that it shares with `forget` and `restore`."""

import io
import json
import sys
import unicodedata
from uuid import uuid4

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memcli import Journal
from memcli.cli.main import run_command_line

CHAT = [
    {"conversation": key, "speaker": "user", "time": f"2025-03-0{day}T10:0{index}:00", "text": text}
    for key, day, texts in (
        ("move", 1, ["I live in Plumwhistle now, by the river.", "The flat needs painting before summer."]),
        ("work", 3, ["I work at Plumwhistle Bakery.", "Dentist in Plumwhistle on July 4 at 3pm.", "I play the oboe."]),
    )
    for index, text in enumerate(texts)
]
EXCHANGE = [
    {"conversation": "talk", "speaker": speaker, "time": f"2025-03-01T10:0{index}:00", "text": text}
    for index, (speaker, text) in enumerate(
        [("user", "Hello"), ("assistant", "Hi"), ("user", "I owe Dravik money"), ("assistant", "That is a worry")]
    )
]


def find_files_containing(directory, word):
    """Return the journal files, WALs and backups under `directory` whose bytes contain `word` in any ASCII case."""
    paths = [path for path in directory.rglob("*.db*") if path.is_file()]
    assert paths
    return [path.name for path in paths if word.encode() in path.read_bytes().lower()]


def list_texts(mem, *options):
    return [turn["text"] for turn in mem(*options, "log", "--json").json]


def test_erase_purges_text_from_database_wal_and_backups(mem, journal, tmp_path):
    journal.add(CHAT)
    mem("edit", "t2", "The flat in plumwhistle needs painting.")
    mem("edit", "t2", "The flat needs painting soon.")
    fact = next(fact for fact in mem("facts", "--json").json if "Bakery" in fact["text"])
    mem("edit", fact["id"], "Bakes at Plumwhistle Bakery")
    mem("consolidate", "--rebuild")
    assert list(tmp_path.glob("journal.db.backups/*"))
    erasure = mem("erase", "--matching", "PLUMWHISTLE", "--yes", "--json").json
    assert [turn["id"] for turn in erasure["turns"]] == ["t1", "t2", "t3", "t4"]
    # `journal` holds the file open, so the WAL is still there to be searched.
    assert (tmp_path / "journal.db-wal").exists()
    assert not find_files_containing(tmp_path, "plumwhistl")
    [backup_path] = tmp_path.glob("journal.db.backups/*")
    assert list_texts(mem, "--db", backup_path) == ["I play the oboe."]
    assert "plumwhistle" not in mem("recall", "plumwhistle", "--json").out.lower()
    assert [fact["sources"] for fact in mem("facts", "--json").json] == [["t5"]]
    mem("doctor")


@pytest.mark.parametrize(("answer", "status", "remaining_count"), [("y\n", 0, 4), ("n\n", 1, 5), ("", 1, 5)])
def test_erase_previews_turns_and_requires_confirmation(mem, answer, status, remaining_count):
    mem("add", "--defer", stdin=CHAT)
    assert "I play the oboe." in mem("erase", "t5", stdin=answer, status=status).err
    assert len(mem("log", "--json").json) == remaining_count


def test_erase_removes_title_with_turn_text_and_reimport_does_not_restore_it(mem):
    messages = [
        {"uuid": str(index), "sender": "human", "text": text} for index, text in enumerate(["plumwhistle?", "Bye"])
    ]
    export = [{"uuid": "c", "name": "About plumwhistle", "chat_messages": messages}]
    mem("add", "--defer", stdin=export)
    assert "About plumwhistle" in mem("export").out
    mem("erase", "t1", "--yes")
    mem("add", "--defer", stdin=export)
    assert "plumwhistle" not in mem("export").out


def test_undo_after_erase_requires_an_operation_id(mem):
    mem("note", "--defer", "secret")
    mem("note", "--defer", "my only copy")
    mem("erase", "t1", "--yes")
    assert "cannot be undone" in mem("undo", status=1).err
    assert "my only copy" in mem("undo", "o2").err


@pytest.mark.parametrize("commands", [[["edit", "f1", "I live in Plumwhistle"]], [["note", "plumwhistle"], ["undo"]]])
def test_erase_purges_text_that_is_in_no_stored_turn(mem, tmp_path, commands):
    mem("note", "I live in Tartu")
    for command in commands:
        mem(*command)
        mem("consolidate")
    mem("erase", "--matching", "plumwhistle", stdin="y\n")
    assert not any(b"plumwhistl" in path.read_bytes().lower() for path in tmp_path.rglob("*.db") if path.is_file())
    assert [fact["object"] for fact in mem("facts", "--json").json] == ["Tartu"]


@pytest.mark.parametrize("command", [["erase", "--yes"], ["forget"]])
def test_matching_selects_whole_words_and_reports_partial_matches(mem, command):
    for text in ("Rang ANN\u2019s office", "Planning the annual trip", "Met Ánn"):
        mem("note", "--defer", text)
    assert "1 turn with the text" in mem(*command, "--matching", "ann").err
    assert list_texts(mem) == ["Planning the annual trip"]


def test_preview_shows_the_match_in_a_long_turn_and_in_a_revision(mem):
    mem("note", "--defer", "filler " * 60 + "Dravik called " + "filler " * 60)
    mem("note", "--defer", "Dravik wrote")
    mem("edit", "t2", "Someone wrote")
    preview = mem("erase", "--matching", "dravik", "--dry-run").out
    assert "filler «Dravik» called" in preview
    assert "(revision) «Dravik» wrote" in preview
    assert len(list_texts(mem)) == 2


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=4)
@given(
    fields=st.sets(st.sampled_from(["conversation", "speaker", "tags", "ref", "me", "path", "option"]), min_size=1),
    spelling=st.sampled_from(["Dravík", "DRAVIK", unicodedata.normalize("NFD", "dravík"), "old-dravik_2"]),
)
@example(fields={"conversation", "speaker", "tags", "ref", "me", "path", "option"}, spelling="Dravik")
def test_erase_redacts_all_metadata_and_preserves_unmatched_turns(tmp_path, fields, spelling):
    directory = tmp_path / uuid4().hex
    source_path = directory / (spelling if "path" in fields else "notes") / "chat.jsonl"
    source_path.parent.mkdir(parents=True)
    metadata = {"conversation": "talk", "speaker": "Bea"} | dict.fromkeys(fields - {"me", "path", "option"}, spelling)
    metadata |= {"tags": [spelling]} if "tags" in fields else {}
    records = [metadata | {"time": "2025-03-01T10:00:00", "text": "Planted leeks"}]
    records += [{"conversation": metadata["conversation"], "time": "2025-03-01T10:01:00", "text": "Saw Dravik"}]
    source_path.write_text("".join(json.dumps(record) + "\n" for record in records))
    with Journal(directory / "journal.db") as journal:
        options = {"me": spelling if "me" in fields else None, "tags": [spelling] * ("option" in fields)}
        journal.add(source_path.parent, defer=True, **options)
        old_export = list(journal.export())
        assert [turn.text for turn in journal.erase(matching="dravik").turns] == ["Saw Dravik"]
        assert not find_files_containing(directory, "drav")
        journal.add(again=True, defer=True)
        assert not find_files_containing(directory, "drav")
        journal.add(old_export, defer=True)
        assert [turn.text for turn in journal.log()] == ["Planted leeks"]
    assert not find_files_containing(directory, "drav")


def test_matching_redacts_metadata_when_no_turn_matches(mem, tmp_path):
    messages = [{"uuid": str(index), "sender": "human", "text": text} for index, text in enumerate(["Hello", "Bye"])]
    mem("add", "--defer", stdin=[{"uuid": "c", "name": "Ørsted visit", "chat_messages": messages}])
    assert "1 title" in mem("erase", "--matching", "orsted", "--yes").err
    assert list_texts(mem) == ["Hello", "Bye"]
    assert not find_files_containing(tmp_path, "rsted")


def test_turn_becomes_private_when_its_tag_is_erased(mem):
    mem("note", "--defer", "--tag", "clinic", "--tag", "june", "The results were fine")
    assert mem("erase", "--matching", "clinic", "--yes", "--json").json["made_private"] == ["t1"]
    [turn] = mem("log", "--json").json
    assert (turn["tags"], turn["private"]) == (["june"], True)


def test_redacted_directory_stays_registered_and_private(mem, tmp_path):
    (directory := tmp_path / "Dravik").mkdir()
    (directory / "a.md").write_text("# 2025-01-02\nPlanted leeks.\n")
    mem("add", "--defer", "--private", directory)
    assert "--again" in mem("erase", "--matching", "dravik", "--yes").err
    assert not find_files_containing(tmp_path, "dravik")
    (directory / "b.md").write_text("# 2025-01-03\nPicked beans.\n")
    mem("add", "--again", "--defer")
    assert [turn["private"] for turn in mem("log", "--json").json] == [True, True]


def test_erasing_the_last_turn_of_a_file_removes_its_name_and_options(mem, tmp_path):
    (path := tmp_path / "dravik scan.md").write_text("All clear.")
    mem("add", "--defer", path, "--conversation", "dravik-key", "--tag", "dravik-tag")
    mem("erase", "t1", "--yes")
    assert not find_files_containing(tmp_path, "dravik")


def test_filter_limits_the_redaction_of_metadata(mem):
    mem("add", "--defer", stdin=[{"conversation": key, "speaker": "Dravik", "text": f"In {key}"} for key in "ab"])
    mem("erase", "--conversation", "a", "--matching", "dravik", "--yes")
    assert [turn["speaker"] for turn in mem("log", "--json").json] == ["[erased]", "Dravik"]


def test_remaining_reply_is_reported_hidden_and_private_also_after_merge(mem, tmp_path):
    mem("add", "--defer", stdin=EXCHANGE)
    mem("edit", "t3", "--private")
    assert "mem erase t4" in mem("erase", "t3", "--yes").err
    mem("--db", tmp_path / "other.db", "add", "--defer", stdin=mem("export").out)
    for options in ([], ["--db", tmp_path / "other.db"]):
        assert list_texts(mem, *options) == ["Hello", "Hi"]
        reply = mem(*options, "log", "--all", "--json").json[-1]
        assert (reply["text"], reply["private"], reply["forgotten"]) == ("That is a worry", True, True)


def test_replies_flag_erases_the_dependent_replies(mem, tmp_path):
    mem("add", "--defer", stdin=EXCHANGE)
    erasure = mem("erase", "t3", "--yes", "--replies", "--json").json
    assert ([turn["id"] for turn in erasure["turns"]], erasure["replies"]) == (["t3", "t4"], [])
    assert not find_files_containing(tmp_path, "worry")


@pytest.mark.parametrize(("answers", "expected_count"), [(b"y\ny\n", 2), (b"y\nn\n", 3)])
def test_erase_prompts_for_replies_in_a_terminal(mem, monkeypatch, answers, expected_count):
    class TerminalInput(io.TextIOWrapper):
        def isatty(self):
            return True

    mem("add", "--defer", stdin=EXCHANGE)
    monkeypatch.setattr(sys, "stdin", TerminalInput(io.BytesIO(answers), encoding="utf-8"))
    assert run_command_line(["erase", "t3"]) == 0
    assert len(mem("log", "--all", "--json").json) == expected_count
