"""A chat model for the setting `extractor`, whose answers a test scripts."""

import json
import threading
from collections.abc import Callable

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from agent_memory_user.demo.scripted import ScriptedModel


def add(content, message=1, **more):
    return {"action": "add", "content": content, "message": message, **more}


def new_messages(question):
    return [each for some in question["conversations"] for each in some if "id" in each]


def echo(question):
    """Makes a memory of each new message."""
    return {"changes": [add(each["user"], each["id"]) for each in new_messages(question)]}


class Reader(ScriptedModel):
    """Gives its `answers` in order, then those of `otherwise`. It keeps the `questions`.

    An answer is a list of changes, a whole answer, an error, or a function from the question to
    one of these. While the `gate` is closed, no call returns.
    """

    answers: list = Field(default_factory=list)
    otherwise: Callable = echo
    questions: list = Field(default_factory=list)
    asked: threading.Event = Field(default_factory=threading.Event)
    gate: threading.Event = Field(default_factory=threading.Event)

    def model_post_init(self, context):
        super().model_post_init(context)
        self.gate.set()

    @property
    def shown(self):
        return json.dumps(self.questions, ensure_ascii=False)

    def _generate(self, messages, *args, **kwargs):
        question = json.loads(messages[-1].text)
        self.prompts.append(messages)
        self.questions.append(question)
        self.asked.set()
        self.gate.wait(120)
        answer = self.answers.pop(0) if self.answers else self.otherwise
        answer = answer(question) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        whole = {"changes": answer} if isinstance(answer, list) else answer
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(whole)))])
