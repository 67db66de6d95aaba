"""Query parsing: extracts the speakers, the period, the search terms and the text to embed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from memcli.models.word_vectors import load_word_vectors
from memcli.recall import spelling
from memcli.recall.query_patterns import (
    CJK_FRAMING_PATTERN,
    FRAMING_PATTERN,
    GENERIC_TERMS,
    KOREAN_GENERIC_PATTERN,
    PARTICLES,
    PLACEHOLDER_TERMS,
    detect_intents,
)
from memcli.store.search import Indexes
from memcli.store.vectors import Vectors
from memcli.text.dates import DateMention, find_dates
from memcli.text.dates.tense import detect_tense
from memcli.text.words import STOP_WORDS, extract_terms, has_cjk, split_words, stem_word

ROLES = ("user", "assistant")
MAX_QUERY_CHARACTERS = 2000
MAX_QUERY_TERMS = 48
# The keyword weight of date terms. It is low because "3 May" can occur in a turn of any date.
DATE_TERM_WEIGHT = 0.25
_MAX_LOOKUP_WORDS = 4
_MAX_CORRECTIONS = 3
_IDENTIFIER_PATTERN = (
    r"\w_\w|::|\w\(|^[a-z]{2,}[A-Z][a-z]|^(?:[A-Z][a-z]+){3}|\w@\w|[/\\].*[/\\]|[A-Za-z]\w\.[a-z]{2}"
    r"|^(?=.*\d)(?=.*[A-Z]|.*\d.*[a-z].*\d)[\w.#-]{6,}$|^#?\d{5,}$"
)


@dataclass(frozen=True)
class AnchorEvent:
    """An event that a query's time is relative to, as in "before the move". `side` is -1 (before) or 1 (after)."""

    terms: frozenset[str]
    side: int


@dataclass(frozen=True)
class Query:
    """A parsed query.

    `speakers` are the speakers that it names, in order, and `likely_speakers` the probable authors of the answer.
    `weights` maps its terms to their weights. `literals` require an exact match; `phrases` only raise the score.
    """

    text: str
    intents: frozenset[str]
    weights: dict[str, float]
    embedding_text: str
    speakers: tuple[str, ...] = ()
    name_terms: tuple[str, ...] = ()
    likely_speakers: tuple[str, ...] = ()
    period: DateMention | None = None
    anchor: AnchorEvent | None = None
    literals: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    corrections: dict[str, str] = field(default_factory=dict)
    vector: Vectors | None = None

    @property
    def terms(self) -> list[str]:
        """The content terms, which exclude speaker names and dates."""
        return [term for term, weight in self.weights.items() if weight == 1]

    @property
    def is_about_past(self) -> bool:
        """Whether the query asks about a past state, so that outdated memories are preferred."""
        return "latest" not in self.intents and (bool(self.intents & {"past", "first"}) or self.period is not None)

    @property
    def is_time_only(self) -> bool:
        """Whether the query has a period and no subject, as in "what did we talk about on Tuesday?"."""
        return self.period is not None and not self.embedding_text


