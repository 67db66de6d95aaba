"""Turns of phrase put into the plain first person: "the doctor took me off it" is "I came off it"."""

import re

# Few sentences hold one of these, and looking for them costs far less than trying the patterns.
_CUES = (
    "no more", "last day", "by trade", "by profession", "not in ", "new home", "fav", "are done", "are over",
    "are through", "mortgage on", "veggie", "it quits", " student", "mother of", "mum of", "mom of", "father of",
    "dad of", "parent of", "x a ", "x per ", "ed me", "put me", "got me",
    "took me", "taken me", "made me", "let me go", "laid me",
)  # fmt: skip
_OPENS = r"(?:^|(?<=[,.!;:] )|(?<=\bso )|(?<=\band )|(?<=\bbut )|(?<=\bbtw ))"
_JUST = r"(?:(?:has|have|just|finally|now|recently) )*"
_DOCTOR = rf"\b(?:(?:my|the) )?(?:new )?(?:doc|doctors?|dr|gp|\w+(?:ologist|iatrist)|specialist|they) {_JUST}"
_FIRM = rf"\b(?:(?:my|the) )?(?:work|company|job|firm|employer|they) {_JUST}"
_NAME = r"(?!(?:he|she|they|it|you|boss|work|who|that|mum|mom|dad)\b)([\w&]+)"
_REWORDINGS = (
    (rf"{_DOCTOR}(?:(?:put|started|got) me on|prescribed me)\b", "I started on"),
    (rf"{_DOCTOR}(?:took|taken|weaned) me off(?: of)?\b", "I came off"),
    (rf"{_DOCTOR}(?:switched|moved|changed) me (?=from \w+ to|(?:over )?to)", "I switched "),
    (rf"{_DOCTOR}diagnosed me\b", "I was diagnosed"),
    (rf"{_FIRM}(?:transferred|relocated|posted) me to\b(?! (?:an?|the|another)\b)", "I moved to"),
    (rf"{_FIRM}(?:promoted me to|made me(?= (?:head|lead|senior|manager)))\b", "I got promoted to"),
    (rf"{_FIRM}(?:laid me off|fired me(?! up)|sacked me|made me redundant)\b", "I got laid off"),
    (
        rf"{_OPENS}{_NAME} {_JUST}(?:laid me off|fired me(?! up)|made me redundant"
        r"|let me go(?=[,.!]|$| on \w+day| last| yesterday))",
        r"I left \1",
    ),
    (
        rf"{_OPENS}(?:(?:today|yesterday) was |(?:just )?had )?(?:my )?last day at {_NAME}"
        r"(?= today| yesterday| done| was|[,.!]|$)",
        r"I left \1",
    ),
    (rf"{_OPENS}no more (\w+(?: \w+)?) for me\b(?! (?:today|tonight|thanks|this|until))", r"I quit \1"),
    (rf"{_OPENS}(?:an? )?((?!i\b|im\b|an?\b)\w+(?: \w+)?) by (?:trade|profession)\b", r"I am a \1"),
    (
        rf"(?:{_OPENS}|\b(?:i'?m|i am) an? )(?:\w+ )?(?:mother|mum|mom|father|dad|parent) of (\d|two|three|four|five)"
        r"(?: here\b|(?=[,.!]|$| so\b| and\b))",
        r"I have \1 children,",
    ),
    (rf"{_OPENS}(?:i'?m |we'?re )?not in (\w+) any ?more\b", r"I moved away from \1"),
    (r"\b(?:from|in|to) (?:my|our) new home(?: ?town| city)?(?:,| in| of) ", ", I moved to "),
    (rf"{_OPENS}(?:(?:i|we) )?(?:got|have) a mortgage on(?= (?:a|an|our|my) )", "I own"),
    (rf"{_OPENS}(first|second|third|fourth|final)[ -]year ((?:\w+ )?student)(?: here)?(?=,)", r"I am a \1-year \2"),
    (r"\b(and i|me and \w+) (?:have )?called it quits\b(?! (?:for the|at|early))", r"\1 broke up"),
    (r"\b(\d)x (?=(?:a|per) (?:day|week|month))", r"\1 times "),
    (r"\b(went|gone|i'?m|am) veggie\b", r"\1 vegetarian"),
    (r"^(?=fav(?:e|ou?rite)? \w+ (?:\w+ ){0,2}is )", "my "),
    (r"\b(\w+ and i|me and (?:my )?\w+) are (?:done|over|through|no more)(?=[,.!]|$| for good)", r"\1 broke up"),
    (r"^([1-9]\d)[mf](?: here)?, (?=type |[a-z]+(?: [a-z]+)?,)", r"I am "),
    (r"(?<=[a-z]) \(\d\d?[mf]?\)", ""),
)


def reworded(sentence: str) -> str:
    """The sentence with each known turn of phrase replaced. What makes it a question or a supposition stays."""
    lower = sentence.lower()
    if any(cue in lower for cue in _CUES) or lower[:1].isdigit() or re.search(r"\(\d", lower):
        for pattern, plain in _REWORDINGS:
            sentence = re.sub(pattern, plain, sentence, flags=re.IGNORECASE)
    return sentence
