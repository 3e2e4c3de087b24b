"""Throughput against the number of lanes."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dialogym import files
from dialogym.benchmarks.speed.cases import CARTPOLE
from dialogym.benchmarks.speed.throughput import Row
from dialogym.envs.games import NATIVE_IDS
from dialogym.figures import save_figure


def plot_speed(rows: Sequence[Row], path: files.PathLike) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for game, panel in zip(
        NATIVE_IDS, figure.subplots(1, len(NATIVE_IDS), sharey=True), strict=True
    ):
        for series, label, colour, style in [
            (f"{game} memory limit", "only writing the observations", "#999999", ":"),
            (f"{game} vector", "one thread", "#0072B2", "o-"),
            (f"{game} vector default threads", "default threads", "#009E73", "D-"),
            (f"{game} vector kNN", "kNN user (synthetic), one thread", "#56B4E9", "s-"),
            (CARTPOLE, "Gymnasium's vector CartPole", "#D55E00", "^--"),
        ]:
            points = [row for row in rows if row.get("series") == series]
            lanes, median, low, high = (
                [row[key] for row in points] for key in ("lanes", "steps_per_second", "low", "high")
            )
            panel.loglog(lanes, median, style, color=colour, label=label, markersize=4)
            panel.fill_between(lanes, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.set(title=NATIVE_IDS[game], xlabel="lanes")
        panel.set_xticks(lanes, [f"{count:,}" for count in lanes])
        panel.minorticks_off()
        panel.yaxis.set_major_formatter(EngFormatter())
        panel.grid(alpha=0.3)
    figure.axes[0].set_ylabel("steps a second, resets aside")
    handles, _ = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
