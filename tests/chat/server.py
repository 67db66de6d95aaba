"""An OpenAI-style chat server on loopback, which `llm` reaches as it would a real local model."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted import ToolCall

DISCONNECT = object()  # In a reply: drop the connection here.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # Requests with a schema come from background jobs, and must not consume the chat's replies.
        is_chat_request = "response_format" not in request
        (self.server.requests if is_chat_request else self.server.background_requests).append(request)
        reply = self.server.replies.popleft() if is_chat_request and self.server.replies else "Fine."
        self.close_connection = True
        if isinstance(reply, int):
            self.send_error_status(reply)
        else:
            with suppress(ConnectionError):  # The client disconnects on an invalid reply or a paused job.
                self.stream_reply(reply if isinstance(reply, tuple) else (reply,))

    def send_error_status(self, status):
        body = json.dumps({"error": {"message": f"error {status}"}}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-should-retry", "false")
        self.end_headers()
        self.wfile.write(body)

    def stream_reply(self, parts):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for index, part in enumerate(parts):
            if isinstance(part, threading.Event):
                part.wait(60)
                return
            if part is DISCONNECT:
                return
            self.write_chunk(part if isinstance(part, bytes) else format_event(part, index))
        self.write_chunk(b"data: [DONE]\n\n")
        self.write_chunk(b"")

    def write_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *arguments):
        """Log nothing, so that stderr contains only the output of the command under test."""


def format_event(part, index):
    delta = {"role": "assistant", "content": part}
    if isinstance(part, ToolCall):
        function = {"name": part.tool, "arguments": json.dumps(part.arguments)}
        call = {"index": index, "id": f"call{index}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    return b"data: %s\n\n" % json.dumps({"id": "1", "choices": [{"index": 0, "delta": delta}]}).encode()


@contextmanager
def run_model_server(llm_directory):
    """Run a server that is registered as `llm`'s default model "loopback". Append to `.replies`; read `.requests`.

    A reply is an HTTP status, or one or a tuple of: text, a `ToolCall`, raw bytes, `DISCONNECT`, or an `Event` to block
    on.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.replies, server.requests, server.background_requests = deque(), [], []
    model_config = {"model_id": "loopback", "model_name": "loopback", "supports_tools": True, "supports_schema": True}
    llm_directory.mkdir(exist_ok=True)
    base_url = f"http://127.0.0.1:{server.server_port}/v1"
    (llm_directory / "extra-openai-models.yaml").write_text(json.dumps([{**model_config, "api_base": base_url}]))
    (llm_directory / "default_model.txt").write_text("loopback")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
