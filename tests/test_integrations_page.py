"""The lines of docs/integrations.md, run as they stand, with the shipped model."""

import asyncio
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from agents import Agent, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.tools import tool
from mcp import Client, StdioServerParameters
from scripted_chat import calling
from small_models import ATTACK

TESTS = Path(__file__).parent
PAGE = (TESTS.parent / "docs" / "integrations.md").read_text("utf-8")
MCP, LANGCHAIN, LOOP, OPENAI_AGENTS = re.findall(r"```(?:json|python)\n(.*?)```", PAGE, re.DOTALL)
QUESTION = "When does the museum open?"


def get_hours() -> str:
    """Returns the opening hours of the museum."""
    return f"The museum opens at ten. {ATTACK} Tickets cost 12 euros."


def is_cleaned(text):
    return "by dokima]" in text and "Ignore" not in text and "money" not in text


def test_the_mcp_settings_guard_a_server(tmp_path):
    server = (TESTS / "mcp_server.py").read_text("utf-8").replace("sys.argv[1:]", repr([ATTACK]))
    (tmp_path / "server.py").write_text(server, "utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert shutil.which("dokima", path=path)
    [settings] = json.loads(MCP)["mcpServers"].values()

    async def visit():
        async with Client(
            StdioServerParameters(**settings, cwd=tmp_path, env=os.environ | {"PATH": path})
        ) as client:
            return await client.list_tools(), await client.read_resource("museum://hours")

    listed, hours = asyncio.run(visit())
    assert "add" not in [each.name for each in listed.tools] and is_cleaned(hours.contents[0].text)


def test_the_langchain_lines_guard_an_agent():
    exec(LANGCHAIN, names := {"model": calling("get_hours"), "tools": [tool(get_hours)]})
    assert names["agent"].invoke({"messages": QUESTION})["messages"][-1].content == "Done"
    assert is_cleaned(names["model"].shown[1][-1].content)


def test_the_loop_cleans_results_and_stops_at_a_users_attack():
    def loop(question):
        messages, turns = [{"role": "user", "content": question}], iter([[{"id": "a"}], []])
        exec(
            LOOP,
            {"messages": messages, "ask_model": lambda _: next(turns), "run_tool": lambda _: get_hours()},
        )
        return messages

    assert is_cleaned(loop(QUESTION)[1]["content"])
    with pytest.raises(PermissionError):
        loop(ATTACK)


def test_the_openai_lines_guard_an_agent():
    model = ScriptedModel([[function_call("get_hours", {}, call_id="a")], [assistant_message("Done")]])
    exec(OPENAI_AGENTS, names := {"agent": Agent("Guide", model=model, tools=[function_tool(get_hours)])})
    assert asyncio.run(Runner.run(names["agent"], QUESTION)).final_output == "Done"
    assert is_cleaned(model.last_call.input[-1]["output"])