def parse_query(text: str, current_time: datetime, indexes: Indexes, user_names: Sequence[str] = ()) -> Query:
    """Parse `text`, resolving dates against `current_time` and names against `indexes`. The caller sets `vector`."""
    text = " ".join(text[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode().replace("\0", " ").split())
    intents = detect_intents(text)
    period, text_without_dates, date_words = _extract_period(text, current_time, intents)
    speakers_by_token = _find_named_speakers(text_without_dates, indexes)
    subject = _strip_framing(_rewrite_in_first_person(text_without_dates, speakers_by_token))
    corrections = _find_spelling_corrections(subject, indexes)
    for misspelling, correction in corrections.items():
        subject = re.sub(rf"(?i)\b{misspelling}\b", correction, subject)
    name_terms = tuple(term for token in speakers_by_token for term in extract_terms(token))
    query_terms = _extract_content_terms(subject)
    if period and _is_generic_subject(subject, intents):
        query_terms, subject = [], ""
    elif not query_terms and not period:
        query_terms = list(name_terms) or extract_terms(text_without_dates)
        subject = text if query_terms or len(split_words(text)) > 2 else ""
    speakers = tuple(dict.fromkeys(speaker for group in speakers_by_token.values() for speaker in group))
    return Query(
        text=text,
        intents=intents,
        weights=dict.fromkeys(_extract_content_terms(date_words), DATE_TERM_WEIGHT)
        | dict.fromkeys(query_terms[:MAX_QUERY_TERMS], 1.0),
        embedding_text=subject,
        speakers=speakers,
        name_terms=name_terms,
        likely_speakers=speakers or _infer_speakers(intents, indexes.speakers, user_names),
        period=period,
        anchor=None if period else _parse_anchor_event(subject, query_terms),
        literals=() if period and period.relative and not query_terms else _extract_literals(text, intents),
        phrases=_extract_phrases(text),
        corrections=corrections,
    )


def _is_generic_subject(subject: str, intents: frozenset[str]) -> bool:
    """Return whether `subject` has only generic terms, as in "what did we discuss?"."""
    # Ignore CJK bigrams: they add nothing to their unigrams here, and may span two words.
    remaining_terms = _extract_content_terms(
        re.sub(KOREAN_GENERIC_PATTERN, " ", subject) if has_cjk(subject) else subject
    )
    return (
        GENERIC_TERMS.issuperset(
            term for term in remaining_terms if term not in PARTICLES and (len(term) == 1 or not has_cjk(term))
        )
        and "name" not in intents
    )


def _extract_content_terms(text: str) -> list[str]:
    unique_terms = list(dict.fromkeys(extract_terms(text)))
    return [
        term for term in unique_terms if not PARTICLES.issuperset(term) and term not in PLACEHOLDER_TERMS
    ] or unique_terms


def _strip_framing(text: str) -> str:
    stripped_text = re.sub(FRAMING_PATTERN, " ", text, flags=re.IGNORECASE)
    return " ".join(
        (re.sub(CJK_FRAMING_PATTERN, " ", stripped_text) if has_cjk(stripped_text) else stripped_text).split()
    )


def _extract_period(text: str, current_time: datetime, intents: frozenset[str]) -> tuple[DateMention | None, str, str]:
    """Return the period that `text` names, `text` without its date expressions, and those expressions."""
    mentions = find_dates(text, current_time, prefer="future" if detect_tense(text) == "future" else "past")
    if not mentions or "advice" in intents:  # "A film for tonight" does not ask for turns with tonight's timestamp.
        return None, text, ""
    remainder = text
    for mention in reversed(mentions):
        head = re.sub(r"(?i)\b(?:in|on|during|between|from|around|as of)(?: the)? $", "", remainder[: mention.span[0]])
        remainder = f"{head} {remainder[mention.span[1] :]}"
    period = replace(
        mentions[0], start=min(mention.start for mention in mentions), end=max(mention.end for mention in mentions)
    )
    prefix = text[: period.span[0]].lower()
    if re.search(r"\b(?:before|prior to|as of|until|by) (?:the )?$", prefix) and period.start.year > 1:
        period = replace(period, start=period.start - timedelta(days=14), grain="month")
    elif re.search(r"\bafter (?:the )?$", prefix) and period.end.year < 9999:
        period = replace(period, end=period.end + timedelta(days=14), grain="month")
    return period, remainder, " ".join(text[slice(*mention.span)] for mention in mentions)


def _parse_anchor_event(text: str, query_terms: Sequence[str]) -> AnchorEvent | None:
    match = re.search(r"(?i)\b(before|after) ([^,.?]+)", text)
    event_terms = frozenset(extract_terms(match[2])).intersection(query_terms) if match else frozenset()
    return (
        AnchorEvent(event_terms, 1 if match[1].lower() == "after" else -1)
        if match and 0 < len(event_terms) < len(query_terms)
        else None
    )


def _find_named_speakers(text: str, indexes: Indexes) -> dict[str, list[str]]:
    """Map each token of `text` that names a speaker to the speakers that it may refer to."""
    people = [speaker for speaker in indexes.speakers if speaker not in ROLES]
    speakers_by_name_part: dict[str, list[str]] = {}
    matches: dict[str, list[str]] = {}
    for speaker in people:
        if not has_cjk(speaker):
            for part in split_words(speaker):
                speakers_by_name_part.setdefault(part, []).append(speaker)
        elif len(speaker) > 1 and speaker in text:
            matches[speaker] = [speaker]
    for token in (
        re.findall(r"[^\W\d_]{2,}" if not has_cjk(text) else "[A-Za-z]{2,}", text) if speakers_by_name_part else ()
    ):
        word = token.casefold()
        if (
            word in speakers_by_name_part
            and word not in STOP_WORDS
            and (token[0].isupper() or _is_unambiguous_name(word, speakers_by_name_part[word]))
        ):
            matches[token] = speakers_by_name_part[word]
        elif token[0].isupper() and spelling.is_unknown_word(word, indexes):
            for part in sorted(spelling.generate_single_edits(word) & speakers_by_name_part.keys()):
                matches.setdefault(token, speakers_by_name_part[part])
    # "Ann Lee" means one speaker, not every Ann and every Lee.
    full_name_matches = [speaker for speaker in people if " " in speaker and speaker.casefold() in text.casefold()]
    resolved_speakers = {
        token: [speaker for speaker in group if speaker in full_name_matches] or group
        for token, group in matches.items()
    }
    return dict(sorted(resolved_speakers.items(), key=lambda item: text.find(item[0])))


def _is_unambiguous_name(word: str, speakers: Sequence[str]) -> bool:
    """Return whether lowercase `word` is a first name in `speakers`, or a surname that is not a common word."""
    return any(split_words(speaker)[0] == word for speaker in speakers) or stem_word(word) not in load_word_vectors()


def _rewrite_in_first_person(text: str, speakers_by_token: dict[str, list[str]]) -> str:
    """Rewrite "what is Ann's job?" as "what is my job?", whose embedding is closer to a first-person answer."""
    for index, token in enumerate(speakers_by_token):
        name_pattern = re.escape(token) if has_cjk(token) else rf"(?<![A-Za-z]){re.escape(token)}(?![A-Za-z])"
        if token.islower() and stem_word(token) in load_word_vectors():
            continue  # "bill" or "rose" may be meant as a word too.
        if index or has_cjk(text):
            text = re.sub(rf"{name_pattern}(?:['’]s)?", "", text)
            continue
        text = re.sub(name_pattern, "I", re.sub(rf"{name_pattern}['’]s", "my", text))
        text = re.sub(r"\b(?:he|she)\b", "I", re.sub(r"\b(?:his|her)\b", "my", text))
        text = text.replace("does I", "do I").replace("has I", "have I").replace("is I", "am I")
    return text


def _find_spelling_corrections(text: str, indexes: Indexes) -> dict[str, str]:
    unknown_words = [
        word
        for word in dict.fromkeys(split_words(text))
        if word not in STOP_WORDS and spelling.is_unknown_word(word, indexes)
    ]
    return {
        word: correction
        for word in unknown_words[:_MAX_CORRECTIONS]
        if (correction := spelling.correct_spelling(word, indexes))
    }


def _infer_speakers(intents: frozenset[str], speakers: Sequence[str], user_names: Sequence[str]) -> tuple[str, ...]:
    if "assistant" in intents and "assistant" in speakers:
        return ("assistant",)
    user_aliases = {"user", *(name.casefold() for name in user_names)}
    return (
        tuple(speaker for speaker in speakers if speaker.casefold() in user_aliases)
        if intents & {"me", "advice"}
        else ()
    )


def _extract_literals(text: str, intents: frozenset[str]) -> tuple[str, ...]:
    """Return the strings to match exactly: a quoted or short non-question `text`, and identifier-like tokens."""
    tokens = text.split()
    identifiers = [
        identifier for token in tokens if re.search(_IDENTIFIER_PATTERN, identifier := token.strip("`'\",.;:?!"))
    ]
    is_lookup = len(tokens) <= _MAX_LOOKUP_WORDS and ("question" not in intents or len(tokens) == 1) and len(text) < 80
    full_literal = text[1:-1] if len(text) > 2 and text[0] == text[-1] == '"' else text if is_lookup else ""
    return tuple(dict.fromkeys(filter(None, [full_literal, *identifiers[:3]])))


def _extract_phrases(text: str) -> tuple[str, ...]:
    """Return the quoted strings and the sequences of capitalised words in `text`."""
    quoted_phrases = re.findall(r"(?<!\w)[\"'“‘`](\w.{1,60}?)[\"'”’`](?!\w)|[《「](.{1,40}?)[》」]", text)
    titles = re.findall(r"(?<=\s)[A-Z][\w&]+(?: (?:of |the )*[A-Z0-9][\w&]*)+", text)
    return tuple(dict.fromkeys([*(("".join(groups)).strip(",.?") for groups in quoted_phrases), *titles]))[:4]
