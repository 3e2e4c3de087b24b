"""How fast the environments are, beside their peers on the same machine."""
