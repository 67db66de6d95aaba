"""What a plan is called, taken from the clause that speaks of it."""

import re

from memcli.agenda import cues
from memcli.agenda.subjects import event_span, is_telling
from memcli.text.words import has_chinese_or_korean

_LONGEST = 9  # words

_DATE = (
    r"(?i)(?:\b(?:on|at|by|for|from|until|till|in|before|around|about|starting|this|the|of|due|to|no later than"
    r"|first thing|later|early) |@ ?)*"
    r"§(?:'s)?"
)
_OPENERS = (
    r"(?i)^(?:[\W_]+|\[[ x]?\]|(?:and|but|so|also|oh|ok|okay|well|hey|hi|btw|by the way|fyi|ugh|yay|yes|yeah|yep|no"
    r"|right|anyway|actually"
    r"|just|finally|now|then|still|already|please|plus|sorry|great|good news|bad news|update|reminder|note to self"
    r"|todo|heads up|apparently|sadly"
    r"|unfortunately|looks like|turns out|guess|remember|remind me|(?:don't|do not|can't|mustn't) "
    r"(?:let me )?forget|that|about|for|definitely|officially"
    r"|(?:i|we|they)(?:'ve|'m|'re|'ll|'d)?|im|ive|(?:it|that|there)(?:'s|'ll)?|there|let's|am|is|are|was|were|be"
    r"|been|will|have|has|had|having|got|gotta"
    r"|(?:need|needs|going|planning|plan|supposed|due|meant|want|decided|agreed|promised|managed|off|heading|headed"
    r"|go|invited) to|to|gonna|must|really|all|both"
    r"|planning(?: on)?|booked(?: in)?(?: for)?|scheduled|confirmed|arranged|(?:signed up|registered|going|in) for"
    r"|attending|attend|even|off the phone with|(?:make sure|be sure|set|try|trying|preparing|go|going) (?:to|on"
    r"|for)|think|next up|hosting|doing|getting(?= an? | my | the )"
    r"|(?:found out|heard|learned|realised|realized|said|says|told me)|put|add|an?|the|my|our|this|some|upcoming|me"
    r"|us)\b(?!['-]))+"
)
_CLOSERS = (
    r"(?i)(?:[^\w)]+|'s\b|\b(?:is|are|was|were|be|been|being|will|has|have|had|got|gets|now|due|on|at|for|to|by|in"
    r"(?= *$)(?<!hand in)|and|or|with|of|my|our|the|a|that|which|it"
    r"|booked|scheduled|set|planned|confirmed|happening|coming up|lined up|starts?|begins?|takes place|going|all"
    r"|still|then|too|also|again|though"
    r"|instead|anymore|any more|after all|as well|actually|officially|finally|already|just|lol|btw|please"
    r"|apparently|sadly|unfortunately|i think|sharp"
    r"|(?:to|in|on) my (?:calendar|agenda|diary))\b)$"
)
_PHRASE_ENDS = (
    r"(?i) (?:which|that|where|when|who|so|if|because|is|are|was|were|has|will|i|i'm|we|thank|wish|can|could|what"
    r"|how|any|as)\b|[(!?]|\.(?: |$)(?<!\b[DM]r\. )"
)
# In "the physio says the race is off", the physio is not what is off.
_MESSENGER = r"(?i)^.*\b(?:says?|said|told (?:me|us))(?: that)?(?= (?:the|my|our) )"
_BEFORE_NOUN = r"(?i)\b(?:an?|the|my|our|this|that|for|to|about|of|at|have|got|is|before|after|with|upcoming)\b "
_CHANGE_WORDS = (
    r"(?i)\b(?:resched\w*|re-?book\w*|re-?arrang\w+|postpon\w+|deferred|delayed|exten(?:ded|sion)|instead(?: of)?"
    r"|rather than|cancel\w*"
    r"|(?:push|bump|shift|switch|swapp?|chang|slipp?|mov|scrapp?|ditch|bail|skipp?|dropp?|pull|back|hand|turn|tick"
    r"|cross|opt)(?:ed|ing)|move|push|change|scrap|skip|scratch"
    r"|call(?:ed|ing)|bring|brought|put|forward|back|off|out|up|down|away|f[ae]ll(?:en)? through|rained|axed|nixed"
    r"|binned|shelved|withdr[ae]w\w*|abandon\w+"
    r"|not|no longer|no more|no|\w+n't|cannot|able to|unable to|gonna|happen\w*|going|doing|making|make|do|go"
    r"|attend\w*|bother\w*|needed|decided|against|any ?more|after all"
    r"|submitted|sent|filed|paid|renewed|finished|completed|delivered|posted|mailed|uploaded|done|already|early"
    r"|earlier|later|now|new (?:date|time|day|slot)"
    r"|(?:my|our) minds?|gone|ruined|better of|bother|smoke|drain|find another \w+|(?:(?:on|off|from) )?(?:my|the) "
    r"(?:calendar|agenda|list|diary"
    r"|hook)|take|remove|delete|the following|same time|stay\w*(?: at)? (?:home|put)|wait|need|playing"
    r"|double.booked|sorted|a miss|gave|given|giving|sold|quit\w*|stopped|forget|never ?mind|meant|actually|turns"
    r"|for (?:me|us)|on hold|(?:by )?(?:an?|one|two|three|half an|\d+) (?:hour|day|week|month|min)\w*)\b(?!')"
)

