"""Extract keywords and key phrases from turns, and format a title from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from memcli.segmentation.phrases import Phrase, Sentence
from memcli.text.words import has_cjk

SMALL_TALK_TITLE = "Small talk"
MAX_TITLE_CHARACTERS = 56
# Phrase score thresholds: absolute, relative to the best phrase, and relative for a single common word.
_MIN_PHRASE_SCORE = 0.5
_MIN_RELATIVE_SCORE = 0.5
_MIN_COMMON_WORD_RELATIVE_SCORE = 0.8


def compute_keyword_weights(turns: Iterable[tuple[Sequence[Sentence], float]]) -> dict[str, float]:
    """Return each term's weight, given (sentences, turn weight) pairs. Terms in several turns score highest."""
    weights: dict[str, float] = {}
    frequencies: defaultdict[str, float] = defaultdict(float)
    for sentences, turn_weight in turns:
        seen_keys: set[str] = set()
        for sentence in sentences:
            for key, weight in sentence.weights.items():
                weights[key] = max(weight, weights.get(key, 0))
                frequencies[key] += turn_weight / 8 if key in seen_keys else turn_weight
            seen_keys.update(sentence.weights)
    return {key: weight * frequencies[key] ** 0.8 for key, weight in weights.items()}


def select_key_phrases(sentences: Iterable[tuple[Sentence, float]], weights: Mapping[str, float]) -> list[Phrase]:
    """Return up to four phrases with no shared word, best first, given (sentence, turn weight) pairs."""
    phrase_counts: dict[tuple[str, ...], tuple[Phrase, float]] = {}
    for sentence, turn_weight in sentences:
        for phrase in sentence.phrases:
            keys = tuple(word.key for word in phrase.words)
            first_phrase, frequency = phrase_counts.get(keys, (phrase, 0.0))
            phrase_counts[keys] = first_phrase, frequency + turn_weight

    def score_phrase(keys: tuple[str, ...]) -> float:
        max_weight, *other_weights = sorted((weights.get(key, 0.0) for key in set(keys)), reverse=True)
        total_weight = max_weight + sum(
            weight * discount for weight, discount in zip(other_weights, (0.5, 0.25), strict=False)
        )
        return float(total_weight * min(phrase_counts[keys][1], 3) ** 0.45)

    ranked_phrases = sorted(((score_phrase(keys), keys) for keys in phrase_counts), key=lambda pair: -pair[0])
    selected_phrases: list[Phrase] = []
    used_prefixes: set[str] = set()
    for score, keys in ranked_phrases:
        if score < max(_MIN_PHRASE_SCORE, _MIN_RELATIVE_SCORE * ranked_phrases[0][0]) or len(selected_phrases) == 4:
            break
        phrase = phrase_counts[keys][0]
        is_common_word = len(keys) == 1 and phrase.words[0].weight < 0.85
        prefixes = {key[:5] for key in keys}  # Compare prefixes to reject "counseling and counselor".
        if used_prefixes.isdisjoint(prefixes) and not (
            is_common_word and score < _MIN_COMMON_WORD_RELATIVE_SCORE * ranked_phrases[0][0]
        ):
            selected_phrases.append(phrase)
            used_prefixes |= prefixes
    return selected_phrases


def format_title(phrases: Sequence[str]) -> str:
    """Join the first two `phrases`, or use only the first if the result exceeds `MAX_TITLE_CHARACTERS`."""
    if not phrases:
        return SMALL_TALK_TITLE
    text = (", " if "가" <= phrases[0][0] <= "힣" else "、" if has_cjk(phrases[0]) else " and ").join(phrases[:2])
    text = text if len(text) <= MAX_TITLE_CHARACTERS else phrases[0][:MAX_TITLE_CHARACTERS]
    return text[0].upper() + text[1:] if text.split()[0].islower() else text
