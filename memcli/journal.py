"""`Journal`: the public API, and the only way in for the front ends. Each method calls a service function.

Service modules are imported on first use, so that a command loads only what it runs.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memcli.clock import read_system_clock
from memcli.errors import UsageError
from memcli.paths import resolve_journal_path
from memcli.progress import Reporter
from memcli.records import (
    DERIVED_KINDS,
    AddReport,
    AgendaPlan,
    Answer,
    Context,
    Conversation,
    Derived,
    DiaryReport,
    Erasure,
    Fact,
    Feedback,
    Filter,
    Finding,
    Hit,
    Insight,
    Lesson,
    Memory,
    Operation,
    PassReport,
    Profile,
    Reindexed,
    Shown,
    Source,
    Status,
    Summary,
    Topic,
    Turn,
)
from memcli.text.tokens import DEFAULT_BUDGET

if TYPE_CHECKING:
    from memcli.chat.loop import Chat
    from memcli.models.encoder import Encoder


class Journal:
    """One journal file, with a method for each `mem` command. Use it from one thread at a time, and close it.

    `path` defaults to `MEM_DB`, then to the platform's user data directory. If `create` is False, a missing file reads
    as an empty journal. `clock` returns the current time, and `reporter` receives notices and progress. `encoder`
    replaces the embedding model in tests and benchmarks. Every expected failure raises a `MemError`.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        create: bool = True,
        clock: Callable[[], datetime] = read_system_clock,
        reporter: Reporter | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        from memcli.services import JournalServices

        self.path = resolve_journal_path(path)
        self.services = JournalServices(self.path, create, clock, reporter or Reporter(), encoder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file. Every change is already committed."""
        self.services.store.close()

    def now(self) -> datetime:
        """Return the time of the journal's clock."""
        return self.services.get_current_time()

    # Input

    def add(
        self,
        *sources: Source,
        conversation: str | None = None,
        at: datetime | str | None = None,
        tags: Sequence[str] = (),
        private: bool = False,
        public: bool = False,
        reference: bool = False,
        reset: bool = False,
        me: str | None = None,
        format: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        keep_secrets: bool = False,
        again: bool = False,
        defer: bool = False,
        dry_run: bool = False,
    ) -> AddReport:
        """Import files, directories, bytes, binary streams or lists of native records, then embed and run the passes.

        A string is a path. Each file is imported in one transaction, and a rejected file is listed in the report's
        `errors`. `again` also reads the registered paths, each with its saved options. The other parameters are the
        flags of `mem add`.
        """
        from memcli.importing.service import import_sources

        return import_sources(
            self.services,
            *sources,
            conversation=conversation,
            at=at,
            tags=tags,
            private=private,
            public=public,
            reference=reference,
            reset=reset,
            me=me,
            format=format,
            encoding=encoding,
            date_order=date_order,
            keep_secrets=keep_secrets,
            again=again,
            defer=defer,
            dry_run=dry_run,
        )

    def note(
        self,
        text: str,
        *,
        at: datetime | str | None = None,
        tags: Sequence[str] = (),
        private: bool = False,
        keep_secrets: bool = False,
        defer: bool = False,
    ) -> Turn:
        """Store one note. With `defer`, only its keywords are indexed until `consolidate` runs."""
        from memcli.importing.notes import append_turn

        return append_turn(
            self.services, text, at=at, tags=tags, private=private, keep_secrets=keep_secrets, defer=defer
        )

    def say(
        self, text: str, *, conversation: str, speaker: str = "user", private: bool = False, defer: bool = False
    ) -> Turn:
        """Append one turn to `conversation`. Unlike `add`, this never treats a repeated text as a duplicate."""
        from memcli.importing.notes import append_turn

        return append_turn(
            self.services, text, conversation=conversation, speaker=speaker, private=private, defer=defer
        )

    def chat(
        self,
        *,
        model: str | None = None,
        conversation: str | None = None,
        resume: bool = False,
        persona: str | Path | None = None,
        window: int | None = None,
    ) -> Chat:
        """Start a chat, or continue the one with the key `conversation`, or with `resume` the last one.

        `persona` is "companion" or the path of a text file. A continued chat keeps its model and persona unless they
        are given. No request to the model exceeds `window` tokens.
        """
        from memcli.chat.service import start_chat

        return start_chat(
            self.services, model=model, conversation=conversation, resume=resume, persona=persona, window=window
        )

    # Retrieval

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        kinds: Iterable[str] | None = None,
        filters: Filter | None = None,
        deep: bool = False,
    ) -> list[Hit]:
        """Return up to `limit` memories that match `query`, best first.

        If `kinds` is None, a derived memory replaces its source turns where it matches better. `deep` reranks the best
        turns with a cross-encoder, which adds up to a second.
        """
        from memcli.recall.service import recall_memories

        return recall_memories(self.services, query, limit=limit, kinds=kinds, filters=filters, deep=deep)

    def wander(self, query: str, *, limit: int = 5, filters: Filter | None = None) -> list[Hit]:
        """Return turns that are loosely related to the best matches of `query`, and far apart in time."""
        from memcli.recall.service import wander_memories

        return wander_memories(self.services, query, limit=limit, filters=filters)

    def context(
        self,
        query: str | None = None,
        *,
        budget: int = DEFAULT_BUDGET,
        deep: bool = False,
        filters: Filter | None = None,
        exclude: Collection[str] = (),
    ) -> Context:
        """Return a prompt-ready block for `query`, of at most `budget` tokens of four bytes.

        It never contains private text, and is empty for small talk or if nothing matches. If `query` is None, it has
        the pins, the user's profile and the agenda. `exclude` lists the ids of memories to omit.
        """
        from memcli.context.service import build_context

        return build_context(self.services, query, budget=budget, deep=deep, filters=filters, exclude=exclude)

    def ask(
        self, question: str, *, model: str | None = None, filters: Filter | None = None, window: int | None = None
    ) -> Answer:
        """Return a model's answer to `question` from the journal alone, and log a use of each memory that it cites.

        The question is not stored. If no model is selected, the answer's text is the evidence.
        """
        from memcli.question_answering.service import ask_question

        return ask_question(self.services, question, model=model, filters=filters, window=window)

    def log(self, *, filters: Filter | None = None, limit: int | None = 20, all: bool = False) -> list[Turn]:
        """Return the last `limit` turns that match `filters`, oldest first. `all` includes forgotten turns."""
        from memcli.recall.browsing import list_turns

        return list_turns(self.services, filters=filters, limit=limit, all=all)

    def conversations(self, *, filters: Filter | None = None, limit: int | None = 20) -> list[Conversation]:
        """Return the last `limit` conversations with a turn that matches `filters`, oldest first."""
        from memcli.recall.browsing import list_conversations

        return list_conversations(self.services, filters=filters, limit=limit)

    def get(self, id: str) -> Memory:
        """Return the memory with this `id`. Unlike `show`, this logs no use."""
        from memcli.arguments import get_row

        return get_row(self.services, id).to_record()

    def show(self, id: str) -> Shown:
        """Return the memory with this `id`, with its sources, neighbours and history, and log a use of it."""
        from memcli.recall.browsing import show_memory

        return show_memory(self.services, id)

    def derived_from(self, id: str, *, kinds: Iterable[str] = DERIVED_KINDS) -> list[Derived]:
        """Return the memories of `kinds` that cite the turn `id`, except forgotten ones."""
        from memcli.recall.browsing import list_derived_memories

        return list_derived_memories(self.services, id, kinds=kinds)

    def shareable(self, ids: Iterable[str], *, filters: Filter | None = None) -> list[Memory]:
        """Return those of `ids` that may be sent to a model: public, not forgotten, and entirely within `filters`."""
        from memcli.recall.browsing import list_shareable_memories

        return list_shareable_memories(self.services, ids, filters=filters)

    # Derived memories

    def facts(
        self,
        about: str | None = None,
        *,
        all: bool = False,
        as_of: datetime | str | None = None,
        filters: Filter | None = None,
    ) -> list[Fact]:
        """Return the current facts, oldest first: of everyone but the assistant, or of `about` and their relatives.

        `all` includes superseded and merged facts, and a model's impressions. `as_of` returns the facts that were valid
        at the end of that day or period.
        """
        from memcli.facts.service import list_facts

        return list_facts(self.services, about, all=all, as_of=as_of, filters=filters)

    def profile(self, name: str | None = None, *, filters: Filter | None = None) -> Profile:
        """Return the profile of `name`. The default is the user, or else the subject with the most facts.

        Its sections omit decayed facts. Pass `Filter(private=False)` if it will be sent to a model.
        """
        from memcli.facts.service import build_profile

        return build_profile(self.services, name, filters=filters)

    def agenda(self, *, filters: Filter | None = None, all: bool = False) -> list[AgendaPlan]:
        """Return overdue deadlines, then upcoming plans by start time. `all` includes past, done and cancelled plans.

        The dates in `filters` apply to a plan's start. A recurring plan is listed at its next occurrence, or at each
        occurrence if `filters` has `until` or `on`.
        """
        from memcli.agenda.service import list_plans

        return list_plans(self.services, filters=filters, all=all)

    def agenda_ics(self, *, filters: Filter | None = None, all: bool = False) -> str:
        """Return the agenda as iCalendar. It includes upcoming cancelled plans, so that a calendar removes them."""
        from memcli.agenda.service import export_calendar

        return export_calendar(self.services, filters=filters, all=all)

    def topics(self, *, filters: Filter | None = None, limit: int | None = 20, all: bool = False) -> list[Topic]:
        """Return up to `limit` long and recent topics, newest first. `all` includes forgotten ones."""
        from memcli.topics.service import list_topics

        return list_topics(self.services, filters=filters, limit=limit, all=all)

    def summaries(self, period: str | None = None, *, filters: Filter | None = None) -> list[Summary]:
        """Return the summaries of `period` in order. If it is None, use the filtered conversation or the whole journal.

        `period` is a date expression, a conversation's key, or `day`, `week` or `month` for every summary of that
        level. Only the lines whose source turns match `filters` are kept.
        """
        from memcli.summaries.service import list_summaries

        return list_summaries(self.services, period, filters=filters)

    def insights(self, *, filters: Filter | None = None, limit: int | None = None) -> list[Insight]:
        """Return the last `limit` insights and lessons, oldest first."""
        from memcli.reflection.service import list_insights

        return list_insights(self.services, filters=filters, limit=limit)

    # Plans

    def add_plan(
        self, text: str, when: str | None = None, *, importance: float | None = None, private: bool = False
    ) -> AgendaPlan:
        """Store a note that creates a plan, and return the plan. If `when` is None, the date is parsed from `text`."""
        from memcli.agenda.service import add_plan

        return add_plan(self.services, text, when, importance=importance, private=private)

    def move_plan(self, id: str, when: str) -> AgendaPlan:
        """Reschedule the plan `id`, keeping the day or time that `when` omits. A cancelled plan is reinstated."""
        from memcli.agenda.service import move_plan

        return move_plan(self.services, id, when)

    def finish_plan(self, id: str, *, on: str | None = None) -> AgendaPlan:
        """Mark the plan `id` as done. For a recurring plan, mark only the next occurrence, or that on the day `on`."""
        from memcli.agenda.service import finish_plan

        return finish_plan(self.services, id, on=on)

    def cancel_plan(self, id: str, *, on: str | None = None) -> AgendaPlan:
        """Cancel the plan `id`, or only its occurrences in the day or period `on`."""
        from memcli.agenda.service import cancel_plan

        return cancel_plan(self.services, id, on=on)

    # Corrections

    def edit(
        self,
        id: str,
        *,
        text: str | None = None,
        at: datetime | str | None = None,
        tags: Sequence[str] = (),
        untags: Sequence[str] = (),
        private: bool | None = None,
        importance: float | None = None,
    ) -> Memory:
        """Correct the memory `id`. The correction overrides every pass, and a turn keeps its earlier revisions."""
        from memcli.corrections.editing import edit_memory

        return edit_memory(
            self.services, id, text=text, at=at, tags=tags, untags=untags, private=private, importance=importance
        )

    def forget(
        self, *ids: str, filters: Filter | None = None, matching: str | None = None, dry_run: bool = False
    ) -> list[Memory]:
        """Hide memories and those that derive only from them, and return the ones that were not already hidden.

        Select by `ids`, or by `filters` and `matching`, which matches whole words in any letter case.
        """
        from memcli.corrections.flags import forget_memories

        return forget_memories(self.services, *ids, filters=filters, matching=matching, dry_run=dry_run)

    def restore(self, *ids: str, filters: Filter | None = None, matching: str | None = None) -> list[Memory]:
        """Restore forgotten memories. One that is hidden because all its source turns are restores those too.

        A reply stays hidden while the message that it answers or a memory that it cites is forgotten.
        """
        from memcli.corrections.flags import restore_memories

        return restore_memories(self.services, *ids, filters=filters, matching=matching)

    def pin(self, *ids: str, off: bool = False) -> list[Memory]:
        """Exempt memories from decay and include them in every chat. `off` unpins them."""
        from memcli.corrections.flags import pin_memories

        return pin_memories(self.services, *ids, off=off)

    def erase(
        self,
        *ids: str,
        filters: Filter | None = None,
        matching: str | None = None,
        dry_run: bool = False,
        replies: bool = False,
    ) -> Erasure:
        """Permanently delete turns, selected as for `forget`. A fact, plan, segment or topic selects its sources.

        `replies` also erases the model's replies that depend on them, which are otherwise hidden. No import restores
        the turns, and `undo` cannot revert this.
        """
        from memcli.corrections.erasing import erase_turns

        return erase_turns(self.services, *ids, filters=filters, matching=matching, dry_run=dry_run, replies=replies)

    def feedback(self, id: str, *, useful: bool = True, query: str | None = None) -> Feedback:
        """Record whether the memory `id` was useful. For a chat's reply, this applies to the memories that it cited.

        The ranker's weights are updated if the query is known: `query`, or else the last message whose reply cited the
        memory.
        """
        from memcli.recall.feedback import record_feedback

        return record_feedback(self.services, id, useful=useful, query=query)

    def undo(self, operation: str | None = None) -> Operation:
        """Revert an operation, by default the last import or correction, and return it.

        Any text of which this deletes the only copy is reported first, as a notice.
        """
        from memcli.corrections.undo import undo_operation

        return undo_operation(self.services, operation)

    def operations(self, limit: int = 20) -> list[Operation]:
        """Return the last `limit` operations, oldest first."""
        from memcli.corrections.undo import list_operations

        return list_operations(self.services, limit)

    # Passes

    def consolidate(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Embed pending turns, run all pending work and backfill, and take the daily backup.

        With `model`, or the setting `passes.model`, a language model reprocesses the units that were processed locally,
        in at most `max_calls` calls. `rebuild` reprocesses everything, and without a model keeps a model's output.
        `dry_run` saves nothing and calls no model. If the model fails, the remaining work is done locally before
        `ModelError` is raised.
        """
        from memcli.maintenance.passes import consolidate_journal

        return consolidate_journal(self.services, model=model, max_calls=max_calls, dry_run=dry_run, rebuild=rebuild)

    def segment(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Split new turns into titled segments. The parameters are those of `consolidate`."""
        from memcli.maintenance.passes import run_passes

        return run_passes(
            self.services, "segment", ["segment"], model=model, max_calls=max_calls, dry_run=dry_run, rebuild=rebuild
        )

    def learn_segmenting(
        self, path: str | Path, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False
    ) -> Lesson:
        """Have a model rewrite its guidelines from the dialogues in `path`, and keep them if its score rises."""
        from memcli.segmentation.service import learn_guidelines

        return learn_guidelines(self.services, path, model=model, max_calls=max_calls, dry_run=dry_run)

    def compress(
        self,
        *,
        rate: float | None = None,
        method: str | None = None,
        model: str | None = None,
        max_calls: int | None = None,
        dry_run: bool = False,
        rebuild: bool = False,
    ) -> PassReport:
        """Store a copy of each segment that is shortened to about `rate` (by default 0.75) of its length.

        `method` is `local`, `llmlingua`, or `llmlingua:` and a model's name or directory. If `rate` or `method` is
        given, segments that were compressed with another are reprocessed. The other parameters are those of
        `consolidate`.
        """
        from memcli.maintenance.passes import run_passes
        from memcli.models.llmlingua import DEFAULT_LINGUA, load_lingua

        if rate is not None and not 0 < rate <= 1:
            raise UsageError("The rate is the share to keep: more than 0, and at most 1.")
        kind, _, name = (method or "").partition(":")
        if method not in (None, "local") and kind != "llmlingua":
            raise UsageError(f"There is no method {method!r}. Choose local or llmlingua.")
        if method and model:
            raise UsageError("Give either --method or --model.")
        options: dict[str, Any] = {"rate": rate, "method": kind}
        if kind == "llmlingua" and not dry_run:
            options["lingua"] = load_lingua(name or DEFAULT_LINGUA)
        return run_passes(
            self.services,
            "compress",
            ["compress"],
            model=model,
            max_calls=max_calls,
            dry_run=dry_run,
            rebuild=rebuild,
            options=options,
        )

    def join_topics(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Assign new segments to topics. The parameters are those of `consolidate`."""
        from memcli.maintenance.passes import run_passes

        return run_passes(
            self.services, "topics", ["topics"], model=model, max_calls=max_calls, dry_run=dry_run, rebuild=rebuild
        )

    def has_pending_topics(self) -> bool:
        """Return whether `join_topics` has pending work, as after a deferred import."""
        from memcli.maintenance.passes import has_pending_topics

        return has_pending_topics(self.services)

    def summarize(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Update the summaries that new or changed turns affect. The parameters are those of `consolidate`."""
        from memcli.maintenance.passes import run_passes

        return run_passes(
            self.services,
            "summarize",
            ["summarize"],
            model=model,
            max_calls=max_calls,
            dry_run=dry_run,
            rebuild=rebuild,
        )

    def merge(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Extract facts, merge duplicates, and supersede contradicted ones. Parameters are as for `consolidate`."""
        from memcli.maintenance.passes import run_passes

        options: dict[str, Any] = {"model": model, "max_calls": max_calls, "dry_run": dry_run, "rebuild": rebuild}
        return run_passes(self.services, "merge", ["claims", "merge"], **options)

    def fade(
        self, *, model: str | None = None, max_calls: int | None = None, dry_run: bool = False, rebuild: bool = False
    ) -> PassReport:
        """Supersede contradicted facts and update strengths, as `mem forget` does without a selection."""
        from memcli.maintenance.passes import run_passes

        options: dict[str, Any] = {"model": model, "max_calls": max_calls, "dry_run": dry_run, "rebuild": rebuild}
        return run_passes(self.services, "forget", ["merge", "forget"], **options)

    def reflect(
        self,
        *,
        filters: Filter | None = None,
        model: str | None = None,
        max_calls: int | None = None,
        dry_run: bool = False,
        rebuild: bool = False,
    ) -> PassReport:
        """Derive insights from recent memories, or from those that match `filters`. `insights` lists them."""
        from memcli.arguments import resolve_filter
        from memcli.maintenance.passes import run_passes

        selector = resolve_filter(self.services, filters)
        options: dict[str, Any] = {"model": model, "max_calls": max_calls, "dry_run": dry_run, "rebuild": rebuild}
        return run_passes(
            self.services,
            "reflect",
            ["cues", "reflect"],
            options={"filter": selector} if selector.is_filtered else {},
            **options,
        )

    # Maintenance

    def export(self, *, kind: str | None = None, filters: Filter | None = None) -> Iterator[dict[str, Any]]:
        """Yield the records of `mem export`: all primary data, or every memory of `kind`, including forgotten ones."""
        from memcli.importing.service import export_records

        return export_records(self.services, kind=kind, filters=filters)

    def diary(self, *, filters: Filter | None = None) -> Iterator[tuple[str, str]]:
        """Yield each day's ISO date and Markdown page. Forgotten turns are omitted."""
        from memcli.importing.service import render_diary

        return render_diary(self.services, filters=filters)

    def write_diary(self, output_directory: str | Path, *, filters: Filter | None = None) -> DiaryReport:
        """Write one page per day, and remove erased and forgotten turns from the pages of earlier exports.

        A page that was edited, or that may contain the only copy of a turn, is skipped and reported.
        """
        from memcli.importing.service import write_diary

        return write_diary(self.services, output_directory, filters=filters)

    def backup(self, path: str | Path) -> Path:
        """Write a consistent copy to `path`, or to a dated file if that is a directory, and return its path."""
        from memcli.maintenance.service import write_backup

        return write_backup(self.services, path)

    def status(self) -> Status:
        """Return the journal's counts and pending work."""
        from memcli.maintenance.service import get_status

        return get_status(self.services)

    def doctor(self, *, repair: bool = False) -> list[Finding]:
        """Check the file, the derived tables, the embedding model and the permissions.

        `repair` rebuilds invalid derived data, and never changes a turn. The tables of a corrupt file are not checked.
        """
        from memcli.maintenance.doctor import check_journal

        return check_journal(self.services, repair=repair)

    def reindex(self, embedding: str | None = None) -> Reindexed:
        """Switch to the model `embedding`. If it is None, finish an interrupted switch, or else rebuild every index.

        `embedding` is `default`, `multilingual`, a Hugging Face name, a directory, or an embedding model of `llm`.
        Recall uses the old vectors until the new ones are complete.
        """
        from memcli.embedding.service import reindex_journal

        return reindex_journal(self.services, embedding)

    def config(self) -> dict[str, Any]:
        """Return the value or default of every setting."""
        from memcli.maintenance.service import list_settings

        return list_settings(self.services)

    def configure(self, key: str, value: str | None) -> Any:
        """Parse `value` as `mem config KEY VALUE` does, store it, and return it. None resets the setting."""
        from memcli.maintenance.service import set_setting

        return set_setting(self.services, key, value)

    # Used by the front ends

    @staticmethod
    def describe_settings(key: str | None = None) -> dict[str, str]:
        """Return the help text of every setting, or of `key` alone. Raises `UsageError` for an unknown key."""
        from memcli import settings

        return {name: settings.get_declaration(name).help for name in (settings.SETTINGS if key is None else [key])}

    @staticmethod
    def list_models() -> list[str]:
        """Return the names of the language models that `llm` can use."""
        from memcli.models.llm import list_model_names

        return list_model_names()

    @staticmethod
    def preload_encoder() -> None:
        """Start loading the default embedding model in a thread, if it is already downloaded."""
        from memcli.models.preloading import preload_default_encoder

        preload_default_encoder()
