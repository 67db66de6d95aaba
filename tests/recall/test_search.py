import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli import Filter, Journal, ModelError, UsageError
from memcli.embedding.service import embed_pending_turns
from memcli.models.encoder import load_encoder
from memcli.recall.service import rank_turns
from memcli.store import settings as stored_settings
from tests.recall.chats import SAMPLE_TURNS, list_texts, make_conversation, make_small_talk


def get_top_text(journal, query, **options):
    return journal.recall(query, kinds=["turn"], **options)[0].memory.text


def add_notes(journal, *entries, **options):
    return [journal.note(text, **options) for text in entries]


def test_single_turn_journal_matches_only_related_queries(journal):
    assert journal.recall("anything") == []
    journal.note("The spare key is under the blue pot")
    assert get_top_text(journal, "where did I leave the extra key?") == "The spare key is under the blue pot"
    assert journal.recall("who won the 1998 world cup?") == []


def test_only_related_notes_are_listed(journal):
    add_notes(journal, "Adopted a beagle called Biscuit", "The tax return is due in April", "Buy oat milk and lentils")
    assert list_texts(journal.recall("what is my dog's name?")) == ["Adopted a beagle called Biscuit"]


@pytest.mark.parametrize("query", ["photosynthesis in deep sea algae", "xqzv wibble", "Who invented the telescope?"])
def test_unrelated_query_returns_no_hits(sample_journal, query):
    assert sample_journal.recall(query) == []


def test_short_answer_matches_through_preceding_question(sample_journal):
    hit = sample_journal.recall("What instrument does Tomas play?", kinds=["turn"])[0]
    assert (hit.memory.text, hit.question.text) == ("The cello.", "What instrument did you end up choosing?")


@pytest.mark.parametrize(("name", "word"), [("Mara", "tart"), ("Tomas", "rye"), ("mara", "tart"), ("Tomsa", "rye")])
def test_turn_of_named_speaker_ranks_first(sample_journal, name, word):
    assert word in get_top_text(sample_journal, f"What did {name} bake?")


def test_speaker_name_boosts_but_does_not_filter(sample_journal):
    assert "boiler" in get_top_text(sample_journal, "Who repaired Tomas's boiler?")


def test_a_speakers_name_is_a_keyword_outside_their_conversations(sample_journal):
    add_notes(sample_journal, "Mara is allergic to walnuts", "The cat is allergic to fleas")
    assert get_top_text(sample_journal, "What is Mara allergic to?") == "Mara is allergic to walnuts"


def test_first_person_selects_user_and_second_person_selects_assistant(journal):
    lines = ("user: I recommend the film Stalker.", "assistant: I recommend the film Solaris.")
    journal.add(
        [*make_small_talk("a", "2025-01-01", ("user", "assistant")), *make_conversation("b", "2025-02-01", *lines)]
    )
    assert "Solaris" in get_top_text(journal, "Which film did you recommend?")
    assert "Stalker" in get_top_text(journal, "Which film did I recommend?")


@pytest.mark.parametrize(
    ("date_expression", "word"), [("in April", "Tatras"), ("last Tuesday", "coast"), ("on 22 April", "Tatras")]
)
def test_query_date_ranks_turn_from_that_period_first(sample_journal, date_expression, word):
    assert word in get_top_text(sample_journal, f"Where did Tomas go hiking {date_expression}?")


def test_query_date_matches_event_date_mentioned_in_turn(journal):
    journal.note("Saw a wonderful play at the theatre yesterday", at="2025-05-20")
    journal.note("Saw a dreadful play at the theatre last month", at="2025-04-20")
    assert "dreadful" in get_top_text(journal, "Which play did I see in March?")


@pytest.mark.parametrize(("word", "expected"), [("latest", "24:10"), ("first", "29:30")])
def test_first_and_latest_queries_rank_chronologically(journal, word, expected):
    for day, result in (("2025-01-05", "29:30"), ("2025-03-05", "26:45"), ("2025-06-05", "24:10")):
        journal.note(f"I ran the park race in {result}", at=day)
    assert expected in get_top_text(journal, f"What was my {word} time in the park race?")


@pytest.mark.parametrize(("side", "expected"), [("before", "bakery"), ("after", "library")])
def test_anchor_event_ranks_turns_on_requested_side_first(journal, side, expected):
    journal.note("Worked all day at the bakery", at="2025-01-05")
    journal.note("The wedding was lovely", at="2025-03-05")
    journal.note("Worked all day at the library", at="2025-05-05")
    hits = list_texts(journal.recall(f"Where did I work {side} the wedding?", kinds=["turn"]))
    assert expected in next(text for text in hits if "Worked" in text)


