import re

from hypothesis import given
from hypothesis import strategies as st

from memcli.text.words import split_words


@given(st.text("aZ9' _-.\n—🙂", max_size=12))
def test_split_words_keeps_only_internal_apostrophes(text):
    assert split_words(text) == re.findall(r"[a-z0-9]+(?:'[a-z0-9]+)*", text.lower())
