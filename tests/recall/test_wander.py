NOTES = {
    "2025-06-01": "Planted tomato seedlings in the greenhouse.",
    "2025-06-02": "The garden hose leaks near the vegetable beds.",
    "2021-04-10": "Grandmother grew peppers and beans in her vegetable garden.",
    "2023-08-20": "Cooked a sauce from ripe homegrown vegetables and basil.",
    "2022-01-05": "Renewed the car insurance policy online.",
}


def test_wander_returns_related_turns_but_not_the_direct_match(mem):
    mem("add", stdin=[{"text": text, "time": day, "conversation": day} for day, text in NOTES.items()])

    def list_hit_dates(*arguments):
        return {hit["time"][:10] for hit in mem("recall", "--wander", "--json", *arguments).json}

    assert list_hit_dates("tomato seedlings", "-n", 2) == {"2021-04-10", "2023-08-20"}
    assert list_hit_dates("tomato seedlings").isdisjoint({"2025-06-01", "2022-01-05"})
    assert "2021-04-10" not in list_hit_dates("tomato seedlings", "--since", "2022")
    assert list_hit_dates("zxqv") == set()
