"""The generic and informed references that set each track's scale."""
