"""The coffee game's populations."""
