"""Build a segment from consecutive turns: its text, title, entities, and the inputs of topics and summaries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memcli.passes.base import NewMemory
from memcli.segmentation import highlights, mentions, titles
from memcli.segmentation.llm import SegmentLabel
from memcli.segmentation.phrases import Phrase, Sentence, collect_name_words, parse_sentences
from memcli.store.rows import TurnRow
from memcli.text.periods import format_conversation_unit, to_wall_clock_seconds
from memcli.text.tokens import truncate_text

MAX_KEYWORDS = 8
MAX_CORE_TURNS = 4
# Only a prefix of each turn is parsed. The beginning of a reply is sufficient to identify its topic.
_MAX_CHARACTERS_BY_ROLE = {"assistant": 700, "document": 1500}
_DEFAULT_MAX_CHARACTERS = 4000
# Turns without nouns are classified as small talk unless they exceed this length, as source code does.
_MAX_SMALL_TALK_CHARACTERS = 200
_MAX_SHORT_NOTE_CHARACTERS = 200


class _ParsedTurn(NamedTuple):
    """A turn and its parsed sentences. `weight` is its contribution to the title."""

    turn: TurnRow
    role: highlights.Role
    sentences: list[Sentence]
    weight: float


class _Highlight(NamedTuple):
    parsed_turn: _ParsedTurn
    sentence: Sentence
    salience: float


def build_segment(
    turns: Sequence[TurnRow], speakers: Collection[str], label: SegmentLabel, has_vectors: bool
) -> NewMemory:
    """Build the segment of `turns`. `label` is a language model's title and entities for it, and may be empty."""
    parsed_turns = list(_parse_turns(turns, speakers))
    data = _extract_topic_data(parsed_turns, has_vectors) | _extract_mentions(parsed_turns, label)
    data["title"] = label.title or data["title"]
    max_salience = max([0.6 if data["phrases"] else 0.3, *(salience for *_, salience in data["highlights"])])
    summary_units = sorted({turn.time.date().isoformat() for turn in turns})
    summary_units += [] if turns[0].source == "note" else [format_conversation_unit(turns[0].conversation_id)]
    return NewMemory(
        kind="segment",
        text="\n".join(turn.text for turn in turns),
        sources=[turn.row_id for turn in turns],
        data={key: value for key, value in data.items() if value},
        importance=round(min(1.0, max_salience / 6), 2),
        lookup=str(turns[0].conversation_id),
        starts=min(to_wall_clock_seconds(turn.time) for turn in turns),
        ends=max(to_wall_clock_seconds(turn.time) for turn in turns),
        dependents=[
            ("compress", None),
            ("topics", str(turns[0].session_id)),
            *(("summarize", unit) for unit in summary_units),
        ],
    )


def _parse_turns(turns: Sequence[TurnRow], speakers: Collection[str]) -> Iterator[_ParsedTurn]:
    ignored_words = collect_name_words(speakers)
    for index, turn in enumerate(turns):
        role = _classify_role(turn, speakers)
        # A request to an assistant states the topic more precisely than the reply does.
        turn_weight = 0.4 if role == "assistant" else 1.6 if role == "user" and not index else 1.0
        yield _ParsedTurn(
            turn,
            role,
            parse_sentences(
                _truncate_at_sentence(turn.text, _MAX_CHARACTERS_BY_ROLE.get(role, _DEFAULT_MAX_CHARACTERS)),
                ignored_words,
            ),
            turn_weight,
        )


def _classify_role(turn: TurnRow, speakers: Collection[str]) -> highlights.Role:
    if turn.reference:
        return "document"
    if turn.speaker == "assistant":
        return "assistant"
    return "user" if "assistant" in speakers else "person" if len(speakers) > 1 else "note"


