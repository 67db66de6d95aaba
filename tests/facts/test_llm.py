"""The language-model method. The model is scripted, so these prove the checks on its replies and not its quality."""

import pytest


def found(turn, relation, value, sentence, state="true", about="speaker"):
    return {"turn": turn, "about": about, "relation": relation, "object": value, "sentence": sentence, "state": state}


def reply(scripted, *facts, impressions=(), pairs=()):
    scripted.default = {"facts": list(facts), "impressions": list(impressions), "pairs": list(pairs)}


def chat(*said, day=1):
    speakers = ("user", "assistant")
    return [
        {"conversation": f"c{day}", "speaker": speakers[place % 2], "text": text, "time": f"2025-05-{day:02}T09:00"}
        for place, text in enumerate(said)
    ]


def texts(journal):
    return [fact.text for fact in journal.facts()]


def test_a_model_adds_what_the_local_method_missed(journal, scripted):
    journal.add(chat("Fourteen winters tuning harpsichords will do that to your ears"))
    assert texts(journal) == []
    reply(scripted, found(1, "works in", "tuning harpsichords", "User works at tuning harpsichords."))
    journal.merge(model="scripted")
    assert texts(journal) == ["User works at tuning harpsichords."]


@pytest.mark.parametrize(
    "item",
    [
        found(1, "works as", "pilot", "User is a pilot."),
        found(1, "lives in", "Lima", "User lives in Lima."),
        found(2, "likes", "ceviche", "User likes ceviche."),
        found(1, "no such relation", "weather", "User likes weather."),
        found(1, "likes", "weather", "Zed likes weather.", about="Zed"),
        found(9, "likes", "weather", "User likes weather."),
    ],
)
def test_what_the_cited_turn_does_not_support_is_dropped(journal, scripted, item):
    journal.add(chat("Nice weather. Should I move to Lima?", "You love ceviche, so yes."))
    reply(scripted, item)
    journal.merge(model="scripted")
    assert scripted.sent
    assert journal.facts(all=True) == []


def test_a_sentence_keeps_no_word_of_another_turn(journal, scripted):
    journal.add(chat("Mostly theremin, on quiet nights", "Like Plumwhistle does?"))
    reply(scripted, found(1, "plays", "theremin", "User plays theremin like Plumwhistle."))
    journal.merge(model="scripted")
    assert texts(journal) == ["User plays theremin."]


def test_echoes_and_inventions_over_twenty_chats_leave_one_fact(journal, scripted):
    journal.add(chat("I live in Ghent"))
    journal.add(
        [turn for day in range(2, 22) for turn in chat(f"Any tips for day {day}?", "You live in Ghent.", day=day)]
    )
    reply(
        scripted,
        found(1, "lives in", "Ghent", "User lives in Ghent."),
        found(2, "lives in", "Ghent", "User lives in Ghent."),
        found(1, "works as", "software engineer", "User is a software engineer."),
        found(1, "likes", "lasting facts", "List the lasting facts that the speakers state."),
    )
    journal.merge(model="scripted")
    assert len(scripted.sent) >= 20
    assert [(fact.text, fact.sources) for fact in journal.facts(all=True)] == [("User lives in Ghent.", ("t1",))]


def test_junk_leaves_the_local_facts_and_private_turns_are_not_sent(journal, scripted):
    journal.add(chat("I live in Ghent"))
    journal.note("I have epilepsy", private=True)
    scripted.default = "Certainly!"
    assert journal.merge(model="scripted").usage.junk == 1
    assert texts(journal) == ["User lives in Ghent.", "User has epilepsy."]
    assert "epilepsy" not in scripted.all_sent_text


@pytest.mark.parametrize(
    ("first", "second", "verdict", "current"),
    [
        ("I'm a developer", "I'm a programmer", "same", ["User works as a developer."]),
        ("I'm a barista", "I'm a paralegal", "replaces", ["User works as a paralegal."]),
        ("I speak Dutch", "I speak German", "same", ["User speaks Dutch and German."]),
        ("I speak Dutch", "I speak German", "replaces", ["User speaks Dutch and German."]),
    ],
)
def test_a_verdict_counts_only_where_it_can_be_right(journal, scripted, first, second, verdict, current):
    journal.add(chat(first) + chat(second, day=9))
    reply(scripted, pairs=[{"earlier": 1, "later": 2, "verdict": verdict}])
    journal.merge(model="scripted")
    assert texts(journal) == current
    assert journal.facts()[0].sources[-1] == "t2"


def test_personality_and_mood_go_into_the_portrait(journal, scripted):
    journal.add(chat("Why do magnets work? I can't stop wondering") + chat("Why is the sky blue?", day=2))
    reply(scripted, impressions=[{"turn": 1, "shows": "curious"}, {"turn": 1, "shows": "excited"}])
    journal.merge(model="scripted")
    portrait = journal.profile()
    assert [(fact.object, fact.sources) for fact in portrait.sections["Personality"]] == [("curious", ("t1", "t2"))]
    assert [fact.object for fact in portrait.sections["Mood"]] == ["excited"]
    assert [str(each.day) for each in portrait.days] == ["2025-05-01", "2025-05-02"]


@pytest.mark.parametrize(
    ("said", "word"),
    [
        ("I signed up for a pottery class", "lonely"),
        ("I hope to hear some good news, kinda lucky so far", "sad"),
        ("I signed up for a pottery class", "self-critical"),
        ("You are so creative", "creative"),
        ("I'm not very happy with the flat", "happy"),
        ("我报名了陶艺课", "lonely"),
    ],
)
@pytest.mark.filterwarnings("ignore:This journal is mostly not in English")
def test_a_mood_or_trait_that_its_turn_gives_no_sign_of_is_dropped(journal, scripted, said, word):
    journal.add(chat(said) + chat(said, day=2))
    reply(scripted, impressions=[{"turn": 1, "shows": word}])
    journal.merge(model="scripted")
    assert scripted.sent
    assert {"Mood", "Personality"}.isdisjoint(journal.profile().sections)
