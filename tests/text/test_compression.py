import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.text.compression.annotation import annotate_sentences, list_essential_words
from memcli.text.compression.deletions import compress_by_rules, compress_by_scores, strip_fillers

CHAT = [
    "Hey Priya! How are you? Oh, I finally went to the allotment and it was really muddy.",
    "Wow, that's great! Thanks for sharing. Did you plant the beans?",
    "No. I never found the seeds, so Tomasz is bringing twelve packets on Friday.",
    "Awesome! By the way, the gate code is 4471 and the rota is in plots_v2.xlsx.",
]
ESSENTIAL_WORDS = [
    *["not", "never", "can't", "won’t", "without", "Tomasz", "O'Brien", "NASA", "iPhone", "Zoë", "42", "3.5", "$20"],
    *[
        "twenty-five",
        "half",
        "friday",
        "yesterday",
        "2024-03-04",
        "user_id",
        "src/app.py",
        "a@b.org",
        "--force",
        "北京",
    ],
]
DELETABLE_WORDS = [
    "the",
    "a",
    "really",
    "Wow,",
    "thanks",
    "great",
    "garden",
    "is",
    "of",
    "we",
    "dug",
    "it.",
    "you?",
    "good!",
]


def test_pleasantries_and_fillers_are_deleted_first():
    assert compress_by_rules(CHAT, 0.7, ["Priya"]) == [
        "I finally went to the allotment and it was muddy.",
        "Did you plant the beans?",
        "No. I never found the seeds, so Tomasz is bringing twelve packets on Friday.",
        "the gate code is 4471 and the rota is in plots_v2.xlsx.",
    ]


def test_compression_ratio_approximates_rate():
    ratios = [
        sum(map(len, compress_by_rules(CHAT, rate, ["Priya"]))) / sum(map(len, CHAT)) for rate in (1, 0.9, 0.75, 0.6)
    ]
    assert ratios == pytest.approx([1, 0.9, 0.75, 0.6], abs=0.07)
    assert compress_by_rules(CHAT, 1) == CHAT


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(ESSENTIAL_WORDS + DELETABLE_WORDS * 3), max_size=25), max_size=4),
    st.floats(0.01, 1),
)
def test_compression_preserves_essential_words_and_adds_none(turns, rate):
    texts = [" ".join(turn) for turn in turns]
    worst_case_output = compress_by_scores(
        texts, rate, lambda words: [float(word in DELETABLE_WORDS) for word in words]
    )
    for compressed_texts in (compress_by_rules(texts, rate), worst_case_output):
        for turn, text in zip(turns, compressed_texts, strict=True):
            assert [word for word in text.split() if word in ESSENTIAL_WORDS] == [
                word for word in turn if word in ESSENTIAL_WORDS
            ]
            remaining_words = iter(turn)
            assert all(word in remaining_words for word in text.split())


@pytest.mark.parametrize(
    "text",
    [
        "Not really sure.",
        "Two to three pills, twice a day.",
        "The Hague.",
        "Hope called.",
        "Will is great!",
        "Take vitamin A with water.",
        'I watched "a walk to the very end" today.',
        "Run `rm the a file` today.",
        "```\nif a is the:\n    really(a)\n```",
        "我不喜欢张伟的狗。",
        "mara told jo everything",
    ],
)
def test_function_words_are_preserved_where_they_affect_meaning(text):
    assert compress_by_rules([text], 0.01)[0].replace("is ", "") == text.replace("is ", "")


def test_lowercase_name_is_preserved_at_default_rate():
    assert "mara" in compress_by_rules(["I told mara everything. We walked home slowly afterwards."], 0.75)[0]


def test_question_of_a_short_answer_is_preserved():
    texts = ["Wow! Do you like your work?", "Yeah, it's great.", "Let's go again.", "Ok."]
    assert compress_by_rules(texts, 0.01) == ["Do you like your work?", "Yeah, great.", "Let's go again.", "Ok."]


def test_only_interjections_are_deleted_from_chinese():
    assert compress_by_rules(["哈哈，我明天不去上海。谢谢你！"], 0.1) == ["我明天不去上海。"]


def test_strip_fillers_preserves_capitalization_and_grammar():
    text = "Hi! By the way, the soup was really good but not very hot. Oh, it was a really old pot."
    stripped_sentences = [strip_fillers(text, sentence) for sentence in annotate_sentences(text)]
    assert stripped_sentences == ["Hi!", "The soup was good but not very hot.", "It was a really old pot."]


def test_essential_words_are_listed_in_order():
    assert list_essential_words("Well, Ana didn't pay the 30 euros on Monday.") == ["ana", "didn't", "30", "monday"]
