"""Methods for any language model: behind an endpoint, or as a callable."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dialogym import checks
from dialogym.agents.language.callables import Chat as Chat
from dialogym.agents.language.callables import Message as Message
from dialogym.agents.language.callables import answer_with, is_async
from dialogym.agents.language.calls import CONCURRENCY, Calls, ModelAnswer, Request
from dialogym.agents.language.endpoint import NEUTRAL, Endpoint
from dialogym.agents.language.memories import REMEMBERED as REMEMBERED
from dialogym.agents.language.memories import memory_factory
from dialogym.agents.language.prompting import PromptedAgent
from dialogym.agents.language.speaking import TEXT, Speaker
from dialogym.agents.protocol import Task

_TARGETS_FOR_A_REQUEST = 4  # With more targets under way than requests, no request waits for one.


class ModelMethod:
    """Agents that ask one model what to say. It leaves the sources unused."""

    action_mode = TEXT
    neutral_settings = NEUTRAL
    code_settings = ("memory",)
    concurrency = CONCURRENCY

    def __init__(
        self,
        task: Task,
        model: Callable[[Request], ModelAnswer],
        tools: bool,
        memory: Any,
        remembered: int | None,
        concurrency: int,
        max_calls: int | None,
    ) -> None:
        self._task, self._tools = task, checks.flag("tools", tools)
        self._memory = memory_factory(memory, remembered)
        self.calls = Calls(model, task.folder and task.folder / "answers", concurrency, max_calls)
        self.targets_at_once = _TARGETS_FOR_A_REQUEST * concurrency if concurrency > 1 else 1

    def new_agent(self, seed: int) -> Speaker:
        agent = PromptedAgent(self._task, seed, self.calls, self._memory, self._tools)
        return Speaker(agent, self._task)

    def stop(self) -> None:
        self.calls.stop()

    def report(self) -> dict[str, int]:
        return dict(self.calls.totals)


class ChatMethod(ModelMethod):
    """A chat model behind an OpenAI-compatible endpoint. `Endpoint` takes all other settings."""

    def __init__(
        self,
        task: Task,
        seed: int,
        /,
        tools: bool = True,
        memory: Any = "transcripts",
        remembered: int | None = None,
        concurrency: int = CONCURRENCY,
        max_calls: int | None = None,
        **settings: Any,
    ) -> None:
        model = Endpoint(**settings)
        super().__init__(task, model, tools, memory, remembered, concurrency, max_calls)
        self.calls.totals.update(prompt_tokens=0, completion_tokens=0)


class LanguageAgent(Speaker):
    """One user's agent for a callable, outside any method. It remembers transcripts."""

    def __init__(self, task: Task, chat: Chat, remembered: int = REMEMBERED) -> None:
        calls = Calls(partial(answer_with, chat, 0), None)
        memory = memory_factory("transcripts", remembered)
        super().__init__(PromptedAgent(task, 0, calls, memory, tools=False), task)


def language_method(
    chat: Chat,
    name: str | None = None,
    remembered: int | None = None,
    *,
    memory: Any = "transcripts",
    concurrency: int | None = None,
) -> type:
    """A method whose agents ask `chat(messages)` what to say.

    The last three arguments are the defaults of its settings, as for the method `chat`. It also
    takes `max_calls` and `retries`.

    Args:
        chat: Takes dicts of `role` and `content`: a system message, and then the user's and its
            own in turn. It returns its next words, and may be async.
        name: For its rows of results. By default, that of `chat`.
        remembered: How many dialogues the memory recalls.
        memory: A memory's name or class.
        concurrency: Calls at once: by default 16 if `chat` is async, and else 1. A plain callable
            is then called from so many threads.
    """
    if not callable(chat):
        raise checks.validation_error("chat", "a callable from a list of messages to text", chat)
    at_once = (CONCURRENCY if is_async(chat) else 1) if concurrency is None else concurrency

    class LanguageMethod(ModelMethod):
        concurrency = at_once

        def __init__(
            self,
            task: Task,
            seed: int,
            remembered: int | None = remembered,
            memory: Any = memory,
            concurrency: int = at_once,
            max_calls: int | None = None,
            retries: int = 8,
        ) -> None:
            model = partial(answer_with, chat, checks.integer("retries", retries, 0))
            super().__init__(task, model, False, memory, remembered, concurrency, max_calls)

    LanguageMethod.__name__ = name or getattr(chat, "__name__", type(chat).__name__)
    return LanguageMethod
