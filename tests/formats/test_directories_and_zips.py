import io
import os
import zipfile

import pytest

from memcli import formats
from memcli.errors import FormatError
from memcli.text import limits
from tests.formats.samples import (
    SAMPLES,
    SLACK_EXPORT,
    collect_notices,
    encode_data,
    make_chatgpt_conversation,
    make_zip,
    parse_data,
    parse_messages,
)


def write_files(directory, files):
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(encode_data(data))


def list_walk_results(directory):
    entries = list(formats.walk_directory(directory))
    skipped_paths = {
        entry.path.relative_to(directory).as_posix(): entry.reason
        for entry in entries
        if isinstance(entry, formats.SkippedPath)
    }
    return [
        entry.relative_to(directory).as_posix() for entry in entries if not isinstance(entry, formats.SkippedPath)
    ], skipped_paths


def test_walk_of_a_vault_yields_notes_and_reports_skipped_paths(tmp_path):
    write_files(
        tmp_path, dict.fromkeys(["b.md", "a/c.MD", ".git/x.txt", "node_modules/x.md", "a/p.png", "keys.json"], "x")
    )
    write_files(tmp_path, {"empty.md": "\n"})
    files, skipped_paths = list_walk_results(tmp_path)
    assert files == ["b.md", "a/c.MD"]
    assert set(skipped_paths) == {".git", "node_modules", "a/p.png", "keys.json", "empty.md"}


def test_walk_of_an_unzipped_export_yields_only_message_files(tmp_path):
    names = ["gpt/conversations-000.json", "gpt/chat.html", "gpt/shared_conversations.json", "gpt/uploads/a.txt"]
    names += ["code/s.jsonl", "code/s/subagents/a.jsonl", "code/s/tool-results/a.txt", "mine/_chat.txt", "mine/a.md"]
    write_files(tmp_path, dict.fromkeys(names, "x"))
    assert list_walk_results(tmp_path)[0] == [
        "code/s.jsonl",
        "gpt/conversations-000.json",
        "mine/_chat.txt",
        "mine/a.md",
    ]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs links and named pipes")
def test_links_and_pipes_neither_loop_nor_block(tmp_path):
    write_files(tmp_path, {"vault/a.md": "x", "outside/b.md": "x"})
    vault = tmp_path / "vault"
    for name, target in {
        "up": tmp_path,
        "self": vault,
        "out": tmp_path / "outside",
        "gone.md": tmp_path / "no",
    }.items():
        (vault / name).symlink_to(target)
    (tmp_path / "outside/again").symlink_to(tmp_path / "outside")
    os.mkfifo(vault / "pipe.txt")
    files, skipped_paths = list_walk_results(vault)
    assert files == ["a.md", "out/b.md"]
    assert set(skipped_paths) == {"up", "self", "gone.md", "pipe.txt", "out/again"}


def test_slack_export_parses_identically_zipped_rezipped_and_unzipped(tmp_path):
    [channel] = parse_data(make_zip(SLACK_EXPORT))[1]
    assert (channel.key, channel.title) == ("slack:C1", "#dyes")
    assert parse_messages(make_zip(SLACK_EXPORT)) == [("Ilse Maas", "Madder is in, @koa"), ("koa", "Thanks")]
    assert parse_data(make_zip({"top\\" + name.replace("/", "\\"): data for name, data in SLACK_EXPORT.items()}))[
        1
    ] == [channel]
    write_files(tmp_path, SLACK_EXPORT)
    days = [
        parse_data((tmp_path / name).read_bytes(), str(tmp_path / name))[1][0]
        for name in list_walk_results(tmp_path)[0]
    ]
    assert [(day.key, *day.turns) for day in days] == [(channel.key, turn) for turn in channel.turns]


def test_a_split_export_is_read_in_order_of_name():
    members = {f"x/conversations-00{index}.json": [make_chatgpt_conversation(f"c{index}", "a")] for index in (1, 0)}
    data = make_zip(members | {"x/chat.html": "a", "x/a.json": "{}", "__MACOSX/x/._conversations-000.json": b"\0"})
    assert [conversation.key for conversation in parse_data(data)[1]] == ["chatgpt:c0", "chatgpt:c1"]
    assert "Skipped 2 files" in collect_notices(data)


def test_a_whatsapp_zip_is_titled_by_its_name():
    data = make_zip({"_chat.txt": SAMPLES["whatsapp"], "00000001-list.txt": "an attachment"})
    assert [conversation.title for conversation in parse_data(data, "/in/Spinners.zip")[1]] == ["Spinners"]


def test_error_names_the_invalid_zip_member():
    with pytest.raises(FormatError, match=r"b\.json: .*truncated"):
        parse_data(make_zip({"a.md": "fine", "b.json": '{"text": '}))
    with pytest.raises(FormatError, match="no file in a supported format"):
        parse_data(make_zip({"a.png": "x"}))


def test_zip_over_the_expansion_limit_is_rejected(monkeypatch):
    data = make_zip({"a.txt": "a" * 1_000_000})
    assert parse_data(data)[1]
    monkeypatch.setattr(limits, "ZIP_BYTES_ALWAYS_ALLOWED", 1000)
    with pytest.raises(FormatError, match="times its size"):
        formats.parse_input(io.BytesIO(data))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_corrupt_zip_member_is_a_format_error(method):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr("a.txt", "Planted leeks and onions. " * 50)
    data = stream.getvalue()
    assert parse_data(data)[1]
    with pytest.raises(FormatError, match="zip is corrupt"):
        parse_data(data[:35] + b"\xff" * 16 + data[51:])
