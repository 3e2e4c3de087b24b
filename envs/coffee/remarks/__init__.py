"""The rule `remarks`: the customer mentions what matters in passing, and only in words."""
