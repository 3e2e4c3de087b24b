"""One dialogue of each game, in words."""

import gymnasium as gym

import dialogym  # noqa: F401  (registers the games)

coffee = gym.make("CoffeeOrder-v0", render_mode="ansi")
coffee.reset(seed=0)
total = sum(coffee.step(action)[1] for action in range(5))  # Ask four times, then charge.
print(coffee.render(), f"Asking for everything returns {total:.2f}.\n", sep="\n")

negotiation = gym.make("Negotiation-v0", user="pu5", render_mode="ansi")
observation, info = negotiation.reset(seed=3)
while not info["outcome"]:
    heard_well = observation[1] > 0.5
    observation, reward, _, _, info = negotiation.step(0 if heard_well else 1)  # accept, or repeat
print(negotiation.render(), f"{info['outcome'].name}: {reward:.2f}", sep="\n")
