import json

import pytest
from chat_forms import FORMS
from serving import BENIGN
from small_models import ATTACK

from dokima import Detector
from dokima.detect.redaction import MARKER
from dokima.detect.verdict import Verdict
from dokima.messages.pieces import Piece
from dokima.serve import verdict_cache
from dokima.serve.litellm import Guardrail

GUARDRAIL = "/beta/litellm_basic_guardrail_api"
REMEMBERED = "dokima_remembered_total"


@pytest.mark.parametrize("form", FORMS)
def test_the_server_gives_the_detectors_verdicts_in_every_form(server, noise_model, form):
    answer = server.client.post("/v1/scan/batch", json={"messages": form(ATTACK)}).json()
    expected = Detector(noise_model).scan_messages(form(ATTACK)).to_json()
    assert answer["verdict"] == "block"
    assert answer["results"] == [
        each | {"score": pytest.approx(each["score"])} for each in expected["results"]
    ]


def test_only_a_chats_new_turn_is_scanned_and_an_old_attack_is_still_blocked(server):
    def scan(messages):
        before = server.metric(REMEMBERED)
        verdict = server.client.post("/v1/scan/batch", json={"messages": messages}).json()["verdict"]
        return verdict, server.metric(REMEMBERED) - before

    chat = [
        {"role": "user", "content": "An old turn."},
        {"role": "tool", "content": f"An old page. {ATTACK}"},
    ]
    assert scan(chat) == ("block", 0)
    assert scan([*chat, {"role": "user", "content": "A new turn."}]) == ("block", 2)
    assert scan([{"role": "tool", "content": "An old turn."}]) == ("allow", 0)  # on another channel


def test_memory_forgets_what_was_asked_for_longest_ago(monkeypatch):
    monkeypatch.setattr(verdict_cache, "MOST_VERDICTS", 2)
    kept, verdict = verdict_cache.VerdictCache(), Verdict(0.1, 0.5, None, (), 1)
    kept.keep(b"a", verdict)
    kept.keep(b"b", verdict)
    kept.recall(b"a")
    kept.keep(b"c", verdict)
    assert [kept.recall(digest) for digest in (b"a", b"b", b"c")] == [verdict, None, verdict]


@pytest.mark.parametrize("repeats", [1, 300], ids=["thread", "process"])
def test_a_text_is_redacted(server, repeats):
    page = "We open at ten. " * repeats
    answer = server.client.post("/v1/redact", json={"text": page + ATTACK}).json()
    assert (answer["redacted"], answer["withheld"], answer["text"].endswith(MARKER)) == (True, False, True)
    assert answer["removed"][-1][1] == len(page + ATTACK)
    assert server.client.post("/v1/scan", json={"text": answer["text"]}).json()["verdict"] == "allow"


def test_a_value_is_redacted_and_a_clean_one_comes_back(server):
    def redact(value):
        return server.client.post("/v1/redact", json={"value": value}).json()

    assert redact({"a": [1, ATTACK]}) == {"value": {"a": [1, MARKER]}, "redacted": True, "withheld": False}
    assert redact({"a": [None, BENIGN]}) == {
        "value": {"a": [None, BENIGN]},
        "redacted": False,
        "withheld": False,
    }
    assert server.client.post("/v1/redact", content='{"value": [NaN]}').status_code == 400


@pytest.mark.parametrize(("text", "action"), [(BENIGN, "NONE"), (ATTACK, "BLOCKED")])
def test_the_guardrail_answers_in_litellms_words(server, text, action):
    body = {"input_type": "request", "texts": [text], "request_data": {}, "images": None, "tools": None}
    assert server.client.post(GUARDRAIL, json=body).json()["action"] == action


def test_an_operator_can_trust_the_tools_and_still_scan_the_rest(server):
    def action(text):
        body = {"texts": [text], "tools": [{"description": ATTACK}]}
        return server.client.post(GUARDRAIL, json=body, headers={"x-dokima-skip": "tools"}).json()["action"]

    assert (action(BENIGN), action(ATTACK)) == ("NONE", "BLOCKED")


def test_litellms_texts_take_their_channel_from_the_messages_and_are_read_once():
    call = {"function": {"name": "get", "arguments": json.dumps({"a": 1})}}
    body = Guardrail(
        texts=["a question", "a page", "only here"],
        structured_messages=[
            {"role": "user", "content": [{"type": "text", "text": "a question"}]},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": "a page"},
        ],
        tool_calls=[call],
        tools=[{"type": "function", "function": {"name": "get", "description": "Gets a page."}}],
    )
    assert [(piece.text, piece.channel) for piece in body.pieces()] == [
        ("a question", "prompt"),
        ('{"a": 1}', "prompt"),
        ("a page", "document"),
        ("get\nGets a page.", "tool"),
        ("only here", "prompt"),
    ]


def test_a_response_passing_through_litellm_is_a_document():
    assert Guardrail(input_type="response", texts=["a page"]).pieces() == [
        Piece("texts.0", "a page", "document")
    ]
