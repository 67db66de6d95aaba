import random
from datetime import datetime, timedelta

import pytest

from memcli import Journal
from memcli.agenda import agenda_pass as agenda_pass

TUESDAY = datetime.fromisoformat("2025-03-04T09:00:00+00:00")


@pytest.fixture(autouse=True)
def tuesday(sandbox, set_clock):
    set_clock(TUESDAY)


def said(text, day=0, minute=0, speaker="user", conversation=None):
    time = TUESDAY + timedelta(days=day, minutes=minute)
    return {"conversation": conversation or f"day {day}", "speaker": speaker, "text": text, "time": time}


def chat(*texts, speakers=("user", "assistant")):
    return [said(text, minute=number, speaker=speakers[number % 2]) for number, text in enumerate(texts)]


def listed(journal, **options):
    return [(plan.text, plan.start[5:16]) for plan in journal.agenda(**options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I've got the optician tomorrow at 3, wish me luck", [("Optician", "03-05T15:00")]),
        ("dinner with Ola on Friday at 8", [("Dinner with Ola", "03-07T20:00")]),
        ("On Friday I have a scan at 9 and choir at 6", [("Scan", "03-07T09:00"), ("Choir", "03-07T18:00")]),
        ("Can you help me prepare for my interview at Acme on the 12th?", [("Interview at Acme", "03-12")]),
        ("need to cancel the free trial before the 19th", [("Cancel the free trial", "03-19")]),
        ("下周三下午三点看牙医", [("看牙医", "03-12T15:00")]),
        ("금요일 저녁 7시에 회식 있어", [("회식", "03-07T19:00")]),
        ("haircut tomorrow at 3 ツ", [("Haircut", "03-05T15:00")]),
        ("I saw the optician on Friday", []),
        ("Maybe I'll go to Rome in May", []),
        ("Why does this fail?\n```\nbook('dentist', 'tomorrow at 3')\n```", []),
        ("2025-03-09 03:00:01 ERROR my meeting on 2025-03-12 failed to sync", []),
        ("Translate the following:\nI have an exam on Friday.", []),
        ("It's going to rain on Thursday", []),
    ],
)
def test_what_one_note_puts_on_the_agenda(journal, text, expected):
    journal.note(text)
    assert listed(journal) == expected


def test_a_plan_and_its_time_in_different_turns(journal):
    journal.add(chat("I've got a job interview coming up", "When is it?", "Thursday at 10"))
    [plan] = journal.agenda()
    assert (plan.text, plan.start, set(plan.sources)) == ("Job interview", "2025-03-06T10:00:00+00:00", {"t1", "t3"})


@pytest.mark.parametrize(("reply", "count"), [("yes, let's do that", 1), ("hmm, maybe", 0), ("what else?", 0)])
def test_a_suggestion_counts_once_it_is_accepted(journal, reply, count):
    journal.add(chat("I need to move more", "How about a swim on Saturday at 8am?", reply))
    assert len(journal.agenda()) == count


@pytest.mark.parametrize(("reply", "count"), [("sure", 1), ("not a chance", 0)])
def test_a_bare_question_is_only_a_proposal(journal, reply, count):
    journal.add(chat("bowling Friday at 7?", reply, speakers=("Ana", "Ben")))
    assert len(journal.agenda()) == count


def test_everyone_counts_until_the_user_is_known(journal):
    turns = chat("I have the dentist on Friday", "I'm flying to Oslo on Sunday", speakers=("Ana", "Ben"))
    journal.add(turns)
    assert [plan.speaker for plan in journal.agenda()] == ["Ana", "Ben"]
    journal.add(turns, me="Ben")
    assert listed(journal) == [("Flying to Oslo", "03-09")]


@pytest.mark.parametrize("speaker", ["assistant", "developer", "tool"])
def test_a_machine_has_no_plans(journal, speaker):
    journal.add([said("I have the dentist on Friday", speaker=speaker)])
    assert journal.agenda() == []


def test_someone_elses_text_holds_no_plans(journal):
    journal.add([said("I have the dentist on Friday")], reference=True)
    assert journal.agenda() == []


@pytest.mark.parametrize(
    ("change", "start", "status"),
    [
        ("they moved my tooth appointment to the 20th", "03-20T15:00", "planned"),
        ("the dentist got pushed back an hour", "03-07T16:00", "planned"),
        ("the dentist got pushed back half a month", "03-22T15:00", "planned"),
        ("the dentist got pushed back 999 decades", "03-07T15:00", "planned"),
        ("dentist is at 4 now", "03-07T16:00", "planned"),
        ("can't make Friday for the dentist, going Monday at 9 instead", "03-10T09:00", "planned"),
        ("not going to the dentist after all", "03-07T15:00", "cancelled"),
        ("I might have to cancel the dentist", "03-07T15:00", "planned"),
        ("I cancelled my newspaper subscription", "03-07T15:00", "planned"),
        ("cancelled the taxi for the dentist", "03-07T15:00", "planned"),
    ],
)
def test_a_later_turn_changes_only_its_plan(journal, change, start, status):
    journal.add([said("dentist on Friday at 3"), said("concert on Saturday", minute=1), said(change, day=1)])
    found = {plan.text: (plan.start[5:16], plan.status) for plan in journal.agenda(all=True)}
    assert found == {"Dentist": (start, status), "Concert": ("03-08", "planned")}


