"""The results behind the leaderboard's pages, which ship with the package."""
