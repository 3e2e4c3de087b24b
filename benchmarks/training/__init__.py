"""Training on a track's users, and entering what was trained."""
