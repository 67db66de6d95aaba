"""Cut a turn into clauses, each of which says at most one thing about one plan."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from memcli.agenda import cues
from memcli.agenda.titles import title_of
from memcli.text.dates import DateMention, find_dates, infer_24_hour_time
from memcli.text.dates.schedule import Schedule
from memcli.text.prose import extract_prose, is_question
from memcli.text.sentences import split_sentences

_SHORT_REPORT = 60  # characters
_LONG_SENTENCE = 100
_LONG_TURN = 180
_VERY_LONG_TURN = 450
_LONGEST_SENTENCE = 600
_LONGEST_TURN = 20_000
_ASSIGNMENT = r"(?m)^.*\w ?= ?\w.*$"
_LONG_QUOTATION = r"[\"“][^\"“”\n]{25,600}[\"”]"
_BREAK = (
    r"(?i)(?:,(?!\d{3}\b)|[;，；])\s*(?:(?:and|but|so|then|plus) )*| [-–—]+ |—|:\s| (?:and then|but|so(?! much| far"
    r"| that)|then|plus|because|cos|cause|since(?= i| my| the)) "
    r"| (?P<weak>and|&) | (?=instead of )|(?:(?<=[가-힣][고데])(?<![창광사참최원]고)|"
    r"(?<=[어아해여와가라파빠돼]서)) (?!있|싶|나서)|然后|但是|不过|所以|还有|另外"
)
_OWN_SUBJECT = r"(?i)(?:i|i'm|i've|i'll|we|we're|they|they've|it|it's|he|she|now|also)\b"
# "Moved it to 5" and "make it 8" name times, which the date reader takes only after "at".
_BARE_HOUR = (
    r"(?i)\b(?:to|it|that|for|not|of|now|do|doing|from|it's|said) (?=\d\d?(?:[:.]\d\d)?(?: *$|[,.!?]| (?:instead"
    r"|now|not|on|then|so|and|but|because)\b))"
)
_RETIMING = r"(?i)mov|push|chang|make|instead|now|bump|shift|book|table|forward|not|can't|it's"


@dataclass(frozen=True)
class Clause:
    """Part of a sentence. In `text` each of `dates` is replaced by `§`; `lead` and `tail` are the rest.

    `changes` is False if it is known to have no word of moving, cancelling or finishing. `among` is the length
    of its turn.
    """

    text: str
    dates: tuple[DateMention, ...]
    changes: bool = True
    lead: str = ""
    tail: str = ""
    question: bool = False
    among: int = 0

    @property
    def wordy(self) -> bool:
        """Whether it stands in a good deal of prose, where more dates come up that are no plans."""
        return len(self.lead) + len(self.text) + len(self.tail) > _LONG_SENTENCE or self.among > _LONG_TURN

    @property
    def pasted(self) -> bool:
        """Whether its turn is so long that it may be someone else's text, and "it" may point anywhere."""
        return self.among > _VERY_LONG_TURN

    @property
    def plain(self) -> str:
        return self.text.lower()

    def shows(self, *names: str) -> bool:
        """Whether it has any of these cues."""
        return any(cues.has(name, self.plain) for name in names)

    def has_shown(self, *names: str) -> bool:
        """Whether its sentence, up to its end, has any of these cues."""
        return any(cues.has(name, f"{self.lead} {self.plain}") for name in names)


def _own_sentences(text: str) -> list[str]:
    """The sentences that are the speaker's own words: not code, logs, quotations, or a text to be worked on."""
    found = []
    text = re.sub(r"[ \t]{2,}", " ", extract_prose(text[:_LONGEST_TURN]))
    text = re.sub(f"{_ASSIGNMENT}|{_LONG_QUOTATION}|§", " ", text).replace("’", "'")
    # The full stop of "3 p.m. on Friday" or "Sept. 3" ends no sentence.
    text = re.sub(r"\b([apAP])\.([mM])\.(?= [a-z]| \w+day)", r"\1\2", text)
    text = re.sub(r"(?i)\b(jan|feb|mar|apr|aug|sept?|oct|nov|dec|mon|tues?|wed|thurs?|fri)\.(?= \d)", r"\1", text)
    for sentence in split_sentences(text):
        if cues.has("pasting", sentence[:200].lower()):
            break
        if len(sentence) <= _LONGEST_SENTENCE:
            found.append(sentence)
    return found


def clauses_of(text: str, said: datetime) -> list[Clause]:
    """The clauses of a turn. A sentence with no date and no word of a change stays whole."""
    found = []
    for sentence in _own_sentences(text):
        whole = masked(sentence, said)
        changes = _changes(whole.plain)
        parts = _rejoined(list(_parts(whole))) if whole.dates or changes else [whole]
        for number, part in enumerate(parts):
            lead, tail = (", ".join(each.plain for each in side) for side in (parts[:number], parts[number + 1 :]))
            asked = is_question(sentence) and (part is parts[-1] or cues.has("asking", part.plain))
            found.append(replace(part, changes=changes, lead=lead, tail=tail, question=asked, among=len(text)))
    return found


