"""The words by which people make, doubt, move, cancel and finish plans, in English, Chinese and Korean.

The patterns read a clause in lower case, in which each date has been replaced by `§`.
"""

import re
from functools import cache

from memcli.agenda.change_cues import CHANGES
from memcli.text.words import has_chinese_or_korean

# Each cue is (English, Chinese and Korean). English is matched at the start of a word, or of its 's or n't.
_CUES = {
    **CHANGES,
    # What keeps a cue for a change from being one.
    "unreal": (
        r"if\b|unless|in case|might|may\b|maybe|perhaps|could\b|should\b|would\b|wish|hop(?:e|ing)|whether|almost"
        r"|nearly|tempted"
        r"|think(?:ing)? (?:of|about)|considering|wonder|threaten|worried|afraid (?:that )?(?:it|they)|how (?:do|to"
        r"|can)|what happens"
        r"|(?:want|wanted|wants|tried|trying|asked|asking|ask|refused?) (?:\w+ )?(?:to|for)\b|policy",
        "如果|要是|万一|可能|也许|或许|要不要|会不会|差点|考虑|希望|想[把要改取]|만약|혹시|[을할될]까|[을할될]지도"
        "|수도|뻔|고민|싶|[으하되오]면 ",
    ),
    "denied": (
        r"(?:not|\w+n't|never|no way|nobody|without)(?: (?:been|be|being|get|getting|going to|gonna|yet|even"
        r"|actually|quite|have|to|i'm))* $",
        "(?:没有?|不会?|别|还没|안 |못 )$",
    ),
    "unfinished": (
        r"(?:need|needs|have|has|got|going|want) to\b|gotta|must|will\b|\w+'ll|gonna|half|partly|nearly|almost"
        r"|once\b|when\b|until|not\b|\w+n't",
        "一半|还没|快要?|才能|아직|거의|반쯤|해야",
    ),
    "changed": (
        r"ask(?:ed)? if|mixed up|changed?\b(?! my mind)|slipped|shifted|swapped|bumped|pushed|moved\b(?! in| here"
        r"| to| house)|resched"
        r"|rearrang|delayed|double.?booked|mix.?up|clash",
        "改|调整|变[了动化]|冲突|바[뀌꿨꿔꼈]|변경|겹[쳐치]",
    ),
    # Cues for cancelling that are as often about something else, so that the words around must point at the plan.
    "loosely": (
        r"(?:cancel+ed|quit|stopped|dropped|ditched|skipping) (?:it|that|them)|any ?more|no longer|need\b|have to\b"
        r"|stay|wait\b|(?:i'm|we're|am|are) not (?!going)|won't be|^\W*(?:(?:just|ok|no|please)\W+)*(?:skip|scrap"
        r"|scratch|cancel|drop|stop)\b|never ?mind|forget|refund|declined|after all"
        r"|so no|^no\b",
        "算了|放弃|포기|그만",
    ),
    # Each finishes only a task that is named by the same verb.
    "did": (
        r"(?:booked|bought|ordered|called|rang|phoned|texted|fixed|cleaned|printed|applied|registered|replied"
        r"|washed|packed|cancelled)\b",
        "买好?了|订好?了|打了|샀|예약했",
    ),
    # What people say in reply to advice, or when they ask for some.
    "musing": (
        r"i think i(?:'ll| will| might)|i(?:'ll| will) (?:definitely |also |probably |just |certainly )*(?:try|keep"
        r"|make sure|be sure|check|look|give|go with|start (?:with|by)|consider|think|let you|use|replace|focus"
        r"|stick)\b"
        r"|looking (?:for|to find) (?:some |a few |new |more )*(?:\w+ ){0,3}(?:ideas|tips|recipes|suggestions"
        r"|recommendations|inspiration|opportunities)|(?:like|love) the idea|i like to|trying to|interested in"
        r"|having (?:a |some )?(?:bit|hard|trouble|tough|difficult)|^i think i have|want to make sure|(?:can"
        r"|could) you (?:suggest|recommend|give)",
        "试试|再见|再聊|聊天|聊聊|谈谈|晚安|有时|似乎|해 ?볼게|잘 ?자|얘기하자",
    ),
    "handing in": (r"submitted|(?:handed|turned) (?:\w+ )?in\b|filed|paid", "交了|提交|제출|냈"),
    # A statement of when a known plan is, which may correct what was said before.
    "definite": (
        r"(?:doing|having|holding) the \w+ (?:on |at )?§|now\b|(?:the|my|our) .*(?:\bis|'s|\bare|\bstarts|\bwill"
        r"|\bgoing to) (?:be |happen\w* |take place "
        r"|taking place |due |on |at |gonna be |going to be |the )*§|(?:is|'s) due (?:on |the )*§",
        "[是在]§|[은는] §",
    ),
    # The same by grammar alone, whatever the verb: "dinner is §", "the report can slide to §".
    "redating": (
        r"^(?!(?:there|it|that|this|here)\b)(?:[\w-]+ ){0,2}[\w-]+(?:'s| is| are| will)"
        r"(?: (?:going to|gonna|be|on|due|the))* §|(?<!forward )(?<!up )(?:to|till) (?:the )?§(?!'s)",
        "到§|§으?로",
    ),
    "aside": (
        r"^(?:like|including|such as|especially|particularly|except|since|when|while|whenever|just like|compared"
        r"|in addition"
        r"|apart from|unlike|who)\b",
        "^(?:比如|尤其|특히)",
    ),
    "hindering": (r"(?:is|'s) (?:working|on (?:a )?(?:shift|holiday|call))", "加班|出差|值班|야근|출장|당직"),
    # What gets in the way of a plan, so that the same plan on another day is that plan moved.
    "trouble": (
        r"ill\b|sick(?! of)|unwell|covid|flu\b|swamped|slammed|snowed under|flooded|closed|shut\b|broke|strike|rain"
        r"|storm|(?:fully|over).?booked|came up|come up|conflict|emergency|(?:is|'s|are) away|out of town|working late",
        "生病|感冒|有事|下雨|加班|아파|아프|감기|일이 생|비 ?[와온]|야근",
    ),
    "instead": (r"instead|rather than", "말고"),
    "granted": (
        r"that's fine|fine (?:by|with) me|works for me|told (?:him|her|them) (?:yes|sure|ok)|(?:said|says) (?:yes"
        r"|ok|okay|fine|sure|that's fine)|(?:i|we|they|he|she) agreed|(?:it was|got) approved",
        "同意了|答应了|그러자고|알겠다고",
    ),
    "opening": (
        r"^(?:the )?(?:kick.?off|doors|curtain|ceremony|table|check.?in|boarding)(?:'s| is| opens?)? (?:at|for) §",
        "开场|入场",
    ),
    # After these words the tense starts afresh: "I told her that I'd come".
    "reporting": (
        r".*(?:\b(?:said|says|told \w+|found out|heard|learn(?:ed|t)|reali[sz]ed|remembered|forgot|promised|agreed|"
        r"(?<!finally )decided|asked \w+ to|invited|offered|that(?= (?:i|we|my|our|the|it|they|he|she|there)\b)"
        r"|which)\b|'d(?= ))",
        ".*(?:说|通知|答应|决定)",
    ),
    "over": (r"done\b|out of the way|over\b|already|early|went|got back|passed", "完|结束|提前|끝|다녀왔|미리"),
    "once": (
        r"this (?:one )?time|just (?:this once|for)|one.off|only|for once|§'s|(?:^|, )§ ",
        "这次|临时|이번만|이번엔",
    ),
    "until": (r"(?:here|away|there|staying|off|out|in \w+) (?:until|till)\b|by § (?:train|flight|bus)", "부터"),
    "timing": (
        r"(?:starts?\b|begins?|kicks? off|doors|leaves?|leaving|departs?|lands?|takes off|set for|gave me|see me"
        r"|fit me|slot|opening|date is|be there)"
        r"|(?:booked|scheduled|put|got) (?:it|me|us|one)|(?:said|says|settled on|picked|chose|went with)|(?:it"
        r"|that)(?:'s| is| will be|'ll be| runs| goes| takes place)",
        "开始|出发|定[在了]|约[在的了]|시작|출발|잡[혔혀았]",
    ),
    "in the morning": (
        r"breakfast|brunch|morning|sunrise|wake|alarm|fasting|blood|school run|stand.?up|surgery|early",
        "早|晨|아침|조식",
    ),
    "in the evening": (
        r"dinner|supper|drinks?|pub|bar\b|beers?|party|concert|gig|movie|film|cinema|theat|show\b|karaoke|night"
        r"|date with|table|restaurant|quiz|trivia|poker|doors|club|comedy",
        "晚|聚餐|火锅|喝酒|电影|演唱会|저녁|회식|술|영화|콘서트",
    ),
    "committing": (
        r"let's|i'll|i will|i'm in\b|count me|book it|(?:put|add|pencil) |will do|deal\b|works|sounds like a plan"
        r"|do (?:it|that)",
        "就这么|就按|我会|说定|[할갈]게|그렇게|콜",
    ),
    "later": (
        r"push|postpon|delay|defer|extend|extension|back\b|later|slip|extra|another|put off|following",
        "推|延|往后|미[뤄뤘루룬]|연기|연장|늦|밀",
    ),
    "earlier": (r"forward|earlier|sooner|early|moved (?:\w+ ){0,3}up", "提前|提早|당[겨겼기]|일찍"),
    "postponed": (r"postpon|delayed|deferred|on hold|put off|pushed back", "推迟|延期|연기|미뤄"),
    "another": (
        r"another|second|also|as well|too\b|again|extra|follow.?up|next (?:one|\w+ is)|other",
        "另|还有|再|又|第二|또|하나 더",
    ),
    "correcting": (
        r"actually|sorry|oops|wait|correction|turns out|scratch that|in fact|my bad|mixed up|misread",
        "其实|记错|说错|不对|아니|잘못",
    ),
    "deadline": (
        r"due\b(?! to)|deadline|(?:by|before|no later than) (?:the )?§|expires?|closes?\b|cut.?off|(?:have|got|has"
        r"|me|us) (?:until|till) §"
        r"|(?:submit|hand in|turn in|file|pay|renew)\b",
        "截止|§之?前|§以前|到期|要交|得交|提交|마감|까지|제출|기한|만료",
    ),
    "agreeing": (
        r"^\W*(?:(?:oh|ah|well|haha)\W+)?(?:yes|yeah|yep|yup|sure|ok|okay|alright|deal|perfect|great|done|agreed"
        r"|absolutely|definitely|fine|cool)\b"
        r"|sounds (?:good|great|perfect|like a plan|fun)|works(?: for me|\W*$)|let's do (?:it|that)|i'm in\b"
        r"|count me in|see you|book it"
        r"|i'll (?:do (?:it|that)|be there|take|go with)|(?:good|great) (?:idea|plan)|it's a date|(?:put|add"
        r"|pencil) (?:it|that|me) (?:in|on|to|down)|will do|love to|go on then|go (?:for it|ahead)|please do|why not",
        "^(?:好|行|可以|没问题|嗯)|就这么|不见不散|到时见|^(?:응|그래|네|좋|콜|오케이|ㅇㅋ|알겠)|그렇게 (?:하|할)"
        "|그때 봐",
    ),
    "refusing": (
        r"no\b(?! problem| worries)|nah|nope|(?<!why )not\b|can't(?! wait)|cannot|won't|don't|but\b|maybe|might"
        r"|think about"
        r"|we'll see|i'll see|let me (?:check|think|see)|busy|rather|pass\b|later|someday",
        "不行|不了|不去|没空|算了|再说|考虑|看看|但是?|안 ?[돼되될]|못|글쎄|생각해|나중에|싫|근데",
    ),
    "proposing": (
        r"how about|what about|why not|why don't|shall (?:we|i)|(?:do you )?(?:want|wanna|fancy)\b|are you (?:free"
        r"|up|around)|you (?:could|can|should|might)"
        r"|(?:can|could|would|will) (?:you|we)|let's|suggest|recommend|should i|does .* (?:work|suit)|i can\b"
        r"|up for|i(?:'ve| have) (?:booked|put|added|scheduled)",
        "怎么样|要不要?|好吗|好不好|如何|一起|建议|可以|有空|吧|어때|[을할볼갈실]까|[을할볼갈]래|[하가보먹]자|어떠"
        "|어떨|추천",
    ),
    "asking when": (r"when\b|what (?:time|day|date)|which day|how soon", "什么时候|几点|哪天|几号|언제|몇 ?시|며칠"),
    # A request to work on a text: what follows is that text, not the user's life.
    "pasting": (
        r"^\W*(?:(?:please|now|can you|could you|would you|help me|i need you to|let's)\W+)*(?:"
        r"(?:translate|proofread|rewrite|rephrase|paraphrase|summari[sz]e|parse|extract|correct|edit|fix|convert"
        r"|classify|reply to|respond to|answer|solve)\b.*(?:following|below|:)"
        r"|(?:write|tell|make up|generate|create|continue|compose)\b.{0,30}\b(?:story|poem|scene|script|dialogue"
        r"|novel|song|example|sample|article|ad|fiction|sql|query|function|regex|cron)\b"
        r"|(?:pretend|role.?play|imagine|suppose|act as|you are an?|translate|say)\b)|in my (?:novel|story"
        r"|screenplay|dream)\b|how do (?:you|i) say|for example:|hypothetical|(?:homework|exercise|problem"
        r"|question \d+):"
        r"|(?:here's|here is|this is) (?:the|an?|my) (?:conversation|email|text|article|log|message|transcript)",
        "翻译|润色|改写|假设|假如|写一[个篇首].{0,6}(?:故事|小说|诗)|번역|가정해|소설",
    ),
    # The rest are weighed by the classifier in `judge`.
    "first person": (
        r"(?:i|we|me|us|i'm|im|i've|ive|we're|we've|i'll|we'll)\b",
        "我(?![妈爸哥姐弟妹朋同老])|咱|(?<![가-힣])(?:나|저|내가|제가|난|우리)(?![가-힣]{2})",
    ),
    "possessive": (r"(?:my|our) (?:[\w'-]+ ){0,4}(?:is |are |'s )?(?:on |at |for |due )*§", "我的|(?<![가-힣])[내제] "),
    "having": (
        r"(?:i|we)(?:'ve| have)(?: also| still| just)?(?: got)? (?:an?|the|my|our|\w+ (?:on |at )?§)|^\W*(?:also )?"
        r"(?:got|have|has)\b|there's (?:an?|the)\b",
        "有[个场一次节]|§.{0,3}有|있[어다음습는]|잡[혔혀았]",
    ),
    "going": (
        r"(?:i'm|im|i am|we're|we are) (?:\w+ly |also |all |both )?(?:(?!feeling|thinking|hoping|wondering|looking"
        r"|trying|dreaming)\w+ing|off to|due|booked|on call)\b"
        r"|(?:i|we)(?:'ll| will)\b|(?:i|we) (?:teach|have|play|do|take|start|leave|fly|move|go|sit|get|land|present"
        r"|close|meet|see|head)\b"
        r"|^\W*(?:off to|(?:go|head|fly|meet|see|tak|driv|leav|pick|hav|host|visit|start|gett|mov|do|play|runn"
        r"|catch)ing)\b|let's|see you",
        "要|去|得|会|参加|出发|기로|거야|거예요|겁니다|예정|[가간봐해나와](?:요|다)?\\W*$|갑니다|합니다|러 ",
    ),
    "obliged": (
        r"(?:need|needs|have|has|got) to\b|gotta|must\b|supposed to|remind me|(?:don't|do not|can't|mustn't) "
        r"(?:let me )?forget|remember\b|reminder|note to self|to.?do\b",
        "必须|记得|别忘|提醒|得|야 ?[해돼한함하되겠]|잊지|알려",
    ),
    "arranged": (
        r"been asked|booked|said yes|g[ai]ven? (?:me|us)|can (?:see|fit) me|(?:picked|set|chose|fixed|got) (?:a"
        r"|the) (?:day"
        r"|date)|book\b|scheduled|confirmed|arranged|reserved|signed up|registered|invited|agreed|promised|rsvp"
        r"|lined up|set for|pencil+ed|tickets?\b"
        r"|coming up|upcoming|locked in|fixed for|planned|calendar|diary|looking forward|can't wait|wish me luck"
        r"|accepted|enrol+ed|volunteered (?:to|for)|roped in|got (?:an?|my) (?:slot|place|spot|date|table|appointment)",
        "约[了好的在]|预约|订[了好的]|定[了在好于]|安排|报了?名|买[了好].{0,6}票|예약|예매|잡[혔혀았]|정해|정했"
        "|기로|확정|신청했",
    ),
    "planning": (r"plan(?:ning)? (?:to|on|an?|my|our)\b|intend", "打算|计划|准备|계획|려고"),
    "hedged": (
        r"maybe|might|(?:(?<=i )|(?<=we )|(?<=it )|(?<=they ))may\b|perhaps|possibly|someday|some day|one day"
        r"|sometime|some time|at some point|eventually"
        r"|one of these"
        r"|think(?:ing)? (?:of|about)|thought (?:of|about)|considering|toying|tempted|debating|wish(?! me)|hop(?:e"
        r"|ing) to|hopefully (?:i|we)|dream|not sure (?:if|whether)"
        r"|(?:would|\w+'d) (?:really |quite )?(?:love|like|be (?:nice|fun|great|good|cool|lovely))|(?:i|we) "
        r"(?:really |probably )?(?:should|could|ought)\b|should (?:probably|really)"
        r"|who knows|we'll see|no (?:firm |real )?plans|haven't decided|undecided|nothing(?:'s| is)? (?:booked"
        r"|planned|fixed|decided)|fantas|kinda wan|feel like|half a mind",
        "也许|可能|或许|说不定|有空|有机会|改天|哪天|总有一天|好想|真想|希望|考虑|要不要|(?<!地点)(?<!时间)"
        "(?<!地方)还没[定想决]|再说|언젠가|아마|싶|[을할갈볼]까|[을할갈]지도|수도|좋겠|고민|나중에",
    ),
    "wanting": (r"(?:want|wanna|wanted)\b", "想"),
    "conditional": (
        r"(?<!asked )(?<!ask )(?<!asking )(?<!see )(?<!know )if\b|unless|in case|depending|assuming|otherwise",
        "如果|要是|万一|的话|만약|[으하되나]면 ",
    ),
    "negated": (
        r"(?:not|no|never|nothing|without)\b|\w+n't(?! (?:wait|miss|forget|let|believe|be late))",
        "没|(?<!别)不(?!要忘|能迟)|없|안 |못 ",
    ),
    "asking": (
        r"^\W*(?:so |and |hey )?(?:what|when|where|which|who|how|why|is|are|am|does|do (?:i|you|we)|will|would|can"
        r"|could|should|any)\b(?!'t)",
        "吗|什么|几[点号]|哪|怎么|多少|뭐|무슨|어때|언제|며칠|나요|까요",
    ),
    "someone else": (
        r"^\W*(?:(?:and|but|so|apparently|also|btw) )*(?:he|she|they(?!'re (?:deliver|install|fitt|tak|com|send"
        r"|do))|who|his|her|their)\b|your?\b|(?:my|our|a) (?:\w+ )?(?:sister|brother|friend|boss|colleague|coworker"
        r"|neighbou?r|cousin|mum|mom|dad|mother|father"
        r"|parents|roommate|flatmate|manager|aunt|uncle|ex|mate)s?(?: of mine)?(?:'s got|'s off|'s (?!wedding"
        r"|meeting|christening|housewarming|hearing|leaving do)\w+ing| is| are| has| have| will| starts| flies"
        r"| leaves| goes| gets)\b|^\W*(?:\w+ ){0,2}(?:his|her|their) ",
        "^[他她你]|^我?的?(?:朋友|同事|老板|室友|邻居|[哥姐弟妹]{1,2})|(?:친구|동생|언니|누나|형|오빠|동료"
        "|팀장님)[가이는은] ",
    ),
    "including me": (
        r"(?:me|us|with|together|over|round|visit\w*|stay\w*|coming|here)\b",
        "一起|来|[跟和陪]|같이|함께|랑|[와온]",
    ),
    "world": (
        r"weather|forecast|rain|snow|sunny|storm|degrees|heatwave|(?<!stitches )(?:comes?|coming) out|releas"
        r"|premieres?|airs\b|(?:is|are|'s) (?:closed|open|shut)|opens\b|(?:closes|shuts) at"
        r"|prices?\b|stocks?\b|election|eclipse|full moon|apparently|according to|news|bank holiday|public holiday"
        r"|clocks go|sale\b|best before|use by|episode|season \d",
        "天气|下雨|下雪|降温|台风|上映|发售|开售|听说|新闻|날씨|비가?[ 온]|눈이|태풍|개봉|뉴스|[온한]대",
    ),
    "habit": (
        r"usually|always|often|normally|typically|used to|tend to|keep \w+ing|sometimes|generally|(?:i've|i have"
        r"|we've) (?:\w+ )?been (?:\w+ly )?\w+ing|try(?:ing)? to|hate|love\b",
        "经常|通常|总是|一般|以前|보통|항상|자주|예전",
    ),
    "free": (
        r"free\b(?! (?!on|at|in|this|next|all|from|for|after|before|until)\w)|available|nothing on|day off|busy"
        r"|tired|bored|feel",
        "有空|没事|累|忙|한가|피곤|바[빠쁘]",
    ),
    "machine": (
        r"[\w/]\.(?:py|js|log|txt|csv|json)\b|\w+\(|\w_\w|(?:error|warn|info|debug|traceback|exception|cron"
        r"|timestamp|code|prints|function|variable|config|parser|query|field|git|commit|utc|select|null|server"
        r"|script|job runs)\b|.[={}<>\[\]]",
        "[={}<>]|日志|报错|代码|로그|에러|코드",
    ),
}


@cache
def _pattern(name: str, cjk: bool) -> re.Pattern[str]:
    english, other = _CUES[name]
    return re.compile(other if cjk else rf"(?:(?<!\w)|(?='s|n't))(?:{english})")


def find(name: str, clause: str) -> re.Match[str] | None:
    """Where a clause shows a cue, if it does."""
    return _pattern(name, has_chinese_or_korean(clause)).search(clause)


def has(name: str, clause: str) -> bool:
    return find(name, clause) is not None


def without(name: str, clause: str) -> str:
    """A clause in its own case, less the first words that show a cue."""
    found = find(name, clause.lower())
    return f"{clause[: found.start()]} {clause[found.end() :]}".strip() if found and "§" not in found[0] else clause
