"""`attention`: a neural forecast of today's order, for the coffee planner."""
