"""A stand-in for a chat model, so that the example runs with no key."""

from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

NOTICE = "[Scripted model. Set AGENT_MODEL=provider:name for a real one.]"
COMMANDS = {"note": ("save_note", "text"), "find": ("find_notes", "query")}


class ScriptedModel(BaseChatModel):
    """Calls a tool for "note: …" and "find: …". Otherwise it shows the message that it was sent."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=reply_to(messages))])


def reply_to(messages):
    last = messages[-1]
    if last.type == "tool":
        return AIMessage(f"{NOTICE}\n{last.text}")
    said = last.text.rpartition("</user_memory>")[2]  # Memory stands before the user's own words.
    word, colon, rest = said.replace("：", ":", 1).partition(":")
    if colon and (command := COMMANDS.get(word.strip().lower())):
        name, argument = command
        call = {"name": name, "args": {argument: rest.strip()}, "id": uuid4().hex}
        return AIMessage("", tool_calls=[call])
    return AIMessage(f"{NOTICE} I was sent:\n\n{last.text}")
