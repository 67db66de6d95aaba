"""Test `mem add` on appended logs, edited notes, renamed exports and directories with unrelated files."""

import json
import random

import pytest

from tests.formats.samples import (
    ASK,
    REPLY,
    SAMPLES,
    SLACK_EXPORT,
    encode_data,
    make_chatgpt_conversation,
    make_claude_code_record,
    make_json_lines,
    make_zip,
)


@pytest.fixture
def run_add(mem):
    return lambda *arguments, **options: mem("add", "--defer", "--json", *arguments, **options).json


@pytest.fixture
def list_stored_values(mem):
    def list_values(key="text", *arguments):
        return [turn[key] for turn in mem(*arguments, "export", "--kind", "turn").lines]

    return list_values


@pytest.fixture
def write_input(tmp_path):
    def write_file(name, data):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_data(data))
        return path

    return write_file


def make_dialogue(count):
    return "".join(f"{('User', 'Assistant')[index % 2]}: line {index}\n" for index in range(count))


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_imported_once_by_path_pipe_or_zip(name, run_add, list_stored_values, write_input):
    assert run_add(write_input("sample", SAMPLES[name]))["added"] == 2
    second_report = run_add(stdin=SAMPLES[name].replace("\n", "\r\n").encode("utf-16"))
    assert (second_report["added"], second_report["skipped"]) == (0, 2)
    assert run_add(write_input("other.zip", make_zip({"renamed.txt": SAMPLES[name]})))["added"] == 0
    assert list_stored_values() == [ASK, REPLY]


def test_renamed_and_extended_export_adds_only_new_turns(run_add, list_stored_values, write_input):
    chats = [make_chatgpt_conversation(name, f"ask {name}", f"reply {name}") for name in "abcd"]
    run_add(write_input("conversations.json", chats[:3]))
    report = run_add(write_input("later.zip", make_zip({"conversations.json": chats[::-1]})))
    assert (report["added"], report["skipped"]) == (2, 6)
    assert len(set(list_stored_values("conversation"))) == 4


def test_appended_pipe_is_one_conversation_and_undo_removes_the_appended_turns(mem, run_add, list_stored_values):
    assert [run_add(stdin=text)["added"] for text in (make_dialogue(10), make_dialogue(16))] == [10, 6]
    assert run_add(stdin=make_dialogue(16).replace("\n", "\r\n"))["added"] == 0
    assert len(set(list_stored_values("conversation"))) == 1
    mem("undo")
    assert list_stored_values() == [f"line {index}" for index in range(10)]


@pytest.mark.parametrize(
    "log",
    [
        make_dialogue(8),
        "".join(f"16/05/2024, 10:0{index // 3} - {'IK'[index % 2]}: yes\nand more\n" for index in range(8)),
        make_json_lines(
            *(make_claude_code_record(("user", "assistant")[index % 2], "yes ✓", index) for index in range(8))
        ),
        make_json_lines(*({"role": ("user", "assistant")[index % 2], "content": "yes"} for index in range(8))),
        "name,text\n" + "".join(f"{'IK'[index % 2]},line {index}\n" for index in range(8)),
    ],
    ids=["transcript", "whatsapp", "claude-code", "messages", "csv"],
)
def test_incremental_import_of_a_log_equals_a_single_import(log, mem, run_add, list_stored_values, tmp_path):
    rows = log.splitlines(keepends=True)
    for count in range(1, len(rows) + 1):
        run_add(stdin="".join(rows[:count]))
    mem("--db", tmp_path / "once.db", "add", "--defer", stdin=log)
    assert list_stored_values() == list_stored_values("text", "--db", tmp_path / "once.db")
    assert len(set(list_stored_values("conversation"))) == 1


def test_recall_finds_the_last_line_of_a_large_file(mem, run_add, write_input):
    run_add(write_input("long.txt", ("." * 999 + "\n") * 1_200 + "quince ladder\n"))
    [hit] = mem("recall", "quince ladder", "--json").json
    assert hit["text"].endswith("quince ladder")


def test_imported_chat_keeps_its_original_date(mem, run_add):
    run_add(stdin=json.dumps([make_chatgpt_conversation("a", "The loom came")]))
    assert [turn["text"] for turn in mem("log", "--on", "March 2021", "--json").json] == ["The loom came"]
    assert mem("log", "--on", "today", "--json").json == []


