"""What an assistant recommended or promised. Nothing else that it says is a fact, of the user or of itself."""

import re

from memcli.facts.relations import Claim, key_of
from memcli.text.sentences import strip_code_blocks

_TITLE = (
    r"[*_]*[\"“《]([^\"”》\n]{2,60})[\"”》]|\*+([A-Z][^*\n:]{1,60})\*|((?:[A-Z][\w'’&-]*)(?: (?:(?:of|the|and|in|de"
    r"|to) )*[A-Z0-9][\w'’&-]*)*)"
)
_RECOMMENDS = (
    r"(?:\bI(?:'d| would)?(?: \w+ly)? (?:recommend|suggest)|[Mm]y (?:top )?(?:recommendation|pick|suggestion) "
    r"(?:is|would be)"
    r"|[Yy]ou (?:might|may|would|will|'d)(?: \w+ly)? (?:like|enjoy|love)|[Yy]ou (?:should|could) (?:try|watch"
    r"|read|check out))"
    r"(?: (?:watching|reading|trying|visiting|checking out|starting with))?(?: (?:the|a) (?:film|movie|book"
    r"|novel|show|series|album|game|app))?:? "
    r"|推荐你?[看读听试]{0,2}(?:电影|小说)?(?=《)"
)
_LISTED = r"(?m)^\s*(?:\d+\.|[-*]) \**[\"“《]([^\"”》\n]{2,60})[\"”》]"
_PROMISES = (
    r"\bI(?:'ll| will| promise to) ((?:remind you|check in|check back|follow up|ask you"
    r"|get back to you)\b[^.!?\n]{3,80})"
)
_RECOMMENDING = ("recommend", "suggest", "推荐")
_MOST = 5


def read(text: str, request: str) -> list[Claim]:
    """`request` is the turn that the assistant answers."""
    claims = []
    if titles := ", ".join(_recommended(text, request)[:_MOST]):
        claims.append(_claim("recommended", titles, f"Assistant recommended {titles}"))
    for promise in _promised(text)[:_MOST]:
        claims.append(_claim("promised", promise, f"Assistant promised to {promise}"))
    return claims


def _recommended(text: str, request: str) -> list[str]:
    """The titles that follow a recommending phrase or, if recommendations were asked for, that open a list's items."""
    is_asked = any(cue in request for cue in _RECOMMENDING)
    if not is_asked and not any(cue in text for cue in (*_RECOMMENDING, "ou might ", "ou should ", "ou could try")):
        return []
    text = strip_code_blocks(text).replace("’", "'")
    found = (re.match(_TITLE, text[cue.end() : cue.end() + 90]) for cue in re.finditer(_RECOMMENDS, text))
    titles = [title[title.lastindex or 0] for title in found if title]
    if is_asked and not titles:
        titles = re.findall(_LISTED, text)
    return [each.strip(" ,.") for each in dict.fromkeys(titles) if each not in ("I", "I'm")]


def _promised(text: str) -> list[str]:
    if not any(cue in text for cue in ("I'll ", "I’ll ", "I will ", "I promise")):
        return []
    promises = re.findall(_PROMISES, strip_code_blocks(text).replace("’", "'"))
    return [re.sub(r"\byour\b", "their", re.sub(r"\byou\b", "the user", each, count=1)) for each in promises]


def _claim(relation: str, value: str, text: str) -> Claim:
    return Claim(subject="assistant", relation=relation, object=value, text=text, key=key_of(value))
