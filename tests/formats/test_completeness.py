"""Each part of an input is stored or reported, and what was withdrawn or forwarded is marked."""

import base64
import io
import random
from datetime import UTC

import pytest

from memcli import formats
from memcli.errors import FormatError
from memcli.text import limits
from memcli.text.inline_data import strip_inline_data
from tests.formats.samples import (
    SAMPLES,
    collect_notices,
    make_chatgpt_conversation,
    make_claude_code_record,
    make_codex_record,
    make_json_lines,
    make_slack_message,
    make_zip,
    parse_messages,
    parse_turns,
)

PAYLOAD = base64.b64encode(random.Random(0).randbytes(300)).decode()


def test_csv_without_a_text_column_has_one_turn_per_row():
    first, second = parse_turns("Date;Yarn;Grams\n2024-05-16;merino;50\n2024-05-17;alpaca;\n")
    assert (first.text, second.text, second.time.day) == ("Yarn: merino\nGrams: 50", "Yarn: alpaca", 17)


def test_csv_subject_replaces_an_empty_body_and_other_omissions_are_counted():
    table = "from,subject,body\nIlse,Wool is in,\nKoa,Re,Thanks\nNoa,,\n"
    assert parse_messages(table) == [("Ilse", "Wool is in"), ("Koa", "Thanks")]
    assert "1 cell: the column 'subject'" in collect_notices(table)
    assert "1 row: no text" in collect_notices(table)


@pytest.mark.parametrize(
    "line", ["16/05/2024, 10:02 - dye bath", "20/06/2024, 18:00 - Koa left for Rome", "1/2/24, 9:00 - carding"]
)
def test_whatsapp_continuation_line_with_a_timestamp_is_kept(line):
    text = f"16/05/2024, 10:00 - Ilse: Plan:\n{line}\n16/05/2024, 10:04 - Koa added Noa\n"
    assert parse_messages(text + "16/05/2024, 10:05 - Koa: ok") == [("Ilse", f"Plan:\n{line}"), ("Koa", "ok")]


def test_telegram_forwards_and_rich_messages():
    blocks = [{"type": "heading", "text": "Dye"}, {"items": [{"text": ["a ", {"type": "bold", "text": "vat"}]}]}]
    messages = [
        {"text": "I moved", "forwarded_from": "Koa"},
        {"text": "So did I", "forwarded_from": None},
        {"text": "", "rich_message": {"blocks": blocks}},
        {"text": "", "photo": "a.jpg"},
    ]
    chat = {"messages": [{"date": "2024-05-16T10:00:00", "from": "Ilse"} | message for message in messages]}
    assert parse_messages(chat) == [("Koa", "I moved"), ("Unknown (forwarded)", "So did I"), ("Ilse", "Dye\na vat")]
    assert "Skipped 1 message" in collect_notices(chat)


def test_slack_attachment_only_messages_are_counted():
    day = [
        make_slack_message(0, "a"),
        make_slack_message(1, "", files=[{}]),
        make_slack_message(2, "", attachments=[{}]),
    ]
    assert "Skipped 2 messages" in collect_notices(day)
    assert "Skipped 2 messages" in collect_notices(make_zip({"users.json": [{}], "dyes/2024-05-06.json": day}))


def test_nested_zips_are_read_up_to_the_depth_limit():
    inner_zip = make_zip({"conversations.json": [make_chatgpt_conversation("c", "a")]})
    assert parse_messages(
        make_zip({"Activity/Chats.zip": inner_zip, "Activity/Files.zip": make_zip({"a.png": "x"})})
    ) == [("user", "a")]
    deep = make_zip({"a.txt": "b", "1.zip": make_zip({"2.zip": make_zip({"3.zip": inner_zip})})})
    assert parse_messages(deep) == [("user", "b")]
    assert "Skipped 1 file" in collect_notices(deep)


def test_nested_zips_share_one_expansion_limit(monkeypatch):
    monkeypatch.setattr(limits, "ZIP_BYTES_ALWAYS_ALLOWED", 1000)
    with pytest.raises(FormatError, match="times its size"):
        parse_turns(make_zip({"a.zip": make_zip({"a.txt": "a" * 1_000_000})}))


def make_record(index, parent, kind, content="", **fields):
    return make_claude_code_record(kind, content, index, parentUuid=None if parent is None else f"u{parent}", **fields)


def list_forgotten(*records):
    return [turn.text for turn in parse_turns(make_json_lines(*records)) if turn.forgotten]


def test_rewind_forgets_the_abandoned_branch_but_not_parallel_tool_calls_or_compacted_turns():
    result = [{"type": "tool_result"}]
    records = [
        make_record(0, None, "user", "start"),
        make_record(1, 0, "assistant", "first call"),
        make_record(2, 1, "assistant", "second call"),
        make_record(3, 2, "user", result),
        make_record(4, 1, "user", result),
        make_record(5, 4, "assistant", "done"),
        make_record(6, 5, "system"),
        make_record(7, 6, "user", "wrong"),
        make_record(8, 7, "assistant", "wrong reply"),
        make_record(9, 5, "user", "right"),
        make_record(10, None, "system", subtype="compact_boundary", logicalParentUuid="u9"),
        make_record(11, 10, "user", "summary", isCompactSummary=True),
        make_record(12, 11, "user", "more"),
        make_record(13, None, "user", "sub-agent", isSidechain=True),
    ]
    assert list_forgotten(*records) == ["wrong", "wrong reply"]
    assert list_forgotten(*records[:9], make_record(9, None, "user", "again"))[0] == "start"
    assert list_forgotten(make_record(0, None, "user", "a"), make_record(1, None, "user", "b")) == []


