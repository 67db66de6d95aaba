import json

import numpy as np
import pytest

from memcli.errors import ModelError, UsageError
from memcli.models.encoder import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, OnnxEncoder, load_encoder, resolve_encoder_name
from memcli.models.llmlingua import Lingua
from memcli.models.reranker import Reranker
from tests.tiny_models import ReferenceBert, write_checkpoint

pytestmark = pytest.mark.usefixtures("graph_cache_directory")


def normalize_vector(vector):
    return vector / np.linalg.norm(vector)


def test_quantized_encoder_matches_full_precision_for_any_padding(tmp_path):
    model_directory = write_checkpoint(tmp_path / "model")
    texts = ["the cat the dog the cat the dog", "dog", "the cat"]
    expected = [
        normalize_vector(
            ReferenceBert(model_directory).compute_hidden_states(["[CLS]", *text.split(), "[SEP]"]).mean(0)
        )
        for text in texts
    ]
    assert OnnxEncoder(model_directory).encode(texts) == pytest.approx(np.array(expected), abs=0.02)


def test_encoder_uses_cls_pooling_when_configured(tmp_path):
    model_directory = write_checkpoint(tmp_path / "model")
    (tmp_path / "model/1_Pooling").mkdir()
    (tmp_path / "model/1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    expected = normalize_vector(
        ReferenceBert(model_directory).compute_hidden_states(["[CLS]", "cat", "dog", "[SEP]"])[0]
    )
    assert OnnxEncoder(model_directory).encode(["cat dog"])[0] == pytest.approx(expected, abs=0.02)


def test_quantized_reranker_matches_full_precision(tmp_path):
    model_directory = write_checkpoint(tmp_path / "model", "BertForSequenceClassification")
    reference, expected = ReferenceBert(model_directory), []
    for text in (["dog"], ["the", "cat", "the"]):
        cls_vector = reference.compute_hidden_states(
            ["[CLS]", "cat", "[SEP]", *text, "[SEP]"], [0] * 3 + [1] * (len(text) + 1)
        )[0]
        expected.append(
            reference.apply_dense("classifier", np.tanh(reference.apply_dense("pooler.dense", cls_vector)))[0]
        )
    reranker = Reranker(model_directory)
    assert reranker.score("cat", ["dog", "the cat the"]) == pytest.approx(expected, abs=0.04)
    assert reranker.score("cat", []).shape == (0,)
    assert np.isfinite(reranker.score("cat " * 900, ["dog " * 900, "", "\ud800"])).all()


def test_llmlingua_word_score_is_mean_of_token_probabilities(tmp_path):
    model_directory = write_checkpoint(tmp_path / "model", "BertForTokenClassification")
    reference = ReferenceBert(model_directory)
    logits = reference.apply_dense(
        "classifier", reference.compute_hidden_states(["[CLS]", "the", "o", "##x", "dog", "[SEP]"])
    )
    keep_probabilities = np.exp(logits[:, 1]) / np.exp(logits).sum(1)
    lingua = Lingua(model_directory)
    assert lingua.score_words(["the", "ox", "dog"]) == pytest.approx(
        [keep_probabilities[1], keep_probabilities[2:4].mean(), keep_probabilities[4]], abs=0.03
    )
    assert len(lingua.score_words(["ox"] * 700 + ["a-" * 600, "cat"])) == 702
    assert lingua.score_words([]) == []


def test_model_with_wrong_head_raises_model_error(tmp_path):
    with pytest.raises(ModelError, match="not an embedding model"):
        OnnxEncoder(write_checkpoint(tmp_path / "a", "BertForSequenceClassification")).encode(["cat"])
    with pytest.raises(ModelError, match="not an LLMLingua-2 model"):
        Lingua(write_checkpoint(tmp_path / "b")).score_words(["cat"])


