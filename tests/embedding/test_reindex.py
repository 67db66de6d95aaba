import pytest

from memcli.models.encoder import DEFAULT_ENCODER
from memcli.models.english import is_non_english
from memcli.store import vectors
from tests.tiny_models import write_checkpoint

NOTES = ["The spare key is under the blue pot.", "My kitten sleeps on the radiator.", "The boiler was serviced in May."]


@pytest.fixture
def populated_journal(mem):
    mem("add", stdin=[{"conversation": str(number), "text": text} for number, text in enumerate(NOTES)])


def get_top_text(mem, query):
    return mem("recall", query, "--kind", "turn", "--json").json[0]["text"]


def test_reindex_rebuilds_keywords_and_vectors(mem, populated_journal, journal):
    journal.services.store.execute_sql("delete from keywords")
    journal.services.store.execute_sql(
        f"update {vectors.get_active_index(journal.services.store).vectors_table} set vector = zeroblob(384)"
    )
    assert mem("reindex").out == f"Indexed 3 turns with {DEFAULT_ENCODER}.\n"
    assert get_top_text(mem, "where does the cat nap?") == NOTES[1]
    assert [index.name for index in vectors.list_indexes(journal.services.store)] == [DEFAULT_ENCODER]
    mem("doctor")


def test_reindex_switches_to_model_directory_and_back(mem, populated_journal, tmp_path, graph_cache_directory):
    model_directory = write_checkpoint(tmp_path / "model")
    report = mem("reindex", "--embedding", model_directory, "--json").json
    assert report == {"embedding": model_directory, "previous": DEFAULT_ENCODER, "embedded": 3}
    mem("note", "The ladder is in the garage.")
    assert mem("status", "--json").json["embedding"] == model_directory
    assert get_top_text(mem, "ladder") == "The ladder is in the garage."
    assert "already uses" in mem("reindex", "--embedding", model_directory).out
    assert "4 turns" in mem("reindex", "--embedding", "default").out
    assert get_top_text(mem, "where does the cat nap?") == NOTES[1]
    mem("doctor")


def test_interrupted_reindex_keeps_active_index_and_resumes(mem, populated_journal, embedding_model, monkeypatch):
    monkeypatch.setattr("memcli.embedding.queue.BATCH_PASSAGES", 1)
    embedding_model.fail_after = 3  # One probe request and two turns.
    assert "out of credit" in mem("reindex", "--embedding", "letters", status=1).err
    assert get_top_text(mem, "where does the cat nap?") == NOTES[1]
    assert "mem reindex" in mem("status").out
    mem("note", "The ladder is in the garage.")
    embedding_model.fail_after = 99
    assert mem("reindex").out == "Switched to llm:letters, and embedded 2 turns.\n"
    assert [embedding_model.sent.count(text) for text in NOTES] == [1, 1, 1]
    assert get_top_text(mem, "boiler") == NOTES[2]
    mem("doctor")


def test_reindex_with_active_model_cancels_pending_switch(mem, populated_journal, embedding_model, journal):
    embedding_model.fail_after = 1
    mem("reindex", "--embedding", "letters", status=1)
    mem("reindex", "--embedding", "default")
    assert len(vectors.list_indexes(journal.services.store)) == 1


def test_private_turns_are_never_sent_to_llm_embedding_model(mem, populated_journal, embedding_model):
    mem("note", "--private", "I keep the Quillon diary in the attic.")
    assert "1 private turn" in mem("reindex", "--embedding", "llm:letters").err
    mem("note", "--private", "I live in Quillon. My dentist is there on Friday at 3pm.")
    mem("consolidate", "--rebuild")
    assert "quillon" not in " ".join(embedding_model.sent).lower()
    assert "attic" in get_top_text(mem, "diary")


def test_unavailable_model_leaves_indexes_unchanged(mem, populated_journal, tmp_path, journal):
    mem("reindex", "--embedding", "no-such-model", status=1)
    mem("reindex", "--embedding", tmp_path, status=1)
    mem("reindex", "--embedding", tmp_path / "gone", status=2)
    assert [index.name for index in vectors.list_indexes(journal.services.store)] == [DEFAULT_ENCODER]


def test_reindex_sets_model_of_empty_journal(mem, embedding_model):
    mem("reindex", "--embedding", "letters")
    mem("note", NOTES[0])
    assert NOTES[0] in embedding_model.sent


def test_non_english_journal_suggests_multilingual_model(mem, embedding_model):
    assert "multilingual" not in mem("add", stdin=[{"text": NOTES[0]}]).err
    chinese_turns = [{"conversation": "家", "text": text} for text in ("我周末去了图书馆。", "钥匙在花盆下面。")]
    suggestion = "`mem reindex --embedding multilingual` (a 480 MB download)"
    assert suggestion in mem("add", stdin=chinese_turns).err
    assert suggestion in "".join([(result := mem("status")).out, result.err])
    mem("reindex", "--embedding", "letters")
    assert "multilingual" not in "".join([(result := mem("status")).out, result.err])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I met Zoë and José at the café de la Paix with my sister", False),
        ("Ich habe den Schlüssel nicht gefunden", True),
        ("Mañana voy a la playa con mi hermana", True),
        ("Завтра иду к врачу", True),
        ("내일 병원에 가요", True),
        ("git rebase main", None),
    ],
)
def test_language_detection_distinguishes_english(text, expected):
    assert is_non_english(text) is expected
