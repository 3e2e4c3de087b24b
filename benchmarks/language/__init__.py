"""Running language models on tracks: limits on calls, estimates of cost, and voices."""
