"""Read a clause that moves, cancels or finishes a plan."""

import re
from dataclasses import replace
from datetime import datetime

from memcli.agenda import cues
from memcli.agenda.clauses import Clause
from memcli.agenda.mention import Action, Mention
from memcli.agenda.subjects import is_an_event
from memcli.agenda.titles import object_of, title_of
from memcli.text.dates import DateMention
from memcli.text.dates.durations import find_duration
from memcli.text.dates.schedule import make_schedule
from memcli.text.dates.tense import detect_tense
from memcli.text.words import has_chinese_or_korean

_BEFORE_OLD = (
    r"(?:\b(?:from|not|instead of|rather than|than|was|of|originally|(?:i|you) said)(?: on| at| the| for)*|不是"
    r"|原来的?|原定|本来|从|원래) *$"
)
_AFTER_OLD = (
    r"'s\b| (?:\w+ ){0,2}(?:got |has been |is |was )?(?:moved|pushed|postponed|rescheduled)|的|改| ?(?:말고"
    r"|[이가] 아니|에서)"
)
_BEFORE_NEW = r"(?:\b(?:to|for|till|until|now|it's|is|it|meant)(?: on| at| the| due)*|[到成至在为]) *$"
_FAINT_MOVE = r"not §|§ not|§ now|is\b|'s"
# In "we moved here in §" and "I changed jobs on §", the date tells when it happened.
_MOVED_ON_A_DAY = (
    r"^(?!.*(?:\b(?:to|till|until|for|now|instead|forward|back)\b))"
    r"(?:.*\b(?:moved|changed|switched|swapped|updated|extended)\b.*\b(?:on|in|at|here|house) §|.*(?:§ got"
    r"|\bwas) delayed)"
)
_PRESENT = {"bought": "buy", "rang": "ring", "샀": "사"}
_POINTING = (
    r"\b(?:mov|push|bump|shift|switch|chang|cancel+|call|brought|put|postpon|reschedul|rebook|fit|extend"
    r"|scrapp)\w* (?:it|me|us|things|the whole thing|that(?! \w+ing))\b"
    r"|\b(?:said|do|doing|make|making|manage|cancel+ed|come) (?:it )?(?:on |at )?§"
)


def action_of(clause: Clause) -> Action | None:
    """The change that a clause reports as having been made, if any."""
    plain = clause.plain
    moves, cancels = cues.find("move", plain), cues.find("cancel", plain)
    if moves and not (cancels and re.match(_FAINT_MOVE, moves[0])):
        return "move" if _is_real(clause, moves) and not re.search(_MOVED_ON_A_DAY, plain) else None
    if cancels and _is_meant(clause, cancels):
        return "cancel" if _is_real(clause, cancels) else None
    done = None if _about_the_future(clause) else cues.find("done", plain)
    if not done and not clause.dates and len(plain.split()) <= 7:
        done = cues.find("did", plain)
    return "done" if done and _is_real(clause, done) and not cues.has("unfinished", plain[: done.start()]) else None


def _is_meant(clause: Clause, cue: re.Match[str]) -> bool:
    """A figure of speech cancels only an event that is named outright, and not in passing."""
    figure = cues.find("figurative", clause.plain)
    if figure is None or figure.span() != cue.span():
        return True
    return not clause.wordy and is_an_event(object_of(clause.text, "cancel"))


def _is_real(clause: Clause, cue: re.Match[str]) -> bool:
    """False for a change that is denied, asked about, only thought of, or to someone else's plan."""
    plain = clause.plain
    before = plain[: cue.start()]
    if cues.has("denied", before) or re.match(r" *(?:his|her|their|your) ", plain[cue.end() :]):
        return False
    if cues.has("granted", f"{plain} {clause.tail}"):
        return True
    request = re.search(r"(?:can|could|would|will) you|please|帮我|줄래", before)
    # Korean hedges after the verb.
    doubted = not request and cues.has("unreal", plain if has_chinese_or_korean(plain) else before)
    # "She asked to do § instead" and "they want me § now" are told because they were agreed.
    agreed = (clause.shows("instead") or "§ now" in plain) and not re.search(
        "maybe|might|think|wonder|should|would", plain
    )
    if doubted and (not agreed or cues.has("refusing", clause.tail)):
        return False
    return not (clause.question and not request) and not clause.has_shown("conditional")


