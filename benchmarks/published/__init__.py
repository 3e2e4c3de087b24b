"""The results behind the leaderboard's pages, which ship with the package."""

from dialogym.benchmarks.published.archive import runs_for
from dialogym.benchmarks.published.merging import beside, reproduced

__all__ = ["beside", "reproduced", "runs_for"]
