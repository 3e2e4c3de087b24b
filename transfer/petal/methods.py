"""PETAL (Mo et al., AAAI 2018), and the paper's six baselines on its general Q-function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

from dialogym import checks
from dialogym.agents.petal.baristas import Baristas
from dialogym.agents.petal.model import MIN_REWARD_UNIT, Learning, Model
from dialogym.agents.protocol import Task
from dialogym.arrays import Array
from dialogym.errors import InputError
from dialogym.transfer.petal import training
from dialogym.transfer.petal.borrowing import Borrowers, Chooser, MostSimilar, OnlyOne, Ucb1
from dialogym.transfer.petal.training import SourceModels
from dialogym.transfer.sources import Sources

BANDIT_SHARE = 3 / 5


@dataclass(frozen=True)
class Settings:
    """What may follow a method's name, as in `petal,rate=0.0003`.

    Attributes:
        rate: With the sources. By default it depends on how many dialogues they give.
        target_rate: With a target.
        preference_rate: Of p_u, in `petal-sgd`.
        exploration: The probability of a random reply in a model's first dialogue.
        target_exploration: Takes the place of `exploration` with a target.
        curiosity: The least probability of a random first reply to a source; less for later ones.
        pull: How far a model goes back to its prior after each dialogue with a target.
    """

    rate: float | None = None
    target_rate: float = 0.0003
    preference_rate: float = 0.0
    exploration: float = 0.2
    target_exploration: float = 0.2
    discount: float = 0.95
    curiosity: float = 0.3
    pull: float = 0.0

    def __post_init__(self) -> None:
        checks.number("rate", 0 if self.rate is None else self.rate, 0)
        checks.number("target_rate", self.target_rate, 0)
        checks.probability("target_exploration", self.target_exploration)
        checks.probability("pull", self.pull)


# A model that learns from a few dialogues can spare none for random replies or small steps, and its
# guesses of later values are mostly noise.
_FEW_DIALOGUES = Settings(
    target_rate=0.003, exploration=0, target_exploration=0, discount=0.5, curiosity=0
)
# Without a personal part, larger steps or a higher discount leave some seeds repeating questions
# on noisy or long menus, unless the sources give very many dialogues.
_CAUTIOUS = Settings(rate=0.002, discount=0.9)


class _Method:
    action_mode = "factored"
    personal: ClassVar[bool] = False
    defaults: ClassVar[dict[str, Any]] = {}
    unused: ClassVar[tuple[str, ...]] = ("preference_rate", "pull")

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        if task.menu is None:
            raise InputError("PETAL and its baselines play only the coffee game")
        allowed = [field.name for field in fields(Settings) if field.name not in self.unused]
        checks.known_keys("this method", settings, allowed)
        self.task, self.seed, self.menu = task, seed, task.menu
        self.settings = chosen = replace(self._default_settings(), **self.defaults | settings)
        self._learning = Learning(
            training.rate_for(0),
            chosen.preference_rate,
            chosen.exploration,
            chosen.discount,
            self.personal,
            chosen.curiosity,
            smoothed=True,
            reward_unit=max(*map(abs, task.layout.rewards), MIN_REWARD_UNIT),
        )
        self._training_key = tuple(self.menu.items()), self._learning

    @cached_property
    def model(self) -> Model:
        """What each target starts from. Without `pretrain`, it knows only the barista's words."""
        return self._for_targets(training.untrained(self.menu, [], self.seed, self._learning))

    def new_agents(self, seeds: Sequence[int]) -> Baristas:
        return Baristas(self.model, seeds)

    def _default_settings(self) -> Settings:
        return _FEW_DIALOGUES if self._experience() < training.FEW else Settings()

    def _experience(self) -> int:
        """The most source dialogues that one model learns from."""
        return self.task.budgets.sources * self.task.budgets.source_dialogues

    def _for_targets(self, model: Model) -> Model:
        learning = replace(
            model.learning,
            rate=self.settings.target_rate,
            exploration=self.settings.target_exploration,
            curiosity=0,
            horizon=0,
        )
        return replace(model, learning=learning)


class NoneTl(_Method):
    """Learns from the target alone. The sources give it only its word vectors."""

    defaults: ClassVar = {"target_rate": 0.01}
    unused = (*_Method.unused, "rate", "exploration", "curiosity")

    def pretrain(self, sources: Sources) -> None:
        self.model = self._for_targets(sources.shared(training.listen, *self._training_key))

    def _experience(self) -> int:
        return 0


class All(_Method):
    """Learns from all sources, and then from the target."""

    def pretrain(self, sources: Sources) -> None:
        trained = sources.shared(training.train_on_all, *self._training_key, self.settings.rate)
        self.model = self._for_targets(trained)

    def learned(self) -> tuple[dict[str, Array], dict[str, Any]]:
        return self.model.pack()

    def restore(self, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> None:
        """In place of `pretrain`. The menu may have other values than when it was trained."""
        model = Model.unpack(arrays, header)
        self.model = replace(model, menu=self.menu, choices=None, preferences=None)

    def _default_settings(self) -> Settings:
        moderate = training.FEW <= self._experience() < training.MANY
        return _CAUTIOUS if moderate and not self.personal else super()._default_settings()


class Petal(All):
    """`All` with the personal part, whose p_u is the share of the user's past choices."""

    personal = True


class PetalSgd(Petal):
    """The paper's Algorithm 1, in which p_u too follows the gradient."""

    defaults: ClassVar = {"preference_rate": 0.001}
    unused = ("pull",)


class PriorAll(All):
    """Learns from the target, held to the model of all sources."""

    defaults: ClassVar = {"pull": 0.03}
    unused = ("preference_rate",)

    def new_agents(self, seeds: Sequence[int]) -> Baristas:
        model, only = self.model, OnlyOne(len(seeds))
        return Borrowers(SourceModels.only(model), seeds, model.learning, only, self.settings.pull)


class Sim(_Method):
    """Learns from the source whose orders are most like the target's, and then from the target."""

    @cached_property
    def source_models(self) -> SourceModels:
        return SourceModels.only(self.model)

    def pretrain(self, sources: Sources) -> None:
        self.source_models = sources.shared(
            training.train_on_each, *self._training_key, self.settings.rate
        )
        self.model = self._for_targets(self.source_models.model)

    def new_agents(self, seeds: Sequence[int]) -> Baristas:
        chooser, learning = self._chooser(seeds), self.model.learning
        return Borrowers(self.source_models, seeds, learning, chooser, self.settings.pull)

    def _experience(self) -> int:
        return self.task.budgets.source_dialogues

    def _chooser(self, seeds: Sequence[int]) -> Chooser:
        return MostSimilar(self.source_models.choices, len(seeds))


class PriorSim(Sim):
    """Learns from the target, held to the model of the most similar source."""

    defaults: ClassVar = {"pull": 0.03}
    unused = ("preference_rate",)


class Bandit(Sim):
    """Spends three fifths of the target's dialogues finding the source whose policy does best."""

    def _chooser(self, seeds: Sequence[int]) -> Chooser:
        dialogues = max(round(BANDIT_SHARE * self.task.budgets.learning), 1)
        return Ucb1(len(self.source_models.seen), seeds, dialogues)
