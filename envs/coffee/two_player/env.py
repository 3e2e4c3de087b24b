"""`dialogym/CoffeeOrder-v0`."""

import copy
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.two_player import TwoPlayerEnv
from dialogym.envs.coffee.game import COFFEE
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.observation import CoffeeLayout, consecutive_slices
from dialogym.envs.coffee.rules import NONE, Act, Manner, Reply
from dialogym.envs.coffee.two_player.kernels import LOOK, SPEAK, half_turn
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.engine.lanes import Utterance
from dialogym.errors import DialogueOver, InputError
from dialogym.jit import direct

BARISTA, CUSTOMER = "barista_0", "customer_0"
_ROWS = {BARISTA: 0, CUSTOMER: 1}
_MANNERS = len(Manner)


class Request(NamedTuple):
    """The barista's last action, with slots and values by name."""

    act: Act
    about: list[str]  # slots
    named: dict[str, str]
    open: list[str]  # the slots that are not settled
    puzzling: bool


class CustomerLayout(CoffeeLayout):
    """The parts of the customer's observation. From "turn" on, they are the barista's."""

    @cached_property
    def parts(self) -> dict[str, slice]:
        slots = len(self.menu)
        widths = {
            "wanted": sum(self.menu.sizes),
            "act": len(Act),
            "puzzling": 1,
            "wrong": 1,
            "unused": len(Reply) - len(Act) - 2,
            "open": slots,
            "about": slots,
        }
        parts, stop = consecutive_slices(widths), sum(widths.values())
        return parts | {name: part for name, part in super().parts.items() if part.start >= stop}


class CounterLanes(CoffeeLanes):
    """One lane, in which the barista's action waits for the customer's."""

    _waiting: Array | None = None

    def half_turn(self, action: Array, manner: int, *outputs: Array) -> None:
        arguments: tuple[Any, ...] = (self.state, action, manner, *outputs)
        direct(half_turn, *arguments)(*arguments)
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

    Both have the spaces of `CoffeeOrder-v0`, since many multi-agent libraries need equal spaces.

    ## Actions
    The barista's are those of `CoffeeOrder-v0`. The customer's are 0 answer, 1 answer and volunteer
    every open slot, 2 decline a suggestion without correcting it, and 3 leave; in factored mode,
    alone or as the first entry. Any other action, or one that makes no sense now, counts as 0.

    ## Observations
    The barista's is that of `CoffeeOrder-v0`. The customer's has today's order, the barista's act,
    whether it puzzles, the share of slots that it gets wrong, the open slots and those that it is
    about; `customer_layout` gives each part's slice. `info["action_mask"]` marks the actions that
    make sense, in the form that the action space's `sample` takes.

    ## Rewards
    Both get the reward of `CoffeeOrder-v0` after each reply. A volunteered slot counts as stated,
    and a declined suggestion as one wrong value.

    ## Episode end
    Terminated when the customer pays or leaves. Truncated after 20 turns.

    ## Arguments
    Those of `CoffeeOrder-v0`, except `tips` and `remarks`. `customer` decides each day's order, and
    `reset(options={"customer": ...})` replaces the customer for all later dialogues.

    ## Versions
    - v0: the first.
    """

    metadata = {  # noqa: RUF012
        "name": "CoffeeOrder-v0",
        "render_modes": ["ansi"],
        "is_parallelizable": False,
    }
    game = COFFEE
    _lanes: CounterLanes

    def __init__(
        self, customer: Any = "regular", *, render_mode: str | None = None, **options: Any
    ) -> None:
        lanes = CounterLanes(1, **options)
        if lanes.options.tips or lanes.options.remarks:
            raise InputError(
                "tips and remarks need the simulated customer, so nobody can play it: use "
                "CoffeeOrder-v0, or in the terminal play --as agent"
            )
        lanes.seat(customer)
        self.menu, self.action_mode = lanes.menu, lanes.options.action_mode
        self.customer_layout = CustomerLayout(
            **{field.name: getattr(lanes.layout, field.name) for field in fields(lanes.layout)}
        )
        # Copies, so that each player's spaces are seeded separately.
        observations: Any = {agent: copy.deepcopy(lanes.observation_space) for agent in _ROWS}
        actions = {agent: copy.deepcopy(lanes.action_space) for agent in _ROWS}
        super().__init__(lanes, observations, actions, render_mode)
        self._observations = np.zeros((2, *lanes.observation_space.shape), np.float32)
        self._heads = np.zeros(self.menu.offer + 1, np.int8)
        self._choices = self.menu.flat_actions if self.action_mode == "flat" else len(self._heads)
        self._action = np.zeros(1 + len(self.menu), np.int64)

    def observe(self, agent: str) -> Array:
        observation: Array = self._observations[_ROWS[agent]].copy()
        return observation

    def text(self, agent: str) -> str:
        """What the other player has just said to `agent`, or "" if `agent` spoke last."""
        action = self._lanes.unanswered()
        if checks.choice("agent", agent, self.possible_agents) == CUSTOMER:
            return "" if action is None else barista_words(self.menu, action)
        return self._lanes.texts()[0] if action is None else ""

    @property
    def order(self) -> dict[str, str]:
        """The customer's order today. The barista must not see it."""
        return self.menu.order(self._lanes.state.slots[0]["wanted"])

    def request(self) -> Request:
        """The action that the customer must reply to."""
        menu, action = self.menu, self._awaiting_reply()
        slots = self._lanes.state.slots[0]
        about = np.flatnonzero(self.observe(CUSTOMER)[self.customer_layout["about"]])
        return Request(
            act=Act(self._lanes.state.lanes[0]["act"]),
            about=[menu.slots[slot] for slot in about],
            named=menu.order(slots["named"]),
            open=[menu.slots[slot] for slot in np.flatnonzero(slots["settled"] == NONE)],
            puzzling=not self._heads[action[0]],
        )

    def want(self, values: Mapping[str, str]) -> None:
        """Change part of today's order before replying, as a person may during the dialogue."""
        self._awaiting_reply()
        places, wanted = np.array(self.menu.places(values)), self._lanes.state.slots[0]["wanted"]
        wanted[places != NONE] = places[places != NONE]
        self._half_turn(SPEAK)

    def barista_mask(self, action_mode: str) -> Array:
        """The mask that `CoffeeOrder-v0`'s `action_masks()` would give in this action mode."""
        if action_mode == "flat":
            return self._heads.take(self.menu.factored[:, 0])
        return np.concatenate([self._heads, *self._any_value])

    @cached_property
    def _any_value(self) -> list[Array]:
        masks = [np.ones(size, np.int8) for size in self.menu.sizes]
        for mask in masks:
            mask.flags.writeable = False  # All infos share these arrays.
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
        if self.action_mode == "factored" and isinstance(action, int | np.integer):
            action = [action] + [0] * len(self.menu)
        manner = self._lanes.checked_one(action).item(0)
        self._half_turn(manner if manner < _MANNERS else Manner.ANSWER.value)

    def _half_turn(self, manner: int) -> None:
        masks = np.zeros((2, self._choices), np.int8)
        self._lanes.half_turn(self._action, manner, self._observations, masks, self._heads)
        if self.action_mode == "flat":
            infos: Any = [{"action_mask": masks[0]}, {"action_mask": masks[1]}]
        else:
            infos = [{"action_mask": (mask, *self._any_value)} for mask in masks]
        if manner == SPEAK:
            self._publish(CUSTOMER, [0.0, 0.0], infos)
        else:
            self._publish(BARISTA, [self._lanes.state.lanes.item(0)[0]] * 2, infos)
