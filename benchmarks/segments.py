"""Score the local boundary model, for each of its three sets of weights.

    python -m benchmarks.segments DATA --keep DIR [--split dev]

DATA contains `tiage/`, `superdialseg/`, `memorybank/` and `locomo/`. No weights were fitted on the last two: their
conversations are concatenated, with the joins as the only boundaries. `--split dev` is for tuning.
"""

import random
from collections.abc import Sequence
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.scratch import build_argument_parser, load_cached_encoder
from memcli.models.encoder import DEFAULT_ENCODER, Encoder, Vectors
from memcli.segmentation.boundaries import compute_boundary_scores, find_peaks, split_long_segments
from memcli.segmentation.evaluation import Example, compute_score, read_examples
from memcli.text.sentences import split_passages, strip_speaker_names


def embed_turns(example: Example, encoder: Encoder) -> Vectors:
    """Return a vector per turn, computed as in the journal: the normalized mean of its passage vectors."""
    passages_by_turn = [
        [strip_speaker_names(passage, example.speakers) for passage in split_passages(text)] for text in example.texts
    ]
    passage_vectors = encoder.encode([passage for turn_passages in passages_by_turn for passage in turn_passages])
    sums = np.add.reduceat(passage_vectors, [0, *accumulate(map(len, passages_by_turn[:-1]))])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def concatenate_dialogues(parts: Sequence[Example], dialogue_count: int, seed: int = 0) -> list[Example]:
    """Return `dialogue_count` dialogues, each concatenating two to six random `parts` with their boundaries."""
    rng, dialogues = random.Random(seed), []
    for _ in range(dialogue_count):
        speakers, texts, boundaries = (), (), set()
        for part in rng.sample(parts, rng.randint(2, 6)):
            boundaries |= {len(texts) + boundary for boundary in (0, *part.boundaries)}
            speakers, texts = speakers + part.speakers, texts + part.texts
        dialogues.append(Example(speakers, texts, frozenset(boundaries - {0})))
    return dialogues


def extract_dialogues(histories: Sequence[datasets.History], turn_slice: slice = slice(None)) -> list[Example]:
    """Return `turn_slice` of each conversation as a single-topic dialogue."""
    dialogues = []
    for history in histories:
        for _, group in groupby(history.turns, lambda turn: turn["conversation"]):
            if len(turns := list(group)[turn_slice]) > 1:
                speakers, texts = zip(*((turn["speaker"], turn["text"].strip()) for turn in turns), strict=True)
                dialogues.append(Example(speakers, texts, frozenset()))
    return dialogues


def build_concatenated_datasets(data_directory: Path, split: str) -> dict[str, list[Example]]:
    """Return data sets of concatenated unrelated conversations. The two splits share no history."""
    history_slice = slice(0 if split == "dev" else 1, None, 2)
    return {
        "joined MemoryBank, English": concatenate_dialogues(
            extract_dialogues(datasets.load_memorybank(data_directory, "en")[history_slice]), 200
        ),
        "joined MemoryBank, Chinese": concatenate_dialogues(
            extract_dialogues(datasets.load_memorybank(data_directory, "cn")[history_slice]), 200
        ),
        # A whole LoCoMo conversation has several topics, none labelled. Its first six turns mostly have one.
        "joined LoCoMo openings": concatenate_dialogues(
            extract_dialogues(datasets.load_locomo(data_directory)[history_slice], slice(6)), 200
        ),
    }


def predict_boundaries(example: Example, vectors: Vectors | None, encoder_name: str) -> list[int]:
    scores = compute_boundary_scores(example.texts, vectors, encoder_name)
    return split_long_segments([0, *find_peaks(scores)], scores, vectors)[1:]


def main() -> None:
    options = build_argument_parser(__doc__, with_split=True).parse_args()
    encoder = load_cached_encoder(options.keep)
    labelled_datasets = {
        name: read_examples(options.data / name / f"{options.split}.jsonl") for name in ("tiage", "superdialseg")
    }
    print(f"{'':28} vectors  similarities  words")
    for name, examples in (labelled_datasets | build_concatenated_datasets(options.data, options.split)).items():
        predictions = []
        for example in examples:
            vectors = embed_turns(example, encoder) if encoder.can_read(" ".join(example.texts)) else None
            configurations = ((vectors, DEFAULT_ENCODER), (vectors, "another encoder"), (None, DEFAULT_ENCODER))
            predictions.append([predict_boundaries(example, *variant) for variant in configurations])
        print(
            "{:28} {:7.3f} {:13.3f} {:6.3f}".format(
                name, *(compute_score(examples, variant) for variant in zip(*predictions, strict=True))
            )
        )


if __name__ == "__main__":
    main()
