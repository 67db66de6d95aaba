"""Imports, filters and date arguments read 03/04/2025 in the same order."""

import pytest


@pytest.mark.parametrize(("order", "expected"), [(None, "2025-04-03"), ("dmy", "2025-04-03"), ("mdy", "2025-03-04")])
def test_imports_and_arguments_share_one_date_order(mem, order, expected):
    if order:
        mem("config", "date.order", order)
    mem("add", "--defer", stdin="03/04/2025, 09:00 - Ira: hello\n03/04/2025, 09:01 - Bo: hi\n")
    mem("note", "--defer", "--at", "03/04/2025 10:00", "Planted leeks")
    assert [turn["time"][:10] for turn in mem("log", "--on", "3/4/25", "--json").json] == [expected] * 3
    assert mem("agenda", "add", "Dentist", "--at", "03-04-2026", "--json").json["start"][5:] == expected[5:]


def test_unambiguous_date_ignores_the_setting(mem):
    mem("config", "date.order", "mdy")
    assert mem("note", "--defer", "--json", "--at", "25/04/2025", "Planted leeks").json["time"][:10] == "2025-04-25"
