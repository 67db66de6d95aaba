"""False positives and throughput of `mask_secrets` and `find_passwords` on the LoCoMo and LongMemEval turns.

Every distinct turn with a match counts as a false positive. The exit status is 1 at 1 in 2,000 turns or more.
Recall is measured on `data/secrets.tsv`, 100 model-written examples.

    python -m benchmarks.secrets DATA [--show]
"""

import argparse
import hashlib
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.datasets import DATASET_LOADERS
from memcli.text.passwords import find_passwords
from memcli.text.secrets import MASK, mask_secrets

MAX_FALSE_POSITIVE_RATE = 1 / 2000
EXAMPLES_PATH = Path(__file__).parent / "data" / "secrets.tsv"


def list_masked_excerpts(text: str) -> list[str]:
    """Return the text that precedes each mask."""
    masked_text, secret_count = mask_secrets(text)
    return [part[-60:] + MASK for part in masked_text.split(MASK)[:-1]] if secret_count else []


def list_password_excerpts(text: str) -> list[str]:
    """Return each detected password in its context."""
    return [
        f"{text[max(0, start - 60) : start]}«{text[start:end]}»{text[end : end + 30]}"
        for start, end in find_passwords(text)
    ]


DETECTORS: dict[str, Callable[[str], list[str]]] = {
    "mask_secrets": list_masked_excerpts,
    "find_passwords": list_password_excerpts,
}


def report_recall(*, show_misses: bool) -> None:
    """Print the recall per kind. A sentence must be detected and stay unmasked; a setting's value must be masked."""
    totals, hits = Counter[str](), Counter[str]()
    for line in EXAMPLES_PATH.read_text(encoding="utf-8").splitlines()[1:]:
        kind, template, value = line.split("\t")
        if value == "RANDOM":
            value = hashlib.sha256(template.encode()).hexdigest()[:32]
        text = template.replace("\\n", "\n").replace("{}", value)
        masked_text, _ = mask_secrets(text)
        is_hit = masked_text == text and bool(find_passwords(text)) if kind == "sentence" else value not in masked_text
        totals[kind] += 1
        hits[kind] += is_hit
        if show_misses and not is_hit:
            print(f"    missed: {text!r}")
    for kind, total in totals.items():
        print(f"recall on {kind}s: {hits[kind]} of {total}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory that contains locomo/ and longmemeval/")
    parser.add_argument("--show", action="store_true", help="print each false positive and each miss")
    arguments = parser.parse_args()
    exit_status = 0
    for dataset in ("locomo", "longmemeval"):
        texts = sorted({turn["text"] for history in DATASET_LOADERS[dataset](arguments.data) for turn in history.turns})
        for name, list_excerpts in DETECTORS.items():
            start_time = time.process_time()
            matches = [excerpts for text in texts if (excerpts := list_excerpts(text))]
            throughput = sum(map(len, texts)) / (time.process_time() - start_time) / 1e6
            print(f"{dataset} {name}: {len(matches)} of {len(texts):,} turns, {throughput:.1f} M characters per CPU s")
            if arguments.show:
                print("".join(f"    {excerpts[0]!r}\n" for excerpts in matches), end="")
            exit_status |= len(matches) >= MAX_FALSE_POSITIVE_RATE * len(texts)
    report_recall(show_misses=arguments.show)
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
