import random

import pytest

from memcli import Journal


def turn(month, text, speaker="user", **more):
    return {
        "conversation": f"{month} {text}",
        "speaker": speaker,
        "text": text,
        "time": f"2024-{month:02}-10T09:00",
    } | more


def statuses(journal):
    return {fact.text: fact.status for fact in journal.facts(all=True)}


def fact(journal, words):
    return next(each for each in journal.facts(all=True) if words in each.text)


MOVE = [turn(1, "I live in Tartu"), turn(6, "I moved to Ghent")]


@pytest.mark.parametrize("order", [MOVE, MOVE[::-1]])
def test_the_later_home_is_current_in_either_order_of_import(journal, order):
    for each in order:
        journal.add([each])
    found = [(each.object, each.status, each.valid_from, each.valid_to) for each in journal.facts(all=True)]
    assert found == [("Tartu", "superseded", "2024-01-10", "2024-06-10"), ("Ghent", "current", "2024-06-10", None)]


def test_yesterday_is_reckoned_from_when_it_was_said(journal):
    journal.add([{"text": "I adopted a cat yesterday", "time": "2022-01-01T10:00"}])
    assert [(each.text, each.valid_from) for each in journal.facts()] == [("User adopted a cat.", "2021-12-31")]


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("I work at Tesco", "got laid off today", "superseded"),
        ("I'm a barista", "I started a new job as a paralegal", "superseded"),
        ("I love sushi", "these days I can't stand sushi", "superseded"),
        ("my cat Pepper is asleep", "Pepper passed away on Sunday", "superseded"),
        ("I've got bronchitis", "fully recovered, thanks", "superseded"),
        ("我在腾讯上班", "跳槽去字节了", "superseded"),
        ("I live in Oslo", "I'm in Rome this week", "current"),
        ("I live in Oslo", "I moved to Paris in 2010", "current"),
        ("I live in Oslo", "my sister moved to Lima", "current"),
        ("I live in Canada", "I live in Toronto", "current"),
        ("I work at Nokia", "I also work at Lidl", "current"),
        ("I love tea", "I hate green tea", "current"),
        ("I drink coffee every morning", "I don't drink coffee after lunch", "current"),
    ],
)
@pytest.mark.filterwarnings("ignore:This journal is mostly not in English")
def test_only_a_contradiction_ends_a_fact(journal, first, second, status):
    journal.add([turn(1, first), turn(6, second)])
    assert [each.status for each in journal.facts(all=True) if each.sources[0] == "t1"] == [status]


def test_a_restatement_adds_a_source_and_keeps_the_id(journal):
    journal.add([turn(1, "I'm allergic to peanuts")])
    (before,) = journal.facts()
    journal.add([turn(2, "remember my peanut allergy")])
    assert [(each.id, each.sources) for each in journal.facts(all=True)] == [(before.id, ("t1", "t2"))]


def test_many_values_are_listed_in_one_fact(journal):
    journal.add([turn(1, "I'm an actor"), turn(2, "I'm also a director"), turn(3, "I work as a writer too")])
    (listed,) = journal.facts()
    assert (listed.text, listed.sources) == ("User works as an actor, a director and a writer.", ("t1", "t2", "t3"))
    assert [each.object for each in journal.facts(as_of="2024-02-20")] == ["actor", "director"]


def test_cause_and_sequence_are_linked(journal):
    journal.add([*MOVE, turn(7, "I quit running because of my asthma")])
    for words, relation, other in (("Ghent", "follows", "Tartu"), ("running", "is because", "asthma")):
        links = journal.show(fact(journal, words).id).links
        assert [(link.relation, link.memory.id) for link in links] == [(relation, fact(journal, other).id)]


@pytest.mark.parametrize("hide_fact", [False, True])
def test_hiding_a_move_brings_the_old_home_back_until_it_is_restored(journal, hide_fact):
    journal.add(MOVE)
    before, hidden = journal.facts(all=True), fact(journal, "Ghent").id if hide_fact else "t2"
    journal.forget(hidden)
    assert statuses(journal) == {"User lives in Tartu.": "current"}
    journal.restore(hidden)
    assert journal.facts(all=True) == before


