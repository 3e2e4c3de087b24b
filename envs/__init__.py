"""The games: their rules, their users, and their Gymnasium and PettingZoo APIs."""
