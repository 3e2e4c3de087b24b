"""PETAL and its baselines as leaderboard methods."""
