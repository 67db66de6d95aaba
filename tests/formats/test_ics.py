import re

import pytest


@pytest.fixture(autouse=True)
def new_york(sandbox, set_clock, set_zone):
    set_zone("America/New_York")
    set_clock("2025-03-04T09:00")


def make_calendar(*events, timestamp="20250301T120000Z"):
    blocks = [
        f"BEGIN:{kind}\nUID:{index // 10}@example.org\nDTSTAMP:{timestamp}\n{lines}\nEND:{kind}\n"
        for index, lines in zip(range(0, 1000, 10), events, strict=False)
        for kind in ["VTODO" if "DUE" in lines else "VEVENT"]
    ]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//test//EN\n{''.join(blocks)}END:VCALENDAR\n"


def list_plans(mem, *flags, db=()):
    keys = ("text", "start", "end", "repeat", "status", "deadline", "vague", "importance", "private")
    return [{key: plan[key] for key in keys} for plan in mem(*db, "agenda", "--json", *flags).json]


@pytest.mark.parametrize(
    ("lines", "start", "end"),
    [
        ("DTSTART;VALUE=DATE:20250310\nDTEND;VALUE=DATE:20250311", "2025-03-10", None),
        ("DTSTART;VALUE=DATE:20250330\nDTEND;VALUE=DATE:20250403", "2025-03-30", "2025-04-02"),
        ("DTSTART:20250310T140000Z\nDURATION:PT30M", "2025-03-10T10:00:00-04:00", "2025-03-10T10:30:00-04:00"),
        ("DTSTART;TZID=Asia/Seoul:20250310T090000", "2025-03-10T09:00:00+09:00", None),
        ("DTSTART;TZID=W. Europe Standard Time:20250410T090000", "2025-04-10T09:00:00+02:00", None),
        ("DTSTART:20250310T090000  ", "2025-03-10T09:00:00-04:00", None),
        ("DTSTART;VALUE=DATE:19600229\nRRULE:FREQ=YEARLY", "2028-02-29", None),
        ("DUE;VALUE=DATE:20250310", "2025-03-10", None),
    ],
)
def test_each_event_type_is_imported_with_its_start_and_end(mem, lines, start, end):
    mem("add", stdin=make_calendar(f"SUMMARY:Review\\, part 2\n{lines}"))
    [plan] = list_plans(mem)
    assert (plan["text"], plan["start"], plan["end"], plan["deadline"]) == (
        "Review, part 2",
        start,
        end,
        "DUE" in lines,
    )


def test_recurrence_applies_until_exdate_and_moved_occurrence(mem):
    zone = "TZID=America/New_York"
    series = f"SUMMARY:Choir\nDTSTART;{zone}:20250306T210000\nRRULE:FREQ=WEEKLY;UNTIL=20250328T010000Z"
    series += f"\nEXDATE;{zone}:20250313T210000"
    moved_event = f"SUMMARY:Choir\nRECURRENCE-ID;{zone}:20250320T210000\nDTSTART;{zone}:20250321T180000"
    mem("add", stdin=make_calendar(series, moved_event).replace("UID:1@", "UID:0@"))
    actual_plans = [plan["start"][5:] for plan in list_plans(mem, "--until", "May")]
    assert actual_plans == ["03-06T21:00:00-05:00", "03-21T18:00:00-04:00", "03-27T21:00:00-04:00"]
    assert "UNTIL=20250328T010000Z" in mem("agenda", "--ics").out


def test_a_later_export_of_a_calendar_revises_its_events(mem):
    dentist, gym = "SUMMARY:Dentist\nDTSTART:20250310T090000", "SUMMARY:Gym\nDTSTART:20250311T090000"
    mem("add", stdin=make_calendar(dentist, gym))
    revised_calendar = make_calendar(
        dentist.replace("0310", "0317"), f"{gym}\nSTATUS:CANCELLED", timestamp="20250303T120000Z"
    )
    assert mem("add", "--json", stdin=revised_calendar).json["added"] == 0
    assert [(plan["id"], plan["start"][:10]) for plan in mem("agenda", "--json").json] == [("p1", "2025-03-17")]


def test_exported_calendar_imports_to_the_same_plans(mem, tmp_path):
    mem("note", "dentist on Monday at 3, and my thesis is due on 19 May")
    mem("note", "I'm planning a trip to Oslo next month", "--private")
    mem("agenda", "add", "합창; 合唱, choir every Thursday 7-8:30pm")
    mem("agenda", "cancel", "p4", "--on", "13 March")
    mem("agenda", "add", "Lisbon March 30 to April 2")
    exported_calendar, other_journal_options = mem("agenda", "--ics").out, ("--db", tmp_path / "other.db")
    assert "BEGIN:VTIMEZONE" in exported_calendar and exported_calendar.count("\n") == exported_calendar.count("\r\n")
    original_plans = list_plans(mem, "--until", "June")
    mem(*other_journal_options, "add", stdin=exported_calendar)
    assert list_plans(mem, "--until", "June", db=other_journal_options) == original_plans
    assert re.findall("UID:.*", mem(*other_journal_options, "agenda", "--ics").out) == re.findall(
        "UID:.*", exported_calendar
    )
    mem("add", stdin=exported_calendar)
    assert list_plans(mem, "--until", "June") == original_plans


def test_uid_is_stable_across_edits_and_rebuilds(mem):
    mem("note", "dentist on Monday at 3")
    [uid] = re.findall("UID:.*", mem("agenda", "--ics").out)
    mem("note", "moved the dentist to the 20th")
    mem("note", "cancelled the dentist")
    mem("consolidate", "--rebuild")
    exported_calendar = mem("agenda", "--ics").out
    assert uid in exported_calendar and "SEQUENCE:2" in exported_calendar and "STATUS:CANCELLED" in exported_calendar


def test_unparsable_events_are_reported(mem):
    result = mem("add", stdin=make_calendar("SUMMARY:Broken\nDTSTART:soon", "SUMMARY:Fine\nDTSTART:20250310T090000"))
    assert "Broken" in result.err and [plan["text"] for plan in list_plans(mem)] == ["Fine"]
    assert "Export" in mem("add", stdin=make_calendar("SUMMARY:Cut\nDTSTART:20250311T090000")[:-30], status=1).err


@pytest.mark.parametrize("day", ["00010102", "99991220"])
def test_event_at_the_date_range_limit_does_not_block_other_events(mem, day):
    mem("add", stdin=make_calendar(f"SUMMARY:Never\nDTSTART:{day}T090000Z", "SUMMARY:Fine\nDTSTART:20250310T090000"))
    assert [plan["text"] for plan in list_plans(mem, "--all")] == ["Fine"]
