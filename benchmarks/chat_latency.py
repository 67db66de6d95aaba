"""Measure the latency that memory adds to a chat turn, from the user's message to the model request.

    python -m benchmarks.chat_latency DATA --keep DIR

All of LoCoMo is in one journal. The model is a stub that records the request time and replies immediately.
Background jobs finish between messages, as they would while the user reads and types.
"""

import random
import time
from collections.abc import Callable, Iterator
from statistics import median, quantiles

import llm

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, open_temporary_journal
from memcli import Journal


class TimingModel(llm.Model):
    model_id = "timing-stub"
    supports_tools = True
    request_time = 0.0

    def execute(
        self, prompt: llm.Prompt, stream: bool, response: llm.Response, conversation: llm.Conversation | None
    ) -> Iterator[str]:
        self.request_time = self.request_time or time.perf_counter()
        yield "I remember that well, and it is good to hear of it again."

    @llm.hookimpl
    def register_models(self, register: Callable[[llm.Model], None]) -> None:
        register(self)


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=100)
    options = parser.parse_args()
    model, merged_history = TimingModel(), datasets.merge_histories(datasets.load_locomo(options.data))
    llm.plugins.pm.register(model, name=model.model_id)
    latencies_ms = []
    # Reopen the journal so that the uncached encoder embeds each message.
    with (
        open_temporary_journal(merged_history, options.keep) as source_journal,
        Journal(source_journal.path, clock=lambda: merged_history.now) as journal,
        journal.chat(model=model.model_id) as chat,
    ):
        chat.open_conversation()
        for question in random.Random(1).sample(merged_history.questions, options.messages + 1):
            model.request_time, start_time = 0.0, time.perf_counter()
            chat.send(question.text)
            latencies_ms.append(1000 * (model.request_time - start_time))
            chat.wait_for_jobs()
    first_latency, *later_latencies = latencies_ms
    print(f"{len(merged_history.turns):,} turns; the first message: {first_latency:.0f} ms")
    print(
        f"the next {len(later_latencies)}: median {median(later_latencies):.0f} ms, "
        f"95th percentile {quantiles(later_latencies, n=20)[-1]:.0f} ms"
    )


if __name__ == "__main__":
    main()
