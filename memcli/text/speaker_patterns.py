"""Patterns for a speaker's well-being and for instructions to an assistant, in English, Chinese and Korean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from memcli.text.prose import extract_prose, is_question, normalize_for_matching
from memcli.text.sentences import split_sentences, strip_code_blocks
from memcli.text.word_lists import parse_word_set
from memcli.text.words import has_cjk, split_words

# Only this many characters at each end of a long message are scanned: the middle is usually pasted content.
_EDGE_CHARACTERS = 1200
_MAX_SENTENCE_LENGTH = 300


@dataclass(frozen=True)
class State:
    """A temporary condition or activity of a person, with the regular expressions that detect it."""

    name: str
    english_pattern: str
    cjk_pattern: str
    question: str = ""
    """The follow-up question, or an empty string if the state needs none."""


_BODY_PART = (
    "back|knees?|neck|shoulders?|hips?|ankles?|wrists?|foot|feet|legs?|arms?|tooth|teeth|stomach|chest|elbow|hand"
)
_MODIFIERS = (
    r"(?:(?:so|very|really|pretty|quite|a bit|a little|kind of|still|super|been|being|getting|feeling|totally) )*"
)
_FEELING_PREFIX = rf"(?:^|(?:i'm|i am|i was|i've been|feel|feels|felt|feeling|am|got) ){_MODIFIERS}"

STATES = (
    State(
        "poor sleep",
        r"sle(?:pt|ep|eping) (?:so |very |really )?(?:badly|poorly|terribly|awfully|horribly)|insomnia|sleepless"
        r"|(?:could|can|did|do|have|not)(?:n't|not|'t| not)? (?:been )?(?:able to |really )?(?<=[t'eny] )"
        r"(?<!can )(?<!could )(?<!did )(?<!do )(?<!have )(?<!have been )(?:get to "
        r"|get any |fall a|get much )?sle(?:ep|pt|eping)"
        r"|(?:barely|hardly|trouble|problems?|difficulty) (?:got any |falling a)?sle(?:pt|ep|eping)"
        r"|(?:bad|poor|rough|awful|terrible|broken|restless|little|no)(?: night's| night of)? sleep"
        r"|(?:bad|rough|restless) night|(?:awake|up) (?:all|half the|most of the) night|toss(?:ed|ing) and turn\w+"
        r"|(?:lay|lying) awake|awake (?:until|till|since) \d|woke (?:up )?(?:again )?at [1-4]\b"
        r"|only (?:got |slept |had )?(?:[1-5]|two|three|four|five) hours(?: of)? sleep|slept only",
        "失眠|睡不[着好]|没睡[好着]|睡得很?(?:差|不好)|잠을? ?(?:잘 )?못 ?[잤자]|불면|잠이 안 [와오]|잠을 설",
        "How have you been sleeping?",
    ),
    State(
        "headaches",
        r"headaches?|migraines?|head (?:is |was )?(?:hurts?|aches|pounding|throbbing|splitting)",
        "头[疼痛]|두통|머리가? 아[파프팠]",
        "How is your head now?",
    ),
    State(
        "pain",
        rf"(?:sore|aching|stiff|swollen|sprained|twisted|injured|hurt|broke|pulled) "
        rf"(?:my |left |right )*(?:{_BODY_PART})"
        rf"|(?:{_BODY_PART}) (?:is |was |has been |are |feels? )?{_MODIFIERS}"
        r"(?:hurts?|hurting|aches|aching|ached|sore|swollen|killing me|pain|playing up|acting up)"
        r"|(?:tooth|back|stomach)ache|pain in my",
        "(?:腰|背|膝盖|牙|胃|肚子|脚|腿|肩膀|脖子).{0,3}[疼痛]|扭伤|受伤"
        "|(?:허리|무릎|배|이|어깨|다리|목)[가이]? .{0,4}아[파프팠]|다쳤|삐었",
        "How is it now?",
    ),
    State(
        "illness",
        rf"{_FEELING_PREFIX}(?:sick(?! of| and tired)|ill|unwell|nauseous|feverish|dizzy|under the weather)"
        r"|(?:have|had|got|caught|down with|fighting) (?:a |the )?(?:bad |nasty |terrible |high )?"
        r"(?:cold(?! \w+(?<!and)(?<!since)(?<!today)(?<!again)\b)|flu|fever|cough|covid|infection|sore throat)"
        r"|food poisoning|off sick|(?:been|keep|kept) (?:coughing|throwing up)|diagnosed with",
        "感冒|发烧|生病|咳嗽|不舒服|감기|열이 [나났]|몸살|독감|기침",
        "Are you feeling any better?",
    ),
    State(
        "stress",
        rf"{_FEELING_PREFIX}(?:stressed|anxious|worried|nervous|overwhelmed|scared|on edge|dreading|burn(?:ed|t) out)"
        r"|panic attacks?|my anxiety|stress(?:ing|es|ed) me|stressful (?:day|week|morning)|so much stress",
        "压力很?大|焦虑|担心|紧张|스트레스|불안|걱정(?!하지| 마)|긴장",
        "How are things with that now?",
    ),
    State(
        "low mood",
        rf"{_FEELING_PREFIX}(?:sad|depressed|lonely|miserable|hopeless|upset|heartbroken)"
        rf"|(?:feel|felt|feeling) {_MODIFIERS}(?:low|down|blue|empty|flat)|i cried|been crying",
        "难过|沮丧|孤独|心情不好|情绪低落|우울|슬[퍼프펐]|외로[워웠]",
        "How have you been since?",
    ),
    State(
        "tiredness",
        rf"{_FEELING_PREFIX}(?:tired(?! of)|exhausted|drained|worn out|shattered|wiped out)|no energy",
        "[很好太]累|疲惫|피곤|지쳤",
    ),
    State(
        "good sleep",
        r"sle(?:pt|eping) (?:so |very |really |much )?(?:well|great|soundly|better|like a|through)"
        r"|(?:good|great|solid|deep)(?: night's| night of)? sleep",
        "睡得(?:很|真|挺)?[好香]|잘 잤|푹 잤",
    ),
    State(
        "exercise",
        r"went (?:for a (?:\w+ )?(?:run|jog|swim|ride|hike)|running"
        r"|jogging|swimming|cycling|hiking|to (?:the gym|yoga))"
        r"|(?:ran|swam|cycled|jogged) (?:\d|for |a \d)|worked out (?:at|for|this|today)|did (?:some )?(?:yoga|pilates)"
        r"|(?:morning|evening) (?:run|swim|workout)|hit the gym",
        "跑了?步|去了?健身|游了?泳|锻炼了|운동(?:을 )?했|달리기를? 했|헬스장에 갔",
    ),
)

# A prefilter: every English pattern above requires a word with one of these prefixes, and most turns have none.
_KEYWORD_PREFIXES = parse_word_set(
    """slee slep inso asle nigh awak woke toss head migr sore achi ache stif swol spra twis inju hurt brok pull kill
    pain play acti toot back stom sick ill unwe naus feve dizz weat cold flu coug covi infe pois thro diag stre anxi
    worr nerv over scar edge drea burn pani sad depr lone mise hope upse hear low down blue empt flat crie cryi tire
    exha drai worn shat wipe ener run runn jog jogg swim ride hike hiki cycl gym yoga ran swam work pila"""
)

# Concerns that need a follow-up question even if their subject is another person.
_CONCERN = (
    r"\bmy \w+(?: \w+)? (?:is|was|has been|got|went|'s) (?:\w+ ){0,2}"
    r"(?:in (?:the )?hospital|to (?:the )?hospital|sick|ill|unwell|missing|diagnosed|having surgery)\b"
    r"|\b(?:waiting (?:for|on)|awaiting) (?:the |my )?(?:\w+ ){0,2}results?\b|住院|입원"
)
_RECOVERY = (
    r"\b(?:(?:feel|feels|feeling|much|all|is|am|i'm|got|getting|lot) better|fine now|ok(?:ay)? now|recovered|healed"
    r"|cleared up|(?:is|has|are) gone|no longer|any ?more|back to normal|relieved|went (?:well|fine)|home from)\b"
    r"|^better\b|好多了|好了|康复|出院|나았|괜찮아졌|좋아졌|퇴원"
)
_PERSON = (
    r"\b(i|me|we|you|your|he|she|they|his|her|their|people|someone|patients?|users?|my (?:mum|mom|mother|dad|father|son"
    r"|daughter|wife|husband|partner|friend|sister|brother|boss|cat|dog|baby|kids?))\b"
    r"|(我(?![妈爸的朋])|你|他|她|妈|爸|朋友)"
)
_RESOLVED_SUFFIX = r"\w* (?:is|has|are) gone|好了|好多了"
_NEGATING_PREFIX = (
    r"(?:\b(?:no|not|never|without|if|when|whenever|unless|(?:used|okay|normal) to|avoid|prevent|for|about)\b"
    r"|n't|没有?|不|如果)[^,;，]{0,16}$"
)

# Instructions to an assistant, and an assistant's self-descriptions.
_INSTRUCTION_PREFIX = r"^(?:(?:no|ok|okay|and|also|but|hey|look|again|please|just)[,.! ]+)*"
_PERSISTENT_INSTRUCTION = (
    rf"{_INSTRUCTION_PREFIX}(?:from now on|in (?:the )?future|going forward|next time),? "
    r"(?!(?:i|we|it|the|my|there|they)\b)\w"
    rf"|{_INSTRUCTION_PREFIX}(?:always|never) (?:use|give|answer|reply|write|call"
    r"|say|show|put|keep|include|suggest|mention|ask|add)\b"
    rf"|{_INSTRUCTION_PREFIX}(?:stop|quit) (?!by|at)\w+ing\b"
    rf"|{_INSTRUCTION_PREFIX}call me (?!back|when|at|if|later|tomorrow|crazy)"
    rf"|{_INSTRUCTION_PREFIX}(?:don't|do not) "
    r"(?:ever|call me|keep|be so|apologi[sz]e|lecture|suggest|recommend|assume|bring up)\b"
    r"|\bi (?:already )?(?:told|asked) you (?:not |never |before |that |to )|\bhow many times\b.*\btold\b"
    r"|\b(?:i'd|i would|i) (?:prefer|rather) (?:that |if )?you\b|\byou (?:keep \w+ing|always \w+ too)\b"
    r"|\b(?:keep|make) (?:your )?(?:answers|replies|responses)\b"
    r"|\b(?:answers|replies|responses) are (?:way |far )?too\b"
    rf"|{_INSTRUCTION_PREFIX}(?:use|answer|reply|write|give|keep|be|don't)\b.*\b"
    r"(?:from now on|in future|going forward)\W*$"
    r"|(?:以后|今后|从现在开始)[，,]?(?:请|别|不要|都用|叫我|回答)"
    r"|别再|不要再|请叫我|앞으로는?.*(?:줘|마|세요)|라고 불러"
)
_OBJECTION = (
    r"^(?:no[,.!]|nope\b|wrong\b|actually,|not quite|that's (?:wrong|not (?:right|true|correct))|you're wrong"
    r"|you (?:got|have) (?:it|that) wrong|不对|你记错了|错了|아니[야요,]|틀렸)"
)
_FACT_CORRECTION = (
    r"\b(?:my|i'm|i am|i live|i work|her name|his name)\b.*(?:, not |\bnot \w+,)"
    r"|\bi(?:'m| am) (?:not )?(?:an? |allergic|vegan|veget)"
    r"|\bmy \w+(?:'s name)? is (?:called|named|not)\b|我.*不是|아니라"
)
_SELF_DESCRIPTION = (
    r"\bmy (?:name is|(?:own |all-time )?favou?rite)\b|\b(?:you can )?call me (?!if|when)"
    r"|\bi (?:really |personally |do )?(?:love|like|prefer|enjoy|dislike"
    r"|hate|adore) (?!that|how|your|the way|this|it\b|to help)"
    r"|\bi(?:'m| am) (?:a (?:big )?fan of|fond of|partial to|called)\b|我叫|我最?喜欢|제 이름은|저는 .*좋아"
)


@cache
def _compile_state_patterns(is_cjk: bool) -> list[tuple[State, re.Pattern[str]]]:
    return [
        (state, re.compile(state.cjk_pattern if is_cjk else rf"\b(?:{state.english_pattern})\b")) for state in STATES
    ]


def iterate_candidate_sentences(text: str) -> Iterator[str]:
    """Yield the sentences of `text`, except code, block quotes, long sentences and the middle of a long text."""
    text = strip_code_blocks(text)
    for part in [text] if len(text) <= 2 * _EDGE_CHARACTERS else [text[:_EDGE_CHARACTERS], text[-_EDGE_CHARACTERS:]]:
        yield from (
            sentence
            for sentence in split_sentences(part)
            if len(sentence) <= _MAX_SENTENCE_LENGTH and not sentence.startswith(">")
        )


def detect_sentence_states(sentence: str) -> list[State]:
    """Return the states that `sentence` asserts of its speaker, who is the default subject if it has none."""
    if is_question(sentence):
        return []
    normalized_text, states = normalize_for_matching(extract_prose(sentence)).strip(), []
    for state, pattern in _compile_state_patterns(has_cjk(normalized_text)):
        if match := pattern.search(normalized_text):
            prefix = normalized_text[: match.start()]
            subjects = ["".join(groups) for groups in re.findall(_PERSON, prefix + match[0][:2])]
            is_negated = re.search(_NEGATING_PREFIX, prefix) or re.match(
                _RESOLVED_SUFFIX, normalized_text[match.end() :]
            )
            if not is_negated and (not subjects or subjects[-1] in ("i", "me", "we", "我")):
                states.append(state)
    return states


def detect_state_names(text: str) -> list[str]:
    """Return the sorted names of the states that `text` asserts of its speaker."""
    if not has_cjk(text) and _KEYWORD_PREFIXES.isdisjoint(
        word[:4] for word in split_words(text[:_EDGE_CHARACTERS] + " " + text[_EDGE_CHARACTERS:][-_EDGE_CHARACTERS:])
    ):
        return []
    return sorted(
        {state.name for sentence in iterate_candidate_sentences(text) for state in detect_sentence_states(sentence)}
    )


def mentions_concern(sentence: str) -> bool:
    """Return whether `sentence` mentions a relative's illness or pending results."""
    return re.search(_CONCERN, normalize_for_matching(sentence)) is not None