def test_time_only_query_returns_turns_of_that_day(sample_journal):
    hits = sample_journal.recall("What did we talk about last Tuesday?", kinds=["turn"])
    assert [str(hit.memory.time.date()) for hit in hits] == ["2025-06-10"] * 2
    assert sample_journal.recall("What did we talk about yesterday?") == []


def test_recall_matches_related_words_and_misspellings(sample_journal):
    assert "kickboxing" in get_top_text(sample_journal, "Which martial art does Mara do?")
    assert "boiler" in get_top_text(sample_journal, "lanldord")


@pytest.mark.parametrize(
    "symbol", ["ERR_4012", "parseConfig", "C++", "a:b", "JIRA-2291", "std::vector", "NOT", "*", '"', "("]
)
def test_exact_symbols_rank_first(sample_journal, symbol):
    add_notes(
        sample_journal,
        "ERR_4013 and error 4012 came up when I tried to parse the config in C",
        "b a vector std 2291 JIRA",
    )
    sample_journal.note(f"Remember {symbol} later")
    assert get_top_text(sample_journal, symbol) == f"Remember {symbol} later"


def test_exact_identifier_outranks_higher_semantic_similarity(journal):
    add_notes(journal, "I fixed the error ERR_4013 by restarting the server", "ERR_4012: stale lock")
    assert get_top_text(journal, "How did I fix the error ERR_4012?") == "ERR_4012: stale lock"


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("图书馆", "我这个周末去图书馆看书了"),
        ("周末", "我这个周末去图书馆看书了"),
        ("歯医者", "来週の火曜日に歯医者に行きます"),
        ("서울", "어제 서울에서 친구를 만났어요"),
        ("我在哪里看的书？", "我这个周末去图书馆看书了"),
    ],
)
def test_cjk_words_are_found_inside_sentences(journal, query, text):
    add_notes(
        journal,
        "我这个周末去图书馆看书了",
        "来週の火曜日に歯医者に行きます",
        "어제 서울에서 친구를 만났어요",
        "晚饭吃了饺子",
        "Plain English",
    )
    assert get_top_text(journal, query) == text
    assert journal.recall("量子力学") == []


@pytest.mark.filterwarnings("ignore:This journal is mostly not in English")
def test_recall_resolves_chinese_and_korean_names_and_dates(journal):
    journal.add(
        make_conversation(
            "a",
            "2025-05-02",
            "小明: 我买了一辆自行车",
            "小红: 我买了一台相机",
            "민수: 자전거를 샀어",
            "지영: 카메라를 샀어",
        )
    )
    journal.add(make_conversation("b", "2025-06-01", "小红: 我买了一双鞋子"))
    assert "自行车" in get_top_text(journal, "小明买了什么？")
    assert "相机" in get_top_text(journal, "小红5月2日买了什么？")
    assert "카메라" in get_top_text(journal, "지영이는 뭘 샀어?")


def test_recall_matches_passage_in_middle_of_long_turn(sample_journal):
    padding = "The committee then went through the remaining items on the list without any discussion. " * 40
    sample_journal.note(f"{padding}The vet said that the tortoise needs more calcium. {padding}")
    hit = sample_journal.recall("what does my turtle lack?", kinds=["turn"])[0]
    assert "calcium" in hit.focus


def test_recall_applies_filters_before_top_k_selection(journal):
    journal.add(
        [{"text": f"I watered the tomatoes, round {n}", "conversation": str(n)} for n in range(420)], defer=True
    )
    journal.add(
        [
            {
                "text": "The greenhouse vegetables were thirsty",
                "speaker": "Ines",
                "conversation": "x",
                "tags": ["garden"],
            }
        ],
        defer=True,
    )
    embed_pending_turns(journal.services)
    hits = journal.recall("watered the tomatoes", filters=Filter(speakers=("Ines",)))
    assert list_texts(hits) == ["The greenhouse vegetables were thirsty"]
    assert len(journal.recall("tomatoes", kinds=["turn"], limit=300)) == 300
    assert len(journal.recall("tomatoes", kinds=["turn"], filters=Filter(not_tags=("garden",)))) == 10


