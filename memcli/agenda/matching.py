"""Which earlier plan a mention is about."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from memcli.agenda.judge import Judge
from memcli.agenda.mention import Mention, plan_uid
from memcli.agenda.subjects import Subject, subject_of
from memcli.agenda.threads import Thread
from memcli.agenda.timing import format_calendar_uid
from memcli.text.dates.schedule import Schedule
from memcli.text.words import extract_terms

# How alike two names are. Shared words add up to 1 more, by their share of all the words.
_ALL_THE_WORDS = 2.9
_MOST_WORDS = 2.5
_SEVERAL_WORDS = 2.2
_SAME_WORD = 2.0
_SAME_KIND = 1.8
_SAID_NEARBY = 1.2  # The word was in the sentence that made the plan.
_ENOUGH = 1.0
_FAINT = 0.6
_DIFFERENT = -5.0
_ALIKE = 0.45  # The cosine from which two names may be other words for one thing.
_RECENT = timedelta(days=21)
_MISSED = timedelta(days=3)
_NEARBY_TURNS = 6
_MOST_COMPARED = 12
_AFTER_THE_HEAD = ("for", "of", "from", "about", "before", "after")


def thread_for(mention: Mention, threads: Sequence[Thread], judge: Callable[[], Judge]) -> Thread | None:
    """The plan that a mention repeats or changes, or None. Of equals, the one mentioned last."""
    if mention.event:
        return _same_event(mention, threads)
    candidates = sorted(
        (each for each in threads if _can_concern(mention, each)),
        key=lambda each: each.mentions[-1].order,
        reverse=True,
    )
    if mention.action == "plan":
        return next((thread for thread in candidates if _repeats(mention, thread)), None)
    if mention.action == "time":
        return next((thread for thread in candidates if _repeats(mention, thread) or _times(mention, thread)), None)
    scores = [_evidence(mention, thread) for thread in candidates]
    must_name = mention.implied or (mention.in_passing and mention.action != "move" and mention.title)
    if max(scores, default=0) < _ENOUGH and not must_name:
        scores = [
            score + _guess(mention, thread, candidates, judge)
            for score, thread in zip(scores[:_MOST_COMPARED], candidates, strict=False)
        ]
    best = max(scores, default=0)
    return candidates[scores.index(best)] if best >= _ENOUGH else None


def _same_event(mention: Mention, threads: Sequence[Thread]) -> Thread | None:
    """A calendar's event may be a plan that was exported, or one that was spoken of."""
    uid, when = (mention.event or {}).get("uid"), mention.when or Schedule()
    for thread in threads:
        root = thread.mentions[0]
        if root.event and root.event["uid"] and uid and not uid.endswith(format_calendar_uid("")):
            continue  # Two events of calendars are two plans.
        if uid == format_calendar_uid(plan_uid(root.key)):
            return thread
        comparable = thread.status == "planned" and thread.when.repeat == when.repeat
        if comparable and _can_concern(mention, thread) and _repeats(mention, thread):
            return thread
    return None


def _can_concern(mention: Mention, thread: Thread) -> bool:
    shared = any(each.conversation == mention.conversation for each in thread.mentions)
    parties = {name for each in thread.mentions for name in each.people}
    the_user = not mention.bystander and (mention.known or "user" in (*parties, *mention.people))
    if not (shared or the_user or mention.people[-1] in parties):
        return False
    if thread.status == "done" or (thread.status == "cancelled" and mention.action in ("cancel", "done")):
        return False
    if thread.when.repeat or thread.deadline or thread.status == "cancelled":
        return True
    return thread.when.end + (_MISSED if mention.action == "move" else timedelta()) >= mention.said


def _falls_on(thread: Thread, when: Schedule) -> bool:
    if when.day is None:
        return bool(when.clock and thread.when.clock and when.clock.hour % 12 == thread.when.clock.hour % 12)
    if when.cycle == "week" and thread.when.day and thread.when.day.weekday() == when.day.weekday():
        return abs((thread.when.day - when.day).days) <= 7
    return bool(thread.when.list_occurrences(when.day, when.last or when.day, 1))


