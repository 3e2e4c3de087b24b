"""Both games in free text."""
