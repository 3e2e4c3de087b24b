"""Baristas that ask, listen and plan."""
