"""The agent protocol, and learners for one user."""
