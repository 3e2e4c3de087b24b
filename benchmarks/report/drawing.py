"""Plots as PNG."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from dialogym.benchmarks.report.document import Plot, Series
from dialogym.benchmarks.report.grid import ROW, TITLE, WIDTH, Grid, names, room_for

DPI, _LINE = 160, 0.235  # All lengths are in inches.
# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart. With
# seven markers, 56 methods have a look of their own.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
_MARKERS = "osD^vP"
_GREYS = {"informed": "#222222", "generic": "#808080", "comparison": "#808080"}
_DASHES: dict[str, list[tuple[float, ...]]] = {
    "informed": [(4, 2), (7, 2)],
    "generic": [(1, 1.3), (5, 1.5, 1, 1.5), (2, 3)],
    "comparison": [(8, 1.5, 1, 1.5, 1, 1.5), (3, 1.5)],
}
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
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
}


def draw(plot: Plot, key: str) -> bytes:
    """`key` is written into the file, to tell later what it shows."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = _lines(plot) if plot.axis else _dots(plot)
        height = figure.get_figheight()
        figure.text(0.012, 1 - 0.1 / height, plot.title, va="top", size=11, weight="bold")
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    notes, file = PngInfo(), io.BytesIO()
    notes.add_text("dialogym-plot", key)
    picture.save(file, "png", pnginfo=notes, dpi=(DPI, DPI), compress_level=4)
    return file.getvalue()


def _dots(plot: Plot) -> Figure:
    labels = list(names(plot).values())
    height = _LINE * len(labels) + 0.1
    figure = Figure((WIDTH, TITLE + height + 0.35), DPI)
    left = room_for(labels) + 0.2
    each = (WIDTH - left) / len(plot.panels)
    for column, (heading, methods) in enumerate(plot.panels.items()):
        panel = _panel(figure, left + column * each, TITLE, each - 0.75, height)
        places = np.arange(len(methods))
        means, margins = np.array([(*s.means, *s.margins) for s in methods]).T
        colours = [_GREYS.get(s.role, _COLOURS[0]) for s in methods]
        panel.hlines(places, 0, 1, "#F0F0F0", lw=0.8, transform=panel.get_yaxis_transform())
        panel.hlines(places, means - margins, means + margins, colours, lw=1.4)
        panel.scatter(means, places, 20, colours, zorder=3)
        beside = panel.get_yaxis_transform()
        for place, (mean, name) in enumerate(zip(means, labels, strict=True)):
            text = f"{mean:z.{2 if column else 3}f}".replace("-", "−")
            panel.text(1.03, place, text, transform=beside, va="center", size=8, color="#444444")
            if not column:
                panel.text(-0.04, place, name, transform=beside, va="center", ha="right")
        panel.set(title=heading, ylim=(len(methods) - 0.4, -0.6), yticks=[])
        panel.set_xlim(_limits((means - margins).min(), (means + margins).max(), 0.08))
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.spines["left"].set_visible(False)
        panel.grid(axis="x")
    return figure


def _lines(plot: Plot) -> Figure:
    grid, labels = Grid.of(plot), names(plot)
    figure, each = Figure((grid.width, grid.height), DPI), grid.panel
    for row, group in enumerate(plot.groups):
        for column, (heading, methods) in enumerate(plot.panels.items()):
            left, top = column * each + 0.5, TITLE + row * ROW
            panel = _panel(figure, left, top, each - 0.6, ROW - 0.8 - 0.15 * bool(plot.ticks[6:]))
            handles = _draw_lines(panel, plot, [s for s in methods if s.name in group])
            panel.set(title=heading, xlabel=plot.axis)
        beside = (1 + 0.1 / (each - 0.6), 1.04)
        panel.legend(
            handles, [labels[name] for name in group], loc="upper left", bbox_to_anchor=beside
        )
    return figure


def _draw_lines(panel: Axes, plot: Plot, methods: list[Series]) -> list[Any]:
    places, joined = plot.places, len(plot.places)
    beyond = places[-1] + max(1, 0.18 * places[-1])
    handles = []
    for order, series in enumerate(methods):
        means, margins = np.array(series.means), np.array(series.margins)
        look: dict[str, Any]
        line: dict[str, Any]
        if series.role:
            look = {"color": _GREYS[series.role], "marker": "_", "ms": 9, "zorder": 100}
            line = {"dashes": _nth(_DASHES[series.role], series.style), "lw": 1.1}
            line |= {"marker": ""} if joined > 1 else {}
        else:
            colour, marker = _nth(_COLOURS, series.style), _nth(_MARKERS, series.style)
            look = {"color": colour, "marker": marker, "ms": 3.5, "zorder": 50 - order}
            every = 1 if joined <= 12 else joined // 6
            line = {"markevery": (order % every, every), "lw": 1.4}
            low, high = (means - margins)[:joined], (means + margins)[:joined]
            panel.fill_between(places, low, high, color=colour, alpha=0.14, lw=0)
        handles += panel.plot(places, means[:joined], **look | line)
        if plot.apart:
            panel.plot([beyond], means[-1:], **look)
    everything = np.array([series.means for series in methods])
    panel.set_ylim(_limits(everything.min(), everything.max(), 0.07))
    panel.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ticks = _ticks(plot) | ({beyond: "test"} if plot.apart else {})
    panel.set_xticks(list(ticks), list(ticks.values()), rotation=35 if plot.ticks[6:] else 0)
    panel.grid(axis="y")
    return handles


def _ticks(plot: Plot) -> dict[float, str]:
    if plot.ticks:
        return dict(zip(plot.places, plot.ticks, strict=True))
    last = plot.places[-1]
    locator = MaxNLocator(8 if last <= 8 else 5, steps=[1, 2, 5, 10], integer=True)
    found = [1, *locator.tick_values(0, last)]
    return {place: f"{place:.0f}" for place in found if 1 <= place <= last}


def _panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    wide, tall = figure.get_size_inches()
    return figure.add_axes((left / wide, 1 - (top + height) / tall, width / wide, height / tall))


def _limits(low: float, high: float, padding: float) -> tuple[float, float]:
    room = max(padding * (high - low), 0.005 if high - low > 1e-3 else 0.05)
    return low - room, high + room


def _nth(looks: Sequence[Any], style: int) -> Any:
    return looks[style % len(looks)]
