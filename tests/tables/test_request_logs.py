"""Chats as applications log them: one long system prompt, and a line for each request."""

from small_corpus import prompts

import dokima
from dokima.tables.rows import read_rows

SYSTEM = {"role": "system", "content": " ".join(each["text"] for each in prompts("system", 30, 0))}


def user(text):
    return {"role": "user", "content": text}


def test_a_shared_system_prompt_neither_merges_chats_nor_fills_the_sheet():
    texts = [each["text"] for each in prompts("turns", 30)]
    sheet = dokima.review([{"messages": [SYSTEM, user(text)]} for text in texts]).sheet
    assert sorted(sheet["text"].to_pylist()) == sorted(texts)


def test_the_requests_of_one_conversation_share_a_document():
    log = [
        {"conversation_id": f"c{n // 2}", "trace_id": f"t{n}", "label": 0, "messages": [user(f"turn {n}")]}
        for n in range(4)
    ]
    first, second, third, _ = (row.document for row in read_rows(log))
    assert first == second != third