def test_secrets_are_masked_and_reported(mem, run_add, list_stored_values, tmp_path):
    token = "ghp_" + "a1B2" * 9
    output = mem("add", "--defer", stdin=f"User: my token is {token}\nAI: I forgot my password\n")
    assert "1 secret" in output.err
    assert list_stored_values() == ["my token is [secret]", "I forgot my password"]
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.glob("journal.db*"))
    run_add("--keep-secrets", stdin=f"Keep {token}")
    assert token in list_stored_values()[-1]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("2024-05-16.md", "rent {}"),
        ("flat.md", "# 2024-05-16\nrent {}\n# 2024-05-17\nkeys"),
        ("flat.md", "The rent {} is due on Fridays"),
        ("jrnl.txt", "[2024-05-16 09:00] rent {}\n[2024-05-17 09:00] keys"),
    ],
)
def test_an_edited_note_becomes_a_revision(name, note, mem, run_add, list_stored_values, write_input):
    run_add(write_input(name, note.format(900)).parent)
    write_input(name, note.format(950))
    assert run_add("--again")["added"] == 0
    assert ["950" in hit["text"] for hit in mem("recall", "rent", "--json").json if "rent" in hit["text"]] == [True]
    assert "900" not in " ".join(list_stored_values())


def test_two_notes_with_the_same_date_are_stored_separately(run_add, list_stored_values, write_input):
    write_input("2024-05-16 dentist.md", "Call the dentist")
    run_add(write_input("2024-05-16 plumber.md", "Call the plumber").parent)
    assert list_stored_values() == ["Call the dentist", "Call the plumber"]


def test_a_note_that_is_marked_private_later_becomes_private(run_add, list_stored_values, write_input):
    run_add(write_input("2024-05-16.md", "Test results"))
    run_add(write_input("2024-05-16.md", "---\nprivate: true\n---\nTest results"))
    assert list_stored_values("private") == [True]


def test_files_with_equal_short_ids_or_first_turns_are_not_merged(run_add, list_stored_values, write_input):
    for topic in ("wool", "flax"):
        entries = [{"from": "human", "value": "hi"}, {"from": "gpt", "value": "Hello!"}]
        entries += [{"from": "human", "value": topic}, {"from": "gpt", "value": f"On {topic}"}]
        run_add(write_input(f"{topic}.json", [{"id": "0", "conversations": entries}]))
    assert (len(list_stored_values()), len(set(list_stored_values("conversation")))) == (8, 2)


def test_directory_is_imported_except_for_its_invalid_file(mem, list_stored_values, write_input):
    write_input("a.txt", SAMPLES["whatsapp"])
    write_input("photo.png", b"\x89PNG\0")
    invalid_path = write_input(
        "b.json", json.dumps([make_chatgpt_conversation(f"c{index}", "lost " * 999) for index in range(250)])[:-9]
    )
    result = mem("add", "--defer", invalid_path.parent, status=1)
    assert "b.json" in result.err
    assert "photo.png" in result.err
    assert list_stored_values() == [ASK, REPLY]


def test_slack_directory_and_zip_import_the_same_turns(run_add, list_stored_values, write_input, tmp_path):
    for name, data in SLACK_EXPORT.items():
        write_input(name, data)
    assert run_add(tmp_path / "in")["added"] == 2
    assert run_add(stdin=make_zip(SLACK_EXPORT))["added"] == 0
    assert list_stored_values("conversation") == ["slack:C1"] * 2


def test_guessed_date_order_is_reported_and_corrected_by_later_evidence(mem, run_add, list_stored_values):
    chat = "03/04/24, 10:00 - Ilse: one\n03/04/24, 10:01 - Koa: two\n"
    assert "--date-order mdy" in mem("add", "--defer", stdin=chat).err
    assert run_add(stdin=chat + "03/14/24, 10:00 - Ilse: three\n")["added"] == 1
    assert [time[:10] for time in list_stored_values("time")] == ["2024-03-04", "2024-03-04", "2024-03-14"]


def test_undo_and_date_order_flag_correct_a_wrong_guess(mem, run_add, list_stored_values):
    chat = "03/04/24, 10:00 - Ilse: one\n"
    run_add(stdin=chat)
    mem("undo")
    run_add("--date-order", "mdy", stdin=chat)
    assert list_stored_values("time") == ["2024-03-04T10:00:00+00:00"]


