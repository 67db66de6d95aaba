"""Sample conversations for the recall tests."""

SMALL_TALK_LINES = [
    "Good morning! How has your week been?",
    "Not bad at all, thanks for asking.",
    "The bus was late again, so I walked.",
    "That happens far too often on that line.",
    "We should have lunch some time soon.",
    "Yes, let me look at my calendar.",
]


def make_conversation(key, day, *lines):
    """Build native records from `lines` of the form `Name: text`."""
    return [
        {"conversation": key, "speaker": speaker, "text": text, "time": f"{day}T10:{minute:02}:00"}
        for minute, (speaker, text) in enumerate(line.split(": ", 1) for line in lines)
    ]


def make_small_talk(key, day, speakers=("Mara", "Tomas")):
    return make_conversation(
        key, day, *(f"{speakers[index % 2]}: {text}" for index, text in enumerate(SMALL_TALK_LINES))
    )


SAMPLE_TURNS = [
    *make_small_talk("january", "2025-01-10"),
    *make_conversation(
        "february",
        "2025-02-11",
        "Mara: What instrument did you end up choosing?",
        "Tomas: The cello.",
        "Mara: Lovely. I have been doing kickboxing twice a week, and it gives me so much energy.",
        "Tomas: I baked a rye bread for the neighbours, and it came out like a brick.",
    ),
    *make_conversation(
        "april",
        "2025-04-22",
        "Tomas: Anything new?",
        "Mara: I baked a lemon tart for my sister, and she ate half of it at once.",
        "Tomas: I went hiking in the Tatras with my brother and we saw a chamois.",
    ),
    *make_conversation(
        "june",
        "2025-06-10",
        "Tomas: I went hiking along the coast with two colleagues and we saw seals.",
        "Mara: My landlord finally repaired the boiler, so there is hot water again.",
    ),
]


def list_texts(hits):
    return [hit.memory.text for hit in hits]
