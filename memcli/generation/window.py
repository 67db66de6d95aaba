"""The parts of a request, and the division of the context window's tokens among them (after MemGPT)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from memcli.errors import UsageError
from memcli.models.dialogue import MESSAGE_OVERHEAD_TOKENS, Message
from memcli.text.cleaning import wrap_in_data_tags
from memcli.text.tokens import BYTES_PER_TOKEN, count_tokens, truncate_text

DEFAULT_WINDOW_TOKENS = 6000
MIN_WINDOW_TOKENS = 400


@dataclass(frozen=True)
class Window:
    """The size of a request in tokens, and the token budget of each part. Recent turns also get unused tokens."""

    size: int = DEFAULT_WINDOW_TOKENS

    def __post_init__(self) -> None:
        if self.size < MIN_WINDOW_TOKENS:
            raise UsageError(f"A window of {self.size} tokens is too small. Use at least {MIN_WINDOW_TOKENS}.")

    @property
    def persona_tokens(self) -> int:
        return self.size // 5

    @property
    def profile_tokens(self) -> int:
        return min(self.size // 8, 1000)

    @property
    def lesson_tokens(self) -> int:
        return min(self.size // 16, 400)

    @property
    def summary_tokens(self) -> int:
        return min(self.size // 10, 800)

    @property
    def recall_tokens(self) -> int:
        return min(self.size // 5, 2000)

    @property
    def history_tokens(self) -> int:
        """The budget for verbatim turns. Older turns move into the running summary."""
        return self.size * 3 // 10

    @property
    def tool_tokens(self) -> int:
        """The budget for tool definitions, tool calls and their results."""
        return self.size // 2


@dataclass(frozen=True)
class Section:
    """Stored text under a heading. It is sent to the model as quoted data."""

    heading: str
    text: str

    def format_text(self, max_tokens: int) -> str:
        """Format the section within `max_tokens`, dropping whole lines first. Return "" if nothing fits."""
        # `fence` may add two bytes to a character, so the result is measured rather than computed.
        lines = self.text.splitlines()
        while lines:
            quoted_text = f"\n\n{self.heading}\n{wrap_in_data_tags(chr(10).join(lines))}"
            if (excess_tokens := count_tokens(quoted_text) - max_tokens) <= 0:
                return quoted_text
            truncated_line = (
                truncate_text(lines[-1], count_tokens(lines[-1]) - excess_tokens) if len(lines) == 1 else ""
            )
            lines[-1:] = [truncated_line] if truncated_line else []
        return ""


@dataclass
class Request:
    """The parts of a request, before they are truncated to a token budget."""

    instructions: str
    message: str
    system_sections: list[Section] = field(default_factory=list)
    """Sections that apply to the whole chat. They go in the system message, which a provider can cache."""
    message_sections: list[Section] = field(default_factory=list)
    """Sections that are relevant to `message`. They directly precede it."""
    recent_messages: Sequence[Message] = ()

    def build_messages(self, max_tokens: int) -> list[Message]:
        """Return the request's messages, truncated to a total of `max_tokens`.

        The order of priority is: `instructions`, `message`, `message_sections`, the last exchange, `system_sections`,
        and the earlier turns.
        """
        remaining_tokens = max_tokens - 2 * MESSAGE_OVERHEAD_TOKENS
        instructions = truncate_text(self.instructions, remaining_tokens * 2 // 3)
        remaining_tokens -= count_tokens(instructions)
        section_tokens = sum(count_tokens(section.format_text(remaining_tokens)) for section in self.message_sections)
        message = truncate_middle(self.message, max(remaining_tokens // 2, remaining_tokens - section_tokens - 1))
        remaining_tokens -= count_tokens(message) + 1
        context_text = _format_sections(self.message_sections, remaining_tokens)
        remaining_tokens -= count_tokens(context_text)
        exchange_tokens = min(sum(turn.token_count for turn in self.recent_messages[-2:]), remaining_tokens // 2)
        system_text = _format_sections(self.system_sections, remaining_tokens - exchange_tokens)
        recent_messages = _select_latest_messages(self.recent_messages, remaining_tokens - count_tokens(system_text))
        final_message = Message("user", f"{context_text}\n\n{message}".lstrip("\n") if context_text else message)
        return [
            Message("system", instructions + system_text),
            *_merge_consecutive_roles([*recent_messages, final_message]),
        ]


def truncate_middle(text: str, max_tokens: int) -> str:
    """Truncate `text` to `max_tokens` by removing its middle, since the request is usually at the start or end."""
    if count_tokens(text) <= max_tokens:
        return text
    suffix = (
        text.encode()[-max(max_tokens // 2 * BYTES_PER_TOKEN, 1) :].decode(errors="ignore") if max_tokens > 1 else ""
    )
    return truncate_text(text, max_tokens - count_tokens(suffix)) + suffix


def _format_sections(sections: Sequence[Section], max_tokens: int) -> str:
    text = ""
    for section in sections:
        text += section.format_text(max_tokens - count_tokens(text))
    return text


def _select_latest_messages(turns: Sequence[Message], max_tokens: int) -> list[Message]:
    """Return the latest of `turns` that fit in `max_tokens`, in order, starting with a user message."""
    selected_messages: list[Message] = []
    for turn in reversed(turns):
        # Truncate a long last reply instead of dropping it, so that "and the second one?" has a referent.
        turn_budget = max_tokens * 2 // 3 if not selected_messages and len(turns) > 1 else max_tokens
        if turn.token_count > turn_budget and (len(selected_messages) > 1 or turn_budget < 5 * MESSAGE_OVERHEAD_TOKENS):
            break
        selected_messages.append(Message(turn.role, truncate_middle(turn.text, turn_budget - MESSAGE_OVERHEAD_TOKENS)))
        max_tokens -= selected_messages[-1].token_count
    if selected_messages and selected_messages[-1].role == "assistant":
        # Several providers and chat templates require the first message to be from the user.
        placeholder = Message("user", "…")
        selected_messages = (
            [*selected_messages, placeholder]
            if placeholder.token_count <= max_tokens
            else _drop_leading_replies(selected_messages)
        )
    return selected_messages[::-1]


def _drop_leading_replies(newest_first: list[Message]) -> list[Message]:
    while newest_first and newest_first[-1].role == "assistant":
        newest_first.pop()
    return newest_first


def _merge_consecutive_roles(messages: Sequence[Message]) -> list[Message]:
    """Merge consecutive messages with the same role, which occur after a failed reply."""
    groups = groupby(messages, key=lambda message: message.role)
    return [Message(role, "\n\n".join(message.text for message in group)) for role, group in groups]
