"""`dialogym/CoffeeOrder-v0`."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.observation import Layout
from dialogym.envs.coffee.rules import NONE, Act, Manner
from dialogym.envs.coffee.two_player_kernels import LOOK, SPEAK, half_turn
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.lanes import Utterance
from dialogym.envs.two_player import TwoPlayerEnv
from dialogym.errors import DialogueOver
from dialogym.jit import Array, direct

BARISTA, CUSTOMER = "barista_0", "customer_0"
_MANNERS = len(Manner)


class Request(NamedTuple):
    """What the barista has just said, by name."""

    act: Act
    about: list[str]  # slots
    named: dict[str, str]
    open: list[str]  # all slots that are
    puzzling: bool


class CustomerLayout(Layout):
    """The barista's parts, then today's order and what the barista has just said."""

    @cached_property
    def parts(self) -> dict[str, slice]:
        parts, values = dict(super().parts), sum(self.menu.sizes)
        stop = parts["orders"].stop
        widths = {"wanted": values, "act": len(Act), "about": len(self.menu), "named": values}
        for name, width in widths.items():
            parts[name] = slice(stop, stop := stop + width)
        return parts

    def space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self["named"].stop,), np.float32)


class CounterLanes(CoffeeLanes):
    """One lane, in which the barista's action waits for the customer's."""

    _waiting: Array | None = None
    _half_turn: Callable[..., None] | None = None

    def half_turn(self, action: Array, manner: int, observation: Array, sense: Array) -> None:
        arguments = self.state, action, manner, observation, sense
        if CounterLanes._half_turn is None:
            CounterLanes._half_turn = direct(half_turn, *arguments)
        CounterLanes._half_turn(*arguments)
        self._waiting = action if manner == SPEAK else None

    def unanswered(self) -> Array | None:
        """The barista's waiting action, factored."""
        action = self._waiting
        return action if action is None or self._factored else self.state.flat[action[0]]

    def latest(self, lane: int) -> list[Utterance]:
        utterances = super().latest(lane)
        if (action := self.unanswered()) is None:
            return utterances
        reply = utterances[-1]
        return [reply, Utterance(reply.number + 1, "Barista", barista_words(self.menu, action))]


