"""Fit `plans.npz`: whether a clause with a coming date is a plan, from its cues alone and from those with its meaning.

    python -m training.plans

The examples are the model-labelled sentences of `data/plans.txt`.
"""

import random
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from memcli.agenda.clauses import clauses_of, coming_dates
from memcli.agenda.judge import Judge, embedded, features
from memcli.agenda.ruling_out import ruled_out
from memcli.models.encoder import load_encoder
from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import read_word_lists

SAID = datetime(2025, 3, 4, 9, 15, tzinfo=UTC)
# A unit vector's components are small beside cues of 0 or 1, and the same penalty would all but silence them.
MEANING_SCALE = 2.0


def jottings() -> list[str]:
    """Plans as they are noted down, with no verb: one for each kind of event."""
    chance, frames = random.Random(0), ["{} on Friday", "{} tomorrow at 4", "{} with Kim on the 19th", "{} next Monday"]
    kinds = read_word_lists(WEIGHTS / "events.txt")
    return [chance.choice(frames).format(phrases[0]) for kind, phrases in kinds.items() if " " in kind]


def examples():
    """The clause and date of each sentence that gets as far as the classifier, with its label."""
    labelled = read_word_lists(Path(__file__).parent / "data/plans.txt", "|")
    labelled["plan"] += jottings()
    for label, sentences in labelled.items():
        for sentence in sentences:
            dated = [(clause, found) for clause in clauses_of(sentence, SAID) for found in coming_dates(clause, SAID)]
            if dated and not ruled_out(*dated[0], SAID):
                yield *dated[0], label == "plan"


def fit(name, inputs, labels):
    model = LogisticRegression(C=3, max_iter=2000)
    unseen = cross_val_predict(model, inputs, labels, cv=StratifiedKFold(10, shuffle=True, random_state=0))
    print(f"{name}: {len(labels)} examples, {(unseen == labels).mean():.3f} right when held out")
    model.fit(inputs, labels)
    return np.append(model.intercept_, model.coef_[0]).astype(np.float32)


def main() -> None:
    clauses, dates, labels = zip(*examples(), strict=True)
    judge, labels = Judge(load_encoder()), np.array(labels)
    cues = np.array([features(clause, found, SAID) for clause, found in zip(clauses, dates, strict=True)])
    vectors = [judge.vector(embedded(clause)) for clause in clauses]
    readable = np.array([vector is not None for vector in vectors])
    meanings = MEANING_SCALE * np.array([vector for vector in vectors if vector is not None])
    meaning = fit("cues and meaning", np.hstack([cues[readable], meanings]), labels[readable])
    meaning[-meanings.shape[1] :] *= MEANING_SCALE
    np.savez(WEIGHTS / "plans.npz", cues=fit("cues alone", cues, labels), meaning=meaning)


if __name__ == "__main__":
    main()
