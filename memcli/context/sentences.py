"""Candidate sentences for a context, extracted from ranked turns, with their features."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from memcli.context.block import Excerpt, count_line_bytes
from memcli.models.word_vectors import load_word_vectors
from memcli.recall.candidates import Search
from memcli.recall.query import Query
from memcli.recall.search import ScoredTurn
from memcli.text.compression.annotation import Sentence, annotate_sentences, is_negation, load_word_list
from memcli.text.compression.deletions import strip_fillers
from memcli.text.sentences import PASSAGE_BYTES, split_passages
from memcli.text.words import extract_terms

# Turns are processed until their total length is this multiple of the budget.
_OVERSAMPLING_FACTOR = 4
_MIN_WINDOW_CHARACTERS = 2400
_MIN_TURN_COUNT = 8
_MAX_SHORT_ANSWER_TERMS = 2
_UNRELATED_COSINE = 0.3
_FIRST_PERSON_WORDS = frozenset(["i", "i'm", "i've", "i'd", "i'll", "my", "me", "we", "we're", "we've", "our"])
_CONTINUATION_WORDS = frozenset(
    ["it", "it's", "they", "they're", "he", "she", "he's", "she's", "also", "plus", "and", "then"]
)
_SECOND_PERSON_WORDS = frozenset(["you", "you're", "you've", "you'll", "your"])


@dataclass(frozen=True)
class SentenceCandidate:
    """A candidate sentence, and the preceding `question` if the sentence depends on it.

    `terms` are its terms that are not in the query. `similarity` is the cosine of its turn to the query.
    """

    excerpt: Excerpt
    question: Excerpt | None
    terms: set[str]
    similarity: float
    features: dict[str, float]

    @property
    def excerpts(self) -> tuple[Excerpt, ...]:
        return (self.question, self.excerpt) if self.question else (self.excerpt,)


@dataclass(frozen=True)
class _ParsedTurn:
    """A turn's quotable sentences, and the question that precedes it.

    `term_sets` has the terms of each sentence, followed by those of the question.
    """

    scored_turn: ScoredTurn
    question: Excerpt | None
    sentences: list[tuple[Excerpt, Sentence]]
    term_sets: list[set[str]]


def list_sentence_candidates(
    search: Search, ranked_turns: Sequence[ScoredTurn], budget_bytes: int, hidden_ids: Collection[str] = ()
) -> list[SentenceCandidate]:
    """Return candidates for `budget_bytes` from `ranked_turns`, best first.

    `hidden_ids` are not quoted as questions.
    """
    parsed_turns: list[_ParsedTurn] = []
    total_length = 0
    for scored_turn in ranked_turns:
        if total_length > _OVERSAMPLING_FACTOR * budget_bytes and len(parsed_turns) >= _MIN_TURN_COUNT:
            break
        start, end = _select_window(scored_turn, max(_MIN_WINDOW_CHARACTERS, budget_bytes))
        parsed_turns.append(
            _parse_turn(
                scored_turn,
                list(_extract_sentences(scored_turn, start, end)),
                _find_preceding_question(search, scored_turn, hidden_ids),
            )
        )
        total_length += end - start
    coverages = iter(
        _compute_soft_coverage(
            search, [sentence_terms for parsed_turn in parsed_turns for sentence_terms in parsed_turn.term_sets]
        )
    )
    return [
        candidate
        for parsed_turn in parsed_turns
        for candidate in _build_turn_candidates(
            search.query, parsed_turn, list(islice(coverages, len(parsed_turn.term_sets))), ranked_turns[0]
        )
    ]


def _select_window(scored_turn: ScoredTurn, length: int) -> tuple[int, int]:
    """Return a span of about `length` characters around the turn's focus, starting at a line or sentence boundary."""
    text = scored_turn.turn.text
    if len(text) <= length:
        return 0, len(text)
    start = max(0, min(text.find(scored_turn.focus) - length // 3, len(text) - length))
    # A window that starts inside a code fence would invert the classification of code and prose.
    fence_start = text.rfind("```", 0, start) if text.count("```", 0, start) % 2 else -1
    if fence_start >= 0 and start - fence_start < length:
        return fence_start, start + length
    boundaries = [
        position + 1
        for delimiter in ("\n", ". ", "。")
        if (position := text.find(delimiter, start, start + length // 4)) >= 0
    ]
    return min(boundaries, default=start) if start else 0, start + length


def _extract_sentences(scored_turn: ScoredTurn, start: int, end: int) -> Iterator[tuple[Excerpt, Sentence]]:
    """Yield the sentences from `start` to `end` of the turn, splitting very long ones into passages."""
    turn, text = scored_turn.turn, scored_turn.turn.text[start:end]
    sentences = annotate_sentences(text)
    for sentence in sentences[:-1] if end < len(turn.text) and len(sentences) > 2 else sentences:
        sentence_text, sentence_start = text[sentence.start : sentence.end], start + sentence.start
        if count_line_bytes(sentence_text) <= 2 * PASSAGE_BYTES:
            yield (
                Excerpt(
                    turn,
                    sentence_start,
                    sentence_start + len(sentence_text),
                    strip_fillers(text, sentence),
                    scored_turn.outdated,
                ),
                sentence,
            )
            continue
        offset = 0
        for passage in split_passages(sentence_text):
            offset = max(offset, sentence_text.find(passage[:40], offset))
            yield (
                Excerpt(
                    turn, sentence_start + offset, sentence_start + offset + len(passage), passage, scored_turn.outdated
                ),
                sentence,
            )
            offset += len(passage)


def _parse_turn(
    scored_turn: ScoredTurn, sentences: list[tuple[Excerpt, Sentence]], question: Excerpt | None
) -> _ParsedTurn:
    quotable = [
        pair
        for pair in sentences
        if not pair[1].is_pleasantry or (question and pair is sentences[0] and _is_possible_answer(pair[1]))
    ]
    quotable = quotable or (sentences if scored_turn.is_direct_match else [])
    texts = [*(excerpt.text for excerpt, _ in quotable), question.text if question else ""]
    return _ParsedTurn(scored_turn, question, quotable, [set(extract_terms(text)) for text in texts])


def _build_turn_candidates(
    query: Query, parsed_turn: _ParsedTurn, coverages: list[float], best_turn: ScoredTurn
) -> Iterator[SentenceCandidate]:
    scored_turn, question, sentences = parsed_turn.scored_turn, parsed_turn.question, parsed_turn.sentences
    *coverages, question_coverage = coverages
    focus_start, logit_gap = scored_turn.turn.text.find(scored_turn.focus), scored_turn.logit - best_turn.logit
    for index, (excerpt, sentence) in enumerate(sentences):
        sentence_terms = parsed_turn.term_sets[index]
        is_answer = bool(question) and index == 0
        novel_terms = sentence_terms - query.weights.keys()
        features = _compute_lexical_features(sentence, novel_terms, query.intents) | {
            "lead": logit_gap,
            "closeness": coverages[index],
            "closest": coverages[index] - max(coverages),
            "follows_close": coverages[index - 1] if index else 0,
            "goes_on": index > 0 and sentence.words[0].normalized in _CONTINUATION_WORDS,
            "answers": is_answer,
            "answers_close": question_coverage * is_answer,
            "out_of_focus": not (focus_start < excerpt.end and excerpt.start < focus_start + len(scored_turn.focus)),
            "sentences": math.log(min(len(sentences), 6)),
        }
        needs_question = excerpt.start == 0 and _is_short_answer(sentence, sentence_terms)
        yield SentenceCandidate(
            excerpt, question if needs_question else None, novel_terms, scored_turn.similarity, features
        )


def _is_short_answer(sentence: Sentence, sentence_terms: set[str]) -> bool:
    first_word = sentence.words[0].normalized
    return len(sentence_terms) <= _MAX_SHORT_ANSWER_TERMS or first_word == "yes" or is_negation(first_word)


def _is_possible_answer(sentence: Sentence) -> bool:
    """Return whether a pleasantry, such as "It was great!", could answer a question."""
    return not sentence.is_question and not any(
        word.is_name or word.normalized.startswith("thank") for word in sentence.words
    )


def _compute_lexical_features(sentence: Sentence, novel_terms: set[str], intents: frozenset[str]) -> dict[str, float]:
    """Compute the lexical features of `sentence`. `novel_terms` are its terms that are not in the query."""
    normalized_words = {word.normalized for word in sentence.words}
    is_first_person, later_words = not normalized_words.isdisjoint(_FIRST_PERSON_WORDS), sentence.words[1:]
    has_name = any(word.is_name for word in later_words[:-1]) or (
        any(word.is_name for word in later_words) and not normalized_words & load_word_list("social")
    )
    has_date = not normalized_words.isdisjoint(load_word_list("date"))
    has_number = any(word in load_word_list("number") or any(map(str.isdigit, word)) for word in normalized_words)
    return {
        "news": math.log(0.5 + len(novel_terms)),
        "social": len(normalized_words & load_word_list("social", "courteous", "filler")) / len(normalized_words),
        "own": is_first_person,
        "yours": not is_first_person and not normalized_words.isdisjoint(_SECOND_PERSON_WORDS),
        "asks": sentence.is_question,
        "names": has_name,
        "dates": has_date,
        "counts": has_number,
        "asked_for": (has_name and "name" in intents)
        or (has_date and "when" in intents)
        or (has_number and "amount" in intents),
    }


def _compute_soft_coverage(search: Search, term_sets: Sequence[set[str]]) -> list[float]:
    """Return, for each of `term_sets`, the IDF-weighted fraction of query terms that it or its synonyms cover."""
    query_terms, word_vectors = search.keywords.terms, load_word_vectors()
    if not query_terms or not term_sets:
        return [0.0] * len(term_sets)
    max_cosines = word_vectors.compute_max_cosines(
        word_vectors.get_rows(query_terms),
        [word_vectors.get_rows(["", *sentence_terms]) for sentence_terms in term_sets],
    )
    similarities = (max_cosines - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE)
    similarities = np.maximum(
        similarities, [[term in sentence_terms for sentence_terms in term_sets] for term in query_terms]
    )
    return list((search.keywords.normalized_idf @ similarities).tolist())


def _find_preceding_question(search: Search, scored_turn: ScoredTurn, hidden_ids: Collection[str]) -> Excerpt | None:
    """Return the last question of the previous turn, or None if it has none or the selector excludes it."""
    previous_turn, allowed_addresses = scored_turn.previous_turn, search.selection.allowed
    if not previous_turn or previous_turn.speaker == scored_turn.turn.speaker or previous_turn.id in hidden_ids:
        return None
    start = max(0, len(previous_turn.text) - PASSAGE_BYTES)
    if not any(sign in previous_turn.text[start:] for sign in "?？") or (
        allowed_addresses is not None and previous_turn.address not in allowed_addresses
    ):
        return None
    tail = previous_turn.text[start:]
    for sentence in reversed(annotate_sentences(tail)[bool(start) :]):
        if sentence.is_question and not sentence.is_pleasantry and extract_terms(text := strip_fillers(tail, sentence)):
            return Excerpt(previous_turn, start + sentence.start, start + sentence.end, text)
    return None
