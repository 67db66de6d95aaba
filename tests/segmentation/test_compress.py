import pytest

from tests.tiny_models import write_checkpoint

TURNS = [
    ("Ines", "Hey Rafael! How are you? Oh, I finally took the ferry to Hydra on Sunday and it was really windy."),
    ("Rafael", "Wow, that's great! Thanks for sharing. Was the ferry expensive?"),
    ("Ines", "Not at all, the ticket was 38 euros. The booking code is HX_2291, and the return is still open."),
]
REQUIRED_WORDS = ["Hydra", "Sunday", "Not", "38", "HX_2291", "Ines:", "Rafael:"]


@pytest.fixture
def read_compressed(mem):
    mem("add", stdin=[{"conversation": "ferry", "speaker": speaker, "text": text} for speaker, text in TURNS])
    mem("compress")
    return lambda: "\n".join(record["compressed"] for record in mem("export", "--kind", "segment").lines)


def test_compress_stores_shorter_text_and_preserves_verbatim_text(mem, read_compressed):
    verbatim = "\n".join(record["text"] for record in mem("export", "--kind", "segment").lines)
    assert all(text in verbatim for _, text in TURNS)
    assert 0.6 < len(read_compressed()) / len(verbatim) < 0.82
    assert "Wow" not in read_compressed()
    assert all(word in read_compressed() for word in REQUIRED_WORDS)
    assert mem("compress").out == "Nothing is due.\n"


def test_rate_change_is_idempotent_and_undoable(mem, read_compressed):
    original_output = read_compressed()
    assert "1 segment changed" in mem("compress", "--rate", 0.3, "--dry-run").out
    assert read_compressed() == original_output
    operation = mem("compress", "--rate", 0.3, "--json").json["operation"]
    assert len(read_compressed()) < len(original_output)
    assert all(word in read_compressed() for word in REQUIRED_WORDS)
    assert mem("compress", "--rate", 0.3).out == "Nothing is due.\n"
    mem("undo", operation)
    assert read_compressed() == original_output


def test_edit_and_forget_invalidate_compressed_text(mem, read_compressed):
    mem("edit", "t3", "--text", "Not at all, the ticket was 41 euros.")
    assert "HX_2291" not in mem("export", "--kind", "segment").out
    mem("compress")
    assert "41" in read_compressed()
    assert "HX_2291" not in read_compressed()
    mem("forget", "t3")
    mem("compress")
    assert "41" not in "".join(
        record["compressed"] for record in mem("export", "--kind", "segment").lines if not record["forgotten"]
    )


def test_compression_retains_speaker_with_only_filler(mem):
    turns = [("Ines", "Hello Rafael! The keys are in the drawer."), ("Rafael", "Thanks!")]
    mem("add", stdin=[{"conversation": "keys", "speaker": speaker, "text": text} for speaker, text in turns])
    mem("compress", "--rate", 0.1)
    assert "Rafael" in mem("export", "--kind", "segment").lines[0]["compressed"]


def test_llmlingua_retains_required_words(mem, read_compressed, tmp_path, graph_cache_directory):
    local_text = read_compressed()
    model_directory = write_checkpoint(tmp_path / "lingua", "BertForTokenClassification")
    mem("compress", "--method", f"llmlingua:{model_directory}", "--rate", 0.5)
    assert len(read_compressed()) < len(local_text)
    assert all(word in read_compressed() for word in REQUIRED_WORDS)
    mem("compress", "--method", "local")
    assert read_compressed() == local_text


def make_reply(*texts):
    return {"turns": [{"turn": position, "text": text} for position, text in enumerate(texts, 1)]}


FIRST_TEXT, SECOND_TEXT = "Rafael! I took ferry to Hydra Sunday, windy.", "ferry expensive?"


def test_valid_model_compression_is_stored(mem, read_compressed, scripted):
    third_text = "Not at all, ticket 38 euros. booking code HX_2291, return open."
    scripted.queue_replies(make_reply(FIRST_TEXT, SECOND_TEXT, third_text))
    assert "scripted: 1 call" in mem("compress", "-m", "scripted").out
    assert read_compressed() == f"Ines: {FIRST_TEXT}\nRafael: {SECOND_TEXT}\nInes: {third_text}"
    mem("compress", "-m", "scripted")
    assert len(scripted.sent) == 1


@pytest.mark.parametrize(
    "third_text",
    [
        "at all, 38 euros. HX_2291",
        "Not at all, euros. HX_2291",
        "Not 38 dollars HX_2291",
        "38 Not HX_2291",
        "Not 38 HX 2291",
        "Not 38 HX_2291",
    ],
)
def test_invalid_model_compression_falls_back_per_turn(mem, read_compressed, scripted, third_text):
    local_text = read_compressed().split("\n")[-1]
    scripted.queue_replies(make_reply(FIRST_TEXT, SECOND_TEXT, third_text))
    mem("compress", "-m", "scripted")
    assert read_compressed().split("\n") == [f"Ines: {FIRST_TEXT}", f"Rafael: {SECOND_TEXT}", local_text]


def test_uncompressed_model_reply_falls_back_to_local_text(mem, read_compressed, scripted):
    local_text = read_compressed()
    scripted.queue_replies(make_reply(*(turn["text"] for turn in mem("export", "--kind", "turn").lines)))
    mem("compress", "-m", "scripted")
    assert scripted.sent and read_compressed() == local_text


def test_invalid_reply_is_reported_and_private_turns_are_not_sent(mem, read_compressed, scripted):
    mem("note", "--private", "The safe opens with Quillon 7781.")
    mem("compress")
    local_text, scripted.default = read_compressed(), make_reply("They had a lovely trip.")
    assert "local method" in mem("compress", "-m", "scripted").err
    assert read_compressed() == local_text
    assert "Quillon" not in scripted.all_sent_text


@pytest.mark.parametrize(
    "flags",
    [
        ["--rate", "0"],
        ["--rate", "75"],
        ["--rate", "nan"],
        ["--method", "zip"],
        ["--method", "local", "-m", "scripted"],
    ],
)
def test_compress_rejects_invalid_flags(mem, flags):
    assert mem("compress", *flags, status=2).err.startswith("Error: ")
