from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli import Journal, StoreError
from memcli.embedding.service import embed_pending_turns
from memcli.recall.ranker import load_ranker
from memcli.store import vectors
from memcli.store.bits import SignBitIndex
from memcli.store.connection import Store
from memcli.store.search import Indexes
from memcli.text.excerpt import extract_excerpt, find_matching_spans
from memcli.text.words import extract_terms


class ClusteredEncoder:
    """An encoder that returns clustered random vectors, seeded by the integer value of each text."""

    name, local = "scattered", True

    def can_read(self, text):
        return True

    def encode(self, texts):
        def sample_gaussian(seed):
            return np.random.default_rng(seed).normal(size=384)

        embeddings = np.array(
            [sample_gaussian(int(text)) + sample_gaussian(10**6 + int(text) % 100) for text in texts], np.float32
        )
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


def test_vector_search_finds_nearest_turns_globally_and_within_a_subset(tmp_path):
    with Journal(tmp_path / "many.db", encoder=ClusteredEncoder()) as journal:
        journal.add([{"text": str(number), "conversation": str(number // 50)} for number in range(2000)], defer=True)
        embed_pending_turns(journal.services)
        indexes = Indexes(journal.services.store)
        addresses, stored_vectors = indexes.load_passages(indexes.list_addresses_between(0, 2**40))
        for query in ClusteredEncoder().encode(["5007", "5042"]):
            order = addresses[np.argsort(-(stored_vectors @ query))]
            assert set(indexes.find_nearest(query, 10)) == set(order[:10])
            for within in (order[1000:], order[400:]):
                nearest_addresses = indexes.find_nearest(query, 10, np.sort(within))
                assert len(nearest_addresses) == 10
                assert set(nearest_addresses) <= set(within[:100])


@pytest.mark.parametrize("dimensions", [384, 24])
def test_in_memory_sign_bit_search_matches_sqlite_vec(dimensions):
    embeddings = np.random.default_rng(0).normal(size=(2500, dimensions)).astype(np.float32)
    with closing(Store(None)) as store, store.begin_write():
        vectors.insert_vectors(
            store, vectors.get_or_create_index(store, "any"), [(5000 + offset, 0) for offset in range(2500)], embeddings
        )
        vectors.delete_vectors(store, range(5000, 7500, 7))
        index, hamming_distance = (
            vectors.get_active_index(store),
            lambda address: ((embeddings[address - 5000] > 0) != (embeddings[7] > 0)).sum(),
        )
        sql = f"select distance from {index.bits_table} where bits match vec_bit(?) and k = 40"
        bits = SignBitIndex(store, index)
        assert set(bits.addresses) == set(range(5000, 7500)) - set(range(5000, 7500, 7))
        assert sorted(map(hamming_distance, bits.find_nearest(embeddings[7], 40))) == store.fetch_column(
            sql, (vectors.encode_sign_bits(embeddings[7]),)
        )
        store.execute_sql(f"update {index.bits_table}_vector_chunks00 set vectors = x'00'")
        with pytest.raises(StoreError, match="doctor"):
            SignBitIndex(store, index)


def test_feature_contributions_sum_to_network_scores():
    rng = np.random.default_rng(0)
    for network in load_ranker().values():
        features = dict(
            zip(network.names, rng.normal(network.mean, network.scale, (30, len(network.names))).T, strict=True)
        )
        differences = network.compute_scores(features) - np.sum(
            list(network.compute_contributions(features).values()), axis=0
        )
        assert np.ptp(differences) < 1e-6


def test_excerpt_contains_matching_sentence_and_adjacent_text():
    text = "Nothing to see here. " * 30 + "The tortoise needs calcium. " + "More of the same. " * 30
    result = extract_excerpt(text, extract_terms("tortoises"), "", 80)
    assert "The tortoise needs calcium." in result
    assert result.startswith("… ")
    assert result.endswith(" …")


@given(st.text("ab .。\n图", max_size=400), st.text("ab .。\n图", max_size=400))
def test_excerpt_respects_max_length_and_contains_match(prefix, suffix):
    result = extract_excerpt(f"{prefix} quince {suffix}", extract_terms("quince"), "", 60)
    assert "quince" in result
    assert len(result) <= 64


def test_matching_spans_cover_whole_words_and_cjk_bigrams():
    text = "Zoë's baking, 去图书馆"
    assert [text[start:end] for start, end in find_matching_spans(text, extract_terms("zoe baked 图书馆"))] == [
        "Zoë's",
        "baking",
        "图书",
        "书馆",
    ]
