"""Long runs of one character. A quadratic search would take minutes at this length, and so time out the suite."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.text import sentences

# The pattern of release 0.1.0, by which stored vectors are numbered.
RELEASED_SENTENCE_END = r"[.!?…]+[\"'”’)\]]*\s+|[。！？]+[”」』）]*\s*|\s*\n\s*"


@pytest.mark.parametrize("character", [".", "!", "…", " ", "\t"])
def test_passages_keep_all_text_around_a_long_run(character):
    text = f"Loading{character * 300_000}ready"
    assert "".join("".join(sentences.split_passages(text)).split()) == "".join(text.split())


@settings(max_examples=300)
@given(st.text(alphabet='a.!…。" \t\n)」', max_size=14))
def test_sentence_boundaries_equal_the_released_ones(text):
    expected = [match.span() for match in re.finditer(RELEASED_SENTENCE_END, text)]
    assert [match.span() for match in re.finditer(sentences._SENTENCE_END, text)] == expected
