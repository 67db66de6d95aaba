"""The words by which people move, cancel and finish plans. `cues` describes the form, and searches them."""

_OBJECT = r"(?:it|that|this|them|things|(?:the|my|our|§'s)(?: [\w'§-]+){1,4})"
_END = (
    r"(?= *(?:$|[^\w §']|now|again|after all|then|for |because|due|sadly|unfortunately|apparently|lol|too|as |§|thank))"
)

# Words that cancel only when said of an event: "they pulled the gig", but not "I pulled a muscle".
_FIGURATIVE = (
    r"(?:killed|pull(?:ed|ing)|drop(?:ped|ping)?|dump(?:ed|ing)|junked|spiked|scotched|sank|torpedoed|screw|sod"
    r"|stuff|forgo(?:ing)?)(?= (?:the|my|our|§'s) )(?!.*\b(?:off|back|at|to|together)\b)"
    r"|(?:have|having|has|got) to miss\b|gone off(?: the idea of)?\b"
    r"|leav(?:e|ing)(?= .* for (?:now|another))|no point(?: in)?(?= going| doing| having)"
    r"|f[ae]ll(?:en)? apart|collapsed|(?:knocked|ruled|wiped) out|(?:got|getting) the (?:chop|axe|boot)"
    r"|(?:(?<='s )|(?<=is )|(?<=are )|(?<=been )|(?<=got ))(?:now )?(?:gone|moot|unnecessary|dropped|killed"
    rf"|suspended|a no(?: from \w+)?|a non.?starter|out of the question|a goner){_END}"
    r"|no(?= (?:\w+ ){1,2}for (?:me|us)\W*$)|(?:(?<=there's )|(?<=there is ))no(?= \w+\W*$)"
    r"|(?:won't|not going to|not gonna) (?:run|be held|take place|work out)"
    r"|(?:will have to|has to|can) be (?:some other|another) (?:time|day)"
)
_FIGURATIVE_CJK = "吹了|拒了|拒绝了|搁置|거절|쫑"

