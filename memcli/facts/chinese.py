"""Claims in Chinese, where the subject is mostly left out and no space marks the end of an object."""

import re
from dataclasses import replace

from memcli.facts import lexicon
from memcli.facts.relations import Claim, shown
from memcli.facts.unspaced import QUESTION_LENGTH, Patterns, Rule, Setting, claim, expand

_END = r"(?=[了啦呢啊呀哦吧嘛的]|$|\s|已经|快|[一二两三四五六七八九十几好多\d]+年|这边|那边|工作|生活|上班|住|定居)"
_NAME = r"(?:(?![这那哪我你他她它的了在不没很一])[\u4e00-\u9fffA-Za-z0-9])"
_TOWN = (
    r"(<place|region>|(?!家|酒店|宾馆|医院|宿舍|学校|公司|楼|附近|外面|隔壁|对面|新|沙发|客厅|周|星期|明天"
    rf"|下){_NAME}{{2,5}}?{_END})"
)
_JOB = rf"({_NAME}{{0,6}}?(?:<job>|(?<=..)[师员]))(?![的们说])"
_JOBS = rf"({_NAME}{{0,6}}?(?:<job>|(?<=..)[师员])(?:[、和兼]<job>)*)(?![们说])(?!的(?:人|朋友))"
_FIRM = rf"(?:一[家所个])?((?!家里?[上工]|加班|路上|<place>[上工做当]){_NAME}{{2,10}}?)"
_THING = rf"((?:{_NAME}|、){{1,12}}?){_END}"
_LIST = "(<{0}>(?:[、和跟与]<{0}>)*)"
_PET = rf"({_NAME}{{0,3}}?<pet>[咪狗犬]?(?:，?它?(?:名字)?叫{_NAME}{{1,4}})?)"
_ONE = r"(?:[一两二三四][只条个名位辆台]|[只条个名位辆台])"
_RULES = (
    Rule(rf"(?:搬家?[到来去回]|移居到?|定居[在到])了?{_TOWN}", "lives in", "住在{}", "change"),
    Rule(rf"(?:老家(?:是在|[在是])|来自|出生在){_TOWN}", "comes from", "来自{}"),
    Rule(r"^是(<place|region>)人", "comes from", "来自{}"),
    Rule(rf"(?:(?<!不)住在|^家在|生活在|常驻|坐标|^住(?=<place>)){_TOWN}", "lives in", "住在{}"),
    Rule(rf"^在{_TOWN}(?:定居|生活|住(?!院|酒店|宾馆|[一两几了]+[晚天]))", "lives in", "住在{}"),
    Rule(r"^人?在(<place>)，?.{0,4}(?:定居|住了)", "lives in", "住在{}"),
    Rule(r"^不(?:住在?|在)(<place>)住?了", "lives in", "", "denies quiet"),
    Rule(r"^人?在(<place>)，刚?搬", "lives in", "住在{}", "change"),
    Rule(rf"(?:当|做|干)了[一二两三四五六七八九十几多\d]+年的?{_JOB}", "works as", "是{}"),
    Rule(rf"不(?:再)?(?:当|做|是){_JOB}了", "works as", "不再是{}", "denies change"),
    Rule(rf"(?:转行|改行|转岗|升职|晋升|升)(?:去|[当做成为])*了?{_ONE}?{_JOB}", "works as", "是{}", "change"),
    Rule(
        rf"(?:^是|^[当做干]|(?:职业|工作)是|作为|身为|^在.{{2,10}}?[当做]|兼职[当做]?)了?{_ONE}?{_JOBS}",
        "works as",
        "是{}",
    ),
    Rule(rf"(?:跳槽[到去]|入职|换工作[到去])了?{_FIRM}{_END}", "works at", "在{}工作", "change"),
    Rule(rf"^在{_FIRM}(?:上班|工作|任职|实习|[当做]{_ONE}?{_NAME}{{0,4}}<job>)", "works at", "在{}工作"),
    Rule(r"(辞职|离职|被裁|失业|退休)(?:员)?了", "works at", "{}了", "denies all change"),
    Rule(r"(辞职|离职|被裁|失业|退休)(?:员)?了", "works as", "", "denies all quiet"),
    Rule(rf"^在({_NAME}{{2,8}}(?:大学|学院))(?:读|上|念)", "studies at", "在{}读书"),
    Rule(rf"(?:专业是|学的是|主修){_THING}", "studies", "学{}"),
    Rule(rf"^是{_ONE}?({_NAME}{{0,6}}<student>)", "studies", "是{}"),
    Rule(rf"^(?:叫|名字[是叫])({_NAME}{{2,3}})$", "is called", "叫{}"),
    Rule(rf"对{_THING.removesuffix(_END)}(?:严重|有点|也|都)?过敏", "is allergic to", "对{}过敏"),
    Rule(rf"[吃喝碰]了?({_NAME}{{1,4}}?)[就会都]+过敏", "is allergic to", "对{}过敏"),
    Rule(r"^(?:有|吃)?(<food>)我?[也都还]?(?:严重|有点)?过敏", "is allergic to", "对{}过敏"),
    Rule(r"(<condition>)(?:已经)?(?:好了|痊愈|治好)", "has condition", "的{}好了", "denies change"),
    Rule(
        rf"(?:(?<!没)有|得了|患有|确诊了?|查出来?)(?:点|严重的|轻度)?({_NAME}{{0,3}}?<condition>[症病]?)",
        "has condition",
        "有{}",
    ),
    Rule(r"(怀孕)", "has condition", "{}了"),
    Rule(r"(?:不再?(吃素)了)", "has diet", "不再{}", "denies change"),
    Rule(r"(?:开始|又|重新)吃(肉)", "has diet", "又开始吃{}了", "denies all change quiet"),
    Rule(r"(?<!不)(吃素|素食)", "has diet", "{}"),
    Rule(r"戒[了掉]*(<substance>)", "has habit", "戒了{}", "denies change"),
    Rule(r"(<substance>)(?:已经|也)?戒[了掉]", "has habit", "戒了{}", "denies change"),
    Rule(r"^不再?喝?(抽烟|吸烟|喝酒|咖啡)了?$", "has habit", "不沾{}", "denies"),
    Rule(r"^(<substance>)我?(?:已经|现在|也|早就)*不再?[喝抽碰]了", "has habit", "戒了{}", "denies change"),
    Rule(r"(?:每天|天天|经常)[^不]{0,6}(咖啡|酒)", "has habit", "常喝{}"),
    Rule(r"(?:每天|天天|经常|一天)[^不]{0,6}(烟)", "has habit", "抽{}"),
    Rule(r"^(抽烟|吸烟)(?![的对会有])", "has habit", "{}"),
    Rule(rf"(?<!不)(?:养了?|领养了|收养了|^家?里?有){_ONE}?{_PET}", "has pet", "养了{}"),
    Rule(rf"^(?:家的?|的)(?:[那这][只条])?(?!有){_PET}(?!粮|砂)", "has pet", "养了{}", "passing"),
    Rule(rf"^({_NAME}{{2,3}}?)(?:上个?[周月]|昨[天晚]|前天|今天)?(?:走|去世|死|没)了$", "has pet", "", "denies quiet"),
    Rule(r"(分手|离婚)了", "has partner", "{}了", "denies all change"),
    Rule(r"^(?:是|还是)?(单身)", "has partner", "{}", "denies all"),
    Rule(r"(结婚|订婚)(?:了|[一二两三四五六七八九十\d]+年)", "has partner", "{}了"),
    Rule(r"^有了?(?:一?个)?(女朋友|男朋友)", "has partner", "有{}"),
    Rule(rf"^有((?:[一两二三]?个)<kin>(?:，?叫{_NAME}{{1,3}})?)", "has relative", "有{}"),
    Rule(rf"(?<!不)(?:会[说讲]?|能[说讲])(?:一点|一些)?{_LIST.format('language')}", "speaks", "会说{}"),
    Rule(r"^(<language>)我?也?(?:会|能说)", "speaks", "会说{}"),
    Rule(rf"(?:在|开始|^)自?学习?{_LIST.format('language')}", "is learning", "在学{}"),
    Rule(r"不再?(?:[弹拉吹打踢练玩去])?(<activity>)了", "has hobby", "不再{}了", "denies change"),
    Rule(rf"(?<!不)(?:会?[弹拉吹打]|在?[学练]){_LIST.format('instrument')}", "plays", "会演奏{}"),
    Rule(r"^(<instrument>)我?也?(?:会|在学)", "plays", "会演奏{}"),
    Rule(
        r"(?<![不没])(?:喜欢|爱好是|爱好就是|爱|迷上了?|经常|每天|每周|坚持|一直在"
        rf"|平时)[^不，]{{0,5}}?{_LIST.format('activity')}",
        "has hobby",
        "喜欢{}",
    ),
    Rule(r"(<activity>)就?是我.{0,4}(?:爱好|最爱|乐趣)", "has hobby", "喜欢{}"),
    Rule(rf"爱好(?:就)?是{_THING}", "has hobby", "喜欢{}"),
    Rule(rf"(?:^开的?是?|换[了成]|买了|提了){_ONE}?(<vehicle>[A-Za-z0-9 ]*)", "drives", "开{}"),
    Rule(r"(?:^用的?是?|换[了成]|手机是)(<device>|(?i:iphone) ?\w*)", "has phone", "用{}"),
    Rule(
        r"^(?:今年)?在?([上读](?:幼儿园|小学|初中|高中|大学|[一二三四五六]年级|[初高大][一二三四]))了?$",
        "studies",
        "{}",
    ),
    Rule(r"^(?:今年)?([一二两三四五六七八九十\d]{1,3})岁(?!的|时|那)", "is aged", "{}岁"),
    Rule(rf"^(?:不吃|不能吃|吃不了|吃不得){_THING}", "eats", "不吃{}", "denies"),
    Rule(rf"^(?:不太?喜欢|讨厌|不爱|受不了)[吃喝看听]?{_THING}", "likes", "不喜欢{}", "denies"),
    Rule(rf"^最?(?:喜欢|爱)的{_NAME}{{1,4}}是《?([^，》]{{1,12}})", "likes", "喜欢{}"),
    Rule(
        rf"^(?:最?喜欢|最?爱(?=[吃喝看听])|热爱)[吃喝看听]?(?!上|和|跟|用|去)((?:{_NAME}|、){{1,12}}?)"
        r"(?=[了啦呢啊呀哦]|$)",
        "likes",
        "喜欢{}",
    ),
)
_ANSWERS = (
    (r"住在?哪|哪[个座]城市|在哪里?生活", Rule(rf"^在?{_TOWN}", "lives in", "住在{}")),
    (r"哪里人|老家", Rule(r"^(<place|region>)", "comes from", "来自{}")),
    (r"什么工作|职业|做什么的|哪一?行", Rule(rf"^{_JOB}", "works as", "是{}")),
    (r"哪里?(?:上班|工作)|哪家公司", Rule(rf"^在?{_FIRM}{_END}", "works at", "在{}工作")),
    (r"过敏", Rule(rf"^{_LIST.format('food')}", "is allergic to", "对{}过敏")),
    (r"爱好|喜欢做什么", Rule(_LIST.format("activity"), "has hobby", "喜欢{}")),
    (r"宠物", Rule(rf"^{_ONE}?{_PET}", "has pet", "养了{}")),
)
_SUPPOSED = r"写一?[首篇段个]|编一?[个段]|如果|假如|假设|要是|万一|倘若|想象|设想|的话"
_UNSTATED = (
    r"[吗么？?]|是不是|有没有|会不会|哪|多少|想|打算|准备|计划|希望|考虑|可能|也许|以后|将来|明年|下个?[周月]|^要"
    r"|就要|快要|梦|听说|以为|差点|没有?(?:搬|辞|分|结)|[你您](?!忘|知道|记)"
)
_FILLER = (
    r"^(?:哈+|可惜|好在|还好|结果|说实话|总算|嗯|哦|啊|唉|对了|其实|不过|但是|可是|而且|然后|因为|所以|毕竟|反正"
    r"|话说|顺便说一下|另外|现在|目前|如今|最近|平时|一直|已经|终于|刚刚?|本人"
    r"|上个?(?:周|月|星期)|去年|昨天|以前|之前|曾经|小时候|我们|我|自己|也|还(?!是)|都|就|真的|特别|非常|比较"
    r"|超级?|很|挺|正|\s)+"
)
_CLAUSE_END = (
    r"[，,；;～~](?![它他她]?(?:名字)?叫|(?:已经)?(?:定居|住了)|刚?搬过?来(?:的|不久)?(?:，|$))|(?<![A-Za-z]) "
)
_PATTERNS = Patterns(_RULES, _ANSWERS, "[、和跟与兼]")
# "Now I'm at X" names an employer only once the turn has told of leaving one.
_NEXT_FIRM = Rule(rf"(?:现在|目前|如今)(?:在|去了){_FIRM}了?", "works at", "在{}工作", "change")


