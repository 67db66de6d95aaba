"""Seeded trials of `benchmarks/durability.py`."""

import pytest

from benchmarks import durability


@pytest.mark.parametrize("command", durability.COMMANDS)
def test_a_killed_command_loses_nothing_and_a_rerun_completes_it(command, tmp_path):
    counts = durability.run_kill_trials(command, 1, tmp_path)
    assert counts.pop("killed") > 0
    assert not +counts
    if command == "migrate":
        assert (tmp_path / "migrate-0.db.backups/format-2.db").exists()


def test_processes_write_recall_and_consolidate_concurrently(tmp_path):
    counts = durability.run_concurrent_workers(tmp_path / "concurrent.db", 4, max_rounds=5)
    assert counts["turns"] > 0
    assert (counts["mismatches"], counts["problems"]) == (0, 0)
