"""Tracks from a shop's order history."""

from dialogym.benchmarks.shop.importing import ImportSummary, import_orders
from dialogym.benchmarks.shop.shop import Shop

__all__ = ["ImportSummary", "Shop", "import_orders"]
