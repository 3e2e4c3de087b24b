"""The source users as a method sees them: envs that show no parameters and keep a budget."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from gymnasium.vector import AutoresetMode

from dialogym import checks
from dialogym.agents.protocol import Agent
from dialogym.arrays import Array
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv
from dialogym.transfer.budget import Budget, MeteredLanes, Uncopyable
from dialogym.transfer.rollouts import rollout

T = TypeVar("T")
_MAX_SHARED = 3
_shared: OrderedDict[object, tuple[Any, Array, Array]] = OrderedDict()


class SourceEnv(Uncopyable, DialogueEnv):
    """One source user. A seed given to `reset` is ignored, since libraries pass one unasked."""

    def __init__(self, budget: Budget, user: int) -> None:
        lanes = budget.game.lanes(1, budget.rules, budget.action_mode)
        super().__init__(lanes, [lanes.unshared(budget.users[user])], None)
        lanes.seed(0, budget.streams[user])
        self._seeded = True
        self._budget, self._user = budget, user
        self._unplayed: int | None = None  # A dialogue that was begun but not played comes again.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        checks.known_keys("a source's options", options or {}, [])
        if self._unplayed is None:
            self._unplayed = self._budget.dealt.item(self._user)
            self._budget.dealt[self._user] += 1
        self._lanes.skip_to(0, self._unplayed)
        return super().reset()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._unplayed is not None:
            budget, user = self._budget, self._user
            self._lanes.checked_one(action)  # A wrong action costs nothing.
            if budget.spent[user] >= budget.limit[user]:
                raise budget.overdrawn(user)
            budget.spent[user] += 1
            self._unplayed = None
        return super().step(action)


class SourceVectorEnv(Uncopyable, DialogueVectorEnv):
    """A native vector env over sources. A step that would overdraw one raises, and does nothing."""

    def __init__(self, budget: Budget, users: Array, autoreset_mode: AutoresetMode | str) -> None:
        self._meter = MeteredLanes(budget, users, movable=True)
        self._sources = np.arange(len(budget.users))
        super().__init__(self._meter.lanes, None, autoreset_mode)

    @property
    def users(self) -> Array:
        """The source of each lane's next dialogue."""
        return self._meter.users.copy()

    def move(self, lanes: Any, users: Any) -> None:
        """From their next dialogue on, these lanes (a mask or indices) meet these sources."""
        self._meter.users[lanes] = self._sources[users]

    def _prepare(self, chosen: Array, seed: Any, options: dict[str, Any]) -> None:
        checks.known_keys("a source's options", options, ["reset_mask"])

    def _begin(self, chosen: Array) -> Array:
        self._meter.deal(chosen)
        return super()._begin(chosen)

    def _before_step(self, restarting: Array) -> None:
        self._meter.charge(~restarting)
        if restarting.any():
            self._meter.deal(restarting)


class Sources(Uncopyable, Sequence[SourceEnv]):
    """A sequence of Gymnasium envs, one for each source user. A dialogue counts at its first step.

    `vector`, `play` and `shared` are faster routes to the same users, on the same budget.
    """

    def __init__(self, budget: Budget, seed: int, identity: str | None = None) -> None:
        self._budget, self._seed, self._identity = budget, seed, identity
        self._envs: dict[int, SourceEnv] = {}

    def __len__(self) -> int:
        return len(self._budget.users)

    @overload
    def __getitem__(self, index: int) -> SourceEnv: ...
    @overload
    def __getitem__(self, index: slice) -> list[SourceEnv]: ...
    def __getitem__(self, index: int | slice) -> SourceEnv | list[SourceEnv]:
        if isinstance(index, slice):
            return [self[user] for user in range(len(self))[index]]
        user = range(len(self))[index]
        if user not in self._envs:
            self._envs[user] = SourceEnv(self._budget, user)
        return self._envs[user]

    @property
    def remaining(self) -> Array:
        """How many dialogues each source still has to give."""
        left: Array = self._budget.limit - self._budget.spent
        return left

    def vector(
        self,
        users: Sequence[int] | Array | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> SourceVectorEnv:
        """A vector env with a lane for each of `users` (default: all), which may repeat."""
        return SourceVectorEnv(self._budget, self._lanes_for(users), autoreset_mode)

    def play(
        self,
        agent: Agent,
        dialogues: int | Array | None = None,
        users: Sequence[int] | Array | None = None,
        learning: bool = True,
    ) -> Array:
        """Let a batched agent play as it would with targets, and return each lane's total reward.

        Args:
            dialogues: How many in every lane, or in each. By default, all that its source has left.
            users: The source of each lane. By default, a lane for each source.
        """
        users = self._lanes_for(users)
        meter = MeteredLanes(self._budget, users)
        counts = self.remaining[users] if dialogues is None else np.full(len(users), dialogues)
        totals = np.zeros(len(users))
        for number in range(counts.max()):
            active = number < counts
            meter.deal(active)
            meter.charge(active)
            totals += rollout(meter.lanes, agent, active, learning)
        return totals

    def shared(self, work: Callable[..., T], *settings: Any) -> T:
        """`work(sources, seed, *settings)`, which methods in one process may share.

        The result must depend on those arguments alone, and nobody may change it. Each method is
        charged the dialogues that it took.
        """
        budget = self._budget
        if self._identity is None or budget.dealt.any():
            return work(self, self._seed, *settings)
        key = (self._identity, budget.action_mode, work, settings)
        if key not in _shared:
            fresh = dataclasses.replace(budget)
            try:
                result = work(Sources(fresh, self._seed, self._identity), self._seed, *settings)
            finally:
                budget.dealt[:], budget.spent[:] = fresh.dealt, fresh.spent
            _shared[key] = result, fresh.dealt, fresh.spent
            if len(_shared) > _MAX_SHARED:
                _shared.popitem(last=False)
        result, budget.dealt[:], budget.spent[:] = _shared[key]
        return result

    def _lanes_for(self, users: Sequence[int] | Array | None) -> Array:
        chosen = np.arange(len(self)) if users is None else np.asarray(users)
        valid = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if not valid or chosen.min() < 0 or chosen.max() >= len(self):
            raise checks.validation_error(
                "users", f"a list of numbers from 0 to {len(self) - 1}", users
            )
        return chosen.astype(np.int64)


def share_out(users: Array, dialogues: Array, widths: Array | int) -> tuple[Array, Array]:
    """Give each of these sources so many lanes, which share its dialogues as evenly as can be.

    Returns each lane's source and its number of dialogues, as `Sources.play` takes them.
    """
    widths = np.broadcast_to(widths, len(users))
    owner = np.arange(len(users)).repeat(widths)
    place = np.arange(len(owner)) - (widths.cumsum() - widths)[owner]
    each, odd = np.divmod(dialogues[owner], widths[owner])
    return users[owner], each + (place < odd)
