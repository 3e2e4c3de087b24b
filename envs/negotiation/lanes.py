"""The negotiation game's lanes: its users put into arrays, its masks and its words."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes, Utterance
from dialogym.envs.negotiation import kernels, rules
from dialogym.envs.negotiation.game import NEGOTIATION
from dialogym.envs.negotiation.kernels import Action, NegotiationState
from dialogym.envs.negotiation.knn import RecordedMoves
from dialogym.envs.negotiation.model import MAX_SLOTS
from dialogym.envs.negotiation.observation import NegotiationLayout
from dialogym.envs.negotiation.rules import NONE, SYSTEM, USER, Kind, Move
from dialogym.envs.negotiation.users import (
    PRESETS,
    SYSTEM_RECOGNITION,
    User,
    locate_model,
    parse_user,
)
from dialogym.envs.negotiation.words import say, slot_name
from dialogym.errors import InputError
from dialogym.jit import direct

_KINDS = {kind.name.lower().replace("_", "-"): kind for kind in Kind} | {"python": Kind.FREE}
_PARAMETERS = [name for name in rules.TRAITS.names or () if hasattr(User, name) and name != "kind"]


def action_space(layout: NegotiationLayout) -> Any:
    free = layout.action_mode == "free"
    return spaces.Discrete(Move.PROPOSE + layout.slots if free else len(Action))


class NegotiationLanes(Lanes):
    user_argument = "user"
    Outcome = rules.NegotiationOutcome
    success = rules.NegotiationOutcome.AGREED.value
    speakers = ("System", "User")

    state: NegotiationState
    layout: NegotiationLayout

    def __init__(
        self, count: int, slots: int = 4, threads: int | None = None, action_mode: str = "flat"
    ) -> None:
        self.layout = NegotiationLayout(
            checks.integer("slots", slots, 2, MAX_SLOTS),
            checks.choice("action_mode", action_mode, NEGOTIATION.action_modes),
        )
        super().__init__(count, self.layout.space(), action_space(self.layout), threads)
        self.state = NegotiationState(
            np.zeros(count, rules.LANE),
            np.zeros((count, 2), rules.SEAT),
            np.zeros((count, 2, slots), rules.SLOT),
            *self.tabulate([]),
            free=action_mode == "free",
        )
        self.state.seats[["heard", "offered", "move"]] = NONE

    @cached_property
    def text_interface(self) -> Any:
        from dialogym.envs.negotiation.reader import NegotiationText  # slow to import

        return NegotiationText(self.layout)

    def kernel(self) -> Any:
        usual = self.layout.slots == kernels.USUAL_SLOTS
        return kernels.advance_usual_game if usual else kernels.advance

    def parse_user(self, user: Any) -> User:
        parsed = parse_user(user)
        if parsed.model and parsed.model.slots != self.layout.slots:
            raise InputError(
                f"user {checks.shown(parsed.model.name)} was recorded with {parsed.model.slots} "
                f"slots, but this game has {self.layout.slots}"
            )
        if parsed.usual_costs and len(parsed.usual_costs) != self.layout.slots:
            allowed = f"a list of {self.layout.slots} costs, one for each slot"
            raise checks.validation_error("usual_costs", allowed, list(parsed.usual_costs))
        return parsed

    def locate(self, user: Any, find: Callable[[str], Any]) -> Any:
        if isinstance(user, dict) and "model" in user:
            return {**user, "model": locate_model(user["model"], find)}
        is_file = isinstance(user, str) and user not in PRESETS and "." in user
        return locate_model(user, find) if is_file else user

    def provenance(self, user: User) -> tuple[Any, bool]:
        return user.model and user.model.content(), user.synthetic

    def training_mode(self, users: Sequence[Any]) -> str:
        """Knowing a user's usual costs helps only a system that can name any slot."""
        return "free" if any(self.parse_user(user).usual_costs for user in users) else "flat"

    def tabulate(self, users: Sequence[User]) -> tuple[Array, Array, RecordedMoves]:
        """The traits and usual costs of each user, in both seats, and their models' records."""
        slots = self.layout.slots
        traits = np.zeros(len(users), rules.TRAITS)
        for name in _PARAMETERS:
            traits[name] = [getattr(user, name) for user in users]
        traits["kind"] = [_KINDS[user.kind] for user in users]
        # Rounded first: in floating point, 0.28 × 25 is a little more than 7.
        traits["acceptable"] = [math.ceil(round(user.acceptance * slots, 9)) for user in users]
        usual_costs = np.zeros((len(users), 2, slots), np.float32)
        for member, user in enumerate(users):
            if user.usual_costs:
                usual_costs[member] = user.usual_costs
        traits["loyalty"] *= [user.usual_costs is not None for user in users]
        models = list(dict.fromkeys(user.model for user in users if user.model))
        indices = {model: index for index, model in enumerate(models)}
        traits["model_index"] = [indices[user.model] if user.model else 0 for user in users]
        memory = RecordedMoves.of(models, slots)
        return np.stack([traits, traits], axis=1).astype(rules.TRAITS), usual_costs, memory

    def _install(self, pool: Sequence[User]) -> int:
        traits, usual_costs, memory = self.tabulate(pool)
        # The system of section 5.4 is never misheard, and is held to its user's patience.
        system = traits[:, SYSTEM]
        system["kind"], system["cooperation"], system["loyalty"] = Kind.FREE, 1, 0
        for name, value in SYSTEM_RECOGNITION.items():
            system[name] = value
        self.state = self.state._replace(traits=traits, usual_costs=usual_costs, memory=memory)
        return memory.largest_model

    def _consult(self, lane: int) -> list[int]:
        return [self.scripted_move(self.pool[self.state.lanes[lane]["user"]], lane, USER)]

    def scripted_move(self, user: User, lane: int, side: int) -> int:
        assert user.script is not None
        view = self.layout.read(self.observe_side(lane, side))
        move = user.script.act(view, self.script_rng(lane))
        name = f"the move of the user {type(user.script).__name__}"
        return checks.integer(name, move, 0, Move.END + self.layout.slots)

    def observe_side(self, lane: int, side: int) -> Array:
        observation = np.empty(self._width, np.float32)
        arguments = self.state, lane, side, observation
        direct(kernels.observe_side, *arguments)(*arguments)
        return observation

    def masks(self) -> Array:
        masks = np.ones((self.count, self.action_space.n), np.int8)
        masks[:, Action.ACCEPT] = self.state.seats["heard"][:, SYSTEM] != NONE
        return masks

    def texts(self) -> list[str]:
        return [self.heard_words(lane, SYSTEM) for lane in range(self.count)]

    def heard_words(self, lane: int, side: int) -> str:
        """The other's words as this side heard them; nothing, unless the other spoke last."""
        record, seats = self.state.lanes[lane], self.state.seats[lane]
        number = int(record["utterances"]) - 1
        if number < 0 or (record["opener"] + number) % 2 == side:
            return ""
        wording = kernels.wording(self.state, lane, number)
        return say(int(seats[1 - side]["move"]), max(int(seats[side]["heard"]), 0), wording)

    def latest(self, lane: int) -> list[Utterance]:
        record, seats = self.state.lanes[lane], self.state.seats[lane]
        utterances = []
        for number in range(int(record["utterances"]))[-2:]:
            side = (int(record["opener"]) + number) % 2
            speaker, hearer = seats[side], seats[1 - side]
            wording = kernels.wording(self.state, lane, number)
            words = say(int(speaker["move"]), max(int(speaker["offered"]), 0), wording)
            if speaker["move"] >= Move.PROPOSE and self._can_be_misheard(lane, side):
                wrong = hearer["heard"] != speaker["offered"]
                heard = f"misheard as {slot_name(int(hearer['heard']))}, " if wrong else ""
                words += f" [{heard}score {hearer['score']:.2f}]"
            utterances.append(Utterance(number, self.speakers[side], words))
        return utterances

    def _can_be_misheard(self, lane: int, side: int) -> bool:
        return bool(self.state.traits[self.state.lanes[lane]["user"], side]["error_rate"] > 0)
