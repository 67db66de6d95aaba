"""What each verb says, given the kind of its object. The first frame that fits a clause reads it."""

from functools import cache

from memcli.facts.english import objects as kinds
from memcli.facts.english.aspects import (
    Maker,
    disliked,
    done,
    either,
    forbidden,
    gained,
    habitual,
    lasting,
    lost,
    lost_if_known,
    practised,
    under_way,
)
from memcli.facts.english.clauses import Clause
from memcli.facts.english.frames import Frame, apply
from memcli.facts.english.objects import ObjectReader, anything, loosely_named, named, of_kind, place
from memcli.facts.relations import Claim


def _frame(verbs: str, before: str, make: Maker, *readers: ObjectReader) -> tuple[str, Frame]:
    return verbs, Frame(before, make, readers)


_HOME = place("lives in")
_SOME = r"(?:[\w'-]+ ){0,5}?"
_WAY = (
    r"(?:(?:back|up|down|out|over|here|there|home|house|away|just|right|still|now|mostly|full-time|alone"
    r"|permanently) )*"
)
_JOB = r"(?:a|an|my|the) (?:[\w-]+ ){0,2}?(?:job|role|position|gig|internship|post|career|apprenticeship) "
_DEGREE = r"(?:a|an|my) (?:\w+ )?(?:phd|master'?s|bachelor'?s|degree|mba|msc|doctorate)(?: degree)? in "
_TASTE = (kinds.pastime, kinds.taste)
_GIVEN_UP = (kinds.substance, kinds.pastime, kinds.diet, kinds.medicine, of_kind("eats", "food"))
_BELONGINGS = (kinds.pet, kinds.vehicle, kinds.device)
_SUBJECT = (of_kind("is learning", "language"), of_kind("studies", "field"))
_FRAMES = (
    # Home
    _frame("live reside", rf"{_WAY}(?:in|near|outside(?: of)?|on|just outside) ", lasting, _HOME),
    _frame("live rent own", rf"{_SOME}(?:in|near|outside(?: of)?) ", lasting, _HOME),
    _frame("live", rf"{_WAY}(?:in|on) ", lasting, of_kind("has home", "dwelling")),
    _frame("rent own", "", lasting, of_kind("has home", "dwelling")),
    _frame("live", rf"{_WAY}with ", lasting, of_kind("lives with", "kin")),
    _frame(
        "move relocate emigrate immigrate",
        rf"{_WAY}(?:(?:from|out of|in with|with|across|into|to a) {_SOME})?(?:to|in) ",
        gained,
        _HOME,
    ),
    _frame("settle", r"(?:down )?in(?:to)? ", gained, _HOME),
    _frame("buy get", r"(?:a|an|our|my) (?:\w+ ){0,2}(?:house|flat|apartment|condo|home) in ", gained, _HOME),
    _frame("move", rf"{_WAY}(?:in)?to ", gained, of_kind("has home", "dwelling")),
    _frame("move", r"(?:back )?in with ", gained, of_kind("lives with", "kin"), named("lives with")),
    _frame("move", r"(?:away from|out of) ", lost_if_known, _HOME),
    _frame("grow", r"up (?:in|near|outside) ", done, place("comes from")),
    _frame("come hail", r"(?:originally )?from ", habitual, place("comes from")),
    # Work and study, and leaving things
    _frame("work freelance", rf"{_SOME}as ", lasting, kinds.job),
    _frame("work", rf"{_SOME}(?:at|for) ", habitual, kinds.employer),
    _frame("work", rf"{_WAY}in ", habitual, of_kind("works in", "field"), kinds.workplace),
    _frame("start get land accept take begin find", rf"{_JOB}{_SOME}as ", gained, kinds.job),
    _frame("start get land accept take begin find", rf"{_JOB}{_SOME}(?:at|with) ", gained, kinds.employer),
    _frame("have", rf"{_JOB}(?:at|with|as) ", lasting, kinds.job, kinds.employer),
    _frame("start retrain qualify hire train", r"(?:work |out |on |over )?as ", gained, kinds.job),
    _frame("promote", "to ", gained, kinds.job, anything("works as")),
    _frame("become make", "", gained, kinds.new_post, kinds.diet),
    _frame("start hire", r"(?:work )?(?:at|by) ", gained, kinds.school_by_word, kinds.employer),
    _frame("start sign", "with ", gained, kinds.company),
    _frame(
        "do pursue",
        r"(?=(?:an?|my) \w+(?: \w+)? (?:degree|phd|masters|apprenticeship) )",
        under_way,
        anything("studies"),
    ),
    _frame("switch change move", r"(?:jobs?|companies|employers?) (?:\w+ ){0,2}?to ", gained, kinds.employer),
    _frame("make", r"the (?:big )?(?:move|leap|jump) to ", gained, _HOME),
    _frame(
        "switch change",
        r"(?:my )?(?:majors?|degrees?|courses?) (?:from (?:\w+ ){1,3})?to ",
        gained,
        anything("studies"),
    ),
    _frame(
        "switch change move",
        r"(?:careers? |fields? )(?:from (?:\w+ ){1,3})?(?:in)?to ",
        gained,
        of_kind("works in", "field"),
    ),
    _frame("join", "", gained, of_kind("belongs to", "club"), kinds.company),
    _frame(
        "quit leave resign retire",
        rf"(?!.* (?:at \d|early|late|around \d))(?:from )?(?:{_JOB})?(?:at |with )?",
        lost_if_known,
        loosely_named("works at"),
    ),
    _frame("hand give", r"(?:in )?(?:my )?(?:badge|resignation) (?:at|to) ", lost_if_known, named("works at")),
    _frame("lose", "", lost_if_known, kinds.pet, named("has pet")),
    _frame("cancel ditch drop quit delete", "", lost_if_known, kinds.membership, of_kind("uses", "tool")),
    _frame("run own manage", "", habitual, kinds.business),
    _frame("open start launch found", "(?:up )?", gained, kinds.business),
    _frame("study major", "(?:in )?", lasting, *_SUBJECT),
    _frame("study major", "(?:in )?", under_way, anything("studies")),
    _frame("study", "", practised, anything("studies")),
    _frame("study enrol enroll", "at ", lasting, kinds.school),
    _frame("do pursue get finish start", _DEGREE, under_way, anything("studies")),
    _frame("graduate", rf"{_SOME}(?:from|in) ", done, named("graduated"), of_kind("graduated", "field", "workplace")),
    _frame("have hold get earn complete finish", _DEGREE, either(done, lasting), anything("graduated")),
    # Languages and pastimes
    _frame("speak", "", lasting, kinds.language, named("speaks")),
    _frame("know", "", lasting, kinds.language),
    _frame("learn", r"(?:how )?to play ", under_way, kinds.pastime),
    _frame("learn", r"(?:(?:how )?to (?:speak )?)?", under_way, kinds.pastime, anything("is learning")),
    _frame("teach", "myself ", under_way, kinds.pastime, anything("is learning")),
    _frame("take", "", habitual, kinds.medicine, kinds.lessons),
    _frame(
        "start begin", "(?:on )?", gained, kinds.medicine, kinds.lessons, kinds.pastime, kinds.diet, kinds.substance
    ),
    _frame("take pick", "up ", gained, kinds.pastime, kinds.substance, of_kind("is learning", "language")),
    _frame("take", "up ", gained, anything("has hobby")),
    _frame(
        "get fall",
        r"(?:(?:really|super|back|very|way|so|more|big) )*(?:into|in love with|hooked on) ",
        either(gained, under_way),
        kinds.pastime,
        of_kind("likes", "genre", "food"),
    ),
    _frame("play", "", habitual, kinds.pastime, named("has hobby")),
    _frame("play sing", "(?:in|for) ", habitual, of_kind("belongs to", "club")),
    _frame("do go practice practise train", "(?:to |in |for )?", habitual, kinds.pastime),
    _frame("finish complete", r"(?=my (?:master|bachelor|degree|phd|mba|doctorate))", done, anything("graduated")),
    _frame("get", "around (?:on|in|by) ", habitual, kinds.vehicle, anything("owns")),
    _frame(
        "do",
        r"(?:some |the )?(?=freelance|[\w ]{3,30} for (?:a living|work|an? (?:\w+ ){0,2}(?:company|firm|startup"
        r"|agency|charity|business)) )",
        habitual,
        anything("works in"),
    ),
    _frame(
        "drive",
        r"(?=an? (?:\w+ )?(?:bus|taxi|cab|lorry|ambulance|tram|train|forklift) )",
        habitual,
        anything("works in"),
    ),
    _frame(
        "keep breed grow brew restore repair build make design carve sew knit crochet paint bake sell",
        "",
        practised,
        kinds.handiwork,
    ),
    _frame("collect", "", habitual, anything("has hobby")),
    _frame("volunteer", r"(?:\w+ ){0,2}?(?:at|for|with) ", habitual, kinds.organisation),
    _frame("belong", "to ", lasting, kinds.organisation),
    # Food, habits and health
    _frame("go turn", "(?:back to (?:being )?)?", gained, kinds.diet),
    _frame("follow eat keep do", "", lasting, kinds.diet),
    _frame(
        "go get",
        "back (?:to|on) (?:eating |drinking )?",
        gained,
        of_kind("eats", "food"),
        kinds.substance,
        kinds.pastime,
    ),
    _frame("eat", "", habitual, of_kind("eats", "food")),
    _frame(
        "drink smoke vape touch",
        r"(?:(?:about|like|around|maybe|way|too|much|\w+ (?:cups|pints|glasses|cans) of) )*",
        habitual,
        kinds.substance,
        kinds.consumed,
    ),
    _frame("have do", "", forbidden, of_kind("eats", "food")),
    _frame("avoid", "", disliked, kinds.substance, of_kind("eats", "food")),
    _frame("quit stop ditch drop kick", "", lost, *_GIVEN_UP, kinds.language_studied),
    _frame("do", r"(?=\w+ (?:at uni|at college|as my major))", under_way, of_kind("studies", "field")),
    _frame("sell", r"(?=insurance |real estate |\w+ for a living )", habitual, anything("works in")),
    _frame("drop", "(?:out of )?", lost_if_known, of_kind("studies", "field")),
    _frame("drop", "out of ", lost, kinds.school),
    _frame("give cut come go swear", "(?:up on|up|out|off) ", lost, *_GIVEN_UP, kinds.language_studied),
    _frame("have get", "", lasting, kinds.allergy, kinds.condition, kinds.relative, *_BELONGINGS),
    _frame("have", "(?:an? )?(?:\\w+ )?(?:allergy|allergies|intolerance) to ", lasting, anything("is allergic to")),
    _frame("suffer struggle deal live manage", "(?:from |with )?", lasting, kinds.condition),
    _frame("diagnose", "(?:with|as) ", gained, kinds.condition, anything("has condition")),
    _frame("develop", "", gained, kinds.allergy, kinds.condition),
    _frame("catch come", "(?:down with )?", gained, kinds.condition),
    _frame("get", "over ", lost, kinds.condition),
    _frame("recover", "from ", lost, kinds.condition),
    _frame("outgrow", "", lost, kinds.allergy, kinds.condition),
    _frame("break sprain tear injure hurt twist fracture dislocate", "(?=my )", done, of_kind("has condition", "body")),
    # Pets, belongings and partners
    _frame("adopt rescue foster get buy bring welcome", "(?:home |ourselves |myself )?", gained, kinds.pet),
    _frame("welcome adopt", "", gained, kinds.relative),
    _frame("have", r"(?=.*baby)", gained, kinds.relative),
    _frame("own keep", "", lasting, *_BELONGINGS),
    _frame("drive ride", "", habitual, kinds.vehicle),
    _frame("buy get purchase lease pick", "(?:up |myself )?", gained, kinds.vehicle, kinds.device),
    _frame(
        "switch upgrade move change migrate go make defect convert jump",
        rf"(?:over |back |the switch |the jump |\w+s )?(?:from {_SOME})?to ",
        gained,
        kinds.vehicle,
        kinds.device,
        kinds.diet,
        of_kind("uses", "tool"),
        kinds.medicine,
        kinds.switched_drink,
    ),
    _frame("trade swap replace ditch", rf"{_SOME}(?:for|with) ", gained, kinds.vehicle, kinds.device, kinds.substance),
    _frame("sell ditch total rehome scrap", "", lost, *_BELONGINGS),
    _frame("get", "rid of ", lost, *_BELONGINGS),
    _frame("use run code write", "(?:in )?", habitual, kinds.device, of_kind("uses", "tool")),
    _frame("use", "", habitual, named("uses")),
    _frame("wear use need have carry", "", habitual, kinds.aid),
    _frame("bank", "(?:with|at) ", habitual, loosely_named("uses")),
    _frame("commute", rf"{_SOME}(?:by|on) ", habitual, kinds.transport),
    _frame("own", "", lasting, anything("owns")),
    _frame(
        "date see",
        r"(?:(?:a|this) \w+ (?:called|named) |someone (?:new )?(?:called|named) )?",
        under_way,
        named("has partner"),
    ),
    _frame("date", "", under_way, loosely_named("has partner")),
    _frame("marry", "(?:to )?", gained, named("has partner"), of_kind("has partner", "kin")),
    # Tastes and goals
    _frame(
        "love like enjoy adore",
        r"(?:to |going |doing |playing |eating |drinking |listening to |watching )?",
        lasting,
        *_TASTE,
    ),
    _frame(
        "hate dislike detest loathe despise stand bear handle stomach tolerate",
        "(?:eating |the taste of )?",
        disliked,
        *_TASTE,
    ),
    _frame("prefer", "(?:to )?", lasting, kinds.preference),
    _frame("support root", "(?:for )?", habitual, loosely_named("likes")),
    _frame("listen", "to ", habitual, of_kind("likes", "genre")),
    _frame("train save study prepare", "(?:up )?(?:for|to) ", under_way, anything("aims at")),
    _frame(
        "try aim want hope",
        r"to (?=(?:become|lose|quit|save|pay off|cut (?:down|back)|run a|get into|open) )",
        lasting,
        anything("aims at"),
    ),
    # Doings. These take almost any object, so they come last.
    _frame("work", "on ", under_way, kinds.undertaking),
    _frame("write build renovate read take", "", under_way, kinds.undertaking),
    _frame("buy purchase inherit", "(?:myself )?", done, kinds.occasion),
    _frame(
        "win finish complete publish launch release attend visit host organize organise pass run join start "
        "lose adopt build write",
        "",
        done,
        kinds.occasion,
    ),
    _frame("go travel fly move", "(?:on a \\w+ )?to ", done, kinds.occasion),
    _frame(
        "go take",
        "(?:on )?(?=an? (?:\\w+ ){0,2}(?:trip|class|course|workshop|tour|vacation|holiday|cruise) )",
        done,
        kinds.occasion,
    ),
    _frame(
        "participate compete perform volunteer sign enrol enroll accept",
        "(?:up )?(?:in|at|for|into|to) ",
        done,
        kinds.occasion,
    ),
    _frame("get come", "back from ", done, kinds.occasion),
)


@cache
def _by_verb() -> dict[str, list[Frame]]:
    frames: dict[str, list[Frame]] = {}
    for verbs, frame in _FRAMES:
        for verb in verbs.split():
            frames.setdefault(verb, []).append(frame)
    return frames


def read(clause: Clause) -> list[Claim]:
    """What a clause claims by its verb and object."""
    for frame in _by_verb().get(clause.verb, ()):
        if claims := apply(frame, clause):
            return claims
    return []
