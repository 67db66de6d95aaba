"""The slash commands of `mem chat`. Their output is never sent to the model."""

import re
from collections.abc import Callable

from memcli import Chat
from memcli.cli import render
from memcli.errors import MODEL_SELECTION_HINT, UsageError, report_unsaved_text
from memcli.journal import Journal
from memcli.text.phrases import format_id_list

SLASH_COMMANDS = {
    "recall": ("WORDS", "search the journal"),
    "remember": ("TEXT", "keep this, pinned for every chat"),
    "forget": ("[ID…]", "hide memories; with no id, the last exchange"),
    "why": ("", "what the last reply was given, and what it cited"),
    "undo": ("", "take back the last change made in this chat"),
    "incognito": ("", "stop storing what is said, or start again"),
    "model": ("[NAME]", "show the model, or change it"),
    "help": ("", "this list"),
    "exit": ("", "leave, as Ctrl-D does"),
}
_KEY_BINDINGS_HELP = "Alt-Enter, or \\ and Enter, starts a new line. Ctrl-C stops a reply."


def parse_command(message: str) -> tuple[str, str] | None:
    """Return (name, argument), or None if `message` is not a slash command. A path such as /etc/hosts is not one."""
    match = re.fullmatch(r"(?s)/([A-Za-z]+)(?:\s+(.*))?", message)
    if not match:
        return None
    name = match[1].lower()
    return "exit" if name == "quit" else name, match[2] or ""


class SlashCommands:
    """Dispatches each name in `SLASH_COMMANDS`, except `exit`, to the method `_handle_<name>`."""

    def __init__(self, journal: Journal, chat: Chat, print_result: Callable[[str], None]) -> None:
        self._journal, self._chat, self._print_result = journal, chat, print_result

    def run_command(self, name: str, argument: str) -> None:
        if name not in SLASH_COMMANDS:
            raise UsageError(f"Unknown command /{name}. /help lists the commands.")
        metavar = SLASH_COMMANDS[name][0]
        is_optional = metavar.startswith("[")
        if bool(argument) != bool(metavar) and not is_optional:
            raise UsageError(f"Usage: /{name} {metavar}".strip())
        handler = getattr(self, f"_handle_{name}")
        self._print_result(handler(argument) if metavar else handler())

    def _handle_recall(self, query: str) -> str:
        hits = self._journal.recall(query, limit=5)
        lines = [render.format_memory_line(hit.memory) + ("  (private)" if hit.memory.private else "") for hit in hits]
        return "\n".join(lines) or "Nothing matches."

    def _handle_remember(self, text: str) -> str:
        with report_unsaved_text("note", text), self._chat.track_change():
            note = self._journal.note(text)
            self._journal.pin(note.id)
        return f"Remembered and pinned as {note.id}."

    def _handle_forget(self, ids: str) -> str:
        memory_ids = ids.replace(",", " ").split() or [
            id for id in (self._chat.last_reply.message, self._chat.last_reply.id) if id
        ]
        if not memory_ids:
            raise UsageError("No stored exchange to forget. Pass memory ids, which /recall and /why list.")
        with self._chat.track_change():
            hidden_ids = [memory.id for memory in self._journal.forget(*memory_ids)]
        return f"Hid {format_id_list(hidden_ids)}. /undo brings it back." if hidden_ids else "That is hidden already."

    def _handle_why(self) -> str:
        reply = self._chat.last_reply
        cited_ids = [memory.id for memory in reply.cited]
        context_memories = self._journal.shareable([*cited_ids, *reply.recalled])
        if not context_memories:
            return "Nothing was recalled for the last message."
        lines = [
            ("* " if memory.id in cited_ids else "  ") + render.format_memory_line(memory, 76)
            for memory in context_memories
        ]
        if cited_ids and reply.id:
            lines.append(f"* marks what it cited. If that did not help: mem feedback {reply.id} --not-useful")
        return "\n".join(lines)

    def _handle_undo(self) -> str:
        return f"Took back: {self._chat.undo_last_change()}."

    def _handle_incognito(self) -> str:
        self._chat.incognito = not self._chat.incognito
        if self._chat.incognito:
            return "Incognito: nothing is stored until you type /incognito again. The model still sees it."
        return "Storing again. What was said incognito is gone."

    def _handle_model(self, name: str) -> str:
        if name:
            self._chat.use_model(name)
        return (
            f"Talking with {self._chat.model}."
            if self._chat.model
            else f"No model is selected.\n{MODEL_SELECTION_HINT}"
        )

    def _handle_help(self) -> str:
        return "\n".join(
            [
                *(
                    f"{f'/{name} {metavar}':<16}{description}"
                    for name, (metavar, description) in SLASH_COMMANDS.items()
                ),
                _KEY_BINDINGS_HELP,
            ]
        )
