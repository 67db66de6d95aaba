import json

import pytest

from memcli.errors import FormatError
from memcli.formats import ExportRecord
from tests.formats.samples import (
    collect_notices,
    make_chatgpt_conversation,
    make_chatgpt_node,
    make_claude_code_record,
    make_codex_record,
    make_json_lines,
    make_slack_message,
    parse_data,
    parse_messages,
    parse_times,
    parse_turns,
)

HEADER = {"kind": "header", "format": "memcli", "version": 1}


def test_native_lines_group_by_conversation():
    text = make_json_lines(
        {"conversation": "a", "text": " one\u2028two ", "ref": 0, "time": "2024-05-16T10:00:00.7+05:30"},
        {"text": "alone"},
        {"conversation": "a", "kind": "turn", "id": "t4", "text": "three", "tags": ["x"], "private": True},
    )
    keyed_conversation, keyless = parse_data(text)[1]
    first, second = keyed_conversation.turns
    assert (keyed_conversation.key, keyless.key) == ("a", None)
    assert (first.text, first.ref, first.time.isoformat()) == ("one\u2028two", "0", "2024-05-16T10:00:00+05:30")
    assert (second.tags, second.private) == (("x",), True)


@pytest.mark.parametrize(
    "bad",
    [
        '{"speaker": "a"}',
        '{"text": "a", "time": "soon"}',
        "[1]",
        '{"text": "a',
        '{"text": 3}',
    ],
)
def test_error_names_the_invalid_native_line(bad):
    with pytest.raises(FormatError, match="Line 2"):
        parse_data(f'{{"text": "good"}}\n{bad}\n')


def test_native_parser_suggests_the_expected_key_name():
    assert '"speaker"' in collect_notices({"text": "a", "author": "Ilse"})


def test_truncated_last_line_is_skipped_even_inside_a_character():
    data = make_json_lines({"text": "é"}, {"text": "日本"}).encode()[:-4]
    assert parse_messages(data) == [("user", "é")]
    assert "line 2" in collect_notices(data)


def test_export_records_are_yielded_unchanged():
    assert parse_data(make_json_lines(HEADER))[1] == []
    assert parse_data(make_json_lines(HEADER, {"kind": "edit"}, HEADER))[1] == [ExportRecord({"kind": "edit"})]
    with pytest.raises(FormatError, match="Upgrade"):
        parse_data(make_json_lines(HEADER | {"version": 2}))


@pytest.mark.parametrize("wrap", ["[{}]", "{0}\n{0}"])
def test_lone_surrogate_is_replaced(wrap):
    record = json.dumps({"text": "\ud83d \udc11 🐑 \\ud83d"})
    assert parse_turns(wrap.format(record))[0].text == "\ufffd \ufffd 🐑 \\ud83d"


def test_escapes_are_preserved_across_chunk_boundaries():
    text = '🐑"é' * 60_000
    assert [turn.text for turn in parse_turns([{"text": text}, {"text": text}])] == [text, text]


def test_concatenated_json_documents_with_empty_keys_yield_all_records():
    documents = [{"": [], "text": "a"}, [{"": {"": 1}, "text": "b"}, {"text": "c"}], {"item": [1], "text": "d"}]
    text = "\n".join(json.dumps(document, indent=1) for document in documents)
    assert [turn.text for turn in parse_turns(text)] == ["a", "b", "c", "d"]


def test_only_text_blocks_of_messages_are_parsed():
    text, nested_block = {"type": "text", "text": "a"}, {"type": "text", "text": "no"}
    messages = [
        {"role": "developer", "content": "no"},
        {"role": "user", "content": [text, {"type": "image_url"}, {"type": "input_text", "text": "b"}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "tool_result", "content": [nested_block]}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "no"}, text], "created_at": 1715853600000},
    ]
    for shape in (messages, {"system": "no", "messages": messages}, make_json_lines(*messages)):
        assert parse_messages(shape) == [("user", "a\n\nb"), ("assistant", "a")]
        assert parse_times(shape) == [None, "2024-05-16T10:00:00+00:00"]
    for shape in (make_json_lines(messages, messages), [messages, messages], [{"messages": messages}] * 2):
        assert len(parse_data(shape)[1]) == 2


