"""Comments in typed notes, and the labels in and after a file's comments."""

import pytest

from memcli.text.comments import has_closed_comment


@pytest.mark.parametrize("text", ["a %%b c%% d", "%%\nweight 80%%", "100%% sure %% or not %%", "```\na %% bc %%"])
def test_closed_comment_is_detected(text):
    assert has_closed_comment(text)


@pytest.mark.parametrize(
    "text", ["100%% sure", "5%% or 10%%", 'printf("%d%% of %.1f%%")', "date +%%Y-%%m", "`%% a %%`", "```\n%% a %%\n```"]
)
def test_escaped_percent_sign_or_code_is_no_comment(text):
    assert not has_closed_comment(text)


def test_note_and_edit_with_a_comment_make_the_turn_private(mem, journal):
    assert "--public" in mem("note", "--defer", "Lunch %% Ines resigns %%").err
    mem("note", "--defer", "Dinner")
    assert "--public" in mem("edit", "t2", "Dinner %% Ines resigns %%").err
    assert "resigns" not in mem("context", "Ines", status=None).out
    mem("edit", "t2", "--public")
    mem("edit", "t2", "Supper %% Ines resigns %%")
    assert not journal.get("t2").private


@pytest.mark.parametrize(
    "text",
    [
        "Lunch\n\n[todo]: # (Ines resigns)\n",
        'Lunch\n\n[]: <> "Ines resigns"\n',
        "<!-- lint -->\n---\nprivate: 'yes'\n---\nInes resigns\n",
        "%% draft %%\n\n+++\nprivate = true\n+++\n# 2024-05-01\nInes resigns\n# 2024-05-02\nRain\n",
    ],
)
def test_hidden_text_is_stored_and_withheld(mem, text):
    mem("add", "--defer", stdin=text)
    assert "resigns" in mem("export").out
    assert "resigns" not in mem("context", "Ines", status=None).out


@pytest.mark.parametrize(
    "text",
    [
        "Ines resigns %% #office %%",
        "# 2024-05-01\nInes resigns\n<!-- #office -->\n# 2024-05-02\nRain\n",
        "%% tags:: office %%\n# 2024-05-01\nRain\n# 2024-05-02\nInes resigns\n",
    ],
)
def test_tag_in_a_comment_applies_to_the_public_text(mem, text):
    mem("add", "--defer", stdin=text)
    assert "resigns" in mem("context", "Ines").out
    assert "resigns" not in mem("context", "Ines", "--not-tag", "office", status=None).out
