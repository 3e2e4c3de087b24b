"""Four synthetic stand-ins for the people of the paper, whose logs were never published."""
