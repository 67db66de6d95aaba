"""The chat loop: store each message, generate a reply from recalled memories, then process both in the background."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import cast

from memcli import tools
from memcli.agenda.service import list_plans
from memcli.arguments import get_row, list_rows
from memcli.chat.background import BackgroundJob, BackgroundWorker, run_background_job
from memcli.chat.history import History, HistoryView, build_recall_query
from memcli.chat.preferences import Preferences, save_preferences
from memcli.context import open_items
from memcli.context.query_types import is_small_talk
from memcli.context.service import build_context
from memcli.corrections.undo import list_operations, undo_operation
from memcli.errors import ModelError, NotFoundError, UsageError, report_unsaved_text
from memcli.generation import prompts
from memcli.generation.masking import mask_message
from memcli.generation.replies import ReplyGenerator, select_toolbox
from memcli.generation.window import Request, Section, Window
from memcli.models.dialogue import Message, Toolbox
from memcli.models.llm import LanguageModel, get_user_default_model, load_selected_model
from memcli.passes.service_context import ServiceContext
from memcli.recall.browsing import list_shareable_memories
from memcli.recall.service import recall_memories
from memcli.records import NO_MODEL, Filter, Reply
from memcli.store import chat as queries
from memcli.store import labels, settings, turns, work_queue
from memcli.store.filters import Selector
from memcli.store.rows import TurnRow, compute_conversation_uid
from memcli.store.visibility import PUBLIC
from memcli.text.cleaning import collapse_whitespace
from memcli.text.tokens import truncate_text

TRUNCATION_MARKER = " […]"
_ASKED_IDS_SETTING = "chat.asked"
_RELATED_MEMORY_COUNT = 3


@dataclass(frozen=True)
class _IncognitoMessage:
    message: Message
    cited_ids: tuple[str, ...] = ()


class Chat:
    """One conversation with a model. Use `Journal.chat` in a `with` block, which waits for background jobs on exit.

    `model` is None if no model is selected: messages are then stored, and related memories are recalled.
    """

    def __init__(
        self,
        services: ServiceContext,
        *,
        preferences: Preferences,
        conversation: str,
        window: Window,
    ) -> None:
        self._services, self._store, self._window = services, services.store, window
        self._preferences = preferences
        self._persona = truncate_text(prompts.read_persona(preferences.persona), window.persona_tokens)
        self._history, self._worker = History(self._store, conversation, window), BackgroundWorker()
        self._incognito_messages: list[_IncognitoMessage] | None = None
        self._opening_item: open_items.OpenItem | None = None
        self._notices: list[str] = []
        self._changes: list[list[str]] = []
        self._last_operation_id = 0
        self._toolboxes: dict[tuple[str, bool], Toolbox] = {}
        self._on_change: Callable[[str], None] | None = None
        self._model: LanguageModel | None = None
        self._background_model: LanguageModel | None = None
        self.conversation = conversation
        self.last_reply = Reply()
        """The latest reply, even if it failed or was interrupted."""
        model_name = preferences.model or services.get_setting("chat.model")
        self.needs_model_selection = not (model_name or get_user_default_model())
        """Whether the user has neither selected a model nor declined one."""
        self._load_model(model_name)
        # Recall runs on a second connection, in a snapshot from before the message was stored. Dropping the message
        # from the results is not enough: as its own best match, it would lower the scores of the true matches.
        self._snapshot = services.reopen_journal(services.reporter)

    def __enter__(self) -> Chat:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self._snapshot.store.close()
        if not isinstance(error, KeyboardInterrupt):
            self.wait_for_jobs()

    @property
    def model(self) -> str | None:
        return self._model.name if self._model else None

    def use_model(self, name: str | None) -> None:
        """Switch to the model `name`, or to "none". On a `ModelError`, the current model is unchanged."""
        self._load_model(name)
        if name and not self._model:
            self._preferences = replace(self._preferences, model=NO_MODEL)
        save_preferences(self._store, self.conversation, self._preferences)

    def _load_model(self, name: str | None) -> None:
        self._model = load_selected_model(name)
        self._background_model = self._model and LanguageModel(self._model.name, window=self._window.size)
        if self._model:
            self._preferences = replace(self._preferences, model=self._model.name)

    @property
    def incognito(self) -> bool:
        """Whether storing and learning are disabled. Setting it to False discards the incognito messages."""
        return self._incognito_messages is not None

    @incognito.setter
    def incognito(self, enabled: bool) -> None:
        self._incognito_messages = (self._incognito_messages or []) if enabled else None

    def wait_for_jobs(self, timeout_seconds: float | None = None) -> bool:
        """Wait for the background jobs of all replies. Return False if some are unfinished after `timeout_seconds`."""
        return self._worker.wait_for_jobs(timeout_seconds)

    def take_notices(self) -> list[str]:
        """Return the notices since the last call: text that was withheld from the model, and background failures."""
        notices, self._notices = self._notices, []
        return [*notices, *self._worker.take_notices()]

    @contextmanager
    def track_change(self) -> Iterator[ServiceContext]:
        """Record the operations made inside the block as one change, for `undo_last_change`."""
        self._last_operation_id = max(
            (int(operation.id[1:]) for operation in list_operations(self._services, 1)), default=0
        )
        yield self._services
        if operation_ids := queries.list_manual_operations_after(self._store, self._last_operation_id):
            self._changes.append(operation_ids)

    def undo_last_change(self) -> str:
        """Undo the last change that a tool or a slash command made in this chat, and return its description."""
        if not self._changes:
            raise NotFoundError("This chat has no changes to undo. Run `mem undo --list` to see other operations.")
        undone_operations = [
            undo_operation(self._services, operation_id) for operation_id in reversed(self._changes.pop())
        ]
        return f"{undone_operations[-1].command} {undone_operations[-1].summary}"

    def list_recent_messages(self) -> list[Message]:
        """Return the recent turns that fit in the context window."""
        return self._history.read_view().recent_messages

    def open_conversation(self) -> str | None:
        """Load the models and tools. Return an opening question for a new conversation, if any; each is asked once."""
        if self._store.get_counter("turns"):
            build_context(self._snapshot, "loading the models", budget=1)
        if self._model:
            self._get_toolbox(self._model)
        self._opening_item = None if self.list_recent_messages() else self._take_open_item()
        return self._opening_item.question if self._opening_item else None

    def send(
        self,
        message: str,
        on_text: Callable[[str], None] | None = None,
        on_change: Callable[[str], None] | None = None,
    ) -> Reply:
        """Store `message` and generate a reply. `on_text` receives the streamed text, and `on_change` each tool change.

        If the model fails (`ModelError`) or the user interrupts, the message and the partial reply are still stored.
        Raises `StoreError`, with the unsaved text in its message, if the message or the reply cannot be stored.
        """
        if not message.strip():
            raise UsageError("The message is empty.")
        sequence_number, query = 0, ""
        self.last_reply, self._on_change = Reply(complete=False), on_change
        try:
            self._set_background_paused(True)
            with ExitStack() as stack:
                with report_unsaved_text("message", message):
                    sequence_number = work_queue.get_sequence_number(self._store)
                    stack.enter_context(self._snapshot.store.begin_read())
                    earlier_turn_count = self._snapshot.store.get_counter(
                        "turns"
                    )  # The snapshot starts at this first read.
                    masked_text = self._save_message(message)
                if masked_text is None:
                    self.last_reply = replace(self.last_reply, complete=True)
                    return self.last_reply
                history = self._history.read_view(excluded_id=self.last_reply.message)
                messages = [*history.recent_messages, *self._list_incognito_messages()[:-1]]
                history = replace(history, recent_messages=messages)
                query = build_recall_query(masked_text, history.recent_messages)
                context_text = self._recall_context(query, history, earlier_turn_count)
            if self._model:
                self._generate_reply(self._model, self._build_request(masked_text, context_text, history), on_text)
            else:
                self.last_reply = replace(self.last_reply, complete=True)
        finally:
            self._set_background_paused(False)
            if self.last_reply.message:
                self._submit_background_job(sequence_number, self.last_reply.message, query)
        if not self._model:
            self._worker.wait_for_jobs()  # Fast without a model, and it embeds this message for the next recall.
        return self.last_reply

    def _set_background_paused(self, is_paused: bool) -> None:
        """Pause or resume background model calls, because a local server handles one request at a time.

        The next background job covers the turns of a job that was paused.
        """
        if self._background_model:
            self._background_model.paused = is_paused

    def _save_message(self, message: str) -> str | None:
        """Store `message` and return its masked text, or None if none of it may be sent to the model."""
        masked_text, has_password = mask_message(message)
        if self._incognito_messages is not None:
            self._incognito_messages.append(_IncognitoMessage(Message("user", masked_text)))
        else:
            with self._store.begin_write():
                if self._opening_item and list_shareable_memories(self._services, [self._opening_item.memory_id]):
                    _store_reply(
                        self._services, self._opening_item.question, self.conversation, [self._opening_item.memory_id]
                    )
                turn = self._services.append_turn(message, conversation=self.conversation, defer=True)
                save_preferences(self._store, self.conversation, self._preferences)
            self._opening_item, self.last_reply = None, replace(self.last_reply, message=turn.id)
            is_labelled = labels.is_conversation_private(self._store, compute_conversation_uid(self.conversation))
            if self._model and (is_labelled or (turn.private and not has_password)):
                self._notices.append(f"{turn.id} is stored as private, so it was not sent to {self.model}.")
                return None
        if has_password and self._model:
            self._notices.append(f"The message states a password, which was masked for {self.model}.")
        return masked_text

    def _list_incognito_messages(self) -> list[Message]:
        """Return the incognito messages, except replies that cite a memory that is no longer shareable."""
        entries = self._incognito_messages or ()
        return [
            entry.message
            for entry in entries
            if len(list_shareable_memories(self._services, entry.cited_ids)) == len(entry.cited_ids)
        ]

    def _recall_context(self, query: str, history: HistoryView, earlier_turn_count: int) -> str:
        """Return the context text for `query`, and record the recalled ids in `last_reply`."""
        text = ""
        recalled_ids: tuple[str, ...] = ()
        if self._model is None:
            if earlier_turn_count and not is_small_talk(query):
                recalled_ids = tuple(
                    hit.memory.id for hit in recall_memories(self._snapshot, query, limit=_RELATED_MEMORY_COUNT)
                )
        # Skip the search if the window contains every turn: it would only warn that nothing is embedded yet.
        elif earlier_turn_count > len(history.recent_ids):
            context = build_context(
                self._snapshot, query, budget=self._window.recall_tokens, exclude=history.recent_ids
            )
            text, recalled_ids = context.text, tuple(context.memories)
        self.last_reply = replace(self.last_reply, recalled=recalled_ids)
        return text

    def _build_request(self, user_text: str, context_text: str, history: HistoryView) -> Request:
        window = self._window
        sections = [Section(prompts.RECALL_HEADING, context_text)]
        # If there was no opening question (as in a pipe), follow up on an open item after a first greeting.
        if (
            not (history.recent_messages or self.incognito)
            and is_small_talk(user_text)
            and (open_item := self._take_open_item())
        ):
            sections.append(Section(prompts.OPEN_ITEM_HEADING, open_item.question))
        system_sections = [
            Section(prompts.LESSONS_HEADING, self._format_latest_memories("insight", "lesson", window.lesson_tokens)),
            Section(prompts.PROFILE_HEADING, build_context(self._services, budget=window.profile_tokens).text),
            Section(prompts.SUMMARY_HEADING, history.summary),
            Section(
                prompts.SELF_DESCRIPTION_HEADING,
                self._format_latest_memories("cue", "itself", window.lesson_tokens // 2),
            ),
        ]
        instructions = prompts.build_chat_instructions(self._persona, self._services.get_current_time())
        message = prompts.MESSAGE_TEMPLATE.format(user_text) if context_text else user_text
        return Request(instructions, message, system_sections, sections, history.recent_messages)

    def _format_latest_memories(self, kind: str, lookup: str, max_tokens: int) -> str:
        """Format the latest memories of `kind` with the key `lookup`, newest first, within `max_tokens`."""
        rows = queries.list_latest_by_lookup(self._store, PUBLIC, kind, lookup, 20)
        lines = {collapse_whitespace(row.text): f"[t{row.sources[0]}]" for row in rows}
        return truncate_text("\n".join(f"{citation} {text}" for text, citation in lines.items()), max_tokens)

    def _generate_reply(self, model: LanguageModel, request: Request, on_text: Callable[[str], None] | None) -> None:
        """Stream the reply to `request` and store it, even if it is incomplete. Raises `ModelError` if it is empty."""
        generator, toolbox, complete = ReplyGenerator(model, self._window, on_text), self._get_toolbox(model), False
        if toolbox:
            request.instructions += f" {prompts.TOOL_INSTRUCTIONS}"
        try:
            generator.generate_reply(request, toolbox)
            complete = True
        finally:
            text = generator.text.strip()
            self.last_reply = replace(
                self.last_reply,
                text=text,
                id=self._save_reply(text if complete else text + TRUNCATION_MARKER, generator.cited_ids)
                if text
                else None,
                cited=tuple(list_shareable_memories(self._services, generator.cited_ids)),
                recalled=tuple(dict.fromkeys([*self.last_reply.recalled, *generator.tool_result_ids])),
                complete=complete,
            )
        if not text and not self.last_reply.changes:
            saved_notice = "" if self.incognito else " Your message is saved."
            raise ModelError(f"The model {model.name} sent an empty reply.{saved_notice} Try again.")

    def _get_toolbox(self, model: LanguageModel) -> Toolbox:
        """Return the largest tool set whose definitions fit in the window. In incognito mode it is read-only."""
        if (key := (model.name, self.incognito)) not in self._toolboxes:
            read_tools: list[tools.ToolDefinition] = [tools.recall, tools.show, tools.agenda]
            writable_tool_sets = [
                [*read_tools, *tools.WRITE_TOOLS, *tools.CORRECTION_TOOLS],
                [tools.recall, *tools.WRITE_TOOLS],
            ]
            tool_sets = [*([read_tools] if self.incognito else writable_tool_sets), [tools.recall]]
            bound_tool_sets = [
                tools.bind_tools(definitions, self.track_change, on_change=self._report_change)
                for definitions in tool_sets
            ]
            self._toolboxes[key] = select_toolbox(model, self._window, *bound_tool_sets)
        return self._toolboxes[key]

    def _report_change(self, change: str) -> None:
        if operation_ids := queries.list_manual_operations_after(self._store, self._last_operation_id):
            description = f"{change} (mem undo {operation_ids[0]})"
            self.last_reply = replace(self.last_reply, changes=(*self.last_reply.changes, description))
            if self._on_change:
                self._on_change(description)

    def _save_reply(self, text: str, cited_ids: Sequence[str]) -> str | None:
        if self._incognito_messages is not None:
            self._incognito_messages.append(_IncognitoMessage(Message("assistant", text), tuple(cited_ids)))
            return None
        with report_unsaved_text("reply", text):
            return _store_reply(self._services, text, self.conversation, cited_ids)

    def _submit_background_job(self, sequence_number: int, message_id: str, query: str) -> None:
        reply, model = self.last_reply, self._background_model if self.last_reply.complete else None
        cited_ids = tuple(memory.id for memory in reply.cited)
        job = BackgroundJob(sequence_number, message_id, query, reply.recalled, cited_ids, model, self._history)
        self._worker.submit_job(lambda: run_background_job(self._services, job, self._worker))

    def _take_open_item(self) -> open_items.OpenItem | None:
        """Return the highest-priority open item, if any, and record that it has been asked about."""
        now, store = self._services.get_current_time(), self._store
        since = now - open_items.LOOKBACK_PERIOD
        user_turns = [
            turn
            for turn in turns.list_latest_turns(store, Selector(PUBLIC, since, now, speakers=("me",)), 300)
            if not turn.reference
        ]
        asked_ids = settings.get_setting(store, _ASKED_IDS_SETTING, [])
        open_item = open_items.select_open_item(
            user_turns,
            list_plans(self._services.restrict_visibility(PUBLIC), filters=Filter(since=since, until=now), all=True),
            asked_ids,
            now,
        )
        if open_item:
            settings.set_setting(store, _ASKED_IDS_SETTING, [*asked_ids[-99:], open_item.memory_id])
        return open_item


def _store_reply(services: ServiceContext, text: str, conversation: str, cited_ids: Sequence[str]) -> str:
    """Store a reply and its citations in one transaction, so that it inherits their flags. Return its id."""
    with services.store.begin_write():
        cited_rows = list_rows(services, cited_ids)
        # A memory that was removed while the reply streamed cannot propagate its flags.
        is_private = len(cited_rows) < len(cited_ids)
        reply = services.append_turn(
            text, conversation=conversation, speaker="assistant", private=is_private, defer=True
        )
        services.record_uses(cited_rows, "cited", reply=cast(TurnRow, get_row(services, reply.id)))
    return reply.id
