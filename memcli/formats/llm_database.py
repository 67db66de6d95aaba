"""Parse `llm`'s `logs.db`. A database that predates the schema change has rows in both schemas.

The SQL here only queries that external file, never the journal.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from memcli.errors import FormatError
from memcli.formats.llm_logs import group_conversations
from memcli.formats.parsed import ParsedConversation
from memcli.formats.values import JsonObject
from memcli.paths import path_exists

# Each schema's tables, and a query that returns the columns of `llm logs --json`.
_SCHEMAS = (
    (
        {"responses", "conversations"},
        """select responses.id, prompt, response, conversation_id, conversations.name as conversation_name, datetime_utc
        from responses left join conversations on conversations.id = conversation_id order by responses.id""",
    ),
    (
        {"turns", "turn_search", "threads"},
        """select turns.id, prompt, response, thread_id as conversation_id, threads.name as conversation_name,
            turns.datetime_utc
        from turns join turn_search on turn_id = turns.id left join threads on threads.id = thread_id
        order by turns.id""",
    ),
)


def parse_database(stream: BinaryIO, name: str | None) -> Iterator[ParsedConversation]:
    """Yield the conversations in the database `stream`, without modifying the file `name`."""
    # The newest rows may still be in a write-ahead log beside the file, which the stream alone lacks.
    if name and path_exists(Path(f"{name}-wal")):
        yield from group_conversations(_fetch_rows(Path(name)))
        return
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "logs.db")
        stream.seek(0)
        with temporary_path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        rows = _fetch_rows(temporary_path)
    yield from group_conversations(rows)


def _fetch_rows(path: Path) -> list[JsonObject]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            tables = {row["name"] for row in connection.execute("select name from sqlite_master where type = 'table'")}
            queries = [query for required_tables, query in _SCHEMAS if required_tables <= tables]
            if not queries:
                raise FormatError(
                    "This database is not llm's logs.db. To merge another journal: mem --db OTHER export | mem add"
                )
            # A row that was written in both schemas has one id.
            return list({row["id"]: dict(row) for query in queries for row in connection.execute(query)}.values())
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise FormatError(
            f"Cannot open the input as llm's logs.db ({error}). Try: llm logs -n 0 --json | mem add"
        ) from None
