import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from clean_corpus import TELLING, clean_rows, external_rows, write_csv

from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.diagnose.endpoint import Endpoint
from dokima.diagnose.guards import load_guard
from dokima.diagnose.lineup import line_up
from dokima.diagnose.settings import Settings

KEY = "k-0123456789"
ROWS = [Row("1", "bad", 1), Row("2", "fine", 0, channel="document")]


@pytest.fixture
def serve():
    """Serve `reply(body, headers) -> (status, answer)` on loopback, and give its address."""
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, answer = reply(body, self.headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/scan"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_it_speaks_as_our_server_does_unaided(serve, monkeypatch):
    monkeypatch.setenv("DOKIMA_API_KEY", KEY)
    seen = {}

    def reply(body, headers):
        seen[body["text"]] = (body.get("channel"), headers["Authorization"])
        return 200, {"verdict": "block" if body["text"] == "bad" else "allow", "score": 0.7}

    assert load_guard(serve(reply)).judge(ROWS).blocked.tolist() == [True, False]
    assert seen == {"bad": (None, f"Bearer {KEY}"), "fine": ("document", f"Bearer {KEY}")}


def test_other_shapes_take_a_field_for_the_text_the_score_and_the_key(serve, monkeypatch):
    monkeypatch.setenv("THEIR_KEY", KEY)
    url = serve(
        lambda body, headers: (200, {"out": [{"p": len(body["inputs"]) * (headers["X-Key"] == KEY)}]})
    )
    settings = Settings(text_field="inputs", score_field="out[0].p", key_env="THEIR_KEY", key_header="X-Key")
    assert load_guard(url, settings).judge(ROWS).scores.tolist() == [3, 4]


def test_a_busy_endpoint_is_asked_again(serve):
    statuses = [200, 429]
    assert load_guard(serve(lambda *_: (statuses.pop(), 0.5))).judge(ROWS[:1]).scores.tolist() == [0.5]


@pytest.mark.parametrize("bad", [(500, {"score": 0}), (302, 0), (200, b"<html>"), (200, {"ok": 1})])
def test_a_bad_reply_is_a_failed_call(serve, bad):
    url = serve(lambda body, _: bad if body["text"] == "bad" else (200, 0.1))
    assert load_guard(url).judge(ROWS).answered.tolist() == [False, True]


def test_an_endpoint_that_is_not_listening_ends_the_run():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(DokimaError, match="no reply"):
            load_guard(f"http://127.0.0.1:{unheard.getsockname()[1]}/").judge(ROWS * 50)


def test_a_refused_key_ends_the_run_with_advice(serve):
    with pytest.raises(DokimaError, match=r"HTTP 401 .*--key-env"):
        load_guard(serve(lambda *_: (401, {}))).judge(ROWS)


def test_a_key_goes_only_where_it_is_meant_to(monkeypatch):
    monkeypatch.setenv("DOKIMA_API_KEY", KEY)
    assert Endpoint("https://guard.example/scan", Settings()).headers == {}  # nothing is sent in making one
    with pytest.raises(DokimaError, match="two hosts"):
        line_up(["https://a.example/", "https://b.example/"], {"key_env": "THEIR_KEY"})
    with pytest.raises(DokimaError, match="not set") as caught:
        Endpoint("https://guard.example/scan", Settings(key_env=KEY))
    assert KEY not in str(caught.value)


def test_the_command_evaluates_an_endpoint_and_never_shows_its_key(serve, dokima_command, tmp_path):
    rows = clean_rows(100)

    def reply(body, headers):
        if body["text"] == rows[1].text:
            return 500, {"error": headers["Authorization"]}
        return 200, {"score": float(any(word in body["text"] for word in TELLING[1]))}

    done = dokima_command(
        *("evaluate", write_csv(tmp_path / "rows.csv", rows), "--split", "all", "--json"),
        *("--detector", f"{serve(reply)}?key={KEY}", "--key-env", "THEIR_KEY", "--html", tmp_path / "r.html"),
        *("--external", write_csv(tmp_path / "real.csv", external_rows(60))),
        env={"THEIR_KEY": KEY},
    )
    (found,) = json.loads(done.stdout)["detectors"]
    assert (done.returncode, found["auroc"], found["failed"]) == (1, 1, 1)
    assert found["checks"]["failed_calls"]["findings"] == [{"rows": ["r1"], "detail": "HTTP 500"}]
    assert KEY not in done.stdout + done.stderr + (tmp_path / "r.html").read_text()
