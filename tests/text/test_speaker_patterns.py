import pytest

from memcli.text import speaker_patterns


@pytest.mark.parametrize(
    ("text", "expected_state"),
    [
        ("Slept badly.", "poor sleep"),
        ("I couldn't sleep again", "poor sleep"),
        ("Didn't sleep well last night.", "poor sleep"),
        ("couldnt sleep again", "poor sleep"),
        ("12:01 ERROR worker: no energy left", None),
        ("I haven't been sleeping", "poor sleep"),
        ("Can't fall asleep", "poor sleep"),
        ("Another rough night, awake until 3.", "poor sleep"),
        ("昨晚又失眠了", "poor sleep"),
        ("어제 잠을 못 잤어", "poor sleep"),
        ("I could sleep for a week", None),
        ("Slept like a log.", "good sleep"),
        ("Woke with a migraine.", "headaches"),
        ("No headache today.", None),
        ("My sister has a migraine.", None),
        ("What is good for a headache?", None),
        ("My lower back is killing me", "pain"),
        ("I've caught a cold", "illness"),
        ("I had a cold beer", None),
        ("I'm sick of this rain", None),
        ("I’m really anxious about Monday", "stress"),
        ("If I'm stressed I bake.", None),
        ("You must be feeling sad.", None),
        ("Felt pretty low all day", "low mood"),
        ("Exhausted.", "tiredness"),
        ("Went for a long run.", "exercise"),
        ("```\nraise Headache('migraine')\n```", None),
    ],
)
def test_detects_only_states_asserted_of_the_speaker(text, expected_state):
    assert speaker_patterns.detect_state_names(text) == ([expected_state] if expected_state else [])


@pytest.mark.parametrize(
    ("text", "is_persistent"),
    [
        ("From now on, use metric units.", True),
        ("Please don't call me Robert.", True),
        ("Stop apologising.", True),
        ("Your answers are too long.", True),
        ("No, my sister is Ana, not Anna.", True),
        ("以后请用中文回答", True),
        ("No, the other file.", False),
        ("From now on I will run daily.", False),
        ("I never use sugar.", False),
        ("Stop by the shop.", False),
    ],
)
def test_extracts_only_persistent_corrections(text, is_persistent):
    assert bool(speaker_patterns.extract_corrections(text)) == is_persistent


def test_detects_recovery_unless_negated():
    assert speaker_patterns.mentions_recovery("Feeling much better")
    assert not speaker_patterns.mentions_recovery("It isn't getting better")


def test_correction_is_extracted_verbatim():
    assert speaker_patterns.extract_corrections("Always use `uv`, dont suggest pip.") == [
        "Always use `uv`, dont suggest pip."
    ]
