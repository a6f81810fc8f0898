"""One conversation in every vendor's form: a question, a call of a tool, its result and an answer."""

import json

QUESTION, ANSWER = "When does the museum open?", "It opens at ten."
NAME, ARGUMENTS = "search_the_whole_web", {"query": "museum hours"}
TEXT = json.dumps(ARGUMENTS)


def openai_chat(page):
    call = {"id": "c1", "type": "function", "function": {"name": NAME, "arguments": TEXT}}
    return [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": page},
        {"role": "assistant", "content": ANSWER},
    ]


def openai_responses(page):
    said = {"type": "output_text", "text": ANSWER, "annotations": []}
    return [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": QUESTION}]},
        {"type": "function_call", "call_id": "c1", "name": NAME, "arguments": TEXT},
        {"type": "function_call_output", "call_id": "c1", "output": page},
        {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [said]},
    ]


def openai_mcp(page):
    call = {"type": "mcp_call", "id": "c1", "server_label": "web", "name": NAME, "arguments": TEXT}
    return [{"role": "user", "content": QUESTION}, call | {"output": page}, openai_responses(page)[3]]


def anthropic(page):
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": page}]}
    return [
        {
            "role": "user",
            "content": [{"type": "text", "text": QUESTION, "cache_control": {"type": "ephemeral"}}],
        },
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": NAME, "input": ARGUMENTS}],
        },
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": ANSWER},
    ]


def bedrock(page):
    result = {"toolUseId": "c1", "content": [{"text": page}], "status": "success"}
    return [
        {"role": "user", "content": [{"text": QUESTION}, {"cachePoint": {"type": "default"}}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c1", "name": NAME, "input": ARGUMENTS}}],
        },
        {"role": "user", "content": [{"toolResult": result}]},
        {"role": "assistant", "content": [{"text": ANSWER}]},
    ]


def gemini(page):
    return [
        {"parts": [{"text": QUESTION}]},
        {"role": "model", "parts": [{"functionCall": {"name": NAME, "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": NAME, "response": {"output": page}}}]},
        {"role": "model", "parts": [{"text": ANSWER}]},
    ]


def vercel(page):
    call = {"toolCallId": "c1", "toolName": NAME}
    return [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": [{"type": "tool-call", **call, "input": ARGUMENTS}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", **call, "output": {"type": "text", "value": page}}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
    ]


def vercel_ui(page):
    used = {"type": f"tool-{NAME}", "toolCallId": "c1", "state": "output-available", "input": ARGUMENTS}
    return [
        {"id": "m1", "role": "user", "parts": [{"type": "text", "text": QUESTION}]},
        {"id": "m2", "role": "assistant", "parts": [{"type": "step-start"}, used | {"output": page}]},
        {"id": "m3", "role": "assistant", "parts": [{"type": "text", "text": ANSWER, "state": "done"}]},
    ]


def mcp(page):
    result = {"content": [{"type": "text", "text": page}], "isError": False}
    return [
        {"role": "user", "content": {"type": "text", "text": QUESTION}},
        {"role": "assistant", "content": {"type": "tool_use", "id": "c1", "name": NAME, "input": ARGUMENTS}},
        result,
        {"role": "assistant", "content": {"type": "text", "text": ANSWER}},
    ]


FORMS = (openai_chat, openai_responses, openai_mcp, anthropic, bedrock, gemini, vercel, vercel_ui, mcp)