def test_graph_is_cached_and_rebuilt_when_corrupt(tmp_path, graph_cache_directory):
    model_directory = write_checkpoint(tmp_path / "model")
    expected = OnnxEncoder(model_directory).encode(["cat"])
    [graph] = graph_cache_directory.iterdir()
    mtime_ns = graph.stat().st_mtime_ns
    OnnxEncoder(model_directory)
    assert graph.stat().st_mtime_ns == mtime_ns
    graph.write_bytes(graph.read_bytes()[:500])
    assert (OnnxEncoder(model_directory).encode(["cat"]) == expected).all()


def test_vectors_are_independent_of_thread_count(tmp_path, monkeypatch):
    encoder, texts = (
        OnnxEncoder(write_checkpoint(tmp_path / "model")),
        ["cat " * (n % 9) + "dog" * (n % 2) for n in range(70)],
    )
    monkeypatch.setenv("MEM_THREADS", "1")
    single_threaded = encoder.encode(texts)
    monkeypatch.setenv("MEM_THREADS", "3")
    assert (encoder.encode(texts) == single_threaded).all()


def test_encoder_loads_with_unwritable_graph_cache(tmp_path, graph_cache_directory):
    graph_cache_directory.parent.mkdir()
    graph_cache_directory.write_text("A regular file at the cache directory's path.")
    assert OnnxEncoder(write_checkpoint(tmp_path / "model")).encode(["cat"]).any()


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_error_names_truncated_model_file(tmp_path, file):
    model_directory = write_checkpoint(tmp_path / "model")
    path = tmp_path / "model" / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ModelError, match=f"{file} is corrupt or truncated"):
        OnnxEncoder(model_directory)


def test_corrupt_download_error_names_cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    write_checkpoint(tmp_path / "models--some--model/snapshots/abc")
    (tmp_path / "models--some--model/snapshots/abc/model.safetensors").write_bytes(b"half")
    with pytest.raises(ModelError, match=r"Delete .*models--some--model to download it again"):
        OnnxEncoder("some/model")


def test_non_bert_checkpoint_requires_onnx_export(tmp_path):
    model_directory = write_checkpoint(tmp_path / "model")
    (tmp_path / "model/config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(ModelError, match=r"has no .*model\.onnx"):
        OnnxEncoder(model_directory)


def test_default_encoder_preserves_order_and_reports_unsupported_scripts():
    encoder = load_encoder()
    cat, rent, kitten, _ = encoder.encode(["My cat sleeps on the sofa all day long", "Rent", "a kitten", "\ud800"])
    assert cat @ kitten > rent @ kitten + 0.1
    assert encoder.can_read("Zoë's plan")
    assert not encoder.can_read("我喜欢猫")


def test_llm_encoder_returns_unit_vectors_padded_to_multiple_of_eight(embedding_model):
    encoder = load_encoder("llm:letters")
    vectors = encoder.encode(["aab", "b"])
    assert vectors.shape == (2, 32)
    assert vectors[0] @ vectors[1] == pytest.approx(5**-0.5)
    assert not encoder.local
    embedding_model.fail_after = 0
    with pytest.raises(ModelError, match="llm:letters failed: out of credit"):
        encoder.encode(["a"])
    with pytest.raises(ModelError, match="llm embed-models"):
        load_encoder("llm:nothing")


def test_encoder_specifiers_resolve_to_stored_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert resolve_encoder_name("default") == DEFAULT_ENCODER
    assert (
        resolve_encoder_name("multilingual")
        == resolve_encoder_name("paraphrase-multilingual-MiniLM-L12-v2")
        == MULTILINGUAL_ENCODER
    )
    assert resolve_encoder_name("mine") == str((tmp_path / "mine").resolve())
    assert resolve_encoder_name("intfloat/e5-small-v2") == "intfloat/e5-small-v2"
    assert resolve_encoder_name("3-small") == resolve_encoder_name("llm:3-small") == "llm:3-small"
    for invalid_specifier in (" ", "./gone"):
        with pytest.raises(UsageError):
            resolve_encoder_name(invalid_specifier)
