import json
import random
import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.models.encoder import load_encoder
from memcli.segmentation import highlights, phrases
from memcli.segmentation.boundaries import compute_boundary_scores, find_peaks
from memcli.segmentation.evaluation import Example, compute_score
from memcli.segmentation.splitting import MAX_SEGMENT_TURNS
from tests.conversations import DOG, TAX, export_records, list_segment_lengths, make_chat_records


def make_reply(*starts, title="", people=(), places=()):
    return {"segments": [{"start": start, "title": title, "people": people, "places": places} for start in starts]}


def test_topic_change_starts_a_titled_segment(journal):
    journal.add(make_chat_records(DOG + TAX))
    dog_segment, tax_segment = export_records(journal, "segment")
    assert (dog_segment["sources"], tax_segment["sources"]) == (["t1", "t2", "t3", "t4"], ["t5", "t6", "t7", "t8"])
    assert "dog" in dog_segment["title"].lower() and "tax" in tax_segment["title"].lower()
    assert dog_segment["text"].split("\n")[0] == f"Ana: {DOG[0]}"


def test_boundary_is_detected_without_embeddings():
    assert find_peaks(compute_boundary_scores(DOG + TAX, None)) == [4]


def test_boundary_is_detected_from_non_default_encoder_similarities():
    vectors = load_encoder().encode(DOG + TAX)
    rotated_vectors = vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=(384, 384)))[0]
    # Some encoders give every pair of texts a high cosine.
    anisotropic_vectors = np.hstack([rotated_vectors * 0.5, np.full((8, 1), 0.75**0.5)]).astype(np.float32)
    assert find_peaks(compute_boundary_scores(DOG + TAX, anisotropic_vectors, "another")) == [4]


@pytest.mark.filterwarnings("ignore:This journal is mostly not in English")
def test_chinese_text_is_segmented_and_titled(journal):
    cooking_texts = [
        "我今天学会了做清蒸鲈鱼。",
        "清蒸鲈鱼要蒸多久？",
        "鲈鱼蒸十分钟就可以了，谢谢。",
        "不客气，下次我也试试清蒸鲈鱼。",
    ]
    travel_texts = [
        "对了，我想和王伟去上海旅游，请问住哪里？",
        "上海的酒店很多，外滩附近比较方便。",
        "外滩的酒店贵吗？",
        "上海外滩的酒店比较贵。",
    ]
    journal.add(make_chat_records(cooking_texts + travel_texts, speakers=("user", "assistant")))
    first, second = export_records(journal, "segment")
    assert "鲈鱼" in first["title"] and len(first["sources"]) == 4
    assert "上海" in second["places"] and second["people"] == ["王伟"]


def test_long_pause_forces_a_boundary(journal):
    journal.add(make_chat_records(DOG[:2]) + make_chat_records(DOG[2:], time="2025-04-02T12:30"))
    assert list_segment_lengths(journal) == [2, 2]


def test_assistant_reply_is_not_split_from_its_request(journal):
    journal.add(make_chat_records(["Hello.", *DOG, *TAX], speakers=("user", "assistant")))
    speakers = {turn["id"]: turn["speaker"] for turn in export_records(journal, "turn")}
    assert {speakers[segment["sources"][0]] for segment in export_records(journal, "segment")} == {"user"}


def test_segment_length_is_bounded(journal):
    journal.add(make_chat_records(["Still counting sheep."] * 130))
    assert sum(list_segment_lengths(journal)) == 130 and max(list_segment_lengths(journal)) <= MAX_SEGMENT_TURNS


def test_people_places_and_dates_are_extracted(journal, mem):
    text = "Yesterday I met my sister Ilse and Dr. Okafor at Hyde Park. We fly to Lisbon next month, says Netflix."
    journal.note(text, at="2025-03-05T10:00")
    [segment] = export_records(journal, "segment")
    assert (segment["people"], segment["places"]) == (["Ilse", "Okafor"], ["Hyde Park", "Lisbon"])
    assert {"2025-03-04", "2025-04"} <= set(segment["dates"])
    assert "Lisbon" in mem("show", segment["id"]).out


def test_title_excludes_greetings_and_speaker_names(journal):
    journal.add(
        make_chat_records(["Hey Mel! How are you?", "Hi Caroline! Great, thanks!"], speakers=("Caroline", "Melanie"))
    )
    [segment] = export_records(journal, "segment")
    assert (segment["title"], segment["people"]) == ("Small talk", [])


