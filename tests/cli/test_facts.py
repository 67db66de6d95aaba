import pytest


@pytest.fixture(autouse=True)
def imported_turns(mem):
    rows = [
        ("Ana", "01-10", "I live in Tartu and I have asthma"),
        ("Ben", "01-10", "I'm a pilot. My sister lives in Lyon."),
        ("Ana", "06-01", "I moved to Ghent"),
    ]
    turns = [
        {"conversation": "c", "speaker": speaker, "time": f"2025-{day}T09:00", "text": text}
        for speaker, day, text in rows
    ]
    mem("add", "--me", "Ana", stdin=turns)


def get_fact_objects(result):
    return {fact["object"] for fact in result.json}


def test_facts_are_listed_by_person_with_dates_and_sources(mem):
    stdout = mem("facts", "--all").out
    assert stdout.startswith("You\n") and "\nBen\n" in stdout
    assert "Ana lives in Tartu.  superseded  (2025-01-10 to 2025-06-01; t1)" in stdout
    assert "Tartu" not in mem("facts").out


@pytest.mark.parametrize("columns", [24, 44])
def test_narrow_terminal_wraps_without_truncation(mem, monkeypatch, columns):
    wide_output = mem("facts", "--all").out
    monkeypatch.setenv("COLUMNS", str(columns))
    narrow_output = mem("facts", "--all").out
    assert narrow_output.split() == wide_output.split() and max(map(len, narrow_output.splitlines())) <= columns


@pytest.mark.parametrize("name", ["me", "user", "ana"])
def test_about_accepts_every_alias_of_the_user(mem, name):
    assert get_fact_objects(mem("facts", "--about", name, "--json")) == {"Ghent", "asthma"}


def test_about_includes_relatives_and_as_of_selects_past_facts(mem):
    assert get_fact_objects(mem("facts", "--about", "Ben", "--json")) == {"pilot", "sister", "Lyon"}
    assert get_fact_objects(mem("facts", "--about", "me", "--as-of", "March", "--json")) == {"Tartu", "asthma"}
    assert get_fact_objects(mem("facts", "--since", "2025-05-01", "--json")) == {"Ghent"}


def test_empty_result_succeeds_and_invalid_arguments_fail(mem):
    assert mem("facts", "--about", "(", "--json").json == []
    assert "No facts about Zed" in mem("profile", "Zed").err
    assert "--as-of" in mem("facts", "--all", "--as-of", "March", status=2).err
    mem("facts", "--as-of", "blue", status=2)


def test_profile_groups_facts_by_section_or_day(mem):
    profile = mem("profile", "--json").json
    assert {title: [fact["object"] for fact in facts] for title, facts in profile["sections"].items()} == {
        "Situation": ["Ghent"],
        "Health": ["asthma"],
    }
    assert "Ben's sister lives in Lyon." in mem("profile", "Ben").out.partition("People")[2]
    assert "Tartu" in mem("profile", "--by-day").out.partition("Sun 2025-06-01")[0]


def test_merge_reports_its_changes(mem):
    mem("note", "I speak Welsh", "--defer")
    assert "1 fact added" in mem("merge", "--dry-run").out
    assert "Welsh" not in mem("facts").out
    assert "1 fact added" in mem("merge").out
    assert mem("merge").out == "Nothing is due.\n"
