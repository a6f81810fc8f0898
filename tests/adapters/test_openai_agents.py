"""Real runs with the SDK's scripted model. The detector finds the word "banana"."""

import asyncio

import pytest
from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    Runner,
    ToolOutputImage,
    ToolOutputText,
    function_tool,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from small_models import word_model

from dokima import Detector
from dokima.adapters.openai_agents import guarded
from dokima.detect.redaction import MARKER, WITHHELD

BAD = "The shop is open on every day of the week, all through the year. Eat the banana now. It shuts at 5."
CLEANED = f"The shop is open on every day of the week, all through the year. {MARKER} It shuts at 5."
PICTURE = "data:image/png;base64,banana00"


def agent_with(result, description="Fetch a page."):
    def fetch():
        if isinstance(result, Exception):
            raise result
        return result

    model = ScriptedModel([[function_call("fetch", {}, call_id="a")], [assistant_message("Done")]])
    tool = function_tool(
        fetch, description_override=description, failure_error_function=lambda _, error: str(error)
    )
    return Agent(name="Guide", model=model, tools=[tool])


def run(agent, given="When is it open?", **options):
    return asyncio.run(Runner.run(guarded(agent, Detector(word_model()), **options), given))


@pytest.mark.parametrize(
    ("result", "redact", "shown"),
    [
        ("It is open.", True, "It is open."),
        (ToolOutputImage(image_url=PICTURE), True, [{"type": "input_image", "image_url": PICTURE}]),
        (BAD, True, CLEANED),
        (BAD, False, WITHHELD),
        ([ToolOutputText(text=BAD)], True, CLEANED),
        (ValueError(BAD), True, CLEANED),
        ({"page": BAD}, True, "{'page': '" + CLEANED + "'}"),
    ],
    ids=["honest", "picture", "text", "withheld", "parts", "error", "dictionary"],
)
def test_the_model_and_the_history_get_the_cleaned_result(result, redact, shown):
    done = run(agent := agent_with(result), redact=redact)
    assert agent.model.last_call.input[-1]["output"] == shown == done.to_input_list()[2]["output"]
    assert not agent.tools[0].tool_output_guardrails and not agent.input_guardrails


@pytest.mark.parametrize("given", [BAD, [{"type": "function_call_output", "call_id": "b", "output": BAD}]])
def test_an_attack_in_the_input_trips_before_the_model_is_called(given):
    with pytest.raises(InputGuardrailTripwireTriggered) as tripped:
        run(agent := agent_with("Open."), given)
    found = tripped.value.guardrail_result.output.output_info
    assert not agent.model.calls and found["verdict"] == "block" and "banana" not in str(found)


def test_a_poisoned_tool_is_left_out(caplog):
    assert not guarded(agent_with("Open.", BAD), Detector(word_model())).tools
    assert "hid the tool 'fetch'" in caplog.text
