"""`Negotiation-v0`."""

from typing import Any

from gymnasium.vector import AutoresetMode

from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv
from dialogym.envs.negotiation.lanes import NegotiationLanes


class NegotiationEnv(DialogueEnv):
    """Agree on a time slot with a user who is sometimes misheard.

    ## Actions
    `Discrete(5)`: 0 accept the slot last heard, 1 ask to repeat, 2 end, 3 propose the next best
    slot, 4 insist on the last proposal. With `action_mode="free"`, `Discrete(3 + slots)`: the same
    first three, and 3 + i proposes the system's i-th cheapest slot.

    ## Observations
    A float32 `Box` of 5 + 6 × slots entries. The first three are the paper's tracker (`cost`,
    `srs`, `up`). `layout.read(observation)` names them all.

    ## Rewards
    Only at the end: 2 minus both players' costs for the agreed slot, or minus their costs alone if
    they mean different slots, times the user's patience for each of the agent's turns but one.

    ## Episode end
    Terminated when either player accepts or ends, or after 50 utterances. Never truncated.

    ## Arguments
    - `user`: a preset's name, a dict of parameters, a model file or a Python object.
      `reset(options={"user": ...})` changes it until it is changed again.
    - `slots`: 2 to 64.
    - `render_mode`: "ansi" for a transcript.
    - `action_mode`: "flat" or "free".

    ## Versions
    - v0: the first.
    """

    def __init__(
        self,
        user: Any = "pu1",
        slots: int = 4,
        render_mode: str | None = None,
        action_mode: str = "flat",
    ) -> None:
        super().__init__(NegotiationLanes(1, slots, action_mode=action_mode), user, render_mode)


class NegotiationVectorEnv(DialogueVectorEnv):
    """`NegotiationEnv` in many lanes. `user` may be a list, one for each lane."""

    def __init__(
        self,
        num_envs: int = 1,
        user: Any = "pu1",
        slots: int = 4,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        action_mode: str = "flat",
    ) -> None:
        lanes = NegotiationLanes(num_envs, slots, threads, action_mode)
        lanes.seat(user)
        super().__init__(lanes, render_mode, autoreset_mode)
