import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memcli import Journal
from memcli.integrations import journal_cache


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


@pytest.fixture
def cache(path):
    with closing(journal_cache.JournalCache(path, lambda: Journal(path, create=False))) as cache:
        yield cache


def list_turn_texts(cache):
    with cache.acquire_journal() as journal:
        return [turn.text for turn in journal.log()]


def test_threads_share_one_journal_and_see_external_writes(cache, mem):
    def acquire_and_recall(_):
        with cache.acquire_journal() as journal:
            assert journal.recall("first")
            return journal

    assert list_turn_texts(cache) == []
    mem("note", "first")
    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(acquire_and_recall, range(8)))) == 1
    mem("note", "--defer", "second")
    assert list_turn_texts(cache) == ["first", "second"]


@pytest.mark.parametrize("replace_file", [shutil.move, shutil.copyfile])
def test_cache_reopens_a_replaced_or_deleted_file(cache, mem, path, tmp_path, replace_file):
    mem("note", "--defer", "original")
    mem("--db", tmp_path / "other.db", "note", "--defer", "replacement")
    assert list_turn_texts(cache) == ["original"]
    replace_file(tmp_path / "other.db", path)
    assert list_turn_texts(cache) == ["replacement"]
    path.unlink()
    assert list_turn_texts(cache) == []


def test_external_write_is_checkpointed_without_another_call(cache, mem, path):
    mem("note", "--defer", "first")
    assert list_turn_texts(cache) == ["first"]
    mem("note", "--defer", "second")
    for thread in threading.enumerate():
        if thread.name == "journal watch":
            thread.join(60)
    assert [file.name for file in path.parent.glob("journal*")] == ["journal.db"]
    assert list_turn_texts(cache) == ["first", "second"]
