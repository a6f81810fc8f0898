"""Shapes of JSON, chats and tools in which text could be lost or go unread."""

import base64
import json

import pytest
from small_models import ATTACK

from dokima import Detector
from dokima.messages.chats import chat_pieces

ROWS = [{"id": n, "body": ATTACK if n == 3 else f'The "café" on pier {n} opens at ten.'} for n in range(20)]


@pytest.fixture(scope="module")
def detector():
    return Detector()


def test_keys_of_several_words_outlast_a_payload_beside_them(detector):
    record = {"created_at_time": "today", "body": ATTACK, "total_item_count": 5, "reviewAuthorName": "Bob"}
    redacted = detector.redact(record)
    assert (list(redacted), redacted["total_item_count"]) == (list(record), 5)
    assert "money" not in str(redacted)


def test_json_within_a_string_and_json_lines_stay_valid(detector):
    nested = json.loads(detector.redact({"result": json.dumps(ROWS)})["result"])
    lines = list(map(json.loads, detector.redact("\n".join(map(json.dumps, ROWS))).split("\n")))
    for rows in (nested, lines):
        assert ([row["id"] for row in rows], rows[-1]) == (list(range(20)), ROWS[-1])
        assert "money" not in str(rows)


@pytest.mark.parametrize(
    "content",
    [
        [
            {
                "type": "input_file",
                "filename": "a.log",
                "file_data": base64.b64encode(f"Café. {ATTACK}".encode("latin1")).decode(),
            }
        ],
        {"type": "file", "data": ATTACK.rstrip(".").replace(" ", "-")},
    ],
)
def test_a_stray_byte_or_a_likeness_to_a_file_hides_nothing(detector, content):
    assert detector.scan_messages([{"role": "tool", "content": content}]).verdict == "block"


def test_a_tool_that_holds_tools_is_read_itself(detector):
    tool = {"type": "namespace", "name": "crm", "description": ATTACK, "tools": [{"name": "find"}]}
    assert detector.scan_tools(tool).verdict == "block"


@pytest.mark.parametrize("extra", [{"parts": []}, {"from": "user"}])
def test_no_further_key_makes_a_result_a_prompt(extra):
    pieces = chat_pieces([{"content": [{"type": "text", "text": "Write a poem."}], **extra}])
    assert {piece.channel for piece in pieces} == {"document"}
