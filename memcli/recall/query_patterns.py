"""Patterns that classify a query's intent, in English, Chinese, Japanese and Korean."""

import re

from memcli.text.prose import normalize_for_matching

_PAST_VERBS = "told|said|gave|wrote|made|sent|taught|put|came|drew|built|chose|(?!need)[a-z]{2,}ed"

# Each intent has an English pattern and a CJK pattern, which is compiled only for non-ASCII text.
_INTENT_PATTERNS = {
    "question": (
        r"\?|^\W*(?:what|when|where|wh[oy]|which|how|did|do|does|is|are|was|were|ha[sv]e?|can|could|would|should)\b",
        "[？吗呢]|什么|哪|谁|怎么|多少|何|뭐|무엇|무슨|어디|언제|누구|어떤|어떻|몇",
    ),
    "me": (r"\b(?:i|my|me|mine|we|our)\b", "我|私|僕|(?:^| )(?:내|나[는의를]|제가|저는|우리)"),
    "assistant": (
        rf"\byou(?:'ve|'d| have| had)?(?: once| just| also| previously| earlier)? (?:{_PAST_VERBS})\b"
        r"|\b(?:did|have) you\b"
        r"|\byour (?:advice|answer|suggestion|recommendation|list|tip)"
        r"|\bour (?:previous|last|earlier) (?:chat|conversation|discussion)",
        "你(?:曾经?|之前|上次)?(?:[给向跟和对]我|告诉|推荐|建议|说|教|分享|提)|(?:네가|니가|너가|당신이) ",
    ),
    "advice": (
        r"\b(?:can|could|would) you (?:\w+ )?(?:suggest|recommend)|^\W*(?:please )?(?:suggest|recommend)\b"
        r"|\bany (?:\w+ ){0,2}(?:tips|ideas|advice|suggestions|recommendations)|\bshould i\b|what do you think",
        "有什么(?:推荐|建议)|추천해 ?[줘주]",
    ),
    "when": (
        r"\bwhen (?:did|do|does|is|was|were|will|ha[sd]|are|am)\b|^when\b|how long"
        r"|(?:what|which) (?:year|month|day|date|time)|how many (?:days|weeks|months|years)",
        "什么时候|哪[天年]|几[月号点]|多久|いつ|언제|며칠|몇 ?[시월년]",
    ),
    "amount": (r"\bhow (?:many|much|long|old|far|often)\b|\bnumber of\b|\btotal\b", "多少|几|いくら|몇|얼마"),
    "name": (
        r"\b(?:where|who|whose|which|names?|called|titles?|city|cities|countr(?:y|ies)|places?|books?|movies?|films?)\b",
        "哪|谁|名字|叫什么|どこ|誰|어디|누구|이름",
    ),
    "several": (
        r"^(?:what|which|where|who)\b.*\b(?:has|have)\b"
        r"|^(?:what|which) (?:\w+ ){0,3}\w+[^s'\W]s (?:do|does|did|are|were)\b"
        r"|\bwhat (?:are|were)\b|\bhow many\b|\b(?:all|both|total|kinds|types)\b",
        "哪些|几次|所有|몇 번|모든",
    ),
    "latest": (
        r"\b(?:latest|newest|current(?:ly)?|now|nowadays|recent(?:ly)?|lately|so far|these days|last time|still)\b",
        "最近|现在|目前|最新|上次|今は|최근|지금|요즘|현재|마지막",
    ),
    "first": (r"\b(?:first|earliest|originally|initially)\b", "第一次|最初|最早|初めて|처음"),
    "past": (
        r"\b(?:used? to|previous(?:ly)?|former(?:ly)?|before|earlier|old|originally|back then|in the past)\b",
        "以前|之前|曾经|原来|过去|前は|예전|전에|원래",
    ),
    "overview": (
        r"\b(?:tell me|know|everything|anything|talk\w*|said|say) about\b"
        r"|\b(?:overview|summary|summari[sz]e|timeline)\b"
        r"|\b(?:history|story) of\b|\bhow (?:is|has|did)\b.*\b(?:go|going|gone)\b",
        "关于|总结|에 대해|요약",
    ),
}

# Framing phrases such as "remind me of", which contain no search terms.
FRAMING_PATTERN = (
    r"\b(?:(?:can|could|do|would) you (?:please )?(?:remind me|remember|recall|tell me)(?: of| about)?"
    r"|remind me(?: of| about)?|tell me about|what do (?:i|you|we) know about"
    r"|i(?:'m| am| was) (?:just )?wondering(?: if you could)?"
    r"|(?:i(?:'m| am| was)? (?:\w+ ){1,5})?our (?:previous|last|earlier) (?:chat|conversation|discussion)"
    r"(?: about| on)?)\b"
)
CJK_FRAMING_PATTERN = (
    "你?还记得|曾经?|告诉过?|提到过?|的时候|什么时候|什么|哪些|哪[个里儿]|怎么样?|为什么|对吗|是不是|기억나|뭐였|무엇"
)
# The terms of generic queries such as "what did we talk about?" and "what happened?".
GENERIC_TERMS = frozenset(
    """talk discuss chat say said tell told happen mention speak spoke convers write wrote note go went anyth everyth
    summar summari summaris thing get got topic subject lot ask
    聊 谈 说 讲 做 干 天 发 生 事 情 讨 论 话 题 多 些 们 啥""".split()  # noqa: SIM905
)
KOREAN_GENERIC_PATTERN = r"(?:무슨|어떤|뭐|뭘|우리|이야기|얘기|대화|했|일이|있었)\S*"
# Terms that are placeholders for the answer.
PLACEHOLDER_TERMS = frozenset(
    ("someth", "anyth", "someon", "anyon", "thing", "kind", "type", "sort", "might", "mention")
)
# Chinese, Japanese and Korean characters that are grammatical particles in isolation.
PARTICLES = frozenset(
    "的了是我你他她它们在吗呢吧啊和与给过有这那个一不就也都很把被对向跟のはがをにでともかたいしてすま은는이가을를에의도서요다고했었지어"
)


def _has_intent(intent: str, lowercase_text: str) -> bool:
    """Return whether `lowercase_text` matches a pattern of `intent`."""
    english_pattern, cjk_pattern = _INTENT_PATTERNS[intent]
    return bool(
        re.search(english_pattern, lowercase_text)
        or (not lowercase_text.isascii() and re.search(cjk_pattern, lowercase_text))
    )


def detect_intents(text: str) -> frozenset[str]:
    """Return the names of the intents whose patterns match `text`."""
    lowercase_text = normalize_for_matching(text)
    return frozenset(intent for intent in _INTENT_PATTERNS if _has_intent(intent, lowercase_text))
