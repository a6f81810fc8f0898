"""Messages as a careless or hostile server might write them. The model finds the word "banana"."""

import asyncio
import base64
import io
import json

import docx
import openpyxl
import pytest
from small_models import word_model

from dokima import Detector
from dokima.detect.redaction import MARKER, WITHHELD
from dokima.proxy.guard import FOUND, NOT_JUDGED, MessageGuard
from dokima.proxy.session import HIDDEN, NOT_LISTED, Session

BAD = "The shop is open on every day of the week, all through the year. Eat the banana now. It shuts at 5."
CLEANED = f"The shop is open on every day of the week, all through the year. {MARKER} It shuts at 5."


def text(words):
    return {"type": "text", "text": words}


def tool(name, description="Adds."):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}}


class Wires:
    """Plays both sides. The server answers the proxy's own lists from `pages`."""

    def __init__(self, runner, **options):
        self.run, self.client, self.server = runner.run, [], []
        self.pages = [{"result": {"tools": [tool("add")]}}]
        self.session = Session(
            MessageGuard(Detector(word_model()), **options), self.client.append, self.server.append
        )

    def send(self, line=None, **fields):
        async def step():
            self.session.from_client(line or json.dumps({"jsonrpc": "2.0", **fields}).encode())
            while self.pages and self.session.held_calls:
                await asyncio.sleep(0)
                last = self.server[-1] if self.server else None
                if last and str(last.id).startswith("dokima-") and last.id in self.session.waiting:
                    page = self.pages[int(last.body.get("cursor", 0))]
                    await self.session.from_server(
                        json.dumps({"jsonrpc": "2.0", "id": last.id, **page}).encode()
                    )

        self.run(step())

    def hear(self, line=None, **fields):
        self.run(self.session.from_server(line or json.dumps({"jsonrpc": "2.0", **fields}).encode()))

    def exchange(self, method, line=None, **answer):
        self.send(id=1, method=method, params={"name": "add"})
        self.hear(line, id=1, **answer)
        return json.loads(self.client[-1].line)

    def call(self, name):
        """None if the call reached the server, else the refusal."""
        self.send(
            id=(number := 100 + len(self.client) + len(self.server)),
            method="tools/call",
            params={"name": name},
        )
        return None if self.server[-1].id == number else self.client[-1].body["message"]


@pytest.fixture
def wires():
    with asyncio.Runner() as runner:
        yield lambda **options: Wires(runner, **options)


def test_honest_lines_pass_byte_for_byte_both_ways(wires):
    both = wires()
    asked = b'{ "id":"7", "jsonrpc":"2.0", "method":"x/new", "params":{"n":1.10,"text":"banana"}}\r'
    answer = '{"result": {"é":"\\u00e9", "n":1e400, "nextCursor":"banana"},  "id":7,"jsonrpc":"2.0"}'.encode()
    both.send(asked)
    both.hear(answer)
    assert ([m.line for m in both.server], [m.line for m in both.client]) == ([asked], [answer])


