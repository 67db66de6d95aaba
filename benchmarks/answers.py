"""Measure a language model's accuracy on LoCoMo with the journal's memory, and with only the recent turns.

    python -m benchmarks.answers DATA -m MODEL --questions 60 --window 800

Both get the same instructions and the same window. The score is the F1 of the answer's words, as in the LoCoMo paper.
"""

import random
import re
from collections import Counter, defaultdict
from statistics import mean, stdev

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, open_temporary_journal
from memcli import Filter, Journal, tools
from memcli.generation.citations import strip_citations
from memcli.generation.replies import ReplyGenerator
from memcli.generation.window import Window
from memcli.models.llm import LanguageModel
from memcli.question_answering.llm import answer_question, build_question_request
from memcli.text.tokens import count_tokens
from memcli.text.words import stem_word


def count_answer_tokens(text: str) -> Counter[str]:
    words = re.findall(r"\w+", strip_citations(text).lower())
    return Counter(stem_word(word) for word in words if word not in ("a", "an", "the", "and"))


def score_answer(reply: str, reference_answer: str) -> tuple[float, float]:
    """Return the token F1 and token recall of `reply` against `reference_answer`.

    Unlike F1, recall does not penalize verbose replies.
    """
    reply_tokens, expected_tokens = count_answer_tokens(reply), count_answer_tokens(reference_answer)
    overlap_count = (reply_tokens & expected_tokens).total()
    return 2 * overlap_count / max(reply_tokens.total() + expected_tokens.total(), 1), overlap_count / max(
        expected_tokens.total(), 1
    )


def answer_from_recent_turns(journal: Journal, question: str, model: LanguageModel, window: Window) -> str:
    lines: list[str] = []
    for turn in reversed(journal.log(limit=1000)):
        if count_tokens("\n".join([tools.format_memory(turn), *lines])) > window.size // 2:
            break
        lines.insert(0, tools.format_memory(turn))
    generator = ReplyGenerator(model, window)
    generator.generate_reply(build_question_request(question, "\n".join(lines), journal.now()))
    return generator.text


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("--questions", type=int, default=60, help="question count, sampled evenly from the histories")
    parser.add_argument("--window", type=int, default=Window().size)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print every answer")
    options = parser.parse_args()
    model, window, histories = LanguageModel(options.model), Window(options.window), datasets.load_locomo(options.data)
    rng, results, cited_answer_count = random.Random(options.seed), defaultdict(list), 0
    for index, history in enumerate(histories):
        if not (question_count := min(len(range(index, options.questions, len(histories))), len(history.questions))):
            break
        with open_temporary_journal(history, options.keep) as journal:
            for question in rng.sample(history.questions, question_count):
                # Not `Journal.ask`, whose citation feedback would affect later questions.
                memory_answer = answer_question(journal.services, question.text, model, Filter(private=False), window)
                baseline_answer = answer_from_recent_turns(journal, question.text, model, window)
                cited_answer_count += bool(memory_answer.cited)
                for name, reply in (("with memory", memory_answer.text), ("recent turns alone", baseline_answer)):
                    results[name].append(score_answer(reply, question.answer))
                if options.show:
                    print(
                        question.text,
                        question.answer,
                        repr(memory_answer.text),
                        repr(baseline_answer),
                        sep="\n  ",
                        flush=True,
                    )
    for name, rows in results.items():
        f1_scores, recalls = zip(*rows, strict=True)
        standard_error = stdev(f1_scores) / len(f1_scores) ** 0.5 if len(f1_scores) > 1 else 0
        print(
            f"{name}: F1 {mean(f1_scores):.3f} (± {standard_error:.3f}), "
            f"token recall {mean(recalls):.3f}, {len(f1_scores)} questions"
        )
    print(f"answers with a checked citation: {cited_answer_count}")


if __name__ == "__main__":
    main()
