"""What is measured of every dialogue. Rows, curves, plots and tables all follow this one table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.game import Game
from dialogym.registry import Registry


@dataclass(frozen=True)
class Metric:
    """A number that is measured in each dialogue. The leaderboard reports its means.

    Attributes:
        name: Its key in rows and CSV files.
        value: Computes it from the table of all dialogues, which has the columns `target`,
            `number`, `score`, `success`, `length` and the game's own. By default, the metric is
            the column of its name.
        games: The games that have this metric without listing it in their `metrics`.
        description: What it means, for the report's table of terms.
        heading: What the report calls it. By default, the name.
        lower_is_better: Whether a method should keep it low.
        in_rows: Whether it is a column of the leaderboard, as well as of the CSV files.
        is_axis: It takes a few distinct values, such as how often a topic has come up. Results
            then keep every metric's mean at each value, and the report plots the game's `curves`
            against it.
    """

    name: str
    value: Callable[[Array], Array] | None = None
    games: tuple[str, ...] = ()
    description: str = ""
    heading: str = ""
    lower_is_better: bool = False
    in_rows: bool = True
    is_axis: bool = False


METRICS: Registry[Metric] = Registry("metric")


def register_metric(metric: Metric) -> Metric:
    """Add a metric to the rows, curves and reports of its games, and return it.

    Args:
        metric: Its name must not be taken by a built-in metric.
    """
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
    effortless: Array = dialogues["success"] & (dialogues["effort"] == 0)
    return effortless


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
    Metric(
        "repetition",
        description="how often the speaker has described the figure, this time included",
        heading="times the figure has been described",
        in_rows=False,
        is_axis=True,
    ),
]:
    register_metric(_metric)
METRICS.seal()
MEASURES = tuple(METRICS.built_in)
OVERALL = tuple(name for name in MEASURES if METRICS[name].in_rows)
