"""The suite `people`: real people's repeated choices, as tracks that are built on first use."""
