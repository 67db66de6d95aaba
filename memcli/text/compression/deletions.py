"""Select spans to delete. A method yields deletions, least lossy first, which apply until the rate is reached."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memcli.text.compression.annotation import (
    Sentence,
    Word,
    annotate_sentences,
    has_uppercase,
    is_negation,
    load_word_list,
)
from memcli.text.words import STOP_WORDS

DEFAULT_RATE = 0.75

# Deleting the article before one of these words changes the meaning.
_QUANTITY_WORDS = frozenset(["little", "bit", "lot", "while"])
_SHORT_ANSWER_WORDS = 6


class _Deletion(NamedTuple):
    """A span to delete from the text at `turn_index`."""

    turn_index: int
    start: int
    end: int


class _TurnSentence(NamedTuple):
    """A sentence of the text at `turn_index`. `is_paired` marks a question or answer that needs its counterpart."""

    turn_index: int
    sentence: Sentence
    is_paired: bool

    def make_deletion(self, span: Word | Sentence) -> _Deletion:
        return _Deletion(self.turn_index, span.start, span.end)


def compress_by_rules(texts: Sequence[str], rate: float, speakers: Iterable[str] = ()) -> list[str]:
    """Compress `texts`, consecutive turns, to `rate` of their length, or as far as essential words allow.

    Deletes pleasantries first, then fillers, redundant acknowledgements, articles and other function words. If `rate`
    is below `DEFAULT_RATE`, also deletes the least informative sentences. A sentence that names one of `speakers` may
    be deleted, so the caller must print each turn with its speaker.
    """
    return _apply_deletions(
        texts, _iterate_rule_deletions(texts, {name.lower() for name in speakers}, rate < DEFAULT_RATE), rate
    )


def compress_by_scores(texts: Sequence[str], rate: float, score_words: Callable[[list[str]], list[float]]) -> list[str]:
    """Compress `texts` to `rate` of their length by deleting the words with the lowest `score_words` scores."""
    words = [
        (turn_index, word)
        for turn_index, text in enumerate(texts)
        for sentence in annotate_sentences(text)
        for word in sentence.words
    ]
    scores = score_words([texts[turn_index][word.start : word.end].strip() for turn_index, word in words])
    is_cased = [has_uppercase(text) for text in texts]
    ranked_words = sorted(zip(scores, words, strict=True))
    deletions = (
        _Deletion(turn_index, word.start, word.end)
        for _, (turn_index, word) in ranked_words
        if not word.is_essential and (is_cased[turn_index] or word.normalized in STOP_WORDS)
    )
    return _apply_deletions(texts, deletions, rate)


def strip_fillers(text: str, sentence: Sentence) -> str:
    """Return `sentence` of `text` without its leading interjection and fillers, capitalized like the original."""
    original, fillers = text[sentence.start : sentence.end], _find_fillers(text, sentence)
    stripped_text = _delete_spans(
        original, [(word.start - sentence.start, word.end - sentence.start) for word in fillers]
    )
    return (
        stripped_text[0].upper() + stripped_text[1:]
        if original[0].isupper() and re.match(r"[a-z']+[ ,]", stripped_text)
        else stripped_text
    )


def _apply_deletions(texts: Sequence[str], deletions: Iterable[_Deletion], rate: float) -> list[str]:
    excess_length = sum(map(len, texts)) * (1 - rate)
    deleted_masks = [bytearray(len(text)) for text in texts]
    spans: list[list[tuple[int, int]]] = [[] for _ in texts]
    for turn_index, start, end in deletions:
        if excess_length <= 0:
            break
        excess_length -= deleted_masks[turn_index].count(0, start, end)
        deleted_masks[turn_index][start:end] = b"\1" * (end - start)
        spans[turn_index].append((start, end))
    return [_delete_spans(text, text_spans) for text, text_spans in zip(texts, spans, strict=True)]


def _delete_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, offset = [], 0
    for start, end in sorted(spans):
        parts.append(text[offset:start])
        offset = max(offset, end)
    return "".join([*parts, text[offset:]]).strip()


def _iterate_rule_deletions(texts: Sequence[str], speakers: set[str], is_lossy: bool) -> Iterator[_Deletion]:
    turn_sentences = _annotate_conversation(texts)
    deletable = [
        candidate
        for candidate in turn_sentences
        if not candidate.is_paired and _extract_names(candidate.sentence) <= speakers
    ]
    yield from (
        candidate.make_deletion(candidate.sentence) for candidate in deletable if candidate.sentence.is_pleasantry
    )
    for candidate in turn_sentences:
        if not candidate.is_paired:
            yield from map(candidate.make_deletion, _find_fillers(texts[candidate.turn_index], candidate.sentence))
    deletable = [candidate for candidate in deletable if not any(word.is_literal for word in candidate.sentence.words)]
    new_word_counts = _count_new_words(turn_sentences)
    yield from (
        candidate.make_deletion(candidate.sentence)
        for candidate in deletable
        if _is_acknowledgement(candidate.sentence) and not new_word_counts[id(candidate)]
    )
    for heading in ("article", "glue"):
        for candidate in turn_sentences:
            yield from map(
                candidate.make_deletion,
                _iterate_deletable_words(texts[candidate.turn_index], candidate.sentence, load_word_list(heading)),
            )
    if is_lossy:
        is_cased = [has_uppercase(text) for text in texts]
        deletable.sort(key=lambda candidate: new_word_counts[id(candidate)] / len(candidate.sentence.words))
        yield from (
            candidate.make_deletion(candidate.sentence) for candidate in deletable if is_cased[candidate.turn_index]
        )


def _annotate_conversation(texts: Sequence[str]) -> list[_TurnSentence]:
    annotated_turns = [annotate_sentences(text) for text in texts]
    paired_ids = set()
    for turn_index in range(1, len(annotated_turns)):
        question = next(filter(_expects_answer, reversed(annotated_turns[turn_index - 1])), None)
        if question and not question.is_pleasantry and annotated_turns[turn_index]:
            answer = annotated_turns[turn_index][0]
            paired_ids.add(id(answer))
            if len(answer.words) <= _SHORT_ANSWER_WORDS or is_negation(answer.words[0].normalized):
                paired_ids.add(id(question))
    return [
        _TurnSentence(turn_index, sentence, id(sentence) in paired_ids)
        for turn_index, sentences in enumerate(annotated_turns)
        for sentence in sentences
    ]


def _expects_answer(sentence: Sentence) -> bool:
    return sentence.is_question or any(word.normalized == "let's" for word in sentence.words[:3])


def _extract_names(sentence: Sentence) -> set[str]:
    return {word.normalized for word in sentence.words if word.is_name}


def _count_new_words(turn_sentences: Sequence[_TurnSentence]) -> dict[int, int]:
    """Map the `id()` of each of `turn_sentences` to the count of content words that first occur in it."""
    seen_words = set(STOP_WORDS | load_word_list("social", "courteous", "filler"))
    counts = {}
    for turn_sentence in turn_sentences:
        new_words = {word.normalized for word in turn_sentence.sentence.words if not word.is_name} - seen_words
        counts[id(turn_sentence)] = len(new_words)
        seen_words |= new_words
    return counts


def _is_acknowledgement(sentence: Sentence) -> bool:
    normalized_words = {word.normalized for word in sentence.words}
    return not normalized_words.isdisjoint(load_word_list("social")) and normalized_words.isdisjoint(
        ["i", "i'm", "my", "we", "our"]
    )


def _find_fillers(text: str, sentence: Sentence) -> list[Word]:
    """Return the leading interjection and the filler words of `sentence`."""
    words, interjection_length = sentence.words, 0
    for length in range(1, min(4, len(words))):
        if text[words[length - 1].start : words[length - 1].end].rstrip().endswith((",", "，")):
            phrase = " ".join(word.normalized for word in words[:length])
            # "Thanks, Ana!" would leave a bare name.
            if phrase in load_word_list("opener") and not all(word.is_name for word in words[length:]):
                interjection_length = 0 if any(word.is_essential for word in words[:length]) else length
            break
    fillers = [
        word
        for word in _iterate_deletable_words(text, sentence, load_word_list("filler"))
        if word not in words[:interjection_length]
    ]
    return [words[0]._replace(end=words[interjection_length - 1].end), *fillers] if interjection_length else fillers


def _iterate_deletable_words(text: str, sentence: Sentence, vocabulary: frozenset[str]) -> Iterator[Word]:
    """Yield the words of `sentence` in `vocabulary`, except in phrases like "not really", "a few" or "two to three"."""
    words = sentence.words
    for index in (index for index, word in enumerate(words[:-1]) if word.normalized in vocabulary):
        word, next_word = words[index], words[index + 1]
        has_punctuation = not re.fullmatch(r"[\w'’]+\s*", text[word.start : word.end])
        depends_on_neighbour = (
            next_word.is_literal
            or next_word.normalized in _QUANTITY_WORDS
            or (index > 0 and words[index - 1].is_literal)
        )
        # "A really old one" must not become "a old one".
        depends_on_neighbour |= (
            index > 0 and words[index - 1].normalized in ("a", "an") and word.normalized in load_word_list("filler")
        )
        if not (word.is_essential or has_punctuation or depends_on_neighbour):
            yield word
