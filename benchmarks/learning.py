"""Simulate learning from citations, without a language model, and measure its effect on repeated and new questions.

    python -m benchmarks.learning DATA --keep DIR

Half of each LoCoMo history's questions are asked. A simulated model cites the evidence turns in the context or, with
probability `--noise`, a random turn. Recall is then measured on the other half, and on paraphrases of the first
half: a third of a question's content words are dropped and the rest shuffled.
"""

import random
from collections import defaultdict
from statistics import mean, stdev

from benchmarks import datasets, journals
from benchmarks.datasets import History, Question
from benchmarks.scratch import build_argument_parser, open_temporary_journal, select_split
from memcli import Filter, Journal
from memcli.arguments import list_rows
from memcli.generation.window import Window
from memcli.recall.feedback import update_ranking_weights
from memcli.text.words import extract_terms

TOP_K_VALUES = (1, 10)


def paraphrase_question(question: Question, rng: random.Random) -> Question:
    first_word, *remaining_words = question.text.rstrip("?").split()
    names = [word for word in remaining_words if word[0].isupper()]
    content_words = [word for word in remaining_words if extract_terms(word) and word not in names]
    sampled_words = rng.sample(content_words, len(content_words) - len(content_words) // 3)
    return Question(" ".join([first_word, *names, *sampled_words]) + "?", question.evidence, question.kind)


def measure_recall(journal: Journal, question: Question) -> list[float]:
    """Return the evidence recall of `question` at each of `TOP_K_VALUES`."""
    refs = [hit.memory.ref for hit in journal.recall(question.text, kinds=["turn"], limit=max(TOP_K_VALUES))]
    return [journals.compute_recall(question, refs[:top_k]) for top_k in TOP_K_VALUES]


def simulate_citations(journal: Journal, question: Question, noise_rate: float, rng: random.Random) -> None:
    context_ids = [
        memory_id
        for memory_id in journal.context(question.text, budget=Window().recall_tokens).memories
        if memory_id[0] == "t"
    ]
    cited_ids = [memory_id for memory_id in context_ids if journal.get(memory_id).ref in question.evidence]
    if context_ids and rng.random() < noise_rate:
        cited_ids = [rng.choice(context_ids)]
    if cited_rows := list_rows(journal.services, cited_ids):
        update_ranking_weights(
            journal.services,
            question.text,
            cited_rows,
            list_rows(journal.services, context_ids),
            True,
            Filter(private=False),
        )
        journal.services.record_uses(cited_rows, "cited")


def simulate_learning(
    journal: Journal, history: History, noise_rate: float
) -> dict[str, list[tuple[list[float], list[float]]]]:
    """Return each question's recall before and after citation feedback, by question set."""
    rng = random.Random(history.name)
    questions = rng.sample(history.questions, len(history.questions))
    training_questions, held_out_questions = questions[::2], questions[1::2]
    question_sets = {
        "the other half": held_out_questions,
        "reworded repeats": [paraphrase_question(question, rng) for question in training_questions],
    }
    initial_recalls = {
        name: [measure_recall(journal, question) for question in question_set]
        for name, question_set in question_sets.items()
    }
    for question in training_questions:
        simulate_citations(journal, question, noise_rate, rng)
    return {
        name: [
            (initial_recall, measure_recall(journal, question))
            for initial_recall, question in zip(initial_recalls[name], question_set, strict=True)
        ]
        for name, question_set in question_sets.items()
    }


def main() -> None:
    parser = build_argument_parser(__doc__, with_split=True)
    parser.add_argument("--noise", type=float, default=0.0, help="the fraction of replies that cite a random turn")
    options = parser.parse_args()
    results = defaultdict(list)
    for history in select_split(datasets.load_locomo(options.data), options.split):
        with open_temporary_journal(history, options.keep) as journal:
            for name, pairs in simulate_learning(journal, history, options.noise).items():
                results[name] += pairs
    for name, pairs in results.items():
        for index, top_k in enumerate(TOP_K_VALUES):
            initial_scores, trained_scores = ([pair[phase][index] for pair in pairs] for phase in (0, 1))
            standard_error = (
                stdev(
                    trained_score - initial_score
                    for initial_score, trained_score in zip(initial_scores, trained_scores, strict=True)
                )
                / len(pairs) ** 0.5
            )
            print(
                f"{name} ({len(pairs)}), top {top_k}: "
                f"{mean(initial_scores):.3f} -> {mean(trained_scores):.3f} (± {standard_error:.3f})"
            )


if __name__ == "__main__":
    main()
