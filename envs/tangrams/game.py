"""The tangram game's record."""

from dialogym.envs.game import Game

TANGRAMS = Game(
    name="tangrams",
    env_id="Tangrams-v0",
    user_argument="speaker",
    dialogue_argument="trial",
    description="pick the figure that a person describes in their own words",
    rules=(),
    population="speakers",
    track="tangrams-small",
    metrics=("repetition",),
    headings={"success": "right picks"},
    curves=("success",),
    speakers=("Listener", "Speaker"),
    env="dialogym.envs.tangrams.env:TangramsEnv",
)
