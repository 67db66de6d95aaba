"""Behaviour common to all formats: detection, encodings, errors and limits."""

import io
import json

import pytest

from memcli import formats
from memcli.errors import FormatError, UsageError
from memcli.formats import registry
from memcli.text import limits
from tests.formats.samples import (
    ASK,
    REPLY,
    SAMPLES,
    collect_notices,
    make_chatgpt_conversation,
    make_zip,
    parse_data,
    parse_messages,
    parse_turns,
)

ENCODERS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: text.encode("cp1252"),
    "blank lines around": lambda text: f"\n \n{text}\n\n".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "zipped": lambda text: make_zip({"folder/sample.txt": text}),
}
LEGACY = {
    "gbk": "小王：这个周末我们一起去图书馆看书吧。\n小李：好的，我下午三点在门口等你。\n小王：别忘了带上借书证。",
    "big5": "小王：這個週末我們一起去圖書館看書吧。\n小李：好的，我下午三點在門口等你。\n小王：別忘了帶上借書證。",
    "euc-kr": "지수: 이번 주말에 도서관에 같이 갈까요?\n민호: 좋아요, 세 시에 입구에서 만나요.\n지수: 네.",
    "shift-jis": "花子：週末に図書館へ行きませんか。\n太郎：いいですね、三時に入口で会いましょう。\n花子：はい。",
    "cp1251": "Оля: Пойдём в субботу в библиотеку?\nИван: Хорошо, встретимся в три часа у входа.\nОля: Договорились.",
    "cp1252": "Zoë: It’s 5 € – “cheap”…\nJoão: Não, à côté.\nZoë: Größe?",
}


def test_every_format_has_a_sample():
    assert set(registry.FORMATS) - {"prose", "ics"} == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_parses_identically_in_any_encoding_and_line_ending(name):
    expected = parse_turns(SAMPLES[name], format=name)
    assert [turn.text for turn in expected] == [ASK, REPLY]
    for variant, encode_text in ENCODERS.items():
        result, conversations = parse_data(encode_text(SAMPLES[name]))
        assert (result.format, conversations[0].turns) == (name, expected), variant


@pytest.mark.parametrize("encoding", LEGACY)
def test_legacy_encoding_is_decoded_and_reported(encoding):
    data = LEGACY[encoding].encode(encoding)
    assert parse_messages(data) == parse_messages(LEGACY[encoding]) == parse_messages(data, encoding=encoding)
    assert "--encoding" in collect_notices(data)
    assert not collect_notices(data, encoding=encoding)


@pytest.mark.parametrize("encoding", ["gbk", "euc-kr", "shift-jis"])
@pytest.mark.parametrize("length", [6, 9, 14])
def test_short_legacy_text_is_decoded(encoding, length):
    text = LEGACY[encoding][:length].strip()
    assert parse_messages(text.encode(encoding)) == parse_messages(text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Die Wolle für den Pullover ist grün, größer geht es nicht", "cp850"),
        ("The crêpe stall wasn’t open, so we left.", "mac-roman"),
        ("a " * 300_000 + "crêpe", "utf-8"),
        ("\x1b(B\x07 a\x08a +AGE- ~{ab~}", "utf-8"),
    ],
    ids=["DOS", "Mac", "late accent", "control characters"],
)
def test_text_is_decoded_as_written(text, encoding):
    assert parse_messages(text.encode(encoding)) == [("user", text)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n", "empty"),
        (b"[]", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("hello".encode("utf-16-le"), "--encoding utf-16"),
        (b"%PDF-1.7", "PDF"),
        (b"<!DOCTYPE html><p>a", "web page"),
        (b'[{"role": "user", "content": "a"}, {"ro', "truncated"),
        (b'{"name": "wool"}', "unknown format"),
        (b"[1, 2]", "unknown format"),
        (b'```json\n{"text": "a"}\n```\n', "code fence"),
        ("déjà vu ".encode() * 60_000 + b"\n\xff\n", "Line 2.*--encoding"),
        (b"PK\x03\x04cut", "corrupt"),
        (b"SQLite format 3\0" + b"x" * 200, "logs.db"),
        (b'{"text": "a", "b": ' + b"1" * 5000 + b"}", "too large"),
        (b"[" * 100_000, "nested"),
        (b'{"text": "a"}\n' + b'{"a":' * 100_000, "nested"),
        (b'{"text": "a"}\n{"text": "b", "c":' + b"[" * 300 + b"]" * 300 + b"}", "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_format_errors_name_the_cause(data, cause):
    with pytest.raises(FormatError, match=cause):
        parse_data(data)


def test_the_flags_override_detection():
    assert parse_messages('{"name": "wool"}', format="prose") == [("user", '{"name": "wool"}')]
    assert parse_messages("hello".encode("utf-16-le"), encoding="utf-16-le") == [("user", "hello")]
    with pytest.raises(FormatError, match="parses as whatsapp"):
        parse_data("hello", format="whatsapp")
    with pytest.raises(FormatError, match="Line 2 is not valid utf-8"):
        parse_data(b"a\ncaf\xe9 b", encoding="utf-8")


@pytest.mark.parametrize(
    "options", [{"format": "doc"}, {"encoding": "wool"}, {"encoding": "zip"}, {"date_order": "ymd"}]
)
def test_a_bad_flag_is_a_usage_error(options):
    with pytest.raises(UsageError):
        parse_data("hello", **options)


def test_input_over_a_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TURN_CHARACTERS", 10)
    with pytest.raises(FormatError, match="limit is 10"):
        parse_data("eleven long")
    monkeypatch.setattr(limits, "MAX_TURN_CHARACTERS", 10_000)
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 1000)
    for data in ("a" * 2000, json.dumps([{"text": "a" * 300_000}])):
        with pytest.raises(FormatError, match="limit of 1,000 characters"):
            parse_data(data)


@pytest.mark.parametrize("wrap", [lambda chats: chats, lambda chats: {"conversations": chats}])
def test_export_is_parsed_lazily(wrap):
    data = json.dumps(wrap([make_chatgpt_conversation(f"c{index}", "word " * 2000) for index in range(300)])).encode()
    stream = io.BytesIO(data)
    assert next(formats.parse_input(stream).items).key == "chatgpt:c0"
    assert stream.tell() < len(data) / 5
