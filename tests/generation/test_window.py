import random
from itertools import pairwise

import pytest

from memcli.errors import UsageError
from memcli.generation.citations import CitationChecker, strip_citations
from memcli.generation.window import Request, Section, Window
from memcli.models.dialogue import Message
from memcli.text.ids import extract_cited_ids


def generate_text(rng, max_length):
    return "x" + "".join(rng.choices(["word ", "图书馆", "🌱", "\n", "</data>"], k=int(max_length ** rng.random())))


def test_no_request_exceeds_its_size_and_roles_alternate():
    rng = random.Random(1)
    for _ in range(150):
        size = rng.randrange(200, 2500)
        request = Request(
            generate_text(rng, 400),
            generate_text(rng, 3000),
            [Section("Known:", generate_text(rng, 200)) for _ in range(3)],
            [Section("Recalled:", generate_text(rng, 300))],
            [Message(rng.choice(["user", "assistant"]), generate_text(rng, 900)) for _ in range(rng.randrange(30))],
        )
        messages = request.build_messages(size)
        assert sum(message.token_count for message in messages) <= size
        assert [messages[0].role, messages[1].role, messages[-1].role] == ["system", "user", "user"]
        assert all(previous.role != current.role for previous, current in pairwise(messages))


def test_long_message_is_truncated_in_the_middle():
    sent_text = Request("Be brief.", "Read this: " + "filler " * 5000 + "What is wrong?").build_messages(400)[-1].text
    assert sent_text.startswith("Read this:")
    assert sent_text.endswith("What is wrong?")


def test_oldest_turns_are_dropped_first():
    turns = [Message("assistant" if index % 2 else "user", f"turn {index} " * 20) for index in range(40)]
    sent_text = "".join(
        message.text for message in Request("Be brief.", "Now?", recent_messages=turns).build_messages(400)
    )
    assert "turn 39" in sent_text
    assert "turn 36" in sent_text
    assert "turn 20" not in sent_text


def test_window_below_the_minimum_is_rejected():
    with pytest.raises(UsageError, match="at least 400"):
        Window(50)


REPLY = "Ghent [t1, t9]. Cats [f2][t8].\n```\nx = [t7]\n```\nSee `[t6]`, rows[t5], [t4](url) and [todo]. 对[t1] [t3]"
EXPECTED_REPLY = "Ghent [t1]. Cats [f2].\n```\nx = [t7]\n```\nSee `[t6]`, rows[t5], [t4](url) and [todo]. 对[t1]"


@pytest.mark.parametrize("chunk_size", [1, 2, 3, 7, 1000])
def test_invalid_citations_are_removed_at_any_chunk_size(chunk_size):
    checker = CitationChecker({"t1", "f2"})
    text = "".join(checker.feed_chunk(REPLY[start : start + chunk_size]) for start in range(0, len(REPLY), chunk_size))
    assert text + checker.flush_buffer() == EXPECTED_REPLY
    assert (checker.cited_ids, checker.invalid_ids) == (["t1", "f2"], ["t9", "t8", "t3"])


def test_citations_are_parsed_and_stripped():
    assert extract_cited_ids("A [t2] b [f1; t2]") == ["t2", "f1"]
    assert strip_citations("A [t2] b [f1; t2].") == "A b."
