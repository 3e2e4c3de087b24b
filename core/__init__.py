"""How quickly does a dialogue agent adapt to a person it has never met?

Importing this package registers both games with Gymnasium and PettingZoo.
"""

import gymnasium
import pettingzoo

from dialogym import aliases

__version__ = "0.1.0"

aliases.install()

for _id, _package, _name in [
    ("CoffeeOrder-v0", "dialogym.envs.coffee", "CoffeeOrder"),
    ("Negotiation-v0", "dialogym.envs.negotiation", "Negotiation"),
]:
    gymnasium.register(
        _id,
        entry_point=f"{_package}.env:{_name}Env",
        vector_entry_point=f"{_package}.env:{_name}VectorEnv",
    )
    pettingzoo.register("aec", f"dialogym/{_id}", f"{_package}.two_player:TwoPlayer{_name}")
