import pytest

from memcli.errors import FormatError
from tests.formats.samples import collect_notices, parse_data, parse_messages, parse_times, parse_turns


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ilse: a\nmore\n\nKoa: b: c\nIlse: d", [("Ilse", "a\nmore"), ("Koa", "b: c"), ("Ilse", "d")]),
        ("Ilse: a\nIlse: a", [("Ilse", "a"), ("Ilse", "a")]),
        ("Ilse: a\nPS: b\nOne more thing: c\nIlse: d", [("Ilse", "a\nPS: b\nOne more thing: c"), ("Ilse", "d")]),
        ("Ilse: a\nJan de Wit (host): b\nIlse: c", [("Ilse", "a"), ("Jan de Wit (host)", "b"), ("Ilse", "c")]),
        ("明：你好\n华：早\n明：走吧", [("明", "你好"), ("华", "早"), ("明", "走吧")]),
        ("System: be brief\nHUMAN: a\nAI: b\nKoa: c", [("user", "a"), ("assistant", "b\nKoa: c")]),
        ("Claude: salut\nMarie: oui\nClaude: bon", [("Claude", "salut"), ("Marie", "oui"), ("Claude", "bon")]),
        ("You said:\na\nChatGPT said:\nb", [("user", "a"), ("assistant", "b")]),
        ("### 🧑 User\na\n# Assistant:\n## Steps\nUser: b", [("user", "a"), ("assistant", "## Steps\nUser: b")]),
        ("User: a\nAI: ```\nUser: b\n```\nUser: c", [("user", "a"), ("assistant", "```\nUser: b\n```"), ("user", "c")]),
        ("User: a\n```\nAI: b", [("user", "a\n```"), ("assistant", "b")]),
        ("[09:15] Ilse: a\nKoa: b\n[09:16] Noa: c", [("Ilse", "a\nKoa: b"), ("Noa", "c")]),
        ("Team call\n\n**Ilse**: a\n**Koa:** b\n**Ilse:** c", [("Ilse", "a"), ("Koa", "b"), ("Ilse", "c")]),
        ("# Claude\n\n**You:** a\n**Claude:** b", [("user", "a"), ("assistant", "b")]),
        ("[05/16/2024 10:00] User: a\n[05/16/2024 10:01] AI: b", [("user", "a"), ("assistant", "b")]),
        ("User: only begun", [("user", "only begun")]),
        ("\x1b[32mUser:\x1b[0m a\nAI: b", [("user", "a"), ("assistant", "b")]),
    ],
)
def test_transcript_is_split_into_speaker_turns(text, expected):
    assert parse_messages(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Milk: two litres\nEggs: six",
        "From: Ilse\nTo: Koa\nSubject: wool\n\nHello\n\nFrom: Koa\nTo: Ilse",
        "We talked for an hour.\nIlse: a\nIlse: b",
        "> one\n> two\n> three",
        "Note: a\nNote: b",
        "[[A link]] opens this note",
        "[ ] buy wool\n[x] card it",
        "# Changes\n\n## 1.2.10\n\nFixed.",
        "| name | message |\n|---|---|\n| a | b |",
        "2024-05-16 10:00 - woke up\n2024-05-16 11:00 - ate",
        "---\nA line between rules\n---\nand more",
        '```json\n{"a": 1}\n```\nis the setting that worked',
    ],
)
def test_other_text_is_one_prose_turn(text):
    assert parse_data(text)[0].format == "prose"
    assert parse_messages(text) == [("user", text)]


def test_dated_transcript_is_not_detected_as_notes():
    text = "---\ndate: 2024-05-16\ntitle: Wool\n---\nUser: a\nAssistant:\n## 2024-06-01\nb\n## 2024-06-02\nc"
    assert parse_data(text)[1][0].title == "Wool"
    assert parse_times(text) == ["2024-05-16T00:00:00"] * 2


