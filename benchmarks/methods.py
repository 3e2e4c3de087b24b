"""The built-in methods. To add one, write its class and give it a line here."""

from typing import NamedTuple

NEGOTIATION, COFFEE, BOTH = ("negotiation",), ("coffee",), ("negotiation", "coffee")


class MethodEntry(NamedTuple):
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


def _neural(target: str, games: tuple[str, ...], summary: str) -> MethodEntry:
    note = "capped by default at 200,000 source steps and 3 seeds"
    return MethodEntry(f"transfer.sb3.neural:{target}", games, summary, "", "sb3", 3, note)


_COFFEE = "transfer.references.coffee:"
_NEGOTIATION = "transfer.references.negotiation:"
_CLUSTERED = "transfer.clustered.methods:"
_PETAL = "transfer.petal.methods:"

# fmt: off
METHODS = {
    "random": MethodEntry("agents.random:Random", BOTH, "any action, evenly: the floor"),
    "frozen": MethodEntry(_NEGOTIATION + "Frozen", NEGOTIATION, "one system, never adapted", "generic"),
    "specialist": MethodEntry(_NEGOTIATION + "Specialist", NEGOTIATION, "has practised with the target", "informed"),
    "ask-all": MethodEntry(_COFFEE + "AskAll", COFFEE, "asks for every slot", "generic"),
    "popular": MethodEntry(_COFFEE + "Popular", COFFEE, "plans for the sources' pooled orders", "generic"),
    "oracle": MethodEntry(_COFFEE + "Oracle", COFFEE, "is told the customer's habits", "informed"),
    "last-order": MethodEntry(_COFFEE + "LastOrder", COFFEE, "offers the previous order"),
    "most-frequent": MethodEntry(_COFFEE + "MostFrequent", COFFEE, "offers the commonest order"),
    "kmedoids": MethodEntry(_CLUSTERED + "KMedoids", NEGOTIATION, "transfer from five medoid systems"),
    "kmedoids-greedy": MethodEntry(_CLUSTERED + "KMedoidsGreedy", NEGOTIATION, "kmedoids without ε"),
    "kmeans": MethodEntry(_CLUSTERED + "KMeans", NEGOTIATION, "transfer from five clusters' systems"),
    "agglo": MethodEntry(_CLUSTERED + "Agglo", NEGOTIATION, "transfer from one system for all"),
    "scratch": MethodEntry(_CLUSTERED + "Scratch", NEGOTIATION, "Fitted-Q without transfer"),
    "all-sources": MethodEntry(_CLUSTERED + "AllSources", NEGOTIATION, "a bandit over every source"),
    "petal": MethodEntry(_PETAL + "Petal", COFFEE, "PETAL, with preferences by counting"),
    "petal-sgd": MethodEntry(_PETAL + "PetalSgd", COFFEE, "PETAL, with preferences by gradient"),
    "none-tl": MethodEntry(_PETAL + "NoneTl", COFFEE, "PETAL's general part, on the target alone"),
    "sim": MethodEntry(_PETAL + "Sim", COFFEE, "the same, after the most similar source"),
    "bandit": MethodEntry(_PETAL + "Bandit", COFFEE, "the same, after the source that UCB1 picks"),
    "prior-sim": MethodEntry(_PETAL + "PriorSim", COFFEE, "the same, held to the most similar source"),
    "prior-all": MethodEntry(_PETAL + "PriorAll", COFFEE, "the same, held to all sources' model"),
    "all": MethodEntry(_PETAL + "All", COFFEE, "the same, after all sources"),
    "bayes": MethodEntry("transfer.bayes.method:Bayes", BOTH, "plans on a posterior over the user"),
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
