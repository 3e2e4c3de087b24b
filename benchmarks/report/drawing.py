"""Plots as PNG, PDF or SVG."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dialogym.benchmarks.report.document import PLOT_STAMP, Plot, Series

DPI = 160
NAME_WIDTH = 34  # In characters. A longer name is wrapped.
# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart. With
# seven markers, 56 methods have a look of their own.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
_MARKERS = "osD^vPX"
_GREYS = {"informed": "#222222", "generic": "#808080", "comparison": "#B0B0B0"}
_DASHES: dict[str, list[tuple[float, ...]]] = {
    "informed": [(4, 2), (7, 2)],
    "generic": [(1, 1.3), (5, 1.5, 1, 1.5), (2, 3)],
    "comparison": [(8, 1.5), (3, 1.5)],
}
_STYLE = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E8E8E8",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


def draw(plot: Plot, formats: Sequence[str]) -> dict[str, bytes]:
    """The plot's file in each of the formats."""
    images = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = _lines(plot) if plot.axis else _dots(plot)
        figure.suptitle(textwrap.fill(plot.title, 62), x=0.01, ha="left", size=11, weight="bold")
        for suffix in formats:
            figure.savefig(file := io.BytesIO(), format=suffix, metadata={"Creator": PLOT_STAMP})
            images[suffix] = file.getvalue()
    return images


def _dots(plot: Plot) -> Figure:
    """A row for each method, and a panel for each metric."""
    names = [textwrap.fill(series.name, NAME_WIDTH) for series in next(iter(plot.panels.values()))]
    heights = np.array([1 + 0.75 * name.count("\n") for name in names])
    places = heights.cumsum() - heights / 2
    size = (2 + 2 * len(plot.panels), 1 + 0.25 * heights.sum())
    figure = Figure(size, DPI, layout="constrained")
    panels = figure.subplots(1, len(plot.panels), squeeze=False)[0]
    for panel, (heading, methods) in zip(panels, plot.panels.items(), strict=True):
        means, margins = np.array([(*series.means, *series.margins) for series in methods]).T
        palette = _GREYS | {"yours": _COLOURS[1], "": _COLOURS[0]}
        colours = [palette[series.role] for series in methods]
        panel.hlines(places, means - margins, means + margins, colours, lw=1.4)
        panel.scatter(means, places, 20, colours, zorder=3)
        beside = panel.get_yaxis_transform()
        for place, mean in zip(places, means, strict=True):
            text = f"{mean:z.{3 if panel is panels[0] else 2}f}".replace("-", "−")
            panel.text(1.03, place, text, transform=beside, va="center", size=9, color="#444444")
        panel.set(title=heading, ylim=(heights.sum(), 0), yticks=places, yticklabels=[])
        panel.set_xlim(_limits((means - margins).min(), (means + margins).max()))
        panel.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        panel.spines["left"].set_visible(False)
        panel.grid()
    for label, series in zip(panels[0].set_yticklabels(names), methods, strict=True):
        label.set_fontweight("bold" if series.role == "yours" else "normal")
    return figure


def _lines(plot: Plot) -> Figure:
    """The first metric across the top and the others below, as wide as a paper's text."""
    first, *others = plot.panels
    names = [textwrap.fill(series.name, NAME_WIDTH) for series in plot.panels[first]]
    columns = 4 if all(len(name) < 12 for name in names) else 2
    legend = 0.22 * (1 + sum(1 + name.count("\n") for name in names) // columns)
    rows = [others[start : start + 2] for start in range(0, len(others), 2)]
    mosaic: Any = [[row[0], row[-1]] for row in [[first], *rows]]
    heights = [2.8, *[1.9] * len(rows)]
    figure = Figure((6.4, 0.6 + sum(heights) + legend), DPI, layout="constrained")
    for heading, panel in figure.subplot_mosaic(mosaic, height_ratios=heights).items():
        handles = _draw_lines(panel, plot.panels[str(heading)])
        panel.set(title=heading, xlabel=plot.axis)
        if plot.ticks:
            slant = 40 if heading != first and len(plot.ticks) > 4 else 0
            panel.set_xticks(range(1, len(plot.ticks) + 1), plot.ticks, rotation=slant)
    figure.legend(handles, names, loc="outside lower center", ncols=columns, columnspacing=1.2)
    return figure


def _draw_lines(panel: Axes, methods: list[Series]) -> list[Line2D]:
    handles = []
    references: Counter[str] = Counter()
    for order, series in enumerate(methods):
        places, count = series.places, len(series.places)
        means, margins = np.array(series.means[:count]), np.array(series.margins[:count])
        look: dict[str, Any]
        if series.role in _GREYS:
            dashes = _nth(_DASHES[series.role], references[series.role])
            references[series.role] += 1
            look = {"color": _GREYS[series.role], "dashes": dashes, "lw": 1.2, "zorder": 100}
            look |= {"marker": "_" if count == 1 else "", "ms": 9}
        else:
            colour, every = _nth(_COLOURS, series.style), 1 if count <= 12 else count // 6
            look = {"color": colour, "lw": 2.2 if series.role else 1.4, "zorder": 50 - order}
            look |= {"marker": _nth(_MARKERS, series.style), "ms": 4}
            look |= {"markevery": (order % every, every)}
            panel.fill_between(places, means - margins, means + margins, fc=colour, alpha=0.14)
        handles += panel.plot(places, means, **look)
        if test := series.means[count:]:
            look |= {"marker": look["marker"] or "_", "markevery": None}
            panel.plot([_test_place(places)], test, **look)
    every_mean = [mean for series in methods for mean in series.means]
    panel.set_ylim(_limits(min(every_mean), max(every_mean)))
    panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    panel.xaxis.set_major_locator(locator := MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    if test:
        ticks = [tick for tick in locator.tick_values(0, places[-1]) if 1 <= tick <= places[-1]]
        panel.set_xticks([*ticks, _test_place(places)], [*map("{:g}".format, ticks), "test"])
    panel.grid(axis="y")
    return handles


def _test_place(places: list[float]) -> float:
    return places[-1] + max(1, 0.18 * places[-1])


def _limits(low: float, high: float) -> tuple[float, float]:
    """An axis is never so short that rounding errors look like differences."""
    room = max(0.07 * (high - low), 0.005 if high - low > 1e-3 else 0.05)
    return low - room, high + room


def _nth(looks: Sequence[Any], style: int) -> Any:
    return looks[style % len(looks)]
