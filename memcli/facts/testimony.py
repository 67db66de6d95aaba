"""Telling what people say of themselves from the text that they paste, quote or make up."""

import re

from memcli.text.prose import extract_prose
from memcli.text.sentences import strip_code_blocks

# A request to work on a text, or to make one up. What follows it is that text.
_COMMISSION = (
    r"(?i)\b(?:translat\w+|proofread|rewrite|rephrase|paraphrase|summari[sz]e|correct|edit|fix|check|polish|improve"
    r"|continue|complete(?= th)|critique|analy[sz]e|grade|shorten|punctuate|how (?:do (?:you|i)|to|would you) say)\b"
    r"[^.!?\n:]{0,70}(?::|\n)"
    r"|\bhow (?:do (?:you|i)|to|would (?:you|i)) say\b|(?:^|[.!?] )(?:please |pls )?translate\b"
    r"|\b(?:wrote|writes|says|said|reads|texted|posted|sent (?:me )?this|goes|lyrics?|line|sentence|example|e-?mail"
    r"|message|quote|excerpt|draft|prompt|template|essay|passage|paragraph|review|post|bio|transcript|text)\b"
    r"[^.!?\n:]{0,30}:(?!\d)"
    r"|\b(?:this|these|the following|below|(?:in|into|to) [A-Za-z]+(?:ish|ese|an|ch|ic|ai))\b(?! (?:week|morning"
    r"|month|year|time))"
    r"[^.!?\n:,]{0,30}:(?=\s)"
    r"|(?:^|\n)(?:dear \w+|from:|subject:)"
    r"|(?:翻译|润色|改写|修改|造句|续写|写道|例句|台词)[^。！？]{0,15}[:：]|(?:번역|교정|첨삭|예문|대사)[^.!?]{0,15}:"
)
_FICTION = (
    r"\b(?:role.?play\w*|let'?s (?:pretend|play a game|imagine)|pretend (?:that |to be |i|you|we)|in character"
    r"|i want you to act|act as (?:an?|my|if)|you are (?:now )?(?:an?|my) \w+[^.!?]{0,40}\b(?:and )?i(?: am|'m)\b"
    r"|you(?:'re| be| play) the \w+[^.!?]{0,30}\bi(?: am|'m|'ll)\b|i(?:'ll| will) (?:play|be) (?:the|a) \w+ and you"
    r"|in (?:this|my|our|the) (?:story|novel|campaign|scenario|game|script|screenplay|dream),? i\b|my character\b)"
    r"|角色扮演|扮演|假装|역할극|상황극|롤플레"
)
_REALITY = r"(?i)\b(?:out of character|ooc|in real life|irl|for real|back to reality|(?:stop|end|enough) (?:the )?role)"
_MADE_UP = (
    r"\b(?:hypothetical\w*|thought experiment|for the sake of argument|in (?:the )?first person|two truths"
    r"|(?:just|only) (?:kidding|joking)|jk|i (?:dreamt|dreamed|had a dream) (?:that|i|where|last)|yeah,? right,? and"
    r"|make (?:it|something|one) up|none of (?:it|this) is (?:true|real)|made.up|fictional|fake (?:bio|profile)"
    r"|sure,? and i(?:'m| am))\b"
    r"|(?:^|[.!?] )(?:ok(?:ay)?,? |so,? |now,? )?(?:imagine|suppose|assume|say|let'?s say) (?:that |for a \w+ )?"
    r"(?:i|we|my)\b"
    r"|\bin (?:(?:my|our|the|this) )?(?:minecraft|stardew|skyrim|sims|animal crossing|d&d|dnd|game|save"
    r"|playthrough)\b[^.!?]{0,20}\b(?:i|my)\b"
    r"|\b(?:in|for) (?:my|our|the|this|a) (?:[\w&]+ )?(?:campaign|rpg|larp|fanfic|skit|sketch|improv|daydreams?|fantasy"
    r"|(?:alternate|parallel) \w+|story|novel)[,:]? (?:i'?m|i am|i live|my name)\b|\bin (?:another|my next) life\b"
    r"|(?:游戏|小说|故事|剧本|梦)[里中]，?我|(?:게임|소설|연극) ?(?:에서|속에서|속)는? (?:나|난|내|저)"
    r"|开玩笑|骗你的|梦见|梦到|第一人称|농담|꿈에서|꿈을 꿨|1인칭"
)
# Lines that could be a jotted plan ("class on Friday", "return the books"), but hold no fact.
_CODE = r"^\s*(?:#|--|def |class |import |return |print\b|select |insert )|\w\(.*\)\s*[;{]|==|=>"
_QUOTATION = r"\"[^\"\n]*\"|“[^“”]*”|「[^「」]*」|(?<![\w'])'[^'\n]*(?:'\w[^'\n]*)*'(?!\w)|‘[^‘’]*(?:’\w[^‘’]*)*’"
_FIRST_PERSON = r"(?i)\b(?:i|i'm|i've|my|we|our)\b|我|[나내저제난전]"
_STOPS = ".,"
_LONGEST = 6000
_LONGEST_WITHOUT_I = 500


def opens_fiction(text: str) -> bool:
    """Whether a turn starts a game of make-believe, which then lasts for the rest of its sitting."""
    return re.search(_FICTION, text[:1000].lower()) is not None


def closes_fiction(text: str) -> bool:
    """Whether a turn steps out of the make-believe."""
    return re.search(_REALITY, text[:1000]) is not None


def own_words(text: str) -> str:
    """The part of a turn in which its speaker speaks in earnest, and for themselves."""
    text = re.sub(r"\[[^\]\n]*\]", " ", strip_code_blocks(text[:_LONGEST]))
    is_document = len(text) > _LONGEST_WITHOUT_I and not re.search(_FIRST_PERSON, text)
    if is_document or re.search(_MADE_UP, text.lower()):
        return ""
    if re.search("[:：\n]|say|ranslate", text) and (commission := re.search(_COMMISSION, text)):
        text = text[: commission.start()]
    lines = [line for line in extract_prose(text).splitlines() if not re.search(_CODE, line)]
    return re.sub(_QUOTATION, _title_only, "\n".join(lines)).replace("’", "'").strip()


def _title_only(quoted: re.Match[str]) -> str:
    """A title or a name is kept. Anything longer is somebody else talking."""
    inner = quoted[0][1:-1]
    is_title = len(inner.split()) <= 8 and len(inner) < 60 and not re.search(_FIRST_PERSON, inner)
    return f'"{inner.rstrip(_STOPS)}"' + "." * inner.endswith(".") if is_title else " ; "
