"""The moods and traits that a language model may see in a turn, and the signs of each that the turn must show.

A weak model picks one for any turn. The signs do not decide: they only rule out what has no ground at all.
"""

import re

from memcli.facts.relations import Claim, shown
from memcli.text.sentences import split_sentences

# The starts of English words, then Chinese and Korean.
MOODS = {
    "happy": "happ(?:y|i)|glad|joy|delight|lovely|wonderful|pleased|开心|高兴|快乐|행복|기뻐|기쁘",
    "excited": "excit|thrill|stoked|pumped|eager|can.t (?:wait|stop)|looking forward|兴奋|激动|期待|신나|설레",
    "proud": "proud|pride|achiev|accomplish|nailed|自豪|骄傲|뿌듯|자랑",
    "calm": "calm|relax|peace|seren|at ease|平静|放松|평온|편안",
    "hopeful": "hop(?:e|ing)|optimis|fingers crossed|looking up|希望|희망",
    "tired": "tired|exhaust|drained|shattered|worn out|sleepy|(?:barely|hardly) slept|累|疲|困|피곤|지쳤",
    "stressed": "stress|pressure|overwhelm|swamped|too much|burn(?:t|ed)? ?out|压力|스트레스",
    "anxious": "anxi|worr|nervous|scared|afraid|dread|panic|焦虑|担心|紧张|불안|걱정",
    "frustrated": "frustrat|annoy|angry|fed up|sick of|furious|ugh|烦|生气|짜증|답답",
    "sad": "sad|cried|crying|upset|heartbr|grie[fv]|depress|feel(?:ing)? (?:down|low)|难过|伤心|슬퍼|슬프|우울",
    "lonely": "lonel|alone|isolat|nobody|no one|miss(?:ing)? (?:my|him|her|them)|孤独|寂寞|외로",
}
TRAITS = {
    "curious": "curious|wonder(?:ed|ing)?\\b|fascinat|why\\b|how come|好奇|为什么|궁금",
    "creative": "creat|paint|draw|sketch|compos|poe[mt]|design|invent|craft|创作|画|写作|창작|그림",
    "organised": "organi[sz]|schedul|checklist|spreadsheet|routine|tidy|plan ahead|计划|整理|계획|정리",
    "ambitious": "ambiti|goal|determined|promotion|aim|my own business|目标|梦想|목표",
    "practical": "practical|fix|repair|budget|hands-on|sensible|实用|修|실용",
    "outgoing": "outgoing|extrover|part(?:y|ies)|new people|sociali[sz]|外向|聚会|외향|모임",
    "reserved": "reserved|introver|shy|to myself|quiet|内向|害羞|내향|수줍",
    "caring": "car(?:e|ing) (?:for|of|about)|look(?:ed|ing)? after|volunteer|comfort(?:ed|ing)|照顾|关心|돌보|봉사",
    "humorous": "ha(?:ha)+|lol\\b|jok(?:e|ing)|kidding|哈哈|玩笑|ㅋㅋ|농담",
    "cautious": "cautio|careful|risk|double-check|just in case|safe side|小心|谨慎|조심|신중",
    "adventurous": "adventur|explor|backpack|climb|skydiv|something new|冒险|探险|모험",
    "self-critical": "my fault|should(?:n.t)? have|blame myself|good enough|messed up|stupid|自责|怪我|자책|내 탓",
    "optimistic": "optimis|bright side|work out|positive|get better|乐观|낙관|긍정",
    "direct": "frankly|blunt|to be honest|to the point|straight|直说|坦白|솔직",
}
_DENIAL = r"(?:\b(?:not|never|no longer)|n.t)(?: \w+)? $|[不没][太很]?$|안 $"


def impression(speaker: str, word: str, said: str) -> Claim | None:
    """The claim that a speaker has this mood or trait, if what they said gives a sign of it."""
    if speaker == "assistant" or not any(_shows(word, sentence.lower()) for sentence in split_sentences(said)):
        return None
    relation, verb = ("feels", "seemed") if word in MOODS else ("seems", "comes across as")
    text = f"{shown(speaker)} {verb} {word}"
    return Claim(subject=speaker, relation=relation, object=word, text=text, key=(word,), change=word in MOODS)


def _shows(word: str, sentence: str) -> bool:
    if re.search(r"\byour?\b|你", sentence) and not re.search(r"\b(?:i|my|me)\b|我", sentence):
        return False  # It is about the listener.
    signs = re.finditer(f"(?<![a-z])(?:{(MOODS | TRAITS)[word]})", sentence)
    return any(not re.search(_DENIAL, sentence[: sign.start()]) for sign in signs)
