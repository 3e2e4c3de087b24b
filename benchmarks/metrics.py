"""What is measured of every dialogue. Rows, curves, plots and tables all follow this one table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.game import Game
from dialogym.registry import Registry


@dataclass(frozen=True)
class Metric:
    """A number for each dialogue, of which the leaderboard gives means.

    Attributes:
        value: From the table of all dialogues, with the columns `target`, `number`, `score`,
            `success`, `length` and the game's own. By default, the column of this name.
        games: Those that have it without listing it in their own `metrics`.
        heading: In the report. By default, the name.
        in_rows: It is a column of the leaderboard, and not only of the curves.
    """

    name: str
    value: Callable[[Array], Array] | None = None
    games: tuple[str, ...] = ()
    description: str = ""
    heading: str = ""
    lower_is_better: bool = False
    in_rows: bool = True


METRICS: Registry[Metric] = Registry("metric")


def register_metric(metric: Metric) -> Metric:
    if not isinstance(metric, Metric):
        raise checks.validation_error("metric", "a Metric", metric)
    METRICS.add(metric.name, metric)
    return metric


def metrics_of(game: Game) -> list[Metric]:
    added = [name for name, metric in METRICS.items() if game.name in metric.games]
    return metrics_named([*game.metrics, *added])


def metrics_named(names: Iterable[str]) -> list[Metric]:
    """A name that is not in the table is still a metric, such as one in a stranger's results."""
    return [METRICS.get(name) or Metric(name) for name in dict.fromkeys(names)]


def _effortless(dialogues: Array) -> Array:
    said_nothing: Array = dialogues["success"] & (dialogues["effort"] == 0)
    return said_nothing


for _metric in [
    Metric("score", description="the mean return of the scored dialogues"),
    Metric("success", description="the share of dialogues that reached their goal"),
    Metric("length", description="the agent's turns in a dialogue", lower_is_better=True),
    Metric(
        "effort",
        description="the values that a customer had to state or correct",
        lower_is_better=True,
    ),
    Metric(
        "first_guess",
        description="the share of dialogues in which the first suggestion was right",
        heading="first suggestion right",
        in_rows=False,
    ),
    Metric(
        "effortless",
        _effortless,
        description="the share of orders for which the customer stated and corrected nothing",
        heading="nothing to state",
        in_rows=False,
    ),
]:
    register_metric(_metric)
METRICS.seal()
MEASURES = tuple(METRICS.built_in)
OVERALL = tuple(name for name in MEASURES if METRICS[name].in_rows)
