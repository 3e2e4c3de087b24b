"""Work that is run in a process of its own, to see its memory. It prints its seconds."""

import json
import sys
import time

import gymnasium as gym
import numpy as np


def step_lanes(env_id: str, lanes: int) -> float:
    """Make a vector env and step it 20 times, compilation aside."""
    for count in 1, lanes:
        start = time.perf_counter()
        env = gym.make_vec(f"dialogym:{env_id}", count)
        env.reset(seed=0)
        for actions in np.random.default_rng(0).integers(5, size=(20, count), dtype=np.int8):
            env.step(actions)
    return time.perf_counter() - start


def play_track(name: str, methods: list[str], times: int | None) -> float:
    """All seeds on all cores; or one seed with so many times the users. Compilation aside."""
    from dialogym.benchmarks.run.leaderboard import bench
    from dialogym.benchmarks.tracks.loading import load_track

    track = load_track(name)
    bench([track], methods, seeds=1, seed=1, targets=2)
    if times:
        if track.budgets is None:
            sys.exit("a track of recorded orders has no more users to give")
        users = {"sources": track.sources * times, "targets": track.targets * times}
        track = track.model_copy(update={"budgets": track.budgets.model_copy(update=users)})
    start = time.perf_counter()
    board = bench([track], methods, seeds=1) if times else bench([track], methods, jobs=None)
    if errors := [run.error for run in board.runs if run.error]:
        sys.exit(errors[0])
    return time.perf_counter() - start


if __name__ == "__main__":
    function, *arguments = json.loads(sys.argv[1])
    print(globals()[function](*arguments))
