"""Ordering coffee, after Mo, Zhang, Li, Li and Yang (2018)."""
