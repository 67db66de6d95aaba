import pytest

CHAT = [
    {"conversation": "trip", "speaker": "Ann", "time": "2021-03-04T23:30:00-08:00", "text": "Which ferry?", "ref": "a"},
    {"conversation": "trip", "speaker": "Bob", "time": "2021-03-04T23:31:00-08:00", "text": "The early one."},
    {
        "conversation": "garden",
        "speaker": "Ann",
        "time": "2025-06-14T08:00:00",
        "text": "Beans are up.",
        "tags": ["veg"],
    },
]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["--on", "March 2021"], "t1 t2"),
        (["--on", "2021-03-04"], "t1 t2"),
        (["--until", "2021-03-04"], "t1 t2"),
        (["--since", "2021-03-05"], "t3"),
        (["--on", "yesterday"], "t3"),
        (["--since", "2021-03-05T07:31:00+00:00"], "t2 t3"),
        (["--speaker", "ann"], "t1 t3"),
        (["--speaker", "me"], "t2"),
        (["--conversation", "trip", "--speaker", "Bob"], "t2"),
        (["--tag", "VEG"], "t3"),
        (["--not-tag", "veg"], "t1 t2"),
        (["--source", "native"], "t1 t2 t3"),
        (["--conversation", "' or 1=1 --"], ""),
    ],
)
def test_log_and_export_apply_filters(mem, filters, expected):
    mem("add", "--defer", "--me", "Bob", stdin=CHAT)
    assert [turn["id"] for turn in mem("log", "--json", *filters).json] == expected.split()
    assert [turn["id"] for turn in mem("export", "--kind", "turn", *filters).lines] == expected.split()


@pytest.mark.parametrize("filters", [["--since", "whenever"], ["--since", "2025", "--until", "2020"]])
def test_invalid_filter_is_a_usage_error(mem, filters):
    assert mem("log", *filters, status=2).err.count("\n") == 1


def test_turn_json_has_the_documented_keys(mem):
    mem("add", "--defer", stdin=CHAT)
    assert mem("log", "--json").json[0] == {
        "id": "t1", "kind": "turn", "text": "Which ferry?", "time": "2021-03-04T23:30:00-08:00", "forgotten": False,
        "private": False, "pinned": False, "conversation": "trip", "speaker": "Ann", "ref": "a", "tags": [],
        "source": "stdin", "time_guessed": False, "reference": False,
    }  # fmt: skip


def test_conversations_are_listed_oldest_first(mem):
    mem("add", "--defer", stdin=CHAT)
    conversations = mem("log", "--conversations", "--json").json
    assert [(record["conversation"], record["turns"], record["speakers"]) for record in conversations] == [
        ("trip", 2, ["Ann", "Bob"]),
        ("garden", 1, ["Ann"]),
    ]
    assert "2 turns by Ann, Bob" in mem("log", "--conversations").out


def test_show_prints_adjacent_turns_and_sources(mem):
    mem("add", stdin=CHAT)
    details = mem("show", "t2", "--json").json
    assert [turn["id"] for turn in details["surroundings"]] == ["t1"]
    assert 0 <= details["retention"] <= 1
    segment_id = next(memory["id"] for memory in details["derived"] if memory["kind"] == "segment")
    assert "Bob: The early one." in mem("show", segment_id).out
    assert "no memory t9" in mem("show", "t9", status=1).err


@pytest.mark.parametrize(
    "command", [["log"], ["show", "t1"], ["recall", "todo"], ["log", "--conversations"], ["pin", "t1"]]
)
def test_stored_text_is_not_interpreted_as_markup_or_control_codes(mem, command):
    text = "[todo] [/etc] :smile: \x1b]0;title\x07\x1b[31mred\x9b2J"
    mem("add", stdin=[{"text": text, "speaker": "[b]Ann\x1b[5m", "conversation": "[todo] [/etc] :smile:\x1b[0m"}])
    stdout = mem(*command).out
    assert "[todo] [/etc] :smile:" in stdout
    assert not set(stdout) & set("\x1b\x07\x9b")
    assert mem("log", "--json").json[0]["text"] == text
    assert "\x9b" not in mem("log", "--json").out


@pytest.mark.parametrize("command", ["log", "status", "facts", "agenda", "topics", "config", "consolidate"])
def test_read_command_creates_no_journal(mem, tmp_path, command):
    mem(command)
    assert not list(tmp_path.glob("journal*"))


def test_status_reports_counts_and_pending_work(mem):
    mem("add", "--defer", stdin=CHAT)
    assert "3 turns to embed" in mem("status").out
    mem("consolidate")
    status = mem("status", "--json").json
    assert (status["turns"], status["conversations"], status["pending"], sum(status["activity"])) == (3, 2, {}, 1)


def test_config_sets_validates_and_unsets_a_setting(mem):
    mem("config", "forgetting", "off")
    assert mem("config", "forgetting").out == "off\n"
    assert "on or off" in mem("config", "forgetting", "maybe", status=2).err
    assert "chat.model" in mem("config", "chat.modle", "x", status=2).err
    mem("config", "--unset", "forgetting")
    assert mem("config", "--json").json["forgetting"] is True
