"""Reports from results: one HTML page, and the same as Markdown, CSV tables and plots."""
