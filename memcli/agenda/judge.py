"""Whether a clause that names a coming date is a plan of its speaker's: logistic regression on cues and meaning."""

import math
import re
from datetime import datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memcli.agenda import cues
from memcli.agenda.clauses import Clause
from memcli.agenda.ruling_out import in_past_tense, may_lie_behind, ruled_out
from memcli.agenda.subjects import event_span
from memcli.agenda.titles import title_of, without_dates
from memcli.models.encoder import DEFAULT_ENCODER, Encoder
from memcli.models.weights import WEIGHTS
from memcli.text.dates import DateMention
from memcli.text.dates.tense import detect_tense

Vector = NDArray[np.float32]

_IN_CLAUSE = (
    "first person", "possessive", "having", "going", "obliged", "arranged", "planning", "deadline", "hedged", "wanting",
    "conditional", "negated", "asking", "someone else", "including me", "world", "habit", "free", "machine", "move",
)  # fmt: skip
_AGAINST = ("hedged", "wanting", "conditional", "negated", "asking", "world", "habit", "free", "machine")
_AROUND = ("hedged", "conditional", "arranged", "world")
_YEAR_AHEAD_DAYS = 200
_SURELY_NOT = -3.5  # A logit.


def features(clause: Clause, found: DateMention, said: datetime) -> list[float]:
    """The same features for every language, so that each learns from the others' examples."""
    plain, title = clause.plain, title_of(clause.text)
    shown = {name: clause.shows(name) for name in _IN_CLAUSE}
    event, days = event_span(title) is not None, (found.start.date() - said.date()).days
    past, open_ended = in_past_tense(plain), may_lie_behind(found, said)
    around = {name: cues.has(name, f"{clause.lead} {clause.tail}") for name in _AROUND}
    elsewhere = shown["someone else"] and not shown["including me"] and not re.match(r"\W*(?:i|we)\b", plain)
    plainly = not (past or elsewhere or clause.question or around["hedged"] or any(shown[name] for name in _AGAINST))
    on_a_day = found.day is not None and (days > 0 or found.clock is not None)
    values = [
        *shown.values(),
        *around.values(),
        plainly,
        plainly and on_a_day,
        plainly and on_a_day and event,
        plainly and any(shown[name] for name in ("having", "going", "obliged", "arranged", "planning", "possessive")),
        event,
        elsewhere,
        not shown["first person"] and not detect_tense(plain) and len(plain.split()) <= 6,
        event and len(plain.encode()) < 45,
        event and shown["possessive"],
        clause.question,
        (clause.question or shown["asking"]) and not shown["possessive"],
        past and open_ended,
        past and not open_ended,
        open_ended and not detect_tense(plain) and detect_tense(clause.lead) == "past",
        found.cycle == "year" and days > _YEAR_AHEAD_DAYS,
        found.clock is not None,
        not found.dated,
        found.day is None and found.dated,
        days <= 0 and not found.clock and not found.part_of_day and found.grain == "day",
        days <= 0 and found.day is None and found.dated,
        bool(found.repeat),
        bool(found.repeat) and "BY" not in found.repeat and not found.clock,
        len(plain.encode()) > 130,
    ]
    return [float(value) for value in values]


def embedded(clause: Clause) -> str:
    """The clause as the encoder sees it: without its dates, which would swamp a short one."""
    return without_dates(clause.text)


class Judge:
    """Uses meaning only with the encoder that the weights were fitted on, and for text that it can read."""

    def __init__(self, encoder: Encoder | None) -> None:
        self._encoder = encoder if encoder and encoder.name == DEFAULT_ENCODER else None
        self._vectors: dict[str, Vector] = {}

    def vector(self, text: str) -> Vector | None:
        if not text or not self._encoder or not self._encoder.can_read(text):
            return None
        if text not in self._vectors:
            # One at a time: a quantized model's output depends a little on the rest of its batch.
            self._vectors[text] = self._encoder.encode([text])[0]
        return self._vectors[text]

    def similarity(self, one: str, other: str) -> float:
        first, second = self.vector(one.lower()), self.vector(other.lower())
        return 0.0 if first is None or second is None else float(first @ second)

    def chance(self, clause: Clause, found: DateMention, said: datetime) -> float:
        """The probability that the clause states a plan."""
        if ruled_out(clause, found, said):
            return 0.0
        values, (alone, with_meaning) = [1.0, *features(clause, found, said)], _weights()
        logit = float(alone @ values)
        # Meaning seldom overturns cues this clear, and embedding is what costs time.
        if logit > _SURELY_NOT and (vector := self.vector(embedded(clause))) is not None:
            logit = 0.3 * logit + 0.7 * float(with_meaning @ np.concatenate([values, vector]))
        return 1 / (1 + math.exp(-logit))


@cache
def _weights() -> tuple[Vector, Vector]:
    with np.load(WEIGHTS / "plans.npz") as stored:
        return stored["cues"], stored["meaning"]
