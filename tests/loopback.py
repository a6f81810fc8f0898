"""A small HTTP server on loopback, whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: object
    body: object


@contextmanager
def loopback(answer):
    """Yield the URL and the calls so far.

    `answer(call)` gives a status, a body and perhaps headers, or None to hang up.
    """
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            calls.append(call := Call(self.path, self.headers, json.loads(sent) if sent else None))
            if answered := answer(call):
                status, body, *more = answered
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                with suppress(ConnectionError):  # some tests kill the client
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(body)))
                    for name, value in dict(*more).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()


def completion(text, finish="stop", used=(100, 20)):
    """An answer of an OpenAI-compatible server."""
    usage = used and {"prompt_tokens": used[0], "completion_tokens": used[1]}
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": usage}
