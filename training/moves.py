"""Fit `moves.npy`: whether a message that names a date moves a known plan to it.

    python -m training.moves

The examples are the model-labelled messages of `data/moves.txt`. Whole lines are held out, so the figures are for kinds
of wording that were not fitted on.
"""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from memcli.agenda.judge import Judge
from memcli.agenda.moves import LIKELY, embedded, may_move
from memcli.models.encoder import load_encoder
from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import read_word_lists


def main() -> None:
    labelled = read_word_lists(Path(__file__).parent / "data/moves.txt", "\n")
    examples = [(text, label, line) for label in labelled for line in labelled[label] for text in line.split(" | ")]
    texts, labels, lines = zip(*examples, strict=True)
    judge, moved = Judge(load_encoder()), np.array(labels) == "moved"
    vectors, model = np.array([judge.vector(embedded(text)) for text in texts]), LogisticRegression(C=30, max_iter=2000)
    unseen = cross_val_predict(model, vectors, moved, groups=lines, cv=GroupKFold(10), method="predict_proba")
    taken = (unseen[:, 1] >= LIKELY) & [may_move(text) for text in texts]
    print(f"held out: {taken[moved].mean():.2f} of moves are found, {taken[~moved].mean():.2f} of the rest mistaken")
    model.fit(vectors, moved)
    np.save(WEIGHTS / "moves.npy", np.append(model.intercept_, model.coef_[0]).astype(np.float32))


if __name__ == "__main__":
    main()
