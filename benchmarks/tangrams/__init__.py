"""The tangram tracks, from two public studies."""
