"""A streamed reply to a list of messages, during which the model may call tools."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from memcli.errors import MemError
from memcli.models.llm import LanguageModel
from memcli.text.cleaning import sanitize_text, wrap_in_data_tags
from memcli.text.tokens import count_tokens, truncate_text

if TYPE_CHECKING:
    import llm

# The overhead of a provider's chat template per message.
MESSAGE_OVERHEAD_TOKENS = 4
MAX_CALLS_PER_ROUND = 6

Tool = Callable[..., str]


@dataclass(frozen=True)
class Message:
    """One message of a request."""

    role: Literal["system", "user", "assistant"]
    text: str

    @property
    def token_count(self) -> int:
        return count_tokens(self.text) + MESSAGE_OVERHEAD_TOKENS


class Toolbox:
    """The tool definitions that are sent to a model. Building their schemas is slow, so a chat caches its toolbox."""

    def __init__(self, tools: Sequence[Tool] = ()) -> None:
        import llm

        self.tools_by_name = {tool.__name__: llm.Tool.function(tool) for tool in tools}  # type: ignore[no-untyped-call]
        self.token_count = sum(
            _count_payload_tokens([name, tool.description, tool.input_schema])
            for name, tool in self.tools_by_name.items()
        )

    def __bool__(self) -> bool:
        return bool(self.tools_by_name)


def _count_payload_tokens(payload: object) -> int:
    return count_tokens(json.dumps(payload, ensure_ascii=False)) + 4 * MESSAGE_OVERHEAD_TOKENS


class Dialogue:
    """The requests that make up one reply. Each request includes the earlier tool calls and their results."""

    def __init__(self, model: LanguageModel, toolbox: Toolbox) -> None:
        self._model, self._toolbox = model, toolbox
        self._tool_messages: list[llm.Message] = []
        self._pending_calls: list[llm.ToolCall] = []
        self.tool_results: list[str] = []
        """The result of each tool call."""

    @property
    def token_count(self) -> int:
        """The number of tokens that the tool definitions, calls and results add to a request."""
        return self._toolbox.token_count + sum(
            _count_payload_tokens(message.to_dict()) for message in self._tool_messages
        )

    @property
    def has_pending_calls(self) -> bool:
        """Whether the last response has tool calls, which require `run_tools` and another request."""
        return bool(self._pending_calls)

    def stream_reply(self, messages: Sequence[Message]) -> Iterator[str]:
        """Send `messages` and yield the reply's text as it arrives. Raises `ModelError` if the provider fails."""
        import llm

        history = [
            llm.Message(role=message.role, parts=[llm.parts.TextPart(text=message.text)]) for message in messages
        ]
        with self._model.translate_errors():
            response = self._model.create_response(
                messages=history + self._tool_messages, tools=list(self._toolbox.tools_by_name.values())
            )
            for chunk in response:
                yield sanitize_text(chunk)
            self._pending_calls = response.tool_calls() if self._toolbox else []
            if self._pending_calls:
                self._tool_messages += response.messages()

    def run_tools(self, budget: int) -> None:
        """Execute the tool calls of the last response. Their results share `budget` tokens."""
        import llm

        parts = []
        for index, call in enumerate(self._pending_calls):
            result = (
                self._call_tool(call.name, call.arguments) if index < MAX_CALLS_PER_ROUND else "Error: too many calls."
            )
            result = truncate_text(result, budget // min(len(self._pending_calls), MAX_CALLS_PER_ROUND))
            self.tool_results.append(result)
            parts.append(
                llm.parts.ToolResultPart(
                    name=call.name, output=wrap_in_data_tags(result), tool_call_id=call.tool_call_id
                )
            )
        self._tool_messages.append(llm.tool_message(*parts))
        self._pending_calls = []

    def disable_tools(self) -> None:
        """Omit the tools from later requests, and the earlier calls, which some providers reject without tools."""
        self._toolbox, self._tool_messages, self._pending_calls = Toolbox(), [], []

    def _call_tool(self, name: str, arguments: Any) -> str:
        from pydantic import ValidationError, validate_call

        tool = self._toolbox.tools_by_name.get(name)
        if tool is None or tool.implementation is None or not isinstance(arguments, dict):
            return f"Error: call one of {', '.join(self._toolbox.tools_by_name)}, with named arguments."
        try:
            return str(validate_call(tool.implementation)(**arguments))
        except ValidationError as error:
            return "Error: " + "; ".join(
                f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors()
            )
        except MemError as error:
            return f"Error: {error}"