def test_private_and_forgotten_turns_have_separate_segments(journal):
    journal.add(make_chat_records(DOG + TAX))
    journal.edit("t3", private=True)
    journal.forget("t6")
    segments = {tuple(segment["sources"]): segment for segment in export_records(journal, "segment")}
    assert [sources for sources, segment in segments.items() if segment["private"]] == [("t3",)]
    assert [sources for sources, segment in segments.items() if segment["forgotten"]] == [("t6",)]
    assert "receipts" not in json.dumps(list(segments.values()))
    journal.restore("t6")
    journal.edit("t3", private=False)
    assert list_segment_lengths(journal) == [4, 4]


@pytest.mark.parametrize("seed", range(2))
def test_segments_partition_turns_and_rebuild_is_idempotent(journal, seed):
    rng, timestamp, records = random.Random(seed), datetime(2025, 3, 1, 22), []
    for _ in range(40):
        timestamp += timedelta(minutes=rng.choice([0, 1, 1, 30, 200, 2000]))
        text = rng.choice([*DOG, *TAX, "ok", "🌱", "```\ncode\n```", "我去了北京。"])
        records += make_chat_records(
            [text], key=rng.choice("ab"), time=timestamp.isoformat(), speakers=[rng.choice(["Ana", "Ben"])]
        )
    journal.add(records[:25])
    journal.add(records)
    covered_ids = sorted(source for segment in export_records(journal, "segment") for source in segment["sources"])
    assert covered_ids == sorted(turn["id"] for turn in export_records(journal, "turn"))
    assert journal.segment(rebuild=True).operation is journal.summarize(rebuild=True).operation is None
    # A session that has grown adds candidate segments for later sessions.
    journal.join_topics(rebuild=True)
    assert journal.join_topics(rebuild=True).operation is None


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*"aI .,!?'-[]:`\n我了。《》가는İ", " the ", "New ", "of ", "Went ", "'s"])).map("".join)
    | st.text()
)
def test_sentence_parsing_accepts_arbitrary_text(text):
    for sentence in phrases.parse_sentences(text):
        assert 0 <= sentence.start < sentence.end <= len(text)
        assert all(phrase.text for phrase in sentence.phrases + sentence.names)
        assert "\n" not in highlights.clean_sentence(text[sentence.start : sentence.end])
        assert np.isfinite(highlights.compute_salience(text, sentence, "note", {}))


def test_score_is_one_for_exact_match_and_decreases_with_distance():
    example = Example(("A",) * 16, ("x",) * 16, frozenset({8}))
    assert compute_score([example], [{8}]) == 1
    # There are 13 windows of size four, and a boundary that is off by one turn makes two of them wrong.
    assert compute_score([example], [{9}]) == pytest.approx((2 - 4 / 13) / 4)
    assert compute_score([example], [{9}]) > compute_score([example], [{3}])


def test_model_sets_boundaries_and_titles(journal, mem, scripted):
    journal.add(make_chat_records(DOG + TAX))
    scripted.queue_replies(make_reply(1, 4, title="Tax deadline", people=["Biscuit", "Napoleon"]))
    assert "1 call" in mem("segment", "-m", "scripted").out
    first, second = export_records(journal, "segment")
    assert list_segment_lengths(journal) == [3, 5]
    assert second["title"] == "Tax deadline" and first["title"] != "Tax deadline"
    assert first["people"] == ["Biscuit"] and "Napoleon" not in second["people"]
    mem("segment", "-m", "scripted")
    assert len(scripted.sent) == 1


@pytest.mark.parametrize(
    "invalid_reply",
    ["No idea.", make_reply(), make_reply(2, 5), make_reply(1, 9), make_reply(1, 5, 3), make_reply(1, 2, 3, 4)],
)
def test_invalid_reply_falls_back_to_local_segments(journal, mem, scripted, invalid_reply):
    journal.add(make_chat_records(DOG + TAX))
    scripted.queue_replies(invalid_reply)
    assert "local method" in mem("segment", "-m", "scripted").err
    assert list_segment_lengths(journal) == [4, 4]


