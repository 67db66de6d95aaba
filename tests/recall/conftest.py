import shutil
from datetime import datetime

import pytest

from memcli import Journal
from tests.conftest import NOW
from tests.recall.chats import SAMPLE_TURNS


@pytest.fixture(scope="session")
def sample_journal_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample_journal") / "journal.db"
    with Journal(path, clock=lambda: datetime.fromisoformat(f"{NOW}Z")) as journal:
        journal.add([turn | {"time": turn["time"] + "Z"} for turn in SAMPLE_TURNS])
    return path


@pytest.fixture
def sample_journal(sample_journal_path, tmp_path):
    """A per-test copy of a journal that contains the sample conversations."""
    with Journal(shutil.copy(sample_journal_path, tmp_path / "journal.db")) as journal:
        yield journal
