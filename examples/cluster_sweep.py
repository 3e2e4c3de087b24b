"""Do a few representatives beat a bandit over all 100 sources? A sweep over k and the bandit phase.

python examples/cluster_sweep.py [SEEDS [TARGETS]]
"""

import sys

from dialogym import bench, make_track

CLUSTERS = (1, 2, 5, 10, 25)
BANDIT_PHASES = (25, 100, 300)


def sweep(seeds=10, targets=500, clusters=CLUSTERS, phases=BANDIT_PHASES):
    methods = ["all-sources", *(f"kmedoids,clusters={k}" for k in clusters)]
    for bandit in phases:
        # The users of negotiation-paper. The paper's six batches of 25 follow the bandit.
        track = {
            "name": f"bandit-{bandit}",
            "game": "negotiation",
            "budgets": {"targets": targets, "learning": bandit + 6 * 25},
            "methods": {name: {"bandit": bandit} for name in ("all-sources", "kmedoids")},
        }
        board = bench([make_track(track)], methods, seeds=seeds, jobs=None)
        yield from (row for row in board.rows("all-sources") if row["method"] in methods)


if __name__ == "__main__":
    for row in sweep(*map(int, sys.argv[1:])):
        gap = "{difference:+.3f} [{difference_low:+.3f}, {difference_high:+.3f}]".format(**row)
        print(f"{row['track']:<12}{row['method']:<22}{row['score']:.3f}  {gap}", flush=True)
