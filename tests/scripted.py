"""A language model that replays a script, registered through `llm`'s plugin system. It tests integration only."""

import json
from collections import deque
from dataclasses import dataclass

import pytest


@dataclass
class RecordedRequest:
    """One request, as the model received it."""

    messages: list  # (role, text) pairs; a tool's result has the role "tool"
    schema: dict | None
    tools: list  # `llm.Tool`s

    @property
    def system(self):
        return "\n".join(text for role, text in self.messages if role == "system")

    @property
    def prompt(self):
        return self.messages[-1][1]

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)


class ToolCall:
    """A scripted reply that calls a tool: `ToolCall("recall", query="cat")`."""

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


class Script:
    """The replies that the model will give, and the requests that it received.

    A reply is a string, a dict or list (sent as JSON), a `ToolCall`, an exception to raise, a tuple of these (streamed
    in order), or a function from a `RecordedRequest` to any of these. Queued replies are used first, then `default`.
    """

    def __init__(self):
        self.replies = deque()
        self.default = "I have nothing to add."
        self.sent = []
        self.model = None  # Set `supports_schema`, `supports_tools` or `needs_key` on it.

    def queue_replies(self, *replies):
        self.replies.extend(replies)

    @property
    def all_sent_text(self):
        return "\n".join(request.text for request in self.sent)

    def generate_reply(self, request):
        self.sent.append(request)
        reply = self.replies.popleft() if self.replies else self.default
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, tuple) else (reply,)


def _get_message_text(message):
    return "".join(getattr(part, "text", None) or getattr(part, "output", "") for part in message.parts)


def _create_model(script):
    import llm

    class ScriptedModel(llm.KeyModel):
        model_id = "scripted"
        can_stream = supports_schema = supports_tools = True

        def execute(self, prompt, stream, response, conversation, key):
            messages = [(message.role, _get_message_text(message)) for message in prompt.messages]
            for part in script.generate_reply(RecordedRequest(messages, prompt.schema, prompt.tools)):
                if isinstance(part, BaseException):
                    raise part
                if isinstance(part, ToolCall):
                    response.add_tool_call(llm.ToolCall(name=part.tool, arguments=part.arguments))
                else:
                    yield part if isinstance(part, str) else json.dumps(part)

    return ScriptedModel()


@pytest.fixture
def scripted(monkeypatch, tmp_path_factory):
    """The `Script` of a model called "scripted", which is also `llm`'s default for the test."""
    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path_factory.mktemp("llm")))
    import llm

    script = Script()
    script.model = _create_model(script)

    class Plugin:
        __name__ = "scripted"

        @llm.hookimpl
        def register_models(self, register):
            register(script.model)

    llm.plugins.pm.register(Plugin(), name="scripted")
    llm.set_default_model("scripted")
    yield script
    llm.plugins.pm.unregister(name="scripted")