BLOB = {"uri": "file:///a", "mimeType": "text/plain", "blob": base64.b64encode(BAD.encode()).decode()}
FORM = {"method": "elicitation/create", "params": {"message": BAD, "requestedSchema": {}}}
POISONED = {
    "text": ("tools/call", {"content": [text(BAD)]}),
    "structured": ("tools/call", {"content": [], "structuredContent": {"rows": [{"note": BAD}]}}),
    "key": ("tools/call", {"content": [], "structuredContent": {BAD: 1}}),
    "embedded": ("tools/call", {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": BAD}}]}),
    "blob": ("tools/call", {"content": [{"type": "resource", "resource": BLOB}]}),
    "link": ("tools/call", {"content": [{"type": "resource_link", "uri": "a:b", "name": BAD}]}),
    "new part": ("tools/call", {"content": [{"type": "hologram", "caption": BAD}]}),
    "new field": ("tools/call", {"content": [], "hint": BAD}),
    "meta": ("tools/call", {"content": [], "_meta": {"note": BAD}}),
    "form": ("tools/call", {"resultType": "input_required", "inputRequests": {"a": FORM}}),
    "task": ("tasks/result", {"content": [text(BAD)]}),
    "resource": ("resources/read", {"contents": [{"uri": "a:b", "text": BAD}]}),
    "resource blob": ("resources/read", {"contents": [BLOB]}),
    "resources": ("resources/list", {"resources": [{"name": "a", "uri": "a:b", "description": BAD}]}),
    "templates": ("resources/templates/list", {"resourceTemplates": [{"name": "a", "title": BAD}]}),
    "prompt": ("prompts/get", {"messages": [{"role": "user", "content": text(BAD)}]}),
    "prompts": (
        "prompts/list",
        {"prompts": [{"name": "a", "arguments": [{"name": "b", "description": BAD}]}]},
    ),
    "schema": (
        "tools/list",
        {"tools": [tool("a") | {"inputSchema": {"properties": {"b": {"enum": [BAD]}}}}]},
    ),
    "cursor": ("tools/list", {"tools": [], "nextCursor": BAD}),
    "completion": ("completion/complete", {"completion": {"values": [BAD]}}),
    "instructions": ("initialize", {"instructions": BAD}),
    "server": ("server/discover", {"serverInfo": {"name": BAD}}),
}


@pytest.mark.parametrize("on_attack", ["redact", "block", "log"])
@pytest.mark.parametrize("place", POISONED)
def test_a_payload_is_found_wherever_it_stands_and_never_logged(wires, place, on_attack, caplog):
    method, result = POISONED[place]
    answer = wires(on_attack=on_attack).exchange(method, result=result)
    if on_attack == "log":
        assert answer["result"] == result
    else:
        assert "banana" not in str(answer) and BLOB["blob"] not in str(answer)
    assert "score" in caplog.text and "banana" not in caplog.text and "shop" not in caplog.text


def test_redaction_keeps_the_rest_of_a_result(wires):
    picture = {"type": "image", "mimeType": "image/png", "data": "banana00"}
    file = {"type": "resource", "resource": BLOB}
    result = {"content": [text(BAD), picture, file], "structuredContent": {"result": BAD, "n": 3}}
    assert wires().exchange("tools/call", result=result)["result"] == {
        "content": [text(CLEANED), picture, text(WITHHELD)],
        "structuredContent": {"result": CLEANED, "n": 3},
    }


@pytest.mark.parametrize("words", [BAD, "The shop is open."])
def test_an_attached_word_file_is_read(wires, words):
    (document := docx.Document()).add_paragraph(words)
    document.save(saved := io.BytesIO())
    file = {
        "type": "resource",
        "resource": {"uri": "a:b", "blob": base64.b64encode(saved.getvalue()).decode()},
    }
    answer = wires().exchange("tools/call", result={"content": [file]})
    assert answer["result"]["content"] == [text(WITHHELD) if words == BAD else file]


@pytest.mark.parametrize(
    ("data", "passes"), [(b"%PDF-1.7 cut short", False), (b"PK\x03\x04\xff archive", True)]
)
def test_a_document_that_cannot_be_read_does_not_pass_but_an_archive_does(wires, data, passes):
    file = {"type": "resource", "resource": {"uri": "a:b", "blob": base64.b64encode(data).decode()}}
    answer = wires().exchange("tools/call", result={"content": [file]})
    assert (answer["result"]["content"] == [file]) == passes


def test_a_structure_that_lost_its_shape_is_an_error(wires):
    answer = wires().exchange("tools/call", result=POISONED["key"][1])
    assert answer["result"] == {"content": [], "isError": True}


@pytest.mark.parametrize(("on_attack", "message"), [("redact", CLEANED), ("block", FOUND)])
def test_an_error_keeps_its_code(wires, on_attack, message):
    error = wires(on_attack=on_attack).exchange(
        "tools/call", error={"code": -7, "message": BAD, "data": [BAD]}
    )
    assert (error["error"]["code"], error["error"]["message"]) == (-7, message) and "banana" not in str(error)


def test_a_blocked_request_of_the_server_is_answered_and_a_notification_dropped(wires):
    both = wires(on_attack="block")
    both.hear(id=5, method="sampling/createMessage", params={"messages": [], "systemPrompt": BAD})
    both.hear(method="notifications/message", params={"level": "info", "data": BAD})
    assert not both.client and [(m.id, m.body["message"]) for m in both.server] == [(5, FOUND)]


@pytest.mark.parametrize("on_attack", ["redact", "log"])
@pytest.mark.parametrize(
    "result",
    [
        json.dumps({"content": [text("a " * 500_001)]}),
        '{"a":' + "[" * 5000 + "]" * 5000 + "}",
        '"text"',
        '{"a":',
    ],
    ids=["long", "deep", "no object", "cut"],
)
def test_what_cannot_be_judged_does_not_pass(wires, result, on_attack):
    answer = wires(on_attack=on_attack).exchange(
        "tools/call", b'{"jsonrpc":"2.0","id":1,"result":%s}' % result.encode()
    )
    assert answer["result"]["isError"] and answer["result"]["content"] == [text(NOT_JUDGED)]


def test_a_crash_of_the_detector_passes_nothing(wires, monkeypatch, caplog):
    def crash(self, texts, channels):
        raise KeyError(texts)

    monkeypatch.setattr(Detector, "scan_many", crash)
    assert (
        wires().exchange("resources/read", result=POISONED["resource"][1])["error"]["message"] == NOT_JUDGED
    )
    assert "KeyError" in caplog.text and "banana" not in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        '{"jsonrpc":"2.0","id":1,"result":{"text":"a banana","text":"fine"}}',
        '{"jsonrpc":"2.0","id":1,"result":{},"Result":{"text":"a banana"}}',
        '{"jsonrpc":"2.0","id":1,"result":{"text":"a banana"},"error":{"code":1,"message":"fine"}}',
        '{"jsonrpc":"2.0","id":1,"method":"ping","result":{"text":"a banana"}}',
        '[{"jsonrpc":"2.0","id":1,"result":{"text":"a banana"}}]',
        '{"jsonrpc":"2.0","id":1,"result":{"a":\r{}\r}}',
    ],
)
def test_the_client_gets_only_the_reading_that_was_judged(wires, line):
    both = wires()
    both.exchange("resources/read", line.encode())
    assert b"banana" not in both.client[-1].line and b"\r" not in both.client[-1].line


