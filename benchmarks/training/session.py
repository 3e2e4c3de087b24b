"""One training user's dialogues as chat messages, for a loop that the caller owns."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from dialogym import checks
from dialogym.agents.language.memories import as_messages, memory_factory
from dialogym.agents.language.speaking import text_interface, text_task
from dialogym.agents.protocol import Task
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.benchmarks.tracks.loading import TRACKS, TrackEntry
from dialogym.benchmarks.tracks.track import Track
from dialogym.benchmarks.training.users import TrainingUsers
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.prompts import ChatMessage, Prompter, message_text
from dialogym.envs.text.speech import without_thoughts
from dialogym.errors import InputError
from dialogym.files import PathLike
from dialogym.transfer.task_split import TaskSplit


class _Setup(NamedTuple):
    """What all the sessions of a track share."""

    users: TrainingUsers
    task: Task
    interface: TextInterface


_recent_setups: deque[tuple[object, _Setup]] = deque(maxlen=16)


def _setup(track: Track | PathLike) -> _Setup:
    """Loading a track can take longer than playing a session, so it is done only once.

    A file is the exception, since it may have been edited.
    """
    source = TRACKS.get(track) if isinstance(track, str) else track
    for known, setup in tuple(_recent_setups):
        if known is source:
            return setup
    users = TrainingUsers(track)
    task = text_task(users.split(0).task(users.game.action_mode("text")))
    setup = _Setup(users, task, text_interface(task))
    if isinstance(source, Track | TrackEntry):
        _recent_setups.append((source, setup))
    return setup


class Session:
    """All the dialogues with one training user, with the very prompts that `chat` is scored on.

    Sessions with the same track and seed have the same user and the same random draws. No seed
    gives a user on whom `bench` scores with `--seed 0`.

    Args:
        track: A track's name, a track file or a `Track`.
        seed: Chooses the user. Any whole number from 0.
        memory: A memory's name, its class or `file.py:Class`, as for `chat`.
        tools: Whether to offer the game's actions as tools.
        remembered: How many dialogues the memory recalls.
        dialogues: End after this many dialogues, if the track has more.
        ask: A function from chat messages to the model's answer. Only a memory that calls the
            model needs it, as `summary` does.

    Attributes:
        done: Whether the last dialogue has ended.
        reward: The sum of all rewards so far.
        scores: The score of each finished dialogue.
        reason: Why the last reply was not read as an action. Empty if it was.

    Example:
        ```python
        session = Session("language-drift", seed=7, memory="conversation")
        while not session.done:
            session.step(model(session.messages, session.tools))
        ```
    """

    done: bool
    reward: float
    scores: list[float]
    reason: str
    _observation: Any
    _score: float  # of the dialogue that is under way

    def __init__(
        self,
        track: Track | PathLike,
        seed: int = 0,
        memory: Any = "transcripts",
        tools: bool = True,
        *,
        remembered: int | None = None,
        dialogues: int | None = None,
        ask: Callable[[list[ChatMessage]], Any] | None = None,
    ) -> None:
        setup = _setup(track)
        self._open(setup, setup.users.split(seed), 0, memory, tools, remembered, dialogues, ask)

    @classmethod
    def _with_target(cls, track: Track, split: TaskSplit, target: int, *settings: Any) -> Self:
        """A session with a user who has already been drawn. `settings` are those of `_open`."""
        session = cls.__new__(cls)
        session._open(_setup(track), split, target, *settings)
        return session

    @property
    def messages(self) -> list[ChatMessage]:
        """The model's prompt: a system message, and then the turns. The list is yours to change."""
        return self._prompter.messages

    @property
    def tools(self) -> list[dict[str, Any]] | None:
        """The tools' schemas, in the form that chat endpoints and chat templates take, or None."""
        return self._prompter.tools or None

    def step(self, reply: Any, *, cut_off: bool = False) -> float:
        """Play the model's reply, and return its reward. The next dialogue begins by itself.

        Args:
            reply: Text, or an assistant message: a dict, or the `openai` client's object.
            cut_off: Whether the model ran out of tokens. Such text is not read, and costs a turn.
        """
        if self.done:
            raise InputError("this session is over; make a new Session for the next user")
        lanes, text = self._lanes, self._prompter.say(_as_message(reply), whole=not cut_off)
        action, self.reason = self._interface.interpret(text, self._observation)
        self._observation = lanes.advance_one(lanes.checked_one(action))
        reward, terminated, truncated, _ = lanes.result_one()
        self.reward += reward
        self._score += reward
        words = self._interface.annotate(lanes.texts()[0], self._observation, self.reason)
        if not (terminated or truncated):
            self._prompter.hear(words)
            return reward
        self.scores.append(self._score)
        self._prompter.end(words, self._observation, self._score)
        self.done = len(self.scores) == self._dialogues
        if not self.done:
            self._begin()
        return reward

    def _open(
        self,
        setup: _Setup,
        split: TaskSplit,
        target: int,
        memory: Any,
        tools: bool,
        remembered: int | None = None,
        dialogues: int | None = None,
        ask: Callable[[list[ChatMessage]], Any] | None = None,
    ) -> None:
        self._interface = setup.interface
        self._lanes = split.open_targets([target], split.definition.action_mode("text"))
        self._dialogues = int(split.learning[target])
        if dialogues is not None:
            self._dialogues = min(checks.integer("dialogues", dialogues, 1), self._dialogues)
        if isinstance(memory, str) and ":" in memory:
            memory = parse_methods([memory])[0].load()
        user_memory = memory_factory(memory, remembered, setup.task)(_Asker(ask))
        speakers, tools = split.definition.speakers, checks.flag("tools", tools)
        self._prompter = Prompter(self._interface, speakers, user_memory, tools)
        self.done, self.reward, self.reason = False, 0.0, ""
        self.scores = []
        self._begin()

    def _begin(self) -> None:
        self._observation, self._score = self._lanes.begin_one(), 0.0
        opening = self._interface.annotate(self._lanes.texts()[0], self._observation)
        self._prompter.begin(self._interface.instructions(self._observation), opening)


class _Asker:
    """What a memory calls the model with. It is no closure, so that a session can be pickled."""

    def __init__(self, ask: Callable[[list[ChatMessage]], Any] | None) -> None:
        self._ask = ask

    def __call__(self, prompt: str | list[ChatMessage]) -> str:
        if self._ask is None:
            raise InputError(
                "this memory calls the model, so it needs Session(..., ask=function), where the "
                "function takes chat messages and returns the model's answer"
            )
        return without_thoughts(message_text(_as_message(self._ask(as_messages(prompt)))))


def _as_message(reply: Any) -> Mapping[str, Any]:
    if isinstance(reply, str | None):
        return {"content": reply}
    message = reply.model_dump(exclude_unset=True) if hasattr(reply, "model_dump") else reply
    if not (isinstance(message, Mapping) and message.keys() & {"role", "content", "tool_calls"}):
        raise checks.validation_error("a reply", "text or an assistant message", reply)
    return message
