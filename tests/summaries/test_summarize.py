import json
import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.segmentation.highlights import clean_sentence
from memcli.summaries.summarize_pass import MAX_LINES
from memcli.text import periods
from memcli.text.diary_lines import DiaryLine, format_diary_lines, parse_diary_lines
from tests.conversations import DOG, TAX, export_records, make_chat_records

CHAT_TEXTS = [
    "Hey Ben! Good to see you! How have you been?",
    "Hi Ana! Guess what, I signed the lease on a flat in Ghent yesterday and it was so exciting!",
    "Wow, that's amazing! Congratulations, I'm so happy for you!",
    "Thanks! Yes, I finally signed the lease on the Ghent flat yesterday.",
    "We decided to sell the car and buy a cargo bike.",
    "Sounds great. Talk to you soon!",
]


def list_line_texts(summaries):
    return [line.text for summary in summaries for line in parse_diary_lines(summary.text)]


@pytest.fixture
def populated_journal(journal):
    journal.add(make_chat_records(CHAT_TEXTS, time="2025-06-03T09:00") + make_chat_records(DOG + TAX, key="vet"))
    journal.note("Passed my driving test today.", at="2025-06-05T15:00", tags=["car"])
    return journal


def test_daily_summary_excludes_greetings_and_duplicates(populated_journal):
    [summary] = populated_journal.summaries("2025-06-03")
    lease_line, bike_line = parse_diary_lines(summary.text)
    assert lease_line.text.startswith("Ben: I ") and "lease" in lease_line.text and lease_line.turn_ids in [(2,), (4,)]
    assert bike_line == (None, f"Ana: {CHAT_TEXTS[4]}", (5,))
    assert summary.sources == (f"t{lease_line.turn_ids[0]}", "t5") and summary.period == "2025-06-03"


def test_each_summary_level_is_built_from_the_level_below(populated_journal):
    period_names = {summary["period"] for summary in export_records(populated_journal, "summary")}
    days = {"2025-04-02", "2025-06-03", "2025-06-05"}
    assert period_names == {*days, "2025-W14", "2025-W23", "2025-04", "2025-06", "all", "conversation"}
    assert (
        set(list_line_texts(populated_journal.summaries()))
        <= set(list_line_texts(populated_journal.summaries("months")))
        <= set(list_line_texts(populated_journal.summaries("days")))
    )
    assert "2025-06-05 · Passed my driving test today. [t15]" in populated_journal.summaries()[0].text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["all"]),
        (["last", "week"], ["2025-W23"]),
        (["2025-W23"], ["2025-W23"]),
        (["April"], ["2025-04"]),
        (["2025"], ["2025-04", "2025-06"]),
        (["--on", "June 5"], ["2025-06-05"]),
        (["--since", "2025-06-01"], ["2025-06-03", "2025-06-05"]),
        (["weeks", "--until", "2025-05-01"], ["2025-W14"]),
        (["vet"], ["conversation"]),
        (["--conversation", "chat"], ["conversation"]),
        (["--tag", "car"], ["2025-06-05"]),
        (["yesterday"], []),
    ],
)
def test_summarize_resolves_period_arguments(populated_journal, mem, arguments, expected):
    assert [summary["period"] for summary in mem("summarize", *arguments, "--json").json] == expected


def test_filters_exclude_non_matching_lines(populated_journal, mem):
    [summary] = mem("summarize", "2025-06-03", "--speaker", "Ana", "--json").json
    assert summary["sources"] == ["t5"] and "lease" not in summary["text"]
    assert "driving" not in mem("summarize", "June", "--not-tag", "car").out
    assert "driving test today. [t15]" in mem("summarize", "June").out


def test_invalid_period_is_rejected_before_any_model_call(populated_journal, mem, scripted):
    assert "Cannot read" in mem("summarize", "whenever", "-m", "scripted", status=2).err
    assert not scripted.sent


def test_backdated_note_updates_only_its_periods(populated_journal):
    original_summaries = {summary["id"]: summary for summary in export_records(populated_journal, "summary")}
    populated_journal.note("Booked the ferry to Harwich for my wedding.", at="2025-04-02T08:00", defer=True)
    [result] = [result for result in populated_journal.summarize().passes if result.name == "summarize"]
    updated_summaries = {summary["id"]: summary for summary in export_records(populated_journal, "summary")}
    assert result.units == 4 and updated_summaries.keys() == original_summaries.keys()
    assert {
        updated_summaries[id]["period"] for id in updated_summaries if updated_summaries[id] != original_summaries[id]
    } == {
        "2025-04-02",
        "2025-W14",
        "2025-04",
        "all",
    }


def test_turn_is_assigned_to_a_day_in_its_own_time_zone(journal):
    journal.add(
        make_chat_records(CHAT_TEXTS[1:2], time="2025-06-03T23:55-08:00")
        + make_chat_records(CHAT_TEXTS[4:5], time="2025-06-04T00:05-08:00")
    )
    assert [(day.period, day.sources) for day in journal.summaries("days")] == [
        ("2025-06-03", ("t1",)),
        ("2025-06-04", ("t2",)),
    ]


