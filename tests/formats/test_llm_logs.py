"""Test the parsers of `llm`'s logs on the output of the installed `llm` command with a scripted model."""

import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from memcli.errors import FormatError
from tests.formats.samples import parse_data, parse_messages

EXPECTED = [
    ("user", "Name a dye"),
    ("assistant", "Woad"),
    ("user", "Another 🐑"),
    ("assistant", "Madder"),
    ("user", "Sum this up"),
    ("assistant", "Wool"),
]


def run_llm(*arguments):
    from llm.cli import cli

    result = CliRunner().invoke(cli, list(arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def database(scripted, tmp_path):
    path, fragment = tmp_path / "logs.db", tmp_path / "fragment.txt"
    fragment.write_text("An attached\narticle\n")
    scripted.queue_replies("Woad", "Madder", "Wool")
    for arguments in (["Name a dye", "-s", "Be brief"], ["Another 🐑", "-c"], ["Sum this up", "-f", str(fragment)]):
        run_llm("prompt", "-m", "scripted", "-d", str(path), *arguments)
    return path


def test_the_database_and_its_json_give_the_same_conversations(database):
    assert parse_messages(database.read_bytes()) == EXPECTED
    conversations = parse_data(database.read_bytes(), str(database))[1]
    assert [len(conversation.turns) for conversation in conversations] == [4, 2]
    assert parse_data(run_llm("logs", "-n", "0", "--json", "-d", str(database)))[1] == conversations


def test_old_schema_rows_are_parsed_including_the_write_ahead_log(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("pragma journal_mode = wal")
        connection.execute("insert into conversations (id, name) values ('00old', 'Early')")
        connection.execute(
            "insert into responses (id, prompt, response, conversation_id, datetime_utc)"
            " values ('00row', 'Hello', 'Hi', '00old', '2023-07-01T10:00:00.5')"
        )
        old_schema_conversation, *new_schema_conversations = parse_data(database.read_bytes(), str(database))[1]
    assert (
        old_schema_conversation.key,
        old_schema_conversation.title,
        old_schema_conversation.turns[0].time.isoformat(),
    ) == ("llm:00old", "Early", "2023-07-01T10:00:00+00:00")
    assert len(new_schema_conversations) == 2


def test_another_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("create table turns (id)")
    with pytest.raises(FormatError, match="not llm's"):
        parse_data((tmp_path / "other.db").read_bytes())
