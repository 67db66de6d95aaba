import random
import re

import pytest

from memcli import Journal


def make_daily_records(texts, month=3):
    return [
        {"text": text, "time": f"2025-{month:02}-{day:02}T08:00", "conversation": f"{month}-{day}"}
        for day, text in enumerate(texts, 1)
    ]


def list_insight_texts(journal):
    return sorted(insight.text for insight in journal.insights())


POOR_SLEEP_TEXT = "Slept badly."
NEUTRAL_TEXT = "An ordinary day."
TWO_WEEK_TEXTS = [NEUTRAL_TEXT if day % 3 == 1 else POOR_SLEEP_TEXT for day in range(14)]
WORK_TEXTS = [
    "Skipped lunch to finish the quarterly report.",
    "Cancelled tennis because the report ran late.",
    "Mara called about the wedding.",
    "The plumwhistle arrived by post.",
    *[f"Worried about the mortgage deadline, part {number}." for number in range(5)],
]
VALID_INSIGHT = "Work on the report crowds out lunch and tennis."


def make_insight_responder(*insights):
    """Return a responder that asks one question and, for each (text, words) pair, cites the lines containing a word."""

    def generate_reply(request):
        if "questions" in request.schema["properties"]:
            return {"questions": ["What does the report cost?"]}
        lines = re.findall(r"(?m)^\[(\d+)\] (.*)", request.prompt)

        def find_citations(words):
            return [int(position) for position, line in lines if any(word in line for word in words)]

        return {"insights": [{"text": text, "memories": find_citations(words) or [99]} for text, words in insights]}

    return generate_reply


def test_trend_counts_days_and_cites_their_turns(mem, journal):
    mem("add", stdin=make_daily_records(TWO_WEEK_TEXTS))
    [trend] = [record for record in mem("reflect", "--json").json if "sleep" in record["text"]]
    assert trend["text"] == "Poor sleep on 9 of the 14 days to 14 March 2025."
    assert [journal.get(id).text for id in trend["sources"]] == [POOR_SLEEP_TEXT] * 9
    mem("forget", trend["sources"][0])
    assert journal.get(trend["id"]).text.startswith("Poor sleep on 8 of")


def test_trend_matches_user_name_case_insensitively(mem, journal):
    mem("add", "--me", "ana", stdin=[turn | {"speaker": "Ana"} for turn in make_daily_records(TWO_WEEK_TEXTS)])
    assert "Poor sleep on 9 of the 14 days to 14 March 2025." in list_insight_texts(journal)


def test_trend_reports_increase_and_decline(journal):
    journal.add(
        make_daily_records([NEUTRAL_TEXT] * 14 + [POOR_SLEEP_TEXT] * 14, month=2)
        + make_daily_records([NEUTRAL_TEXT] * 14)
    )
    assert list_insight_texts(journal) == [
        "Poor sleep on 14 of the 14 days to 28 February 2025, up from none in the 14 before.",
        "Poor sleep on none of the 14 days to 14 March 2025, down from 14 in the 14 before.",
    ]


def test_insights_are_independent_of_import_order_and_rebuild(journal, tmp_path):
    rng = random.Random(3)
    records = make_daily_records(
        rng.choices([POOR_SLEEP_TEXT, "Weeded the allotment.", "Migraine again."], k=20), 2
    ) + make_daily_records(TWO_WEEK_TEXTS)
    journal.add(records)
    original_insights = journal.insights()
    assert journal.reflect(rebuild=True).operation is None
    assert journal.insights() == original_insights
    with Journal(tmp_path / "other.db") as other_journal:
        rng.shuffle(records)
        for start in range(0, len(records), 9):
            other_journal.add(records[start : start + 9])
        assert list_insight_texts(other_journal) == list_insight_texts(journal) != []


def test_reflect_reports_recurring_themes_and_fact_changes(journal):
    journal.add(
        make_daily_records(
            ["I live in Tartu.", "Pottery class was fun.", "Glazed a bowl at pottery class.", NEUTRAL_TEXT]
        )
    )
    assert list_insight_texts(journal) == []
    journal.add(make_daily_records(["Late for pottery class.", "I moved to Ghent."], month=3)[:1], conversation="late")
    journal.note("I moved to Ghent.", at="2025-05-02")
    change, theme = list_insight_texts(journal)
    assert re.fullmatch(r"A change in May 2025: .*Ghent \(before: .*Tartu\)\.", change)
    assert theme == "“pottery class” keeps coming up: on 3 days from 1 March 2025 to 3 March 2025."


def test_transient_mood_is_not_reported_as_a_change(journal, scripted):
    journal.add(make_daily_records(["The concert was wonderful, so glad.", "Our old cat ran away, so sad."]))
    scripted.default = lambda request: {
        "facts": [],
        "impressions": [{"turn": 1, "shows": "happy" if "concert" in request.prompt else "sad"}],
    }
    journal.merge(model="scripted")
    journal.reflect()
    assert "superseded" in [fact["status"] for fact in journal.export(kind="fact")]
    assert list_insight_texts(journal) == []


