"""`CoffeeOrder-v0`."""

from typing import Any

from gymnasium.vector import AutoresetMode

from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv
from dialogym.envs.coffee.lanes import CoffeeLanes


class CoffeeOrderEnv(DialogueEnv):
    """`CoffeeOrder-v0`: take an order from a customer who usually wants the same thing.

    An order has one value for each slot of the menu, such as its drink and its size.

    **Actions.** Ask for a slot, ask for payment, suggest one value, or suggest a whole order. Flat
    actions are numbered in that order, as `Discrete(312)` on the default menu. A factored action is
    an act followed by a value for each slot.

    **Observations.** A float32 `Box` with the settled values (one-hot), the customer's last reply,
    the slots that it confirmed or corrected, and the turn. `layout[part]` is each part's slice.

    **Rewards.** Each turn costs 0.05. A stated value earns 0.1, a suggested value 0.3 if it is
    right and −0.2 if it is wrong, and payment 1. An action that puzzles the customer costs 0.2.

    **Episode end.** Terminated by payment, or truncated after 20 turns.

    Args:
        customer: "regular", "undecided", a dict or a Python object.
            `reset(options={"customer": ...})` replaces the customer for all later dialogues.
        render_mode: "ansi" for a transcript.

    Keyword Args:
        menu (dict): The slots, each with a list of its values.
        action_mode (str): "flat" or "factored".
        history (bool): Also observe each value's share of this customer's paid orders.
        drift (float): The probability that the usual order is redrawn after a dialogue.
        context (bool): Draw and observe a time of day, on which the usual order may depend.
        error_rate (float): The probability that a stated value is misheard.
        terse (bool): The customer declines a wrong suggestion without correcting it.
        rewards (dict): Any of turn, stated, right, wrong, puzzled, payment and wrong_order.
        tips (bool): The customer may try a suggested drink, and tips more for a drink they like.
        remarks (bool): The greeting and the farewell may say whom an order is for, refer to an
            earlier order, or announce a change. Only `text()` shows them.
    """

    def __init__(
        self, customer: Any = "regular", *, render_mode: str | None = None, **options: Any
    ) -> None:
        lanes = CoffeeLanes(1, **options)
        super().__init__(lanes, customer, render_mode)
        self.menu = lanes.menu


class CoffeeOrderVectorEnv(DialogueVectorEnv):
    """`CoffeeOrderEnv` in many lanes. `customer` may be a list, with one for each lane."""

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
