"""Test doubles for large models: a seeded BERT checkpoint, its numpy reference, and an `llm` embedding model."""

import json
import math
import string

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from memcli.models import encoder

HIDDEN_SIZE, HEAD_COUNT, LAYER_COUNT = 32, 4, 2
LETTERS = string.ascii_lowercase + string.digits
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *LETTERS, *(f"##{letter}" for letter in LETTERS), "cat", "dog", "the"]
LABEL_COUNTS = {"BertModel": 0, "BertForSequenceClassification": 1, "BertForTokenClassification": 2}


@pytest.fixture
def graph_cache_directory(tmp_path, monkeypatch):
    """The graph cache directory, redirected from the user's cache to `tmp_path`."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache/graphs"


@pytest.fixture
def embedding_model(tmp_path, monkeypatch):
    """The `llm` embedding model "letters", which counts letters. It logs inputs in `sent`, up to `fail_after`."""
    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path / "llm"))
    import llm

    class LetterCountModel(llm.EmbeddingModel):
        model_id, fail_after = "letters", math.inf

        def embed_batch(self, texts):
            for text in texts:
                if len(self.sent) >= self.fail_after:
                    raise RuntimeError("out of credit")
                self.sent.append(text)
                yield [float(text.lower().count(letter)) for letter in string.ascii_lowercase]

    class Plugin:
        __name__ = "letters"

        @llm.hookimpl
        def register_embedding_models(self, register):
            register(model)

    model = LetterCountModel()
    model.sent = []
    llm.plugins.pm.register(Plugin(), name="letters")
    yield model
    llm.plugins.pm.unregister(name="letters")
    encoder._encoder_cache.pop("llm:letters", None)


def write_checkpoint(directory, architecture="BertModel", seed=0):
    """Write a seeded BERT checkpoint to `directory`, and return its path as a string."""
    directory.mkdir(parents=True, exist_ok=True)
    config = {
        "architectures": [architecture],
        "model_type": "bert",
        "hidden_act": "gelu",
        "num_hidden_layers": LAYER_COUNT,
        "num_attention_heads": HEAD_COUNT,
    }
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "tokenizer.json").write_text(json.dumps(_build_tokenizer_config()))
    save_file(
        _generate_tensors(LABEL_COUNTS[architecture], np.random.default_rng(seed)), directory / "model.safetensors"
    )
    return str(directory)


def _build_tokenizer_config():
    special_tokens = [{"SpecialToken": {"id": name, "type_id": 0}} for name in ("[CLS]", "[SEP]")]
    single_template = [special_tokens[0], {"Sequence": {"id": "A", "type_id": 0}}, special_tokens[1]]
    second_sequence = [{"Sequence": {"id": "B", "type_id": 1}}, {"SpecialToken": {"id": "[SEP]", "type_id": 1}}]
    ids = {token: index for index, token in enumerate(VOCABULARY)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": single_template,
            "pair": single_template + second_sequence,
            "special_tokens": {name: {"id": name, "ids": [ids[name]], "tokens": [name]} for name in ("[CLS]", "[SEP]")},
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }


def _generate_tensors(label_count, rng):
    prefix = "bert." if label_count else ""
    tables = {"word": len(VOCABULARY), "position": 512, "token_type": 2}
    tensors = {
        f"{prefix}embeddings.{name}_embeddings.weight": rng.normal(size=(row_count, HIDDEN_SIZE))
        for name, row_count in tables.items()
    }
    dense_shapes = {f"{prefix}pooler.dense": (HIDDEN_SIZE, HIDDEN_SIZE)} | (
        {"classifier": (label_count, HIDDEN_SIZE)} if label_count else {}
    )
    layer_norm_names = [f"{prefix}embeddings"]
    for layer in (f"{prefix}encoder.layer.{layer_index}" for layer_index in range(LAYER_COUNT)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            dense_shapes[f"{layer}.attention.{name}"] = (HIDDEN_SIZE, HIDDEN_SIZE)
        dense_shapes |= {
            f"{layer}.intermediate.dense": (2 * HIDDEN_SIZE, HIDDEN_SIZE),
            f"{layer}.output.dense": (HIDDEN_SIZE, 2 * HIDDEN_SIZE),
        }
        layer_norm_names += [f"{layer}.attention.output", f"{layer}.output"]
    for name, shape in dense_shapes.items():
        tensors[f"{name}.weight"] = rng.normal(0, shape[1] ** -0.5, shape)
        tensors[f"{name}.bias"] = rng.normal(0, 0.2, shape[0])
    for name in layer_norm_names:
        tensors[f"{name}.LayerNorm.weight"] = rng.normal(1, 0.2, HIDDEN_SIZE)
        tensors[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.2, HIDDEN_SIZE)
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


class ReferenceBert:
    """A full-precision, unbatched BERT implementation."""

    def __init__(self, directory):
        tensors = load_file(f"{directory}/model.safetensors")
        self.weights = {name.removeprefix("bert."): tensor for name, tensor in tensors.items()}

    def apply_dense(self, name, values):
        return values @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def apply_layer_norm(self, name, values):
        standardised_values = (values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True)
        return standardised_values * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]

    def compute_hidden_states(self, tokens, types=None):
        rows = {
            "word": [VOCABULARY.index(token) for token in tokens],
            "position": list(range(len(tokens))),
            "token_type": types or [0] * len(tokens),
        }
        values = sum(
            self.weights[f"embeddings.{name}_embeddings.weight"][row_indices] for name, row_indices in rows.items()
        )
        values = self.apply_layer_norm("embeddings", values)
        for layer_index in range(LAYER_COUNT):
            values = self.apply_layer(f"encoder.layer.{layer_index}", values)
        return values

    def apply_layer(self, name, values):
        query, key, value = (
            self.apply_dense(f"{name}.attention.self.{projection}", values)
            .reshape(len(values), HEAD_COUNT, -1)
            .transpose(1, 0, 2)
            for projection in ("query", "key", "value")
        )
        attention = np.exp(query @ key.transpose(0, 2, 1) / math.sqrt(HIDDEN_SIZE / HEAD_COUNT))
        attention_output = (
            (attention / attention.sum(-1, keepdims=True) @ value).transpose(1, 0, 2).reshape(values.shape)
        )
        values = values + self.apply_dense(f"{name}.attention.output.dense", attention_output)
        values = self.apply_layer_norm(f"{name}.attention.output", values)
        intermediate = self.apply_dense(f"{name}.intermediate.dense", values)
        intermediate = intermediate * (1 + np.vectorize(math.erf)(intermediate / math.sqrt(2))) / 2
        return self.apply_layer_norm(f"{name}.output", values + self.apply_dense(f"{name}.output.dense", intermediate))