def _likeness(said: Subject, thread: Thread) -> float:
    """From 3 for the same words down to 0. Negative if they are different plans."""
    plan = thread.subject
    if said.differs_from(plan):
        return _DIFFERENT
    if shared := said.terms & plan.terms:
        telling = bool(shared - said.general) or not said.specific or not plan.specific
        share = len(shared) / len(said.terms | plan.terms)
        return (_SAME_WORD if telling or said.shares_kind(plan) else _FAINT) + share
    if said.shares_kind(plan):
        return _SAME_KIND
    if any(said.specific & subject_of(f"{each.title} {each.context}").terms for each in thread.mentions if each.firm):
        return _SAID_NEARBY
    if not said.families & plan.families:
        return 0
    # "The deadline" or "my appointment" can be any plan of its family.
    is_unmarked = said.general and not said.names_a_kind and not any(said.marks.values())
    if not said.specific or not plan.specific or is_unmarked:
        return _ENOUGH
    return 0 if said.names_a_kind and plan.names_a_kind else _FAINT


def _repeats(mention: Mention, thread: Thread) -> bool:
    """Whether a plan is an earlier one said again, perhaps with its date put right."""
    when, said, plan = mention.when or Schedule(), subject_of(mention.title), thread.subject
    if when.day is None or (thread.when.repeat and when.vague):
        return False
    if mention.action == "plan" and _same_turn(mention, thread) and thread.when.day != when.day:
        return False
    redates = mention.restated or thread.status == "cancelled"
    if not (redates or _falls_on(thread, when)):
        return False
    likeness = _likeness(said, thread)
    if not thread.when.list_occurrences(when.day, when.last or when.day, 1):
        narrower = said.terms <= plan.terms or plan.terms <= said.terms or said.shares_kind(plan)
        return redates and likeness >= _SAME_WORD and narrower and not thread.when.repeat
    if when.clock and thread.when.clock and when.clock != thread.when.clock and not mention.restated:
        needed = _ALL_THE_WORDS
    else:
        needed = _SAME_KIND if when.vague or thread.when.vague else _ENOUGH
    one_kind = said.shares_kind(plan) or bool(said.general & plan.general)
    return likeness >= needed and (likeness >= _SEVERAL_WORDS or one_kind or not said.names_a_kind or not plan.specific)


def _same_turn(mention: Mention, thread: Thread) -> bool:
    return thread.mentions[-1].sources[0] == mention.sources[0]


def _times(mention: Mention, thread: Thread) -> bool:
    """Whether "it's at 3" is about this plan."""
    last, when = thread.mentions[-1], mention.when or Schedule()
    close = bool(set(mention.sources) & set(last.sources)) or _nearby(mention, thread)
    fits = when.day is None or thread.when.vague or thread.status == "cancelled" or mention.restated
    return fits and close and _likeness(subject_of(mention.title), thread) >= _ENOUGH


def _nearby(mention: Mention, thread: Thread) -> bool:
    last = thread.mentions[-1]
    return last.conversation == mention.conversation and 0 <= mention.place - last.place <= _NEARBY_TURNS


def _evidence(mention: Mention, thread: Thread) -> float:
    """What the words and dates of a change say for its being about this plan."""
    said = subject_of(mention.title)
    score = _likeness(said, thread) if mention.title else 0.0
    if mention.in_passing and not said.specific & thread.subject.terms and not said.shares_kind(thread.subject):
        score = min(score, _FAINT)
    if mention.implied and mention.title and score < _SAME_WORD:
        return _DIFFERENT
    if mention.action != "move" and not mention.borrowed and _only_a_part(mention, thread):
        return _DIFFERENT
    if mention.action == "done" and not _can_be_done(mention, thread, score):
        return _DIFFERENT
    if mention.old:
        # "Cancelled the dentist today" tells when it was cancelled.
        when_said = mention.old.day is not None and mention.old.day <= mention.said.date()
        if _falls_on(thread, mention.old):
            incidental = mention.action == "done" or (when_said and said.specific and not score)
            named = said.names_a_kind or len(said.specific) > 1  # Then the date alone is not enough.
            score += 0.4 if incidental else 0.6 if named else 1.5
        elif not when_said and mention.action != "done":
            return _DIFFERENT
    if (not said.specific or mention.borrowed or (mention.action == "move" and not said.kinds)) and mention.context:
        score += 0.6 * max(0.0, _likeness(subject_of(mention.context), thread))
    if not mention.title and _same_turn(mention, thread):
        score += 1.5
    return score - 0.1 * (thread.status == "cancelled" and not _nearby(mention, thread))


