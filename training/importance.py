"""Fit `importance.npy`: a ridge regression from a text's embedding to its importance.

    python -m training.importance

The examples are the model-labelled sentences of `data/importance.txt` and the English phrases of `stakes.txt`. They
are augmented with date templates, so that a date alone does not predict importance.
"""

import random
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from memcli.models.encoder import load_encoder
from memcli.models.weights import WEIGHTS
from memcli.text.word_lists import read_word_lists
from memcli.text.words import has_cjk

DATE_TEMPLATES = [
    "{} on Friday",
    "{} next Tuesday at 3pm",
    "oh and {} is on the 14th of May",
    "I've got {} tomorrow morning",
    "remind me: {}, this Saturday at 7",
    "{} in two weeks",
    "so, {} yesterday",
]


def build_examples() -> list[tuple[str, float, int]]:
    """Return (text, label, group id) tuples. The augmentations of one example share a group id."""
    rng = random.Random(0)
    labelled_lists = [
        read_word_lists(WEIGHTS / "stakes.txt"),
        read_word_lists(Path(__file__).parent / "data/importance.txt", "\n"),
    ]
    base_examples = [
        (text, float(level))
        for texts_by_level in labelled_lists
        for level in texts_by_level
        for text in texts_by_level[level]
        if not has_cjk(text)
    ]
    return [
        (template.format(text), level, group_id)
        for group_id, (text, level) in enumerate(base_examples)
        for template in ["{}", *rng.sample(DATE_TEMPLATES, 2 if level > 0.1 else 0)]
    ]


def main() -> None:
    texts, levels, groups = zip(*build_examples(), strict=True)
    vectors, labels = load_encoder().encode(texts), np.array(levels)
    model = Ridge(alpha=1.0)
    held_out_predictions = cross_val_predict(model, vectors, labels, groups=groups, cv=GroupKFold(5))
    pairwise_accuracy = (held_out_predictions[labels >= 0.85, None] > held_out_predictions[None, labels <= 0.15]).mean()
    print(
        f"{len(set(groups))} examples. Held out, high stakes rank above low ones in {pairwise_accuracy:.3f} of pairs."
    )
    model.fit(vectors, labels)
    np.save(WEIGHTS / "importance.npy", np.append(model.coef_, model.intercept_).astype(np.float32))


if __name__ == "__main__":
    main()