def test_an_edited_fact_is_never_hidden_in_a_list(journal):
    journal.add([turn(1, "I speak Hungarian")])
    journal.edit("f1", text="User speaks a little Hungarian.")
    journal.add([turn(2, "I speak Italian")])
    journal.merge(rebuild=True)
    assert statuses(journal) == {"User speaks a little Hungarian.": "current", "User speaks Italian.": "current"}


def test_a_hidden_list_does_not_swallow_later_values(journal):
    journal.add([turn(1, "I speak Hungarian and Italian")])
    journal.forget(journal.facts()[0].id)
    journal.add([turn(1, "I speak Welsh", time="2025-07-01T09:00")])
    assert [each.text for each in journal.facts()] == ["User speaks Welsh."]


def test_a_private_value_is_not_listed_with_the_others(journal):
    journal.add([turn(1, "I have asthma")])
    journal.note("I have epilepsy", private=True)
    assert [(each.object, each.private) for each in journal.facts()] == [("asthma", False), ("epilepsy", True)]


def test_erasing_one_source_rebuilds_the_list_without_it(journal):
    journal.add([turn(1, "I'm allergic to plumwhistle"), turn(2, "I'm allergic to latex too")])
    journal.erase("t1")
    assert statuses(journal) == {"User is allergic to latex.": "current"}
    assert not any(
        b"plumwhistl" in path.read_bytes() for path in journal.path.parent.glob("journal.db*") if path.is_file()
    )


def test_nothing_comes_from_reference_text_role_play_or_an_assistant(journal):
    journal.add([turn(1, "I live in Quito")], reference=True)
    chat = [("user", "Let's roleplay, you be the innkeeper"), ("assistant", "Aye."), ("user", "I am a blacksmith")]
    journal.add([turn(2, text, speaker, conversation="game") for speaker, text in chat])
    journal.add([turn(3, 'I love jazz, and you are a pilot. I recommend "Blue Train".', "assistant")])
    assert journal.facts(all=True) == []
    assert [each.text for each in journal.facts("assistant")] == ["Assistant recommended Blue Train."]


LIFE = [
    "I live in Tartu", "I moved to Ghent", "moved back to Tartu", "I smoke", "I quit smoking", "I speak Welsh",
    "I speak Tamil too", "I work at Nokia", "I quit my job", "I have a dog called Rex", "Rex died", "my dog is asleep",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_import_does_not_change_the_facts(tmp_path, seed):
    chance = random.Random(seed)
    turns = [turn(chance.randint(1, 6), text, ref=text) for text in LIFE]  # Some are said at the same moment.
    outcomes = []
    for name in ("one", "other"):
        chance.shuffle(turns)
        with Journal(tmp_path / f"{name}.db") as journal:
            for start in range(0, len(turns), 4):
                journal.add(turns[start : start + 4])
            facts = journal.facts(all=True)
            refs = [[journal.get(id).ref for id in each.sources] for each in facts]
            outcomes.append(
                {(f.text, f.status, f.valid_from, f.valid_to, *r) for f, r in zip(facts, refs, strict=True)}
            )
    assert outcomes[0] == outcomes[1]
    assert len(outcomes[0]) >= 9


@pytest.mark.parametrize("verb", ["merge", "fade"])
@pytest.mark.parametrize("seed", range(2))
def test_a_pass_is_undone_exactly_and_a_rerun_changes_nothing(journal, verb, seed):
    def state():
        return journal.facts(all=True), journal.services.store.fetch_rows("select * from strengths")

    turns = [turn(month, text) for month, text in enumerate(random.Random(seed).sample(LIFE, 12), 1)]
    journal.add(turns[:6])
    journal.add(turns[6:], defer=True)
    before = state()
    report = getattr(journal, verb)()
    after = state()
    assert after != before
    assert getattr(journal, verb)(rebuild=True).operation is None
    journal.undo(report.operation)
    assert state() == before
    getattr(journal, verb)()
    assert state() == after
