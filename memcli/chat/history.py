"""The conversation history in the context window: recent turns verbatim, and a running summary of older turns."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from memcli.extraction.importance import compute_importance
from memcli.extraction.speakers import get_user_names
from memcli.generation import prompts
from memcli.generation.citations import strip_citations
from memcli.generation.window import Window
from memcli.models.dialogue import Message
from memcli.models.llm import LanguageModel
from memcli.models.quoting import compute_support
from memcli.store import chat as queries
from memcli.store import turns
from memcli.store.connection import Store
from memcli.store.rows import TurnRow
from memcli.store.visibility import PUBLIC
from memcli.text.cleaning import wrap_in_data_tags
from memcli.text.digests import compute_int_digest
from memcli.text.speaker_patterns import iterate_candidate_sentences
from memcli.text.tokens import count_tokens, truncate_text
from memcli.text.words import extract_terms, has_cjk

# The number of latest turns that are read from a conversation. Older turns are reached only through recall.
MAX_HISTORY_TURNS = 120
_MAX_LINE_TOKENS = 45
_MIN_SUPPORT = 0.7


@dataclass(frozen=True)
class HistoryView:
    """The history for one request. `recent_ids` are the turn ids of `recent_messages`."""

    summary: str
    recent_messages: list[Message]
    recent_ids: list[str]


@dataclass(frozen=True)
class _SummaryLine:
    turn_id: int
    text: str
    score: float


class History:
    """Reads the history from the journal for every message, so that turns hidden or erased meanwhile are not sent.

    The summary is held only in memory. It consists of the highest-scoring sentence of each older turn until a model
    condenses it.
    """

    def __init__(self, store: Store, conversation: str, window: Window) -> None:
        self._store, self._conversation, self._window = store, conversation, window
        self._lock = threading.Lock()  # `condense_summary` runs on the worker thread.
        self._corrections_version: tuple[int, ...] = ()
        self._condensed_text = ""
        self._lines: list[_SummaryLine] = []
        self._last_summarized_id = 0
        self._source_digests: dict[int, int] = {}
        """The text digest of each turn that the summary includes, by turn id."""

    def read_view(self, excluded_id: str | None = None) -> HistoryView:
        """Return the summary and the recent messages, omitting the turn with the id `excluded_id`."""
        latest_turns = [
            turn
            for turn in queries.list_last_conversation_turns(self._store, PUBLIC, self._conversation, MAX_HISTORY_TURNS)
            if turn.id != excluded_id
        ]
        user_names = {"user", *get_user_names(self._store)}
        recent_messages: list[Message] = []
        remaining_tokens = self._window.history_tokens
        while len(recent_messages) < min(len(latest_turns), MAX_HISTORY_TURNS // 2):
            message = _build_message(latest_turns[-1 - len(recent_messages)], user_names)
            remaining_tokens -= message.token_count
            if remaining_tokens < 0 and len(recent_messages) >= 2:
                break
            recent_messages.append(message)
        split_index = len(latest_turns) - len(recent_messages)
        return HistoryView(
            self._update_summary(latest_turns[:split_index]),
            recent_messages[::-1],
            [turn.id for turn in latest_turns[split_index:]],
        )

    def _update_summary(self, older_turns: Sequence[TurnRow]) -> str:
        """Add `older_turns` to the summary and return its text. A correction or a private source resets it."""
        corrections_version = queries.get_correction_counts(self._store)
        with self._lock:
            if corrections_version != self._corrections_version or not self._has_shareable_sources(self._store):
                self._corrections_version, self._condensed_text, self._lines, self._last_summarized_id = (
                    corrections_version,
                    "",
                    [],
                    0,
                )
                self._source_digests = {}
            self._source_digests |= {turn.row_id: compute_int_digest(turn.text) for turn in older_turns}
            self._lines += [
                line
                for turn in older_turns
                if turn.row_id > self._last_summarized_id and (line := _extract_summary_line(turn))
            ]
            self._last_summarized_id = max([self._last_summarized_id, *(turn.row_id for turn in older_turns)])
            # Retain twice the summary budget, as input for `condense_summary`.
            self._lines = _select_lines(self._lines, 2 * self._window.summary_tokens)
            selected_lines = _select_lines(
                self._lines, self._window.summary_tokens - count_tokens(self._condensed_text)
            )
            return "\n".join(filter(None, [self._condensed_text, *(line.text for line in selected_lines)]))

    def _has_shareable_sources(self, store: Store) -> bool:
        """Return whether every turn in the summary still exists, unchanged, public and not forgotten."""
        sources = turns.get_turns_by_id(store, PUBLIC, self._source_digests).values()
        digests = {
            turn.row_id: compute_int_digest(turn.text) for turn in sources if not (turn.private or turn.forgotten)
        }
        return digests == self._source_digests

    def condense_summary(self, model: LanguageModel, store: Store) -> None:
        """Have `model` rewrite the summary as prose once it exceeds its budget. An unsupported reply is discarded.

        `store` is the calling thread's connection.
        """
        with self._lock:
            if not self._has_shareable_sources(store):
                return
            source_digests, lines = self._source_digests, list(self._lines)
            summary_text = strip_citations("\n".join([self._condensed_text, *(line.text for line in lines)])).strip()
        if count_tokens(summary_text) <= self._window.summary_tokens:
            return

        def validate_summary(reply: str) -> str:
            if (
                compute_support(reply, [summary_text, "user assistant asked said mentioned"]) < _MIN_SUPPORT
                or len(extract_terms(reply)) < 8
            ):
                raise ValueError("the summary is not supported by the conversation")
            return truncate_text(" ".join(reply.split()), self._window.summary_tokens * 2 // 3)

        if condensed_text := model.ask_text(prompts.CONDENSE_INSTRUCTIONS, summary_text, validate_summary):
            with self._lock:
                if source_digests is self._source_digests:  # The summary was not reset meanwhile.
                    self._condensed_text, self._lines = (
                        condensed_text,
                        [line for line in self._lines if line not in lines],
                    )


def _build_message(turn: TurnRow, user_names: set[str]) -> Message:
    """Convert `turn` to a request message. Text from speakers outside `user_names` is quoted as data."""
    if turn.speaker == "assistant":
        return Message("assistant", turn.text)
    if turn.speaker.casefold() in user_names and not turn.reference:
        return Message("user", turn.text)
    return Message("user", wrap_in_data_tags(f"{turn.speaker}: {turn.text}"))


def _extract_summary_line(turn: TurnRow) -> _SummaryLine | None:
    """Return the highest-scoring sentence of `turn` as a summary line, or None if it has under two terms."""

    def score_sentence(sentence: str) -> float:
        return (
            min(len(set(extract_terms(sentence))), 8) / 8 + compute_importance(sentence) - 0.3 * sentence.endswith("?")
        )

    scored_sentences = [
        (score_sentence(sentence), sentence)
        for sentence in list(iterate_candidate_sentences(strip_citations(turn.text)))[:8]
    ]
    score, sentence = max(scored_sentences, default=(0.0, ""))
    if len(extract_terms(sentence)) < 2:
        return None
    text = f"[{turn.id}] {truncate_text(turn.speaker, 10)}: {truncate_text(sentence, _MAX_LINE_TOKENS)}"
    return _SummaryLine(turn.row_id, text, score / 2 if turn.speaker == "assistant" else score)


def _select_lines(lines: Sequence[_SummaryLine], max_tokens: int) -> list[_SummaryLine]:
    """Return the highest-scoring `lines` that fit in `max_tokens`, in their order. Later lines get a small bonus."""
    selected_indexes = []
    for index, line in sorted(enumerate(lines), key=lambda pair: -pair[1].score - 0.2 * pair[0] / len(lines)):
        if (token_count := count_tokens(line.text) + 1) <= max_tokens:
            selected_indexes.append(index)
            max_tokens -= token_count
    return [lines[index] for index in sorted(selected_indexes)]


_CONTINUATION_PATTERN = r"(?:and|but|so|also|what about|how about|what else|tell me more|go on)\b|那|还有|그럼|그리고"
_ANAPHORA_PATTERN = (
    r"\b(?:he|she|him|her|his|hers|they|them|their|it|its|there|then|that|those|one)\b|[他她它]|呢|거기|그[ 녀게건]"
)
_QUESTION_PATTERN = r"[?？]|^(?:who|what|when|where|why|how|which|tell|remind|and)\b"


def build_recall_query(message: str, recent_messages: Sequence[Message]) -> str:
    """Return the search query for `message`.

    A follow-up such as "and her brother?" is expanded with text from `recent_messages`.
    """
    query = truncate_text(message, 200)
    if not _is_follow_up(message):
        return query
    for earlier_text in [turn.text for turn in reversed(recent_messages) if turn.role == "user"][:3]:
        query += f" {truncate_text(earlier_text, 60)}"
        if not _is_follow_up(earlier_text):
            break
    # Add names that occur only in the reply, as in "Who was at the party?" "Mara." "What does she do?"
    reply = recent_messages[-1].text[:300] if recent_messages and recent_messages[-1].role == "assistant" else ""
    names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}|^[A-Z][a-z]{2,}(?=\.| \[| (?:is|was|did|lives)\b)", reply)
    return " ".join(
        [query, *list(dict.fromkeys(name for name in names if name not in query and extract_terms(name)))[:2]]
    )


def _is_follow_up(message: str) -> bool:
    """Return whether `message` is a short follow-up whose subject is in earlier turns."""
    normalized_text = message.strip().lower()
    if len(extract_terms(normalized_text[:400])) > (16 if has_cjk(normalized_text) else 4):
        return False
    if re.match(_CONTINUATION_PATTERN, normalized_text) or normalized_text in ("why?", "when?", "where?", "who?"):
        return not re.fullmatch(r"\w+,? (?:you|thanks|thank you)\W*", normalized_text)
    return bool(
        re.search(_QUESTION_PATTERN, normalized_text)
        and re.search(_ANAPHORA_PATTERN, normalized_text)
        and "going" not in normalized_text
    )
