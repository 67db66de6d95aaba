import os
import subprocess
import sys

import pytest

from tests.recall.chats import SAMPLE_TURNS


@pytest.fixture
def sample_turns(mem):
    mem("add", stdin=SAMPLE_TURNS)


def test_hit_output_includes_id_date_speaker_and_question(mem, sample_turns):
    assert mem("recall", "What instrument does Tomas play?", "-n", 1, "--kind", "turn").out.splitlines() == [
        "t8  Tue 2025-02-11 10:01  Tomas",
        "  Mara asked: What instrument did you end up choosing?",
        "  The cello.",
    ]


def test_json_adds_score_and_outdated(mem, sample_turns):
    (hit,) = mem("recall", "boiler", "-n", 1, "--json").json
    assert (hit["kind"], hit["speaker"], hit["outdated"], hit["time"]) == (
        "turn",
        "Mara",
        False,
        "2025-06-10T10:01:00+00:00",
    )
    assert 0 < hit["score"] <= 1
    assert "explain" not in hit


def test_empty_result_prints_notice_to_stderr_and_exits_zero(mem):
    assert "journal is empty" in mem("recall", "key").err
    mem("note", "The spare key is under the blue pot")
    result = mem("recall", "photosynthesis")
    assert (result.out, result.err.startswith("Nothing matches")) == ("", True)
    assert "filters" in mem("recall", "key", "--until", "2020").err
    assert mem("recall", "photosynthesis", "--json").json == []


def test_batch_prints_one_output_line_per_input_line(mem, sample_turns):
    lines = mem("recall", "--batch", "-n", 2, stdin=b"boiler\r\n\nphotosynthesis\n\xff\ncello").lines
    assert [bool(line) for line in lines] == [True, False, False, False, True]
    assert lines[0] == mem("recall", "boiler", "-n", 2, "--json").json


def test_explain_lists_feature_contributions(mem, sample_turns):
    arguments = ("recall", "Where did Tomas go hiking in April?", "-n", 1, "--explain", "--kind", "turn")
    assert "in_period" in mem(*arguments).out
    assert mem(*arguments, "--json").json[0]["explain"]["in_period"] > 0


def test_filter_flags_restrict_hits(mem, sample_turns):
    hits = mem("recall", "hiking", "--since", "May", "--speaker", "tomas", "--json").json
    assert ["coast" in hit["text"] for hit in hits] == [True]


def test_long_turn_is_truncated_to_matching_excerpt_within_80_columns(mem):
    mem(
        "note", "Minutes were read and approved. " * 80 + "The quince ladder is in the shed. " + "Tea was served. " * 80
    )
    lines = mem("recall", "quince ladder").out.splitlines()
    assert "quince" in " ".join(lines)
    assert len(lines) <= 6
    assert max(map(len, lines)) <= 80


def test_terminal_output_highlights_matches_and_escapes_markup(mem, monkeypatch):
    mem("note", "[bold]Quinces[/etc] :smile: \x1b[2J ripen late")
    plain_output = mem("recall", "quince").out
    assert "[bold]Quinces[/etc] :smile:" in plain_output
    assert "\x1b" not in plain_output
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;32mQuinces\x1b[0m" in mem("recall", "quince").out


def test_summary_prints_matching_lines_or_all_lines_for_time_only_query(mem, sample_turns):
    mem("consolidate")
    full_output = mem("recall", "what happened in February?", "-n", 1).out
    assert "summary of 2025-02" in full_output
    assert "rye" in full_output
    hit_outputs = mem("recall", "hiking", "--kind", "summary").out.split("\n\n")
    assert all("hiking" in hit_output and "rye" not in hit_output for hit_output in hit_outputs[:2])


def test_an_outdated_turn_is_marked(mem):
    mem("note", "I live in Tartu.", "--at", "2025-01-10")
    mem("note", "I moved to Ghent.", "--at", "2025-06-01")
    assert mem("recall", "Tartu").out.splitlines()[0] == "t1  Fri 2025-01-10  note  outdated"


@pytest.mark.parametrize(
    "arguments", [(), ("  ",), ("key", "--batch"), ("key", "--kind", "poem"), ("key", "--wander", "--deep")]
)
def test_invalid_arguments_exit_with_usage_error(mem, arguments):
    assert mem("recall", *arguments, status=2).err.startswith("Error: ")


def test_recall_writes_utf8_to_a_pipe_and_skips_heavy_imports(mem):
    mem("note", "Zoë's 🌱 plan")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from memcli.cli.main import main; main()",
        "recall",
        "Zoë's plan",
    ]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "Zoë's 🌱 plan" in result.stdout.decode()
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "onnxruntime" in imported_modules
    assert not imported_modules & {"scipy", "sklearn", "llm", "httpx", "httpx2", "onnx", "mcp", "sqlite_utils"}


def test_current_fact_ranks_first_when_query_names_the_user(mem):
    mem("add", "--me", "Ann", "--at", "2025-01-05", stdin="Ann: I live in Ghent.\nBob: Nice town.\nAnn: It is.\n")
    mem("note", "We moved to Porto last week")
    assert mem("recall", "where does Ann live", "--json").json[0]["text"] == "Ann lives in Porto."
