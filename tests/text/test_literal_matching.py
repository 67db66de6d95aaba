import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.text.literal_matching import LiteralPattern


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("ann", "Ann's annual plan", "[erased]'s annual plan"),
        ("run", "running runs", "running runs"),
        ("Don", "I don't know Don", "I don't know [erased]"),
        ("Renée", "RENE\u0301E and Renee\u0301.", "[erased] and [erased]."),
        ("d'Arcy", "D\u2019Arcy", "[erased]"),
        ("9 Oak Road", "9\u00a0Oak\n road, 19 Oak Road", "[erased], 19 Oak Road"),
        ("strasse", "Straße", "[erased]"),
        ("ışık", "IŞIK", "[erased]"),
        ("acme", "Acme™ ＡＣＭＥ ac\u00adme", "[erased]™ [erased] [erased]"),
        ("C++", "C++17", "[erased]17"),
        ("Иван", "Иванов и иван", "Иванов и [erased]"),
        ("北京", "我住在北京市", "我住在[erased]市"),
        ("Ann", "我和Ann去了 Annと Ann은", "我和[erased]去了 [erased]と [erased]은"),
        ("지수", "지수가 지숙이", "[erased]가 지숙이"),
        ("か", "がか", "が[erased]"),
        ("राम", "रामायण राम", "रामायण [erased]"),
    ],
)
def test_pattern_matches_folded_whole_words(pattern, text, expected):
    assert LiteralPattern(pattern).redact_text(text) == expected


def test_identifier_pattern_matches_file_name_separators():
    assert LiteralPattern("oak road", is_identifier=True).redact_text("/a/Oak_Road-2.md") == "/a/[erased]-2.md"


@pytest.mark.parametrize("text", ["", " \n", "\u0301\u200b"])
def test_pattern_requires_a_visible_character(text):
    with pytest.raises(ValueError, match="no visible character"):
        LiteralPattern(text)


@given(
    word=st.text("abéñøßçž", min_size=1, max_size=6),
    context=st.text("ж 北한é.\u0301ﬁ", max_size=8),
    form=st.sampled_from(["NFC", "NFD", "NFKD"]),
    change_case=st.sampled_from([str.upper, str.lower, str.title]),
)
def test_every_spelling_matches_as_a_word_and_never_inside_one(word, context, form, change_case):
    pattern, spelling = LiteralPattern(f"q{word}"), unicodedata.normalize(form, change_case(f"q{word}"))
    assert pattern.redact_text(f"{context} {spelling} {context}") == f"{context} [erased] {context}"
    assert not pattern.has_match(f"{spelling}x")
    assert pattern.find_spans(f"x{spelling}", partial=True)
