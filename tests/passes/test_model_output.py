"""A language model's output survives local passes, and no private text reaches a model or a public memory."""

import gzip
import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memcli import Journal
from memcli.records import DERIVED_KINDS
from memcli.store import memories
from memcli.store.visibility import UNRESTRICTED
from tests.conversations import DOG, TAX, export_records, make_chat_records

TEXTS = [*DOG, *TAX, "Lately nothing beats the ocarina.", "Regatta, 20 June, count me in."]


def list_entries(request):
    """Return the text of each numbered entry in the prompt of `request`, keyed by entry number."""
    matches = re.findall(r'(?m)^\[(\d+)\] [^"\n]*(".*")$', request.prompt)
    return {int(number): json.loads(text) for number, text in matches}


def answer_by_schema(request):
    """Reply to any pass with output that the local method does not produce."""
    entries, keys = list_entries(request), request.schema["properties"]

    def find_entry_numbers(word):
        return [number for number, text in entries.items() if word in text]

    if "segments" in keys:
        titles = {1: "Sprained paw painkillers"} | dict.fromkeys(
            find_entry_numbers("filed your"), "Accountant forms deductions"
        )
        return {
            "segments": [
                {"start": number, "title": title, "people": [], "places": []} for number, title in titles.items()
            ]
        }
    if "facts" in keys:
        fact = {"about": "speaker", "relation": "likes", "object": "the ocarina", "sentence": "", "state": "true"}
        return {"facts": [fact | {"turn": number} for number in find_entry_numbers("ocarina")], "impressions": []}
    if "plans" in keys:
        plan = {"action": "plan", "title": "Regatta count", "when": "20 June", "was": "", "deadline": False}
        return {"plans": [plan | {"turns": [number]} for number in find_entry_numbers("Regatta")]}
    if "lines" in keys:
        statements = [(number, text) for number, text in entries.items() if "?" not in text]
        lines = [{"text": f"Reportedly {text.replace(':', '')}", "entries": [number]} for number, text in statements]
        return {"title": "Limping paw", "lines": lines}
    return "{}"


def export_as_json(journal, kind):
    return json.dumps(export_records(journal, kind))


@pytest.fixture
def model_journal(journal, scripted):
    scripted.default = answer_by_schema
    journal.add(
        make_chat_records(TEXTS, speakers=("user", "Ben", "user", "Ben", "user", "Ben", "user", "Ben", "Ben", "user"))
    )
    journal.consolidate(model="scripted")
    assert_model_output_is_present(journal)
    return journal


def assert_model_output_is_present(journal):
    assert "Sprained paw painkillers" in export_as_json(journal, "segment")
    assert "Ben likes the ocarina" in export_as_json(journal, "fact")
    assert "Regatta count" in export_as_json(journal, "plan")
    assert "Reportedly My dog Biscuit" in export_as_json(journal, "summary")
    assert "Reportedly My dog Biscuit" in export_as_json(journal, "topic")


def test_local_rebuild_changes_nothing_and_needs_no_new_model_calls(model_journal, scripted):
    original_export, request_count = list(model_journal.export()), len(scripted.sent)
    model_journal.consolidate(rebuild=True)
    assert list(model_journal.export()) == original_export
    model_journal.consolidate(model="scripted")
    assert len(scripted.sent) == request_count


def test_model_output_survives_changes_to_other_turns(model_journal):
    changes = [
        lambda: model_journal.add(make_chat_records(["I broke my wrist skating."], time="2025-04-02T09:30")),
        lambda: model_journal.edit("t6", text="Not yet, the deadline is in May."),
        lambda: model_journal.edit("t7", private=True),
        lambda: model_journal.forget("t5"),
        lambda: model_journal.erase("t8"),
        lambda: model_journal.consolidate(model="scripted", max_calls=0, rebuild=True),
    ]
    for apply_change in changes:
        apply_change()
        assert_model_output_is_present(model_journal)
    assert "wrist" in export_as_json(model_journal, "summary")
    assert "lost my receipts" not in "".join(export_as_json(model_journal, kind) for kind in DERIVED_KINDS)


def test_model_output_of_release_0_1_0_survives_local_passes(tmp_path):
    # Release 0.1.0 wrote this journal by the steps of `model_journal`.
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1-model-output.db.gz").read_bytes()))
    with Journal(path) as journal:
        journal.edit("t6", text="Not yet, the deadline is in May.")
        journal.erase("t8")
        journal.consolidate(rebuild=True)
        assert_model_output_is_present(journal)
        assert "lost my receipts" not in "".join(export_as_json(journal, kind) for kind in DERIVED_KINDS)


