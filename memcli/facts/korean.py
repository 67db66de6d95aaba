"""Claims in Korean, where the subject is mostly left out and the verb's ending says whether a thing is so."""

import re
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.relations import Claim, shown
from memcli.facts.unspaced import QUESTION_LENGTH, Patterns, Rule, Setting, expand

_WORD = r"[가-힣A-Za-z0-9]"
_NOUN = (
    rf"(?<!{_WORD})(?!혼자|같이|함께|여기|거기|어디|그냥|정말|진짜|너무|제일|가장|많이|계속|아직|지금|요즘|이제|오래"
    rf"|집|근처|이거|그거|[그이저]런|새 |거|것|걸){_WORD}{{1,12}}?"
)
_TOWN = r"(<place|region>)(?:시|도)?"
_IS = (
    r"(?:이에요|예요|에요|입니다|이야|야|이다|이고|고|인데|이라|라서|라 |이거든|거든|임|이지|이기도|기도|이자|여서"
    r"|이어서)"
)
_JOB = rf"({_WORD}*<job>)"
_LIVES = r"(?:살아|살고|살거든|사는데|삽니다|산다|살지|살았|사는 중|거주|산 지)"
_OBJECT = r"(?:[을를은는도이가]|이랑|랑)? ?"
_MUCH = r"(?:(?:정말|진짜|너무|엄청|제일|가장|완전|되게|많이|좀|조금|잘|자주|매일|꽤|아주|심하게) )*"
_LIST = "(<{0}>(?:(?:이랑|랑|하고|[와과,]) ?<{0}>)*)"
_COUNT = r"(?:(?:한|두|세|네) ?(?:마리|명)[를을가이]? )?"
_RULES = (
    Rule(
        rf"{_TOWN}(?:으로|로|에)? ?(?:이사|이주|이민)(?:를 )? ?(?:했|왔|와서|해서|갔|함|옴|온|한)",
        "lives in",
        "{}에 산다",
        "change",
    ),
    Rule(
        rf"({_NOUN})(?:으로|로) (?:이사|이주)(?:를 )? ?(?:했|왔|와서|해서|갔|함|옴)", "lives in", "{}에 산다", "change"
    ),
    Rule(rf"고향[은이] ({_NOUN}){_IS}", "comes from", "{} 출신이다"),
    Rule(rf"({_NOUN}) 출신", "comes from", "{} 출신이다"),
    Rule(rf"{_TOWN}(?:에서|에)? ?(?:\w+ ){{0,2}}?{_LIVES}", "lives in", "{}에 산다"),
    Rule(rf"({_NOUN})(?<!파트)(?<!원룸)(?:에서|에) {_LIVES}", "lives in", "{}에 산다"),
    Rule(rf"(?:집[은이]|사는 곳[은이]|사는 데[는가]) {_TOWN}", "lives in", "{}에 산다"),
    Rule(
        rf"{_JOB}(?:[을를]| 일[을은]?)? (?:그만뒀|그만두고|관뒀|관두고)",
        "works as",
        "{} 일을 그만뒀다",
        "denies change",
    ),
    Rule(
        rf"{_JOB}(?:(?:으로|로) (?:전직|이직|취직|취업|승진)[했해함]|[가이] (?:됐|되었))",
        "works as",
        "{} 일을 한다",
        "change",
    ),
    Rule(
        rf"{_JOB}(?:{_IS}|(?:으로|로)[도 ]*(?:일|근무|활동)| 일[을도]? ?[하해합]|도 [하해]| \d+ ?년 ?[차째])",
        "works as",
        "{} 일을 한다",
    ),
    Rule(rf"({_NOUN})(?:으로|로|에) (?:이직|입사|취직|취업)[했해함]", "works at", "{}에서 일한다", "change"),
    Rule(rf"({_WORD}+대(?:학교)?)에? (?:다니|다녀|다닙|재학)", "studies at", "{}에 다닌다"),
    Rule(rf"(?!<place>|카페)({_NOUN})에서 (?:\w+로 )?(?:일하|일해|일합|근무)", "works at", "{}에서 일한다"),
    Rule(
        rf"({_WORD}*(?:회사|전자|은행|그룹|공사)|삼성|네이버|카카오|쿠팡|현대\w*|[A-Z]\w+)에? (?:다니|다녀|다닙)",
        "works at",
        "{}에서 일한다",
    ),
    Rule(r"(퇴사|은퇴)(?:를 )?[했함]", "works at", "{}했다", "denies all change"),
    Rule(r"(회사|직장)[을를]? (?:그만뒀|관뒀|그만두었)", "works at", "{}을(를) 그만뒀다", "denies all change"),
    Rule(rf"전공[은이] ({_NOUN}){_IS}", "studies", "{} 전공이다"),
    Rule(rf"({_NOUN})[을를]? 전공(?:하|해|중| 중|{_IS})", "studies", "{} 전공이다"),
    Rule(rf"({_WORD}*<student>){_IS}", "studies", "{}이다"),
    Rule(rf"^(?:내 |제 )?이름은 ({_NOUN}){_IS}", "is called", "이름이 {}이다"),
    Rule(rf"(\d\d?|(?<![가-힣])(?:[한두세네열] |다섯 |여섯 |일곱 |여덟 |아홉 )) ?살{_IS}", "is aged", "{}살이다"),
    Rule(
        rf"((?:{_WORD}+(?:이랑|랑|하고|,) )*{_NOUN})에? (?:알레르기|알러지)(?:[가도는]? {_MUCH}(?:있|심)|{_IS}| 때문)",
        "is allergic to",
        "{} 알레르기가 있다",
    ),
    Rule(r"(<food>)[을를만]? 먹으면 (?:\w+ )?(?:알레르기|알러지|두드러기)", "is allergic to", "{} 알레르기가 있다"),
    Rule(r"(<condition>)[이가은는]? (?:다 )?(?:나았|완치)", "has condition", "{}이(가) 다 나았다", "denies change"),
    Rule(
        rf"(<condition>병?)(?:[이가도을를]? {_MUCH}(?:있|앓|심해|심하|진단)| 때문| 환자{_IS}|{_IS})",
        "has condition",
        "{}이(가) 있다",
    ),
    Rule(r"(임신)(?:했| 중|중| \d)", "has condition", "{} 중이다"),
    Rule(r"(채식|비건)[을은]? ?(?:그만|포기|접었)", "has diet", "{}을(를) 그만뒀다", "denies all change"),
    Rule(rf"(채식|비건)(?:주의자)?(?:{_IS}|[을를]? ?(?:하|해|합|한 지|시작| 중))", "has diet", "{} 식단을 따른다"),
    Rule(
        rf"(<substance>){_OBJECT}(?:완전히 |아예 )?끊(?:었|은|음|고)", "has habit", "{}을(를) 끊었다", "denies change"
    ),
    Rule(rf"(<substance>){_OBJECT}(?:안|못) (?:피|마|먹)", "has habit", "{}을(를) 안 한다", "denies"),
    Rule(rf"(담배){_OBJECT}(?:\w+ ){{0,3}}?(?:피워|피우|펴|핍니|피운)", "has habit", "{}를 피운다"),
    Rule(r"(?:매일|하루에?) .{0,8}?(커피|술)", "has habit", "{}을(를) 자주 마신다"),
    Rule(rf"(<pet>){_OBJECT}{_COUNT}(?:키우|키워|키웁|기르|길러|입양[했해]|집사|데려왔)", "has pet", "{}을(를) 키운다"),
    Rule(rf"(?:우리|울|내|저희|제) ?(?:집 )?(<pet> 이름은 {_WORD}{{1,4}}?){_IS}", "has pet", "반려동물이 있고, {}이다"),
    Rule(
        rf"(?:우리|울|내|저희|제) ?(?:집 )?(<pet>(?: {_WORD}{{2,3}}?(?=[가는랑도] ))?)",
        "has pet",
        "{}을(를) 키운다",
        "passing",
    ),
    Rule(r"(헤어졌|이혼했)", "has partner", "{}다", "denies all change"),
    Rule(r"(결혼)(?:했|한 지)", "has partner", "{}했다"),
    Rule(r"(여자친구|남자친구|여친|남친)[가이]? (?:있|생겼)", "has partner", "{}이(가) 있다"),
    Rule(
        r"(딸|아들|아이|여동생|남동생|동생|언니|누나|오빠|형)[이가]? (?:하나|둘|셋|\w+ 명)?[이가]? ?있",
        "has relative",
        "{}이(가) 있다",
    ),
    Rule(rf"{_LIST.format('language')}{_OBJECT}{_MUCH}(?:배우|배워|배웁|공부)", "is learning", "{}을(를) 배우고 있다"),
    Rule(
        rf"{_LIST.format('language')}{_OBJECT}{_MUCH}(?:할 줄 [알아압]|할 수 있|해요|합니다|해$|하거든|가능|유창)",
        "speaks",
        "{}을(를) 할 줄 안다",
    ),
    Rule(
        rf"{_LIST.format('instrument')}{_OBJECT}{_MUCH}(?:[치쳐칩칠켜불]|연주|배우|배워)", "plays", "{}을(를) 연주한다"
    ),
    Rule(rf"(<activity>){_OBJECT}(?:그만뒀|접었|관뒀|이제 안)", "has hobby", "{}을(를) 그만뒀다", "denies change"),
    Rule(rf"취미(?:[가는]|로) (?:\w+ )??{_LIST.format('activity')}", "has hobby", "{}을(를) 즐긴다"),
    Rule(rf"취미[가는] ({_NOUN}){_IS}", "has hobby", "{}을(를) 즐긴다"),
    Rule(
        rf"{_LIST.format('activity')}(?:[이가] 취미|에 (?:푹 )?빠[졌져]|(?:하는 [거걸것])?{_OBJECT}{_MUCH}"
        r"(?:좋아[해하합]|즐[겨기]|다[니녀]|시작했))",
        "has hobby",
        "{}을(를) 즐긴다",
    ),
    Rule(r"(?:주말마다|매일|매주|아침마다) (?:\w+ )?(<activity>)", "has hobby", "{}을(를) 즐긴다"),
    Rule(rf"(<vehicle>)(?:{_OBJECT}(?:[타몰]|샀|뽑았)|(?:으로|로) 바꿨)", "drives", "{}을(를) 탄다"),
    Rule(rf"(아이폰|갤럭시)(?:{_OBJECT}(?:[쓰써]|샀)|(?:으로|로) (?:바꿨|갈아탔))", "has phone", "{}을(를) 쓴다"),
    Rule(rf"(<food>)(?: 거| 음식)?{_OBJECT}{_MUCH}(?:못|안) 먹(?!었)", "eats", "{}을(를) 안 먹는다", "denies"),
    Rule(
        rf"(<food>|(?:매운 )?{_NOUN}){_OBJECT}(?<= ){_MUCH}(?:싫어[해하합]|안 좋아[해하합])",
        "likes",
        "{}을(를) 싫어한다",
        "denies",
    ),
    Rule(rf"좋아하는 \w+[은는] ({_NOUN}){_IS}", "likes", "{}을(를) 좋아한다"),
    Rule(
        rf"(<food>|(?:매운 )?{_NOUN}){_OBJECT}(?<= ){_MUCH}좋아(?:해|하거든|합니|하고|하는데|함)",
        "likes",
        "{}을(를) 좋아한다",
    ),
)
_ANSWERS = (
    (r"어디.{0,4}[사살]|어느 (?:지역|도시|동네)|사는 곳|거주", Rule(rf"^{_TOWN}", "lives in", "{}에 산다")),
    (r"고향", Rule(rf"^{_TOWN}", "comes from", "{} 출신이다")),
    (r"(?:무슨|어떤) 일|직업", Rule(rf"^(?:\w+ )?{_JOB}", "works as", "{} 일을 한다")),
    (r"알레르기|알러지", Rule(r"^(<food>)", "is allergic to", "{} 알레르기가 있다")),
    (r"취미", Rule(r"(<activity>)", "has hobby", "{}을(를) 즐긴다")),
    (r"반려|동물", Rule(r"^(<pet>)", "has pet", "{}을(를) 키운다")),
)
_SUPPOSED = r"만약|만일|가정|상상|(?<!없)[다라으되하가]면(?: (?!(?:\w+ )?(?:알레르기|알러지|두드러기))|$|,)|살면"
_UNSTATED = (
    r"\?|싶|려고|예정|계획|[할갈될살볼] ?(?:거|까|래|게)|겠|는지|을까|내년|다음 (?:주|달)|아니[야에라고]|않|없"
    r"|[대래]요?$|줄 알았|(?:^| )(?:너|넌|너는|네가|니가|당신)"
)
_ME = r"(?:^| )(?:나|난|나는|나도|내가|저|전|저는|저도|제가)(?: |$)"
_FILLER = (
    r"^(?:[ㄱ-ㅣ]+|아|어|음|네|응|근데|그리고|사실|참|지금은?|요즘은?|이제|나|난|나는|나도|내가|저|전|저는|저도"
    r"|제가)(?: +|$)"
)
# A clause ends at a mark, at laughter, or at an ending that joins it to the next.
_CLAUSE_END = (
    r"(?<=[.!?~\n])|[ㅋㅎㅠㅜ]+|(?<=는데) |(?<=인데) |(?<=거든) |(?<=이라) |(?<=[어아해여라]서) |(?<=니까) |"
    r"(?<=지만) |(?<=[요데고아어해]), "
)
_PATTERNS = Patterns(_RULES, _ANSWERS, r"(?:이랑|랑|하고|[와과,]) ")