def test_model_cannot_remove_confident_boundary_or_split_reply_from_request(journal, scripted):
    journal.add(make_chat_records(DOG + TAX, speakers=("user", "assistant")))
    scripted.queue_replies(make_reply(1, 8))
    assert journal.segment(model="scripted").usage.junk == 0
    assert list_segment_lengths(journal) == [4, 4]


@pytest.mark.parametrize("title", ["Good to see you", "Ben", "Have you seen my dog?"])
def test_model_title_and_entities_exclude_greetings_and_speakers(journal, scripted, title):
    journal.add(make_chat_records(["Good to see you, Ben! Have you seen my dog? I lost him in Ghent.", "No, sorry."]))
    original_segments = export_records(journal, "segment")
    scripted.queue_replies(make_reply(1, title=title, people=["Ben"]))
    assert journal.segment(model="scripted").usage.junk == 0
    assert export_records(journal, "segment") == original_segments


def test_long_session_is_sent_in_bounded_windows_without_private_turns(journal, scripted):
    journal.add(make_chat_records([f"Entry {index}: " + "wool " * 60 for index in range(70)]), defer=True)
    journal.edit("t70", private=True)
    scripted.default = lambda request: make_reply(1, 11)
    journal.segment(model="scripted")
    assert len(scripted.sent) > 1 and all(len(request.prompt) < 12_100 for request in scripted.sent)
    assert set(re.findall(r"Entry (\d+)", scripted.all_sent_text)) == set(map(str, range(69)))
    assert sum(list_segment_lengths(journal)) == 70 and list_segment_lengths(journal)[0] == 10


def test_dry_run_counts_calls_without_sending_requests(journal, mem, scripted):
    journal.add(make_chat_records(DOG + TAX))
    assert mem("segment", "-m", "scripted", "--dry-run", "--json").json["usage"]["calls"] == 1
    assert not scripted.sent


@pytest.fixture
def examples_path(tmp_path):
    row = {"turns": [{"speaker": "", "text": text} for text in DOG + TAX], "segments": [4, 4]}
    (tmp_path / "labelled.jsonl").write_text((json.dumps(row) + "\n") * 4)
    return tmp_path / "labelled.jsonl"


def make_learning_responder(initial_starts, revised_starts):
    def generate_reply(request):
        if "truly start" in request.prompt:
            return {"guidelines": ["A digression opens a segment."]}
        return make_reply(*(revised_starts if "digression" in request.system else initial_starts))

    return generate_reply


def test_learn_saves_guidelines_that_improve_the_score(journal, mem, scripted, examples_path):
    scripted.default = make_learning_responder(initial_starts=[1, 3], revised_starts=[1, 5])
    assert "to 1.000" in mem("segment", "-m", "scripted", "--learn", examples_path).out
    assert "Topics truly start at [1, 5]. The segmenter chose [1, 3]." in scripted.all_sent_text
    journal.add(make_chat_records(DOG + TAX))
    journal.segment(model="scripted")
    assert "digression" in scripted.sent[-1].system


def test_learn_discards_guidelines_that_lower_the_score(journal, mem, scripted, examples_path):
    scripted.default = make_learning_responder(initial_starts=[1, 5, 7], revised_starts=[1])
    lesson = mem("segment", "-m", "scripted", "--learn", examples_path, "--max-calls", 4, "--json").json
    assert lesson["after"] < lesson["before"] and not lesson["kept"] and len(scripted.sent) == 3
    journal.add(make_chat_records(DOG + TAX))
    journal.segment(model="scripted")
    assert "digression" not in scripted.sent[-1].system


def test_learn_reports_invalid_arguments_and_input(mem, scripted, examples_path):
    assert "-m" in mem("segment", "--learn", examples_path, status=2).err
    assert "--max-calls" in mem("segment", "-m", "scripted", "--learn", examples_path, "--max-calls", 3, status=2).err
    assert "7 calls" in mem("segment", "-m", "scripted", "--learn", examples_path, "--dry-run").out
    examples_path.write_text('{"turns": [{"text": "Hi"}], "segments": [2]}')
    assert "Line 1" in mem("segment", "-m", "scripted", "--learn", examples_path, status=1).err
    assert "Cannot read" in mem("segment", "-m", "scripted", "--learn", "missing.jsonl", status=1).err
    assert not scripted.sent