def read(speaker: str, text: str, question: str) -> list[Claim]:
    """All that one turn claims."""
    if re.match(_SUPPOSED, text):
        return []
    myself = Setting(speaker, "用户" if speaker == "user" else shown(speaker))
    claims: list[Claim] = []
    for sentence in re.findall(r"[^。！!？?\n]+[？?]?", text):
        subject: Setting | None = myself
        for clause in re.split(_CLAUSE_END, sentence):
            if re.search(_SUPPOSED, clause):
                break
            subject, bare = _subject(clause, myself, subject)
            if subject and not re.search(_UNSTATED, clause):
                claims += _PATTERNS.stated(bare, _as_put(clause, subject))
                has_left = any(each.relation == "works at" and not each.holds for each in claims)
                if has_left and (firm := re.fullmatch(expand(_NEXT_FIRM.pattern), clause)):
                    claims.append(claim(_NEXT_FIRM, firm[1], subject, clause))
    question, opening = question[-QUESTION_LENGTH:], re.sub(_FILLER, "", re.split(r"[，,。！!]", text)[0])
    if claims or not re.search("[你您].*[？?]", question) or re.search(f"{_UNSTATED}|不|没|保密", opening):
        return claims
    return _PATTERNS.answered(question, opening, myself)


def _subject(clause: str, myself: Setting, before: Setting | None) -> tuple[Setting | None, str]:
    """Whom a clause is about, None for a stranger, and the clause without its subject and fillers."""
    bare = re.sub(_FILLER, "", clause)
    kin = re.match(expand(r"[的家]?(<kin>)(?!们)"), bare)
    if kin:
        role = f"{myself.subject}'s {lexicon.unspaced('kin')[kin[1]].name}"
        if re.match("[和跟]我", bare[kin.end() :]):
            return myself, bare
        return Setting(role, f"{myself.opening}的{kin[1]}", role), re.sub(_FILLER, "", bare[kin.end() :])
    if "我" in clause[: len(clause) - len(bare)]:
        return myself, bare
    if re.match("[他她]", bare):
        return (before if before and before.role else None), re.sub(_FILLER, "", bare[1:])
    is_stranger = re.match(
        r"别人|有人|人家|大家|很多人|邻居|主角|[这那][个位]|[小老][王李张刘陈]|它|.{0,6}(?:主角|角色|故事里|小说里)",
        bare,
    )
    return (None if is_stranger else before), bare


def _as_put(clause: str, subject: Setting) -> Setting:
    past = re.search(r"以前|之前|曾经|小时候|那时|当年|[住当做]过", clause) is not None
    return replace(
        subject,
        opening=subject.opening + "以前" * past,
        past=past,
        change=re.search(r"现在|如今|刚|终于|换|新", clause) is not None,
        also=re.search(r"也|还|兼|同时", clause) is not None,
    )
