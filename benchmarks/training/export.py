"""A method's dialogues with training users, as chat messages for supervised fine-tuning."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dialogym import checks, files
from dialogym.agents.language.memories import SummaryMemory
from dialogym.agents.language.speaking import text_interface
from dialogym.agents.language.wrapping import AgentWrapper
from dialogym.agents.protocol import Agent, Step, Task, Turn
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.tracks.track import Track
from dialogym.benchmarks.training.session import Session
from dialogym.benchmarks.training.users import TrainingUsers
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.prompts import ChatMessage
from dialogym.errors import InputError
from dialogym.seeds import Role
from dialogym.transfer.failures import catch_failure
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.rollouts import rollout, rollout_one

FORMAT = ("chats", 1)
MAX_USERS = 1_000_000
USERS_IN_A_REPLICATE = 500  # Then what users share, such as taste groups, is drawn again.
_Demonstration = list[tuple[ChatMessage, float]]  # one dialogue: each message and its reward
log = logging.getLogger("dialogym")


def export_chats(
    track: Track | files.PathLike,
    method: str | Factory | MethodSpec,
    out: files.PathLike,
    *,
    users: int = 100,
    seed: int = 0,
    memory: Any = "conversation",
    tools: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Let a method play with training users, and write its dialogues as JSON Lines.

    Each line has the `messages` and `tools` that a `Session` would show, with the method's actions
    as the assistant's turns. A line is one user with the memory `conversation`, and otherwise one
    dialogue. If the users are recorded people, only the file's owner may read it.

    Args:
        track: A track's name, a track file or a `Track`.
        method: One method, as `bench` takes it. It first learns from the track's sources.
        out: The file to write.
        users: How many users to draw.
        seed: Chooses the users.
        memory: The name or class of a memory that does not call the model.
        tools: Write the actions as tool calls. Otherwise they are sentences.
        progress: Called with the number of users that are done, and the number in all.

    Returns:
        The counts of `users`, `dialogues` and `lines`, and the mean `score` of a dialogue.
    """
    checks.integer("users", users, 1, MAX_USERS)
    first_seed = checks.integer("seed", seed, 0) * MAX_USERS
    if memory in ("summary", SummaryMemory):
        raise InputError("the memory summary needs a model to write its notes, and export has none")
    training = TrainingUsers(track)
    track, spec = training.track, _one_method(method, training.track)
    Session(track, memory=memory, tools=tools)  # A mistake in these shows before any training.
    origin = {"track": track.name, "method": spec.base_name, "synthetic": not track.recorded}
    origin |= {"credit": track.credit, "licence": track.licence, **files.stamp(*FORMAT)}
    scores: list[float] = []
    lines = 0
    with files.replacing(out, private=track.recorded) as file:
        for start in range(0, users, USERS_IN_A_REPLICATE):
            count = min(USERS_IN_A_REPLICATE, users - start)
            split = training.split(first_seed + start, count, with_sources=True)
            evaluator = Evaluator(split, spec.load(), spec.arguments(), spec.informed)
            evaluator.pretrain()
            for target, dialogues in enumerate(_demonstrations(evaluator, tools)):
                session = Session._with_target(track, split, target, memory, tools)
                for messages in _chats(session, dialogues):
                    line = {"messages": messages, "tools": session.tools, **origin}
                    file.write(f"{json.dumps(line, ensure_ascii=False)}\n".encode())
                    lines += 1
                scores += session.scores
                if progress:
                    progress(start + target + 1, users)
    if track.recorded:
        log.warning("%s holds real people's records: share it only as you may share those", out)
    counts = {"users": users, "dialogues": len(scores), "lines": lines}
    return {**counts, "score": float(np.mean(scores)), "out": str(Path(out))}


def _one_method(method: str | Factory | MethodSpec, track: Track) -> MethodSpec:
    spec, *others = parse_methods([method])
    if others:
        raise InputError(f"export takes one method; got {spec.name} and {others[0].name}")
    spec = spec.inspected()
    if not spec.plays(track.game):
        raise InputError(f"{spec.name} plays only {checks.listed(spec.games)}, not {track.game}")
    return spec.with_defaults(track.methods.get(spec.base_name, {}))


class _Demonstrator(AgentWrapper):
    """Passes an agent's actions on, and keeps each lane's as the assistant's messages."""

    def __init__(
        self, agent: Agent, task: Task, lanes: int | None, interface: TextInterface, tools: bool
    ) -> None:
        super().__init__(agent, task, lanes)
        self._interface = interface
        self._tools = {tool.name: tool for tool in interface.tools if tools}
        self.dialogues: list[list[_Demonstration]] = [[] for _ in range(lanes or 1)]
        self._calls = [0] * (lanes or 1)

    def act(self, turn: Turn) -> Any:
        for lane in np.flatnonzero(turn.first):
            self.dialogues[lane].append([])
        return self.agent.act(turn)

    def observe(self, step: Step) -> None:
        actions, seen, rewards = map(self.each, (step.action, step.observation, step.reward))
        for lane in np.flatnonzero(step.active).tolist():
            message = {"role": "assistant", **self._message(lane, actions[lane], seen[lane])}
            self.dialogues[lane][-1].append((message, rewards[lane]))
        super().observe(step)

    def _message(self, lane: int, action: Any, observation: Any) -> ChatMessage:
        if not self._tools:
            return {"content": self._interface.write(action, observation)}
        name, given = self._interface.write_call(action, observation)
        properties = self._tools[name].properties.items()
        arguments = {key: given[argument] for key, argument in properties}
        function = {"name": name, "arguments": arguments}
        self._calls[lane] += 1
        call = {"id": f"call{self._calls[lane]:05d}", "type": "function", "function": function}
        return {"content": "", "tool_calls": [call]}


def _demonstrations(evaluator: Evaluator, tools: bool) -> list[list[_Demonstration]]:
    """For each target, the method's dialogues."""
    split, task, interface = evaluator.split, evaluator.task, text_interface(evaluator.task)
    targets = range(len(split.targets))
    with catch_failure("with the training users"):
        if evaluator.batched:
            lanes = split.open_targets(targets, task.action_mode)
            agent = evaluator.new_agent(lanes, targets)
            demonstrator = _Demonstrator(agent, task, len(targets), interface, tools)
            for number in range(split.learning.max()):
                rollout(lanes, demonstrator, number < split.learning, learning=True)
            return demonstrator.dialogues
        dialogues = []
        for target in targets:
            lanes = split.open_targets([target], task.action_mode)
            agent = evaluator.method.new_agent(split.seeds.small(Role.AGENT, target))
            demonstrator = _Demonstrator(agent, task, None, interface, tools)
            for _ in range(split.learning[target]):
                rollout_one(lanes, demonstrator, learning=True)
            dialogues += demonstrator.dialogues
        return dialogues


def _chats(session: Session, dialogues: Sequence[_Demonstration]) -> Iterator[list[ChatMessage]]:
    """Replay the dialogues, and yield each chat that the next one does not continue."""
    chat: list[ChatMessage] = []
    for dialogue in dialogues:
        previous, turns = chat, len(dialogue)
        for turn, (message, reward) in enumerate(dialogue, 1):
            if turn == turns:
                chat = [*session.messages, message]
            if not math.isclose(session.step(message), reward) or session.reason:
                raise InputError(
                    "the method took an action that cannot be put into words, so there is nothing "
                    f"to learn from its dialogues: {session.reason or 'it was read as another'}"
                )
        if previous and chat[: -2 * turns] != previous:
            yield previous
    yield chat
