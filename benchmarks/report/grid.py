"""Where the panels of a plot of lines stand, in inches.

matplotlib's own layout doubles the time of drawing. And a fixed grid lets a narrow page show each
panel beside its legend, cut from the one picture.
"""

from typing import NamedTuple

from dialogym.benchmarks.report.document import Plot
from dialogym.benchmarks.report.labels import labels

WIDTH, TITLE, ROW = 10.0, 0.62, 2.75
_WIDEST_PANEL = 3.8


class Grid(NamedTuple):
    panel: float  # the width of each, with its axis
    legend: float
    width: float
    height: float

    @classmethod
    def of(cls, plot: Plot) -> "Grid":
        legend = room_for(list(names(plot).values())) + 0.65
        panel = min((WIDTH - legend) / len(plot.panels), _WIDEST_PANEL)
        return cls(panel, legend, panel * len(plot.panels) + legend, top(len(plot.groups)))


class Tile(NamedTuple):
    """A panel and its legend, each as left, top, width and height."""

    panel: tuple[float, ...]
    legend: tuple[float, ...]


def tiles(plot: Plot) -> tuple[Grid, list[Tile]]:
    grid = Grid.of(plot)
    return grid, [
        Tile(
            (column * grid.panel, top(row), grid.panel, ROW),
            (grid.width - grid.legend, top(row), grid.legend, ROW),
        )
        for row in range(len(plot.groups))
        for column in range(len(plot.panels))
    ]


def top(row: int) -> float:
    return TITLE - 0.25 + ROW * row


def names(plot: Plot) -> dict[str, str]:
    return labels(series.name for series in next(iter(plot.panels.values())))


def room_for(texts: list[str]) -> float:
    return 0.078 * max(map(len, texts))
