"""Clauses that name a coming date and are surely no plan. The classifier sees only the rest."""

import re
from datetime import datetime

from memcli.agenda import cues
from memcli.agenda.clauses import Clause
from memcli.agenda.subjects import event_span, subject_of
from memcli.agenda.titles import title_of
from memcli.text.dates import DateMention
from memcli.text.dates.tense import detect_tense
from memcli.text.words import has_chinese_or_korean

_COMMITTING = ("having", "going", "obliged", "arranged", "planning", "possessive", "deadline", "move")
_HALF_A_YEAR = 180
_NINE_MONTHS = 270
_NARRATING = (
    r"\b(?:i|we)(?:'ve)? (?:\w+ly |just |also |even |first |already )*"
    r"(?:\w*[^e\W]ed|remember|laid|wore|bought|was|were|had|went|saw|met|took|made|ran|rode|read|flew|drove|ate"
    r"|spent|found|(?<!'ve )got|did|gave|began)\b"
)
_DATING_THE_PAST = rf"(?:{_NARRATING}|booked)(?!.*\b(?:for|is|which)\b).* (?:on|in) §|\bfrom (?:[\w']+ ){{0,5}}§"
_LOOKING_BACK = (
    r"\b(?:from earlier|so far) (?:in |on )?§|\b(?:from|since) §'s|^(?!.*\b(?:i|we|is|are|will)\b).*\bduring\b"
)
_AHEAD = (
    r"\b(?:is|are|am|will|due|coming|upcoming|starts?|need|needs|have to|going to|by §)\b|'(?:m|re|ll|d)\b|(?:it"
    r"|that|which)'s"
    r"|\b(?:for|until|till) (?:the )?§|booked|scheduled|invited|tickets?|promised|agreed|signed up for|registered for"
)
_IS_ON_A_DATE = r"(?:\bis|'s|\bare|starts?|coming up|be) (?:on |in |at |due )*§"
_OWN_VERB = r"\b(?:i|we|they|he|she|is|are|will|have|has|need|must|starts?|gotta|due)\b|'(?:s|re|m|ll) "


def ruled_out(clause: Clause, found: DateMention, said: datetime) -> bool:
    """Whether the clause is surely no plan for the date that was found in it."""
    if _is_past(clause, found, said):
        return True
    plain = clause.plain
    if has_chinese_or_korean(plain):
        today = found.start.date() <= said.date() and not found.clock and not found.part_of_day and found.grain == "day"
        return clause.shows("musing") or (today and not clause.shows("obliged", "deadline", "arranged", "planning"))
    shown = {name for name in _COMMITTING if cues.has(name, plain)}
    event = event_span(title_of(clause.text)) is not None
    return (
        _tells_when_it_was(clause, found, said)
        or _commits_to_nothing(clause, found, said, shown, event)
        or _continues_no_plan(clause, found, said)
        or not _explicit_enough(clause, found, said, shown, event)
    )


def _tells_when_it_was(clause: Clause, found: DateMention, said: datetime) -> bool:
    """Said in June, "I booked it on 3 May" tells when it was booked, and "photos from March" when they were taken."""
    looks_back = _narrates(clause.plain) or re.search(_LOOKING_BACK, clause.plain)
    if clause.wordy and may_lie_behind(found, said) and looks_back:
        return True
    gone_by = found.cycle == "year" and not found.ends and (found.start.date() - said.date()).days > _HALF_A_YEAR
    return gone_by and re.search(_DATING_THE_PAST, clause.plain) is not None


def _commits_to_nothing(clause: Clause, found: DateMention, said: datetime, shown: set[str], event: bool) -> bool:
    """Questions, asides, musings and habits, unless they name a plan on the way."""
    plain = clause.plain
    owned = event and re.search(r"\b(?:my|our|i'm|we're)\b", plain.partition("§")[0])
    if clause.question and clause.shows("asking") and "obliged" not in shown and not owned:
        return True
    if clause.shows("aside") and not (shown & {"having", "deadline"} or ("possessive" in shown and not clause.wordy)):
        return True
    names_one = event and found.day != said.date() and (found.clock or shown & {"possessive", "deadline"})
    if clause.shows("musing") and (not names_one or "i like to" in plain):
        return True
    if names_no_one_day(clause, found):
        return True
    return bool(found.repeat or clause.wordy) and clause.shows("habit") and not (event and found.clock)


def names_no_one_day(clause: Clause, found: DateMention) -> bool:
    """As in "my Tuesday class", "Rachel's Monday class" and "on a Sunday"."""
    whose = r"my|our|a|the|family's" + r"|(?!it|that)\w+'s" * clause.wordy
    attributive = re.search(rf"\b(?:{whose}) § \w|\bon a §", clause.plain) is not None
    return attributive and found.cycle == "week" and not found.clock


def just_gone_by(found: DateMention, said: datetime) -> bool:
    """A date with no year that passed lately is hardly meant as next year's."""
    return found.cycle == "year" and (found.start.date() - said.date()).days > _NINE_MONTHS


