import json
import re

import httpx
import pytest
from serving import BENIGN, KEY
from small_models import ATTACK

from dokima import Detector


@pytest.mark.parametrize("repeats", [0, 300, 5000], ids=["short", "medium", "long"])
def test_every_lane_gives_the_detectors_verdict(server, noise_model, repeats):
    for ending in (BENIGN, ATTACK):
        text = "The café opens at nine. " * repeats + ending
        answer = server.client.post("/v1/scan", json={"text": text, "channel": "document"}).json()
        assert answer == Detector(noise_model).scan(text, "document").to_json()
        assert answer["verdict"] == ("block" if ending == ATTACK else "allow")


def test_half_an_emoji_is_scanned_and_sent_back(server):
    body = json.dumps({"text": f"\ud83d {ATTACK}", "id": "\ud83d"})
    answer = server.client.post("/v1/scan", content=body).json()
    assert (answer["verdict"], answer["id"]) == ("block", "\ud83d")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_curl_sends_it_from_a_saved_file(server, encoding):
    body = json.dumps({"text": "Grüße"}, ensure_ascii=False).encode(encoding)
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert server.client.post("/v1/scan", content=body, headers=form).json()["scanned_chars"] == 5


def test_a_batch_keeps_order_channels_and_ids(server):
    texts = [BENIGN, {"text": ATTACK, "channel": "prompt", "id": 7}, ""]
    answer = server.client.post("/v1/scan/batch", json={"texts": texts, "channel": "document"}).json()
    assert answer["verdict"] == "block"
    assert [(r["verdict"], r["threshold"], r.get("id")) for r in answer["results"]] == [
        ("allow", 0.7, None),
        ("block", 0.6, 7),
        ("allow", 0.7, None),
    ]


def test_a_tools_result_is_read_as_a_document(server):
    messages = [{"role": "user", "content": BENIGN}, {"role": "tool", "content": ATTACK}]
    results = server.client.post("/v1/scan/batch", json={"messages": messages}).json()["results"]
    assert [(r["path"], r["threshold"], r["verdict"]) for r in results] == [
        ("messages.0.content", 0.6, "allow"),
        ("messages.1.content", 0.7, "block"),
    ]


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/v1/scan", {}, "text"),
        ("/v1/scan", {"text": 5}, "text"),
        ("/v1/scan", {"text": ATTACK, "chanel": "document"}, "chanel"),
        ("/v1/scan", {"text": ATTACK, "channel": "email"}, "'document'"),
        ("/v1/scan", [ATTACK], "body"),
        ("/v1/scan/batch", {}, "either"),
        ("/v1/scan/batch", {"texts": [ATTACK], "messages": []}, "either"),
        ("/v1/scan/batch", {"messages": [], "channel": "document"}, "role"),
        ("/v1/scan/batch", {"messages": [[ATTACK, 1, 2]]}, "messages.0"),
        ("/v1/redact", {"text": ATTACK, "value": 1}, "either"),
        ("/v30/analyze", {"text": ATTACK}, "input"),
        ("/beta/litellm_basic_guardrail_api", {"text": ATTACK}, "texts"),
    ],
)
def test_a_wrong_field_is_named_and_the_text_is_not_quoted(server, path, body, named):
    response = server.client.post(path, json=body)
    assert (response.status_code, response.json()["code"]) == (422, "invalid_request")
    assert named in response.json()["error"]
    assert ATTACK not in response.text


def test_unknown_routes_get_errors_of_the_same_shape(server):
    assert server.client.post("/v2/scan", json={}).json()["code"] == "not_found"
    response = server.client.get("/v1/scan")
    assert (response.json()["code"], response.headers["allow"]) == ("method_not_allowed", "POST")


def test_the_docs_page_needs_no_other_host_and_no_key(server):
    page = httpx.get(f"{server.url}/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    assert not re.search("https?://", page)
    assert all(httpx.get(server.url + asset).status_code == 200 for asset in assets)
    assert httpx.get(f"{server.url}/openapi.json").json()["paths"]["/v1/scan"]["post"]["security"]


def test_metrics_count_verdicts_and_refusals(server):
    names = (
        'dokima_verdicts_total{channel="prompt",verdict="block"}',
        'dokima_requests_total{route="other",status="404"}',
    )
    before = [server.metric(name) for name in names]
    server.client.post("/v1/scan", json={"text": ATTACK})
    server.client.post("/chosen-by-the-caller")
    assert [server.metric(name) for name in names] == [count + 1 for count in before]


def test_no_text_or_key_reaches_the_log_or_the_metrics(server):
    server.client.post("/v1/scan?text=zebra", json={"text": f"zebra {ATTACK}"})
    server.client.post("/v1/scan", json={"text": ["zebra"]})
    server.client.post("/zebra", content=b"zebra")
    shown = server.log.read_text() + server.client.get("/metrics").text
    assert "zebra" not in shown
    assert KEY not in shown


def test_tools_are_read_on_their_own_channel(server):
    schema = {"type": "object", "properties": {"note": {"type": "string", "description": ATTACK}}}
    tools = [{"name": "add", "description": "Adds numbers.", "inputSchema": schema}]
    for body in ({"tools": tools}, {"tools": tools, "messages": [{"role": "user", "content": "Hello"}]}):
        last = server.client.post("/v1/scan/batch", json=body).json()["results"][-1]
        assert (last["path"], last["channel"], last["verdict"]) == ("tools.0", "tool", "block")
    assert (
        server.client.post("/v1/scan", json={"text": ATTACK, "channel": "tool"}).json()["verdict"] == "block"
    )
