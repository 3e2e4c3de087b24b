"""A method taken off the leaderboard, to serve real customers."""
