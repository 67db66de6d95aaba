"""The Python API is documented, in its docstrings and in the manual."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import memcli
from memcli import Journal

ROOT = Path(__file__).parent.parent
METHOD_NAMES = [name for name in vars(Journal) if not name.startswith("_")]


@pytest.mark.parametrize("name", memcli.__all__)
def test_public_name_has_a_docstring(name):
    # The source is read because `dataclass` generates a `__doc__` for a class that has none.
    [definition] = ast.parse(inspect.getsource(getattr(memcli, name))).body
    assert ast.get_docstring(definition)


def test_journal_is_flat_and_every_method_has_a_docstring():
    assert Journal.__bases__ == (object,)
    assert [name for name in METHOD_NAMES if not getattr(Journal, name).__doc__] == []


def test_python_reference_lists_every_released_method_and_only_existing_ones():
    documented_methods = set(
        re.findall(r"`(\w+)\(", (ROOT / "docs/python.md").read_text().split("## Journal")[1].split("\n## ")[0])
    )
    released_methods = set(re.findall(r"(?m)^Journal\.([a-z]\w*)$", (ROOT / "tests/fixtures/surface.txt").read_text()))
    assert released_methods <= documented_methods <= {"Journal", *METHOD_NAMES}


def test_importing_journal_loads_no_third_party_library():
    script = "import sys; old = set(sys.modules); from memcli import Journal; print(*set(sys.modules) - old)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {"memcli"}
