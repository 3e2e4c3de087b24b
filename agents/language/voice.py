"""A model that puts the user's turns into its own words. The game still decides what is said."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.language.calls import CONCURRENCY, Calls
from dialogym.agents.language.endpoint import Endpoint
from dialogym.agents.language.retries import RETRIES
from dialogym.agents.language.speaking import text_interface
from dialogym.agents.language.wrapping import AgentWrapper, MethodWrapper, ShownText
from dialogym.agents.protocol import Step, Stops, Task, Turn, declared, offers
from dialogym.envs.text.prompts import message_text
from dialogym.envs.text.speech import without_thoughts
from dialogym.errors import InputError

PERSONA = "an ordinary person who speaks casually"
_MOST_ADDED = 200  # characters
_TASK = (
    "You are {}. Say the given line in your own words, in one or two short sentences. Keep its "
    "meaning, and every name, number, day and item exactly as it is spelt. Add no others. Answer "
    "with your words alone."
)


class Voice:
    """Rewords the users' turns in one run. `settings` are those of `Endpoint`."""

    def __init__(
        self,
        task: Task,
        persona: str = PERSONA,
        concurrency: int = CONCURRENCY,
        retries: int = RETRIES,
        **settings: Any,
    ) -> None:
        if "max_calls" in settings:
            raise InputError("max_calls belongs to the method; a voice makes a call for each turn")
        if not isinstance(persona, str):
            raise checks.validation_error("persona", "text", persona)
        self._interface = text_interface(task)
        self._system = {"role": "system", "content": _TASK.format(persona)}
        self.endpoint = Endpoint("voice", **settings)
        self.calls = Calls(self.endpoint, task, concurrency, retries=retries)
        self.replaced: list[str] = []

    def reword(self, place: str, words: str) -> str:
        if not (words and self._interface.rewordable(words)):
            return words
        request = {"messages": [self._system, {"role": "user", "content": words}]}
        answer = self.calls(place, request, lambda: words)
        paraphrase = " ".join(without_thoughts(message_text(answer.message)).split()).strip('"“”')
        if answer.whole and self._is_faithful(paraphrase, words):
            return paraphrase
        self.replaced.append(place)
        return words

    def _is_faithful(self, paraphrase: str, words: str) -> bool:
        return (
            0 < len(paraphrase) <= len(words) + _MOST_ADDED
            and paraphrase.isprintable()
            and paraphrase.count("[") <= words.count("[")  # They would pass for the game's notes.
            and self._interface.facts(paraphrase) == self._interface.facts(words)
        )


@dataclass
class _VoicedLane:
    """Where a lane is, and what it has heard in this dialogue, by the number of its turn."""

    name: str
    dialogue: int = 0
    turn: int = 0
    heard: dict[int, str] = field(default_factory=dict)


class VoicedAgent(AgentWrapper):
    """Only the turns that the agent reads are reworded, each once."""

    def __init__(
        self, agent: Any, task: Task, lanes: int | None, voice: Voice, seeds: Sequence[int]
    ) -> None:
        super().__init__(agent, task, lanes)
        self._voice, self._lanes = voice, [_VoicedLane(voice.calls.agent(seed)) for seed in seeds]

    def act(self, turn: Turn) -> Any:
        for lane in np.flatnonzero(turn.first).tolist():
            last = self._lanes[lane]
            self._lanes[lane] = _VoicedLane(last.name, last.dialogue + 1)
        active = np.flatnonzero(turn.active).tolist()
        action = self.agent.act(replace(turn, _lazy=self._shown(turn._lazy, active)))
        for lane in active:
            self._lanes[lane].turn += 1
        return action

    def shown_step(self, step: Step) -> Step:
        shown = self._shown(step._lazy, np.flatnonzero(step.active).tolist())
        return replace(step, _lazy=shown)

    def transcript_of(self, lines: list[str], lane: int) -> list[str]:
        voiced, turn = [], 0
        for line in super().transcript_of(lines, lane):
            speaker, _, words = line.partition(": ")
            if not self.is_users(line):
                turn += 1
            elif (heard := self._lanes[lane].heard.get(turn, words)) != words:
                line = f"{speaker}: {heard} [for: {words}]"
            voiced.append(line)
        return voiced

    def _shown(self, lazy: Any, active: list[int]) -> ShownText:
        def texts() -> Any:
            words = list(self.each(lazy.texts()))

            def hear(lane: int) -> None:
                state = self._lanes[lane]
                if state.turn not in state.heard:
                    place = f"{state.name}/{state.dialogue}-{state.turn}"
                    state.heard[state.turn] = self._voice.reword(place, words[lane])
                words[lane] = state.heard[state.turn]

            with ThreadPoolExecutor(self._voice.calls.concurrency) as pool:
                list(pool.map(hear, active))
            return self.joined(words)

        return ShownText(lazy.masks, texts)


class VoicedMethod(MethodWrapper):
    """Any method, whose agents hear the targets through a voice."""

    def __init__(self, method: Any, task: Task, settings: Mapping[str, Any]) -> None:
        super().__init__(method, task)
        self.voice = Voice(task, **settings)

    def wrap(self, agent: Any, seeds: Sequence[int], lanes: int | None) -> VoicedAgent:
        return VoicedAgent(agent, self.task, lanes, self.voice, seeds)

    @property
    def scored_endpoint(self) -> str:
        voice = str(self.voice.endpoint) and f"voice: {self.voice.endpoint}"
        return "; ".join(filter(None, [declared(self.method, "scored_endpoint"), voice]))

    def stop(self) -> None:
        self.voice.calls.stop()
        if offers(self.method, Stops):
            self.method.stop()

    def report(self) -> Any:
        totals = {**self.voice.calls.totals, "replaced": len(self.voice.replaced)}
        counts = {f"voice_{name}": total for name, total in totals.items() if totals["calls"]}
        return {**(super().report() or {}), **counts}
