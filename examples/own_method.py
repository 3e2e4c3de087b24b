"""A method of your own: after the first order, suggest each slot's most frequent value.

dialogym bench coffee-cold --method examples/own_method.py:Habits
"""

import numpy as np


class Habits:
    action_mode = "factored"

    def __init__(self, task, seed):
        self.task = task

    def new_agent(self, seed):
        return Barista(self.task)


class Barista:
    def __init__(self, task):
        self.menu, self.layout = task.menu, task.layout
        self.counts = [np.zeros(size) for size in self.menu.sizes]

    def act(self, turn):
        values = [counts.argmax() for counts in self.counts]
        if turn.first and self.counts[0].any():
            return [self.menu.offer, *values]
        still_open = np.flatnonzero(self.layout.settled(turn.observation) < 0)
        return [self.menu.ask(still_open[0]) if len(still_open) else self.menu.pay, *values]

    def observe(self, step):
        if step.info["is_success"]:
            order = self.layout.settled(step.next_observation)
            for counts, value in zip(self.counts, order, strict=True):
                counts[value] += 1


if __name__ == "__main__":
    from dialogym import bench

    for row in bench(["coffee-cold"], [Habits], seeds=2, targets=50).rows():
        print(f"{row['method']:<10}{row['score']:.2f}")
