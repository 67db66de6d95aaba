"""Parse a turn into sentences with noun phrases and term weights."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from memcli.segmentation.lexicon import load_lexicon, look_up_word
from memcli.text.sentences import iterate_sentence_spans
from memcli.text.words import extract_terms, has_cjk
from memcli.text.words import split_words as words_of

MAX_PHRASE_WORDS = 4
_NOUN_CLASSES = ("noun", "name")
_CLASS_WEIGHTS = {"noun": 1.0, "name": 1.0, "adjective": 0.4}
# Code, links, addresses and attachments such as "[photo: a dog]" are not prose.
_NOT_PROSE = r"(?s)(```|~~~).*?(?:\1|\Z)|https?://\S+|\[[A-Za-z ]{3,20}:[^\]\n]*\]|<[^<>\n]{1,80}>"
_TOKEN = r"[^\W_]+(?:['&.@/_-][^\W_]+)*(?:\+\+?|#)?|[^\w\s*]"
_CHINESE_FUNCTION_WORD = "[我你的了是很太都也就吧呢吗]|^有|^不|上$"
_KOREAN_ENDING = r"(?:에서는?|으로|에게|한테|이랑|부터|까지|하고|[은는이가을를에의도와과로랑])$"
_KOREAN_VERB = (
    r"[다요고서면까죠지게네어아야해한할던데며]$|^(?:오늘|내일|어제|정말|너무|진짜|우리|그리고|많이|같이|다음|지난|이번)"
)


class Word(NamedTuple):
    """A word's surface form, its stem (`key`) and its topic weight."""

    text: str
    key: str
    weight: float


@dataclass(frozen=True, slots=True)
class Phrase:
    """A noun phrase. `kind` is `name`, or `person` or `place` if the tagger provides the entity type."""

    words: tuple[Word, ...]
    kind: str = ""
    preceding_words: tuple[str, ...] = ()
    next_word: str = ""

    @property
    def text(self) -> str:
        return join_words(self.words)


@dataclass(slots=True)
class Sentence:
    """A sentence span. `names` are sequences of capitalized words; `weights` maps content stems to their weights."""

    start: int
    end: int
    phrases: list[Phrase] = field(default_factory=list)
    names: list[Phrase] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    has_past_tense: bool = False


def join_words(words: tuple[Word, ...]) -> str:
    """Join `words` with spaces, or without them for Chinese and Japanese."""
    is_unspaced_script = has_cjk(words[0].text) and not "가" <= words[0].text[0] <= "힣"
    return ("" if is_unspaced_script else " ").join(word.text for word in words)


@cache
def _compile_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(_NOT_PROSE), re.compile(_TOKEN)


def collect_name_words(speakers: Iterable[str]) -> frozenset[str]:
    """Return the words of the names of `speakers` and their prefixes ("Mel" for Melanie), as `ignored_words`."""
    names = {word for speaker in speakers if speaker not in ("user", "assistant") for word in words_of(speaker)}
    return frozenset(names | {name[:length].title() for name in names for length in (2, 3, 4)})


def parse_sentences(text: str, ignored_words: frozenset[str] = frozenset()) -> list[Sentence]:
    """Parse the prose sentences of `text`, skipping `ignored_words`. Lower-case entries match case-insensitively."""
    prose = _compile_patterns()[0].sub(lambda match: "\n" * len(match[0]), text).replace("’", "'")
    sentences = []
    for start, end in iterate_sentence_spans(prose):
        sentence, sentence_text = Sentence(start, end), prose[start:end]
        if not has_cjk(sentence_text):
            _parse_spaced_text(sentence_text, sentence, ignored_words)
        elif re.search("[\u3040-\u30ff\uac00-\ud7af\u0e00-\u0e7f]", sentence_text):
            _parse_untagged_cjk(sentence_text, sentence, ignored_words)
        else:
            _parse_chinese(sentence_text, sentence, ignored_words)
        sentences.append(sentence)
    return sentences


@lru_cache(maxsize=20_000)
def _compute_key(word: str) -> str:
    return word if has_cjk(word) else " ".join(extract_terms(word))


class _Token(NamedTuple):
    """A token and its context-independent lexicon entry. `base_form` has no possessive suffix."""

    lower: str
    base_form: str
    word_class: str
    word: Word
    is_unknown: bool


@lru_cache(maxsize=20_000)
def _build_token(text: str) -> _Token:
    lower = text.lower()
    base_form = lower.removesuffix("'s")
    word_class, weight = look_up_word(base_form)
    word = Word(text, _compute_key(lower), weight * (0.75 if word_class == "gerund" else 1))
    return _Token(lower, base_form, word_class, word, lower.isalpha() and lower not in load_lexicon().words)


