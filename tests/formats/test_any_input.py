"""Any input yields valid conversations or raises `FormatError`."""

import json
import random
import re

import pytest

from memcli.errors import FormatError
from memcli.formats import registry
from tests.formats.samples import SAMPLES, SLACK_EXPORT, make_zip, parse_data

ODD_VALUES = [None, True, 0, -1, 1e308, 10**30, "", "\ud83d", "9999-99-99", "user", [], [[]], [None], {}, {"text": {}}]
ODD_BYTES = [
    b"\n",
    b"\r",
    b'"',
    b":",
    b"[",
    b"{",
    b",",
    b"\xff",
    b"\xe2\x80\x8e",
    b"```\n",
    b"99",
    b"# ",
    b"<v ",
    b"-->",
]


def assert_valid_or_rejected(data, **options):
    try:
        items = parse_data(data, **options)[1]
    except FormatError as error:
        assert str(error).endswith((".", "add"))
        return
    for item in items:
        assert item.turns
        for turn in item.turns:
            assert turn.text == turn.text.strip() != ""
            assert f"{item.key}{item.title}{turn.speaker}{turn.text}{turn.ref}".encode()
            assert turn.time is None or 1000 <= turn.time.year < 3000


def corrupt_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        insert = rng.choice([*ODD_BYTES, b"", rng.randbytes(1)])
        data = data[:start] + insert + data[start + rng.choice([0, 1, len(insert), 20]) :]
    return data


def replace_random_values(value, rng):
    if rng.random() < 0.06:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: replace_random_values(item, rng) for key, item in value.items() if rng.random() > 0.04}
    return [replace_random_values(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", SAMPLES)
def test_corrupt_sample_parses_or_raises_format_error(name):
    rng = random.Random(name)
    for _ in range(100):
        assert_valid_or_rejected(corrupt_bytes(SAMPLES[name].encode(), rng))


@pytest.mark.parametrize("name", [name for name, text in SAMPLES.items() if text[0] in "[{" and name != "jrnl"])
def test_json_with_wrong_value_types_parses_or_raises_format_error(name):
    rng = random.Random(name)
    records = [json.loads(record) for record in re.split(r"\n(?=\{)", SAMPLES[name])]
    for _ in range(200):
        text = "\n".join(json.dumps(replace_random_values(record, rng)) for record in records)
        assert_valid_or_rejected(text, format=rng.choice([None, name]))


def test_corrupt_zip_parses_or_raises_format_error():
    rng = random.Random(0)
    for members in (SLACK_EXPORT, {"a/é.txt": SAMPLES["whatsapp"]}):
        for _ in range(200):
            assert_valid_or_rejected(corrupt_bytes(make_zip(members), rng))


@pytest.mark.parametrize("forced", registry.FORMATS)
def test_sample_with_any_forced_format_parses_or_raises_format_error(forced):
    for text in SAMPLES.values():
        assert_valid_or_rejected(text, format=forced)