def test_model_output_on_an_edited_or_erased_turn_is_removed(model_journal):
    model_journal.edit("t9", text="Nothing much.")
    model_journal.erase("t10", "t3")
    stored_text = str(model_journal.services.store.fetch_rows("select text, data from memories")).lower()
    assert not re.search("ocarina|regatta|painkillers", stored_text)


def test_model_fact_follows_the_setting_me(model_journal):
    model_journal.configure("me", "Ben")
    assert [fact["subject"] for fact in export_records(model_journal, "fact") if "ocarina" in fact["text"]] == ["user"]


def test_model_decision_that_two_facts_are_duplicates_survives_rebuild(journal, scripted):
    journal.note("I'm allergic to cat hair.", at="2025-01-01")
    journal.note("I'm allergic to cat dander.", at="2025-02-01")
    original_facts = export_records(journal, "fact")
    scripted.default = {"pairs": [{"earlier": 1, "later": 2, "verdict": "same"}]}
    journal.merge(model="scripted")
    merged_facts = export_records(journal, "fact")
    assert merged_facts != original_facts
    journal.consolidate(rebuild=True)
    assert export_records(journal, "fact") == merged_facts


# Each turn has a word that no other turn has.
UNIQUE_WORD_TURNS = {
    "vorkland": "I live in Vorkland and my dog has been limping since Tuesday.",
    "plimsor": "Did the vet at Plimsor look at the dog? Where do you work?",
    "drennix": "At Drennix.",
    "saltrupe": "I have an appointment with the Saltrupe vet on Friday at 3pm.",
    "quillam": "The Quillam vet moved it to Saturday at 4pm.",
    "ostrevan": "I love Ostrevan cheese, and the dog stole it while limping.",
    "harnwick": "I moved to Harnwick last week with the dog.",
}


def quote_every_entry(request):
    """Reply with output that cites the first entries but quotes a word of the last one too."""
    entries, keys = list_entries(request), request.schema["properties"]
    words = [word.title() for text in entries.values() for word in UNIQUE_WORD_TURNS if word in text.lower()]
    if not words:
        return "{}"
    if "segments" in keys:
        titles = {1: f"Dog {words[-1]}"} | ({len(entries) - 1: "Dog"} if len(entries) > 3 else {})
        return {
            "segments": [
                {"start": number, "title": title, "people": [], "places": []} for number, title in titles.items()
            ]
        }
    if "lines" in keys:
        lines = [{"text": f"{text} {words[-1]}", "entries": [number]} for number, text in entries.items()]
        return {"title": f"Dog {words[-1]}", "lines": lines}
    if "plans" in keys:
        plan = {
            "action": "plan",
            "title": f"Vet appointment {words[-1]}",
            "when": "Friday",
            "was": "",
            "deadline": False,
        }
        return {"plans": [plan | {"turns": [number]} for number, text in entries.items() if "Friday" in text]}
    if "insights" in keys:
        return {"insights": [{"text": f"The limping dog needs the vet {words[-1]}", "memories": [1, 2]}]}
    return {"questions": ["How is the dog?"]} if "questions" in keys else "{}"


@settings(max_examples=2)
@given(
    private_indexes=st.sets(st.integers(0, len(UNIQUE_WORD_TURNS) - 1), min_size=1, max_size=3),
    earlier_run=st.sampled_from([None, "local", "scripted"]),
)
@example(private_indexes={6}, earlier_run="scripted")
@example(private_indexes={1, 3}, earlier_run="scripted")
def test_private_words_reach_no_model_and_no_public_memory(scripted, private_indexes, earlier_run):
    scripted.default = quote_every_entry
    pattern = "|".join(list(UNIQUE_WORD_TURNS)[index] for index in private_indexes)
    records = make_chat_records(
        UNIQUE_WORD_TURNS.values(), speakers=("user", "Ben", "user", "user", "user", "user", "user")
    )

    def assert_public_memories_lack_private_words():
        public_rows = memories.select_memories(journal.services.store, UNRESTRICTED, "where not private")
        assert not [row for row in public_rows if re.search(pattern, f"{row.text} {row.data}".lower())]

    with tempfile.TemporaryDirectory() as directory, Journal(Path(directory) / "journal.db") as journal:
        if earlier_run:
            journal.add(records)
            journal.consolidate(model=None if earlier_run == "local" else earlier_run)
            for index in private_indexes:
                journal.edit(f"t{index + 1}", private=True)
        else:
            journal.add([record | {"private": index in private_indexes} for index, record in enumerate(records)])
        assert_public_memories_lack_private_words()
        scripted.sent.clear()
        journal.consolidate(model="scripted")
        journal.consolidate(model="scripted", rebuild=True)
        journal.compress(model="scripted")
        assert scripted.sent
        assert not re.search(pattern, scripted.all_sent_text.lower())
        assert_public_memories_lack_private_words()
