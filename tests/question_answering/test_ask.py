from memcli.models.reranker import load_reranker
from memcli.text.tokens import count_tokens
from tests.scripted import ToolCall


def test_ask_removes_citations_of_unrecalled_memories(mem, scripted, journal):
    mem("note", "The spare key is under the blue flowerpot.")
    mem("note", "Tax returns are due in April.")
    scripted.queue_replies("Under the flowerpot [t1, t2, t50].")
    result = mem("ask", "where is the extra key?")
    assert result.out == "Under the flowerpot [t1].\n"
    assert "cited t2, t50 without having seen" in result.err
    assert len(journal.log()) == 2
    scripted.queue_replies("In the car.")
    assert "cites nothing" in mem("ask", "where is the extra key?").err


def test_ask_abstains_without_evidence(mem, scripted):
    mem("note", "The spare key is under the blue flowerpot.")
    assert mem("ask", "capital of Mongolia?").out == "The journal does not say.\n"
    assert scripted.sent == []
    scripted.queue_replies("The journal does not say.")
    assert mem("ask", "who cut the spare key?", "--json").json["known"] is False


def test_ask_prints_evidence_without_a_model(mem, scripted):
    scripted.model.needs_key = "absent"
    mem("note", "The spare key is under the blue flowerpot.")
    result = mem("ask", "where is the key?")
    assert "flowerpot" in result.out
    assert "llm keys set" in result.err
    mem("ask", "where is the key?", "-m", "scripted", status=1)
    mem("ask", status=2)


def test_multi_hop_question_triggers_another_search(mem, scripted):
    mem("note", "My landlord is called Okafor.")
    mem("note", "Okafor breeds alpacas.")
    for supports_tools, search_reply in ((True, ToolCall("recall", query="Okafor")), (False, "SEARCH: Okafor")):
        scripted.model.supports_tools = supports_tools
        scripted.queue_replies(
            search_reply, lambda request: "Alpacas [t2]." if "alpacas" in request.text else "Unseen."
        )
        assert mem("ask", "who is my landlord?").out == "Alpacas [t2].\n"


def test_search_count_is_bounded(mem, scripted):
    mem("note", "My landlord is called Okafor.")
    scripted.model.supports_tools, scripted.default = False, "SEARCH: landlord"
    assert mem("ask", "who is my landlord?").out == "The journal does not say.\n"
    assert len(scripted.sent) == 3


def test_ask_finds_evidence_in_a_document_larger_than_the_window(mem, scripted, tmp_path):
    sections = [f"Section {index} describes routine upkeep of pump {index} and its valves. " * 4 for index in range(80)]
    sections[57] += "The emergency shutoff code is 4417."
    (tmp_path / "manual.txt").write_text("\n\n".join(sections))
    mem("add", tmp_path / "manual.txt", "--reference", "--tag", "manual")
    mem("note", "My own emergency shutoff code is 9999.")
    mem("ask", "what is the emergency shutoff code?", "--window", 400, "--tag", "manual")
    assert "4417" in scripted.sent[0].prompt
    assert "9999" not in scripted.sent[0].prompt
    assert count_tokens(scripted.sent[0].text) <= 400


def test_reranker_is_loaded_only_with_a_model(mem, scripted):
    mem("note", "The spare key is under the blue flowerpot.")
    load_reranker.cache_clear()
    scripted.model.needs_key = "absent"
    mem("ask", "where is the key?")
    assert load_reranker.cache_info().currsize == 0
    scripted.model.needs_key = None
    mem("ask", "where is the key?")
    assert load_reranker.cache_info().currsize == 1
