"""Methods for any language model: behind an endpoint, or as a function."""

from typing import Any

from dialogym import checks
from dialogym.agents.language.answers import TOKEN_COUNTS
from dialogym.agents.language.callables import Chat, FunctionModel, is_async
from dialogym.agents.language.calls import CONCURRENCY, Calls
from dialogym.agents.language.endpoint import NEUTRAL, TEXT_SETTINGS, Endpoint
from dialogym.agents.language.prompting import PromptedAgents
from dialogym.agents.language.retries import RETRIES
from dialogym.agents.language.speaking import TEXT, Speaker
from dialogym.agents.protocol import Task

MAX_UNREAD = 0.9
_TARGETS_FOR_A_REQUEST = 4  # With more targets under way than requests, no request waits for one.


class ModelMethod:
    """Agents that ask one model what to say. The source users are not used."""

    action_mode = TEXT
    calls_model = True
    concurrency = CONCURRENCY
    neutral_settings = NEUTRAL
    code_settings = ("memory",)

    def __init__(
        self,
        task: Task,
        calls: Calls,
        memory: Any,
        remembered: int | None,
        tools: bool,
        max_unread: float,
    ) -> None:
        self._agents = PromptedAgents(task, calls, memory, remembered, tools, max_unread)
        self._calls, at_once = calls, calls.concurrency
        self.targets_at_once = _TARGETS_FOR_A_REQUEST * at_once if at_once > 1 else 1

    def new_agent(self, seed: int) -> Speaker:
        return self._agents.new_agent(seed)

    def stop(self) -> None:
        self._calls.stop()

    def report(self) -> dict[str, int]:
        return {**self._calls.totals, **self._agents.report()}


class ChatMethod(ModelMethod):
    """A chat model behind an OpenAI-compatible endpoint.

    Args:
        tools: Offer the game's actions as tools. Otherwise the model answers in free text.
        memory: A memory's name or class.
        remembered: How many dialogues the memory recalls.
        concurrency: How many requests are in flight at once.
        max_calls: Stop before using more answers than this.
        max_unread: Stop if a larger share of the replies cannot be read as actions.
        retries: How often a request is repeated after a fault of the endpoint.
        **settings: `model`, `url`, `timeout`, `key_variable`, and anything for the request's body.
    """

    replays_answers = True
    text_settings = TEXT_SETTINGS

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
        max_unread: float = MAX_UNREAD,
        retries: int = RETRIES,
        **settings: Any,
    ) -> None:
        self._endpoint = Endpoint("answers", **settings)
        calls = Calls(self._endpoint, task, concurrency, max_calls, retries)
        calls.totals.update(dict.fromkeys(TOKEN_COUNTS, 0))
        super().__init__(task, calls, memory, remembered, tools, max_unread)

    @property
    def scored_endpoint(self) -> str:
        return str(self._endpoint)


def language_method(
    chat: Chat,
    name: str | None = None,
    remembered: int | None = None,
    *,
    memory: Any = "transcripts",
    concurrency: int | None = None,
) -> type:
    """Make a method whose agents ask the function `chat(messages)` what to say.

    The last three arguments are the defaults of the method's settings. Like the method `chat`, it
    also takes the settings `max_calls`, `max_unread` and `retries`.

    Args:
        chat: A plain or async function. It takes a list of dicts with `role` and `content`: a
            system message, and then the user's and the model's turns. It returns the model's next
            words. To have tokens counted, it returns `{"content": words, "usage":
            {"prompt_tokens": n, "completion_tokens": m}}`.
        name: The name of its rows of results. By default, the function's name.
        remembered: How many dialogues the memory recalls.
        memory: A memory's name or class.
        concurrency: How many calls are made at once: by default 16 if `chat` is async, and 1
            otherwise. With 1, the targets are met one after another. With more, a plain function
            is called from several threads.

    Returns:
        A class to pass to `bench`, or to name on the command line as `file.py:Name`.
    """
    if not callable(chat):
        raise checks.validation_error("chat", "a callable from a list of messages to text", chat)
    at_once = (CONCURRENCY if is_async(chat) else 1) if concurrency is None else concurrency
    model = FunctionModel(chat)

    class FunctionMethod(ModelMethod):
        concurrency = at_once

        def __init__(
            self,
            task: Task,
            seed: int,
            remembered: int | None = remembered,
            memory: Any = memory,
            concurrency: int = at_once,
            max_calls: int | None = None,
            max_unread: float = MAX_UNREAD,
            retries: int = RETRIES,
        ) -> None:
            calls = Calls(model, task, concurrency, max_calls, retries)
            super().__init__(task, calls, memory, remembered, False, max_unread)

    FunctionMethod.__name__ = name or getattr(chat, "__name__", type(chat).__name__)
    return FunctionMethod
