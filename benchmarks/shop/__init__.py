"""Tracks from a shop's order history."""

from dialogym.benchmarks.shop.importing import Summary, import_orders
from dialogym.benchmarks.shop.shop import Shop

__all__ = ["Shop", "Summary", "import_orders"]
