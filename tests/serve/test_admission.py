import asyncio
import json
import sys
import urllib.error
import urllib.request
from contextlib import suppress

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import BENIGN, KEY, serving

from dokima.core.limits import MAX_CHAT_BYTES, MAX_CHAT_TEXTS, MAX_REQUEST_BYTES, MAX_TEXT_CHARS
from dokima.serve import admission
from dokima.serve.app import create_app

PATHS = ("/v1/scan", "/v1/scan/batch", "/v1/redact", "/v30/analyze", "/beta/litellm_basic_guardrail_api")
BAD_BODIES = [
    (b"[" * 4_000_000 + b"]" * 4_000_000, 413, "JSON values"),
    (b'{"text": [' + b"[]," * 2_700_000 + b"0]}", 413, "JSON values"),
    (b'{"texts": [' + b'"",' * 2_700_000 + b"0]}", 413, "JSON values"),
    (b"[" * 20_000 + b"]" * 20_000, 400, "nested too deeply"),
    (b'{"text": "caf\xe9"}', 400, "not UTF-8"),
    (b'{"text": "cut sho', 400, "not JSON"),
    (b'{"text": ' + b"9" * 1_000_000 + b"}", 400, "cannot be read"),
    (b"", 422, "required"),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("headers", [{}, {"x-api-key": "wrong"}, {"authorization": b"Bearer \xff"}])
def test_no_scan_without_the_key(server, path, headers):
    response = httpx.post(server.url + path, content=b"not even JSON", headers=headers)
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_bad_bodies_are_refused_by_name_under_a_memory_cap(noise_model):
    with serving("--model", noise_model) as server:
        server.client.post("/v1/scan", json={"text": BENIGN})
        cap = server.process.memory_info().vms + 64 * 2**20
        server.process.rlimit(psutil.RLIMIT_AS, (cap, cap))
        for path in PATHS:
            for body, status, words in BAD_BODIES:
                response = server.client.post(path, content=body)
                assert (response.status_code, words in response.json()["error"]) == (status, True), words
        assert server.client.post("/v1/scan", json={"text": BENIGN}).json()["verdict"] == "allow"


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("/v1/scan", {"text": "a" * (MAX_TEXT_CHARS + 1)}, "text_too_long"),
        ("/v30/analyze", {"input": "a" * (MAX_TEXT_CHARS + 1)}, "text_too_long"),
        ("/v1/scan/batch", {"texts": ["a"] * 1025}, "too_many_texts"),
        ("/v1/redact", {"value": ["a" * MAX_TEXT_CHARS]}, "text_too_long"),
        ("/v1/scan", {"text": " " * MAX_REQUEST_BYTES}, "body_too_large"),
        ("/v1/scan/batch", {"messages": ["a" * MAX_TEXT_CHARS] * 16 + ["a"]}, "text_too_long"),
        (
            "/v1/scan/batch",
            {"messages": [{"role": "user", "content": "a", "b": "c"}] * (MAX_CHAT_TEXTS // 2 + 1)},
            "too_many_texts",
        ),
        ("/beta/litellm_basic_guardrail_api", {"texts": ["a"] * (MAX_CHAT_TEXTS + 1)}, "too_many_texts"),
    ],
)
def test_one_past_a_limit_is_refused(server, path, body, code):
    response = server.client.post(path, json=body)
    assert (response.status_code, response.json()["code"]) == (413, code)


def test_at_the_limits_everything_is_read(server):
    assert len(server.client.post("/v1/scan/batch", json={"texts": ["a"] * 1024}).json()["results"]) == 1024
    text = '["a", {}],' * (MAX_TEXT_CHARS // 10)
    assert server.client.post("/v1/scan", json={"text": text}).json()["scanned_chars"] == MAX_TEXT_CHARS


@given(st.lists(st.text('\\",[{a', max_size=6), max_size=4))
def test_what_is_inside_strings_never_counts_as_values_or_hides_them(strings):
    assert not admission.has_too_many_values(json.dumps([*strings, "," * 60_000]).encode(), 50_000)
    assert admission.has_too_many_values(json.dumps([*strings, [0] * 60_000]).encode(), 50_000)


@pytest.mark.parametrize("path", PATHS)
def test_a_declared_size_is_refused_before_any_of_the_body_is_sent(server, path):
    size = 1 + (MAX_CHAT_BYTES if path in admission.CHAT_PATHS else MAX_REQUEST_BYTES)
    with server.connect() as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: a\r\nx-api-key: {KEY}\r\nContent-Length: {size}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_undeclared_size_is_refused_as_it_passes_the_limit(server):
    response = server.client.post("/v1/scan", content=(b" " * 2**20 for _ in range(20)))
    assert response.json()["code"] == "body_too_large"


def test_a_client_that_reads_only_after_sending_still_gets_the_refusal(server):
    request = urllib.request.Request(f"{server.url}/v1/scan", b" " * 2**25, {"x-api-key": KEY})
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.urlopen(request)


def test_endless_headers_are_cut_off(server):
    sent = 0
    with server.connect() as connection, suppress(ConnectionError):
        connection.sendall(b"POST /v1/scan HTTP/1.1\r\nx-long: ")
        while sent < 2**25:
            sent += connection.send(b"a" * 2**16)
    assert sent < 2**25


def test_a_compressed_body_is_refused(server):
    response = server.client.post("/v1/scan", content=b"\x1f\x8b", headers={"content-encoding": "gzip"})
    assert response.json()["code"] == "unsupported_encoding"


def test_slow_bodies_time_out_and_give_back_their_room(noise_model, monkeypatch):
    monkeypatch.setattr(admission, "BODY_SECONDS", 0.2)
    monkeypatch.setattr(admission, "HELD_BYTES", 150_000)
    large = b" " * 100_000 + b"{}"

    async def stalled():
        yield large
        await asyncio.sleep(0.4)

    async def statuses():
        transport = httpx.ASGITransport(create_app(noise_model))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            together = [client.post("/v1/scan", content=body) for body in (stalled(), large, b"{}")]
            responses = [*await asyncio.gather(*together), await client.post("/v1/scan", content=large)]
        return [response.status_code for response in responses]

    assert asyncio.run(statuses()) == [408, 429, 422, 422]
