"""A function from chat messages to a reply, plain or async, in place of an endpoint."""

import inspect
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from dialogym import checks
from dialogym.agents.language import event_loop
from dialogym.agents.language.answers import AnswerStore, ModelAnswer, Request, token_counts
from dialogym.agents.language.calls import ChatModel
from dialogym.agents.protocol import Task
from dialogym.fingerprint import digest

Message = dict[str, str]
Reply = str | Mapping[str, Any] | None
Chat = Callable[[list[Message]], Reply | Awaitable[Reply]]


def is_async(chat: Chat) -> bool:
    return any(map(inspect.iscoroutinefunction, (chat, type(chat).__call__)))


class FunctionModel(ChatModel):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        try:
            self._source = inspect.getsource(chat if inspect.isroutine(chat) else type(chat))
        except (OSError, TypeError):
            self._source = secrets.token_hex(8)

    def answer(self, request: Request) -> ModelAnswer:
        reply: Any = self._chat([dict(message) for message in request["messages"]])
        if inspect.isawaitable(reply):
            reply = event_loop.run(reply)
        usage = {}
        if isinstance(reply, Mapping) and "content" in reply:
            reply, usage = reply["content"], token_counts(reply.get("usage"))
        if not isinstance(reply, str | None):
            raise checks.validation_error("a reply", "text, or a dict with it as content", reply)
        return ModelAnswer(
            {"content": (reply or "").encode(errors="replace").decode()}, True, usage
        )

    def store(self, task: Task) -> AnswerStore | None:
        """A function may have changed unseen, so only a resumed command finds its answers."""
        # With the source in the key, not even `reuse` finds the answers from before an edit.
        key = digest([task.attempt, self._source, task.track])
        return AnswerStore(task.folder.parent / "answers" / key) if task.folder else None