@pytest.mark.parametrize(
    ("change", "starts"),
    [
        ("the ski trip fell apart", []),
        ("twisted my knee, no ski trip for me", []),
        ("the lifts broke down so there's no skiing", []),
        ("canceld the ski trip", []),
        ("there's no snow", ["03-14"]),
        ("no pudding for me", ["03-14"]),
        ("my doctor says the ski trip is out of the question", []),
        ("they want us on the ski trip on the 21st now", ["03-21"]),
        ("ski trip's going to be on the 21st", ["03-21"]),
        ("the ski trip can slide to the 21st", ["03-21"]),
        ("another ski trip is on the 21st", ["03-14", "03-21"]),
        ("my ski trip jacket fell apart", ["03-14"]),
        ("I replied to Friday's email", ["03-14"]),
    ],
)
def test_grammar_tells_what_is_changed(journal, change, starts):
    journal.add([said("ski trip on March 14"), said(change, day=1)])
    assert [start for _, start in listed(journal)] == starts


@pytest.mark.parametrize(
    ("news", "starts"),
    [
        ("the recital has wandered over to the 21st", ["03-21"]),
        ("Ida asked if we could do the recital on the 21st, I said gladly", ["03-21"]),
        ("Ida asked if we could do the recital on the 21st, I said no", ["03-14"]),
        ("the recital might wander over to the 21st", ["03-14"]),
        ("the camping trip has wandered over to the 21st", ["03-14", "03-21"]),
        ("buying a shirt for the recital on Saturday", ["03-08", "03-14"]),
    ],
)
def test_meaning_tells_of_a_move_that_no_word_names(journal, news, starts):
    journal.add([said("my recital is on March 14"), said(news, day=1)])
    assert [start for _, start in listed(journal)] == starts


def test_a_plan_keeps_its_id_and_its_history(journal, mem):
    journal.add([said("my essay is due on Friday")])
    [before] = journal.agenda()
    journal.add([said("got an extension on the essay until the 14th", day=1), said("handed in the essay", day=2)])
    [after] = journal.agenda(all=True)
    assert (after.id, after.status, after.start, after.sources) == (before.id, "done", "2025-03-14", ("t1", "t2", "t3"))
    assert "2025-03-07" in mem("show", after.id).out


def test_a_repeat_can_skip_and_move_one_occurrence(journal):
    journal.add(
        [
            said("I have yoga every Thursday at 6pm"),
            said("no yoga this Thursday", day=1),
            said("next Thursday's yoga has moved to 14 March", day=1, minute=1),
        ]
    )
    assert [start for _, start in listed(journal)] == ["03-14T18:00", "03-20T18:00"]


def test_dates_count_from_when_and_where_they_were_said(journal, set_clock):
    set_clock("2024-02-28T00:00")
    journal.add([{"text": "flight tomorrow at 9am", "time": "2024-02-28T23:30:00-08:00"}])
    assert journal.agenda()[0].start == "2024-02-29T09:00:00-08:00"


def test_a_repeat_keeps_its_hour_across_daylight_saving(journal, set_zone, set_clock):
    set_zone("Europe/Berlin")
    set_clock("2025-03-25T09:00")
    journal.note("I have choir every Thursday at 7pm")
    assert journal.agenda()[0].start == "2025-03-27T19:00:00+01:00"
    set_clock("2025-03-28T09:00")
    assert journal.agenda()[0].start == "2025-04-03T19:00:00+02:00"


def test_a_deadline_outranks_drinks(journal):
    journal.note("drinks on Thursday, and my dissertation is due on Friday")
    drinks, dissertation = journal.agenda()
    assert dissertation.deadline and dissertation.importance > drinks.importance + 0.3


STORY = [
    said("dentist on the 10th at 3"),
    said("lunch with Ana on the 12th and lunch with Bo on the 13th", day=1),
    said("they moved the dentist to the 17th", day=2),
    said("cancelled lunch with Bo", day=3),
    said("dentist got pushed back a week", day=4),
    said("I have choir every Monday at 7pm", day=5),
    said("choir has moved to Tuesdays", day=380),
    said("I've quit choir", day=760),
    said("tax return due in two weeks", day=1400),
]


def everything(journal):
    return [(plan.text, plan.start, plan.status, len(plan.sources)) for plan in journal.agenda(all=True)]


