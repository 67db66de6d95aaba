"""Moves in words that no cue lists, told by the meaning of a whole short turn.

The plan's name is hidden from the classifier, so that it learns what is said of a plan and not which plan it is.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

import numpy as np

from memcli.agenda import cues
from memcli.agenda.clauses import Clause, coming_dates, daytime
from memcli.agenda.judge import Judge, Vector
from memcli.agenda.mention import Mention
from memcli.agenda.subjects import event_spans, is_telling, subject_of
from memcli.models.weights import WEIGHTS
from memcli.text.dates.schedule import make_schedule

LIKELY = 0.6

_DEFINITE = r"\b(?:the|my|our) ([\w-]+ )?$"
# In "shopping for the party §", "her party is §" and "a party §", the date is not the known party's.
_NOT_ITS_DATE = r"\b(?:(?:for|at|in|before|after|about) (?:the |my |our )?|(?:an?|his|her|their|your) )(?:\w+ )?X"
_OVER_OR_IN_SPITE = r"\b(?:was|were|still|anyway|but|though|yet)\b"
_ASKED_AND_ANSWERED = r"\b(?:if|whether) \w+ could(?=.*§.*,)"


def with_implied_move(
    found: list[Mention], clauses: Sequence[Clause], said: datetime, judge: Callable[[], Judge]
) -> list[Mention]:
    """A turn's mentions, or in their place the move that its meaning shows where the cues found no change."""
    dated = [clause for clause in clauses if clause.dates]
    if not dated or len(found) > 1 or any(mention.action not in ("plan", "time") for mention in found):
        return found
    dates = coming_dates(dated[-1], said)
    if not dates or clauses[-1].question or dated[-1].shows("negated") or any(clause.wordy for clause in clauses):
        return found
    when, (text, name) = make_schedule(dates[-1], said), _hide_name(", ".join(clause.plain for clause in clauses))
    is_when_said = when.day == said.date() and not when.clock
    if is_when_said or not may_move(text) or _chance(text, judge()) < LIKELY:
        return found
    # Should it match no plan, it stays whatever it was read as.
    read = found[0] if found else Mention(action="plan", when=daytime(when, name))
    title = name if name and not subject_of(read.title).kinds else read.title
    return [replace(read, action="move", title=title, context=text, implied=True)]


def _hide_name(text: str) -> tuple[str, str]:
    """The text with `X` for the plan that it names, and that name. Of several, it is the last with "the" or "my"."""
    spans = event_spans(text)
    if not spans:
        return text, ""
    start, end = max(spans, key=lambda span: (re.search(_DEFINITE, text[: span[0]]) is not None, span))
    if (which := re.search(_DEFINITE, text[:start])) and is_telling(which[1] or ""):
        start = which.start(1)
    name, company = text[start:end].removesuffix("'s"), re.match(r"(?: with \w+)?", text[end:])
    return re.sub(rf"\b{re.escape(name)}\b", "X", text), f"{name}{company[0] if company else ''}".capitalize()


def may_move(text: str) -> bool:
    """Whether a turn's grammar leaves room for a move. An embedding is all but blind to "might" and "her"."""
    plain = text.lower()
    # With no name, it takes a clause that tells whose news it is: "Kim is ill, we said §".
    if not re.search("[X,]", text) or re.search(_NOT_ITS_DATE, text) or re.search(_OVER_OR_IN_SPITE, plain):
        return False
    hedged = cues.has("hedged", re.sub(_ASKED_AND_ANSWERED, "", plain)) or cues.has("asking", plain)
    return not (hedged or cues.has("another", plain) or cues.has("refusing", plain.rpartition("§")[2]))


def embedded(text: str) -> str:
    """Without an opening reason, as a sprained ankle sounds alike whatever comes of it."""
    return re.sub(r"^[^X§]*(?:,| so) (?=.*X)", "", text).replace("X", "meeting").replace("§", "Friday")


def _chance(text: str, judge: Judge) -> float:
    vector = judge.vector(embedded(text))
    return 0.0 if vector is None else 1 / (1 + math.exp(-float(_weights() @ np.concatenate(([1.0], vector)))))


@cache
def _weights() -> Vector:
    weights: Vector = np.load(WEIGHTS / "moves.npy")
    return weights
