"""Negotiating a time slot, after Carrara, Laroche and Pietquin (2017)."""
