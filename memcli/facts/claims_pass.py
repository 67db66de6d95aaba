"""The `claims` pass: what each turn of a sitting says of its speaker, kept apart from the facts that result."""

from collections.abc import Sequence

from memcli.passes.base import PassContext, PassOutput
from memcli.store import turns
from memcli.store.visibility import UNRESTRICTED


def process_units(units: Sequence[str], bench: PassContext) -> PassOutput:
    """A unit is a sitting."""
    from memcli.facts.extracting import claims_of

    sessions = {unit: turns.list_session_turns(bench.store, UNRESTRICTED, int(unit)) for unit in units}
    return PassOutput(
        {unit: claims_of(sessions[unit], bench, bench.list_model_outputs(unit, "claim")) for unit in units}
    )