def _only_a_part(mention: Mention, thread: Thread) -> bool:
    """To cancel the cake for the party is not to cancel the party, and a chapter of the thesis is not the thesis."""
    words = mention.title.lower().split() if mention.title.isascii() else []
    cut = next((index for index, word in enumerate(words) if word in _AFTER_THE_HEAD), None)
    if cut is None:
        head = words[-1:] if len(words) > 1 and not {"with", "to", "at", "in", "on", "and"} & set(words) else words
    else:
        head = words[:cut]
    part = subject_of(" ".join(head))
    whole = bool(set(extract_terms(" ".join(head))) & {"ticket", "rest", "last", "final", "version", "place", "spot"})
    covered = thread.subject.terms <= part.terms or (cut is None and part.kinds)
    if whole or covered or not part.specific or _likeness(subject_of(mention.title), thread) < _ENOUGH:
        return False
    return _likeness(part, thread) < (_SAME_WORD if cut else _ENOUGH)


def _can_be_done(mention: Mention, thread: Thread, likeness: float) -> bool:
    """Paying for a flight does not fly it: an event that is still days away is done only if it is said to be."""
    if mention.verb:
        verbs = extract_terms(thread.title)[: 1 if thread.title.isascii() else None]
        return likeness >= _SAME_WORD and not set(extract_terms(mention.verb)).isdisjoint(verbs)
    task = thread.deadline or "due" in thread.subject.families or not thread.subject.kinds
    return (
        (task and likeness != _SAID_NEARBY)
        or (mention.restated and (likeness >= _MOST_WORDS or not mention.title))
        or (thread.when.start.date() <= mention.said.date() and not thread.when.vague)
    )


def _guess(mention: Mention, thread: Thread, candidates: Sequence[Thread], judge: Callable[[], Judge]) -> float:
    """With no words in common: likeness of meaning, and for a bare "it" what was spoken of last."""
    said = subject_of(mention.title)
    foreign = said.kinds and thread.subject.kinds and not said.families & thread.subject.families
    if foreign and not mention.borrowed and (said.names_a_kind or mention.action != "move"):
        return 0
    if said.specific and not mention.borrowed:
        if mention.action == "done" and not thread.deadline:
            return 0
        alike = judge().similarity(mention.title, thread.title)
        return 0.6 + alike if alike >= _ALIKE + 0.1 * (mention.action == "done") else 0.45 * (alike >= 0.25)
    recent = [
        each for each in candidates if each.status == "planned" and mention.said - each.mentions[-1].said <= _RECENT
    ]
    alike = judge().similarity(f"{mention.title} {mention.context}".strip(), thread.title) if mention.context else 0.0
    # Some plan is surely meant by "they moved it", so among a few the likeliest will do.
    if alike >= (0.15 if len(candidates) <= 3 and (mention.action == "move" or mention.impersonal) else 0.33):
        return 1.0 + alike
    # Other words around may be what "it" stands for: "Netflix got dearer, so I cancelled it".
    other_subject = mention.action != "move" and subject_of(mention.context).specific and not mention.impersonal
    other_kind = mention.borrowed and said.names_a_kind and not said.families & thread.subject.families
    unfinished = mention.action == "done" and not ((thread.deadline and mention.impersonal) or _nearby(mention, thread))
    if other_subject or other_kind or unfinished:
        return 0
    points = mention.action == "move" or mention.impersonal or said.terms
    only_one = recent == [thread] and points and not (mention.in_passing and said.terms)
    return 1.0 if only_one or (thread is candidates[0] and _nearby(mention, thread)) else 0
