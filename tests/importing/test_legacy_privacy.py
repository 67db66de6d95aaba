"""An upgrade and a merge withhold the same text that release 0.1.0 stored as public."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memcli import Journal
from memcli.text.legacy_privacy import find_private_scope

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = [
    ("the router password is tulip-8841", True),
    ("DB_PASSWORD=k3Jx9qLm2v", True),
    ("Lunch with Ines %% she is resigning %%", True),
    ("+++\nprivate = true\n+++\nBiopsy on Monday", True),
    ("---\nvisibility: private\n---\nBiopsy on Monday", True),
    ("---\nprivate: false\n---\nLunch on Monday", False),
    ("100%% sure of a 20%% discount", False),
]


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_upgrade_labels_exposed_turn(tmp_path, text, expected):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress((FIXTURES / "format-1.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as connection, connection:
        sql = """select turns.id from turns join inputs on inputs.id = input_id
            where source = 'note' and not private and uid not in (select target from edits)"""
        (turn_id,) = connection.execute(sql).fetchone()
        connection.execute("update turns set text = ? where id = ?", (text, turn_id))
    with Journal(path) as journal:
        assert journal.get(f"t{turn_id}").private is expected


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_merge_labels_exposed_turn_and_retains_a_later_public_edit(mem, journal, text, expected):
    header, *records = map(json.loads, (FIXTURES / "format-1.jsonl").read_text(encoding="utf-8").splitlines())
    turn = next(record for record in records if record["kind"] == "turn" and record["source"] == "note")
    export = [header, turn | {"text": text, "private": False, "forgotten": False}]
    assert ("--public" in mem("add", "--defer", stdin=export).err) is expected
    assert journal.get("t1").private is expected
    mem("edit", "t1", "--public")
    mem("add", "--defer", stdin=export)
    assert not journal.get("t1").private


def test_front_matter_applies_to_the_conversation_of_a_document_only():
    text = "+++\nprivate = true\n+++"
    assert find_private_scope(text, "diary.md", "notes") == "conversation"
    assert find_private_scope(text, "note", "note") == "turn"


def test_property_applies_to_the_conversation_only_if_its_turn_has_no_body_text():
    assert find_private_scope("# Diary\n\nprivate:: true", "diary.md", "notes") == "conversation"
    assert find_private_scope("private:: true\nBiopsy on Monday", "diary.md", "notes") == "turn"