CHANGES = {
    "figurative": (_FIGURATIVE, _FIGURATIVE_CJK),
    "move": (
        r"(?:changed|switched|swapped|updated)\b.*§|not (?:till|until) (?:the )?§|resched\w*|re-?book\w*"
        r"|re-?arrang\w+|postpon\w+|deferred|delayed|extended|extension|instead|rather than"
        r"|(?:push|bump|shift|switch|swapp?|chang|slipp?|shunt|kick)(?:e|ed|ing|es|s)?\b(?=.*(?:\b(?:to|till|until"
        r"|for|into) (?:the |same time )*§|\b(?:back|forward|up|by|out)\b))"
        r"|mov(?:ed|es)\b|mov(?:e|ing) (?!in\b|out\b|house|into|to [^§])(?=.*\b(?:to §|back|up|forward))|"
        r"(?<=is )moving to §"
        rf"|(?:bring|brought|bringing|pull|pulled|put|putting)(?: {_OBJECT})? (?:forward|back|off (?:to|till|until))"
        r"|new (?:date|time|day|slot|deadline)|(?<!from )now (?:on |at |due |set for |happening |starts |leaves "
        r"|by )*§|§ now\b"
        r"|(?<=is )now\b.*§|make (?:it|that) §|not §|§ not\b|(?:i|we) meant|correction|wrong (?:day|date|time)"
        r"|change of plan"
        r"|(?:earlier|later) (?:slot|flight|train|time|date)|(?:fit|squeeze)\w* (?:me|us|it) in|can't .* (?:until"
        r"|till|before) (?:the )?§|back on\b(?! (?:track|top|my|the|a)\b)|on again"
        r"|can only (?:do|come|make|manage|see)|(?:can|could) (?:now )?do it (?:on |at )?§|(?:→|->) *§|can have "
        r"(?:until|till)|§ it is\b|we(?: said|'ll do| settled on| agreed on) §|(?:hour|minutes?|days?|weeks?) "
        r"(?:earlier|later|sooner)"
        r"|(?:put|putting|set) (?:[\w']+ ){1,3}(?:back|off) (?:an?|by|to|till|until|two|\d)|will have to wait "
        r"(?:until|till)|ha(?:s|ve) to be §|(?:is|'s) now\b.*§"
        r"|(?:gave|given|giving) (?:me|us) (?:until|till|an extra|another)|(?:is|'s|are) actually\b.*§|turns out.*§"
        r"|traded(?=.* for §)|an? (?:earlier|later)(?= .*§)",
        "[变移延拖][成到为至](?=§)|넘어[갔가]|다시 ?잡"
        "|改[到成在为至期了]|改§|推迟|推到|延期|延后|延到|延长|顺延|提前[到至了一两半]|挪|换[到成]|调[到整]|往后推|不是§"
        "|미[뤄뤘루룬]|연기|변경|바[뀌꿨꿔꼈뀐]|옮[겨겼기]|당[겨겼기]|연장|늦[춰췄추]|밀[렸려]|§ ?(?:말고|[이가] 아니)",
    ),
    "cancel": (
        r"write.?off|written off|thought better of|not to bother|(?:give|gave) .* a (?:miss|pass|skip)"
        r"|went up in smoke|down the drain|up in the air|in the bin|(?:is|'s|are) out\W*$|no dice"
        r"|not on any|kicked into the long grass|knock\w* .* on the head|cance?l+(?:e?d|ing|s)?\b|call(?:ed|ing)?"
        rf"(?: {_OBJECT})? off|(?:(?<='s )|(?<=is )|(?<=are )|(?<='re ))"
        rf"(?:all |now |officially |definitely )?off\b{_END}"
        r"|scrap(?:ped|ping)?\b|scratch\b|axed|nixed|binned|shelved|ditch(?:ed|ing)|scrubbed|abandon\w+|canned|waived"
        r"|f[ae]ll(?:en|s)? through|(?:rained|snowed|washed) (?:off|out)|(?:pull|back|dropp?|bow|opt|chickened"
        r"|wimped)(?:ed|ing)? out"
        r"|bail(?:ed|ing)?\b|flaked|withdr[ae]w\w*|skip(?:ping)?\b|sitting (?:\w+ ){1,3}out|pulled the plug|a no.go"
        r"|rain ?check"
        r"|(?:not|\w+n't|no longer) (?:be |gonna |going to |actually |even )*(?:going(?! (?:well|great|so|to (?:be"
        r"|lie|cancel|miss|work|get|let|change|finish|have|sleep|pass|fail|manage|worry|stress|think|tell|say|wear"
        r"|bring|need|enjoy|win|survive|study|mention|ask|buy|eat|drink|give|stop|quit|use|help|start|spend|pay"
        r"|forget|like|know)\b))"
        r"|happen\w*|doing|coming|attending|flying|hosting|having|meeting|seeing|taking place|running|travel+ing"
        r"|bother\w*|needed|visiting|on\b(?! §))"
        r"|(?:can't|cannot|cant|won't|wont|unable to|not able to|not going to|not gonna) (?:be able to )?(?:make"
        r"(?! (?:up|sense|a |any|myself|progress))|go(?! (?:on|wrong|back))|come(?! up)|attend|do(?! (?:this|much"
        r"|any|without))|be there)\b|decided (?:not to|against)|changed (?:my|our) minds? (?:about|on)|no longer|"
        r"(?:don't|no) (?:need"
        r"|have) to\b|any ?more"
        r"|(?:gave|given|giving) (?:up|away)|(?:sold|returned|refunded) (?:my|our|the) (?:\w+ )?tickets?|turned "
        r"(?:\w+ ){0,3}down|declined"
        r"|forget (?:about|the|§|it)|never ?mind|(?:take|took|cross|crossed|strike) .*off (?:my|the) (?:calendar"
        r"|agenda|list|diary)"
        r"|(?:remove|delete) .*(?:calendar|agenda|diary)|on hold|off the (?:table|cards)|no (?!time|idea|clue"
        r"|energy|money|way|plans|one|sleep)(?:more )?(?:[\w'-]+ ){1,3}(?:§|after all)"
        r"|(?:don't|won't|no) (?:\w+ )?need\b|off the hook|stay(?:ing)? (?:at )?(?:home|put|in\W*$)|(?:can"
        r"|have to) wait\b|broke (?:it )?off|called it quits|kaput|kibosh"
        r"|(?:(?<=i'm )|(?<=we're )|(?<=am )|(?<=are ))not (?:play|work|driv|present|speak|perform|teach|sing|rac"
        r"|swimm|join|leav|sitt|tak|head|camp|hik|throw|hold)ing|won't be (?:play|work|driv|present|speak|perform"
        r"|teach|join|mak|need)ing|(?:got|get|getting) out of (?!bed|work|the house)|(?:been|was|got) (?:excused"
        r"|pulled|cut|released|uninvited)|got (?:a|my) (?:refund|money back|deposit back)|refunded"
        r"|(?:passing|(?<='ll )pass|(?<=gonna )pass) on\b|sacked (?:\w+ )?off|blow(?:ing)? off|(?:is|'s) (?:dead"
        r"|toast|history|no more"
        r"|a bust)|not (?:required|necessary)|(?:said|saying) no to|counted? me out|shot down|vetoed|cried off"
        r"|begged off|unregistered|deregistered|(?:find|pick|do it|try) (?:another|some other|a different) (?:time"
        r"|day|date)|(?:that's|there goes) (?:my|our|the) .*(?:gone|ruined|out)\b|there goes|out the window"
        r"|no more \w|(?:^|(?<=so )|(?<=, ))no (?!prob|matter|doubt|kidding|worries|idea|way|wait|one|luck|rush"
        r"|time|thanks"
        r"|clue)\w+"
        r"(?: \w+)?\W*$|quit(?:ting)?\b|stopped (?:going|doing|taking|seeing)|dropped (?:\w+ ){0,3}(?:class|course"
        r"|lessons?)|giving .* a miss|(?:i'm|am|are|we're) out of|so much for|"
        rf"(?:not|n't)\b.* after all|noped out|(?:(?<=§'s )|(?<=§ is ))free (?:again|now)|free[ds] up (?=(?:my )?§)"
        rf"|{_FIGURATIVE}",
        f"{_FIGURATIVE_CJK}|다음에 ?[하가보]기로"
        "|取消|撤销|不用[去来]|去不成|没法去|赶不上|不参加|不能[去来参]|来不了|没了|叫停|退票|放鸽子|改天再|不去"
        "|去不[了成]|不[办开用来考搞打吃聚约看飞上].{0,6}了|[办开来]不[了成]|泡汤|黄了|作罢|算了|退[了掉]"
        "|推掉|放弃|鸽了|停课|告吹"
        "|취소|캔슬|없어[졌짐]|없대|없는 걸로|안 ?[한하해][대데]|안 ?한다|못 ?[하해온와]|안 ?[와온]|물 ?건너|날아갔"
        "|나가리|불참|빠지기로|빠질|백지화|중단|보류|[안못] ?[가갈간감하할해열봐보만]|무산|없어졌|없던|접었|접기"
        "|파토|엎어|포기|휴강|그만[두뒀둘]|않기로",
    ),
    "done": (
        r"submitted|(?:hand|turn)ed(?: [\w']+){0,4} in\b|sent\b|filed|paid|renewed|finished|completed|delivered"
        r"|posted|mailed|emailed"
        r"|uploaded|returned|passed|signed(?! up)|wrapped up|took care of|taken care of|(?:tick|cross|check)ed"
        r"(?: [\w']+){0,4} off"
        rf"|done\b|out of the way|over with|(?:(?<='s )|(?<=is )|(?<=are ))(?:finally |all )?(?:in|over){_END}"
        r"|went (?:well|fine|great|ok|badly)"
        r"|(?:got|had|did) .*(?:early|ahead of time)|dropped (?:\w+ ){0,3}back|sorted\b|dealt with|settled\b(?! on)"
        r"|lodged|transferred|wired|shipped|aced|nailed|survived|hit (?:send|submit)|off my plate|behind me"
        r"|in the bag|already (?:had|did|went|saw|got|took|picked|dropped|called|bought|gone|been)|(?:picked"
        r"|dropped) (?:\w+ ){0,3}(?:up|off)|collected"
        r"|(?:had|did|went|saw|took)\b.*\b(?:early|already|ahead of)|got back from",
        "交了|交上|交完|交掉|提交了|已经?(?:提?交|付|办|完成)|完成了|搞定|[做写考办弄开]完|办好|付了|缴了|结束了"
        "|제출(?:했|함| ?완료)|냈|끝[냈났남]|완료|마쳤|다 ?했|납부했|다녀왔|보냈",
    ),
}
