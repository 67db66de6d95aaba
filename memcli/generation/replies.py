"""Generation of one reply within the context window, with a bounded tool-call loop and citation validation."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from memcli.generation import prompts
from memcli.generation.citations import CitationChecker
from memcli.generation.window import Request, Section, Window
from memcli.models.dialogue import Dialogue, Tool, Toolbox
from memcli.models.llm import LanguageModel, strip_reasoning
from memcli.text.ids import extract_cited_ids

MAX_TOOL_ROUNDS = 4
# Limits a small model that repeats itself indefinitely.
MAX_REPLY_CHARACTERS = 200_000
_MIN_RESULT_TOKENS = 100


def select_toolbox(model: LanguageModel, window: Window, *tool_sets: Sequence[Tool]) -> Toolbox:
    """Return the first of `tool_sets` that fits in `window`, or an empty toolbox if `model` cannot call tools."""
    toolboxes = map(Toolbox, tool_sets if model.supports_tools else ())
    return next(
        (toolbox for toolbox in toolboxes if toolbox.token_count + 2 * _MIN_RESULT_TOKENS <= window.tool_tokens),
        Toolbox(),
    )


class ReplyGenerator:
    """Generates one reply. After a failure or an interrupt, `text` and `cited_ids` hold the partial reply."""

    def __init__(self, model: LanguageModel, window: Window, on_text: Callable[[str], None] | None = None) -> None:
        self._model, self._window, self._on_text = model, window, on_text
        self.sent_ids: dict[str, None] = {}
        """The memory ids that were sent to the model, in order."""
        self._checker = CitationChecker(self.sent_ids)
        self.text = ""
        self.tool_result_ids: list[str] = []
        """The memory ids in the tool results."""

    @property
    def cited_ids(self) -> list[str]:
        return self._checker.cited_ids

    @property
    def invalid_ids(self) -> list[str]:
        """The cited ids that were not in the prompt or the tool results. They are removed from `text`."""
        return self._checker.invalid_ids

    def generate_reply(self, request: Request, toolbox: Toolbox | None = None) -> None:
        """Send `request` until the model replies without tool calls. The last round offers no tools."""
        dialogue = Dialogue(self._model, toolbox or Toolbox())
        for round_number in range(1, MAX_TOOL_ROUNDS + 2):
            self._stream_response(dialogue, request)
            if not dialogue.has_pending_calls:
                return
            dialogue.run_tools(self._window.recall_tokens)
            self.tool_result_ids = extract_cited_ids("\n".join(dialogue.tool_results))
            if round_number == MAX_TOOL_ROUNDS or dialogue.token_count > self._window.tool_tokens:
                dialogue.disable_tools()
                results_section = Section(
                    prompts.TOOL_RESULTS_HEADING, "\n".join(dict.fromkeys(reversed(dialogue.tool_results)))
                )
                request = replace(request, message_sections=[results_section, *request.message_sections])
            else:
                self._record_sent_ids(dialogue.tool_results)

    def _stream_response(self, dialogue: Dialogue, request: Request) -> None:
        messages = request.build_messages(self._window.size - dialogue.token_count)
        self._record_sent_ids(message.text for message in messages)
        raw_text, emitted_length, separator = "", 0, "\n\n" if self.text else ""
        try:
            for chunk in dialogue.stream_reply(messages):
                raw_text += chunk
                if not "<think>".startswith(raw_text.lstrip()) and (visible_text := strip_reasoning(raw_text).lstrip()):
                    self._emit_text(self._checker.feed_chunk(separator + visible_text[emitted_length:]))
                    emitted_length, separator = len(visible_text), ""
                if len(raw_text) > MAX_REPLY_CHARACTERS or (len(raw_text) > 2000 and _is_looping(raw_text[-1500:])):
                    break
        finally:
            self._emit_text(self._checker.flush_buffer())

    def _record_sent_ids(self, texts: Iterable[str]) -> None:
        self.sent_ids |= dict.fromkeys(id for text in texts for id in extract_cited_ids(text))

    def _emit_text(self, text: str) -> None:
        self.text += text
        if text and self._on_text:
            self._on_text(text)


def _is_looping(suffix: str) -> bool:
    """Return whether `suffix` is one phrase repeated. Tables and rules are exempt, as they have few letters."""
    period = suffix.find(suffix[:40], 1)
    return 0 < period < 300 and suffix[period:] == suffix[:-period] and len(re.findall(r"[^\W\d]", suffix[:period])) > 8
