"""Policies over (srs, cost): the negotiation paper's Figure 2."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dialogym import files
from dialogym.figures import save_figure
from dialogym.transfer.clustered.database import Source

# By action. Okabe and Ito's colours, which colour-blind readers can tell apart.
_ACTIONS = {
    "accept": "#009E73",
    "ask to repeat": "#E69F00",
    "end": "#000000",
    "propose next best": "#0072B2",
    "insist": "#CC79A7",
}
_MAX_POINTS = 3000


def plot_policies(specialists: Mapping[str, Source], path: files.PathLike, title: str = "") -> None:
    """Plot each policy's greedy action in the states that it learned from, one panel each."""
    columns = min(len(specialists), 4)
    rows = math.ceil(len(specialists) / columns)
    figure = Figure(figsize=(2.8 * columns, 2.7 * rows + 0.8), layout="constrained")
    colours = np.array(list(_ACTIONS.values()))
    for place, (name, (system, samples)) in enumerate(specialists.items(), 1):
        states = samples["state"][:: math.ceil(len(samples) / _MAX_POINTS)]
        panel = figure.add_subplot(rows, columns, place, xlim=(-0.03, 1.03), ylim=(-1.05, 1.05))
        panel.scatter(states[:, 1], states[:, 0], 5, colours[system.policy(states)], linewidths=0)
        panel.set_title(f"vs {name}", parse_math=False)
        panel.set(xlabel="srs", ylabel="cost" if place % columns == 1 % columns else "")
    marks = [Line2D([], [], color=c, marker="o", ls="", label=name) for name, c in _ACTIONS.items()]
    figure.legend(handles=marks, loc="outside lower center", ncols=columns + 1, frameon=False)
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)
