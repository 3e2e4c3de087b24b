"""Throughput beside peers."""
