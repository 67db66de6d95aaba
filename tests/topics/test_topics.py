import json

from memcli.topics import clustering
from tests.conversations import DOG, DOG_AGAIN, TAX, TAX_AGAIN, export_records, make_chat_records

KNEE_NOTES = [
    ("2025-01-10", "My left knee hurt again after the long run."),
    ("2025-03-06", "The physio says the knee has tendinitis, so no running for two weeks."),
    ("2025-05-21", "First run since the injury, and the knee felt fine."),
]


def format_turn_ids(*row_ids):
    return tuple(f"t{row_id}" for row_id in row_ids)


def add_knee_notes(journal):
    for day, text in KNEE_NOTES:
        journal.note(text, at=day)


def test_recurring_subject_is_clustered_into_one_topic(journal):
    journal.add(make_chat_records(DOG + TAX + DOG_AGAIN + TAX_AGAIN))
    dog_topic, tax_topic = sorted(journal.topics(), key=lambda topic: topic.sources[0])
    assert dog_topic.sources == format_turn_ids(1, 2, 3, 4, 9, 10, 11, 12) and "dog" in dog_topic.title.lower()
    assert tax_topic.sources == format_turn_ids(5, 6, 7, 8, 13, 14, 15, 16) and "tax" in tax_topic.title.lower()


def test_topic_spans_months_with_a_stable_id(journal, mem):
    journal.note(KNEE_NOTES[1][1], at=KNEE_NOTES[1][0])
    journal.note("The plumber replaced the boiler valve.", at="2025-03-07")
    assert journal.topics() == []
    journal.note(KNEE_NOTES[2][1], at=KNEE_NOTES[2][0])
    [original_topic] = journal.topics()
    journal.note(KNEE_NOTES[0][1], at=KNEE_NOTES[0][0])
    [topic] = journal.topics()
    assert (topic.id, topic.sources) == (original_topic.id, format_turn_ids(4, 1, 3)) and "knee" in topic.title.lower()
    assert topic.text.split("\n")[-1] == f"2025-05-21 · {KNEE_NOTES[2][1]} [t3]"
    timeline = mem("show", topic.id).out.split("Timeline")[1]
    assert [line.split()[0] for line in timeline.strip().split("\n")][:3] == [day for day, _ in KNEE_NOTES]


def test_chinese_notes_are_clustered_by_keywords(journal):
    for text in [
        "今天去上钢琴课，老师教了新曲子。",
        "房东说下个月房租要涨。",
        "晚上练了两个小时钢琴，曲子还是不熟。",
        "房租涨了，和房东谈了很久。",
    ]:
        journal.note(text)
    assert format_turn_ids(2, 4) in [topic.sources for topic in journal.topics()]
    assert all(
        set(topic.sources) <= {"t1", "t3"} or topic.sources == format_turn_ids(2, 4) for topic in journal.topics()
    )


def test_a_private_note_does_not_make_its_topic_private(journal):
    add_knee_notes(journal)
    journal.note("The knee scan found a plumwhistle, and running hurts.", private=True)
    [topic] = journal.topics()
    assert not topic.private and topic.sources == format_turn_ids(1, 2, 3)
    journal.edit("t1", private=True)
    [topic] = [topic for topic in journal.topics() if not topic.private]
    assert topic.sources == format_turn_ids(2, 3) and "long run" not in topic.text


def test_topic_persists_after_its_turns_are_forgotten_or_erased(journal):
    add_knee_notes(journal)
    journal.forget("t2")
    assert journal.topics()[0].sources == format_turn_ids(1, 3) and "physio" not in json.dumps(
        export_records(journal, "topic")
    )
    journal.restore("t2")
    journal.erase("t1")
    assert [topic.sources for topic in journal.topics()] == [format_turn_ids(2, 3)]


def test_topic_at_size_limit_overflows_into_a_new_topic(journal, monkeypatch):
    monkeypatch.setattr(clustering, "MAX_TOPIC_SEGMENTS", 3)
    for index in range(6):
        journal.note(f"Watered the tomato plants in the greenhouse, round {index}.")
    assert sorted(topic.sources for topic in journal.topics()) == [format_turn_ids(1, 2, 3), format_turn_ids(4, 5, 6)]


def test_topics_command_runs_pending_work_and_applies_filters(mem):
    assert "No subject" in mem("topics").err
    mem(
        "add",
        "--defer",
        stdin=make_chat_records(DOG + DOG_AGAIN)
        + make_chat_records(TAX + TAX_AGAIN, key="money", time="2025-05-01T09:00"),
    )
    assert "dry run" in mem("topics", "--dry-run").out
    latest_topic, earlier_topic = mem("topics", "--json").json
    assert "tax" in latest_topic["title"].lower() and earlier_topic["title"] in mem("topics").out
    assert mem("topics", "--on", "2025-04", "--json").json == [earlier_topic]
    assert len(mem("topics", "-n", 1, "--json").json) == 1
    mem("forget", latest_topic["id"])
    assert (len(mem("topics", "--json").json), len(mem("topics", "--all", "--json").json)) == (1, 2)


def make_topic_responder(choice):
    def generate_reply(request):
        if "New piece" in request.prompt:
            return {"topic": choice}
        line = {"text": "The knee hurt, and the physio says it is tendinitis.", "entries": [1, 2]}
        return {"title": "Knee tendinitis", "lines": [line]}

    return generate_reply


def test_a_model_writes_the_title_and_summary_without_private_turns(journal, scripted):
    add_knee_notes(journal)
    for _ in range(2):
        journal.note("The knee scan found a plumwhistle, and running hurts.", private=True)
    scripted.default = make_topic_responder(2)
    journal.join_topics(model="scripted")
    [topic] = [topic for topic in journal.topics() if not topic.private]
    assert topic.title == "Knee tendinitis"
    assert topic.text == "2025-01-10 · The knee hurt, and the physio says it is tendinitis. [t1, t2]"
    assert "plumwhistle" not in scripted.all_sent_text


def test_model_resolves_ambiguous_links_unless_its_reply_is_invalid(journal, scripted, monkeypatch):
    add_knee_notes(journal)
    monkeypatch.setattr(clustering, "ACCEPT_THRESHOLD", 2)
    for choice, expected_invalid_count in ((7, 2), (1, 2), (2, 0)):  # 7 is out of range, and 1 is the distractor.
        scripted.default = make_topic_responder(choice)
        assert journal.join_topics(model="scripted", rebuild=True).usage.junk == expected_invalid_count
        assert journal.topics()[0].sources == format_turn_ids(1, 2, 3)
    scripted.default = make_topic_responder(0)
    journal.join_topics(model="scripted", rebuild=True)
    assert journal.topics() == []
