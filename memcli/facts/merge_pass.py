"""The `merge` pass: one subject's claims on one relation become facts, each current, superseded or merged."""

from collections.abc import Sequence

from memcli.passes.base import PassContext, PassOutput


def process_units(units: Sequence[str], bench: PassContext) -> PassOutput:
    """A unit is a hash bucket of claims: see `Claim.unit`."""
    from memcli.facts.drafting import facts_of

    return PassOutput({unit: facts_of(unit, bench) for unit in units})
