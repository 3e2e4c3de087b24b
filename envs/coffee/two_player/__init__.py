"""The coffee game with the customer as a second player."""
