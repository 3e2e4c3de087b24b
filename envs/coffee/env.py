"""`CoffeeOrder-v0`."""

from typing import Any

from gymnasium.vector import AutoresetMode

from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.options import split_last


class CoffeeOrderEnv(DialogueEnv):
    """Take a coffee order from a customer who usually wants the same.

    ## Actions
    Ask for a slot, ask for payment, suggest one value, or suggest a whole order. Flat, in that
    order, as `Discrete(312)` on the default menu; or factored, as an act and a value for each slot.

    ## Observations
    A float32 `Box`: the settled values, one-hot; what the customer just did; which slots it
    confirmed and corrected; the turn. `layout` says where each stands.

    ## Rewards
    By default each turn costs 0.05. A stated value earns 0.1, a suggested one 0.3 if right and
    −0.2 if wrong, and payment 1. An action that puzzles the customer costs 0.2.

    ## Episode end
    Terminated by payment. Truncated after 20 turns without one.

    ## Arguments
    - `customer`: "regular", "undecided", a dict or a Python object.
      `reset(options={"customer": ...})` changes it until it is changed again.
    - `menu`: a dict of slots and their values.
    - `action_mode`: "flat" or "factored".
    - `history`: also show each value's share of this customer's paid orders.
    - `drift`: the probability that the whole usual is redrawn after a dialogue.
    - `context`: draw and show a time of day, on which the usual may depend.
    - `error_rate`: the probability that a stated value is misheard.
    - `terse`: a suggestion with any wrong value gets a bare no.
    - `render_mode`: "ansi" for a transcript.

    Those above may also be given by position, in that order.
    - `rewards`: a dict with any of turn, stated, right, wrong, puzzled, payment and wrong_order.
    - `tips`: the customer may try a drink that is suggested, and tips by how much it likes it.
    - `remarks`: the customer's first and last words say whom an order is for, point to an earlier
      order, or announce a change. Only `text()` shows them.

    ## Versions
    - v0: the first.
    """

    def __init__(
        self,
        customer: Any = "regular",
        *arguments: Any,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        arguments, render_mode = split_last(arguments, render_mode)
        lanes = CoffeeLanes(1, *arguments, **options)
        super().__init__(lanes, customer, render_mode)
        self.menu = lanes.menu


class CoffeeOrderVectorEnv(DialogueVectorEnv):
    """`CoffeeOrderEnv`, with its arguments, in many lanes. `customer` may be a list of them."""

    def __init__(
        self,
        num_envs: int = 1,
        customer: Any = "regular",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        lanes = CoffeeLanes(num_envs, **arguments)
        lanes.seat(customer)
        super().__init__(lanes, render_mode, autoreset_mode)
        self.menu = lanes.menu
