"""The coffee game's record."""

from dialogym.envs.coffee.options import RULES
from dialogym.envs.game import Game

COFFEE = Game(
    name="coffee",
    env_id="CoffeeOrder-v0",
    user_argument="customer",
    description="take an order from a customer who usually wants the same",
    rules=RULES,
    hidden_rules=("drift",),
    has_menu=True,
    action_modes=("flat", "factored"),
    budgets={"sources": 500, "source_dialogues": 40, "targets": 500, "learning": 40},
    population="habits",
    track="coffee-cold",
    metrics=("effort", "first_guess", "effortless"),
    curves=("score", "effort", "first_guess"),
    speakers=("Barista", "Customer"),
    simulator="dialogym.envs.coffee.lanes:CoffeeLanes",
    env="dialogym.envs.coffee.env:CoffeeOrderEnv",
    vector_env="dialogym.envs.coffee.env:CoffeeOrderVectorEnv",
    two_player_env="dialogym.envs.coffee.two_player.env:TwoPlayerCoffeeOrder",
    seat="dialogym.envs.coffee.two_player.seat:BaristaSide",
    presets="dialogym.envs.coffee.customers:PRESETS",
    summary="dialogym.agents.summaries:PastOrders",
)
