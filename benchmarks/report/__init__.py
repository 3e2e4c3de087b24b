"""Reports from results: one HTML page, and the same as Markdown, CSV tables and PNG plots."""

from dialogym.benchmarks.report.joining import load_results
from dialogym.benchmarks.report.writing import write_report

__all__ = ["load_results", "write_report"]
