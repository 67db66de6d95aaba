"""Detects queries that need no search: small talk, and requests for the user's profile."""

import re

from memcli.text.compression.annotation import load_word_list
from memcli.text.prose import normalize_for_matching
from memcli.text.words import STOP_WORDS, split_words

_SMALL_TALK_PATTERN = (
    r"\b(?:good (?:morning|afternoon|evening|night|day)|have an? \w+ (?:day|night|evening|weekend|one)"
    r"|how(?:'s| is| are| have| has| was| do)(?: you| things| it| everything| life| your (?:day|week|weekend))"
    r"(?: been| going| doing| do)*(?: today| tonight| lately)?|what's (?:up|new)|see you(?: tomorrow)?"
    r"|(?:talk|catch up) (?:to you )?(?:later|soon|tomorrow)|take care|no (?:problem|worries)|never mind|got it"
    r"|makes sense|(?:nice|pleased) to meet you|i see|you there|i(?:'m| am) (?:fine|good|ok|okay|well|back)"
    r"|go on|morning|night|yes|no|nope|alright|hm+|(?:ha)+|yo|sup)\b"
    r"|你好吗?|您好|[早晚]上好|[早晚]安|在吗|谢谢[你您]?|再见|最近怎么样|好的|哈+|嗯+"
    r"|안녕\w*|고마워\w*|감사합니다|잘 지[내냈]\w*|ㅋ+|こんにちは|ありがとう\w*|おはよう\w*"
)
_PROFILE_QUERY_PATTERN = (
    r"who am i|(?:what|how much) (?:else )?do you (?:know|remember) (?:about|of) me|tell me about (?:me|myself)"
    r"|我是谁|你(?:了解|记得|知道)我(?:什么|多少|吗)|나에 대해 .*(?:알|기억)\w*"
)
_QUESTION_WORDS = frozenset(
    ["what", "what's", "when", "where", "where's", "who", "who's", "which", "why", "how", "did", "my"]
)


def is_small_talk(query: str) -> bool:
    """Return whether `query` is only a greeting, thanks or agreement, unlike "Thanks! Where do I work?"."""
    remainder, phrase_count = re.subn(_SMALL_TALK_PATTERN, " ", normalize_for_matching(query[:500]))
    remaining_words = set(split_words(remainder))
    if not phrase_count and remaining_words.isdisjoint(load_word_list("social")):
        return False
    return (
        remaining_words.isdisjoint(_QUESTION_WORDS)
        and remaining_words <= STOP_WORDS | load_word_list("social", "courteous", "filler")
        and len(query) <= 500
    )


def is_profile_query(query: str) -> bool:
    """Return whether `query` requests the user's profile, as in "what do you know about me?"."""
    return re.fullmatch(_PROFILE_QUERY_PATTERN, " ".join(split_words(query[:500]))) is not None
