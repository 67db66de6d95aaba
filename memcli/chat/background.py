"""Background processing after each reply (the "post-thinking" step of Think-in-Memory), on a worker thread."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

from memcli.arguments import list_rows
from memcli.chat.history import History
from memcli.errors import MemError
from memcli.models.llm import LanguageModel
from memcli.passes.service_context import ServiceContext
from memcli.progress import Reporter
from memcli.recall.feedback import update_ranking_weights
from memcli.store import work_queue
from memcli.store.rows import TurnRow
from memcli.store.visibility import PUBLIC


@dataclass(frozen=True)
class BackgroundJob:
    """One message and its reply, to be processed in the background.

    `sequence_number` is the work queue's counter before the message was stored. `recalled_ids` and `cited_ids` come
    from the `Reply`. If `model` is None, only the local passes run.
    """

    sequence_number: int
    message_id: str
    query: str
    recalled_ids: tuple[str, ...]
    cited_ids: tuple[str, ...]
    model: LanguageModel | None
    history: History


class BackgroundWorker(Reporter):
    """Runs jobs in order on a worker thread, and buffers their notices until `take_notices` is called.

    Jobs only update derived data, so `consolidate` makes up for a job that never runs.
    """

    def __init__(self) -> None:
        self._jobs: queue.Queue[Callable[[], None]] = queue.Queue()
        self._notices: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._seen_notices: set[str] = set()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def submit_job(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._jobs.put(job)
            if self._thread is None:
                # A daemon thread, so that Ctrl-C at exit does not wait for a model call.
                self._thread = threading.Thread(target=self._run_jobs, name="background worker", daemon=True)
                self._thread.start()

    @property
    def queued_job_count(self) -> int:
        """The number of jobs that have not started."""
        return self._jobs.qsize()

    def wait_for_jobs(self, timeout_seconds: float | None = None) -> bool:
        """Wait for all jobs. Return False if some are unfinished after `timeout_seconds`."""
        if thread := self._thread:
            thread.join(timeout_seconds)
        return not (thread and thread.is_alive())

    def notice(self, message: str) -> None:
        if message not in self._seen_notices:
            self._seen_notices.add(message)
            self._notices.put(message)

    def take_notices(self) -> list[str]:
        """Return the notices since the last call. Each distinct notice is returned once per chat."""
        return [self._notices.get() for _ in range(self._notices.qsize())]

    def _run_jobs(self) -> None:
        try:
            while job := self._dequeue_job():
                try:
                    job()
                except MemError as error:
                    self.notice(f"The message is saved, but background processing did not finish. {error}")
        finally:
            with self._lock:
                if self._thread is threading.current_thread():
                    self._thread = None

    def _dequeue_job(self) -> Callable[[], None] | None:
        with self._lock:
            if self._jobs.empty():
                self._thread = None
                return None
            return self._jobs.get()


# The passes that the chat's model reruns on the session after each reply, and their limit on model calls.
_BACKGROUND_PASSES = ("claims", "mentions", "cues")
_MAX_BACKGROUND_CALLS = 4


def run_background_job(services: ServiceContext, job: BackgroundJob, worker: BackgroundWorker) -> None:
    """Process `job` on the worker thread, with its own connection. Model calls are skipped if other jobs are queued."""
    with services.reopen_journal(worker) as worker_services:
        _process_exchange(worker_services, job, with_model=not worker.queued_job_count)
        if (model := job.model) and not worker.queued_job_count:
            model.max_calls = model.usage.calls + 1
            job.history.condense_summary(model, worker_services.store)


def _process_exchange(services: ServiceContext, job: BackgroundJob, with_model: bool) -> None:
    """Update the ranking weights from the reply's citations and run the pending passes, with `job.model` if allowed."""
    if cited_rows := list_rows(services, job.cited_ids):
        update_ranking_weights(
            services.restrict_visibility(PUBLIC), job.query, cited_rows, list_rows(services, job.recalled_ids), True
        )
    services.run_pending_passes(job.sequence_number)
    message_row = next(iter(list_rows(services, [job.message_id])), None)
    if not (with_model and (model := job.model) and isinstance(message_row, TurnRow)):
        return
    # Only this session is enqueued, so the model never receives turns that another command is importing.
    with services.store.begin_write():
        sequence_number = work_queue.get_sequence_number(services.store)
        work_queue.enqueue_units(services.store, [(name, str(message_row.session_id)) for name in _BACKGROUND_PASSES])
    model.max_calls, invalid_reply_count = model.usage.calls + _MAX_BACKGROUND_CALLS, model.usage.junk
    try:
        services.run_pending_passes(sequence_number, embed=False, model=model, model_pass_names=_BACKGROUND_PASSES)
    finally:
        services.run_pending_passes(sequence_number, embed=False)
    if model.usage.junk > invalid_reply_count:
        services.reporter.notice(
            f"Some background replies from {model.name} were unusable, so the local method was used instead."
        )
