"""The word lists of `passwords.py`, in lower case. Words are grouped by language."""


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Every keyword contains one of these substrings. Text without any of them skips the regular expressions.
KEYWORD_SUBSTRINGS = (
    *("pass", "pw", "pin", "contrase", "clave", "mdp", "kennwort", "geheimzahl", "senha", "wachtwoord", "hasł"),
    *(
        "haslo",
        "lösen",
        "losenord",
        "парол",
        "пин",
        "code secret",
        "parola d",
        "code confidentiel",
        "wifi",
        "wi-fi",
        "wlan",
    ),
    *("hesl", "adgangskode", "kodeord", "salasana", "κωδικ", "συνθηματικ", "şifre", "sifre", "parol"),
    *("login", "log-in", "logon", "cred"),
    *(
        "wpa",
        "seed phrase",
        "recovery phrase",
        "密码",
        "密碼",
        "口令",
        "パス",
        "暗証",
        "비밀",
        "비번",
        "암호",
        "패스워드",
    ),
)
_LETTER = "a-zà-ÿąćęłńśźżа-яёăěığřšşșțůžά-ώ"
KEYWORD_PATTERN = (
    r"(?:(?P<phrase>pass[ -]?phrase|(?:seed|recovery) phrase|phrase de passe|parola d'ordine)"
    r"|(?P<word>(?<!1)pass ?words?|passwd|passwort|kennwort|contrase[ñn]a|mot de passe|palavra[ -]passe|wachtwoord"
    r"|l[öo]senord(?:et)?|парол(?:ь|ем|я)|(?:wi-?fi|wlan|wpa2?)[ -]?(?:key|pass|code|schlüssel)|(?:clé|code) wi-?fi"
    r"|adgangskoden?|kodeord(?:et)?|passord(?:et)?|salasana(?:ni|si|mme|ksi)?|κωδικ[όο]ς? πρ[όο]σβασης|συνθηματικ[όο]"
    rf"|(?<![{_LETTER}])(?:heslo|heslem|[şs]ifre(?:si|m|miz|n|niz)?|parol(?:ă|a(?:sı|m|mız)?)|κωδικ[όο]ς?)"
    rf"|(?<![{_LETTER}])(?:pwd?|p/w|pswd|passw|mdp|senha|has[łl](?:o|em)|lösen))"
    rf"|(?<![{_LETTER}])(?P<ambiguous>pass|clave)"
    rf"|(?P<pin>pass ?code|geheimzahl|code (?:secret|confidentiel)|(?<![{_LETTER}])(?:pin|пин)"
    r"(?:[ -]?(?:code|number|nummer|kod(?:en)?|код))?))"
    rf"(?![{_LETTER}])"
    r"|(?P<cjk>密[码碼]|口令|パスワード|パスフレーズ|パスコード|暗証番号|비밀 ?번호|비번|암호(?!화)|패스워드)"
)