def test_sharegpt_makes_a_key_only_of_an_id_that_is_unique():
    entries = [{"from": sender, "value": sender} for sender in ("system", "human", "observation", "gpt")]
    uuid = "3f2b8c1e-1111-4222-8333-444455556666"
    short_id_conversation, unique = parse_data([{"id": id, "conversations": entries} for id in ("identity_0", uuid)])[1]
    assert (short_id_conversation.key, unique.key) == (None, f"messages:{uuid}")
    assert [turn.speaker for turn in short_id_conversation.turns] == ["user", "assistant"]


@pytest.mark.parametrize(("current", "expected"), [("old", "first try"), (None, "second try")])
def test_chatgpt_follows_one_branch(current, expected):
    conversation = make_chatgpt_conversation("c", "question")
    conversation["mapping"] |= {
        "new": make_chatgpt_node("c-0", "assistant", "second try", 1614852009),
        "old": make_chatgpt_node("c-0", "assistant", "first try", 1614852005),
    }
    conversation["current_node"] = current
    for shape in ([conversation], conversation, {"conversations": [conversation]}):
        assert parse_messages(shape) == [("user", "question"), ("assistant", expected)]


def test_chatgpt_parses_only_visible_user_and_assistant_text():
    voice = {
        "content_type": "multimodal_text",
        "parts": [{"content_type": "audio_transcription", "text": "spoken"}, {}],
    }
    nodes = [
        make_chatgpt_node("f", "user", "no", metadata={"is_visually_hidden_from_conversation": True}),
        make_chatgpt_node("a", "user", "", content=voice),
        make_chatgpt_node("b", "assistant", "no", recipient="python"),
        make_chatgpt_node("c", "tool", "no"),
        make_chatgpt_node("d", "assistant", "", content={"content_type": "code", "text": "no"}),
        make_chatgpt_node(
            "e", "assistant", 'See \ue200entity\ue202["city","Ghent"]\ue201 \ue200cite\ue202turn0\ue201.'
        ),
    ]
    conversation = {
        "mapping": dict(zip("abcdef", nodes, strict=True)),
        "current_node": "f",
        "create_time": 1715853600.9,
    }
    assert parse_messages(conversation) == [("user", "spoken"), ("assistant", "See Ghent.")]
    assert parse_times(conversation) == ["2024-05-16T10:00:00+00:00"] * 2


@pytest.mark.parametrize(("leaf", "expected"), [("b", "old"), (None, "new")])
def test_claude_follows_one_branch_and_prefers_blocks(leaf, expected):
    def make_message(uuid, parent, sender, text, minute):
        content = [
            {"type": "thinking", "thinking": "no"},
            {"type": "text", "text": None},
            {"type": "text", "text": text},
        ]
        links = {"uuid": uuid, "parent_message_uuid": parent, "created_at": f"2024-05-16T10:0{minute}:00Z"}
        return links | {"sender": sender, "text": "no", "content": content}

    messages = [make_message("a", "0", "human", "ask", 0), make_message("c", "a", "assistant", "new", 2)]
    messages.append(make_message("b", "a", "assistant", "old", 1))
    conversation = {"uuid": "k", "chat_messages": messages, "current_leaf_message_uuid": leaf}
    assert parse_messages(conversation) == [("user", "ask"), ("assistant", expected)]


