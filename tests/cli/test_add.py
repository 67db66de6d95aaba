import pytest

from memcli.errors import ModelError, StoreError

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_recall_finds_a_note_after_an_import(mem):
    mem("add", stdin="Ann: Did you water the plants?\nBob: Yes, this morning.\nAnn: Thanks!\n")
    mem("note", "The spare key is under the blue pot")
    assert mem("recall", "where did I leave the extra key?", "--json").json[0]["id"] == "t4"


def test_invalid_files_are_reported_and_valid_files_are_imported(mem, tmp_path):
    (tmp_path / "good.txt").write_text("A fine note")
    (tmp_path / "bad.json").write_text('[{"role": "user", "content": "cut o')
    result = mem(
        "add", "--json", "--defer", tmp_path / "bad.json", tmp_path / "gone.txt", tmp_path / "good.txt", status=1
    )
    assert (result.json["added"], len(result.json["errors"])) == (1, 2)
    assert "bad.json" in result.err
    assert "gone.txt" in result.err


def test_dry_run_prints_an_input_summary_and_stores_nothing(mem, tmp_path):
    stdout = mem("add", "--dry-run", "--me", "Ann", "--at", "2020-02-03", stdin="Ann: a\nBob: b\nAnn: c\n").out
    assert "transcript, 3 new turns by Ann, Bob, 2020-02-03" in stdout
    assert not (tmp_path / "journal.db").exists()


def test_again_reimports_a_directory_with_its_saved_options(mem, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text("Planted leeks")
    mem("add", "--defer", "--private", tmp_path / "notes")
    (tmp_path / "notes/b.md").write_text("Oiled the bicycle chain")
    assert mem("add", "--defer", "--again", "--json").json["added"] == 1
    assert [turn["private"] for turn in mem("log", "--json").json] == [True, True]


def test_sentence_argument_suggests_the_note_command(mem):
    assert "mem note" in mem("add", "remember the milk", status=2).err


@pytest.mark.parametrize("command", ["add", "note"])
def test_secrets_are_masked_unless_keep_secrets_is_set(mem, tmp_path, command):
    assert "Masked 1 secret" in mem(command, "--defer", stdin=f"My token is {TOKEN}").err
    assert TOKEN.encode() not in (tmp_path / "journal.db").read_bytes()
    mem(command, "--defer", "--keep-secrets", stdin=f"The other is {TOKEN}")
    assert TOKEN in mem("log", "--json").json[1]["text"]


@pytest.mark.parametrize("stdin", ["Zoë's café".encode("utf-16"), "\ufeff Zoë's café\r\n".encode()])
def test_note_decodes_stdin_and_strips_the_bom(mem, stdin):
    assert mem("note", "--defer", "--json", stdin=stdin).json["text"] == "Zoë's café"


@pytest.mark.parametrize("arguments", [[" "], ["--at", "someday", "words"]])
def test_invalid_note_is_rejected(mem, arguments):
    mem("note", *arguments, status=2)
    assert mem("log", "--json").json == []


def test_semantic_search_finds_a_sentence_inside_a_long_turn(mem):
    filler = " ".join(f"Item {index} of the budget was discussed and approved." for index in range(150))
    mem("note", f"{filler} Our puppy swallowed a sock and needed the vet. {filler}")
    mem("note", "The quarterly figures look fine")
    assert mem("recall", "dog ate something", "--json", "--kind", "turn").json[0]["id"] == "t1"


def test_unavailable_encoder_falls_back_to_keyword_search(mem, monkeypatch):
    def raise_model_error(name):
        raise ModelError("The model could not be downloaded.")

    with monkeypatch.context() as patch:
        patch.setattr("memcli.passes.service_context.load_encoder", raise_model_error)
        assert "keywords only" in mem("note", "The spare key is under the blue pot").err
        result = mem("recall", "spare key", "--json")
        assert "keywords only" in result.err
        assert result.json[0]["id"] == "t1"
    assert "embed: 1 turn" in mem("consolidate").out


def test_note_does_not_process_a_deferred_import(mem):
    mem("add", "--defer", stdin=[{"conversation": str(index), "text": f"Entry {index}"} for index in range(100)])
    mem("note", "I live in Tartu")
    assert mem("status", "--json").json["pending"]["embed"] == 100
    assert mem("facts", "--json").json[0]["object"] == "Tartu"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["add", ""], 2),
        (["add", "--at", ""], 2),
        (["add", "~nobody-here/chat.txt"], 1),
        (["add", "--defer", "--conversation", "\udcff", "--me", "\udcff"], 0),
        (["log", "-n", "9" * 30], 2),
    ],
)
def test_malformed_arguments_cause_no_traceback(mem, arguments, status):
    mem(*arguments, stdin="hello", status=status)


def test_full_disk_during_import_reports_what_was_stored(journal, tmp_path):
    (tmp_path / "a.txt").write_text("Planted leeks")
    (tmp_path / "b.txt").write_text("Oiled the bicycle chain. " * 40_000)
    page_count = journal.services.store.fetch_value("pragma page_count")
    journal.services.store.fetch_rows(f"pragma max_page_count = {page_count + 30}")
    with pytest.raises(StoreError, match=r"Stored 1 new turn .* up to .*a\.txt\. Not stored: .*b\.txt"):
        journal.add(tmp_path / "a.txt", tmp_path / "b.txt", defer=True)
    assert [record["text"] for record in journal.export() if record["kind"] == "turn"] == ["Planted leeks"]


@pytest.mark.parametrize("arguments", [["--private", "--public"], ["--again", "--public"]])
def test_public_is_rejected_with_private_or_without_a_path(mem, arguments):
    assert "--public" in mem("add", *arguments, stdin="hello", status=2).err
