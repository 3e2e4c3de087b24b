"""The methods by name. To add a built-in one, write its class and give it a line here."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from dialogym import checks
from dialogym.registry import Registry

NEGOTIATION, COFFEE, BOTH = ("negotiation",), ("coffee",), ("negotiation", "coffee")
TANGRAMS = ("tangrams",)

SCALE = ("generic", "informed")


class MethodEntry(NamedTuple):
    """What `register_method` was given."""

    target: str | Callable[..., Any]
    games: tuple[str, ...]
    summary: str
    role: str = ""
    extra: str = ""
    most_seeds: int | None = None
    note: str = ""
    by_default: bool = True
    set_by_tracks: bool = True

    def plays(self, game: str) -> bool:
        return not self.games or game in self.games


METHODS: Registry[MethodEntry] = Registry("method", replaceable=True)


def register_method(
    name: str,
    method: str | Callable[..., Any],
    games: str | Iterable[str] = (),
    summary: str = "",
    *,
    role: str = "",
    extra: str = "",
    most_seeds: int | None = None,
    note: str = "",
    by_default: bool = True,
    set_by_tracks: bool = True,
) -> None:
    """Let `bench`, `check` and `play` take a method by this name.

    Args:
        name: It may be that of a built-in method, which it then hides, except as a reference.
        method: Its class, or "module:Class", which is imported only when it is needed.
        games: Those that it plays. By default, the class's own `games`, or else any.
        summary: For `dialogym list` and the report. By default, the docstring's first line.
        role: "generic" or "informed" for a reference, which always runs and sets the scale.
            A "comparison" treats everyone alike too. It always runs on recorded orders.
        extra: The optional dependency that it needs.
        most_seeds: A cap on a track's own number of seeds.
        note: What its rows must say.
        by_default: False for a reference of only those tracks that name it in `references`.
        set_by_tracks: False if its settings can name code or a host, so that no track file may.
    """
    if not (callable(method) or (isinstance(method, str) and ":" in method)):
        raise checks.validation_error("method", 'a class, or "module:Class"', method)
    checks.choice("role", role, ("", *SCALE, "comparison"))
    if callable(method):
        summary = summary or (method.__doc__ or "").strip().partition("\n")[0]
    played = game_names(games or getattr(method, "games", ()))
    METHODS.add(
        name,
        MethodEntry(
            method, played, summary, role, extra, most_seeds, note, by_default, set_by_tracks
        ),
    )


def playing(game: str) -> dict[str, MethodEntry]:
    """The methods that play a game. Here a built-in one wins over a user's of the same name."""
    entries = [*METHODS.items(), *METHODS.built_in.items()]
    return {name: entry for name, entry in entries if entry.plays(game)}


def roles(game: str, references: Iterable[str] | None, replayed: bool = False) -> dict[str, str]:
    """The methods that always run on a track, with their roles: those it names, or its game's."""
    entries = playing(game)
    if references is None:
        references = [
            name for name, entry in entries.items() if entry.role in SCALE and entry.by_default
        ]
    compared = [name for name, entry in entries.items() if replayed and entry.role == "comparison"]
    return {name: entries[name].role for name in [*references, *compared]}


def game_names(games: str | Iterable[str]) -> tuple[str, ...]:
    return (games,) if isinstance(games, str) else tuple(games)


_COFFEE = "dialogym.transfer.references.coffee:"
_RULES = "dialogym.agents.coffee.simple_rules:"
_NEGOTIATION = "dialogym.transfer.references.negotiation:"
_BESTSELLER = "dialogym.transfer.references.bestseller:"
_CALENDAR = "dialogym.transfer.references.calendar:"
_CLUSTERED = "dialogym.transfer.clustered.methods:"
_PETAL = "dialogym.transfer.petal.methods:"
_LISTENERS = "dialogym.transfer.tangrams.listeners:"
_SB3 = "dialogym.transfer.sb3.neural:"
_NEURAL: dict[str, Any] = {
    "extra": "sb3",
    "most_seeds": 3,
    "note": "capped by default at 200,000 source steps and 3 seeds",
}

