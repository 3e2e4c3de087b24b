"""What each plot of a track shows."""

import math
from dataclasses import replace

from dialogym.benchmarks.report.document import Plot, Series, slug
from dialogym.benchmarks.report.standings import Stages, Standings, stages_between
from dialogym.benchmarks.run.scoring import LEAST_REACHED

FLOOR = "random"  # So far below the others that it would flatten every plot.
MAX_LINES = 6
MAX_POINTS = 60
PHASE = 25  # Dialogues, as in the negotiation paper.


def phases(track: Standings) -> Stages:
    """Runs of 25 learning dialogues (or of more, to keep to a dozen), and then the test."""
    phase = track.definition.phase or PHASE
    size = phase * max(1, math.ceil(track.learning / phase / 12))
    return stages_between([*range(0, track.learning, size), track.learning]) | _test(track)


def overall(track: Standings) -> Plot:
    def dot(name: str, measure: str) -> Series:
        mean, _, high = track.estimate(name, measure)
        return Series(name, track.role(name), [mean], [0 if high is None else high - mean])

    panels = {
        heading: [dot(name, measure) for name in _plotted(track)]
        for measure, heading in track.headings.items()
        if measure in track.overall
    }
    caption = "Means over the scored dialogues, with 95% intervals." + _left_out(track)
    return Plot(f"{slug(track.label)}-overall", _title(track), caption, panels)


def curves(track: Standings) -> Plot:
    stages = _points(track.learning)
    step = len(next(iter(stages.values())))
    places = [(stage.start + 1 + stage.stop) / 2 for stage in stages.values()]
    caption = "Adaptation curves: the mean over target users in each "
    caption += "dialogue" if step == 1 else f"run of {step} dialogues"
    plot = _over_time(track, "curves", "dialogue with the user", stages | _test(track), caption)
    return replace(plot, places=places)


def regret(track: Standings) -> Plot:
    users = track.results[track.ranked[0]][0].curves["users"][: track.learning]
    stages = _points(sum(count >= LEAST_REACHED * users[0] for count in users))
    each = (track.regret(name, stages) for name in _plotted(track) if name != track.informed)
    found = [series for series in each if series]
    groups = [[one.name for one in found if one.name in group] for group in _groups(track)]
    caption = (
        f"Regret: how much less than {track.informed} a method has earned with a user, summed over "
        f"their dialogues so far. A line that levels off has caught up.{_left_out(track)}"
    )
    name, places = f"{slug(track.label)}-regret", [float(s.stop) for s in stages.values()]
    axis, panels = "dialogue with the user", {"cumulative regret": found}
    return Plot(
        name, _title(track), caption, panels, axis, places, groups=list(filter(None, groups))
    )


def by_phase(track: Standings) -> Plot:
    stages = phases(track)
    axis = f"phase of {len(next(iter(stages.values())))} dialogues"
    return _over_time(track, "phases", axis, stages, "The mean in each phase")


def by_visit(track: Standings, stages: Stages) -> Plot:
    plot = _over_time(track, "visits", "visit", stages, "The mean by the customer's visit number")
    return replace(plot, ticks=list(stages))


def _over_time(track: Standings, name: str, axis: str, stages: Stages, caption: str) -> Plot:
    panels = {
        track.headings[measure]: [track.series(one, measure, stages) for one in _plotted(track)]
        for measure in track.definition.curves
        if measure in track.headings
    }
    banded = any(any(series.margins) for series in panels["score"])
    apart = "test" in stages
    caption += ", and at the right that of the test dialogues" * apart + "."
    caption += " Bands are one standard error over seeds." * banded + _left_out(track)
    file, places = f"{slug(track.label)}-{name}", [1.0 + n for n in range(len(stages) - apart)]
    return Plot(file, _title(track), caption, panels, axis, places, [], apart, _groups(track))


def _points(dialogues: int) -> Stages:
    step = 1
    while dialogues > step * MAX_POINTS:
        step *= 5
    return stages_between([*range(0, dialogues, step), dialogues])


def _test(track: Standings) -> Stages:
    test = range(track.learning, track.dialogues)
    return {"test": test} if test else {}


def _title(track: Standings) -> str:
    return track.label + ", synthetic users" * track.config.synthetic


def _plotted(track: Standings) -> list[str]:
    return [name for name in track.ranked if name != FLOOR] or track.ranked


def _left_out(track: Standings) -> str:
    return f" {FLOOR} is left out." * (_plotted(track) != track.ranked)


def _groups(track: Standings) -> list[list[str]]:
    """A few methods at a time, in order of score, each group with the references."""
    references = [name for name in track.ranked if track.role(name)]
    names = [name for name in _plotted(track) if name not in references]
    lowest = -math.inf
    if track.informed and track.generic:  # Methods far below get a scale of their own.
        top, bottom = track.mean(track.informed), track.mean(track.generic)
        lowest = bottom - 2 * max(top - bottom, 0.25)
    groups: list[list[str]] = []
    for far in (False, True):
        if own := [name for name in names if (track.mean(name) < lowest) == far]:
            size = math.ceil(len(own) / math.ceil(len(own) / MAX_LINES))
            groups += [own[start : start + size] for start in range(0, len(own), size)]
    return [[name for name in track.ranked if name in (*g, *references)] for g in groups or [[]]]
