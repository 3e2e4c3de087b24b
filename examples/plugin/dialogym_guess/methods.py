"""Two ways to guess."""

from collections import Counter

from dialogym_guess.game import HIGHER, NUMBERS


class Bisect:
    """Binary search, the same for every user."""

    games = ("guess",)

    def __init__(self, task=None, seed=0):
        self.found = Counter()

    def new_agent(self, seed):
        return type(self)()

    def act(self, turn):
        if turn.first:
            self.low, self.high = 0, NUMBERS - 1
        elif turn.observation == HIGHER:
            self.low = self.guess + 1
        else:
            self.high = self.guess - 1
        self.guess = (self.low + self.high) // 2
        if turn.first and self.found:
            self.guess = self.found.most_common(1)[0][0]
        return self.guess


class Favourite(Bisect):
    """Begins with the number that this user has chosen most often."""

    def observe(self, step):
        if step.info["is_success"]:
            self.found[step.action] += 1