class TwoPlayerCoffeeOrder(TwoPlayerEnv):
    """`barista_0` takes an order from `customer_0`, who chooses how to reply.

    ## Actions
    The barista's are those of `CoffeeOrder-v0`. The customer's are `Discrete(4)`: 0 answer,
    1 answer and volunteer every open slot, 2 decline a suggestion without correcting it, 3 leave.
    Volunteering or declining where it has no meaning is answering.

    ## Observations
    The barista's is that of `CoffeeOrder-v0`. The customer's goes on with today's order and what
    the barista has just said; `customer_layout` says where each stands. `info["action_mask"]` marks
    the actions that make sense, in the form that the action space's `sample` takes.

    ## Rewards
    Both get the reward of `CoffeeOrder-v0` after each reply. A volunteered slot earns 0.1, and a
    declined suggestion costs 0.2.

    ## Episode end
    Terminated when the customer pays or leaves. Truncated after 20 turns.

    ## Arguments
    Those of `CoffeeOrder-v0`. `customer` decides what is wanted each day, and
    `reset(options={"customer": ...})` changes it until it is changed again.

    ## Versions
    - v0: the first.
    """

    metadata = {  # noqa: RUF012
        "name": "CoffeeOrder-v0",
        "render_modes": ["ansi"],
        "is_parallelizable": False,
    }
    _lanes: CounterLanes

    def __init__(
        self,
        customer: Any = "regular",
        menu: Mapping[str, Sequence[str]] | None = None,
        action_mode: str = "flat",
        history: bool = False,
        drift: float = 0.0,
        context: bool = False,
        error_rate: float = 0.0,
        terse: bool = False,
        render_mode: str | None = None,
    ) -> None:
        lanes = CounterLanes(1, menu, action_mode, history, drift, context, error_rate, terse)
        lanes.seat(customer)
        self.menu, self.action_mode = lanes.menu, action_mode
        self.customer_layout = CustomerLayout(self.menu, context, lanes.layout.noisy, history)
        observations: dict[str, Any] = {
            BARISTA: lanes.observation_space,
            CUSTOMER: self.customer_layout.space(),
        }
        actions = {BARISTA: lanes.action_space, CUSTOMER: spaces.Discrete(_MANNERS)}
        super().__init__(lanes, observations, actions, render_mode)
        self._widths = {agent: space.shape[0] for agent, space in observations.items()}
        self._observation = np.zeros(self._widths[CUSTOMER], np.float32)
        self._sense = np.zeros(_MANNERS + self.menu.offer + 1, np.int8)
        self._action = np.zeros(1 + len(self.menu), np.int64)

    def observe(self, agent: str) -> Array:
        return self._observation[: self._widths[agent]].copy()

    def text(self, agent: str) -> str:
        """What the other player has just said; nothing, unless the other spoke last."""
        action = self._lanes.unanswered()
        if checks.choice("agent", agent, self.possible_agents) == CUSTOMER:
            return "" if action is None else barista_words(self.menu, action)
        return self._lanes.texts()[0] if action is None else ""

    @property
    def order(self) -> dict[str, str]:
        """What the customer wants today. Not for the barista's eyes."""
        return self.menu.order(self._lanes.state.slots[0]["wanted"])

    def request(self) -> Request:
        """What the customer is to reply to."""
        menu, action = self.menu, self._awaiting_reply()
        slots = self._lanes.state.slots[0]
        about = np.flatnonzero(self._observation[self.customer_layout["about"]])
        return Request(
            act=Act(self._lanes.state.lanes[0]["act"]),
            about=[menu.slots[slot] for slot in about],
            named=menu.order(slots["named"]),
            open=[menu.slots[slot] for slot in np.flatnonzero(slots["settled"] == NONE)],
            puzzling=not self._sense[_MANNERS + action[0]],
        )

    def want(self, values: Mapping[str, str]) -> None:
        """Change some of today's order before replying: a person decides as the talk goes on."""
        self._awaiting_reply()
        places, wanted = np.array(self.menu.places(values)), self._lanes.state.slots[0]["wanted"]
        wanted[places != NONE] = places[places != NONE]
        self._lanes.half_turn(self._action, SPEAK, self._observation, self._sense)

    def barista_mask(self, action_mode: str) -> Array:
        """As `CoffeeOrder-v0`'s `action_masks()` would be in this action mode."""
        heads = self._sense[_MANNERS:]
        if action_mode == "flat":
            return heads.repeat(self._flat_runs)
        return np.concatenate([heads, *self._any_value])

    @cached_property
    def _flat_runs(self) -> Array:
        """How many flat actions share each first entry of a factored one."""
        return np.bincount(self.menu.factored[:, 0])

    @cached_property
    def _any_value(self) -> list[Array]:
        masks = [np.ones(size, np.int8) for size in self.menu.sizes]
        for mask in masks:
            mask.flags.writeable = False  # Every info holds the same ones.
        return masks

    def _awaiting_reply(self) -> Array:
        if (action := self._lanes.unanswered()) is None:
            raise DialogueOver("it is not the customer's turn")
        return action

    def _begin(self, options: dict[str, Any]) -> None:
        if "customer" in options:
            self._lanes.seat(options["customer"])
        self._lanes.begin_one()
        self._half_turn(LOOK)

    def _play(self, action: Any) -> None:
        if self.agent_selection == BARISTA:
            self._action = self._lanes.checked_one(action)[0].copy()
            self._half_turn(SPEAK)
            return
        try:
            manner = operator.index(action)
        except TypeError:
            manner = NONE
        if not 0 <= manner < _MANNERS:
            raise checks.refusal("action", f"a whole number from 0 to {_MANNERS - 1}", action)
        self._half_turn(manner)

    def _half_turn(self, manner: int) -> None:
        self._sense = sense = np.empty_like(self._sense)
        self._lanes.half_turn(self._action, manner, self._observation, sense)
        flat = self.action_mode == "flat"
        mask = self.barista_mask("flat") if flat else (sense[_MANNERS:].copy(), *self._any_value)
        infos = [{"action_mask": mask}, {"action_mask": sense[:_MANNERS]}]
        if manner == SPEAK:
            self._publish(CUSTOMER, [0.0, 0.0], infos)
        else:
            self._publish(BARISTA, [self._lanes.state.lanes.item(0)[0]] * 2, infos)
