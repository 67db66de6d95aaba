"""The read-eval-print loop of `mem chat`, for a terminal or piped input."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from memcli import Chat
from memcli.cli import editor, output, render
from memcli.cli.signals import Terminated
from memcli.cli.slash_commands import SLASH_COMMANDS, SlashCommands, parse_command
from memcli.errors import MODEL_SELECTION_HINT, MemError, ModelError, StoreError, UsageError
from memcli.journal import Journal
from memcli.records import NO_MODEL, Filter, Reply
from memcli.text.cleaning import strip_control_codes

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession

_HISTORY_SIZE = 200


class ChatRepl:
    """Reads messages and prints replies. With piped input, replies go to stdout and notices to stderr."""

    def __init__(self, journal: Journal, chat: Chat, as_json: bool = False) -> None:
        self._journal, self._chat, self._as_json = journal, chat, as_json
        self._notice_console = output.create_console(stderr=True)
        self._commands = SlashCommands(journal, chat, self._print_notice)
        self._is_interactive = self._has_store_error = False

    def run_piped(self, by_line: bool) -> bool:
        """Send stdin as one message, or one per line if `by_line`. Returns False if any message failed."""
        self._warn_if_no_model()
        is_successful = True
        lines = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        for message in map(str.strip, lines if by_line else [editor.read_stdin()]):
            if not message and not by_line:
                raise UsageError('stdin is empty. Pipe a message: echo "hello" | mem chat')
            if by_line and parse_command(message) == ("exit", ""):
                break
            is_successful &= not message or self._handle_message(message, allow_commands=by_line)
        self._wait_for_background_jobs()
        return is_successful

    def run_interactive(self) -> bool:
        """Run the prompt loop until Ctrl-D. Returns False if it ended because the journal could not be written.

        Ctrl-C stops a reply or clears the line, and exits if pressed twice on an empty line.
        """
        # Notices share the reply's console, because only that console can print above its live display.
        self._is_interactive, self._notice_console = True, output.create_console()
        if self._chat.needs_model_selection and not self._prompt_for_model():
            return True
        prompt_session, is_exit_hint_shown = self._create_prompt_session(), False
        self._print_greeting()
        while not self._has_store_error:
            try:
                message = prompt_session.prompt("incognito> " if self._chat.incognito else "> ").strip()
            except EOFError:
                break
            except Terminated:
                raise
            except KeyboardInterrupt:
                if is_exit_hint_shown and not prompt_session.default_buffer.text:
                    break
                if is_exit_hint_shown := not prompt_session.default_buffer.text:
                    self._print_notice("To exit, press Ctrl-D, or Ctrl-C again.")
                continue
            if parse_command(message) == ("exit", ""):
                break
            if message:
                is_exit_hint_shown = False
                self._handle_interruptible_message(message)
        self._wait_for_background_jobs()
        return not self._has_store_error

    def _prompt_for_model(self) -> bool:
        """Ask which model to use, and save the answer as `chat.model`. Returns False on Ctrl-D."""
        from prompt_toolkit import prompt
        from prompt_toolkit.completion import WordCompleter

        self._print_notice(
            "No language model is selected. The one that you select receives your messages and related public "
            "memories.\nType its name (Tab lists the names), or press Enter for none.",
            style="none",
        )
        completer = WordCompleter(self._journal.list_models(), sentence=True, match_middle=True)
        while True:
            try:
                name = prompt("Model [none]: ", completer=completer, complete_while_typing=False).strip() or NO_MODEL
                if name.lower() != NO_MODEL:
                    self._chat.use_model(name)
            except EOFError:
                return False
            except ModelError as error:
                output.print_error(str(error))
            else:
                self._print_notice(f"Saved as chat.model: {self._journal.configure('chat.model', name)}.")
                return True

    def _handle_interruptible_message(self, message: str) -> None:
        try:
            self._handle_message(message, allow_commands=True)
        except Terminated:
            raise
        except KeyboardInterrupt:
            self._print_notice("Stopped.")
        output.write_text("")

    def _handle_message(self, message: str, allow_commands: bool) -> bool:
        try:
            if allow_commands and (command := parse_command(message)):
                self._commands.run_command(*command)
            else:
                self._print_sources(self._send_message(message))
        except MemError as error:
            output.print_error(str(error))
            self._has_store_error |= isinstance(error, StoreError)
            return False
        finally:
            for notice in self._chat.take_notices():
                self._print_notice(notice)
        return True

    def _send_message(self, message: str) -> Reply:
        if self._as_json:
            reply = self._chat.send(message)
            output.write_json(reply)
            return reply
        if not (self._is_interactive and self._chat.model):
            return self._send_with_plain_output(message)
        from memcli.cli.streaming import MarkdownStream

        with MarkdownStream(self._notice_console) as stream:
            return self._chat.send(message, stream.write, self._make_change_callback(stream.flush))

    def _send_with_plain_output(self, message: str) -> Reply:
        last_chunk = ""

        def write_chunk(text: str) -> None:
            nonlocal last_chunk
            last_chunk = text
            output.write_text(strip_control_codes(text), end="")

        def end_line() -> None:
            if last_chunk and not last_chunk.endswith("\n"):
                write_chunk("\n")

        try:
            return self._chat.send(message, write_chunk, self._make_change_callback(end_line))
        finally:
            end_line()

    def _make_change_callback(self, flush_output: Callable[[], None]) -> Callable[[str], None]:
        def print_change(change: str) -> None:
            flush_output()
            self._print_notice(change, "yellow")

        return print_change

    def _print_sources(self, reply: Reply) -> None:
        if self._chat.model is None:
            save_status = "Not saved." if self._chat.incognito else "Saved."
            related_lines = [
                render.format_memory_line(self._journal.get(id), self._notice_console.width - 2)
                for id in reply.recalled
            ]
            self._print_notice(
                "\n  ".join([f"{save_status} Related:" if related_lines else save_status, *related_lines])
            )
        elif reply.cited:
            excerpt_length = max(12, (self._notice_console.width - 6) // len(reply.cited) - 18)
            citations = [
                f"{memory.id} {memory.time.date()} {render.shorten_text(memory.text, excerpt_length)}"
                for memory in reply.cited
            ]
            cited_ids = ", ".join(memory.id for memory in reply.cited)
            self._print_notice(f"From {' · '.join(citations) if len(citations) < 3 else cited_ids}")

    def _print_notice(self, text: str, style: str = "dim") -> None:
        self._notice_console.print(strip_control_codes(text), style=style, soft_wrap=not self._is_interactive)

    def _warn_if_no_model(self) -> None:
        if self._chat.model is None:
            self._print_notice(
                f"With no language model, this saves what you type and shows related memories.\n{MODEL_SELECTION_HINT}"
            )

    def _print_greeting(self) -> None:
        from memcli.cli.streaming import parse_markdown

        self._warn_if_no_model()
        model_notice = f"Talking with {self._chat.model}. " if self._chat.model else ""
        self._print_notice(f"{model_notice}/help lists commands. Ctrl-D leaves.\n")
        for turn in self._chat.list_recent_messages()[-2:]:
            excerpt = render.shorten_text(turn.text, 300)
            self._print_notice(f"> {excerpt}" if turn.role == "user" else f"{excerpt}\n")
        if opening_message := self._chat.open_conversation():
            self._notice_console.print(parse_markdown(opening_message))
            output.write_text("")

    def _wait_for_background_jobs(self) -> None:
        if self._is_interactive and not self._has_store_error and not self._chat.wait_for_jobs(1.0):
            self._print_notice("Finishing background jobs. The chat is saved, so Ctrl-C can skip this.")
        self._chat.wait_for_jobs()
        for notice in self._chat.take_notices():
            self._print_notice(notice)

    def _create_prompt_session(self) -> PromptSession[str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import WordCompleter
        from prompt_toolkit.history import InMemoryHistory
        from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

        key_bindings = KeyBindings()

        @key_bindings.add("enter")
        def handle_enter(event: KeyPressEvent) -> None:
            if event.current_buffer.document.text_before_cursor.endswith("\\"):
                event.current_buffer.delete_before_cursor()
                event.current_buffer.insert_text("\n")
            else:
                event.current_buffer.validate_and_handle()

        key_bindings.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        # Load the history from the journal, because a separate history file would retain erased text.
        history_turns = self._journal.log(
            filters=Filter(speakers=("user",), source="chat", private=False), limit=_HISTORY_SIZE
        )
        return PromptSession(
            # The source filter also matches paths such as chat.txt.
            history=InMemoryHistory([turn.text for turn in history_turns if turn.source == "chat"]),
            completer=WordCompleter([f"/{name}" for name in SLASH_COMMANDS], sentence=True),
            complete_while_typing=False,
            key_bindings=key_bindings,
            multiline=True,
            reserve_space_for_menu=0,
        )
