"""What the Gymnasium and PettingZoo APIs of all games share."""
