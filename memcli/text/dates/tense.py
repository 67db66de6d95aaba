"""Detects whether a clause is in the past or future tense, from its verbs."""

import re

from memcli.text.prose import normalize_for_matching
from memcli.text.word_lists import parse_word_set

_PAST_VERBS = parse_word_set(
    """was were had did went saw met came took gave made bought ate drank ran flew drove left spent found felt told
    said won lost began wrote spoke sent paid caught brought fell broke slept swam sang rode threw taught sold built
    wore woke became heard kept held sat stood chose drew forgot hung wasn't weren't didn't hadn't ago"""
)
_FUTURE_WORDS = parse_word_set(
    """will i'll we'll he'll she'll they'll it'll you'll won't gonna shall upcoming coming planning plan plans due
    scheduled booked need must should tomorrow next"""
)
_NOT_VERBS = parse_word_set("need feed speed seed weed bed red wed shed hundred indeed fred ted ahmed jared")
_BEFORE_PARTICIPLE = parse_word_set(
    """am is are be being i'm we're it's that's he's she's they're so very really super get getting a an the my
    our"""
)
_PRESENT_MARKERS = parse_word_set("am is are i'm im we're they're getting having gotta to")
_SENTENCE_TERMINATORS = ".!?;\n。！？；"


def detect_tense(clause: str) -> str:
    """Return the tense of `clause`: "past", "future", or "" if it is undetermined."""
    if not clause.isascii():
        if re.search("打算|准备|计划|将要|要去|会去|예정|거야|거예요|겁니다|려고|[야기]로? ?[해돼했]", clause):
            return "future"
        if re.search("(?<![别要]忘)(?<![为除对算])了|(?<![不通])过(?![去来年节生])|昨|[었았했갔왔봤났였]", clause):
            return "past"
    words = re.findall(r"[a-z']+", normalize_for_matching(clause))
    if not _FUTURE_WORDS.isdisjoint(words) or re.search(r"(?i)(?:\b(?:am|is|are)|['’](?:m|re|s)) going\b", clause):
        return "future"
    in_present = False  # After "I'm having", a word in -ed is a participle.
    for previous_word, word in zip(["", *words], words, strict=False):
        in_present = in_present or word in _PRESENT_MARKERS
        is_regular_past = (
            not in_present
            and word.endswith("ed")
            and word not in _NOT_VERBS
            and previous_word not in _BEFORE_PARTICIPLE
        )
        if (
            is_regular_past
            or word in _PAST_VERBS
            or (word == "got" and previous_word not in ("i've", "we've", "have", "has", ""))
        ):
            return "past"
    return ""


def detect_tense_at(text: str, position: int) -> str:
    """Return the tense of the clause of `text` at `position`, falling back to that of its sentence."""
    window_start = max(0, position - 200)
    start = max(
        window_start, *(text.rfind(terminator, window_start, position) + 1 for terminator in _SENTENCE_TERMINATORS)
    )
    ends = [
        index for terminator in _SENTENCE_TERMINATORS if (index := text.find(terminator, position, position + 200)) >= 0
    ]
    preceding_text, following_text = text[start:position], text[position : min(ends, default=position + 200)]
    clause_separator = r"[,，]| (?:and|but|so) "
    return detect_tense(
        re.split(clause_separator, preceding_text)[-1] + re.split(clause_separator, following_text)[0]
    ) or detect_tense(preceding_text + following_text)
