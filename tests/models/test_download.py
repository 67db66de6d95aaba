"""Model downloads, in subprocesses, against a mock hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memcli.models.download import REVISIONS
from memcli.models.encoder import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from memcli.models.llmlingua import DEFAULT_LINGUA
from memcli.models.reranker import DEFAULT_RERANKER

DOWNLOAD_SCRIPT = (
    f"from memcli.models.download import fetch_model_file as fetch; print(fetch({DEFAULT_ENCODER!r}, 'a.json'))"
)


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        if self.server.status is None:
            self.server.stopped.wait()
            return
        self.send_response(self.server.status)
        for name, value in {"X-Repo-Commit": REVISIONS[DEFAULT_ENCODER], "ETag": "abc", "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests, server.status, server.stopped = [], 200, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.stopped.set()
        server.shutdown()


@pytest.fixture
def run_python(hub, tmp_path):
    """Run Python with an empty model cache, and without any telemetry or hub variable of the test process."""
    prefixes = ("HF_", "ORT_", "DO_NOT_TRACK", "DISABLE_TELEMETRY")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    environment |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}

    def run_subprocess(*arguments, **variables):
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment | variables | {"no_proxy": "*"}, capture_output=True, text=True)

    return run_subprocess


@pytest.mark.parametrize("prelude", ["", "import huggingface_hub.constants; "])
def test_download_requests_only_the_pinned_file_and_sends_no_telemetry(hub, run_python, prelude):
    result = run_python("-c", prelude + DOWNLOAD_SCRIPT, HF_HUB_ETAG_TIMEOUT="1500000000")
    assert result.returncode == 0, result.stderr
    assert {path for path, _ in hub.requests} == {f"/{DEFAULT_ENCODER}/resolve/{REVISIONS[DEFAULT_ENCODER]}/a.json"}
    assert not any("agent/" in user_agent for _, user_agent in hub.requests)


def test_onnxruntime_telemetry_is_disabled_before_its_import(run_python):
    script = """
import os, sys
def print_variable(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(print_variable)
from memcli.models.graphs import import_onnxruntime
import_onnxruntime()
"""
    assert run_python("-c", script).stdout.split() == ["1"]


def test_note_is_stored_after_one_request_to_an_unresponsive_hub(hub, run_python):
    hub.status = None
    result = run_python("-m", "memcli", "note", "Planted leeks.", HF_HUB_ETAG_TIMEOUT="1")
    assert "Noted as t1" in result.stdout
    assert "could not be downloaded" in result.stderr
    assert len(hub.requests) == 1


@pytest.mark.parametrize(("status", "expected"), [(404, "Check the model's name"), (503, "Check the network")])
def test_missing_file_and_hub_failure_have_different_errors(hub, run_python, status, expected):
    hub.status = status
    assert expected in run_python("-c", DOWNLOAD_SCRIPT).stderr


def test_every_built_in_model_is_pinned():
    assert {DEFAULT_ENCODER, MULTILINGUAL_ENCODER, DEFAULT_LINGUA, DEFAULT_RERANKER} == REVISIONS.keys()
