"""The built-in methods. To add one, write its class and give it a line here."""

from typing import NamedTuple

NEGOTIATION, COFFEE, BOTH = ("negotiation",), ("coffee",), ("negotiation", "coffee")


class Entry(NamedTuple):
    """A method's line.

    Attributes:
        target: Its class, as "module:Class" below `dialogym`.
        role: "generic" or "informed" for the references that always run and set the scale.
        extra: The optional dependency that it needs.
        most_seeds: A cap on a track's own number of seeds.
        note: What its rows must say.
    """

    target: str
    games: tuple[str, ...]
    summary: str
    role: str = ""
    extra: str = ""
    most_seeds: int | None = None
    note: str = ""


def _neural(target: str, games: tuple[str, ...], summary: str) -> Entry:
    note = "capped by default at 200,000 source steps and 3 seeds"
    return Entry(f"transfer.neural:{target}", games, summary, "", "sb3", 3, note)


_COFFEE = "transfer.coffee_references:"
_NEGOTIATION = "transfer.negotiation_references:"
_CLUSTERED = "transfer.clustered.methods:"
_PETAL = "transfer.petal.methods:"

# fmt: off
METHODS = {
    "random": Entry("agents.random:Random", BOTH, "any action, evenly: the floor"),
    "frozen": Entry(_NEGOTIATION + "Frozen", NEGOTIATION, "one system, never adapted", "generic"),
    "specialist": Entry(_NEGOTIATION + "Specialist", NEGOTIATION, "has practised with the target", "informed"),
    "ask-all": Entry(_COFFEE + "AskAll", COFFEE, "asks for every slot", "generic"),
    "popular": Entry(_COFFEE + "Popular", COFFEE, "plans for the sources' pooled orders", "generic"),
    "oracle": Entry(_COFFEE + "Oracle", COFFEE, "is told the customer's habits", "informed"),
    "last-order": Entry(_COFFEE + "LastOrder", COFFEE, "offers the previous order"),
    "most-frequent": Entry(_COFFEE + "MostFrequent", COFFEE, "offers the commonest order"),
    "kmedoids": Entry(_CLUSTERED + "KMedoids", NEGOTIATION, "transfer from five medoid systems"),
    "kmedoids-greedy": Entry(_CLUSTERED + "KMedoidsGreedy", NEGOTIATION, "kmedoids without ε"),
    "kmeans": Entry(_CLUSTERED + "KMeans", NEGOTIATION, "transfer from five clusters' systems"),
    "agglo": Entry(_CLUSTERED + "Agglo", NEGOTIATION, "transfer from one system for all"),
    "scratch": Entry(_CLUSTERED + "Scratch", NEGOTIATION, "Fitted-Q without transfer"),
    "all-sources": Entry(_CLUSTERED + "AllSources", NEGOTIATION, "a bandit over every source"),
    "petal": Entry(_PETAL + "Petal", COFFEE, "PETAL, with preferences by counting"),
    "petal-sgd": Entry(_PETAL + "PetalSgd", COFFEE, "PETAL, with preferences by gradient"),
    "none-tl": Entry(_PETAL + "NoneTl", COFFEE, "PETAL's general part, on the target alone"),
    "sim": Entry(_PETAL + "Sim", COFFEE, "the same, after the most similar source"),
    "bandit": Entry(_PETAL + "Bandit", COFFEE, "the same, after the source that UCB1 picks"),
    "prior-sim": Entry(_PETAL + "PriorSim", COFFEE, "the same, held to the most similar source"),
    "prior-all": Entry(_PETAL + "PriorAll", COFFEE, "the same, held to all sources' model"),
    "all": Entry(_PETAL + "All", COFFEE, "the same, after all sources"),
    "bayes": Entry("transfer.bayes.method:Bayes", BOTH, "plans on a posterior over the user"),
    "ppo": _neural("Ppo", BOTH, "PPO on the sources, never adapted"),
    "maskable-ppo": _neural("MaskablePpo", BOTH, "the same with action masks"),
    "dqn": _neural("Dqn", BOTH, "DQN, which goes on learning with each target"),
    "ppo-history": _neural("PpoHistory", BOTH, "PPO that sees a summary of past dialogues"),
    "rl2": _neural("Rl2", BOTH, "recurrent PPO whose memory spans a user's dialogues"),
}
# fmt: on

# What `dialogym bench` runs when it is not told.
DEFAULT_TRACKS = ("negotiation-paper", "coffee-paper", "coffee-cold", "coffee-mixed")
DEFAULT_METHODS = ("random", "kmedoids", "scratch", "last-order", "most-frequent", "petal", "bayes")