def _explicit_enough(clause: Clause, found: DateMention, said: datetime, shown: set[str], event: bool) -> bool:
    """A jotted "haircut Friday" is a plan. The more prose is around a clause, the more plainly it must say so."""
    plain, days = clause.plain, (found.start.date() - said.date()).days
    dated_event = event and re.search(_IS_ON_A_DATE, plain) is not None
    mine = cues.has("first person", f"{clause.lead} {plain}") or re.search(r"\b(?:my|our)\b", plain) is not None
    committed = bool(shown & {"planning", "arranged", "deadline", "obliged"} or (event and shown))
    stated = dated_event or (mine and committed)
    if clause.pasted and not (stated and (cues.has("first person", plain) or dated_event)):
        return False
    if days <= 0 and not found.clock and not found.repeat and found.grain != "weekend":
        return _is_for_today(clause, found, shown, event=event, stated=stated)
    if not clause.wordy:
        return True
    if found.repeat:
        named = subject_of(title_of(clause.text)).names_a_kind and not clause.shows("aside", "musing")
        fixed = bool(shown & {"having", "arranged", "deadline"} or (found.clock and "going" in shown))
        return stated and named and fixed
    has_verb = bool(shown - {"possessive"})
    if found.cycle == "year" and days > _HALF_A_YEAR:  # It has lately gone by, and is most likely meant as that.
        return dated_event or (stated and has_verb)
    if stated or found.day is None:
        return stated
    return (event and (mine or found.clock is not None)) or (mine and has_verb)


def _is_for_today(clause: Clause, found: DateMention, shown: set[str], *, event: bool, stated: bool) -> bool:
    """Most of what is said with "today" or "this week" is no plan. In an essay or a transcript it means "nowadays"."""
    if clause.pasted:
        return False
    owed = found.grain == "day" and ("deadline" in shown or ("obliged" in shown and not clause.wordy))
    attended = event and (not clause.wordy or (stated and bool(shown - {"possessive", "obliged"})))
    return owed or attended or (stated and bool(found.part_of_day))


def _narrates(plain: str) -> bool:
    """Whether the last thing that the speaker does before the date is in the past, with no word of what is ahead."""
    verbs = list(re.finditer(_NARRATING, plain.rpartition("§")[0]))
    return bool(verbs) and not re.search(_AHEAD, plain[verbs[-1].start() : plain.rindex("§") + 1])


def _continues_no_plan(clause: Clause, found: DateMention, said: datetime) -> bool:
    """An item of a list takes its tense from the list's head: "I had a scan on § and a call at §"."""
    if not clause.lead or re.search(_OWN_VERB, clause.plain):
        return False
    if found.repeat and not found.clock and not event_span(title_of(clause.text)):
        return True  # The rest of a routine: "I water the fern on Mondays, the fig on Fridays".
    parts = clause.lead.split(", ")
    head = next((part for part in reversed(parts) if detect_tense(part) or re.search(_OWN_VERB, part)), "")
    listing = len(clause.lead) > 45 or "§" in f"{clause.lead}{clause.tail}"
    if not listing or not (may_lie_behind(found, said) or cues.has("hedged", head)):
        return False
    told = f"{head} §" if "§" not in head else head
    doubted = any(cues.has(name, head) for name in ("hedged", "habit", "musing"))
    return doubted or in_past_tense(told) or (clause.wordy and _narrates(told))


def may_lie_behind(found: DateMention, said: datetime) -> bool:
    """Words such as "Friday" and "today" do not say by themselves that they are still to come."""
    return bool(found.cycle or found.repeat) or not found.dated or found.start.date() <= said.date()


def in_past_tense(plain: str) -> bool:
    """Whether the verb that the date goes with is past. In "booked a table for §" and "just heard it's §" it is not."""
    own = plain[reported.end() :] if (reported := cues.find("reporting", plain.rpartition("§")[0])) else plain
    if re.search(r"\b(?:to|till|until) (?:the )?§(?!'s)", own) or re.search(
        r"(?:\bfor|\bis|'s|\bare|\bdue|coming up|starts|\bby)(?: on| at| due| the)* §|\bfor .* on §", own
    ):
        return detect_tense(own) == "past" and bool(re.search(r"\b(?:went|was|were|made|had)\b.* for .* on §", own))
    arranged = cues.has("arranged", own) and not re.search(r"(?:\bit|\bup|\bthem) on §", own)
    lately = re.search(
        r"\b(?:i|we) (?:\w+ )?(?:recently|finally|just) (?:set|put|read|hit|cut|got(?! (?:an?|my|the) ))\b"
        r"|\bi remember\b",
        own,
    )
    return (detect_tense(own) == "past" or bool(lately)) and not arranged


def _is_past(clause: Clause, found: DateMention, said: datetime) -> bool:
    """Whether the clause surely tells of what has happened. Neither "got" nor a final 了 is a sure past tense."""
    if found.day == said.date() and found.part_of_day == "morning" and not found.clock and said.hour >= 11:
        return True
    unsure = re.sub(r"(?<!just )(?<!recently )\bgot\b(?! back)|\bgets? \w+ed\b|了\W*$", "", clause.plain)
    return may_lie_behind(found, said) and in_past_tense(unsure) and not cues.has("deadline", unsure)