# fmt: off
register_method("random", "dialogym.agents.random:Random", (), "uniformly random actions")
register_method("frozen", _NEGOTIATION + "Frozen", NEGOTIATION, "one system, never adapted", role="generic")
register_method("specialist", _NEGOTIATION + "Specialist", NEGOTIATION, "has practised with the target", role="informed")
register_method("ask-all", _RULES + "AskAll", COFFEE, "asks for every slot", role="generic")
register_method("popular", _COFFEE + "Popular", COFFEE, "plans for the sources' pooled orders", role="generic")
register_method("oracle", _COFFEE + "Oracle", COFFEE, "is given the customer's habits, or a recorded customer's other orders", role="informed")
register_method("bestseller", _BESTSELLER + "Bestseller", COFFEE, "always offers the bestselling value of each slot", role="comparison")
register_method("top-order", _BESTSELLER + "TopOrder", COFFEE, "always offers the bestselling whole order", role="comparison")
register_method("last-order", _RULES + "LastOrder", COFFEE, "offers the previous order")
register_method("most-frequent", _RULES + "MostFrequent", COFFEE, "offers the commonest order")
register_method("counts", "dialogym.agents.coffee.counts:Counts", COFFEE, "plans on recency-weighted counts of a customer's orders")
register_method("next-order", "dialogym.transfer.next_order:NextOrder", COFFEE, "plans on which order follows which among the sources")
register_method("keywords", "dialogym.agents.coffee.keywords:Keywords", COFFEE, "reads remarks by rules that were written from the sources' wordings")
register_method("threshold", "dialogym.agents.negotiation.threshold:Threshold", NEGOTIATION, "a rule with no memory: accepts what it heard clearly, unless that costs too much")
register_method("even-costs", _CALENDAR + "EvenCosts", NEGOTIATION, "plans as if every slot were alike to the user", role="generic", by_default=False)
register_method("usual-costs", _CALENDAR + "UsualCosts", NEGOTIATION, "plans on the user's usual costs, which it is told", role="informed", by_default=False)
register_method("kmedoids", _CLUSTERED + "KMedoids", NEGOTIATION, "transfer from five medoid systems")
register_method("kmedoids-greedy", _CLUSTERED + "KMedoidsGreedy", NEGOTIATION, "kmedoids without ε")
register_method("kmeans", _CLUSTERED + "KMeans", NEGOTIATION, "transfer from five clusters' systems")
register_method("agglo", _CLUSTERED + "Agglo", NEGOTIATION, "transfer from one system for all")
register_method("scratch", _CLUSTERED + "Scratch", NEGOTIATION, "Fitted-Q without transfer")
register_method("all-sources", _CLUSTERED + "AllSources", NEGOTIATION, "a bandit over every source")
register_method("petal", _PETAL + "Petal", COFFEE, "PETAL, with preferences by counting")
register_method("petal-sgd", _PETAL + "PetalSgd", COFFEE, "PETAL, with preferences by gradient")
register_method("none-tl", _PETAL + "NoneTl", COFFEE, "PETAL's general part, on the target alone")
register_method("sim", _PETAL + "Sim", COFFEE, "PETAL's general part, after the most similar source")
register_method("bandit", _PETAL + "Bandit", COFFEE, "PETAL's general part, after the source that UCB1 picks")
register_method("prior-sim", _PETAL + "PriorSim", COFFEE, "PETAL's general part, held to the most similar source")
register_method("prior-all", _PETAL + "PriorAll", COFFEE, "PETAL's general part, held to all sources' model")
register_method("all", _PETAL + "All", COFFEE, "PETAL's general part, after all sources")
register_method("bayes", "dialogym.transfer.bayes.method:Bayes", BOTH, "plans on a posterior over the user")
register_method("attention", "dialogym.transfer.attention.method:Attention", COFFEE, "plans on a neural forecast of today's order, learned from the sources", extra="torch", most_seeds=3, note="capped by default at 3 seeds")
register_method("gru", "dialogym.benchmarks.training.gru:Gru", BOTH, "recurrent PPO, trained on Track-v0", extra="torch", most_seeds=3, note="capped by default at 3 seeds, each with its own training")
register_method("common-words", _LISTENERS + "CommonWords", TANGRAMS, "picks by the words that the source speakers use", role="generic")
register_method("listeners", _LISTENERS + "RecordedListeners", TANGRAMS, "the picks of the people who really listened", role="informed")
register_method("recall", _LISTENERS + "Recall", TANGRAMS, "common-words, plus this speaker's earlier descriptions")
register_method("encoder", "dialogym.transfer.tangrams.encoder:Encoder", TANGRAMS, "recall with a pretrained sentence encoder", extra="transformers")
register_method("ppo", _SB3 + "Ppo", (), "PPO on the sources, never adapted", **_NEURAL)
register_method("maskable-ppo", _SB3 + "MaskablePpo", (), "PPO with action masks, never adapted", **_NEURAL)
register_method("dqn", _SB3 + "Dqn", (), "DQN, which goes on learning with each target", **_NEURAL)
register_method("ppo-history", _SB3 + "PpoHistory", (), "PPO that sees a summary of past dialogues", **_NEURAL)
register_method("rl2", _SB3 + "Rl2", (), "recurrent PPO whose memory spans a user's dialogues", **_NEURAL)
register_method("ppo-tasting", "dialogym.benchmarks.training.tasting:PpoTasting", COFFEE, "PPO that learns when and what to let a customer try; needs tips", extra="sb3", most_seeds=3, note="capped by default at 3 seeds")
register_method("policy", "dialogym.benchmarks.training.policy:Policy", (), "a policy that you trained: policy,load=FILE", extra="sb3", set_by_tracks=False)
register_method("chat", "dialogym.agents.language.method:ChatMethod", (), "a chat model behind an OpenAI-compatible endpoint", extra="llm", set_by_tracks=False)
# fmt: on
METHODS.seal()

# What `dialogym bench` runs when it is not told.
DEFAULT_TRACKS = ("negotiation-paper", "coffee-paper", "coffee-cold", "coffee-mixed")
DEFAULT_METHODS = ("random", "kmedoids", "scratch", "last-order", "most-frequent", "petal", "bayes")
