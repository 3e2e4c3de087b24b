"""Reports from stored results."""
