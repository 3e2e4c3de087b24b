"""dialogym imports this module through its entry point, which runs these registrations."""

import gymnasium as gym

from dialogym import Game, register_game, register_method, register_population, register_track
from dialogym_guess.game import Favourites, GuessEnv
from dialogym_guess.methods import Bisect, Favourite

gym.register("Guess-v0", GuessEnv)
register_game(Game("guess", "Guess-v0", description="guess a number that is usually the same"))
register_population("favourites", Favourites)
register_method("bisect", Bisect, role="generic")
register_method("favourite", Favourite)
register_track(
    "guess-cold",
    {
        "game": "guess",
        "description": "Ten guessing games with each synthetic person",
        "seeds": 3,
        "population": {"type": "favourites", "loyalty": 0.8},
        "budgets": {"sources": 10, "targets": 20, "learning": 10},
    },
)
