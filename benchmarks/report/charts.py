"""What each plot of a track shows."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from dialogym.arrays import Array
from dialogym.benchmarks.report.document import Plot, Series, slug
from dialogym.benchmarks.report.marks import PUBLISHED_SIGN
from dialogym.benchmarks.report.standings import Stages, Standings, even_stages
from dialogym.benchmarks.run import scoring

FLOOR = "random"  # It is so far below the others that it would flatten every plot.
MAX_LINES = 7  # With one rival, as many as there are colours.
MAX_POINTS = 60
_DIALOGUE = "dialogue with the user"


class Charts:
    """The plots of one track.

    Args:
        track: Its standings.
        chosen: The methods that `report --method` named. They all get lines.
        styles: Numbers the look of each method. The report's tracks share it, and add to it.
    """

    def __init__(self, track: Standings, chosen: Collection[str], styles: dict[str, int]) -> None:
        self.track, self.styles = track, styles
        self.shown = [n for n in track.ranked if n in chosen or not self._is_floor(n)]
        self.shown = self.shown or track.ranked
        entrants = [name for name in self.shown if not track.role(name)]
        if not chosen:
            yours = [name for name in entrants if name in track.yours]
            yours = yours or [name for name in entrants if not track.published(name)]
            rivals = [name for name in entrants if name not in yours]
            entrants = yours[:MAX_LINES] + rivals[: 1 if yours else 3]
        self.lines = [name for name in self.shown if name in entrants or track.role(name)]
        for name in entrants:
            styles.setdefault(name, len(styles))

    def overall(self) -> Plot:
        def dot(name: str, measure: str) -> Series:
            mean, _, high = self.track.estimate(name, measure)
            return self._series(name, [], [mean], [0 if high is None else high - mean])

        headings = {measure: self.track.headings[measure] for measure in self.track.overall}
        panels = {
            title: [dot(n, measure) for n in self.shown] for measure, title in headings.items()
        }
        caption = "Means over the scored dialogues, with 95% intervals."
        if self.shown != self.track.ranked:
            caption += f" {FLOOR} is left out."
        return self._plot("overall", caption, panels, "")

    def curves(self) -> Plot:
        stages = even_stages(self.track.learning, 1, MAX_POINTS)
        size = len(next(iter(stages.values())))
        caption = "Adaptation curves: the mean over target users in each "
        caption += "dialogue" if size == 1 else f"run of {size} dialogues"
        places = [(stage.start + 1 + stage.stop) / 2 for stage in stages.values()]
        return self._over_time("curves", caption, _DIALOGUE, stages, places)

    def by_phase(self, stages: Stages) -> Plot:
        axis = f"phase of {len(next(iter(stages.values())))} dialogues"
        places = [1.0 + index for index in range(len(stages))]
        return self._over_time("phases", "The mean in each phase", axis, stages, places)

    def by_visit(self, stages: Stages) -> Plot:
        caption = "Adaptation curves: the mean over the people who have so many dialogues"
        places = [1.0 + index for index in range(len(stages))]
        plot = self._over_time("visits", caption, _DIALOGUE, stages, places)
        return replace(plot, ticks=list(stages))

    def by_axis(self, axis: str) -> Plot:
        def line(name: str, measure: str) -> Series:
            table = scoring.pooled([run.breakdowns[axis] for run in self.track.results[name]], axis)
            return self._series(name, table[axis], table[measure], [0.0] * len(table[axis]))

        heading = self.track.headings[axis]
        caption = f"The mean over the scored dialogues, by {heading}."
        return self._plot(f"by-{slug(axis)}", caption, self._panels(line), heading)

    def regret(self) -> Plot:
        track, informed = self.track, self.track.informed or ""
        users = track.results[informed][0].curves["users"][: track.learning]
        reached = sum(count >= scoring.LEAST_REACHED * users[0] for count in users)
        ends = np.array([stage.stop for stage in even_stages(reached, 1, MAX_POINTS).values()])
        lines = []
        for name in (name for name in self.lines if name != informed):
            pairs = zip(*scoring.shared(track.results[name], track.results[informed]), strict=True)
            if gaps := [
                np.subtract(best.curves["score"], run.curves["score"]) for run, best in pairs
            ]:
                lines.append(self._banded(name, ends.tolist(), np.cumsum(gaps, 1)[:, ends - 1]))
        caption = (
            f"Regret: how much less than {informed} a method has earned with a user, summed over "
            "their dialogues so far. A line that levels off has caught up."
        )
        return self._plot("regret", caption, {"cumulative regret": lines}, _DIALOGUE)

    def _over_time(
        self, file: str, caption: str, axis: str, stages: Stages, places: list[float]
    ) -> Plot:
        track = self.track
        if test := range(track.learning, track.dialogues):
            stages = stages | {"test": test}
            caption += ", and at the right that of the test dialogues"
        panels = self._panels(lambda n, m: self._banded(n, places, track.by_stage(n, m, stages)))
        caption += "."
        if any(any(series.margins) for lines in panels.values() for series in lines):
            caption += " Bands are one standard error over seeds."
        if self.lines != self.shown:
            caption += " Other methods are plotted by dialogym report --method."
        return self._plot(file, caption, panels, axis)

    def _panels(self, line: Callable[[str, str], Series]) -> dict[str, list[Series]]:
        headings = self.track.headings
        measures = [m for m in self.track.definition.curves if m in headings] or ["score"]
        return {headings[m]: [line(name, m) for name in self.lines] for m in measures}

    def _banded(self, name: str, places: list[float], by_seed: Array) -> Series:
        margins = np.zeros(by_seed.shape[1])
        if len(by_seed) > 1 and not self.track.config.recorded:
            margins = by_seed.std(axis=0, ddof=1) / math.sqrt(len(by_seed))
        return self._series(name, places, by_seed.mean(axis=0).tolist(), margins.tolist())

    def _series(
        self, name: str, places: list[float], means: list[float], margins: list[float]
    ) -> Series:
        track = self.track
        label = f"{name} {PUBLISHED_SIGN}" if track.published(name) else name
        role = "yours" if track.named(name).style == "yours" else track.role(name)
        return Series(label, role, places, means, margins, self.styles.get(name, 0))

    def _plot(self, file: str, caption: str, panels: dict[str, list[Series]], axis: str) -> Plot:
        title = self.track.label
        if self.track.config.synthetic:
            title += ", synthetic users"
        if any(s.name.endswith(PUBLISHED_SIGN) for lines in panels.values() for s in lines):
            title += f" ({PUBLISHED_SIGN} published)"
        return Plot(f"{slug(self.track.label)}-{file}", title, caption, panels, axis)

    def _is_floor(self, name: str) -> bool:
        return name == FLOOR and self.track.results[name][0].config.built_in