def _parse_spaced_text(text: str, sentence: Sentence, ignored_words: frozenset[str]) -> None:
    tokens = list(map(_build_token, _compile_patterns()[1].findall(text)))
    lowercase_tokens = [token.lower for token in tokens]
    # In non-English text most words are unknown, so word length is used to separate nouns from function words.
    is_non_english = len(tokens) > 4 and sum([token.is_unknown for token in tokens]) > 0.4 * len(tokens)
    chunk: list[tuple[int, str, Word]] = []
    for index, (token, (word_class, word)) in enumerate(zip(tokens, _tag_tokens(tokens), strict=True)):
        if word_class != "other" and (
            token.base_form in ignored_words or word.text in ignored_words or (is_non_english and len(word.text) < 6)
        ):
            word_class = "other"
        is_phrase_word = word_class in _NOUN_CLASSES or (word_class == "adjective" and word.weight > 0.5)
        if chunk and (
            not is_phrase_word or is_non_english or (word_class == "adjective" and chunk[-1][1] != word_class)
        ):
            _add_phrase(chunk, lowercase_tokens, sentence)
            chunk = []
        if word_class == "other":
            continue
        sentence.has_past_tense |= word_class == "past"
        if word.weight > 0.1 and word.key:
            sentence.weights[word.key] = word.weight * _CLASS_WEIGHTS.get(word_class, 0.5)
        if is_phrase_word:
            chunk.append(
                (index, word_class, word if index or word_class == "name" else word._replace(text=token.lower))
            )
    if chunk:
        _add_phrase(chunk, lowercase_tokens, sentence)


def _tag_tokens(tokens: list[_Token]) -> Iterator[tuple[str, Word]]:
    """Yield the word class and word of each token, disambiguated by capitalization and adjacent tokens."""
    is_headline = len(tokens) > 3 and not any(len(token.lower) > 3 and token.word.text.islower() for token in tokens)
    previous_word = previous_class = ""
    for token, next_token in zip(tokens, [*tokens[1:], _build_token(".")], strict=False):
        word_class, word = token.word_class, token.word
        if previous_word in ':"“(-–—!?':
            previous_word = ""
        if word.text != token.lower and _is_name(token, next_token, not previous_word, is_headline):
            word_class, word = (
                "name",
                word._replace(weight=0.4 if word_class == "other" and not word.weight else max(word.weight, 0.85)),
            )
        elif previous_class == "name" and token.lower in ("of", "de", "van", "von") and next_token.word.text.istitle():
            is_name_particle = token.lower != "of" or previous_word in load_lexicon().lists["name heads"]
            word_class, word = "name" if is_name_particle else word_class, word._replace(weight=0.0)
        elif word_class not in ("other", "name", "adjective"):
            word_class = _disambiguate_class(
                word_class, token.lower, previous_word, previous_class in _NOUN_CLASSES, next_token.lower
            )
        yield word_class, word
        previous_word, previous_class = token.lower, word_class


def _is_name(token: _Token, next_token: _Token, is_sentence_start: bool, is_headline: bool) -> bool:
    """Return whether capitalized `token` is a name. Case is weak evidence at a sentence start or in a headline."""
    word_lists, text = load_lexicon().lists, token.word.text
    if token.lower in word_lists["name openers"]:
        return next_token.word.text.istitle() and not is_headline
    if token.word_class == "other":
        return text.isupper() and token.lower in word_lists["places too"]
    is_known_name = token.is_unknown and (
        token.lower in word_lists["given names"] or token.lower in word_lists["places"]
    )
    return is_known_name or (not is_headline and (not is_sentence_start or text[1:2].isupper()))


def _disambiguate_class(word_class: str, word: str, previous_word: str, follows_noun: bool, next_word: str) -> str:
    """Return the class of the ambiguous `word` between `previous_word` and `next_word`."""
    word_lists = load_lexicon().lists
    follows_determiner, has_object = previous_word in word_lists["before nouns"], next_word in word_lists["objects"]
    if word_class == "verb":
        return "noun" if previous_word in ("a", "the", "my") else word_class
    if word_class == "past":
        return "adjective" if follows_determiner and previous_word not in ("this", "her") else word_class
    if word_class == "noun":
        is_verb = previous_word in ("i", "we", "they", "i'll", "can", "will", "should", "please") or (
            previous_word in ("to", "") and has_object
        )
    elif word_class == "either":
        agrees_in_number = follows_noun and next_word.isalpha() and word.endswith("s") != previous_word.endswith("s")
        is_verb = not follows_determiner and (
            not previous_word or previous_word in word_lists["before verbs"] or has_object or agrees_in_number
        )
    else:
        precedes_noun = not follows_determiner and look_up_word(next_word or ".")[0] in (*_NOUN_CLASSES, "either")
        is_verb = (
            previous_word in word_lists["be"]
            or has_object
            or next_word in ("to", "in")
            or precedes_noun
            or look_up_word(word)[1] < 0.5
        )
        is_verb = is_verb or (follows_noun and next_word.isalpha())
    return "verb" if is_verb else "noun"


