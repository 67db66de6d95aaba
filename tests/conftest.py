import io
import json
import os
import signal
import sys
import time
from dataclasses import dataclass
from datetime import datetime

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Tests start many subprocesses, each of which would otherwise compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("MEM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Subprocesses inherit an ignored signal, as under `nohup`, and the tests of signal handling would then hang.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *arguments: None)
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.scripted", "tests.tiny_models"]

settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.explicit, Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NOW = "2025-06-15T12:00:00"


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Give each test its own journal and `llm` directory, a frozen clock, UTC, 80 columns and no API keys."""
    variables = {"MEM_DB": tmp_path / "journal.db", "LLM_USER_PATH": tmp_path / "llm", "MEM_NOW": NOW, "COLUMNS": 80}
    for name, value in (variables | {"TZ": "UTC"}).items():
        monkeypatch.setenv(name, str(value))
    for name in [name for name in os.environ if name.endswith("_API_KEY") or name == "FORCE_COLOR"]:
        monkeypatch.delenv(name)
    time.tzset()


@pytest.fixture
def set_clock(monkeypatch):
    return lambda now: monkeypatch.setenv("MEM_NOW", now.isoformat() if isinstance(now, datetime) else now)


@pytest.fixture
def set_zone(monkeypatch):
    def change(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    return change


@pytest.fixture
def journal():
    """The test's journal, through the Python API. The `mem` fixture works on the same file."""
    from memcli import Journal

    with Journal() as open_journal:
        yield open_journal


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def mem(monkeypatch):
    """Run a typed command in this process. It must exit with `status`; None accepts any.

    `stdin` is text, bytes, or a list of native records.
    """
    from memcli.cli.main import run_command_line

    def call(*arguments, stdin=b"", status=0):
        if isinstance(stdin, list):
            stdin = "".join(json.dumps(record) + "\n" for record in stdin)
        data = stdin.encode() if isinstance(stdin, str) else stdin
        streams = [
            io.TextIOWrapper(io.BytesIO(initial_bytes), encoding="utf-8", write_through=True)
            for initial_bytes in (data, b"", b"")
        ]
        with monkeypatch.context() as patch:
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, stream)
            code = run_command_line([str(argument) for argument in arguments])
        result = Result(code, *(stream.buffer.getvalue().decode() for stream in streams[1:]))
        assert status in (None, code), f"mem {arguments} exited with {code}: {result.err}"
        return result

    return call
