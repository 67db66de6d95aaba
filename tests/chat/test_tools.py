import re
from contextlib import nullcontext

import pytest

from memcli import Filter, NotFoundError, tools
from memcli.generation.replies import MAX_TOOL_ROUNDS
from memcli.text.tokens import count_tokens
from tests.scripted import ToolCall


def bind_all_tools(journal, filters=None):
    definitions = [*tools.READ_TOOLS, *tools.WRITE_TOOLS, *tools.CORRECTION_TOOLS]
    return {
        tool.__name__: tool for tool in tools.bind_tools(definitions, lambda: nullcontext(journal.services), filters)
    }


def test_model_can_cite_a_tool_result(mem, model):
    mem("note", "The boiler was serviced by Okafor Heating.")
    model.queue_replies(
        ToolCall("recall", query="boiler"), lambda request: "Okafor [t1]." if "Okafor" in request.prompt else "?"
    )
    assert mem("chat", stdin="thanks").out == "Okafor [t1].\n"


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("remember", text="I like figs"),
        ToolCall("forget", id="t1"),
        ToolCall("correct", id="t1", text="Rent is 950"),
    ],
)
def test_tool_changes_are_reported_and_undoable(mem, model, journal, call):
    def list_notes():
        return [turn.text for turn in journal.log(filters=Filter(conversation="notes"))]

    mem("note", "Rent is 900")
    model.queue_replies(call, "Done.")
    stderr = mem("chat", stdin="Please do it").err
    assert list_notes() != ["Rent is 900"]
    mem("undo", re.search(r"mem undo (o\d+)", stderr)[1])
    assert list_notes() == ["Rent is 900"]


def test_model_reads_and_modifies_the_agenda(mem, model, journal):
    plan = journal.add_plan("Dentist", "Friday 3pm")
    model.queue_replies("No.", ToolCall("change_plan", id=plan.id, action="move", when="June 23 at 9am"), "Moved.")
    result = mem("chat", "--lines", stdin="Am I free on Friday?\nPlease see to it")
    assert "Dentist" in model.sent[0].prompt
    assert "Moved [p1]" in result.err
    assert [item.start[:16] for item in journal.agenda()] == ["2025-06-23T09:00"]
    mem("ask", "am I free on June 23?")
    assert "Dentist" in model.sent[-1].prompt
    model.queue_replies(
        (ToolCall("change_plan", id=plan.id, action="cancel"), ToolCall("add_plan", text="Tea", when="tomorrow")), "OK"
    )
    mem("chat", stdin="Do as we said")
    assert [item.text for item in journal.agenda()] == ["Tea"]


def test_tool_loop_is_bounded_and_ends_with_text(mem, model):
    model.default = lambda request: ToolCall("recall", query="more") if request.tools else "Enough."
    assert mem("chat", stdin="Dig").out == "Enough.\n"
    assert len(model.sent) == MAX_TOOL_ROUNDS + 1


def test_invalid_tool_calls_return_errors_to_the_model(mem, model, journal):
    calls = [
        ToolCall("erase", id="t1"),
        ToolCall("recall"),
        ToolCall("recall", query="x", since="blue"),
        ToolCall("forget", id="t77"),
    ]
    model.queue_replies(
        (*calls, ToolCall("change_plan", id="t1", action="explode"), ToolCall("remember", text=" ")), "Sorry."
    )
    mem("chat", stdin="Try things")
    assert model.sent[1].prompt.count("Error:") == 6
    assert len(journal.log()) == 2


def test_a_model_without_tools_is_offered_none(mem, model):
    model.model.supports_tools = False
    mem("chat", stdin="Hello")
    assert model.sent[0].tools == []


def test_results_are_bounded(journal):
    journal.add([{"text": f"Orchard report {index}. " + "Apples and pears. " * 60} for index in range(30)], defer=True)
    journal.note("Orchard " * 20_000, defer=True)
    bound_tools = bind_all_tools(journal)
    with pytest.warns(UserWarning, match="keywords only"):
        recall_result = bound_tools["recall"](query="orchard", limit=10**9)
    for result in (recall_result, bound_tools["context"](query="orchard", budget=10**9), bound_tools["show"](id="t31")):
        assert 100 < count_tokens(result) <= tools.MAX_RESULT_TOKENS


def test_a_filter_and_privacy_hide_memories_from_every_tool(journal):
    for text, options in [
        ("The release of the billing service is on Friday at 10am.", {"tags": ["work"]}),
        ("I live in Plumwhistle. Dentist in Plumwhistle on Friday at 3pm.", {}),
        ("I work at Plumwhistle Labs on billing.", {"tags": ["work"], "private": True}),
    ]:
        journal.add([{"text": text}], conversation="day", **options)
    journal.pin("t2")
    bound_tools = bind_all_tools(journal, Filter(tags=("work",)))
    results = [bound_tools[name]() for name in ("context", "facts", "agenda")] + [bound_tools["show"](id="t1")]
    results += [
        bound_tools[name](query=query)
        for name in ("recall", "context")
        for query in ("billing", "Friday", "where do I live")
    ]
    results.append(bound_tools["recall"](query="dentist", since="2020"))
    assert "billing service" in "".join(results)
    assert "Plumwhistle" not in "".join(results)
    derived_ids = [memory.id for memory in journal.derived_from("t2")]
    for id in ("t2", "t3", *derived_ids, "../journal.db"):
        for name in ("show", "forget"):
            with pytest.raises(NotFoundError):
                bound_tools[name](id=id)
    bound_tools["remember"](text="Standup moved to the annex")
    assert "annex" in bound_tools["recall"](query="standup")