def test_codex_rollback_forgets_the_last_prompts():
    events = [
        make_codex_record("event_msg", type=f"{role}_message", message=role + n)
        for n in "12"
        for role in ("user", "agent")
    ]
    assert list_forgotten(*events, make_codex_record("event_msg", type="thread_rolled_back", num_turns=1)) == [
        "user2",
        "agent2",
    ]


def make_calendar(*events, name="Work"):
    body = "".join(f"BEGIN:VEVENT\nUID:1\nSUMMARY:Dye\nDTSTART:20240516T100000Z\n{e}\nEND:VEVENT\n" for e in events)
    return f"BEGIN:VCALENDAR\nX-WR-CALNAME:{name}\n{body}END:VCALENDAR\n"


@pytest.mark.parametrize(
    ("name", "user_names", "expected"),
    [("ILSE@example.org", (), "cancelled"), ("Work", ("ilse maas",), "cancelled"), ("Work", ("Koa",), "planned")],
)
def test_invitation_declined_by_the_user_is_not_planned(name, user_names, expected):
    calendar = make_calendar('ATTENDEE;PARTSTAT=declined;CN="Maas, Ilse":MAILTO:ilse@example.org', name=name)
    assert parse_turns(calendar, user_names=user_names)[0].details["event"]["status"] == expected


def test_moved_occurrence_inherits_the_labels_of_its_series():
    series = "RRULE:FREQ=DAILY\nCLASS:CONFIDENTIAL\nCATEGORIES:Health,Day off"
    calendar = make_calendar("RECURRENCE-ID:20240517T100000Z", series)
    assert {(turn.private, turn.tags) for turn in parse_turns(calendar)} == {(True, ("Health", "Day off"))}


@pytest.mark.parametrize("step", [1, -1])
def test_chat_in_the_repeated_hour_stays_in_order(step, set_zone):
    set_zone("Europe/Amsterdam")
    clocks = ["01:50", "02:10", "02:50", "02:05", "02:55", "03:10"][::step]
    chat = "".join(f"27/10/2024, {clock} - Ilse: a\n" for clock in clocks)
    instants = [turn.time.astimezone(UTC) for turn in parse_turns(chat)][::step]
    assert instants == sorted(set(instants))


@pytest.mark.parametrize(
    "uri",
    [
        f"data:image/png;base64,{PAYLOAD}",
        f"DATA:image/png;name=a.png;base64,{base64.encodebytes(bytes(range(200))).decode().strip()}",
        "data:image/png," + "%3C" * 50,
        f"data:image/png;utf8,<svg>{'<g/>' * 50}</svg>",
    ],
    ids=["base64", "wrapped", "percent-encoded", "SVG"],
)
def test_data_uri_is_replaced_by_its_media_type(uri):
    assert strip_inline_data(f"a ![loom]({uri})\nb") == ("a ![loom]([image/png])\nb", 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_data_uri_is_removed_and_reported_in_every_format(name):
    text = SAMPLES[name].replace("until six", f"data:image/png;base64,{PAYLOAD} here")
    assert parse_messages(text)[1][1] == "Yes, [image/png] here."
    assert "1 data URI" in collect_notices(text)


@pytest.mark.parametrize("prefix", ["", "# 2024-05-16\n", "User: a\nAI: ", 'name,text\nIlse,"'])
def test_oversized_turn_is_refused_before_the_text_is_loaded(prefix, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TURN_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 500_000)
    with pytest.raises(FormatError, match="limit is 1,000"):
        parse_turns(prefix + ("some words " * 9 + "\n") * 10_000)


def test_spool_stops_at_the_text_limit_but_accepts_longer_json(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 1000)
    pipe = io.BytesIO(b"[09:15] a" * 500_000)
    with pytest.raises(FormatError, match="1,000 bytes"):
        formats.spool_stream(pipe)
    assert pipe.read(1)
    with formats.spool_stream(io.BytesIO(b'{"text": "a"}\n' * 100)) as copy:
        assert len(copy.read()) == 1400


def test_event_text_names_a_zone_that_is_not_the_local_one(set_zone):
    calendar = make_calendar("CLASS:PUBLIC").replace(
        "DTSTART:20240516T100000Z", "DTSTART;TZID=Asia/Tokyo:20240516T100000"
    )
    set_zone("Europe/Amsterdam")
    assert parse_turns(calendar)[0].text == "Dye\nThu 2024-05-16 10:00 in Asia/Tokyo"
    set_zone("Asia/Tokyo")
    assert parse_turns(calendar)[0].text == "Dye\nThu 2024-05-16 10:00"
