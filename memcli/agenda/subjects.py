"""What a few words are about, in a form that tells whether two people mean the same plan."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import parse_word_set, read_word_lists
from memcli.text.words import STOP_WORDS, has_cjk, split_words, stem_word

# Words that say nothing of which plan is meant.
_EMPTY = STOP_WORDS | parse_word_set(
    """oops phew hmm haha omg woohoo argh
    it's that's they're they've he's she's let's there's can't won't he'll she'll we'll they'll it'll another
    mine thing things one ones stuff whole time day go going get getting got make take taking see seeing come coming
    put say said told need want new next last big little quick stupid damn bloody usual regular annual weekly
    monthly first really still actually finally ok okay yes yeah yep sure please thanks thank god lol ugh yay sorry
    oh well good great fine perfect works work sounds like right instead though anyway early late sharp around
    starts start starting set think guess maybe probably exactly then us everyone everything morning afternoon
    evening night week weekend due booked confirmed scheduled happening planned possible way wait just gonna btw
    apparently sadly unfortunately totally completely entirely officially altogether definitely ended end"""
)
_EMPTY_CJK = (
    "这个|那个|他们|她们|时间|事情|现在|还是|可以|应该|好像|开始|决定|结果|只好|临时"
    "|[的了是在我你他她它去要有和跟与就都也把被那这事吧呢啊好行对说]"
)
_EMPTY_KOREAN = (
    r"^(?:그거|그게|그건|시간|일정|날짜|시작|다시|그럼|좋아|[응네거것게걸건좀또더잘안못나저내제그이수때날뭐왜다꼭]$"
    r"|[했됐있없하되가갈간])(?!족|게)"
)
_PARTICLES = r"(?<=[가-힣]{2})(?:이랑|하고|에서|으로|님|[이가은는을를에도랑와과로의])$"
# Families in which two kinds are never one plan, as a flight and a trip can be.
_DISTINCT_KINDS = parse_word_set("social care study")
_WITH_WHOM = r"(?i)\bwith ((?:\w+ ?){1,3})|(\w+)'s |[和跟](\w{2})|([가-힣]{2,}?)(?:이랑|랑|하고|와|과) "
_WHERE_TO = r"\b(?:[Tt]o|[Ii]n|[Aa]t) ([A-Z]\w+)"
_WHICH = r"(?a)(?<![\w'])(?!\w+ing )(\w+) ?$"


@dataclass(frozen=True)
class Subject:
    """`terms` are its telling words, and `general` those of them that fit many plans ("appointment").

    `kinds` are the headings in `events.txt` that it falls under: a family ("care") or one kind in it ("care doctor").
    `marks` set it apart from others of its kind: with whom, where to, and which ("history exam").
    """

    terms: frozenset[str]
    general: frozenset[str]
    kinds: frozenset[str]
    marks: dict[str, frozenset[str]]

    @property
    def specific(self) -> frozenset[str]:
        return self.terms - self.general

    @property
    def families(self) -> frozenset[str]:
        return frozenset(kind.split()[0] for kind in self.kinds)

    @property
    def names_a_kind(self) -> bool:
        return any(" " in kind for kind in self.kinds)

    def shares_kind(self, other: Subject) -> bool:
        return any(" " in kind for kind in self.kinds & other.kinds)

    def differs_from(self, other: Subject) -> bool:
        """Lunch with Ana is not lunch with Bo, nor is it tennis with Ana."""
        for name, mark in self.marks.items():
            if mark and other.marks[name] and not mark & other.terms and not other.marks[name] & self.terms:
                return True
        mine, theirs = ({kind for kind in each.kinds if " " in kind} for each in (self, other))
        if not mine or not theirs or mine & theirs:
            return False
        families = self.families & other.families
        if "care" in families and {"care doctor"} in (mine, theirs):
            return False  # A hospital or a clinic may ring about anything medical.
        return families <= _DISTINCT_KINDS


@cache
def _events() -> tuple[dict[tuple[str, ...], set[str]], dict[str, set[str]]]:
    spaced: dict[tuple[str, ...], set[str]] = {}
    unspaced: dict[str, set[str]] = {}
    for kind, phrases in read_word_lists(WEIGHTS / "events.txt").items():
        for phrase in phrases:
            if has_cjk(phrase):
                unspaced.setdefault(phrase, set()).add(kind)
            else:
                spaced.setdefault(tuple(map(_singular, phrase.split())), set()).add(kind)
    return spaced, unspaced


def _singular(word: str) -> str:
    return word.lower().removesuffix("'s").removesuffix("s")


@lru_cache(maxsize=4096)
def _events_in(text: str) -> tuple[tuple[int, int, frozenset[str]], ...]:
    """The start, end and kinds of each listed phrase in a text."""
    spaced, unspaced = _events()
    tokens = list(re.finditer(r"[A-Za-z0-9]+(?:'s)?", text))
    said, found, place = [_singular(token[0]) for token in tokens], [], 0
    while place < len(said):
        runs = (tuple(said[place : place + size]) for size in (3, 2, 1))
        if run := next((run for run in runs if run in spaced), ()):
            found.append((tokens[place].start(), tokens[place + len(run) - 1].end(), frozenset(spaced[run])))
        place += len(run) or 1
    if has_cjk(text):
        for phrase, kinds in unspaced.items():
            start = text.find(phrase)
            if start >= 0 and not (len(phrase) == 1 and "가" <= text[start - 1 : start] <= "힣"):
                found.append((start, start + len(phrase), frozenset(kinds)))
    return tuple(sorted(found, key=lambda each: each[:2]))


def event_span(text: str) -> tuple[int, int] | None:
    """Where the text first names a thing that people arrange."""
    return next((found[:2] for found in _events_in(text)), None)


def event_spans(text: str) -> list[tuple[int, int]]:
    """Each place where it does. Listed words that stand together, as in "piano lesson", name one thing."""
    spans: list[tuple[int, int]] = []
    for start, end, _ in _events_in(text):
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] + 1 else start, end))
    return spans


def is_an_event(name: str) -> bool:
    """Whether an event is the head of a name, as in "ski trip", but not "concert ticket" or "hat at the gig"."""
    head = re.split(r"(?i) (?:with|at|in|on|from|during)\b", name)[0]
    if re.search(r"(?i)\btickets?\b", head):  # Listed, as it tells of an event, but it is a thing.
        return False
    return any(not re.match(r" (?!to\b)[a-z]", head[end:]) for _, end, _ in _events_in(head))


def _terms(text: str) -> frozenset[str]:
    found: set[str] = set()
    for word in split_words(text):
        if not has_cjk(word):
            undrawn = re.sub(r"(.)\1\1+", r"\1", word)  # "ughhh"
            if undrawn not in _EMPTY and (len(word) > 1 or word.isdigit()):
                found.add(stem_word(word.removesuffix("'s")))
        elif word[0] >= "가":
            if not re.match(_EMPTY_KOREAN, word):
                found.update(_pairs(re.sub(_PARTICLES, "", word)) or [word])
        else:
            found.update(pair for run in re.split(_EMPTY_CJK, word) for pair in _pairs(run))
    return frozenset(found)


def _pairs(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)] or ([run] if run in _events()[1] else [])


def is_telling(text: str) -> bool:
    """Whether the words name anything, unlike "it" or "that works"."""
    return any(not term.isdigit() for term in _terms(text)) or bool(_events_in(text))


@lru_cache(maxsize=4096)
def subject_of(text: str) -> Subject:
    events = _events_in(text)
    of_a_family = [text[start:end] for start, end, kinds in events if any(" " not in kind for kind in kinds)]
    general = _terms(" ".join(of_a_family))
    listed = _terms(" ".join(text[start:end] for start, end, _ in events))
    marks = {
        "with": " ".join(map("".join, re.findall(_WITH_WHOM, text))),
        "to": " ".join(re.findall(_WHERE_TO, text)),
        "which": " ".join(re.findall(_WHICH, text[: events[0][0]])) if events else "",
    }
    kinds = frozenset(kind for _, _, each in events for kind in each)
    return Subject(_terms(text), general, kinds, {name: _terms(mark) - listed for name, mark in marks.items()})
