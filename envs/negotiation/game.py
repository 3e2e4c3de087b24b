"""The negotiation game's record."""

from dialogym.envs.game import Game

NEGOTIATION = Game(
    name="negotiation",
    env_id="Negotiation-v0",
    description="agree on a time slot with a user who is sometimes misheard",
    rules=("slots",),
    action_modes=("flat", "free"),
    budgets={"sources": 100, "source_dialogues": 1200, "targets": 500, "learning": 25},
    population="handcrafted",
    track="negotiation-cold",
    headings={"success": "completion"},
    phase=25,
    simulator="dialogym.envs.negotiation.lanes:NegotiationLanes",
    env="dialogym.envs.negotiation.env:NegotiationEnv",
    vector_env="dialogym.envs.negotiation.env:NegotiationVectorEnv",
    two_player_env="dialogym.envs.negotiation.two_player:TwoPlayerNegotiation",
    seat="dialogym.envs.negotiation.seat:SystemSide",
    presets="dialogym.envs.negotiation.users:SUMMARIES",
    summary="dialogym.agents.summaries:PastOffers",
)