_CJK_FILLERS = (
    r"^(?:对了|另外|还有|哦|嗯|唉|那个?|好的?)|我们|咱们|我(?![妈爸哥姐弟妹])的?|已经|[要得会]去|[要得]"
    r"(?=[\u4e00-\u9fff])(?<![重需主记觉])|有[个场]|有一[个场次]|^有|一下|记得|别忘了|提醒"
    r"|打算|准备|约[了好]|[定订]在|安排[在了]|就是|^[是在就把的也还去被]+|[了啦吧呢啊哦呀的是在就被到也都]+$|之?前"
    r"(?=[要得交把必])|必须|时间"
    r"|(?<![가-힣])(?:나|저|난|나는|저는|내가|제가|우리|내|제|아|참|맞다|그리고|근데|그냥|결국|그거|그게|이번|꼭)"
    r"(?![가-힣])"
    r"|(?<![가-힣])(?:있|없|잡[혔혀았]|했|됐|되었|해야|돼|예정|거야|거예요|가야|가기로|하기로|갈|가요|간다|갑니다"
    r"|가(?![가-힣])|해(?![가-힣]))[가-힣]*"
)
_KOREAN_ENDINGS = r"(?:[이가은는을를에도]|이야|야|이에요|예요|입니다|이다|이고|하기로|해야|해요?|한다|합니다|기로)$"


def title_of(clause: str) -> str:
    """The plan's name in a clause whose dates are `§`, or "" if the clause only points at it ("it's on §")."""
    title = _cjk_title(clause) if has_chinese_or_korean(clause) else _english_title(clause)
    return title[:1].upper() + title[1:] if is_telling(title) else ""


def without_dates(clause: str) -> str:
    """A title as it was typed, less its dates and the words that lead up to them."""
    return " ".join(re.sub(rf"{_DATE}(?:之?前|에는|에|까지)?", " ", clause).split()).strip(" ,;:-")


def object_of(clause: str, action: str) -> str:
    """The name of what a clause moves, cancels or finishes: the words after the verb, or else those before it."""
    cue = cues.find(action, clause.lower())
    if cue is None or len(clause) != len(clause.lower()):
        return title_of(clause)
    if has_chinese_or_korean(clause):
        end = cue.end() + len(re.split(r"[^가-힣]", clause[cue.end() :])[0])
        inside = re.sub("^不[办开用来搞]?|§|不是", "", cue[0]) if len(cue[0]) > 3 and cue[0][0] == "不" else ""
        return title_of(f"{clause[: cue.start()]} {inside} {'§' * cue[0].count('§')}{clause[end:]}".replace("把", " "))
    # Some cues wrap their object: "called the party off", "no yoga §".
    inside = re.sub(r"^[\w']+|\b(?:home|date|another|time|day|run|held|place|idea of)$", "", clause[slice(*cue.span())])
    before, inside, after = (
        re.sub(_CHANGE_WORDS, " ", part) for part in (clause[: cue.start()], inside, clause[cue.end() :])
    )
    after = re.sub(r"(?i)^\s*(?:on|of|with|from|about|for)\b", "", f"{inside} {after}")
    is_reason = re.match(r"(?i)\s*(?:due to|because|as|by|thanks to|since|until)\b", after)
    own = "" if is_reason else title_of(" ".join(after.split()))
    subject = title_of(" ".join(re.sub(_MESSENGER, "", before).split()))
    return subject if subject and (not own or (event_span(subject) and not event_span(own))) else own


def _english_title(clause: str) -> str:
    raw = re.split(_DATE, clause)
    sides = [_trimmed(side) for side in raw]
    index = max(range(len(sides)), key=lambda each: (event_span(sides[each]) is not None, is_telling(sides[each])))
    title = sides[index]
    if event_span(title) and (len(title.split()) > 6 or re.search(r"(?i)\b(?:my|our|i|i'm|you|me)\b", title)):
        title = _around_event(title)
    _, named = event_span(title) or (0, len(" ".join(title.split()[:4])))
    title = title[:named] + re.split(_PHRASE_ENDS, title[named:])[0]
    if index + 1 < len(raw) and re.match(r"(?i) *(?:with|at|in|for|to) \w", raw[index + 1]):
        title = f"{title} {re.split(_PHRASE_ENDS, raw[index + 1].strip())[0]}"
    return _trimmed(" ".join(title.split()[:_LONGEST]))


def _around_event(text: str) -> str:
    """Of "can you help me prepare for my job interview at Acme", the job interview at Acme."""
    if len(text.split()) <= 6 and not re.search(r"(?i)\b(?:i|i'm|you|me|for my|about my)\b", text):
        return text
    possessions = [text[found.end() :] for found in re.finditer(r"(?i)\b(?:my|our) ", text)]
    if events := [each for each in possessions if event_span(" ".join(each.split()[:3]))]:
        return events[-1]
    start, _ = event_span(text) or (0, 0)
    return text[max((found.end() for found in re.finditer(_BEFORE_NOUN, text[:start])), default=0) :]


def _trimmed(text: str) -> str:
    text = re.sub(_OPENERS, "", text.strip())
    while (shorter := re.sub(_CLOSERS, "", text)) != text:
        text = shorter
    return text


def _cjk_title(clause: str) -> str:
    text = re.sub(r"§(?:之前|以前|前|的|에는|에|까지|부터|으로|로|은|는|이야|야|이에요|예요|입니다|날)?", " ", clause)
    text = re.sub(r"^.*(?:때문에|因为\S*?所以)", "", text)
    parts = [part.strip("。！？!?.~，, ") for part in text.split()]
    for _ in range(2):  # Taking one filler away can leave another at the edge.
        parts = [re.sub(_CJK_FILLERS, "", part) for part in parts]
    parts = [part for part in parts if part]
    if parts and len(shorter := re.sub(_KOREAN_ENDINGS, "", parts[-1])) > 1:
        parts[-1] = shorter
    return (" " if re.search("[가-힣a-zA-Z]", text) else "").join(parts)[:40]