def test_claude_code_parses_only_prompts_and_replies():
    queued_command = {"type": "queued_command", "commandMode": "prompt", "prompt": "also this"}
    log = make_json_lines(
        {"type": "summary", "summary": "Warp count", "leafUuid": "u1"},
        make_claude_code_record("user", "no", 0, isMeta=True),
        make_claude_code_record("user", "<command-name>/model</command-name>", 1),
        make_claude_code_record("user", "<system-reminder>\nno\n</system-reminder>\nwhat is <system-reminder>?", 2),
        make_claude_code_record("user", [{"type": "tool_result", "content": "no"}], 3),
        make_claude_code_record("assistant", "no", 4, isSidechain=True),
        make_claude_code_record("attachment", None, 5, attachment=queued_command),
    )
    log += '{"type": "assis\n' + make_json_lines(make_claude_code_record("assistant", "a tag", 6))
    [conversation] = parse_data(log)[1]
    assert parse_messages(log) == [
        ("user", "what is <system-reminder>?"),
        ("user", "also this"),
        ("assistant", "a tag"),
    ]
    assert (conversation.key, conversation.title, conversation.project) == ("claude-code:s1", "Warp count", "loom")
    assert "line 8" in collect_notices(log)


def test_codex_stores_each_turn_once():
    def make_item(role, text):
        return make_codex_record(
            "response_item", type="message", role=role, content=[{"type": "input_text", "text": text}]
        )

    header_records = [
        make_codex_record("session_meta", id="x"),
        make_item("developer", "no"),
        make_item("user", "<environment_context>no"),
    ]
    duplicated_records = [
        make_item("user", "<yes>"),
        make_codex_record("event_msg", type="user_message", message="<yes>"),
    ]
    assert (
        parse_messages(make_json_lines(*header_records, *duplicated_records, *duplicated_records))
        == [("user", "<yes>")] * 2
    )
    assert parse_messages(make_json_lines(*header_records, duplicated_records[0])) == [("user", "<yes>")]
    joined_lines = make_json_lines(
        *header_records,
        *duplicated_records,
        make_codex_record("session_meta", id="y"),
        make_codex_record("session_meta", id="x"),
        *duplicated_records,
    )
    assert [conversation.key for conversation in parse_data(joined_lines)[1]] == ["codex:x", "codex:y"]


def test_llm_rows_are_grouped_sorted_and_in_utc():
    rows = [
        {"conversation_id": name, "prompt": prompt, "response": response, "datetime_utc": f"2024-05-16T1{hour}:00:00"}
        for name, prompt, response, hour in [("a", None, "two", 2), ("b", "other", "", 1), ("a", "one", "", 0)]
    ]
    assert parse_messages(rows) == [("user", "one"), ("assistant", "two"), ("user", "other")]
    assert parse_times(rows)[0] == "2024-05-16T10:00:00+00:00"


def test_telegram_account_export_yields_one_conversation_per_chat():
    message = {"type": "message", "date": "2024-05-16T12:00:00", "date_unixtime": "1715853600", "from": None}
    chat = {"id": 1, "messages": [message | {"text": ["a", {"text": "b"}]}, {"type": "service", "text": "no"}]}
    export = {
        "contacts": {"list": [{"first_name": "no"}] * 6000},
        "chats": {"about": "", "list": [chat]},
        "left_chats": {"list": [chat | {"id": 2}]},
    }
    assert [conversation.key for conversation in parse_data(export)[1]] == ["telegram:1", "telegram:2"]
    assert parse_messages(export) == [("Deleted Account", "ab")] * 2
    assert parse_times(export)[0] == "2024-05-16T10:00:00+00:00"


def test_slack_converts_markup_names_bots_and_sorts_by_time():
    day = [
        make_slack_message(
            2, "<@U1> <#C1|dyes> <!here> <https://example.org|a> <https://example.org> &amp;lt; :tada:", user="U9"
        ),
        make_slack_message(0, "joined", subtype="channel_join", user_profile={"real_name": "Ilse"}),
        make_slack_message(1, "built", subtype="bot_message", user=None, username="CI"),
    ]
    assert parse_messages(day) == [
        ("CI", "built"),
        ("U9", "@Ilse #dyes @here a (https://example.org) https://example.org &lt; :tada:"),
    ]