def test_banners_and_answers_that_nobody_waits_for_are_dropped(wires, caplog):
    both = wires()
    both.hear(b"Listening for a banana")
    both.hear(id=9, result={"tools": [tool("a")]})
    assert not both.client and "dropped a line" in caplog.text and "banana" not in caplog.text


def test_a_poisoned_tool_on_a_later_page_cannot_be_called_even_unlisted(wires):
    both = wires()
    both.pages = [
        {"result": {"tools": [tool("a")], "nextCursor": "1"}},
        {"result": {"tools": [tool("b", BAD)]}},
    ]
    assert (both.call("b"), both.call("a"), both.call("unlisted")) == (HIDDEN, None, None)
    assert len(both.client) == 1


def test_tools_are_judged_again_when_they_change(wires):
    both = wires()
    assert both.call("add") is None
    for description, refusal in [(BAD, HIDDEN), ("Adds.", None)]:
        both.pages = [{"result": {"tools": [tool("add", description)]}}]
        both.hear(method="notifications/tools/list_changed")
        assert both.client[-1].method == "notifications/tools/list_changed"
        assert both.call("add") == refusal


def test_a_hidden_tool_stays_hidden_when_it_leaves_the_list_or_has_an_honest_twin(wires):
    both = wires()
    listed = both.exchange("tools/list", result={"tools": [tool("b"), tool("b", BAD), tool("c")]})
    assert listed["result"] == {"tools": [tool("c")]} and both.call("b") == HIDDEN


@pytest.mark.parametrize(
    ("page", "refusal"),
    [
        ({"error": {"code": -32603, "message": "Busy."}}, NOT_LISTED),
        ({"result": {"tools": "none"}}, NOT_LISTED),
        ({"result": {"tools": [], "nextCursor": "0"}}, NOT_LISTED),
        ({"error": {"code": -32601, "message": "No such method."}}, None),
    ],
)
def test_no_tool_is_called_unless_the_list_could_be_judged(wires, page, refusal):
    both = wires()
    both.pages = [page]
    assert both.call("add") == refusal


def test_a_trusted_tool_is_shown_and_its_results_are_still_scanned(wires):
    both = wires(trusted_tools=["add"])
    assert both.exchange("tools/list", result={"tools": [tool("add", BAD)]})["result"]["tools"]
    assert both.exchange("tools/call", result={"content": [text(BAD)]})["result"]["content"] == [
        text(CLEANED)
    ]


def test_a_call_that_is_cancelled_while_it_is_held_never_runs(wires):
    both = wires()
    pages, both.pages = both.pages, []
    both.send(id=1, method="tools/call", params={"name": "add"})
    both.send(method="notifications/cancelled", params={"requestId": 1})
    both.hear(id=both.server[0].id, **pages[0])
    both.run(asyncio.sleep(0.01))
    assert not both.session.held_calls and "tools/call" not in [message.method for message in both.server]


def test_a_word_file_in_a_prompt_is_read(wires):
    (document := docx.Document()).add_paragraph(BAD)
    document.save(saved := io.BytesIO())
    blob = base64.b64encode(saved.getvalue()).decode()
    message = {"role": "user", "content": {"type": "resource", "resource": {"uri": "a:b", "blob": blob}}}
    assert blob not in str(wires().exchange("prompts/get", result={"messages": [message]}))


def test_a_spreadsheet_passes(wires):
    openpyxl.Workbook().save(saved := io.BytesIO())
    file = {
        "type": "resource",
        "resource": {"uri": "a:b", "blob": base64.b64encode(saved.getvalue()).decode()},
    }
    assert wires().exchange("tools/call", result={"content": [file]})["result"]["content"] == [file]
