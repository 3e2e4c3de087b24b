"""What a track draws its source and target users from, in any game."""
