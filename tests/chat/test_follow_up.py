import pytest


def get_opening_question(journal):
    with journal.chat() as chat:
        return chat.open_conversation()


def test_each_chat_asks_about_one_open_item_without_repeats(model, journal):
    journal.note("My knee is really sore.", at="2025-06-11T09:00")
    journal.note("My knee still hurts.", at="2025-06-12T09:00")
    journal.note("I have my thesis defence on Friday at 10am.", at="2025-06-10T09:00")
    questions = [get_opening_question(journal) for _ in range(3)]
    assert "was on Friday. How did it go?" in questions[0]
    assert questions[1] == "On Thursday you said, “My knee still hurts.” [t2] How is it now?"
    assert questions[2] is None


@pytest.mark.parametrize(
    "notes",
    [
        [("I have the flu.", "2025-06-10"), ("Feeling much better today.", "2025-06-13")],
        [("My knee hurts.", "2025-06-10"), ("The knee has healed.", "2025-06-13")],
        [("I have the flu.", "2025-03-10")],
        [("I have the flu.", "2025-06-15T11:50")],
        [("I'm not worried about it.", "2025-06-13")],
        [("Job interview on Thursday at 2pm.", "2025-06-10"), ("The job interview was fine.", "2025-06-13")],
        [("Job interview next Thursday at 2pm.", "2025-06-14")],
    ],
)
def test_resolved_stale_and_future_items_get_no_question(model, journal, notes):
    for text, timestamp in notes:
        journal.note(text, at=timestamp)
    assert get_opening_question(journal) is None


def test_opening_question_is_included_in_the_history(model, journal):
    journal.note("我感冒了，很难受。", at="2025-06-13")
    with journal.chat() as chat:
        question = chat.open_conversation()
        chat.send("好多了")
    assert "感冒" in question
    assert ("assistant", question) in model.sent[0].messages


def test_piped_chat_follows_up_only_after_a_greeting(mem, model):
    mem("note", "I'm so worried about the biopsy.", "--at", "2025-06-13")
    mem("chat", stdin="Translate into French: the train leaves at noon")
    outputs = [mem("chat", stdin="hi").out for _ in range(2)]
    assert ["left open" in request.prompt for request in model.sent] == [False, True, False]
    assert "biopsy" not in "".join(outputs)
