import math
import random

import pytest

from memcli.recall.learning import MAX_ADJUSTMENT_NORM, MAX_STEP_NORM, RankedExample, apply_gradient_step
from memcli.recall.service import rank_turns

NOTES = ["I parked the car on level three.", "The car is parked by the station.", "I parked the bike behind the car."]
QUESTION = "where did I park the car?"


def list_ranked_ids(mem):
    return [hit["id"] for hit in mem("recall", QUESTION, "--kind", "turn", "--json").json]


def get_adjustment(journal):
    return journal.config()["ranking.adjustment"]


@pytest.fixture(autouse=True)
def notes(journal, request):
    if "mem" in request.fixturenames:
        for text in NOTES:
            journal.note(text)


def test_gradient_step_increases_weights_of_features_of_rewarded_examples():
    examples = [
        RankedExample({"a": 1, "b": 0, "same": 2}, 0, True),
        RankedExample({"a": 0, "b": 1, "same": 2}, 0, False),
    ]
    assert apply_gradient_step({}, examples) == pytest.approx(
        {"a": MAX_STEP_NORM / 12, "b": -MAX_STEP_NORM / 12}, abs=1e-5
    )
    assert apply_gradient_step({"a": 0.1}, examples[:1]) == {"a": 0.1}


def test_adjustment_norm_stays_bounded_for_any_reward_sequence():
    rng, weights = random.Random(2), {}
    for _ in range(400):
        examples = [
            RankedExample({"a": 50.0 * is_rewarded, "b": rng.gauss(0, 9)}, rng.gauss(0, 300), is_rewarded)
            for is_rewarded in (True, False)
        ]
        previous_weights, weights = weights, apply_gradient_step(weights, examples)
        assert math.hypot(*weights.values()) <= MAX_ADJUSTMENT_NORM
        assert abs(weights.get("a", 0) - previous_weights.get("a", 0)) <= MAX_STEP_NORM + 1e-6
    assert weights["a"] > 0.9 * MAX_ADJUSTMENT_NORM


def test_feedback_changes_ranking_and_undo_restores_it(mem, journal):
    initial_ids = list_ranked_ids(mem)
    mem("feedback", initial_ids[0], "--not-useful")
    mem("feedback", initial_ids[1])
    assert list_ranked_ids(mem)[0] == initial_ids[1]
    assert get_adjustment(journal) == {}
    mem("undo")
    mem("undo")
    assert list_ranked_ids(mem) == initial_ids
    mem("feedback", "t99", status=1)


def test_citations_update_adjustment_unless_learning_is_off(mem, scripted, journal):
    scripted.default = f"There [{list_ranked_ids(mem)[1]}]."
    mem("ask", QUESTION)
    assert get_adjustment(journal)
    assert "rank" in mem("status").out.lower()
    mem("config", "ranking.adjustment", "--unset")
    mem("config", "ranking.learning", "off")
    mem("ask", QUESTION)
    assert get_adjustment(journal) == {}


def test_citation_boost_is_largest_for_a_similar_query(mem, scripted, journal):
    def get_usage_feature(query):
        return next(
            scored_turn.features["used"]
            for scored_turn in rank_turns(journal.services, query).turns
            if scored_turn.turn.id == "t2"
        )

    scripted.default = "By the station [t2]."
    mem("ask", QUESTION)
    assert get_usage_feature("where is my car parked?") > 5 * get_usage_feature("which station is nearest?") > 0


def test_feedback_on_reply_applies_to_cited_memories(mem, scripted):
    scripted.default = "By the station [t2]."
    reply_id = mem("chat", "--json", stdin=QUESTION).json["id"]
    feedback = mem("feedback", reply_id, "--not-useful", "--json").json
    assert ([memory["id"] for memory in feedback["memories"]], feedback["learned"]) == (["t2"], True)