def _about_the_future(clause: Clause) -> bool:
    """Both "getting my hair done §" and "it must be submitted by §" are plans."""
    ahead = re.search(r"\b(?:be|get|getting|having|have it|needs?|is being)\b|之?前|까지", clause.plain)
    return bool(clause.dates and ahead) and detect_tense(clause.lead) != "past"


def read_change(clause: Clause, action: Action, said: datetime) -> tuple[Mention, DateMention | None]:
    """The change, and for a move the date that it names."""
    mention = Mention(action=action, title=object_of(clause.text, action))
    if re.search(_POINTING, clause.plain):  # In "the clinic moved it", the clinic only hints at which plan it is.
        mention = replace(mention, title="", context=mention.title)
    if action == "move":
        return _read_move(mention, clause, said)
    mention = replace(mention, old=make_schedule(clause.dates[0], said) if clause.dates else None)
    if action == "cancel":
        impersonal = not clause.shows("loosely") or re.match(r"they|it|that|s?he\b", clause.plain) is not None
        return replace(mention, impersonal=impersonal), None
    if not clause.shows("done") and (did := cues.find("did", clause.plain)):
        title = title_of(f"{clause.text[: did.start()]} {clause.text[did.end() :]}")
        return replace(mention, title=title, verb=_PRESENT.get(did[0], did[0].rstrip("了好했"))), None
    return replace(mention, restated=clause.shows("over"), impersonal=clause.shows("handing in")), None


def _read_move(mention: Mention, clause: Clause, said: datetime) -> tuple[Mention, DateMention | None]:
    old, new = _old_and_new(clause)
    mention = replace(mention, old=make_schedule(old, said) if old else None)
    direction = -1 if clause.shows("earlier") else int(clause.shows("later"))
    amount = None if new and new.grain != "week" else find_duration(clause.plain)
    if amount:
        return replace(mention, shift=(amount[0] * (direction or 1), amount[1])), None
    far_off = new is not None and new.day is None and new.grain in ("season", "year")
    if far_off or (not new and clause.shows("postponed")):
        # Until a new date is named, which brings it back.
        return replace(mention, action="cancel", impersonal=True), None
    sentence, deadline = f"{clause.lead} {clause.plain} {clause.tail}", clause.shows("deadline")
    return replace(
        mention, when=make_schedule(new, said, deadline=deadline) if new else None, direction=direction,
        deadline=deadline,
        once=bool(old and not old.repeat) or cues.has("once", sentence),
        restated=re.search(r"same (?:time|day|slot)|back on|on again", sentence) is not None,
    ), new  # fmt: skip


def _old_and_new(clause: Clause) -> tuple[DateMention | None, DateMention | None]:
    sides = clause.plain.split("§")
    old: list[DateMention] = []
    new: list[DateMention] = []
    unmarked: list[DateMention] = []
    for before, found, after in zip(sides, clause.dates, sides[1:], strict=False):
        if re.search(_BEFORE_OLD, before) or (re.match(_AFTER_OLD, after) and not re.search(_BEFORE_NEW, before)):
            old.append(found)
        elif re.search(_BEFORE_NEW, before) or re.match(r"으?로| instead| now", after):
            new.append(found)
        else:
            unmarked.append(found)
    if not new and unmarked and not (len(unmarked) == 1 and find_duration(clause.plain)):
        new.append(unmarked.pop())
    return next(iter(old + unmarked), None), next(reversed(new), None)
