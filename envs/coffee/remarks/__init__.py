"""The rule `remarks`: what matters is said in passing, and stands only in the words."""
