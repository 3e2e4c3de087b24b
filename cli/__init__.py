"""The `dialogym` command."""
