"""Reply ranking on logged dialogues."""
