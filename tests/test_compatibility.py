"""What was released keeps working: its names, its journals and its exports."""

import gzip
import inspect
import json
from annotationlib import Format
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
import typer

import memcli
from memcli import tools
from memcli.cli.app import COMMANDS, create_app
from memcli.records import KINDS, Change, Link, PassResult, Usage
from memcli.settings import SETTINGS
from memcli.store.schema import FORMAT_VERSION
from tests.fixtures.make_journal import CHAT

FIXTURES = Path(__file__).parent / "fixtures"
FIXTURE_NAMES = [*(f"format-{version}" for version in range(1, FORMAT_VERSION + 1)), "format-1-corrected"]
# These have no public name, but their fields are keys in the JSON of other records.
NESTED_RECORDS = (Change, Link, PassResult, Usage)


def list_command_names(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-")
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from list_command_names(f"{name} {word}", subcommand)


def list_function_names(name, function):
    yield name
    parameters = list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values())
    for index, parameter in enumerate(parameters[1:]):
        yield f"{name} {parameter.name}" + f" at {index}" * (parameter.kind != parameter.KEYWORD_ONLY)


def list_public_names():
    """Yield a line of surface.txt for each command, flag, setting, tool, class, method, parameter and field."""
    group = typer.main.get_command(create_app())
    for name in COMMANDS:
        yield from list_command_names(f"mem {name}", group.get_command(None, name))
    yield from (f"setting {key}" for key in SETTINGS)
    for tool in (*tools.READ_TOOLS, *tools.WRITE_TOOLS):
        yield from list_function_names(f"tool {tool.__name__}", tool)
    yield from memcli.__all__
    for record in filter(is_dataclass, (*(getattr(memcli, name) for name in memcli.__all__), *NESTED_RECORDS)):
        yield from (f"{record.__name__}.{field.name}" for field in fields(record))
    for method in (memcli.Chat.send, memcli.Reporter.notice, memcli.Reporter.progress):
        yield from list_function_names(method.__qualname__, method)
    for name, method in inspect.getmembers(memcli.Journal, inspect.isfunction):
        yield from list_function_names(f"Journal.{name}", method)


def test_every_released_name_is_present():
    assert sorted(set((FIXTURES / "surface.txt").read_text().splitlines()) - set(list_public_names())) == []


def read_fixture_records(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text(encoding="utf-8").split("\n") if line]


def install_fixture(name, directory):
    (directory / "journal.db").touch(0o600)
    (directory / "journal.db").write_bytes(gzip.decompress((FIXTURES / f"{name}.db.gz").read_bytes()))


def export_all_records(mem):
    return mem("export").lines + [record for kind in KINDS[1:] for record in mem("export", "--kind", kind).lines]


def list_missing_records(expected, actual):
    """Return the `expected` records that are not in `actual`. A record may have gained keys or become private."""
    expected = [
        {key: value for key, value in record.items() if (key, value) != ("private", False)} for record in expected
    ]
    return [record for record in expected if not any(candidate | record == candidate for candidate in actual)]


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_released_journal_keeps_every_record(mem, tmp_path, name):
    install_fixture(name, tmp_path)
    assert list_missing_records(read_fixture_records(name), export_all_records(mem)) == []
    mem("doctor")


@pytest.mark.parametrize("name", FIXTURE_NAMES[:-1])
def test_released_journal_supports_recall_and_reimport(mem, tmp_path, name):
    install_fixture(name, tmp_path)
    assert mem("recall", "which novel did Bob like?", "--kind", "turn", "--json").json[0]["id"] == "t11"
    assert mem("add", "--json", stdin=CHAT).json["added"] == 0
    assert "blue pot" in mem("recall", "extra key").out
    assert [turn["text"] for turn in mem("log", "--all", "--json").json if turn["private"]] == ["The rent is 950"]


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_released_export_merges(mem, name):
    exported_records = [record for record in read_fixture_records(name) if record["kind"] not in KINDS[1:]]
    mem("add", "--defer", stdin=exported_records)
    without_ids = [{key: value for key, value in record.items() if key != "id"} for record in exported_records]
    assert list_missing_records(without_ids, mem("export").lines) == []


def test_released_corrections_and_model_facts_survive_a_rebuild(mem, tmp_path):
    install_fixture("format-1-corrected", tmp_path)
    mem("consolidate", "--rebuild")
    expected = [record for record in read_fixture_records("format-1-corrected") if record["kind"] in ("fact", "plan")]
    assert list_missing_records(expected, export_all_records(mem)) == []
    released_uids = {line for line in (FIXTURES / "format-1-corrected.ics").read_text().split() if line[:4] == "UID:"}
    assert released_uids <= set(mem("agenda", "--all", "--ics").out.split())


def test_migration_makes_a_reply_to_a_private_turn_private(mem, tmp_path):
    install_fixture("format-1-corrected", tmp_path)
    assert "You take metformin" in mem("log", "--speaker", "assistant").out
    assert "You take metformin" not in mem("context", "take metformin").out
    assert "metformin." not in mem("log", "--not-tag", "ärzte", "--speaker", "user").out
