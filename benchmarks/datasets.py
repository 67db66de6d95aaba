"""Loaders that convert the public question sets to `History` objects.

The data directory contains `locomo/locomo10.json`, `longmemeval/*.json` (or `.json.xz`) and `memorybank/`;
`docs/recall.md` lists their sources.
"""

import json
import lzma
import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path

from memcli.text.sentences import split_sentences
from memcli.text.words import extract_terms

NOTES_PATH = Path(__file__).parent / "data" / "notes.tsv"
LOCOMO_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    """A question and the refs of its evidence turns. With `any_evidence_suffices`, one of them is a full hit."""

    text: str
    evidence: frozenset[str]
    kind: str
    answer: str = ""
    any_evidence_suffices: bool = False


@dataclass
class History:
    """One journal's turns, as records of the native format, and its questions."""

    name: str
    turns: list[dict[str, str]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    query_time: datetime | None = None

    @cached_property
    def now(self) -> datetime:
        """The time of the queries: `query_time` if set, otherwise one day after the last turn."""
        timestamp = self.query_time or datetime.fromisoformat(max(turn["time"] for turn in self.turns)) + timedelta(
            days=1
        )
        return timestamp.replace(tzinfo=UTC)

    @cached_property
    def conversations_by_ref(self) -> dict[str, str]:
        """The conversation key of each turn ref."""
        return {turn["ref"]: turn["conversation"] for turn in self.turns}

    def append_turn(self, conversation: object, speaker: str, text: str, timestamp: datetime, ref: object) -> str:
        """Append a turn, and return its ref."""
        ref = f"{self.name}/{ref}"
        conversation_key = f"{self.name}/{conversation}"
        self.turns.append(
            {
                "conversation": conversation_key,
                "speaker": speaker,
                "text": text,
                "time": timestamp.isoformat(),
                "ref": ref,
            }
        )
        return ref


def load_locomo(data_directory: Path) -> list[History]:
    """Load LoCoMo's ten two-person histories, excluding the adversarial questions, which have no answer."""
    histories = []
    for sample in json.loads((data_directory / "locomo" / "locomo10.json").read_bytes()):
        history, conversation = History(f"locomo{len(histories)}"), sample["conversation"]
        refs = {}
        for session, turns in conversation.items():
            if not isinstance(turns, list):
                continue
            timestamp = datetime.strptime(conversation[session + "_date_time"], "%I:%M %p on %d %B, %Y")
            for turn in turns:
                photo_caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                refs[turn["dia_id"]] = history.append_turn(
                    session, turn["speaker"], turn["text"] + photo_caption, timestamp, turn["dia_id"]
                )
        for row in sample["qa"]:
            evidence_refs = frozenset(
                refs[dialogue_id]
                for dialogue_id in re.findall(r"D\d+:\d+", str(row["evidence"]))
                if dialogue_id in refs
            )
            if evidence_refs and (kind := LOCOMO_KINDS.get(row["category"])):
                history.questions.append(Question(row["question"], evidence_refs, kind, str(row["answer"])))
        histories.append(history)
    return histories


def split_into_messages(history: History) -> History:
    """Split each turn of `history` into messages of one or two sentences, as in a messenger.

    Each evidence turn is replaced by the message that `_select_evidence_message` returns.
    """
    rng, split_history = random.Random(history.name), History(history.name.replace("locomo", "messages"))
    messages_by_ref: dict[str, dict[str, str]] = {}
    for turn in history.turns:
        remaining_sentences, messages = (
            split_sentences(turn["text"].replace("[photo:", "\n[photo:")),
            messages_by_ref.setdefault(turn["ref"], {}),
        )
        conversation, timestamp = turn["conversation"].partition("/")[2], datetime.fromisoformat(turn["time"])
        while remaining_sentences:
            sentence_count = rng.choice((1, 1, 2))
            text, remaining_sentences = (
                " ".join(remaining_sentences[:sentence_count]),
                remaining_sentences[sentence_count:],
            )
            messages[
                split_history.append_turn(conversation, turn["speaker"], text, timestamp, len(split_history.turns))
            ] = text
    for question in history.questions:
        evidence = frozenset(_select_evidence_message(messages_by_ref[ref], question) for ref in question.evidence)
        split_history.questions.append(replace(question, evidence=evidence))
    return split_history


def _select_evidence_message(messages: dict[str, str], question: Question) -> str:
    """Return the ref of the message with the largest term overlap with `question`. Answer terms count double."""
    answer_terms, question_terms = set(extract_terms(question.answer)), set(extract_terms(question.text))
    terms_by_ref = {ref: set(extract_terms(text)) for ref, text in messages.items()}
    return max(
        terms_by_ref,
        key=lambda ref: (
            2 * len(terms_by_ref[ref] & answer_terms) + len(terms_by_ref[ref] & question_terms),
            len(terms_by_ref[ref]),
        ),
    )


def load_longmemeval(data_directory: Path) -> list[History]:
    """Load LongMemEval's assistant chats, one question per history.

    The original session ids leak the answer, so they are dropped.
    """
    histories = []
    for path in sorted((data_directory / "longmemeval").glob("*.json*")):
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        histories += [_parse_longmemeval_sample(sample) for sample in json.loads(content)]
    return [history for history in histories if history.questions]


def _parse_longmemeval_sample(sample: dict) -> History:
    def parse_timestamp(text: str) -> datetime:
        return datetime.strptime(re.sub(r"\(\w+\) ", "", text), "%Y/%m/%d %H:%M")

    history, evidence_refs = (
        History(f"lme-{sample['question_id']}", query_time=parse_timestamp(sample["question_date"])),
        set(),
    )
    for session_index, turns in enumerate(sample["haystack_sessions"]):
        timestamp = parse_timestamp(sample["haystack_dates"][session_index])
        for turn in turns:
            if turn["content"].strip():
                ref = history.append_turn(session_index, turn["role"], turn["content"], timestamp, len(history.turns))
                evidence_refs |= {ref} if turn.get("has_answer") else set()
    if evidence_refs:
        history.questions = [
            Question(sample["question"], frozenset(evidence_refs), sample["question_type"], str(sample["answer"]))
        ]
    return history


def load_memorybank(data_directory: Path, language: str) -> list[History]:
    """Load MemoryBank's 15 ten-day histories in `language` (`en` or `cn`).

    Either turn of a labelled exchange counts as a hit.
    """
    directory, histories = data_directory / "memorybank", []
    banks = json.loads((directory / f"memory_bank_{language}.json").read_bytes())
    days_by_user = {user.strip(): bank["history"] for user, bank in banks.items()}
    for user, rows in json.loads((directory / "evidence.json").read_bytes())[language].items():
        history, refs = History(f"memorybank-{language}{len(histories)}"), {}
        for day, exchanges in days_by_user[user.strip()].items():
            timestamp = datetime.fromisoformat(day.strip())
            for index, exchange in enumerate(exchanges):
                refs[day, index] = [
                    history.append_turn(day, speaker, exchange[key], timestamp, f"{day}/{index}/{speaker}")
                    for speaker, key in (("user", "query"), ("assistant", "response"))
                ]
        for row in rows:
            if evidence_refs := frozenset(ref for day, index in row["evidence"] for ref in refs.get((day, index), ())):
                history.questions.append(Question(row["question"], evidence_refs, language, any_evidence_suffices=True))
        histories.append(history)
    return histories


def load_notes() -> History:
    """Load 40 model-written notes, each with a paraphrased question. The public data sets contain only chats."""
    history = History("notes0")
    for line in NOTES_PATH.read_text(encoding="utf-8").splitlines()[1:]:
        text, question = line.split("\t")
        index = len(history.turns)
        ref = history.append_turn(index, "user", text, datetime(2025, 1, 1) + timedelta(days=index), index)
        history.questions.append(Question(question, frozenset([ref]), "notes"))
    return history


def merge_histories(histories: Iterable[History]) -> History:
    """Concatenate `histories` into one history, in which each provides distractors for the others."""
    history_list = list(histories)
    return History(
        f"pooled-{history_list[0].name}-{len(history_list)}",
        [turn for history in history_list for turn in history.turns],
        [question for history in history_list for question in history.questions],
    )


DATASET_LOADERS: dict[str, Callable[[Path], list[History]]] = {
    "locomo": load_locomo,
    "locomo-pooled": lambda data_directory: [merge_histories(load_locomo(data_directory))],
    "locomo-messages": lambda data_directory: [split_into_messages(history) for history in load_locomo(data_directory)],
    "longmemeval": load_longmemeval,
    "memorybank-en": partial(load_memorybank, language="en"),
    "memorybank-zh": partial(load_memorybank, language="cn"),
    "notes": lambda data_directory: [load_notes()],
}
