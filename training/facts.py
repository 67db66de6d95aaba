"""Fit `facts.json`: logistic regression from the words around a mention to what the sentence claims of it.

    python -m training.facts longmemeval_s.json

The examples are the model-labelled sentences of `data/mentions.txt`, alone and wrapped in small talk. The mentions in
what users wrote in LongMemEval's first 30 histories stand for ordinary talk. Few of those claim anything, so all are
taken as claiming nothing, at a low weight.
"""

import argparse
import json
import lzma
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from memcli.facts.english.grammar import tokens
from memcli.facts.english.mentions import THRESHOLD, Mention, features, generalised, mentions
from memcli.models.weights import WEIGHTS
from memcli.text.sentences import split_sentences
from memcli.text.word_lists import read_word_lists

BEFORE = ["ok so", "honestly", "ugh,", "by the way,", "long day,", "sorry for the delay,", "anyway",
          "well, that is done and", "ha, yes,"]  # fmt: skip
AFTER = ["lol", ", so there is that", "and I am tired", ", which is funny", "but never mind", "!", "so keep it short",
         "today", ", thanks"]  # fmt: skip
SMALLEST_WEIGHT = 0.08
HISTORIES = 30
ORDINARY_WEIGHT = 0.4


def examples() -> list[tuple[list[str], str, str, int]]:
    """Features, kind, label, and a number that the variants of one sentence share."""
    chance, found, group = random.Random(0), [], 0
    for heading, lines in read_word_lists(Path(__file__).parent / "data/mentions.txt", "\n").items():
        kinds, _, label = heading.partition(": ")
        for sentence in lines:
            group += 1
            for number in range(max(6, len(kinds.split()))):
                kind = kinds.split()[number % len(kinds.split())]
                before, after = (chance.choice(each) if chance.random() < 0.5 else "" for each in (BEFORE, AFTER))
                said = tokens(f"{before} {sentence} {after}")
                context = generalised([token.lower() for token in said])
                found.append(
                    (features(context, Mention(said.index("X"), said.index("X") + 1, kind)), kind, label, group)
                )
    return found


def ordinary_talk(path: Path) -> list[tuple[list[str], str, str, int]]:
    """Unlabelled mentions, as `examples` gives them, with groups below zero."""
    histories = json.loads(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())
    chats = [chat for history in histories[:HISTORIES] for chat in history["haystack_sessions"]]
    texts = {turn["content"][:1000] for chat in chats for turn in chat if turn["role"] == "user"}
    found = []
    for number, sentence in enumerate(
        sorted({each for text in texts for each in split_sentences(text) if each[-1] != "?"})
    ):
        said = tokens(sentence)
        lower = [token.lower() for token in said]
        found += [
            (features(generalised(lower), each), each.kind, "none", -1 - number) for each in mentions(said, lower)
        ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("longmemeval", type=Path, help="LongMemEval-S as JSON, plain or .xz")
    rows, kinds, labels, groups = zip(*examples(), *ordinary_talk(parser.parse_args().longmemeval), strict=True)
    weighting = {"sample_weight": np.where(np.array(groups) < 0, ORDINARY_WEIGHT, 1)}
    allowed = defaultdict(set)
    for kind, label in zip(kinds, labels, strict=True):
        allowed[kind].add(label)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform([dict.fromkeys(row, 1) for row in rows])
    model, names = LogisticRegression(C=5, max_iter=150), sorted(set(labels))

    chances = cross_val_predict(
        model, matrix, labels, groups=groups, cv=GroupKFold(5), method="predict_proba", params=weighting
    )
    chances *= np.array([[name in allowed[kind] for name in names] for kind in kinds])
    guesses, truth = np.array(names)[chances.argmax(axis=1)], np.array(labels)
    claimed = (np.array(groups) > 0) & (guesses != "none") & (chances.max(axis=1) / chances.sum(axis=1) >= THRESHOLD)
    right = (claimed & (guesses == truth)).sum()
    print(
        f"{max(groups)} sentences. Held out: precision {right / claimed.sum():.2f}, "
        f"recall {right / (truth != 'none').sum():.2f}."
    )

    model.fit(matrix, labels, **weighting)
    weights = {}
    for feature, column in zip(vectorizer.feature_names_, model.coef_.T.tolist(), strict=True):
        pairs = zip(names, column, strict=True)
        if kept := {name: round(weight, 2) for name, weight in pairs if abs(weight) >= SMALLEST_WEIGHT}:
            weights[feature] = kept
    bias = dict(zip(names, model.intercept_.round(2).tolist(), strict=True))
    fitted = {"labels": {kind: sorted(each) for kind, each in allowed.items()}, "bias": bias, "weights": weights}
    (WEIGHTS / "facts.json").write_text(json.dumps(fitted, separators=(",", ":")), encoding="utf-8")


if __name__ == "__main__":
    main()
