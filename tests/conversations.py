"""Synthetic conversations for the tests of segments, topics and summaries."""

DOG = [
    "My dog Biscuit has been limping since Tuesday.",
    "Oh no, have you taken him to the vet?",
    "The vet thinks he sprained his paw and gave him painkillers.",
    "Poor dog. I hope the paw heals fast.",
]
TAX = [
    "By the way, have you filed your tax return yet?",
    "Not yet, the tax deadline is in April and I lost my receipts.",
    "My accountant can help with the tax forms and deductions.",
    "Great, send me the accountant's number.",
]
DOG_AGAIN = [
    "Do you think I should still walk the dog while he is limping?",
    "Ask the vet, but short walks should be fine for his paw.",
    "I will keep Biscuit on the lead until the limp is gone.",
    "Good idea, dogs never rest on their own.",
]
TAX_AGAIN = [
    "Can I deduct my home office on the tax return?",
    "Yes, the accountant deducted mine last year.",
    "Then I will get a tax refund for once.",
    "Keep the receipts for the deduction.",
]


def make_chat_records(texts, key="chat", time="2025-04-02T09:00", speakers=("Ana", "Ben")):
    """Return one native record per text, cycling through `speakers`."""
    return [
        {"conversation": key, "speaker": speakers[index % len(speakers)], "text": text, "time": time}
        for index, text in enumerate(texts)
    ]


def export_records(journal, kind):
    return list(journal.export(kind=kind))


def list_segment_lengths(journal):
    """Return the turn count of each segment, in turn order."""
    segments = sorted(export_records(journal, "segment"), key=lambda segment: int(segment["sources"][0][1:]))
    return [len(segment["sources"]) for segment in segments]
