"""Assign segments to topics by incremental clustering.

A segment is compared only with recent earlier segments that share a keyword, so the cost is independent of journal size
and the result is deterministic. It must be similar to both the topic's nearest segment and its seed (first) segment,
which prevents topic drift.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from memcli.models.encoder import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, Vectors
from memcli.models.llm import INTEGER_SCHEMA, LanguageModel, build_object_schema
from memcli.passes.base import NewMemory, PassContext
from memcli.segmentation import lines
from memcli.store import topics, vectors
from memcli.store.topics import SegmentMetadata
from memcli.store.visibility import UNRESTRICTED
from memcli.text.tokens import truncate_text
from memcli.text.words import extract_terms

JOIN_THRESHOLD = 0.42
# A language model decides the scores between these two thresholds.
REJECT_THRESHOLD, ACCEPT_THRESHOLD = 0.3, 0.6
MAX_TOPIC_SEGMENTS = 200
_MAX_QUERY_KEYWORDS = 3
_MAX_TURNS_PER_KEYWORD = 30
_MAX_CANDIDATES = 12

_INSTRUCTIONS = """You are shown a new piece of a conversation and some numbered topics.
Give the number of the topic that is on the same particular subject as the new piece, or 0 if there is none."""
_SCHEMA = build_object_schema(topic=INTEGER_SCHEMA)
# A weak model always selects the first option. Listing this distractor first detects such replies.
_DISTRACTOR = "Lighthouse lenses. The keeper polished the prisms before the storm."


@dataclass(slots=True)
class _SegmentNode:
    """A segment with its L2-normalized keyword weights, its topic id and its lazily loaded embedding."""

    segment: SegmentMetadata
    keywords: dict[str, float]
    topic_id: str = ""
    vector: Vectors | None = None
    by_model: bool = False


def _build_node(segment: SegmentMetadata, topic_id: str = "") -> _SegmentNode:
    weights: dict[str, float] = segment.data.get("keywords", {})
    norm = math.hypot(*weights.values()) or 1
    return _SegmentNode(segment, {key: weight / norm for key, weight in weights.items()}, topic_id)


class TopicLinker:
    """Assigns the segments of one batch of sessions to topics, in order, caching the uncommitted assignments."""

    def __init__(self, pass_context: PassContext) -> None:
        self._pass_context = pass_context
        self._store, self._model = pass_context.store, pass_context.model
        index = vectors.get_active_index(pass_context.store)
        # The thresholds are calibrated for these encoders. With any other, similarity uses only keywords.
        self._use_vectors = index is not None and index.name in (DEFAULT_ENCODER, MULTILINGUAL_ENCODER)
        self._nodes_by_session: dict[int, list[_SegmentNode]] = {}
        self._seeds_by_topic: dict[str, _SegmentNode | None] = {}

    def link_session(self, session_id: int) -> list[NewMemory]:
        """Return a `link` memory for each segment of session `session_id` that has keywords."""
        linked_nodes = self._nodes_by_session[session_id] = []
        model_links = self._pass_context.list_model_outputs(str(session_id), "link")
        model_topic_ids = {(link.data["segment"], link.data["version"]): link.lookup for link in model_links}
        for segment in sorted(
            topics.list_session_segments(self._store, UNRESTRICTED, [session_id]),
            key=lambda segment: segment.sources[0],
        ):
            if (node := _build_node(segment)).keywords:
                model_topic_id = model_topic_ids.get((segment.id, segment.digest + segment.private))
                node.by_model = model_topic_id is not None
                node.topic_id = model_topic_id or self._select_topic(node) or segment.uid
                self._seeds_by_topic[segment.uid] = node
                linked_nodes.append(node)
        return [
            NewMemory(
                kind="link",
                text="",
                sources=node.segment.sources[:1],
                data={"segment": node.segment.id, "version": node.segment.digest + node.segment.private},
                lookup=node.topic_id,
                starts=session_id,
                dependents=[("topics", node.topic_id)],
                by_model=node.by_model,
            )
            for node in linked_nodes
        ]

    def _select_topic(self, new_node: _SegmentNode) -> str | None:
        ranked_topics = [
            (score, nearest_node)
            for score, nearest_node in self._rank_topics(new_node)[:3]
            if score > REJECT_THRESHOLD
            and topics.count_topic_segments(self._store, nearest_node.topic_id, new_node.segment.session_id)
            < MAX_TOPIC_SEGMENTS
        ]
        if not ranked_topics:
            return None
        if self._model and not new_node.segment.private and ranked_topics[0][0] < ACCEPT_THRESHOLD:
            choice = self._request_topic_choice(self._model, new_node, [node for _, node in ranked_topics])
            if choice is not None:
                new_node.by_model = True
                return ranked_topics[choice - 1][1].topic_id if choice else None
        return ranked_topics[0][1].topic_id if ranked_topics[0][0] >= JOIN_THRESHOLD else None

    def _rank_topics(self, new_node: _SegmentNode) -> list[tuple[float, _SegmentNode]]:
        """Return (score, nearest segment) for each candidate topic, best first."""
        members_by_topic: dict[str, list[_SegmentNode]] = {}
        for node in self._find_candidates(new_node):
            members_by_topic.setdefault(node.topic_id, []).append(node)
        seeds = {topic_id: self._get_seed(members[0], new_node) for topic_id, members in members_by_topic.items()}
        self._load_embeddings(
            [new_node, *seeds.values(), *(node for members in members_by_topic.values() for node in members)]
        )
        ranked_topics = []
        for topic_id, members in members_by_topic.items():
            similarities = [_compute_similarity(new_node, node) for node in members]
            # A small bonus for multiple matching members prevents a topic from splitting.
            score = (
                0.65 * max(similarities)
                + 0.35 * _compute_similarity(new_node, seeds[topic_id])
                + 0.01 * min(3, len(members) - 1)
            )
            ranked_topics.append((score, members[similarities.index(max(similarities))]))
        return sorted(ranked_topics, key=lambda pair: -pair[0])

    def _find_candidates(self, new_node: _SegmentNode) -> list[_SegmentNode]:
        """Return the earlier segments with the same privacy as `new_node` and the highest keyword similarity."""
        current_session_id = new_node.segment.session_id
        session_ids = {current_session_id: None}
        for key in list(new_node.keywords)[:_MAX_QUERY_KEYWORDS]:
            query_terms = (
                key.split() if key.isascii() else [term for term in extract_terms(key) if len(term) > 1] or [key]
            )
            session_ids |= dict.fromkeys(
                topics.find_sessions_with_terms(self._store, query_terms, current_session_id, _MAX_TURNS_PER_KEYWORD)
            )
        if uncached_ids := [session_id for session_id in session_ids if session_id not in self._nodes_by_session]:
            self._load_sessions(uncached_ids)
        scored_nodes = [
            (_compute_keyword_similarity(new_node, node), node)
            for session_id in session_ids
            for node in self._nodes_by_session[session_id]
            if node.segment.private == new_node.segment.private
            and not new_node.keywords.keys().isdisjoint(node.keywords)
        ]
        return [node for _, node in sorted(scored_nodes, key=lambda pair: -pair[0])[:_MAX_CANDIDATES]]

    def _load_sessions(self, session_ids: Sequence[int]) -> None:
        topic_by_segment = topics.map_segments_to_topics(self._store, session_ids)
        self._nodes_by_session |= {session_id: [] for session_id in session_ids}
        for segment in sorted(
            topics.list_session_segments(self._store, UNRESTRICTED, session_ids), key=lambda segment: segment.sources[0]
        ):
            if segment.id in topic_by_segment:
                self._nodes_by_session[segment.session_id].append(_build_node(segment, topic_by_segment[segment.id]))

    def _get_seed(self, member: _SegmentNode, new_node: _SegmentNode) -> _SegmentNode:
        """Return the first segment of the topic of `member`, or `member` if it is missing or differs in privacy."""
        if member.topic_id not in self._seeds_by_topic:
            segment = topics.get_seed_segment(self._store, UNRESTRICTED, member.topic_id)
            self._seeds_by_topic[member.topic_id] = _build_node(segment) if segment else None
        seed = self._seeds_by_topic[member.topic_id]
        return seed if seed and seed.segment.private == new_node.segment.private else member

    def _load_embeddings(self, nodes: Iterable[_SegmentNode]) -> None:
        unembedded_nodes = [node for node in nodes if node.vector is None and "core" in node.segment.data]
        if not unembedded_nodes or not self._use_vectors:
            return
        turn_vectors = vectors.load_turn_vectors(
            self._store, [address for node in unembedded_nodes for address in node.segment.data["core"]]
        )
        for node in unembedded_nodes:
            if rows := [turn_vectors[address] for address in node.segment.data["core"] if address in turn_vectors]:
                # Scale slightly above the mean: with unit normalization, any two long segments would have high
                # similarity.
                node.vector = np.sum(rows, axis=0) / len(rows) ** 0.85

    def _request_topic_choice(
        self, model: LanguageModel, new_node: _SegmentNode, candidates: Sequence[_SegmentNode]
    ) -> int | None:
        """Return the 1-based index in `candidates` that `model` selects, 0 for no match, or None if invalid."""

        def format_node(node: _SegmentNode) -> str:
            highlight_text = " ".join(line.text for line in lines.load_highlight_lines(self._store, [node.segment]))
            return truncate_text(f"{node.segment.data['title']}. {highlight_text}", 250)

        choices = [_DISTRACTOR, *map(format_node, candidates)]
        data = [
            f"New piece: {format_node(new_node)}",
            *(f"[{position}] {choice}" for position, choice in enumerate(choices, 1)),
        ]
        return model.ask_json(_INSTRUCTIONS, "\n".join(data), _SCHEMA, partial(_parse_reply, len(candidates)))


def _parse_reply(candidate_count: int, reply: Any) -> int:
    if reply["topic"] == 0:
        return 0
    if not 2 <= reply["topic"] <= candidate_count + 1:
        raise ValueError("its topic number is not one of the candidate topics")
    return int(reply["topic"]) - 1


def _compute_keyword_similarity(first: _SegmentNode, second: _SegmentNode) -> float:
    return sum(weight * second.keywords[key] for key, weight in first.keywords.items() if key in second.keywords)


def _compute_similarity(first: _SegmentNode, second: _SegmentNode) -> float:
    """Return a similarity from 0 to about 1: the keyword cosine, plus the embedding cosine if both have a vector."""
    top_keyword_bonus = 0.1 * (next(iter(first.keywords)) == next(iter(second.keywords), None))
    if first.vector is None or second.vector is None:
        return 0.15 + _compute_keyword_similarity(first, second) + top_keyword_bonus
    return (
        0.5 * _compute_keyword_similarity(first, second)
        + 0.55 * float(first.vector @ second.vector)
        + top_keyword_bonus
    )