def test_corrections_of_an_assistant_become_lessons(mem, scripted, journal):
    chat_texts = [
        "Plan a dinner",
        "Try steak.",
        "Never suggest meat.",
        "Try soup.",
        "That's wrong, soup needs salt always.",
    ]
    mem(
        "add",
        stdin=[{"text": text, "speaker": ("user", "assistant")[index % 2]} for index, text in enumerate(chat_texts)],
    )
    mem("note", "Never use the cheap glue.")
    assert list_insight_texts(journal) == ["Lesson: Never suggest meat."]
    scripted.default = {"lesson": "Soup always needs salt."}
    mem("reflect", "-m", "scripted")
    assert list_insight_texts(journal) == ["Lesson: Never suggest meat.", "Lesson: Soup always needs salt."]


def test_model_reflection_requires_minimum_total_importance(mem, scripted, journal):
    scripted.default = make_insight_responder((VALID_INSIGHT, ["report"]))
    mem("add", stdin=make_daily_records(WORK_TEXTS[:2]))
    assert "Too little" in mem("reflect", "-m", "scripted").err
    mem("add", stdin=make_daily_records(WORK_TEXTS))
    assert "2 calls" in mem("reflect", "-m", "scripted", "--dry-run").out
    assert scripted.sent == []
    assert VALID_INSIGHT in mem("reflect", "-m", "scripted").out
    mem("note", "One more thing.")
    mem("reflect", "--rebuild")
    assert [record.sources for record in journal.insights() if record.text == VALID_INSIGHT] == [("t1", "t2")]


def test_new_insight_links_to_the_earlier_insight_that_it_cites(mem, scripted, journal):
    scripted.default = make_insight_responder((VALID_INSIGHT, ["report"]))
    mem("add", stdin=make_daily_records(WORK_TEXTS))
    mem("reflect", "-m", "scripted")
    mem("reflect", "-m", "scripted")
    assert len(scripted.sent) == 2
    mem("add", stdin=make_daily_records(["Missed the choir for an audit.", *WORK_TEXTS[2:]], month=4))
    scripted.default = make_insight_responder(
        ("Work wins over choir and tennis, audit or report.", ["crowds out", "choir"])
    )
    mem("reflect", "-m", "scripted")
    [new_insight] = [record for record in journal.insights() if "choir" in record.text]
    assert set(new_insight.sources) == {"t1", "t2", "t10"}
    assert [link.memory.text for link in journal.show(new_insight.id).links] == [VALID_INSIGHT]


@pytest.mark.parametrize(
    "insight",
    [
        ("The user is a keen astronaut with a report.", ["report"]),
        ("The report keeps Oswald from lunch and tennis.", ["report"]),
        ("Skipped lunch to finish the quarterly report.", ["report"]),
        (VALID_INSIGHT, ["lunch"]),
        (VALID_INSIGHT, ["nothing shown"]),
    ],
)
def test_unsupported_insight_is_rejected(mem, scripted, journal, insight):
    mem("add", stdin=make_daily_records(WORK_TEXTS))
    original_insights, scripted.default = list_insight_texts(journal), make_insight_responder(insight)
    assert "unusable" in mem("reflect", "-m", "scripted").err
    assert list_insight_texts(journal) == original_insights


def test_erase_removes_insight_containing_a_word_from_an_uncited_turn(mem, scripted):
    scripted.default = make_insight_responder(("The report crowds out lunch, tennis and the plumwhistle.", ["report"]))
    mem("add", stdin=make_daily_records(WORK_TEXTS))
    assert "plumwhistle" in mem("reflect", "-m", "scripted").out
    mem("erase", "t4", "--yes")
    assert "plumwhistle" not in mem("export", "--kind", "insight").out


def test_filtered_reflection_uses_only_matching_public_turns(mem, scripted):
    papers = ["Sparse attention cuts memory use.", "Sparse attention hurts recall of rare names."]
    for index, text in enumerate(papers):
        mem("add", "--reference", "--tag", "paper", "--conversation", index, stdin=[{"text": text}])
    mem("note", "--private", "--tag", "paper", "Plumwhistle")
    mem("note", "Unrelated shopping list")
    insight = "Sparse attention trades recall for memory."
    scripted.default = make_insight_responder((insight, ["Sparse"]))
    for _ in range(2):
        insight_texts = [record["text"] for record in mem("reflect", "--tag", "paper", "-m", "scripted", "--json").json]
    assert sorted(insight_texts) == [insight, "“sparse attention” keeps coming up: in 2 places."]
    assert len(scripted.sent) == 2
    assert not re.search("Plumwhistle|shopping", scripted.all_sent_text)
