"""Score sentences for extractive summaries, favouring events, decisions and requests."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Literal

from memcli.extraction.importance import DEFAULT_IMPORTANCE, compute_importance
from memcli.segmentation.phrases import Sentence
from memcli.text.prose import normalize_for_matching

# A turn's author: a person in a conversation, an assistant's user, the assistant, a note or an imported document.
Role = Literal["person", "user", "assistant", "note", "document"]

MAX_LINE_CHARACTERS = 260
SALIENCE_THRESHOLD = 2.0
# Text after this character offset in a user's message is usually pasted.
_MAX_AUTHORED_OFFSET = 600

# A name after a greeting is removed. After other filler it may be the subject: "So Ana, Ben and I went."
_GREETING = r"(?:(?:hey|hi)(?: there)?|hello|wow|thanks|thank you|yeah|yep)(?:[ ,]+(?-i:[A-Z][a-z]+))??"
_FILLER = (
    r"oh|ah|well|yup|yes|ok|okay|sure|haha|lol|so|and|but|also|plus|additionally|anyways?|actually|by the way|btw"
    r"|honestly|guess what|oh man|definitely|absolutely|totally|of course|long time no \w+|speaking of [\w '-]{1,30}"
    r"|on (?:another|a \w+) note|(?:big|good|great) news|(?:hope you|good to|great to)[\w' ]{3,25}"
    r"|(?:(?:a lot|lots|so much|much)(?:'s| has)? happened )?since we (?:last )?(?:talked|spoke|chatted)(?: last)?"
    r"|(?:你好|您好|嗨)[^，,]{0,6}|嗯|是的|好的|对了|哦|哈哈|谢谢你?|当然(?:可以|会|了)?|另外|其实|不过"
)
_FILLER_PREFIX = (
    rf"(?i)^(?:(?:{_GREETING}|{_FILLER})\s*(?:[,，!:]|[-–—]+ )\s*|(?:and|but|btw) |so (?=i\b|we\b)|[-*•>#]+ +)+"
)
# A trailing opinion that adds no information: "…, and it was so powerful".
_OPINION_SUFFIX = (
    r"(?:(?:,? and|,| ?[-–—]+|;) (?:it|that|which)(?: was|'s been|'s| is| felt) "
    r"(?:(?:so|really|such|just|super|pretty|totally|an?) )*"
    r"(?:amazing|awesome|great|nice|cool|fun|lovely|wonderful|incredible|fantastic|powerful|special|rewarding|exciting"
    r"|inspiring|beautiful|good|blast)(?: experience| time| feeling)?|, (?:btw|by the way|lol|haha))(?=[.!]*$)"
)
_FEATURE_PATTERNS = {
    "first_person": r"\b(?:i|we|my|our|me|us)\b|我|내가|나는|저는|제가|우리",
    "past_action": r"(?:^|\b(?:i|we|my \w+)(?:'ve| have| had)? )"
    r"(?:(?:just|also|even|finally|recently|actually|already) )*"
    r"(?!wanted|loved|liked|noticed|realized|wondered|used|had no|did you|excited|stoked|thrilled|based)"
    r"(?:\w{2,}[^e\W]ed|went|got|had|took|made|ran|met|saw|won|lost|bought|sold|found|began|left|quit|gave|wrote|built"
    r"|broke|came|did|flew|drove|spent|read|paid|sent|fell|taught|threw|put|set)\b"
    r"|[去买学看做到加始成]了|[았었했갔왔봤샀]",
    "time_reference": r"\b(?:yesterday|today|tonight|tomorrow|recently|lately|ago|finally|the other day|started"
    r"|just \w+(?:ed|t|k)|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:last|next|this|past) "
    r"(?:week|month|year|night|morning|summer|winter|spring|fall|autumn|few|mon|tue|wed|thu|fri|sat|sun)\w*)\b"
    r"|[今昨明前]天|[上下这本]个?(?:周|月|星期)|最近|周末|[去明今]年|刚|오늘|어제|내일|지난|다음",
    "decision": r"\b(?:decided|agreed|settled on|chose|signed up|deadline|is due|(?:i|we) plan"
    r"|(?:i'm|we're|i am|we are) (?:planning|going to|getting|moving|starting|working on)"
    r"|(?:i'll|we'll|let's) (?:go with|use|take|book|make|move|ship)|will \w+ [^,;]+ by)\b"
    r"|决定|打算|计划|准备|기로 했",
    "ongoing_action": r"\b(?:i'm|we're|i am|i've been|we've been) (?:also |currently |now )?"
    r"(?!hoping|feeling|wondering|looking for)\w+ing\b",
    "distant_past": r"\b(?:years ago|last year|as a (?:kid|child)|when i was|remember|memory|used to"
    r"|was (?:just )?thinking)\b|小时候",
    "second_person": r"\b(?:you|your|yours|ya)\b|你|您",
    "pronoun_subject": r"^(?:it|that|this|they|these|those|he|she|here|there)\b|^[这那它他她]",
    "anaphora": r"\b(?:it|them|these|those|this(?! (?:week|month|year|morning|summer))|that one)\b",
    "sentiment": r"\b(?:glad|thank\w*|appreciate\w*|grateful|proud of|sorry|can't wait|means? (?:a lot|so much)|agree"
    r"|keep you posted|let you know|talk (?:to you )?(?:soon|later)|hope|so (?:important|true)|remind\w*|feels? like"
    r"|keep (?:it|that) in mind|check (?:it|them|those|that) out|sounds?)\b|谢|很高兴|再见|我会|听起来|감사|고마",
    "digit": r"\d",
}
_FEATURE_WEIGHTS = {
    "first_person": 0.8,
    "past_action": 1.0,
    "time_reference": 1.0,
    "decision": 0.8,
    "ongoing_action": 0.4,
    "digit": 0.3,
    "distant_past": -0.7,
    "second_person": -0.7,
    "pronoun_subject": -0.6,
    "anaphora": -0.3,
    "sentiment": -0.9,
}


@cache
def _compile_patterns() -> tuple[re.Pattern[str], re.Pattern[str], dict[str, re.Pattern[str]]]:
    return (
        re.compile(_FILLER_PREFIX),
        re.compile(_OPINION_SUFFIX),
        {name: re.compile(pattern) for name, pattern in _FEATURE_PATTERNS.items()},
    )


def clean_sentence(sentence: str) -> str:
    """Collapse whitespace, strip leading filler and a trailing opinion, and truncate to `MAX_LINE_CHARACTERS`."""
    filler_prefix, opinion_suffix, _ = _compile_patterns()
    text = " ".join(sentence.replace("**", "").split())
    text = opinion_suffix.sub("", filler_prefix.sub("", text)) or text
    if len(text) > MAX_LINE_CHARACTERS:
        text = text[: max(text.rfind(" ", 0, MAX_LINE_CHARACTERS), MAX_LINE_CHARACTERS - 30)].rstrip(",;: ") + "…"
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def compute_salience(text: str, sentence: Sentence, role: Role, keywords: Mapping[str, float]) -> float:
    """Return the salience of `sentence` in `text`: below `SALIENCE_THRESHOLD` is small talk, above 3 is an event."""
    content_weight = sum(sorted(sentence.weights.values(), reverse=True)[:6])
    is_question = text[sentence.end - 1] in "?？"
    if (
        content_weight < (0.1 if role == "note" else 0.5)
        or (is_question and role in ("person", "assistant"))
        or (role == "assistant" and not sentence.has_past_tense)
    ):
        return 0.0
    normalized_text = normalize_for_matching(clean_sentence(text[sentence.start : sentence.end]))
    features = {name for name, pattern in _compile_patterns()[2].items() if pattern.search(normalized_text)}
    if "past_action" in features and role == "person":  # The subject is implicit, as in "Lost my job".
        features.add("first_person")
    if role == "assistant":  # Only completed actions count, as in a coding log; advice does not.
        return (
            min(SALIENCE_THRESHOLD, 1 + content_weight / 3)
            if {"past_action", "first_person"} <= features and not features & {"sentiment", "second_person"}
            else 0.0
        )
    keyword_coverage = sum(keywords.get(key, 0.0) for key in sentence.weights) / (sum(keywords.values()) or 1)
    score = (
        0.75 * math.sqrt(content_weight)
        + 0.6 * keyword_coverage
        + 0.3 * bool(sentence.names)
        - 0.5 * normalized_text.endswith("…")
    )
    if role == "document" or (role == "user" and sentence.start > _MAX_AUTHORED_OFFSET):
        return score * 0.7
    if role == "note":  # Notes omit the first-person subject, and have a higher prior salience.
        features = (features | ({"first_person", "past_action"} if sentence.has_past_tense else {"first_person"})) - {
            "second_person"
        }
        score += 0.5
    # A request to an assistant states the topic, so "second_person" is not penalized.
    elif role == "user" and (is_question or not sentence.start):
        features.discard("second_person")
    score += sum(weight for name, weight in _FEATURE_WEIGHTS.items() if name in features)
    score -= 0.3 * is_question + 0.5 * (len(normalized_text.encode()) < 24)
    return score + 2.5 * max(0.0, compute_importance(normalized_text) - DEFAULT_IMPORTANCE) if score > 1.2 else score