def _add_phrase(chunk: list[tuple[int, str, Word]], lowercase_tokens: list[str], sentence: Sentence) -> None:
    start = 0
    for index, (token_index, word_class, _) in enumerate(chunk):
        if word_class != "name":
            start = index + 1
        elif index + 1 == len(chunk) or chunk[index + 1][1] != "name" or lowercase_tokens[token_index].endswith("'s"):
            first_index, words = chunk[start][0], tuple(word for _, _, word in chunk[start : index + 1])
            context = tuple(
                word for word in lowercase_tokens[max(0, first_index - 3) : first_index] if word not in ".,"
            )
            sentence.names.append(
                Phrase(words, "name", context, "".join(lowercase_tokens[token_index + 1 : token_index + 2]))
            )
            start = index + 1
    while chunk and (chunk[-1][1] == "adjective" or not chunk[-1][2].weight) and not _is_compound(chunk):
        chunk = chunk[:-1]
    while chunk and not chunk[0][2].weight and not _is_compound(chunk):
        chunk = chunk[1:]
    if words := tuple(word for _, _, word in chunk[-MAX_PHRASE_WORDS:]):
        last_word = words[-1]._replace(text=words[-1].text.removesuffix("'s"))
        sentence.phrases.append(Phrase((*words[:-1], last_word), "name" if chunk[-1][1] == "name" else ""))


def _is_compound(chunk: list[tuple[int, str, Word]]) -> bool:
    """Return whether `chunk` is a compound noun, possibly with a generic noun: "support group", "meal plan"."""
    generic_nouns = {
        "support",
        "care",
        "plan",
        "plans",
        "list",
        "photo",
        "life",
        "time",
        "night",
        "day",
        "problem",
        "change",
    }
    is_noun_sequence = (
        len(chunk) > 1
        and all(word_class in _NOUN_CLASSES for _, word_class, _ in chunk)
        and any(word.weight for _, _, word in chunk)
    )
    return is_noun_sequence and all(word.weight or word.text in generic_nouns for _, _, word in chunk)


def _parse_chinese(text: str, sentence: Sentence, ignored_words: frozenset[str]) -> None:
    import rjieba

    word_lists = load_lexicon().lists
    for title in re.findall("《[^《》]{1,20}》", text):
        sentence.phrases.append(Phrase((Word(title, title[1:-1], 1.3),), "name"))
        sentence.weights[title[1:-1]] = 1.3
    chunk: list[Word] = []
    for token, tag in [*rjieba.tag(re.sub("《[^《》]{1,20}》", "，", text)), ("", "x")]:
        sentence.has_past_tense |= token in ("了", "过")
        if tag == "nr" and len(token) == 3:  # The tagger merges a verb into a preceding short name.
            token = token.rstrip("去说在到和要是")
        is_stopword = token in word_lists["vague chinese"] or (
            tag[:2] != "nr" and re.search(_CHINESE_FUNCTION_WORD, token)
        )
        is_content_word = len(token) > 1 and not is_stopword and token.lower() not in (*ignored_words, "ai")
        word = Word(token, _compute_key(token.lower()), 0.8 if len(token) == 2 else 1.0)
        if is_content_word and word.key and (tag[0] == "n" or tag in ("vn", "eng", "j")):
            chunk.append(word)
            sentence.weights[word.key] = word.weight
            if tag == "ns" or (tag[:2] == "nr" and len(token) < 4 and token[0] in word_lists["chinese surnames"]):
                sentence.names.append(
                    Phrase((word,), "place" if tag == "ns" or token[-1] in "界园湖岛寺" else "person")
                )
            continue
        if chunk:
            sentence.phrases.append(Phrase(tuple(chunk[-3:])))
            chunk = []
        if is_content_word and tag == "v":  # Many activities are tagged as verbs: 跑步, 旅游.
            sentence.phrases.append(Phrase((word._replace(weight=0.4),)))
            sentence.weights[word.key] = 0.4


def _parse_untagged_cjk(text: str, sentence: Sentence, ignored_words: frozenset[str]) -> None:
    """Extract nouns without a tagger: Korean words with particles stripped, and kanji or katakana sequences."""
    for token in re.findall("[가-힣]{2,}|[\u4e00-\u9fff]{2,6}|[\u30a1-\u30fc]{2,}|[A-Za-z]{3,}", text):
        noun = re.sub(_KOREAN_ENDING, "", token)
        if (
            len(noun) > 1
            and noun.lower() not in ignored_words
            and not re.search(_KOREAN_VERB, noun)
            and _compute_key(noun.lower())
        ):
            word = Word(noun, _compute_key(noun.lower()), 0.8 if noun == token else 1.0)
            sentence.phrases.append(Phrase((word,)))
            sentence.weights[word.key] = word.weight
