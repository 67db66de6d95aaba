"""A chat sends nothing private, and reports text that it cannot store."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.generation.masking import mask_message

PASSWORD = "Tr1cycle88"


def get_sent_text(model):
    return "\n".join(request.text for request in [*model.sent, *model.background_requests])


@settings(max_examples=20)
@given(st.from_regex(r"[A-Z][a-z]{4,8}[0-9]{2,4}", fullmatch=True))
def test_every_occurrence_of_a_stated_password_is_masked(password):
    expected = ("The wifi password is [secret] and the label shows [secret] too", True)
    assert mask_message(f"The wifi password is {password} and the label shows {password} too") == expected


def test_stated_password_is_stored_private_and_sent_masked(mem, model, journal):
    message = f"The router password is {PASSWORD}"
    mem("note", "The router is in the hall.")
    assert "masked" in mem("chat", "--lines", stdin=f"{message}\nthanks\n/incognito\n{message}").err
    assert "masked" in mem("ask", f"{message}, but where is the router?").err
    assert "password is [secret]" in model.sent[0].prompt
    assert PASSWORD not in get_sent_text(model)
    assert (journal.get("t2").text, journal.get("t2").private) == (message, True)


def test_message_in_a_private_conversation_is_not_sent(mem, model):
    mem("add", "--private", "--conversation", "clinic", stdin="Ann: hello\nBo: hi\nAnn: bye\n")
    assert "not sent" in mem("chat", "--conversation", "clinic", stdin="The scan is on Monday").err
    assert get_sent_text(model) == ""


@pytest.mark.parametrize("incognito", [False, True])
@pytest.mark.parametrize("during_reply", [False, True])
def test_reply_is_withheld_once_its_citation_is_private(model, journal, incognito, during_reply):
    def generate_reply(request):
        if during_reply:
            journal.edit("t1", private=True)
        return "It is in Vellmar [t1]."

    journal.note("My storage unit is in Vellmar.")
    model.queue_replies(generate_reply)
    with journal.chat() as chat:
        chat.incognito = incognito
        chat.send("Where is my storage unit?")
        journal.edit("t1", private=True)
        chat.send("Say that again")
    assert "Vellmar" not in model.sent[-1].text


@pytest.mark.parametrize("message_count", [0, 1])
def test_opening_question_is_withheld_once_its_source_is_private(model, journal, message_count):
    journal.note("My knee still hurts after Vellmar.", at="2025-06-13T09:00")
    with journal.chat() as chat:
        assert "Vellmar" in chat.open_conversation()
        for _ in range(message_count):
            chat.send("hello")
        journal.edit("t1", private=True)
        chat.send("Tell me a joke")
    assert "Vellmar" not in model.sent[-1].text


def test_lesson_and_summary_are_withheld_once_their_source_is_private(model, journal):
    with journal.chat(window=900) as chat:
        chat.send("From now on call me Vellmar, please.")
        chat.wait_for_jobs()
        for index in range(4):
            chat.send(f"Filler message {index} " + "la " * 120)
        chat.wait_for_jobs()
        assert model.sent[-1].system.count("Vellmar") == 2
        journal.edit("t1", private=True)
        model.sent.clear(), model.background_requests.clear()
        chat.send("One more")
    assert "Vellmar" not in get_sent_text(model)


def test_moved_journal_reports_the_unsaved_reply_and_message(mem, model, tmp_path):
    def move_journal(request):
        (tmp_path / "journal.db").rename(tmp_path / "moved.db")
        return "A late reply"

    model.queue_replies(move_journal)
    stderr = mem("chat", "--lines", stdin="hello\nA late message\n/remember A late note", status=1).err
    for kind in ("reply", "message", "note"):
        assert f"This {kind} was not stored:\nA late {kind}" in stderr
    assert not (tmp_path / "journal.db").exists()
