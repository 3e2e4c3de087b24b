"""That the benchmark counts rightly. How fast anything is, is for the benchmark itself to say."""

import matplotlib.image
import pytest

from dialogym.benchmarks.speed import processes, runners
from dialogym.benchmarks.speed.processes import TimedCommand
from dialogym.errors import DialogymError


def test_steps_that_only_reset_a_lane_are_counted_apart():
    # This user accepts any proposal, so only asking to repeat goes on: 5/4 steps a dialogue.
    tally = runners.vector("Negotiation-v0", 256, user="pu6")()
    assert tally.steps / tally.resets == pytest.approx(5 / 4, abs=0.05)
    assert sum(tally) % 256 == 0


def test_the_agent_on_the_leaderboard_plays_dialogues_as_long_as_the_bare_loop():
    assert runners.bare_loop("CoffeeOrder-v0")().steps == 200 * 5
    assert runners.on_the_leaderboard("coffee-mixed", 3)().steps == 3 * 40 * 5


def test_a_run_of_a_track_or_a_session_has_whole_episodes():
    tally = runners.track("coffee-cold", 8)()
    assert tally.resets >= 8
    assert 10 * 10 < tally.steps / tally.resets <= 10 * 20 * 2
    assert runners.session("language-drift")().steps == 16 * 5


def test_each_of_our_rows_has_a_ratio_to_a_peer_of_the_same_run(cli):
    options = ["--lanes", 1, 8, "--repeats", 1, "--seconds", 0, "--plot", "speed.png", "--json"]
    rows = {row["name"]: row for row in cli("speed", "--only", "steps", *options).rows}
    for game in "coffee", "negotiation":
        for face in "scalar", "scalar kNN", "PettingZoo", "SB3 64", "vector 8", "vector kNN 8":
            row = rows[f"{game} {face}"]
            peer = rows[row["peer"]]
            assert row["ratio"] == pytest.approx(row["steps_per_second"] / peer["steps_per_second"])
        assert rows[f"{game} per-user agent"]["peer"] == f"{game} bare loop"
    assert rows["Track-v0, 1024 lanes"]["peer"] == "CartPole-v1, 1024 lanes"
    assert rows["coffee vector 8"]["peer"] == "CartPole-v1 vector 8"
    assert matplotlib.image.imread("speed.png")[..., :3].std(axis=2).max() > 0.2


def test_a_job_is_measured_with_its_children_or_by_its_own_clock():
    child = "import time; x = bytes(range(200)) * 10**6; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}]); print(7)"
    (row,) = processes.measure([TimedCommand("family", ["-c", parent])])
    assert (row["seconds"], row["peak_megabytes"] > 200) == (7, True)
    with pytest.raises(DialogymError, match="broken failed with status 1: why"):
        processes.measure([TimedCommand("broken", ["-c", "raise SystemExit('why')"])])


def test_the_first_jobs_run():
    jobs = [*processes.first_use()][:2] + [*processes.growth("coffee-cold")][:1]
    rows = processes.measure([job._replace(repeats=1) for job in jobs])
    assert [row["seconds"] > 0 for row in rows] == [True] * 3


@pytest.mark.parametrize(
    "arguments", [["--only", "all"], ["--lanes", 0], ["--track", "x"], ["--plot", "x.doc"]]
)
def test_mistakes_exit_2_before_any_work(cli, arguments):
    run = cli("speed", *arguments)
    assert (run.status, run.out, run.err[:7]) == (2, "", "Error: ")