def _changes(plain: str) -> bool:
    names = ("cancel", "move", "done", "did") if len(plain) < _SHORT_REPORT else ("cancel", "move", "done")
    return any(cues.has(name, plain) for name in names)


def masked(sentence: str, said: datetime) -> Clause:
    """A whole sentence as one clause."""
    if re.search(_BARE_HOUR, sentence) and re.search(_RETIMING, sentence):
        sentence = re.sub(_BARE_HOUR, r"\g<0>@", sentence)
    dates: list[DateMention] = []
    for found in find_dates(sentence, said, prefer="future", loose=True):
        moved = found.ends and cues.has("move", (sentence[: found.span[0]] + "to §").lower())
        dates += found.ends if moved else [found]
    edges = [0, *(edge for found in dates for edge in found.span), len(sentence)]
    text = "§".join(sentence[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Clause(text.replace("@§", "§").replace(" @", " "), tuple(dates))


def _parts(whole: Clause) -> Iterator[Clause]:
    text, cuts = whole.text, [(0, 0)]
    breaks = list(re.finditer(_BREAK, text))
    for index, found in enumerate(breaks):
        left = text[cuts[-1][1] : found.start()]
        right = text[found.end() : next((each.start() for each in breaks[index + 1 :] if not each["weak"]), None)]
        both_say = all("§" in side or _changes(side.lower()) for side in (left, right))
        if not found["weak"] or both_say or re.match(_OWN_SUBJECT, right) or ("§" in left and len(right.split()) > 3):
            cuts.append(found.span())
    for (_, start), (end, _) in pairwise([*cuts, (len(text), 0)]):
        if text[start:end].strip():
            yield Clause(text[start:end].strip(), whole.dates[text.count("§", 0, start) : text.count("§", 0, end)])


def _rejoined(parts: list[Clause]) -> list[Clause]:
    """Give a date that stands alone to its neighbour: "Tomorrow, I fly", "dentist, Friday, 3pm"."""
    done: list[Clause] = []
    for part in parts:
        last = done[-1] if done else None
        if last and (_belongs(part, last) or (_only_date(last) and not any(each.dated for each in part.dates))):
            done[-1] = Clause(f"{last.text} {part.text}", last.dates + part.dates)
        else:
            done.append(part)
    return done


def _only_date(part: Clause) -> bool:
    padding = r"§|\b(?:on|at|by|the|from|this|and|so|also|then|starting)\b|\W|[은는에]"
    return bool(part.dates) and not re.sub(padding, "", part.plain)


def _belongs(part: Clause, last: Clause) -> bool:
    if re.match(r"(?:not|instead of|rather than) (?:on |at |the )*§", part.plain):
        return bool(last.dates)
    if re.match(r"(?:which|that)(?:'s| is| will| starts| takes)", part.plain):
        return bool(part.dates) and not last.dates
    completes = not last.dates or any(each.dated for each in part.dates) != any(each.dated for each in last.dates)
    return _only_date(part) and completes and bool(title_of(last.text))


def coming_dates(clause: Clause, said: datetime) -> list[DateMention]:
    """The dates of a clause that a plan could be on. Of several that are not a list, the most exact."""
    found = [each for each in clause.dates if _is_coming(each, clause, said)]
    if len(found) < 2 or re.search(r"§,? (?:and|&) (?:on )?§", clause.plain):
        return found
    days, clocks = [each for each in found if each.day], [each for each in found if not each.dated]
    best = next((each for each in days if each.repeat or each.clock), days[-1] if days else found[0])
    if clocks and best.day and not best.clock:
        timed = clocks[0]
        clock = infer_24_hour_time(timed.clock) if timed.clock and timed.twelve_hour else timed.clock
        return [replace(best, clock=clock, twelve_hour=timed.twelve_hour)]
    return [] if re.search(r"§,? or (?:on )?§", clause.plain) else [best]


def _is_coming(found: DateMention, clause: Clause, said: datetime) -> bool:
    if found.end <= said or found.grain == "year" or (found.grain == "season" and not found.day):
        return False
    until_now = found.start.date() < said.date() and (found.end.date() - said.date()).days <= 1 and not found.ends
    # The figures in a pasted transcript or timetable look like times of day.
    return not (until_now and found.grain != "weekend") and (found.dated or not clause.pasted)


def daytime(when: Schedule, about: str) -> Schedule:
    """Dinner at 8 is in the evening and breakfast at 6 in the morning."""
    if not (when.clock and when.twelve_hour) or when.clock.hour % 12 < 5:
        return when
    hour, about = when.clock.hour % 12, about.lower()
    if cues.has("in the morning", about):
        return replace(when, clock=when.clock.replace(hour=hour))
    if (hour == 7 and when.clock.minute in (0, 30)) or cues.has("in the evening", about):
        return replace(when, clock=when.clock.replace(hour=hour + 12))
    return when
