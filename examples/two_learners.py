"""A barista and a customer learn to work together in PettingZoo, each by tabular Q-learning.

With a customer who only answers, the best score on this menu is 1.10. It takes both to reach 1.20:
the customer must learn to volunteer the whole order, and the barista to ask once and then charge.
Some seeds score more, because the customer learns to signal the order by how they reply.
"""

from collections import defaultdict

import numpy as np
import pettingzoo

import dialogym  # noqa: F401

MENU = {"drink": ["latte", "mocha"], "size": ["small", "large"], "milk": ["oat", "dairy"]}


class Learner:
    def __init__(self, actions, seed):
        self.values = defaultdict(lambda: np.zeros(actions))
        self.visits = defaultdict(lambda: np.zeros(actions))
        self.rng = np.random.default_rng(seed)
        self.last = None

    def step(self, observation, reward, over, mask, epsilon):
        """Learn from the reward since its last action, and choose the next."""
        state, allowed = observation.tobytes(), np.flatnonzero(mask)
        best = allowed[self.values[state][allowed].argmax()]
        if self.last:
            before, action = self.last
            self.visits[before][action] += 1
            target = reward + (0 if over else self.values[state][best])
            rate = self.visits[before][action] ** -0.5
            self.values[before][action] += rate * (target - self.values[before][action])
        action = self.rng.choice(allowed) if self.rng.random() < epsilon else best
        self.last = None if over else (state, action)
        return None if over else action


def dialogue(env, learners, epsilon):
    env.reset()
    score = 0.0
    for name in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        score += reward * (name == "barista_0")
        over = terminated or truncated
        env.step(learners[name].step(observation, reward, over, info["action_mask"], epsilon))
    return score


def main(seed=0):
    arguments = {"customer": "undecided", "menu": MENU}
    env = pettingzoo.make("aec", "dialogym/CoffeeOrder-v0", **arguments)
    env.reset(seed=seed)
    learners = {
        name: Learner(env.action_space(name).n, [seed, place])
        for place, name in enumerate(env.agents)
    }
    for stage, epsilon in enumerate([1, 0.5, 0.4, 0.3, 0.3, 0.2, 0.1, 0], 1):
        scores = [dialogue(env, learners, epsilon) for _ in range(1500)]
        print(f"{1500 * stage} dialogues, exploring {epsilon:.0%}: score {np.mean(scores):.2f}")
    shown = pettingzoo.make("aec", "dialogym/CoffeeOrder-v0", render_mode="ansi", **arguments)
    shown.reset(seed=seed)
    dialogue(shown, learners, 0)
    print(shown.render())


if __name__ == "__main__":
    main()
