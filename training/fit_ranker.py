"""Fit `ranker.json` on LoCoMo, LongMemEval and MemoryBank, using the production feature code.

    python -m training.fit_ranker DATA --keep DIR

`python -m benchmarks.recall` evaluates the same procedure on held-out histories.
"""

import json
from dataclasses import replace

import numpy as np

from benchmarks.journals import Workspace
from benchmarks.ranker_fitting import RESTART_COUNT, collect_cases, fit_ranker
from benchmarks.scratch import build_argument_parser
from memcli.recall.ranker import RANKER_WEIGHTS_PATH, Ranker, RankerNetwork


def prune_hidden_units(network: RankerNetwork) -> RankerNetwork:
    """Remove the hidden units whose output weight has decayed to nearly zero."""
    is_active = np.abs(network.output) > 0.02 / RESTART_COUNT
    return replace(
        network, hidden=network.hidden[:, is_active], bias=network.bias[is_active], output=network.output[is_active]
    )


def serialize_ranker(networks: Ranker) -> str:
    """Serialize `networks` as JSON with one line per feature."""

    def round_values(values: np.ndarray) -> object:
        return (np.round(values, 3) + 0.0).tolist()

    blocks = []
    for name, network in (
        (name, prune_hidden_units(unpruned_network))
        for name, unpruned_network in networks.items()
        if name != "browsing"
    ):
        columns = {"weight": network.linear, "mean": network.mean, "scale": network.scale, "hidden": network.hidden}
        rows = ",\n".join(
            f'      "{feature}": {json.dumps({key: round_values(values[index]) for key, values in columns.items()})}'
            for index, feature in enumerate(network.names)
        )
        header = f'    "bias": {round_values(network.bias)},\n    "output": {round_values(network.output)},'
        blocks.append(f'  "{name}": {{\n{header}\n    "features": {{\n{rows}\n    }}\n  }}')
    return "{\n" + ",\n".join(blocks) + "\n}\n"


def main() -> None:
    arguments = build_argument_parser(__doc__, require_cache=True).parse_args()
    workspace = Workspace(arguments.keep)
    RANKER_WEIGHTS_PATH.write_text(
        serialize_ranker(fit_ranker(collect_cases(arguments.data, workspace), workspace.reranker))
    )
    print(f"Wrote {RANKER_WEIGHTS_PATH}")


if __name__ == "__main__":
    main()
