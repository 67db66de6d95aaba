import pytest

from memcli import Filter
from memcli.recall.service import rank_turns
from tests.recall.chats import SAMPLE_TURNS, list_texts, make_conversation

KITCHEN_LINES = [
    "Mara: The kitchen renovation starts on the first floor, and the old cabinets come out first.",
    "Tomas: Who is doing the kitchen renovation for you?",
    "Mara: A carpenter from the village. The kitchen renovation will cost nine thousand.",
    "Tomas: A kitchen renovation always takes longer than planned.",
    "Mara: The kitchen gets oak worktops, which is the costliest part of the renovation.",
]


@pytest.fixture
def moved(journal):
    journal.note("I live in Tartu.", at="2025-01-10")
    journal.note("I like rye bread.", at="2025-02-10")
    journal.note("I moved to Ghent.", at="2025-06-01")
    return journal


def list_source_ids(hit):
    return getattr(hit.memory, "sources", [hit.memory.id])


@pytest.mark.parametrize("kinds", [None, ["turn"], ["fact"]])
def test_current_value_ranks_first_and_superseded_value_is_marked_outdated(moved, kinds):
    hits = moved.recall("Where do I live?", kinds=kinds)
    assert [("Ghent" in hit.memory.text, hit.outdated) for hit in hits[:2]] == [(True, False), (False, True)]
    assert "Tartu" in hits[1].memory.text


@pytest.mark.parametrize("query", ["Where did I use to live?", "Where did I live in January?"])
def test_past_query_ranks_superseded_value_first(moved, query):
    assert "Tartu" in moved.recall(query)[0].memory.text


def test_public_recall_excludes_private_replacement(journal):
    journal.note("I live in Tartu.", at="2025-01-10")
    journal.note("I moved to Ghent.", at="2025-06-01", private=True)
    hits = journal.recall("Where do I live?", filters=Filter(private=False))
    assert hits
    assert "Ghent" not in str(hits)


@pytest.mark.parametrize(
    "query", ["kitchen renovation", "tell me about the kitchen", "what happened on 3 May?", "hiking"]
)
def test_hits_have_disjoint_source_turns(journal, query):
    journal.add([*SAMPLE_TURNS, *make_conversation("kitchen", "2025-05-03", *KITCHEN_LINES)])
    journal.consolidate()
    source_ids = [id for hit in journal.recall(query) for id in list_source_ids(hit)]
    assert source_ids
    assert len(source_ids) == len(set(source_ids))


def test_recall_returns_only_the_requested_kind(journal):
    journal.add(
        [
            *SAMPLE_TURNS,
            *make_conversation("kitchen", "2025-05-03", *KITCHEN_LINES),
            *make_conversation("more", "2025-05-20", *KITCHEN_LINES[2:]),
        ]
    )
    journal.consolidate()
    for kind in ("segment", "topic", "summary"):
        hits = journal.recall("kitchen renovation", kinds=[kind])
        assert {hit.memory.kind for hit in hits} == {kind}
        assert "kitchen" in hits[0].memory.text.lower()


def test_keyword_query_returns_segment_and_question_returns_turn(journal):
    journal.add([*SAMPLE_TURNS, *make_conversation("kitchen", "2025-05-03", *KITCHEN_LINES)])
    assert journal.recall("kitchen renovation")[0].memory.kind == "segment"
    assert "nine thousand" in journal.recall("How much will the renovation cost?")[0].memory.text
    assert journal.recall("How much will the renovation cost?")[0].memory.kind == "turn"


def test_time_only_query_ranks_day_summary_first(journal):
    journal.add([*SAMPLE_TURNS, *make_conversation("kitchen", "2025-05-03", *KITCHEN_LINES)])
    journal.consolidate()
    hits = journal.recall("What did we talk about on 3 May?")
    assert (hits[0].memory.kind, hits[0].memory.period) == ("summary", "2025-05-03")
    assert {str(hit.memory.time.date()) for hit in hits} == {"2025-05-03"}


def test_decayed_turn_is_returned_as_direct_match_but_not_as_weak_match(journal, set_clock):
    journal.add(SAMPLE_TURNS)
    texts_before_decay = list_texts(journal.recall("Who repaired the boiler of Mara's landlord?", kinds=["turn"]))
    weak_texts = [
        scored_turn.turn.text
        for scored_turn in rank_turns(journal.services, "rye bread").turns
        if scored_turn.is_match and scored_turn.is_weak
    ]
    set_clock("2035-06-15T12:00:00")
    assert (
        list_texts(journal.recall("Who repaired the boiler of Mara's landlord?", kinds=["turn"]))[0]
        == texts_before_decay[0]
    )
    assert weak_texts
    assert not set(weak_texts) & set(list_texts(journal.recall("rye bread", kinds=["turn"])))