def test_private_and_forgotten_turns_do_not_affect_neighbour_matches(journal):
    question = journal.say("What is the code for the plumwhistle safe?", conversation="c", speaker="Mara", private=True)
    journal.say("Seven, I think.", conversation="c", speaker="Tomas")
    assert len(journal.recall("plumwhistle safe", kinds=["turn"])) == 2
    assert journal.recall("plumwhistle safe", filters=Filter(private=False)) == []
    assert journal.recall("seven", filters=Filter(private=False))[0].question is None
    journal.forget(question.id)
    assert journal.recall("plumwhistle safe") == []


def test_edited_turn_matches_only_its_new_text(journal):
    turn = journal.note("The parcel is with the florist")
    assert get_top_text(journal, "florist")
    journal.edit(turn.id, text="Passport renewal needs two photographs")
    assert journal.recall("florist") == []
    assert "Passport" in get_top_text(journal, "photographs")


def test_recall_includes_writes_from_another_connection(sample_journal):
    assert sample_journal.recall("plumwhistle") == []
    with Journal() as other_journal:
        other_journal.note("The boat is called plumwhistle")
    assert get_top_text(sample_journal, "plumwhistle") == "The boat is called plumwhistle"


def test_turn_without_vector_is_ranked(sample_journal):
    sample_journal.note("The dentist moved my appointment to the afternoon", defer=True)
    assert "dentist" in get_top_text(sample_journal, "when is the dentist appointment?")


def test_recall_without_encoder_falls_back_to_keywords_and_warns(sample_journal, monkeypatch):
    def raise_model_error(name):
        raise ModelError("The model cannot be downloaded.")

    monkeypatch.setattr("memcli.passes.service_context.load_encoder", raise_model_error)
    with pytest.warns(UserWarning, match="keywords only"):
        assert "tart" in get_top_text(sample_journal, "What did Mara bake?")
    assert sample_journal.recall("Who invented the telescope?") == []


def test_recall_supports_encoder_with_uniformly_high_cosines(tmp_path):
    class AnisotropicEncoder:
        name, local = "crowded", True

        def can_read(self, text):
            return True

        def encode(self, texts):
            vectors = load_encoder().encode(texts)[:, :256] + 0.1
            return vectors / (vectors**2).sum(axis=1, keepdims=True) ** 0.5

    with Journal(tmp_path / "other.db", encoder=AnisotropicEncoder()) as journal:
        journal.add(SAMPLE_TURNS)
        assert "boiler" in get_top_text(journal, "who fixed the water heater?")
        assert journal.recall("Who invented the telescope?") == []


def test_recall_does_not_write_to_database(sample_journal):
    change_count = sample_journal.services.store.fetch_value("select total_changes()")
    assert sample_journal.recall("What did Mara bake in April?")
    assert sample_journal.services.store.fetch_value("select total_changes()") == change_count


def test_contributions_sum_to_logit_and_adjustment_shifts_it(sample_journal):
    baseline = {scored_turn.turn.id: scored_turn for scored_turn in rank_turns(sample_journal.services, "hiking").turns}
    stored_settings.set_setting(
        sample_journal.services.store, "ranking.adjustment", {"length": 0.5, "no such feature": 9.0}
    )
    for scored_turn in rank_turns(sample_journal.services, "hiking").turns:
        assert sum(scored_turn.parts.values()) == pytest.approx(scored_turn.logit)
        assert scored_turn.logit - baseline[scored_turn.turn.id].logit == pytest.approx(
            0.5 * scored_turn.features["length"]
        )


def test_deep_recall_adds_reranker_contribution(sample_journal):
    hit = sample_journal.recall("Which animals did Tomas see by the sea?", kinds=["turn"], deep=True)[0]
    assert "seals" in hit.memory.text
    assert hit.parts["reading"] > 0


def test_invalid_kind_or_limit_raises_usage_error(sample_journal):
    with pytest.raises(UsageError, match="'poem'"):
        sample_journal.recall("x", kinds=["poem"])
    with pytest.raises(UsageError, match="limit"):
        sample_journal.recall("x", limit=0)


def test_arbitrary_query_returns_sorted_unique_hits(sample_journal):
    tokens = st.sampled_from(
        ["Mara's", "AND", "NEAR(", "%", "\\", "\0", "\ud800", "in 0001", "9999", "before May", "图", "hiking", "'"]
    )

    @settings(max_examples=60)
    @given(st.lists(tokens | st.text(max_size=6), max_size=5).map(" ".join))
    def check_query(query):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            hits = sample_journal.recall(query, limit=5)
        scores = [hit.score for hit in hits]
        assert scores == sorted(scores, reverse=True)
        assert all(0 <= score <= 1 for score in scores)
        assert len({hit.memory.id for hit in hits}) == len(hits) <= 5

    check_query()
