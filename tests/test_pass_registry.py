"""The declarations in the pass registry are consistent."""

from importlib import import_module

from memcli.pass_registry import PASSES
from memcli.records import DERIVED_KINDS


def test_names_and_id_prefixes_are_unique():
    kinds = [kind for declaration in PASSES for kind in declaration.memory_kinds]
    assert len({declaration.name for declaration in PASSES}) == len(PASSES)
    assert len({kind.name for kind in kinds}) == len({kind.id_prefix for kind in kinds} - {"t", "o"}) == len(kinds)
    assert DERIVED_KINDS.keys() <= {kind.name for kind in kinds}


def test_each_pass_has_a_module_and_follows_its_dependencies():
    for index, declaration in enumerate(PASSES):
        assert callable(import_module(declaration.module).process_units)
        assert set(declaration.dependencies) <= {earlier_pass.name for earlier_pass in PASSES[:index]}