def test_forced_transcript_preserves_leading_text():
    text = "We talked for an hour.\nIlse: a\nKoa: b"
    assert parse_messages(text, format="transcript") == [
        ("user", "We talked for an hour."),
        ("Ilse", "a"),
        ("Koa", "b"),
    ]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("5/16/24, 12:05\u202fAM - ", "00:05:00"),
        ("16/5/24, 12:05 p.\u00a0m. - ", "12:05:00"),
        ("16-05-2024 18.00 - ", "18:00:00"),
        ("2024-05-16, 9:05 pm - ", "21:05:00"),
        ("2024. 5. 16. 오후 9:05 - ", "21:05:00"),
        ("\u200e[16.05.24, 21:05:33] ", "21:05:33"),
        ("[2024/5/16 上午12:05:33] ", "00:05:33"),
        ("١٦\u200f/٥\u200f/٢٠٢٤، ٩:٠٥ م - ", "21:05:00"),
    ],
)
def test_whatsapp_timestamps_are_parsed_in_each_locale(prefix, expected):
    text = f"{prefix}\u202a+31 6 1234\u202c: see: this"
    assert parse_data(text)[0].format == "whatsapp"
    assert parse_messages(text) == [("+31 6 1234", "see: this")]
    assert parse_times(text) == [f"2024-05-16T{expected}"]


def test_whatsapp_android_skips_generated_text():
    bodies = [
        "Koa changed the subject to “Wool: May”",
        "Koa: <Medien ausgeschlossen>",
        "Koa: IMG-20240516-WA0001.jpg (Datei angehängt)\nthe fleece",
        "Koa: You deleted this message",
        "Koa: <3",
        "Koa: list\n\nIlse: carding <This message was edited>",
    ]
    text = "".join(f"16/05/2024, 10:00 - {body}\n" for body in bodies)
    assert parse_messages(text) == [("Koa", "the fleece"), ("Koa", "<3"), ("Koa", "list\n\nIlse: carding")]
    assert "Skipped 3 messages" in collect_notices(text)


def test_whatsapp_ios_skips_generated_text():
    bodies = ["\u200eKoa added you", "look \u200e<attached: 00000001-PHOTO.jpg>", "a.pdf • \u200e3 pages", "hello"]
    assert parse_messages("".join(f"[16/05/2024, 10:00:00] Koa: {body}\n" for body in bodies)) == [
        ("Koa", "look"),
        ("Koa", "hello"),
    ]


def test_srt_cues_are_grouped_by_speaker():
    cues = ["Ilse: We need", "12", "<i>skeins</i> --> &amp; dye", "- Koa: Fine.\n- Ilse: Good.", "and one thing: tea"]
    text = "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{cue}\n\n" for n, cue in enumerate(cues))
    assert parse_messages(text) == [
        ("Ilse", "We need 12 skeins --> & dye"),
        ("Koa", "Fine."),
        ("Ilse", "Good. and one thing: tea"),
    ]
    assert parse_times(text) == [None] * 3


def test_vtt_cues_are_parsed_without_markup():
    text = (
        "WEBVTT - call\nKind: captions\n\nSTYLE\n::cue {}\n\nintro\n00:01.000 --> 00:02.000 align:left\nHello\n\n"
        "NOTE not said\n\n00:02.000 --> 00:03.000\n<v.loud Maas, Ilse>Point: one</v> <v Koa>&lt;b&gt;\n"
    )
    assert parse_messages(text) == [("user", "Hello"), ("Maas, Ilse", "Point: one"), ("Koa", "<b>")]


def test_scrolling_captions_are_read_once():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\nwe<00:01.500><c> spin</c>\n\n00:02.000 --> 00:03.000\nwe spin\nwool\n"
    assert parse_messages(text) == [("user", "we spin wool")]


