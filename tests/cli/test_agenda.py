import re

import pytest


@pytest.fixture(autouse=True)
def fixed_clock(sandbox, set_clock):
    set_clock("2025-03-04T09:00")


def list_start_times(mem, *flags):
    return [plan["start"][:16] for plan in mem("agenda", "--json", *flags).json]


def test_empty_agenda_prints_a_usage_hint(mem):
    result = mem("agenda")
    assert result.out == "" and "mem note" in result.err
    assert list_start_times(mem) == []


def test_agenda_groups_by_day_and_shows_overdue_deadlines_and_conflicts(mem, set_clock):
    assert "p1" in mem("note", "my tax return is due tomorrow").out
    mem("note", "job interview on Friday at 3pm")
    mem("note", "coffee with Lu on Friday at 3:30")
    set_clock("2025-03-06T09:00")
    text = " ".join(mem("agenda").out.split())
    assert text.startswith("Overdue p1") and "was due Wed 5 Mar" in text and "Tomorrow, Fri 7 Mar" in text
    assert "clashes with p3 Coffee with Lu, and matters more" in text
    assert "clashes with p2 Job interview, which matters more" in text
    mem("edit", "p3", "--importance", "1")
    assert "clashes with p2 Job interview, and matters more" in " ".join(mem("agenda").out.split())


def test_subcommands_update_a_plan_and_undo_reverts_them(mem):
    assert mem("agenda", "add", "Dentist", "tomorrow", "at", "3").out == "Added p1: Dentist, Wed 5 Mar 15:00.\n"
    for time_text, expected_start in [
        ("Friday", "03-07T15:00"),
        ("10am", "03-07T10:00"),
        ("a week later", "03-14T10:00"),
    ]:
        mem("agenda", "move", "p1", time_text)
        assert list_start_times(mem) == [f"2025-{expected_start}"]
    for subcommand, status in [("done", "done"), ("cancel", "cancelled")]:
        assert mem("agenda", subcommand, "p1", "--json").json["status"] == status
        assert list_start_times(mem) == [] and len(list_start_times(mem, "--all")) == 1
        mem("undo")
        assert list_start_times(mem) == ["2025-03-14T10:00"]


@pytest.mark.parametrize(
    ("arguments", "expected_summary"),
    [
        (["Call Ana at 8"], "Call Ana, Tue 4 Mar 20:00"),
        (["Call Ana at 11"], "Call Ana, Tue 4 Mar 11:00"),
        (["Breakfast at 8"], "Breakfast, Wed 5 Mar 08:00"),
        (["Run at 7am"], "Run, Wed 5 Mar 07:00"),
        (["Trip next month"], "Trip, some time from Tue 1 Apr to Wed 30 Apr"),
        (["Tax return due", "--at", "1 March 2025"], "Tax return, Sat 1 Mar, overdue"),
    ],
)
def test_add_prints_the_parsed_plan(mem, arguments, expected_summary):
    assert mem("agenda", "add", *arguments).out == f"Added p1: {expected_summary}.\n"


def test_edit_reschedules_a_plan(mem):
    mem("agenda", "add", "Dentist tomorrow at 3")
    mem("edit", "p1", "--at", "Friday")
    assert list_start_times(mem) == ["2025-03-07T15:00"]


def test_move_gives_a_vague_plan_an_exact_date(mem):
    mem("note", "I'm planning a trip to Oslo next month")
    assert "Some time from Tue 1 Apr to Wed 30 Apr" in mem("agenda").out
    plan = mem("agenda", "move", "p1", "12 April", "--json").json
    assert (plan["start"], plan["vague"], plan["end"]) == ("2025-04-12", False, None)


def test_recurring_plan_is_listed_once_or_per_occurrence_in_a_date_range(mem):
    mem("agenda", "add", "Choir every Thursday at 7pm")
    mem("agenda", "done", "p1")
    mem("agenda", "cancel", "p1", "--on", "20 March")
    assert list_start_times(mem) == ["2025-03-13T19:00"]
    assert list_start_times(mem, "--until", "March") == ["2025-03-13T19:00", "2025-03-27T19:00"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--on", "Friday"], ["2025-03-07"]),
        (["--on", "February"], ["2025-02-20"]),
        (["--since", "1 April"], ["2025-12-01"]),
        (["--since", "1 Feb", "--until", "28 Feb"], ["2025-02-20"]),
        (["--until", "31 December"], ["2025-03-07", "2025-12-01"]),
        (["--all"], ["2025-02-20", "2025-03-07", "2025-12-01"]),
    ],
)
def test_date_filters_match_the_scheduled_date(mem, flags, expected):
    for title, day in [("Skating", "2025-02-20"), ("Museum", "2025-03-07"), ("Concert", "2025-12-01")]:
        mem("agenda", "add", title, "--at", day)
    assert list_start_times(mem, *flags) == expected


def test_export_preserves_plans_and_edits(mem, tmp_path):
    mem("agenda", "add", "Dentist tomorrow at 3")
    mem("agenda", "move", "p1", "Friday")
    mem("--db", tmp_path / "other.db", "add", stdin=mem("export").out)
    assert mem("--db", tmp_path / "other.db", "agenda", "--json").json[0]["start"].startswith("2025-03-07T15:00")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["add", "Dentist"], 2, "contains no date"),
        (["add", "tomorrow"], 2, "contains no title"),
        (["add", "Gym tomorrow", "--importance", "7"], 2, "--importance"),
        (["move", "p1", "whenever"], 2, "Cannot read"),
        (["move", "p1", "an hour later"], 2, "cannot be moved"),
        (["move", "p1", "999 decades later"], 2, "cannot be moved"),
        (["--json", "done", "p1"], 2, "go after"),
        (["move", "t1", "Friday"], 2, "not a plan"),
        (["cancel", "p1", "--on", "Friday"], 2, "does not repeat"),
        (["done", "p9"], 1, "no memory p9"),
        (["--ics", "--json"], 2, "either"),
    ],
)
def test_invalid_arguments_change_no_plan(mem, arguments, status, message):
    mem("agenda", "add", "Dentist tomorrow")
    assert message in mem("agenda", *arguments, status=status).err
    assert list_start_times(mem, "--all") == ["2025-03-05"]


def test_title_is_not_interpreted_as_markup_or_control_codes(mem):
    mem("agenda", "add", "[/bold] :smile: \x1b[31mred", "--at", "tomorrow")
    assert "[/bold] :smile: red" in mem("agenda").out
    assert "\x1b" not in mem("agenda", "--ics").out


def test_agenda_context_lists_only_relevant_public_plans(journal):
    journal.add_plan("Dentist on Friday at 3")
    journal.add_plan("Biopsy on Friday at 3", private=True)
    journal.add_plan("Thesis due 1 September")
    journal.add_plan("Picnic on 2 September")

    def list_plan_ids(query):
        return re.findall(r"\[(p\d+)\]", journal.context(query).text)

    assert list_plan_ids("am I free on Friday?") == ["p1"]
    assert "Biopsy" not in journal.context("am I free on Friday?").text
    assert list_plan_ids("am I free on Sunday?") == []
    assert "Nothing is on the agenda for Sun 2025-03-09." in journal.context("am I free on Sunday?").text
    assert list_plan_ids("when is the picnic?") == ["p4"]
    assert list_plan_ids(None) == ["p1", "p3"]
    assert list_plan_ids("what did I eat on Friday?") == list_plan_ids("how do I boil rice?") == []
