import pytest
from botocore.stub import ANY, Stubber
from loopback import completion, loopback

from dokima import DokimaError
from dokima.corpus.translation.bedrock import Bedrock
from dokima.corpus.translation.calls import CallFailed, Reply, Request, TokenUsage
from dokima.corpus.translation.server import Server

MODEL = "qwen.qwen3-32b-v1:0"
REQUEST = Request("Good morning.", "fr", "Translate.")


def converse(content, stop="end_turn"):
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop,
        "usage": {"inputTokens": 30, "outputTokens": 5, "totalTokens": 35},
        "metrics": {"latencyMs": 1},
    }


@pytest.fixture
def stubbed():
    backend = Bedrock(MODEL, "us-east-1", 1)
    with Stubber(backend.client) as stubber:
        yield backend, stubber


def test_bedrock_gets_the_text_as_data_and_its_reasoning_is_left_out(stubbed):
    backend, stubber = stubbed
    reasoning = {"reasoningContent": {"reasoningText": {"text": "A greeting."}}}
    expected = {
        "modelId": MODEL,
        "system": [{"text": REQUEST.system}],
        "messages": [{"role": "user", "content": [{"text": REQUEST.user}]}],
        "inferenceConfig": {"maxTokens": REQUEST.most.output, "temperature": 0},
    }
    stubber.add_response("converse", converse([reasoning, {"text": "Bonjour."}]), expected)
    assert backend.ask(REQUEST) == Reply("Bonjour.", "complete", TokenUsage(30, 5))
    assert "French" in REQUEST.system and REQUEST.text not in REQUEST.system


@pytest.mark.parametrize(
    ("stop", "ending"),
    [("max_tokens", "cut off"), ("guardrail_intervened", "filtered"), ("content_filtered", "filtered")],
)
def test_bedrocks_stop_reasons(stubbed, stop, ending):
    backend, stubber = stubbed
    stubber.add_response("converse", converse([], stop))
    assert backend.ask(REQUEST).ending == ending


@pytest.mark.parametrize(
    ("code", "status", "may_pass", "hopeless"),
    [
        ("ThrottlingException", 429, True, False),
        ("ServiceUnavailableException", 503, True, False),
        ("ModelTimeoutException", 408, True, False),
        ("ValidationException", 400, False, False),
        ("AccessDeniedException", 403, False, True),
    ],
)
def test_bedrocks_errors(stubbed, code, status, may_pass, hopeless):
    backend, stubber = stubbed
    stubber.add_client_error("converse", code, http_status_code=status)
    with pytest.raises(CallFailed, match=code) as raised:
        backend.ask(REQUEST)
    assert (raised.value.may_pass, raised.value.hopeless) == (may_pass, hopeless)


def test_botocore_makes_one_signed_attempt(monkeypatch):
    answers = iter([(500, {"message": "down"}), None, (200, converse([{"text": "Bonjour."}]))])
    with loopback(lambda _: next(answers)) as (url, calls):
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url)
        backend = Bedrock(MODEL, "us-east-1", 1)
        for billed in (False, True):
            with pytest.raises(CallFailed) as raised:
                backend.ask(REQUEST)
            assert raised.value.may_pass and raised.value.may_be_billed == billed
        assert backend.ask(REQUEST).text == "Bonjour."
    assert len(calls) == 3 and calls[0].headers["Authorization"].startswith("AWS4")


@pytest.mark.parametrize("path", ["", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_servers_address_may_be_written_in_any_usual_way(path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    with loopback(lambda _: completion("Bonjour.")) as (url, calls):
        assert Server("m", url + path).ask(REQUEST) == Reply("Bonjour.", "complete", TokenUsage(100, 20))
    assert calls[0].path == "/v1/chat/completions" and "Authorization" not in calls[0].headers


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (completion("Bon", "length"), "cut off"),
        (completion(None, "content_filter"), "filtered"),
        ((200, {"choices": [{"message": {"content": None, "refusal": "No."}}]}), "filtered"),
        ((400, {"error": {"code": "content_filter"}}), "filtered"),
    ],
)
def test_a_servers_endings(answer, ending):
    with loopback(lambda _: answer) as (url, _):
        assert Server("m", url).ask(REQUEST).ending == ending


@pytest.mark.parametrize("body", [b"<html>Welcome</html>", {"choices": []}, {"error": "busy"}])
def test_an_answer_of_another_shape_is_a_failure_and_not_a_rejection(body):
    with loopback(lambda _: (200, body)) as (url, _), pytest.raises(CallFailed, match="not a chat"):
        Server("m", url).ask(REQUEST)


def test_the_key_is_sent_and_never_shown(monkeypatch):
    monkeypatch.setenv("DOKIMA_TRANSLATE_KEY", "sesame")
    with (
        loopback(lambda call: (401, f"bad {call.headers['Authorization']}")) as (url, _),
        pytest.raises(CallFailed, match=r"bad Bearer \[key\]"),
    ):
        Server("m", url).ask(REQUEST)


def test_an_address_without_a_scheme_is_explained():
    with pytest.raises(DokimaError, match="http://"):
        Server("m", "localhost:8080")


def test_a_model_that_refuses_temperature_and_max_tokens_is_asked_without_them():
    def answer(call):
        if "max_tokens" in call.body:
            return 400, {"error": {"message": "Unsupported parameter: 'max_tokens'."}}
        if "temperature" in call.body:
            return 400, {"error": {"message": "'temperature' does not support 0 with this model."}}
        return completion("Bonjour.")

    with loopback(answer) as (url, calls):
        server = Server("m", url)
        assert [server.ask(REQUEST).text for _ in range(2)] == ["Bonjour."] * 2
    assert len(calls) == 4 and calls[-1].body["max_completion_tokens"] == REQUEST.most.output


@pytest.mark.parametrize(("said", "attempts"), [("'max_tokens' is too large", 1), ("bad max_tokens", 2)])
def test_a_failure_of_another_cause_changes_no_later_call(said, attempts):
    answers = iter([(400, {"error": said})] * attempts + [completion("Bonjour.")])
    with loopback(lambda _: next(answers)) as (url, calls):
        server = Server("m", url)
        with pytest.raises(CallFailed):
            server.ask(REQUEST)
        server.ask(REQUEST)
    assert calls[-1].body == calls[0].body


def test_bedrock_drops_a_temperature_that_the_model_refuses(stubbed):
    backend, stubber = stubbed
    stubber.add_client_error("converse", "ValidationException", "`temperature` is deprecated", 400)
    expected = dict.fromkeys(("modelId", "system", "messages"), ANY)
    expected["inferenceConfig"] = {"maxTokens": REQUEST.most.output}
    stubber.add_response("converse", converse([{"text": "Bonjour."}]), expected)
    assert backend.ask(REQUEST).text == "Bonjour."


def test_content_may_be_a_list_of_parts():
    parts = [{"type": "reasoning", "text": "A greeting."}, {"type": "text", "text": "Bon"}, "jour."]
    answers = iter([completion(parts), completion([{"type": "refusal", "refusal": "No."}])])
    with loopback(lambda _: next(answers)) as (url, _):
        server = Server("m", url)
        assert (server.ask(REQUEST).text, server.ask(REQUEST).ending) == ("Bonjour.", "filtered")
