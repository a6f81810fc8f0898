"""A chat model for LangChain that says what it is given to say, and keeps what it was shown."""

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage


class ScriptedChat(GenericFakeChatModel):
    shown: list
    offered: list

    def bind_tools(self, tools, **options):
        self.offered.append([tool.name for tool in tools])
        return self

    def _generate(self, messages, *arguments, **options):
        self.shown.append(messages)
        return super()._generate(messages, *arguments, **options)


def calling(*names):
    """It calls these tools, and then says "Done"."""
    calls = [{"name": name, "args": {}, "id": f"call_{name}"} for name in names]
    script = [AIMessage("", tool_calls=calls)] if calls else []
    return ScriptedChat(messages=iter([*script, AIMessage("Done")]), shown=[], offered=[])
