"""A chat model that reads its replies from a script."""

from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from ..messages.tags import CLOSE


class ScriptedModel(BaseChatModel):
    """Gives its `replies` in order, then "OK.", and keeps the `prompts` that it was sent."""

    replies: list[str | AIMessage] = Field(default_factory=list)
    prompts: list[list[BaseMessage]] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    @property
    def system_prompt(self) -> str:
        """The system prompt of the latest call."""
        return "\n".join(message.text for message in self.prompts[-1] if message.type == "system")

    @property
    def memory_sent(self) -> str:
        """What user memory added to the latest call."""
        texts = (message.text for message in self.prompts[-1] if message.type == "human")
        return "\n".join(text[: text.index(CLOSE)] + CLOSE for text in texts if CLOSE in text)

    def bind_tools(self, tools: Any, **kwargs: Any) -> Self:
        """The script decides which tools are called."""
        return self

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        self.prompts.append(messages)
        reply = self.replies.pop(0) if self.replies else "OK."
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])
