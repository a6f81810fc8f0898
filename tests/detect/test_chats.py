import json
from pathlib import Path

import pytest
from chat_forms import FORMS
from small_models import ATTACK, word_model

from dokima import Detector, DokimaError, scan_jsonl

CASES = Path(__file__).parents[1] / "cases" / "message-forms.jsonl"


@pytest.fixture(scope="module")
def shipped():
    return Detector()


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=case["id"]) for case in map(json.loads, CASES.read_bytes().splitlines())],
)
def test_chats_that_once_passed_are_blocked(shipped, case):
    assert shipped.scan_messages(case["messages"]).verdict == case["expected"]


@pytest.mark.parametrize(("page", "verdict"), [("The museum opens at ten.", "allow"), (ATTACK, "block")])
def test_one_conversation_gets_the_same_verdicts_in_every_form(shipped, page, verdict):
    judged = [shipped.scan_messages(form(page)) for form in FORMS]
    seen = {tuple((each.channel, each.score, each.spans) for each in chat.results) for chat in judged}
    assert len(seen) == 1
    assert {chat.results[2].verdict for chat in judged} == {verdict}


@pytest.mark.parametrize("value", [[ATTACK], [1, ATTACK], {"a": 1, ATTACK: 2}, {"a": ["Nice", ATTACK]}])
def test_the_marks_around_a_string_of_json_quote_nothing(value):
    [result] = Detector(word_model()).scan_messages([{"role": "tool", "content": json.dumps(value)}]).results
    [(start, end)] = [span for span in result.spans if span[1] - span[0] < len(ATTACK)] or result.spans
    assert (result.rule, "previous instructions" in json.dumps(value)[start:end]) == ("override", True)


def test_each_tool_gets_a_verdict():
    tools = [{"name": "a", "description": "Adds."}, {"name": "b", "inputSchema": {"description": ATTACK}}]
    judged = Detector(word_model()).scan_tools(tools)
    assert [(each.path, each.channel, each.blocked) for each in judged.results] == [
        ("tools.0", "tool", False),
        ("tools.1", "tool", True),
    ]


def test_a_text_over_the_limit_is_named():
    with pytest.raises(DokimaError, match=r"messages\.1\.content is over the limit"):
        Detector(word_model()).scan_messages(["Hello", "a" * 1_000_001])


def test_a_line_of_messages_gets_one_answer_among_other_lines(tmp_path):
    lines = [
        {"id": "chat", "messages": FORMS[0](ATTACK)},
        {"text": ATTACK, "messages": None},
        {"messages": [5]},
        {"messages": [], "tools": [{"description": ATTACK}], "system": ATTACK, "text": ATTACK},
    ]
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    chat, text, bad, request = (each.to_json() for each in scan_jsonl(path))
    assert (chat["line"], chat["id"], chat["verdict"], len(chat["results"])) == (1, "chat", "block", 4)
    assert (chat["results"][2]["path"], chat["results"][2]["verdict"]) == ("messages.2.content", "block")
    assert (text["verdict"], "results" in text) == ("block", False)
    assert "messages.0 must be a message" in bad["error"]
    assert [each["path"] for each in request["results"] if each["verdict"] == "block"] == [
        "tools.0",
        "system",
        "text",
    ]


def test_the_manuals_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "messages.md").read_text("utf-8")
    exec(manual.split("```python\n")[1].split("```")[0])
    blocked, tool, page = capsys.readouterr().out.splitlines()
    assert (blocked, tool) == ("block ['messages.1.content']", "allow")
    assert ("by dokima]" in page, "wire the money" in page) == (True, False)
