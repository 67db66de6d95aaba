"""Text is sent only to a model that the user selected."""

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from memcli.cli.repl import ChatRepl
from memcli.errors import ModelError
from memcli.models.llm import LanguageModel, load_selected_model


@pytest.fixture
def builtin_default(model, monkeypatch):
    """Make the scripted model `llm`'s built-in default, with no default set by the user."""
    import llm

    llm.set_default_model(None)
    monkeypatch.setattr(llm.get_default_model, "__defaults__", ("default_model.txt", "scripted"))
    assert llm.get_model().model_id == "scripted"
    return model


def test_builtin_default_receives_nothing(mem, builtin_default):
    assert "mem config chat.model" in mem("chat", stdin="The ladder is in the shed.").err
    answer = mem("ask", "where is the ladder?")
    assert "shed" in answer.out
    assert "mem config chat.model" in answer.err
    assert builtin_default.sent == builtin_default.background_requests == []


def test_empty_name_does_not_select_the_builtin_default(builtin_default):
    import llm

    llm.set_default_model("\n")
    assert load_selected_model("") is None
    with pytest.raises(ModelError, match="No model is selected"):
        LanguageModel("")


def test_none_is_a_selection_and_overrides_the_llm_default(builtin_default, journal):
    import llm

    with journal.chat() as chat:
        assert chat.needs_model_selection
    journal.configure("chat.model", "none")
    llm.set_default_model("scripted")
    with journal.chat() as chat:
        assert (chat.model, chat.needs_model_selection) == (None, False)


def test_continued_chat_keeps_its_model_and_persona(mem, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sailor.txt").write_text("You are a sailor.")
    mem("chat", "--conversation", "boat", "--persona", "sailor.txt", stdin="hello")
    mem("config", "chat.model", "absent")
    monkeypatch.chdir(tmp_path.parent)
    for arguments in (["-c"], ["--conversation", "boat"]):
        assert mem("chat", *arguments, stdin="hello").out
        assert model.sent[-1].system.startswith("You are a sailor.")
    export_output = mem("export").out
    assert "scripted" not in export_output
    assert "sailor" not in export_output


def test_model_command_applies_to_the_continued_chat(mem, model):
    mem("chat", "--lines", stdin="hello\n/model none")
    assert mem("chat", "-c", stdin="hello").out == ""
    assert mem("chat", "-c", "-m", "scripted", stdin="hello").out


def test_unavailable_recorded_model_is_an_error(mem, model):
    mem("chat", stdin="hello")
    model.model.model_id = "renamed"
    mem("config", "chat.model", "renamed")
    assert "'scripted'" in mem("chat", "-c", stdin="hello", status=1).err
    assert len(model.sent) == 1


@pytest.mark.parametrize(
    ("keys", "expected_setting"), [("\r\x04", "none"), ("absent\rscripted\r\x04", "scripted"), ("\x04", None)]
)
def test_terminal_chat_saves_the_answer_to_its_model_prompt(builtin_default, journal, keys, expected_setting):
    with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()), journal.chat() as chat:
        pipe.send_text(keys)
        assert ChatRepl(journal, chat).run_interactive()
    assert journal.config()["chat.model"] == expected_setting


def test_erase_removes_a_matching_persona_path_and_keeps_the_model(mem, model, tmp_path):
    (tmp_path / "Odalys.txt").write_text("You are a sailor.")
    mem("chat", "--persona", tmp_path / "Odalys.txt", stdin="hello")
    mem("note", "--defer", "Met Odalys")
    mem("erase", "--matching", "Odalys", "--yes")
    assert b"Odalys" not in (tmp_path / "journal.db").read_bytes()
    mem("config", "chat.model", "none")
    assert mem("chat", "-c", stdin="hello").out
