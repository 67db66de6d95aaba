import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.facts.extracting import read
from memcli.facts.testimony import own_words


def claims(text, question="", speaker="user", listener=""):
    found = read(speaker, own_words(text), question=question, listener=listener)
    return [claim for claim in found if not claim.quiet]


@pytest.mark.parametrize(
    ("text", "relation", "value", "sentence"),
    [
        ("ugh, rain. i live in bergen so no surprise", "lives in", "Bergen", "User lives in Bergen"),
        ("Home for me is Boise, so winters are long", "lives in", "Boise", "User lives in Boise"),
        ("before my shift (I'm a vet tech): is xylitol bad?", "works as", "vet tech", "User works as a vet tech"),
        ("Being a nurse, I never get weekends off", "works as", "nurse", "User works as a nurse"),
        ("Our tortoise Gerald escaped again", "has pet", "tortoise Gerald", "User has a tortoise Gerald"),
        ("since I'm allergic to kiwi, what can I use?", "is allergic to", "kiwi", "User is allergic to kiwi"),
        ("I swim twice a week", "has hobby", "swimming", "User swims twice a week"),
        ("my favorite color is green", "favourite color", "green", "User's favourite color is green"),
        ("Quit smoking in March!", "has habit", "smoking", "User quit smoking in March"),
        ("Cello is my thing", "plays", "cello", "User plays the cello"),
        ("I painted my sons' room", "has relative", "sons", "User has sons"),
        ("I tidied up after our kids", "has relative", "kids", "User has kids"),
        ("Being a nurse is hard on my back", "works as", "nurse", "User works as a nurse"),
        ("对了我对芒果过敏，别推荐带芒果的", "is allergic to", "芒果", "用户对芒果过敏"),
        ("나 오이 진짜 싫어해", "likes", "오이", "사용자는 오이를 싫어한다"),
    ],
)
def test_a_statement_becomes_one_claim(text, relation, value, sentence):
    assert [(claim.relation, claim.object, claim.text) for claim in claims(text)] == [(relation, value, sentence)]


@pytest.mark.parametrize(
    ("question", "answer", "value"),
    [
        ("Which city are you in?", "gdansk atm", "Gdansk"),
        ("What do you do for work?", "paramedic, mostly nights", "paramedic"),
        ("Any allergies I should know about?", "just sesame", "sesame"),
        ("你现在住在哪个城市？", "苏州，刚来不久", "苏州"),
        ("어디 사세요?", "인천이요", "인천"),
    ],
)
def test_a_bare_answer_needs_its_question(question, answer, value):
    assert [claim.object for claim in claims(answer, question)] == [value]
    assert claims(answer) == []


@pytest.mark.parametrize(
    "text",
    [
        "What if I moved to Lisbon and became a surf instructor?",
        "Do I have diabetes?",
        "people think I'm a doctor because of the badge",
        "I'm not a doctor but that rash looks bad",
        "I might move to Seattle",
        "Translate into German: I live in Munich",
        'my friend said "I am a pilot and I live in Dubai"',
        "```\n# I live in Paris\n```",
        "2025-03-01 12:00:01 ERROR I work at Google",
        "I love it, thanks!",
        "I have kids' clothes to give away",
        "I've got a few dogs' toys for the shelter",
        "Being a dad is a big job.",
        "Our children deserve cleaner air.",
        "Green is my favourite, go with that.",
        "I love disappearing into those stories.",
        "假如我是律师，住在上海",
        "제주도에서 살고 싶다",
    ],
)
def test_what_is_not_stated_gives_nothing(text):
    assert claims(text) == []


def test_the_best_part_of_one_occasion_is_no_favourite():
    assert claims("Dancing with everyone was the best.", "What was your favourite part?") == []


def test_a_whole_sentence_is_not_read_as_a_bare_answer():
    assert [claim.object for claim in claims("Yes, I play flute!", "Do you play an instrument?")] == ["flute"]


def test_what_one_cannot_do_without_is_not_disliked():
    assert all(claim.holds for claim in claims("Yoga is just me - I can't picture a week without it."))


def test_what_is_said_of_a_relative_or_a_pet_is_not_said_of_the_speaker():
    found = claims("My cat Miso is allergic to chicken. My sister lives in Lyon and she is a pilot.")
    assert {(claim.subject, claim.relation) for claim in found} == {
        ("user", "has pet"),
        ("user's cat Miso", "is allergic to"),
        ("user", "has relative"),
        ("user's sister", "lives in"),
        ("user's sister", "works as"),
    }


def test_what_two_people_share_is_about_both():
    (claim,) = claims("We both love jazz", speaker="Ben", listener="Ana")
    assert (claim.subject, claim.text) == ("Ana and Ben", "Ana and Ben both love jazz")


PIECES = (
    "I i my our we me and not n't 's , . ? ( \" am is a the to in at as called used have been quit moved live work "
    "love hate dog sister nurse Oslo Rex cold running it there allergy favourite 3 İ 我 住在 猫 叫 ， 나 살아 "
    "취미가 등산"
)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=3), max_size=14), st.booleans())
def test_any_text_is_read_without_error(pieces, is_answer):
    for claim in claims(" ".join(pieces), "Do you have any pets?" * is_answer):
        assert claim.text and claim.unit


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("im alergic to pecans", ["User is allergic to pecans"]),
        ("my dog otto ate a sock", ["User has a dog Otto"]),
        ("my dog stole socks", ["User has a dog"]),
        ("my thesis is due March 19th", []),
        ("my dentist is at 3", []),
        ("my thesis is on Kant", ["User's thesis is on Kant"]),
        ("my birthday is on 3 May", ["User's birthday is on 3 May"]),
        ("i dont eat pork", ["User does not eat pork"]),
        ("my dog walker is late", []),
        ("the doctor took me off warfarin", ["User came off warfarin"]),
        ("should the doctor take me off warfarin?", []),
        ("if they put me on warfarin i'll scream", []),
        ("i told the salesman i live in Peru", []),
        ("in our pirate campaign i'm a surgeon", []),
    ],
)
def test_hasty_and_roundabout_wording(text, sentences):
    assert [claim.text for claim in claims(text)] == sentences
