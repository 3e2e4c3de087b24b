"""A trained model at the counter, with one customer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dialogym import checks
from dialogym.agents.petal.baristas import Baristas
from dialogym.agents.petal.model import Model
from dialogym.arrays import Array
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import MAX_TURNS
from dialogym.envs.coffee.words import barista_words
from dialogym.errors import DialogueOver, InputError

_THE_LANE = np.ones(1, bool)


class ServedReply(NamedTuple):
    text: str
    action: Array  # factored


class Barista:
    """Serves one customer. A dialogue is `begin`, any number of `reply`, and `end`.

    `settled` is what has been agreed so far, as in `{"drink": "mocha"}`, and `reward` is what the
    barista's last reply earned.
    """

    def __init__(self, model: Model, seed: int = 0) -> None:
        self._model, self._menu = model, model.menu
        self._agent = Baristas(model, [checks.integer("seed", seed, 0, 2**64 - 1)])
        self._under_way = self._learning = False

    @property
    def model(self) -> Model:
        """A copy of all that has been learned, with this customer's preferences."""
        agent = self._agent
        return replace(
            self._model,
            weights=agent.weights.at(0).copy(),
            seen=int(agent.seen[0]),
            choices=agent.choices[0].copy(),
            preferences=agent.preferences[0].copy(),
        )

    def begin(self, text: str, learning: bool = True) -> ServedReply:
        """Answer the customer's opening words. Without `learning`, the dialogue leaves no trace."""
        self._agent.turn, self._under_way, self._learning = 0, True, learning
        return self._say(text, self._places({}))

    def reply(self, text: str, settled: Mapping[str, str], reward: float) -> ServedReply:
        if self._under_way and self._agent.turn == MAX_TURNS:
            raise DialogueOver(f"a dialogue has at most {MAX_TURNS} replies: call end()")
        places = self._places(settled)
        self._take(reward, places[:0])
        return self._say(text, places)

    def end(self, settled: Mapping[str, str], reward: float) -> None:
        self._take(reward, self._places(settled))
        self._under_way = False

    def serve(self, env: gym.Env[Any, Any], learning: bool = True) -> float:
        """Play the next dialogue of a `CoffeeOrder-v0`, and return its reward."""
        menu, layout = self._menu, CoffeeLayout(self._menu)
        if list(getattr(env.unwrapped, "menu", {}).items()) != list(menu.items()):
            raise InputError(f"the env must be a CoffeeOrder-v0 with the model's {menu}")
        text, flat = env.get_wrapper_attr("text"), isinstance(env.action_space, gym.spaces.Discrete)
        env.reset()
        action, total = self.begin(text(), learning).action, 0.0
        while True:
            observation, reward, *ended, _ = env.step(menu.flatten(action) if flat else action)
            settled, total = menu.order(layout.settled(observation)), total + float(reward)
            if any(ended):
                self.end(settled, float(reward))
                return total
            action = self.reply(text(), settled, float(reward)).action

    def _places(self, settled: Mapping[str, str]) -> Array:
        return np.array([self._menu.places(settled, "settled")])

    def _take(self, reward: float, orders: Array) -> None:
        if not self._under_way:
            raise DialogueOver("no dialogue is under way: call begin() first")
        rewards = np.array([checks.number("reward", reward)])
        if self._learning:
            self._agent.learn(rewards, np.array([len(orders) > 0]), orders)

    def _say(self, text: str, places: Array) -> ServedReply:
        action = self._agent.reply([text], places, _THE_LANE, self._learning)[0]
        return ServedReply(barista_words(self._menu, action), action)