def mentions_recovery(sentence: str) -> bool:
    """Return whether `sentence` asserts that a problem has ended or had a good outcome."""
    match = re.search(_RECOVERY, normalized_text := normalize_for_matching(sentence))
    if match is None:
        return False
    return match[0].startswith("any") or not re.search(
        r"(?:\bnot|n't|\bhope|没)[^,;，]{0,14}$", normalized_text[: match.start()]
    )


def extract_corrections(text: str) -> list[str]:
    """Return the sentences of `text`, a message to an assistant, that are persistent instructions or corrections.

    "Stop apologising" and "No, my sister is Ana, not Anna" match. "No, the other file" applies only once, and does not.
    """
    has_objection = starts_with_objection(text)
    return [
        sentence
        for index, sentence in enumerate(iterate_candidate_sentences(text))
        if re.search(_PERSISTENT_INSTRUCTION, normalize_for_matching(sentence))
        or (has_objection and index < 2 and re.search(_FACT_CORRECTION, normalize_for_matching(sentence)))
    ]


def starts_with_objection(text: str) -> bool:
    """Return whether `text` starts by contradicting the assistant's reply."""
    return re.search(_OBJECTION, normalize_for_matching(text[:40])) is not None


def extract_self_descriptions(text: str) -> list[str]:
    """Return the sentences of `text` that state the speaker's name or preferences."""
    return [
        sentence
        for sentence in iterate_candidate_sentences(text)
        if re.search(_SELF_DESCRIPTION, normalize_for_matching(sentence)) and not is_question(sentence)
    ]