def test_summary_line_count_is_bounded(journal):
    nouns = "kayak violin kiln tent canary anvil loom telescope hammock beehive banjo sofa compass easel".split()  # noqa: SIM905
    for index, noun in enumerate(nouns):
        journal.note(f"Bought a {noun}.", at=f"2025-06-02T{index:02}:00", defer=True)
        journal.note(f"Sold my {noun}s, {index} of them.", at=f"2025-05-{index + 1:02}", defer=True)
    journal.summarize()
    assert len(list_line_texts(journal.summaries("2025-06-02"))) == MAX_LINES["day"]
    assert len(list_line_texts(journal.summaries("2025-05"))) == MAX_LINES["month"]
    assert len(list_line_texts(journal.summaries())) == MAX_LINES["all"]


def test_private_turns_have_a_separate_summary(populated_journal):
    populated_journal.note("Started therapy for my plumwhistle today.", at="2025-06-03T20:00", private=True)
    for period in ("2025-06-03", "2025-W23", "2025-06", "all"):
        text_by_privacy = {summary.private: summary.text for summary in populated_journal.summaries(period)}
        assert (
            "plumwhistle" in text_by_privacy[True]
            and "plumwhistle" not in text_by_privacy[False]
            and "lease" in text_by_privacy[False]
        )


@pytest.mark.parametrize("method_name", ["forget", "erase"])
def test_removed_turn_is_excluded_from_all_summary_levels(populated_journal, method_name):
    getattr(populated_journal, method_name)("t5")
    assert (
        "cargo" not in json.dumps(export_records(populated_journal, "summary"))
        and "lease" in populated_journal.summaries()[0].text
    )


def make_reply(*pairs):
    return {"lines": [{"text": text, "entries": entries} for text, entries in pairs]}


def test_a_model_writes_lines_that_cite_turns_at_every_level(journal, scripted):
    journal.add(make_chat_records(CHAT_TEXTS, time="2025-06-03T09:00"))
    journal.note("Passed my driving test today.", at="2025-06-05T15:00")
    journal.note("Started therapy for my plumwhistle.", at="2025-06-03T20:00", private=True)

    def generate_reply(request):
        lease_citations = [int(position) for position in re.findall(r"\[(\d+)\].*lease", request.prompt)]
        driving_citations = [int(position) for position in re.findall(r"\[(\d+)\].*driving", request.prompt)]
        reply_lines = [
            ("Ben signed the lease on a Ghent flat.", lease_citations),
            ("Passed the driving test.", driving_citations),
        ]
        return make_reply(*(line for line in reply_lines if line[1]))

    scripted.default = generate_reply
    journal.summarize(model="scripted")
    [overall_summary] = [summary for summary in journal.summaries() if not summary.private]
    assert overall_summary.text.splitlines() == [
        "2025-06-03 · Ben signed the lease on a Ghent flat. [t2, t4]",
        "2025-06-05 · Passed the driving test. [t7]",
    ]
    assert "plumwhistle" not in scripted.all_sent_text


@pytest.mark.parametrize(
    "invalid_reply",
    [
        make_reply(("Ben won the lottery and bought a yacht.", [2])),
        make_reply(("Ben signed the lease on a flat for 900.", [2])),
        make_reply(("Ben signed the lease.", [40])),
        make_reply(("Ben signed the lease.", [])),
        make_reply(("Ana signed the lease on a flat in Ghent.", [4])),
        make_reply(("I signed the lease on a flat in Ghent.", [2])),
        make_reply(("[2] Ben: I signed the lease on a flat in Ghent.", [2])),
        make_reply(("Ana: How have you been?", [1])),
        make_reply(("Ana said congratulations.", [3])),
        make_reply(),
    ],
)
def test_unsupported_reply_falls_back_to_local_summary(journal, scripted, invalid_reply):
    journal.add(make_chat_records(CHAT_TEXTS))
    original_summaries, scripted.default = export_records(journal, "summary"), invalid_reply
    assert journal.summarize(model="scripted").usage.junk == 2
    assert export_records(journal, "summary") == original_summaries


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Hey Ana, since we last spoke, I quit my job.", "I quit my job."),
        ("By the way, we saw the comet and it was so amazing!", "We saw the comet!"),
        ("So Ana, Ben and I went.", "So Ana, Ben and I went."),
        ("I had a baby since we last spoke, a girl.", "I had a baby since we last spoke, a girl."),
        ("No, I never signed it.", "No, I never signed it."),
        ("I saw the flat and it was damp.", "I saw the flat and it was damp."),
        ("iPhone repairs cost 90.", "iPhone repairs cost 90."),
        ("你好啊，今天我去了公园。", "今天我去了公园。"),
    ],
)
def test_clean_sentence_removes_only_filler(sentence, expected):
    assert clean_sentence(sentence) == expected


@given(st.dates(date(1, 1, 8), date(9999, 12, 1)))
def test_day_week_and_month_periods_contain_their_date(day):
    for period in (periods.get_day_period(day), periods.get_week_period(day), periods.get_month_period(day)):
        assert (
            period.start <= periods.to_wall_clock_seconds(day) < period.end
            and periods.parse_period_name(period.name) == period
        )


@given(
    st.none() | st.dates(),
    st.sampled_from(["plain", "see [t9]", "2025-13-45 · odd", "[x] *y*"]),
    st.lists(st.integers(1), min_size=1),
)
def test_line_serialization_round_trips_day_and_turn_ids(day, text, turns):
    [line] = parse_diary_lines(format_diary_lines([DiaryLine(day, text, tuple(turns))]))
    assert (line.day, line.turn_ids) == (day, tuple(turns))
