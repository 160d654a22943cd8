"""Chooses the order in which a chunk is coded, and how its file's order comes back."""
