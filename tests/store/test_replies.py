"""A reply inherits the private and forgotten flags of the message that it answers and of what it cites."""

import pytest

from memcli import Filter, Journal
from memcli.errors import UsageError


@pytest.fixture
def other_journal(tmp_path):
    with Journal(tmp_path / "other.db") as second_journal:
        yield second_journal


@pytest.fixture
def exchange(journal):
    """Store the message t1 and its reply t2."""
    journal.say("Should I resign?", conversation="c", defer=True)
    journal.say("Resigning is a big step.", conversation="c", speaker="assistant", defer=True)


def merge_export(source, target, filters=None):
    assert not target.add(list(source.export(filters=filters)), defer=True).errors


def list_flags(journal, flag="private"):
    return [getattr(turn, flag) for turn in journal.log(all=True)]


def test_merges_preserve_flag_inheritance(journal, other_journal, exchange):
    merge_export(journal, other_journal)
    journal.edit("t1", private=True)
    merge_export(journal, other_journal), merge_export(other_journal, journal)
    assert list_flags(journal) == list_flags(other_journal) == [True, True]
    other_journal.edit("t1", private=False)
    merge_export(other_journal, journal)
    assert list_flags(journal) == list_flags(other_journal) == [False, False]


def test_reply_from_filtered_export_stays_private_until_its_source_is_merged(journal, other_journal, exchange):
    journal.edit("t1", private=True)
    merge_export(journal, other_journal, Filter(speakers=["assistant"]))
    assert list_flags(other_journal) == [True]
    merge_export(other_journal, journal), merge_export(journal, other_journal)
    assert list_flags(other_journal) == [True, True]
    journal.edit("t1", private=False)
    merge_export(journal, other_journal)
    assert list_flags(journal) == list_flags(other_journal) == [False, False]


def test_reply_stays_private_after_its_source_is_erased(journal, other_journal, exchange):
    merge_export(journal, other_journal)
    journal.edit("t1", private=True)
    journal.erase("t1")
    journal.forget("t2"), journal.restore("t2")
    with pytest.warns(UserWarning, match="mem erase t1"):
        merge_export(journal, other_journal)
    assert [turn.private for replica in (journal, other_journal) for turn in replica.log()] == [True, True]
    journal.edit("t2", private=False)
    with pytest.warns(UserWarning, match="mem erase t1"):
        merge_export(journal, other_journal)
    assert [turn.private for replica in (journal, other_journal) for turn in replica.log()] == [False, False]


def test_clearing_inherited_flag_raises_error_with_source_id(journal, exchange):
    journal.edit("t1", private=True)
    journal.forget("t1")
    with pytest.raises(UsageError, match="mem restore t1"):
        journal.restore("t2")
    with pytest.raises(UsageError, match="cites t1"):
        journal.edit("t2", private=False)
    assert [turn.id for turn in journal.restore(filters=Filter(conversation="c"))] == ["t1", "t2"]


def test_explicitly_forgotten_reply_stays_forgotten_after_source_is_restored(journal, exchange):
    journal.forget("t1"), journal.forget("t2"), journal.restore("t1")
    assert list_flags(journal, "forgotten") == [False, True]


def test_merged_reply_inherits_local_private_flag_of_cited_turn(mem, journal, other_journal, scripted):
    journal.note("The spare key is under the blue flowerpot.")
    merge_export(journal, other_journal)
    other_journal.edit("t1", private=True)
    scripted.queue_replies("Under the blue flowerpot [t1].")
    mem("chat", "-m", "scripted", stdin="Where is the spare key?")
    merge_export(journal, other_journal)
    assert list_flags(other_journal) == [True, False, True]
    other_journal.undo("o2")
    assert list_flags(other_journal) == [False, False, False]