# The text before a keyword that follows a user or network name: "user kim, password ...".
CREDENTIAL_LIST_PATTERN = r"\b(?:wi-?fi|ssid|network|login|user(?:name)?)\b.*(?:[,;] ?| / |connect \S+ )$|^wi-?fi $"
# A user name and a password without a keyword: "Router login: admin / VALUE".
LOGIN_PAIR_PATTERN = (
    r"(?i)\b(?:log-?in|logon|credentials|creds)\b(?:[^\n:/.]{0,30}:| is| are)?[ \t]{1,4}[\w.@+-]{1,80}+"
    r"(?: {1,2}/ {1,2}(\S{4,100}+)|/([^\s/.]{4,100}+)(?![./]\w))"
)
# Copulas that are other words in English or Italian, by the prefixes of the keywords that they follow.
KEYWORD_COPULAS = {("has",): ("to",), ("salasana",): ("on",), ("parol",): ("e",), ("hesl",): ("je",)}
# Keywords that also mean "word" or "code", and the context that selects the meaning "password".
HOMONYM_CONTEXT_PATTERNS = {
    "parola": r"wi-?fi|router|\b(?:este|mea|contul\w*)\b",
    "κωδικ": r"wi-?fi|router|mail|πρ[όο]σβασης",
}
# Words that link the keyword to its value: "the password IS x".
COPULAS = _split_words("""
    is was be it's its it’s remains reads becomes are
    es era será sería
    est était sera c'est c’est
    ist lautet lautete war heißt
    è e' sarà
    é
    luidt wordt
    jest brzmi
    är var blir
    это будет был теперь такой
    zní bylo er oli είναι ήταν este
""")
SEPARATORS = _split_words(": = - – — -> => → | := ::")
# These link the keyword to its value only after a verb of change: "changed the password TO x".
CHANGE_PREPOSITIONS = _split_words("to as a por en par pour auf zu in con para naar na till на")
CHANGE_VERB_PATTERN = (
    r"\b(?:chang|(?:re)?set\b|setting|updat|switch|rotat|cambi|actualic|modifi|(?:ge)?änder|gesetzt|zurückgesetzt"
    r"|impost|mud[eoa]|alter[eoa]|tro[cq]|(?:ge)?wijzig|verander|zmieni|ustawi|ändra|byt[te]|(?:с|из|по)мен|постав)"
)
# Words that start a qualifier of the keyword: "the password FOR the router".
QUALIFIER_PREPOSITIONS = _split_words("""
    for to of on at in i we you she he they here there now today still
    meiner meines der unserer unseres
    de del para du des pour für fürs vom von zum zur im di della dello per do da dla voor van op till för på от для к на
    k ke pro na til του της για στο μου μας la pentru mea
""")
# Adverbs between the copula and the value.
FILLERS = _split_words("""
    now still just actually currently literally simply probably apparently always also again either
    ahora maintenant désormais toujours jetzt nun übrigens ora adesso agora nu teraz numera теперь сейчас
    teď nyní nå nyt τώρα acum
    changed set reset updated been
""")
AUXILIARY_VERBS = _split_words("will should would has was is got used to")
INDEFINITE_DETERMINERS = _split_words("""
    a an any every each no if whether una une un ein eine einen uma een ett
    strong good weak secure bad unique
""")
DEFINITE_DETERMINERS = _split_words("""
    the my our your his her their la el mi nuestra le mon notre das mein unser a o minha het mijn moje mitt мой наш
""")
# After the keyword, these nouns are the head of the phrase: "the password MANAGER is ...".
HEAD_NOUNS = _split_words("""
    manager managers management policy policies reset resets field fields hint length strength protection protected
    requirement requirements rules hash hashing generator recovery expiry expiration prompt page form file input box
    authentication security complexity change changes storage vault app link column validation sharing attempts
    segura sécurisé sicura forte fuerte
""")
CONJUNCTIONS = _split_words("""
    and but or because so that which if when while since y pero que et mais und aber dass che mas maar ale och men
    и но что
""")
DETERMINERS = DEFINITE_DETERMINERS | INDEFINITE_DETERMINERS
_LINKING_WORDS = CONJUNCTIONS | COPULAS | CHANGE_PREPOSITIONS | QUALIFIER_PREPOSITIONS | DETERMINERS
FUNCTION_WORDS = _LINKING_WORDS | _split_words("""
    not too very so quite really pretty rather way much more most less only all both some something anything nothing
    what whatever where who how why this these those it me him them us one with without by from into under inside
    behind near over about like than then also just never often already almost being going getting supposed such
    somewhere up out down off back next between within after before until per yet even far as kind sort please can
    must should will would could may might do does did don't has have had i'm i've i'll you'll isn't use enter type
    yesterday tomorrow tonight btw lol though same different another other two three four five six eight ten twelve
    muy demasiado más menos tan lo los las tu su sus algo esta este esa eso como cual cuál qué sin bastante siempre
    trop très pas plus assez si les ce cette celui ton votre son sur dans sous avec sans au aux chez bien déjà quoi
    nicht sehr viel ganz der die dem den dein ihr sein kein bei mit am an unter hinter noch schon wieder immer nur
    doch wie wo was leider nirgends echt ziemlich mir dir hier dies also auch dasselbe
    troppo molto non più il gli mia tua sua quella quello questa sul sulla nel nella stata sempre già
    muito demais não mais um na no em sua meu essa isso aquela tão bem já qual
    niet te erg heel dat dit je jouw geen met bij nog weer al zo wat hetzelfde
    nie za zbyt bardzo w z się już takie jak co moja twoje samo ten
    inte mycket det den ditt samma som med hos redan alltid ju vad
    не слишком очень уже в у с из как тот же твой ваш какой где я мне он его ещё еще
    moc příliš velmi ve v už ikke meget veldig alt liian ei hyvin πολύ στο στον στη το ο η σε prea foarte pe în
""")
# Words that describe a password, or that follow "reset the password to", and therefore are not its value.
PREDICATES = _split_words("""
    wrong right correct incorrect invalid valid weak strong short long simple complex easy hard difficult tough secure
    insecure safe unsafe good bad great fine ok okay terrible awful stupid silly dumb ridiculous obvious lame old new
    blank empty missing lost gone unknown known secret private public confidential unique random common important
    essential crucial critical vital necessary mandatory optional key case sensitive case-sensitive written hidden
    forgotten stolen broken sent set reset kept shown given taken chosen made held put found left built told due
    working expiring changing failing annoying confusing showing asking driving giving causing taking becoming coming
    sitting longer shorter stronger weaker better worse safer easier harder simpler similar identical temporary
    permanent default standard enough ready present absent below above here there part plain plaintext text lowercase
    uppercase numeric alphanumeric useless worthless pointless fake real true false null none hardly likely unlikely
    highly mostly usually definitely totally slightly fairly nearly easily basically mine yours theirs ours his hers
    sufficient insufficient robust critical paramount fundamental dead live active inactive obsolete overdue hell
    nonsense rubbish gibberish garbage trash crap history problem issue question answer thing trouble catch
    tricky wise smart clever risky handy fiddly memorable exhausting frustrating embarrassing interesting
    access regain prevent protect keep make get log login sign unlock avoid ensure match stop see try test help
    expire something continue fix comply meet include require improve recover restore lock block allow enable check
    choose create select provide add remove forgot remember ask change update confirm verify click go open store
    required needed manager reset field protection issues problems sharing recovery
    minimum maximum min max least characters digits letters protect users user ask look call send contains needs
    incorrecta correcta débil fuerte corta larga segura insegura fácil difícil obligatoria necesaria importante
    secreta nueva vieja antigua mala buena misma válida inválida errónea privada temporal complicada sencilla igual
    diferente distinta única personal olvidada clave esencial
    faux fausse mauvais bon faible fort court facile difficile obligatoire nécessaire invalide valide nouveau ancien
    vide perdu écrit requis inscrit erroné différent identique temporaire nul essentiel inconnu complexe sûr même
    falsch richtig korrekt schwach stark kurz lang sicher unsicher einfach schwer abgelaufen weg neu alt leer geheim
    geändert gesetzt zurückgesetzt gewijzigd vergessen
    gut schlecht kompliziert verloren unbekannt bekannt egal anders gleich pflicht notiert hinterlegt
    sbagliata errata corretta giusta debole corta lunga sicura scaduta obbligatoria nuova vecchia segreta stessa
    scritta salvata cambiata semplice necessaria valida diversa uguale richiesta vuota complicata
    errada incorreta correta fraca forte curta longa obrigatória necessária nova velha antiga mesma simples ruim boa
    fout verkeerd onjuist juist goed zwak sterk kort veilig onveilig verlopen vergeten kwijt nieuw oud leeg makkelijk
    moeilijk verplicht belangrijk veranderd ongeldig geldig nodig
    błędne złe dobre słabe silne krótkie długie poprawne niepoprawne nieprawidłowe prawidłowe bezpieczne nowe stare
    wymagane ważne nieważne łatwe trudne zapisane tajne proste puste inne podstawa
    fel rätt svagt starkt långt säkert osäkert nytt gammalt hemligt enkelt svårt bra dåligt viktigt borta sparat
    ogiltigt felaktigt ändrat utgånget tomt glömt
    неверный неправильный верный правильный слабый сложный простой короткий длинный новый старый другой секрет
    изменён изменен забыт утерян сброшен надёжный надежный
    špatné špatně správné slabé silné krátké dlouhé nové staré stejné neplatné změněno uložené napsané tajné
    forkert rigtig rigtigt svag stærk stærkt udløbet ændret glemt gemt skrevet hemmelig hemmeligt ugyldig ugyldigt
    feil riktig svakt sterkt utløpt endret lagret gammel
    väärä väärin oikea oikein heikko vahva lyhyt pitkä uusi vanha sama vanhentunut vaihdettu unohtunut tallessa
    λάθος σωστός αδύναμος ισχυρός μικρός μεγάλος ίδιος παλιός νέος εύκολος δύσκολος γραμμένος λανθασμένος
    greșită greşită gresita corectă slabă puternică scurtă lungă nouă veche aceeași expirată schimbată scrisă
    yanlış doğru zayıf güçlü kısa uzun yeni eski aynı değişti unuttum
""")
# Participles, adverbs and adjectives that the list above omits, by the copula that identifies the language.
PREDICATE_SUFFIXES = {
    "is was be it's its are to as : = - – — |": r".{2,}(?:[^e]ed|ally|[tsv]ely|ntly|[ai]bly|ously|[ai]ble)",
    "is luidt wordt": r"(?:op|aan)?ge.{3,}[dtn]|.{3,}(?:lijk|baar)",
    "es era será sería é è sarà": r".{3,}(?:mente|[aií]ble|[áí]vel|[ai]bile)",
    "est était sera c'est c’est": r".{3,}(?:ée?|ment|[ai]ble)",
    "ist war": r"(?:ab|auf|ein|zurück)?ge.{3,}(?:t|en)|.{3,}(?:lich|bar|ig|iert)",
    "je zní bylo": r".{3,}(?:[éá]|[eě]no|áno)",
    "este e": r".{3,}(?:[aiu]tă|bilă)",
    "είναι ήταν": r".{3,}(?:μένος|ικός)",
    "jest": r".{3,}(?:ane|one|owe)",
    "это будет был теперь": r".{3,}(?:ый|ий|ым|ён|ен|ан)",
}
# After an unknown word, these show that it is an adjective or a verb: "is tricky TO remember".
COMPLEMENT_WORDS = _split_words("to by than enough that the a an my your it me them from with de à que zu als om att")
# Names that occur near the keyword, but are not its value.
TECHNICAL_TERM_PATTERN = (
    r"(?:1password|bitwarden|lastpass|keepass(?:xc?)?|dashlane|nordpass|keychain|chrome|firefox|safari|google|icloud"
    r"|wi-?fi|wlan|gmail|[2m]fa|oauth2?|auth0|fido2|wpa\d?(?:-\w+)?|(?:aes|sha|md|rsa|utf|pbkdf|base)-?\d+|[bs]crypt"
    r"|argon2\w*|(?:win(?:dows)?|iphone|ios|ps|ipv)\d\d?|office365"
    r"|\d+(?:st|nd|rd|th|[ap]m|x|s)|[\d+-]+-[a-z]{3,}"
    r"|\d+[-+]\d{0,2}|\d+[/.-]\d+[/.-]\d+|\d+:\d\d\w*|(?:https?://|www\.).*|[\w.+-]+@[\w-]+\.[a-z.]{2,}|#[a-z]+"
    r"|\S*\\_\S*)"
)
# The numeric code of a physical lock is not a password, although several languages use one word for both.
PHYSICAL_LOCK_PATTERN = (
    r"\b(?:padlock|lock(?! ?screen)(?<!screen lock)|lockbox|locker|gate|door|garage|candado|cadenas|portail)\b"
    r"|schloss|(?<![解屏])[锁鎖](?![屏定])|门禁|門禁|大门|行李箱|自転車|南京錠|玄関|자물쇠|현관|도어락|사물함|대문"
)
# Parts of questions and descriptions, which are not a value: "密码是什么", "비밀번호는 비밀이에요".
CJK_PREDICATE_PATTERN = (
    r"[的了吗嗎呢吧不没很太我你他她这這那哪啥错錯个個否]|什[么麼]|多少|生日|重要|必[须需]|安全|[号號][码碼]|默认|随机|数字|保密"
    r"|い$|なん|どれ|どこ|ひみつ|これ|それ|まま|シンプル|ランダム|ダメ|뭐|무엇|비밀|생일|필수|번호|그대로|숫자|자리"
)