@pytest.mark.parametrize("seed", range(4))
def test_import_order_cannot_matter(journal, tmp_path, seed):
    journal.add(STORY)
    assert ("Dentist", "2025-03-24T15:00:00+00:00", "planned", 3) in everything(journal)
    assert [entry[2:] for entry in everything(journal) if entry[0] == "Choir"] == [("cancelled", 3)]
    with Journal(tmp_path / "shuffled.db") as shuffled:
        for turn in random.Random(seed).sample(STORY, len(STORY)):
            shuffled.add([turn])
        assert everything(shuffled) == everything(journal)
        assert not any(done.has_changes for done in shuffled.consolidate(rebuild=True).passes if done.name == "agenda")


@pytest.mark.parametrize("day", [-2000, 2000])
def test_a_new_mention_is_played_without_those_of_other_years(journal, monkeypatch, day):
    journal.add(STORY)
    played, find = [], agenda_pass.thread_for
    monkeypatch.setattr(
        agenda_pass, "thread_for", lambda mention, *rest: played.append(mention.title) or find(mention, *rest)
    )
    journal.add([said("haircut tomorrow", day=day)])
    assert played == ["Haircut"]


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_change_goes_with_its_turn(journal, verb):
    journal.add([said("dentist on Friday at 3"), said("moved the dentist to the 20th", day=1)])
    getattr(journal, verb)("t2")
    assert listed(journal) == [("Dentist", "03-07T15:00")]


def test_the_latest_word_wins_whether_typed_or_said(journal, set_clock):
    journal.note("dentist tomorrow at 3")
    set_clock("2025-03-04T10:00")
    journal.move_plan("p1", "30 May")
    journal.edit("p1", importance=0.95)
    journal.consolidate(rebuild=True)
    assert listed(journal) == [("Dentist", "05-30T15:00")]
    set_clock("2025-05-20T10:00")
    journal.note("the dentist got pushed back an hour")
    assert listed(journal) == [("Dentist", "05-30T16:00")]
    assert journal.agenda()[0].importance == 0.95


def reply(**item):
    return {"plans": [{"action": "plan", "turns": [1], "title": "", "when": "", "was": "", "deadline": False} | item]}


def consolidate_with(journal, scripted, answer):
    scripted.default = lambda sent: answer if "own calendars" in sent.text else "junk"
    journal.consolidate(model="scripted")


def test_a_model_points_at_words_and_the_reader_dates_them(journal, scripted):
    journal.note("Friday at 4 it shall be, then, for ye olde tooth-drawing, perhaps")
    journal.note("my biopsy is on Monday", private=True)
    assert listed(journal) == [("Biopsy", "03-10")]
    consolidate_with(journal, scripted, reply(title="tooth-drawing", when="Friday at 4"))
    assert listed(journal) == [("Tooth-drawing", "03-07T16:00"), ("Biopsy", "03-10")]
    assert "biopsy" not in scripted.all_sent_text.lower()


@pytest.mark.parametrize(
    "answer",
    [
        "junk",
        {"plans": []},
        reply(title="dentist", action="cancel"),
        reply(title="dentist", action="done"),
        reply(title="wedding", when="Friday"),
        reply(title="dentist", when="Sunday"),
        reply(title="dentist", when="Friday", turns=[9]),
    ],
)
def test_what_a_model_makes_up_gives_way_to_the_local_method(journal, scripted, answer):
    journal.note("dentist on Friday")
    consolidate_with(journal, scripted, answer)
    assert any("own calendars" in sent.text for sent in scripted.sent)
    assert listed(journal) == [("Dentist", "03-07")]


@pytest.mark.parametrize(
    ("zone", "rule", "expected"),
    [
        ("Australia/Sydney", "", "Tue 2025-03-11 14:00-15:00: Budget call"),
        ("Australia/Sydney", "RRULE:FREQ=WEEKLY;BYDAY=WE\r\n", "14:00-15:00, every Wednesday in Australia/Sydney"),
        ("America/Los_Angeles", "", "Wed 2025-03-12 08:00-09:00: Budget call"),
    ],
)
def test_context_shows_a_plan_in_the_local_time_zone(mem, set_zone, set_clock, zone, rule, expected):
    # Daylight saving time starts in Los Angeles between now and the event.
    set_zone("America/Los_Angeles")
    set_clock("2025-03-04T09:00:00")
    times = f"DTSTART;TZID={zone}:20250312T080000\r\nDTEND;TZID={zone}:20250312T090000\r\n"
    event = f"BEGIN:VEVENT\r\nUID:call\r\n{times}{rule}SUMMARY:Budget call\r\nEND:VEVENT\r\n"
    mem("add", stdin=f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{event}END:VCALENDAR\r\n")
    assert expected in mem("context").out