def _truncate_at_sentence(text: str, max_characters: int) -> str:
    """Truncate `text` to `max_characters`, at the end of a line or sentence if possible."""
    if len(text) <= max_characters:
        return text
    end = max(text.rfind(separator, max_characters // 2, max_characters) for separator in ("\n", ". ", "。"))
    return text[: end + 1 if end > 0 else max_characters]


def _extract_topic_data(parsed_turns: Sequence[_ParsedTurn], has_vectors: bool) -> dict[str, Any]:
    """Return `title`, the topic inputs `phrases`, `keywords` and `core`, and the summary input `highlights`.

    Each highlight is a tuple (turn id, start offset, end offset, salience).
    """
    weights = titles.compute_keyword_weights(
        (parsed_turn.sentences, parsed_turn.weight) for parsed_turn in parsed_turns
    )
    top_highlights = _select_highlights(parsed_turns, _select_top_keywords(weights))
    events = [
        (highlight.sentence, highlight.salience - highlights.SALIENCE_THRESHOLD)
        for highlight in top_highlights[:2]
        if highlight.salience > highlights.SALIENCE_THRESHOLD
    ]
    # Boost the terms of salient events, which make better titles than comments do.
    for sentence, boost in events:
        weights |= {key: weights[key] + 0.3 * boost * weight for key, weight in sentence.weights.items()}
    sentences = [(sentence, parsed_turn.weight) for parsed_turn in parsed_turns for sentence in parsed_turn.sentences]
    phrases = [phrase.text for phrase in titles.select_key_phrases(sentences + events, weights)]
    keywords = _select_top_keywords(weights) if phrases else {}
    longest_text = max((parsed_turn.turn.text for parsed_turn in parsed_turns), key=len)
    use_prefix_as_title = not phrases and (
        len(longest_text) > _MAX_SMALL_TALK_CHARACTERS or parsed_turns[0].role == "note"
    )
    return {
        "title": truncate_text(" ".join(parsed_turns[0].turn.text[:200].split()), 10)
        if use_prefix_as_title
        else titles.format_title(phrases),
        "phrases": phrases,
        "keywords": keywords,
        "core": _select_core_turns(parsed_turns, keywords) if has_vectors and keywords else [],
        "highlights": [
            (highlight.parsed_turn.turn.row_id, highlight.sentence.start, highlight.sentence.end, highlight.salience)
            for highlight in top_highlights
        ],
    }


def _select_top_keywords(weights: Mapping[str, float]) -> dict[str, float]:
    return {key: round(weights[key], 1) for key in sorted(weights, key=lambda key: -weights[key])[:MAX_KEYWORDS]}


def _select_highlights(parsed_turns: Sequence[_ParsedTurn], keywords: Mapping[str, float]) -> list[_Highlight]:
    """Return the salient sentences, best first, always including the best overall and the best with the top keyword."""
    scored_highlights = [
        _Highlight(
            parsed_turn,
            sentence,
            round(highlights.compute_salience(parsed_turn.turn.text, sentence, parsed_turn.role, keywords), 1),
        )
        for parsed_turn in parsed_turns
        for sentence in parsed_turn.sentences
    ]
    if (
        len(parsed_turns) == 1
        and scored_highlights
        and parsed_turns[0].role == "note"
        and scored_highlights[-1].sentence.end <= _MAX_SHORT_NOTE_CHARACTERS
    ):
        # The sentences of a short note depend on each other, so they form a single highlight.
        best_highlight = max(scored_highlights, key=lambda highlight: highlight.salience)
        merged_sentence = replace(
            best_highlight.sentence, start=scored_highlights[0].sentence.start, end=scored_highlights[-1].sentence.end
        )
        scored_highlights = [best_highlight._replace(sentence=merged_sentence)]
    scored_highlights = sorted(
        (highlight for highlight in scored_highlights if highlight.salience >= 0.8),
        key=lambda highlight: -highlight.salience,
    )
    max_highlights = 2 + min(4, sum(len(parsed_turn.sentences) for parsed_turn in parsed_turns) // 4)
    top_keyword = next(iter(keywords), "")
    keyword_highlight = next(
        (highlight for highlight in scored_highlights if top_keyword in highlight.sentence.weights), None
    )
    return [
        highlight
        for rank, highlight in enumerate(scored_highlights)
        if not rank
        or highlight is keyword_highlight
        or (rank < max_highlights and highlight.salience >= highlights.SALIENCE_THRESHOLD)
    ]


def _select_core_turns(parsed_turns: Sequence[_ParsedTurn], keywords: Mapping[str, float]) -> list[int]:
    """Return the addresses of the turns that best match `keywords`. Their embeddings represent the segment."""
    relevance = {
        parsed_turn.turn.address: parsed_turn.weight
        * sum(
            weight
            for key, weight in keywords.items()
            if any(key in sentence.weights for sentence in parsed_turn.sentences)
        )
        for parsed_turn in parsed_turns
    }
    top_addresses = sorted(relevance, key=lambda address: -relevance[address])[:MAX_CORE_TURNS]
    return [address for address in top_addresses if relevance[address] >= relevance[top_addresses[0]] / 3]


def _extract_mentions(parsed_turns: Sequence[_ParsedTurn], label: SegmentLabel) -> dict[str, Any]:
    def iter_names(selected_turns: Sequence[_ParsedTurn]) -> Iterator[Phrase]:
        return (name for parsed_turn in selected_turns for sentence in parsed_turn.sentences for name in sentence.names)

    # An assistant's lists contain many capitalized words that are false positives for first names.
    human_turns = [parsed_turn for parsed_turn in parsed_turns if parsed_turn.role != "assistant"]
    assistant_names = [
        name
        for name in iter_names([parsed_turn for parsed_turn in parsed_turns if parsed_turn.role == "assistant"])
        if len(name.words) > 1
    ]
    people, place_names = mentions.extract_entities([*iter_names(human_turns), *assistant_names])
    people += [name for name in label.people if name not in (*people, *place_names)]
    place_names += [name for name in label.places if name not in (*people, *place_names)]
    dates = mentions.extract_dates(
        (parsed_turn.turn.text[:_DEFAULT_MAX_CHARACTERS], parsed_turn.turn.time) for parsed_turn in human_turns
    )
    return {"people": people[: mentions.MAX_MENTIONS], "places": place_names[: mentions.MAX_MENTIONS], "dates": dates}
