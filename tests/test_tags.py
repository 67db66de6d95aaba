"""An excluded tag stays excluded, however it is written."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.text.tags import build_tag_keys, find_inline_tags, normalize_tag


@pytest.mark.parametrize(
    ("written", "excluded"),
    [
        ("#health", "health"), ("@health", "#Health"), ("#health/knee", "health"), ("(#Здоровье).", "здоровье"),
        ("#Straße", "STRASSE"), ("#[[Sick leave]]", "sick leave"), ("#health#", "health"), ("＃健康", "健康"),
        ("复查#健康，下周", "健康"), ("#स्वास्थ्य", "+स्वास्थ्य"), ("#İlaç", "ilaç"), ("**#health**", "health"),
        ("#work#health", "health"), ("#mental health#", "Mental health"),
    ],
)  # fmt: skip
def test_tag_in_text_is_excluded(mem, written, excluded):
    mem("note", "--defer", f"The scan showed a tear {written}")
    mem("note", "--defer", "The scan of the map is done")
    assert [turn["id"] for turn in mem("log", "--not-tag", excluded, "--json").json] == ["t2"]


def test_tag_added_by_an_edit_is_excluded_from_derived_memories(mem):
    mem("note", "I am allergic to walnuts.")
    assert "walnuts" in mem("context").out
    mem("edit", "t1", "--tag", "Santé/allergies")
    assert "walnuts" not in mem("context", "--not-tag", unicodedata.normalize("NFD", "santé")).out


def test_mention_excludes_a_turn_but_does_not_select_it(mem):
    mem("add", "--defer", stdin=[{"text": "Post it in #work", "speaker": "Ira"}])
    mem("note", "--defer", "Shipped the parser #work")
    assert [turn["id"] for turn in mem("log", "--tag", "@work", "--json").json] == ["t2"]
    assert mem("log", "--not-tag", "work", "--json").json == []


def test_excluding_an_unknown_tag_is_reported(mem):
    mem("note", "--defer", "--tag", "health", "Knee scan")
    assert "No turn has the tag 'helth'" in mem("log", "--not-tag", "helth").err
    assert "No turn has" not in mem("log", "--not-tag", "health").err


def test_code_numbers_and_addresses_are_not_tags():
    text = "See #12, a@b.org, https://a.org/#top, `#define`\n```\n#include <a.h>\n```\n# Heading\n#real"
    assert find_inline_tags(text, "#@") == ["real"]


@given(
    st.text(st.characters(categories=["Ll", "Lu", "Lo"], max_codepoint=0x52F), min_size=1, max_size=8),
    st.sampled_from(["", "#", "@", "+"]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from([str.upper, str.lower, str]),
)
def test_every_spelling_of_a_tag_has_one_of_its_keys(name, prefix, form, change_case):
    key = normalize_tag(prefix + unicodedata.normalize(form, change_case(name)))
    assert key in build_tag_keys([f"{name}/child"], "")
    assert key in build_tag_keys([], f"text #{name}, more")


def test_replies_to_and_citations_of_an_excluded_turn_are_excluded(mem, scripted):
    mem("note", "--tag", "health", "The knee scan showed a tear.")
    scripted.default = "It showed a tear [t1]."
    mem("chat", stdin="What did the knee scan show?\n")
    turns = [("user", "My knee hurts #health"), ("assistant", "Rest it."), ("user", "Thanks"), ("assistant", "Welcome")]
    mem("add", "--defer", stdin=[{"conversation": "a", "speaker": speaker, "text": text} for speaker, text in turns])
    assert [turn["id"] for turn in mem("log", "--not-tag", "health", "--json").json] == ["t2", "t6", "t7"]


@pytest.mark.parametrize("command", ["summarize", "topics"])
def test_model_pass_with_a_tag_filter_is_rejected(mem, scripted, command):
    mem("note", "--tag", "health", "The knee scan showed a tear.")
    assert "nothing was sent" in mem(command, "-m", "scripted", "--not-tag", "health", status=2).err
    assert scripted.sent == []
