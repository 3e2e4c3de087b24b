"""The engine under every API: many dialogues side by side, in compiled code."""
