import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.extraction.importance import compute_importance
from memcli.models.encoder import load_encoder
from memcli.retention.decay import compute_retentions, find_decayed_ids
from memcli.retention.forgetting_curve import SECONDS_PER_DAY, apply_use, compute_initial_strength, compute_retention
from memcli.store.uses import Strength

DAY_COUNTS = st.integers(1, 3000)


@given(strength=st.integers(10, 3000), elapsed_days=DAY_COUNTS, increment=DAY_COUNTS)
def test_retention_decreases_with_time_and_increases_with_strength(strength, elapsed_days, increment):
    weak, strong = Strength(0.5, strength, 0), Strength(0.5, strength + increment, 0)
    assert compute_retention(weak, elapsed_days * SECONDS_PER_DAY) == pytest.approx(math.exp(-elapsed_days / strength))
    assert (
        compute_retention(weak, (elapsed_days + increment) * SECONDS_PER_DAY)
        < compute_retention(weak, elapsed_days * SECONDS_PER_DAY)
        < compute_retention(strong, elapsed_days * SECONDS_PER_DAY)
    )
    assert compute_retention(weak, -elapsed_days * SECONDS_PER_DAY) == 1


@given(turn_importance=st.floats(0, 1), gap_days=st.integers(1, 30))
def test_spaced_use_adds_more_strength_than_immediate_use(turn_importance, gap_days):
    initial = compute_initial_strength(turn_importance, 0)
    immediate_use_state, spaced_use_state = apply_use(initial, 60), apply_use(initial, gap_days * SECONDS_PER_DAY)
    assert initial.strength <= immediate_use_state.strength < spaced_use_state.strength
    assert compute_retention(spaced_use_state, gap_days * SECONDS_PER_DAY) == 1


@pytest.mark.parametrize(
    ("important_text", "trivial_text"),
    [
        ("the grant deadline is on Friday", "drinks on Friday"),
        ("custody hearing on the 3rd", "good hearing from you"),
        ("dentist on Monday, really important", "dentist on Monday, no big deal"),
        ("周五做手术", "周五去理发"),
        ("금요일 논문 마감", "금요일에 치맥"),
    ],
)
def test_importance_depends_on_lexicon_and_emphasis(important_text, trivial_text):
    assert 1 >= compute_importance(important_text) > compute_importance(trivial_text) >= 0


def test_embedding_scores_phrases_missing_from_the_lexicon():
    texts = ["my appendix comes out on Monday", "a round of mini bagels on Monday"]
    assert compute_importance(texts[0]) == compute_importance(texts[1])
    important_score, trivial_score = map(compute_importance, texts, load_encoder().encode(texts), strict=False)
    assert important_score > trivial_score + 0.3


def list_retentions(journal, *ids):
    return list(compute_retentions(journal.services.store, ids, journal.now()).values())


def test_unimportant_turn_decays_first_and_a_use_resets_its_retention(journal, set_clock):
    journal.note("Had a coffee, nice weather")
    journal.note("I was diagnosed with diabetes")
    set_clock("2026-06-15T12:00")
    assert find_decayed_ids(journal.services.store, ["t1", "t2", "f1"], journal.now()) == {"t1"}
    assert journal.show("t1").retention < 0.1
    assert list_retentions(journal, "t1") == [1]
    set_clock("2026-07-15T12:00")
    original_retentions = list_retentions(journal, "t1")
    journal.fade()
    assert list_retentions(journal, "t1") == original_retentions


def test_decayed_fact_is_omitted_from_profile_but_still_recalled(journal, set_clock):
    journal.note("I play the cello")
    set_clock("2035-06-15T12:00")
    journal.consolidate()
    assert journal.profile().sections == {}
    assert [fact.status for fact in journal.facts()] == ["current"]
    assert "cello" in journal.recall("do I play the cello?")[0].memory.text


def test_repeated_statement_strengthens_the_fact_and_its_first_turn(journal, set_clock):
    journal.note("I play the cello")
    set_clock("2026-06-15T12:00")
    assert max(list_retentions(journal, "t1", "f1")) < 0.5
    journal.note("As I said, I play the cello")
    assert list_retentions(journal, "t1", "f1") == [1, 1]


def test_pin_and_forgetting_setting_disable_decay(journal, mem, set_clock):
    journal.note("Had a coffee")
    journal.note("Had a nap")
    journal.pin("t1")
    set_clock("2035-06-15T12:00")
    assert find_decayed_ids(journal.services.store, ["t1", "t2"], journal.now()) == {"t2"}
    mem("config", "forgetting", "off")
    assert list_retentions(journal, "t1", "t2") == [1, 1]


def test_use_strengthens_adjacent_and_semantically_similar_turns(journal, set_clock):
    texts = ["The sourdough starter smells sour", "ok", "Buses were late", "Printer is out of toner", "Parking is full",
            "My sourdough starter smells too sour"]  # fmt: skip
    journal.add([{"conversation": "c", "text": text, "time": "2025-06-01T09:00"} for text in texts])
    set_clock("2025-09-01T09:00")
    original_retentions = list_retentions(journal, "t2", "t4", "t6")
    journal.show("t1")
    journal.fade()
    adjacent_ratio, unrelated_ratio, similar_ratio = (
        new_retention / old_retention
        for new_retention, old_retention in zip(
            list_retentions(journal, "t2", "t4", "t6"), original_retentions, strict=True
        )
    )
    assert adjacent_ratio > 1.1 and similar_ratio > 1.1 and unrelated_ratio == 1