@pytest.mark.parametrize(
    "text",
    [
        'AuthorID,Author,Date,Content\n9,Ilse,2024-05-16 10:30,"a, ""b"""\n9,Ilse,2024-05-16 10:31,\n',
        'sep=;\nFROM;DATE;TIME;BODY\nIlse;16.05.2024;10:30;"a, ""b"""\n;;;\n',
        '\n\nWool talk\n\nName\tTimestamp\tMessage\nIlse\t45428.4375\ta, "b"\n',
        'speaker, date time, text\nIlse, "May 16, 2024 10:30 AM", a, "b"\n'.replace('a, "b"', '"a, ""b"""'),
        'date,time,name,text\n2024-05-16 00:00:00,10:30,Ilse,a, "b"\n',
    ],
)
def test_table_rows_are_parsed_as_turns(text):
    assert parse_messages(text) == [("Ilse", 'a, "b"')]
    assert parse_times(text) == ["2024-05-16T10:30:00"]


def test_a_table_groups_conversations_without_making_keys_of_small_ids():
    text = "conversation,role,text\n1,system,x\n1,User,a\n2,User,b\n1,tool,y\n1,Assistant,c\n"
    first, second = parse_data(text)[1]
    assert [turn.speaker for turn in first.turns] == ["user", "assistant"]
    assert (first.key, second.key) == (None, None)


@pytest.mark.parametrize("text", ['name,text\nIlse,a\nKoa,"b\nIlse,c\n', "text,name\na,Ilse\nb, c,Koa\n"])
def test_error_names_the_invalid_row(text):
    with pytest.raises(FormatError, match="Line 3"):
        parse_data(text)


def test_tab_separated_text_needs_no_quoting():
    assert parse_messages('name\ttext\nIlse\t"Wool" she said\n') == [("Ilse", '"Wool" she said')]


def test_table_reports_unparsed_content():
    assert "'soonish'" in collect_notices("name,time,text\nIlse,soonish,a\n")
    assert "one entry" in collect_notices("wool,3\ndye,4\n", "bills.csv")


def test_jrnl_entries_are_parsed_as_turns():
    text = "[2024-05-16 09:05:00 PM] Spun @wool. *\n[1] a footnote\n [2024-05-17 08:00] indented"
    text += "\n[2024-05-18 08:00] Dream: x"
    first, second = parse_turns(text)
    assert first.text == "Spun @wool.\n[1] a footnote\n [2024-05-17 08:00] indented"
    assert (first.tags, first.time.hour, second.speaker, second.text) == (("wool",), 21, "user", "Dream: x")
    assert parse_data(text)[1][0].notes


def test_date_headings_split_a_note_into_turns():
    text = (
        "# Diary\n\n## Thu 2024-05-16\nMood: good\n```\n# 2024-01-01\n```\n---\n## 17 May 2024 - Sunny walk\nMood: bad"
    )
    assert [turn.text for turn in parse_turns(text)] == ["Mood: good\n```\n# 2024-01-01\n```", "Sunny walk\nMood: bad"]
    assert parse_times(text) == ["2024-05-16T00:00:00", "2024-05-17T00:00:00"]


def test_a_notes_date_is_its_heading_else_its_front_matter_else_its_name():
    front_matter = "---\ndate: '2024-02-02'\ntags:\n  - wool\n  - dye\nprivate: true\n---\n"
    assert parse_times(f"{front_matter}# 2024-01-01\na", "2024-03-03.md") == ["2024-01-01T00:00:00"]
    assert parse_times(f"{front_matter}a", "2024-03-03.md") == ["2024-02-02T00:00:00"]
    assert parse_times("a", "journals/2024_03_03.md") == ["2024-03-03T00:00:00"]
    [turn] = parse_turns(f"{front_matter}a")
    assert (turn.text, turn.tags, turn.private) == ("a", ("wool", "dye"), True)


def test_one_label_twice_does_not_make_a_days_note_a_transcript():
    assert parse_messages("# 2024-05-16\nBought: wool\nBought: dye") == [("user", "Bought: wool\nBought: dye")]


def test_text_before_the_first_date_is_preserved():
    assert [turn.text for turn in parse_turns("Kept for Koa.\n\n# 2024-05-16\na")] == ["Kept for Koa.", "a"]
