"""The games by name."""

import gymnasium
import pettingzoo

from dialogym import checks
from dialogym.envs.coffee.game import COFFEE
from dialogym.envs.game import Game
from dialogym.envs.negotiation.game import NEGOTIATION
from dialogym.envs.tangrams.game import TANGRAMS
from dialogym.registry import Registry

GAMES: Registry[Game] = Registry("game")


def register_game(game: Game) -> Game:
    """Let tracks name a game.

    Args:
        game: The game. Any envs that it names are registered under its `env_id`.

    Returns:
        The same game.
    """
    if not isinstance(game, Game):
        raise checks.validation_error("game", "a Game", game)
    GAMES.add(game.name, game)
    if game.env:
        gymnasium.register(game.env_id, game.env, vector_entry_point=game.vector_env or None)
    if game.two_player_env:
        pettingzoo.register("aec", f"dialogym/{game.env_id}", game.two_player_env)
    return game


register_game(COFFEE)
register_game(NEGOTIATION)
register_game(TANGRAMS)
GAMES.seal()
# The built-in games that have compiled rules and a native vector env.
NATIVE_IDS = {name: game.env_id for name, game in GAMES.built_in.items() if game.vector_env}
