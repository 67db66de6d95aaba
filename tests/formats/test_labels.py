"""Privacy labels, tags and hidden comments, in every format."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.samples import (
    SAMPLES,
    collect_notices,
    make_chatgpt_conversation,
    make_claude_code_record,
    make_json_lines,
    make_slack_message,
    parse_data,
    parse_turns,
)

PRIVATE_HEADERS = [
    "---\nPrivate: Yes # keep it\n---\n",
    "---\n{'private': 1}\n---\n",
    "---\nprivate: true\nprivate: false\n---\n",
    "---\nsummary: >\n  folded\nmeta:\n  private: y\n---\n",
    "---\nvisibility: Private\n---\n",
    "---\ntitle: a: b: [\n\tprivate: true\n---\n",
    "---\nprivate:true\n---\n",
    "---\nprivate: true\n\n",
    "---\nid: 7\n---\n\n---\nprivate: true\n---\n",
    "+++\ndate = 2024-05-16\nprivate = true\n+++\n",
    "+++\nprivate = yes\n+++\n",
    "title:: Wool\nprivate:: true\n\n",
    "#+TITLE: Wool\n#+PRIVATE: t\n",
    ":PROPERTIES:\n:PRIVATE: t\n:END:\n",
    "Private: yes\n\n",
    "<!-- private: true -->\n",
]


@pytest.mark.parametrize("header", PRIVATE_HEADERS)
def test_header_label_makes_the_file_private(header):
    for body in ("Carded wool.", SAMPLES["transcript"], "# 2024-05-16\na\n# 2024-05-17\nb"):
        [conversation] = parse_data(header + body, "wool.md")[1]
        assert conversation.private
        assert all(turn.private for turn in conversation.turns)


@pytest.mark.parametrize("name", ["csv", "jrnl", "whatsapp"])
def test_front_matter_labels_any_text_format(name):
    assert {turn.private for turn in parse_turns("---\nprivate: true\n---\n" + SAMPLES[name], format=name)} == {True}


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: false\n---\na",
        "---\nprivate:\ntitle: Private lessons\n---\na",
        "private:: no\na",
        "A private lesson: spinning.",
        "Set this:\n```\nprivate: true\n```",
    ],
)
def test_text_without_a_true_label_is_public(text):
    assert [turn.private for turn in parse_turns(text)] == [False]


def test_property_under_a_heading_labels_only_that_entry():
    [conversation] = parse_data("# 2024-05-16\n- a\n  private:: true\n# 2024-05-17\nb")[1]
    assert (conversation.private, [turn.private for turn in conversation.turns]) == (False, [True, False])


def make_json_inputs(message, outer):
    """Return one input per JSON format, with the fields `message` on its message and `outer` on its conversation."""
    tree = make_chatgpt_conversation("c", "a")
    tree["mapping"]["c-0"]["message"] |= message
    row = {"id": "r", "prompt": "a", "response": "b", "datetime_utc": "2024-05-16T10:00:00"}
    return [
        tree | outer,
        {"chat_messages": [{"sender": "human", "text": "a"} | message]} | outer,
        {"messages": [{"role": "user", "content": "a"} | message]} | outer,
        {"conversations": [{"from": "human", "value": "a"} | message]} | outer,
        {"messages": [{"date": "2024-05-16T10:00:00", "from": "Ilse", "text": "a"} | message]} | outer,
        [row | message | outer],
        make_json_lines({"type": "summary", "leafUuid": "u0"} | outer, make_claude_code_record("user", "a") | message),
        make_json_lines(
            {"type": "session_meta", "payload": {"id": "x"} | outer},
            {"type": "event_msg", "payload": {"type": "user_message", "message": "a"} | message},
        ),
        [make_slack_message(0, "a") | message | outer],
        {"entries": [{"title": "a", "body": "", "date": "2024-05-16"} | message | outer]},
    ]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    key=st.sampled_from(["private", "Private", "PRIVATE", "is_private", "isPrivate", "confidential"]),
    value=st.sampled_from([True, 1, "true", "TRUE", "Yes", "on", "x", "1"]),
    is_on_message=st.booleans(),
)
def test_json_and_csv_labels_in_any_spelling(key, value, is_on_message):
    fields = {key: value, "Tags": ["wool", "#dye"]}
    table = f'text,{key},Tags\na,{value},"wool, #dye"\n'
    for data in [table, *(make_json_inputs(fields, {}) if is_on_message else make_json_inputs({}, fields))]:
        assert {(turn.private, turn.tags) for turn in parse_turns(data)} == {(True, ("wool", "dye"))}, data


def test_label_after_the_array_of_a_wrapper_object():
    assert parse_turns(json.dumps({"conversations": [make_chatgpt_conversation("c", "a")], "private": True}))[0].private


def test_private_row_makes_no_other_row_private():
    [conversation] = parse_data("date,weight,private\n2024-05-16,70,x\n2024-05-17,71,\n")[1]
    assert (conversation.private, [turn.private for turn in conversation.turns]) == (False, [True, False])


@pytest.mark.parametrize(
    "text",
    [
        "a #wool #染色 `#code`",
        "---\nTags: wool 染色\n---\na",
        "---\ntag: #wool, #染色\n---\na",
        "---\ntags:\n  - #wool\n  - #染色\n---\na",
        "---\ntitle: a: b\nkeywords:\n  - wool\n  - 染色\n---\na",
        '+++\n[taxonomies]\ntags = ["wool", "染色"]\n+++\na',
        "tags:: [[wool]], 染色\n- a",
        "#+FILETAGS: :wool:染色:\na",
        "* Carding :wool:染色:\na",
        "[2024-05-16 10:00] a @wool #染色",
    ],
)
def test_tags_in_any_spelling(text):
    assert set(parse_turns(text)[0].tags) == {"wool", "染色"}


COMMENTS = ["%%{}%%", "\n%%\n# 2024-01-01\n```\n{}\n%%\n", "<!-- {} -->", "\n#+BEGIN_COMMENT\n{}\n#+END_COMMENT\n"]
TEMPLATES = [
    "# Title {}\n\nshown {} shown",
    "# Diary {}\n# 2024-05-16\nshown {}\n# 2024-05-17\nshown",
    "User: shown {}\nAssistant: shown {}",
    "[2024-05-16 10:00] shown {}\n[2024-05-17 10:00] shown {}",
]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    template=st.sampled_from(TEMPLATES),
    first=st.sampled_from(COMMENTS),
    second=st.sampled_from(COMMENTS),
    unclosed=st.sampled_from(["", "%%", "<!--"]),
)
def test_comments_are_stored_only_in_private_turns(template, first, second, unclosed):
    text = template.format(first.format("hidden1"), second.format("hidden2")) + (unclosed and f" {unclosed} hidden3")
    [conversation] = parse_data(text, "wool.md")[1]
    public_turns, private = ([turn for turn in conversation.turns if turn.private is flag] for flag in (False, True))
    assert "hidden" not in repr((public_turns, conversation.title))
    assert repr(public_turns).count("shown") == 2
    assert sum(turn.text.count("hidden") for turn in private) == text.count("hidden")
    assert {turn.written_time for turn in public_turns}.isdisjoint(turn.written_time for turn in private)
    assert "\\x00" not in repr(conversation)


def test_hidden_turn_has_the_time_and_tags_of_its_entry():
    public_turn, hidden_turn = parse_turns("---\ntitle: Wool %%for Koa%%\n---\na #dye %% b #gift %%", "2024-05-16.md")
    assert (public_turn.text, public_turn.tags) == ("a #dye", ("dye", "gift"))
    assert (hidden_turn.text, hidden_turn.tags, hidden_turn.time) == (
        "for Koa\n\nb #gift",
        ("dye", "gift"),
        public_turn.time,
    )


@pytest.mark.parametrize("text", ["Use `%%` here", "```\n%% a\n<!-- b -->\n```", "#+begin_src c\n%%\n#+end_src"])
def test_comment_syntax_in_code_is_text(text):
    assert [(turn.text, turn.private) for turn in parse_turns(text)] == [(text, False)]


def test_org_comments_and_excluded_subtrees_are_private():
    public_turn, hidden_turn = parse_turns("* A\n# one\n* COMMENT B\ntwo\n** C\n* D\n* E :noexport:\nthree", "wool.org")
    assert public_turn.text.split() == ["*", "A", "*", "D"]
    assert hidden_turn.text == "one\n\n* COMMENT B\ntwo\n** C\n\n* E :noexport:\nthree"


@pytest.mark.parametrize("options", [{}, {"format": "prose"}])
@pytest.mark.parametrize(
    "page",
    [
        "# 2024-05-16 Thursday\n\n> a\n\n<!-- Written by mem export. -->\n",
        "<!-- Written by mem export: 1f2e -->\n\n> a\n",
        "# 2024-05-16 Thursday\n\n## notes\n\n**user** · 10:00 · t1 · private\n> a\n",
    ],
)
def test_markdown_export_is_skipped_and_reported(page, options):
    assert parse_turns(page, **options) == []
    assert "mem export" in collect_notices(page, **options)