def read(speaker: str, text: str, question: str) -> list[Claim]:
    """All that one turn claims."""
    me = "사용자" if speaker == "user" else shown(speaker)
    claims: list[Claim] = []
    myself = Setting(speaker, f"{me}는 " if speaker == "user" else f"{me}: ")
    subject: Setting | None = myself
    clauses = [clause.strip(" .!~\n") for clause in re.split(_CLAUSE_END, text)]
    for clause in filter(None, clauses):
        if re.search(_SUPPOSED, clause):
            break
        kin = re.search(expand(r"(?:^| )(<kin>)(?:[은는이가도]|께서는?)? (?!있|생겼|하나|둘|\w+ 명)"), clause)
        if kin:
            role = f"{speaker}'s {lexicon.unspaced('kin')[kin[1]].name}"
            subject, clause = Setting(role, f"{me}의 {kin[1]}: ", role), clause[kin.end() :]
        elif re.search(_ME, clause):
            subject = myself
        elif re.search(r"(?:^| )(?:걔|그녀|그 사람|사람들|주인공)", clause):
            subject = None
        if subject and not re.search(_UNSTATED, clause):
            claims += _PATTERNS.stated(_bare(clause), _as_put(clause, subject))
    question, opening = question[-QUESTION_LENGTH:], _bare(clauses[0])
    if not claims and "?" in question and not re.search(_UNSTATED, opening):
        claims = _PATTERNS.answered(question, opening, myself)
    return [replace(each, text=re.sub(r"(.)(.)\(([를가])\)", _particle, each.text)) for each in claims]


def _particle(choice: re.Match[str]) -> str:
    """A particle has one form after a final consonant, and another after a vowel."""
    syllable = ord(choice[1]) - 0xAC00
    return choice[1] + choice[2 if 0 <= syllable < 11172 and syllable % 28 else 3]


def _bare(clause: str) -> str:
    while filler := re.match(_FILLER, clause):
        clause = clause[filler.end() :]
    return clause


def _as_put(clause: str, subject: Setting) -> Setting:
    past = re.search(r"예전|옛날|어릴 ?[때적]|살았|었었", clause) is not None and not re.search("째|부터", clause)
    return replace(
        subject,
        opening=subject.opening + "(예전) " * past,
        past=past,
        change=re.search(r"이제|지금은|새로|드디어|바꿨", clause) is not None,
        also=re.search(r"도 |부업|겸", clause) is not None,
    )