def test_reimport_in_another_time_zone_adds_nothing(run_add, set_zone):
    for zone, expected_count in (("Asia/Seoul", 2), ("America/Lima", 0)):
        set_zone(zone)
        assert run_add(stdin=SAMPLES["whatsapp"])["added"] == expected_count


def test_reimport_in_another_csv_dialect_adds_nothing(run_add, write_input):
    run_add(write_input("a.csv", "time,name,text\n2024-05-16 10:00:00,Ilse,one\n2024-05-16 10:01:00,Koa,two\n"))
    assert (
        run_add(write_input("a.csv", "time;name;text\n16.05.2024 10:00;Ilse;one\n16.05.2024 10:01;Koa;two\n"))["added"]
        == 0
    )


def test_dry_run_prints_the_parsed_turns_and_stores_nothing(mem, tmp_path):
    output = mem("add", "--dry-run", stdin=SAMPLES["whatsapp"]).out
    assert all(part in output for part in ("whatsapp", "Ilse", "2024-05-16"))
    assert not (tmp_path / "journal.db").exists()


@pytest.mark.parametrize("flag", [("--format", "doc"), ("--encoding", "wool"), ("--date-order", "ymd")])
def test_invalid_flag_is_a_usage_error(flag, mem):
    assert flag[1] in mem("add", "--defer", *flag, stdin="hello", status=2).err


@pytest.mark.parametrize("seed", range(3))
def test_import_is_idempotent_and_export_is_lossless(seed, mem, run_add, tmp_path):
    rng = random.Random(seed)
    texts = ["yes", "yes", "é\u2028🐑", 'a "b"\n\nc', "图书馆", "User: x", "{}", "a\r\nb"]
    choices = {"conversation": [None, "a", "b"], "speaker": ["user", "Koa"], "ref": [None, None, "1", "2"]}
    choices |= {"time": [None, "2024-05-16T10:00", "2020-01-01T00:00+09:00"], "text": texts, "private": [False, True]}
    records = [{key: rng.choice(values) for key, values in choices.items()} for _ in range(25)]
    assert run_add(stdin=records)["added"] == 25
    assert run_add(stdin=records)["added"] == 0
    other_db_arguments = ("--db", tmp_path / "other.db")
    mem(*other_db_arguments, "add", "--defer", stdin=mem("export").out)
    original_turns, restored_turns = (
        mem(*db_arguments, "export", "--kind", "turn").lines for db_arguments in ((), other_db_arguments)
    )
    assert [turn | {"id": ""} for turn in restored_turns] == [turn | {"id": ""} for turn in original_turns]


def test_comment_added_to_a_note_and_then_edited_stays_private(run_add, mem, write_input):
    for text in ("Warped the loom.", "Warped the loom. %%A gift for Koa%%", "Warped the loom. %%A gift for Noa%%"):
        run_add(write_input("2024-05-16.md", text))
    stored_turns = mem("export", "--kind", "turn").lines
    assert [(turn["text"], bool(turn.get("private"))) for turn in stored_turns] == [
        ("Warped the loom.", False),
        ("A gift for Noa", True),
    ]


def test_markdown_export_is_not_imported(run_add, mem, tmp_path):
    mem("note", "--defer", "--private", "The dye recipe uses alum.")
    mem("export", "--format", "markdown", tmp_path / "diary")
    assert run_add(tmp_path / "diary")["added"] == 0
    assert run_add(stdin=mem("export", "--format", "markdown").out.encode())["added"] == 0


def test_rewind_after_an_import_hides_the_abandoned_turns(run_add, mem, write_input):
    records = [
        make_claude_code_record("user", "Pick a yarn.", 0, parentUuid=None),
        make_claude_code_record("assistant", "Which fibre?", 1, parentUuid="u0"),
        make_claude_code_record("user", "Mohair.", 2, parentUuid="u1"),
        make_claude_code_record("user", "Linen.", 3, parentUuid="u1"),
    ]
    run_add(write_input("log.jsonl", make_json_lines(*records[:3])))
    run_add(write_input("log.jsonl", make_json_lines(*records)))
    assert "Mohair" not in (log := mem("log").out)
    assert "Linen" in log
