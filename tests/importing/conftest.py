import pytest


@pytest.fixture
def run_add(mem):
    return lambda *arguments, **options: mem("add", "--defer", "--json", *arguments, **options).json


@pytest.fixture
def list_turn_values(mem):
    return lambda field="text": [turn[field] for turn in mem("export", "--kind", "turn").lines]


@pytest.fixture
def write_file(tmp_path):
    def write_text_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write_text_file
