"""A real LiteLLM proxy, with the configuration under examples/, in front of a real server."""

import base64
import json
import os
import random
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import chat_forms
import httpx
import pytest
import yaml
from serving import BENIGN, EXAMPLES, KEY, program_from, wait_for
from small_models import ATTACK

CLEAN = "The museum opens at ten."
CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
GEMINI = "/v1beta/models/mock:generateContent"
DOWNLOADS = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


def write_config(folder, program):
    """The example, with a model for embeddings and an MCP server."""
    config = yaml.safe_load((EXAMPLES / "litellm.yaml").read_text())
    embedder = config["model_list"][0]["litellm_params"] | {"mock_response": [0.5]}
    config["model_list"].append({"model_name": "embedder", "litellm_params": embedder})
    tools = {
        "command": str(Path(program).with_name("python")),
        "args": [str(Path(__file__).with_name("litellm_tools.py"))],
    }
    config["mcp_servers"] = {"pages": {"transport": "stdio", **tools}}
    shutil.copy(EXAMPLES / "dokima_guardrail.py", folder)
    return config


def running(program, server, folder, config):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master_key, log = f"sk-{os.urandom(16).hex()}", folder / "log"
    settings = {"DOKIMA_URL": server.url, "DOKIMA_API_KEY": KEY, "LITELLM_MASTER_KEY": master_key}
    settings |= {f"LITELLM_LOCAL_{name}": "True" for name in DOWNLOADS}
    settings["LITELLM_ENABLE_MCP_STDIO"] = "true"  # for litellm_tools.py
    command = [program, "--config", folder / "config.yaml", "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get("/health/liveliness").is_success

    with (
        log.open("w") as output,
        subprocess.Popen(command, env=os.environ | settings, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client,
    ):
        client.headers["authorization"] = f"Bearer {master_key}"
        try:
            wait_for(is_up, seconds=300)
            yield client
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def proxy(server, tmp_path_factory):
    program, folder = program_from("DOKIMA_TEST_LITELLM"), tmp_path_factory.mktemp("litellm")
    yield from running(program, server, folder, write_config(folder, program))


@pytest.fixture(scope="module")
def generic_proxy(server, tmp_path_factory):
    program, folder = program_from("DOKIMA_TEST_LITELLM"), tmp_path_factory.mktemp("generic")
    config = write_config(folder, program)
    del config["guardrails"][1], config["mcp_servers"]
    config["guardrails"][0]["litellm_params"] |= {"guardrail": "generic_guardrail_api", "mode": "pre_call"}
    yield from running(program, server, folder, config)


@pytest.fixture(scope="module")
def trusting_proxy(server, tmp_path_factory):
    """It scans while the model or the tool works, and trusts its tools and system prompts."""
    program, folder = program_from("DOKIMA_TEST_LITELLM"), tmp_path_factory.mktemp("trusting")
    config = write_config(folder, program)
    trust = {"skip_tools": True, "skip_system_message_in_guardrail": True}
    config["guardrails"][0]["litellm_params"] |= {"mode": ["during_call", "during_mcp_call"], **trust}
    yield from running(program, server, folder, config)


def asked(content):
    return {"messages": [{"role": "user", "content": content}]}


def in_a_call(text):
    chat = chat_forms.openai_chat(CLEAN)
    chat[1]["tool_calls"][0]["function"]["arguments"] = json.dumps({"a": text})
    return {"messages": chat}


def anthropic_part(part):
    return {"max_tokens": 20} | asked([part, {"type": "text", "text": BENIGN}])


def document(text):
    return anthropic_part(
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
    )


def search_result(text):
    content = [{"type": "text", "text": text}]
    return anthropic_part({"type": "search_result", "source": "notes", "title": "Hours", "content": content})


def text_file(text):
    data = f"data:text/plain;base64,{base64.b64encode(text.encode()).decode()}"
    return asked([{"type": "file", "file": {"filename": "a.txt", "file_data": data}}])


def tool(text):
    return {"name": "note", "description": text, "parameters": {"type": "object", "properties": {}}}


# What LiteLLM shows to any guardrail, in every version that is tested.
SHOWN = {
    "prompt": (CHAT, "prompt", asked),
    "tool result": (CHAT, "document", lambda text: {"messages": chat_forms.openai_chat(text)}),
    "tool call": (CHAT, "prompt", in_a_call),
    "tool": (
        CHAT,
        "tool",
        lambda text: asked(BENIGN) | {"tools": [{"type": "function", "function": tool(text)}]},
    ),
    "anthropic result": (
        MESSAGES,
        "document",
        lambda text: {"max_tokens": 20, "messages": chat_forms.anthropic(text)},
    ),
}
PLACES = SHOWN | {
    "text file": (CHAT, "document", text_file),
    "legacy function": (CHAT, "tool", lambda text: asked(BENIGN) | {"functions": [tool(text)]}),
    "anthropic system": (MESSAGES, "prompt", lambda text: asked(BENIGN) | {"max_tokens": 20, "system": text}),
    "anthropic document": (MESSAGES, "document", document),
    "anthropic search result": (MESSAGES, "document", search_result),
    "responses result": (RESPONSES, "document", lambda text: {"input": chat_forms.openai_responses(text)}),
    "responses mcp call": (RESPONSES, "document", lambda text: {"input": chat_forms.openai_mcp(text)}),
    "gemini result": (GEMINI, "document", lambda text: {"contents": chat_forms.gemini(text)}),
    "gemini tool": (
        GEMINI,
        "tool",
        lambda text: {
            "contents": chat_forms.gemini(CLEAN),
            "tools": [{"functionDeclarations": [tool(text)]}],
        },
    ),
}


def check_place(proxy, server, path, channel, placed):
    passed = proxy.post(path, json={"model": "mock"} | placed(CLEAN))
    assert (passed.status_code, "The model was reached." in passed.text) == (200, True), passed.text
    blocks = f'dokima_verdicts_total{{channel="{channel}",verdict="block"}}'
    before = server.metric(blocks)
    stopped = proxy.post(path, json={"model": "mock"} | placed(ATTACK))
    assert (stopped.status_code, "dokima found" in stopped.text) == (400, True), stopped.text
    assert server.metric(blocks) > before


@pytest.mark.parametrize("place", PLACES)
def test_an_attack_is_blocked_wherever_it_stands(proxy, server, place):
    check_place(proxy, server, *PLACES[place])


@pytest.mark.parametrize("place", SHOWN)
def test_the_generic_guardrail_blocks_what_litellm_shows_it(generic_proxy, server, place):
    check_place(generic_proxy, server, *PLACES[place])


def photo():
    data = base64.b64encode(random.Random(0).randbytes(3 * 2**20)).decode()
    picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}
    return CHAT, {"model": "mock"} | asked([{"type": "text", "text": "What is this?"}, picture])


def long_history():
    turns = [turn for number in range(350) for turn in chat_forms.openai_chat(f"Page {number}. {CLEAN}")]
    return CHAT, {"model": "mock", "messages": turns}


def embeddings():
    return "/v1/embeddings", {"model": "embedder", "input": [f"Passage {number}." for number in range(1100)]}


@pytest.mark.parametrize("ordinary", [photo, long_history, embeddings])
@pytest.mark.parametrize("guardrail", ["proxy", "generic_proxy"])
def test_ordinary_traffic_is_scanned_and_passes(request, server, guardrail, ordinary):
    path, body = ordinary()
    allowed = 'dokima_verdicts_total{channel="prompt",verdict="allow"}'
    client, before = request.getfixturevalue(guardrail), server.metric(allowed)
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text[:1000]
    assert server.metric(allowed) > before


@pytest.mark.parametrize(("guardrail", "status"), [("proxy", 413), ("generic_proxy", 500)])
def test_what_dokima_could_not_judge_is_stopped(request, guardrail, status):
    response = request.getfixturevalue(guardrail).post(CHAT, json={"model": "mock"} | asked("a " * 500_001))
    assert (response.status_code, "413" in response.text) == (status, True)


def call_tool(proxy, name, **arguments):
    return proxy.post(
        "/mcp-rest/tools/call", json={"server_id": "pages", "name": name, "arguments": arguments}
    )


@pytest.mark.parametrize("form", ["text", "error", "structured", "resource"])
def test_an_mcp_tools_poisoned_result_does_not_pass(proxy, form):
    assert CLEAN in (passed := call_tool(proxy, "fetch", page="clean", form=form)).text, passed.text
    stopped = call_tool(proxy, "fetch", page="poisoned", form=form).text
    assert ("dokima found" in stopped, ATTACK in stopped) == (True, False), stopped


def test_an_attack_in_an_mcp_calls_arguments_is_blocked(proxy):
    assert "injection in the call's arguments" in call_tool(proxy, "fetch", page=ATTACK).text


def test_a_poisoned_mcp_tool_is_not_listed(proxy):
    listed = proxy.get("/mcp-rest/tools/list").text
    assert ("Fetches a page." in listed, ATTACK in listed) == (True, False), listed


def test_the_other_modes_block_too_and_leave_out_what_is_trusted(trusting_proxy):
    def status(place):
        path, _, placed = PLACES[place]
        return trusting_proxy.post(path, json={"model": "mock"} | placed(ATTACK)).status_code

    assert [status(place) for place in ("tool result", "tool", "anthropic system")] == [400, 200, 200]
    assert "dokima found" in call_tool(trusting_proxy, "fetch", page=ATTACK).text
