"""`mem doctor` on files with modified tables and overwritten pages."""

from contextlib import closing

import pytest

from memcli.store.connection import Store

QUERIES = [["recall", "dog ate something"], ["recall", "Tartu"], ["facts"], ["log", "--tag", "home"]]


@pytest.fixture
def path(tmp_path, mem):
    mem("note", "--tag", "home", "I live in Tartu")
    mem("note", "Our puppy swallowed a sock")
    return tmp_path / "journal.db"


def run_queries(mem):
    return [[memory["id"] for memory in mem(*query, "--json").json] for query in QUERIES]


def list_failed_checks(mem):
    return {finding["check"] for finding in mem("doctor", "--json", status=1).json if finding["problem"]}


def overwrite_page(path, name):
    """Overwrite the root page of the table or index `name`, to simulate disk corruption."""
    with closing(Store(path)) as store:
        root_page = store.fetch_value("select rootpage from sqlite_master where name = ?", (name,))
        page_size = store.fetch_value("pragma page_size")
    with path.open("r+b") as file:
        file.seek((root_page - 1) * page_size)
        file.write(b"U" * page_size)


@pytest.mark.parametrize(
    ("statements", "checks"),
    [
        (["drop table keywords", "update vectors_1 set vector = zeroblob(384)"], {"keywords", "vectors"}),
        (["drop table keywords_data"], {"keywords"}),
        (["delete from keywords"], {"keywords"}),
        (["insert into memory_keywords (rowid, terms) values (999, 'tartu')"], {"keywords"}),
        (["drop table bits_1"], {"vectors"}),
        (["delete from vectors_1"], {"vectors"}),
        (["update vectors_1 set vector = x'01'"], {"vectors"}),
        (["drop index turns_at"], {"file"}),
        (["drop table memories"], {"file"}),
        (["delete from sources"], {"sources"}),
    ],
)
def test_repair_rebuilds_derived_data_from_turns(mem, path, statements, checks):
    expected = run_queries(mem)
    with closing(Store(path)) as store:
        for statement in statements:
            store.execute_sql(statement)
    assert list_failed_checks(mem) >= checks
    assert "repaired" in mem("doctor", "--repair").out
    mem("doctor")
    assert run_queries(mem) == expected


@pytest.mark.parametrize(
    "name",
    [
        "turns_at",
        "sqlite_autoindex_turns_1",
        "tag_keys_turn",
        "tag_keys",
        "keywords_data",
        "vectors_1",
        "memories",
        "work_queue",
    ],
)
def test_repair_of_a_corrupt_index_or_derived_page_loses_no_data(mem, path, name):
    expected = run_queries(mem), mem("export").out
    overwrite_page(path, name)
    assert "file" in list_failed_checks(mem)
    mem("doctor", "--repair")
    mem("doctor")
    assert (run_queries(mem), mem("export").out) == expected
    assert mem("note", "--json", "One more").json["id"] == "t3"


def test_repair_keeps_a_copy_of_the_corrupt_file_until_an_erasure(mem, path):
    overwrite_page(path, "turns_at")
    mem("doctor", "--repair")
    copy_path = path.with_name("journal.db.backups") / "damaged.db"
    assert b"U" * 4096 in copy_path.read_bytes()
    assert copy_path.stat().st_mode & 0o777 == 0o600
    mem("erase", "t1", "--yes")
    assert [entry.name for entry in copy_path.parent.iterdir()] == ["daily-2025-06-15.db"]


@pytest.mark.parametrize("name", ["turns", "tags", "counters"])
def test_repair_of_corrupt_primary_data_modifies_neither_file_nor_backups(mem, path, name):
    mem("consolidate")
    overwrite_page(path, name)
    corrupt_bytes = path.read_bytes()
    result = mem("doctor", "--repair", status=1)
    assert f"{name} cannot be rebuilt" in result.out
    assert "backup" in result.err
    assert path.read_bytes() == corrupt_bytes
    [backup] = path.with_name("journal.db.backups").iterdir()
    assert len(mem("--db", backup, "log", "--json").json) == 2


def test_truncated_file_is_reported_and_not_modified(mem, path):
    path.write_bytes(truncated_bytes := path.read_bytes()[:20_000])
    assert "backup" in mem("recall", "Tartu", status=1).err
    assert path.read_bytes() == truncated_bytes


def test_repair_restricts_file_permissions(mem, path):
    path.chmod(0o644)
    assert "other users" in mem("doctor", status=1).out
    mem("doctor", "--repair")
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "statement", ["delete from tag_keys", "drop table tag_keys", "insert into tag_keys values ('health', 99, 1)"]
)
def test_doctor_repairs_the_tag_index(mem, path, statement):
    mem("note", "--defer", "--tag", "health/hip", "Saw the surgeon")
    with closing(Store(path)) as store:
        store.execute_sql(statement)
    mem("doctor", status=1)
    mem("doctor", "--repair")
    assert "surgeon" not in mem("log", "--not-tag", "health").out
    mem("doctor")
